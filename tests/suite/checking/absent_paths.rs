//! Which read `check` reports for an absent path, and which cause it names.

use serde_json::{Value, json};

use crate::api_models::{assert_findings, build_choice, build_equality, build_machine, build_task};
use crate::support::{TestDirectory, assert_has};

/// Returns a `lambda:invoke` Task with the members of `fields`.
fn build_lambda(next: &str, mut fields: Value) -> Value {
    fields["Type"] = json!("Task");
    fields["Resource"] = json!("arn:aws:states:::lambda:invoke");
    fields["Parameters"] = json!({"FunctionName": "work"});
    fields["Next"] = json!(next);
    fields
}

fn build_reader(path: &str) -> Value {
    json!({"Type": "Pass", "Parameters": {"value.$": path}, "Next": "End"})
}

fn build_catchers(next: &str) -> Value {
    json!([{"ErrorEquals": ["States.ALL"], "ResultPath": "$.error", "Next": next}])
}

fn create_directory(states: &Value) -> TestDirectory {
    TestDirectory::with(&[("m.json", &build_machine(states.clone()))])
}

/// Returns `CODE in STATE` for each warning.
fn list_warnings(states: &Value) -> Vec<String> {
    let findings = create_directory(states).json(&["check", "m.json"]);
    let format_finding =
        |finding: &Value| ["code", "state"].map(|key| finding[key].as_str().unwrap()).join(" in ");
    findings.as_array().unwrap().iter().map(format_finding).collect()
}

#[test]
fn a_handler_that_reads_a_replaced_input_is_reported_in_either_letter_case() {
    for (path, code) in [("$.topic", "absent-path"), ("$.TOPIC", "unknown-member")] {
        let rule = build_choice(&[(build_equality(path, "a"), "End")], "Abort");
        let filter = json!({"Type": "Pass", "InputPath": path, "Next": "End"});
        for handler in [build_reader(path), rule, filter] {
            let states = json!({
                "First": build_lambda("Get", json!({"ResultPath": null, "Catch": build_catchers("Handle")})),
                "Get": build_task("glue:getCrawler", "Query"),
                "Query": build_lambda("End", json!({"Catch": build_catchers("Handle")})),
                "Handle": handler,
            });
            assert_eq!(list_warnings(&states), [format!("{code} in Handle")], "{states}");
        }
    }
}

#[test]
fn the_first_read_of_a_skipped_result_is_the_warning_in_a_loop() {
    let states = json!({
        "Call": build_lambda("Apply", json!({"ResultPath": "$.call", "Catch": build_catchers("Test")})),
        "Apply": build_lambda("Test", json!({"ResultPath": "$.apply"})),
        "Test": build_choice(&[(build_equality("$.apply.Payload.phase", "done"), "Use")], "Call"),
        "Use": build_reader("$.apply.Payload.status"),
    });
    assert_eq!(list_warnings(&states), ["unwritten-path in Test"]);
}

#[test]
fn the_caller_supplies_a_value_that_a_loop_reads_before_it_writes_it() {
    let states = json!({
        "Test": build_choice(&[(build_equality("$.page.Payload.phase", "done"), "End")], "Load"),
        "Load": build_lambda("Test", json!({"ResultPath": "$.page"})),
    });
    assert_findings("unwritten-path", [(states, "note: ")]);
}

#[test]
fn a_default_into_a_reader_of_the_error_output_is_one_warning() {
    let catch = json!([{"ErrorEquals": ["States.ALL"], "Next": "Report"}]);
    let states = json!({
        "Test": build_choice(&[(json!({"Variable": "$.id", "IsPresent": true}), "Call")], "Report"),
        "Call": build_lambda("End", json!({"Catch": catch})),
        "Report": {"Type": "Fail", "ErrorPath": "$.Error", "CausePath": "$.Cause"},
    });
    assert_eq!(list_warnings(&states), ["unwritten-path in Report"]);
}

#[test]
fn a_misspelled_result_path_is_not_an_endless_loop() {
    let states = json!({
        "Get": build_lambda("Test", json!({"ResultPath": "$.exports"})),
        "Use": build_reader("$.export.Payload.id"),
        "Test": build_choice(&[(build_equality("$.export.Payload.phase", "done"), "Use")], "Get"),
    });
    assert_eq!(list_warnings(&states), ["unwritten-path in Test"]);
    assert_findings(
        "unwritten-path",
        [(states, "Get stores its result at $.exports…writes $.export;")],
    );
}

#[test]
fn a_result_path_is_misspelled_only_if_the_caller_is_unlikely_to_supply_the_read() {
    let build_states = |written: &str, read: &str| json!({"Get": build_lambda("Use", json!({"ResultPath": written})), "Use": build_reader(read)});
    let mut read_earlier = build_states("$.userInfo", "$.user_info.name");
    read_earlier["Get"]["Parameters"]["Payload.$"] = json!("$.user_info.id");
    let mut result_is_read = build_states("$.userInfo", "$.user_info.name");
    result_is_read["Use"]["Parameters"]["other.$"] = json!("$.userInfo");
    let mut parent_is_read = build_states("$.Config", "$.config.region");
    parent_is_read["Use"]["Parameters"]["context.$"] = json!("$");
    let mut retried = build_states("$.users", "$.user");
    retried["Use"] = build_lambda("Test", json!({"ResultPath": "$.use"}));
    retried["Use"]["Parameters"]["Payload.$"] = json!("$.user");
    retried["Test"] =
        build_choice(&[(build_equality("$.use.Payload.phase", "retry"), "Get")], "End");
    assert_findings(
        "unwritten-path",
        [
            (build_states("$.stats", "$.status"), ""),
            (parent_is_read, ""),
            (retried, ""),
            (build_states("$.userInfo", "$.user_info.name"), "warning…$.userInfo"),
            (build_states("$.loadResults", "$.loadResult"), "warning…$.loadResults"),
            (build_states("$.data.reciept", "$.data.receipt.id"), "warning…$.data.reciept"),
            (build_states("$.users", "$.user.id"), ""),
            (build_states("$.resized", "$.resize.width"), ""),
            (read_earlier, ""),
            (result_is_read, ""),
        ],
    );
}

