//! Fetches the executions of a state machine through the AWS CLI.

mod definitions;
mod express;
mod listing;
mod save_directory;

use std::path::Path;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Deserialize;

use self::definitions::DefinitionCache;
use self::express::LoggingConfiguration;
use self::listing::{ApiTime, ListedExecution};
use self::save_directory::{SaveDirectory, SavedFile};
use super::history_text::{HistoryText, HistoryTexts};
use super::progress::ReadProgress;
use super::selection::Selection;
use super::spool::Spool;
use crate::execution::{Arn, Unreadable};
use crate::limits;
use crate::source::{Diagnostic, TextSource};
use crate::workspace::aws::{AwsCli, Operation, check_has_history, parse_response};

/// After this many failures in a row, as when credentials expire, no further call is made.
const MAX_CONSECUTIVE_FAILURES: usize = 20;

pub(super) struct Fetcher<'f> {
    pub aws: &'f AwsCli,
    pub selection: &'f Selection,
    pub save_directory: Option<&'f Path>,
    pub fetches_definitions: bool,
    pub spool: &'f Arc<Spool>,
    pub progress: &'f ReadProgress,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MachineDescription {
    #[serde(rename = "type")]
    workflow_type: Option<String>,
    creation_date: Option<ApiTime>,
    #[serde(default)]
    logging_configuration: LoggingConfiguration,
}

impl Fetcher<'_> {
    pub(super) fn fetch_execution(&self, arn: &Arn) -> Result<HistoryText, Diagnostic> {
        check_has_history(arn)?;
        let Some(directory) = &self.open_save_directory()? else {
            let history = HistoryText::spool(self.aws.fetch_history(arn)?, self.spool)?;
            let definition = self.fetches_definitions.then(|| self.aws.fetch_definition(arn));
            return Ok(HistoryText {
                definition: definition.transpose()?.map(Arc::new),
                ..history
            });
        };
        let execution = self.aws.fetch_json(Operation::DescribeExecution, arn, &[])?;
        let mut cache = DefinitionCache::default();
        let definition = self.find_definition(&execution, &mut cache, Some(directory));
        self.progress.add_notes(cache.last_error.map(|error| error.text()));
        self.fetch_history(&execution, definition, Some(directory))
    }

    /// Adds the selected executions of the state machine `arn` to `output`.
    pub(super) fn fetch_machine(
        &self,
        arn: &Arn,
        output: &mut HistoryTexts,
    ) -> Result<(), Diagnostic> {
        let directory = self.open_save_directory()?;
        // This call comes first and alone, so that the CLI can prompt for an MFA code.
        let operation = Operation::DescribeStateMachine;
        let text = self.aws.call(operation, &arn.strip_alias(), &[], limits::FILE_BYTES)?;
        let machine: MachineDescription = parse_response(operation, &text)?;
        let aws = &self.aws.to_background().with_backoff();
        let fetcher = Fetcher { aws, ..*self };
        let is_truncated = if machine.workflow_type.as_deref() == Some("EXPRESS") {
            let name = arn.strip_alias().resource_name().to_owned();
            let definition = Arc::new(TextSource::Fetched { name, text });
            fetcher.fetch_logs(arn, &machine, &definition, directory.as_ref(), output)?
        } else {
            let (executions, is_truncated) = fetcher.list_executions(arn)?;
            fetcher.fetch_histories(&executions, directory.as_ref(), output)?;
            is_truncated
        };
        if is_truncated && self.selection.limit.is_none() && self.selection.execution.is_none() {
            self.progress.add_notes([format!(
                "only the newest {} executions were fetched; --since or --limit selects more",
                limits::FETCHED_EXECUTIONS
            )]);
        }
        Ok(())
    }

    /// The greatest number of executions to fetch.
    fn get_limit(&self) -> usize {
        match self.selection {
            Selection { limit: Some(limit), .. } => *limit,
            Selection { execution: Some(_), .. } => 1,
            Selection { since: Some(_), .. } => usize::MAX,
            _ => limits::FETCHED_EXECUTIONS,
        }
    }

    fn open_save_directory(&self) -> Result<Option<SaveDirectory<'_>>, Diagnostic> {
        self.save_directory.map(SaveDirectory::create).transpose()
    }

    /// `executions` are sorted newest first.
    fn fetch_histories(
        &self,
        executions: &[ListedExecution],
        directory: Option<&SaveDirectory<'_>>,
        output: &mut HistoryTexts,
    ) -> Result<(), Diagnostic> {
        self.progress.listed_count.fetch_add(executions.len(), Ordering::Relaxed);
        let mut cache = DefinitionCache::default();
        let requests = executions
            .iter()
            .map(|execution| (execution, self.find_definition(execution, &mut cache, directory)));
        let failure_count = AtomicUsize::new(0);
        let histories = self.aws.call_concurrently(requests, |aws, (execution, definition)| {
            if failure_count.load(Ordering::Relaxed) >= MAX_CONSECUTIVE_FAILURES {
                return Err(Diagnostic::new(format!(
                    "it was not fetched, since {MAX_CONSECUTIVE_FAILURES} calls in a row failed"
                )));
            }
            let history = Fetcher { aws, ..*self }.fetch_history(execution, definition, directory);
            match history {
                Ok(_) => failure_count.store(0, Ordering::Relaxed),
                Err(_) => _ = failure_count.fetch_add(1, Ordering::Relaxed),
            }
            self.progress.fetched_count.fetch_add(1, Ordering::Relaxed);
            history
        })?;
        self.progress.add_notes(cache.last_error.map(|error| error.text()));
        for (execution, history) in executions.iter().zip(histories) {
            match history {
                Ok(history) => output.texts.push(history),
                Err(error) => {
                    output.unreadable.push(Unreadable { name: execution.arn.to_string(), error })
                }
            }
        }
        Ok(())
    }

    /// The definition that `execution` ran. `None` if it is saved already, is not required, or
    /// cannot be fetched.
    fn find_definition(
        &self,
        execution: &ListedExecution,
        cache: &mut DefinitionCache,
        directory: Option<&SaveDirectory<'_>>,
    ) -> Option<Arc<TextSource>> {
        let is_required = directory.map_or(self.fetches_definitions, |directory| {
            !directory.has_definition(&execution.locate_file(directory))
        });
        is_required.then(|| cache.find_definition(self.aws, execution))?
    }

    /// Fetches the history of `execution`, unless `directory` has a current one.
    fn fetch_history(
        &self,
        execution: &ListedExecution,
        definition: Option<Arc<TextSource>>,
        directory: Option<&SaveDirectory<'_>>,
    ) -> Result<HistoryText, Diagnostic> {
        let Some(directory) = directory else {
            let history = HistoryText::spool(self.aws.fetch_history(&execution.arn)?, self.spool)?;
            return Ok(HistoryText { definition, ..history });
        };
        let file = execution.locate_file(directory);
        if let Some(definition) = definition {
            directory.save_definition(&file, &definition)?;
        }
        if !file.is_current() {
            let operation = Operation::GetExecutionHistory;
            file.write(&self.aws.call(operation, &execution.arn, &[], limits::RECORD_BYTES)?)?;
        }
        Ok(TextSource::File(file.path).into())
    }
}

impl ListedExecution {
    fn locate_file(&self, directory: &SaveDirectory<'_>) -> SavedFile {
        directory.locate(&self.arn, self.start_date, self.stop_date)
    }
}
