//! Finds what went wrong in one recording.

use std::sync::Arc;

use super::cause::{Cause, CauseKind};
use super::error_message::{create_template, extract_message, format_payload};
use super::groups::{Finding, Occurrence};
use super::values::{ObservedValue, ReadValue};
use super::verdicts::{Verdict, VerdictCache, read_branch_values};
use crate::analysis::diagnosis::{CauseLink, DiagnosedRead, Diagnoser, LinkKind, NearMiss, Source};
use crate::collections::HashSet;
use crate::definition::timestamp::Instant;
use crate::definition::{BranchId, Choice, Machine, State};
use crate::eval::{ErrorSite, ExpressionExecutor, Outcome};
use crate::execution::{
    End, ExecutionStatus, StateError, Timeline, Transition, check_agreement, find_failing_child,
};
use crate::ids::StepId;

/// The limit on the distinct caught errors of one execution, and on its distinct notable visits.
const MAX_DIAGNOSES: usize = 64;

/// All that a summary retains of one execution.
pub struct Classification {
    pub status: ExecutionStatus,
    pub start_time: Option<Instant>,
    /// The cause of an unsuccessful ending is first. No two have the same key.
    pub findings: Vec<Finding<Cause>>,
    pub(super) visits: Vec<VisitOutcome>,
    pub(super) has_missing_events: bool,
    pub(super) has_map_run: bool,
}

/// What the counts of a summary need of one visit.
pub(super) struct VisitOutcome {
    pub step: StepId,
    pub choice: Option<Arc<Choice>>,
    pub outcome: Outcome,
    pub rule: Option<u32>,
    pub is_undecided: bool,
    /// `None` unless both the record and the definition take Default.
    pub default_verdict: Option<Arc<Verdict>>,
}

/// One recorded visit to a Choice state.
struct Visit {
    step: StepId,
    /// `None` if the definition has no valid Choice of that name.
    choice: Option<Arc<Choice>>,
    verdict: Option<Arc<Verdict>>,
    agrees: Option<bool>,
    /// What the execution did, as far as the record and the verdict show it.
    outcome: Outcome,
}

/// Diagnoses only a recording that has an error, a near miss or a disagreement.
pub fn classify_execution(
    machine: &Machine,
    timeline: &Timeline,
    cache: &mut VerdictCache,
    executor: &mut dyn ExpressionExecutor,
) -> Classification {
    let visits: Vec<Visit> = timeline
        .visits()
        .map(|step| Visit::new(machine, timeline, step, cache, executor))
        .collect();
    let status = timeline.get_status();
    let has_failed = is_failure(status);
    let mut findings = Vec::new();
    if has_failed
        || timeline.steps.iter().any(|step| step.is_caught())
        || visits.iter().any(Visit::is_notable)
    {
        let diagnoser = Diagnoser::new(machine, timeline, None, executor);
        let mut classifier = Classifier { diagnoser, visits: &visits, findings: Vec::new() };
        classifier.add_failures(has_failed);
        classifier.add_visits();
        findings = classifier.findings;
    }
    let record = timeline.record.as_ref();
    Classification {
        status,
        start_time: timeline.get_start_time(),
        findings,
        visits: visits.into_iter().map(Visit::into_outcome).collect(),
        has_missing_events: record.is_some_and(|record| record.missing_events > 0),
        has_map_run: record.is_some_and(|record| record.has_map_run),
    }
}

impl Classification {
    /// The cause of the ending, unless the execution succeeded or is running.
    pub fn into_root_failure(self) -> Option<Finding<Cause>> {
        self.findings.into_iter().next().filter(|_| is_failure(self.status))
    }
}

fn is_failure(status: ExecutionStatus) -> bool {
    !matches!(status, ExecutionStatus::Succeeded | ExecutionStatus::Running)
}

impl Visit {
    fn new(
        machine: &Machine,
        timeline: &Timeline,
        step: StepId,
        cache: &mut VerdictCache,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let record = &timeline.steps[step];
        let Some(choice) = machine.choice(&record.state) else {
            let agrees =
                (!machine.state(&record.state).is_some_and(State::is_choice)).then_some(false);
            return Self { step, choice: None, verdict: None, agrees, outcome: Outcome::Undecided };
        };
        let verdict = cache.evaluate_visit(choice, timeline, step, executor);
        let mut outcome = verdict.as_ref().map_or(Outcome::Undecided, |verdict| verdict.outcome);
        let agrees = check_agreement(choice, outcome, record);
        // A record that ends at this visit has no transition, so the verdict stands for it.
        let is_unfinished = record.next.is_none() && record.error.is_none();
        if agrees != Some(true) && (!is_unfinished || choice.needs.uses_chance()) {
            let mut branches = (choice.exits()).filter(|&branch| {
                record.next.is_some() && choice.next(branch) == record.next.as_deref()
            });
            let only_branch = branches.next().filter(|_| branches.next().is_none());
            outcome = only_branch.map_or(Outcome::Undecided, Outcome::Taken);
        }
        Self { step, choice: Some(Arc::clone(choice)), verdict, agrees, outcome }
    }

