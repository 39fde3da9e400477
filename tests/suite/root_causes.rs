//! `check` and `run` name the root cause once, and advise only what is safe to follow.

use serde_json::{Value, json};

use crate::api_models::{
    assert_findings, build_choice, build_equality, build_machine, build_task, build_test,
};
use crate::support::{TestDirectory, assert_has};

/// Returns the stdout and the stderr of `command` on a machine of `states`.
pub(crate) fn run_command(command: &str, states: &Value, arguments: &[&str]) -> String {
    let directory = TestDirectory::with(&[("m.json", &build_machine(states.clone()))]);
    let run = directory.run(&[&[command, "m.json"], arguments].concat());
    run.out + &run.err
}

/// Returns the output of `run`, where each member of `results` is what that Task returns.
fn run_with_results(states: &Value, input: Value, mut results: Value) -> String {
    for result in results.as_object_mut().unwrap().values_mut() {
        *result = json!({"Return": result});
    }
    run_command("run", states, &[&input.to_string(), "--mocks", &results.to_string()])
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, unexpected: &str) {
    assert!(!text.contains(unexpected), "expected no\n  {unexpected}\nin\n{text}");
}

pub(crate) fn build_call(action: &str, parameters: Value) -> Value {
    let mut task = build_task(action, "End");
    task["Parameters"] = parameters;
    json!({"Call": task})
}

#[test]
fn a_service_parameter_that_is_a_jsonpath_is_no_literal_path() {
    let transform =
        |fields| build_call("sagemaker:createTransformJob", json!({"DataProcessing": fields}));
    let metric = |fields| {
        build_call("cloudwatchlogs:putMetricFilter", json!({"MetricTransformations": [fields]}))
    };
    let document = json!({"Content": {"inputs": {"PropertySelector": "$.State"}}});
    assert_findings(
        "literal-path",
        [
            (transform(json!({"InputFilter": "$[2:]", "OutputFilter": "$.score"})), ""),
            (transform(json!({"JoinSource": "$.join"})), "warning…`JoinSource`"),
            (metric(json!({"MetricValue": "$.bytes", "Dimensions": {"host": "$.host"}})), ""),
            (metric(json!({"MetricName": "$.name"})), "warning…`MetricName`"),
            (build_call("ssm:createDocument", document), ""),
        ],
    );
}

#[test]
fn a_parameter_that_may_be_a_jsonpath_has_no_fix() {
    for (key, has_fix) in [("FilterExpression", false), ("TableName", true)] {
        let output = run_command("check", &build_call("dynamodb:scan", json!({key: "$.a"})), &[]);
        assert_has(&output, "warning[literal-path]");
        assert_eq!(output.contains("verified fix"), has_fix, "{output}");
    }
}

#[test]
fn an_invalid_mock_is_the_cause_and_verifies_no_fix() {
    let count = build_test("dynamodb:query", json!({"Variable": "$.Count", "NumericEquals": 2}));
    let status = build_test("sfn:describeExecution", build_equality("$.Status", "SUCCEEDED"));
    let mut payload = build_test("", build_equality("$.Payload.tier", "gold"));
    payload["Call"]["Resource"] = "arn:aws:states:::lambda:invoke".into();
    let rows = [
        (
            &count,
            json!({"Count": "2"}),
            r#"contradicts AWS's API model: $.Count is "2", not an integer."#,
        ),
        (
            &count,
            json!({"count": 2}),
            "contradicts AWS's API model: the model has no $.count, but has Count.",
        ),
        (&status, json!({"Status": "Succeeded"}), "contradicts AWS's API model: $.Status is"),
        (&payload, json!({"tier": "gold"}), "lacks $.Payload, which lambda:invoke always returns."),
    ];
    for (states, result, expected) in rows {
        let output = run_with_results(states, json!({}), json!({"Call": result}));
        assert_has(&output, &format!("The mock of Call {expected}"));
        assert_has(&output, "help: correct the mock of Call");
        assert_eq!(output.matches("help:").count(), 1, "{output}");
        assert_lacks(&output, "with this fix");
    }
}

#[test]
fn an_invalid_member_that_no_state_reads_does_not_prevent_a_fix() {
    let states = build_test("dynamodb:query", build_equality("$.Count", "2"));
    let results = json!({"Call": {"Count": 2, "ScannedCount": "2"}});
    assert_has(&run_with_results(&states, json!({}), results), "with this fix");
}

