//! One document in an editor, and the positions of its values.

use std::ops::Range;
use std::sync::Arc;

use crossterm::event::KeyEvent;

use super::buffer::{Buffer, TextPosition};
use crate::value::Accessor;
use crate::workspace::document;
use crate::workspace::document::{Document, Provenance};

/// A document, with its text as edited.
pub(crate) struct Editor {
    pub document: Document,

    /// The text that was last saved as a copy, which leaves `document` as it is.
    pub exported_text: Option<Arc<String>>,
    /// The text that was last saved into the mocks file. `document` stays what the run started with.
    pub saved_text: Option<Arc<String>>,
    buffer: Buffer,
    text: Arc<String>,
}

impl Editor {
    pub(crate) fn new(document: Document) -> Self {
        Self {
            buffer: Buffer::new(&document.pristine),
            text: Arc::clone(&document.pristine),

            exported_text: None,
            saved_text: None,
            document,
        }
    }

    pub(crate) fn text(&self) -> &Arc<String> {
        &self.text
    }

    pub(crate) fn lines(&self) -> &[String] {
        self.buffer.lines()
    }

    /// The text as it was loaded or last saved.
    pub(crate) fn get_saved_text(&self) -> &Arc<String> {
        self.saved_text.as_ref().unwrap_or(&self.document.pristine)
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.text != *self.get_saved_text()
    }

    /// Whether its text overrides what it was opened from.
    pub(crate) fn is_active(&self) -> bool {
        self.document.provenance != Provenance::Copied || self.text != self.document.pristine
    }

    pub(crate) fn cursor(&self) -> TextPosition {
        self.buffer.cursor()
    }

    pub(crate) fn selection(&self) -> Option<Range<TextPosition>> {
        self.buffer.selection()
    }

    pub(crate) fn set_cursor(&mut self, cursor: TextPosition) {
        self.buffer.set_cursor(cursor);
    }

    pub(crate) fn set_text(&mut self, text: Arc<String>, cursor: TextPosition) {
        if text != self.text {
            self.buffer = Buffer::new(&text);
            self.text = text;
        }
        self.set_cursor(cursor);
    }

    /// Whether the text changed.
    pub(crate) fn press(&mut self, key: KeyEvent) -> bool {
        let has_changed = self.buffer.press(key);
        self.note_change(has_changed)
    }

    pub(crate) fn insert(&mut self, text: &str) -> bool {
        let has_changed = self.buffer.insert(text);
        self.note_change(has_changed)
    }

    fn note_change(&mut self, has_changed: bool) -> bool {
        if has_changed {
            self.text = Arc::new(self.lines().join("\n"));
        }
        has_changed
    }

    fn to_position(&self, offset: usize) -> TextPosition {
        let before = &self.text[..offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count(), before[line_start..].chars().count())
    }

    /// Moves the cursor to the end of the value at `steps`, inside the quotes of a string. For an
    /// absent value, moves it to the start of its nearest ancestor.
    pub(crate) fn go_to(&mut self, steps: &[Accessor]) {
        let Some((bytes, is_there)) = document::locate(&self.text, steps) else { return };
        let offset = match self.text.as_bytes().get(bytes.start) {
            Some(b'{' | b'[') if !is_there => bytes.start + 1,
            Some(b'"') => bytes.end - 1,
            _ => bytes.end,
        };
        self.set_cursor(self.to_position(offset));
    }
}
