//! Causes that lie in the data around a value, and suggestions that would hide a cause.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, condition, machine, page, state};

/// Runs `states`, followed by the terminal states `Done` and `Stop`, and returns the report.
fn run_states(mut states: Value, input: Value, mocks: Value) -> String {
    states["Done"] = json!({"Type": "Succeed"});
    states["Stop"] = json!({"Type": "Fail", "Error": "Stopped"});
    let (definition, input, mocks) = (machine(states), input.to_string(), mocks.to_string());
    let directory =
        TestDirectory::with(&[("m.json", &definition), ("i.json", &input), ("mocks.json", &mocks)]);
    let run = directory.run(&["run", "m.json", "i.json", "--mocks", "mocks.json"]);
    assert!(run.code < 2, "{}{}", run.out, run.err);
    run.out.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn build_choice(path: &str, expected: &str, default: &str) -> Value {
    let rule = json!({"Variable": path, "StringEquals": expected, "Next": "Done"});
    json!({"Type": "Choice", "Choices": [rule], "Default": default})
}

fn run_choice(path: &str, expected: &str, input: Value) -> String {
    run_states(json!({"Route": build_choice(path, expected, "Done")}), input, json!({}))
}

#[track_caller]
fn assert_lacks(text: &str, unexpected: &str) {
    assert!(!text.contains(unexpected), "{unexpected:?} is in:\n{text}");
}

#[test]
fn a_sibling_is_named_only_if_the_path_is_implausible() {
    let report = run_choice("$.disk", "ready", json!({"disk": "vol-12", "phase": "ready"}));
    assert_has(&report, r#"Its sibling $.phase is "ready". With it, rule 1 would match."#);
    for (path, expected, input) in [
        ("$.from", "NZ", json!({"from": "FR", "to": "NZ"})),
        ("$.phase", "ready", json!({"phase": "step-2", "desiredPhase": "ready"})),
        ("$.phase", "ready", json!({"phase": "READY", "label": "ready"})),
        ("$.phase", "ready", json!({"phase": "ready", "label": "ready"})),
    ] {
        assert_lacks(&run_choice(path, expected, input), "sibling");
    }
}

#[test]
fn a_matching_item_is_found_at_any_index() {
    let mut tags: Vec<Value> = (0..50).map(|index| json!({"key": format!("k{index}")})).collect();
    assert_lacks(&run_choice("$.tags[0].key", "owner", json!({"tags": tags})), "one item");
    tags[41] = json!({"key": "owner"});
    let report = run_choice("$.tags[0].key", "owner", json!({"tags": tags}));
    assert_has(&report, r#"$.tags[41].key is "owner""#);
}

fn run_listing(parameters: Value, result: Value) -> String {
    let resource = "arn:aws:states:::aws-sdk:dynamodb:scan";
    let rule = json!({"Variable": "$.Count", "NumericEquals": 0, "Next": "Done"});
    let states = json!({
        "Scan": {"Type": "Task", "Resource": resource, "Parameters": parameters, "Next": "Route"},
        "Route": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
    });
    run_states(states, json!({"key": {}}), json!({"Scan": {"Return": result}}))
}

#[test]
fn a_pagination_token_is_reported_unless_the_definition_uses_it() {
    let first_page = json!({"Count": 0, "Items": [], "LastEvaluatedKey": {"id": {"S": "a"}}});
    let report = run_listing(json!({"TableName": "t"}), first_page.clone());
    assert_has(&report, "only one page: it has $.LastEvaluatedKey");
    for (parameters, result) in [
        (json!({"ExclusiveStartKey.$": "$.key"}), first_page),
        (json!({"TableName": "t"}), json!({"Count": 0, "Items": [], "NextToken": null})),
        (json!({"TableName": "t"}), json!({"Count": 0, "marker": "red"})),
        (json!({"Limit": 1}), json!({"Count": 1, "Items": [{}], "NextToken": "a"})),
    ] {
        assert_lacks(&run_listing(parameters, result), "one page");
    }
}

#[test]
fn an_error_in_a_payload_explains_an_absent_path() {
    let run_payload = |payload: Value| {
        let states = json!({
            "Price": {"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke", "Next": "Route"},
            "Route": build_choice("$.Payload.currency", "EUR", "Done"),
        });
        run_states(states, json!({}), json!({"Price": {"Return": {"Payload": payload}}}))
    };
    let report = run_payload(json!({"statusCode": 503, "errorMessage": "busy"}));
    assert_has(&report, r#"its $.Payload has statusCode 503 and errorMessage "busy""#);
    assert_lacks(&report, "IsPresent");
    assert_lacks(&run_payload(json!({"statusCode": 200, "errors": []})), "returned an error");
    assert_lacks(&run_payload(json!({"errorCode": "0", "error": "none"})), "returned an error");
}

#[test]
fn a_caught_error_is_stale_after_its_task_succeeds() {
    let catcher = json!({"ErrorEquals": ["States.ALL"], "ResultPath": "$.error", "Next": "Send"});
    let rule = json!({"Variable": "$.error", "IsPresent": true, "Next": "Stop"});
    let states = json!({
        "Send": {"Type": "Task", "Resource": "send", "ResultPath": "$.receipt",
                 "Catch": [catcher], "Next": "Route"},
        "Route": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
    });
    let mocks = json!({"Send": {"0": {"Throw": {"Error": "Busy"}}, "1": {"Return": 1}}});
    assert_has(&run_states(states, json!({}), mocks), "Send has succeeded since");
}

#[test]
fn a_merged_value_is_stale_only_if_the_latest_result_lacks_it() {
    let run_poll = |second_result: Value| {
        let output = "{% $merge([$states.input, $states.result]) %}";
        let states = json!({
            "Poll": {"Type": "Task", "QueryLanguage": "JSONata", "Resource": "poll",
                     "Output": output, "Next": "Route"},
            "Route": {"Type": "Choice", "Default": "Poll", "Choices": [
                {"Variable": "$.phase", "StringEquals": "ready", "Next": "Done"},
                {"Variable": "$.attempt", "NumericEquals": 2, "Next": "Stop"},
            ]},
        });
        let first_result = json!({"phase": "busy", "attempt": 1});
        let mocks =
            json!({"Poll": {"0": {"Return": first_result}, "1": {"Return": second_result}}});
        run_states(states, json!({}), mocks)
    };
    let expected =
        r#"$.phase is still "busy" from an earlier iteration: the latest result of Poll"#;
    assert_has(&run_poll(json!({"attempt": 2})), expected);
    assert_lacks(&run_poll(json!({"attempt": 2, "phase": "busy"})), "earlier iteration");
}

#[test]
fn a_flag_is_stale_after_its_writer_is_bypassed() {
    let states = json!({
        "Read": {"Type": "Task", "Resource": "read", "ResultPath": "$.row", "Next": "Validate"},
        "Validate": {"Type": "Choice", "Default": "Route", "Choices": [
            {"Variable": "$.row", "NumericEquals": 1, "Next": "Flag"},
        ]},
        "Flag": {"Type": "Pass", "Result": true, "ResultPath": "$.invalid", "Next": "Route"},
        "Route": {"Type": "Choice", "Default": "Read", "Choices": [{"Next": "Stop", "And": [
            {"Variable": "$.invalid", "BooleanEquals": true},
            {"Variable": "$.row", "NumericEquals": 2},
        ]}, {"Variable": "$.row", "NumericEquals": 3, "Next": "Done"}]},
    });
    let mocks = json!({"Read": {"0": {"Return": 1}, "1": {"Return": 2}}});
    assert_has(&run_states(states, json!({}), mocks), "Validate has since bypassed Flag");
}

#[test]
fn a_value_is_stated_once_for_all_rules_that_compare_it() {
    let rules = ["red", "green", "blue"]
        .map(|color| json!({"Variable": "$.color", "StringEquals": color, "Next": "Done"}));
    let states = json!({"Route": {"Type": "Choice", "Choices": rules, "Default": "Done"}});
    let report = run_states(states, json!({"color": "black"}), json!({}));
    assert_has(&report, r#"$.color is "black", not "red", "green" or "blue"."#);
    let explanation = page(&json!({"Type": "Choice", "Choices": rules}), json!({"color": "black"}));
    assert_eq!(explanation.matches("black").count(), 1, "{explanation}");
}

#[test]
fn a_similar_path_is_suggested_only_if_it_satisfies_the_test() {
    for definition in [
        state(json!({"Variable": "$.Size", "NumericGreaterThan": 5})),
        condition("$states.input.Size > 5"),
    ] {
        assert_has(&page(&definition, json!({"size": 9})), "did you mean");
        let explanation = page(&definition, json!({"size": 1}));
        assert_lacks(&explanation, "did you mean");
        assert_has(&explanation, "size, is 1");
    }
}

#[test]
fn a_conversion_does_not_promise_a_match_under_a_negation() {
    for definition in [
        state(json!({"Not": {"Variable": "$.size", "NumericEquals": 5}})),
        condition("$states.input.size != 5"),
        condition("$not($states.input.size = 5)"),
    ] {
        let explanation = page(&definition, json!({"size": "5"}));
        assert_has(&explanation, "its negation false");
        assert_lacks(&explanation, "would match");
    }
}

#[test]
fn a_default_is_not_suggested_for_a_misspelled_literal() {
    let rule = json!({"Variable": "$.phase", "StringEquals": "FINISHD", "Next": "Done"});
    let states = json!({"Route": {"Type": "Choice", "Choices": [rule]}});
    let run_phase = |phase: &str| run_states(states.clone(), json!({"phase": phase}), json!({}));
    assert_lacks(&run_phase("FINISHED"), "add a Default");
    assert_has(&run_phase("QUEUED"), "add a Default");
}

#[test]
fn a_path_suffix_is_suggested_only_for_a_literal_that_was_meant_as_a_path() {
    let run_template = |path: &str, expected: &str, input: Value| {
        let states = json!({
            "Build": {"Type": "Pass", "Parameters": {"field": "$.name"}, "Next": "Route"},
            "Route": build_choice(path, expected, "Done"),
        });
        run_states(states, input, json!({}))
    };
    assert_has(&run_template("$.field", "Ada", json!({"name": "Ada"})), "field.$");
    assert_lacks(&run_template("$.field", "Ada", json!({})), "field.$");
    assert_lacks(&run_template("$.field", "$.name", json!({"name": "Ada"})), "field.$");
    assert_lacks(&run_template("$.other", "Ada", json!({"name": "Ada"})), "field.$");
}

#[test]
fn an_output_path_into_the_result_is_explained_by_the_result_path() {
    let states = json!({"Load": {"Type": "Task", "Resource": "load", "ResultPath": "$.loaded",
                                 "OutputPath": "$.rows", "Next": "Done"}});
    let report = run_states(states, json!({}), json!({"Load": {"Return": {"rows": []}}}));
    assert_has(&report, "ResultPath, which has already put the result at $.loaded");
    assert_lacks(&report, "did you mean");
}

#[test]
fn a_literal_path_in_the_arguments_explains_an_empty_result() {
    let states = json!({
        "Find": {"Type": "Task", "Resource": "find", "Parameters": {"id": "$.id"}, "Next": "Route"},
        "Route": build_choice("$.row.phase", "ready", "Done"),
    });
    assert_has(&run_states(states, json!({"id": 4}), json!({"Find": {"Return": {}}})), "id.$");
}

#[test]
fn a_singleton_sequence_explains_the_failure_of_its_reader() {
    let task =
        json!({"Type": "Task", "Resource": "ship", "Parameters": {"ids.$": "$.ids"}, "End": true});
    let processor = json!({"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}});
    let map = json!({"Type": "Map", "ItemsPath": "$.ids", "ItemProcessor": processor, "End": true});
    let run_reader = |expression: &str, reader: &Value, rows: Value| {
        let states = json!({
            "Select": {"Type": "Pass", "QueryLanguage": "JSONata",
                       "Output": {"ids": format!("{{% {expression} %}}")}, "Next": "Ship"},
            "Ship": reader,
        });
        let throw = json!({"Ship": {"Throw": {"Error": "Invalid"}}});
        let mocks = if reader["Type"] == "Task" { throw } else { json!({}) };
        run_states(states, json!({"rows": rows}), mocks)
    };
    let expected = "JSONata returns the number 7, not an array of one item";
    let mapped = "$map($states.input.rows, function($row) { $row.id })";
    let filtered = "$states.input.rows[id > 1].id";
    for (expression, reader) in [
        (mapped, &task),
        ("$states.input.rows.id", &task),
        (filtered, &map),
        (mapped, &build_choice("$.ids[0]", "a", "Done")),
    ] {
        assert_has(&run_reader(expression, reader, json!([{"id": 7}])), expected);
    }
    assert_lacks(&run_reader(mapped, &task, json!([{"id": 7}, {"id": 8}])), "array of one");
    assert_lacks(&run_reader(filtered, &task, json!([{"id": 7}])), "array of one");
}
