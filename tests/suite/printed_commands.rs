//! A shell runs each command that sfnwhy prints, and concatenated histories keep their ARNs.
#![cfg(unix)]

use std::process::Command;

use serde_json::{Value, json};
use sfnwhy::text::quote_shell_word;

use crate::support::{PROGRAM, TestDirectory, assert_has, machine};

const ARN_PREFIX: &str = "arn:aws:states:eu-west-1:1:execution:orders:";

/// The stdout and the stderr of `command`, with `sfnwhy` bound to the program under test.
fn run_in_shell(directory: &TestDirectory, command: &str) -> String {
    let script = format!("sfnwhy() {{ \"$0\" \"$@\"; }}; {command} 2>&1");
    let output = Command::new("bash")
        .args(["-c", &script, PROGRAM])
        .current_dir(directory.path(""))
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

fn build_definition(result: Value) -> String {
    machine(json!({
        "Prepare": {"Type": "Pass", "Result": result, "Next": "-Route"},
        "-Route": {"Type": "Choice", "Default": "Done",
            "Choices": [{"Variable": "$.count", "NumericEquals": 1, "Next": "Done"}]},
        "Done": {"Type": "Succeed"},
    }))
}

/// A history of that definition in which Prepare gave a count of 1.
fn build_events(start_time: u64) -> Value {
    let data = r#"{"count":1}"#;
    let events = [
        ("ExecutionStarted", json!({"input": "{}"})),
        ("PassStateEntered", json!({"name": "Prepare", "input": "{}"})),
        ("PassStateExited", json!({"name": "Prepare", "output": data})),
        ("ChoiceStateEntered", json!({"name": "-Route", "input": data})),
        ("ChoiceStateExited", json!({"name": "-Route", "output": data})),
        ("SucceedStateEntered", json!({"name": "Done", "input": data})),
    ];
    let build_event = |((kind, details), id): ((&str, Value), u64)| json!({"id": id, "previousEventId": id - 1, "type": kind, "timestamp": start_time + id, "details": details});
    events.into_iter().zip(1..).map(build_event).collect()
}

#[test]
fn a_shell_reads_each_quoted_word_back() {
    let directory = TestDirectory::with(&[]);
    for word in ["a\u{a0}b", "-\t%s\\n'\"$(id)`!", "end\n\n", "\u{1b}[2J\u{202e}7", "=a", "a  b"] {
        let quoted = quote_shell_word(word);
        assert!(!quoted.contains(sfnwhy::text::is_invisible), "{quoted}");
        assert_eq!(run_in_shell(&directory, &format!("printf %s {quoted}")), word);
    }
}

#[test]
fn the_command_that_check_prints_opens_any_file_name() {
    let definition = build_definition(json!({"other": 1}));
    for name in ["-a.json", "a\u{a0}b.json", "run"] {
        let directory = TestDirectory::with(&[(name, &definition)]);
        let output = directory.run(&["check", "--set", "-x=1", "--", name]).out;
        let command = output.lines().find_map(|line| Some(&line[line.find("sfnwhy ")?..]));
        let command =
            command.unwrap_or_else(|| panic!("no command in {output}")).trim_end_matches('`');
        assert_has(&run_in_shell(&directory, command), "States.Runtime");
    }
}

#[test]
fn the_command_that_replay_prints_selects_one_of_several_executions() {
    let history = [("first", 100), ("second", 200)].map(|(name, time)| {
        json!({"executionArn": format!("{ARN_PREFIX}{name}"), "events": build_events(time)})
            .to_string()
    });
    let definition = build_definition(json!({"count": 2}));
    let directory =
        TestDirectory::with(&[("a.json", &definition), ("log.jsonl", &history.join("\n"))]);
    let output =
        directory.run(&["replay", "a.json", "log.jsonl", "--all", "--state", "-Route"]).out;
    let command = output.split('`').find(|part| part.starts_with("sfnwhy run")).unwrap();
    assert_has(&run_in_shell(&directory, command), "Default");
}

#[test]
fn each_concatenated_history_keeps_its_own_arn() {
    let [first, second] = ["first", "second"].map(|name| json!(format!("{ARN_PREFIX}{name}")));
    let [early, late] = [100, 200].map(build_events);
    let describe = |arn: &Value| json!({"executionArn": arn});
    let wrap = |events: &Value| json!({"events": events});
    let rows = [
        (
            vec![
                json!({"events": early, "executionArn": first}),
                json!({"executionArn": second, "events": late}),
            ],
            [&first, &second],
        ),
        (vec![describe(&first), wrap(&early), describe(&second), wrap(&late)], [&first, &second]),
        (vec![wrap(&early), describe(&first), wrap(&late), describe(&second)], [&first, &second]),
        (
            vec![json!({"executionArn": first, "events": early}), wrap(&late)],
            [&first, &Value::Null],
        ),
    ];
    let definition = build_definition(json!({"count": 1}));
    for (documents, expected_arns) in rows {
        let text: String = documents.iter().map(Value::to_string).collect();
        let visits = TestDirectory::with(&[("log", &text)]).json(&["replay", &definition, "log"]);
        assert_eq!([&visits[0]["execution"], &visits[1]["execution"]], expected_arns, "{text}");
    }
}
