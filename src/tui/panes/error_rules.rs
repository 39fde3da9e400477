//! The attempts, retriers and catchers of a step that raised an error, shown instead of the rules.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::style::{Panel, span, style, wrap_line};
use super::viewport::Viewport;
use crate::explain::line::{Emphasis, Line as Pieces};
use crate::text::printable;
use crate::tui::session::Session;
use crate::tui::view_model::ErrorTable;

#[derive(Default)]
pub(crate) struct ErrorRulesPane {
    /// The index of the selected row; `None` selects the deciding one.
    pub(super) selected: Option<usize>,
    /// Whether the step's data flow is shown instead.
    pub is_hidden: bool,
    pub(super) viewport: Viewport<usize>,
}

impl ErrorRulesPane {
    /// The table on screen, with the index of its selected row.
    pub(super) fn get_selection<'s>(
        &self,
        session: &'s Session,
    ) -> Option<(&'s ErrorTable, usize)> {
        let table = session.view_model.error_table.as_ref().filter(|_| !self.is_hidden)?;
        let selected = self.selected.unwrap_or_else(|| table.get_deciding_row());
        Some((table, selected.min(table.count_rows() - 1)))
    }

    /// Returns `None` unless a table is on screen.
    pub(super) fn lay_out(
        &mut self,
        session: &Session,
        area: Rect,
        has_focus: bool,
    ) -> Option<Panel> {
        const POINTER_COLUMNS: usize = 2;
        let (table, selected) = self.get_selection(session)?;
        let title = format!(" Retry and Catch of {} ", printable(&session.step()?.state));
        let panel = Panel::new(area, title, has_focus).with_caption(&session.state_info.location);
        let columns = usize::from(panel.inner().width).saturating_sub(POINTER_COLUMNS);
        let count_lines = |row| {
            table
                .get_row(row, selected, false)
                .map_or(0, |(pieces, _)| wrap_row(pieces, columns).len())
        };
        let height = usize::from(panel.inner().height);
        let has_room = table.count_rows() <= height
            && (0..table.count_rows()).map(count_lines).sum::<usize>() <= height;
        let format_row = |row| {
            // A row that the user has selected always lists all its error names.
            let is_compact =
                !has_room && self.selected.is_none_or(|_| row != selected) && count_lines(row) > 1;
            let Some((pieces, is_match)) = table.get_row(row, selected, is_compact) else {
                return (row, Vec::new());
            };
            let mut lines = wrap_row(pieces, columns);
            for (index, line) in lines.iter_mut().enumerate() {
                let is_result = |style_of_span| is_match && style_of_span == style(Emphasis::Good);
                for piece in line.spans.iter_mut().filter(|piece| is_result(piece.style)) {
                    piece.style = piece.style.reversed();
                }
                let pointer = if row == selected && index == 0 { "▸ " } else { "  " };
                line.spans.insert(0, span(Emphasis::Accent, pointer));
            }
            (row, lines)
        };
        Some(self.viewport.fill_around(panel, selected, table.count_rows(), format_row))
    }
}

/// Where `pieces` need several lines, the last piece, which is the outcome, has a line of its own.
fn wrap_row(pieces: &Pieces, columns: usize) -> Vec<Line<'static>> {
    let lines = wrap_line(pieces, columns);
    let Some(((emphasis, outcome), rest)) = pieces.split_last().filter(|_| lines.len() > 1) else {
        return lines;
    };
    let outcome = vec![(*emphasis, format!("    {}", outcome.trim_start()))];
    [wrap_line(&rest.to_vec(), columns), wrap_line(&outcome, columns)].concat()
}