#[test]
fn a_dropped_value_with_a_namesake_in_the_api_model_is_not_restored() {
    let build_states = |action, path: &str| {
        let mut states = build_call(action, json!({"Source.$": path}));
        states["Call"]["Next"] = "Use".into();
        states["Use"] = json!({"Type": "Pass", "Parameters": {"id.$": path}, "End": true});
        states
    };
    let states = build_states("ec2:copySnapshot", "$.snapshotId");
    let results = json!({"Call": {"SnapshotId": "new"}});
    for output in [
        run_command("check", &states, &[]),
        run_with_results(&states, json!({"snapshotId": "old"}), results),
    ] {
        assert_has(&output, "help: did you mean $.SnapshotId, from the result of Call?");
        assert_lacks(&output, " fix");
    }
    let mut never_read = states;
    never_read["Call"]["Parameters"] = json!({});
    assert_has(&run_command("check", &never_read, &[]), "did you mean the member `SnapshotId`?");
    let nested = run_command("check", &build_states("ec2:runInstances", "$.instanceId"), &[]);
    assert_has(&nested, "warning[absent-path]");
    assert_lacks(&nested, "verified fix");
    let unrelated = run_command("check", &build_states("ec2:copySnapshot", "$.ticket"), &[]);
    assert_has(&unrelated, "verified fix");
}

