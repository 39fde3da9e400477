//! Renders executions grouped by cause.

use std::cmp::Reverse;

use unicode_width::UnicodeWidthStr;

use super::branches::{format_choice, format_default_values};
use super::groups::{
    describe_population, describe_reads, format_heading, format_time, format_value,
};
use super::layout::{COLUMNS, GroupBlock, SummaryPage};
use crate::analysis::diagnosis::{NearMiss, PathHint, Producer};
use crate::analysis::summary::{
    Cause, CauseKind, Group, NearMissCause, NewValue, Summary, ValueSource,
};
use crate::collections::{HashMap, IndexMap};
use crate::execution::get_execution_name;
use crate::execution::{ExecutionStatus, Transition};
use crate::explain::choice::near_miss::describe_difference;
use crate::explain::ending::format_status;
use crate::explain::run::describe_transition;
use crate::explain::text::annotation::note;
use crate::explain::text::line::{Emphasis, Line};
use crate::explain::text::value::{format_brief, format_with_type};
use crate::text::{format_count, format_list, shorten};
use crate::value::json_path;

/// The limit on the length of an error's message and of a test.
const MAX_QUOTED_COLUMNS: usize = 120;

/// The limit on the length of a state's name in an abridged headline.
const MAX_NAME_COLUMNS: usize = 20;

/// `format_command` returns the command that opens an execution.
pub fn create_summary_page<L: AsRef<str>>(
    summary: &Summary<L>,
    format_command: &dyn Fn(&L) -> Option<String>,
) -> SummaryPage {
    let Summary { population, gaps, .. } = summary;
    let statuses = population.status_counts.iter().map(|(&status, count)| {
        let (emphasis, label) = format_status(status);
        (emphasis, format!("{count} {}", label.to_lowercase()))
    });
    let groups = summary.groups.iter().map(|group| {
        let label = match group.key.kind {
            CauseKind::NearMiss => (Emphasis::Doubtful, "Near miss"),
            CauseKind::Disagreement { .. } => (Emphasis::Doubtful, "Disagreement"),
            _ => (Emphasis::Bad, "Failure"),
        };
        let headline = describe_cause(group, usize::MAX);
        let mut block = GroupBlock::new(label, headline, group, population, format_command);
        block.short_headline = describe_cause(group, MAX_NAME_COLUMNS);
        block.details = describe_cause_details(group);
        if group.key.source.is_none() {
            block.add_values(group);
        }
        block
    });
    let new_values = summary.new_values.iter().map(|group| {
        let (label, headline) =
            ((Emphasis::Doubtful, "New value"), describe_new_value(group, usize::MAX));
        let NewValue { state, earlier_count } = &group.key;
        let earlier = format_count(*earlier_count, "earlier execution");
        GroupBlock {
            short_headline: describe_new_value(group, MAX_NAME_COLUMNS),
            details: vec![format!("{earlier} reached {state}, and none took Default with it")],
            ..GroupBlock::new(label, headline, group, population, format_command)
        }
    });
    let notes = [
        (gaps.undecided_visit_count, "Choice visit", "could not be evaluated from the record"),
        (gaps.incomplete_count, "execution", "had missing events, so counts may be low"),
        (gaps.map_run_count, "execution", "ran a Distributed Map, whose visits are not counted"),
    ];
    let notes = notes.into_iter().filter(|(count, ..)| *count > 0);
    let mut notes: Vec<_> = notes
        .map(|(count, noun, text)| note(format!("{} {text}", format_count(count, noun))))
        .collect();
    if summary.groups.is_empty() && !summary.executions.is_empty() {
        notes.insert(0, note("found no failure, near miss or disagreement"));
    }
    SummaryPage {
        title: format!("Summary of {}", format_count(population.count_executions(), "execution")),
        heading: format_heading(describe_population(population), statuses),
        groups: disambiguate_headlines(groups.chain(new_values).collect()),
        new_value_count: summary.new_values.len(),
        default_values: (summary.list_choices_by_relevance().into_iter())
            .flat_map(|counts| format_default_values(counts, &summary.executions))
            .collect(),
        choices: format_choices(summary, COLUMNS),
        notes,
    }
}

/// Appends its details to each short headline that several of `groups` share, so that even the
/// lowest level of detail distinguishes them.
fn disambiguate_headlines(mut groups: Vec<GroupBlock>) -> Vec<GroupBlock> {
    let mut counts: HashMap<String, usize> = HashMap::default();
    for group in &groups {
        *counts.entry(group.short_headline.clone()).or_default() += 1;
    }
    for group in groups.iter_mut().filter(|group| counts[&group.short_headline] > 1) {
        group.short_headline =
            [std::slice::from_ref(&group.headline), &group.details[..]].concat().join("; ");
    }
    groups
}

