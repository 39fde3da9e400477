//! The overview of many executions.

use std::ffi::OsString;
use std::path::Path;

use expect_test::expect_file;
use tempfile::TempDir;

use super::bench::{Bench, sample};
use crate::eval::{Clock, Environment};
use crate::execution::Mocks;
use crate::source::TextSource;
use crate::tui::app::Request;
use crate::tui::session::{JobKind, Message, Row};
use crate::tui::{Batch, Opening};
use crate::workspace::aws::AwsCli;
use crate::workspace::history::{HistoryReader, HistorySource, ReadProgress, Selection};
use crate::workspace::summary::{BatchJob, BatchResult, Definitions};

const DEFINITION: &str = "samples/shipping/shipping.asl.json";
const CHANGED_DEFINITION: &str = "samples/shipping/changed.asl.json";
const LOG: &str = "samples/shipping/log.jsonl";

pub(super) fn open_shipping() -> Bench {
    open_overview(DEFINITION.as_ref(), LOG.as_ref())
}

fn open_overview(definition: &Path, history: &Path) -> Bench {
    let reader = HistoryReader {
        sources: vec![HistorySource::parse(&TextSource::from(OsString::from(history))).unwrap()],
        selection: Selection::default(),
        environment: Environment::new(Clock::Real(chrono::Utc::now()), 0),
        aws: AwsCli::new(None),
        save_directory: None,
        fetches_definitions: false,
    };
    Bench::open(definition.to_str().unwrap(), None, |project| {
        let job = BatchJob {
            reader: &reader,
            definitions: &Definitions::Given(project),
            progress: &ReadProgress::default(),
            returns_single: false,
        };
        let Ok(BatchResult::Many(report)) = job.summarize() else { panic!("no summary") };
        Opening::Overview(Box::new(Batch {
            report,
            notes: Vec::new(),
            machine: project.machines[0].clone(),
            mocks: Mocks::default(),
            has_given_definition: true,
            is_run: false,
            state: None,
        }))
    })
}

/// Opens a copy of the definition, and `log` in a subdirectory.
fn open_copy(log: &str, other_history: Option<&str>) -> (Bench, TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let (definition, histories) = (directory.path().join("a.json"), directory.path().join("logs"));
    std::fs::copy(DEFINITION, &definition).unwrap();
    std::fs::create_dir(&histories).unwrap();
    std::fs::write(histories.join("log.jsonl"), log).unwrap();
    if let Some(text) = other_history {
        std::fs::write(histories.join("other.json"), text).unwrap();
    }
    (open_overview(&definition, &histories), directory)
}

/// Returns once the definition is reloaded, before the result of any rerun is handled.
fn save_definition(bench: &mut Bench, directory: &TempDir, text: &str) {
    std::fs::write(directory.path().join("a.json"), text).unwrap();
    bench.app.handle(Message::FileChanged { is_definition: true });
    bench.app.handle(Message::ReloadDue);
    while bench.app.session.jobs.is_busy(JobKind::Load) {
        bench.app.handle(bench.messages.recv().unwrap());
    }
}

fn capture_screens(bench: &mut Bench) -> String {
    let screens = [(140, 40), (80, 24)].map(|size| {
        bench.size = size;
        bench.screen()
    });
    screens.concat()
}

#[test]
fn each_level_matches_its_snapshot() {
    let (mut bench, directory) = open_copy(&sample(LOG), None);
    let causes = capture_screens(&mut bench) + &capture_screens(bench.press("Enter"));
    expect_file!["snapshots/overview-causes.txt"].assert_eq(&causes);
    save_definition(&mut bench, &directory, &sample(CHANGED_DEFINITION));
    let changes = capture_screens(bench.send(Vec::new())) + &capture_screens(bench.press("Enter"));
    expect_file!["snapshots/overview-changes.txt"].assert_eq(&changes);
}

#[test]
fn escape_restores_the_cursor_of_each_level() {
    let mut bench = open_shipping();
    let groups = bench.press("Down").screen();
    let executions = bench.press("Enter Down").screen();
    bench.press("Enter").shows("Steps");
    assert_eq!(bench.press("Esc").screen(), executions);
    assert!(bench.app.session.execution().is_none());
    assert_eq!(bench.press("Esc").screen(), groups);
}