    fn into_outcome(self) -> VisitOutcome {
        let replayed = self.verdict.as_ref().map_or(Outcome::Undecided, |verdict| verdict.outcome);
        let is_default = [self.outcome, replayed] == [Outcome::Taken(BranchId::Default); 2];
        VisitOutcome {
            step: self.step,
            choice: self.choice,
            outcome: self.outcome,
            rule: self.verdict.as_ref().and_then(|verdict| verdict.rule),
            is_undecided: [self.outcome, replayed].contains(&Outcome::Undecided)
                && self.agrees != Some(false),
            default_verdict: self.verdict.filter(|_| is_default),
        }
    }

    fn is_notable(&self) -> bool {
        self.agrees == Some(false)
            || self.verdict.as_ref().is_some_and(|verdict| verdict.near_miss.is_some())
    }
}

/// The classification of one recording, in progress.
struct Classifier<'c> {
    diagnoser: Diagnoser<'c>,
    visits: &'c [Visit],
    findings: Vec<Finding<Cause>>,
}

impl Classifier<'_> {
    fn add_finding(&mut self, finding: Finding<Cause>) {
        if self.findings.iter().all(|own| own.key != finding.key) {
            self.findings.push(finding);
        }
    }

    /// Adds the root cause of the ending, then those of the other caught errors.
    fn add_failures(&mut self, has_failed: bool) {
        let timeline = self.diagnoser.tracer.timeline;
        let add_chain = |classifier: &mut Self, links: Vec<CauseLink>| {
            let finding = classifier.classify_chain(&links);
            classifier.add_finding(finding);
        };
        let mut ending_steps = Vec::new();
        if has_failed {
            let links = self.diagnoser.find_cause_chain().links;
            ending_steps.extend(links.iter().map(|link| link.step));
            add_chain(self, links);
        }
        let mut seen = HashSet::default();
        let caught_steps = timeline.steps.iter_enumerated().filter(|(id, step)| {
            let output = step.error.as_ref().filter(|_| step.is_caught());
            output.is_some_and(|error| {
                let template =
                    error.cause.as_str().map(|cause| create_template(&extract_message(cause)));
                !ending_steps.contains(id) && seen.insert((&step.state, error.name(), template))
            })
        });
        for (step, _) in caught_steps.take(MAX_DIAGNOSES) {
            let mut links = Vec::new();
            self.diagnoser.extend_chain(&mut links, step);
            add_chain(self, links);
        }
    }

    fn classify_chain(&mut self, links: &[CauseLink]) -> Finding<Cause> {
        let timeline = self.diagnoser.tracer.timeline;
        let final_error = match &timeline.end {
            End::Failed(error, _) => Some(error.clone()),
            _ => None,
        };
        let root = links.last();
        let error = links.iter().rev().find_map(|link| self.diagnoser.find_error(link.step));
        let get_name = |error: &Option<StateError>| error.as_ref()?.name().map(Arc::from);
        let status = timeline.get_status();
        let mut message = None;
        let kind = match root.map(|link| link.kind) {
            Some(LinkKind::Loop { branch, .. })
                if links.iter().any(|link| link.kind == LinkKind::Fail) =>
            {
                CauseKind::Decision { branch, error: get_name(&error.or(final_error)) }
            }
            Some(LinkKind::Chose(branch)) => {
                CauseKind::Decision { branch, error: get_name(&error.or(final_error)) }
            }
            Some(kind @ (LinkKind::InProgress | LinkKind::Loop { .. })) => {
                let is_loop = kind != LinkKind::InProgress;
                CauseKind::Interruption { status, error: get_name(&final_error), is_loop }
            }
            None if status != ExecutionStatus::Failed => {
                CauseKind::Interruption { status, error: get_name(&final_error), is_loop: false }
            }
            _ => {
                let error = error.or(final_error);
                message =
                    error.as_ref().and_then(|error| error.cause.as_str()).map(extract_message);
                let template = message.as_deref().map_or_default(create_template);
                CauseKind::Error { error: get_name(&error), template }
            }
        };
        let Some(root) = root else {
            let key = Cause { state: None, kind, near_miss: None, source: None };
            let occurrence =
                Occurrence { message: message.map(Arc::from), ..Occurrence::default() };
            return Finding { key, occurrence };
        };
        let mut finding = self.create_finding(root.step, kind);
        finding.occurrence.message = message.map(Arc::from);
        finding.occurrence.failing_child =
            find_failing_child(timeline, root.step).map(|child| child.arn);
        if let CauseKind::Error { template, .. } = &mut finding.key.kind
            && let Some(read) = self.find_missing_read(root.step)
        {
            // AWS's message only repeats the path, so an error payload takes its place.
            let payload =
                read.evidence.anomaly_value.filter(|_| read.diagnosis.has_reported_error());
            let message = payload.map(|payload| format_payload(&payload));
            *template = message.as_deref().map_or_default(create_template);
            finding.key.near_miss.take_if(|cause| cause.get_path_hint().is_none());
            let path: Arc<str> = read.read.written(self.diagnoser.get_language(root.step)).into();
            finding.key.source = Some((Arc::clone(&path), read.diagnosis.into()));
            finding.occurrence.reads =
                vec![ReadValue { path, value: ObservedValue::Absent, old_value: None }];
            finding.occurrence.message = message.map(Arc::from);
        } else if let CauseKind::Error { template, .. } = &mut finding.key.kind
            && finding.key.near_miss.as_ref().is_some_and(|cause| cause.is_error)
        {
            // The message only repeats the type error, with the value.
            template.clear();
            finding.occurrence.message = None;
        }
        finding
    }

    /// The absent path on which `step` failed.
    fn find_missing_read(&mut self, step: StepId) -> Option<DiagnosedRead> {
        let is_missing = |read: &DiagnosedRead| {
            read.origin.value.is_none() && !matches!(read.diagnosis.source, Source::Untraced(_))
        };
        if let Some(trace) = self.diagnoser.trace(step)
            && let ErrorSite::Test(test) = trace.decision.halt()?.site
        {
            let reads = trace.choice.tests[test].reads().into_iter();
            return reads
                .map(|read| self.diagnoser.diagnose_rule_read(step, read))
                .find(is_missing);
        }
        let failure = self.diagnoser.diagnose_failure(step)?;
        failure.reads.into_iter().map(|failed| failed.read).find(is_missing)
    }

    /// Adds the disagreements, and the near misses that no failure includes.
    fn add_visits(&mut self) {
        let steps = &self.diagnoser.tracer.timeline.steps;
        let mut later_visits = HashSet::default();
        let mut notable_visits = Vec::new();
        for visit in self.visits.iter().rev() {
            let step = &steps[visit.step];
            let is_last = later_visits.insert((&step.state, step.lane.parent, step.lane.index));
            let near_miss = visit.verdict.as_ref().and_then(|verdict| verdict.near_miss.as_ref());
            let near_miss = near_miss.map(|(cause, ..)| cause);
            if visit.agrees == Some(false) {
                let replayed = visit.choice.as_ref().zip(visit.verdict.as_ref());
                let replayed = replayed.and_then(|(choice, verdict)| match verdict.outcome {
                    Outcome::Taken(branch) => Some(Transition::Next(choice.next(branch)?.into())),
                    Outcome::Failed(error) => Some(Transition::Fail(Some(error.into()))),
                    Outcome::Undecided => None,
                });
                let kind =
                    CauseKind::Disagreement { recorded: Transition::from_step(step), replayed };
                notable_visits.push((visit.step, kind, None));
            } else if let Some(cause) = near_miss
                && !self.findings.iter().any(|Finding { key, .. }| {
                    key.state.as_ref() == Some(&step.state) && key.near_miss.as_ref() == near_miss
                })
                // In a polling loop, a value is commonly null or absent until the last visit.
                && (is_last || !matches!(cause.near_miss, NearMiss::Type | NearMiss::Path(_)))
            {
                notable_visits.push((visit.step, CauseKind::NearMiss, near_miss));
            }
        }
        let mut seen = HashSet::default();
        let distinct = (notable_visits.into_iter().rev()).filter(|(step, kind, near_miss)| {
            seen.insert((&steps[*step].state, kind.clone(), *near_miss))
        });
        for (step, kind, _) in distinct.take(MAX_DIAGNOSES) {
            let finding = self.create_finding(step, kind);
            self.add_finding(finding);
        }
    }

    /// For a Choice visit, includes the values that it read and its near miss.
    fn create_finding(&mut self, step: StepId, kind: CauseKind) -> Finding<Cause> {
        let record = &self.diagnoser.tracer.timeline.steps[step];
        let mut key =
            Cause { state: Some(Arc::clone(&record.state)), kind, near_miss: None, source: None };
        let mut occurrence = Occurrence {
            step: Some(step),
            next: record.next.clone(),
            is_caught: record.is_caught(),
            ..Occurrence::default()
        };
        let index = self.visits.binary_search_by_key(&step, |visit| visit.step);
        if let Ok(visit) = index.map(|index| &self.visits[index])
            && let Some(verdict) = &visit.verdict
        {
            match verdict.near_miss.as_ref().filter(|_| visit.agrees != Some(false)) {
                Some((cause, path, read)) => {
                    let diagnosis = self.diagnoser.diagnose_rule_read(step, path).diagnosis;
                    key.near_miss = Some(cause.clone());
                    occurrence.test = Some(cause.test_index);
                    key.source = Some((Arc::clone(&read.path), diagnosis.into()));
                    occurrence.reads = vec![read.clone()];
                }
                // The earlier of the recorded and the replayed branch is where they disagree.
                None if let (Outcome::Taken(recorded), Outcome::Taken(replayed)) =
                    (visit.outcome, verdict.outcome)
                    && recorded < replayed
                    && let Some(trace) = self.diagnoser.trace(step) =>
                {
                    occurrence.reads = read_branch_values(&trace, recorded);
                }
                None => occurrence.reads = verdict.reads.clone(),
            }
        }
        Finding { key, occurrence }
    }
}
