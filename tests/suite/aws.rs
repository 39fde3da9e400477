//! Fetching an execution by its ARN, with a stand-in for the `aws` program.
#![cfg(unix)]

mod children;
mod machines;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{PROGRAM, TestDirectory, assert_has, assert_rows};

const ARN: &str = "arn:aws:states:eu-west-1:123456789012:execution:export:run-7";

/// The program, with only the stand-in of `directory` on its PATH.
fn create_command(directory: &TestDirectory) -> Command {
    let mut command = Command::new(PROGRAM);
    command.current_dir(directory.path(""));
    command.env("PATH", directory.path("bin")).env("TMPDIR", directory.path("missing"));
    command
}

/// What the program says, and its exit code, where `script` is the `aws` on the PATH.
fn with_aws(directory: &TestDirectory, script: Option<&str>, arguments: &[&str]) -> (String, i32) {
    if let Some(script) = script {
        // The shell takes the first argument, `stepfunctions`, for the script to run.
        directory.write("stepfunctions", script);
        directory.write("bin/.keep", "");
        std::os::unix::fs::symlink("/bin/sh", directory.path("bin/aws")).unwrap();
    }
    let output = create_command(directory).args(arguments).output().unwrap();
    (
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        output.status.code().unwrap(),
    )
}

#[test]
fn an_arn_brings_the_history_and_the_definition_that_ran() {
    let directory = TestDirectory::with_samples();
    let described = json!({"name": "export", "stateMachineArn": "arn", "definition": directory.read("samples/export/export.asl.json")});
    directory.write("describe-state-machine-for-execution", described.to_string());
    directory.write("get-execution-history", directory.read("samples/export/history.json"));
    let script = r#"echo "$@" >> calls; /bin/cat "$1""#;
    let (said, code) = with_aws(&directory, Some(script), &["replay", ARN, "--profile", "on call"]);
    assert_has(&said, "5 Choice visits, all as recorded");
    assert_eq!(code, 0);
    let options =
        format!("--execution-arn {ARN} --region eu-west-1 --output json --profile on call");
    assert_eq!(
        directory.read("calls"),
        format!(
            "describe-state-machine-for-execution {options}\nget-execution-history {options}\n"
        )
    );
}

#[test]
fn each_obstacle_gets_its_way_out() {
    let rows = [
        (None, ARN, "install the AWS CLI"),
        (Some("exit 0"), ARN, "printed nothing"),
        (Some("echo 'Token has expired and refresh failed' >&2; exit 255"), ARN, "aws sso login"),
        (None, "arn:aws:states:eu-west-1:1:express:export:a:b", "CloudWatch Logs"),
        (None, "arn:aws:states:eu-west-1:1:mapRun:export/Each:a", "list-executions"),
    ];
    assert_rows(rows, |(script, arn, expected)| {
        let (said, code) = with_aws(&TestDirectory::with(&[]), script, &["replay", arn]);
        (code != 2 || !said.contains(expected)).then_some(said)
    });
}

#[test]
fn a_failure_is_classified_by_its_error_code() {
    let rows = [
        ("ExecutionDoesNotExist", "check the ARN"),
        ("AccessDeniedException", "it needs states:GetExecutionHistory"),
        ("ExpiredTokenException", "log in again"),
        ("StateMachineTypeNotSupported", "an Express workflow"),
    ];
    assert_rows(rows, |(code, expected_help)| {
        let script = format!(
            "echo 'An error occurred ({code}) when calling the operation: \
             order-processor:express-expired-credentials' >&2; exit 254"
        );
        let (output, _) = with_aws(&TestDirectory::with(&[]), Some(&script), &["replay", ARN]);
        (!output.contains(&format!("help: {expected_help}"))).then_some(output)
    });
}

