//! Fetching the executions of a state machine, through a stand-in for the `aws` program.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{create_command, with_aws};
use crate::support::{TestDirectory, assert_has};

const PREFIX: &str = "arn:aws:states:eu-west-1:123456789012";
const MACHINE: &str = "arn:aws:states:eu-west-1:123456789012:stateMachine:flow";
/// 2026-03-02T00:00:00Z.
const FIRST_START_SECONDS: i64 = 1_772_409_600;

/// Prints the file named after the subcommand, the last part of the ARN and any page token. A call
/// is throttled if its `.throttle` file is not empty, which empties the file.
const AWS_SCRIPT: &str = r#"echo "$@" >> calls
file="$1.${3##*:}"
[ "$8" = --starting-token ] && file="$file.$9"
if [ -s "$file.throttle" ]; then : > "$file.throttle"; code=ThrottlingException
elif [ -f "$file" ]; then exec /bin/cat "$file"
else code=ExecutionDoesNotExist; fi
echo "An error occurred ($code) when calling the operation" >&2
exit 254"#;

/// Prints the lines of `events` whose leading timestamp is within the bounds.
const LOGS_SCRIPT: &str = r#"echo "$@" >> calls
printf '{"events": ['
while read -r time event; do
  if [ "$time" -ge "${4#*=}" ] && [ "$time" -le "${5#*=}" ]; then
    printf '%s%s' "$separator" "$event"; separator=,
  fi
done < events
echo ']}'"#;

fn format_definition(limit: u32) -> String {
    let rule = json!({"Variable": "$.kg", "NumericGreaterThan": limit, "Next": "Heavy"});
    let states = json!({
        "Weigh": {"Type": "Choice", "Choices": [rule], "Default": "Light"},
        "Heavy": {"Type": "Succeed"},
        "Light": {"Type": "Succeed"},
    });
    json!({"StartAt": "Weigh", "States": states}).to_string()
}

