//! The view model: everything that the panes show of one step, computed off the UI thread.

mod data_change;
mod error_table;
mod execution;
mod groups;
mod outline;
mod parsed_buffers;
mod request;
mod stage;
mod summary;

use std::sync::{Arc, OnceLock};

use self::parsed_buffers::ParsedBuffers;
use crate::analysis::diagnosis::Diagnoser;
use crate::eval::{Environment, ExpressionExecutor, Trace};
use crate::execution::{Child, End, ExecutionStatus, Timeline, compare_executions, list_children};
use crate::explain::run::{
    build_run_headline, describe_comparison, describe_mocks, describe_unused_mocks,
};
use crate::explain::{Annotation, Cause, ExecutionExplainer, Headline, Report, warning};
use crate::ids::StepId;
use crate::source::Diagnostic;
use crate::value::{PartialValue, Root};
use crate::workspace::{BufferId, VisitKey};

pub(super) use error_table::ErrorTable;
pub(super) use execution::Execution;
pub(super) use groups::{ExecutionGroup, ExecutionRow, GroupList};
pub(super) use outline::{IterationGroup, IterationOutcome, OutlineRow};
pub use request::Setup;
pub(super) use request::{StepTarget, Subject, ViewRequest};
pub(super) use stage::{FlowPoint, Stage};
pub(super) use summary::Summary;

/// The result of a [`ViewRequest`].
#[derive(Default)]
pub(crate) struct ViewModel {
    pub execution: Option<Arc<Execution>>,
    /// Set with `execution`.
    pub summary: Option<Arc<Summary>>,
    /// `None` at the start of an execution, and for a state alone.
    pub step: Option<StepId>,
    /// For a Choice.
    pub trace: Option<Arc<Trace>>,
    /// Set after the first delivery if the recording is long.
    causes: OnceLock<Vec<Cause>>,
    /// For any other state: the data after each of its fields.
    pub stages: Vec<Stage>,
    /// For a step that raised an error.
    pub error_table: Option<ErrorTable>,
    /// The child executions and Map Runs that the recorded step started.
    pub children: Vec<Child>,
    /// Where `b` goes when no value is selected.
    pub causing_step: Option<StepId>,
    /// The annotations that belong to neither the trace nor the stages.
    pub annotations: Vec<Annotation>,
    /// AWS's own message, if the execution fails at this step and it is no Choice.
    pub aws_error: Vec<Annotation>,
    pub anchored: Option<Headline>,
}

impl ViewModel {
    pub(crate) fn causes(&self) -> &[Cause] {
        self.causes.get().map_or(&[], Vec::as_slice)
    }
}

/// Builds view models, and caches what the next one may reuse.
#[derive(Default)]
pub(crate) struct ViewModelBuilder {
    buffers: ParsedBuffers,
    execution: Option<Arc<Execution>>,
    /// The summary of `execution`, unless its computation was cancelled.
    summary: Option<Arc<Summary>>,
    /// Holding on to the last two view models means that they are freed here, and not before the screen
    /// is drawn.
    recent: [Option<Arc<ViewModel>>; 2],
}

/// A view model, or the first buffer that does not parse.
pub(crate) type ViewModelResult = Result<Arc<ViewModel>, Box<(BufferId, Diagnostic)>>;

impl ViewModelBuilder {
    /// Calls `deliver` with the view model, and for a long recording again once it has its causes.
    pub(crate) fn build(
        &mut self,
        request: &ViewRequest,
        executor: &mut dyn ExpressionExecutor,
        deliver: impl Fn(ViewModelResult),
    ) {
        let result = self.buffers.update(&request.texts).map(|()| {
            let view_model = Arc::new(self.build_without_causes(request, executor));
            // Tracing causes through a long recording is slow, and the verdict need not wait for it.
            if view_model.trace.is_some() && request.is_about_long_recording() {
                deliver(Ok(Arc::clone(&view_model)));
            }
            view_model.causes.get_or_init(|| self.trace_causes(&view_model, request, executor));
            view_model
        });
        let view_model = result.as_ref().ok().cloned();
        deliver(result);
        self.buffers.outdated.clear();
        self.recent = [view_model, self.recent[0].take()];
    }

