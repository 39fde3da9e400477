//! The claims, suggestions, fixes and severities of the findings about integrations.

use serde_json::{Value, json};
use sfnwhy::text::find_closest;

use crate::api_models::{
    assert_findings, build_choice, build_condition, build_equality, build_machine, build_poll,
    build_task, build_test,
};
use crate::support::{TestDirectory, assert_has, assert_rows};

/// Makes `first` the start state, before `states`.
fn prepend_state(first: Value, states: Value) -> Value {
    let mut joined = json!({"First": first});
    joined.as_object_mut().unwrap().extend(states.as_object().unwrap().clone());
    joined
}

fn build_catch(action: &str, error: &str) -> Value {
    let mut task = build_task(action, "End");
    task["Catch"] = json!([{"ErrorEquals": [error], "Next": "Abort"}]);
    json!({"Call": task})
}

fn build_jsonata_task(resource: &str, next: &str) -> Value {
    json!({"Type": "Task", "QueryLanguage": "JSONata", "Resource": format!("arn:aws:states:::{resource}"),
        "Arguments": {}, "Next": next})
}

fn run_check(states: Value, options: &[&str]) -> String {
    let directory = TestDirectory::with(&[("machine.json", &build_machine(states))]);
    directory.run(&[&["check", "machine.json"], options].concat()).out
}

#[test]
fn an_unknown_error_names_the_modelled_error() {
    assert_findings(
        "unknown-error",
        [
            (
                build_catch("rds:describeDBSnapshots", "Rds.DBSnapshotNotFoundFault"),
                "write `Rds.DbSnapshotNotFoundException`",
            ),
            (
                build_catch("dynamodb:scan", "DynamoDb.InternalServerError"),
                "write `DynamoDb.InternalServerErrorException`",
            ),
            (
                build_catch("glue:getJob", "Glue.CrawlerRunning"),
                "`Glue.CrawlerRunningException`…only for other actions…`Glue.EntityNotFoundException`",
            ),
            (
                build_catch("iam:createRole", "Iam.EntityExists"),
                "can raise `Iam.EntityAlreadyExistsException`",
            ),
            (
                build_catch("glue:getJob", "Glue.EntityFound"),
                "this action does not have…`Glue.InvalidInputException`",
            ),
        ],
    );
}

#[test]
fn an_error_of_an_inner_fail_state_is_not_reported() {
    let build_parallel = |raised| {
        json!({"Both": {"Type": "Parallel", "Next": "End",
        "Branches": [{"StartAt": "Raise", "States": {"Raise": {"Type": "Fail", "Error": raised}}}],
        "Catch": [{"ErrorEquals": ["Stages.Timeout"], "Next": "Abort"}]}})
    };
    assert_findings(
        "unknown-error",
        [(build_parallel("Stages.Timeout"), ""), (build_parallel("Other"), "warning")],
    );
}

#[test]
fn an_ambiguous_correction_is_not_in_the_patch() {
    let mut argument = json!({"Call": build_task("glue:getJob", "Delete"), "Delete": build_task("glue:deleteCrawler", "End")});
    argument["Delete"]["Parameters"] = json!({"Name.$": "$.Name"});
    let initializer = json!({"Type": "Pass", "Result": {"State": "NEW"}, "Next": "Call"});
    let overwritten =
        prepend_state(initializer, build_test("glue:getCrawler", build_equality("$.State", "NEW")));
    let instance_type = build_equality("$.Reservations[0].Instances[0].InstanceType", "c9q.xlarge");
    let rows = [
        (argument, "give it a ResultPath"),
        (overwritten, "the input, which has $.State"),
        (build_test("ec2:describeInstances", instance_type), "unknown-enum-value"),
        (
            build_test("glue:getJobs", json!({"Variable": "$.Error.NextToken", "IsPresent": true})),
            "`$.NextToken`",
        ),
        (build_catch("lambda:invoke", "Stages.Timeout"), "`States.Timeout`"),
    ];
    for (states, expected) in rows {
        assert_has(&run_check(states.clone(), &[]), expected);
        assert_eq!(run_check(states, &["--patch"]), "");
    }
}

