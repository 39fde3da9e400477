//! A breadth-first search over candidates, bounded by the number of reruns.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Fix;
use super::candidates::{Candidate, list_failed_reads, propose_candidates};
use super::repeated_reads::propose_repeated_reads;
use super::verification::{Execution, bypasses_failed_read, verify_rerun};
use crate::analysis::diagnosis::Diagnoser;
use crate::collections::IndexSet;
use crate::definition::{Machine, read_machine};
use crate::eval::ExpressionExecutor;
use crate::execution::{
    ComparisonStatus, End, Mocks, Response, RunConfig, Timeline, Uncertainty, compare_executions,
    run,
};
use crate::source::{Definition, FieldChange, FieldEdit, SourceChange};

const MAX_RERUNS: usize = 12;
/// Later candidates are skipped once the reruns have taken this many steps in total.
const MAX_RERUN_STEPS: usize = 100_000;
const MAX_CORRECTIONS: usize = 3;

/// Returns the verified fix with the fewest corrections. `run_config` is `None` for a recording.
/// `locate_edits` maps the verified edits to the user's text.
pub fn search_fix(
    machine: &Machine,
    timeline: &Timeline,
    run_config: Option<&RunConfig>,
    executor: &mut dyn ExpressionExecutor,
    locate_edits: impl FnOnce(&[FieldEdit]) -> SourceChange,
) -> Option<Fix> {
    if !matches!(timeline.end, End::Succeeded(_) | End::Failed(..) | End::Aborted) {
        return None;
    }
    let mut diagnoser = Diagnoser::new(machine, timeline, None, executor);
    let candidates = propose_candidates(&mut diagnoser);
    if candidates.is_empty() {
        return None;
    }
    let failed_reads = list_failed_reads(&mut diagnoser);
    let run_config = match run_config {
        Some(run_config) => run_config,
        None => &RunConfig::rerun(timeline, Mocks::default()).ok()?,
    };
    // If the unedited definition already departs from the recording, no change is due to an edit.
    if timeline.record.is_some() {
        let comparison = compare_executions(timeline, &run(machine, run_config, executor));
        matches!(
            comparison.status,
            ComparisonStatus::Same | ComparisonStatus::Unknown(Uncertainty::Unfinished)
        )
        .then_some(())?;
    }
    let original = Execution { machine, timeline };
    let mut pending: VecDeque<Vec<Candidate>> =
        candidates.into_iter().map(|first| vec![first]).collect();
    let mut step_count = 0;
    for _ in 0..MAX_RERUNS {
        let sequence = pending.pop_front().filter(|_| step_count < MAX_RERUN_STEPS)?;
        let edits = merge_edits(&sequence);
        let Some(edited) = apply_edits(machine, &edits) else { continue };
        let rerun = run(&edited, run_config, executor);
        step_count += rerun.steps.len();
        let edited_execution = Execution { machine: &edited, timeline: &rerun };
        let is_verified = verify_rerun(original, edited_execution, &sequence, executor)
            && !failed_reads
                .iter()
                .any(|read| bypasses_failed_read(timeline, edited_execution, &sequence, read));
        let mut diagnoser = Diagnoser::new(&edited, &rerun, None, executor);
        let keys = Vec::from_iter(sequence.iter().flat_map(|candidate| &candidate.misspelled_keys));
        let repeated = is_verified.then(|| propose_repeated_reads(&mut diagnoser, &keys)).flatten();
        if is_verified && repeated.is_none() {
            return Some(Fix {
                step: sequence[0].step,
                depends_on_payload: sequence.iter().any(|candidate| candidate.depends_on_payload),
                corrections: sequence.into_iter().map(|candidate| candidate.correction).collect(),
                change: locate_edits(&edits),
                edits,
                assumed_tasks: list_assumed_tasks(&rerun),
                machine: edited.into(),
                rerun,
            });
        }
        // The first mistake may have hidden another.
        if sequence.len() < MAX_CORRECTIONS && sequence[0].is_evident {
            let successors = repeated.unwrap_or_else(|| propose_candidates(&mut diagnoser));
            let evident = successors.into_iter().filter(|successor| successor.is_evident);
            pending.extend(evident.map(|successor| [&sequence[..], &[successor]].concat()));
        }
    }
    None
}

/// Returns `machine` with `edits` applied to its tree; `None` if one of them does not fit it.
pub fn apply_edits(machine: &Machine, edits: &[FieldEdit]) -> Option<Machine> {
    let mut tree = machine.tree().clone();
    edits.iter().try_for_each(|edit| edit.apply(&mut tree))?;
    Some(read_machine(
        machine.name.clone(),
        Definition { tree, extent: machine.extent },
        machine.is_express,
    ))
}

/// Concatenates the edits of `sequence`. Of several values for one member, the last is kept.
fn merge_edits(sequence: &[Candidate]) -> Vec<FieldEdit> {
    let mut merged: Vec<FieldEdit> = Vec::new();
    for edit in sequence.iter().flat_map(|candidate| &candidate.edits) {
        if let FieldChange::Set { key, .. } = &edit.change {
            merged.retain(|earlier| {
                earlier.container != edit.container
                    || !matches!(&earlier.change, FieldChange::Set { key: old, .. } if old == key)
            });
        }
        merged.push(edit.clone());
    }
    merged
}

fn list_assumed_tasks(rerun: &Timeline) -> Vec<Arc<str>> {
    let steps = rerun
        .steps
        .iter()
        .filter(|step| step.is_task() && step.calls.iter().any(Response::is_unknown));
    steps.map(|step| Arc::clone(&step.state)).collect::<IndexSet<_>>().into_iter().collect()
}
