//! `check` claims only what holds for all data, and says when its budget runs out.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_rows, machine, sfnwhy_json};

/// A machine of `states` and the Succeed state `End`. A state with an expression uses JSONata.
fn build_machine(mut states: Value) -> String {
    for state in states.as_object_mut().unwrap().values_mut() {
        if state.to_string().contains("{%") {
            state["QueryLanguage"] = "JSONata".into();
        }
    }
    states["End"] = json!({"Type": "Succeed"});
    machine(states)
}

pub(crate) fn build_choice(mut rule: Value, next: &str, default: &str) -> Value {
    rule["Next"] = next.into();
    json!({"Type": "Choice", "Choices": [rule], "Default": default})
}

pub(crate) fn build_condition(expression: &str, next: &str, default: &str) -> Value {
    build_choice(json!({"Condition": format!("{{% {expression} %}}")}), next, default)
}

pub(crate) fn build_task(result_path: &str, next: &str) -> Value {
    json!({"Type": "Task", "Resource": "worker", "ResultPath": result_path, "Next": next})
}

fn get_codes(states: Value) -> Vec<String> {
    let directory = TestDirectory::with(&[("machine.json", &build_machine(states))]);
    let findings = directory.json(&["check", "machine.json"]);
    let codes = findings.as_array().unwrap().iter().map(|finding| finding["code"].as_str());
    codes.map(|code| code.unwrap().to_owned()).collect()
}

#[track_caller]
pub(crate) fn assert_codes<'c>(rows: impl IntoIterator<Item = (Value, &'c [&'c str])>) {
    assert_rows(rows, |(states, expected)| {
        let actual = get_codes(states.clone());
        (actual != expected).then(|| format!("expected {expected:?}, got {actual:?}: {states}"))
    });
}

const NONE: &[&str] = &[];

#[test]
fn a_path_is_absent_only_if_every_operand_lacks_it() {
    let after_output = |output: &str| {
        json!({
            "Shape": {"Type": "Pass", "Output": format!("{{% {output} %}}"), "Next": "Gate"},
            "Gate": build_condition("$states.input.weight > 3", "End", "End"),
        })
    };
    let after_merge = |other: Value| {
        let mut parameters = other;
        parameters["fixed"] = json!({"unit": "kg"});
        json!({
            "Wrap": {"Type": "Pass", "Parameters": parameters, "Next": "Merge"},
            "Merge": {"Type": "Pass", "Parameters": {"all.$": "States.JsonMerge($.other, $.fixed, false)"}, "Next": "Gate"},
            "Gate": build_choice(json!({"Variable": "$.all.weight", "NumericEquals": 3}), "End", "End"),
        })
    };
    assert_codes([
        (after_output("$merge([{'unit': 'kg'}, $states.input])"), NONE),
        (after_output("$states.input.parcel ? $states.input.parcel : {}"), NONE),
        (after_output("$merge([{'unit': 'kg'}, {'size': 2}])"), &["absent-path"]),
        (after_output("$states.input.big ? {'size': 2} : {}"), &["absent-path"]),
        (after_merge(json!({"other.$": "$"})), NONE),
        (after_merge(json!({"other": {"size": 2}})), &["absent-path"]),
    ]);
}

#[test]
fn a_path_is_absent_only_on_the_route_that_the_run_takes() {
    let states = json!({
        "Clear": {"Type": "Pass", "Result": {}, "Next": "Loaded?"},
        "Loaded?": build_choice(json!({"Variable": "$.parcel", "IsPresent": true}), "Gate", "Load"),
        "Load": build_task("$.parcel", "Loaded?"),
        "Gate": build_choice(json!({"Variable": "$.parcel.weight", "NumericEquals": 3}), "End", "Load"),
    });
    assert_codes([(states, NONE)]);
}

#[test]
fn a_path_that_a_loop_drops_is_absent_on_the_second_visit() {
    let states = json!({
        "Gate": build_choice(json!({"Variable": "$.busy", "BooleanEquals": true}), "Reset", "End"),
        "Reset": {"Type": "Pass", "Result": {"idle": true}, "Next": "Gate"},
    });
    assert_codes([(states, &["absent-path"][..])]);
}

