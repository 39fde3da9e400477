//! The executions of one file, as byte ranges.

use std::io::{self, Cursor};
use std::sync::Arc;

use memchr::{memchr, memmem};
use serde::de::IgnoredAny;

use super::grouping::{apply_labels, split_executions};
use super::loading::RecordBatch;
use super::scan_result::{HistoryEvent, RecordRange};
use super::scanner::{Layout, Scanner};
use super::window::{ReadSeek, Window, read_at};
use crate::eval::Environment;
use crate::execution::timeline::Timeline;
use crate::source::{Diagnostic, data};
use crate::{limits, threads};

/// The bytes that one thread scans at a time.
const SEGMENT_BYTES: u64 = 1 << 20;
/// The bytes from which the layout of a file is determined.
const HEAD_BYTES: u64 = 1024;

/// The records of one execution, in file order.
#[derive(Debug)]
pub struct IndexedExecution {
    pub arn: Option<Arc<str>>,
    pub ranges: Vec<RecordRange>,
    /// `None` unless it has no ARN and is the only execution of its file.
    pub page: Option<HistoryPage>,
}

/// The extent of a file that may be one response of a paginated `GetExecutionHistory`.
#[derive(Clone, Copy, Debug)]
pub struct HistoryPage {
    pub first_id: u64,
    pub last_id: u64,
    pub has_next_token: bool,
}

impl IndexedExecution {
    /// Whether its file states that further events exist.
    pub fn is_partial(&self) -> bool {
        self.page.is_some_and(|page| page.has_next_token)
    }

    pub fn count_bytes(&self) -> u64 {
        self.ranges.iter().map(|range| u64::from(range.length)).sum()
    }
}

/// A file, a record or an execution that could not be read.
#[derive(Clone, Debug)]
pub struct Unreadable {
    /// The ARN, or else the path, with the line number for a part of a file.
    pub name: String,
    pub error: Diagnostic,
}

#[derive(Default)]
pub struct FileIndex {
    pub executions: Vec<IndexedExecution>,
    /// Each damaged record, or else the whole file if it has no events.
    pub unreadable: Vec<Unreadable>,
    /// The executions for which the file has a description or a history, but no events.
    pub empty_executions: Vec<Unreadable>,
    /// Whether the file starts as JSON and is not valid JSON.
    has_syntax_error: bool,
}

