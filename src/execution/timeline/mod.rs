//! An execution as a list of steps.

mod attempts;
pub(super) mod payload;
mod status;
pub(super) mod step_record;

use std::sync::Arc;

use oxc_index::{IndexSlice, IndexVec};

pub use self::attempts::{FailedAttempt, Restart};
pub use self::payload::{LazyValue, Payload, Response, StateError};
pub use self::status::ExecutionStatus;
use self::step_record::StepRecord;
use crate::definition::timestamp::{self, Instant};
use crate::definition::{Choice, ReadError, StateType, TransitionKind};
use crate::eval::{Clock, Environment, FlowError, UnknownPolicy};
use crate::execution::arn::get_execution_name;
use crate::ids::StepId;
use crate::source::Diagnostic;
use crate::value::{PartialValue, ReferencePath, Root, Unknown, UnknownReason, keys};

/// AWS's cause for an execution that has used up its history.
pub const TOO_MANY_EVENTS: &str =
    "The execution reached the maximum number of history events (25000).";

/// One execution, recorded or run here.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// In order of entry, but each branch and iteration whole before the next.
    pub steps: IndexVec<StepId, Step>,
    pub input: Payload,
    pub end: End,
    /// The fields of the context object that hold for all its steps. Few definitions read them.
    pub context: LazyValue,
    /// Fills the gaps of a recording, and gives the context fields that win over all others.
    pub given: Environment,
    /// `None` for a run.
    pub record: Option<RecordInfo>,
}

/// What is known about a recording itself.
#[derive(Clone, Debug)]
pub struct RecordInfo {
    pub arn: Option<String>,
    pub first_time: Option<Instant>,
    pub last_time: Instant,
    pub last_redrive_time: Option<Instant>,
    /// One for each step of the timeline.
    pub steps: IndexVec<StepId, StepRecord>,
    /// Events that the ids show to be missing.
    pub missing_events: u64,
    /// Whether it ran a Distributed Map, whose states are in child executions.
    pub has_map_run: bool,
    /// The `error` and `cause` that `StopExecution` was given, if it was aborted.
    pub abort_reason: Option<StateError>,
}

/// One stay in a state. A retried Task is one step.
#[derive(Clone, Debug)]
pub struct Step {
    pub state: Arc<str>,
    pub state_type: StateType,
    pub lane: BranchScope,
    /// The step before it in its lane.
    pub previous: Option<StepId>,
    pub event_id: u64,
    pub time: Option<Instant>,
    /// In a run: why `time` is unknown, after a wait of unknown duration.
    pub clock_unknown_reason: Option<Box<UnknownReason>>,
    /// In a run: the seed of its random values.
    pub seed: Option<u64>,
    /// For a Map: the number of items.
    pub item_count: Option<usize>,
    /// Whether it was in progress when a concurrent lane failed.
    pub is_aborted: bool,
    /// In a Distributed Map: the child execution's replacement for [`Timeline::context`].
    pub child_context: Option<LazyValue>,
    /// How often the execution had been redriven, where a recording shows that.
    pub redrives: Option<usize>,
    pub input: Payload,
    pub variables: Variables,
    /// What each attempt at its work came to.
    pub calls: Vec<Response>,
    /// Each attempt that raised an error, be it in a call, a lane or the data flow.
    pub failed_attempts: Vec<FailedAttempt>,
    /// In a rerun: why no recorded result fits its last call that lacked one.
    pub call_mismatch: Option<Box<CallMismatch>>,
    /// How many calls of this state came before this step.
    pub first_call: usize,
    /// For a Map or a Parallel: the last step of each lane of its last attempt.
    pub lane_ends: Vec<Option<StepId>>,
    /// In a run: the result of a Map that a `ResultWriter` has made differ from its lanes' outputs.
    pub writer_result: Option<PartialValue>,
    /// The error that it raised in the end, caught or not.
    pub error: Option<StateError>,
    pub output: Option<Payload>,
    pub assigned: Option<PartialValue>,
    pub next: Option<Arc<str>>,
    /// A record does not say which way a state was left.
    pub transition: Option<TransitionKind>,
    /// In a run: the field at which it failed or could not go on.
    pub stopped: Option<Box<FlowError>>,
    /// The branch or the catcher that this field belongs to.
    pub stopped_way: Option<TransitionKind>,
}

/// Why a Task's call in a rerun cannot reuse the result of its recorded counterpart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CallMismatch {
    /// The recorded state of this name has another type.
    NotTask,
    Resource,
    /// With the path of the first member that differs, if that is known.
    Arguments(Option<Arc<str>>),
    /// The recorded call timed out, and a limit is now higher.
    RelaxedTimeout,
    /// The recorded call outlasted the new `HeartbeatSeconds`.
    Heartbeat,
    /// The recording has no result for the attempt of this number.
    Attempt(usize),
}

/// The top level, a branch of a Parallel, or an iteration of a Map.
#[derive(Clone, Debug, Default)]
pub struct BranchScope {
    /// As in `Orders[2] › Checks`; empty at the top level.
    pub label: Arc<str>,
    /// The step of the Map or Parallel.
    pub parent: Option<StepId>,
    /// Which branch or item it is.
    pub index: usize,
    /// The item's index in each Map around it, outermost first.
    pub items: Arc<[usize]>,
}