    /// Returns no causes for a what-if, since the user typed its values.
    fn trace_causes(
        &self,
        view_model: &ViewModel,
        request: &ViewRequest,
        executor: &mut dyn ExpressionExecutor,
    ) -> Vec<Cause> {
        let (Some(execution), Some(step), Some(trace)) =
            (&view_model.execution, view_model.step, &view_model.trace)
        else {
            return Vec::new();
        };
        let visit = VisitKey::new(execution.timeline(), step);
        let is_what_if =
            |buffer_id: &BufferId| matches!(buffer_id, BufferId::Seen(key, _) if *key == visit);
        if self.buffers.current.keys().any(is_what_if) {
            return Vec::new();
        }
        let reads = execution.create_diagnoser(executor).diagnose_choice(step, trace);
        execution.create_explainer(&request.project).explain_reads(step, &reads)
    }

    fn build_without_causes(
        &mut self,
        request: &ViewRequest,
        executor: &mut dyn ExpressionExecutor,
    ) -> ViewModel {
        let (setup, target, anchor) = match &request.subject {
            Subject::Step { setup, target, anchor } => (setup, target, anchor),
            Subject::State(choice) => {
                let mut environment = request.setting.clone();
                let annotations = self.apply_buffers(&mut environment, BufferId::Given);
                let trace = Trace::new(Arc::clone(choice), environment, executor);
                return ViewModel {
                    trace: Some(Arc::new(trace)),
                    annotations,
                    ..ViewModel::default()
                };
            }
        };
        let last = self.execution.take();
        let execution = Execution::build(setup, request, &self.buffers, last.clone(), executor);
        self.execution = Some(Arc::clone(&execution));
        let timeline = execution.timeline();
        let diagnoser = &mut execution.create_diagnoser(executor);
        let explainer = &execution.create_explainer(&request.project);
        let is_unchanged = last.is_some_and(|last| Arc::ptr_eq(&last, &execution));
        let summary = (self.summary.take().filter(|_| is_unchanged))
            .unwrap_or_else(|| Arc::new(Summary::new(diagnoser, explainer)));
        let is_cancelled = diagnoser.tracer.executor().is_cancelled();
        self.summary = (!is_cancelled).then(|| Arc::clone(&summary));
        let mut view_model =
            ViewModel { step: resolve_target(timeline, &summary, target), ..ViewModel::default() };
        if let Some(anchor) = anchor {
            view_model.anchored = Some(find_verdict(diagnoser, anchor));
        }
        match view_model.step {
            Some(step) => {
                self.add_step(&mut view_model, diagnoser, explainer, step);
                view_model.children = list_children(timeline, step);
                view_model.causing_step = summary.find_causing_step(diagnoser, step);
            }
            None => view_model.stages = vec![Stage::from_start(timeline)],
        }
        let is_at_end = view_model.step.is_none() || view_model.step == find_final_step(timeline);
        // An error table explains the error of its own step.
        let is_explained = view_model.error_table.is_some()
            && matches!(timeline.end, End::Failed(..))
            && !timeline.has_used_up_events();
        if is_at_end && view_model.trace.is_none() && !is_explained {
            if timeline.get_status() == ExecutionStatus::Failed && !timeline.has_used_up_events() {
                view_model.annotations.extend(explainer.explain_chain(&summary.links));
                view_model.aws_error = explainer.explain_end();
            } else {
                view_model.annotations.extend(explainer.explain_ending(&summary.links));
            }
        }
        let link =
            summary.links.iter().find(|diagnosed| Some(diagnosed.link.step) == view_model.step);
        if let Some(link) = link.filter(|_| view_model.error_table.is_none()) {
            view_model.annotations.extend(explainer.explain_link(link));
        }
        if let Some(recording) = setup.recording().filter(|_| execution.is_run()) {
            view_model
                .annotations
                .extend(describe_comparison(&compare_executions(recording, timeline), timeline));
        }
        if execution.is_run()
            && (view_model.step.is_none() || matches!(timeline.end, End::Undecided(..)))
        {
            view_model.annotations.extend(describe_mocks(&setup.machine, timeline));
            view_model.annotations.extend(
                setup.recording().and_then(|_| describe_unused_mocks(&setup.mocks, timeline)),
            );
        }
        view_model
            .annotations
            .extend(execution.rerun_error.iter().map(|rerun_error| warning(rerun_error.text())));
        ViewModel { execution: Some(Arc::clone(&execution)), summary: Some(summary), ..view_model }
    }

