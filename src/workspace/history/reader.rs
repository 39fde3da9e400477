//! The parallel map over the executions of several sources.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::catalog::{Catalog, CatalogEntry};
use super::fetch::Fetcher;
use super::locator::{Locator, read_records};
use super::progress::ReadProgress;
use super::selection::Selection;
use super::source::HistorySource;
use crate::collections::HashMap;
use crate::definition::timestamp::Instant;
use crate::eval::Environment;
use crate::execution::{
    Arn, ArnKind, ExecutionStatus, Timeline, Unreadable, get_machine_name, list_children,
    split_execution_name,
};
use crate::source::{Diagnostic, TextSource};
use crate::text::{format_list, quote_shell_word};
use crate::threads;
use crate::workspace::aws::AwsCli;

/// The bytes of events that a thread reads at once, unless one execution has more.
const BATCH_BYTES: u64 = 512 << 10;

/// All that determines which executions are read.
#[derive(Clone, Debug)]
pub struct HistoryReader {
    pub sources: Vec<HistorySource>,
    pub selection: Selection,
    /// Becomes each timeline's `given`.
    pub environment: Environment,
    pub aws: AwsCli,
    /// The directory in which fetched histories are kept.
    pub save_directory: Option<PathBuf>,
    /// Whether to fetch the definition that each execution of an ARN ran.
    pub fetches_definitions: bool,
}

/// One execution, as [`HistoryReader::map`] passes it to its closure.
pub struct Recording<'r> {
    pub entry: &'r RecordingEntry,
    pub timeline: Timeline,
}

/// What is kept of an execution after its timeline has been dropped.
#[derive(Clone, Debug)]
pub struct RecordingEntry {
    /// The ARN, or else the file's name without its extensions.
    pub name: Arc<str>,
    pub start_time: Option<Instant>,
    pub status: ExecutionStatus,
    /// The definition that it ran, if the source has it. Equal definitions share one `Arc`.
    pub definition: Option<Arc<TextSource>>,
    /// Whether it was fetched, and has child executions. `--save` keeps only those that were
    /// fetched, so only its ARN leads to all of them.
    pub has_remote_children: bool,
    pub locator: Locator,
}

/// The result of [`HistoryReader::map`]. It does not depend on the number of threads.
#[derive(Debug)]
pub struct Executions<Output> {
    /// Sorted by start time, then by position in the sources.
    pub outputs: Vec<(RecordingEntry, Output)>,
    pub unreadable: Vec<Unreadable>,
    /// The number of executions that the selection excluded.
    pub excluded_count: usize,
}

impl HistoryReader {
    /// Whether all sources are ARNs.
    pub fn is_remote(&self) -> bool {
        self.sources.iter().all(HistorySource::is_remote)
    }

    /// Applies `work` to each selected execution, in parallel and in no fixed order.
    ///
    /// The state from `create_state` is for caches and the sandbox only: `work` may also see
    /// executions that `Selection::limit` then excludes. Fails if no execution could be read at
    /// all, or if `Selection::execution` yields none.
    pub fn map<State: Send, Output: Send>(
        &self,
        progress: &ReadProgress,
        create_state: impl Fn() -> State + Sync + Send,
        work: impl Fn(&mut State, Recording<'_>) -> Output + Sync + Send,
    ) -> Result<Executions<Output>, Diagnostic> {
        if self.save_directory.is_some() && !self.sources.iter().any(HistorySource::is_remote) {
            progress.add_notes(["--save has no effect, since no source is an ARN".to_owned()]);
        }
        let fetcher = Fetcher {
            aws: &self.aws,
            selection: &self.selection,
            save_directory: self.save_directory.as_deref(),
            fetches_definitions: self.fetches_definitions,
            spool: &Arc::default(),
            progress,
        };
        let Catalog { files, mut executions, mut unreadable } =
            Catalog::build(&self.sources, &fetcher)?;
        let indexed_count = executions.len();
        let is_named = |name: &str| self.selection.matches_name(name);
        match (&self.selection.execution, &executions[..]) {
            // The history of one execution does not record its name, so any name selects it.
            (_, [only])
                if only.records.arn.is_none() && files.len() == 1 && unreadable.is_empty() => {}
            (Some(name), [_, ..])
                if !executions.iter().any(|execution| is_named(&execution.name))
                    && !unreadable.iter().any(|failure| is_named(&failure.name)) =>
            {
                return Err(describe_unknown_name(name, &executions, unreadable.len()));
            }
            _ => executions.retain(|execution| is_named(&execution.name)),
        }
        let mut excluded_count = indexed_count - executions.len();
        let results =
            threads::map_queued(&split_batches(&executions), create_state, |state, batch| {
                let mut results = Vec::with_capacity(batch.len());

                let shared_records = read_records(&files, batch).ok();
                for execution in batch.iter() {
                    let locator = Locator::new(&files, execution);
                    let report =
                        |error| Box::new(Unreadable { name: execution.name.to_string(), error });
                    match locator.load_all(shared_records.as_ref(), &self.environment) {
                        Ok(timelines) => results.extend(timelines.into_iter().map(|timeline| {
                            let entry =
                                self.select(&locator, &timeline, indexed_count).map_err(report)?;
                            let start_time = timeline.get_start_time();
                            let output = entry.map(|entry| {
                                let output = work(state, Recording { entry: &entry, timeline });
                                (entry, output)
                            });
                            Ok((start_time, output))
                        })),
                        Err(error) => results.push(Err(report(error))),
                    }
                }
                progress.execution_count.fetch_add(results.len(), Ordering::Relaxed);
                results
            });
        let mut outputs = Vec::with_capacity(executions.len());
        let mut excluded_times = Vec::new();
        for result in results.into_iter().flatten() {
            match result {
                Ok((_, Some(output))) => outputs.push(output),
                Ok((start_time, None)) => {
                    excluded_count += 1;
                    excluded_times.extend(start_time);
                }
                Err(failure) => unreadable.push(*failure),
            }
        }
        let has_name = self.selection.execution.is_some();
        if outputs.is_empty() && (excluded_count == 0 || has_name) && !unreadable.is_empty() {
            return Err(merge_errors(unreadable));
        }
        if outputs.is_empty() && has_name {
            return Err(Diagnostic::new("no execution matches the selection"));
        }
        outputs.sort_by_key(|(entry, _)| entry.start_time);
        let older_count = outputs.len().saturating_sub(self.selection.limit.unwrap_or(usize::MAX));
        outputs.drain(..older_count);
        progress.add_notes(describe_time_range(&excluded_times).filter(|_| outputs.is_empty()));
        progress.add_notes(self.describe_origins(outputs.iter().map(|(entry, _)| entry)));
        Ok(Executions { outputs, unreadable, excluded_count: excluded_count + older_count })
    }

    /// The notes on a source with several state machines, and on the definition of an Express one.
    fn describe_origins<'e>(
        &self,
        mut entries: impl Iterator<Item = &'e RecordingEntry> + Clone,
    ) -> impl Iterator<Item = String> {
        let names: BTreeSet<_> =
            entries.clone().filter_map(|entry| get_machine_name(&entry.name)).collect();
        let machines = (names.len() > 1 && !self.fetches_definitions).then(|| {
            let names = format_list(names.into_iter().map(quote_shell_word));
            format!("the executions belong to {names}; --state-machine NAME selects one")
        });
        let has_assumed_definition = entries.any(|entry| {
            entry.definition.is_some()
                && Arn::parse(&entry.name).is_some_and(|arn| arn.kind() == ArnKind::Express)
        });
        let assumption = has_assumed_definition.then(|| {
            "AWS does not record which definition an Express execution ran; unless one is given, \
             the deployed one is used (for an alias, the latest revision), as of when it was fetched"
                .to_owned()
        });
        machines.into_iter().chain(assumption)
    }

