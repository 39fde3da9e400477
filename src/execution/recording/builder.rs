//! Turns the events of one execution into steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::TimeDelta;
use oxc_index::IndexVec;

use foldhash::HashMapExt;

use crate::collections::HashMap;
use crate::definition::StateType;
use crate::definition::timestamp::Instant;
use crate::execution::details::Field;
use crate::execution::events::Event;
use crate::execution::timeline::step_record::{EventTime, StepRecord};
use crate::execution::timeline::{BranchScope, End, Restart, StateError, Step, Variables};
use crate::ids::StepId;
use crate::limits;
use crate::value::PartialValue;

/// What holds just after an event.
#[derive(Clone, Default)]
pub(super) struct Position {
    variables: Variables,
    pub lane: BranchScope,
    /// The last step of the lane, whether it has been left or not.
    pub step: Option<StepId>,
    /// The time of the event.
    pub time: Option<Instant>,
    /// Whether a redrive led here, and has not yet reached the step that it resumes.
    pub is_resuming: bool,
    /// The enclosing Map or Parallel step whose failure the chain of events has already reported.
    failed_container: Option<StepId>,
}

/// Turns one execution's events into steps.
pub(super) struct Builder {
    pub steps: IndexVec<StepId, Step>,
    /// One for each step.
    pub records: IndexVec<StepId, StepRecord>,
    /// For a Map or a Parallel step, the index of its latest attempt.
    attempts: HashMap<StepId, usize>,
    /// The steps that the last redrive has reopened, and that no event has resumed yet.
    pub suspended: BTreeSet<StepId>,
    /// The last timestamp so far.
    timestamp: Instant,
    /// The time of the current event.
    pub time: EventTime,
    positions: HashMap<u64, Position>,
    entered: HashMap<u64, StepId>,
    /// For each state name, the first step of that state.
    first_steps: HashMap<Arc<str>, StepId>,
    pub redrives: Option<usize>,
    pub end: End,
}

impl Builder {
    pub(super) fn new(events: &[Event], has_start: bool, start_time: Instant) -> Self {
        let entries = events.iter().filter(|event| event.kind.ends_with("StateEntered")).count();
        let start = Position {
            variables: Variables { values: PartialValue::default(), is_complete: true },
            // The default's `Arc`s are static, and threads would contend for their counts.
            lane: BranchScope { label: "".into(), items: [].into(), parent: None, index: 0 },
            step: None,
            time: Some(start_time),
            is_resuming: false,
            failed_container: None,
        };
        let mut positions = HashMap::with_capacity(events.len() + 1);
        positions.insert(0, start);
        Self {
            steps: IndexVec::with_capacity(entries),
            records: IndexVec::with_capacity(entries),
            attempts: HashMap::default(),
            suspended: BTreeSet::new(),
            timestamp: start_time,
            time: EventTime::default(),
            positions,
            entered: HashMap::with_capacity(entries),
            first_steps: HashMap::with_capacity(entries),
            redrives: has_start.then_some(0),
            end: End::Unfinished,
        }
    }

    pub(super) fn add(&mut self, event: &Event, later_events: &[Event]) {
        let mut position = event
            .previous
            .and_then(|previous| self.positions.get(&previous))
            .cloned()
            .unwrap_or_default();
        let kind = event.kind.as_str();
        self.set_time(event, position.time);
        let is_resuming = position.is_resuming;
        match kind {
            _ if let Some(type_name) = kind.strip_suffix("StateEntered") => {
                self.enter(StateType::parse(type_name), event, &mut position)
            }
            _ if kind.ends_with("StateExited") => self.record_exit(event, &mut position),
            "MapStateStarted" | "ParallelStateStarted" => {
                if let Some(container) = self.find_started_container(event, later_events, &position)
                {
                    if !is_resuming {
                        self.start_attempt(container, event, &position);
                    }
                    position = Position { is_resuming, ..self.start_of_lane(container, 0) };
                }
            }
            "MapIterationStarted" => {
                position = Position { is_resuming, ..self.start_of_iteration(event, &position) }
            }
            "MapStateFailed" | "ParallelStateFailed" => self.fail_container(kind, &mut position),
            "ExecutionRedriven" => self.redrive(&mut position),
            "ExecutionSucceeded" => self.end = End::Succeeded(event.details.get_output()),
            "ExecutionAborted" => self.end = End::Aborted,
            "ExecutionTimedOut" => {
                self.end = End::Failed(StateError::new(Some("States.Timeout"), None), None)
            }
            "ExecutionFailed" => self.fail_execution(event, &position),
            "EvaluationFailed" => _ = self.blame(event, &position),
            _ if ["Task", "LambdaFunction", "Activity", "MapRun"]
                .iter()
                .any(|start| kind.starts_with(start)) =>
            {
                self.add_call_event(event, &mut position)
            }
            _ => {}
        }
        position.time = Some(self.time.instant);
        self.positions.insert(event.id, position);
    }