impl FileIndex {
    /// Scans the `length` bytes of the file `name`. Each call of `open_file` gives an independent
    /// reader.
    pub fn build<Reader: ReadSeek>(
        name: &str,
        file_index: u32,
        length: u64,
        open_file: impl Fn() -> io::Result<Reader> + Sync,
    ) -> io::Result<Self> {
        let mut reader = open_file()?;
        let head = read_head(&mut reader, length)?;
        if let Some(format) = detect_other_format(&head) {
            let message = format!("{name} is {format} output, which sfnwhy does not read");
            let error = Diagnostic::new(message).help("fetch it again with --output json");
            let unreadable = vec![Unreadable { name: name.to_owned(), error }];
            return Ok(Self { unreadable, ..Self::default() });
        }
        let layout = if head.starts_with(['{', '[']) { Layout::Json } else { Layout::Text };
        let segment_count =
            if length > 2 * SEGMENT_BYTES { length.div_ceil(SEGMENT_BYTES) } else { 0 };
        let starts = Vec::from_iter((0..segment_count).map(|index| index * SEGMENT_BYTES));
        let runs = threads::map_queued(
            &starts,
            || open_file().ok(),
            |reader, &start| {
                let reader = reader.as_mut()?;
                let window = Window::new(reader, start..length.min(start + 2 * SEGMENT_BYTES));
                Some(Scanner::new(window, file_index, layout).scan_segment(start + SEGMENT_BYTES))
            },
        );
        let mut scanner = Scanner::new(Window::new(&mut reader, 0..length), file_index, layout);
        scanner.scan_file(runs.into_iter().flatten().flatten());
        let Scanner { mut window, mut result, has_syntax_error, .. } = scanner;
        window.io_error.take().map_or(Ok(()), Err)?;

        let has_description = !result.labels.is_empty();
        if has_syntax_error {
            // A lost document would shift the descriptions against their histories.
            result.labels.clear();
        }
        let mut is_equal = |left: &HistoryEvent, right: &HistoryEvent| {
            compare_records(&open_file, [left.range, right.range]).unwrap_or(false)
        };
        let unnamed_events = apply_labels(&mut result, &mut is_equal);
        let unnamed = split_executions(unnamed_events, |event| event.id, is_equal);
        let page = match &unnamed[..] {
            [events] if result.by_arn.is_empty() => read_page(events, &mut window),
            _ => None,
        };
        let unnamed = unnamed.into_iter().map(|events| IndexedExecution {
            arn: None,
            ranges: events.iter().map(|event| event.range).collect(),
            page,
        });
        let named = (result.by_arn.into_iter()).map(|(arn, events)| IndexedExecution {
            arn: Some(arn),
            ranges: events.ranges,
            page: None,
        });
        let executions = Vec::from_iter(named.chain(unnamed));
        let offsets = result.damage_offsets.iter().copied();
        let mut unreadable = Vec::from_iter(
            locate_lines(name, &mut window, offsets.clone()).zip(offsets).map(describe_damage),
        );
        let locations = locate_lines(name, &mut window, result.empty_histories.keys().copied());
        let mut empty_executions = Vec::from_iter(
            locations.zip(result.empty_histories.values()).map(describe_empty_execution),
        );
        if executions.is_empty() {
            empty_executions.clear();
            if unreadable.is_empty() {
                let error = describe_absent_events(name, has_description);
                unreadable.push(Unreadable { name: name.to_owned(), error });
            } else if has_syntax_error
                && let Some(error) = describe_syntax_error(name, &mut reader, length)
            {
                unreadable[0] = Unreadable { name: name.to_owned(), error };
            }
        }
        Ok(Self { executions, unreadable, empty_executions, has_syntax_error })
    }
}

/// `events` are sorted by id. The token follows the last of them in the file.
fn read_page(events: &[HistoryEvent], window: &mut Window<'_>) -> Option<HistoryPage> {
    const TOKEN_KEYS: [&[u8]; 2] = [b"extToken\": \"", b"extToken\":\""];
    let end = events.iter().map(|event| event.range.start + u64::from(event.range.length)).max()?;
    window.seek(end);
    let has_next_token =
        window.advance_to(|bytes| TOKEN_KEYS.iter().find_map(|key| memmem::find(bytes, key)));
    Some(HistoryPage { first_id: events.first()?.id, last_id: events.last()?.id, has_next_token })
}

/// `NAME:LINE` for each of the ascending `offsets`.
fn locate_lines(
    name: &str,
    window: &mut Window<'_>,
    offsets: impl Iterator<Item = u64>,
) -> impl Iterator<Item = String> {
    let mut line_number = 1;
    window.seek(0);
    offsets.map(move |offset| {
        while window.advance_to(|bytes| memchr(b'\n', bytes)) && window.get_offset() < offset {
            window.seek(window.get_offset() + 1);
            line_number += 1;
        }
        format!("{name}:{line_number}")
    })
}

