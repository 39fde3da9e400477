//! Mistakes for which the obvious cause, advice or fix is the wrong one.

use serde_json::{Value, json};

use crate::api_models::build_machine;
use crate::root_causes::{assert_lacks, run_command};
use crate::support::{TestDirectory, assert_has, assert_rows};

/// A `lambda:invoke` Task with the members of `fields`, in the query language that they use.
fn build_invoke(next: &str, mut fields: Value) -> Value {
    let key = if fields.to_string().contains("{%") { "Arguments" } else { "Parameters" };
    fields[key]["FunctionName"] = json!("work");
    fields["Type"] = json!("Task");
    fields["Resource"] = json!("arn:aws:states:::lambda:invoke");
    fields["Next"] = json!(next);
    fields
}

fn run_with_mocks(states: &Value, mocks: &Value, options: &[&str]) -> String {
    run_command("run", states, &[&["--mocks", &mocks.to_string()], options].concat())
}

#[test]
fn a_read_of_the_input_for_the_own_result_never_gets_an_older_value() {
    let mocks = json!({
        "Reserve": {"Return": {"Payload": {"seat": 4, "state": "HELD"}}},
        "Book": {"Return": {"Payload": {"state": "REFUSED"}}},
    });
    let read = json!({"state": "{% $states.input.Payload.state %}"});
    let outputs = [
        json!("{% $states.result.Payload %}"),
        json!({"seat": "{% $states.result.Payload.seat %}"}),
    ];
    for (output, field) in outputs.into_iter().zip(["Assign", "Output"]) {
        let states = json!({
            "Reserve": build_invoke("Book", json!({"Output": output})),
            "Book": build_invoke("End", json!({field: read})),
        });
        let report = run_with_mocks(&states, &mocks, &[]);
        assert_has(&report, "$states.input is this state's input, not its result.");
        assert_has(&report, "$states.result.Payload.state is \"REFUSED\".");
        assert_has(&report, "help: did you mean $states.result.Payload.state?");
        assert_lacks(&report, "keep");
        assert_eq!(run_with_mocks(&states, &mocks, &["--patch"]), "");
    }
    let states = json!({"Book": build_invoke("End", json!({"Output": read}))});
    let mocks = json!({"Book": mocks["Book"]});
    assert_has(&run_with_mocks(&states, &mocks, &[]), "in Book, read $states.result.Payload.state");
}

/// A paginator whose Task and Choice read the token at `key` of their input.
fn build_paginator(key: &str) -> (Value, Value) {
    let states = json!({
        "Scan": {
            "Type": "Task",
            "Resource": "arn:aws:states:::aws-sdk:sqs:listQueues",
            "Arguments": format!("{{% {{'NextToken': $states.input.{key}}} %}}"),
            "Next": "Again",
        },
        "Again": {
            "Type": "Choice",
            "Choices": [{"Condition": format!("{{% $exists($states.input.{key}) %}}"), "Next": "Scan"}],
            "Default": "End",
        },
    });
    let pages = json!({"0": {"Return": {"QueueUrls": [], "NextToken": "t1"}}, "1": {"Return": {"QueueUrls": []}}});
    (states, json!({"Scan": pages}))
}

