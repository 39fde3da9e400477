//! The table of AWS's API models, and the findings that compare a machine with it.

use serde_json::{Value, json};
use sfnwhy::value::api_model::{Resource, Service, ShapeKind};
use sfnwhy::value::{Integration, keys};

use crate::support::{TestDirectory, assert_rows, machine};

const SDK: &str = "arn:aws:states:::aws-sdk:";

#[test]
fn each_service_inflates() {
    assert!(Service::list_names().count() > 400);
    for name in Service::list_names() {
        let actions: Vec<_> = Service::find(name).unwrap().list_actions().collect();
        assert!(!actions.is_empty() && actions.is_sorted(), "{name}: {actions:?}");
    }
}

#[test]
fn result_members_have_the_names_that_step_functions_uses() {
    let rows = [
        ("::aws-sdk:rds:createDBInstance", "DbInstance.DbInstanceStatus", true),
        ("::aws-sdk:rds:createDBInstance", "DBInstance", false),
        ("::aws-sdk:s3:putObject", "SsekmsKeyId", true),
        ("::aws-sdk:s3:putObject", "ETag", true),
        ("::aws-sdk:s3:putObject", "SdkHttpMetadata", false),
        ("::aws-sdk:s3:headObject", "Metadata.anyKey", true),
        ("::aws-sdk:dynamodb:getItem", "Item.flag.Bool", true),
        ("::aws-sdk:dynamodb:getItem", "Item.flag.BOOL", true),
        ("eu-west-1:123456789012:aws-sdk:sfn:describeExecution", "Status", true),
        ("::dynamodb:getItem", "Item.flag.Bool", false),
        ("::sqs:sendMessage", "MD5OfMessageBody", true),
        ("::sqs:sendMessage", "SdkHttpMetadata.HttpStatusCode", true),
        ("::glue:startJobRun", "JobName", true),
        ("::glue:startJobRun.sync", "JobRunState", true),
        ("::athena:startQueryExecution.sync", "QueryExecution.Status.State", true),
        ("::states:startExecution.sync", "Output.total", false),
        ("::states:startExecution.sync:2", "Output.total", true),
    ];
    assert_rows(rows, |(name, path, expected)| {
        let arn = format!("arn:aws:states:{name}");
        let shape = Integration::from_resource(&arn, false, false).shape.unwrap();
        let has_path = shape.get_descendant(&keys(path)).is_some();
        (has_path != expected).then(|| format!("{name} has {path}: {has_path}"))
    });
}

#[test]
fn a_callback_or_an_undocumented_result_has_no_shape() {
    let rows = [
        ("aws-sdk:sqs:sendMessage.waitForTaskToken", false),
        ("ecs:runTask.sync", true),
        ("mediaconvert:createJob.sync", false),
        ("aws-sdk:nextyearsservice:getThing", false),
    ];
    assert_rows(rows, |(name, passes_token)| {
        let arn = format!("arn:aws:states:::{name}");
        Integration::from_resource(&arn, passes_token, false).shape.map(|_| name.to_owned())
    });
}

#[test]
fn an_operation_lists_its_errors_and_a_status_its_waiters() {
    let resource = Resource::parse("arn:aws:states:::aws-sdk:rds:createDBSnapshot").unwrap();
    let operation = resource.find_operation().unwrap();
    assert_eq!(operation.service.error_prefix.as_deref(), Some("Rds"));
    assert!(operation.list_errors().any(|name| name == "DbInstanceNotFoundException"));
    let result = resource.find_result_shape().unwrap();
    let status = result.get_descendant(&keys("DbSnapshot.Status")).unwrap();
    assert_eq!(status.kind(), ShapeKind::String);
    assert!(status.waiters()[0].failure.contains(&"failed".into()));
}

/// Adds the states `End` and `Abort`. A state with an expression uses JSONata.
pub(crate) fn build_machine(mut states: Value) -> String {
    for state in states.as_object_mut().unwrap().values_mut() {
        if state.to_string().contains("{%") {
            state["QueryLanguage"] = "JSONata".into();
        }
    }
    for (name, state_type) in [("End", "Succeed"), ("Abort", "Fail")] {
        if states.to_string().contains(&format!(":\"{name}\"")) {
            states[name] = json!({"Type": state_type});
        }
    }
    machine(states)
}