#[test]
fn each_suggested_execution_value_selects_one_execution() {
    let arns = ["a:one", "a:same", "b:same"]
        .map(|name| format!("arn:aws:states:eu-west-1:1:execution:{name}"));
    let events = arns.iter().map(|arn| {
        let event = json!({"id": "1", "type": "ExecutionStarted", "details": {"input": "{}"}, "execution_arn": arn});
        format!("{event}\n")
    });
    let directory = TestDirectory::with(&[
        ("flow.json", r#"{"StartAt": "A", "States": {"A": {"Type": "Succeed"}}}"#),
        ("log.jsonl", &events.collect::<String>()),
    ]);
    let output =
        directory.run(&["run", "flow.json", "--history", "log.jsonl", "--execution", "other"]).err;
    for value in ["it has one,", &arns[1], &arns[2]] {
        assert_has(&output, value);
    }
}

#[test]
fn an_event_without_its_name_or_index_is_never_a_change() {
    let directory = TestDirectory::with_samples();
    let processor = json!({"StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}});
    let map = json!({"Type": "Map", "ItemProcessor": processor, "End": true});
    directory.write("map.json", json!({"StartAt": "Each", "States": {"Each": map}}).to_string());
    let mut rows = vec![
        ("ExecutionStarted", json!({"input": "[0,0]"})),
        ("MapStateEntered", json!({"name": "Each", "input": "[0,0]"})),
        ("MapStateStarted", json!({"length": 2})),
    ];
    for index in 0..2 {
        rows.extend([
            ("MapIterationStarted", json!({"name": "Each", "index": index})),
            ("SucceedStateEntered", json!({"name": "Item", "input": "0"})),
            ("SucceedStateExited", json!({"name": "Item", "output": "0"})),
            ("MapIterationSucceeded", json!({"name": "Each", "index": index})),
        ]);
    }
    rows.extend([
        ("MapStateSucceeded", json!({})),
        ("MapStateExited", json!({"name": "Each", "output": "[0,0]"})),
        ("ExecutionSucceeded", json!({"output": "[0,0]"})),
    ]);
    let map_events = rows.into_iter().zip(1..).map(|((kind, details), id)| {
        let previous_id = if kind == "MapIterationStarted" { 3 } else { id - 1 };
        json!({"id": id, "previousEventId": previous_id, "type": kind, "details": details})
    });
    let histories = [
        ("map.json", json!({"events": Vec::from_iter(map_events)}).to_string()),
        ("samples/payment/payment.asl.json", directory.read("samples/payment/history.json")),
    ];
    for (definition, history) in histories {
        let get_status = |history: &str| {
            directory.write("history.json", history);
            let run = directory.run(&["run", definition, "--history", "history.json", "--json"]);
            serde_json::from_str::<Value>(&run.out).unwrap()["comparison"]["status"].clone()
        };
        assert_eq!(get_status(&history), "same");
        for (offset, key) in
            history.match_indices("\"name\"").chain(history.match_indices("\"index\""))
        {
            let damaged =
                format!("{}\"other\"{}", &history[..offset], &history[offset + key.len()..]);
            assert_ne!(get_status(&damaged), "changed", "{definition} without {key} at {offset}");
        }
    }
}

#[test]
fn an_option_without_effect_gets_a_note() {
    let directory = TestDirectory::with_samples();
    let rerun = |options: &[&str]| {
        let arguments =
            ["run", "samples/export/export.asl.json", "--history", "samples/export/history.json"];
        let run = directory.run(&[&arguments, options].concat());
        run.out + &run.err
    };
    assert_has(&rerun(&["--save", "saved"]), "--save has no effect");
    let output = rerun(&["--mocks", r#"{"Check job": {"Return": {}}}"#]);
    assert_has(&output, "the mock of Check job is unused");
    assert_has(&output, r#"{"Check job": {"0": {"Return": ...}}}"#);
    let output = rerun(&["--mocks", r#"{"Check job": {"0": {"Return": {}}}}"#]);
    assert!(!output.contains("is unused"), "{output}");
}
