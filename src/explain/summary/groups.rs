//! The parts that groups of causes and groups of changes share.

use chrono::Datelike;

use super::layout::GroupBlock;
use crate::analysis::summary::{Group, ObservedValue, Population, ReadValue};
use crate::definition::timestamp::Instant;
use crate::execution::get_execution_name;
use crate::explain::text::annotation::{Annotation, note};
use crate::explain::text::line::{Emphasis, Line};
use crate::explain::text::value::format_brief;
use crate::text::format_count;

pub(super) fn format_value(value: &ObservedValue) -> String {
    match value {
        ObservedValue::Present(value) => format_brief(value),
        ObservedValue::Absent => "absent".to_owned(),
        ObservedValue::Large => "a large value".to_owned(),
        ObservedValue::Unknown => "unknown".to_owned(),
    }
}

/// As in `$.tier is "silver" (was "gold"), $.total is 5`.
pub fn describe_reads(reads: &[&ReadValue]) -> String {
    let describe = |ReadValue { path, value, old_value }: &&ReadValue| {
        let old = old_value.as_ref().map_or_default(|old| format!(" (was {})", format_value(old)));
        format!("{path} is {}{old}", format_value(value))
    };
    reads.iter().map(describe).collect::<Vec<_>>().join(", ")
}

pub(super) fn format_time(time: Instant) -> String {
    time.format("%a %-d %b %H:%MZ").to_string()
}

/// One cell for each bin of [`Group::count_by_time`]; a dot for an empty bin.
fn format_histogram(counts: &[usize]) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let max_count = counts.iter().copied().max().unwrap_or(0).max(1);
    counts.iter().map(|count| BARS[(count * 8).div_ceil(max_count)]).collect()
}

/// As in `2000 executions, 2 Mar to 8 Mar 2026`.
pub(super) fn describe_population(population: &Population) -> String {
    let count = format_count(population.count_executions(), "execution");
    let Some((first, last)) = population.time_range else { return count };
    let last_date = last.format("%-d %b %Y");
    match first.year() == last.year() {
        true if first.ordinal() == last.ordinal() => format!("{count} on {last_date}"),
        true => format!("{count}, {} to {last_date}", first.format("%-d %b")),
        false => format!("{count}, {} to {last_date}", first.format("%-d %b %Y")),
    }
}

/// `None` if the selection excludes no execution.
pub fn describe_exclusion(excluded_count: usize) -> Option<Annotation> {
    let count = format_count(excluded_count, "other execution");
    (excluded_count > 0).then(|| note(format!("the selection excludes {count}")))
}

/// `parts`, each with its emphasis, after `subject` and a colon.
pub fn format_heading(
    subject: String,
    parts: impl IntoIterator<Item = (Emphasis, String)>,
) -> Line {
    let mut line = vec![(Emphasis::Strong, subject)];
    for (index, part) in parts.into_iter().enumerate() {
        line.extend([(Emphasis::Plain, if index == 0 { ": " } else { ", " }.to_owned()), part]);
    }
    line
}

/// The range of each path that [`Group::partition_by_values`] ignores.
fn describe_varying_reads<K, L>(group: &Group<K, L>, partitioned: &[&str]) -> Vec<String> {
    let paths =
        group.list_distinct_reads().into_iter().filter(|(path, _)| !partitioned.contains(path));
    let describe = paths.map(|(path, reads)| {
        let numbers: Option<Vec<_>> = reads
            .iter()
            .map(|read| read.value.as_value().filter(|value| value.is_number()))
            .collect();
        let mut numbers = numbers.unwrap_or_default();
        numbers.sort_by(|left, right| {
            left.as_f64().unwrap_or_default().total_cmp(&right.as_f64().unwrap_or_default())
        });
        match numbers[..] {
            [min, .., max] => format!("{path} is from {min} to {max}"),
            _ => format!(
                "{path} has {} values, such as {}",
                reads.len(),
                format_value(&reads[0].value)
            ),
        }
    });
    describe.collect()
}

impl GroupBlock {
    /// Adds the deciding values of `group`, with an execution for each.
    pub(super) fn add_values<K, L: AsRef<str>>(&mut self, group: &Group<K, L>) {
        let parts = group.partition_by_values();
        let reads = parts.iter().flat_map(|(reads, _)| reads);
        let mut partitioned: Vec<&str> = reads.map(|read| &*read.path).collect();
        partitioned.sort_unstable();
        partitioned.dedup();
        self.details.extend(describe_varying_reads(group, &partitioned));
        match &parts[..] {
            [(reads, _)] if reads.is_empty() => {}
            [(reads, _)] => {
                self.short_headline += &format!(": {}", describe_reads(reads));
                self.details.insert(0, describe_reads(reads));
            }
            _ => self.values.extend(parts.iter().map(|(reads, members)| {
                let reads =
                    if reads.is_empty() { "other values".into() } else { describe_reads(reads) };
                let name = get_execution_name(members[0].locator.as_ref());
                format!("{} where {reads}, as in {name}", members.len())
            })),
        }
    }

    /// A block with the count, the times and the command, which opens the first member.
    pub(super) fn new<K, L: AsRef<str>>(
        (emphasis, label): (Emphasis, &'static str),
        headline: String,
        group: &Group<K, L>,
        population: &Population,
        format_command: &dyn Fn(&L) -> Option<String>,
    ) -> Self {
        let timing = group.get_time_range().map(|(first, last)| {
            let range = match first == last {
                true => format!("seen {}", format_time(first)),
                false => format!("first seen {}, last {}", format_time(first), format_time(last)),
            };
            let histogram = format_histogram(&group.count_by_time(population));
            let separator = if histogram.is_empty() { "" } else { "  " };
            vec![(emphasis, histogram), (Emphasis::Plain, format!("{separator}{range}"))]
        });
        let example = &group.members[0].locator;
        let command =
            format_command(example).unwrap_or_else(|| format!("as in {}", example.as_ref()));
        let block = Self::from_headline(group.members.len(), emphasis, headline);
        Self { label, timing, command, ..block }
    }

    /// A block with no details.
    pub fn from_headline(count: usize, emphasis: Emphasis, headline: String) -> Self {
        Self {
            count,
            label: "",
            emphasis,
            short_headline: headline.clone(),
            headline,
            details: Vec::new(),
            values: Vec::new(),
            timing: None,
            command: String::new(),
        }
    }
}