pub(crate) fn build_task(action: &str, next: &str) -> Value {
    json!({"Type": "Task", "Resource": format!("{SDK}{action}"), "Parameters": {}, "Next": next})
}

pub(crate) fn build_choice(rules: &[(Value, &str)], default: &str) -> Value {
    let add_target = |(rule, next): &(Value, &str)| {
        let mut rule = rule.clone();
        rule["Next"] = (*next).into();
        rule
    };
    json!({"Type": "Choice", "Choices": Value::from_iter(rules.iter().map(add_target)), "Default": default})
}

pub(crate) fn build_equality(path: &str, literal: &str) -> Value {
    json!({"Variable": path, "StringEquals": literal})
}

pub(crate) fn build_condition(expression: &str) -> Value {
    json!({"Condition": format!("{{% {} %}}", expression.replace("@", "$states.input"))})
}

/// A Task, then a Choice with one rule.
pub(crate) fn build_test(action: &str, rule: Value) -> Value {
    json!({"Call": build_task(action, "Test"), "Test": build_choice(&[(rule, "End")], "Abort")})
}

/// A loop of a Task, a Choice and the Wait state `Pause`.
pub(crate) fn build_poll(action: &str, rules: &[(Value, &str)], default: &str) -> Value {
    json!({"Call": build_task(action, "Test"), "Test": build_choice(rules, default),
        "Pause": {"Type": "Wait", "Seconds": 5, "Next": "Call"}})
}