    /// The entry of `timeline`, or `None` if its status or its start time excludes it.
    /// `execution_count` is the number of executions in the sources.
    fn select(
        &self,
        locator: &Locator,
        timeline: &Timeline,
        execution_count: usize,
    ) -> Result<Option<RecordingEntry>, Diagnostic> {
        let name = locator.get_name();
        let (start_time, status) = (timeline.get_start_time(), timeline.get_status());
        let is_in_range = self.selection.matches_time(start_time).ok_or_else(|| {
            Diagnostic::new(format!("{name} has no timestamps to compare with --since or --until"))
        })?;
        if is_in_range
            && status == ExecutionStatus::Running
            && execution_count > 1
            && locator.has_damaged_file()
        {
            let message =
                format!("{name} has no final event, which may be among the damaged records");
            return Err(Diagnostic::new(message));
        }
        Ok((is_in_range && self.selection.matches_status(status)).then(|| RecordingEntry {
            name: Arc::clone(name),
            start_time,
            status,
            definition: locator.get_definition(),
            has_remote_children: self.is_remote()
                && timeline.steps.indices().any(|step| !list_children(timeline, step).is_empty()),
            locator: locator.with_start_time(start_time),
        }))
    }
}

/// `None` if `start_times` is empty.
fn describe_time_range(start_times: &[Instant]) -> Option<String> {
    let [first, last] = [start_times.iter().min()?, start_times.iter().max()?]
        .map(|time| time.format("%Y-%m-%dT%H:%MZ"));
    Some(format!("the excluded executions started from {first} to {last}"))
}

/// Consecutive executions of about [`BATCH_BYTES`] in all.
fn split_batches(mut executions: &[Arc<CatalogEntry>]) -> Vec<&[Arc<CatalogEntry>]> {
    Vec::from_iter(std::iter::from_fn(|| {
        let mut byte_count = 0;
        let overflow_index = executions.iter().position(|execution| {
            byte_count += execution.records.count_bytes();
            byte_count > BATCH_BYTES
        });
        executions.split_off(..overflow_index.unwrap_or(executions.len()).max(1))
    }))
}

/// Lists the `--execution` value that selects only each of `executions`: its name, or else its ARN.
fn describe_unknown_name(
    requested_name: &str,
    executions: &[Arc<CatalogEntry>],
    unreadable_count: usize,
) -> Diagnostic {
    let names = executions.iter().map(|execution| &*execution.name);
    let mut match_counts = HashMap::default();
    for part in names.clone().flat_map(split_execution_name) {
        *match_counts.entry(part).or_insert(0) += 1;
    }
    let values = format_list(names.map(|name| {
        quote_shell_word(
            split_execution_name(name).find(|part| match_counts[part] == 1).unwrap_or(name),
        )
    }));
    let qualifier = if unreadable_count > 0 { "readable " } else { "" };
    Diagnostic::new(format!("the history has no {qualifier}execution `{requested_name}`"))
        .help(format!("it has {values}"))
}

/// The first error of `unreadable`, which is not empty, with the names of the others.
fn merge_errors(mut unreadable: Vec<Unreadable>) -> Diagnostic {
    let mut error = unreadable.remove(0).error;
    if !unreadable.is_empty() {
        let names = format_list(unreadable.into_iter().map(|other| other.name));
        error.message += &format!(" (also unreadable: {names})");
    }
    error
}
