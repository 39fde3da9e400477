//! `run` and `check` attribute a failed read to the state and the field that caused it.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has};

const FILE: &str = "machine.json";

/// Writes a definition that starts at the first of `states`.
fn create_directory(states: &Value) -> TestDirectory {
    let start = states.as_object().unwrap().keys().next().unwrap();
    TestDirectory::with(&[(FILE, &json!({"StartAt": start, "States": states}).to_string())])
}

fn run_machine(states: &Value, input: Value, mocks: Value) -> String {
    create_directory(states)
        .run(&["run", FILE, &input.to_string(), "--mocks", &mocks.to_string()])
        .out
}

fn check_machine(states: &Value) -> String {
    create_directory(states).run(&["check", FILE]).out
}

/// A `lambda:invoke` Task with the members of `fields`.
fn create_task(mut fields: Value) -> Value {
    fields["Type"] = json!("Task");
    fields["Resource"] = json!("arn:aws:states:::lambda:invoke");
    fields["Parameters"] = json!({"FunctionName": "work"});
    fields
}

fn create_reader(path: &str) -> Value {
    json!({"Type": "Pass", "Parameters": {"value.$": path}, "End": true})
}

#[test]
fn a_catcher_without_a_result_path_is_the_cause_of_an_absent_error() {
    let create_states = |path| {
        json!({
            "Send": create_task(json!({"ResultPath": "$.sent", "End": true, "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Log"}]})),
            "Log": create_reader(path),
        })
    };
    let expected = "Send failed and its catcher replaced the data with the error";
    for path in ["$.failure.Cause", "$.errorInfo"] {
        let mocks = json!({"Send": {"Throw": {"Error": "Down"}}});
        assert_has(&run_machine(&create_states(path), json!({}), mocks), expected);
    }
    let mocks = json!({"Send": {"Throw": {"Error": "Down"}}});
    assert_has(
        &run_machine(&create_states("$.errorTopicArn"), json!({}), mocks),
        "input never had",
    );
    for path in ["$.failure.Cause", "$.id"] {
        assert_has(&check_machine(&create_states(path)), expected);
    }
}

#[test]
fn a_discarded_result_is_the_cause_only_of_a_path_that_fits_it() {
    let run_read = |path| {
        let selector = json!({"tier.$": "$.Payload.tier"});
        let states = json!({
            "Load": create_task(json!({"ResultSelector": selector, "ResultPath": null, "Next": "Use"})),
            "Use": create_reader(path),
        });
        run_machine(
            &states,
            json!({"order": {}}),
            json!({"Load": {"Return": {"Payload": {"tier": 1}}}}),
        )
    };
    assert_has(&run_read("$.user.tier"), "set the ResultPath of Load to $.user");

    assert_has(&run_read("$.tier"), "the result of Load is discarded");
    for path in ["$.user.name", "$.order.tier", "$.loadResult", "$.load.name"] {
        assert_has(&run_read(path), "The execution's input never had");
    }
}

#[test]
fn a_discarded_result_has_one_finding_for_all_of_its_readers() {
    let create_query = |result_path: Value| {
        json!({
            "Type": "Task", "Resource": "arn:aws:states:::aws-sdk:s3:listBuckets", "Parameters": {},
            "ResultPath": result_path, "Next": "Owner",
        })
    };
    let rule = json!({"Variable": "$.all", "IsPresent": true, "Next": "All"});
    let output = check_machine(&json!({
        "Select": {"Type": "Choice", "Choices": [rule], "Default": "Some"},
        "All": create_query(json!("$.listing")),
        "Some": create_query(Value::Null),
        "Owner": {"Type": "Pass", "InputPath": "$.listing.Owner", "ResultPath": "$.owner", "Next": "Use"},
        "Use": create_reader("$.listing.Buckets"),
    }));
    assert_eq!(output.matches("warning[unwritten-path]").count(), 1, "{output}");
    assert_has(&output, "set the ResultPath of Some to $.listing");
}

