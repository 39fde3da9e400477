//! The findings that rest on type inference. Each fault is paired with a correct machine.

use serde_json::{Value, json};
use sfnwhy::analysis::types::{Kinds, TypeInference};
use sfnwhy::definition::Path;

use crate::check_claims::{assert_codes, build_choice, build_condition, build_task};
use crate::support::{load, machine};

const MISMATCH: &[&str] = &["type-mismatch"];
const ABSENT: &[&str] = &["absent-path"];
const DEAD: &[&str] = &["dead-rule"];
const NOTHING: &[&str] = &[];

/// A Pass state that outputs `parameters` and continues with the state `Use`.
fn build_pass(parameters: Value) -> Value {
    json!({"Type": "Pass", "Parameters": parameters, "Next": "Use"})
}

fn build_map(items_path: &str, inner: Value, next: &str) -> Value {
    json!({"Type": "Map", "ItemsPath": items_path, "Next": next,
           "ItemProcessor": {"StartAt": "Inner", "States": {"Inner": inner}}})
}

fn build_empty_map(items_path: &str, next: &str) -> Value {
    build_map(items_path, json!({"Type": "Succeed"}), next)
}

#[test]
fn result_path_needs_an_object_on_each_route() {
    let after_pass = |value: Value, path| json!({"Set": build_pass(json!({"a": value})), "Use": build_task(path, "End")});
    let mut caught = build_empty_map("$.rows", "Use");
    caught["Catch"] =
        json!([{"ErrorEquals": ["States.ALL"], "ResultPath": "$.error", "Next": "Use"}]);
    assert_codes([
        (
            json!({"Each": build_empty_map("$.rows", "Use"), "Use": build_task("$.a", "End")}),
            MISMATCH,
        ),
        (json!({"Each": caught, "Use": build_task("$.a", "End")}), MISMATCH),
        (json!({"Each": build_empty_map("$.rows", "Use"), "Use": build_task("$", "End")}), NOTHING),
        (after_pass(json!(7), "$.a.b"), MISMATCH),
        (after_pass(json!(7), "$.a"), NOTHING),
        (after_pass(json!({}), "$.a.b.c"), NOTHING),
    ]);
}

#[test]
fn a_setting_or_a_function_needs_its_operand_type() {
    let after_text = |state: Value| json!({"Set": build_pass(json!({"a.$": "States.Format('{}', $.a)", "b": {}})), "Use": state});
    let call = |text: &str| json!({"Type": "Pass", "Parameters": {"c.$": text}, "Next": "End"});
    let output = |text: &str| json!({"Type": "Pass", "Output": text, "Next": "End"});
    assert_codes([
        (after_text(build_empty_map("$.a", "End")), MISMATCH),
        (after_text(build_empty_map("$.b", "End")), MISMATCH),
        (after_text(json!({"Type": "Wait", "SecondsPath": "$.b", "Next": "End"})), MISMATCH),
        (after_text(json!({"Type": "Wait", "SecondsPath": "$.a", "Next": "End"})), NOTHING),
        (after_text(call("States.MathAdd($.a, 1)")), MISMATCH),
        (after_text(call("States.MathAdd(States.StringToJson($.a), 1)")), NOTHING),
        (after_text(output("{% $states.input.a + 1 %}")), MISMATCH),
        (after_text(output("{% $uppercase($states.input.b) %}")), MISMATCH),
        (after_text(output("{% $number($states.input.a) + 1 %}")), NOTHING),
        (
            after_text(output("{% $type($states.input.a) = 'number' ? $states.input.a + 1 : 0 %}")),
            NOTHING,
        ),
    ]);
}

#[test]
fn a_comparison_needs_operands_of_one_type() {
    let after_lookup = |choice: Value| {
        let get = json!({"Type": "Task", "Resource": "arn:aws:states:::dynamodb:getItem",
                         "Parameters": {"TableName": "seats", "Key": {}}, "Next": "Use"});
        json!({"Get": get, "Use": choice})
    };
    let test = |rule| after_lookup(build_choice(rule, "End", "End"));
    let condition = |text| after_lookup(build_condition(text, "End", "End"));
    let as_number = json!({"Variable": "$.Item.free.N", "NumericEquals": 0});
    let as_text = json!({"Variable": "$.Item.free.N", "StringEquals": "0"});
    let other = json!({"Variable": "$.Item.row.S", "StringEquals": "A"});
    assert_codes([
        (test(as_number.clone()), DEAD),
        (test(json!({"Or": [as_number, other]})), MISMATCH),
        (test(json!({"Or": [as_number, as_text]})), NOTHING),
        (test(as_text), NOTHING),
        (condition("$states.input.Item.free.N = 0"), DEAD),
        (condition("$number($states.input.Item.free.N) > 0"), NOTHING),
    ]);
}

