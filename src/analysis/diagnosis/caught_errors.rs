//! Finds the caught error that a value, or its absence, is a consequence of.

use super::diagnoser::{Diagnoser, Subject};
use super::model::Remedy;
use super::names::compare_names;
use crate::definition::{
    Filter, Machine, PathEdge, Product, Source, State, StateType, trace_output_path,
};
use crate::execution::{Origin, OriginKind, reevaluate_step};
use crate::ids::StepId;
use crate::text::split_words;
use crate::value::{Accessor, PartialValue, ReferencePath, Root, keys};

/// A path that a step writes when it succeeds, and did not write because its error was caught.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SkippedWrite {
    pub step: StepId,
    pub path: ReferencePath,
}

impl Diagnoser<'_> {
    /// The caught step that explains why a read of `step` failed.
    pub(super) fn find_error_behind_failure(&mut self, step: StepId) -> Option<StepId> {
        let reads = self.list_failed_reads(step);
        reads.iter().find_map(|(read, origin)| self.find_error_behind(step, read, origin))
    }

    /// The skipped write that explains why a read of `step` failed.
    pub fn find_failed_skipped_write(&mut self, step: StepId) -> Option<SkippedWrite> {
        let reads = self.list_failed_reads(step);
        reads.iter().find_map(|(read, origin)| self.find_skipped_write(step, read, origin))
    }

    /// The paths that the failed field, or the failed test, of `step` reads.
    fn list_failed_reads(&mut self, step: StepId) -> Vec<(ReferencePath, Origin)> {
        if let Some(failure) = self.diagnose_failure(step) {
            let reads = failure.reads.into_iter();
            return reads.map(|failed| (failed.read.read, failed.read.origin)).collect();
        }
        let Some(trace) = self.trace(step) else { return Vec::new() };
        let reads = trace.steps.last().map_or_default(|&test| trace.choice.tests[test].reads());
        reads
            .into_iter()
            .map(|read| (read.clone(), self.tracer.trace_rule_read(step, read)))
            .collect()
    }

    /// The caught step that produced, dropped or did not write what `reader` finds at `read`.
    pub(super) fn find_error_behind(
        &mut self,
        reader: StepId,
        read: &ReferencePath,
        origin: &Origin,
    ) -> Option<StepId> {
        let steps = &self.tracer.timeline.steps;
        let origin = &self.skip_unrelated_catchers(reader, origin.clone());
        if let Some(skipped) = self.find_skipped_write(reader, read, origin) {
            return Some(skipped.step);
        }
        let writer = origin.step.filter(|&writer| writer < reader)?;
        match origin.kind {
            OriginKind::Error | OriginKind::Lost { .. } | OriginKind::Literal
                if steps[writer].is_caught() =>
            {
                Some(writer)
            }
            // The value is a selection from, or the whole of, the outputs of several lanes.
            OriginKind::Result | OriginKind::Computed(_) | OriginKind::Unknown(_)
                if origin.value.is_some()
                    && matches!(steps[writer].state_type, StateType::Map | StateType::Parallel) =>
            {
                self.find_deciding_lane_error(writer, reader)
            }
            _ => None,
        }
    }

    /// Moves the `origin` of an absent path back past each catcher that replaced the data, if
    /// `reader` would also lack the path had the caught step succeeded. It stops at a catcher whose
    /// error output the path expects; see [`find_error_path`].
    pub(super) fn skip_unrelated_catchers(&mut self, reader: StepId, mut origin: Origin) -> Origin {
        while let (OriginKind::Error, None, []) = (&origin.kind, &origin.value, &origin.via[..])
            && let (Some(step), Some(path)) = (origin.step, &origin.from)
            && step != reader
            && let input = self.tracer.timeline.steps[step].input.data().unwrap_or_default()
            && self
                .get_state(reader)
                .and_then(|state| find_error_path(self.tracer.machine, state, &input, path))
                .is_none()
            && self.is_absent_on_success(step, path)
            && !self.may_write_on_success_route(step, reader, path)
        {
            origin = self.tracer.trace_origin(step, path);
        }
        origin
    }

    /// Returns the path of the `Error` or `Cause` that the subject misspells, with its value.
    pub(super) fn find_error_member(
        &mut self,
        Subject { step, read, origin }: &Subject<'_>,
    ) -> Option<(Remedy, Option<PartialValue>)> {
        let is_absent = origin.value.is_none() && matches!(origin.kind, OriginKind::Error);
        let (last, parent) = read.steps.split_last().filter(|_| is_absent)?;
        let key = last.key().filter(|_| {
            origin.from.as_ref().is_some_and(|from| from.steps == std::slice::from_ref(last))
        })?;
        // Of a whole input, `$.error` more likely means a `ResultPath` that the catcher lacks.
        let is_error_output =
            !parent.is_empty() || read.root != Root::Input || origin.step == Some(*step);
        let name = (["Error", "Cause"].into_iter())
            .find(|name| is_error_output && *name != key && compare_names(name, key).is_some())?;
        let (machine, timeline) = (self.tracer.machine, self.tracer.timeline);
        let caught = reevaluate_step(machine, timeline, origin.step?, self.tracer.executor())?;
        let path = ReferencePath::new(read.root, parent).join(&keys(name));
        Some((Remedy::ReadErrorMember(path), caught.result?.member(name).cloned()))
    }

    /// Whether `path` is absent from the input of `step`, and from its output for any result.
    fn is_absent_on_success(&self, step: StepId, path: &ReferencePath) -> bool {
        let is_absent = |path: &ReferencePath| {
            path.root == Root::Input && matches!(self.tracer.read_value(step, path), Ok(None))
        };
        let Some(state) = self.get_state(step).filter(|_| is_absent(path)) else { return false };
        trace_output_path(&state.flow, path).iter().all(|candidate| match &candidate.source {
            Source::Read(source) => is_absent(source),
            source => matches!(source, Source::Missing),
        })
    }

    /// Returns `None` unless `read` is absent, and a caught step between its `origin` and `reader`
    /// has a `ResultPath` or an `Assign` that covers it.
    pub fn find_skipped_write(
        &self,
        reader: StepId,
        read: &ReferencePath,
        origin: &Origin,
    ) -> Option<SkippedWrite> {
        if origin.value.is_some() || matches!(origin.kind, OriginKind::Unknown(_)) {
            return None;
        }
        let timeline = self.tracer.timeline;
        let earlier = timeline.before(reader).take_while(|&step| Some(step) > origin.step);
        let is_enclosing =
            |step| self.tracer.timeline.list_enclosing_steps(reader).any(|own| own == step);
        let mut caught =
            earlier.filter(|&step| timeline.steps[step].is_caught() && !is_enclosing(step));
        caught.find_map(|step| {
            let flow = &self.get_state(step)?.flow;
            if let Some(variable) = read.variable() {
                let is_assigned = flow.assigns(variable);
                return is_assigned.then(|| SkippedWrite { step, path: read.prefix(1) });
            }
            let path = origin.get_path_at(step)?;
            let target = &flow.result_path.path()?.address;
            let is_covered = path.root == Root::Input
                && matches!(flow.output_path, Filter::Whole)
                && path.steps.starts_with(&target.steps);
            is_covered.then(|| SkippedWrite { step, path: target.clone() })
        })
    }
}