/// The executions in the history or log `text`, oldest first. A damaged log message is no error
/// here: the timeline counts it among its missing events.
pub fn read_history(
    name: &str,
    text: &str,
    environment: &Environment,
) -> Result<Vec<Timeline>, Diagnostic> {
    let describe = |reason: String| Diagnostic::new(format!("cannot read {name}: {reason}"));
    let open_file = || Ok(Cursor::new(text));
    let index = FileIndex::build(name, 0, text.len() as u64, open_file)
        .map_err(|error| describe(error.to_string()))?;
    if (index.has_syntax_error || index.executions.is_empty())
        && let Some(first) = index.unreadable.into_iter().next()
    {
        return Err(first.error);
    }
    let mut timelines = Vec::new();
    for IndexedExecution { arn, ranges, .. } in index.executions {
        let batch = RecordBatch::read(ranges.clone(), |_| open_file())
            .map_err(|error| describe(error.to_string()))?;
        let built = batch.build_timelines(arn.as_deref(), &ranges, environment);
        timelines.extend(built.map_err(|error| describe(error.message))?);
    }
    timelines.sort_by_key(Timeline::get_start_time);
    Ok(timelines)
}

/// The first bytes after any leading whitespace.
fn read_head(reader: &mut dyn ReadSeek, length: u64) -> io::Result<String> {
    let mut offset = 0;
    loop {
        let mut head = vec![0; HEAD_BYTES.min(length - offset) as usize];
        read_at(reader, offset, &mut head)?;
        offset += head.len() as u64;
        if offset == length || !head.trim_ascii_start().is_empty() {
            return Ok(String::from_utf8_lossy(head.trim_ascii_start()).into_owned());
        }
    }
}

fn detect_other_format(head: &str) -> Option<&'static str> {
    let first = head.lines().find(|line| *line != "---")?;
    if first.starts_with("EVENTS\t") || first.starts_with("NEXTTOKEN\t") {
        Some("the AWS CLI's text")
    } else if !first.starts_with(['{', '[']) && head.contains("\"{\"\"") {
        Some("CSV")
    } else if ["events:", "- ", "NextToken:", "nextToken:"]
        .iter()
        .any(|start| first.starts_with(start))
    {
        Some("the AWS CLI's YAML")
    } else {
        first.starts_with("-----").then_some("the AWS CLI's table")
    }
}

/// Whether two records hold equal events. `None` if either cannot be read.
fn compare_records<Reader: ReadSeek>(
    open_file: impl Fn() -> io::Result<Reader>,
    ranges: [RecordRange; 2],
) -> Option<bool> {
    let batch = RecordBatch::read(ranges.to_vec(), |_| open_file()).ok()?;
    let mut events = Vec::new();
    ranges.into_iter().try_for_each(|range| batch.parse_record(range, None, &mut events))?;
    Some(events.first() == events.last())
}

/// The line, the excerpt and the likely cause, for a file that is small enough to hold in memory.
fn describe_syntax_error(name: &str, reader: &mut dyn ReadSeek, length: u64) -> Option<Diagnostic> {
    let mut bytes = (length <= limits::FILE_BYTES as u64).then(|| vec![0; length as usize])?;
    read_at(reader, 0, &mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<IgnoredAny>();
    Some(data::problem(name, &text, &documents.find_map(Result::err)?))
}

fn describe_damage((location, offset): (String, u64)) -> Unreadable {
    let error = Diagnostic::new(format!(
        "{location} has a record that is not valid JSON, at byte {offset}"
    ))
    .help("a damaged log message loses one event, and a damaged history all of its events");
    Unreadable { name: location, error }
}

fn describe_empty_execution((location, arn): (String, &Option<Arc<str>>)) -> Unreadable {
    let subject = arn.as_deref().unwrap_or("a history");
    let error = Diagnostic::new(format!("{subject} at {location} has no events"));
    Unreadable { name: arn.as_deref().map_or(location, str::to_owned), error }
}

fn describe_absent_events(name: &str, has_description: bool) -> Diagnostic {
    let help = if has_description {
        "this describes an execution without its steps; use `aws stepfunctions \
         get-execution-history --execution-arn ARN`"
    } else {
        "give the JSON that `aws stepfunctions get-execution-history` or `aws logs \
         filter-log-events` prints"
    };
    Diagnostic::new(format!("{name} holds no execution events")).help(help)
}