#[test]
fn a_read_of_a_discarded_result_names_the_result_path() {
    let selector = json!({"id.$": "$.Payload.id"});
    let fields = json!({"ResultSelector": selector, "ResultPath": null});
    let read_later =
        |path| json!({"Get": build_lambda("Use", fields.clone()), "Use": build_reader(path)});
    let mut own_output = json!({"Get": build_lambda("End", fields.clone())});
    own_output["Get"]["OutputPath"] = json!("$.Payload");
    for states in [own_output, read_later("$.id")] {
        let mocks = r#"{"Get": {"Return": {"Payload": {"id": 1}}}}"#;
        let run = create_directory(&states).run(&["run", "m.json", "{}", "--mocks", mocks]);
        assert_has(&run.out, "the result of Get is discarded");
        assert_findings("unwritten-path", [(states, "warning…The ResultPath of Get is null")]);
    }
    // The input of a child workflow is often a Lambda result.
    let mut wrapped_input = read_later("$.Payload.id");
    wrapped_input["Get"] = build_lambda("Use", json!({"ResultPath": null}));
    let mocks = r#"{"Get": {"Return": {"Payload": {"ok": true}}}}"#;
    let run = create_directory(&wrapped_input).run(&["run", "m.json", "{}", "--mocks", mocks]);
    assert_has(&run.out, "input never had $.Payload");
    assert_findings("unwritten-path", [(read_later("$.name"), ""), (wrapped_input, "")]);
}

#[test]
fn a_pass_state_that_rebuilds_an_object_gets_the_omitted_member() {
    let counter = json!({"count.$": "States.MathAdd($.loop.count, 1)"});
    for (parameters, result_path) in [(json!({"loop": counter}), "$"), (counter, "$.loop")] {
        let states = json!({
            "Start": {"Type": "Pass", "Result": {"count": 0, "mode": "a"}, "ResultPath": "$.loop", "Next": "Add"},
            "Add": {"Type": "Pass", "Parameters": parameters, "ResultPath": result_path, "Next": "Use"},
            "Use": build_reader("$.loop.mode"),
        });
        let output = create_directory(&states).run(&["check", "m.json"]).out;
        assert_has(&output, "let Parameters keep it");
        assert_has(&output, r#""mode.$""#);
    }
}

#[test]
fn a_replaced_input_has_one_finding_and_a_fix_unless_the_result_is_read() {
    let mut states = json!({
        "Start": {"Type": "Pass", "Result": {"Bucket": "b", "Key": "k"}, "Next": "Get"},
        "Get": build_task("glue:getCrawler", "Log"),
        "Log": {"Type": "Pass", "Parameters": {"key.$": "$.Key"}, "ResultPath": "$.log", "Next": "Use"},
        "Use": build_reader("$.Bucket"),
    });
    assert_findings("unknown-member", [(states.clone(), "$.Key is read…$.Bucket in Use")]);
    let get_patch =
        |states: &Value| create_directory(states).run(&["check", "m.json", "--patch"]).out;
    assert_has(&get_patch(&states), "$.getResult");
    let mut guarded = states.clone();
    guarded["Log"] =
        build_choice(&[(json!({"Variable": "$.Force", "IsPresent": true}), "End")], "Use");
    assert_eq!(get_patch(&guarded), "");
    states["Use"]["Parameters"]["name.$"] = json!("$.Crawler.Name");
    assert_eq!(get_patch(&states), "");
}

#[test]
fn no_member_is_restored_to_an_object_that_a_state_sends_whole() {
    let mut publish = build_lambda("Use", json!({"ResultPath": null}));
    publish["Parameters"]["Payload.$"] = json!("$.user");
    let states = json!({
        "Start": {"Type": "Pass", "Result": {"user": {"name": "n", "password": "p"}}, "Next": "Redact"},
        "Redact": {"Type": "Pass", "Parameters": {"user": {"name.$": "$.user.name"}}, "Next": "Publish"},
        "Publish": publish,
        "Use": build_reader("$.user.password"),
    });
    assert_eq!(list_warnings(&states), ["absent-path in Use"]);
    assert_eq!(create_directory(&states).run(&["check", "m.json", "--patch"]).out, "");
}

#[test]
fn a_catcher_route_is_a_warning_even_if_the_example_supplies_the_error() {
    let states = json!({
        "Route": build_choice(&[(build_equality("$.mode", "skip"), "Test")], "Prepare"),
        "Prepare": build_lambda("Call", json!({"ResultPath": null})),
        "Call": build_lambda("Test", json!({"ResultPath": "$.call", "Catch": build_catchers("Test")})),
        "Test": build_choice(&[(json!({"Variable": "$.error", "IsPresent": true}), "Report")], "End"),
        "Report": build_reader("$.call.Payload.id"),
    });
    assert_eq!(list_warnings(&states), ["unwritten-path in Report"]);
}
