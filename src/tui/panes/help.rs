//! The help overlay: the keys of the pane in focus, the general keys, and the marks.

use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Padding;
use unicode_width::UnicodeWidthStr;

use super::style::{Panel, span};
use crate::explain::line::Emphasis;
use crate::text::pad_to_width;
use crate::tui::keys::{BINDINGS, Context, HelpSection};
use crate::tui::session::Session;

/// Keys or a mark, and the description.
type Entry = (String, &'static str);

const RULE_MARKS: [(&str, &str); 4] = [
    ("$.a? = 1", "And[IsPresent, test]"),
    ("· (true)", "Result of a skipped test"),
    ("? unknown", "Reads an unsupplied value"),
    ("⚑", "`check` has a finding"),
];

const STEP_MARK: (&str, &str) = ("← in Steps", "Made or lost the value");

#[derive(Default)]
pub(crate) struct HelpPane {
    /// Nonzero only on a screen smaller than 80×24.
    offset: usize,
}

impl HelpPane {
    pub(super) fn scroll_by(&mut self, distance: isize) {
        self.offset = self.offset.saturating_add_signed(distance);
    }

    pub(super) fn lay_out(&mut self, session: &Session, section: HelpSection, area: Rect) -> Panel {
        let (context, title) = match section {
            HelpSection::Groups => (Context::Overview, " Keys of the overview "),
            HelpSection::Why => (Context::Browsing, " Keys of the Why pane "),
            HelpSection::Data => (Context::Browsing, " Keys of the data pane "),
            _ => (Context::Browsing, " Keys of the Rules pane "),
        };
        let panel = Panel::new(area, title, true).with_padding(Padding::left(1));
        let width = usize::from(panel.inner().width);
        let mut lines = format_grid(&list_keys(context, section), 2, width);
        let mut add_section = |heading, entries: &[Entry], max_column_count| {
            lines.extend([Line::default(), span(Emphasis::Strong, heading).into()]);
            lines.extend(format_grid(entries, max_column_count, width));
        };
        if section == HelpSection::Data {
            let heading = "While editing; paste and the readline keys also work";
            add_section(heading, &list_keys(Context::Editing, HelpSection::Editor), 2);
        }
        let mut general_keys = list_keys(context, HelpSection::General);
        // Keys of similar width share a column.
        general_keys.sort_by_key(|(keys, _)| keys.width());
        add_section("General", &general_keys, 3);
        if section == HelpSection::Rules && session.trace().is_some() {
            let marks = RULE_MARKS.into_iter().chain(session.execution().map(|_| STEP_MARK));
            add_section("Marks", &Vec::from_iter(marks.map(|(mark, text)| (mark.into(), text))), 2);
        }
        panel.with_scrolled_lines(lines, &mut self.offset)
    }
}

fn list_keys(context: Context, section: HelpSection) -> Vec<Entry> {
    let bindings = BINDINGS.iter().filter(|binding| binding.context == context);
    let entries = bindings.filter_map(|binding| {
        let (_, text) = binding.help.iter().find(|(other, _)| *other == section)?;
        let keys: Vec<_> = binding.keys.iter().map(|(key, _)| *key).collect();
        Some((keys.join(" "), *text))
    });
    entries.collect()
}

/// Arranges `entries` in column-major order, in the fewest rows that fit `width`.
fn format_grid(entries: &[Entry], max_column_count: usize, width: usize) -> Vec<Line<'static>> {
    let format_rows = |row_count| {
        let mut lines = vec![Line::default(); row_count];
        for column in entries.chunks(row_count) {
            let start = lines.iter().map(Line::width).max().filter(|&end| end > 0);
            let start = start.map_or(0, |end| end + 2);
            let keys_width = column.iter().map(|(keys, _)| keys.width()).max().unwrap_or(0);
            for (line, (keys, text)) in lines.iter_mut().zip(column) {
                line.push_span(" ".repeat(start - line.width()));
                line.push_span(span(Emphasis::Accent, &pad_to_width(keys, keys_width + 2)));
                line.push_span(*text);
            }
        }
        lines
    };
    (entries.len().div_ceil(max_column_count)..entries.len())
        .map(format_rows)
        .find(|lines| lines.iter().all(|line| line.width() <= width))
        .unwrap_or_else(|| format_rows(entries.len()))
}
