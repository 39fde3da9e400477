//! What all commands share, and cases files.

use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{PROGRAM, TestDirectory, assert_has, state};

const ORDERS: &str = "samples/orders/orders.asl.json";

#[test]
fn each_sample_teaches_its_lesson_and_passes_check() {
    let directory = TestDirectory::with_samples();
    let lessons = [
        (ORDERS, "samples/orders/first-match.json", 0, "Route → Express"),
        (ORDERS, "samples/orders/default.json", 0, "Route → Standard (Default"),
        (ORDERS, "samples/orders/missing-path.json", 1, "did you mean $.Payload.customer.tier?"),
        (ORDERS, "samples/orders/type-mismatch.json", 0, "send 1250 without quotes"),
        (
            "samples/guide/guide.asl.json",
            "samples/guide/input.json",
            0,
            "Classify → ValueInTwenties",
        ),
    ];
    for (definition, input, code, lesson) in lessons {
        let run = directory.run(&[definition, input]);
        assert_has(&run.out, lesson);
        assert_eq!(run.code, code);
    }
    assert_eq!(directory.run(&["check", "samples", "--strict"]).code, 0);
}

#[test]
fn covering_cases_pass_until_the_definition_changes() {
    let directory = TestDirectory::with_samples();
    directory.write("cases.jsonl", directory.run(&["cover", "samples"]).out);
    let run = directory.run(&["test", "samples", "cases.jsonl"]);
    assert!(run.code == 0 && !run.out.contains("no case takes"), "{}{}", run.out, run.err);
    directory.write(ORDERS, directory.read(ORDERS).replace("GreaterThan", "GreaterThanEquals"));
    let run = directory.run(&["test", "samples", "cases.jsonl"]);
    assert_has(&run.out, r#"next is "Express", not "Standard""#);
    assert_has(&run.out, "$.total is 1000, which equals 1000.");
    assert_eq!(run.code, 1);
}

/// Users keep such files. This one must pass unchanged in every later release.
#[test]
fn a_stored_cases_file_with_every_field_still_runs() {
    let stored = r#"{"name":"prime","machine":"loan/loan.asl.yaml","state":"Price","input":{"score":800},"variables":{"headroom":6000},"context":{"Execution":{"Id":"x"}},"now":"2026-03-02T09:00:00.000Z","expect":{"outcome":"rule","rule":1,"next":"Prime rate","error":null,"output":{"score":800.0},"assigned":{}}}"#;
    let run = TestDirectory::with_samples().pipe(stored, &["test", "samples", "-"]);
    assert_has(&run.out, "1 passed, 0 failed");
    assert_has(&run.out, "Price: no case takes Default → Standard rate");
}

#[test]
fn a_case_that_could_test_nothing_is_refused() {
    let cases = [
        (r#"{"input": {}, "expect": {"nxet": "Vip"}}"#, "cannot hold `nxet`"),
        (r#"{"input": {}, "expect": {}}"#, "tests nothing"),
        (r#"{"input": {}, "expected": {}}"#, "unknown field `expected`"),
        (r#"{"state": "Rout", "input": {}, "expect": {"rule": 1}}"#, "did you mean Route?"),
        ("", "no case to run"),
    ];
    for (line, expected) in cases {
        let run = TestDirectory::with_samples().pipe(line, &["test", ORDERS, "-"]);
        assert_has(&run.err, expected);
        assert_eq!(run.code, 2);
    }
}

#[test]
fn diff_lists_states_that_only_one_side_has() {
    let directory = TestDirectory::with_samples();
    let result = directory.json(&["diff", ORDERS, "samples/guide/guide.asl.json"]);
    assert_eq!(
        json!([result["status"], result["only_old"], result["only_new"]]),
        json!(["different", ["Route"], ["Classify"]])
    );
    assert_eq!(directory.run(&["diff", ORDERS, ORDERS]).out, "Routes: same\n");
}

#[test]
fn several_states_need_a_choice() {
    let run = TestDirectory::with_samples().run(&["explain", "samples/loan/loan.asl.yaml", "{}"]);
    assert_has(&run.err, "--state Screen\n         --state Price");
    assert_eq!((run.code, run.out.as_str()), (2, ""));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let nasty = "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}";
    let rule = json!({"Variable": format!("$['{nasty}']"), "StringEquals": nasty, "Next": nasty});
    let definition = json!({
        "StartAt": nasty,
        "States": {nasty: {"Type": "Choice", "Choices": [rule, rule], "Default": format!("{nasty}!")}},
    });
    let file = format!("{nasty}.json");
    let input = json!({nasty: format!("{nasty} ")}).to_string();
    let directory = TestDirectory::with(&[
        (&file, &definition.to_string()),
        ("in", &format!("{input}\n{nasty}")),
    ]);
    let commands: [&[&str]; _] = [
        &["explain", &file, &input],
        &["explain", &file, "in"],
        &["explain", &file, "{}", "--state", "\u{1b}x"],
        &["explain", &file, "{}", "--now", nasty],
        &["list", "."],
        &["check", &file],
        &["cover", &file],
        &["reach", &file, "--to", "1"],
        &["route", &file, "in"],
        &["route", &file, "in", "--summary"],
        &["list", nasty],
    ];
    for arguments in
        commands.iter().flat_map(|command| [command.to_vec(), [command, &["--json"][..]].concat()])
    {
        let run = directory.run(&arguments);
        let printed = run.out + &run.err;
        assert!(
            !printed.is_empty()
                && !printed.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{arguments:?}: {printed:?}"
        );
    }
}

#[test]
fn a_reader_that_leaves_ends_the_program_quietly() {
    let directory = TestDirectory::with(&[("in", &"{}\n".repeat(200_000))]);
    let mut command = Command::new(PROGRAM);
    command
        .args(["route", &state(json!({"Variable": "$", "IsPresent": true})).to_string()])
        .arg(directory.path("in"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn help_completions_and_the_man_page_come_from_the_arguments() {
    let directory = TestDirectory::with(&[]);
    assert_has(&directory.run(&["--help"]).out, "Examples:");
    assert_has(&directory.run(&["completions", "bash"]).out, "--variables");
    assert_has(&directory.run(&["man"]).out, ".TH sfnwhy 1");
}

#[test]
fn route_does_not_claim_that_a_branch_is_never_taken_if_an_input_is_undecided() {
    let rule = r#"{"Variable": "$$.Execution.Name", "StringEquals": "a", "Next": "A"}"#;
    let summary = TestDirectory::with(&[]).pipe("{}\n", &["route", rule, "-", "--summary"]).out;
    assert_has(&summary, "not known to be taken: rule 1");
}
