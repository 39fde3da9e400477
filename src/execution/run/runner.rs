//! Goes from state to state, and keeps the timeline, the clock and the count of events.

use std::sync::Arc;

use oxc_index::IndexVec;

use super::playback::Playback;
use super::recording_index::find_recorded_graph;
use super::run_config::RunConfig;
use super::settings::{parse_wait_timestamp, setting};
use super::timing::{Deadlines, Timing, UnknownWaits, compute_timeout};
use crate::definition::timestamp::Instant;
use crate::definition::{
    BranchId, Choice, Ending, Machine, Setting, State, StateId, StateKind, TransitionKind,
};
use crate::eval::{
    Budget, Clock, Environment, EvalError, ExpressionExecutor, Failure, FlowError, FlowEvaluator,
    StateOutput, UnknownPolicy,
};
use crate::execution::mocks::Mocks;
use crate::execution::timeline::{
    BranchScope, End, LazyValue, Payload, StateError, Step, TOO_MANY_EVENTS, Timeline,
    UndecidedReason, Variables,
};
use crate::ids::StepId;
use crate::limits;
use crate::source::{Diagnostic, Extent, Span};
use crate::value::{Language, Limit, PartialValue, UnknownReason};

/// One run in progress.
pub(super) struct Runner<'r> {
    pub machine: &'r Machine,
    pub mocks: &'r Mocks,
    pub skips_unknown_retries: bool,
    pub timeline: Timeline,
    pub executor: &'r mut dyn ExpressionExecutor,
    pub budget: Budget,
    /// The time in the current lane.
    pub now: Instant,
    pub unknown_waits: UnknownWaits,
    pub deadlines: Deadlines,
    /// One for each step of `timeline`.
    pub timings: IndexVec<StepId, Timing>,
    /// Whether the current execution, or child execution, is an Express one.
    pub is_express: bool,
    /// The context object of the current child execution of a Distributed Map.
    pub child_context: Option<LazyValue>,
    /// The steps entered so far, including those that an abort has discarded.
    entered_count: usize,
    max_steps: usize,
    /// What is left of [`RunConfig::forced`].
    forced: &'r [(StateId, BranchId)],
    /// If not, earlier states may have assigned variables.
    is_from_start: bool,
    /// Of the execution, or of the child execution of a Distributed Map.
    pub events: u64,
    /// How often each state has been called.
    pub calls: Vec<usize>,
    /// `Some` in a rerun of a recording.
    pub playback: Option<Playback<'r>>,
}

/// Why a state or a lane does not reach its end.
#[derive(Clone)]
pub(super) enum Interruption {
    Error(RaisedError),
    Blocked(UndecidedReason, Option<StepId>),
    /// A concurrent lane fails before this one ends.
    Aborted,
}

/// An error on its way out.
#[derive(Clone)]
pub(super) struct RaisedError {
    pub state_error: StateError,
    /// The step at which it arose.
    pub step: StepId,
    /// No retrier or catcher further out may take it.
    pub is_fatal: bool,
}

/// How a state is left.
pub(super) struct StateExit {
    pub transition: TransitionKind,
    pub passed: StateOutput,
}

impl<'r> Runner<'r> {
    pub(super) fn new(
        machine: &'r Machine,
        plan: &'r RunConfig,
        timeline: Timeline,
        executor: &'r mut dyn ExpressionExecutor,
    ) -> Self {
        let now = timeline.given.clock.instant();
        let calls = vec![0; machine.states.len()];
        Self {
            machine,
            mocks: &plan.mocks,
            skips_unknown_retries: plan.skips_unknown_retries,
            max_steps: plan.max_steps,
            forced: &plan.forced,
            is_from_start: plan.start.is_none(),
            timeline,
            executor,
            budget: Budget::for_run(),
            now,
            unknown_waits: UnknownWaits::default(),
            deadlines: Deadlines {
                execution: compute_timeout(now, machine.timeout_seconds, machine.is_express),
                ..Deadlines::default()
            },
            timings: IndexVec::new(),
            is_express: machine.is_express,
            child_context: None,
            entered_count: 0,
            events: 1,
            calls,
            playback: plan.recording.as_deref().map(Playback::new),
        }
    }

