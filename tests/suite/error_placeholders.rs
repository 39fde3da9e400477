//! No command guesses the value of a placeholder in `Retry` or `Catch`.

use serde_json::{Value, json};

use crate::api_models::{assert_findings, build_choice, build_equality, build_machine};
use crate::root_causes::{assert_lacks, build_call, run_command};
use crate::support::{TestDirectory, assert_has, sfnwhy};

fn build_handled_call(field: &str, handlers: Value) -> Value {
    let mut states = build_call("s3:listBuckets", json!({}));
    states["Call"][field] = handlers;
    states
}

fn build_catcher(error: &str, next: &str) -> Value {
    json!({"ErrorEquals": [error], "Next": next})
}

#[test]
fn an_error_is_undecided_at_a_placeholder_in_retry_or_catch() {
    let create_handler = |errors| json!([{"ErrorEquals": errors, "Next": "End"}]);
    let mocks = json!({"Call": {"Throw": {"Error": "App.Busy"}}}).to_string();
    for (field, value, expected) in [
        ("Catch", json!("${Handlers}"), "The placeholder Handlers has no value"),
        ("Catch", json!(["${Handlers}"]), "The placeholder Handlers has no value"),
        ("Catch", json!("CATCH_LIST"), "The placeholder \"CATCH_LIST\" has no value"),
        ("Catch", create_handler(json!("${Names}")), "The placeholder Names has no value"),
        ("Catch", create_handler(json!(["App.${Name}"])), "The placeholder Name has no value"),
        ("Catch", create_handler(json!(["${Name}", "App.Busy"])), "The execution succeeds"),
        ("Catch", create_handler(json!(["{{name}}"])), r#"replace "{{name}}" in the definition"#),
        ("Catch", create_handler(json!(["App.<NAME>"])), "is undecided"),
        ("Catch", create_handler(json!(["{{app}}.${Name}"])), "is undecided"),
        ("Catch", create_handler(json!(["Function<Busy>"])), "fails at Call with App.Busy"),
        ("Catch", create_handler(json!(["Lambda.${Name}"])), "fails at Call with App.Busy"),
        ("Retry", json!([{"ErrorEquals": ["App.Busy"], "MaxAttempts": "${N}"}]), "--set N=VALUE"),
        ("Retry", json!("${Retriers}"), "The placeholder Retriers has no value"),
        ("Retry", json!([{"ErrorEquals": ["${Name}"]}]), "The placeholder Name has no value"),
    ] {
        let mut states = build_call("s3:listBuckets", json!({}));
        states["Call"][field] = value;
        assert_has(&run_command("run", &states, &["{}", "--mocks", &mocks]), expected);
    }
}

#[test]
fn an_unknown_interval_leaves_a_timeout_undecided() {
    let retry = json!([{"ErrorEquals": ["Busy"], "IntervalSeconds": "${Seconds}"}]);
    let mocks =
        json!({"Call": {"0": {"Throw": {"Error": "Busy"}}, "1": {"Return": {}}}}).to_string();
    let mut definition: Value = build_machine(build_handled_call("Retry", retry)).parse().unwrap();
    let run =
        |definition: &Value| sfnwhy(&["run", &definition.to_string(), "{}", "--mocks", &mocks]);
    assert_eq!(run(&definition).code, 0);
    definition["TimeoutSeconds"] = 60.into();
    assert_has(&run(&definition).out, "The placeholder Seconds has no value");
    definition["States"]["Call"]["Retry"] =
        json!([{"ErrorEquals": ["Busy"], "BackoffRate": "${Rate}"}]);
    assert_eq!(run(&definition).code, 0);
}

#[test]
fn a_changed_placeholder_is_neither_the_same_nor_different() {
    let retry = |attempts| json!([{"ErrorEquals": ["Busy"], "MaxAttempts": attempts}]);
    let catch = |error| json!([build_catcher(error, "Abort")]);
    let catchers = [build_catcher("{{name}}", "End"), build_catcher("Busy", "Abort")];
    for (field, versions) in [
        ("Retry", ["OLD_VALUE", "NEW_VALUE"].map(retry)),
        ("Retry", ["{{old}}", "{{new}}"].map(retry)),
        ("Catch", ["Busy", "${Name}"].map(catch)),
        ("Catch", ["Busy", "{{name}}"].map(catch)),
        ("Catch", ["{{old}}", "{{new}}"].map(catch)),
        ("Catch", [[0, 1], [1, 0]].map(|order| order.map(|index| catchers[index].clone()).into())),
    ] {
        let [old, new] =
            versions.map(|handlers| build_machine(build_handled_call(field, handlers)));
        assert_has(&sfnwhy(&["diff", &old, &new]).out, "Routes: unknown");
    }
}

#[test]
fn no_example_throws_a_placeholder_and_no_proof_rests_on_a_token() {
    let states = build_handled_call("Catch", json!([build_catcher("${Name}", "Abort")]));
    assert_lacks(&run_command("cover", &states, &["--from-start"]), r#""Error":"${Name}""#);
    let mut states = build_handled_call("Catch", json!([build_catcher("Busy", "{{next}}")]));
    states["Recover"] = build_choice(&[(build_equality("$.Error", "Busy"), "End")], "Abort");
    assert_has(&run_command("reach", &states, &["--from-start", "--to", "1"]), "Unknown");
}

#[test]
fn a_catcher_after_an_unknown_one_is_not_shown_as_the_match() {
    let catchers = json!([build_catcher("${Name}", "End"), build_catcher("States.ALL", "Abort")]);
    let events = [
        ("ExecutionStarted", json!({"input": "{}"})),
        ("TaskStateEntered", json!({"name": "Call", "input": "{}"})),
        ("TaskScheduled", json!({})),
        ("TaskFailed", json!({"error": "Busy"})),
        ("TaskStateExited", json!({"name": "Call", "output": "{}"})),
        ("SucceedStateEntered", json!({"name": "End", "input": "{}"})),
        ("SucceedStateExited", json!({"name": "End", "output": "{}"})),
        ("ExecutionSucceeded", json!({"output": "{}"})),
    ];
    let build_event = |((kind, details), id)| json!({"id": id, "type": kind, "details": details});
    let history = Value::from_iter(events.into_iter().zip(1..).map(build_event)).to_string();
    let definition = build_machine(build_handled_call("Catch", catchers));
    let directory = TestDirectory::with(&[("m.json", &definition), ("h.json", &history)]);
    let output = directory.run(&["replay", "m.json", "h.json"]).out;
    assert_has(&output, "Catch 2  ? unknown");
    assert_has(&output, "has a placeholder without a value");
}

#[test]
fn a_target_is_a_token_only_if_it_resembles_no_state() {
    let build_states = |next: &str| json!({"Pick": {"Type": "Pass", "Next": next}, "{{env}}-Ship": {"Type": "Succeed"}});
    assert_has(&run_command("check", &build_states("{{env}}-Shpi"), &[]), "unknown-target");
    assert_has(&run_command("run", &build_states("{{next}}"), &["{}"]), r#"replace "{{next}}""#);
    assert_has(&run_command("run", &build_states("${Next}"), &["{}"]), "--set Next=VALUE");
}

#[test]
fn the_text_around_a_token_or_a_placeholder_limits_the_errors_that_it_may_match() {
    let mocks = json!({"Call": {"Throw": {"Error": "App.Queue.Busy"}}}).to_string();
    for (name, expected) in [
        ("Lambda.{{name}}", "fails at Call with App.Queue.Busy"),
        ("Lambda.<NAME>", "fails at Call with App.Queue.Busy"),
        ("${App}.Table.${Name}", "fails at Call with App.Queue.Busy"),
        ("${App}.Queue.${Name}", "The placeholder App has no value"),
        ("#{App}.Queue.{{name}}", "is undecided"),
    ] {
        let states = build_handled_call("Catch", json!([build_catcher(name, "End")]));
        assert_has(&run_command("run", &states, &["{}", "--mocks", &mocks]), expected);
    }
}

#[test]
fn a_placeholder_in_a_retrier_does_not_hide_an_absent_path_behind_a_catcher() {
    let build_states = |retry: Value| {
        let mut states =
            build_handled_call("Catch", json!([build_catcher("States.ALL", "Report")]));
        states["Call"]["Retry"] = retry;
        states["Report"] = json!({"Type": "Pass", "Parameters": {"id.$": "$.id"}, "End": true});
        states
    };
    let retriers = [
        json!([{"ErrorEquals": ["${Name}"]}]),
        json!([{"ErrorEquals": ["{{name}}"]}, {"ErrorEquals": ["States.ALL"]}]),
        json!([{"ErrorEquals": ["States.ALL"], "MaxAttempts": "${Name}"}]),
        json!("${Retriers}"),
    ];
    let expected = "warning: Parameters fails where $.id is absent";
    assert_findings("absent-path", retriers.map(|retry| (build_states(retry), expected)));

    let mut states = build_states(json!([{"ErrorEquals": ["${Name}"]}]));
    let findings: Value = run_command("check", &states, &["--json"]).parse().unwrap();
    let mocks = findings[0]["example"]["mocks"].to_string();
    for setting in ["Name=Busy", "Name=States.ALL"] {
        let output = run_command("run", &states, &["{}", "--mocks", &mocks, "--set", setting]);
        assert_has(&output, "fails at Report with States.Runtime");
    }
    // The number of retries may decide the route.
    states["Call"]["Catch"][0]["Assign"] = json!({"count.$": "$$.State.RetryCount"});
    assert_findings("unfinished", [(states, "$.id may be absent")]);
}
