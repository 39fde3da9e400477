//! Lays out a summary for one screen, in full, or as Markdown.

use textwrap::{Options, WordSplitter};

use crate::explain::markdown::{format_code_block, format_code_span};
use crate::explain::text::annotation::{Annotation, format_annotations, note};
use crate::explain::text::line::{Emphasis, Line, measure_width};
use crate::text::{format_count, format_list, printable};

pub(super) const COLUMNS: usize = 80;

/// One row of 24 is left for the prompt.
const ROWS: usize = 23;

const MAX_SCREEN_VALUES: usize = 6;

/// The sections of a summary, before layout.
pub struct SummaryPage {
    /// Holds no text of the user's.
    pub(super) title: String,
    pub heading: Line,
    pub groups: Vec<GroupBlock>,
    /// The number of final `groups` that are new values.
    pub(super) new_value_count: usize,
    /// Every value that reaches a Default. Only the complete forms have these lines.
    pub(super) default_values: Vec<Line>,
    /// One block for each Choice, most relevant first.
    pub(super) choices: Vec<Vec<Line>>,
    pub notes: Vec<Annotation>,
}

/// The text of one group.
pub struct GroupBlock {
    pub count: usize,
    /// Holds no text of the user's.
    pub label: &'static str,
    pub emphasis: Emphasis,
    pub headline: String,
    /// The headline with abbreviated state names, and with a value that the whole group shares.
    pub(super) short_headline: String,
    pub details: Vec<String>,
    /// One row for each distinct set of deciding values.
    pub values: Vec<String>,
    /// The histogram and the time range.
    pub timing: Option<Line>,
    /// The command that opens one execution, or else its name.
    pub command: String,
}

/// How much of a group is shown, in ascending order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DetailLevel {
    Headline,
    Timing,
    Full { max_values: usize },
}

impl GroupBlock {
    /// The details, the first `max_values` values, and the number of the other values.
    pub fn list_details(&self, max_values: usize) -> impl Iterator<Item = (Emphasis, String)> {
        let texts = self.details.iter().chain(self.values.iter().take(max_values));
        let omitted_count = self.values.len().saturating_sub(max_values);
        let omitted = (omitted_count > 0).then(|| {
            (Emphasis::Faint, format!("and {}", format_count(omitted_count, "more value")))
        });
        texts.map(|text| (Emphasis::Plain, text.clone())).chain(omitted)
    }

    /// With `digit_count` columns for the count.
    fn format_lines(&self, digit_count: usize, level: DetailLevel) -> Vec<Line> {
        let indent = " ".repeat(digit_count + 2);
        let options =
            Options::new(COLUMNS - indent.len()).word_splitter(WordSplitter::NoHyphenation);
        let wrap = |text: &str, emphasis| -> Vec<Line> {
            let text = printable(text);
            let rows = textwrap::wrap(&text, &options);
            rows.iter()
                .map(|row| vec![(emphasis, indent.clone()), (emphasis, row.to_string())])
                .collect()
        };
        let is_full = level > DetailLevel::Timing;
        let headline = if is_full { &self.headline } else { &self.short_headline };
        let mut lines = wrap(headline, Emphasis::Strong);
        lines[0][0] = (self.emphasis, format!("{:digit_count$}  ", self.count));
        if let DetailLevel::Full { max_values } = level {
            let details = self.list_details(max_values);
            lines.extend(details.flat_map(|(emphasis, text)| wrap(&text, emphasis)));
        }
        let timing = self.timing.clone().filter(|_| level >= DetailLevel::Timing);
        let command = is_full.then(|| vec![(Emphasis::Faint, self.command.clone())]);
        let unwrapped = timing.into_iter().chain(command);
        lines
            .extend(unwrapped.map(|line| [vec![(Emphasis::Plain, indent.clone())], line].concat()));
        lines
    }