#[test]
fn a_member_fix_edits_only_the_field_that_reads_the_result() {
    let mut task = build_task("glue:getJob", "End");
    task["Parameters"] = json!({"JobName.$": "$.Name"});
    task["ResultSelector"] = json!({"job.$": "$.Name"});
    let patch = run_check(json!({"Call": task}), &["--patch"]);
    let added = patch.lines().filter(|line| line.starts_with('+')).collect::<String>();
    assert_has(&added, "$.Job.Name");
    assert_eq!(added.matches("$.Job.Name").count(), 1, "{patch}");
}

#[test]
fn an_unknown_member_gets_the_modelled_spelling() {
    let test_path = |action, path| build_test(action, build_equality(path, "x"));
    let clusters = test_path("rds:describeDBClusters", "$.DBClusters[0].DBClusterArn");
    assert_has(&run_check(clusters, &["--patch"]), "$.DbClusters[0].DbClusterArn");
    assert_findings(
        "unknown-member",
        [
            (test_path("s3:listObjectVersions", "$.NextIdMarker"), "`NextVersionIdMarker`"),
            (
                test_path("s3:getObject", "$.Body.total"),
                "warning…$.Body is a string…States.StringToJson",
            ),
        ],
    );
}

#[test]
fn a_suggestion_is_never_an_antonym() {
    let rows = [
        ("UNHEALTHY", "HEALTHY", false),
        ("associateAddress", "disassociateAddress", false),
        ("deregisterTarget", "registerTargets", false),
        ("UPDATE_INCOMPLETE", "UPDATE_COMPLETE", false),
        ("enableAlarmActions", "disableAlarmActions", false),
        ("stopInstance", "startInstance", false),
        ("escribeTable", "describeTable", true),
        ("UPDATE_RUNNG", "UPDATE_RUNNING", true),
        ("INACTVE", "INACTIVE", true),
    ];
    assert_rows(rows, |(written, known, expected)| {
        (find_closest(written, [known]).is_some() != expected)
            .then(|| format!("{written}, {known}"))
    });
}

#[test]
fn a_status_without_an_enum_is_compared_with_its_waiters() {
    let test_status = |status| {
        build_test("rds:describeDBClusters", build_equality("$.DbClusters[0].Status", status))
    };
    assert_findings(
        "unknown-enum-value",
        [
            (test_status("AVAILABLE"), "warning…did you mean \"available\""),
            (test_status("available"), ""),
            (test_status("backing-up"), ""),
        ],
    );
}

#[test]
fn an_ignored_failure_is_a_warning_only_for_a_job_that_the_machine_starts() {
    let is_running = (build_equality("$.Status", "RUNNING"), "Pause");
    let poll = |next| build_poll("sfn:describeExecution", std::slice::from_ref(&is_running), next);
    let mut mutex = poll("Start");
    mutex["Start"] = build_task("sfn:startExecution", "End");
    let mut stopped = prepend_state(build_task("sfn:startExecution", "Stop"), poll("End"));
    stopped["Stop"] = build_task("sfn:stopExecution", "Call");
    let inner_start = json!({"Type": "Parallel", "Next": "Call", "Branches": [{"StartAt": "Start", "States": {
        "Start": {"Type": "Task", "Resource": "arn:aws:states:::states:startExecution", "Parameters": {}, "End": true}}}]});
    assert_findings(
        "ignored-failure",
        [
            (mutex, "note…if the job's outcome matters"),
            (stopped, "note"),
            (prepend_state(inner_start, poll("End")), "warning"),
        ],
    );
}

