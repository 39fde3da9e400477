//! Links the events after a redrive to the steps that it resumes.

use super::builder::{Builder, Position};
use crate::definition::StateType;
use crate::execution::events::Event;
use crate::execution::timeline::{End, Payload, Restart};
use crate::ids::StepId;

impl Builder {
    /// Reopens each step that had failed or was in progress when the execution ended.
    pub(super) fn redrive(&mut self, position: &mut Position) {
        self.redrives = self.redrives.map(|count| count + 1);
        self.end = End::Unfinished;
        self.suspended.clear();
        for index in self.steps.indices() {
            let (step, record) = (&self.steps[index], &self.records[index]);
            let is_in_open_attempt = step.lane.parent.is_none_or(|parent| {
                self.suspended.contains(&parent) && record.attempt == self.get_attempt(parent)
            });
            if step.output.is_none() && !record.is_superseded && is_in_open_attempt {
                self.suspended.insert(index);
                if step.state_type.does_work() {
                    self.steps[index].record_restart(Restart::Redrive);
                    self.steps[index].error = None;
                }
            }
        }
        if let Some(&last) = self.suspended.last() {
            *position = self.at(last);
        }
        position.is_resuming = true;
    }

    /// Moves `position` to the suspended Task or Map that `event` schedules again.
    pub(super) fn resume_call(&mut self, event: &Event, position: &mut Position) {
        let state_type =
            if event.kind.starts_with("MapRun") { StateType::Map } else { StateType::Task };
        let arguments = event.details.get_arguments();
        let has_other_arguments = |step: &StepId| {
            let previous = self.records[*step].calls.last().map(|call| &call.arguments);
            !matches!((previous, &arguments), (Some(Payload::Text(old)), Payload::Text(new)) if old == new)
        };
        let resumed = (self.suspended.iter().copied())
            .filter(|step| self.steps[*step].state_type == state_type)
            .min_by_key(|step| (has_other_arguments(step), position.step != Some(*step)));
        if let Some(resumed) = resumed {
            self.suspended.remove(&resumed);
            *position = self.at(resumed);
        }
    }

    /// Handles the entry of the state `name` by a redrive. Returns whether that continues a
    /// suspended step; otherwise `position` is where the new step follows.
    pub(super) fn resume_state(&mut self, name: &str, position: &mut Position) -> bool {
        position.is_resuming = false;
        let resumed = (self.suspended.iter().copied())
            .filter(|step| &*self.steps[*step].state == name)
            .min_by_key(|step| self.steps[*step].lane.items != position.lane.items);
        let Some(resumed) = resumed else { return false };
        *position = self.at(resumed);
        position.is_resuming = self.steps[resumed].state_type.does_work();
        if !position.is_resuming {
            self.suspended.remove(&resumed);
            self.records[resumed].is_superseded = true;
            position.step = self.steps[resumed].previous;
        }
        position.is_resuming
    }
}
