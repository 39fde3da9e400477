//! The rules pane: every test in evaluation order, with its result, what it read, and its target.
//! A row that is too long wraps, and its value and target stay in their columns.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::cells::Cells;
use super::cursor::Cursor;
use super::style::{Panel, fit_to_width, span, style, wrap_text};
use super::viewport::Viewport;
use crate::definition::BranchId;
use crate::eval::Trace;
use crate::explain::line::Emphasis;
use crate::explain::{Annotation, fact};
use crate::text::{format_list, pad_to_width, shorten};
use crate::tui::keys::Action;
use crate::tui::session::{Row, Session};
use crate::value::ReferencePath;

const RESULT_COLUMNS: usize = 10;

const GAP: usize = 2;

const MAX_VALUE_COLUMNS: usize = 30;

#[derive(Default)]
pub(crate) struct RulesPane {
    pub cursor: Cursor,
    pub(super) viewport: Viewport<Row>,
}

impl RulesPane {
    /// Moves the selection or steps through the tests, and returns any status message.
    pub(super) fn on_action(&mut self, trace: &Trace, action: Action) -> Option<Annotation> {
        let step = match (action, self.cursor.step.map(|step| step.min(trace.steps.len()))) {
            (Action::Move(distance), _) => {
                self.cursor.move_by(trace, distance);
                return None;
            }
            (Action::ToStart, _) => Some(0),
            (Action::StepForward, Some(step)) => Some(step + 1),
            (Action::StepBack, Some(step)) => Some(step.saturating_sub(1)),
            (Action::StepBack, None) => Some(trace.steps.len()),
            _ => None,
        };
        self.cursor.go_to_step(trace, step);
        (action == Action::StepForward && step.is_none()).then(|| {
            fact("This is the verdict. ← steps back, and Home starts from the first test.")
        })
    }

    /// The branch of the selected row.
    pub(crate) fn get_selected_branch(&self, trace: &Trace) -> BranchId {
        match self.cursor.get_selected_row(trace).unwrap_or(Row::Test(0)) {
            Row::Test(test) => BranchId::Rule(trace.choice.tests[test].rule),
            Row::Default => BranchId::Default,
        }
    }

    /// The value that the selected test reads, as the rule writes it.
    pub(crate) fn get_read_path(&self, session: &Session) -> Option<ReferencePath> {
        let report = session.report()?;
        let Row::Test(test) = self.cursor.get_selected_row(report.trace)? else {
            let causes = session.view_model.causes();
            let main_cause = causes.iter().find(|cause| cause.is_fault).or(causes.first());
            let last = report
                .trace
                .steps
                .last()
                .and_then(|test| report.choice.tests[*test].reads().first().copied());
            return main_cause.map(|cause| &cause.read).or(last).cloned();
        };
        report.choice.tests[report.trace.find_deciding_test(test)].reads().first().copied().cloned()
    }

    pub(super) fn lay_out(
        &mut self,
        session: &Session,
        table: &RuleTable,
        area: Rect,
        has_focus: bool,
    ) -> Panel {
        let info = &session.state_info;
        let mut title = Line::from(" Rules ");
        if !info.predecessors.is_empty() {
            let text = format!("· after {}", format_list(&info.predecessors));
            let text = shorten(&text, usize::from(area.width).saturating_sub(12));
            title.push_span(span(Emphasis::Faint, &format!("{text} ")));
        }
        let panel = Panel::new(area, title, has_focus).with_caption(&info.location);
        let columns = table.compute_columns(panel.inner().width.into());
        self.viewport.fill_around(panel, table.selected_index, table.row_count, |index| {
            let (row, cells) = &table.rows[index - table.first_index];
            (*row, table.format_row(cells, Some(*row) == table.selected, &columns))
        })
    }
}

/// The rows within one screen height of the selection, before they are fitted to a width.
pub(super) struct RuleTable {
    /// The index of the first of `rows` among all `row_count` rows.
    first_index: usize,
    row_count: usize,
    rows: Vec<(Row, Cells)>,
    selected: Option<Row>,
    selected_index: usize,
    digits: usize,
}

/// The widths after the result column.
struct Columns {
    total: usize,
    /// Where the values start.
    label: usize,
    value: usize,
    target: usize,
    is_short: bool,
}

