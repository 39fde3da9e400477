//! Colours, frames and text fitting. Only the terminal's own palette is used, on its own
//! background, and never blue or yellow, so that light and dark themes both read well.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding};
use unicode_width::UnicodeWidthStr;

use crate::explain::Annotation;
use crate::explain::line::Emphasis;
use crate::text::{pad_to_width, printable, shorten};

/// Longer text is cut before it is wrapped.
const MAX_TEXT_COLUMNS: usize = 4_000;

pub(super) fn style(emphasis: Emphasis) -> Style {
    match emphasis {
        Emphasis::Plain => Style::new(),
        Emphasis::Strong => Style::new().bold(),
        Emphasis::Faint => Style::new().dim(),
        Emphasis::Good => Style::new().green().bold(),
        Emphasis::Bad => Style::new().red().bold(),
        Emphasis::Doubtful => Style::new().magenta().bold(),
        Emphasis::Accent => Style::new().cyan(),
    }
}

pub(super) fn span(emphasis: Emphasis, text: &str) -> Span<'static> {
    Span::styled(printable(text).into_owned(), style(emphasis))
}

/// `text` made safe, then cut or padded to exactly `columns`.
pub(super) fn fit_to_width(text: &str, columns: usize) -> String {
    let safe = printable(text);
    pad_to_width(&shorten(&safe, columns), columns)
}

/// `text` within `columns`. Its end is kept, since that distinguishes names and holds the value.
pub(super) fn elide_middle(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text.into_owned();
    }
    let starts = text.char_indices().rev().map(|(index, _)| index);
    let start = starts.take_while(|&index| text[index..].width() <= columns * 2 / 3).last();
    let suffix = &text[start.unwrap_or(text.len())..];
    format!("{}{suffix}", shorten(&text, columns - suffix.width()))
}

pub(super) fn line(pieces: &crate::explain::line::Line, columns: usize) -> Line<'static> {
    let mut width = columns;
    let spans = pieces.iter().map(|(emphasis, text)| {
        let piece = Span::styled(shorten(&printable(text), width).into_owned(), style(*emphasis));
        width = width.saturating_sub(piece.width());
        piece
    });
    Line::from(spans.collect::<Vec<_>>())
}

/// An annotation broken into lines that hang under its label and keep its indent.
pub(super) fn wrap_annotation(annotation: &Annotation, columns: usize) -> Vec<Line<'static>> {
    let label = annotation.kind.get_label();
    let emphasis = annotation.kind.emphasis();
    let text = printable(&shorten(&annotation.text, MAX_TEXT_COLUMNS)).into_owned();
    let indent = &text[..text.len() - text.trim_start_matches(' ').len()];
    let options = textwrap::Options::new(columns.saturating_sub(label.len()).max(1))
        .subsequent_indent(indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let lines = textwrap::wrap(&text, options).into_iter().enumerate().map(|(index, text)| {
        let lead =
            if index == 0 { span(emphasis, label) } else { Span::raw(" ".repeat(label.len())) };
        Line::from(vec![lead, Span::raw(text.into_owned())])
    });
    lines.collect()
}

/// `pieces` broken into lines of `columns`, of which all but the first are indented.
pub(super) fn wrap_line(pieces: &crate::explain::line::Line, columns: usize) -> Vec<Line<'static>> {
    const INDENT: &str = "    ";
    let spans: Vec<Span<'static>> = pieces
        .iter()
        .map(|(emphasis, text)| span(*emphasis, &shorten(text, MAX_TEXT_COLUMNS)))
        .collect();
    let text: String = spans.iter().map(|span| &*span.content).collect();
    let options = textwrap::Options::new(columns.max(1))
        .subsequent_indent(INDENT)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut line_end = 0;
    let style_line = |(index, line): (usize, std::borrow::Cow<'_, str>)| {
        let indent = if index == 0 { "" } else { INDENT };
        let content = line.strip_prefix(indent).unwrap_or(&line);
        let line_start = line_end + text[line_end..].find(content).unwrap_or(0);
        line_end = (line_start + content.len()).min(text.len());
        let mut span_end = 0;
        let parts = spans.iter().filter_map(|span| {
            let span_start = span_end;
            span_end += span.content.len();
            let part = text.get(span_start.max(line_start)..span_end.min(line_end))?;
            Some(Span::styled(part.to_owned(), span.style))
        });
        std::iter::once(Span::raw(indent)).chain(parts).collect()
    };
    textwrap::wrap(&text, options).into_iter().enumerate().map(style_line).collect()
}

