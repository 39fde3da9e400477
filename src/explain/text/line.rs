//! Styled text that is independent of the front end.

use unicode_width::UnicodeWidthStr;

use crate::text::printable;

/// The semantic style of a span of text. Each front end maps it to a colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Emphasis {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Doubtful,
    Accent,
}

/// One line of output.
pub type Line = Vec<(Emphasis, String)>;

/// Returns the number of terminal columns that `line` occupies.
pub fn measure_width(line: &Line) -> usize {
    line.iter().map(|(_, text)| printable(text).width()).sum()
}

/// Joins `lines` without their emphasis, with a line feed after each.
pub fn to_plain_text(lines: &[Line]) -> String {
    let format_line =
        |line: &Line| line.iter().map(|(_, text)| printable(text)).collect::<String>();
    lines.iter().map(|line| format_line(line) + "\n").collect()
}
