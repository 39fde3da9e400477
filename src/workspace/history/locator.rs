//! Loads an execution from its byte ranges.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, io, slice};

use super::catalog::CatalogEntry;
use super::history_file::HistoryFile;
use crate::definition::timestamp::Instant;
use crate::eval::Environment;
use crate::execution::{RecordBatch, Timeline};
use crate::source::{Diagnostic, TextSource};

/// The position of one execution in its sources, including stdin and gzip. Cheap to clone.
#[derive(Clone)]
pub struct Locator {
    files: Arc<[HistoryFile]>,
    execution: Arc<CatalogEntry>,
    /// Distinguishes executions that reuse an ARN, and detects a rewritten file.
    start_time: Option<Instant>,
}

impl Locator {
    pub(super) fn new(files: &Arc<[HistoryFile]>, execution: &Arc<CatalogEntry>) -> Self {
        Self { files: Arc::clone(files), execution: Arc::clone(execution), start_time: None }
    }

    pub(super) fn with_start_time(&self, start_time: Option<Instant>) -> Self {
        Self { start_time, ..self.clone() }
    }

    /// Reads the execution again. `environment` fills the gaps of the recording.
    pub fn load(&self, environment: &Environment) -> Result<Timeline, Diagnostic> {
        let mut timelines = self.load_all(None, environment)?.into_iter();
        timelines.find(|timeline| timeline.get_start_time() == self.start_time).ok_or_else(|| {
            Diagnostic::new(format!(
                "the file of {} has changed since it was read",
                self.get_name()
            ))
        })
    }

    /// Each execution that has this ARN, from `records` if they have been read already.
    pub(super) fn load_all(
        &self,
        records: Option<&RecordBatch>,
        environment: &Environment,
    ) -> Result<Vec<Timeline>, Diagnostic> {
        let describe =
            |reason| Diagnostic::new(format!("cannot read {}: {reason}", self.get_name()));
        let records = match records {
            Some(records) => records,
            None => &read_records(&self.files, slice::from_ref(&self.execution))
                .map_err(|error| describe(error.to_string()))?,
        };
        let indexed = &self.execution.records;
        let timelines =
            records.build_timelines(indexed.arn.as_deref(), &indexed.ranges, environment);
        timelines.map_err(|error| describe(error.message))
    }

    /// The regular file that holds the whole execution, and the number of executions in that file.
    pub fn find_file(&self) -> Option<(&Path, usize)> {
        let mut indexes = self.execution.records.ranges.iter().map(|range| range.file_index);
        let index = indexes.next().filter(|&first| indexes.all(|index| index == first))?;
        let file = &self.files[index as usize];
        Some((file.path.as_deref()?, file.execution_count))
    }

    pub(super) fn get_name(&self) -> &Arc<str> {
        &self.execution.name
    }

    pub(super) fn get_definition(&self) -> Option<Arc<TextSource>> {
        self.execution.definition.clone()
    }

    pub(super) fn has_damaged_file(&self) -> bool {
        let mut ranges = self.execution.records.ranges.iter();
        ranges.any(|range| self.files[range.file_index as usize].is_damaged)
    }
}

impl fmt::Debug for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Locator").field(self.get_name()).finish()
    }
}

pub(super) fn read_records(
    files: &[HistoryFile],
    executions: &[Arc<CatalogEntry>],
) -> io::Result<RecordBatch> {
    let ranges = executions.iter().flat_map(|execution| &execution.records.ranges);
    RecordBatch::read(ranges.copied().collect(), |file_index| files[file_index as usize].open())
}