#[test]
fn the_last_task_is_the_cause_if_its_payload_may_have_the_path() {
    let rule = json!({"Variable": "$.phase", "StringEquals": "done", "Next": "Done"});
    let states = json!({
        "Start": {"Type": "Pass", "Result": {"phase": "new"}, "Next": "Poll"},
        "Poll": create_task(json!({"Next": "Route"})),
        "Route": {"Type": "Choice", "Choices": [rule], "Default": "Poll"},
        "Done": {"Type": "Succeed"},
    });
    let mocks = json!({"Poll": {"Return": {"Payload": {"phase": "done"}}}});
    for output in [run_machine(&states, json!({}), mocks), check_machine(&states)] {
        assert_has(&output, "read $.Payload.phase");
        assert!(!output.contains("let ResultPath keep it"), "{output}");
    }
}

#[test]
fn check_names_the_missing_result_path_beside_a_result_selector() {
    let load = create_task(json!({"ResultSelector": {"size.$": "$.Payload.size"}, "Next": "Use"}));
    let output = check_machine(&json!({"Load": load, "Use": create_reader("$.batch")}));
    assert_has(&output, "Load has no ResultPath");
}

#[test]
fn only_the_taken_branch_of_a_conditional_is_explained() {
    let run_output = |expression: &str| {
        let states = json!({
            "Init": {"Type": "Pass", "QueryLanguage": "JSONata", "Assign": {"cached": {}}, "Next": "Use"},
            "Use": {"Type": "Pass", "QueryLanguage": "JSONata", "Output": format!("{{% {expression} %}}"), "End": true},
        });
        run_machine(&states, json!({}), json!({}))
    };
    let output = run_output("$lowercase($cached ? $cached.name : $states.input.name)");
    assert_has(&output, "$states.input.name is absent");
    assert!(!output.contains("$cached.name is absent"), "{output}");
    assert_has(&run_output("$cached.name"), "without $cached.name: $cached holds nothing else");
}

#[test]
fn a_map_without_an_items_path_is_described_as_such() {
    let processor = json!({"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}});
    let states = json!({
        "Init": {"Type": "Pass", "Result": {"rows": []}, "Next": "Each"},
        "Each": {"Type": "Map", "ItemProcessor": processor, "End": true},
    });
    assert_has(&run_machine(&states, json!({}), json!({})), "Each has no ItemsPath");
    assert_has(&check_machine(&states), "this Map has no ItemsPath");
}

#[test]
fn the_name_of_a_state_does_not_make_its_discarded_result_the_cause() {
    let states = json!({
        "Order": create_task(json!({"ResultPath": null, "Next": "Use"})),
        "Use": create_reader("$.order.customerId"),
    });
    let mocks = json!({"Order": {"Return": {"Payload": "ok"}}});
    let output = run_machine(&states, json!({"order": {"customerID": 7}}), mocks);
    assert_has(&output, "did you mean $.order.customerID");
    assert!(!output.contains("discarded"), "{output}");
}

#[test]
fn the_name_of_a_key_does_not_make_a_catcher_the_cause() {
    let create_states = |path, other_result_path| {
        let catchers = json!([
            {"ErrorEquals": ["Busy"], "ResultPath": other_result_path, "Next": "Use"},
            {"ErrorEquals": ["States.ALL"], "Next": "Use"},
        ]);
        json!({
            "Send": create_task(json!({"ResultPath": "$.sent", "Next": "Use", "Catch": catchers})),
            "Use": create_reader(path),
        })
    };
    let mocks = json!({"Send": {"Throw": {"Error": "Down"}}});
    let run_read = |states| run_machine(&states, json!({"order": {}}), mocks.clone());
    for path in ["$.maxErrors", "$.errorInfo", "$.order.Cause"] {
        assert_has(&run_read(create_states(path, "$.other")), "The execution's input never had");
    }
    let directory = create_directory(&create_states("$.maxErrors", "$.other"));
    assert_eq!(directory.run(&["check", FILE, "--patch"]).out, "");
    // The other catcher is evidence that the path holds an error output.
    assert_has(&run_read(create_states("$.problem", "$.problem")), "its catcher replaced the data");
}

#[test]
fn a_distributed_map_without_an_items_path_names_its_input_path_and_both_types() {
    let processor = json!({
        "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
        "StartAt": "Item", "States": {"Item": {"Type": "Succeed"}},
    });
    let map =
        json!({"Type": "Map", "InputPath": "$.rows", "ItemProcessor": processor, "End": true});
    assert_has(
        &run_machine(&json!({"Each": map}), json!({"rows": 3}), json!({})),
        "the value that its InputPath selects must be an array or an object",
    );
}