impl RuleTable {
    /// `max_height` bounds the height of the pane. Returns `None` without a trace.
    pub(super) fn new(session: &Session, cursor: &Cursor, max_height: usize) -> Option<Self> {
        let report = session.report()?;
        let all_rows = cursor.list_rows(report.choice);
        let selected = cursor.get_selected_row(report.trace);
        let selected_index =
            selected.map_or(0, |row| all_rows.partition_point(|other| *other < row));
        let first_index = selected_index.saturating_sub(max_height);
        let rows = all_rows.iter().skip(first_index).take(2 * max_height + 1);
        let rows = rows.map(|&row| (row, Cells::new(session, cursor, &report, row))).collect();
        let digits = report.choice.rules.len().to_string().len();
        Some(Self {
            first_index,
            row_count: all_rows.len(),
            rows,
            selected,
            selected_index,
            digits,
        })
    }

    fn measure_margin(&self) -> usize {
        self.digits + 2 + RESULT_COLUMNS
    }

    fn find_max_width(&self, width: impl Fn(&Cells) -> usize) -> usize {
        self.rows.iter().map(|(_, cells)| width(cells)).max().unwrap_or(0)
    }

    fn compute_columns(&self, width: usize) -> Columns {
        let total = width.saturating_sub(self.measure_margin());
        let target = self.find_max_width(|cells| cells.target.width()).min(total * 3 / 4);
        let long = self.find_max_width(|cells| 2 * cells.depth + cells.label.width());
        let short = self.find_max_width(|cells| 2 * cells.depth + cells.short_label.width());
        let max_value = MAX_VALUE_COLUMNS.max(total.saturating_sub(long + target + 2 * GAP));
        let value = self
            .find_max_width(|cells| cells.value.width())
            .min(max_value)
            .min(total.saturating_sub(target + 2 * GAP));
        let left = total.saturating_sub(value + target + GAP);
        let is_short = long + GAP > left;
        Columns {
            total,
            label: left.min(GAP + if is_short { short } else { long }),
            value,
            target,
            is_short,
        }
    }

    fn format_row(
        &self,
        cells: &Cells,
        is_selected: bool,
        columns: &Columns,
    ) -> Vec<Line<'static>> {
        const MAX_LABEL_LINES: usize = 8;
        let text_style = if is_selected {
            style(cells.emphasis).bold().not_dim()
        } else {
            style(cells.emphasis)
        };
        let label = if columns.is_short { &cells.short_label } else { &cells.label };
        let indent = " ".repeat((2 * cells.depth).min(columns.total / 2));
        let mut labels = wrap_text(label, columns.total - indent.len(), MAX_LABEL_LINES);
        // A label may run on into the columns that this row leaves empty.
        let label_width = match (cells.value.is_empty(), cells.target.is_empty()) {
            (true, true) => columns.total + GAP,
            (true, false) => columns.label + columns.value + GAP,
            (false, _) => columns.label,
        };
        if labels.last().is_some_and(|last| indent.len() + last.width() + GAP > label_width) {
            labels.push(String::new());
        }
        let last = indent.clone() + &labels.pop().unwrap_or_default();
        let mut lines: Vec<Vec<Span<'static>>> = labels
            .iter()
            .map(|label| vec![Span::styled(format!("{indent}{label}"), text_style)])
            .collect();
        let mut tail = vec![Span::styled(pad_to_width(&last, label_width), text_style)];
        if !cells.value.is_empty() {
            let emphasis =
                if cells.emphasis == Emphasis::Faint { Emphasis::Faint } else { Emphasis::Accent };
            let spare = if cells.target.is_empty() { GAP + columns.target } else { 0 };
            tail.push(span(emphasis, &(fit_to_width(&cells.value, columns.value + spare) + "  ")));
        }
        tail.push(Span::styled(fit_to_width(&cells.target, columns.target), text_style));
        lines.push(tail);
        let mut lead = self.format_prefix(cells, is_selected, text_style);
        let blank = vec![Span::raw(" ".repeat(self.measure_margin()))];
        lines
            .into_iter()
            .map(|rest| Line::from([std::mem::replace(&mut lead, blank.clone()), rest].concat()))
            .collect()
    }

    /// The pointer, the number, the flag and the result.
    fn format_prefix(
        &self,
        cells: &Cells,
        is_selected: bool,
        text_style: ratatui::style::Style,
    ) -> Vec<Span<'static>> {
        let (emphasis, result) = &cells.result;
        let is_decisive =
            matches!(cells.emphasis, Emphasis::Good | Emphasis::Bad | Emphasis::Doubtful);
        vec![
            span(Emphasis::Accent, if is_selected { "▸" } else { " " }),
            Span::styled(format!("{:>1$}", cells.number, self.digits), text_style),
            span(Emphasis::Doubtful, if cells.has_finding { "⚑" } else { " " }),
            Span::styled(
                result.clone(),
                if is_decisive { style(*emphasis).reversed() } else { style(*emphasis) },
            ),
            Span::raw(" ".repeat(RESULT_COLUMNS.saturating_sub(result.width()))),
        ]
    }
}
