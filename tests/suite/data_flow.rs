//! Templates, intrinsic functions, variables and integration results, as AWS treats them.

use serde_json::{Value, json};

use crate::support::{assert_has, assert_rows, machine, sfnwhy, sfnwhy_json};

fn run_states(states: Value, input: &Value) -> Value {
    sfnwhy_json(&["run", &machine(states), &input.to_string()])
}

/// The output's member `value`, else the error.
fn get_result(run: &Value) -> &Value {
    run["output"].get("value").unwrap_or(&run["error"])
}

fn find_codes(states: Value) -> Vec<String> {
    let findings = sfnwhy_json(&["check", &machine(states)]);
    let get_code = |finding: &Value| finding["code"].as_str().unwrap().to_owned();
    findings.as_array().unwrap().iter().map(get_code).collect()
}

#[test]
fn a_template_member_gives_what_aws_gives() {
    let input = json!({
        "names": ["x", "false"],
        "pairs": [{"a": 1, "b": 2}],
        "swapped": {"b": 2, "a": 1},
        "template": "{ {}",
        "q\\\"": 1,
        "q\"": 2,
    });
    let failure = json!("States.Runtime");
    let rows = [
        ("$.names[2]", json!(null)),
        ("$.missing[2]", failure.clone()),
        ("States.Array($.names[2])", failure.clone()),
        ("States.ArrayGetItem($.names, 2)", failure.clone()),
        ("States.ArrayGetItem($.names, 3)", json!(null)),
        ("States.Format('{ {}', 1)", failure.clone()),
        ("States.Format('{}}', 1)", failure),
        (r"States.Format('\{{}\}', '{')", json!("{{}")),
        ("States.Format($.template, 1)", json!("<unknown>")),
        ("States.ArrayContains($.names, false)", json!(true)),
        ("States.ArrayContains($.names, true)", json!(false)),
        ("States.ArrayContains($.pairs, $.pairs[0])", json!(true)),
        ("States.ArrayContains($.pairs, $.swapped)", json!(false)),
        ("States.ArrayContains(States.Array(1.0), 1)", json!(true)),
        ("States.ArrayRange(-1.9, 1.9, 1)", json!([-1, 0, 1])),
        ("States.ArrayUnique(States.Array(9, 4, 9))", json!([4, 9])),
        ("States.ArrayUnique(States.Array('b', 'b'))", json!(["b"])),
        ("States.ArrayUnique($.names)", json!(["<unknown>", "<unknown>"])),
        ("States.Base64Decode('a G*k=')", json!("hi")),
        (r#"$['q\"']"#, json!(1)),
    ];
    assert_rows(rows, |(source, expected)| {
        let pass = json!({"Type": "Pass", "Parameters": {"value.$": source}, "End": true});
        let run = run_states(json!({"Build": pass}), &input);
        (*get_result(&run) != expected).then(|| format!("{source}: {run}"))
    });
}

#[test]
fn a_jsonata_output_gives_what_aws_gives() {
    let rows = [
        ("$base64encode('é')", json!("w6k=")),
        ("$base64decode('a*Gk=')", json!("States.QueryEvaluationError")),
        ("$append($list, 3)", json!([1, [2], 3])),
        ("$append($list, $list)", json!([1, [2], 1, [2]])),
        ("$append($list, [[3]])", json!([1, [2], [3]])),
        ("$append($list, $states.input.missing)", json!([1, [2]])),
        ("$append(0, $list)", json!([0, 1, [2]])),
        ("[$list, $list, {'a': 1}]", json!([1, [2], 1, [2], {"a": 1}])),
        ("[$list, [3], 4..5]", json!([1, [2], [3], 4, 5])),
    ];
    assert_rows(rows, |(expression, expected)| {
        let states = json!({
            "Set": {"Type": "Pass", "Assign": {"list": [1, [2]]}, "Next": "Build"},
            "Build": {"Type": "Pass", "QueryLanguage": "JSONata",
                      "Output": {"value": format!("{{% {expression} %}}")}, "End": true},
        });
        let run = run_states(states, &json!({}));
        (*get_result(&run) != expected).then(|| format!("{expression}: {run}"))
    });
}

#[test]
fn a_loop_that_appends_to_a_variable_stays_within_the_memory_budget() {
    let rule = json!({
        "Condition": "{% $n < 4000 %}",
        "Assign": {"n": "{% $n + 1 %}", "seen": "{% $append($seen, {'id': $n}) %}"},
        "Next": "More?",
    });
    let definition = json!({"QueryLanguage": "JSONata", "StartAt": "Reset", "States": {
        "Reset": {"Type": "Pass", "Assign": {"n": 0, "seen": []}, "Next": "More?"},
        "More?": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
        "Done": {"Type": "Succeed", "Output": "{% $sum($seen.id) %}"},
    }});
    assert_has(&sfnwhy(&["run", &definition.to_string(), "{}"]).out, "Its output is 7998000.");
}

#[test]
fn a_large_list_that_grows_is_read_anew_by_each_condition() {
    let rule = json!({
        "Condition": "{% $count($seen) < 40 %}",
        "Assign": {"seen": "{% [$seen, {'id': $count($seen), 'text': $states.input.text}] %}"},
        "Next": "More?",
    });
    let definition = json!({"QueryLanguage": "JSONata", "StartAt": "Reset", "States": {
        "Reset": {"Type": "Pass", "Assign": {"seen": []}, "Next": "More?"},
        "More?": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
        "Done": {"Type": "Succeed", "Output": "{% $sum($seen.id) %}"},
    }});
    let input = json!({"text": "x".repeat(500)}).to_string();
    assert_has(&sfnwhy(&["run", &definition.to_string(), &input]).out, "Its output is 780.");
}

#[test]
fn an_unmocked_result_has_only_the_members_of_its_integration() {
    let rows = [
        ("lambda:invoke", "$.status", "failed"),
        ("lambda:invoke", "$.StatusCode.code", "failed"),
        ("lambda:invoke", "$.Payload.status", "succeeded"),
        ("lambda:invoke.waitForTaskToken", "$.status", "succeeded"),
        ("aws-sdk:s3:listBuckets", "$.buckets", "failed"),
        ("aws-sdk:dynamodb:getItem", "$.Item.vip.Bool", "succeeded"),
        ("dynamodb:getItem", "$.Item.vip.Bool", "failed"),
    ];
    assert_rows(rows, |(action, path, expected)| {
        let states = json!({
            "Call": {"Type": "Task", "Resource": format!("arn:aws:states:::{action}"), "Next": "Read"},
            "Read": {"Type": "Pass", "Parameters": {"value.$": path}, "End": true},
        });
        let run = run_states(states, &json!({}));
        (run["status"] != expected).then(|| format!("{action} {path}: {run}"))
    });
}

#[test]
fn check_knows_which_members_a_result_may_have() {
    let child = "arn:aws:states:::states:startExecution.sync:2";
    let rows = [
        (child, json!({}), "$.verdict", true),
        (child, json!({"Input": {"callback.$": "$$.Task.Token"}}), "$.verdict", false),
        (child, json!({"Input.$": "$$"}), "$.verdict", false),
        (child, json!({}), "$.RedriveDate", false),
        ("arn:aws:states:::lambda:invoke", json!({}), "$.DurableExecutionArn", false),
        ("arn:aws:states:eu-west-1:111122223333:aws-sdk:s3:getObject", json!({}), "$.body", true),
        ("arn:aws:states:eu-west-1:111122223333:activity:review", json!({}), "$.body", false),
    ];
    assert_rows(rows, |(resource, parameters, path, is_absent)| {
        let rule = json!({"Variable": path, "StringEquals": "a", "Next": "Yes"});
        let codes = find_codes(json!({
            "Call": {"Type": "Task", "Resource": resource, "Parameters": parameters, "Next": "Route"},
            "Route": {"Type": "Choice", "Choices": [rule], "Default": "No"},
            "Yes": {"Type": "Succeed"},
            "No": {"Type": "Succeed"},
        }));
        (codes.iter().any(|code| code == "absent-path") != is_absent)
            .then(|| format!("{resource} {path}: {codes:?}"))
    });
}

#[test]
fn an_inner_variable_shadows_only_one_that_is_assigned_before_it() {
    let rows = [
        ("INLINE", "Outer", true),
        ("DISTRIBUTED", "Outer", true),
        ("INLINE", "Each", false),
        ("DISTRIBUTED", "Each", false),
    ];
    assert_rows(rows, |(mode, first, is_shadowed)| {
        let processor = json!({
            "ProcessorConfig": {"Mode": mode},
            "StartAt": "Inner",
            "States": {"Inner": {"Type": "Pass", "Assign": {"sum": 0}, "End": true}},
        });
        let map = |next| json!({"Type": "Map", "ItemProcessor": processor, "Next": next});
        let pass = |next| json!({"Type": "Pass", "Assign": {"sum": 0}, "Next": next});
        let codes = find_codes(match first {
            "Outer" => {
                json!({"Outer": pass("Each"), "Each": map("End"), "End": {"Type": "Succeed"}})
            }
            _ => json!({"Each": map("Outer"), "Outer": pass("End"), "End": {"Type": "Succeed"}}),
        });
        (codes.iter().any(|code| code == "shadowed-variable") != is_shadowed)
            .then(|| format!("{mode} from {first}: {codes:?}"))
    });
}

#[test]
fn a_run_shows_the_value_that_jsonata_finds_at_a_path() {
    let input =
        json!({"boxes": [{"parts": [{"kg": 5}]}, {"parts": [[{"id": "a"}, {"id": "b"}]]}], "n": 3});
    let rows = [
        ("boxes.parts.kg", "5"),
        ("boxes.parts.id", r#"["a","b"]"#),
        ("n[0]", "3"),
        ("boxes.parts.missing", "absent"),
    ];
    assert_rows(rows, |(path, expected)| {
        let rule =
            json!({"Condition": format!("{{% $exists($states.input.{path}) %}}"), "Next": "End"});
        let definition = machine(json!({
            "Route": {"Type": "Choice", "QueryLanguage": "JSONata", "Choices": [rule], "Default": "End"},
            "End": {"Type": "Succeed"},
        }));
        let text = sfnwhy(&["run", &definition, &input.to_string()]).out;
        let is_correct = text.contains(&format!("$states.input.{path} is {expected}"))
            && (expected == "absent" || !(text.contains("absent") || text.contains("never")));
        (!is_correct).then_some(text)
    });
}

#[test]
fn a_path_conflict_has_the_cause_that_aws_gives() {
    let store = json!({"Type": "Pass", "ResultPath": "$.a.b", "End": true});
    let processor = json!({"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}});
    let map = json!({"Type": "Map", "InputPath": "$.a", "ItemsPath": "$.c", "ItemProcessor": processor, "End": true});
    let rows = [
        (&store, json!({"a": [1]}), r#"Unable to apply step "b" to input {"a":[1]}"#),
        (&store, json!({"a": "x"}), r#"Unable to apply ReferencePath $.a.b to input {"a":"x"}"#),
        (&map, json!({"a": {"b": 1}}), r#"Unable to apply step "c" to input {"b":1}"#),
    ];
    assert_rows(rows, |(state, input, expected)| {
        let run = run_states(json!({"Only": state}), &input);
        (run["cause"] != expected).then(|| run.to_string())
    });
}

#[test]
fn check_accepts_an_index_past_the_end_in_a_template() {
    let codes = find_codes(json!({
        "Set": {"Type": "Pass", "Result": {"items": []}, "Next": "Read"},
        "Read": {"Type": "Pass", "Parameters": {"first.$": "$.items[0]"}, "Next": "Copy"},
        "Copy": {"Type": "Pass", "Parameters": {"copy.$": "$.first"}, "End": true},
    }));
    assert_eq!(codes, Vec::<String>::new());
}

#[test]
fn an_empty_local_response_stops_a_run_only_at_its_state() {
    let mocks = json!({
        "StateMachines": {"Shop": {"TestCases": {"Quiet": {"Mail": "Nothing"}}}},
        "MockedResponses": {"Nothing": {}},
    });
    let rule = json!({"Variable": "$.mail", "IsPresent": true, "Next": "Mail"});
    let definition = machine(json!({
        "Mail?": {"Type": "Choice", "Choices": [rule], "Default": "End"},
        "Mail": {"Type": "Task", "Resource": "mail", "Next": "End"},
        "End": {"Type": "Succeed"},
    }));
    for (input, expected) in [("{}", "succeeded"), (r#"{"mail": 1}"#, "undecided")] {
        let run = sfnwhy_json(&["run", &definition, input, "--mocks", &mocks.to_string()]);
        assert_eq!(run["status"], expected);
    }
}