#[test]
fn a_poll_handles_each_status_of_its_job() {
    let is_status = |status| build_equality("$.JobStatus", status);
    let rules = [(is_status("SUCCEEDED"), "End"), (is_status("FAILED"), "Abort")];
    let partial = build_poll("textract:getExpenseAnalysis", &rules, "Pause");
    let endings = ["SUCCEEDED", "FAILED", "STOPPED", "TIMEOUT", "ERROR"];
    let rules = endings.map(|status| {
        (
            build_equality("$.JobRun.JobRunState", status),
            if status == "SUCCEEDED" { "End" } else { "Abort" },
        )
    });
    let expired = build_poll("glue:getJobRun", &rules, "Pause");
    assert_findings(
        "endless-poll",
        [(partial, "warning…PARTIAL_SUCCESS"), (expired, "note…EXPIRED")],
    );
    let is_status = |status| build_equality("$.TranscriptionJob.TranscriptionJobStatus", status);
    let poll = |status| {
        let rules = [
            (is_status("IN_PROGRESS"), "Pause"),
            (is_status(status), "Pause"),
            (is_status("FAILED"), "Abort"),
        ];
        build_poll("transcribe:getTranscriptionJob", &rules, "End")
    };
    assert_findings(
        "ignored-failure",
        [(poll("IN_PROGRESS"), "warning…is QUEUED…has not ended"), (poll("QUEUED"), "")],
    );
}

#[test]
fn a_missing_default_names_the_enum_values_that_reach_it() {
    let is_state = |state| build_equality("$.Crawler.State", state);
    let mut direct = build_test("glue:getCrawler", is_state("READY"));
    direct["Test"].as_object_mut().unwrap().shift_remove("Default");
    let filter = |rule| {
        let mut states = direct.clone();
        states["Call"]["Next"] = "Filter".into();
        states["Filter"] = build_choice(&[(rule, "Abort")], "Test");
        states
    };
    let mut misspelled = direct.clone();
    misspelled["Test"]["Choices"][0]["StringEquals"] = "Ready".into();
    assert_findings(
        "no-default",
        [
            (misspelled, ""),
            (filter(is_state("RUNNING")), "warning…is STOPPING (API"),
            (filter(json!({"Or": [is_state("RUNNING"), is_state("STOPPING")]})), "note"),
            (direct, "warning…is RUNNING or STOPPING"),
        ],
    );
}

#[test]
fn a_constant_condition_is_a_note() {
    let choose = |conditions: &[&str]| {
        let rules: Vec<_> = conditions.iter().map(|text| (build_condition(text), "End")).collect();
        json!({"Test": build_choice(&rules, "Abort")})
    };
    assert_findings(
        "dead-rule",
        [
            (choose(&["false"]), "note…constant `false`"),
            (choose(&["false and @.n = 1"]), "note…constant `false`"),
            (choose(&["true", "@.n = 1"]), "note…constant `true`"),
            (choose(&["@.n = 2 and @.n = 1"]), "warning…contradicts itself"),
        ],
    );
}

#[test]
fn a_numeric_test_of_a_string_names_the_conversion() {
    let get_item = |rule| build_test("dynamodb:getItem", rule);
    assert_findings(
        "dead-rule",
        [
            (
                get_item(json!({"Variable": "$.Item.age.N", "NumericLessThan": 18})),
                "States.StringToJson",
            ),
            (get_item(build_condition("@.Item.age.N < 18")), "$number()"),
        ],
    );
}