/// The variables as they are on entry to a state.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub values: PartialValue,
    /// False once a record has a gap in which something may have been assigned.
    pub is_complete: bool,
}

/// How an execution ends.
#[derive(Clone, Debug)]
pub enum End {
    Succeeded(Payload),
    /// With the step at which the error arose, if that is known.
    Failed(StateError, Option<StepId>),
    /// A run cannot go on, from this step or from the start.
    Undecided(UndecidedReason, Option<StepId>),
    /// A recording of an execution that was stopped.
    Aborted,
    /// A recording that stops before the execution does.
    Unfinished,
}

/// Why a run cannot go on.
#[derive(Clone, Debug)]
pub enum UndecidedReason {
    Unknown(UnknownReason),
    /// The state has a fault, or leads to no state.
    Faulty(Box<Diagnostic>),
    /// A field of the state is invalid.
    InvalidState(Box<ReadError>),
    /// The state's mock has no response for this call.
    NoResponse {
        call: usize,
    },
}

impl BranchScope {
    /// Branch or iteration `index` of `parent`, which is the step at `step_id`.
    pub(super) fn within(parent: &Step, step_id: StepId, index: usize) -> Self {
        let outer = &parent.lane;
        let separator = if outer.label.is_empty() { "" } else { " › " };
        let mut label = format!("{}{separator}{}", outer.label, parent.state);
        let mut items = Arc::clone(&outer.items);
        if parent.state_type == StateType::Map {
            label = format!("{label}[{index}]");
            items = items.iter().copied().chain([index]).collect();
        }
        Self { label: label.into(), parent: Some(step_id), index, items }
    }
}

impl Step {
    pub(super) fn entered(
        state: Arc<str>,
        state_type: StateType,
        lane: BranchScope,
        input: Payload,
        variables: Variables,
    ) -> Self {
        Self {
            state,
            state_type,
            lane,
            input,
            variables,
            previous: None,
            event_id: 0,
            time: None,
            clock_unknown_reason: None,
            seed: None,
            item_count: None,
            is_aborted: false,
            child_context: None,
            redrives: None,
            calls: Vec::new(),
            failed_attempts: Vec::new(),
            call_mismatch: None,
            first_call: 0,
            lane_ends: Vec::new(),
            writer_result: None,
            error: None,
            output: None,
            assigned: None,
            next: None,
            transition: None,
            stopped: None,
            stopped_way: None,
        }
    }

    /// Marks it as aborted after `call_count` completed calls, and clears its outcome.
    pub(super) fn abort(&mut self, call_count: usize) {
        self.is_aborted = true;
        self.calls.truncate(call_count);
        self.failed_attempts.truncate(call_count);
        self.error = None;
        self.output = None;
        self.assigned = None;
        self.next = None;
        self.transition = None;
        self.stopped = None;
        self.stopped_way = None;
    }

    pub fn is_choice(&self) -> bool {
        self.state_type == StateType::Choice
    }

    pub fn is_task(&self) -> bool {
        self.state_type == StateType::Task
    }

    /// The number of its last call, among all the calls of its state.
    pub fn last_call(&self) -> Option<usize> {
        Some(self.first_call + self.calls.len().checked_sub(1)?)
    }

    /// The step that gave it its input: the one before it, or the Map or Parallel around it.
    pub fn before(&self) -> Option<StepId> {
        self.previous.or(self.lane.parent)
    }
}

impl Timeline {
    /// The execution's own name, from its ARN.
    pub fn name(&self) -> Option<&str> {
        self.arn().map(get_execution_name)
    }

    /// Whether it failed for having more events than a history can hold.
    pub fn has_used_up_events(&self) -> bool {
        let End::Failed(state_error, _) = &self.end else { return false };
        state_error.cause.as_str() == Some(TOO_MANY_EVENTS)
    }

    /// Empty for a run.
    pub(super) fn step_records(&self) -> &IndexSlice<StepId, [StepRecord]> {
        self.record.as_ref().map_or(IndexSlice::new(&[]), |record| &record.steps)
    }

    pub fn arn(&self) -> Option<&str> {
        self.record.as_ref()?.arn.as_deref()
    }

    /// The positions of the steps that are Choice states.
    pub fn visits(&self) -> impl DoubleEndedIterator<Item = StepId> {
        self.steps.indices().filter(|&step| self.steps[step].is_choice())
    }

    pub fn last_step(&self) -> Option<StepId> {
        self.steps.indices().next_back()
    }

    /// The last step that is inside no Map or Parallel.
    pub fn last_outer_step(&self) -> Option<StepId> {
        self.steps.rposition(|step| step.lane.parent.is_none())
    }

    /// The steps that led to `step`, nearest first.
    pub fn before(&self, step: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(self.steps[step].before(), |&step| self.steps[step].before())
    }

