use std::cell::LazyCell;

use super::prelude::*;
use crate::analysis::diagnosis::Source;
use crate::analysis::{Blame, MisdirectedResult, WitnessRun, list_located_reads};
use crate::collections::HashSet;
use crate::definition::{
    self, DataFlow, Field, Machine, Product, State, StateId, trace_output_path,
};
use crate::lint::AbsenceCause;
use crate::lint::context::AbsentRead;
use crate::source::Severity;
use crate::value::{ReferencePath, Root, keys};

pub const LINT: Lint = Lint {
    code: Code::warning("unwritten-path"),
    summary: "Only the caller could supply a path that other routes write, or that is meant for a \
              Task's result",
    example: "A handler reads `$.error`, and a Default leads there too; `$.jobResult` \
              after `\"ResultPath\": \"$.jobResults\"`",
    remedy: "Write it on this route too, or test for it",
    checks: &[Check::Machine(check_reads), Check::Machine(check_guarded_reads)],
};

fn check_reads(context: &Context<'_>, report: &mut Report<'_>) {
    let mut discarding_states = HashSet::default();
    for read in &context.absent_reads {
        if let (Some(result), Ok(run)) = (&read.absence.misdirected, &read.absence.run) {
            report_misdirected_result(context.machine, read, result, run, report);
        } else if let (Blame::Caller(member), Ok(run)) = (&read.absence.blame, &read.absence.run) {
            let is_shared = read.absence.is_shared;
            let cause = read.diagnosis.as_ref().and_then(|read| {
                let is_discarded = matches!(read.diagnosis.source, Source::DiscardedResult { .. });
                let site = read.diagnosis.site.as_ref().filter(|_| is_discarded)?;
                let state = context.machine.state(&site.state)?.id;
                Some(AbsenceCause { state, read: Box::new(read.clone()), is_shared })
            });
            if cause.as_ref().is_some_and(|cause| !discarding_states.insert((cause.state, member)))
            {
                continue;
            }
            let reason = cause.is_none().then_some(
                "States write it on other routes; on this one only the caller could supply it",
            );
            let path = &read.path;
            let help =
                format!("give {path} a value on this route too, or test that it is there first");
            let finding = read.report(context.machine, reason, help, report);
            finding.cause = cause;
            if !is_internal_member(context.machine, read.absence.state, member)
                || supplies_result(context.machine, run, member)
                || supplies_error(context.machine, run)
                    && !has_catcher_route(context.machine, read.absence.state, member)
            {
                finding.diagnostic.severity = Severity::Note;
            }
        }
    }
}

fn report_misdirected_result(
    machine: &Machine,
    read: &AbsentRead<'_>,
    MisdirectedResult { path, tasks, .. }: &MisdirectedResult,
    WitnessRun { timeline, step, .. }: &WitnessRun,
    report: &mut Report<'_>,
) {
    let steps = std::iter::once(*step).chain(timeline.before(*step));
    let mut states = steps.filter_map(|step| machine.state(&timeline.steps[step].state));
    let Some(task) = states.find(|state| tasks.contains(&state.id)) else { return };
    let (reason, help) = describe_misdirection(task, path);
    read.report(machine, Some(&reason), help, report);
}

/// Reports the first test of each misspelled result that no failing read reveals.
fn check_guarded_reads(context: &Context<'_>, report: &mut Report<'_>) {
    let mut reported_paths = HashSet::default();
    for analysis in &context.choices {
        for (test, MisdirectedResult { path, tasks, may_be_other_word }) in
            &analysis.misdirected_tests
        {
            let mut tasks = tasks.iter().map(|&id| &context.machine[id]);
            if let Some(task) = tasks.find(|task| task.flow.result_path.path().is_some())
                && reported_paths.insert(path)
            {
                let (reason, help) = describe_misdirection(task, path);
                let message = format!(
                    "only the caller could supply {}. {reason}",
                    path.written(analysis.choice.language)
                );
                let finding = report.add_mut(Site::at_test(analysis.choice, *test), message, help);
                // The guard suggests an optional input.
                if *may_be_other_word {
                    finding.diagnostic.severity = Severity::Note;
                }
            }
        }
    }
}

/// Returns the reason and the help for a read of `path` that is meant for the result of `task`.
fn describe_misdirection(task: &State, path: &ReferencePath) -> (String, String) {
    let (name, path) = (&task.name, path.written(Language::JsonPath));
    match task.flow.result_path.path() {
        Some(target) => (
            format!(
                "{name} stores its result at {}, which no state reads by name, and no state writes {path}",
                target.text
            ),
            format!("set the ResultPath of {name} to {path}, or read {}", target.text),
        ),
        None => (
            format!(
                "The ResultPath of {name} is null, so its result is discarded and {path} is read from its input"
            ),
            format!("give {name} a ResultPath that is not null, and read the result there"),
        ),
    }
}