    pub(super) fn run(mut self, start: Option<StateId>, input: PartialValue) -> Timeline {
        let variables = self.timeline.given.variables.clone();
        let mut graph = 0;
        if let Some(recording) = self.playback.as_ref().map(|playback| playback.recording.timeline)
        {
            graph = find_recorded_graph(self.machine, recording);
            // A child execution is not subject to its parent's timeout.
            self.deadlines.execution = self.deadlines.execution.filter(|_| graph == 0);
            self.replay_deadlines(recording);
        }
        let first = start
            .map_or_else(|| self.find_start_state(graph, None), |start| Ok(&self.machine[start]));
        let result =
            first.and_then(|first| self.run_lane(first, BranchScope::default(), input, variables));
        self.timeline.end = match self.rule_out_timeout(result, self.deadlines.execution) {
            Ok((output, _)) => End::Succeeded(Payload::Data(output)),
            Err(Interruption::Error(raised)) => End::Failed(raised.state_error, Some(raised.step)),
            Err(Interruption::Blocked(undecided_reason, step)) => {
                End::Undecided(undecided_reason, step)
            }
            Err(Interruption::Aborted) => End::Aborted,
        };
        self.timeline
    }

    /// Runs one graph to its end, and gives its output and its last step.
    pub(super) fn run_lane(
        &mut self,
        mut state: &'r State,
        lane: BranchScope,
        mut input: PartialValue,
        mut variables: PartialValue,
    ) -> Result<(PartialValue, StepId), Interruption> {
        let machine = self.machine;

        let mut previous = None;
        loop {
            let step_id = self.enter(state, &lane, previous, &input, &variables)?;
            let left = self.run_state(state, step_id, input);
            let left = self.replay_exit(state, step_id, left);
            self.timings[step_id].exited = self.now;
            let step = &mut self.timeline.steps[step_id];
            let (StateExit { transition, passed }, output) =
                left.inspect_err(|interruption| match interruption {
                    Interruption::Error(raised) => step.error = Some(raised.state_error.clone()),
                    Interruption::Aborted => step.is_aborted = true,
                    Interruption::Blocked(..) => {}
                })?;
            self.events += 1;
            if let Some(assigned) = &passed.assigned {
                variables = variables.merged(assigned);
            }
            input = passed.output;
            step.transition = Some(transition);
            step.output = Some(output);
            step.assigned = passed.assigned;
            let Some(edge) = state.edge(transition) else {
                return match (transition, state.ending) {
                    (TransitionKind::Next, Ending::Ends) => Ok((input, step_id)),
                    _ => Err(faulty(
                        format!("{} leads nowhere", state.name),
                        state.span,
                        Some(step_id),
                    )),
                };
            };
            let Some(target) = edge.target else {
                step.next = Some(edge.name.as_str().into());
                if let Some(name) = &edge.placeholder {
                    return Err(unknown(UnknownReason::Placeholder(name.to_string()), step_id));
                }
                return Err(faulty(
                    format!("there is no state `{}` here", edge.name),
                    edge.span,
                    Some(step_id),
                ));
            };
            state = &machine[target];
            step.next = Some(Arc::clone(&state.name));
            previous = Some(step_id);
        }
    }

