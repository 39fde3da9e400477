//! Ways to load a state in the test's own process, and to run the real program.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};
use sfnwhy::definition::{Choice, timestamp};
use sfnwhy::eval::{Clock, Environment, InProcess, Trace};
use sfnwhy::explain::Report;
use sfnwhy::explain::line::to_plain_text;
use sfnwhy::explain::page::PageOptions;
use sfnwhy::source::{Diagnostic, Settings, TextSource};
use sfnwhy::value::Root;
use sfnwhy::workspace::{Project, Sources};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_sfnwhy");

pub(crate) fn load(text: &str) -> Result<Project, Diagnostic> {
    Project::load(Sources {
        origin: TextSource::Argument(text.to_owned()),
        settings: Settings::default(),
        machine: None,
    })
}

/// `definition` may be any piece.
pub(crate) fn choice(definition: &Value) -> Arc<Choice> {
    let project = load(&definition.to_string()).unwrap();
    project.select_runnable(&project.select_one(None).unwrap()).unwrap().choice
}

/// A state with one rule that leads to Yes, and No as its Default.
pub(crate) fn state(mut rule: Value) -> Value {
    rule["Next"] = "Yes".into();
    json!({"Type": "Choice", "Choices": [rule], "Default": "No"})
}

pub(crate) fn condition(expression: &str) -> Value {
    state(json!({"Condition": format!("{{% {expression} %}}")}))
}

pub(crate) fn environment(input: Value) -> Environment {
    let mut environment =
        Environment::new(Clock::Given(timestamp::parse("2026-03-02T09:00:00Z").unwrap()), 7);
    environment.supply(Root::Input, input);
    environment
}

pub(crate) fn trace(definition: &Value, environment: Environment) -> Trace {
    Trace::new(choice(definition), environment, &mut InProcess::default())
}

/// What `explain --json` prints.
pub(crate) fn explained(definition: &Value, environment: Environment) -> Value {
    serde_json::to_value(Report::new(&trace(definition, environment)).to_json(None)).unwrap()
}

/// What `explain` prints.
pub(crate) fn page(definition: &Value, input: Value) -> String {
    to_plain_text(&Report::new(&trace(definition, environment(input))).format_page(PageOptions {
        all_rules: true,
        event_id: None,
        context_notes: &[],
    }))
}

/// The next state, else the error, else "undecided".
pub(crate) fn destination(explanation: &Value) -> &str {
    ["next", "error", "outcome"].iter().find_map(|field| explanation[field].as_str()).unwrap()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected to find\n  {expected}\nin\n{text}");
}

/// A scratch directory in which the program runs.
pub(crate) struct TestDirectory(tempfile::TempDir);

pub(crate) struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl TestDirectory {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        for (name, content) in files.iter() {
            directory.write(name, content);
        }
        directory
    }

    /// With a copy of `samples/`.
    pub(crate) fn with_samples() -> Self {
        let directory = Self::with(&[]);
        for (name, content) in samples() {
            directory.write(&name, content);
        }
        directory
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Run {
        self.pipe("", arguments)
    }

    pub(crate) fn pipe(&self, input: &str, arguments: &[&str]) -> Run {
        let mut command = Command::new(PROGRAM);
        command
            .args(arguments)
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let input = input.to_owned();
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code().unwrap(), out, err }
    }

    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        let run = self.run(&[arguments, &["--json"]].concat());
        run.out
            .parse()
            .unwrap_or_else(|_| panic!("{arguments:?} printed no JSON: {}{}", run.out, run.err))
    }
}

/// Each sample's path from the repository's root, with its text.
pub(crate) fn samples() -> impl Iterator<Item = (String, String)> {
    let files = ignore::WalkBuilder::new("samples")
        .sort_by_file_path(Ord::cmp)
        .build()
        .flatten()
        .filter(|entry| entry.path().is_file());
    files.map(|entry| {
        (entry.path().to_str().unwrap().to_owned(), std::fs::read_to_string(entry.path()).unwrap())
    })
}

/// Checks every row of a table, and reports all that fail.
#[track_caller]
pub(crate) fn assert_rows<T>(
    rows: impl IntoIterator<Item = T>,
    flaw: impl Fn(T) -> Option<String>,
) {
    let flaws: Vec<String> = rows.into_iter().filter_map(flaw).collect();
    assert!(flaws.is_empty(), "{} rows fail:\n{}", flaws.len(), flaws.join("\n"));
}

/// A machine of these states, which starts at the first.
pub(crate) fn machine(states: Value) -> String {
    let first = states.as_object().unwrap().keys().next().unwrap().clone();
    json!({"StartAt": first, "States": states}).to_string()
}

/// Runs the program where there are no files.
pub(crate) fn sfnwhy(arguments: &[&str]) -> Run {
    TestDirectory::with(&[]).run(arguments)
}

pub(crate) fn sfnwhy_json(arguments: &[&str]) -> Value {
    TestDirectory::with(&[]).json(arguments)
}

/// How many seeds a property test tries; `SFNWHY_SEEDS` searches for longer.
pub(crate) fn seed_count(usual: u64) -> u64 {
    std::env::var("SFNWHY_SEEDS").map_or(usual, |count| count.parse().unwrap())
}
