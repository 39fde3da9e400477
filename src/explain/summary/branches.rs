//! Renders how often a Choice takes each branch.

use std::cmp::Reverse;

use unicode_width::UnicodeWidthStr;

use super::groups::{format_time, format_value};
use crate::analysis::summary::{ChoiceCounts, DefaultValues, Member, OutcomeCounts};
use crate::definition::Choice;
use crate::eval::Outcome;
use crate::execution::get_execution_name;
use crate::explain::text::line::{Emphasis, Line};
use crate::lint::wording::format_branch;
use crate::text::{format_list, pad_to_width, printable, shorten};

/// As in `rule 2 → Express`, or `States.Runtime at rule 1`. `rule` is an index.
pub fn format_outcome(choice: &Choice, outcome: Outcome, rule: Option<u32>) -> (Emphasis, String) {
    match (outcome, rule) {
        (Outcome::Taken(branch), _) => (Emphasis::Accent, format_branch(choice, branch)),
        (Outcome::Failed(error), Some(rule)) => {
            (Emphasis::Bad, format!("{error} at rule {}", rule + 1))
        }
        (Outcome::Failed(error), None) => (Emphasis::Bad, error.to_owned()),
        (Outcome::Undecided, _) => (Emphasis::Doubtful, "undecided".to_owned()),
    }
}

/// `count` as a percentage of `total_count`, with one decimal.
pub fn format_share(count: usize, total_count: usize) -> String {
    format!("{:.1}%", 100.0 * count as f64 / total_count as f64)
}

/// Lists the branches of `choice` that `outcomes` lacks. Returns `None` if it has them all.
pub fn describe_untaken_branches(choice: &Choice, outcomes: &OutcomeCounts) -> Option<String> {
    let branches = outcomes.list_untaken_branches(choice);
    let list = format_list(branches.map(|branch| format_branch(choice, branch)));
    let has_undecided = outcomes.count_matching(|outcome| outcome == Outcome::Undecided) > 0;
    let label = if has_undecided { "not known to be taken" } else { "never taken" };
    (!list.is_empty()).then(|| format!("{label}: {list}"))
}

/// The shares of the outcomes, the branches never taken, and the values that reach Default. The
/// name takes `name_width` columns.
pub(super) fn format_choice(counts: &ChoiceCounts, name_width: usize, columns: usize) -> Vec<Line> {
    const MAX_OUTCOMES: usize = 8;
    let ChoiceCounts { choice, outcomes, default_values, .. } = counts;
    let visit_count = outcomes.count_matching(|_| true);
    let mut taken: Vec<_> = outcomes.iter().collect();
    if taken.len() > MAX_OUTCOMES {
        taken.sort_by_key(|(.., entry)| Reverse(entry.count));
    }
    let mut items: Line = (taken.iter().take(MAX_OUTCOMES))
        .map(|&(outcome, rule, entry)| {
            let (emphasis, label) = format_outcome(choice, outcome, rule);
            (
                emphasis,
                format!("{label} {} ({})", entry.count, format_share(entry.count, visit_count)),
            )
        })
        .collect();
    if let omitted_count @ 1.. = taken.len().saturating_sub(MAX_OUTCOMES) {
        items.push((Emphasis::Faint, format!("{omitted_count} rarer, in --json")));
    }
    let untaken = match visit_count {
        0 => Some("never visited".to_owned()),
        _ => describe_untaken_branches(choice, outcomes),
    };
    items.extend(untaken.map(|text| (Emphasis::Doubtful, text)));
    let width = columns.saturating_sub(name_width + 2);
    let values = (default_values.iter())
        .filter_map(|(path, values)| describe_default_values(&printable(path), values));
    for texts in values.take(2) {
        // A list that fits one line is not split.
        let text = texts.join(" ");
        let texts = if text.width() <= width { vec![text] } else { texts };
        items.extend(texts.into_iter().map(|text| (Emphasis::Plain, text)));
    }
    let name = pad_to_width(&shorten(&printable(&choice.name), name_width), name_width);
    let mut lines = vec![vec![(Emphasis::Strong, name)]];
    let mut used_width = 0;
    let mut gap = "";
    for (emphasis, text) in items {
        if used_width > 0 && used_width + gap.len() + text.width() > width {
            lines.push(vec![(Emphasis::Plain, " ".repeat(name_width))]);
            used_width = 0;
        }
        let separator = if used_width == 0 { "  " } else { gap };
        used_width += text.width() + if used_width == 0 { 0 } else { gap.len() };
        gap = if text.ends_with([':', ',']) { " " } else { "   " };
        let last = lines.len() - 1;
        lines[last].extend([(Emphasis::Plain, separator.to_owned()), (emphasis, text)]);
    }
    lines
}

/// The label and each value with its count, between which a line may break. `None` if no value is
/// frequent, as for an identifier or an amount.
fn describe_default_values(path: &str, values: &DefaultValues) -> Option<Vec<String>> {
    const MAX_VALUES: usize = 3;
    let counts = values.is_categorical().then(|| values.list_values())?;
    let mut texts: Vec<_> = (counts.iter().take(MAX_VALUES))
        .map(|(value, visits)| format!("{} ×{},", printable(&format_value(value)), visits.len()))
        .collect();
    if counts.len() > MAX_VALUES {
        texts.last_mut()?.push_str(" …");
    } else {
        texts.last_mut()?.pop();
    }
    texts.insert(0, format!("Default's {path}:"));
    Some(texts)
}

/// Every value of each categorical path, with its count and its first execution.
pub(super) fn format_default_values<L: AsRef<str>>(
    ChoiceCounts { choice, default_values, visits, .. }: &ChoiceCounts,
    executions: &[Member<L>],
) -> Vec<Line> {
    let mut lines = Vec::new();
    for (path, values) in default_values.iter().filter(|(_, values)| values.is_categorical()) {
        lines.push(vec![(Emphasis::Strong, format!("{path} at the Default of {}", choice.name))]);
        let values = values.list_values();
        let digit_count = values.first().map_or(0, |(_, indexes)| indexes.len().to_string().len());
        lines.extend(values.into_iter().map(|(value, indexes)| {
            let first = &executions[visits[indexes[0]].number - 1];
            let time = first.start_time.map_or_default(|time| format!(" {}", format_time(time)));
            let name = get_execution_name(first.locator.as_ref());
            vec![
                (
                    Emphasis::Plain,
                    format!("  {:digit_count$}  {}", indexes.len(), format_value(value)),
                ),
                (Emphasis::Faint, format!("  first seen{time} in {name}")),
            ]
        }));
    }
    lines
}