    fn set_time(&mut self, event: &Event, cause_time: Option<Instant>) {
        const MAX_ORDER_NANOSECONDS: u64 = 400_000;
        self.timestamp = event.time.unwrap_or(self.timestamp);
        let order = TimeDelta::nanoseconds(event.id.min(MAX_ORDER_NANOSECONDS) as i64);
        let instant = self.timestamp.checked_add_signed(order).unwrap_or(self.timestamp);
        self.time = EventTime {
            instant,
            latency: cause_time.map(|cause_time| instant - cause_time).unwrap_or_default(),
            is_after_redrive: self.time.is_after_redrive || event.kind == "ExecutionRedriven",
        };
    }

    /// The Map or Parallel step that `event` starts. After a failure, any enclosing step of that
    /// type may be the one that is retried, and only the first event of the attempt identifies it.
    fn find_started_container(
        &self,
        event: &Event,
        later_events: &[Event],
        position: &Position,
    ) -> Option<StepId> {
        let has_type = |step: &Step| event.kind.starts_with(step.state_type.as_str());
        let nearest = self.find_enclosing_step(position, has_type)?;
        let find_retried = || {
            let is_nested = self.steps[nearest].lane.parent.is_some();
            (is_nested && self.attempts.contains_key(&nearest)).then_some(())?;
            let first = later_events.iter().find(|later| later.previous == Some(event.id))?;
            let name = first.details.get_text(Field::Name)?;
            let container_name = match first.kind.as_str() {
                "MapIterationStarted" => &*name,
                _ => &self.steps[self.steps[*self.first_steps.get(&*name)?].lane.parent?].state,
            };
            self.find_enclosing_step(position, |step| {
                has_type(step) && *step.state == *container_name
            })
        };
        find_retried().or(Some(nearest))
    }

    fn start_attempt(&mut self, container: StepId, event: &Event, position: &Position) {
        if self.attempts.contains_key(&container) {
            let error = self.get_lane_error(position);
            self.steps[container].record_failure(&error);
        }
        self.steps[container].record_restart(Restart::Retry(None));
        self.attempts.entry(container).and_modify(|attempt| *attempt += 1).or_default();
        let length = event.details.get_integer(Field::Length);
        self.steps[container].item_count = length.map(|length| length as usize);
        self.steps[container].lane_ends.clear();
        self.steps[container].error = None;
    }

    pub(super) fn get_attempt(&self, container: StepId) -> usize {
        self.attempts.get(&container).copied().unwrap_or_default()
    }

    fn enter(&mut self, state_type: StateType, event: &Event, position: &mut Position) {
        let Some(name) = event.details.get_text(Field::Name) else { return };
        let suspended_count = self.suspended.len();
        if position.is_resuming && self.resume_state(&name, position) {
            return;
        }
        // A step that supersedes a suspended one stays in that one's branch.
        let is_new_branch = position.step.is_none() && self.suspended.len() == suspended_count;
        let index = self.steps.next_idx();
        let interned = self.first_steps.get_key_value(&*name).map(|(name, _)| Arc::clone(name));
        let name = interned.unwrap_or_else(|| {
            let name = Arc::from(name);
            self.first_steps.insert(Arc::clone(&name), index);
            name
        });
        if let Some(previous) = position.step {
            self.steps[previous].next = Some(Arc::clone(&name));
        }
        if let Some(parent) = position.lane.parent {
            let container = &mut self.steps[parent];
            // A record gives a branch no number, so they are counted as they start.
            if container.state_type == StateType::Parallel && is_new_branch {
                position.lane.index = container.lane_ends.len();
            }
            let lane = position.lane.index;
            container.lane_ends.resize(container.lane_ends.len().max(lane + 1), None);
            container.lane_ends[lane] = Some(index);
        }
        let input = event.details.get_input();
        let step = Step::entered(
            name,
            state_type,
            position.lane.clone(),
            input,
            position.variables.clone(),
        );
        self.steps.push(Step {
            previous: position.step,
            event_id: event.id,
            time: event.time,
            redrives: self.redrives,
            ..step
        });
        self.records.push(StepRecord {
            entered: self.time,
            last_time: self.time.instant,
            attempt: position.lane.parent.map_or(0, |parent| self.get_attempt(parent)),
            ..StepRecord::default()
        });
        self.entered.insert(event.id, index);
        position.step = Some(index);
    }

    fn record_exit(&mut self, event: &Event, position: &mut Position) {
        let details = &event.details;
        let name = details.get_text(Field::Name);
        let left = self.find_enclosing_step(position, |step| {
            name.as_ref().is_none_or(|name| name == &*step.state)
        });
        *position = left.map(|step| self.at(step)).unwrap_or_default();
        let assigned = details
            .get_value(Field::AssignedVariables)
            .and_then(|value| parse_variables(&value.parse_value()?));
        if details.contains(Field::AssignedVariablesTruncated) {
            position.variables = Variables::default();
        } else if let Some(assigned) = &assigned {
            position.variables.values = position.variables.values.merged(assigned);
        }
        if let Some(left) = left {
            self.steps[left].output = Some(details.get_output());
            self.steps[left].assigned = assigned;
            self.records[left].last_time = self.time.instant;
        }
    }

