//! One event of a history or a log.

use std::ops::Range;

use chrono::DateTime;
use compact_str::CompactString;

use super::details::{Details, Field};
use super::raw_json::{Lexer, RawValue, SharedBytes};
use crate::definition::timestamp::{self, Instant};
use crate::value::PartialValue;

#[derive(PartialEq)]
pub(super) struct Event {
    pub id: u64,
    pub previous: Option<u64>,
    pub kind: CompactString,
    pub time: Option<Instant>,
    pub details: Details,
}

impl Event {
    /// Parses the object at `range` of `buffer`; `None` unless it is a valid event. With
    /// `IS_ESCAPED`, `range` is the content of a JSON string.
    pub(super) fn parse<const IS_ESCAPED: bool>(
        buffer: &SharedBytes,
        range: Range<usize>,
    ) -> Option<Self> {
        let mut lexer = Lexer::<IS_ESCAPED> { bytes: buffer, offset: range.start };
        let [mut id, mut previous, mut kind, mut time] = [const { 0..0 }; 4];
        let mut details = Details::new(buffer, IS_ESCAPED);
        let result = lexer.read_object(|lexer, key| {
            if is_details_key(key) {
                return details.read_fields(lexer);
            }
            let value = lexer.read_value()?;
            match key {
                b"id" => id = value,
                b"type" => kind = value,
                b"previousEventId" | b"previous_event_id" => previous = value,
                b"timestamp" | b"event_timestamp" => time = value,
                _ => {}
            }
            Ok(())
        });
        result.ok().filter(|()| lexer.offset == range.end)?;
        let get_value = |range| RawValue { bytes: &buffer[range], is_escaped: IS_ESCAPED };
        let kind = get_value(kind).get_string_content().filter(|kind| is_event_type(kind))?;
        Some(Self {
            id: get_value(id).parse_integer()?,
            previous: get_value(previous).parse_integer(),
            kind: CompactString::from_utf8(kind).ok()?,
            time: parse_time(get_value(time)),
            details,
        })
    }

    /// Whether it has the members that identify the state or the Map iteration that it starts.
    pub(super) fn is_identified(&self) -> bool {
        let has_name =
            || self.details.get_value(Field::Name).and_then(RawValue::get_string_content).is_some();
        match self.kind.as_str() {
            "MapIterationStarted" => has_name() && self.details.get_integer(Field::Index).is_some(),
            kind => !kind.ends_with("StateEntered") || has_name(),
        }
    }
}

#[inline]
pub(super) fn is_details_key(key: &[u8]) -> bool {
    matches!(key, b"details") || key.last_chunk() == Some(b"EventDetails")
}

/// An input may have an `id` and a `type` too.
pub(super) fn is_event_type(kind: &[u8]) -> bool {
    let Some(index) = kind.iter().skip(1).position(u8::is_ascii_uppercase) else { return false };
    matches!(
        &kind[..=index],
        b"Activity"
            | b"Choice"
            | b"Evaluation"
            | b"Execution"
            | b"Fail"
            | b"Lambda"
            | b"Map"
            | b"Parallel"
            | b"Pass"
            | b"Succeed"
            | b"Task"
            | b"Wait"
    )
}

fn parse_time(value: RawValue<'_>) -> Option<Instant> {
    const SMALLEST_MILLIS: f64 = 1e11;
    match value.parse_number() {
        Some(count) => DateTime::from_timestamp_millis(if count < SMALLEST_MILLIS {
            (count * 1e3).round()
        } else {
            count
        } as i64),
        None => {
            let text = value.decode_string()?;
            // The strict form is the usual one, and far quicker to read.
            timestamp::parse(&text).or_else(|| text.parse().ok())
        }
    }
}

/// A record of an execution, which people pass as an input by mistake.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Record {
    History,
    Description,
}

pub fn recognise(document: &PartialValue) -> Option<Record> {
    let first =
        document.member("events").unwrap_or(document).as_list().and_then(<[PartialValue]>::first);
    let get_field = |key| first?.member(key);
    let is_logged = get_field("message")
        .and_then(PartialValue::as_str)
        .is_some_and(|message| message.contains("execution_arn"));
    if is_logged
        || (get_field("type").is_some_and(PartialValue::is_string)
            && get_field("previousEventId").is_some())
    {
        return Some(Record::History);
    }
    ["executionArn", "stateMachineArn", "status", "startDate"]
        .iter()
        .all(|key| document.member(key).is_some())
        .then_some(Record::Description)
}
