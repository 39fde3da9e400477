//! The states that do work, and so can retry and catch: Task, Map and Parallel.

use super::runner::{Interruption, RaisedError, Runner, StateExit, unknown};
use super::sampling::build_unrecorded;
use super::settings::setting;
use crate::definition::{
    ErrorName, Field, ReadErrorKind, Setting, State, StateKind, TransitionKind, matches_error,
};
use crate::eval::{Clock, Environment, Failure, FlowError, FlowEvaluator, StateOutput};
use crate::execution::mocks::Found;
use crate::execution::timeline::step_record::CallLimits;
use crate::execution::timeline::{Payload, Response, Restart, StateError, UndecidedReason};
use crate::ids::StepId;
use crate::limits;
use crate::value::{PartialValue, ReferencePath, Root, UnknownReason, keys};

const INLINE_MAP_CAUSE: &str =
    "The ItemReader, ItemBatcher and ResultWriter fields are not supported for INLINE maps";

impl Runner<'_> {
    pub(super) fn run_with_retries(
        &mut self,
        state: &State,
        step_id: StepId,
        mut environment: Environment,
    ) -> Result<StateExit, Interruption> {
        let mut retries = vec![0; state.retriers.len()];
        loop {
            let raised = match self.run_attempt(state, step_id, environment.clone()) {
                Ok(passed) => return Ok(StateExit { transition: TransitionKind::Next, passed }),
                Err(Interruption::Error(raised)) if !raised.is_fatal => raised,
                Err(interruption) => return Err(interruption),
            };
            self.timeline.steps[step_id].record_failure(&raised.state_error);
            if !self.wait_for_retry(state, step_id, &raised, &mut retries)? {
                match self.catch(state, step_id, environment.clone(), raised) {
                    Err(Interruption::Error(raised))
                        if self.is_redriven(state, step_id, &raised) =>
                    {
                        self.timeline.steps[step_id].record_restart(Restart::Redrive);
                        retries.fill(0)
                    }
                    result => return result,
                }
            }
            // A failed expression is an event too, so that every retry counts towards the limit.
            self.events += u64::from(self.timeline.steps[step_id].stopped.take().is_some());
            self.check_limits(step_id)?;
            environment.clock = Clock::Given(self.now);
            if state.uses_context {
                environment.context = self.timeline.build_context(
                    &self.timeline.steps[step_id],
                    retries.iter().sum::<u64>() as usize,
                );
            }
        }
    }

    /// Waits for the interval of the retrier that takes `raised`. Returns false if none does.
    fn wait_for_retry(
        &mut self,
        state: &State,
        step_id: StepId,
        raised: &RaisedError,
        retries: &mut [u64],
    ) -> Result<bool, Interruption> {
        let index = match select_retrier(state, &raised.state_error, retries) {
            Ok(Some(index)) => index,
            Ok(None) => return Ok(false),
            Err(reason) if self.skips_unknown_retries && self.repeats_error(state, raised) => {
                self.unknown_waits.add(reason);
                return Ok(false);
            }
            Err(reason) => return Err(unknown(reason, step_id)),
        };
        let retrier = &state.retriers[index];
        let failure_time = self.now;
        match retrier.compute_interval(retries[index]) {
            Ok(seconds) => self.wait(seconds),
            Err(name) => self.unknown_waits.add(UnknownReason::Placeholder(name.to_owned())),
        }
        retries[index] += 1;
        self.timeline.steps[step_id].record_restart(Restart::Retry(Some(index)));
        self.replay_retry(step_id, if retrier.has_jitter { failure_time } else { self.now });
        Ok(true)
    }

    /// Returns whether each retry of `state` would end in `raised`, and leave the same data.
    fn repeats_error(&self, state: &State, raised: &RaisedError) -> bool {
        let retry_count = ReferencePath::new(Root::Context, &keys("State.RetryCount"));
        let mut parts = state.templates().flat_map(|(.., template)| template.computed());
        let mock = self.mocks.states.get(&*state.name);
        mock.is_some_and(|mock| mock.always_throws(self.calls[state.id.0], &raised.state_error))
            && !parts
                .any(|part| part.source.reads().iter().any(|read| read.may_overlap(&retry_count)))
    }

    fn catch(
        &mut self,
        state: &State,
        step_id: StepId,
        environment: Environment,
        raised: RaisedError,
    ) -> Result<StateExit, Interruption> {
        let lists = state.catchers.iter().map(|catcher| &catcher.errors[..]);
        let Some(index) = find_handler(state, &raised.state_error, lists)
            .map_err(|reason| unknown(reason, step_id))?
        else {
            return Err(Interruption::Error(raised));
        };
        let passed = self
            .create_flow_evaluator(environment)
            .leave(&state.catchers[index].flow, raised.state_error.output());
        self.timeline.steps[step_id].stopped_way =
            passed.is_err().then_some(TransitionKind::Catch(index));
        let passed = passed.map_err(|stopped| self.record_flow_error(step_id, stopped))?;
        self.timeline.steps[step_id].error = Some(raised.state_error);
        Ok(StateExit { transition: TransitionKind::Catch(index), passed })
    }

    fn run_attempt(
        &mut self,
        state: &State,
        step_id: StepId,
        environment: Environment,
    ) -> Result<StateOutput, Interruption> {
        let raw_input = environment.input.clone();
        let mut flow = self.create_flow_evaluator(environment);
        let prepared = prepare(&mut flow, state);
        let environment = flow.environment;
        let (arguments, call_limits) =
            prepared.map_err(|stopped| self.record_flow_error(step_id, stopped))?;
        let mut error_kinds = state.errors.iter().map(|error| &error.kind);
        if error_kinds.any(|kind| matches!(kind, ReadErrorKind::RequiresDistributedMode { .. })) {
            let state_error = StateError::new(Some("States.Runtime"), Some(INLINE_MAP_CAUSE));
            let raised = RaisedError { state_error, step: step_id, is_fatal: true };
            return Err(Interruption::Error(raised));
        }
        let is_replaced = self.mocks.find_numbered(&state.name, self.calls[state.id.0]).is_some();
        let recorded = match &state.kind {
            _ if is_replaced => self.replay_replaced_call(step_id).map(|()| None)?,
            StateKind::Task(_) => {
                self.replay_task_call(state, step_id, &arguments, call_limits, &environment)?
            }
            StateKind::Map(map) => self.replay_map_run(state, map, step_id, &environment)?,
            _ => None,
        };
        let is_mocked = is_replaced
            || (self.mocks.states.contains_key(&*state.name) && !self.has_recorded_lanes(step_id));
        let result = match &state.kind {
            _ if let Some(response) = &recorded => {
                self.respond(state, step_id, Found::Response(response))?
            }
            StateKind::Map(map) if map.has_reader || !is_mocked => {
                self.map(state, map, step_id, &environment)?
            }
            StateKind::Map(map) => self.call_mocked_map(state, map, step_id, &environment)?,
            StateKind::Parallel(branches) if !is_mocked => {
                self.run_parallel(state, branches, step_id, &environment, arguments)?
            }
            _ => self.call(state, step_id)?,
        };
        if state.task().is_some() && result.size().bytes > limits::AWS_PAYLOAD_BYTES {
            return Err(self.record_flow_error(
                step_id,
                FlowError { field: Field::Result, computed: None, stop: Failure::TooLarge.into() },
            ));
        }
        let environment = Environment { clock: Clock::Given(self.now), ..environment };
        let passed =
            self.create_flow_evaluator(environment).resumed(raw_input).leave(&state.flow, result);
        passed.map_err(|stopped| self.record_flow_error(step_id, stopped))
    }

    /// The state's next mocked response. Without a mock it succeeds, with an unknown result.
    pub(super) fn call(
        &mut self,
        state: &State,
        step_id: StepId,
    ) -> Result<PartialValue, Interruption> {
        self.respond(state, step_id, self.mocks.find(&state.name, self.calls[state.id.0]))
    }

    /// Counts a call of `state`, and completes it with `found`.
    fn respond(
        &mut self,
        state: &State,
        step_id: StepId,
        found: Found<'_>,
    ) -> Result<PartialValue, Interruption> {
        let step = &mut self.timeline.steps[step_id];
        let call = self.calls[state.id.0];
        self.calls[state.id.0] += 1;
        let is_submitted = state.task().is_some_and(|task| {
            task.resource.contains(".sync") || task.resource.ends_with(".waitForTaskToken")
        });
        self.events += 3 + u64::from(is_submitted);
        let result = match found {
            Found::Exhausted => {
                return Err(Interruption::Blocked(
                    UndecidedReason::NoResponse { call },
                    Some(step_id),
                ));
            }
            Found::Response(Response::Throw(state_error)) => {
                step.calls.push(Response::Throw(state_error.clone()));
                return Err(Interruption::Error(RaisedError {
                    state_error: state_error.clone(),
                    step: step_id,
                    is_fatal: false,
                }));
            }
            Found::Response(Response::Return(payload)) => match payload.data() {
                // A history has a Map Run's result only as part of the state's output.
                None if state.map().is_some() => Some((payload.clone(), build_unrecorded())),
                result => result.map(|result| (payload.clone(), result)),
            },
            Found::Unmocked => None,
        };
        let (payload, result) = result.unwrap_or_else(|| {
            let result = PartialValue::from(state.unmocked_result(step_id));
            (Payload::Data(result.clone()), result)
        });
        step.calls.push(Response::Return(payload));
        Ok(result)
    }
}