#[test]
fn each_handler_that_lacks_the_error_on_its_own_route_is_reported() {
    let mut states = json!({"Start": {"Type": "Pass", "Next": "Call 0"}, "Call 2": {"Type": "Pass", "Next": "End"}});
    for stage in 0..2 {
        let [call, test, alert] = ["Call", "Test", "Alert"].map(|kind| format!("{kind} {stage}"));
        states[&call] = build_task("$.reply", &test);
        states[&call]["Catch"] =
            json!([{"ErrorEquals": ["States.ALL"], "ResultPath": "$.fault", "Next": alert}]);
        let rule = json!({"Variable": "$.reply.ok", "BooleanEquals": true});
        states[test] = build_choice(rule, &format!("Call {}", stage + 1), &alert);
        states[alert] = json!({"Type": "Pass", "InputPath": "$.fault", "Next": "End"});
    }
    let mut closed = states.clone();
    closed["Start"]["Result"] = json!({});
    assert_codes([(states, &["unwritten-path"; 2][..]), (closed, &["absent-path"; 2])]);
}

#[test]
fn only_a_result_that_needs_a_value_shows_it_present() {
    let after_guard = |guard: &str| {
        json!({
            "Guard": build_condition(guard, "End", "Gate"),
            "Gate": build_choice(json!({"Condition": "{% $not($exists($states.input.age)) %}"}), "End", "End"),
        })
    };
    let across_languages = json!({
        "Guard": build_condition("$exists($states.input.pets.age)", "Gate", "End"),
        "Gate": build_choice(json!({"Variable": "$.pets.age", "IsPresent": false}), "End", "End"),
    });
    assert_codes([
        (after_guard("$not($states.input.age > 9) or $states.input.vip = true"), NONE),
        (after_guard("$not($states.input.age > 9) and true = true"), NONE),
        (after_guard("$not($states.input.age = 9) or $states.input.vip = true"), &["dead-rule"]),
        (after_guard("$not($states.input.age > 9)"), &["dead-rule"]),
        (across_languages, NONE),
    ]);
}

#[test]
fn jsonata_finds_a_scalar_as_its_own_item_and_a_name_inside_an_array() {
    let after_literal = |condition: &str| {
        json!({
            "Fill": {"Type": "Pass", "Result": {"tag": "x", "pets": [{"age": 2}]}, "Next": "Gate"},
            "Gate": build_condition(condition, "End", "End"),
        })
    };
    let mut call = build_task("$", "End");
    call["Catch"] = json!([{"ErrorEquals": ["States.ALL"], "Next": "Gate"}]);
    let gate = build_condition("$states.input.Cause[0] = 'late'", "End", "End");
    assert_codes([
        (after_literal("$states.input.tag[0] = 'x'"), NONE),
        (after_literal("$states.input.pets.age = 2"), NONE),
        (after_literal("$states.input.tag.age = 2"), &["dead-rule"]),
        (json!({"Call": call, "Gate": gate}), NONE),
    ]);
}

#[test]
fn a_loop_is_endless_only_if_no_catcher_leads_to_a_successful_end() {
    let with_catcher = |error: &str, handler: Value| {
        let mut call = build_task("$.reply", "Gate");
        call["Catch"] = json!([{"ErrorEquals": [error], "Next": "Handler"}]);
        let gate =
            build_choice(json!({"Variable": "$.more", "BooleanEquals": true}), "Call", "End");
        json!({"Gate": gate, "Call": call, "Handler": handler})
    };
    let recover = json!({"Type": "Pass", "Next": "End"});
    let whole_input = json!({
        "Gate": build_condition("$count($keys($states.input)) = 0", "Call", "End"),
        "Call": build_task("$.reply", "Gate"),
    });
    assert_codes([
        (with_catcher("States.TaskFailed", recover.clone()), NONE),
        (with_catcher("States.ALL", recover), NONE),
        (with_catcher("States.ALL", json!({"Type": "Fail"})), &["endless-loop"]),
        (whole_input, NONE),
    ]);
}

