//! Gives a call of a rerun its recorded response.

use chrono::TimeDelta;

use super::arguments::{CallId, is_other_resource};
use super::map_parallel::TOLERANCE_ERROR;
use super::recorded_values::{
    contains_recorded_input, is_deterministic, is_volatile, mask_context,
};
use super::retry_catch::takes_error;
use super::runner::{Interruption, RaisedError, Runner};
use super::sampling::fits_samples;
use crate::definition::{MapState, State, timestamp};
use crate::eval::{Clock, Environment};
use crate::execution::timeline::step_record::{CallLimits, RecordedCall};
use crate::execution::timeline::{CallMismatch, Payload, Response, StateError};
use crate::ids::StepId;
use crate::value::{Accessor, PartialValue, json_path, keys};

impl<'r> Runner<'r> {
    /// The recorded response to the next call of the Task at `step_id`, after its duration.
    pub(super) fn replay_task_call(
        &mut self,
        state: &State,
        step_id: StepId,
        arguments: &PartialValue,
        limits: CallLimits,
        environment: &Environment,
    ) -> Result<Option<Response>, Interruption> {
        let own = self.get_own_call(step_id);
        if own.is_none()
            && let Some(remaining) = self.get_time_until_interrupt(step_id)
        {
            let counterpart = self.get_counterpart(step_id);
            let pending = counterpart
                .and_then(|(playback, step)| playback.recording.records[step].calls.last());
            if pending.is_none_or(|call| call.limits.find_new_limit(limits, remaining).is_none()) {
                self.await_interrupt(step_id)?;
            }
            return Ok(None);
        }
        let Some(id) = self.find_call(state, step_id, arguments, environment) else {
            return self.reject_call(step_id, self.diagnose_mismatch(state, step_id, arguments));
        };
        let Some(call @ RecordedCall { response: Some((response, completed)), .. }) =
            self.get_call(id)
        else {
            return Ok(None);
        };
        let duration = *completed - call.started;
        let is_timeout = matches!(response, Response::Throw(error)
            if matches!(error.name(), Some("States.Timeout" | "States.HeartbeatTimeout")));
        match call.limits.find_new_limit(limits, duration) {
            _ if is_timeout && call.limits.is_relaxed_by(limits, duration) => {
                self.reject_call(step_id, Some(CallMismatch::RelaxedTimeout))
            }
            Some(seconds) if !is_timeout && seconds == limits.timeout_seconds => {
                let end = call.started + TimeDelta::seconds(seconds as i64);
                self.replay_duration(call.scheduled, end, step_id)?;
                Ok(Some(Response::Throw(StateError::new(Some("States.Timeout"), None))))
            }
            // A history has no event for a heartbeat.
            Some(_) if !is_timeout => self.reject_call(step_id, Some(CallMismatch::Heartbeat)),
            _ => self.replay_call(id, step_id),
        }
    }

    /// Records why the next call at `step_id` has no response.
    fn reject_call(
        &mut self,
        step_id: StepId,
        mismatch: Option<CallMismatch>,
    ) -> Result<Option<Response>, Interruption> {
        self.timeline.steps[step_id].call_mismatch = mismatch.map(Box::new);
        Ok(None)
    }

    /// How the next call at `step_id` differs from its counterpart's. `None` without a counterpart.
    fn diagnose_mismatch(
        &self,
        state: &State,
        step_id: StepId,
        arguments: &PartialValue,
    ) -> Option<CallMismatch> {
        if !self.get_recorded_step(step_id)?.is_task() {
            return Some(CallMismatch::NotTask);
        }
        let Some(call) = self.get_own_call(step_id).and_then(|call| self.get_call(call)) else {
            return Some(CallMismatch::Attempt(self.timeline.steps[step_id].calls.len() + 1));
        };
        if has_other_resource(call, state) {
            return Some(CallMismatch::Resource);
        }
        let recorded = call.arguments.data()?;
        // A random or clock value differs from its recording without having changed.
        let steps = (!is_volatile(state)).then(|| find_changed_member(&recorded, arguments));
        let path = steps.filter(|steps| !steps.is_empty()).map(|steps| json_path(&steps).into());
        Some(CallMismatch::Arguments(path))
    }