    /// The event does not name the error, so it is the one of the lane that failed.
    fn fail_container(&mut self, kind: &str, position: &mut Position) {
        let nearest = match position.failed_container {
            Some(inner) => self.steps[inner].lane.parent,
            None => position.step.or(position.lane.parent),
        };
        let Some(container) = self.find_ancestor(nearest, |step| {
            kind.starts_with(step.state_type.as_str()) && step.output.is_none()
        }) else {
            return;
        };
        self.set_error(container, self.get_lane_error(position));
        position.failed_container = Some(container);
    }

    /// The error of the step at `position`, which has no name if the record lacks it.
    fn get_lane_error(&self, position: &Position) -> StateError {
        let error = position.step.and_then(|step| self.steps[step].error.clone());
        error.unwrap_or_else(|| StateError::new(None, None))
    }

    fn set_error(&mut self, step: StepId, error: StateError) {
        self.steps[step].record_failure(&error);
        self.steps[step].error = Some(error);
    }

    fn fail_execution(&mut self, event: &Event, position: &Position) {
        let blamed = self.blame(event, position);
        let mut around = blamed.and_then(|step| self.steps[step].lane.parent);
        while let Some(container) = around {
            self.set_error(container, event.details.get_state_error());
            around = self.steps[container].lane.parent;
        }
        self.end = End::Failed(event.details.get_state_error(), blamed);
    }

    /// Gives the error to the step that it arose in. The cause is a surer link than the previous
    /// event.
    fn blame(&mut self, event: &Event, position: &Position) -> Option<StepId> {
        let cause = event.details.get_text(Field::Cause).unwrap_or_default();
        let named = cause
            .split_once("(entered at the event id #")
            .and_then(|(_, rest)| rest.split_once(')')?.0.parse().ok());
        let is_open = |step: &StepId| self.steps[*step].output.is_none();
        let step = named
            .and_then(|id| self.entered.get(&id).copied())
            .filter(is_open)
            .or(position.step.filter(is_open))?;
        let error = event.details.get_state_error();
        // No event separates the attempts of a state whose arguments fail to evaluate.
        let previous = self.steps[step].get_final_failure();
        if event.kind == "EvaluationFailed"
            && !error.is_from_catcher()
            && previous.is_some_and(|own| own.error.name() == error.name())
        {
            self.steps[step].record_restart(Restart::Retry(None));
        }
        self.set_error(step, error);
        Some(step)
    }

    /// The step at `position`, or the nearest enclosing one, that satisfies `predicate`.
    pub(super) fn find_enclosing_step(
        &self,
        position: &Position,
        predicate: impl Fn(&Step) -> bool,
    ) -> Option<StepId> {
        self.find_ancestor(position.step.or(position.lane.parent), predicate)
    }

    /// `start`, or its nearest ancestor, that satisfies `predicate`.
    fn find_ancestor(
        &self,
        start: Option<StepId>,
        predicate: impl Fn(&Step) -> bool,
    ) -> Option<StepId> {
        std::iter::successors(start, |&step| self.steps[step].lane.parent)
            .find(|&step| predicate(&self.steps[step]))
    }

    pub(super) fn at(&self, step: StepId) -> Position {
        Position {
            variables: self.steps[step].variables.clone(),
            lane: self.steps[step].lane.clone(),
            step: Some(step),
            time: None,
            is_resuming: false,
            failed_container: None,
        }
    }

    /// Nothing from the lane before it is in scope.
    fn start_of_lane(&self, container: StepId, index: usize) -> Position {
        const LONGEST_LABEL: usize = 4096;
        let step = &self.steps[container];
        if step.lane.label.len() > LONGEST_LABEL {
            return Position::default();
        }
        Position {
            variables: step.variables.clone(),
            lane: BranchScope::within(step, container, index),
            step: None,
            time: None,
            is_resuming: false,
            failed_container: None,
        }
    }

    fn start_of_iteration(&self, event: &Event, position: &Position) -> Position {
        let name = event.details.get_text(Field::Name).unwrap_or_default();
        let index = event.details.get_integer(Field::Index).unwrap_or_default();
        let index = index.min(limits::AWS_EVENTS) as usize;
        match self.find_enclosing_step(position, |step| {
            step.state_type == StateType::Map && *step.state == *name
        }) {
            Some(map) => self.start_of_lane(map, index),
            // Without the Map's own entry, nothing shows which variables came from outside it.
            None => Position {
                lane: BranchScope {
                    label: format!("{name}[{index}]").into(),
                    index,
                    items: [index].into(),
                    parent: None,
                },
                ..Position::default()
            },
        }
    }
}

/// A record holds each variable's value as JSON text.
fn parse_variables(assigned: &PartialValue) -> Option<PartialValue> {
    let parsed = |value: &PartialValue| {
        let inside = value.as_str().and_then(|text| serde_json::from_str(text).ok());
        inside.unwrap_or_else(|| value.clone())
    };
    let members = assigned.members().map(|pair| (pair.key.as_str(), parsed(&pair.value)));
    matches!(assigned, PartialValue::Object(_)).then(|| PartialValue::object(members))
}
