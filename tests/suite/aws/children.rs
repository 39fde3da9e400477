//! Child executions and Map Runs, from files and through a stand-in for the `aws` program.

use serde_json::{Value, json};

use super::with_aws;
use crate::support::{TestDirectory, assert_has};

const PREFIX: &str = "arn:aws:states:eu-west-1:123456789012";

/// Prints the file named after the subcommand, the last part of the ARN and any status filter.
const AWS_SCRIPT: &str = r#"echo "$@" >> calls
file="$1.${3##*:}"
[ "$4" = --status-filter ] && file="$file.$5"
[ -f "$file" ] && exec /bin/cat "$file"
echo 'An error occurred (AccessDeniedException) when calling the operation: denied' >&2
exit 254"#;

fn format_arn(name: &str) -> String {
    format!("{PREFIX}:execution:flow:{name}")
}

fn format_map_run_arn() -> String {
    format!("{PREFIX}:mapRun:flow/Each:batch")
}

/// Writes the responses for an execution that enters the only state of its machine.
fn write_execution(directory: &TestDirectory, name: &str, state: Value, events: &[(&str, Value)]) {
    let state_name = format!("{name} step");
    let entered = format!("{}StateEntered", state["Type"].as_str().unwrap());
    let start = [
        ("ExecutionStarted", json!({"input": "{}"})),
        (&*entered, json!({"name": state_name, "input": "{}"})),
    ];
    let events: Vec<Value> = (start.iter().chain(events).zip(1..))
        .map(|((kind, details), id)| {
            json!({"id": id, "previousEventId": id - 1, "type": kind, "details": details})
        })
        .collect();
    let definition = json!({"StartAt": state_name, "States": {&state_name: state}});
    let description =
        json!({"name": name, "stateMachineArn": "arn", "definition": definition.to_string()});
    directory
        .write(&format!("get-execution-history.{name}"), json!({"events": events}).to_string());
    directory
        .write(&format!("describe-state-machine-for-execution.{name}"), description.to_string());
}

/// An execution whose Task calls `resource`, is told `submitted_arn`, and fails with `error`.
fn write_task_failure(
    directory: &TestDirectory,
    name: &str,
    resource: &str,
    submitted_arn: Option<&str>,
    error: Value,
) {
    let (service, action) = resource.split_once(':').unwrap();
    let task =
        json!({"Type": "Task", "Resource": format!("arn:aws:states:::{resource}"), "End": true});
    let scheduled = json!({"resourceType": service, "resource": action, "parameters": "{}"});
    let mut events = vec![("TaskScheduled", scheduled)];
    events.extend(
        submitted_arn.map(|arn| {
            ("TaskSubmitted", json!({"output": json!({"ExecutionArn": arn}).to_string()}))
        }),
    );
    events.extend([("TaskFailed", error.clone()), ("ExecutionFailed", error)]);
    write_execution(directory, name, task, &events);
}

fn create_child_error(child_arn: &str) -> Value {
    let cause = json!({"ExecutionArn": child_arn, "Status": "FAILED"});
    json!({"error": "States.TaskFailed", "cause": cause.to_string()})
}

fn write_parent(directory: &TestDirectory, name: &str, child_name: &str) {
    let error = create_child_error(&format_arn(child_name));
    write_task_failure(directory, name, "states:startExecution.sync:2", None, error);
}

fn write_leaf(directory: &TestDirectory, name: &str) {
    let error = json!({"error": "Card.Declined", "cause": "insufficient funds"});
    write_task_failure(directory, name, "lambda:invoke", None, error);
}

