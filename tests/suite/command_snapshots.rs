//! The whole output of each command: exit code, stdout and stderr.
//! `UPDATE_EXPECT=1 cargo test` rewrites the files in `tests/snapshots/commands`.

use expect_test::expect_file;

use crate::support::{Run, TestDirectory};

const ORDERS: &str = "samples/orders/orders.asl.json";
const ORDERS_JSONATA: &str = "samples/orders/orders-jsonata.asl.json";
const LOYALTY: &str = "samples/loyalty/loyalty.asl.json";
const LOAN: &str = "samples/loan/loan.asl.yaml";
const EXPORT: &str = "samples/export/export.asl.json";
const HISTORY: &str = "samples/export/history.json";
const PAYMENT: &str = "samples/payment/payment.asl.json";
const PAYMENT_HISTORY: &str = "samples/payment/history.json";

/// Formats `command_line` with the stdout, the stderr and the exit code of its `run`.
pub(crate) fn format_transcript(command_line: &str, run: &Run) -> String {
    let stderr: String = run.err.lines().flat_map(|line| ["[stderr] ", line, "\n"]).collect();
    format!("$ sfnwhy {command_line}\n{}{stderr}[exit {}]\n\n", run.out, run.code)
}

/// Runs each of `command_lines` in `directory`, and compares the transcript with the snapshot `name`.
fn assert_transcript(name: &str, directory: &TestDirectory, command_lines: &[String]) {
    let mut transcript = String::new();
    for command_line in command_lines {
        let arguments = shlex::split(command_line).unwrap();
        let run = directory.run(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        transcript += &format_transcript(command_line, &run);
    }
    expect_file![format!("../snapshots/commands/{name}.txt")].assert_eq(&transcript);
}

/// Declares a test that snapshots these command lines over the samples.
macro_rules! snapshot {
    ($name:ident: $($command_line:literal),+ $(,)?) => {
        #[test]
        fn $name() {
            let command_lines = [$(format!($command_line)),+];
            assert_transcript(stringify!($name), &TestDirectory::with_samples(), &command_lines);
        }
    };
}

snapshot!(explain:
    "explain {ORDERS} samples/orders/first-match.json",
    "explain {ORDERS} samples/orders/default.json",
    "explain {ORDERS} samples/orders/missing-path.json",
    "explain {ORDERS} samples/orders/type-mismatch.json",
    "explain {ORDERS} samples/orders/missing-path.json --json",
    "explain {ORDERS_JSONATA} samples/orders/first-match.json",
    "explain {ORDERS_JSONATA} samples/orders/missing-path.json",
    "explain {ORDERS_JSONATA} samples/orders/type-mismatch.json",
    "explain {LOAN} samples/loan/application.json --state Screen",
    "explain {LOAN} samples/loan/application.json --state Screen --variables samples/loan/variables.json",
    "explain {LOAN} samples/loan/application.json --state Scren",
    "explain {ORDERS} no-such-file.json",
);

snapshot!(run:
    "run {LOYALTY} samples/loyalty/input.json --mocks samples/loyalty/mocks.json",
    "run {LOYALTY} samples/loyalty/input.json --mocks samples/loyalty/mocks.json --all",
    "run {LOYALTY} samples/loyalty/input.json --mocks samples/loyalty/mocks.json --json",
    "run {LOYALTY} samples/loyalty/input.json",
    "run {ORDERS} samples/orders/missing-path.json",
    "run {EXPORT} --history {HISTORY}",
);

snapshot!(replay:
    "replay {EXPORT} {HISTORY}",
    "replay {EXPORT} {HISTORY} --all",
    "replay {EXPORT} {HISTORY} --json",
    "replay {ORDERS} {HISTORY}",
);

snapshot!(caught_error:
    "replay {PAYMENT} {PAYMENT_HISTORY}",
    "replay {PAYMENT} {PAYMENT_HISTORY} --format markdown",
    "run {PAYMENT} --history {PAYMENT_HISTORY}",
    "run {PAYMENT} --history {PAYMENT_HISTORY} --format markdown",
);

snapshot!(list: "list samples/templates", "list {LOAN} --json");

snapshot!(check:
    "check samples",
    "check samples --notes",
    "check {LOYALTY} --notes --json",
    "check {ORDERS} --notes --format github",
);

snapshot!(reach:
    "reach {ORDERS} samples/orders/default.json --to 1",
    "reach {ORDERS} samples/orders/default.json --to default",
    "reach {ORDERS_JSONATA} --to 2 --json",
    "reach {LOYALTY} --from-start --to 2",
    "reach {LOYALTY} --from-start --to 1 --json",
);

snapshot!(cover: "cover {ORDERS}", "cover {ORDERS_JSONATA}", "cover {LOYALTY} --from-start");

snapshot!(route:
    "route {ORDERS} samples/orders/traffic.jsonl",
    "route {ORDERS} samples/orders/traffic.jsonl --summary",
    "route {ORDERS} samples/orders/traffic.jsonl --json",
    "route {ORDERS_JSONATA} samples/orders/traffic.jsonl --summary --json",
);

snapshot!(help: "--help", "run --help", "check --help", "reach {ORDERS}");

/// The samples, and `changed.asl.json`: the orders machine with its first two targets swapped.
fn create_changed_machine() -> TestDirectory {
    let directory = TestDirectory::with_samples();
    let mut definition: serde_json::Value = directory.read(ORDERS).parse().unwrap();
    let states = definition["States"].as_object_mut().unwrap();
    let rules = states.values_mut().find_map(|state| state.get_mut("Choices")).unwrap();
    let first_target = rules[0]["Next"].take();
    rules[0]["Next"] = std::mem::replace(&mut rules[1]["Next"], first_target);
    directory.write("changed.asl.json", format!("{definition:#}"));
    directory
}

#[test]
fn diff() {
    let command_lines = [
        format!("diff {ORDERS} {ORDERS}"),
        format!("diff {ORDERS} changed.asl.json"),
        format!("diff {ORDERS} {ORDERS_JSONATA}"),
        format!("diff {ORDERS} {ORDERS} --json"),
    ];
    assert_transcript("diff", &create_changed_machine(), &command_lines);
}

#[test]
fn test() {
    let directory = create_changed_machine();
    directory.write("cases.jsonl", directory.run(&["cover", ORDERS]).out);
    let command_lines = [
        format!("test {ORDERS} cases.jsonl"),
        format!("test {ORDERS} cases.jsonl --json"),
        "test changed.asl.json cases.jsonl".to_owned(),
    ];
    assert_transcript("test", &directory, &command_lines);
}
