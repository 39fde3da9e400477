//! Summarizes or reruns all executions of history sources, for both front ends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::children::{ChildLoader, LoadedChild};
use super::history::{Executions, HistoryReader, ReadProgress, RecordingEntry, Unreadable};
use super::project::{Project, Sources};
use super::sandbox::Sandbox;
use crate::analysis::summary::{
    Cause, Classification, Finding, RerunResult, RerunSummary, RerunSummaryBuilder, Summary,
    SummaryBuilder, VerdictCache, classify_execution, rerun_execution,
};
use crate::collections::HashMap;
use crate::definition::Machine;
use crate::eval::Environment;
use crate::execution::{ArnKind, Mocks, Timeline};
use crate::source::{Diagnostic, Settings, TextSource};
use crate::threads;

/// Selects the definition by which each execution is judged.
pub enum Definitions<'d> {
    Given(&'d Project),
    /// The one that it ran.
    Recorded(RecordedProjects),
}

/// The definitions that executions ran. Each is loaded once, and found by the address of its text.
#[derive(Default)]
pub struct RecordedProjects(Mutex<HashMap<usize, LoadedDefinition>>);

/// The text keeps its address from being reused.
type LoadedDefinition = (Arc<TextSource>, Result<Arc<Project>, Diagnostic>);

/// One pass over the executions of history sources.
pub struct BatchJob<'j> {
    pub reader: &'j HistoryReader,
    pub definitions: &'j Definitions<'j>,
    pub progress: &'j ReadProgress,
    /// Whether a sole execution is returned unprocessed, as [`BatchResult::Single`].
    pub returns_single: bool,
}

/// The result of a [`BatchJob`].
pub enum BatchResult<T> {
    Single { execution: Box<(RecordingEntry, Timeline)>, excluded_count: usize },
    Many(BatchReport<T>),
}

/// An aggregate, with the executions that it lacks.
#[derive(Debug)]
pub struct BatchReport<T> {
    pub aggregate: T,
    /// The executions in `aggregate`. The index of a group's member is its number less 1.
    pub entries: Vec<RecordingEntry>,
    pub unreadable: Vec<Unreadable>,
    /// The failed child executions and Map Runs into which a cause could not be followed.
    pub unfetched_children: Vec<Unreadable>,
    /// The number of executions that the selection excluded.
    pub excluded_count: usize,
}

/// The first execution is deferred, since it may be the only one.
enum Processed<T> {
    Deferred(Box<Timeline>),
    Done(Result<(Arc<Machine>, T), Diagnostic>),
}

/// The output for one execution, with the machine that it was judged by.
type Output<T> = (RecordingEntry, Arc<Machine>, T);

impl AsRef<str> for RecordingEntry {
    fn as_ref(&self) -> &str {
        &self.name
    }
}

/// Loads the definition that the execution of `entry` ran.
pub fn load_recorded_project(entry: &RecordingEntry) -> Result<Project, Diagnostic> {
    let Some(definition) = &entry.definition else {
        let message = format!("the definition that {} ran is not known", entry.name);
        return Err(Diagnostic::new(message).help("give a definition before the history"));
    };
    load_definition(definition)
}

fn load_definition(text: &TextSource) -> Result<Project, Diagnostic> {
    Project::load(Sources { origin: text.clone(), settings: Settings::default(), machine: None })
}

impl RecordedProjects {
    pub fn load_project(&self, entry: &RecordingEntry) -> Result<Arc<Project>, Diagnostic> {
        match &entry.definition {
            Some(text) => self.load_cached(text),
            None => load_recorded_project(entry).map(Arc::new),
        }
    }

    fn load_cached(&self, text: &Arc<TextSource>) -> Result<Arc<Project>, Diagnostic> {
        let key = Arc::as_ptr(text).addr();
        let lock_projects = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, project)) = lock_projects().get(&key) {
            return project.clone();
        }
        // Loading uses the thread pool, so it must not hold the lock. The first result is shared.
        let loaded = (Arc::clone(text), load_definition(text).map(Arc::new));
        lock_projects().entry(key).or_insert(loaded).1.clone()
    }
}

impl<'d> Definitions<'d> {
    /// Without `project`, each execution is judged by the definition that it ran.
    pub fn new(project: Option<&'d Project>) -> Self {
        project.map_or_else(|| Self::Recorded(RecordedProjects::default()), Self::Given)
    }

    fn find_machine(
        &self,
        entry: &RecordingEntry,
        timeline: &Timeline,
    ) -> Result<Arc<Machine>, Diagnostic> {
        let select = |project: &Project| match &project.machines[..] {
            [machine] => Ok(Arc::clone(machine)),
            _ => project.select_recorded_machine(std::slice::from_ref(timeline)).cloned(),
        };
        match self {
            Self::Given(project) => select(project),
            Self::Recorded(projects) => select(&*projects.load_project(entry)?),
        }
    }
}

