//! The complete diagnosis of an execution's ending: each link of its chain of causes.

use std::sync::Arc;

use super::caught_errors::SkippedWrite;
use super::chain::{CauseChain, CauseLink, LinkKind};
use super::diagnoser::Diagnoser;
use super::error_rules::ErrorRuleTrace;
use super::steps::{BranchReason, DiagnosedError, DiagnosedVisit};
use crate::analysis::{EndlessLoop, LoopDetector};
use crate::definition::{Choice, State};
use crate::execution::{FailedCatcher, StateError, Timeline};
use crate::ids::StepId;

/// The limit on the links that a report explains. Those nearest the root cause come first.
pub const MAX_EXPLAINED_LINKS: usize = 5;

/// Everything that a report on one execution says about its causes.
pub struct DiagnosedExecution<'t> {
    pub chain: CauseChain,
    /// One for each link of `chain`.
    pub links: Vec<DiagnosedLink>,
    /// The Choice visits of the chain that are nearest its root.
    pub visits: Vec<DiagnosedVisit>,
    /// The last Choice visit, if the chain is empty and the branch that it took is known.
    pub last_visit: Option<DiagnosedVisit>,
    /// The Choice visit that led to the Task at the root of a failure, if a rule nearly matched. It
    /// is no link, since the Task may fail for another reason.
    pub near_miss_visit: Option<DiagnosedVisit>,
    /// The execution if it is a recording, or else the recording that it reruns.
    pub recording: Option<&'t Timeline>,
}

/// One link of a chain of causes, with its diagnosis.
pub struct DiagnosedLink {
    pub link: CauseLink,
    pub error: Option<StateError>,
    /// The catcher that raised `error`, if one did.
    pub failed_catcher: Option<FailedCatcher>,
    pub rules: Option<ErrorRuleTrace>,
    pub detail: Option<LinkDetail>,
}

/// The part of a link's diagnosis that depends on its kind.
pub enum LinkDetail {
    /// A Choice stayed in a loop. `previous` is for the visit before the last.
    Loop {
        last: Option<BranchReason>,
        previous: Option<BranchReason>,
        /// A Choice of the same loop whose counter never reaches its limit.
        faulty_counter: Option<(Arc<Choice>, EndlessLoop)>,
    },
    /// A Choice failed on a path that a caught error left unwritten.
    SkippedWrite(SkippedWrite),
    /// The step was in progress, so any error of its own is from an earlier attempt.
    Interruption,
    Error(Box<DiagnosedError>),
}

impl<'d> Diagnoser<'d> {
    pub fn diagnose_execution(&mut self) -> DiagnosedExecution<'d> {
        let chain = self.find_cause_chain();
        let links = self.diagnose_links(&chain);
        let visits = chain.links.iter().rev().filter_map(|link| self.diagnose_visit(link.step));
        let visits = visits.take(MAX_EXPLAINED_LINKS).collect();
        let last_visit = (chain.initial_step)
            .filter(|&step| chain.links.is_empty() && self.find_branch(step).is_some())
            .and_then(|step| self.diagnose_visit(step));
        let steps = &self.tracer.timeline.steps;
        let near_miss_visit = (chain.get_root())
            .filter(|root| !self.has_succeeded() && steps[root.step].is_task())
            .and_then(|root| self.find_control_cause(root.step))
            .filter(|&step| self.has_near_miss(step) == Some(true))
            .and_then(|step| self.diagnose_visit(step));
        DiagnosedExecution {
            chain,
            links,
            visits,
            last_visit,
            near_miss_visit,
            recording: self.get_recording(),
        }
    }

    /// Diagnoses the links of the chain of causes, from the ending back to the root cause.
    pub fn diagnose_ending(&mut self) -> Vec<DiagnosedLink> {
        let chain = self.find_cause_chain();
        self.diagnose_links(&chain)
    }

    pub fn diagnose_links(&mut self, chain: &CauseChain) -> Vec<DiagnosedLink> {
        let diagnose = |&link: &CauseLink| DiagnosedLink {
            link,
            error: self.find_error(link.step),
            failed_catcher: self.tracer.find_failed_catcher(link.step),
            rules: self.trace_error_rules(link.step),
            detail: self.find_link_detail(link),
        };
        chain.links.iter().map(diagnose).collect()
    }

    /// Finds the counter that should bound the loop of `step`, as `check` does.
    fn find_faulty_counter(&self, step: StepId) -> Option<(Arc<Choice>, EndlessLoop)> {
        // The analysis of each Choice is linear in the size of the loop.
        const MAX_CHOICES: usize = 16;
        let (machine, head) = (self.tracer.machine, self.get_state(step)?.id);
        let detector = LoopDetector::new(machine);
        let choices = machine.states.iter().filter_map(State::choice).filter(|choice| {
            machine.control_flow().is_same_component(choice.id, head)
                && LoopDetector::tests_counter(choice)
        });
        choices.take(MAX_CHOICES).find_map(|choice| {
            let found = detector.find_endless_loop(self.get_analyzer(), choice)?;
            (!matches!(found, EndlessLoop::Unchanged { .. })).then(|| (Arc::clone(choice), found))
        })
    }

    fn find_link_detail(&mut self, CauseLink { step, kind }: CauseLink) -> Option<LinkDetail> {
        let timeline = self.tracer.timeline;
        let record = &timeline.steps[step];
        Some(match kind {
            LinkKind::Loop { branch, .. } => {
                let branch = branch?;
                let previous = timeline
                    .before(step)
                    .find(|&other| timeline.steps[other].state == record.state);
                LinkDetail::Loop {
                    last: self.find_branch_reason(step, branch),
                    previous: previous.and_then(|step| self.find_branch_reason(step, branch)),
                    faulty_counter: self.find_faulty_counter(step),
                }
            }
            LinkKind::Chose(_) | LinkKind::Constant | LinkKind::Intermediate => return None,
            _ if record.is_choice() => {
                LinkDetail::SkippedWrite(self.find_failed_skipped_write(step)?)
            }
            LinkKind::InProgress if record.stopped.is_none() => LinkDetail::Interruption,
            _ => LinkDetail::Error(Box::new(self.diagnose_error(step))),
        })
    }
}
