//! Collects the candidate edits for one execution, most likely first.

use std::sync::Arc;

use super::{Correction, CorrectionKind};
use crate::analysis::diagnosis::{Anomaly, DiagnosedRead, Diagnoser};
use crate::collections::IndexMap;
use crate::definition::{Machine, State};
use crate::eval::Trace;
use crate::execution::{End, Timeline};
use crate::ids::StepId;
use crate::source::{FieldEdit, Node};
use crate::value::{Accessor, PartialValue, ReferencePath};

/// Unverified edits that should change the outcome of `step`.
#[derive(Clone)]
pub(super) struct Candidate {
    pub step: StepId,
    pub correction: Correction,
    pub edits: Vec<FieldEdit>,
    /// Whether the definition is evidently mistaken, as opposed to one of several readings. Only
    /// such a candidate applies to a successful execution, or combines with another.
    pub is_evident: bool,
    /// See [`super::Fix::depends_on_payload`].
    pub depends_on_payload: bool,
    /// The last key of each misspelled path that `edits` correct.
    pub misspelled_keys: Vec<Accessor>,
}

/// Proposes candidates for the timeline of `diagnoser`.
pub(super) struct Proposer<'p, 'd> {
    pub diagnoser: &'p mut Diagnoser<'d>,
    pub machine: &'d Machine,
    pub timeline: &'d Timeline,
    candidates: Vec<Candidate>,
}

/// A step with its state, typed and as written.
#[derive(Clone, Copy)]
pub(super) struct StepSite<'d> {
    pub step: StepId,
    pub state: &'d State,
    pub node: &'d Node,
}

pub(super) fn propose_candidates(diagnoser: &mut Diagnoser<'_>) -> Vec<Candidate> {
    let mut proposer = Proposer::new(diagnoser);
    let timeline = proposer.timeline;
    for step in select_suspect_steps(timeline) {
        let Some(site) = proposer.locate_step(step) else { continue };
        if timeline.steps[step].error.is_some() {
            proposer.propose_for_failure(site);
        }
        if let Some(trace) = proposer.diagnoser.trace(step) {
            proposer.propose_for_rules(site, &trace);
        }
    }
    let has_failed = matches!(timeline.end, End::Failed(..));
    let mut candidates = proposer.candidates;
    candidates.retain(|candidate| candidate.is_evident || has_failed);
    candidates
}

/// Returns each absent path that made a suspect step fail, with that step.
pub(super) fn list_failed_reads(diagnoser: &mut Diagnoser<'_>) -> Vec<(StepId, ReferencePath)> {
    let mut failed_reads = Vec::new();
    for step in select_suspect_steps(diagnoser.tracer.timeline) {
        let reads = diagnoser.diagnose_failure(step).map_or_default(|failure| failure.reads);
        failed_reads.extend(reads.into_iter().filter_map(|read| Some((step, read.missing?.path))));
    }
    failed_reads
}

/// Returns one step for each of the last states that branched or failed, latest first. A state's
/// failed step takes precedence over its later ones.
fn select_suspect_steps(timeline: &Timeline) -> Vec<StepId> {
    const MAX_STATES: usize = 8;
    let mut steps_by_state: IndexMap<&str, StepId> = IndexMap::default();
    for (id, step) in timeline.steps.iter_enumerated().rev() {
        if step.error.is_some() || step.is_choice() {
            let selected = steps_by_state.entry(&step.state).or_insert(id);
            if step.error.is_some() && timeline.steps[*selected].error.is_none() {
                *selected = id;
            }
        }
    }
    steps_by_state.into_values().take(MAX_STATES).collect()
}

/// A rerun on an invalid mock or an error payload would verify an edit that is wrong for the Task's
/// normal result.
fn reads_abnormal_result(read: &DiagnosedRead) -> bool {
    matches!(
        read.diagnosis.anomaly,
        Some(Anomaly::InvalidMock { .. } | Anomaly::ReportedError { .. })
    )
}

impl<'p, 'd> Proposer<'p, 'd> {
    pub(super) fn new(diagnoser: &'p mut Diagnoser<'d>) -> Self {
        let (machine, timeline) = (diagnoser.tracer.machine, diagnoser.tracer.timeline);
        Self { diagnoser, machine, timeline, candidates: Vec::new() }
    }

    pub(super) fn into_candidates(self) -> Vec<Candidate> {
        self.candidates
    }

    pub(super) fn locate_step(&self, step: StepId) -> Option<StepSite<'d>> {
        let state = self.diagnoser.get_state(step)?;
        Some(StepSite { step, state, node: self.machine.find_state_node(&state.name)? })
    }

    /// Adds a candidate that edits `state` to change the outcome of `step`, unless it is a duplicate.
    pub(super) fn add_candidate(
        &mut self,
        step: StepId,
        state: &State,
        kind: CorrectionKind,
        edits: Vec<FieldEdit>,
        is_evident: bool,
    ) -> Option<&mut Candidate> {
        let is_new = !edits.is_empty() && self.candidates.iter().all(|known| known.edits != edits);
        let correction = Correction { state: Arc::clone(&state.name), kind };
        let candidate = Candidate {
            step,
            correction,
            edits,
            is_evident,
            depends_on_payload: false,
            misspelled_keys: Vec::new(),
        };
        is_new.then(|| self.candidates.push_mut(candidate))
    }

    /// Returns whether `predicate` accepts the value at `path` in every visit to the Choice of
    /// `site`. An absent value is `None`.
    pub(super) fn holds_in_all_visits(
        &self,
        site: StepSite<'_>,
        path: &ReferencePath,
        predicate: impl Fn(Option<&PartialValue>) -> bool,
    ) -> bool {
        let Some(choice) = site.state.choice() else { return false };
        let Some(path) = choice.locate(path) else { return false };
        let timeline = self.timeline;
        timeline.visits().filter(|&step| timeline.steps[step].state == site.state.name).all(
            |step| {
                let environment = timeline.projected_environment(step, choice);
                environment.is_some_and(|environment| predicate(environment.lookup(&path).value()))
            },
        )
    }

    fn propose_for_failure(&mut self, site: StepSite<'d>) {
        if let Some(failure) = self.diagnoser.diagnose_failure(site.step) {
            for failed in failure.reads.iter().filter(|failed| !reads_abnormal_result(&failed.read))
            {
                self.propose_states_variable(site, &failed.read.read);
                self.propose_for_origin(site, &failed.read);
                self.propose_field_path(site, &failure.error, failed);
            }
        }
        self.propose_literal_paths(site.step, site);
        self.propose_error_name(site);
    }

    fn propose_for_rules(&mut self, site: StepSite<'d>, trace: &Trace) {
        let reads = self.diagnoser.diagnose_choice(site.step, trace);
        if reads.iter().any(reads_abnormal_result) {
            return;
        }
        for read in &reads {
            self.propose_states_variable(site, &read.read);
            self.propose_for_origin(site, read);
        }
        self.propose_comparisons(site, trace);
        self.propose_rule_paths(site, trace, &reads);
    }
}