/// The execution `root`, whose Map Run has a failed child for each of `errors` and 7 successes.
fn write_map_run(directory: &TestDirectory, errors: &[&str]) {
    let processor = json!({
        "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
        "StartAt": "Item", "States": {"Item": {"Type": "Succeed"}},
    });
    let error = json!({"error": "States.ExceedToleratedFailureThreshold"});
    let events = [
        ("MapStateStarted", json!({})),
        ("MapRunStarted", json!({"mapRunArn": format_map_run_arn()})),
        ("MapRunFailed", error.clone()),
        ("MapStateFailed", json!({})),
        ("ExecutionFailed", error),
    ];
    let map = json!({"Type": "Map", "ItemProcessor": processor, "End": true});
    write_execution(directory, "root", map, &events);
    let counts = json!({"total": errors.len() + 7, "failed": errors.len(), "succeeded": 7});
    directory.write("describe-map-run.batch", json!({"executionCounts": counts}).to_string());
    let mut executions = Vec::new();
    for (index, error) in errors.iter().enumerate() {
        let name = format!("item{index}");
        executions.push(json!({"executionArn": format_arn(&name), "status": "FAILED"}));
        directory.write(&format!("describe-execution.{name}"), json!({"error": error}).to_string());
    }
    directory.write("list-executions.batch.FAILED", json!({"executions": executions}).to_string());
    directory.write("list-executions.batch.SUCCEEDED", r#"{"executions": []}"#);
}

fn replay_arn(directory: &TestDirectory) -> String {
    let arguments = ["replay", &format_arn("root"), "--profile", "ops"];
    let (output, exit_code) = with_aws(directory, Some(AWS_SCRIPT), &arguments);
    assert!(exit_code < 2, "{output}");
    output
}

fn replay_files(directory: &TestDirectory) -> String {
    let arguments =
        ["replay", "describe-state-machine-for-execution.root", "get-execution-history.root"];
    let (output, _) = with_aws(directory, Some(AWS_SCRIPT), &arguments);
    assert!(!directory.path("calls").exists(), "files alone must not run `aws`");
    output
}

fn count_calls(directory: &TestDirectory, subcommand: &str) -> usize {
    directory
        .read("calls")
        .lines()
        .filter(|call| call.split(' ').next() == Some(subcommand))
        .count()
}

#[test]
fn the_chain_continues_through_each_failed_child() {
    let directory = TestDirectory::with(&[]);
    write_parent(&directory, "root", "middle");
    let other_region_arn = format_arn("leaf").replace("eu-west-1", "us-east-2");
    let error = create_child_error(&other_region_arn);
    write_task_failure(&directory, "middle", "states:startExecution.sync", None, error);
    write_leaf(&directory, "leaf");
    let output = replay_arn(&directory);
    for expected in ["middle step", "leaf step", "Card.Declined", "insufficient funds"] {
        assert_has(&output, expected);
    }
    let options = format!("{other_region_arn} --region us-east-2 --output json --profile ops");
    assert_has(&directory.read("calls"), &options);
    assert_eq!(count_calls(&directory, "describe-state-machine-for-execution"), 3);
}

#[test]
fn a_task_that_timed_out_has_the_child_that_it_submitted() {
    let directory = TestDirectory::with(&[]);
    let (arn, error) = (format_arn("leaf"), json!({"error": "States.Timeout"}));
    write_task_failure(&directory, "root", "states:startExecution.sync", Some(&arn), error);
    write_leaf(&directory, "leaf");
    assert_has(&replay_arn(&directory), "Card.Declined");
}

#[test]
fn an_arn_in_the_error_of_another_service_is_not_a_child() {
    let directory = TestDirectory::with(&[]);
    let error = create_child_error(&format_arn("leaf"));
    write_task_failure(&directory, "root", "lambda:invoke", None, error);
    replay_arn(&directory);
    assert_eq!(count_calls(&directory, "get-execution-history"), 1);
}

#[test]
fn a_child_that_cannot_be_fetched_is_named_below_its_parent() {
    let directory = TestDirectory::with(&[]);
    write_parent(&directory, "root", "denied");
    let output = replay_arn(&directory);
    let child_line = format!("Child execution failed: {}", format_arn("denied"));
    for expected in
        ["root step", &child_line, "AccessDeniedException", "states:GetExecutionHistory"]
    {
        assert_has(&output, expected);
    }
}

#[test]
fn fetching_stops_at_the_depth_limit() {
    let directory = TestDirectory::with(&[]);
    write_parent(&directory, "root", "root");
    assert_has(&replay_arn(&directory), "deeper than the limit of 10");
    assert_eq!(count_calls(&directory, "get-execution-history"), 11);
}

#[test]
fn files_give_the_command_for_a_child() {
    let directory = TestDirectory::with(&[]);
    write_parent(&directory, "root", "leaf");
    assert_has(&replay_files(&directory), &format!("`sfnwhy replay {}`", format_arn("leaf")));
}

#[test]
fn files_give_the_command_for_a_map_run() {
    let directory = TestDirectory::with(&[]);
    write_map_run(&directory, &["A"]);
    let output = replay_files(&directory);
    assert_has(&output, "States.ExceedToleratedFailureThreshold");
    assert_has(&output, &format!("--map-run-arn {} --region eu-west-1", format_map_run_arn()));
}

#[test]
fn a_map_run_is_grouped_by_error_and_follows_the_largest_group() {
    let directory = TestDirectory::with(&[]);
    write_map_run(&directory, &["Rare", "Card.Declined", "Card.Declined"]);
    write_leaf(&directory, "item1");
    let output = replay_arn(&directory);
    for expected in [
        "10 child executions: 3 failed and 7 succeeded",
        "2 failed with Card.Declined",
        "1 failed with Rare",
        "item1 step",
    ] {
        assert_has(&output, expected);
    }
}

#[test]
fn a_large_map_run_is_sampled() {
    let directory = TestDirectory::with(&[]);
    write_map_run(&directory, &["Card.Declined"; 60]);
    assert_has(&replay_arn(&directory), "25 of the 60");
    assert_eq!(count_calls(&directory, "describe-execution"), 25);
}

#[test]
fn a_map_run_keeps_its_counts_if_its_errors_cannot_be_fetched() {
    let directory = TestDirectory::with(&[]);
    write_map_run(&directory, &["Card.Declined"]);
    write_leaf(&directory, "item0");
    std::fs::remove_file(directory.path("describe-execution.item0")).unwrap();
    let output = replay_arn(&directory);
    for expected in ["1 failed and 7 succeeded", "describe-execution failed", "item0 step"] {
        assert_has(&output, expected);
    }
}

/// Replays the execution `root` with `options`, through a stand-in that is already installed.
fn replay_root(directory: &TestDirectory, options: &[&str]) -> String {
    with_aws(directory, None, &[&["replay", &format_arn("root")], options].concat()).0
}

#[test]
fn a_saved_parent_still_leads_to_the_cause_in_its_child() {
    let (parent, map_run) = (TestDirectory::with(&[]), TestDirectory::with(&[]));
    write_parent(&parent, "root", "item0");
    write_map_run(&map_run, &["Card.Declined"]);
    for directory in [parent, map_run] {
        write_leaf(&directory, "item0");
        let description =
            json!({"executionArn": format_arn("root"), "startDate": 1, "stopDate": 2});
        directory.write("describe-execution.root", description.to_string());
        replay_arn(&directory);
        let online = replay_root(&directory, &["--save", "saved"]);
        assert_has(&online, "insufficient funds");
        let summary = replay_root(&directory, &["--save", "saved", "--summary"]);
        assert_has(&summary, "item0 step fails with Card.Declined");
        let command = summary.lines().find_map(|line| line.trim().strip_prefix("sfnwhy ")).unwrap();
        let (output, _) = with_aws(&directory, None, &Vec::from_iter(command.split(' ')));
        assert_has(&output, "insufficient funds");

        std::fs::remove_file(directory.path("calls")).unwrap();
        let replay_saved = |options: &[&str]| {
            with_aws(&directory, None, &[&["replay", "saved"], options].concat()).0
        };
        assert_eq!(replay_saved(&[]), online);
        assert_has(&replay_saved(&["--summary"]), "item0 step fails with Card.Declined");
        for entry in std::fs::read_dir(directory.path("saved/.children")).unwrap() {
            std::fs::remove_file(entry.unwrap().path()).unwrap();
        }
        assert_has(&replay_saved(&[]), "it is not among the saved files");
        assert!(!directory.path("calls").exists(), "saved files must not run `aws`");
    }
}

#[test]
fn a_summary_names_each_child_that_cannot_be_fetched() {
    let rows = [
        ("describe-map-run.batch", format_map_run_arn()),
        ("list-executions.batch.FAILED", format_map_run_arn()),
        ("describe-execution.item0", format_map_run_arn()),
        ("get-execution-history.item0", format_arn("item0")),
        ("describe-state-machine-for-execution.leaf", format_arn("leaf")),
    ];
    for (denied_call, arn) in rows {
        let directory = TestDirectory::with(&[]);
        write_map_run(&directory, &["States.TaskFailed"]);
        write_parent(&directory, "item0", "leaf");
        write_leaf(&directory, "leaf");
        std::fs::remove_file(directory.path(denied_call)).unwrap();
        replay_arn(&directory);
        for format in ["text", "markdown", "json"] {
            let output = replay_root(&directory, &["--summary", "--format", format]);
            assert_has(&output, &format!("cannot fetch {arn}: aws stepfunctions"));
            assert_has(&output, "AccessDeniedException");
        }
    }
}