/// Returns whether the input of `run` supplies a result that the machine stores in `member`.
/// Without that value, `run` would fail at an earlier read.
fn supplies_result(machine: &Machine, run: &WitnessRun, member: &ReferencePath) -> bool {
    let flows = machine.states.iter().flat_map(State::flows);
    flows.filter_map(|(_, flow)| flow.result_path.path()).any(|target| {
        target.address.starts_with(member)
            && run.scenario.input().find(&target.address.steps).is_some()
    })
}

/// Returns whether the input of `run` supplies a caught error, which may have selected its route.
fn supplies_error(machine: &Machine, run: &WitnessRun) -> bool {
    let input = run.scenario.input();
    let flows = machine.states.iter().flat_map(State::flows).map(|(_, flow)| flow);
    flows.filter(|flow| flow.product == Product::Error).any(|flow| match flow.result_path.path() {
        Some(target) => input.find(&target.address.steps).is_some(),
        None => input
            .keys()
            .any(|key| stores_product(machine, flow, &ReferencePath::new(Root::Input, &keys(key)))),
    })
}

/// Returns whether a route leads through a catcher to `reader` without a write of `member`. It needs
/// no error from the caller, whatever the witness supplies.
fn has_catcher_route(machine: &Machine, reader: StateId, member: &ReferencePath) -> bool {
    let find_unwritten = |starts: Vec<StateId>| {
        machine.control_flow().find_reachable(starts, |edge, _| {
            let flow = edge.transition.map(|transition| machine[edge.state].flow_of(transition));
            !flow.is_some_and(|flow| stores_product(machine, flow, member))
        })
    };
    let unwritten = find_unwritten(Vec::from_iter(machine.get_start_state()));
    let handlers = unwritten.iter().flat_map(|&id| {
        let state = &machine[id];
        state.edges.iter().filter(move |edge| {
            let flow = state.flow_of(edge.transition);
            flow.product == Product::Error && !stores_product(machine, flow, member)
        })
    });
    find_unwritten(handlers.filter_map(|edge| edge.target).collect()).contains(&reader)
}

/// Returns whether `member` of the input holds a caught error, or a result that the machine creates.
/// A caller plausibly supplies the initial value of a member that its writer also reads, that a loop
/// through `reader` reads before it first writes it, or that another state reads where no writer
/// precedes it.
fn is_internal_member(machine: &Machine, reader: StateId, member: &ReferencePath) -> bool {
    let before_reads = LazyCell::new(|| {
        let start = machine.get_start_state();
        machine
            .control_flow()
            .find_reachable(start, |edge, _| !reads_member(&machine[edge.state], member))
    });
    let mut writers = Vec::new();
    let mut is_updated = false;
    for state in machine.states.iter() {
        for (_, flow) in state.flows().filter(|(_, flow)| stores_product(machine, flow, member)) {
            if flow.product == Product::Error {
                return true;
            }
            writers.push(state.id);
            is_updated |= reads_member(state, member)
                || machine.control_flow().is_same_component(state.id, reader)
                    && !before_reads.contains(&state.id);
        }
    }
    let is_required_input = || {
        let graph = machine.control_flow();
        let after_writers = graph.find_reachable(writers.iter().copied(), |_, _| true);
        machine.get_graph_states(0).iter().any(|state| {
            !state.is_choice()
                && state.id != reader
                && !after_writers.contains(&state.id)
                && reads_member(state, member)
        })
    };
    !writers.is_empty() && !is_updated && !is_required_input()
}

/// Returns whether `flow` names `member` in its `ResultPath`, or is a catcher that names it in its
/// `Output` or passes on that member of the error output.
fn stores_product(machine: &Machine, flow: &DataFlow, member: &ReferencePath) -> bool {
    let is_error_member = |source: &definition::Source| matches!(source, definition::Source::Read(path) if path.root == Root::Error && matches!(path.key(0), Some("Error" | "Cause")));
    if flow.product == Product::Error
        && trace_output_path(flow, member).iter().any(|own| is_error_member(&own.source))
    {
        return true;
    }
    if flow.product == Product::Error && flow.span_of(Field::Output).is_some() {
        let output = machine.tree().find_container(flow.span).and_then(|node| node.get("Output"));
        return (output.zip(member.key(0)))
            .is_some_and(|(output, key)| output.to_value().to_string().contains(key));
    }
    flow.result_path.path().is_some_and(|path| path.address.starts_with(member))
}

fn reads_member(state: &State, member: &ReferencePath) -> bool {
    list_located_reads(state).any(|(path, is_on_entry)| is_on_entry && path.starts_with(member))
}