/// One block of about `columns` for each Choice, most relevant first.
pub fn format_choices<L>(summary: &Summary<L>, columns: usize) -> Vec<Vec<Line>> {
    let choices = summary.list_choices_by_relevance();
    let name_width = choices.iter().map(|counts| counts.choice.name.width()).max().unwrap_or(0);
    let format = |counts| format_choice(counts, name_width.min(MAX_NAME_COLUMNS), columns);
    choices.into_iter().map(format).collect()
}

/// As in ` → Standard`. Empty unless the same state follows in every member of `group`.
fn format_next<K, L>(group: &Group<K, L>, name_columns: usize) -> String {
    let next = group.find_common(|occurrence| occurrence.next.as_deref()).flatten();
    next.map_or_default(|next| format!(" → {}", shorten(next, name_columns)))
}

/// As in `Route → Standard: $.tier is "premium", new since Tue 3 Mar 00:21Z`.
pub(super) fn describe_new_value<L>(group: &Group<NewValue, L>, name_columns: usize) -> String {
    let state = shorten(&group.key.state, name_columns);
    let reads = describe_reads(&Vec::from_iter(&group.members[0].occurrence.reads));
    let time = group.members[0].start_time.map_or_default(format_time);
    format!("{state}{}: {reads}, new since {time}", format_next(group, name_columns))
}

/// One sentence that is true of every member of `group`. A state's name takes at most
/// `name_columns`.
pub(super) fn describe_cause<L>(group: &Group<Cause, L>, name_columns: usize) -> String {
    let Cause { state, kind, near_miss, source } = &group.key;
    let state = shorten(state.as_deref().unwrap_or("An unrecorded state"), name_columns);
    let arrow = format_next(group, name_columns);
    let error = group.key.get_error();
    let with_error = error.map_or_default(|error| format!(" with {error}"));
    let subject = match kind {
        CauseKind::NearMiss => format!("{state}{arrow}"),
        CauseKind::Error { .. } => {
            let is_caught = group.find_common(|occurrence| occurrence.is_caught) == Some(true);
            let catch = if is_caught { format!(", caught{arrow}") } else { String::new() };
            format!("{state} fails{with_error}{catch}")
        }
        CauseKind::Decision { branch, .. } => {
            let branch = branch.map_or_default(|branch| format!("{branch} of "));
            format!("{branch}{state}{arrow} leads to {}", error.unwrap_or("a failure"))
        }
        CauseKind::Interruption { status, is_loop, .. } => {
            let ending = match status {
                ExecutionStatus::TimedOut => "Timed out".to_owned(),
                ExecutionStatus::Aborted => "Aborted".to_owned(),
                _ => format!("Failed{with_error}"),
            };
            match &group.key.state {
                None => ending,
                Some(_) if *is_loop => format!("{ending} in the loop of {state}{arrow}"),
                Some(_) => format!("{ending} while {state} was in progress"),
            }
        }
        CauseKind::Disagreement { recorded, replayed } => {
            let describe = |transition: &Option<Transition>, otherwise: &str| {
                transition.as_ref().map_or_else(|| otherwise.to_owned(), describe_transition)
            };
            let [recorded, replayed] =
                [describe(recorded, "was entered"), describe(replayed, "has no such Choice")];
            format!("{state} disagrees: the record: {recorded}; this definition: {replayed}")
        }
    };
    match (source, near_miss) {
        (Some((path, _)), Some(near_miss)) if near_miss.get_path_hint().is_none() => {
            format!("{subject}: {}", describe_near_miss(group, path, near_miss))
        }
        (Some((path, _)), _) => format!("{subject}: {path} is absent"),
        (None, _) => subject,
    }
}

fn describe_near_miss<L>(group: &Group<Cause, L>, path: &str, cause: &NearMissCause) -> String {
    let values = group.list_distinct_reads().into_values().flatten();
    let values: Vec<_> = values.map(|read| &read.value).collect();
    let example = match values.first() {
        Some(value)
            if let Some(value) = value.as_value().filter(|_| cause.near_miss == NearMiss::Type) =>
        {
            format_with_type(value)
        }
        value => value.map_or_default(|value| format_value(value)),
    };
    let such_as = if values.len() > 1 { "for example " } else { "" };
    let expectation = match &cause.expected {
        Some(expected) if expected.is_array() => {
            format!("expects one of {}", format_brief(expected))
        }
        Some(expected) => format!("expects {}", format_brief(expected)),
        None => format!("tests {}", shorten(&cause.test, MAX_QUOTED_COLUMNS)),
    };
    format!("{path} is {such_as}{example}, but rule {} {expectation}", cause.rule.to_number())
}