    /// A pasted piece has no `StartAt`, and starts with its first state.
    pub(super) fn find_start_state(
        &self,
        graph: usize,
        parent: Option<StepId>,
    ) -> Result<&'r State, Interruption> {
        let machine = self.machine;
        let own = &machine.graphs[graph];
        let of_piece = machine
            .get_graph_states(graph)
            .first()
            .filter(|_| own.start.is_none() && machine.extent != Extent::Machine);
        let first = own.first().map(|first| &machine[first]).or(of_piece);
        first.ok_or_else(|| match &own.unresolved {
            Some(name) => Interruption::Blocked(
                UndecidedReason::Unknown(UnknownReason::Placeholder(name.clone())),
                parent,
            ),
            None => faulty(
                "StartAt names no state".to_owned(),
                own.start.as_ref().map_or(own.span, |start| start.span),
                parent,
            ),
        })
    }

    fn enter(
        &mut self,
        state: &State,
        lane: &BranchScope,
        previous: Option<StepId>,
        input: &PartialValue,
        variables: &PartialValue,
    ) -> Result<StepId, Interruption> {
        let step_id = self.timeline.steps.next_idx();
        if let Some(last) = previous.or(lane.parent) {
            self.check_quotas(last)?;
        }
        self.replay_entry(state, lane, previous)?;
        let output = previous.and_then(|previous| self.timeline.steps[previous].output.clone());
        self.events += 1;
        let variables = Variables { values: variables.clone(), is_complete: self.is_from_start };
        let step = Step::entered(
            Arc::clone(&state.name),
            state.get_type(),
            lane.clone(),
            output.unwrap_or_else(|| Payload::Data(input.clone())),
            variables,
        );
        self.timeline.steps.push(Step {
            previous,
            event_id: self.events,
            time: self.unknown_waits.unknown_reason.is_none().then_some(self.now),
            clock_unknown_reason: self.unknown_waits.unknown_reason.clone().map(Box::new),
            child_context: self.child_context.clone(),
            seed: Some(self.timeline.derive_seed(self.entered_count)),
            redrives: (!self.is_express).then_some(0),
            first_call: self.calls[state.id.0],
            ..step
        });
        self.timings.push(Timing::new(state.id, self.now));
        self.entered_count += 1;
        Ok(step_id)
    }

    /// Checks the deadlines and the quotas, after the clock of the step at `step_id` has moved.
    pub(super) fn check_limits(&mut self, step_id: StepId) -> Result<(), Interruption> {
        self.advance_clock(self.now, step_id)?;
        self.check_quotas(step_id)
    }

    fn check_quotas(&self, step: StepId) -> Result<(), Interruption> {
        if !self.is_express && self.events + 1 >= limits::AWS_EVENTS {
            let state_error = StateError::new(Some("States.Runtime"), Some(TOO_MANY_EVENTS));
            Err(Interruption::Error(RaisedError { state_error, step, is_fatal: true }))
        } else if self.entered_count >= self.max_steps || self.executor.is_cancelled() {
            Err(unknown(UnknownReason::Limit(Limit::RunSteps), step))
        } else {
            Ok(())
        }
    }

    /// Evaluates fields in `environment`, at the current time.
    pub(super) fn create_flow_evaluator(
        &mut self,
        mut environment: Environment,
    ) -> FlowEvaluator<'_> {
        environment.clock = Clock::Given(self.now);
        environment.clock_unknown_reason = self.unknown_waits.unknown_reason.clone().map(Box::new);
        FlowEvaluator::new(environment, self.executor, &mut self.budget)
    }

    fn run_state(
        &mut self,
        state: &State,
        step_id: StepId,
        input: PartialValue,
    ) -> Result<StateExit, Interruption> {
        let environment = self.replay_inputs(state, step_id, input)?;
        let left = match &state.kind {
            StateKind::Faulty { .. } => {
                let reason = match state.faults().next() {
                    Some(fault) => UndecidedReason::InvalidState(Box::new(fault.clone())),
                    None => {
                        UndecidedReason::Faulty(Diagnostic::new("this state cannot be run").into())
                    }
                };
                return Err(Interruption::Blocked(reason, Some(step_id)));
            }
            StateKind::Task(_) | StateKind::Map(_) | StateKind::Parallel(_) => {
                return self.run_with_retries(state, step_id, environment);
            }
            StateKind::Choice(choice) => {
                return self.run_choice(state, choice, step_id, environment);
            }
            StateKind::Fail { error, cause } => {
                let parts = [error, cause].map(Option::as_deref);
                return Err(self.fail(parts, state.flow.language, step_id, environment));
            }
            StateKind::Wait(time) => return self.run_wait(state, time, step_id, environment),
            StateKind::Pass | StateKind::Succeed => {
                let mut flow = self.create_flow_evaluator(environment);
                flow.enter(&state.flow)
                    .and_then(|()| flow.arguments(&state.flow))
                    .and_then(|result| flow.leave(&state.flow, result))
            }
        };
        left.map(|passed| StateExit { transition: TransitionKind::Next, passed })
            .map_err(|stopped| self.record_flow_error(step_id, stopped))
    }

    fn run_choice(
        &mut self,
        state: &State,
        choice: &Choice,
        step_id: StepId,
        environment: Environment,
    ) -> Result<StateExit, Interruption> {
        let forced = self.take_forced_exit(state.id);
        let mut flow = self.create_flow_evaluator(environment);
        let entered = flow.enter(&state.flow);
        let left = match entered.map(|()| forced.map_or_else(|| flow.choose(choice), Ok)) {
            Ok(Ok(exit)) => {
                let transition = TransitionKind::Choice(exit);
                let left = flow
                    .leave(state.flow_of(transition), PartialValue::Null)
                    .map(|passed| StateExit { transition, passed });
                self.timeline.steps[step_id].stopped_way = left.is_err().then_some(transition);
                left
            }
            Ok(Err(halt)) => {
                let cause = halt.cause(choice, Some(self.timeline.steps[step_id].event_id));
                return Err(interruption(halt.stop, cause, step_id));
            }
            Err(stopped) => Err(stopped),
        };
        left.map_err(|stopped| self.record_flow_error(step_id, stopped))
    }

    fn take_forced_exit(&mut self, state: StateId) -> Option<BranchId> {
        self.forced.first().filter(|(own, _)| *own == state)?;
        self.forced.split_off_first().map(|(_, exit)| *exit)
    }

    fn run_wait(
        &mut self,
        state: &State,
        time: &Setting,
        step_id: StepId,
        environment: Environment,
    ) -> Result<StateExit, Interruption> {
        let (raw_input, unknowns) = (environment.input.clone(), environment.unknowns);
        let mut flow = self.create_flow_evaluator(environment);
        // A rerun replays a random duration, but computes one that only reads the clock.
        if unknowns == UnknownPolicy::Recorded
            && !time.value.computed().iter().any(|part| part.source.uses_chance())
        {
            flow.environment.unknowns = UnknownPolicy::Flow;
        }
        let value =
            flow.enter(&state.flow).and_then(|()| setting(&mut flow, time, state.flow.language));
        let environment = Environment { unknowns, ..flow.environment };
        match value.map_err(|stopped| self.record_flow_error(step_id, stopped))? {
            PartialValue::Unknown(_) if self.replay_wait(step_id)? => {}
            PartialValue::Unknown(duration) => {
                self.unknown_waits.add(duration.unknown_reason.clone())
            }
            value => match value.as_str().and_then(parse_wait_timestamp) {
                Some(until) => self.now = self.now.max(until),
                None => self.wait(value.to_number().unwrap_or_default()),
            },
        }
        self.advance_clock(self.now, step_id)?;
        let passed = self
            .create_flow_evaluator(environment)
            .resumed(raw_input)
            .leave(&state.flow, PartialValue::Null);
        passed
            .map(|passed| StateExit { transition: TransitionKind::Next, passed })
            .map_err(|stopped| self.record_flow_error(step_id, stopped))
    }

    fn fail(
        &mut self,
        parts: [Option<&Setting>; 2],
        language: Language,
        step_id: StepId,
        environment: Environment,
    ) -> Interruption {
        let mut flow = self.create_flow_evaluator(environment);
        let mut part = |part: Option<&Setting>| {
            part.map_or(Ok(PartialValue::Null), |part| setting(&mut flow, part, language))
        };
        match part(parts[0]).and_then(|error| Ok(StateError { error, cause: part(parts[1])? })) {
            Ok(state_error) => {
                Interruption::Error(RaisedError { state_error, step: step_id, is_fatal: false })
            }
            Err(stopped) => self.record_flow_error(step_id, stopped),
        }
    }

    /// Notes where the data flow of a step stopped.
    pub(super) fn record_flow_error(
        &mut self,
        step_id: StepId,
        stopped: FlowError,
    ) -> Interruption {
        let step = &mut self.timeline.steps[step_id];
        let cause = self.machine.state(&step.state).and_then(|state| {
            stopped.cause(state, &step.input.data().unwrap_or_default(), step.event_id)
        });
        let mut interruption = interruption(stopped.stop.clone(), cause, step_id);
        // Only a state that has catchers of its own can raise this so that it is caught.
        if let (Interruption::Error(raised), EvalError::Fails(Failure::TooLarge)) =
            (&mut interruption, &stopped.stop)
        {
            raised.is_fatal = !step.state_type.does_work();
        }
        step.stopped = Some(Box::new(stopped));
        interruption
    }
}

pub(super) fn interruption(stop: EvalError, cause: Option<String>, step: StepId) -> Interruption {
    match stop {
        EvalError::Fails(failure) => Interruption::Error(RaisedError {
            state_error: StateError::new(Some(failure.error()), cause.as_deref()),
            step,
            is_fatal: false,
        }),
        EvalError::Unknown(unknown_reason) => unknown(*unknown_reason, step),
    }
}

pub(super) fn unknown(unknown_reason: UnknownReason, step: StepId) -> Interruption {
    Interruption::Blocked(UndecidedReason::Unknown(unknown_reason), Some(step))
}

fn faulty(message: String, span: Span, step: Option<StepId>) -> Interruption {
    let fault = Diagnostic::unreadable(message, span)
        .help("`sfnwhy check` lists what is wrong with the transitions");
    Interruption::Blocked(UndecidedReason::Faulty(Box::new(fault)), step)
}
