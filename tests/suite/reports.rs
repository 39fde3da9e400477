//! The reports of `replay` and `run`: the lead, folded loops and Markdown.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, machine, sfnwhy};

const EXPORT: &str = "samples/export/export.asl.json";
const EXPORT_HISTORY: &str = "samples/export/history.json";
const PAYMENT: &str = "samples/payment/payment.asl.json";
const PAYMENT_HISTORY: &str = "samples/payment/history.json";

/// Returns the lines of `markdown` that are outside its fenced blocks.
fn strip_code_blocks(markdown: &str) -> Vec<&str> {
    let mut open_fence_length = None;
    let is_outside = |line: &&str| {
        let fence_length = line.trim_start().bytes().take_while(|byte| *byte == b'`').count();
        match open_fence_length {
            None if fence_length >= 3 => open_fence_length = Some(fence_length),
            None => return !line.is_empty(),
            Some(length) if fence_length >= length => open_fence_length = None,
            Some(_) => {}
        }
        false
    };
    markdown.lines().filter(is_outside).collect()
}

/// Returns the arguments of the command that reopens the execution of the report `markdown`.
fn parse_reopen_command(markdown: &str) -> Vec<String> {
    shlex::split(markdown.lines().find_map(|line| line.strip_prefix("sfnwhy ")).unwrap()).unwrap()
}

/// A loop that counts from 0 to `limit`.
fn create_counter_machine(limit: u32) -> String {
    let rule = json!({"Variable": "$.n", "NumericLessThan": limit, "Next": "Add"});
    machine(json!({
        "More?": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
        "Add": {"Type": "Pass", "Parameters": {"n.$": "States.MathAdd($.n, 1)"}, "Next": "More?"},
        "Done": {"Type": "Succeed"},
    }))
}

