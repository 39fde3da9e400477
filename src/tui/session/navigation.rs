//! Navigation among states, steps, visits and inputs.

use std::sync::Arc;

use super::editors::Editors;
use super::mode::{Mode, StateSelection};
use super::records::{Listing, Records};
use super::{Return, Session, Update};
use crate::execution::{Mocks, Replayed};
use crate::explain::{fact, note, warning};
use crate::ids::StepId;
use crate::tui::Opening;
use crate::tui::view_model::{Setup, StepTarget};
use crate::value::Root;
use crate::workspace::document::{Document, Provenance};
use crate::workspace::{ChoiceState, Selected, VisitKey};

impl Session {
    pub(super) fn start(&mut self, opening: Opening) {
        let selected = match opening {
            Opening::State(selected) => selected,
            Opening::Inputs(selected, text) => {
                self.mode = Mode::Inputs(StateSelection::Unselected, Records::from_inputs(text));
                selected
            }
            Opening::Execution(setup, state) => return self.open_execution(setup, state),
            Opening::Overview(batch) => return self.start_overview(*batch),
        };
        match selected {
            Some(selected) => self.open_single_state(selected),
            None => self.updates.push(Update::StateRequired),
        }
    }

    /// Opens a run at the first visit of `state`, or a history with only its visits listed.
    fn open_execution(&mut self, setup: Arc<Setup>, state: Option<String>) {
        if setup.recorded.is_some() {
            self.editors = Editors::empty(&self.given);
        }
        if setup.is_run {
            self.mode = Mode::Run(setup);
            let visit = state.map(|state| VisitKey { state: state.into(), visit_index: 0 });
            self.go_to(visit.map_or(StepTarget::Initial, StepTarget::At));
        } else {
            let records = Records { current: Some(0), ..Records::new(Listing::Visits(state)) };
            self.mode = Mode::History(setup, records);
            self.evaluate_records();
        }
    }

    /// Displays `target`, which a single state ignores.
    pub(crate) fn go_to(&mut self, target: StepTarget) {
        let test = if let StepTarget::Index(_, test) = target { test } else { None };
        self.target = target;
        self.source = None;
        self.updates.push(Update::Navigated(test.map(super::Row::Test)));
        self.refresh_view_model();
    }

    /// Opens a state that the user chose.
    pub(crate) fn open_state(&mut self, state: &ChoiceState) {
        let selected = match self.project.select_runnable(state) {
            Ok(selected) => selected,
            Err(faults) => {
                self.status = faults
                    .first()
                    .map(|fault| warning(format!("AWS would reject {}: {fault}", state.name())));
                return self.updates.push(Update::StateRequired);
            }
        };
        if matches!(self.mode, Mode::State(_) | Mode::Inputs(..)) {
            return self.open_single_state(selected);
        }
        let recorded = self.replay().and_then(|replay| {
            (0..replay.visits.len()).rfind(|&visit| &*replay.visit(visit).state == state.name())
        });
        let timeline = self.execution().map(|execution| execution.timeline());
        let step = timeline
            .and_then(|timeline| timeline.steps.rposition(|step| &*step.state == state.name()));
        match (recorded, step) {
            (Some(visit), _) => self.open_record(visit),
            (None, Some(step)) => self.open_step(Some(step)),
            (None, None) => {
                self.show_status(note(format!("the execution never enters {}", state.name())))
            }
        }
    }

    fn open_single_state(&mut self, selected: Selected) {
        self.clear_returns();
        self.view_model = Arc::default();
        if let Mode::State(_) = self.mode {
            self.editors.fill_with_examples(&selected.choice);
        }
        if let Some(selection) = self.mode.selection_mut() {
            *selection = StateSelection::Selected(selected);
        }
        match self.mode.records() {
            Some(records) => self.open_record(records.current.unwrap_or(0)),
            None => self.go_to(StepTarget::Initial),
        }
        self.evaluate_records();
    }

    /// `None` is the execution's input.
    pub(crate) fn open_step(&mut self, step: Option<StepId>) {
        let Some(execution) = self.execution() else { return };
        let target = step.map_or(StepTarget::Start, |step| {
            StepTarget::At(VisitKey::new(execution.timeline(), step))
        });
        // Without an anchor, the header describes the displayed step again.
        self.returns
            .retain(|entry| !matches!(entry, Return::FromSource(..) | Return::FromControl(..)));
        self.go_to(target);
    }

    pub(crate) fn next_step(&mut self, direction: isize) {
        let Some(execution) = self.execution() else {
            return self.show_status(note("start with --run or --history to have steps"));
        };
        let count = execution.timeline().steps.len();
        // The execution's input comes before step 0.
        let number = self.view_model.step.map_or(0, |step| step.to_number());
        match number.checked_add_signed(direction).filter(|target| *target <= count) {
            Some(target) => self.open_step(target.checked_sub(1).map(StepId::new)),
            None => self.report_end_of_list(direction, ""),
        }
    }

    fn report_end_of_list(&mut self, direction: isize, filter: &str) {
        let which = if direction < 0 { "first" } else { "last" };
        let matching =
            if filter.is_empty() { String::new() } else { format!(" that matches `{filter}`") };
        self.show_status(fact(format!("This is the {which} one{matching}.")));
    }