/// Returns the prefix of `path` at which `reader` expects an error output: the parent of `Error` or
/// `Cause`, the `ResultPath` of a catcher or, if only a caught error leads to `reader`, a key such
/// as `error`. `None` if the `input` of the caught step has that prefix.
pub fn find_error_path<'p>(
    machine: &Machine,
    reader: &State,
    input: &PartialValue,
    path: &'p ReferencePath,
) -> Option<&'p [Accessor]> {
    let is_catcher_target = |prefix: &[Accessor]| {
        machine.states.iter().flat_map(State::flows).any(|(_, flow)| {
            flow.product == Product::Error
                && flow.result_path.path().is_some_and(|own| own.address.steps[..] == *prefix)
        })
    };
    let prefix = match path.steps.split_last()? {
        (member, parent) if matches!(member.key(), Some("Error" | "Cause")) => parent,
        _ if is_catcher_target(&path.steps) => &path.steps[..],
        (member, _) if is_error_output_name(member.key()?) && is_error_handler(machine, reader) => {
            &path.steps[..]
        }
        _ => return None,
    };
    (prefix.is_empty() || input.find(prefix).is_none()).then_some(prefix)
}

/// Returns whether every route to `state` passes through a catcher.
fn is_error_handler(machine: &Machine, state: &State) -> bool {
    let edges = machine.states.iter().flat_map(|own| {
        own.edges.iter().map(|edge| PathEdge { state: own.id, transition: Some(edge.transition) })
    });
    let catchers = edges.filter(|edge| edge.is_catcher()).collect();
    machine.graphs[state.graph].first().is_some_and(|start| {
        machine.control_flow().find_shortest_path(start, |id| id == state.id, &catchers).is_none()
    })
}

/// Accepts `lastError` and `errorInfo`, but not `maxErrors` or `errorTopicArn`.
fn is_error_output_name(key: &str) -> bool {
    let words = split_words(key);
    let words = Vec::from_iter(words.iter().map(String::as_str));
    matches!(words[..], [.., "error"] | [.., "error", "info" | "details" | "output" | "data"])
}
