//! A buffer's text in the data pane, while it is edited or does not parse.

use std::ops::Range;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthChar;

use super::style::{Panel, span};
use super::viewport::keep_in_view;
use crate::explain::line::Emphasis;
use crate::text::is_invisible;
use crate::tui::session::{Editor, TextPosition};

/// Scrolls `offset` to the cursor or else to `error`, the position of a syntax error.
pub(super) fn lay_out(
    editor: &Editor,
    offset: &mut TextPosition,
    is_editing: bool,
    error: Option<TextPosition>,
    mut panel: Panel,
) -> Panel {
    let gutter = measure_gutter(editor);
    let height = usize::from(panel.inner().height);
    let columns = usize::from(panel.inner().width).saturating_sub(gutter);
    scroll_to(
        editor,
        offset,
        if is_editing { Some(editor.cursor()) } else { error },
        height,
        columns,
    );
    let (first_row, first_column) = *offset;
    let selection = editor.selection().filter(|_| is_editing);
    let error_range = error.map(|(row, column)| (row, column)..(row, column + 1));
    let marks = [
        selection.zip(Some(Style::new().reversed())),
        error_range.zip(Some(Style::new().red().reversed())),
    ];
    for (row, text) in editor.lines().iter().enumerate().skip(first_row).take(height) {
        let has_error = error.is_some_and(|error| error.0 == row);
        let emphasis = if has_error { Emphasis::Bad } else { Emphasis::Faint };
        let mut line = Line::from(span(emphasis, &format!("{:>1$} ", row + 1, gutter - 1)));
        line.extend(highlight_line(text, row, first_column..first_column + columns, &marks));
        panel.lines.push(line);
    }
    if is_editing && height > 0 && columns > 0 {
        let (row, column) = editor.cursor();
        let preceding = editor.lines()[row].chars().take(column).skip(first_column);
        let width: usize = preceding.map(measure_char).sum();
        panel.cursor = Some((gutter + width, row.saturating_sub(first_row)));
    }
    panel.with_overflow(first_row, height, editor.lines().len())
}

pub(super) fn measure_gutter(editor: &Editor) -> usize {
    editor.lines().len().to_string().len() + 1
}

/// What stands on screen for a character: nothing that a terminal would act on, and nothing unseen.
fn to_visible_char(c: char) -> char {
    match c {
        '\t' => ' ',
        c if is_invisible(c) => '\u{fffd}',
        c => c,
    }
}

pub(super) fn measure_char(c: char) -> usize {
    to_visible_char(c).width().unwrap_or(1)
}

fn scroll_to(
    editor: &Editor,
    offset: &mut TextPosition,
    target: Option<TextPosition>,
    height: usize,
    columns: usize,
) {
    let total = editor.lines().len();
    offset.0 = offset.0.min(total.saturating_sub(height));
    let Some((row, column)) = target.filter(|(row, _)| *row < total) else { return };
    keep_in_view(&mut offset.0, row, height, total);
    let line = &editor.lines()[row];
    let before = &line[..line.char_indices().nth(column).map_or(line.len(), |(at, _)| at)];
    let mut used = 0;
    let fitting = before.chars().rev().take_while(|&c| {
        used += measure_char(c);
        used + 1 < columns
    });
    offset.1 = column.saturating_sub(fitting.count());
}

/// The bytes and the style of each token. No JSON token spans lines, so each line is scanned alone.
fn scan_tokens(line: &str) -> impl Iterator<Item = (Range<usize>, Style)> {
    let mut scanner = Scanner::new(line, &ScannerOptions::default());
    std::iter::from_fn(move || {
        let token = scanner.scan().ok()??;
        let style = match token {
            Token::String(_) if line.get(scanner.token_end()..)?.trim_start().starts_with(':') => {
                Style::new().cyan()
            }
            Token::String(_) => Style::new().green(),
            Token::Number(_) | Token::Boolean(_) | Token::Null => Style::new().magenta(),
            _ => Style::new(),
        };
        Some((scanner.token_start()..scanner.token_end(), style))
    })
}

fn highlight_line(
    line: &str,
    row: usize,
    columns: Range<usize>,
    marks: &[Option<(Range<TextPosition>, Style)>],
) -> Vec<Span<'static>> {
    let mut tokens = scan_tokens(line).peekable();
    let mut spans: Vec<Span<'static>> = Vec::new();
    // One cell past the end can carry the mark of an error.
    for (column, (at, c)) in line
        .char_indices()
        .chain([(line.len(), ' ')])
        .enumerate()
        .take(columns.end)
        .skip(columns.start)
    {
        while tokens.next_if(|(bytes, _)| bytes.end <= at).is_some() {}
        let token_style = tokens
            .peek()
            .filter(|(bytes, _)| bytes.start <= at)
            .map(|(_, style)| *style)
            .unwrap_or_default();
        let style = marks
            .iter()
            .flatten()
            .filter(|(range, _)| range.contains(&(row, column)))
            .fold(token_style, |style, (_, mark)| style.patch(*mark));
        match spans.last_mut().filter(|last| last.style == style) {
            Some(last) => last.content.to_mut().push(to_visible_char(c)),
            None => spans.push(Span::styled(to_visible_char(c).to_string(), style)),
        }
    }
    spans
}