/// The index of the retrier that retries `error`, given the `retries` that each has made.
fn select_retrier(
    state: &State,
    error: &StateError,
    retries: &[u64],
) -> Result<Option<usize>, UnknownReason> {
    let lists = state.retriers.iter().map(|retrier| &retrier.errors[..]);
    let Some(index) = find_handler(state, error, lists)? else { return Ok(None) };
    let max_attempts = (state.retriers[index].max_attempts.get())
        .map_err(|name| UnknownReason::Placeholder(name.to_owned()))?;
    Ok((retries[index] < max_attempts).then_some(index))
}

/// The index of the first of the `ErrorEquals` `lists` that matches `error`.
fn find_handler<'h>(
    state: &State,
    error: &StateError,
    lists: impl Iterator<Item = &'h [ErrorName]>,
) -> Result<Option<usize>, UnknownReason> {
    for (index, list) in lists.enumerate() {
        if test_error(state, list, error)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Evaluates the arguments, and a Task's settings. A Map's settings are evaluated with its items.
fn prepare(
    flow: &mut FlowEvaluator<'_>,
    state: &State,
) -> Result<(PartialValue, CallLimits), FlowError> {
    flow.enter(&state.flow)?;
    let arguments = flow.arguments(&state.flow)?;
    let mut limits = CallLimits::default();
    for field in state.task().iter().flat_map(|task| &task.settings) {
        let seconds = setting(flow, field, state.flow.language)?.to_number().unwrap_or(f64::NAN);
        match field.field {
            Field::Setting(name) if name.starts_with("Timeout") => limits.timeout_seconds = seconds,
            Field::Setting(name) if name.starts_with("Heartbeat") => {
                limits.heartbeat_seconds = seconds
            }
            _ => {}
        }
    }
    Ok((arguments, limits))
}

/// Whether the `ErrorEquals` `list` of `state` matches `error`. Fails if that depends on an unknown
/// name or on a placeholder in `list`.
pub fn test_error<'l>(
    state: &State,
    list: &'l [ErrorName],
    error: &StateError,
) -> Result<bool, UnknownReason> {
    match &error.error {
        PartialValue::Unknown(name) if !list.iter().any(|listed| listed == "States.ALL") => {
            Err(name.unknown_reason.clone())
        }
        _ if takes_error(state, list, error.name()) => Ok(true),
        _ if error.name() == Some("States.Runtime") => Ok(false),
        _ => {
            let find_placeholder = |listed: &'l ErrorName| {
                let mut matching_names =
                    ["States.ALL", "States.TaskFailed"].into_iter().chain(error.name());
                matching_names.find_map(|name| listed.find_deciding_placeholder(name))
            };
            (list.iter().find_map(find_placeholder))
                .map_or(Ok(false), |name| Err(UnknownReason::Placeholder(name.to_owned())))
        }
    }
}

/// A missed heartbeat is named `States.Timeout`, yet `States.HeartbeatTimeout` takes it too.
pub fn takes_error(state: &State, list: &[ErrorName], error: Option<&str>) -> bool {
    let is_heartbeat = |setting: &Setting| {
        matches!(setting.field, Field::Setting("HeartbeatSeconds" | "HeartbeatSecondsPath"))
    };
    let may_be_heartbeat = error == Some("States.Timeout")
        && state.task().is_some_and(|task| task.settings.iter().any(is_heartbeat));
    matches_error(list, error)
        || (may_be_heartbeat && matches_error(list, Some("States.HeartbeatTimeout")))
}