    pub(crate) fn open_record(&mut self, record: usize) {
        self.clear_returns();
        let given = &self.given;
        match &mut self.mode {
            Mode::Inputs(_, records) if let Some(text) = records.get_input(record) => {
                let input = Document::new(text, Provenance::Derived);
                let derive = |root| Document::from_value(given.document(root), Provenance::Derived);
                let create_editors =
                    || Editors::new([input, derive(Root::Variables), derive(Root::Context)], given);
                records.switch(record, &mut self.editors, create_editors);
                self.mode.stop_following();
                // Another line's verdict must not be shown for a line that does not parse.
                self.view_model = Arc::default();
                self.go_to(StepTarget::Initial);
            }
            Mode::History(setup, records) if let Some(replay) = records.replay() => {
                let Replayed { execution, step, .. } = replay.visits[record];
                let visit = VisitKey::new(&replay.executions[execution], step);
                if records.current != Some(execution) {
                    Arc::make_mut(setup).recorded =
                        Some((Arc::clone(&replay.executions), execution));
                    records.switch(execution, &mut self.editors, || Editors::empty(given));
                }
                self.go_to(StepTarget::At(visit));
            }
            _ => {}
        }
    }

    /// The range of the displayed record; empty between two visits.
    pub(crate) fn get_current_records(&self) -> Option<std::ops::Range<usize>> {
        let records = self.mode.records()?;
        let current = records.current?;
        if matches!(records.listing, Listing::Inputs(..)) {
            return Some(current..current + 1);
        }
        let current_position = (current, self.view_model.step);
        let visits = &self.replay()?.visits;
        let start =
            visits.partition_point(|visit| (visit.execution, Some(visit.step)) < current_position);
        Some(start..start + usize::from(self.visit().is_some()))
    }

    pub(crate) fn next_record(&mut self, direction: isize) {
        let (Some(records), Some(current_position)) =
            (self.mode.records(), self.get_current_records())
        else {
            return self.next_visit(direction);
        };
        let mut matches = records.create_matcher(&records.filter);
        let found = if direction < 0 {
            (0..current_position.start).rfind(|&index| matches(index))
        } else {
            (current_position.end..records.count()).find(|&index| matches(index))
        };
        drop(matches);
        match found {
            Some(record) => self.open_record(record),
            None => self.report_end_of_list(direction, &records.filter.clone()),
        }
    }

    pub(crate) fn report_no_records(&mut self) {
        self.show_status(note("start with --run, --history or --inputs to have visits or inputs"));
    }

    fn next_visit(&mut self, direction: isize) {
        let Some(timeline) = self.execution().map(|execution| execution.timeline()) else {
            return self.report_no_records();
        };
        let current_position = self.view_model.step;
        let found = if direction < 0 {
            timeline.visits().rfind(|&index| Some(index) < current_position)
        } else {
            timeline.visits().find(|&index| Some(index) > current_position)
        };
        match found {
            Some(visit) => self.open_step(Some(visit)),
            None => self.report_end_of_list(direction, ""),
        }
    }

    /// Goes on to the next Choice visit. From a single state, that starts a run there.
    pub(crate) fn follow_branch(&mut self) {
        let (Some(execution), Some(visit)) = (self.execution(), self.visit_key()) else {
            return self.start_run_from_state();
        };
        if self.is_what_if() {
            self.show_status(note(
                "a what-if stays in its visit; b and e edit the source and run on",
            ));
        } else if self
            .view_model
            .step
            .is_some_and(|step| step + 1 == execution.timeline().steps.len())
        {
            self.show_status(note("the execution ends here, so there is nothing to follow"));
        } else {
            self.returns.push(Return::FromFollow(visit.clone()));
            self.go_to(StepTarget::ChoiceAfter(visit));
        }
    }

    fn start_run_from_state(&mut self) {
        let (Some(trace), Some(selected)) = (self.require_trace(), self.mode.selected().cloned())
        else {
            return;
        };
        let Some(next) = trace.decision.next(&trace.choice) else {
            return self
                .show_status(note("the state takes no branch, so there is nothing to follow"));
        };
        if selected.machine.state(next).is_none() {
            return self.show_status(note(format!(
                "the definition lacks {next}, so there is nothing to follow"
            )));
        }
        let state: Arc<str> = trace.choice.name.as_str().into();
        let (machine, start) = (Arc::clone(&selected.machine), Some(Arc::clone(&state)));
        let setup = Setup { machine, recorded: None, mocks: Mocks::default(), is_run: true, start };
        if let Some(selection) = self.mode.selection_mut() {
            *selection = StateSelection::Followed(selected, Arc::new(setup));
        }
        self.returns.push(Return::ToState);
        self.go_to(StepTarget::ChoiceAfter(VisitKey { state, visit_index: 0 }));
    }

    /// Pops the navigation stack or, if it is empty, returns to the overview.
    pub(crate) fn go_back(&mut self) {
        match self.returns.pop() {
            None => self.close_executions(),
            Some(Return::FromFollow(visit)) => self.go_to(StepTarget::At(visit)),
            Some(Return::FromSource(visit, row) | Return::FromControl(visit, row)) => {
                self.go_to(StepTarget::At(visit));
                self.updates.push(Update::Navigated(row));
            }
            Some(Return::ToOuterView(outer)) => self.leave_nested_view(*outer),
            Some(Return::ToState) => {
                self.mode.stop_following();
                self.go_to(StepTarget::Initial);
            }
        }
    }
}