#[test]
fn a_projection_is_reported_where_an_array_is_required() {
    let pass_ids = |name: &str, expression: &str| {
        let mut states = json!({"Call": build_jsonata_task("aws-sdk:ec2:describeVolumes", "Use"),
            "Use": build_jsonata_task("aws-sdk:ec2:describeVolumeStatus", "End")});
        states["Call"]["Assign"] = json!({"ids": format!("{{% {expression} %}}")});
        states["Use"]["Arguments"][name] = "{% $ids %}".into();
        states
    };
    let iterate = |items: &str| {
        json!({"Call": build_jsonata_task("aws-sdk:ec2:describeVolumes", "Each"),
        "Each": {"Type": "Map", "Items": format!("{{% {items} %}}"), "End": true,
            "ItemProcessor": {"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}}}})
    };
    assert_findings(
        "singleton-sequence",
        [
            (pass_ids("VolumeIds", "$states.result.Volumes.VolumeId"), "warning…VolumeIds gets"),
            (pass_ids("VolumeId", "$states.result.Volumes.VolumeId"), ""),
            (pass_ids("VolumeIds", "[$states.result.Volumes.VolumeId]"), ""),
            (pass_ids("VolumeIds", "$states.result.Volumes.VolumeId[]"), ""),
            (pass_ids("VolumeIds", "$states.result.Volumes[].VolumeId"), ""),
            (iterate("$states.input.Volumes.VolumeId"), "warning…Items gets"),
            (iterate("$states.input.Volumes.Attachments"), ""),
            (iterate("$states.input.Volumes"), ""),
            (iterate("$map($states.input.Volumes, $string)[]"), ""),
        ],
    );
}

#[test]
fn the_fix_of_a_sequence_keeps_a_single_item_that_is_an_array() {
    let states = json!({"Copy": {"Type": "Pass", "End": true,
        "Output": "{% $map($states.input, function($row) { $row }) %}"}});
    let patch = run_check(states, &["--patch"]);
    let added = patch.lines().find_map(|line| line.strip_prefix("+{")).unwrap();
    let directory = TestDirectory::with(&[("fixed.json", &format!("{{{added}"))]);
    assert_eq!(directory.json(&["run", "fixed.json", "[[1, 2]]"])["output"], json!([[1, 2]]));
}

#[test]
fn an_action_of_another_integration_is_reported() {
    let call = |resource| json!({"Call": build_jsonata_task(resource, "End")});
    assert_findings(
        "unknown-action",
        [
            (call("aws-sdk:events:putRule"), "warning…`aws-sdk:eventbridge:putRule`"),
            (call("dynamodb:scan"), "warning…`aws-sdk:dynamodb:scan`"),
            (call("glue:startWorkflowRun.sync"), "`aws-sdk:glue:startWorkflowRun`, and poll"),
            (call("glue:startJobRun.sync"), ""),
            (call("bedrock:invokeModel"), ""),
        ],
    );
}

#[test]
fn a_heartbeat_must_be_shorter_than_the_timeout() {
    let call = |heartbeat: u32| {
        let mut task = build_task("sqs:sendMessage.waitForTaskToken", "End");
        task["TimeoutSeconds"] = 60.into();
        task["HeartbeatSeconds"] = heartbeat.into();
        json!({"Call": task})
    };
    assert_findings(
        "unused-heartbeat",
        [(call(61), "warning"), (call(60), "note"), (call(59), "")],
    );
}

#[test]
fn the_help_suits_the_language_and_the_integration() {
    let mut caught = json!({"Call": build_jsonata_task("lambda:invoke", "End"),
        "Use": {"Type": "Pass", "Output": "{% $states.input.order %}", "End": true}});
    caught["Call"]["Catch"] = json!([{"ErrorEquals": ["States.ALL"], "Next": "Use"}]);
    let mut child = build_test("", build_equality("$.Output.state", "done"));
    child["Call"]["Resource"] = "arn:aws:states:::states:startExecution.sync".into();
    assert_findings(
        "absent-path",
        [
            (caught, "(no Output…an Output or an Assign"),
            (child, "whose Output is a string…startExecution.sync:2"),
        ],
    );
    let object_items = json!({"Build": {"Type": "Pass", "Result": {"a": 1}, "Next": "Each"},
        "Each": {"Type": "Map", "End": true, "ItemProcessor": {"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}}}});
    assert_findings("type-mismatch", [(object_items, "inline Map…DISTRIBUTED")]);
}

#[test]
fn a_trailing_comma_is_named() {
    let rows = [
        ("{'a': 1, }", "a trailing comma before `}`"),
        ("[1,]", "a trailing comma before `]`"),
        ("$count(1,)", "a trailing comma before `)`"),
        ("(1 +)", "no operand before `)`"),
    ];
    for (expression, expected) in rows {
        let states = json!({"Build": {"Type": "Pass", "Output": format!("{{% {expression} %}}"), "End": true}});
        assert_has(&run_check(states, &[]), expected);
    }
}

#[test]
fn a_terraform_template_that_mentions_a_keyword_is_patched() {
    let mut states = build_catch("s3:getObject", "S3.NoSuchKey");
    states["Call"]["Comment"] = "Keys are case-sensitive".into();
    let module = r#"resource "aws_sfn_state_machine" "m" { definition = file("m.tftpl.json") }"#;
    let directory =
        TestDirectory::with(&[("main.tf", module), ("m.tftpl.json", &build_machine(states))]);
    assert_has(&directory.run(&["check", ".", "--patch"]).out, "S3.NoSuchKeyException");
}

#[test]
fn a_name_that_a_fail_state_may_compute_is_not_patched() {
    let branch =
        json!({"StartAt": "Raise", "States": {"Raise": {"Type": "Fail", "ErrorPath": "$.name"}}});
    let catcher = json!({"ErrorEquals": ["States.TimeOut"], "Next": "Abort"});
    let states = json!({"Both": {"Type": "Parallel", "Branches": [branch], "Catch": [catcher], "Next": "End"}});
    assert_has(&run_check(states.clone(), &[]), "unknown-error");
    assert_eq!(run_check(states, &["--patch"]), "");
}

#[test]
fn an_unknown_result_is_blamed_on_its_result_path_and_its_readers_are_not_rewritten() {
    let states = json!({
        "Mark": {"Type": "Task", "Resource": "${Mark}", "InputPath": "$.entity", "Next": "List"},
        "List": {"Type": "Task", "Resource": "${List}", "Parameters": {"id.$": "$.id"}, "ResultPath": "$.jobs", "Next": "Each"},
        "Each": {"Type": "Map", "ItemsPath": "$.jobs", "Next": "Close",
            "Iterator": {"StartAt": "Skip", "States": {"Skip": {"Type": "Succeed"}}}},
        "Close": {"Type": "Task", "Resource": "${Mark}", "InputPath": "$.entity", "Retry": [], "Next": "End",
            "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Abort"}]},
    });
    let output = run_check(states, &[]);
    assert_has(&output, "$.entity is absent");
    assert!(!output.contains("OutputPath") && !output.contains("$.markResult.id"), "{output}");
}

#[test]
fn the_error_of_a_child_execution_does_not_reach_its_parent_by_name() {
    let build_parent = |suffix: &str, errors: &[&str], input: Value| {
        json!({"Call": {"Type": "Task", "Next": "End", "Parameters": {"Input": input},
            "Resource": format!("arn:aws:states:::states:startExecution{suffix}"),
            "Catch": [{"ErrorEquals": errors, "Next": "Abort"}]}})
    };
    let expected = "warning…a failed child execution raises `States.TaskFailed`";
    let token = json!({"token.$": "$$.Task.Token"});
    assert_findings(
        "unknown-error",
        [
            (build_parent(".sync", &["CardDeclined"], json!({})), expected),
            (build_parent(".sync:2", &["StepFunctions.ExecutionFailed"], json!({})), expected),
            (build_parent(".sync:2", &["CardDeclined", "States.TaskFailed"], json!({})), ""),
            (build_parent(".sync:2", &["StepFunctions.ThrottlingException"], json!({})), ""),
            (build_parent(".sync:2", &["CardDeclined"], token.clone()), ""),
            (build_parent(".waitForTaskToken", &["CardDeclined"], token), ""),
        ],
    );
}

#[test]
fn an_unknown_field_is_not_renamed_to_a_field_that_is_present() {
    let comment_help = "only as one `Comment` string; move the text there";
    for (fields, expected_help, has_patch) in [
        (json!({"_comment": "a"}), comment_help, true),
        (json!({"_comment": "a", "Comment": "b"}), comment_help, false),
        (json!({"_comment_2": "a", "Comment": "b"}), comment_help, false),
        (json!({"//": "a"}), comment_help, false),
        (json!({"comment": "a"}), "did you mean `Comment`?", true),
        (json!({"Resutl": 1, "Result": 2}), "it already has `Result`", false),
    ] {
        let mut states = json!({"Start": fields});
        states["Start"]["Type"] = "Pass".into();
        states["Start"]["End"] = true.into();
        assert_has(&run_check(states.clone(), &[]), expected_help);
        assert_eq!(!run_check(states, &["--patch"]).is_empty(), has_patch, "{fields}");
    }
}