/// Each row has the states, and a part of the only finding of `code`, or `""` if there is none.
#[track_caller]
pub(crate) fn assert_findings(code: &str, rows: impl IntoIterator<Item = (Value, &'static str)>) {
    assert_rows(rows, |(states, expected)| {
        let directory = TestDirectory::with(&[("machine.json", &build_machine(states.clone()))]);
        let findings = directory.json(&["check", "machine.json", "--notes"]);
        let findings = findings.as_array().unwrap();
        assert!(findings.iter().all(|finding| finding["severity"] != "error"), "{findings:?}");
        let format_finding = |finding: &Value| {
            ["severity", "message"].map(|key| finding[key].as_str().unwrap()).join(": ")
        };
        let actual: Vec<_> =
            findings.iter().filter(|finding| finding["code"] == code).map(format_finding).collect();
        let is_expected = match &actual[..] {
            [] => expected.is_empty(),
            [text] => !expected.is_empty() && expected.split('…').all(|part| text.contains(part)),
            _ => false,
        };
        (!is_expected).then(|| format!("expected {expected:?}, got {actual:?}: {states}"))
    });
}

#[test]
fn an_unknown_action_is_reported_only_for_a_known_service() {
    let call = |action| json!({"Call": build_task(action, "End")});
    assert_findings(
        "unknown-action",
        [
            (call("rds:describeDbInstances"), "warning…botocore…`describeDBInstances`"),
            (call("rds:describeDBInstances"), ""),
            (call("sqs:sendMessage.waitForTaskToken"), ""),
            (call("nextyearsservice:getThing"), ""),
        ],
    );
}

#[test]
fn an_unknown_member_is_reported_with_the_likely_path() {
    let test_path = |action, path| build_test(action, build_equality(path, "READY"));
    let test_condition = |action, condition| build_test(action, build_condition(condition));
    let mut sync_job = test_path("", "$.JobRun.JobRunState");
    sync_job["Call"]["Resource"] = "arn:aws:states:::glue:startJobRun.sync".into();
    let mut nested_result = test_path("glue:getCrawler", "$.poll.State");
    nested_result["Call"]["ResultPath"] = "$.poll".into();
    let each_object = json!({"Call": build_task("s3:listObjectsV2", "Each"),
        "Each": {"Type": "Map", "ItemsPath": "$.Contents", "End": true, "ItemProcessor": {"StartAt": "Name",
            "States": {"Name": {"Type": "Pass", "InputPath": "$.KEY", "End": true}}}}});
    assert_findings(
        "unknown-member",
        [
            (test_path("glue:getCrawler", "$.Crawler.state"), "warning…`$.Crawler.State`"),
            (nested_result, "`$.poll.Crawler.State`"),
            (sync_job, "`$.JobRunState`"),
            (each_object, "`$.Key`"),
            (test_path("batch:describeJobs", "$.Jobs.Status"), "`$.Jobs[0].Status`"),
            (test_path("sfn:describeExecution", "$.Output.state"), "$.Output is a string"),
            (
                test_condition("glue:getCrawler", "@.State = 'READY'"),
                "`$states.input.Crawler.State`",
            ),
            (test_condition("batch:describeJobs", "@.Jobs.Status = 'FAILED'"), ""),
            (test_condition("glue:getCrawler", "@.Crawler[0].State = 'READY'"), ""),
            (test_path("s3:headObject", "$.Metadata.state"), ""),
            (test_path("sqs:sendMessage.waitForTaskToken", "$.State"), ""),
        ],
    );
}

#[test]
fn a_member_that_another_route_supplies_is_reported_only_where_its_absence_is_certain() {
    let mut erased_argument =
        json!({"Start": build_task("textract:startDocumentAnalysis", "Call")});
    let rules = [(build_equality("$.JobStatus", "IN_PROGRESS"), "Pause")];
    let poll = build_poll("textract:getDocumentAnalysis", &rules, "End");
    erased_argument.as_object_mut().unwrap().extend(poll.as_object().unwrap().clone());
    erased_argument["Call"]["Parameters"] = json!({"JobId.$": "$.JobId"});

    let mut erased_input = erased_argument.clone();
    erased_input.as_object_mut().unwrap().shift_remove("Start");

    // The status may distinguish the two routes.
    let is_complete = build_equality("$.Status", "Completed");
    let mut two_sources = json!({"Start": build_task("bedrock:getModelCopyJob", "Test"),
        "Test": build_choice(&[(is_complete, "Use")], "Call"),
        "Call": build_task("bedrock:getModelImportJob", "Test")});
    two_sources["Use"] = json!({"Type": "Pass", "InputPath": "$.ImportedModelArn", "End": true});

    let mut caught_error = json!({"Call": build_task("glue:getCrawler", "Test"),
        "Test": build_choice(&[(json!({"Variable": "$.Error", "IsPresent": true}), "Report")], "End"),
        "Report": {"Type": "Fail", "CausePath": "$.Cause"}});
    caught_error["Call"]["Catch"] = json!([{"ErrorEquals": ["States.ALL"], "Next": "Test"}]);

    let mut merged = json!({"Call": {"Type": "Task", "Resource": format!("{SDK}glue:getCrawler"),
        "Arguments": {}, "Output": "{% $merge([$states.input, $states.result]) %}", "Next": "Use"}});
    merged["Use"] = json!({"Type": "Pass", "InputPath": "$.Owner", "End": true});
    assert_findings(
        "unknown-member",
        [
            (erased_argument, "$.JobId…give it a ResultPath"),
            (erased_input, "$.JobId"),
            (two_sources, ""),
            (caught_error, ""),
            (merged, ""),
        ],
    );
}

#[test]
fn a_literal_must_have_the_modelled_type() {
    let list = |rule| build_test("s3:listObjectsV2", rule);
    assert_findings(
        "result-type",
        [
            (list(build_equality("$.IsTruncated", "true")), "warning…returns a boolean"),
            (list(build_condition("@.KeyCount > '0'")), "returns a number"),
            (
                build_test(
                    "athena:getQueryExecution",
                    build_equality("$.QueryExecution.Status", "FAILED"),
                ),
                "members: State",
            ),
            (list(build_condition("@.KeyCount > 0")), ""),
            (list(build_condition("@.NextContinuationToken != null")), ""),
            (list(json!({"Variable": "$.Contents[0].LastModified", "NumericGreaterThan": 0})), ""),
        ],
    );
}

#[test]
fn a_literal_must_be_in_the_enum() {
    let describe = |rule| build_test("sfn:describeExecution", rule);
    assert_findings(
        "unknown-enum-value",
        [
            (
                describe(build_equality("$.Status", "Succeeded")),
                "warning…did you mean \"SUCCEEDED\"",
            ),
            (describe(build_condition("@.Status != 'DONE'")), "warning…its values are RUNNING"),
            (
                describe(build_condition("@.Status in ['FAILED', 'TIMEDOUT']")),
                "warning…\"TIMED_OUT\"",
            ),
            (describe(build_condition("@.Status in ['FAILED', 'CRASHED']")), "note"),
            (describe(build_equality("$.Status", "SUCCEEDED")), ""),
            (describe(build_equality("$.Name", "nightly")), ""),
        ],
    );
}

#[test]
fn a_polling_loop_must_end_on_each_terminal_status() {
    let is_state = |state| build_equality("$.QueryExecution.Status.State", state);
    let poll = |rules: &[_], default| build_poll("athena:getQueryExecution", rules, default);
    let succeeded = || (is_state("SUCCEEDED"), "End");
    let mut two_choices = poll(&[succeeded()], "Test again");
    let has_failed = json!({"Or": [is_state("FAILED"), is_state("CANCELLED")]});
    two_choices["Test again"] = build_choice(&[(has_failed, "Abort")], "Pause");
    let mut restart = poll(&[succeeded()], "Pause");
    restart["Pause"] = build_task("athena:startQueryExecution", "Call");
    let deadline = build_condition("$millis() > 1800000000000");
    let has_succeeded = || (build_condition("@.QueryExecution.Status.State = 'SUCCEEDED'"), "End");
    let is_available = (build_equality("$.DbClusters[0].Status", "available"), "End");
    assert_findings(
        "endless-poll",
        [
            (poll(&[succeeded()], "Pause"), "warning…FAILED or CANCELLED"),
            (poll(&[has_succeeded()], "Pause"), "warning…FAILED or CANCELLED"),
            (poll(&[(json!({"Not": is_state("SUCCEEDED")}), "Pause")], "End"), "warning"),
            (
                poll(&[succeeded(), (is_state("FAILED"), "Abort")], "Pause"),
                "warning…status CANCELLED",
            ),
            (build_poll("rds:describeDBClusters", &[is_available], "Pause"), "warning…failed"),
            (poll(&[succeeded(), (is_state("RUNNING"), "Pause")], "Abort"), ""),
            (poll(&[has_succeeded(), (deadline, "Abort")], "Pause"), ""),
            (two_choices, ""),
            (restart, ""),
        ],
    );
}

#[test]
fn a_failure_must_not_take_the_branch_of_success() {
    let is_status = |status| build_equality("$.Status", status);
    let poll = |rules: &[_], default| build_poll("sfn:describeExecution", rules, default);
    let start_then = |poll: Value| {
        let mut states = json!({"Start": build_task("sfn:startExecution", "Call")});
        states.as_object_mut().unwrap().extend(poll.as_object().unwrap().clone());
        states
    };
    let running = || (is_status("RUNNING"), "Pause");
    let mut reported = start_then(poll(&[running()], "Report"));
    reported["Report"] = build_task("sns:publish", "End");
    reported["Report"]["Parameters"] = json!({"Message.$": "$.Status"});
    assert_findings(
        "ignored-failure",
        [
            (start_then(poll(&[running()], "End")), "warning…FAILED, TIMED_OUT or ABORTED"),
            (
                poll(&[running(), (is_status("FAILED"), "Abort")], "End"),
                "warning…is TIMED_OUT or ABORTED",
            ),
            (poll(&[running()], "End"), ""),
            (start_then(poll(&[running(), (is_status("SUCCEEDED"), "End")], "Abort")), ""),
            (reported, ""),
        ],
    );
}

#[test]
fn a_certain_correction_is_in_the_patch() {
    let rows = [
        (build_equality("$.Crawler.Stat", "READY"), "$.Crawler.State"),
        (build_equality("$.Crawler.State", "Ready"), "READY"),
        (build_condition("@.State = 'READY'"), "$states.input.Crawler.State = 'READY'"),
        (build_condition("@.Crawler.State = 'ready'"), "= 'READY'"),
    ];
    assert_rows(rows, |(rule, expected)| {
        let definition = build_machine(build_test("glue:getCrawler", rule));
        let directory = TestDirectory::with(&[("machine.json", &definition)]);
        let patch = directory.run(&["check", "machine.json", "--patch"]).out;
        let is_added = patch.lines().any(|line| line.starts_with('+') && line.contains(expected));
        (!is_added).then(|| format!("expected {expected:?} in {patch}"))
    });
}
