//! Follows the links between a history's events to make its timeline.

mod builder;
mod calls;
mod ordering;
mod redrive;

use oxc_index::IndexVec;

use self::builder::Builder;
use super::events::Event;
use super::recorded_context::defer_context;
use super::timeline::{Payload, RecordInfo, Timeline};
use crate::eval::Environment;

/// `events` are those of one execution, sorted by id.
pub(super) fn build_timeline(
    arn: Option<String>,
    mut events: Vec<Event>,
    given: &Environment,
) -> Timeline {
    // Where the links were trimmed away and nothing runs side by side, each event follows the one
    // before it.
    if !events
        .iter()
        .any(|event| event.kind.starts_with("Map") || event.kind.starts_with("Parallel"))
    {
        for event in &mut events {
            event.previous = event.previous.or(event.id.checked_sub(1));
        }
    }
    let first_time = events.iter().find_map(|event| event.time);
    let mut record = RecordInfo {
        first_time,
        last_time: first_time.unwrap_or(given.clock.instant()),
        last_redrive_time: (events.iter().rfind(|event| event.kind == "ExecutionRedriven"))
            .and_then(|event| event.time),
        steps: IndexVec::new(),
        missing_events: events.last().map_or(0, |last| last.id.saturating_sub(events.len() as u64)),
        has_map_run: events.iter().any(|event| event.kind.starts_with("MapRun")),
        abort_reason: (events.iter().rfind(|event| event.kind == "ExecutionAborted"))
            .map(|event| event.details.get_state_error()),
        arn,
    };
    let started = events.first().filter(|first| first.kind == "ExecutionStarted");
    let context = defer_context(record.arn.clone(), started);
    let input = started.map_or(Payload::Omitted, |started| started.details.get_input());
    let mut builder = Builder::new(&events, started.is_some(), record.last_time);
    for (seen, event) in (1..).zip(&events) {
        builder.redrives = builder.redrives.filter(|_| event.id == seen as u64);
        builder.add(event, &events[seen..]);
    }
    record.last_time = builder.time.instant;
    let (steps, end);
    (steps, record.steps, end) = builder.finish();
    Timeline { steps, input, end, context, given: given.clone(), record: Some(record) }
}
