//! Reads the byte ranges of executions, and builds their timelines.

use std::io::{self, Cursor};
use std::sync::Arc;

use super::grouping::split_executions;
use super::scan_result::RecordRange;
use super::scanner::scan_decoded_message;
use super::window::{ReadSeek, read_at};
use crate::eval::Environment;
use crate::execution::events::Event;
use crate::execution::raw_json::{RawValue, SharedBytes};
use crate::execution::recording::build_timeline;
use crate::execution::timeline::Timeline;
use crate::limits;
use crate::source::Diagnostic;

/// Ranges at most this far apart are read in one call, with the bytes between them.
const MAX_GAP_BYTES: u64 = 2048;
/// The length at which a read ends even if another range follows at once.
const MAX_READ_BYTES: u32 = 1 << 20;

/// The bytes of the records of some executions.
pub struct RecordBatch {
    /// Sorted and disjoint.
    spans: Vec<(RecordRange, SharedBytes)>,
}

impl RecordBatch {
    /// Reads `ranges`. `open_file` is called once for each `file_index` among them.
    pub fn read<Reader: ReadSeek>(
        mut ranges: Vec<RecordRange>,
        mut open_file: impl FnMut(u32) -> io::Result<Reader>,
    ) -> io::Result<Self> {
        if ranges.iter().map(|range| u64::from(range.length)).sum::<u64>()
            > limits::RECORD_BYTES as u64
        {
            let limit = limits::RECORD_BYTES / limits::MIB;
            return Err(io::Error::other(format!(
                "the execution is over the limit of {limit} MiB"
            )));
        }
        ranges.sort();
        ranges.dedup_by(|next, span| {
            let distance = next.start.wrapping_sub(span.start);
            let is_adjacent = next.file_index == span.file_index
                && (distance < u64::from(span.length)
                    || (distance <= u64::from(span.length) + MAX_GAP_BYTES
                        && span.length < MAX_READ_BYTES));
            if is_adjacent {
                span.length = span.length.max(distance as u32 + next.length);
            }
            is_adjacent
        });
        let mut spans = Vec::with_capacity(ranges.len());
        for file_ranges in ranges.chunk_by(|left, right| left.file_index == right.file_index) {
            let mut reader = open_file(file_ranges[0].file_index)?;
            for range in file_ranges {
                let mut bytes = vec![0; range.length as usize];
                read_at(&mut reader, range.start, &mut bytes)?;
                spans.push((*range, Arc::new(bytes)));
            }
        }
        Ok(Self { spans })
    }

    /// The timeline of the events at `ranges`, which this batch has read. There are several if
    /// executions with different starts have reused `arn`.
    pub fn build_timelines(
        &self,
        arn: Option<&str>,
        ranges: &[RecordRange],
        environment: &Environment,
    ) -> Result<Vec<Timeline>, Diagnostic> {
        let mut events = Vec::with_capacity(ranges.len());
        for range in ranges {
            self.parse_record(*range, arn, &mut events).ok_or_else(|| {
                Diagnostic::new(format!("the event at byte {} is damaged", range.start))
            })?;
        }
        let executions = split_executions(events, |event| event.id, Event::eq);
        let has_own_start =
            |[left, right]: &[Vec<Event>; 2]| left[0].id == right[0].id && left[0] != right[0];
        if !executions.array_windows().all(has_own_start) {
            return Err(Diagnostic::new("the execution has different events with the same id"));
        }
        let build = |mut events: Vec<Event>| {
            // Any other event then counts as missing.
            events.retain(Event::is_identified);
            build_timeline(arn.map(str::to_owned), events, environment)
        };
        Ok(executions.into_iter().map(build).collect())
    }

    /// Appends the event at `range` to `events`. `None` if the record is damaged.
    pub(super) fn parse_record(
        &self,
        range: RecordRange,
        arn: Option<&str>,
        events: &mut Vec<Event>,
    ) -> Option<()> {
        let span_count = self.spans.partition_point(|(span, _)| {
            (span.file_index, span.start) <= (range.file_index, range.start)
        });
        let (span, buffer) = &self.spans[span_count.checked_sub(1)?];
        let start = (range.start - span.start) as usize;
        let end = start + range.length as usize;
        let bytes = buffer.get(start..end)?;
        if !simdutf8::basic::from_utf8(bytes).ok()?.starts_with('"') {
            return Event::parse::<false>(buffer, start..end).map(|event| events.push(event));
        }
        if let Some(event) = Event::parse::<true>(buffer, start + 1..end - 1) {
            events.push(event);
            return Some(());
        }
        // The message has line breaks, `\u0022` for its quotes, or a wrapper of its own.
        let message = RawValue { bytes, is_escaped: false }.decode_string()?;
        let ranges = scan_decoded_message(&message).by_arn.swap_remove(arn?)?.ranges;
        let batch = Self::read(ranges.clone(), |_| Ok(Cursor::new(message.as_bytes()))).ok()?;
        ranges.into_iter().try_for_each(|range| batch.parse_record(range, arn, events))
    }
}
