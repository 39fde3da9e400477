//! The JSON of `replay --summary`, and of `run --history` with several executions.

use serde_json::{Map, Value, json};

use super::causes::{describe_cause, describe_cause_details, describe_new_value};
use super::changes::{describe_change, describe_unknown};
use crate::analysis::summary::{
    CauseKind, ChoiceCounts, Group, Member, ObservedValue, Population, ReadValue, RerunSummary,
    Summary, UnknownCause,
};
use crate::definition::timestamp;
use crate::explain::ending::format_status;

pub fn create_summary_json<L: AsRef<str>>(summary: &Summary<L>) -> Value {
    let population = &summary.population;
    let statuses = population.status_counts.iter().map(|(&status, &count)| {
        (format_status(status).1.to_lowercase().replace(' ', "_"), count.into())
    });
    let groups = summary.groups.iter().map(|group| {
        let kind = match group.key.kind {
            CauseKind::NearMiss => "near-miss",
            CauseKind::Disagreement { .. } => "disagreement",
            _ => "failure",
        };
        let message = [vec![describe_cause(group, usize::MAX)], describe_cause_details(group)]
            .concat()
            .join("; ");
        let fields =
            json!({"kind": kind, "state": group.key.state, "error": group.key.get_error()});
        create_group_json(fields, group, population, &message)
    });
    let new_values = summary.new_values.iter().map(|group| {
        let fields = json!({"state": group.key.state});
        create_group_json(fields, group, population, &describe_new_value(group, usize::MAX))
    });
    let default_values =
        summary.choices.iter().flat_map(|counts| list_default_values(counts, &summary.executions));
    json!({
        "executions": population.count_executions(),
        "statuses": statuses.collect::<Map<_, _>>(),
        "branches": summary.choices.iter().flat_map(list_branches).collect::<Value>(),
        "default_values": default_values.collect::<Value>(),
        "new_values": new_values.collect::<Value>(),
        "groups": groups.collect::<Value>(),
    })
}

pub fn create_rerun_json<L: AsRef<str>>(summary: &RerunSummary<L>) -> Value {
    let population = &summary.population;
    let changes = summary.changes.iter().map(|group| {
        let key = &group.key;
        let fields = json!({"state": key.state, "old": key.old.name(), "new": key.new.name()});
        create_group_json(fields, group, population, &describe_change(key))
    });
    let unknowns = summary.unknowns.iter().map(|group| {
        let (reason, state) = match &group.key {
            UnknownCause::MissingResult(state, _) => ("missing-result", Some(state)),
            UnknownCause::Undecided(state) => ("undecided", state.as_ref()),
            UnknownCause::MissingEvents => ("missing-events", None),
            UnknownCause::MissingInput => ("missing-input", None),
            UnknownCause::Unfinished => ("unfinished", None),
            UnknownCause::MapRun(state) => ("map-run", Some(state)),
        };
        let fields = json!({"reason": reason, "state": state});
        create_group_json(fields, group, population, &describe_unknown(&group.key))
    });
    json!({
        "executions": population.count_executions(),
        "same": summary.same_count,
        "changed": summary.count_changed(),
        "unknown": summary.count_unknown(),
        "groups": changes.collect::<Value>(),
        "unknown_groups": unknowns.collect::<Value>(),
    })
}

/// Adds the fields that all groups have to the object `fields`.
fn create_group_json<K, L: AsRef<str>>(
    mut fields: Value,
    group: &Group<K, L>,
    population: &Population,
    message: &str,
) -> Value {
    let list_names = |members: &mut dyn Iterator<Item = &Member<L>>| -> Value {
        members.map(|member| member.locator.as_ref()).collect()
    };
    let paths = group.list_distinct_reads();
    let only_path = paths.first().filter(|_| paths.len() == 1);
    let only_read = only_path.and_then(|(_, reads)| {
        reads.first().filter(|first| reads.iter().all(|read| read.value == first.value))
    });
    let parts = group.partition_by_values().into_iter().filter(|_| !paths.is_empty());
    let values = parts.map(|(reads, members)| {
        json!({
            "reads": reads.into_iter().map(create_read_json).collect::<Value>(),
            "count": members.len(),
            "executions": list_names(&mut members.into_iter()),
        })
    });
    let (first_seen, last_seen) = group.get_time_range().unzip();
    fields["path"] = json!(only_path.map(|(path, _)| path));
    fields["value"] = json!(only_read.and_then(|read| read.value.as_value()));
    fields["count"] = group.members.len().into();
    fields["first_seen"] = first_seen.map(timestamp::written).into();
    fields["last_seen"] = last_seen.map(timestamp::written).into();
    fields["histogram"] = group.count_by_time(population).into();
    fields["message"] = message.into();
    fields["values"] = values.collect();
    fields["executions"] = list_names(&mut group.members.iter());
    fields
}

/// `value` is omitted unless it is known and small.
fn create_value_json(value: &ObservedValue) -> Value {
    match value {
        ObservedValue::Present(value) => json!({"value": value}),
        ObservedValue::Absent => json!({"absent": true}),
        ObservedValue::Large | ObservedValue::Unknown => json!({}),
    }
}

fn create_read_json(read: &ReadValue) -> Value {
    let mut object = create_value_json(&read.value);
    object["path"] = json!(read.path);
    if let Some(old_value) = &read.old_value {
        object["old"] = create_value_json(old_value);
    }
    object
}

fn list_branches(
    ChoiceCounts { choice, outcomes, .. }: &ChoiceCounts,
) -> impl Iterator<Item = Value> {
    choice.exits().map(|branch| {
        json!({
            "state": choice.name,
            "rule": branch.rule().map(|rule| rule.to_number()),
            "next": choice.next(branch),
            "count": outcomes.get_branch(branch).map_or(0, |entry| entry.count),
        })
    })
}

fn list_default_values<L: AsRef<str>>(
    counts: &ChoiceCounts,
    executions: &[Member<L>],
) -> impl Iterator<Item = Value> {
    const MAX_IDENTIFIERS: usize = 10;
    counts.default_values.iter().map(|(path, values)| {
        let limit = if values.is_categorical() { usize::MAX } else { MAX_IDENTIFIERS };
        let values = values.list_values();
        let entries = values.iter().take(limit).map(|(value, visits)| {
            let first = &executions[counts.visits[visits[0]].number - 1];
            let mut object = create_value_json(value);
            object["count"] = visits.len().into();
            object["first_seen"] = first.start_time.map(timestamp::written).into();
            object["execution"] = first.locator.as_ref().into();
            object
        });
        json!({
            "state": counts.choice.name,
            "path": path,
            "values": entries.collect::<Value>(),
            "distinct_count": values.len(),
        })
    })
}
