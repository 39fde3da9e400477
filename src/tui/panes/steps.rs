//! The Steps pane: the steps of an execution, or the inputs around the current one.

use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::step_rows::RowFormatter;
use super::style::{Panel, line};
use super::viewport::Viewport;
use crate::execution::{OriginKind, Timeline};
use crate::explain::line::Emphasis;
use crate::ids::StepId;
use crate::text::printable;
use crate::tui::session::{Listing, Records, Session};
use crate::tui::view_model::{Execution, OutlineRow};
use crate::value::ReferencePath;

/// What a click on a row opens.
#[derive(Clone, Copy)]
enum Entry {
    /// `None` is the execution's input.
    Step(Option<StepId>),
    Input(usize),
}

#[derive(Default)]
pub(super) struct StepsPane {
    viewport: Viewport<Entry>,
}

impl StepsPane {
    pub(super) fn on_click(&self, session: &mut Session, point: Position) {
        match self.viewport.find_entry(point) {
            Some(Entry::Step(step)) => session.open_step(step),
            Some(Entry::Input(record)) => session.open_record(record),
            None => {}
        }
    }

    /// `read_path` is the value that the selected test reads; the step of its origin is marked.
    pub(super) fn lay_out(
        &mut self,
        session: &Session,
        read_path: Option<ReferencePath>,
        area: Rect,
    ) -> Panel {
        if let Some(execution) = session.execution() {
            self.lay_out_steps(session, execution, read_path, area)
        } else if let Some(records @ &Records { current: Some(current), .. }) =
            session.mode.records()
        {
            let title = format!(" Inputs {}/{} ", current + 1, records.count());
            let panel = Panel::new(area, title, false);
            let width = panel.inner().width.into();
            self.viewport.fill_with_context(panel, current, records.count(), |row| {
                let mut pieces = records.format_line(row);
                pieces.insert(0, (Emphasis::Accent, if row == current { "▸" } else { " " }.into()));
                (Entry::Input(row), vec![line(&pieces, width)])
            })
        } else {
            self.viewport.entries.clear();
            Panel::default()
        }
    }

    fn lay_out_steps(
        &mut self,
        session: &Session,
        execution: &Execution,
        read_path: Option<ReferencePath>,
        area: Rect,
    ) -> Panel {
        let (timeline, step) = (execution.timeline(), session.view_model.step);
        let mut panel = Panel::new(area, format_title(session, timeline, area.width.into()), false);
        if let Some(time) = session.step().and_then(|step| step.time)
            && timeline.record.is_some()
        {
            panel = panel.with_caption(&time.format("%H:%M:%S%.3fZ").to_string());
        }
        let rows = execution.outline.list_rows(timeline, step);
        let selected_row = find_row(timeline, &rows, step);
        let origin_row =
            find_origin_step(session, read_path).map(|step| find_row(timeline, &rows, step));
        let formatter = RowFormatter::new(execution, panel.inner().width.into());
        self.viewport.fill_with_context(panel, selected_row, rows.len(), |index| {
            let marker = match index {
                _ if index == selected_row => "▸",
                _ if Some(index) == origin_row => "←",
                _ => " ",
            };
            let (depth, row) = rows[index];
            (Entry::Step(row.get_target()), formatter.format_row(marker, depth, row))
        })
    }
}

/// Whether there are steps or inputs to list.
pub(super) fn has_entries(session: &Session) -> bool {
    let listing = session.mode.records().map(|records| &records.listing);
    session.execution().is_some() || matches!(listing, Some(Listing::Inputs(..)))
}

/// Opens the nearest row in `direction` that leads to another step, which skips what is folded.
pub(super) fn open_adjacent_row(session: &mut Session, direction: isize) {
    let (Some(execution), step) = (session.execution(), session.view_model.step) else {
        return session.next_step(direction);
    };
    let rows = execution.outline.list_rows(execution.timeline(), step);
    let selected_row = find_row(execution.timeline(), &rows, step);
    let indices =
        std::iter::successors(Some(selected_row), |row| row.checked_add_signed(direction));
    let mut targets = indices.map_while(|index| Some(rows.get(index)?.1.get_target()));
    if let Some(target) = targets.find(|target| *target != step) {
        session.open_step(target);
    }
}

/// Names the selected step's iteration, whose own row may be scrolled out of view.
fn format_title(session: &Session, timeline: &Timeline, width: usize) -> String {
    let number = session.view_model.step.map_or(0, |step| step.to_number());
    let mut title = format!(" Steps {number}/{} ", timeline.steps.len());
    if let Some(lane) = session.step().map(|step| &step.lane).filter(|lane| !lane.items.is_empty())
    {
        let indices: String = lane.items.iter().map(|index| format!("[{index}]")).collect();
        let label = format!("· {} ", printable(&lane.label));
        let is_too_long = title.width() + label.width() + 2 > width;
        title += &if is_too_long { format!("· iteration {indices} ") } else { label };
    }
    let has_siblings = session.replay().is_some_and(|replay| replay.executions.len() > 1);
    title + &printable(timeline.name().filter(|_| has_siblings).unwrap_or_default())
}

/// The step that made or lost what the selected test reads; `Some(None)` is the execution's input.
fn find_origin_step(session: &Session, read_path: Option<ReferencePath>) -> Option<Option<StepId>> {
    let read = read_path?;
    let origin = &session.view_model.causes().iter().find(|cause| cause.read == read)?.origin;
    (origin.step.is_some() || matches!(origin.kind, OriginKind::Input)).then_some(origin.step)
}

/// The index of the row of `step`, or of the Map or loop that hides it. Row 0 is the input.
fn find_row(timeline: &Timeline, rows: &[(usize, OutlineRow<'_>)], step: Option<StepId>) -> usize {
    let find_own_row = |step_id: StepId| {
        let parent = timeline.steps[step_id].lane.parent;
        // The open repetition of a loop comes after the loop's row.
        rows.iter().rposition(|(_, row)| match row {
            OutlineRow::Step(other) => *other == step_id,
            OutlineRow::Repeats { steps, .. } => {
                steps.contains(&step_id) && timeline.steps[steps.start].lane.parent == parent
            }
            _ => false,
        })
    };
    step.and_then(|step| timeline.list_enclosing_steps(step).find_map(find_own_row)).unwrap_or(0)
}