/// The types and details of the events of an execution of 7 kg that goes to `next`.
fn list_events(next: &str) -> [(&'static str, Value); 6] {
    let data = r#"{"kg":7}"#;
    [
        ("ExecutionStarted", json!({"input": data})),
        ("ChoiceStateEntered", json!({"name": "Weigh", "input": data})),
        ("ChoiceStateExited", json!({"name": "Weigh", "output": data})),
        ("SucceedStateEntered", json!({"name": next, "input": data})),
        ("SucceedStateExited", json!({"name": next, "output": data})),
        ("ExecutionSucceeded", json!({"output": data})),
    ]
}

fn get_start_seconds(hour: i64) -> i64 {
    FIRST_START_SECONDS + hour * 3_600
}

/// Writes the responses for the execution that starts at `hour`, and returns its list item. The
/// limit was lowered from 10 to 5 half an hour before hour 2.
fn write_execution(directory: &TestDirectory, hour: i64) -> Value {
    let start = get_start_seconds(hour);
    let (limit, next, update_hour) = if hour < 2 { (10, "Light", 0) } else { (5, "Heavy", 2) };
    let events = Vec::from_iter(list_events(next).into_iter().zip(1..).map(|((kind, details), id)| {
        json!({"id": id, "previousEventId": id - 1, "timestamp": start, "type": kind, "details": details})
    }));
    directory
        .write(&format!("get-execution-history.run-{hour}"), json!({"events": events}).to_string());
    let update_date = get_start_seconds(update_hour) - 1_800;
    let revision = json!({"name": "flow", "stateMachineArn": MACHINE, "definition": format_definition(limit), "updateDate": update_date});
    directory
        .write(&format!("describe-state-machine-for-execution.run-{hour}"), revision.to_string());
    json!({"executionArn": format!("{PREFIX}:execution:flow:run-{hour}"), "startDate": start, "stopDate": start + 1})
}

/// A Standard workflow with `count` hourly executions, which are listed `page_size` at a time.
fn create_account(count: i64, page_size: usize) -> TestDirectory {
    let directory = TestDirectory::with(&[("flow.json", &format_definition(5))]);
    let machine = json!({"name": "flow", "stateMachineArn": MACHINE, "type": "STANDARD", "definition": format_definition(5)});
    directory.write("describe-state-machine.flow", machine.to_string());
    let items = Vec::from_iter((0..count).rev().map(|hour| write_execution(&directory, hour)));
    for (index, page) in items.chunks(page_size).enumerate() {
        let suffix = if index == 0 { String::new() } else { format!(".{index}") };
        let token = ((index + 1) * page_size < items.len()).then(|| (index + 1).to_string());
        directory.write(
            &format!("list-executions.flow{suffix}"),
            json!({"executions": page, "NextToken": token}).to_string(),
        );
    }
    with_aws(&directory, Some(AWS_SCRIPT), &["--version"]);
    directory
}

fn count_calls(directory: &TestDirectory, subcommand: &str) -> usize {
    directory
        .read("calls")
        .lines()
        .filter(|call| call.split(' ').next() == Some(subcommand))
        .count()
}

#[test]
fn each_execution_is_judged_by_the_definition_that_it_ran() {
    let directory = create_account(5, 2);
    let (output, code) = with_aws(&directory, None, &["replay", MACHINE]);
    assert_has(&output, "5 executions");
    assert_eq!(code, 0, "{output}");
    assert_eq!(count_calls(&directory, "describe-state-machine-for-execution"), 2);

    let (output, code) =
        with_aws(&directory, None, &["run", "flow.json", "--history", MACHINE, "--json"]);
    let report: Value = serde_json::from_str(&output).unwrap();
    assert_eq!((&report["same"], &report["changed"], code), (&json!(3), &json!(2), 1));
    assert_eq!(count_calls(&directory, "describe-state-machine-for-execution"), 2);
}

#[test]
fn a_definition_that_cannot_be_fetched_loses_only_its_execution() {
    let directory = create_account(5, 10);
    std::fs::remove_file(directory.path("describe-state-machine-for-execution.run-4")).unwrap();
    let (output, code) = with_aws(&directory, None, &["replay", MACHINE]);
    assert_has(&output, "4 executions");
    assert_has(&output, "run-4 ran is not known");
    assert_eq!(code, 2);
}

#[test]
fn a_saved_file_of_format_version_1_opens_and_is_not_fetched_again() {
    let directory = create_account(1, 10);
    let fixture = include_str!("../../fixtures/saved-history-v1.json");
    directory.write("saved/run-0.a0d282587e19.json", fixture);
    let (output, code) = with_aws(&directory, None, &["replay", MACHINE, "--save", "saved"]);
    assert_has(&output, "1 Choice visit, all as recorded");
    assert_eq!((code, count_calls(&directory, "get-execution-history")), (0, 0));
    assert_has(&directory.run(&["replay", "flow.json", "saved"]).out, "SUCCEEDED  run-0");
}

#[test]
fn the_default_limit_is_stated_and_since_lifts_it() {
    let directory = create_account(202, 1_000);
    let (output, _) = with_aws(&directory, None, &["replay", MACHINE]);
    assert_has(&output, "only the newest 200 executions were fetched");
    assert_eq!(count_calls(&directory, "get-execution-history"), 200);
    let (output, _) = with_aws(&directory, None, &["replay", MACHINE, "--since", "2026-03-01"]);
    assert_has(&output, "202 executions");
    assert!(!output.contains("only the newest"), "{output}");
}

#[test]
fn listing_ends_at_the_first_page_before_the_selection() {
    let directory = create_account(10, 2);
    let (output, _) =
        with_aws(&directory, None, &["replay", MACHINE, "--since", "2026-03-02T07:00:00Z"]);
    assert_has(&output, "3 executions");
    assert_eq!(count_calls(&directory, "list-executions"), 2);
    assert_eq!(count_calls(&directory, "get-execution-history"), 3);
}

#[test]
fn a_throttled_call_is_repeated_and_a_failed_one_is_named() {
    let directory = create_account(4, 10);
    directory.write("get-execution-history.run-1.throttle", "once");
    std::fs::remove_file(directory.path("get-execution-history.run-2")).unwrap();
    let (output, code) = with_aws(&directory, None, &["replay", MACHINE]);
    assert_has(&output, "3 executions");
    assert_has(&output, "run-2");
    assert_eq!((code, count_calls(&directory, "get-execution-history")), (2, 5));
}

#[test]
fn saved_histories_are_private_and_only_stale_ones_are_fetched_again() {
    let directory = create_account(3, 10);
    let arguments = ["replay", MACHINE, "--save", "saved"];
    let (first_output, _) = with_aws(&directory, None, &arguments);
    let list_modes = |path| {
        let files = std::fs::read_dir(directory.path(path)).unwrap().flatten();
        let modes = files.map(|file| file.metadata().unwrap().permissions().mode() & 0o777);
        let mut modes = Vec::from_iter(modes);
        modes.sort_unstable();
        modes
    };
    assert_eq!(list_modes("saved"), [0o600, 0o600, 0o600, 0o700]);
    assert_eq!(list_modes("saved/.definitions"), [0o600; 5]);
    assert_eq!(with_aws(&directory, None, &arguments).0, first_output);
    assert_eq!(count_calls(&directory, "get-execution-history"), 3);

    // A redrive moves the stop time.
    let mut list: Value = serde_json::from_str(&directory.read("list-executions.flow")).unwrap();
    list["executions"][0]["stopDate"] = json!(get_start_seconds(9));
    directory.write("list-executions.flow", list.to_string());
    with_aws(&directory, None, &arguments);
    assert_eq!(count_calls(&directory, "get-execution-history"), 4);

    let report = directory.run(&["run", "flow.json", "--history", "saved", "--json"]).out;
    assert_has(&report, &format!("{PREFIX}:execution:flow:run-1"));
}

#[test]
fn a_saved_directory_opens_offline_with_the_definitions_that_ran() {
    for arguments in [&["replay", MACHINE][..], &["run", "flow.json", "--history", MACHINE]] {
        let directory = create_account(4, 10);
        with_aws(&directory, None, &[arguments, &["--save", "saved"]].concat());
        let calls = directory.read("calls");
        for arguments in [&["replay", "saved"][..], &["saved"]] {
            let (output, code) = with_aws(&directory, None, arguments);
            assert_has(&output, "rule 1 → Heavy 2 (50.0%)");
            assert_eq!(code, 0, "{output}");
        }
        let (output, code) = with_aws(&directory, None, &["saved", "--run"]);
        assert_has(&output, "4 same, 0 changed");
        assert_eq!(code, 0, "{output}");
        let (output, _) = with_aws(&directory, None, &["saved", "--run", "--execution", "run-0"]);
        assert_has(&output, "It takes the same route as the recording.");
        let arguments = ["replay", "saved", "--execution", "run-0", "--format", "markdown"];
        let (report, _) = with_aws(&directory, None, &arguments);
        let (_, command) = report.split_once("sfnwhy saved/").unwrap();
        let path = format!("saved/{}", command.split_whitespace().next().unwrap());
        assert_has(&with_aws(&directory, None, &[&path]).0, "1 Choice visit, all as recorded");
        assert_eq!(with_aws(&directory, None, &["run", &path, "--history", &path]).1, 0);
        assert_eq!(directory.read("calls"), calls);
    }
}

/// An Express workflow with one execution in each of four hours.
fn create_express_account(log_level: &str) -> TestDirectory {
    let directory = create_account(0, 1);
    let group = json!({"logGroupArn": "arn:aws:logs:eu-west-1:123456789012:log-group:/aws/flow:*"});
    let machine = json!({
        "name": "flow", "stateMachineArn": MACHINE, "type": "EXPRESS", "definition": format_definition(5),
        "creationDate": "2026-03-01T12:00:00.100000+01:00",
        "loggingConfiguration": {"level": log_level, "destinations": [{"cloudWatchLogsLogGroup": group}]},
    });
    directory.write("describe-state-machine.flow", machine.to_string());
    let lines = (0..4).flat_map(|hour| {
        list_events("Heavy").into_iter().zip(1..).map(move |((kind, details), id)| {
            let time = get_start_seconds(hour) * 1_000 + id;
            let message = json!({
                "id": id.to_string(), "previous_event_id": (id - 1).to_string(), "type": kind, "details": details,
                "event_timestamp": time.to_string(), "execution_arn": format!("{PREFIX}:express:flow:run-{hour}:id-{hour}"),
            });
            format!("{time} {}\n", json!({"timestamp": time, "message": message.to_string()}))
        })
    });
    directory.write("events", String::from_iter(lines));
    directory.write("logs", LOGS_SCRIPT);
    directory
}

#[test]
fn express_executions_come_from_the_log_group() {
    let directory = create_express_account("ALL");
    let (output, code) =
        with_aws(&directory, None, &["replay", MACHINE, "--limit", "3", "--save", "saved"]);
    assert_has(&output, "3 executions");
    assert_has(&output, "the deployed one is used");
    assert_eq!(code, 0, "{output}");
    assert_has(
        &directory.read("calls"),
        "--log-group-name=/aws/flow --log-stream-name-prefix=states/flow/",
    );
    assert_has(&directory.run(&["replay", "flow.json", "saved"]).out, "3 executions");
    assert_has(&directory.run(&["replay", "saved"]).err, "the deployed one is used");
    assert_has(
        &with_aws(&directory, None, &["replay", MACHINE, "--execution", "id-0"]).0,
        "1 Choice visit",
    );

    let (output, code) = with_aws(&create_express_account("ERROR"), None, &["replay", MACHINE]);
    assert_has(&output, "log level ERROR");
    assert_eq!(code, 2);
}

#[test]
fn a_damaged_log_loses_no_other_express_execution() {
    let directory = create_express_account("ALL");
    // The first execution starts with the machine, and has lost its first event.
    let machine = directory.read("describe-state-machine.flow");
    let machine = machine.replace("2026-03-01T12:00:00.100000+01:00", "2026-03-02T00:00:00Z");
    directory.write("describe-state-machine.flow", machine);
    let time = get_start_seconds(1) * 1_000;
    let damaged = json!({"timestamp": time, "message": "{\"id\":"});
    let events = directory.read("events");
    directory.write("events", format!("{time} {damaged}\n{}", events.split_once('\n').unwrap().1));
    for selection in [&[][..], &["--since", "2026-03-02"]] {
        let (output, code) =
            with_aws(&directory, None, &[&["replay", MACHINE], selection].concat());
        assert_has(&output, "4 executions");
        assert_has(&output, &format!("the log message at timestamp {time} is no history event"));
        assert_eq!(code, 2);
    }
}

#[test]
fn a_time_window_with_too_many_events_is_divided() {
    let directory = create_express_account("ALL");
    // Truncates each response that would hold both of the first two executions.
    let [first, second] = [0, 1].map(|hour| get_start_seconds(hour) * 1_000);
    let truncation = format!(
        r#"if [ "${{4#*=}}" -le {first} ] && [ "${{5#*=}}" -ge {second} ] && [ "${{6%=*}}" = --max-items ]; then
  echo truncated >> calls; echo '{{"events": [], "NextToken": "1"}}'; exit
fi"#
    );
    directory.write("logs", format!("{truncation}\n{LOGS_SCRIPT}"));
    let (output, _) =
        with_aws(&directory, None, &["replay", MACHINE, "--until", "2026-03-02T04:00:00Z"]);
    assert_has(&output, "4 executions");
    assert!(count_calls(&directory, "truncated") > 0);
}

#[test]
fn express_executions_are_saved_before_a_later_call_fails() {
    let directory = create_express_account("ALL");
    let failure = format!(r#"[ "${{4#*=}}" -le {} ] && exit 254"#, get_start_seconds(0) * 1_000);
    directory.write("logs", format!("{failure}\n{LOGS_SCRIPT}"));
    let arguments = ["replay", MACHINE, "--until", "2026-03-02T03:01:00Z", "--save", "saved"];
    let (output, code) = with_aws(&directory, None, &arguments);
    assert_has(&output, "skipped /aws/flow before 2026-03-02T01:00");
    assert_eq!(code, 2);
    assert_has(&directory.run(&["replay", "flow.json", "saved"]).out, "3 executions");
}

const SAVE_ARGUMENTS: [&str; 4] = ["replay", MACHINE, "--save", "saved"];

/// The files in `subdirectory` whose names start with `prefix`.
fn list_files(directory: &TestDirectory, subdirectory: &str, prefix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(directory.path(subdirectory)).unwrap().flatten();
    let entries = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    entries.map(|entry| entry.path()).collect()
}

fn truncate_files(paths: &[PathBuf], length: u64) {
    assert!(!paths.is_empty());
    for path in paths {
        std::fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
    }
}

#[test]
fn saved_express_events_are_merged_with_fetched_ones() {
    // The indices of the events of `run-0` that each of two fetches lacks.
    let rows = [[2..4, 0..0], [0..2, 0..0], [4..6, 0..0], [0..0, 3..6], [0..0, 0..2], [3..6, 0..3]];
    for missing_ranges in rows {
        let directory = create_express_account("ALL");
        let events = directory.read("events");
        let [_, output] = missing_ranges.clone().map(|range| {
            let lines = events.split_inclusive('\n').enumerate();
            let lines = lines.filter(|(index, _)| !range.contains(index)).map(|(_, line)| line);
            directory.write("events", String::from_iter(lines));
            with_aws(&directory, None, &SAVE_ARGUMENTS).0
        });
        assert_has(&output, "4 succeeded");
        assert_has(&output, "rule 1 → Heavy 4");
        let [path] = &list_files(&directory, "saved", "run-0")[..] else {
            panic!("{missing_ranges:?}")
        };
        let saved: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(saved["events"].as_array().unwrap().len(), 6, "{missing_ranges:?}");
        assert!(saved["stopDate"].is_string(), "{missing_ranges:?}");
    }
}

#[test]
fn an_interrupted_fetch_leaves_each_history_with_its_definition() {
    // Each script kills its parent, sfnwhy, during a call for the oldest execution.
    let standard = create_account(12, 20);
    let interruption = r#"[ "$1.${3##*:}" = get-execution-history.run-0 ] && kill -KILL $PPID"#;
    standard.write("stepfunctions", format!("{interruption}\n{AWS_SCRIPT}"));
    let express = create_express_account("ALL");
    let start_time = get_start_seconds(0) * 1_000;
    let interruption = format!(r#"[ "${{4#*=}}" -le {start_time} ] && kill -KILL $PPID"#);
    express.write("logs", format!("{interruption}\n{LOGS_SCRIPT}"));
    for (directory, until) in [(standard, "2026-03-03"), (express, "2026-03-02T03:01:00Z")] {
        let mut command = create_command(&directory);
        let output = command.args(SAVE_ARGUMENTS).args(["--until", until]).output().unwrap();
        assert_eq!(output.status.code(), None);
        let run = directory.run(&["replay", "saved"]);
        assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    }
}

#[test]
fn a_repeated_fetch_replaces_damaged_files() {
    for directory in [create_account(4, 10), create_express_account("ALL")] {
        let expected = with_aws(&directory, None, &SAVE_ARGUMENTS);
        let files =
            [("saved", "run-1"), ("saved/.definitions", "flow"), ("saved/.definitions", "run-1")];
        for (subdirectory, prefix) in files {
            for length in [0, 10, 200] {
                truncate_files(&list_files(&directory, subdirectory, prefix), length);
                assert_eq!(
                    with_aws(&directory, None, &SAVE_ARGUMENTS),
                    expected,
                    "{prefix} {length}"
                );
            }
        }
    }
}

#[test]
fn a_damaged_definition_is_named_offline() {
    let directory = create_account(4, 10);
    with_aws(&directory, None, &SAVE_ARGUMENTS);
    let paths = &list_files(&directory, "saved/.definitions", "flow")[..1];
    truncate_files(paths, 0);
    let (output, code) = with_aws(&directory, None, &["replay", "saved"]);
    assert_has(&output, &format!("{} is damaged", paths[0].file_name().unwrap().display()));
    assert_has(&output, "2 executions");
    assert_eq!(code, 2);
}

#[test]
fn markdown_and_json_reports_contain_the_notes_of_the_fetch() {
    let read_stdout = |directory: &TestDirectory, arguments: &[&[&str]]| {
        let output = create_command(directory).args(arguments.concat()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let (standard, express) = (create_account(201, 1_000), create_express_account("ALL"));
    let rerun = ["run", "flow.json", "--history", MACHINE];
    let markdown = ["--format", "markdown"];
    assert_has(&read_stdout(&standard, &[&rerun, &markdown]), "only the newest 200");
    let summary = read_stdout(&express, &[&["replay", MACHINE, "--summary", "--json"]]);
    assert_has(&summary, "the deployed one is used");
    for (command, format) in
        [(&rerun[..], &markdown[..]), (&rerun, &["--json"]), (&["replay", MACHINE], &markdown)]
    {
        let report = read_stdout(
            &express,
            &[command, format, &["--execution", "run-3", "--until", "2026-03-02T03:01:00Z"]],
        );
        assert_has(&report, "only the newest execution named run-3");
    }
}

#[test]
fn an_asl_file_has_the_type_of_the_other_version() {
    let directory = create_express_account("ALL");
    let properties = json!({"DefinitionString": format_definition(5)});
    let resource = json!({"Type": "AWS::StepFunctions::StateMachine", "Properties": properties});
    directory.write("template.json", json!({"Resources": {"Flow": resource}}).to_string());
    // A template without a type deploys a Standard workflow.
    for (file, expected_code) in [("flow.json", 0), ("template.json", 2)] {
        for deployed in [MACHINE, "describe-state-machine.flow"] {
            for [old, new] in [[deployed, file], [file, deployed]] {
                let (output, code) = with_aws(&directory, None, &["diff", old, new]);
                assert_eq!(code, expected_code, "{old} {new}: {output}");
            }
        }
    }
}

#[test]
fn a_version_or_an_alias_selects_express_executions() {
    let directory = create_express_account("ALL");
    directory.write("describe-state-machine.1", directory.read("describe-state-machine.flow"));
    let assert_selection = |qualifier: &str, expected: &str, has_note: bool| {
        let (output, _) =
            with_aws(&directory, None, &["replay", &format!("{MACHINE}:{qualifier}"), "--summary"]);
        assert_has(&output, expected);
        assert_eq!(output.contains("names no version or alias"), has_note, "{output}");
    };
    assert_selection("1", "4 executions", true);
    let mut events = directory.read("events");
    for (version, alias) in [(1, "live"), (1, "beta"), (2, "live"), (2, "live")] {
        let members = format!(
            r#"\"stateMachineVersionArn\":\"{MACHINE}:{version}\",\"stateMachineAliasArn\":\"{MACHINE}:{alias}\","#
        );
        let start = r#"ExecutionStarted\",\"details\":{"#;
        events = events.replacen(
            &format!(r#"{start}\"input"#),
            &format!(r#"{start}{members}\"input"#),
            1,
        );
    }
    directory.write("events", events);
    assert_selection("1", "2 executions", false);
    assert_selection("live", "3 executions", false);
}

#[test]
fn a_repeated_express_name_gets_a_note() {
    let directory = create_express_account("ALL");
    directory.write("events", directory.read("events").replace("run-1", "run-0"));
    let replay = |options: &[&str]| {
        with_aws(&directory, None, &[&["replay", MACHINE, "--execution"], options].concat()).0
    };
    assert_has(&replay(&["run-0"]), "only the newest execution named run-0");
    assert_has(&replay(&["run-0", "--limit", "5"]), "2 executions");
    assert!(!replay(&["id-1"]).contains("only the newest"));
}

#[test]
fn an_express_workflow_without_execution_data_is_an_error() {
    let directory = create_express_account("ALL");
    let mut machine: Value =
        serde_json::from_str(&directory.read("describe-state-machine.flow")).unwrap();
    machine["loggingConfiguration"]["includeExecutionData"] = json!(false);
    directory.write("describe-state-machine.flow", machine.to_string());
    let (output, code) = with_aws(&directory, None, &["replay", MACHINE]);
    assert_has(&output, "includeExecutionData false");
    assert_eq!((code, count_calls(&directory, "filter-log-events")), (2, 0));
}

/// An Express workflow whose executions ran version 1, and whose latest revision routes differently.
fn create_versioned_express_account() -> TestDirectory {
    let directory = create_express_account("ALL");
    let description = directory.read("describe-state-machine.flow");
    directory.write("describe-state-machine.1", &description);
    directory
        .write("describe-state-machine.flow", description.replace(r#"Than\":5"#, r#"Than\":10"#));
    let members = format!(
        r#"\"ExecutionStarted\",\"details\":{{\"stateMachineVersionArn\":\"{MACHINE}:1\",\"stateMachineAliasArn\":\"{MACHINE}:live\","#
    );
    let events =
        directory.read("events").replace(r#"\"ExecutionStarted\",\"details\":{"#, &members);
    directory.write("events", events);
    directory
}

#[test]
fn the_logged_version_replaces_an_assumed_definition() {
    let directory = create_versioned_express_account();
    for (qualifier, expected_code) in [(":live", 1), (":1", 0), (":live", 0), ("", 0)] {
        let arn = format!("{MACHINE}{qualifier}");
        let (output, code) = with_aws(&directory, None, &["replay", &arn, "--save", "saved"]);
        assert_eq!(code, expected_code, "{arn}: {output}");
        assert_eq!(directory.run(&["replay", "saved"]).code, expected_code, "{arn}");
    }
}

#[test]
fn a_lost_express_definition_gets_a_note() {
    for prefix in ["flow", "run-1"] {
        for is_removed in [false, true] {
            let directory = create_versioned_express_account();
            with_aws(&directory, None, &["replay", &format!("{MACHINE}:1"), "--save", "saved"]);
            let paths = list_files(&directory, "saved/.definitions", prefix);
            truncate_files(&paths, 0);
            if is_removed {
                std::fs::remove_file(&paths[0]).unwrap();
            }
            assert_has(&with_aws(&directory, None, &SAVE_ARGUMENTS).0, "is damaged or missing");
        }
    }
}