#[test]
fn a_variable_is_unset_until_its_assignment_succeeds() {
    let read = json!({"Type": "Pass", "Output": "{% $ticket %}", "Next": "End"});
    let assign = |catcher_next| {
        json!({"Type": "Task", "Resource": "worker", "Assign": {"ticket": "{% $states.result %}"},
               "Catch": [{"ErrorEquals": ["States.ALL"], "Next": catcher_next}],
               "Next": if catcher_next == "Use" { "End" } else { "Use" }})
    };
    let mut own = read.clone();
    own["Assign"] = json!({"ticket": 1});
    assert_codes([
        (json!({"Get": assign("Use"), "Use": read}), ABSENT),
        (json!({"Get": assign("End"), "Use": read}), NOTHING),
        (json!({"Use": own}), ABSENT),
    ]);
}

#[test]
fn only_jsonata_finds_a_member_of_an_array() {
    let later = json!({"Type": "Pass", "Output": "{% $count($states.input) %}", "Next": "End"});
    let map =
        build_map("$.rows", json!({"Type": "Task", "Resource": "worker", "End": true}), "Use");
    let after_map = |choice| json!({"Each": map, "Use": choice, "Later": later});
    let rule = json!({"Variable": "$.size", "NumericEquals": 1});
    assert_codes([
        (after_map(build_choice(rule, "Later", "End")), ABSENT),
        (after_map(build_condition("$states.input.size = 1", "Later", "End")), NOTHING),
    ]);
}

#[test]
fn the_map_item_exists_only_in_the_item_selector() {
    let template = json!({"row.$": "$$.Map.Item.Value"});
    let inner = json!({"Type": "Pass", "Parameters": template, "End": true});
    let mut with_selector = build_empty_map("$.rows", "End");
    with_selector["ItemSelector"] = template;
    assert_codes([
        (json!({"Each": build_map("$.rows", inner, "End")}), &["unknown-name"][..]),
        (json!({"Each": with_selector}), NOTHING),
    ]);
}

#[test]
fn a_counter_must_be_initialized_outside_its_loop() {
    let build_loop = |head| {
        let limit = json!({"Variable": "$.tries", "NumericGreaterThan": 4});
        json!({"Zero": build_pass(json!({"tries": 0})),
               "Use": {"Type": "Pass", "Parameters": {"tries.$": "States.MathAdd($.tries, 1)"}, "Next": "Gate"},
               "Gate": build_choice(limit, "End", head)})
    };
    assert_codes([(build_loop("Zero"), &["endless-loop"][..]), (build_loop("Use"), NOTHING)]);
}

#[test]
fn output_path_reads_the_merged_document() {
    let invoke = |output_path| {
        json!({"Call": {"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke", "Next": "End",
                        "Parameters": {"FunctionName": "f"}, "ResultPath": "$.reply", "OutputPath": output_path}})
    };
    assert_codes([
        (invoke("$.Payload"), MISMATCH),
        (invoke("$.reply.Payload"), NOTHING),
        (invoke("$.order"), NOTHING),
    ]);
}

#[test]
fn a_mapped_sequence_is_no_array_if_it_has_one_item() {
    let pass = |field: &str, text: &str| json!({"Use": {"Type": "Pass", field: {"names": format!("{{% {text} %}}")}, "Next": "End"}});
    assert_codes([
        (pass("Output", "$map($states.input, $string)"), &["singleton-sequence"][..]),
        (pass("Output", "$append([], $map($states.input, $string))"), NOTHING),
        (pass("Output", "$map([1, 2], $string)"), NOTHING),
        (pass("Assign", "$map($states.input, $string)"), NOTHING),
    ]);
}

/// Each state doubles the size of the type as a tree, and the loop nests it without bound.
#[test]
fn inference_terminates_on_data_that_doubles_in_a_loop() {
    let mut states = json!({"S0": {"Type": "Pass", "Result": {"n": 0}, "Next": "S1"}});
    for index in 1..200 {
        states[format!("S{index}")] = json!({"Type": "Pass", "Next": format!("S{}", index % 199 + 1),
                                              "Parameters": {"left.$": "$", "right.$": "$"}});
    }
    let project = load(&machine(states)).unwrap();
    let machine = &project.machines[0];
    let types = TypeInference::new(machine);
    let entry = types.get_entry(machine.state("S100").unwrap().id).unwrap();
    assert_eq!(entry.get_path_type(&Path::parse("$.left").unwrap().address).kinds(), Kinds::OBJECT);
}
