//! Loads child executions and Map Runs through the AWS CLI, or from the files of `--save`.

use std::path::Path;
use std::sync::Arc;

use super::aws::AwsCli;
use super::history::HistorySource;
use super::map_run::fetch_map_run;
use super::project::{Project, Sources};
use super::saved_children::{DIRECTORY_NAME, SavedChildren};
use crate::collections::IndexSet;
use crate::definition::Machine;
use crate::eval::Environment;
use crate::execution::{Arn, ArnKind, MapRun, Timeline, read_history};
use crate::limits;
use crate::source::{Diagnostic, Settings};

/// Loads the descendants of an execution that was fetched or saved. It can be sent to a thread.
#[derive(Clone, Debug)]
pub struct ChildLoader {
    aws: AwsCli,
    /// The clock and the seed. The variables and the context given for the parent do not apply.
    environment: Environment,
}

/// What the ARN of a child names.
#[derive(Debug)]
pub enum LoadedChild {
    Execution(Box<ChildExecution>),
    MapRun(MapRun),
}

/// A child's history, with the definition that it ran.
#[derive(Debug)]
pub struct ChildExecution {
    pub project: Project,
    pub machine: Arc<Machine>,
    /// Not empty; the child is the first.
    pub executions: Arc<[Timeline]>,
}

impl ChildLoader {
    /// If all `sources` are ARNs, the loader fetches with `aws`, and saves in any `save_directory`.
    /// Otherwise it reads the children that were saved with them; `None` if there are none.
    pub fn new(
        sources: &[HistorySource],
        aws: &AwsCli,
        save_directory: Option<&Path>,
        environment: Environment,
    ) -> Option<Self> {
        let saved_children = if sources.iter().all(HistorySource::is_remote) {
            save_directory.map(|directory| SavedChildren::Write(directory.to_owned()))
        } else {
            let directories = sources.iter().filter_map(HistorySource::get_directory);
            let saved = directories.filter(|directory| directory.join(DIRECTORY_NAME).is_dir());
            let saved = IndexSet::<_>::from_iter(saved);
            saved.first()?;
            Some(SavedChildren::Read(saved.into_iter().map(Path::to_owned).collect()))
        };
        Some(Self { aws: aws.with_saved_children(saved_children), environment })
    }

    /// A loader that leaves the terminal alone, for the debugger.
    pub fn into_background(self) -> Self {
        Self { aws: self.aws.to_background(), ..self }
    }

    /// Blocks until `aws` has answered. `depth` is 1 for a child of the execution that the user
    /// named; a Map Run has the same depth as its executions.
    pub fn load_child(&self, arn: &Arn, depth: usize) -> Result<LoadedChild, Diagnostic> {
        if depth > limits::CHILD_DEPTH {
            return Err(Diagnostic::new(format!(
                "it is nested deeper than the limit of {} child executions",
                limits::CHILD_DEPTH
            )));
        }
        if arn.kind() == ArnKind::MapRun {
            return fetch_map_run(&self.aws, arn).map(LoadedChild::MapRun);
        }
        let history = self.aws.fetch_history(arn)?;
        let text = history.read(limits::RECORD_BYTES)?;
        let executions: Arc<[Timeline]> =
            read_history(&history.name(), &text, &self.environment)?.into();
        let origin = self.aws.fetch_definition(arn)?;
        let project =
            Project::load(Sources { origin, settings: Settings::default(), machine: None })?;
        let machine = Arc::clone(project.select_recorded_machine(&executions)?);
        Ok(LoadedChild::Execution(Box::new(ChildExecution { project, machine, executions })))
    }
}
