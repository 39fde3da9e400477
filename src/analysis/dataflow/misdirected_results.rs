//! Paths that only the caller could supply, but that are evidently meant for a Task's result.

use std::borrow::Cow;

use super::backward::BackwardAnalyzer;
use super::reads::{Read, list_expression_reads, list_located_reads};
use super::walk::{Earlier, Purpose, Start};
use crate::analysis::diagnosis::{
    NameDifference, StringDifference, compare_paths, compare_strings,
};
use crate::analysis::fix::is_output_read_whole;
use crate::collections::IndexSet;
use crate::definition::{Choice, Filter, Machine, PathEdge, State, StateId, TransitionKind};
use crate::text::split_words;
use crate::value::{Accessor, ReferencePath, Root};

/// The maximum number of unread results, and of unwritten paths, that are compared pairwise.
const MAX_COMPARED_PATHS: usize = 200;

/// A path that no `ResultPath` writes, and that is read only after one of `tasks` has returned.
#[derive(Clone, Debug)]
pub struct MisdirectedResult {
    pub path: ReferencePath,
    /// Each discards a result that has `path`, or stores its result at a misspelling of `path` that
    /// no state reads.
    pub tasks: Vec<StateId>,
    /// Whether the only evidence is a similar name, which may be another word: `complaint`,
    /// `compliant`.
    pub may_be_other_word: bool,
}

impl MisdirectedResult {
    /// Returns the first test of `choice` that reads `self.path` where no state can have written it,
    /// including one that tolerates its absence.
    pub fn find_test(&self, analyzer: &BackwardAnalyzer<'_>, choice: &Choice) -> Option<usize> {
        let state = &analyzer.machine[choice.id];
        let is_unwritten = |read: &Read| {
            read.locate(state).is_some_and(|path| path.starts_with(&self.path)) && {
                let walk = analyzer.walk(state, read, Purpose::Presence, |_| false);
                !walk.is_written
                    && !walk.is_truncated
                    && walk.links.iter().all(|link| match &link.from {
                        Earlier::Start { start, .. } => {
                            matches!(start, Start::Caller(_))
                        }
                        _ => true,
                    })
            }
        };
        list_expression_reads(state)
            .iter()
            .find(|read| read.test.is_some() && is_unwritten(read))?
            .test
    }
}

pub fn find_misdirected_results(machine: &Machine) -> Vec<MisdirectedResult> {
    let has_result_path = |state: &&State| {
        state.choice().is_none() && !matches!(state.flow.result_path, Filter::Whole)
    };
    let tasks = Vec::from_iter(machine.states.iter().filter(has_result_path));
    if tasks.is_empty() {
        return Vec::new();
    }
    let reads = Vec::from_iter(machine.states.iter().flat_map(|state| {
        list_located_reads(state).map(|(path, is_on_entry)| (path, (state.id, is_on_entry)))
    }));
    let read_prefixes = IndexSet::from_iter(reads.iter().flat_map(|(path, _)| iter_prefixes(path)));
    let flows = machine.states.iter().flat_map(State::flows);
    let written = flows.filter_map(|(_, flow)| flow.result_path.path());
    let written_prefixes =
        IndexSet::from_iter(written.flat_map(|path| iter_prefixes(&path.address)));
    let is_unused = |task: &&State| match task.flow.result_path.path() {
        Some(target) => !read_prefixes.contains(&(target.address.root, &target.address.steps[..])),
        None => task.task().is_some(),
    };
    let tasks = Vec::from_iter(tasks.into_iter().filter(is_unused).take(MAX_COMPARED_PATHS));
    let is_candidate = |&&(root, steps): &&(Root, &[Accessor])| {
        !written_prefixes.contains(&(root, steps))
            && (steps.len() == 1 || written_prefixes.contains(&(root, &steps[..steps.len() - 1])))
    };
    let unwritten = read_prefixes.iter().filter(is_candidate);
    let find_tasks = |&(root, steps): &(Root, &[Accessor])| {
        let path = &ReferencePath::new(root, steps);
        // Each state that reads `path`, and whether it does so on entry.
        let readers =
            reads.iter().filter(|(read, _)| read.starts_with(path)).map(|(_, reader)| *reader);
        let is_intended = |task: &&&State| match task.flow.result_path.path() {
            Some(target) => is_misspelling(machine, task, &target.address, path, readers.clone()),
            None => path.steps.len() == 1 && discards_member(task, path),
        };
        let tasks = Vec::from_iter(tasks.iter().filter(is_intended).map(|task| task.id));
        let is_before_result = |edge: PathEdge, _| {
            edge.transition != Some(TransitionKind::Next) || !tasks.contains(&edge.state)
        };
        let start = machine.get_start_state().filter(|_| !tasks.is_empty())?;
        let earlier = machine.control_flow().find_reachable([start], is_before_result);
        let is_read_earlier = readers.clone().any(|(id, is_on_entry)| {
            earlier.contains(&id) && (is_on_entry || !tasks.contains(&id))
        });
        let is_corroborated = |&id: &StateId| {
            let task = &machine[id];
            let reads_result_key = |(read, _): &(Cow<'_, ReferencePath>, _)| {
                read.starts_with(path)
                    && read.key(steps.len()).is_some_and(|key| task.is_result_key(key, true))
            };
            task.flow.result_path.path().is_none_or(|target| {
                compare_paths(&target.address, path) == Some(NameDifference::Format)
                    || is_read_as_result(machine, task, path, readers.clone())
                    || reads.iter().any(reads_result_key)
            })
        };
        let may_be_other_word = !tasks.iter().any(is_corroborated);
        (!is_read_earlier).then(|| MisdirectedResult {
            path: path.clone(),
            tasks,
            may_be_other_word,
        })
    };
    unwritten.take(MAX_COMPARED_PATHS).filter_map(find_tasks).collect()
}