#[test]
fn a_constant_is_a_counter_only_if_it_is_compared_with_a_limit() {
    let with_test = |start: u8, operator: &str, operand: u8| {
        let rule = json!({"And": [
            {"Variable": "$.n", operator: operand},
            {"Variable": "$.reply.busy", "BooleanEquals": true},
        ]});
        json!({
            "Start": {"Type": "Pass", "Result": start, "ResultPath": "$.n", "Next": "Call"},
            "Call": build_task("$.reply", "Gate"),
            "Gate": build_choice(rule, "Call", "End"),
        })
    };
    assert_codes([
        (with_test(1, "NumericEquals", 1), NONE),
        (with_test(1, "NumericGreaterThan", 0), NONE),
        (with_test(0, "NumericLessThan", 5), &["endless-loop"]),
    ]);
}

#[test]
fn the_binding_operator_in_a_string_is_only_text() {
    let rule =
        |condition: &str| json!({"Condition": format!("{{% {condition} %}}"), "Next": "End"});
    let rules = [
        rule("$states.input.sign = ':='"),
        rule("$states.input.sign = ':=' and $states.input.n = 1"),
    ];
    let gate = json!({"Type": "Choice", "Choices": rules, "Default": "End"});
    assert_codes([(json!({"Gate": gate}), &["dead-rule"][..])]);
}

/// `count` states named by their index, each made from its index and the next state's name.
fn build_chain(count: usize, build_state: impl Fn(usize, &str) -> Value, last: Value) -> Value {
    let mut states = json!({});
    for index in 0..count {
        states[index.to_string()] = build_state(index, &(index + 1).to_string());
    }
    states[count.to_string()] = last;
    states
}

#[test]
fn a_literal_is_followed_along_a_long_chain() {
    let gate = build_choice(json!({"Variable": "$.size", "StringEquals": "large"}), "End", "End");
    let mut states = build_chain(1_000, |_, next| json!({"Type": "Pass", "Next": next}), gate);
    states["0"]["Result"] = json!({"size": "small"});
    assert_codes([(states, &["dead-rule"][..])]);
}

#[test]
fn an_exhausted_budget_gives_a_note() {
    let is_zero = json!({"Variable": "$.n", "NumericEquals": 0});
    let after_comparisons = |count: usize| {
        let mut tests = vec![is_zero.clone()];
        tests.resize(1 + count, json!({"Variable": "$.n", "NumericLessThanPath": "$.limit"}));
        json!({
            "Filter": build_choice(json!({"Or": tests}), "End", "Gate"),
            "Gate": build_choice(is_zero.clone(), "End", "End"),
        })
    };
    assert_codes([
        (after_comparisons(1), &["dead-rule"][..]),
        (after_comparisons(20), &["unfinished"]),
    ]);
}

#[test]
fn loops_that_descend_and_chains_of_path_comparisons_stay_within_the_budget() {
    let more = build_choice(json!({"Variable": "$.tail", "IsPresent": true}), "Descend", "End");
    let descend = json!({"Type": "Pass", "InputPath": "$.tail", "Next": "More?"});
    let compare = |_, next: &str| {
        build_choice(json!({"Variable": "$.low", "NumericLessThanPath": "$.high"}), next, next)
    };
    let comparisons = build_chain(100, compare, json!({"Type": "Pass", "Next": "End"}));
    assert_codes([(json!({"More?": more, "Descend": descend}), NONE), (comparisons, NONE)]);
}

#[test]
fn an_item_of_a_reader_is_traced_to_the_reader() {
    let processor = json!({
        "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
        "StartAt": "Gate",
        "States": {
            "Gate": build_choice(json!({"Variable": "$.weight", "NumericEquals": 3}), "Keep", "Keep"),
            "Keep": {"Type": "Succeed"},
        },
    });
    let reader = json!({"Resource": "arn:aws:states:::s3:getObject",
        "ReaderConfig": {"InputType": "JSON"}, "Parameters": {"Bucket": "b", "Key": "k"}});
    let each =
        json!({"Type": "Map", "ItemReader": reader, "ItemProcessor": processor, "Next": "End"});
    let definition = build_machine(json!({"Each": each}));
    let mocks = r#"{"Each": {"Return": [{"weight": 3}]}}"#;
    assert_eq!(sfnwhy_json(&["run", &definition, "--mocks", mocks])["status"], "succeeded");
}
