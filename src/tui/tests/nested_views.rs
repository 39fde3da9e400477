//! Child executions, the preview of a fix, and the report.

use std::ffi::OsString;
use std::sync::Arc;

use super::bench::Bench;
use super::history_builder::format_arn;
use super::incident_fixtures::{
    MAP_RUN_ARN, create_caught_error, create_exhausted_retries, create_failed_child,
    create_failed_map_run,
};
use super::incidents::open_incident;
use crate::execution::{
    Arn, Child, ChildStatus, ErrorGroup, ExecutionCounts, MapRun, StateError, read_history,
};
use crate::source::Settings;
use crate::tui::app::Request;
use crate::tui::session::FetchedChild;
use crate::value::PartialValue;
use crate::workspace::children::{ChildExecution, LoadedChild};
use crate::workspace::{Project, Sandbox, Sources};

fn deliver_child(bench: &mut Bench, arn: &str, child: LoadedChild) {
    let child = FetchedChild::new(child, &mut Sandbox::default());
    bench.app.session.on_child(Arn::parse(arn).unwrap(), Ok(child));
}

/// Delivers the execution of [`create_caught_error`] as if it had been fetched.
fn deliver_order_execution(bench: &mut Bench) {
    let incident = create_caught_error();
    let origin = OsString::from(incident.definition).into();
    let project =
        Project::load(Sources { origin, settings: Settings::default(), machine: None }).unwrap();
    let executions =
        read_history("child", &incident.history, &bench.app.session.given).unwrap().into();
    let execution =
        ChildExecution { machine: Arc::clone(&project.machines[0]), project, executions };
    deliver_child(bench, &format_arn("orders", "run-7"), LoadedChild::Execution(execution.into()));
}

fn copy_report(bench: &mut Bench) -> String {
    match bench.press("M").app.requests.pop() {
        Some(Request::Copy(report)) => report,
        request => panic!("expected Request::Copy, found {request:?}"),
    }
}

#[test]
fn p_previews_the_fix_and_esc_returns() {
    let mut bench = open_incident(&create_caught_error());
    let original = bench.shows("- \"cardDeclined\"").shows("+ \"CardDeclined\"").screen();
    bench.press("p").shows("SUCCEEDED").shows("[preview of the fix]").shows("Catch 1  ✓ MATCH");
    assert_eq!(bench.press("Esc").screen(), original);
}

#[test]
fn p_without_a_fix_says_so() {
    open_incident(&create_exhausted_retries()).press("p").shows("no verified fix").shows("FAILED");
}

#[test]
fn m_copies_a_report_with_the_fix_and_the_command() {
    let report = copy_report(&mut open_incident(&create_caught_error()));
    for expected in ["execution:orders:run-7", "+ \"CardDeclined\"", "--history history.json"] {
        assert!(report.contains(expected), "no `{expected}` in\n{report}");
    }
}

#[test]
fn enter_opens_a_child_and_esc_returns() {
    let mut bench = open_incident(&create_failed_child());
    deliver_order_execution(&mut bench);
    let parent = bench.shows("← Catch 2 of Charge card").screen();
    bench.press("Enter").shows("[child]").shows("Retry and Catch of Charge card");
    assert!(copy_report(&mut bench).contains(&format!("sfnwhy {}", format_arn("orders", "run-7"))));
    bench.press("p").shows("[preview of the fix]").press("Esc").shows("FAILED  run-7");
    assert_eq!(bench.press("Esc").screen(), parent);
}

#[test]
fn leaving_a_child_with_unsaved_edits_needs_confirmation() {
    let mut bench = open_incident(&create_failed_child());
    deliver_order_execution(&mut bench);
    bench.press("Enter x Esc").shows("Leave it anyway?").press("n").shows("[child]");
    bench.press("Esc y").shows("FAILED  cart-3");
}

#[test]
fn a_map_run_shows_its_counts_by_error_and_lists_its_executions() {
    let create_child =
        |name, status| Child { arn: Arn::parse(&format_arn("orders", name)).unwrap(), status };
    let failed = create_child("run-7", ChildStatus::Failed);
    let error = StateError { error: "OrderFailed".into(), cause: PartialValue::Null };
    let map_run = MapRun {
        counts: ExecutionCounts { total: 3, failed: 1, succeeded: 2, ..ExecutionCounts::default() },
        error_groups: vec![ErrorGroup { count: 1, example: failed.clone(), error }],
        children: vec![failed, create_child("run-6", ChildStatus::Succeeded)],
        fetch_error: None,
    };
    let mut bench = open_incident(&create_failed_map_run());
    deliver_child(&mut bench, MAP_RUN_ARN, LoadedChild::MapRun(map_run));
    deliver_order_execution(&mut bench);
    bench.shows("1 failed and 2 succeeded").shows("1 failed with OrderFailed");
    bench.press("Enter").shows("Child executions (2)").press("Enter").shows("FAILED  run-7");
}
