//! Claims that a concrete run would refute, and the reasons given for true ones.

use serde_json::{Value, json};

use crate::support::{assert_has, machine, sfnwhy, sfnwhy_json};

fn build_choice(mut rule: Value, next: &str, default: &str) -> Value {
    let language = if rule.get("Condition").is_some() { "JSONata" } else { "JSONPath" };
    rule["Next"] = next.into();
    json!({"Type": "Choice", "QueryLanguage": language, "Choices": [rule], "Default": default})
}

fn build_machine(mut states: Value) -> String {
    states["Accept"] = json!({"Type": "Succeed"});
    states["Reject"] = json!({"Type": "Succeed"});
    machine(states)
}

fn list_codes(definition: &str) -> Vec<Value> {
    let findings = sfnwhy_json(&["check", definition]);
    findings.as_array().unwrap().iter().map(|finding| finding["code"].clone()).collect()
}

fn reach_gate(definition: &str, branch: &str) -> String {
    sfnwhy(&["reach", definition, "--from-start", "--state", "Gate", "--to", branch]).out
}

#[test]
fn a_result_path_that_aliases_a_read_is_a_write() {
    for (read, result_path, input) in [
        ("box.size", "$.box[0].size", r#"{"box": [{"size": 1}]}"#),
        ("size", "$[0].size", r#"[{"size": 1}]"#),
        ("sizes[-1]", "$.sizes[0]", r#"{"sizes": [1]}"#),
    ] {
        let equals = |size| json!({"Condition": format!("{{% $states.input.{read} = {size} %}}")});
        let definition = build_machine(json!({
            "Small?": build_choice(equals(1), "Grow", "Reject"),
            "Grow": {"Type": "Pass", "Result": 2, "ResultPath": result_path, "Next": "Gate"},
            "Gate": build_choice(equals(2), "Accept", "Reject"),
        }));
        assert_has(&sfnwhy(&["run", &definition, input]).out, "succeeds at Accept");
        let answer = reach_gate(&definition, "1");
        assert!(!answer.contains("Impossible"), "{read}: {answer}");
        assert!(!list_codes(&definition).contains(&json!("dead-rule")), "{read}");
    }
}

#[test]
fn a_fail_state_that_the_enclosing_state_catches_is_a_loop_exit() {
    let is_endless = |caught_error: &str| {
        let is_busy = json!({"Variable": "$.busy", "BooleanEquals": true});
        let branch = json!({"StartAt": "Busy?", "States": {
            "Busy?": build_choice(is_busy, "Take", "Idle"),
            "Take": {"Type": "Task", "Resource": "worker", "ResultPath": null, "Next": "Busy?",
                "Catch": [{"ErrorEquals": ["States.TaskFailed"], "Next": "Stop"}]},
            "Stop": {"Type": "Fail", "Error": "Drained"},
            "Idle": {"Type": "Succeed"}}});
        let definition = build_machine(json!({"Drain": {"Type": "Parallel", "Branches": [branch],
            "Catch": [{"ErrorEquals": [caught_error], "Next": "Accept"}], "Next": "Reject"}}));
        list_codes(&definition).contains(&json!("endless-loop"))
    };
    assert_eq!(["Drained", "States.ALL", "Other"].map(is_endless), [false, false, true]);
}

#[test]
fn the_entry_of_a_tolerated_failure_may_have_any_path() {
    let is_absent = |setting: &str| {
        let processor = json!({"StartAt": "Pack",
            "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
            "States": {"Pack": {"Type": "Task", "Resource": "worker",
                "ResultSelector": {"packed": true}, "End": true}}});
        let rule = json!({"Variable": "$[0].Cause", "StringEquals": "full"});
        let definition = build_machine(json!({
            "Each": {"Type": "Map", "ItemsPath": "$.parcels", "ItemProcessor": processor,
                setting: 5, "Next": "Gate"},
            "Gate": build_choice(rule, "Accept", "Reject"),
        }));
        list_codes(&definition).contains(&json!("absent-path"))
    };
    let settings = ["ToleratedFailureCount", "ToleratedFailurePercentage", "MaxConcurrency"];
    assert_eq!(settings.map(is_absent), [false, false, true]);
}

#[test]
fn a_proof_from_the_start_of_the_execution_has_a_reason() {
    let copied = build_machine(json!({
        "Copy": {"Type": "Pass", "Parameters": {"id.$": "$.order"}, "Next": "Gate"},
        "Gate": build_choice(json!({"Variable": "$.id", "IsPresent": true}), "Accept", "Reject"),
    }));
    assert_has(&reach_gate(&copied, "default"), "$.id is always there after Copy");
    let unassigned = build_machine(json!({
        "Gate": build_choice(json!({"Condition": "{% $exists($id) %}"}), "Assign", "Reject"),
        "Assign": {"Type": "Pass", "Assign": {"id": 1}, "Next": "Accept"},
    }));
    assert_has(&reach_gate(&unassigned, "1"), "$id is unassigned when the execution starts");
    let indirect = build_machine(json!({
"Select": {"Type": "Pass", "InputPath": "$order", "Next": "Gate"},
"Gate": build_choice(json!({"Variable": "$.id", "NumericEquals": 1}), "Accept", "Reject"), }));
    assert_has(&reach_gate(&indirect, "1"), "$order is unassigned when the execution starts");
}

/// A machine in which `first` leads to a Choice with `rule`.
fn build_gated_machine(mut first: Value, rule: Value) -> String {
    first["Next"] = "Gate".into();
    build_machine(json!({"First": first, "Gate": build_choice(rule, "Accept", "Reject")}))
}

fn is_rule_dead(definition: &str) -> bool {
    let is_impossible = reach_gate(definition, "1").contains("Impossible");
    assert_eq!(list_codes(definition).contains(&json!("dead-rule")), is_impossible, "{definition}");
    is_impossible
}

#[test]
fn a_scalar_is_its_own_first_item_in_jsonata() {
    for condition in [
        "$exists(@) and @[0] = 'x'",
        "$count(@) > 0 and @[0] = 'x'",
        "$exists(@[-1]) and $exists(@[0])",
        "@ = 'x' and @[0] = 'x'",
    ] {
        let condition = format!("{{% {} %}}", condition.replace('@', "$states.input.tag"));
        let definition = build_gated_machine(
            json!({"Type": "Pass", "Result": {"tag": "x"}}),
            json!({"Condition": condition}),
        );
        assert_has(&sfnwhy(&["run", &definition, "{}"]).out, "succeeds at Accept");
        assert!(!is_rule_dead(&definition), "{condition}");
    }
}

#[test]
fn proofs_respect_the_given_variables_and_context() {
    for (path, option, document) in [
        ("$limit", "--variables", r#"{"limit": 1}"#),
        ("$$.Map.Item.Index", "--context", r#"{"Map": {"Item": {"Index": 1}}}"#),
        ("$$.Custom.Count", "--context", r#"{"Custom": {"Count": 1}}"#),
        ("$$.Execution.Name", "--context", r#"{"Execution": {"Name": 1}}"#),
    ] {
        let rule = json!({"Variable": path, "NumericEquals": 1});
        let definition = build_gated_machine(json!({"Type": "Pass"}), rule);
        let arguments = ["reach", &definition, "--from-start", "--to", "1", option, document];
        assert_eq!(sfnwhy(&arguments).code, 0, "{path}");
    }
    let definition = machine(json!({"Done": {"Type": "Succeed"}}));
    let refusal = sfnwhy(&["cover", &definition, "--from-start", "--variables", "{}"]);
    assert_has(&refusal.err, "cannot use --variables");
}

#[test]
fn the_input_of_a_task_without_a_template_may_set_the_invocation_type() {
    let mut task = json!({"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke"});
    let rule = json!({"Variable": "$.StatusCode", "NumericEquals": 202});
    assert!(!is_rule_dead(&build_gated_machine(task.clone(), rule.clone())));
    task["Parameters"] = json!({"FunctionName": "notify"});
    assert!(is_rule_dead(&build_gated_machine(task, rule)));
}

#[test]
fn an_api_model_supports_no_proof() {
    for (resource, path, is_present, expected) in [
        ("states:startExecution", "$.Added", true, false),
        ("states:startExecution.sync:2", "$.Added", true, false),
        ("aws-sdk:sfn:startExecution", "$.StartDate", false, false),
        ("dynamodb:getItem", "$.Added", true, false),
        ("sns:publish", "$.Added", true, false),
        ("lambda:invoke", "$.Added", true, true),
    ] {
        let task = json!({"Type": "Task", "Resource": format!("arn:aws:states:::{resource}"),
            "Parameters": {}});
        let definition =
            build_gated_machine(task, json!({"Variable": path, "IsPresent": is_present}));
        assert_eq!(is_rule_dead(&definition), expected, "{resource}");
        assert_eq!(
            list_codes(&definition).contains(&json!("unknown-member")),
            is_present && !expected
        );
    }
}

#[test]
fn placeholder_text_is_no_constant() {
    let is_dead = |written: &str, tested: &str| {
        let first = json!({"Type": "Pass", "Result": {"stage": written}});
        let rules = [
            json!({"Variable": "$.stage", "StringEquals": tested}),
            json!({"Condition": format!("{{% $states.input.stage = '{tested}' %}}")}),
        ];
        rules.map(|rule| is_rule_dead(&build_gated_machine(first.clone(), rule)))
    };
    for placeholder in ["{{stage}}", "#{Stage}", "<STAGE>"] {
        assert_eq!([is_dead(placeholder, "prod"), is_dead("prod", placeholder)], [[false; 2]; 2]);
    }
    assert_eq!([is_dead("a < b", "prod"), is_dead("<b>test</b>", "prod")], [[true; 2]; 2]);
}

#[test]
fn a_dead_rule_names_the_type_and_the_path_at_its_source() {
    let array = build_gated_machine(
        json!({"Type": "Pass", "Result": {"size": [1]}}),
        json!({"Variable": "$.size", "NumericEquals": 1}),
    );
    assert_has(&reach_gate(&array, "1"), "$.size can only be an array after First");
    let moved = build_machine(json!({
        "Store": {"Type": "Pass", "Assign": {"rows": [{}]}, "Next": "Select"},
        "Select": {"Type": "Pass", "OutputPath": "$rows[0]", "Next": "Gate"},
        "Gate": build_choice(json!({"Variable": "$.id", "IsPresent": true}), "Accept", "Reject"),
    }));
    assert_has(&reach_gate(&moved, "1"), "$rows[0].id (read as $.id) is never there after Store");
}

#[test]
fn a_sum_that_overflows_is_not_folded() {
    let is_dead = |addend: i32| {
        let sum = format!("States.MathAdd({addend}, 1)");
        let first = json!({"Type": "Pass", "Parameters": {"sum.$": sum}});
        is_rule_dead(&build_gated_machine(
            first,
            json!({"Variable": "$.sum", "NumericLessThan": 0}),
        ))
    };
    assert_eq!([1, i32::MAX].map(is_dead), [true, false]);
}
