//! A place in a file, as a person reads it.

use std::fmt;
use std::ops::Range;

/// A line and a column, with enough of the line to show.
#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub file: String,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub excerpt: String,
    /// The bytes of `excerpt` to underline.
    pub marked: Range<usize>,
    /// Inside a definition that a JSON string holds: the position in that string's file.
    pub container: Option<Box<Location>>,
}

/// Names one of the files that were read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub(super) u32);

/// Bytes of one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        let narrow = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { file, start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Location {
    /// The position in a real file, for tools that open or annotate it.
    pub fn physical(&self) -> &Self {
        self.container.as_deref().unwrap_or(self)
    }

    /// Replaces the source line with a marker.
    pub fn redact(&mut self) {
        self.excerpt = "(redacted)".to_owned();
        self.marked = 0..self.excerpt.len();
    }

    /// The file without its directories.
    pub fn file_name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    pub(super) fn line_starts(text: &str) -> Vec<usize> {
        std::iter::once(0)
            .chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1))
            .collect()
    }

    pub(super) fn new(
        file: String,
        text: &str,
        line_starts: &[usize],
        range: Range<usize>,
    ) -> Self {
        const BEFORE: usize = 60;
        const AFTER: usize = 100;
        let start = text.floor_char_boundary(range.start);
        let line = line_starts.partition_point(|&line_start| line_start <= start);
        let line_start = line_starts[line - 1];
        let from = text.floor_char_boundary(start.saturating_sub(BEFORE).max(line_start));
        let ahead = &text[start..text.floor_char_boundary(start + AFTER)];
        let to = start + ahead.find(['\r', '\n']).unwrap_or(ahead.len());
        let end = text.floor_char_boundary(range.end.clamp(start, to));
        let column = text[line_start..start].chars().count() + 1;
        Self {
            file,
            line,
            column,
            excerpt: text[from..to].to_owned(),
            marked: start - from..end - from,
            container: None,
        }
    }

    pub fn in_text(file: &str, text: &str, range: Range<usize>) -> Self {
        Self::new(file.to_owned(), text, &Self::line_starts(text), range)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