    fn format_table_row(&self) -> String {
        // In a table, a pipe ends the cell even inside a code span.
        let headline = format_code_span(&self.headline).replace('|', "\\|");
        format!("| {} | {} | {headline} |\n", self.count, self.label)
    }
}

/// The rows that `lines` occupy in a terminal, which wraps long ones.
fn count_rows(lines: &[Line]) -> usize {
    lines.iter().map(|line| measure_width(line).div_ceil(COLUMNS).max(1)).sum()
}

impl SummaryPage {
    fn count_digits(&self) -> usize {
        self.groups.iter().map(|group| group.count.to_string().len()).max().unwrap_or(0)
    }

    fn join_sections(&self, sections: impl IntoIterator<Item = Vec<Line>>) -> Vec<Line> {
        let sections = sections.into_iter().filter(|section| !section.is_empty());
        let body = sections.flat_map(|section| [Line::new()].into_iter().chain(section));
        [self.heading.clone()].into_iter().chain(body).collect()
    }

    fn format_full_groups(&self) -> Vec<Line> {
        let (digit_count, level) =
            (self.count_digits(), DetailLevel::Full { max_values: usize::MAX });
        let groups = self.groups.iter().map(|group| group.format_lines(digit_count, level));
        groups.collect::<Vec<_>>().join(&Line::new())
    }

    /// Every group, value and Choice.
    pub fn format_all(&self) -> Vec<Line> {
        let (choices, values) = (self.choices.concat(), self.default_values.clone());
        self.join_sections([
            self.format_full_groups(),
            choices,
            values,
            format_annotations(&self.notes, 0),
        ])
    }

    /// The groups that fit `row_count` rows, each with its level of detail. Every group gets its
    /// headline and its dates before the Choices get any row, or a later group its details.
    fn allocate_rows(&self, row_count: usize) -> Vec<(&GroupBlock, DetailLevel)> {
        const RESERVED_CHOICE_ROWS: usize = 5;
        const RESERVED_NEW_VALUES: usize = 3;
        let digit_count = self.count_digits();
        let measure =
            |group: &GroupBlock, level| count_rows(&group.format_lines(digit_count, level));
        let (causes, new_values) = self.groups.split_at(self.groups.len() - self.new_value_count);
        let mut used_rows = 0;
        let mut fits = |group: &&GroupBlock| {
            let total_rows = used_rows + measure(group, DetailLevel::Headline);
            let fits = used_rows == 0 || total_rows <= row_count;
            used_rows = if fits { total_rows } else { used_rows };
            fits
        };
        let new_values =
            Vec::from_iter(new_values.iter().take(RESERVED_NEW_VALUES).take_while(&mut fits));
        let groups = causes.iter().take_while(&mut fits).chain(new_values);
        let mut groups = Vec::from_iter(groups.map(|group| (group, DetailLevel::Headline)));
        let choice_rows = count_rows(&self.choices.concat()).min(RESERVED_CHOICE_ROWS);
        for (group_count, level, reserved_rows) in [
            (1, DetailLevel::Full { max_values: 2 }, 0),
            (usize::MAX, DetailLevel::Timing, 0),
            (usize::MAX, DetailLevel::Full { max_values: 2 }, choice_rows),
            (usize::MAX, DetailLevel::Full { max_values: MAX_SCREEN_VALUES }, choice_rows),
        ] {
            let pending = groups
                .iter_mut()
                .take(group_count)
                .filter(|(_, current_level)| *current_level < level);
            for (group, current_level) in pending {
                let total_rows = used_rows + measure(group, level) - measure(group, *current_level);
                if total_rows + reserved_rows <= row_count {
                    (used_rows, *current_level) = (total_rows, level);
                }
            }
        }
        groups
    }

