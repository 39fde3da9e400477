//! Locates errors among the lanes and attempts of Map and Parallel steps.

use std::collections::BTreeMap;

use super::diagnoser::Diagnoser;
use crate::collections::HashMap;
use crate::definition::StateType;
use crate::eval::{Decision, decide};
use crate::execution::{Step, Timeline};
use crate::ids::StepId;
use crate::value::PartialValue;

impl Diagnoser<'_> {
    /// The last step of the lane whose error failed the Map or Parallel at `container`.
    pub fn find_failed_lane(&self, container: StepId) -> Option<StepId> {
        let timeline = self.tracer.timeline;
        let steps = &timeline.steps;
        let error = steps[container].error.as_ref()?;
        if steps[container].stopped.is_some() && steps[container].stopped_way.is_none() {
            return None;
        }
        let mut failed = Vec::new();
        let mut last_index = None;
        let inner = steps.iter_enumerated().skip(container.index() + 1);
        for (id, step) in inner.take_while(|(_, step)| step.lane.parent >= Some(container)) {
            if step.lane.parent != Some(container) {
                continue;
            }
            if step.previous.is_none()
                && last_index.replace(step.lane.index) >= Some(step.lane.index)
            {
                failed.clear();
            }
            if has_uncaught_error(step) {
                failed.push(id);
            }
        }
        // A concurrent lane may hold the error of an attempt that it was about to retry.
        let has_same_error = |&id: &StepId| match &steps[id].error {
            Some(own) => own.output().agrees_with(&error.output()),
            None => error.name().is_none(),
        };
        failed.iter().copied().find(has_same_error).or(failed.first().copied())
    }

    /// The caught step in a lane of `container` whose output decided the Choice at `visit`: the
    /// Choice takes another branch if that lane, and the later ones that caught an error, have the
    /// output of an iteration without an error, or else an empty output.
    pub(super) fn find_deciding_lane_error(
        &mut self,
        container: StepId,
        visit: StepId,
    ) -> Option<StepId> {
        let (machine, timeline) = (self.tracer.machine, self.tracer.timeline);
        let choice = self.get_state(visit)?.choice()?;
        let caught = self.list_caught_lanes(container);
        let record = &timeline.steps[container];
        (!caught.is_empty() && record.writer_result.is_none()).then_some(())?;
        let result = timeline.result(container)?;
        let outputs = result.as_list()?;
        let is_substitute =
            |index: &usize| record.state_type == StateType::Map && !caught.contains_key(index);
        let substitute = (0..outputs.len()).find(is_substitute).map(|index| outputs[index].clone());
        let substitute = substitute.unwrap_or_else(|| PartialValue::object([]));
        let executor = self.tracer.executor();
        let actual = decide(choice, &timeline.choice_environment(visit)?, executor).outcome();
        let is_decisive = |&(first_index, _): &(usize, StepId)| {
            let replaced = outputs.iter().enumerate().map(|(index, output)| {
                let is_replaced = index >= first_index && caught.contains_key(&index);
                if is_replaced { &substitute } else { output }.clone()
            });
            let result = (container, PartialValue::list(replaced.collect()));
            timeline.propagate_result(machine, result, visit, executor).is_some_and(|environment| {
                let decision = decide(choice, &environment, executor);
                matches!(decision, Decision::Taken(..)) && decision.outcome() != actual
            })
        };
        let lanes = Vec::from_iter(caught.clone());
        Some(lanes[lanes.partition_point(is_decisive).checked_sub(1)?].1)
    }

    /// The last caught step of each lane in the last attempt of `container`, by the lane's index.
    fn list_caught_lanes(&self, container: StepId) -> BTreeMap<usize, StepId> {
        let steps = &self.tracer.timeline.steps;
        let is_current = mark_current_steps(self.tracer.timeline);
        (steps.iter_enumerated().skip(container.index() + 1))
            .take_while(|(_, step)| step.lane.parent >= Some(container))
            .filter(|(id, step)| step.is_caught() && is_current[id.index()])
            .filter_map(|(id, _)| {
                let mut lanes =
                    self.tracer.timeline.list_enclosing_steps(id).map(|own| &steps[own].lane);
                Some((lanes.find(|lane| lane.parent == Some(container))?.index, id))
            })
            .collect()
    }
}

fn has_uncaught_error(step: &Step) -> bool {
    step.output.is_none()
        && !step.is_aborted
        && (step.error.is_some() || step.state_type == StateType::Fail)
}

/// For each step, whether it belongs to the last attempt of every Map or Parallel around it.
pub(super) fn mark_current_steps(timeline: &Timeline) -> Vec<bool> {
    // A lane whose index does not increase starts a new attempt.
    let mut attempts: HashMap<StepId, (StepId, usize)> = HashMap::default();
    for (id, step) in timeline.steps.iter_enumerated().filter(|(_, step)| step.previous.is_none()) {
        let Some(parent) = step.lane.parent else { continue };
        let (first_step, last_index) = attempts.entry(parent).or_insert((id, step.lane.index));
        if step.lane.index <= *last_index {
            *first_step = id;
        }
        *last_index = step.lane.index;
    }
    let mut is_current: Vec<bool> = Vec::with_capacity(timeline.steps.len());
    for (id, step) in timeline.steps.iter_enumerated() {
        is_current.push(step.lane.parent.is_none_or(|parent| {
            is_current.get(parent.index()) == Some(&true)
                && attempts.get(&parent).is_none_or(|(first_step, _)| id >= *first_step)
        }));
    }
    is_current
}

/// The last step whose error was caught, or tolerated by a Map. A retried error does not count.
pub(super) fn find_last_handled_error(timeline: &Timeline) -> Option<StepId> {
    let steps = &timeline.steps;
    let is_current = mark_current_steps(timeline);
    let is_tolerated = |step: &Step| {
        timeline.record.is_none()
            && has_uncaught_error(step)
            && step.lane.parent.is_some_and(|parent| steps[parent].error.is_none())
    };
    (steps.indices())
        .rfind(|&id| is_current[id.index()] && (steps[id].is_caught() || is_tolerated(&steps[id])))
}