fn iter_prefixes(path: &ReferencePath) -> impl Iterator<Item = (Root, &[Accessor])> {
    (1..=path.steps.len()).map(|length| (path.root, &path.steps[..length]))
}

fn discards_member(task: &State, member: &ReferencePath) -> bool {
    let is_output_path =
        task.flow.output_path.path().is_some_and(|path| path.address.starts_with(member));
    member.key(0).is_some_and(|key| task.is_result_key(key, is_output_path))
}

/// Returns whether `read` is meant for the result that `task` stores at the similar path `written`.
fn is_misspelling(
    machine: &Machine,
    task: &State,
    written: &ReferencePath,
    read: &ReferencePath,
    readers: impl Iterator<Item = (StateId, bool)>,
) -> bool {
    /// Shorter keys that differ by a letter are often different words: `stats`, `status`.
    const MIN_MISSPELLED_LENGTH: usize = 7;
    /// So are shorter keys with transposed letters: `form`, `from`; `trail`, `trial`.
    const MIN_TRANSPOSED_LENGTH: usize = 6;
    let (Some((written_step, written_parent)), Some((read_step, read_parent))) =
        (written.steps.split_last(), read.steps.split_last())
    else {
        return false;
    };
    let Some((written_key, read_key)) = written_step.key().zip(read_step.key()) else {
        return false;
    };
    let difference = compare_paths(written, read).filter(|_| written_parent == read_parent);
    let Some(difference) = difference else { return false };
    let is_transposed = read_key.len() >= MIN_TRANSPOSED_LENGTH
        && matches!(
            compare_strings(written_key, read_key),
            Some(StringDifference::Transposition { .. })
        );
    if is_transposed || is_read_as_result(machine, task, read, readers) {
        return true;
    }
    // A suffix may distinguish an input from a result: `resize`, `resized`.
    let differs_by_suffix = written_key.starts_with(read_key) || read_key.starts_with(written_key);
    !differs_by_suffix
        && (difference == NameDifference::Format || read_key.len() >= MIN_MISSPELLED_LENGTH)
        && !is_output_read_whole(machine, task, TransitionKind::Next, written_parent)
}

/// Returns whether the last key of `read` denotes a result, or a loop through `task` tests it.
fn is_read_as_result(
    machine: &Machine,
    task: &State,
    read: &ReferencePath,
    mut readers: impl Iterator<Item = (StateId, bool)>,
) -> bool {
    let denotes_result = |word: &String| word.starts_with("result") || word.starts_with("response");
    let is_polled = |(id, _): (StateId, bool)| {
        machine[id].is_choice() && machine.control_flow().is_same_component(id, task.id)
    };
    let key = read.steps.last().and_then(Accessor::key).unwrap_or_default();
    split_words(key).iter().any(denotes_result) || readers.any(is_polled)
}