impl BatchJob<'_> {
    /// Groups the executions by cause. If all sources are ARNs, it follows failures into child
    /// executions.
    pub fn summarize(&self) -> Result<BatchResult<Summary<RecordingEntry>>, Diagnostic> {
        let mut result =
            self.process(|(cache, sandbox): &mut (VerdictCache, Sandbox), machine, timeline| {
                Ok(classify_execution(machine, timeline, cache, sandbox))
            })?;
        if let BatchResult::Many(report) = &mut result {
            report.unfetched_children = self.follow_children(&mut report.aggregate);
        }
        Ok(result.map(|outputs| {
            let mut builder = SummaryBuilder::default();
            for (entry, machine, classification) in outputs {
                builder.add_execution(&entry, &machine, classification);
            }
            builder.finish()
        }))
    }

    /// Reruns the executions, and groups those that change. `load_mocks` is called once for each
    /// machine on each thread.
    pub fn rerun(
        &self,
        load_mocks: impl Fn(&Machine) -> Result<Mocks, Diagnostic> + Sync,
    ) -> Result<BatchResult<RerunSummary<RecordingEntry>>, Diagnostic> {
        type MocksByMachine = HashMap<usize, Result<Mocks, Diagnostic>>;
        let result =
            self.process(|(mocks, sandbox): &mut (MocksByMachine, Sandbox), machine, timeline| {
                let mocks =
                    mocks.entry(Arc::as_ptr(machine).addr()).or_insert_with(|| load_mocks(machine));
                Ok(rerun_execution(
                    machine,
                    timeline,
                    mocks.as_ref().map_err(Diagnostic::clone)?,
                    sandbox,
                ))
            })?;
        Ok(result.map(group_reruns))
    }

    /// Applies `work` to each execution. One for which it fails counts as unreadable; if that is
    /// every execution, the first error is returned.
    fn process<State: Default + Send, T: Send>(
        &self,
        work: impl Fn(&mut State, &Arc<Machine>, &Timeline) -> Result<T, Diagnostic> + Sync,
    ) -> Result<BatchResult<Vec<Output<T>>>, Diagnostic> {
        let process = |state: &mut State, entry: &RecordingEntry, timeline: &Timeline| {
            let machine = self.definitions.find_machine(entry, timeline)?;
            work(state, &machine, timeline).map(|output| (machine, output))
        };
        let is_first = AtomicBool::new(self.returns_single);
        let Executions { mut outputs, unreadable, excluded_count } =
            self.reader.map(self.progress, State::default, |state, recording| {
                match is_first.swap(false, Ordering::Relaxed) {
                    true => Processed::Deferred(Box::new(recording.timeline)),
                    false => Processed::Done(process(state, recording.entry, &recording.timeline)),
                }
            })?;
        if self.returns_single
            && (outputs.len(), unreadable.len()) == (1, 0)
            && let Some((entry, processed)) = outputs.pop()
        {
            let timeline = match processed {
                Processed::Deferred(timeline) => *timeline,
                Processed::Done(_) => entry.locator.load(&self.reader.environment)?,
            };
            return Ok(BatchResult::Single {
                execution: Box::new((entry, timeline)),
                excluded_count,
            });
        }
        let results = outputs.into_iter().map(|(entry, processed)| {
            let result = match processed {
                Processed::Deferred(timeline) => process(&mut State::default(), &entry, &timeline),
                Processed::Done(result) => result,
            };
            (entry, result)
        });
        let report = BatchReport::collect(results, unreadable, excluded_count);
        let has_name = self.reader.selection.execution.is_some();
        match report.unreadable.last() {
            Some(last) if report.entries.is_empty() && (excluded_count == 0 || has_name) => {
                Err(last.error.clone())
            }
            _ => Ok(BatchResult::Many(report)),
        }
    }

    /// Replaces each failure that arose in a child execution by the child's root cause. Returns the
    /// children that could not be fetched.
    fn follow_children(&self, outputs: &mut [Output<Classification>]) -> Vec<Unreadable> {
        let HistoryReader { sources, aws, save_directory, environment, .. } = self.reader;
        let (aws, environment) = (aws.to_background().with_backoff(), environment.blank());
        let Some(loader) = ChildLoader::new(sources, &aws, save_directory.as_deref(), environment)
        else {
            return Vec::new();
        };
        let findings =
            outputs.iter_mut().flat_map(|(.., classification)| &mut classification.findings);
        let findings: Vec<_> =
            findings.filter(|finding| finding.occurrence.failing_child.is_some()).collect();
        let roots = threads::map_with_state(&findings, 1, Sandbox::default, |sandbox, finding| {
            let mut errors = Vec::new();
            let root = find_child_cause(&loader, finding, 1, sandbox, &mut errors);
            (root, errors)
        });
        let mut unfetched_children = Vec::new();
        for (finding, (root, errors)) in findings.into_iter().zip(roots) {
            unfetched_children.extend(errors);
            if let Some(mut root) = root {
                root.occurrence.step = finding.occurrence.step;
                root.occurrence.test = None;
                *finding = root;
            }
        }
        unfetched_children
    }
}