    /// `step`, then each Map or Parallel step around it, innermost first.
    pub fn list_enclosing_steps(&self, step: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(step), |&step| self.steps[step].lane.parent)
    }

    /// The raw result of a Task, a Map or a Parallel.
    pub fn result(&self, step_id: StepId) -> Option<PartialValue> {
        let step = &self.steps[step_id];
        match step.calls.last() {
            _ if step.writer_result.is_some() => step.writer_result.clone(),
            Some(Response::Return(result)) if step.lane_ends.is_empty() => result.data(),
            _ if step.lane_ends.is_empty() => None,
            _ => {
                let outputs =
                    step.lane_ends.iter().map(|end| self.steps[(*end)?].output.as_ref()?.data());
                outputs.collect::<Option<_>>().map(PartialValue::list)
            }
        }
    }

    pub fn clock(&self, step: StepId) -> Clock {
        self.steps[step].time.map_or(self.given.clock, Clock::Given)
    }

    /// The seed of the step that is entered after `step_count` others.
    pub(super) fn derive_seed(&self, step_count: usize) -> u64 {
        self.given.seed ^ (step_count as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// What the state at `step_id` is entered with, given its input. The context object is built
    /// only if `uses_context` is true.
    pub fn environment(
        &self,
        step_id: StepId,
        input: PartialValue,
        uses_context: bool,
    ) -> Environment {
        let step = &self.steps[step_id];
        let supplied = (self.given.has_all_variables && !step.variables.is_complete)
            .then_some(&self.given.variables);
        Environment {
            input,
            variables: supplied.map_or_else(
                || step.variables.values.clone(),
                |supplied| supplied.merged(&step.variables.values),
            ),
            has_all_variables: step.variables.is_complete || supplied.is_some(),
            context: if uses_context {
                self.build_context(step, step.calls.len().saturating_sub(1))
            } else {
                self.given.context.clone()
            },
            result: PartialValue::Null,
            has_all_context: true,
            is_express: false,
            clock: self.clock(step_id),
            clock_unknown_reason: step.clock_unknown_reason.clone(),
            seed: step.seed.unwrap_or_else(|| self.derive_seed(step_id.index())),
            unknowns: if self.record.is_some() {
                UnknownPolicy::Recorded
            } else {
                UnknownPolicy::Flow
            },
        }
    }

    /// The context object of a step, after `retries` retries.
    pub(super) fn build_context(&self, step: &Step, retries: usize) -> PartialValue {
        let does_work = step.state_type.does_work();
        let token = ReferencePath::new(Root::Context, &keys("Task.Token"));
        let fields = [
            ("State.Name", Some(PartialValue::String(Arc::clone(&step.state)))),
            (
                "State.EnteredTime",
                match &step.clock_unknown_reason {
                    Some(unknown_reason) => {
                        Some(Unknown::derived((**unknown_reason).clone()).into())
                    }
                    None => step.time.map(|time| timestamp::with_millis(time).as_str().into()),
                },
            ),
            ("State.RetryCount", does_work.then(|| retries.into())),
            (
                "Task.Token",
                step.is_task().then(|| Unknown::new(UnknownReason::Unsupplied(token)).into()),
            ),
            ("Execution.RedriveCount", step.redrives.map(PartialValue::from)),
        ];
        let mut context = step.child_context.as_ref().unwrap_or(&self.context).get().clone();
        for (field, value) in fields {
            context = value.and_then(|value| context.with(&keys(field), value)).unwrap_or(context);
        }
        if step.redrives != Some(0) && context.at(&keys("Execution.RedriveCount")).is_some() {
            let time = ReferencePath::new(Root::Context, &keys("Execution.RedriveTime"));
            let unknown = Unknown {
                is_present: false,
                ..Unknown::new(UnknownReason::Unsupplied(time.clone()))
            };
            context = context.with(&time.steps, unknown.into()).unwrap_or(context);
        }
        for group in self.given.context.members() {
            let own = context.member(&group.key).cloned().unwrap_or_default();
            context = context
                .merged(&PartialValue::object([(group.key.as_str(), own.merged(&group.value))]));
        }
        context
    }

    /// Everything that the Choice at `step_id` saw; `None` if the record lacks its input.
    pub fn choice_environment(&self, step_id: StepId) -> Option<Environment> {
        Some(self.to_choice_environment(step_id, self.steps[step_id].input.data()?, true))
    }

    /// The same, but of a recorded input only what `choice` reads is parsed.
    pub fn projected_environment(&self, step_id: StepId, choice: &Choice) -> Option<Environment> {
        let input = self.steps[step_id].input.project_for_choice(choice)?;
        Some(self.to_choice_environment(step_id, input, choice.needs.context))
    }

    /// What the Choice at `step_id` would see if it were entered with `input`.
    pub fn to_choice_environment(
        &self,
        step_id: StepId,
        input: PartialValue,
        uses_context: bool,
    ) -> Environment {
        // A replay shows what the rules give with our seed, and says that this is nondeterministic.
        let unknowns =
            if self.record.is_some() { UnknownPolicy::Stop } else { UnknownPolicy::Flow };
        Environment { unknowns, ..self.environment(step_id, input, uses_context) }
            .with_partial_context()
    }
}