#[test]
fn an_execution_opens_at_its_deciding_step() {
    open_shipping().press("/ p r i m e Enter Enter").shows("Rules").shows("Service → Ground");
}

#[test]
fn edits_survive_closing_an_execution_and_block_quitting() {
    let mut bench = open_shipping();
    bench.press("/ p r i m e Enter Enter e Backspace Esc").shows("what-if");
    assert!(!bench.press("}").screen().contains("what-if"));
    bench.press("Esc q").shows("unsaved edits").press("n Up Enter").shows("what-if");
    bench.press("Esc v Enter q").shows("unsaved edits");
}

#[test]
fn visits_are_listed_across_executions() {
    let mut bench = open_shipping();
    bench.press("/ p r i m e Enter v").shows("Visits (");
    let first_header = bench.press("Home Enter").get_header();
    assert_ne!(bench.press("]").get_header(), first_header);
    let [Request::Copy(report)] = &bench.press("M").app.requests[..] else { panic!("no report") };
    assert!(report.contains("--execution arn:aws:states:"), "{report}");
}

#[test]
fn a_newer_save_supersedes_pending_reruns() {
    let (mut bench, directory) = open_copy(&sample(LOG), None);
    bench.press("Tab").shows(" 0 changed");
    save_definition(&mut bench, &directory, &sample(CHANGED_DEFINITION));
    bench.shows("[stale");
    save_definition(&mut bench, &directory, &sample(DEFINITION));
    assert!(!bench.send(Vec::new()).shows(" 0 changed").screen().contains("[stale"));
    save_definition(&mut bench, &directory, "{");
    bench.shows("keeping the last good definition").shows(" 0 changed");
}

#[test]
fn a_save_inside_an_execution_reports_the_changes() {
    let (mut bench, directory) = open_copy(&sample(LOG), None);
    let executions = bench.press("Enter").screen();
    save_definition(bench.press("Enter"), &directory, &sample(CHANGED_DEFINITION));
    bench.send(Vec::new()).shows("Changes tab").press("Esc").shows("[original definition]");
    bench.shows(executions.lines().find(|line| line.contains('▸')).unwrap());
    bench.press("Tab Enter Enter").shows("[rerun of p09]").shows("Service → ");
}

#[test]
fn unreadable_and_ungrouped_executions_are_reachable() {
    let (mut bench, directory) = open_copy(&sample(LOG), Some(r#"{"events": [{"id": 1, "type"#));
    bench.size = (140, 40);
    bench.shows("1 unreadable").press("/ u n r e a d Enter").shows("other.json");
    bench.press("Esc Esc / p 0 Down Enter").shows("In no group");
    bench.press("Enter").shows("Steps").press("Esc");
    std::fs::write(directory.path().join("logs/log.jsonl"), "").unwrap();
    bench.press("Enter").shows("warning").shows("In no group");
}

#[test]
fn control_characters_are_escaped_and_long_names_keep_their_suffix() {
    let long_prefix = format!("\u{202e}{}", "long-name-".repeat(7));
    let (mut bench, _directory) =
        open_copy(&sample(LOG).replace(":p", &format!(":{long_prefix}")), None);
    let screens = capture_screens(bench.press("Enter"));
    assert!(!screens.contains('\u{202e}'));
    expect_file!["snapshots/overview-long-names.txt"].assert_eq(&screens);
}

#[test]
fn the_filter_matches_values_that_reach_default_and_a_choice_lists_its_executions() {
    open_shipping()
        .press("/ f r e e Enter")
        .shows("Executions that visit Service")
        .shows("\"free\"");
    open_shipping().press("End Enter").shows("27 executions").shows("rule 1 → Overnight");
}

#[test]
fn a_near_miss_opens_with_its_test_selected() {
    let mut bench = open_shipping();
    bench.press("Enter Enter");
    assert_eq!(bench.app.panes.rules.cursor.chosen, Some(Row::Test(0)));
}
