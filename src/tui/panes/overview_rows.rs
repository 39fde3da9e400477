//! Formats the header, the groups and the executions of the overview.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::style::{elide_middle, line, span, truncate_lines, wrap_annotation, wrap_line};
use crate::explain::line::{Emphasis, Line as Pieces};
use crate::explain::summary::GroupBlock;
use crate::text::pad_to_width;
use crate::tui::session::{Overview, Session};
use crate::tui::view_model::{ExecutionGroup, ExecutionRow, GroupList};

/// Which grouping of the executions is displayed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Tab {
    #[default]
    Causes,
    Changes,
}

impl Tab {
    pub(super) fn get_groups(self, overview: &Overview) -> Option<&GroupList> {
        match self {
            Self::Causes => Some(&overview.causes),
            Self::Changes => overview.reruns.changes.as_ref(),
        }
    }
}

/// The heading of `tab`, then what limited the fetch and why a file was not reloaded.
pub(super) fn format_header(
    session: &Session,
    overview: &Overview,
    tab: Tab,
    columns: usize,
) -> Vec<Line<'static>> {
    let placeholder = || vec![(Emphasis::Strong, "Rerunning all executions…".to_owned())];
    let pieces = tab.get_groups(overview).map_or_else(placeholder, |list| list.heading.clone());
    let columns = columns.saturating_sub(1);
    let mut lines = wrap_indented(&pieces, 0, columns);
    let notes =
        overview.batch.notes.iter().chain(&session.definition_error).chain(&session.document_error);
    lines.extend(notes.flat_map(|note| truncate_lines(wrap_annotation(note, columns), 3, columns)));
    lines.iter_mut().for_each(|line| line.spans.insert(0, " ".into()));
    lines
}

/// The tag that qualifies the groups of `tab`, for the border of its list.
pub(super) fn format_tag(overview: &Overview, tab: Tab) -> Span<'static> {
    match (tab, overview.reruns.get_progress()) {
        (Tab::Changes, Some(count)) => {
            let label = if overview.reruns.changes.is_some() { "stale: reran" } else { "reran" };
            let total_count = overview.batch.report.entries.len();
            span(Emphasis::Bad, &format!(" [{label} {count} of {total_count}] "))
        }
        (Tab::Causes, _) if overview.has_new_definition => {
            span(Emphasis::Doubtful, " [original definition] ")
        }
        _ => Span::default(),
    }
}

/// `pieces` in lines of `columns`, each after `indent` spaces.
pub(super) fn wrap_indented(pieces: &Pieces, indent: usize, columns: usize) -> Vec<Line<'static>> {
    let mut lines = wrap_line(pieces, columns.saturating_sub(indent));
    lines.iter_mut().for_each(|line| line.spans.insert(0, " ".repeat(indent).into()));
    lines
}

/// `match_count` of the executions of `block` match the filter. It takes `digit_count` columns.
pub(super) fn format_group(
    block: &GroupBlock,
    match_count: usize,
    digit_count: usize,
    columns: usize,
) -> Vec<Line<'static>> {
    const MAX_VALUES: usize = 6;
    let count = format!("{match_count:digit_count$}  ");
    let mut headline = vec![(Emphasis::Strong, block.headline.clone())];
    if match_count < block.count {
        headline.insert(0, (Emphasis::Accent, format!("of {}: ", block.count)));
    }

    let mut lines: Vec<_> = [headline]
        .into_iter()
        .chain(block.list_details(MAX_VALUES).map(|piece| vec![piece]))
        .chain(block.timing.clone())
        .flat_map(|pieces| wrap_indented(&pieces, count.len(), columns))
        .collect();
    if let Some(first) = lines.first_mut() {
        first.spans[0] = span(block.emphasis, &count);
    }
    lines
}

/// The widths of the columns of a group's executions.
pub(super) struct ExecutionColumns {
    name: usize,
    status: usize,
    total: usize,
}

impl ExecutionColumns {
    /// The width of a start time, with the separators around it.
    const TIME: usize = 21;

    /// A long name gets at most half of what the time and the status leave, if there are details.
    pub(super) fn new(group: &ExecutionGroup, total: usize) -> Self {
        let measure = |get_width: fn(&ExecutionRow) -> usize| {
            group.rows.iter().map(get_width).max().unwrap_or(0)
        };
        let status = measure(|row| row.format_status().1.len());
        let free = total.saturating_sub(Self::TIME + status + 2);
        let detail = measure(|row| row.detail.len()).min(free / 2);
        Self { name: measure(|row| row.name.width()).min(free - detail), status, total }
    }

    pub(super) fn format_row(&self, row: &ExecutionRow) -> Line<'static> {
        let start_time = row.entry.as_ref().and_then(|entry| entry.start_time);
        let time = start_time.map_or_default(|time| time.format("%a %e %b %H:%MZ").to_string());
        let (emphasis, status) = row.format_status();
        let detail_width = self.total.saturating_sub(self.name + Self::TIME + self.status + 2);
        let pieces = vec![
            (Emphasis::Plain, pad_to_width(&elide_middle(&row.name, self.name), self.name)),
            (Emphasis::Faint, pad_to_width(&format!("  {time}"), Self::TIME)),
            (emphasis, pad_to_width(status, self.status + 2)),
            (Emphasis::Plain, elide_middle(&row.detail, detail_width)),
        ];
        line(&pieces, self.total)
    }
}

/// The name and the detail, which a row may have shortened.
pub(super) fn format_selected_execution(row: &ExecutionRow, columns: usize) -> Vec<Line<'static>> {
    let pieces = vec![
        (Emphasis::Strong, row.name.to_string()),
        (Emphasis::Plain, format!("  {}", row.detail)),
    ];
    wrap_line(&pieces, columns)
}
