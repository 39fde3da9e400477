//! The events of a Task's calls and of Map Runs.

use super::builder::{Builder, Position};
use crate::definition::StateType;
use crate::execution::events::Event;
use crate::execution::timeline::{Response, Restart};

impl Builder {
    pub(super) fn add_call_event(&mut self, event: &Event, position: &mut Position) {
        let kind = event.kind.as_str();
        let is_map_run = kind.starts_with("MapRun");
        let is_scheduling =
            kind.ends_with("Scheduled") || matches!(kind, "MapRunStarted" | "MapRunRedriven");
        let is_redrive = is_scheduling && position.is_resuming;
        if is_redrive {
            self.resume_call(event, position);
        }
        let index = match is_map_run {
            true => self.find_enclosing_step(position, |step| step.state_type == StateType::Map),
            false => position.step.filter(|step| self.steps[*step].is_task()),
        };
        let Some(index) = index else { return };
        let (step, record) = (&mut self.steps[index], &mut self.records[index]);
        let response = if is_scheduling {
            step.error = None;
            step.record_restart(Restart::Retry(None));
            record.last_time = self.time.instant;
            return record.schedule_call(event, self.time, is_redrive);
        } else if kind.ends_with("Succeeded") {
            step.error = None;
            Response::Return(event.details.get_output())
        } else if kind.ends_with("Failed") || kind.ends_with("TimedOut") {
            step.error = Some(event.details.get_state_error());
            step.record_failure(&event.details.get_state_error());
            Response::Throw(event.details.get_state_error())
        } else if kind == "TaskSubmitted" {
            return record.submit_call(event);
        } else {
            if let Some(call) = record.calls.last_mut().filter(|_| kind.ends_with("Started")) {
                call.started = self.time.instant;
            }
            return;
        };
        record.last_time = self.time.instant;
        record.complete_call(response.clone(), self.time);
        if is_map_run {
            *position = self.at(index);
        } else {
            step.calls.push(response);
        }
    }
}
