//! `check` reports the fields that AWS rejects, and the error names that a state cannot raise.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, machine};

/// Returns a machine of one state of `state_type`, whose required fields `fields` extends.
fn build_machine(state_type: &str, fields: &Value) -> String {
    let mut state = match state_type {
        "Task" => json!({"Resource": "arn:aws:states:::lambda:invoke", "End": true}),
        "Map" => json!({"ItemProcessor": build_body(json!({"Mode": "INLINE"})), "End": true}),
        "DistributedMap" => {
            let config = json!({"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"});
            json!({"ItemProcessor": build_body(config), "End": true})
        }
        "Fail" | "Succeed" => json!({}),
        _ => json!({"End": true}),
    };
    state["Type"] = state_type.trim_start_matches("Distributed").into();
    state.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    machine(json!({"Subject": state}))
}

fn build_body(config: Value) -> Value {
    json!({"ProcessorConfig": config, "StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}})
}

/// Returns `severity code: message` for each error and warning, one on each line.
fn format_findings(definition: &str) -> String {
    let findings =
        TestDirectory::with(&[("machine.yaml", definition)]).json(&["check", "machine.yaml"]);
    let reported = findings.as_array().unwrap().iter().filter(|found| found["severity"] != "note");
    let lines = reported.map(|finding| {
        let [severity, code, message] =
            ["severity", "code", "message"].map(|key| finding[key].as_str().unwrap());
        format!("{severity} {code}: {message}")
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Asserts that each definition has one finding that contains `expected`, or none if that is empty.
#[track_caller]
fn assert_findings<'e>(rows: impl IntoIterator<Item = (String, &'e str)>) {
    assert_rows(rows, |(definition, expected)| {
        let actual = format_findings(&definition);
        let matches = actual.contains(expected)
            && actual.lines().count() == usize::from(!expected.is_empty());
        (!matches).then(|| format!("expected {expected:?}, got {actual:?}: {definition}"))
    });
}

fn build_retry(key: &str, value: Value) -> Value {
    json!({"Retry": [{"ErrorEquals": ["Declined"], key: value}]})
}

#[test]
fn each_invalid_field_is_one_error() {
    let all = json!({"ErrorEquals": ["States.ALL"]});
    #[rustfmt::skip]
    let rows = [
        ("Task", json!({"Resultpath": "$.a"}), "error unknown-field: a Task state cannot have"),
        ("Pass", json!({"Retry": []}), "error unknown-field"),
        ("Fail", json!({"InputPath": "$.a"}), "error unknown-field"),
        ("Succeed", json!({"End": true}), "error unknown-field"),
        ("Task", build_retry("Attempts", json!(1)), "a retrier cannot have `Attempts`"),
        ("Task", build_retry("BackoffRate", json!(0.9)), "a number of at least 1, not 0.9"),
        ("Task", build_retry("MaxAttempts", json!("3")), "error invalid-value"),
        ("Task", build_retry("MaxAttempts", json!(1.5)), "error invalid-value"),
        ("Task", build_retry("JitterStrategy", json!("full")), "one of FULL, NONE"),
        ("Task", build_retry("ErrorEquals", json!([])), "error empty-list"),
        ("Task", build_retry("ErrorEquals", json!([5])), "each item of ErrorEquals"),
        ("Task", build_retry("ErrorEquals", json!(["A", "States.ALL"])), "the only name"),
        ("Task", json!({"Retry": [all, {"ErrorEquals": ["A"]}]}), "the last item of Retry"),
        ("Task", json!({"Retry": all}), "Retry must be an array"),
        ("Task", json!({"Catch": [all]}), "error missing-field: a catcher needs Next"),
        ("Task", json!({"TimeoutSeconds": 0}), "error invalid-value"),
        ("Task", json!({"TimeoutSeconds": "{% 1 %}"}), "error invalid-value"),
        ("Task", json!({"TimeoutSeconds": 1, "TimeoutSecondsPath": "$.a"}), "error conflicting"),
        ("Task", json!({"Resource": "$.arn"}), "error invalid-value"),
        ("Task", json!({"Resource": "arn:aws:states:::aws-sdk:s3:getObject.sync"}), "error invalid-value"),
        ("Task", json!({"Resource": "arn:aws:states:::dynamodb:putItem.waitForTaskToken"}), "`dynamodb` does not support `.waitForTaskToken`"),
        ("Task", json!({"Resource": "arn:aws:states:::glue:startJobRun.waitForTaskToken"}), "use `.sync` if the action starts a job"),
        ("Task", json!({"Resource": "arn:${AWS::Partition}:states:::sqs:sendMessage.sync"}), "`sqs` does not support `.sync`"),
        ("Task", json!({"Arguments": {}}), "error mixed-languages"),
        ("Task", json!({"ResultPath": "result"}), "error invalid-path"),
        ("Pass", json!({"Parameters": {"a": {"b": 1, "b.$": "$"}}}), "`b` and `b.$` exclude"),
        ("Pass", json!({"Parameters": {"a.$": "States.Array(States.UUID(1))"}}), "takes 0 arguments"),
        ("Pass", json!({"Parameters": {"a.$": " States.UUID()"}}), "start with white space"),
        ("Map", json!({"ItemSelector": "$.a"}), "ItemSelector must be an object"),
        ("Wait", json!({"Seconds": 1, "TimestampPath": "$.a"}), "error conflicting-fields"),
        ("Wait", json!({"Timestamp": "2030-01-01"}), "RFC 3339"),
        ("Wait", json!({"SecondsPath": "$.a[*]"}), "the path of one value"),
        ("Wait", json!({"SecondsPath": "seconds"}), "error invalid-path"),
        ("Map", json!({"MaxConcurrencyPath": "$$.Execution.Input.limit"}), ""),
        ("Map", json!({"Items": [1]}), "error mixed-languages"),
        ("Map", json!({"ItemsPath": "States.Array(1)"}), "ItemsPath must be a path"),
        ("Map", json!({"ItemBatcher": {"MaxItemsPerBatch": 2}}), "always fails with States.Runtime"),
        ("Map", json!({"ItemProcessor": build_body(json!({"Mode": "DISTRIBUTED"}))}), "needs ExecutionType"),
        ("DistributedMap", json!({"Label": "two words"}), "error invalid-value"),
        ("DistributedMap", json!({"ToleratedFailurePercentage": 100.5}), "from 0 to 100"),
        ("DistributedMap", json!({"ItemReader": {}}), "an ItemReader needs Resource"),
        ("DistributedMap", json!({"ResultWriter": {"WriterConfig": {"OutputType": "CSV"}}}), "JSON, JSONL"),
    ];
    assert_findings(rows.map(|(kind, fields, expected)| (build_machine(kind, &fields), expected)));
}

#[test]
fn boundary_values_expressions_and_placeholders_are_valid() {
    let rows = [
        ("Task", build_retry("BackoffRate", json!(1))),
        ("Task", build_retry("MaxAttempts", json!(0))),
        ("Task", build_retry("MaxAttempts", json!("${Attempts}"))),
        ("Task", build_retry("JitterStrategy", json!("{{ jitter }}"))),
        ("Task", json!({"Retry": "${Retriers}", "TimeoutSeconds": {"Ref": "Timeout"}})),
        ("Task", json!({"QueryLanguage": "JSONata", "TimeoutSeconds": "{% 1 %}"})),
        ("Task", json!({"Resource": "arn:aws:states:::states:startExecution.sync:2"})),
        ("Task", json!({"Resource": "arn:aws:states:::aws-sdk:dynamodb:putItem.waitForTaskToken"})),
        ("Task", json!({"Resource": "arn:aws:states:::ecs:runTask.waitForTaskToken"})),
        ("Task", json!({"Resource": "arn:aws:states:::${Service}:call.waitForTaskToken"})),
        ("Task", json!({"Resource": "arn:aws:states:::newservice:startJob.sync"})),
        ("Pass", json!({"Result": {"b": 1, "b.$": 2}})),
        ("Wait", json!({"Seconds": 0})),
        ("Wait", json!({"Seconds": "POLL_SECONDS"})),
        ("Map", json!({"QueryLanguage": "JSONata", "ItemSelector": 1})),
        ("Wait", json!({"SecondsPath": "$['a:b']"})),
        ("Fail", json!({"CausePath": "States.Format('{}', $.a)"})),
        ("DistributedMap", json!({"ToleratedFailurePercentage": 100, "MaxConcurrency": 0})),
        ("DistributedMap", json!({"ResultWriter": {"WriterConfig": {"OutputType": "JSONL"}}})),
    ];
    assert_findings(rows.map(|(state_type, fields)| (build_machine(state_type, &fields), "")));
}

#[test]
fn machine_fields_labels_and_workflow_type_are_validated() {
    let yaml = |machine_fields: &str| {
        format!("{machine_fields}\nStartAt: A\nStates: {{A: {{Type: Wait, Seconds: 5, End: yes}}}}")
    };
    let template = |machine_type: &str| {
        let fields = json!({"Resource": "arn:aws:states:::sqs:sendMessage.waitForTaskToken"});
        let definition = build_machine("Task", &fields);
        let properties = json!({"StateMachineType": machine_type, "DefinitionString": definition});
        let resource =
            json!({"Type": "AWS::StepFunctions::StateMachine", "Properties": properties});
        json!({"Resources": {"Orders": resource}}).to_string()
    };
    let build_map = |item: &str, next: &str| {
        let body = json!({"StartAt": item, "States": {item: {"Type": "Succeed"}}});
        json!({"Type": "Map", "Label": "Rows", "ItemProcessor": body, "Next": next})
    };
    let maps =
        json!({"A": build_map("X", "B"), "B": build_map("Y", "C"), "C": {"Type": "Succeed"}});
    assert_findings([
        (yaml("Version: 1.0"), ""),
        (yaml("Timeout: 5"), "a state machine cannot have `Timeout`"),
        (yaml("TimeoutSeconds: -1"), "error invalid-value"),
        (template("STANDARD"), ""),
        (template("EXPRESS"), "error unsupported-in-express"),
        (machine(maps), "already has the Label `Rows`"),
    ]);
}

#[test]
fn a_schema_violation_does_not_stop_a_run() {
    let definition = build_machine("Pass", &json!({"Result": "finished", "Retry": [], "Bogus": 1}));
    let directory = TestDirectory::with(&[("machine.json", &definition), ("input.json", "{}")]);
    let run = directory.run(&["run", "machine.json", "input.json"]);
    assert_eq!(run.code, 0, "{}", run.err);
    assert_has(&run.out, "finished");
}

#[test]
fn an_error_name_is_reported_only_if_the_task_cannot_raise_it() {
    const SDK: &str = "aws-sdk:dynamodb:putItem";
    #[rustfmt::skip]
    let rows: [(&str, &[&str], &str); _] = [
        (SDK, &["DynamoDb.ConditionalCheckFailedException"], ""),
        (SDK, &["DynamoDb.DynamoDbException", "DynamoDb.SdkClientException"], ""),
        (SDK, &["DynamoDB.ConditionalCheckFailedException"], "named `DynamoDb.Conditional"),
        (SDK, &["ConditionalCheckFailedException"], "named `DynamoDb.Conditional"),
        (SDK, &["DynamoDb.RequestLimitExceeded", "States.Timeout"], "LimitExceededException`"),
        (SDK, &["DynamoDB.AmazonDynamoDBException"], "named `DynamoDb.DynamoDbException`"),
        (SDK, &["DynamoDb.Busy"], "does not have in botocore"),
        (SDK, &["DynamoDb.Busy", "DynamoDb.DynamoDbException"], ""),
        (SDK, &["DynamoDb.RequestLimitExceeded", "DynamoDb.RequestLimitExceededException"], ""),
        (SDK, &["DynamoDb.*"], "not a wildcard"),
        (SDK, &["${ErrorName}"], ""),
        ("dynamodb:putItem", &["DynamoDb.ConditionalCheckFailedException"], "named `DynamoDB.Cond"),
        ("dynamodb:putItem", &["DynamoDB.AmazonDynamoDBException"], ""),
        ("aws-sdk:sqs:sendMessage.waitForTaskToken", &["Rejected", "RequestThrottled"], ""),
        ("aws-sdk:newservice:getItem", &["NewService.Busy"], ""),
        ("lambda:invoke", &["Declined", "ServiceException", "Billing.ServiceException"], ""),
        ("lambda:invoke", &["Lambda.AWSLambdaException", "Lambda.Unknown"], ""),
        ("states:startExecution", &["Lambda.SdkClientException"], ""),
        ("states:startExecution", &["Sfn.ExecutionAlreadyExistsException"], "named `StepFunctions."),
        ("lambda:invoke", &["Sandbox.Timeout"], "named `Sandbox.Timedout`"),
        ("lambda:invoke", &["Lambda.TooManyRequests"], "named `Lambda.TooManyRequestsException`"),
        ("lambda:invoke", &["States.Task"], "named `States.TaskFailed`"),
        ("lambda:invoke", &["states.All"], "named `States.ALL`"),
        ("lambda:invoke", &["States.Throttled"], "warning unknown-error"),
        ("http:invoke", &["States.Http.StatusCode.503"], ""),
    ];
    assert_findings(rows.map(|(action, names, expected)| {
        let resource = format!("arn:aws:states:::{action}");
        let fields = json!({"Resource": resource, "Retry": [{"ErrorEquals": names}]});
        (build_machine("Task", &fields), expected)
    }));
}

#[test]
fn a_query_language_inside_states_is_one_finding() {
    let definition = machine(json!({
        "Greet": {"Type": "Pass", "Output": "{% $states.input.name %}", "End": true},
        "QueryLanguage": "JSONata",
    }));
    assert_eq!(
        format_findings(&definition).trim_end(),
        "error invalid-type: `QueryLanguage` is inside `States`, where every member must be a state; \
         move it to the top level of the definition, beside `States`"
    );
}
