//! The chain of causes, and `Retry` and `Catch` as rules, in runs and in recordings.

use serde_json::{Value, json};
use sfnwhy::analysis::diagnosis::{
    AttemptOutcome, DiagnosedExecution, Diagnoser, ErrorNameDifference,
};
use sfnwhy::eval::InProcess;
use sfnwhy::execution::{ExecutionStatus, Mocks, RunConfig, read_history, run};
use sfnwhy::explain::ExecutionExplainer;
use sfnwhy::explain::ending::format_ending;
use sfnwhy::explain::line::Line;
use sfnwhy::explain::run_json::StepJson;
use sfnwhy::value::PartialValue;

use crate::support::{assert_has, environment, load, machine};

/// What is reported about one execution.
struct Report {
    status: ExecutionStatus,
    ending: String,
    chain: String,
    initial_state: String,
    explanation: String,
    /// The remaining fields describe the initial step.
    rules: Vec<String>,
    outcomes: Vec<AttemptOutcome>,
    differences: Vec<ErrorNameDifference>,
    step_json: Value,
}

enum Source {
    Run {
        input: Value,
        mocks: Value,
    },
    /// Each event's type and details. Each follows the last by ten seconds, unless its details
    /// have a `delay` in seconds, which only the last event may have.
    History(Vec<(&'static str, Value)>),
}

fn to_text(line: &Line) -> String {
    let text: String = line.iter().map(|(_, text)| text.as_str()).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn build_report(definition: &str, source: Source) -> Report {
    let project = load(definition).unwrap();
    let machine = &project.machines[0];
    let mut executor = InProcess::default();
    let timeline = match source {
        Source::Run { input, mocks } => {
            let mocks = Mocks::parse(&mocks, None, machine).unwrap();
            let config = RunConfig::new(PartialValue::from(&input), mocks, environment(json!({})));
            run(machine, &config, &mut executor)
        }
        Source::History(events) => {
            let start = ("ExecutionStarted", json!({"input": "{}"}));
            let to_event = |((kind, details), index): ((&str, Value), u64)| {
                json!({"id": index + 1, "previousEventId": index, "type": kind,
                       "timestamp": 1_772_543_100 + index * 10 + details["delay"].as_u64().unwrap_or(0), "someEventDetails": details})
            };
            let events: Vec<_> = [start].into_iter().chain(events).zip(0..).map(to_event).collect();
            let text = json!({"events": events}).to_string();
            read_history("history.json", &text, &environment(json!({}))).unwrap().remove(0)
        }
    };
    let mut diagnoser = Diagnoser::new(machine, &timeline, None, &mut executor);
    let explainer = ExecutionExplainer::new(machine, &project.files, &timeline);
    let DiagnosedExecution { chain, links, .. } = diagnoser.diagnose_execution();
    let step = chain.initial_step.unwrap();
    let attempts = diagnoser.trace_error_rules(step).map_or_default(|trace| trace.attempts);
    let rules = attempts.last().map_or_default(|last| explainer.format_error_rules(step, last));
    let near_misses = attempts.iter().flat_map(|attempt| &attempt.near_misses);
    Report {
        status: chain.status,
        ending: to_text(&format_ending(&timeline)),
        chain: explainer.format_chain(&links),
        initial_state: timeline.steps[step].state.to_string(),
        explanation: explainer
            .explain_ending(&links)
            .iter()
            .map(|line| format!("{line}\n"))
            .collect(),
        rules: rules.iter().map(to_text).collect(),
        outcomes: attempts.iter().map(|attempt| attempt.outcome).collect(),
        differences: near_misses.map(|near_miss| near_miss.difference).collect(),
        step_json: json!(StepJson::new(&timeline.steps[step])),
    }
}

fn report_run(states: Value, input: Value, mocks: Value) -> Report {
    build_report(&machine(states), Source::Run { input, mocks })
}

fn build_task(mut fields: Value) -> Value {
    fields["Type"] = "Task".into();
    fields["Resource"] = "work".into();
    fields
}

fn build_choice(path: &str, value: &str, next: &str, default: &str) -> Value {
    json!({"Type": "Choice", "Default": default,
           "Choices": [{"Variable": path, "StringEquals": value, "Next": next}]})
}

fn catch_all(next: &str) -> Value {
    json!([{"ErrorEquals": ["States.ALL"], "ResultPath": "$.error", "Next": next}])
}

fn mock_error(error: &str, cause: &str) -> Value {
    json!({"0-99": {"Throw": {"Error": error, "Cause": cause}}})
}

fn build_event(kind: &'static str, name: &str) -> (&'static str, Value) {
    (kind, json!({"name": name, "input": "{}", "output": "{}"}))
}

/// A Task whose catcher leads through a Choice that cannot avoid the Fail state.
fn build_billing_states() -> Value {
    json!({
        "Bill": build_task(json!({
            "Parameters": {"amount": 5},
            "Retry": [{"ErrorEquals": ["Busy"], "MaxAttempts": 2}],
            "Catch": [{"ErrorEquals": ["Declined"], "Next": "Done"}, catch_all("Channel")[0]],
            "Next": "Done",
        })),
        "Channel": build_choice("$.channel", "sms", "Abandon", "Mail"),
        "Mail": {"Type": "Pass", "Next": "Abandon"},
        "Abandon": {"Type": "Fail", "Error": "Abandoned"},
        "Done": {"Type": "Succeed"},
    })
}

fn build_poll_states() -> Value {
    json!({
        "Poll": build_task(json!({"Next": "Ready?"})),
        "Ready?": build_choice("$.phase", "READY", "Done", "Delay"),
        "Delay": {"Type": "Wait", "Seconds": 10, "Next": "Poll"},
        "Done": {"Type": "Succeed"},
    })
}

#[test]
fn a_fail_is_traced_to_the_catch_and_not_to_a_choice_that_cannot_avoid_it() {
    let cause = json!({"errorMessage": json!({"code": 7}).to_string()}).to_string();
    let mocks = json!({"Bill": mock_error("Busy", &cause)});
    let report = report_run(build_billing_states(), json!({"channel": "mail"}), mocks);
    assert_eq!(report.chain, "Abandon: Abandoned ← Mail ← Channel ← Catch 2 of Bill: Busy");
    let expected = [
        "Retry 1 ! exhausted Busy MaxAttempts 2",
        "Catch 1 ✗ false Declined → Done",
        "Catch 2 ✓ MATCH States.ALL → Channel",
    ];
    assert_eq!(report.rules, expected);
    assert_has(&report.explanation, "Retry 1 of Bill is exhausted: 3 attempts failed.");
    assert_has(&report.explanation, r#"{"errorMessage":{"code":7}}"#);
    assert_has(&report.explanation, r#"Bill was called with {"amount":5}"#);
    let retried = json!({"error": "Busy", "cause": cause, "retrier": 1, "catcher": null});
    let caught = json!({"error": "Busy", "cause": cause, "retrier": null, "catcher": 2});
    assert_eq!(report.step_json["attempts"], json!([retried, retried, caught]));
}

#[test]
fn a_caught_error_is_a_cause_in_a_succeeded_execution_and_a_retried_one_is_not() {
    let mocks = json!({"Bill": mock_error("Declined", "")});
    let report = report_run(build_billing_states(), json!({}), mocks);
    assert_eq!(report.status, ExecutionStatus::Succeeded);
    assert_eq!(report.chain, "Catch 1 of Bill: Declined");
    let mocks = json!({"Bill": {"0": {"Throw": {"Error": "Busy"}}, "1": {"Return": {}}}});
    assert_eq!(report_run(build_billing_states(), json!({}), mocks).chain, "");
}

#[test]
fn an_error_caught_in_a_discarded_attempt_is_no_cause() {
    let branch = json!({"StartAt": "Call", "States": {
        "Call": build_task(json!({"Catch": catch_all("Raise"), "End": true})),
        "Raise": {"Type": "Fail", "Error": "Again"},
    }});
    let states = json!({"Both": {"Type": "Parallel", "Branches": [branch], "End": true,
                                 "Retry": [{"ErrorEquals": ["Again"]}]}});
    let mocks = json!({"Call": {"0": {"Throw": {"Error": "Busy"}}, "1": {"Return": {}}}});
    assert_eq!(report_run(states, json!({}), mocks).chain, "");
}

#[test]
fn a_constant_is_traced_to_the_catch_that_selected_its_route() {
    let states = json!({
        "Scan": build_task(json!({"Catch": catch_all("Mark"), "Next": "Clean?"})),
        "Mark": {"Type": "Pass", "Result": {"verdict": "bad"}, "Next": "Clean?"},
        "Clean?": build_choice("$.verdict", "good", "Done", "Reject"),
        "Reject": {"Type": "Fail"},
        "Done": {"Type": "Succeed"},
    });
    let report = report_run(states.clone(), json!({}), json!({"Scan": mock_error("Down", "")}));
    let expected = "Reject ← Default of Clean? ← constant set by Mark ← Catch 1 of Scan: Down";
    assert_eq!(report.chain, expected);
    let mocks = json!({"Scan": {"0": {"Return": {"verdict": "bad"}}}});
    assert_eq!(report_run(states, json!({}), mocks).chain, "Reject ← Default of Clean?");
}

fn build_map_states(end: Value) -> Value {
    let processor = json!({"StartAt": "Valid?", "States": {
        "Valid?": build_choice("$.kind", "book", "Accept", "Other"),
        "Accept": {"Type": "Succeed"},
        "Other": end,
    }});
    json!({
        "Each": {"Type": "Map", "ItemProcessor": processor, "MaxConcurrency": 1, "Next": "Done",
                 "Catch": [{"ErrorEquals": ["Invalid"], "Next": "Done"}]},
        "Done": {"Type": "Succeed"},
    })
}

#[test]
fn the_chain_descends_into_the_iteration_that_went_wrong() {
    let input = json!([{"kind": "book"}, {"kind": "Book"}, {"kind": "book"}]);
    let failing = build_map_states(json!({"Type": "Fail", "Error": "Invalid"}));
    assert_eq!(
        report_run(failing, input.clone(), json!({})).chain,
        "Catch 1 of Each: Invalid ← Other in Each[1]: Invalid ← Default of Valid? in Each[1]"
    );
    let succeeding = build_map_states(json!({"Type": "Succeed"}));
    assert_eq!(report_run(succeeding, input, json!({})).chain, "Default of Valid? in Each[1]");
}

#[test]
fn the_definition_names_the_error_of_a_recorded_fail_inside_a_map() {
    let item = r#"{"kind": "pen"}"#;
    let events = vec![
        build_event("MapStateEntered", "Each"),
        ("MapStateStarted", json!({"length": 1})),
        ("MapIterationStarted", json!({"name": "Each", "index": 0})),
        ("ChoiceStateEntered", json!({"name": "Valid?", "input": item})),
        ("ChoiceStateExited", json!({"name": "Valid?", "output": item})),
        build_event("FailStateEntered", "Other"),
        ("MapIterationFailed", json!({"name": "Each", "index": 0})),
        ("MapStateFailed", json!({})),
        build_event("MapStateExited", "Each"),
        build_event("SucceedStateEntered", "Done"),
        build_event("SucceedStateExited", "Done"),
        ("ExecutionSucceeded", json!({"output": "{}"})),
    ];
    let definition = machine(build_map_states(json!({"Type": "Fail", "Error": "Invalid"})));
    assert_eq!(
        build_report(&definition, Source::History(events)).chain,
        "Catch 1 of Each: Invalid ← Other in Each[0]: Invalid ← Default of Valid? in Each[0]"
    );
}

#[test]
fn a_recording_has_its_attempts_arguments_and_disagreements() {
    let build_events = |attempt_count: usize| {
        let attempt = [
            ("TaskScheduled", json!({"parameters": r#"{"amount": 9}"#})),
            ("TaskFailed", json!({"error": "Busy"})),
        ];
        let mut events = vec![build_event("TaskStateEntered", "Bill")];
        events.extend(attempt.into_iter().cycle().take(2 * attempt_count));
        events.extend([
            build_event("TaskStateExited", "Bill"),
            build_event("ChoiceStateEntered", "Channel"),
            build_event("ChoiceStateExited", "Channel"),
            build_event("FailStateEntered", "Abandon"),
            ("ExecutionFailed", json!({"error": "Abandoned"})),
        ]);
        Source::History(events)
    };
    let definition = machine(build_billing_states());
    let report = build_report(&definition, build_events(3));
    assert_eq!(report.ending, "FAILED Tue 2026-03-03 13:05Z after 2m00s");
    let retried = AttemptOutcome::Retried(Some(0));
    assert_eq!(report.outcomes, [retried, retried, AttemptOutcome::Caught(Some(1))]);
    assert_has(&report.explanation, r#"Bill was called with {"amount":9}"#);
    assert!(!report.explanation.contains("warning"), "{}", report.explanation);
    let report = build_report(&definition, build_events(1));
    assert_has(&report.explanation, "warning: attempt 1 of Bill was caught");
}

#[test]
fn near_misses_in_error_names_are_classified() {
    use ErrorNameDifference::*;
    let cases = [
        ("notfound", "NotFound", Some(Case)),
        ("SlowDown", "S3.SlowDown", Some(ServicePrefix)),
        ("Sandbox.Timeout", "Sandbox.Timedout", Some(Spelling)),
        ("S3.NoSuchKey", "S3.NoSuchKeyException", Some(Spelling)),
        ("States.Failed", "Busy", Some(NotPredefined)),
        ("Lambda.*", "Lambda.Unknown", Some(Wildcard)),
        ("Inner", "States.TaskFailed", Some(InCause)),
        ("States.Timeout", "Sandbox.Timedout", Some(FunctionTimeout)),
        ("States.TaskFailed", "States.Timeout", Some(Excluded)),
        ("States.Http.StatusCode.502", "States.Http.StatusCode.503", None),
        ("ReadError", "LoadError", None),
        ("UserVerifiedError", "UserUnverifiedError", None),
        ("ErrorA", "ErrorD", None),
        ("DynamoDB.ResourceNotFoundException", "Lambda.ResourceNotFoundException", None),
        ("States.Timeout", "Busy", None),
    ];
    for (listed, actual, expected) in cases {
        let task = build_task(json!({"Retry": [{"ErrorEquals": [listed]}], "End": true}));
        let mocks = json!({"Call": mock_error(actual, r#"{"Error": "Inner"}"#)});
        let report = report_run(json!({"Call": task}), json!({}), mocks);
        assert_eq!(report.differences, Vec::from_iter(expected), "{listed} and {actual}");
        assert_eq!(report.status, ExecutionStatus::Failed);
    }
}

#[test]
fn a_timed_out_poll_names_its_choice_and_the_exit() {
    let definition =
        json!({"StartAt": "Poll", "TimeoutSeconds": 45, "States": build_poll_states()});
    let mocks = json!({"Poll": {"0-99": {"Return": {"phase": "BROKEN"}}}});
    let report = build_report(&definition.to_string(), Source::Run { input: json!({}), mocks });
    assert_eq!(report.status, ExecutionStatus::TimedOut);
    assert_eq!(report.chain, "Delay in progress ← Default of Ready?, 5 times in a row");
    assert_has(&report.explanation, "The machine's TimeoutSeconds (45, line 1) expired.");
    assert_has(&report.explanation, r#"$.phase is "BROKEN""#);
    assert_has(&report.explanation, r#"needs rule 1: $.phase StringEquals "READY""#);
}

#[test]
fn an_interrupted_recording_opens_on_the_step_in_progress() {
    let endings = [
        (Some("ExecutionAborted"), ExecutionStatus::Aborted),
        (Some("ExecutionTimedOut"), ExecutionStatus::TimedOut),
        (None, ExecutionStatus::Running),
    ];
    for (kind, expected) in endings {
        let mut events = vec![build_event("TaskStateEntered", "Poll")];
        events.extend(kind.map(|kind| (kind, json!({"error": "Manual", "cause": "wrong input"}))));
        let report = build_report(&machine(build_poll_states()), Source::History(events));
        assert_eq!((report.status, report.initial_state.as_str()), (expected, "Poll"));
        let has_reason = report.explanation.contains("stopped with Manual: wrong input");
        assert_eq!(has_reason, expected == ExecutionStatus::Aborted);
    }
}

#[test]
fn a_poll_that_a_counter_ends_is_traced_to_the_status_choice() {
    let mut states = build_poll_states();
    states["Poll"]["ResultPath"] = "$.job".into();
    states["Ready?"] = build_choice("$.job.phase", "READY", "Done", "Count");
    states["Count"] = json!({"Type": "Pass", "Next": "Limit?",
                             "Parameters": {"count.$": "States.MathAdd($.count, 1)"}});
    states["Limit?"] = json!({"Type": "Choice", "Default": "Delay",
        "Choices": [{"Variable": "$.count", "NumericEquals": 4, "Next": "Abandon"}]});
    states["Abandon"] = json!({"Type": "Fail"});
    let mocks = json!({"Poll": {"0-99": {"Return": {"phase": "BROKEN"}}}});
    assert_eq!(
        report_run(states, json!({"count": 0}), mocks).chain,
        "Abandon ← rule 1 of Limit? ← Default of Ready?, 4 times in a row"
    );
}

#[test]
fn a_fail_that_raises_a_caught_error_again_is_traced_to_the_catch() {
    let states = json!({
        "Call": build_task(json!({"Catch": catch_all("Raise"), "End": true})),
        "Raise": {"Type": "Fail", "ErrorPath": "$.error.Error"},
    });
    let mocks = json!({"Call": mock_error("States.QueryEvaluationError", "")});
    assert_eq!(report_run(states, json!({}), mocks).initial_state, "Call");
}

#[test]
fn a_fail_that_is_the_only_exit_of_a_loop_is_traced_to_its_choice() {
    let mut states = build_poll_states();
    states["Done"] = json!({"Type": "Fail"});
    let mocks = json!({"Poll": {"0": {"Return": {"phase": "READY"}}}});
    assert_eq!(report_run(states, json!({}), mocks).chain, "Done ← rule 1 of Ready?");
}

#[test]
fn a_failed_read_is_traced_to_the_catch_that_skipped_or_dropped_its_value() {
    let report_read = |catchers: Value, reader: Value| {
        let load = json!({"ResultPath": "$.user", "Catch": catchers, "Next": "Use"});
        let states = json!({"Load": build_task(load), "Use": reader, "Done": {"Type": "Succeed"}});
        report_run(states, json!({"id": 1}), json!({"Load": mock_error("Down", "")}))
    };
    let build_pass = |path| json!({"Type": "Pass", "Parameters": {"id.$": path}, "Next": "Done"});
    let expected = "Use: States.Runtime ← Catch 1 of Load: Down";
    for reader in [build_pass("$.user.id"), build_choice("$.user.id", "a", "Done", "Done")] {
        let report = report_read(catch_all("Use"), reader);
        assert_eq!(report.chain, expected);
        assert_has(&report.explanation, "Load would have written $.user, but it failed");
        assert!(!report.explanation.contains("did you mean"), "{}", report.explanation);
    }
    let replacing = json!([{"ErrorEquals": ["States.ALL"], "Next": "Use"}]);
    assert_eq!(report_read(replacing, build_pass("$.id")).chain, expected);
    assert_eq!(report_read(catch_all("Use"), build_pass("$.other")).chain, "Use: States.Runtime");
}

#[test]
fn an_unrelated_catch_is_no_cause() {
    let report_tier = |tier: &str, other: Value| {
        let states = json!({
            "Get": build_task(json!({"Catch": catch_all("Gold?"), "Next": "Done"})),
            "Gold?": build_choice("$.tier", "gold", "Done", "Other"),
            "Other": other,
            "Done": {"Type": "Succeed"},
        });
        report_run(states, json!({"tier": tier}), json!({"Get": mock_error("Miss", "")})).chain
    };
    assert_eq!(report_tier("tin", json!({"Type": "Fail"})), "Other ← Default of Gold?");
    assert_eq!(report_tier("GOLD", json!({"Type": "Succeed"})), "Default of Gold?");
}

#[test]
fn a_retry_counter_is_traced_to_the_catch() {
    let states = json!({
        "Call": build_task(json!({"Catch": catch_all("Count"), "End": true})),
        "Count": {"Type": "Pass", "Next": "Limit?",
                  "Parameters": {"count.$": "States.MathAdd($.count, 1)"}},
        "Limit?": {"Type": "Choice", "Default": "Call",
                   "Choices": [{"Variable": "$.count", "NumericEquals": 2, "Next": "Abandon"}]},
        "Abandon": {"Type": "Fail"},
    });
    let report = report_run(states, json!({"count": 0}), json!({"Call": mock_error("Down", "")}));
    assert_eq!(report.chain, "Abandon ← rule 1 of Limit? ← Count ← Catch 1 of Call: Down");
}

#[test]
fn an_uncaught_error_is_the_root_and_names_its_limit_and_earlier_attempts() {
    let states = json!({
        "Gold?": build_choice("$.tier", "gold", "Done", "Log"),
        "Log": build_task(json!({"TimeoutSeconds": 30, "Next": "Reject",
                                 "Retry": [{"ErrorEquals": ["Busy"]}]})),
        "Reject": {"Type": "Fail"},
        "Done": {"Type": "Succeed"},
    });
    let mocks = json!({"Log": {"0": {"Throw": {"Error": "Busy", "Cause": "queue full"}},
                               "1": {"Throw": {"Error": "States.Timeout"}}}});
    let report = report_run(states, json!({"tier": "tin"}), mocks);
    assert_eq!(report.chain, "Log: States.Timeout");
    assert_has(&report.explanation, "Log is limited by its TimeoutSeconds (30, line 1).");
    assert_has(&report.explanation, "Attempt 1 failed with Busy: queue full");
}

#[test]
fn a_selection_from_a_maps_result_is_traced_to_the_iteration_that_caught_an_error() {
    let processor = json!({"StartAt": "Call", "States": {
        "Call": build_task(json!({"Catch": catch_all("Mark"), "End": true})),
        "Mark": {"Type": "Pass", "Result": {"ok": false}, "End": true},
    }});
    let states = json!({
        "Each": {"Type": "Map", "ItemProcessor": processor, "Next": "Any?",
                 "ResultSelector": {"failed.$": "$[?(@.ok == false)]"}},
        "Any?": {"Type": "Choice", "Default": "Done",
                 "Choices": [{"Variable": "$.failed[0]", "IsPresent": true, "Next": "Reject"}]},
        "Reject": {"Type": "Fail"},
        "Done": {"Type": "Succeed"},
    });
    let mocks = json!({"Call": {"0": {"Return": {"ok": true}}, "1": {"Throw": {"Error": "Down"}}}});
    assert_eq!(
        report_run(states, json!([{}, {}]), mocks).chain,
        "Reject ← rule 1 of Any? ← Catch 1 of Call in Each[1]: Down"
    );
}

/// Each item is the status that its iteration returns. The iterations at `caught` catch an error.
fn trace_map_statuses(statuses: Value, caught: &[usize], is_jsonata: bool) -> String {
    let processor = json!({"StartAt": "Call", "States": {
        "Call": build_task(json!({"Catch": catch_all("End"), "ResultPath": null, "Next": "End"})),
        "End": {"Type": "Succeed"},
    }});
    let mut states = json!({
        "Each": {"Type": "Map", "ItemProcessor": processor, "MaxConcurrency": 1, "Next": "Copy",
                 "ItemSelector": {"status.$": "$$.Map.Item.Value"},
                 "ResultSelector": {"all.$": "$", "bad.$": "$[?(@.status == 'bad')]"}},
        "Copy": {"Type": "Pass", "Assign": {"all.$": "$.all"}, "Next": "Any?"},
        "Any?": {"Type": "Choice", "Default": "Done",
                 "Choices": [{"Variable": "$.bad[0]", "IsPresent": true, "Next": "Reject"}]},
        "Reject": {"Type": "Fail"},
        "Done": {"Type": "Succeed"},
    });
    if is_jsonata {
        states["Any?"]["QueryLanguage"] = "JSONata".into();
        states["Any?"]["Choices"] =
            json!([{"Condition": "{% $count($all[status = 'bad']) > 0 %}", "Next": "Reject"}]);
    }
    let responses = (0..3).map(|index| match caught.contains(&index) {
        true => (index.to_string(), json!({"Throw": {"Error": "Down"}})),
        false => (index.to_string(), json!({"Return": 1})),
    });
    report_run(states, statuses, json!({"Call": Value::from_iter(responses)})).chain
}

#[test]
fn an_iteration_is_a_cause_only_if_its_output_decided_the_choice() {
    for is_jsonata in [false, true] {
        for (statuses, caught, expected_index) in [
            (["ok", "ok", "bad"], &[0, 2][..], Some(2)),
            (["bad", "ok", "ok"], &[0, 2], Some(0)),
            (["ok", "bad", "bad"], &[0, 1, 2], Some(1)),
            (["ok", "ok", "bad"], &[0], None),
            (["ok", "bad", "ok"], &[0, 2], None),
        ] {
            let cause = expected_index
                .map_or_default(|index| format!(" ← Catch 1 of Call in Each[{index}]: Down"));
            assert_eq!(
                trace_map_statuses(json!(statuses), caught, is_jsonata),
                format!("Reject ← rule 1 of Any?{cause}"),
                "{statuses:?} {caught:?} {is_jsonata}"
            );
        }
    }
}

#[test]
fn a_catcher_is_no_cause_of_a_path_that_the_success_route_lacks_too() {
    let report_read = |path: &str, result_path: &str, next: &str, reader: &str| {
        let catchers = json!([{"ErrorEquals": ["States.ALL"], "Next": "Use"}]);
        let load = json!({"ResultPath": result_path, "Catch": catchers, "Next": next});
        let reader = match reader {
            "Choice" => build_choice(path, "a", "Done", "Done"),
            _ => json!({"Type": "Pass", "Parameters": {"id.$": path}, "Next": "Done"}),
        };
        let mut states =
            json!({"Load": build_task(load), "Use": reader, "Done": {"Type": "Succeed"}});
        if next == "Add" {
            states["Add"] = json!({"Type": "Pass", "ResultPath": "$.order", "Next": "Use"});
        }
        report_run(states, json!({"id": 1}), json!({"Load": mock_error("Down", "")}))
    };
    for reader in ["Choice", "Pass"] {
        for next in ["Use", "Done"] {
            let report = report_read("$.order.id", "$.user", next, reader);
            assert_eq!(report.chain, "Use: States.Runtime");
            assert!(!report.explanation.contains("catcher"), "{}", report.explanation);
        }
        // The result, or a state that the catcher skips, would have written the path.
        for (path, result_path, next) in [
            ("$.user.id", "$.user", "Use"),
            ("$.order.id", "$", "Use"),
            ("$.order.id", "$.user", "Add"),
        ] {
            let chain = report_read(path, result_path, next, reader).chain;
            assert_eq!(chain, "Use: States.Runtime ← Catch 1 of Load: Down");
        }
    }
    let report = report_read("$.order.id", "$.user", "Use", "Pass");
    assert_has(&report.explanation, "The execution's input never had $.order.id.");
}

#[test]
fn a_hung_task_a_running_poll_and_a_progressing_poll_lack_no_exit() {
    let report_poll = |phases: [&str; 4], ending: Option<Value>| {
        let mut events = Vec::new();
        for phase in phases {
            let data = json!({"phase": phase}).to_string();
            let details = json!({"name": "Ready?", "input": data, "output": data});
            events.extend([
                build_event("TaskStateEntered", "Poll"),
                build_event("TaskStateExited", "Poll"),
                ("ChoiceStateEntered", details.clone()),
                ("ChoiceStateExited", details),
                build_event("WaitStateEntered", "Delay"),
                build_event("WaitStateExited", "Delay"),
            ]);
        }
        events.push(build_event("TaskStateEntered", "Poll"));
        events.extend(ending.map(|details| ("ExecutionTimedOut", details)));
        build_report(&machine(build_poll_states()), Source::History(events))
    };
    let lacks_exit = |report: Report| report.explanation.contains("No rule leaves the loop");
    assert!(lacks_exit(report_poll(["BROKEN"; 4], Some(json!({})))));
    assert!(!lacks_exit(report_poll(["BUSY"; 4], None)));
    assert!(!lacks_exit(report_poll(["A", "B", "C", "D"], Some(json!({})))));
    assert_eq!(report_poll(["BUSY"; 4], Some(json!({"delay": 86_400}))).chain, "Poll in progress");
}