#[test]
fn a_fix_corrects_every_read_of_a_misspelled_value_or_none() {
    let (states, mocks) = build_paginator("nextToken");
    let patch = run_with_mocks(&states, &mocks, &["--patch"]);
    let added = String::from_iter(patch.lines().filter(|line| line.starts_with('+')));
    assert_has(&added, "{'NextToken': $states.input.NextToken}");
    assert_has(&added, "$exists($states.input.NextToken)");
    // The first call reads the caller's token at the old path.
    assert_eq!(run_with_mocks(&states, &mocks, &[r#"{"nextToken": "t0"}"#, "--patch"]), "");
}

#[test]
fn the_token_of_the_previous_page_is_not_a_dropped_value() {
    let (mut states, mocks) = build_paginator("NextToken");
    let direct = run_with_mocks(&states, &mocks, &[]);
    let last_page = json!({"Scan": mocks["Scan"]["1"]});
    let resumed = run_with_mocks(&states, &last_page, &[r#"{"NextToken": "t0"}"#]);
    states["Again"]["Choices"][0]["Next"] = json!("Pause");
    states["Pause"] = json!({"Type": "Wait", "Seconds": 1, "Output": "{% {} %}", "Next": "Scan"});
    for report in [direct, resumed, run_with_mocks(&states, &mocks, &[])] {
        assert_has(&report, "The result of Scan has no $.NextToken");
        assert_lacks(&report, "help:");
    }
}

/// A Task whose only catcher has the members of `fields`, and the mocks that make it fail.
fn build_failing_task(mut fields: Value) -> (Value, Value) {
    fields["ErrorEquals"] = json!(["States.ALL"]);
    fields["Next"] = json!("End");
    let states = json!({"Ship": build_invoke("End", json!({"Catch": [fields]}))});
    (states, json!({"Ship": {"Throw": {"Error": "NoCourier", "Cause": "all busy"}}}))
}

#[test]
fn a_misspelled_member_of_an_error_output_gets_its_name_and_value() {
    let read = json!({"Output": {"why": "{% $states.errorOutput.cause %}"}});
    let (mut states, mocks) = build_failing_task(read);
    for output in [json!("{% $states.result %}"), json!({"sent": true})] {
        states["Ship"]["Output"] = output;
        let report = run_with_mocks(&states, &mocks, &[]);
        assert_has(&report, "$states.errorOutput.Cause is \"all busy\".");
        for report in [report, run_command("check", &states, &[])] {
            assert_has(&report, "The error that Ship caught has only Error and Cause");
            assert_has(&report, "help: did you mean $states.errorOutput.Cause?");
            assert_lacks(&report, "ResultPath");
        }
    }
}

#[test]
fn a_run_names_the_error_that_a_failed_catcher_caught() {
    let parse = json!({"Assign": {"why": "{% $parse($states.errorOutput.Cause) %}"}});
    for fields in [parse, json!({"ResultPath": "$.error"})] {
        let (states, mocks) = build_failing_task(fields);
        for format in ["text", "markdown"] {
            let report = run_with_mocks(&states, &mocks, &["[]", "--format", format]);
            assert_has(&report, "← Catch 1 of Ship: NoCourier");
            assert_has(&report, "Catch 1 of Ship caught NoCourier: all busy");
        }
    }
}

#[test]
fn a_replay_names_the_error_that_a_failed_catcher_caught() {
    const QUERY_ERROR: &str = "States.QueryEvaluationError";
    let parse = json!({"Assign": {"why": "{% $parse($states.errorOutput.Cause) %}"}});
    let (states, _) = build_failing_task(parse);
    let failure = json!({"error": QUERY_ERROR, "cause": "The expression specified for the field 'Catch[0]/Assign/why' threw"});
    let first_failures = [
        ("TaskFailed", "taskFailed", "NoCourier"),
        ("EvaluationFailed", "evaluationFailed", QUERY_ERROR),
    ];
    for (event_type, prefix, error) in first_failures {
        let events = [
            ("ExecutionStarted", "executionStarted", json!({"input": "{}"})),
            ("TaskStateEntered", "stateEntered", json!({"name": "Ship", "input": "{}"})),
            (event_type, prefix, json!({"error": error, "cause": "all busy"})),
            ("EvaluationFailed", "evaluationFailed", failure.clone()),
            ("ExecutionFailed", "executionFailed", failure.clone()),
        ];
        let history = Value::from_iter((1..).zip(events).map(|(id, (event_type, prefix, details))| {
            json!({"id": id, "previousEventId": id - 1, "type": event_type, "timestamp": "2026-03-02T09:00:00Z", format!("{prefix}EventDetails"): details})
        }));
        let directory = TestDirectory::with(&[
            ("m.json", &build_machine(states.clone())),
            ("history.json", &history.to_string()),
        ]);
        let report = directory.run(&["replay", "m.json", "history.json"]).out;
        assert_has(&report, &format!("Ship: {QUERY_ERROR} ← Catch 1 of Ship: {error}"));
        assert_has(&report, &format!("Catch 1 of Ship caught {error}: all busy"));
        assert_has(&report, "$states.errorOutput.Cause is the string \"all busy\".");
        assert_lacks(&report, "warning");
    }
}

#[test]
fn an_unmocked_task_is_blamed_for_the_input_that_it_replaces() {
    let states = json!({
        "Archive": build_invoke("Notify", json!({})),
        "Notify": build_invoke("End", json!({"Parameters": {"Payload": {"user.$": "$.user"}}})),
    });
    let report = run_command("run", &states, &[r#"{"user": "ada"}"#]);
    assert_has(&report, "$.user is absent: no result of lambda:invoke has it.");
    assert_has(&report, "It was \"ada\" in the execution's input, until Archive replaced the data");
    assert_has(&report, "in Archive, make ResultPath keep $.user");
    assert_has(&run_command("run", &states, &[]), "The result of lambda:invoke never has $.user.");
}

#[test]
fn a_counter_that_is_never_advanced_is_named_and_its_bound_is_kept() {
    let build_rule =
        |test: &str, next| json!([{"Condition": format!("{{% {test} %}}"), "Next": next}]);
    let build_states = |variable: &str, initial: u32, assigned: &str| {
        json!({
            "Start": {"Type": "Pass", "Assign": {variable: initial}, "Next": "Probe"},
            "Probe": build_invoke("Ready", json!({"Output": "{% $states.result.Payload %}"})),
            "Ready": {"Type": "Choice", "Choices": build_rule("$states.input.up", "End"), "Default": "Limit"},
            "Limit": {"Type": "Choice", "Choices": build_rule(&format!("${variable} >= 5"), "Abort"), "Default": "Add"},
            "Add": {"Type": "Pass", "Assign": {assigned: format!("{{% ${variable} + 1 %}}")}, "Next": "Probe"},
        })
    };
    let mocks = json!({"Probe": {"Return": {"Payload": {"up": false}}}});
    // `count` is also the name of a JSONata function.
    for (variable, assigned) in [("count", "conut"), ("tries", "treis")] {
        let states = build_states(variable, 0, assigned);
        for report in [run_command("check", &states, &[]), run_with_mocks(&states, &mocks, &[])] {
            assert_has(&report, &format!("the counter ${variable} is never advanced"));
            assert_has(&report, &format!("Add assigns ${assigned}; did you mean ${variable}?"));
        }
    }
    assert_has(&run_command("check", &build_states("count", 0, "count"), &[]), "nothing found");
    let report = run_command("check", &build_states("count", 2, "total"), &[]);
    assert_has(&report, "this branch ends a loop");
    assert_lacks(&report, "remove");
}

#[test]
fn common_jsonata_mistakes_get_the_right_help() {
    // Each row has a string, and the code and the help of its only finding.
    let rows = [
        ("{% $states.input.x-trace-id %}", "invalid-expression", ".`x-trace-id`"),
        ("{% $states.input.total - tax %}", "invalid-expression", "`$states.input.tax`"),
        ("{% 'Job ' + $states.input.id %}", "type-mismatch", "join strings with `&`"),
        ("{% '5' + $states.input.id %}", "type-mismatch", "convert it with $number"),
        ("Job {% $states.input.id %}", "invalid-expression", "{% 'Job ' & $states.input.id %}"),
        ("{% a %}/{% b %}", "invalid-expression", "one expression with `&`"),
        ("{% $now() %}/{% $uuid() %}", "invalid-expression", "{% ($now()) & '/' & ($uuid()) %}"),
        ("{% $states.input.id", "invalid-expression", "add the one that is missing"),
        ("Job {% $states.input %}'s end", "literal-path", r#"'Job ' & $states.input & "'s end""#),
        ("{% $states.input['trace-id'] %}", "constant-operand", ".`trace-id`"),
        ("{% $states.input.jobs[0]['id'].x %}", "constant-operand", ".`id`"),
        ("{% ($job := $states.input; $job['id']) %}", "constant-operand", ".`id`"),
        ("{% $states.input.jobs[id = 'a'].['b'] %}", "", ""),
        ("{% $states.input.id in ['a'] %}", "", ""),
        ("{% '%} {%' & $states.input.id %}", "", ""),
        ("Dear {% if vip %}friend{% endif %}, hello", "", ""),
        (r#"{"StartAt": "A", "States": {"A": {"Output": "{% $states.input %}"}}}"#, "", ""),
    ];
    assert_rows(rows, |(text, code, help)| {
        let states = json!({"Build": {"Type": "Pass", "Output": {"text": text}, "End": true}});
        let findings: Value = run_command("check", &states, &["--json"]).parse().unwrap();
        let is_expected = match &findings.as_array().unwrap()[..] {
            [] => code.is_empty(),
            [finding] => {
                finding["code"] == code && finding["message"].as_str().unwrap().contains(help)
            }
            _ => false,
        };
        (!is_expected).then(|| format!("{text}: {findings}"))
    });
}

#[test]
fn the_own_result_is_no_fix_for_a_read_that_may_mean_the_input() {
    let output = json!({"quoted": "{% $states.input.Payload.price %}"});
    let states = json!({
        "Quote": build_invoke("Book", json!({"Output": "{% $states.result %}"})),
        "Book": build_invoke("End", json!({"Output": output})),
    });
    let explain = |quote: Value, booking: Value| {
        let mocks = json!({"Quote": {"Return": {"Payload": quote}}, "Book": {"Return": {"Payload": booking}}});
        run_with_mocks(&states, &mocks, &[])
    };
    let report = explain(json!({"Price": 9}), json!({"ok": true}));
    assert_has(&report, "in Book, read $states.input.Payload.Price");
    assert_lacks(&report, "$states.result.Payload.price");

    let report = explain(json!({"Price": 9}), json!({"price": 500}));
    assert_has(&report, "did you mean $states.input.Payload.Price?");
    assert_lacks(&report, "with this fix");
    assert_lacks(&explain(json!({"code": 2}), json!({"price": 500})), "with this fix");
}

#[test]
fn the_search_for_a_faulty_counter_is_bounded_by_the_choices_that_test_a_limit() {
    let names_counter = |choice_count: usize, test: &str| {
        let build_choice = |test: &str, default: &str| {
            let rule = json!({"Condition": format!("{{% {test} %}}"), "Next": "End"});
            json!({"Type": "Choice", "Choices": [rule], "Default": default})
        };
        let mut states =
            json!({"Start": {"Type": "Pass", "Assign": {"tries": 0, "size": 3}, "Next": "Test0"}});
        for index in 0..choice_count {
            states[format!("Test{index}")] = build_choice(test, &format!("Test{}", index + 1));
        }
        states[format!("Test{choice_count}")] = build_choice("$tries >= 5", "Again");
        states["Again"] = build_choice("$size = 0", "Test0");
        run_command("run", &states, &[]).contains("the counter $tries is never advanced")
    };
    assert!(names_counter(40, "$size = 0"));
    assert!(names_counter(15, "$size > 9"));
    assert!(!names_counter(16, "$size > 9"));
}
