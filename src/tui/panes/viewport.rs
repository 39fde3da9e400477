//! The visible part of a scrolling list.

use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::style::Panel;

/// A list's scroll offset, and where the last layout put its entries.
pub(crate) struct Viewport<Entry> {
    /// The area inside the border.
    pub area: Rect,
    /// The index of the first visible entry.
    pub offset: usize,
    /// The entry on each screen row.
    pub entries: Vec<Entry>,
}

impl<Entry> Default for Viewport<Entry> {
    fn default() -> Self {
        Self { area: Rect::ZERO, offset: 0, entries: Vec::new() }
    }
}

impl<Entry: Copy> Viewport<Entry> {
    /// Fills `panel` with `count` entries, scrolled so that all lines of `selected` are visible.
    pub(super) fn fill_around(
        &mut self,
        panel: Panel,
        selected: usize,
        count: usize,
        format_entry: impl Fn(usize) -> (Entry, Vec<Line<'static>>),
    ) -> Panel {
        let height = usize::from(panel.inner().height);
        keep_in_view(&mut self.offset, selected, height, count);
        let count_lines = |index| format_entry(index).1.len();
        let mut line_count: usize = (self.offset..count.min(selected + 1)).map(count_lines).sum();
        while line_count > height && self.offset < selected {
            line_count -= count_lines(self.offset);
            self.offset += 1;
        }
        self.fill(panel, count, format_entry)
    }

    /// Fills `panel` so that about two thirds of its lines come before the entry at `selected`.
    pub(super) fn fill_with_context(
        &mut self,
        panel: Panel,
        selected: usize,
        count: usize,
        format_entry: impl Fn(usize) -> (Entry, Vec<Line<'static>>),
    ) -> Panel {
        let height = usize::from(panel.inner().height);
        let count_lines = |index| format_entry(index).1.len();
        let mut remaining_lines = (selected..count).take(height).map(count_lines);
        let own_line_count = remaining_lines.next().unwrap_or(0);
        let later_line_count = remaining_lines.sum::<usize>().min(height.saturating_sub(1) / 3);
        let mut free_line_count = height.saturating_sub(own_line_count + later_line_count);
        let preceding = (0..selected).rev().map_while(|index| {
            free_line_count.checked_sub(count_lines(index)).map(|rest| free_line_count = rest)
        });
        self.offset = selected - preceding.count();
        self.fill(panel, count, format_entry)
    }

    /// Fills `panel` from the current offset.
    pub(super) fn fill(
        &mut self,
        mut panel: Panel,
        count: usize,
        format_entry: impl Fn(usize) -> (Entry, Vec<Line<'static>>),
    ) -> Panel {
        self.area = panel.inner();
        self.entries.clear();
        let height = usize::from(self.area.height);
        let mut complete_count = 0;
        for (entry, lines) in (self.offset..count).take(height).map(format_entry) {
            panel.lines.extend(lines);
            self.entries.resize(panel.lines.len(), entry);
            complete_count += usize::from(panel.lines.len() <= height);
        }
        panel.with_overflow(self.offset, complete_count, count)
    }

    pub(super) fn find_entry(&self, point: Position) -> Option<Entry> {
        self.area
            .contains(point)
            .then(|| self.entries.get(usize::from(point.y - self.area.y)).copied())?
    }
}

/// Changes `offset` as little as possible to show `index` with a margin around it.
pub(super) fn keep_in_view(offset: &mut usize, index: usize, height: usize, count: usize) {
    let margin = (height.saturating_sub(1) / 2).min(2);
    *offset = (*offset).min(index.saturating_sub(margin));
    *offset = (*offset).max((index + margin + 1).saturating_sub(height));
    *offset = (*offset).min(count.saturating_sub(height));
}