#[test]
fn a_folded_replay_lists_each_distinct_value() {
    let directory = TestDirectory::with_samples();
    directory.write(
        EXPORT,
        directory
            .read(EXPORT)
            .replace(r#""StringEquals": "RUNNING""#, r#""StringMatches": "RUN*""#),
    );
    assert!(!directory.run(&["replay", EXPORT, EXPORT_HISTORY]).out.contains("In 4 visits"));

    let mut history: Value = directory.read(EXPORT_HISTORY).parse().unwrap();
    for event in &mut history["events"].as_array_mut().unwrap()[..8] {
        *event = event.to_string().replace("RUNNING", "RUNNABLE").parse().unwrap();
    }
    directory.write(EXPORT_HISTORY, history.to_string());
    assert_has(
        &directory.run(&["replay", EXPORT, EXPORT_HISTORY]).out,
        r#"In 4 visits to Job done?, $.status is "RUNNABLE", "RUNNING" (3 times)."#,
    );
}

#[test]
fn a_folded_run_lists_its_first_values_and_its_last() {
    let run_counter = |limit| sfnwhy(&["run", &create_counter_machine(limit), r#"{"n": 0}"#]).out;
    assert_has(&run_counter(4), "In 4 visits to More?, $.n is 0, 1, 2, 3.");
    assert_has(&run_counter(50), "$.n is 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, … 39 more values …, 49.");
}

#[test]
fn markdown_keeps_names_and_causes_inside_code() {
    let name = "`<b>@team</b> ``[a](b)`";
    let cause = "first\n```\n# heading\n````\u{1b}[31m";
    let definition = machine(json!({name: {"Type": "Fail", "Error": "**E**", "Cause": cause}}));
    let run = sfnwhy(&["run", &definition, "--format", "markdown"]);
    assert_eq!(run.code, 1);
    assert_has(&run.out, "# heading");
    assert!(!run.out.contains('\u{1b}'));
    let mut lines = strip_code_blocks(&run.out);
    lines.retain(|line| !line.starts_with("### "));
    assert_eq!(lines, ["## The execution failed", &format!("- State: ``` {name} ```")]);
}

#[test]
fn the_reopen_command_gives_the_same_execution() {
    let directory = TestDirectory::with_samples();
    let mocks = r#"{"Charge card": {"Throw": {"Error": "CardDeclined"}}}"#;
    let input = r#"{"invoice": "it's", "amount": 1}"#;
    let argument_lists: [&[&str]; 4] = [
        &["replay", PAYMENT, PAYMENT_HISTORY],
        &["run", PAYMENT, "--history", PAYMENT_HISTORY],
        &["run", PAYMENT, input, "--history", PAYMENT_HISTORY],
        &["run", PAYMENT, input, "--mocks", mocks, "--seed", "7"],
    ];
    for arguments in argument_lists {
        let expected = directory.run(arguments);
        let report = directory.run(&[arguments, &["--format", "markdown"]].concat());
        assert_eq!(report.code, expected.code, "{arguments:?}");
        let command = parse_reopen_command(&report.out);
        let reopened = directory.run(&command.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(reopened.out, expected.out, "{command:?}");
    }
}

#[test]
fn markdown_names_the_recording_of_a_replay_and_of_a_rerun() {
    let argument_lists: [&[&str]; 2] =
        [&["replay", PAYMENT, PAYMENT_HISTORY], &["run", PAYMENT, "--history", PAYMENT_HISTORY]];
    for arguments in argument_lists {
        let report =
            TestDirectory::with_samples().run(&[arguments, &["--format", "markdown"]].concat()).out;
        assert_has(&report, ":execution:payment:inv-204`\n- Started: `2026-03-04T14:30:00Z`");
    }
}

#[test]
fn markdown_names_the_failing_iteration() {
    let rule = json!({"Variable": "$", "NumericLessThan": 0, "Next": "Reject"});
    let states = json!({
        "Valid?": {"Type": "Choice", "Choices": [rule], "Default": "Accept"},
        "Reject": {"Type": "Fail", "Error": "Negative"},
        "Accept": {"Type": "Succeed"},
    });
    let processor = json!({"StartAt": "Valid?", "States": states});
    let definition =
        machine(json!({"Each": {"Type": "Map", "ItemProcessor": processor, "End": true}}));
    let report = sfnwhy(&["run", &definition, "[1, 2, -3]", "--format", "markdown"]).out;
    assert_has(&report, "- State: `Valid?`\n- Iteration: `Each[2]`");
}

#[test]
fn several_executions_lead_with_their_statuses() {
    let directory = TestDirectory::with_samples();
    let history = directory.read(PAYMENT_HISTORY);
    directory.write("both.json", history.replace("inv-204", "inv-205") + &history);
    let text = directory.run(&["replay", PAYMENT, "both.json", "--all"]).out;
    assert!(text.starts_with("2 executions: 2 FAILED"), "{text}");
    let report =
        directory.run(&["replay", PAYMENT, "both.json", "--all", "--format", "markdown"]).out;
    assert_eq!(report.matches("## The execution failed").count(), 2);
    assert_eq!(report.matches("--history both.json --execution inv-20").count(), 2);
}

#[test]
fn a_piped_history_is_reopened_by_its_arn_or_not_at_all() {
    let directory = TestDirectory::with_samples();
    let report_piped = |definition, history| {
        let arguments = ["replay", definition, "-", "--format", "markdown"];
        directory.pipe(&directory.read(history), &arguments).out
    };
    let arn = "arn:aws:states:eu-west-1:123456789012:execution:payment:inv-204";
    let command = parse_reopen_command(&report_piped(PAYMENT, PAYMENT_HISTORY));
    assert_eq!(command, [PAYMENT, "--history", arn]);
    let report = report_piped(EXPORT, EXPORT_HISTORY);
    assert_has(&report, "### Cause");
    assert!(!report.contains("### Reopen"), "{report}");
}

#[test]
fn format_json_equals_the_json_flag() {
    let print_replay =
        |flag| TestDirectory::with_samples().run(&["replay", PAYMENT, PAYMENT_HISTORY, flag]).out;
    assert_eq!(print_replay("--format=json"), print_replay("--json"));
    assert!(print_replay("--json").starts_with(r#"[{"event_id":2,"#));
}

#[test]
fn folded_values_differ_by_the_order_of_their_members() {
    let rule = json!({"Condition": "{% $n < 8 and $string($list) != '' %}", "Next": "Swap"});
    let list = "{% $n % 2 = 0 ? [{'b': 2, 'a': 1}] : [{'a': 1, 'b': 2}] %}";
    let definition = json!({"QueryLanguage": "JSONata", "StartAt": "Init", "States": {
        "Init": {"Type": "Pass", "Assign": {"n": 0, "list": [{"a": 1, "b": 2}]}, "Next": "More"},
        "More": {"Type": "Choice", "Choices": [rule], "Default": "Stop"},
        "Swap": {"Type": "Pass", "Assign": {"n": "{% $n + 1 %}", "list": list}, "Next": "More"},
        "Stop": {"Type": "Fail"},
    }});
    assert_has(
        &sfnwhy(&["run", &definition.to_string(), "{}"]).out,
        r#"$list is [{"a":1,"b":2}] (4 times), [{"b":2,"a":1}] (4 times)"#,
    );
}
