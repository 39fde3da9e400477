//! The state that the diagnoses of one execution share.

use std::cell::OnceCell;
use std::sync::Arc;

use super::model::Site;
use crate::analysis::BackwardAnalyzer;
use crate::definition::{Field, Machine, State, TransitionKind};
use crate::eval::{ExpressionExecutor, Trace};
use crate::execution::{Origin, RunConfig, Timeline, Tracer};
use crate::ids::StepId;
use crate::source::Span;
use crate::value::{Language, ReferencePath};

/// The number of earlier steps that one search for a cause visits.
pub(super) const MAX_STEPS_BACK: usize = 500;

/// Diagnoses the reads and the failures of one timeline.
pub struct Diagnoser<'d> {
    pub tracer: Tracer<'d>,
    /// The configuration that gave the timeline; `None` for a recording.
    run_config: Option<&'d RunConfig>,
    /// Built on first use, since most diagnoses need no analysis of the whole machine.
    analyzer: OnceCell<BackwardAnalyzer<'d>>,
}

/// The path under diagnosis, which `step` reads.
pub(super) struct Subject<'s> {
    pub step: StepId,
    pub read: &'s ReferencePath,
    pub origin: &'s Origin,
}

impl<'d> Diagnoser<'d> {
    pub fn new(
        machine: &'d Machine,
        timeline: &'d Timeline,
        run_config: Option<&'d RunConfig>,
        executor: &'d mut dyn ExpressionExecutor,
    ) -> Self {
        Self {
            tracer: Tracer::new(machine, timeline, executor),
            run_config,
            analyzer: OnceCell::new(),
        }
    }

    pub(super) fn get_analyzer(&self) -> &BackwardAnalyzer<'d> {
        self.analyzer.get_or_init(|| BackwardAnalyzer::new(self.tracer.machine))
    }

    /// Evaluates every rule of `step`. Returns `None` unless it is a Choice with a known input.
    pub fn trace(&mut self, step: StepId) -> Option<Trace> {
        let choice = self.get_state(step)?.choice()?;
        let environment = self.tracer.timeline.choice_environment(step)?;
        Some(Trace::new(Arc::clone(choice), environment, self.tracer.executor()))
    }

    /// The timeline if it is a recording, or else the recording that it reruns.
    pub(super) fn get_recording(&self) -> Option<&'d Timeline> {
        let timeline = self.tracer.timeline;
        if timeline.record.is_some() {
            return Some(timeline);
        }
        self.run_config?.recording.as_deref()
    }

    pub fn get_state(&self, step: StepId) -> Option<&'d State> {
        self.tracer.machine.state(&self.tracer.timeline.steps.get(step)?.state)
    }

    /// Lists the steps from `first` up to `reader` that led to `reader`, with the steps of their
    /// branches and iterations, latest first.
    pub fn list_steps_between(&self, first: StepId, reader: StepId) -> Vec<StepId> {
        let timeline = self.tracer.timeline;
        let mut steps = Vec::new();
        for step in timeline.before(reader).take_while(|&step| step >= first) {
            // A Map or a Parallel around `reader` has no result yet.
            if timeline.list_enclosing_steps(reader).all(|outer| outer != step) {
                let later = (step.index() + 1..timeline.steps.len()).map(StepId::new);
                let inner = later.take_while(|&id| timeline.steps[id].lane.parent >= Some(step));
                steps.extend(inner.chain([step]));
            }
        }
        steps.sort_unstable_by(|left, right| right.cmp(left));
        steps
    }

    pub fn get_language(&self, step: StepId) -> Language {
        self.get_state(step).map_or(Language::JsonPath, |state| state.flow.language)
    }

    pub fn get_state_name(&self, step: StepId) -> Arc<str> {
        Arc::clone(&self.tracer.timeline.steps[step].state)
    }

    /// Returns the span of `field` in `step`, or else that of its state, rule or catcher.
    pub fn find_span(&self, step: StepId, field: Field) -> Option<Span> {
        let state = self.get_state(step)?;
        let setting = state.settings().into_iter().find(|setting| setting.field == field);
        let transition = self.tracer.get_known_transition(step);
        let flow = state.flow_of(transition.unwrap_or(TransitionKind::Next));
        let span = flow.span_of(field).or(state.flow.span_of(field));
        Some(span.or(setting.map(|setting| setting.span)).unwrap_or(flow.span))
    }

    pub fn locate_field(&self, step: StepId, field: Field) -> Site {
        let span = self.find_span(step, field);
        Site { state: self.get_state_name(step), field: Some(field), span }
    }
}