    /// The recorded outcome of the Map Run of the step at `step_id`, unless the fields of `map` rule
    /// it out or its child executions can be run instead.
    pub(super) fn replay_map_run(
        &mut self,
        state: &State,
        map: &MapState,
        step_id: StepId,
        environment: &Environment,
    ) -> Result<Option<Response>, Interruption> {
        let Some((playback, step)) = self.get_counterpart(step_id) else { return Ok(None) };
        let recorded = &playback.recording.timeline.steps[step];
        if playback.recording.records[step].calls.is_empty()
            || !map.is_distributed
            || !contains_recorded_input(&self.timeline.steps[step_id], recorded)
            || self.can_run_children(map)
        {
            return Ok(None);
        }
        let (own, item_count) = (self.get_own_call(step_id), recorded.item_count);
        let has_exceeded_tolerance = matches!(
            own.and_then(|call| self.get_call(call)?.response.as_ref()),
            Some((Response::Throw(error), _)) if error.name() == Some(TOLERANCE_ERROR)
        );
        if !self.allows_map_run(state, map, environment, item_count, has_exceeded_tolerance) {
            return Ok(None);
        }
        match own {
            Some(call) => self.replay_call(call, step_id),
            None => self.await_interrupt(step_id).map(|_| None),
        }
    }

    /// A numbered mock replaces the response of a recorded call, but not its duration.
    pub(super) fn replay_replaced_call(&mut self, step_id: StepId) -> Result<(), Interruption> {
        self.get_own_call(step_id).map_or(Ok(()), |call| self.replay_call(call, step_id).map(drop))
    }

    /// Whether the recording has the branches or the iterations of the step at `step_id`.
    pub(super) fn has_recorded_lanes(&self, step_id: StepId) -> bool {
        self.get_recorded_step(step_id).is_some_and(|step| !step.lane_ends.is_empty())
    }

    /// Whether the recorded execution was redriven after `raised` failed the step at `step_id`.
    pub(super) fn is_redriven(&self, state: &State, step_id: StepId, raised: &RaisedError) -> bool {
        let catches = |outer: &State| {
            (outer.catchers.iter())
                .any(|catcher| takes_error(outer, &catcher.errors, raised.state_error.name()))
        };
        let next_call = self.get_own_call(step_id).and_then(|call| self.get_call(call));
        next_call.is_some_and(|call| call.is_redrive)
            && !self.machine.iter_enclosing_states(state.id).any(catches)
    }

    /// Whether the children of `map` have mocks, or compute their results from their input alone.
    fn can_run_children(&self, map: &MapState) -> bool {
        let is_inside = |state: &&State| {
            self.machine
                .iter_enclosing_states(state.id)
                .any(|outer| outer.inner_graphs() == [map.graph])
        };
        let mut states = self.machine.states.iter().filter(is_inside);
        states.clone().any(|state| self.mocks.states.contains_key(&*state.name))
            || (!map.has_reader && !map.has_writer && states.all(is_deterministic))
    }

    /// The counterpart's call with the same index as the next call at `step_id`, if it completed.
    fn get_own_call(&self, step_id: StepId) -> Option<CallId> {
        let (_, step) = self.get_counterpart(step_id)?;
        let call = (step, self.timeline.steps[step_id].calls.len());
        self.get_call(call)?.response.is_some().then_some(call)
    }