    fn add_step(
        &self,
        view_model: &mut ViewModel,
        diagnoser: &mut Diagnoser<'_>,
        explainer: &ExecutionExplainer<'_>,
        step: StepId,
    ) {
        let timeline = explainer.timeline;
        let Some(choice) = explainer.machine.choice(&timeline.steps[step].state) else {
            view_model.stages = Stage::from_step(diagnoser, explainer, step);
            view_model.error_table = ErrorTable::new(diagnoser, explainer, step);
            return;
        };
        let visit_key = VisitKey::new(timeline, step);
        let seen = |root| BufferId::Seen(visit_key.clone(), root);
        let has_typed_input = self.buffers.current.contains_key(&seen(Root::Input));
        let input = if has_typed_input {
            Some(PartialValue::Null)
        } else {
            timeline.steps[step].input.data()
        };
        let Some(input) = input else { return };
        let mut environment = timeline.to_choice_environment(step, input, true);
        view_model.annotations = self.apply_buffers(&mut environment, seen);
        let trace = Trace::new(Arc::clone(choice), environment, diagnoser.tracer.executor());
        view_model.trace = Some(Arc::new(trace));
    }

    /// Overrides the documents of `environment` with their buffers, and returns their annotations.
    fn apply_buffers(
        &self,
        environment: &mut Environment,
        buffer_id: impl Fn(Root) -> BufferId,
    ) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        for root in Root::ALL {
            if let Some(parsed) = self.buffers.current.get(&buffer_id(root)) {
                let old = std::mem::replace(environment.document_mut(root), parsed.value.clone());
                // An unknown part stays unknown until something is typed in its place.
                for (steps, unknown) in old.list_unknown_parts() {
                    if parsed
                        .value
                        .find(&steps)
                        .is_some_and(|typed| typed == unknown.placeholder_text())
                    {
                        environment.document_mut(root).put(&steps, Some(unknown.clone().into()));
                    }
                }
                annotations.extend_from_slice(&parsed.annotations);
            }
        }
        annotations
    }
}

fn resolve_target(timeline: &Timeline, summary: &Summary, target: &StepTarget) -> Option<StepId> {
    match target {
        StepTarget::Start => None,
        StepTarget::Initial => summary.chain.initial_step,
        StepTarget::RootCauseOr(visit_key) => {
            summary.get_root_step().or_else(|| visit_key.find(timeline))
        }
        StepTarget::At(visit_key) => visit_key.find(timeline).or(summary.chain.initial_step),
        StepTarget::Index(step, _) => {
            timeline.steps.get(*step).map(|_| *step).or(summary.chain.initial_step)
        }
        StepTarget::ChoiceAfter(visit_key) => {
            let after = visit_key.find(timeline)?;
            timeline.visits().find(|visit| *visit > after).or(timeline.last_step())
        }
    }
}

/// The verdict of a visit or, if the execution no longer gets there, how it ends instead.
fn find_verdict(diagnoser: &mut Diagnoser<'_>, anchor: &VisitKey) -> Headline {
    let timeline = diagnoser.tracer.timeline;
    if let Some(trace) = anchor.find(timeline).and_then(|step| diagnoser.trace(step)) {
        return Report::new(&trace).build_headline();
    }
    Headline {
        reason: format!("it does not get to that visit of {}", anchor.state),
        ..build_run_headline(timeline)
    }
}

fn find_final_step(timeline: &Timeline) -> Option<StepId> {
    match timeline.end {
        End::Failed(_, Some(step)) | End::Undecided(_, Some(step)) => Some(step),
        _ => timeline.last_outer_step(),
    }
}