    /// Fits 80×24 by abridging the smaller groups and omitting the less relevant Choices. A note
    /// then names `option`, which shows them.
    pub fn format_screen(&self, option: &str) -> Vec<Line> {
        const MAX_NOTE_ROWS: usize = 6;
        let full = self.join_sections([
            self.format_full_groups(),
            self.choices.concat(),
            format_annotations(&self.notes, 0),
        ]);
        if count_rows(&full) <= ROWS {
            return full;
        }
        let mut notes = format_annotations(&self.notes, 0);
        while notes.len() > 1 && count_rows(&notes) > MAX_NOTE_ROWS {
            notes.pop();
        }
        let has_all_notes = notes.len() == self.notes.len();
        // Each section follows a blank line, and the last note takes one row.
        let fixed_rows = count_rows(std::slice::from_ref(&self.heading)) + count_rows(&notes) + 4;
        let free_rows = ROWS.saturating_sub(fixed_rows);
        let (allocation, digit_count) = (self.allocate_rows(free_rows), self.count_digits());
        let groups =
            allocation.iter().flat_map(|(group, level)| group.format_lines(digit_count, *level));
        let groups = Vec::from_iter(groups);
        let (mut choices, mut choice_count) = (Vec::new(), 0);
        for block in &self.choices {
            if count_rows(&groups) + count_rows(&choices) + count_rows(block) <= free_rows {
                choices.extend_from_slice(block);
                choice_count += 1;
            }
        }
        let is_abridged = (allocation.iter())
            .any(|(group, level)| *level < DetailLevel::Full { max_values: group.values.len() });
        let omitted = [
            (self.groups.len() - allocation.len(), "more group"),
            (self.choices.len() - choice_count, "more Choice state"),
        ];
        let omitted = omitted.iter().filter(|(count, _)| *count > 0);
        let omitted: Vec<_> = omitted.map(|(count, noun)| format_count(*count, noun)).collect();
        if !omitted.is_empty() {
            let parts = is_abridged.then(|| "details".to_owned()).into_iter().chain(omitted);
            notes.push(note(format!("{option} shows {}", format_list(parts))).to_line(0));
        } else if is_abridged || !has_all_notes {
            notes.push(note(format!("{option} shows everything in full")).to_line(0));
        }
        self.join_sections([groups, choices, notes])
    }

    /// Markdown, with the user's text only in code. Given the `option` that shows
    /// everything, it is abridged for a comment on a pull request.
    pub fn format_markdown(&self, option: Option<&str>) -> String {
        let limit = if option.is_none() { usize::MAX } else { 20 };
        let heading = format_code_block("text", std::slice::from_ref(&self.heading));
        let mut blocks = vec![format!("## {}\n", self.title), heading];
        if !self.groups.is_empty() {
            let rows = self.groups.iter().take(limit).map(GroupBlock::format_table_row);
            let header = "| Executions | Kind | Cause |\n|--:|---|---|\n";
            blocks.push(header.to_owned() + &String::from_iter(rows));
        }
        for group in self.groups.iter().take(limit) {
            let level = DetailLevel::Full { max_values: limit };
            let lines = group.format_lines(self.count_digits(), level);
            let count = format_count(group.count, "execution");
            blocks.push(format!(
                "### {}: {count}\n\n{}",
                group.label,
                format_code_block("text", &lines)
            ));
        }
        let choices: Vec<_> = self.choices.iter().take(limit).flatten().cloned().collect();
        let values = option.map_or_else(|| self.default_values.clone(), |_| Vec::new());
        for (heading, lines) in [
            ("Branches", choices),
            ("Values that reach Default", values),
            ("Notes", format_annotations(&self.notes, 0)),
        ] {
            if !lines.is_empty() {
                blocks.push(format!("### {heading}\n\n{}", format_code_block("text", &lines)));
            }
        }
        if let Some(option) = option.filter(|_| self.groups.len().max(self.choices.len()) > limit) {
            blocks.push(format!(
                "Each list stops after {limit} entries; `{option}` shows the rest.\n"
            ));
        }
        blocks.join("\n")
    }
}
