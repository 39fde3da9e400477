//! Lines and a cursor. ratatui-textarea applies the keys, but it measures all of its lines again
//! after each edit, so for plain typing it is given only those around the cursor.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use crate::tui::keys;
use crate::tui::keys::PAGE;

/// A row and a column, both from 0. Columns count characters.
pub(crate) type TextPosition = (usize, usize);

/// The lines of one text, with a cursor.
pub(super) struct Buffer {
    lines: Vec<String>,
    /// The rows that `area` has a copy of: all of them while there is a selection.
    window: Range<usize>,
    area: TextArea<'static>,
}

impl Buffer {
    pub(super) fn new(text: &str) -> Self {
        let mut buffer = Self {
            lines: text.split('\n').map(str::to_owned).collect(),
            window: 0..0,
            area: TextArea::default(),
        };
        buffer.set_cursor((0, 0));
        buffer
    }

    pub(super) fn lines(&self) -> &[String] {
        &self.lines
    }

    pub(super) fn cursor(&self) -> TextPosition {
        let cursor = self.area.cursor();
        (self.window.start + cursor.0, cursor.1)
    }

    pub(super) fn selection(&self) -> Option<Range<TextPosition>> {
        self.area.selection_range().map(|(start, end)| start..end)
    }

    pub(super) fn set_cursor(&mut self, (row, column): TextPosition) {
        let row = row.min(self.lines.len() - 1);
        self.set_window(self.get_rows_around(row));
        self.move_cursor((row, column));
    }

    /// Whether the text changed.
    pub(super) fn press(&mut self, key: KeyEvent) -> bool {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match (keys::get_typed_character(key), key.code) {
            (Some(c), _) => self.apply(true, |area| area.insert_str(c.to_string())),
            (_, KeyCode::Char('j')) if has_control => self.insert("\n"),
            (_, KeyCode::Char('u')) if has_control => {
                self.apply(true, TextArea::delete_line_by_head)
            }
            (_, KeyCode::PageUp | KeyCode::PageDown) => {
                let (row, column) = self.cursor();
                let rows = if key.code == KeyCode::PageUp { -PAGE } else { PAGE };
                self.set_cursor((row.saturating_add_signed(rows), column));
                false
            }
            // The library scrolls by the size that it was last drawn at, which it never is.
            (_, KeyCode::Char('v')) => false,
            (_, code) => {
                let is_local = key.modifiers.is_empty()
                    && matches!(code, KeyCode::Backspace | KeyCode::Delete);
                self.apply(is_local, |area| area.input(key))
            }
        }
    }

    pub(super) fn insert(&mut self, text: &str) -> bool {
        self.apply(false, |area| area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n")))
    }

    /// An edit for which `is_local` is set affects only the adjacent lines.
    fn apply(&mut self, is_local: bool, edit: impl FnOnce(&mut TextArea<'static>) -> bool) -> bool {
        let cursor = self.cursor();
        let rows = if is_local && !self.area.is_selecting() {
            self.get_rows_around(cursor.0)
        } else {
            0..self.lines.len()
        };
        if self.set_window(rows) {
            self.move_cursor(cursor);
        }
        // The library's own answer misses a selection that is replaced by nothing.
        edit(&mut self.area);
        let has_changed = self.area.lines() != &self.lines[self.window.clone()];
        if has_changed {
            self.lines.splice(self.window.clone(), self.area.lines().iter().cloned());
            self.window.end = self.window.start + self.area.lines().len();
        }
        has_changed
    }

    /// Returns every row near a very long line, since the text area cannot jump to a column that
    /// large.
    fn get_rows_around(&self, row: usize) -> Range<usize> {
        let around = row.saturating_sub(1)..self.lines.len().min(row + 2);
        let bytes: usize = self.lines[around.clone()].iter().map(String::len).sum();
        if bytes < usize::from(u16::MAX) { around } else { 0..self.lines.len() }
    }

    /// Returns whether it created a new text area, which has lost the cursor.
    fn set_window(&mut self, rows: Range<usize>) -> bool {
        if rows == self.window {
            return false;
        }
        let mut area = TextArea::new(self.lines[rows.clone()].to_vec());
        // Undo is the job of `Editors`, since one edit can span documents.
        area.set_max_histories(0);
        area.set_tab_length(2);
        area.set_yank_text(self.area.yank_text());
        self.area = area;
        self.window = rows;
        true
    }

    /// `row` must be in the window.
    fn move_cursor(&mut self, (row, column): TextPosition) {
        let column = u16::try_from(column.min(self.lines[row].chars().count())).unwrap_or(u16::MAX);
        self.area.cancel_selection();
        match u16::try_from(row - self.window.start) {
            Ok(row) => self.area.move_cursor(CursorMove::Jump(row, column)),
            // A jump reaches only so far down.
            Err(_) => {
                self.area.move_cursor(CursorMove::Jump(u16::MAX, 0));
                for _ in self.cursor().0..row {
                    self.area.move_cursor(CursorMove::Down);
                }
                for _ in 0..column {
                    self.area.move_cursor(CursorMove::Forward);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_act_as_if_the_library_held_every_line() {
        use KeyCode::*;
        let plain = [
            Char('x'),
            Char('é'),
            Backspace,
            Backspace,
            Delete,
            Enter,
            Up,
            Down,
            Left,
            Right,
            Home,
            End,
        ];
        let keys: Vec<KeyEvent> = (plain.map(KeyEvent::from).into_iter())
            .chain([Up, Down, Left].map(|code| KeyEvent::new(code, KeyModifiers::SHIFT)))
            .chain(['k', 'y', 'w'].map(|c| KeyEvent::new(Char(c), KeyModifiers::CONTROL)))
            .chain(['<', '>'].map(|c| KeyEvent::new(Char(c), KeyModifiers::ALT)))
            .collect();
        let mut random = fastrand::Rng::with_seed(3);
        let text = "a b\n\nç\n".repeat(4);
        for _ in 0..200 {
            let mut buffer = Buffer::new(&text);
            let mut whole = TextArea::from(text.split('\n'));
            for _ in 0..60 {
                let key = keys[random.usize(..keys.len())];
                let before = whole.lines().to_vec();
                whole.input(key);
                assert_eq!(buffer.press(key), whole.lines() != before);
                assert_eq!(
                    (buffer.lines(), buffer.cursor()),
                    (whole.lines(), (whole.cursor().0, whole.cursor().1))
                );
            }
        }
    }

    #[test]
    fn the_cursor_keeps_its_place_beyond_a_jump() {
        let mut buffer = Buffer::new(&"abc\n".repeat(70_000));
        buffer.set_cursor((69_000, 2));
        assert!(buffer.insert("!"));
        assert_eq!((buffer.lines()[69_000].as_str(), buffer.cursor()), ("ab!c", (69_000, 3)));
    }
}