/// Like [`BatchJob::rerun`], for executions that have been read before: nothing is fetched or piped
/// again. Stops early once `should_continue`, which takes the number of reruns, returns `false`.
pub fn rerun_entries(
    entries: &[RecordingEntry],
    definitions: &Definitions<'_>,
    environment: &Environment,
    mocks: &Mocks,
    should_continue: impl Fn(usize) -> bool,
) -> BatchReport<RerunSummary<RecordingEntry>> {
    const CHUNK_LENGTH: usize = 256;
    let chunks = entries.chunks(CHUNK_LENGTH).enumerate();
    let chunks = chunks.take_while(|(index, _)| should_continue(index * CHUNK_LENGTH));
    let results = chunks.flat_map(|(_, chunk)| {
        threads::map_queued(chunk, Sandbox::default, |sandbox, entry| {
            let timeline = entry.locator.load(environment)?;
            let machine = definitions.find_machine(entry, &timeline)?;
            let result = rerun_execution(&machine, &timeline, mocks, sandbox);
            Ok((machine, result))
        })
    });
    BatchReport::collect(entries.iter().cloned().zip(results), Vec::new(), 0).map(group_reruns)
}

fn group_reruns(outputs: Vec<Output<RerunResult>>) -> RerunSummary<RecordingEntry> {
    let mut builder = RerunSummaryBuilder::default();
    for (entry, _, result) in outputs {
        builder.add_execution(entry, result);
    }
    builder.finish()
}

/// The root cause in the failing child of `finding`, which is at `depth`. `None` if that child
/// cannot be fetched or shows no failure. Each failed fetch is appended to `errors`.
fn find_child_cause(
    loader: &ChildLoader,
    finding: &Finding<Cause>,
    depth: usize,
    sandbox: &mut Sandbox,
    errors: &mut Vec<Unreadable>,
) -> Option<Finding<Cause>> {
    let mut arn = finding.occurrence.failing_child.clone()?;
    let child = loop {
        let mut report = |error| errors.push(Unreadable { name: arn.to_string(), error });
        match loader.load_child(&arn, depth).map_err(&mut report).ok()? {
            LoadedChild::Execution(child) => break child,
            LoadedChild::MapRun(map_run) => {
                map_run.fetch_error.iter().map(Diagnostic::new).for_each(report);
                let child = map_run.select_failing_child();
                arn = child.filter(|child| child.arn.kind() != ArnKind::MapRun)?.arn.clone();
            }
        }
    };
    let cache = &mut VerdictCache::default();
    let classification = classify_execution(&child.machine, &child.executions[0], cache, sandbox);
    let mut root = classification.into_root_failure()?;
    root.occurrence.root_child = Some(arn);
    find_child_cause(loader, &root, depth + 1, sandbox, errors).or(Some(root))
}

impl<T> BatchReport<Vec<Output<T>>> {
    /// Appends each error among `results` to `unreadable`.
    fn collect(
        results: impl Iterator<Item = (RecordingEntry, Result<(Arc<Machine>, T), Diagnostic>)>,
        mut unreadable: Vec<Unreadable>,
        excluded_count: usize,
    ) -> Self {
        let mut aggregate = Vec::with_capacity(results.size_hint().0);
        for (entry, result) in results {
            match result {
                Ok((machine, output)) => aggregate.push((entry, machine, output)),
                Err(error) => unreadable.push(Unreadable { name: entry.name.to_string(), error }),
            }
        }
        let entries = aggregate.iter().map(|(entry, ..)| entry.clone()).collect();
        Self { aggregate, entries, unreadable, unfetched_children: Vec::new(), excluded_count }
    }
}

impl<T> BatchReport<T> {
    fn map<U>(self, convert: impl FnOnce(T) -> U) -> BatchReport<U> {
        let Self { aggregate, entries, unreadable, unfetched_children, excluded_count } = self;
        BatchReport {
            aggregate: convert(aggregate),
            entries,
            unreadable,
            unfetched_children,
            excluded_count,
        }
    }

    /// Whether it has an execution, and lacks none that was selected.
    pub fn is_conclusive(&self) -> bool {
        !self.entries.is_empty() && self.unreadable.is_empty()
    }
}

impl<T> BatchResult<T> {
    fn map<U>(self, aggregate: impl FnOnce(T) -> U) -> BatchResult<U> {
        match self {
            Self::Single { execution, excluded_count } => {
                BatchResult::Single { execution, excluded_count }
            }
            Self::Many(report) => BatchResult::Many(report.map(aggregate)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A worker that waits for another pool runs the next job of its own, as it may at any time.
    #[test]
    fn a_worker_can_load_a_project_while_it_waits_for_the_same_load() {
        let states = (0..1_000).map(|index| (index.to_string(), json!({"Type": "Succeed"})));
        let definition = json!({"StartAt": "0", "States": Value::from_iter(states)});
        let text = Arc::new(TextSource::Argument(definition.to_string()));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let (sender, receiver) = std::sync::mpsc::channel();
        pool.spawn(move || {
            let projects = RecordedProjects::default();
            let load = || projects.load_cached(&text).unwrap();
            let (first, second) = rayon::join(load, load);
            sender.send(Arc::ptr_eq(&first, &second)).unwrap();
        });
        assert_eq!(receiver.recv_timeout(std::time::Duration::from_secs(60)), Ok(true));
    }
}