#[test]
fn a_token_is_an_unknown_value_in_every_command() {
    let processor = json!({"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}});
    let build_map = |items| {
        json!({"Type": "Map", "QueryLanguage": "JSONata", "Items": items,
        "ItemProcessor": processor, "Output": "{% $states.input %}", "Next": "Test"})
    };
    let task = json!({"Type": "Task", "Resource": "work", "TimeoutSeconds": "TASK_TIMEOUT", "Next": "Test"});
    let wait = json!({"Type": "Wait", "Seconds": "POLL_INTERVAL", "Next": "Test"});
    for first in [build_map("REGION_LIST"), build_map("{{regions}}"), task, wait] {
        let mut states = build_test("", build_equality("$.tier", "gold"));
        states["Call"] = first;
        assert_has(&run_command("check", &states, &[]), "nothing found");
        assert_lacks(&run_command("reach", &states, &["--from-start", "--to", "1"]), "Impossible");
        assert_lacks(&run_command("cover", &states, &["--from-start"]), "can never be taken");
        assert_lacks(&run_command("run", &states, &[r#"{"tier": "gold"}"#]), "execution fails");
    }
    let output = run_command(
        "run",
        &json!({"Each": build_map("REGION_LIST"), "Test": {"Type": "Succeed"}}),
        &["{}"],
    );
    assert_has(&output, "The execution is undecided at Each");
    assert_has(&output, r#"help: replace "REGION_LIST" in the definition"#);
}

#[test]
fn an_omitted_payload_wrapper_is_traced_to_the_latest_task() {
    for resource in ["work", "${PollResource}", "arn:aws:states:::lambda:invoke"] {
        let mut states = json!({
            "Reset": {"Type": "Pass", "Result": {"id": 1}, "Next": "Call"},
            "Call": {"Type": "Task", "Resource": resource, "Next": "Test"},
        });
        states["Test"] = build_test("", build_equality("$.phase", "done"))["Test"].take();
        let results = json!({"Call": {"Payload": {"phase": "done"}}});
        let output = run_with_results(&states, json!({"phase": "done"}), results);
        assert_has(&output, "The result of Call has no $.phase: it has only `Payload`.");
        assert_has(&output, "help: did you mean $.Payload.phase?");
        assert_has(&output, "help: in Test, read $.Payload.phase");
        assert_lacks(&output, "until Reset");
    }
}

#[test]
fn a_variable_read_in_the_state_that_assigns_it_needs_no_initial_value() {
    let build_states = |assign: &str| {
        json!({"Sum": {"Type": "Pass", "Assign": {"total": assign},
        "Output": "{% $total %}", "End": true}})
    };
    let states = build_states("{% 1 + 2 %}");
    for output in [run_command("check", &states, &[]), run_command("run", &states, &["{}"])] {
        assert_has(
            &output,
            "sets $total, but this state's Assign takes effect only in the next state",
        );
        assert_has(&output, "help: read it in a later state");
        assert_lacks(&output, "first value");
    }
    assert_has(&run_command("check", &build_states("{% $total + 1 %}"), &[]), "a first value");
}

/// `Call` stores its result at `result_path`, and `Use` reads `read_path`.
fn build_result_reader(result_path: &str, read_path: &str) -> Value {
    json!({
        "Call": {"Type": "Task", "Resource": "work", "ResultPath": result_path, "Next": "Use"},
        "Use": {"Type": "Task", "Resource": "work", "Parameters": {"id.$": read_path},
                "Retry": [{"ErrorEquals": ["States.ALL"]}], "End": true},
    })
}

#[test]
fn an_absent_path_comes_first_and_then_the_similar_result_path() {
    let mut states = build_result_reader("$.job.invioce", "$.job.invoice.id");
    let results = json!({"Call": {"id": 7}});
    let output = run_with_results(&states, json!({}), results.clone());
    assert_has(
        &output,
        "Step 2, Use:
    Use (Parameters, line 1) reads an absent path: `$.job.invoice.id`.
    $.job.invoice is absent, but the ResultPath of Call (line 1) is $.job.invioce.
    Retry 1 lists States.ALL",
    );
    assert_has(&output, "help: set that ResultPath to $.job.invoice, or correct the read");
    assert_lacks(&output, "did you mean");

    states["Use"]["Parameters"]["total.$"] = "$.job.invioce.id".into();
    assert_has(&run_with_results(&states, json!({}), results), "help: did you mean $.job.invioce?");
}

#[test]
fn a_shadowed_error_is_a_warning_only_if_its_rule_has_another_effect() {
    let build_states = |field: &str, rules: Value| json!({"Call": {"Type": "Task", "Resource": "work", field: rules, "Next": "End"}});
    let catch = |first: &[&str], second: &[&str], next: &str| {
        build_states(
            "Catch",
            json!([{"ErrorEquals": first, "Next": "Abort"}, {"ErrorEquals": second, "Next": next}]),
        )
    };
    let retry = |attempts: u32| {
        build_states(
            "Retry",
            json!([{"ErrorEquals": ["States.TaskFailed"]}, {"ErrorEquals": ["Busy"], "MaxAttempts": attempts}]),
        )
    };
    let wildcard = &["States.TaskFailed"];
    assert_findings(
        "shadowed-error",
        [
            (
                catch(wildcard, &["Busy"], "End"),
                "warning: Catch 2 lists Busy, but Catch 1 matches first",
            ),
            (catch(wildcard, &["States.Timeout", "Busy"], "End"), "warning…Busy"),
            (catch(&["Busy", "Gone"], &["Busy"], "End"), "warning…Busy"),
            (catch(wildcard, &["Busy"], "Abort"), "note…Busy"),
            (catch(&["Busy"], &["Busy", "Gone"], "End"), "note…Busy"),
            (catch(wildcard, &["States.Timeout"], "End"), ""),
            (catch(wildcard, &["States.ALL"], "End"), ""),
            (catch(wildcard, &["${ErrorName}"], "End"), ""),
            (catch(&["Busy"], wildcard, "End"), ""),
            (retry(0), "warning: Retry 2 lists Busy, but Retry 1 matches first"),
            (retry(3), "note…Busy"),
        ],
    );
    let arguments = ["{}", "--mocks", r#"{"Call": {"Throw": {"Error": "Busy"}}}"#];
    let caught = run_command("run", &catch(wildcard, &["Busy"], "End"), &arguments);
    assert_has(&caught, "Catch 2 lists Busy, but Catch 1 matches first.");
    assert_has(
        &run_command("run", &retry(0), &arguments),
        "Retry 2 lists Busy, but Retry 1 matches first.",
    );
}

#[test]
fn states_format_needs_one_argument_for_each_pair_of_braces() {
    let build_states =
        |call: &str| json!({"Build": {"Type": "Pass", "Parameters": {"key.$": call}, "End": true}});
    let rows = [
        (
            "States.Format('{}/{}', $.a)",
            "warning…has 2 `{}` in its template, but 1 argument after it",
        ),
        (
            "States.Array(States.Format('{}', $.a, $.a))",
            "has 1 `{}` in its template, but 2 arguments after it",
        ),
        (r"States.Format('\{\} {}', $.a)", ""),
        ("States.Format('{}, {}', States.Array(1, 2), 'a, {}')", ""),
        ("States.Format($.template, $.a)", ""),
        ("States.Format('${Prefix}/{}', $.a, $.a)", ""),
    ];
    assert_findings(
        "format-arguments",
        rows.map(|(call, expected)| (build_states(call), expected)),
    );
    let output = run_command("run", &build_states(rows[0].0), &[r#"{"a": 1}"#]);
    assert_has(&output, "States.Format has 2 `{}` in its template, but 1 argument after it.");
}

#[test]
fn a_result_path_with_transposed_letters_is_reported_even_behind_a_guard() {
    let build_optional = |result_path: &str, read: &str| {
        let mut states = build_test("s3:headObject", json!({"Variable": read, "IsPresent": true}));
        states["Call"]["ResultPath"] = result_path.into();
        states
    };
    let build_guarded = |result_path| build_optional(result_path, "$.lookup.ETag");
    let mut supplied = json!({"Load": {"Type": "Task", "Resource": "work", "Next": "Call"}});
    supplied.as_object_mut().unwrap().append(build_guarded("$.lokoup").as_object_mut().unwrap());
    assert_findings(
        "unwritten-path",
        [
            (
                build_result_reader("$.tikcet", "$.ticket.id"),
                "warning…Call stores its result at $.tikcet",
            ),
            (build_result_reader("$.form", "$.from"), ""),
            (build_guarded("$.lokoup"), "warning…$.lookup. Call stores its result at $.lokoup"),
            (build_guarded("$.lookup"), ""),
            (build_guarded("$.head"), ""),
            (supplied, ""),
            (build_optional("$.compliant", "$.complaint"), "note…$.complaint"),
            (build_optional("$.complaint", "$.compliant.id"), "note…$.compliant"),
            (build_optional("$.headReuslt", "$.headResult"), "warning…$.headResult"),
            (build_optional("$.head_object", "$.headObject"), "warning…$.headObject"),
        ],
    );
    let mut states = build_result_reader("$.tikcet", "$.ticket.id");
    let start = json!({"Type": "Pass", "Parameters": {"id": 1}, "Next": "Call"});
    states = Value::Object(
        [("Start".to_owned(), start)]
            .into_iter()
            .chain(states.as_object().unwrap().clone())
            .collect(),
    );
    let expected = "where $.ticket.id is absent. The ResultPath of Call (line 1) is $.tikcet;";
    assert_findings("absent-path", [(states, expected)]);
}

#[test]
fn one_mistake_is_one_finding() {
    let list_codes = |states: &Value| {
        let findings: Value = run_command("check", states, &["--json"]).parse().unwrap();
        Value::from_iter(findings.as_array().unwrap().iter().map(|finding| finding["code"].clone()))
    };
    let wait = json!({"Pause": {"Type": "Wait", "QueryLanguage": "JSONata", "Seconds": "$states.input.delay", "End": true}});
    assert_eq!(list_codes(&wait), json!(["invalid-value"]));
    assert_has(&run_command("check", &wait, &["--patch"]), "{% $states.input.delay %}");

    for (next, expected) in
        [("Pakc", "did you mean `Pack`?"), ("Wrap", "no transition leads to `Pack`")]
    {
        let mut states = json!({
            "Pick": {"Type": "Pass", "Next": next},
            "Pack": {"Type": "Pass", "Next": "Ship"},
            "Ship": {"Type": "Succeed"},
        });
        assert_eq!(list_codes(&states), json!(["unknown-target"]));
        assert_has(&run_command("check", &states, &[]), expected);
        states["Pick"]["Next"] = "Pakc".into();
        states["Unused"] = json!({"Type": "Succeed"});
        assert_eq!(list_codes(&states), json!(["unknown-target", "unreachable-state"]));
    }
}

#[test]
fn a_task_token_is_unused_only_without_an_integration_pattern() {
    let build_states = |resource: &str| {
        json!({"Call": {"Type": "Task", "Resource": format!("arn:aws:states:{resource}"),
            "Parameters": {"token.$": "$$.Task.Token"}, "Next": "End"}})
    };
    assert_findings(
        "unused-task-token",
        [
            (build_states("::lambda:invoke"), "does not wait for a callback"),
            (build_states("::lambda:invoke.waitForTaskToken"), ""),
            (build_states("::lambda:invoke${Pattern}"), ""),
            (build_states("::ecs:runTask.sync"), ""),
            (build_states("${AWS::Region}:${AWS::AccountId}:activity:review"), ""),
            (build_states("eu-west-1:123456789012:activity:review"), ""),
        ],
    );
    assert_has(&run_command("check", &build_states("::dynamodb:putItem"), &[]), "`aws-sdk:`");
}

#[test]
fn a_text_path_keeps_its_warning_outside_a_service_path_and_a_filter_has_no_fix() {
    let targets = json!({"Targets": [{"Id": "$.instanceId"}]});
    let register = build_call("elasticloadbalancingv2:registerTargets", targets);
    assert_findings("literal-path", [(register, "warning")]);
    let pass =
        json!({"Build": {"Type": "Pass", "Parameters": {"InputFilter": "$.id"}, "Next": "End"}});
    assert_lacks(&run_command("check", &pass, &[]), "verified fix");
}

#[test]
fn a_wrapper_that_the_service_never_returns_is_an_invalid_mock() {
    let states = build_test("glue:getJobRun", build_equality("$.JobRun.JobRunState", "SUCCEEDED"));
    let result = json!({"Payload": {"JobRun": {"JobRunState": "SUCCEEDED"}}});
    let output = run_with_results(&states, json!({}), json!({"Call": result}));
    assert_has(&output, "correct the mock of Call");
    assert_lacks(&output, "with this fix");
}

#[test]
fn an_output_that_reads_the_old_value_of_its_own_assign_is_the_cause() {
    let run = |key: &str, new_status: &str| {
        let condition = json!({"Condition": format!("{{% $states.input.{key} = 'PAID' %}}")});
        let states = json!({
            "Start": {"Type": "Pass", "Assign": {"status": "NEW"}, "Next": "Pay"},
            "Pay": {"Type": "Pass", "Assign": {"status": new_status}, "Output": {key: "{% $status %}"}, "Next": "Test"},
            "Test": build_choice(&[(condition, "End")], "Abort"),
        });
        run_command("run", &states, &["{}"])
    };
    assert_has(&run("state", "PAID"), "The Output of Pay reads the old $status");
    assert_lacks(&run("previousState", "PAID"), "reads the old");
    assert_lacks(&run("state", "VOID"), "reads the old");
}

#[test]
fn a_variable_that_another_route_assigns_needs_an_initial_value() {
    let states = json!({
        "Test": build_choice(&[(json!({"Condition": "{% $states.input.k = 1 %}"}), "Set")], "Shift"),
        "Set": {"Type": "Pass", "Assign": {"x": 1}, "Next": "Shift"},
        "Shift": {"Type": "Pass", "Assign": {"previous": "{% $x %}", "x": 2}, "Next": "End"},
    });
    assert_has(&run_command("check", &states, &[]), "No state on this route assigns it");
    assert_lacks(&run_command("run", &states, &["{}"]), "only in the next state");
}

#[test]
fn an_unknown_target_suggests_the_closest_name() {
    let check = |target| {
        let states = json!({
            "Test": build_choice(&[(build_equality("$.k", "a"), target)], "NotifyUser"),
            "NotifyUser": {"Type": "Succeed"},
            "NotifyUsers": {"Type": "Succeed"},
        });
        run_command("check", &states, &[])
    };
    assert_has(&check("notifyUser"), "did you mean `NotifyUser`?");
    assert_has(&check("Archive"), "no transition leads to `NotifyUsers`");
}

#[test]
fn a_stray_brace_in_a_template_is_reported_but_a_token_is_not() {
    let build_states = |template: &str| {
        let call = format!("States.Format('{template}', $.a)");
        json!({"Build": {"Type": "Pass", "Parameters": {"text.$": call}, "Next": "End"}})
    };
    let rows = [
        ("{0}", "unescaped brace"),
        ("<TEMPLATE>", ""),
        ("MESSAGE_TEMPLATE", ""),
        ("{{env}}/{}", ""),
        ("#{Env}/{}", ""),
        (r#"{{"id": {}}}"#, "unescaped brace"),
    ];
    assert_findings(
        "format-arguments",
        rows.map(|(template, expected)| (build_states(template), expected)),
    );
}

#[test]
fn a_misspelled_result_path_is_described_once_for_all_false_rules() {
    let build_rule = |path| (json!({"Variable": path, "IsPresent": true}), "End");
    let mut states = json!({
        "Call": build_task("s3:headObject", "Test"),
        "Test": build_choice(&["$.lookup.ETag", "$.lookup.ETag", "$.other"].map(build_rule), "End"),
    });
    states["Call"]["ResultPath"] = "$.lokoup".into();
    let output = run_with_results(&states, json!({}), json!({"Call": {"ETag": "a"}}));
    assert_has(&output, "Rules 1 and 2: $.lookup is absent, but the ResultPath of Call");
    assert_eq!(output.matches("but the ResultPath of Call").count(), 1, "{output}");
}