    fn get_call(&self, (step, call): CallId) -> Option<&'r RecordedCall> {
        self.playback.as_ref()?.recording.records[step].calls.get(call)
    }

    /// The counterpart's call if it has these `arguments`, or else an unused one of `state` that has.
    fn find_call(
        &mut self,
        state: &State,
        step_id: StepId,
        arguments: &PartialValue,
        environment: &Environment,
    ) -> Option<CallId> {
        let recording = self.playback.as_ref()?.recording.timeline;
        let verify = |runner: &mut Self, call: Option<CallId>| {
            call.filter(|call| runner.is_same_call(state, step_id, *call, arguments, environment))
        };
        let search = |runner: &mut Self, key: &PartialValue| {
            let call = runner.playback.as_mut()?.calls.find_candidate(recording, &state.name, key);
            verify(runner, call)
        };
        let own = self.get_own_call(step_id);
        verify(self, own).or_else(|| search(self, arguments)).or_else(|| {
            let masked =
                self.create_flow_evaluator(mask_context(environment)).arguments(&state.flow).ok();
            search(self, &masked.filter(|masked| masked != arguments)?)
        })
    }

    /// Whether `state` could have made the recorded call `id`, at its recorded time.
    fn is_same_call(
        &mut self,
        state: &State,
        step_id: StepId,
        id: CallId,
        arguments: &PartialValue,
        environment: &Environment,
    ) -> bool {
        let Some((call, playback)) = self.get_call(id).zip(self.playback.as_ref()) else {
            return false;
        };
        let step = &playback.recording.timeline.steps[id.0];
        if has_other_resource(call, state) {
            return false;
        }
        if !arguments.size().has_unknown
            && call.arguments.agrees_with(&Payload::Data(arguments.clone())) == Some(true)
        {
            return true;
        }
        // Without recorded arguments, the step's input stands in for them.
        let Some(recorded) = call.arguments.data() else {
            return contains_recorded_input(&self.timeline.steps[step_id], step);
        };
        let fits = |samples: &[&PartialValue]| fits_samples(&recorded, samples);
        fits(&[arguments])
            || is_volatile(state) && {
                let mut environment = Environment {
                    clock: Clock::Given(call.scheduled.instant),
                    ..environment.clone()
                };
                if let Some(time) = step.time.map(timestamp::with_millis) {
                    let context =
                        environment.context.with(&keys("State.EnteredTime"), time.as_str().into());
                    environment.context = context.unwrap_or(environment.context);
                }
                let samples =
                    self.collect_samples(&environment, |flow| flow.arguments(&state.flow), fits);
                fits(&Vec::from_iter(&samples))
            }
    }

    fn replay_call(
        &mut self,
        id: CallId,
        step_id: StepId,
    ) -> Result<Option<Response>, Interruption> {
        let Some(RecordedCall { scheduled, response: Some((response, completed)), .. }) =
            self.get_call(id)
        else {
            return Ok(None);
        };
        if let Some(playback) = &mut self.playback {
            playback.calls.mark_used(id);
        }
        self.replay_duration(*scheduled, *completed, step_id)?;
        Ok(Some(response.clone()))
    }
}

fn has_other_resource(call: &RecordedCall, state: &State) -> bool {
    let resources = call.resource.as_ref().zip(state.task());
    resources.is_some_and(|(recorded, task)| is_other_resource(recorded, &task.resource))
}

/// The path of the first member of `arguments` that is added, removed or changed from `recorded`.
fn find_changed_member(recorded: &PartialValue, arguments: &PartialValue) -> Vec<Accessor> {
    let embedded = recorded.as_str().and_then(|text| text.parse::<PartialValue>().ok());
    let recorded = embedded.as_ref().unwrap_or(recorded);
    if !recorded.is_object() || !arguments.is_object() {
        return Vec::new();
    }
    let path = arguments.children().chain(recorded.children()).find_map(|(accessor, _)| {
        let inner_path = match (recorded.child(&accessor), arguments.child(&accessor)) {
            (Some(old), Some(new)) if fits_samples(old, &[new]) => return None,
            (Some(old), Some(new)) => find_changed_member(old, new),
            _ => Vec::new(),
        };
        Some([vec![accessor], inner_path].concat())
    });
    path.unwrap_or_default()
}