/// The commonest error messages of `group` with their counts, or an example if none repeats.
fn describe_messages<L>(group: &Group<Cause, L>) -> Option<String> {
    const MAX_MESSAGES: usize = 3;
    let mut counts: IndexMap<&str, usize> = IndexMap::default();
    let messages = group.members.iter().filter_map(|member| member.occurrence.message.as_deref());
    for message in messages.filter(|message| !message.is_empty()) {
        *counts.entry(message).or_default() += 1;
    }
    counts.sort_by_cached_key(|_, count| Reverse(*count));
    let quote = |message| shorten(message, MAX_QUOTED_COLUMNS);
    Some(match counts.first()? {
        (message, &count) if count == group.members.len() => format!("cause: {}", quote(message)),
        (message, 1) => format!("cause, for example: {}", quote(message)),
        _ => {
            let commonest = counts.iter().take(MAX_MESSAGES);
            let mut parts = Vec::from_iter(
                commonest.map(|(message, count)| format!("{count}× {}", quote(message))),
            );
            parts.extend((counts.len() > MAX_MESSAGES).then(|| "…".to_owned()));
            format!("causes: {}", parts.join(", "))
        }
    })
}

/// The source of the deciding value, the error's message, and how the executions end.
pub(super) fn describe_cause_details<L: AsRef<str>>(group: &Group<Cause, L>) -> Vec<String> {
    let first = &group.members[0];
    let mut clauses = Vec::new();
    clauses.extend(group.key.source.as_ref().and_then(|(_, source)| describe_source(source)));
    clauses.extend(group.key.near_miss.as_ref().and_then(describe_hint));
    if let Some(arn) = &first.occurrence.root_child {
        clauses.push(format!("in a child execution, such as {}", get_execution_name(arn.as_str())));
    }
    clauses.extend(describe_messages(group));
    let status_counts = group.count_by_status();
    let is_evident = |status: &ExecutionStatus| match group.key.kind {
        CauseKind::NearMiss | CauseKind::Disagreement { .. } => {
            *status == ExecutionStatus::Succeeded
        }
        CauseKind::Error { .. } if first.occurrence.is_caught => false,
        _ => *status != ExecutionStatus::Succeeded,
    };
    if !status_counts.keys().all(is_evident) {
        let statuses = status_counts
            .iter()
            .map(|(&status, count)| format!("{count} {}", format_status(status).1.to_lowercase()));
        clauses.insert(0, format!("then {}", format_list(statuses)));
    }
    Vec::from_iter((!clauses.is_empty()).then(|| clauses.join("; ")))
}

fn describe_source(source: &ValueSource) -> Option<String> {
    Some(match source {
        ValueSource::Produced { producer, state, is_present, .. } => {
            let state = state.as_deref().unwrap_or_default();
            let origin = match producer {
                Producer::Input => "the execution's input".to_owned(),
                Producer::Result => format!("the result of {state}"),
                Producer::Error => format!("the error that {state} caught"),
                Producer::Literal => format!("the data that {state} builds"),
                Producer::Context => "the context object".to_owned(),
                Producer::Computed { .. } => format!("a value that {state} computes"),
            };
            if *is_present { format!("from {origin}") } else { format!("not in {origin}") }
        }
        ValueSource::Dropped { state, field: Some(field) } => {
            format!("dropped by the {field} of {state}")
        }
        ValueSource::Dropped { state, field: None } => format!("dropped by {state}"),
        ValueSource::ErrorPayload { task } => {
            format!("{task} returned an error instead of throwing it")
        }
        ValueSource::Unassigned => "no earlier state on the route assigns it".to_owned(),
        ValueSource::Untraced => return None,
    })
}

/// The difference, if it is common to the group and hard to see.
fn describe_hint(cause: &NearMissCause) -> Option<String> {
    match &cause.near_miss {
        NearMiss::String(difference) if cause.expected.is_some() => {
            Some(format!("they differ {}", describe_difference(*difference)))
        }
        NearMiss::Path(PathHint::LikelyPath(path)) => {
            Some(format!("the first of them has {}", json_path(&path.steps)))
        }
        _ => None,
    }
}
