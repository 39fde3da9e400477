//! Text put together from parts of files and from placeholders, which remembers where each byte
//! came from.

use std::ops::Range;

use super::location::{FileId, Span};
use super::tree::{Node, NodeKind, Placeholder};

/// Text put together from pieces, each of which remembers where it was written.
#[derive(Clone, Debug, Default)]
pub(super) struct Spliced {
    text: String,
    /// From each offset in `text` on, bytes correspond one to one with those of the span.
    runs: Vec<(usize, Span)>,
    holes: Vec<(Range<usize>, Placeholder)>,
    /// Stretches that a placeholder chose or made. Unlike holes, these may overlap.
    influences: Vec<(Range<usize>, Placeholder)>,
}

/// What takes the place of a `${...}`.
pub(super) enum Replacement {
    Placeholder(Placeholder),
    Literal(String),
}

impl Spliced {
    /// `text`, standing for `span` without a closer correspondence.
    pub(super) fn at(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), runs: vec![(0, span)], ..Self::default() }
    }

    pub(super) fn whole_file(file: FileId, text: &str) -> Self {
        Self::at(text, Span::new(file, 0..text.len()))
    }

    pub(super) fn placeholder(placeholder: Placeholder, span: Span) -> Self {
        let text = match &placeholder.filling {
            Some(filling) => filling.text.clone(),
            None => format!("${{{}}}", placeholder.name),
        };
        Self { holes: vec![(0..text.len(), placeholder)], ..Self::at(text, span) }
    }

    /// The string `text`, which is `written` at `span` with indentation and perhaps backslash
    /// escapes.
    pub(super) fn aligned(text: &str, written: &str, span: Span, escaped: bool) -> Self {
        let mut spliced = Self::at(text, span);
        let mut source = written_characters(written, escaped);
        let mut shift = 0;
        for (at, c) in text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            let Some((offset, _)) = source.find(|(_, found)| found.is_none_or(|found| found == c))
            else {
                break;
            };
            if offset.wrapping_sub(at) != shift {
                shift = offset.wrapping_sub(at);
                spliced.runs.push((at, Span { start: span.start + offset as u32, ..span }));
            }
        }
        spliced
    }

    /// Records that all of this text came by way of `placeholders`.
    pub(super) fn through(mut self, placeholders: &[Placeholder]) -> Self {
        let whole = 0..self.text.len();
        for placeholder in placeholders {
            if placeholder.filling.is_some() {
                self.influences.push((whole.clone(), placeholder.clone()));
                continue;
            }
            for (hole, _) in &mut self.holes {
                *hole = whole.clone();
            }
            self.holes.push((whole.clone(), placeholder.clone()));
        }
        self
    }

    pub(super) fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        part.append_part(self, range);
        part
    }

    fn influences_in(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = &(Range<usize>, Placeholder)> {
        self.influences.iter().filter(move |(stretch, _)| {
            let overlaps = stretch.start < range.end && stretch.end > range.start;
            overlaps || (stretch.is_empty() && (range.start..=range.end).contains(&stretch.start))
        })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.append_part(other, 0..other.text.len());
    }

    fn append_part(&mut self, other: &Self, part: Range<usize>) {
        let base = self.text.len();
        let moved = |at: usize| base + at.clamp(part.start, part.end) - part.start;
        self.runs.push((base, other.rest_of_run(part.start)));
        let first = other.runs.partition_point(|(at, _)| *at <= part.start);
        let inside = other.runs[first..].iter().take_while(|(at, _)| *at < part.end);
        self.runs.extend(inside.map(|&(at, span)| (moved(at), span)));
        let holes = other.holes_in(part.clone());
        self.holes.extend(
            holes.map(|(hole, placeholder)| {
                (moved(hole.start)..moved(hole.end), placeholder.clone())
            }),
        );
        for (stretch, placeholder) in other.influences_in(part.clone()) {
            self.influences.push((moved(stretch.start)..moved(stretch.end), placeholder.clone()));
        }
        self.text.push_str(&other.text[part]);
    }

    fn rest_of_run(&self, at: usize) -> Span {
        let runs_before = &self.runs[..self.runs.partition_point(|(start, _)| *start <= at)];
        let (start, span) = runs_before.last().copied().unwrap_or_default();
        Span { start: (span.start + (at - start) as u32).min(span.end), ..span }
    }

    /// Where `range` of the text stands in the user's files.
    pub(super) fn span(&self, range: Range<usize>) -> Span {
        if let [(0, whole)] = self.runs[..] {
            let at = |offset: usize| (whole.start + offset as u32).min(whole.end);
            return Span { file: whole.file, start: at(range.start), end: at(range.end) };
        }
        let first = self.rest_of_run(range.start);
        let last = self.rest_of_run(range.end.saturating_sub(1));
        let in_order = last.file == first.file && last.start >= first.start;
        Span { end: if in_order { (last.start + 1).min(last.end) } else { first.end }, ..first }
    }

    /// The holes that overlap `range`. An empty one counts when it touches it.
    pub(super) fn holes_in(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = &(Range<usize>, Placeholder)> {
        let start = range.start;
        let end = range.end;
        let first = self.holes.partition_point(|(hole, _)| hole.end < start);
        let near = self.holes[first..].iter().take_while(move |(hole, _)| hole.start <= end);
        near.filter(move |(hole, _)| hole.is_empty() || (hole.start < end && hole.end > start))
    }

    pub(super) fn placeholders_in(&self, range: Range<usize>) -> Box<[Placeholder]> {
        if self.holes.is_empty() && self.influences.is_empty() {
            return Box::default();
        }
        let mut found = Vec::new();
        for (_, placeholder) in self.holes_in(range.clone()).chain(self.influences_in(range)) {
            placeholder.insert_into(&mut found);
        }
        found.into()
    }

    /// The text with each of the ascending `ranges` replaced.
    pub(super) fn replaced<E>(
        &self,
        ranges: impl Iterator<Item = Range<usize>>,
        mut replacement: impl FnMut(Range<usize>) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let mut result = Self::default();
        let mut done = 0;
        for range in ranges {
            result.append_part(self, done..range.start);
            done = range.end;
            result.append(&replacement(range)?);
        }
        result.append_part(self, done..self.text.len());
        Ok(result)
    }

    /// The text with each `${name}` replaced as `resolve` says.
    pub(super) fn expanded<E>(
        &self,
        mut resolve: impl FnMut(&str, Span) -> Result<Replacement, E>,
    ) -> Result<Self, E> {
        let written_out = |range: &Range<usize>| {
            self.holes_in(range.clone()).all(|(_, hole)| hole.filling.is_some())
        };
        self.replaced(references(&self.text).filter(written_out), |range| {
            let span = self.span(range.clone());
            Ok(match resolve(reference_name(&self.text[range]), span)? {
                Replacement::Placeholder(placeholder) => Self::placeholder(placeholder, span),
                Replacement::Literal(text) => Self::at(text, span),
            })
        })
    }

    pub(super) fn into_node(self, span: Span) -> Node {
        let placeholders = self.placeholders_in(0..self.text.len());
        Node { kind: NodeKind::String(self.text.into()), span, placeholders }
    }
}

/// Each character of a string literal with its offset; `None` stands for a numeric escape.
fn written_characters(written: &str, escaped: bool) -> impl Iterator<Item = (usize, Option<char>)> {
    let mut characters = written.char_indices();
    std::iter::from_fn(move || {
        let (at, c) = characters.next()?;
        if !escaped || c != '\\' {
            return Some((at, Some(c)));
        }
        Some(match characters.next()?.1 {
            'n' | 'r' | 't' => (at, Some(' ')),
            'u' => {
                let digits: String = characters.by_ref().take(4).map(|(_, digit)| digit).collect();
                match u32::from_str_radix(&digits, 16) {
                    Ok(0xd800..0xdc00) => (at, None),
                    code => (at, code.ok().and_then(char::from_u32).or(Some(' '))),
                }
            }
            other => (at, Some(other)),
        })
    })
}

const DYNAMIC_REFERENCE: &str = "{{resolve:";

/// Where `text` holds a `${...}` or one of CloudFormation's `{{resolve:...}}`.
pub(super) fn references(text: &str) -> impl Iterator<Item = Range<usize>> {
    const LONGEST: usize = 1000;
    let find = |opening: &'static str| memchr::memmem::find_iter(text.as_bytes(), opening);
    // `${"key": value}` is JSONata's grouping, not a name.
    let names = find("${").filter(|at| text[at + 2..].trim_start().starts_with(is_name_start));
    let mut starts: Vec<usize> = names.chain(find(DYNAMIC_REFERENCE)).collect();
    starts.sort_unstable();
    let mut done = 0;
    starts.into_iter().filter_map(move |start| {
        let mut depth = 0;
        let mut ahead = text[start..].bytes().take(LONGEST).take_while(|_| start >= done);
        let length = ahead.position(|byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            byte == b'}' && depth == 0
        })?;
        // A line may break around a name, but not inside it.
        if text[start + 2..start + length].trim().contains('\n') {
            return None;
        }
        done = start + length + 1;
        Some(start..done)
    })
}

fn is_name_start(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '!')
}

pub(super) fn reference_name(reference: &str) -> &str {
    let inner = if reference.starts_with(DYNAMIC_REFERENCE) {
        reference.len() - 2
    } else {
        reference.len() - 1
    };
    reference[2..inner].trim()
}