/// `text` in lines of `columns`, the last of which is cut if there are more than `max_lines`.
pub(super) fn wrap_text(text: &str, columns: usize, max_lines: usize) -> Vec<String> {
    if text.width() <= columns {
        return vec![text.to_owned()];
    }
    let options =
        textwrap::Options::new(columns.max(1)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = shorten(text, columns * (max_lines + 1));
    let mut lines: Vec<String> =
        textwrap::wrap(&text, options).into_iter().map(String::from).collect();
    if lines.len() > max_lines {
        let rest = lines.split_off(max_lines - 1).join(" ");
        lines.push(shorten(&rest, columns).into_owned());
    }
    lines
}

/// The first `max_count` of `lines`. If any is omitted, the last ends in an ellipsis within `columns`.
pub(super) fn truncate_lines(
    mut lines: Vec<Line<'static>>,
    max_count: usize,
    columns: usize,
) -> Vec<Line<'static>> {
    let is_truncated = lines.len() > max_count;
    lines.truncate(max_count);
    if let Some(line) = lines.last_mut().filter(|_| is_truncated)
        && let Some(last) = line.spans.pop()
    {
        let width = columns.saturating_sub(line.width());
        let text = shorten(&format!("{} …", last.content), width).into_owned();
        line.push_span(last.content(text));
    }
    lines
}

/// A pane after layout: everything that drawing it takes.
#[derive(Default)]
pub(crate) struct Panel {
    area: Rect,
    block: Block<'static>,
    pub lines: Vec<Line<'static>>,
    /// The terminal's cursor, relative to the inner area.
    pub cursor: Option<(usize, usize)>,
}

impl Panel {
    /// The focus shows in the weight of the border too, since colour may be off.
    pub(super) fn new(area: Rect, title: impl Into<Line<'static>>, has_focus: bool) -> Self {
        let (border, emphasis) = if has_focus {
            (BorderType::Thick, Emphasis::Accent)
        } else {
            (BorderType::Rounded, Emphasis::Faint)
        };
        let block = Block::bordered().border_type(border).border_style(style(emphasis));
        Self { area, block: block.title(title).title_style(Style::reset()), ..Self::default() }
    }

    pub(super) fn borderless(area: Rect, lines: Vec<Line<'static>>) -> Self {
        Self { area, lines, ..Self::default() }
    }

    pub(super) fn inner(&self) -> Rect {
        self.block.inner(self.area)
    }

    pub(super) fn with_padding(self, padding: Padding) -> Self {
        Self { block: self.block.padding(padding), ..self }
    }

    pub(super) fn with_caption(self, caption: &str) -> Self {
        if caption.is_empty() {
            return self;
        }
        Self {
            block: self.block.title_bottom(span(Emphasis::Faint, &format!(" {caption} "))),
            ..self
        }
    }

    /// Shows in the bottom border how many of `count` entries are above and below the visible ones.
    pub(super) fn with_overflow(self, offset: usize, visible_count: usize, count: usize) -> Self {
        let parts = [("↑", offset), ("↓", count.saturating_sub(offset + visible_count))].map(
            |(arrow, count)| {
                if count == 0 { String::new() } else { format!(" {arrow} {count} more ") }
            },
        );
        let overflow = Line::from(span(Emphasis::Faint, &parts.concat())).right_aligned();
        Self { block: self.block.title_bottom(overflow), ..self }
    }

    /// Shows `lines` from `offset`, which is clamped to their last page.
    pub(super) fn with_scrolled_lines(
        mut self,
        mut lines: Vec<Line<'static>>,
        offset: &mut usize,
    ) -> Self {
        let (height, count) = (self.inner().height.into(), lines.len());
        *offset = count.saturating_sub(height).min(*offset);
        self.lines = lines.split_off(*offset);
        self.with_overflow(*offset, height, count)
    }

    pub(super) fn draw(&self, frame: &mut Frame<'_>) {
        let inner = self.inner();
        frame.render_widget(Clear, self.area);
        frame.render_widget(&self.block, self.area);
        for (row, line) in inner.rows().zip(&self.lines) {
            frame.render_widget(line, row);
        }
        if let Some((column, row)) = self.cursor {
            frame.set_cursor_position((
                inner.x + column.min(inner.width.into()) as u16,
                inner.y + row as u16,
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::fact;

    #[test]
    fn a_wrapped_annotation_keeps_its_indent() {
        let lines: Vec<String> =
            wrap_annotation(&fact("  set $.size to 12"), 12).iter().map(Line::to_string).collect();
        assert_eq!(lines, ["  set $.size", "  to 12"]);
    }
}
