//! Background jobs, and the messages that wake the UI thread.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use crossterm::event::Event;

use super::fetched_child::FetchedChild;
use super::records::Results;
use crate::analysis::fix::Fix;
use crate::eval::ExpressionExecutor;
use crate::execution::{Arn, Mocks, Origin, Timeline};
use crate::explain::Annotation;
use crate::ids::StepId;
use crate::source::Diagnostic;
use crate::tui::view_model::{GroupList, ViewModelBuilder, ViewModelResult};
use crate::value::{ReferencePath, Root};
use crate::workspace::document::Document;
use crate::workspace::history::RecordingEntry;
use crate::workspace::{BufferId, JobId, Project, VisitKey, Worker};

/// One worker for each kind of job, so that a slow job delays no other kind.
pub(crate) struct Jobs {
    pub sender: Sender<Message>,
    pub evaluating: Worker<ViewModelBuilder>,
    workers: [Worker; 9],
}

/// The kinds of job besides building the view model.
#[derive(Clone, Copy)]
pub(crate) enum JobKind {
    Check,
    /// The searches of `t` and `b`, and the report.
    Search,
    List,
    Load,
    Reread,
    Fix,
    /// Fetches a child execution or a Map Run.
    Fetch,
    /// Loads executions of the overview.
    Open,
    /// Reruns all executions of the overview.
    Rerun,
}

/// What wakes the UI thread.
pub(crate) enum Message {
    Events(Vec<Event>),
    Finished(JobId, Box<JobResult>),
    FileChanged {
        is_definition: bool,
    },
    ReloadDue,
    /// A job has advanced its counter, so the screen must be redrawn.
    Progress,
    Closed,
}

pub(crate) enum JobResult {
    ViewModel(ViewModelResult),
    Findings(Vec<Diagnostic>),
    Suggestion(Suggestion),
    Traced(Box<Traced>),
    Records(Results),
    Project(Result<Box<Project>, Diagnostic>),
    Reread(Reread),
    Fix(Option<Arc<Fix>>),
    Child(Arn, Box<Result<FetchedChild, Diagnostic>>),
    /// The Markdown text.
    Report(String),
    Executions(Result<Box<LoadedExecutions>, Diagnostic>),
    Reruns(GroupList),
}

/// The result of the search that `t` starts.
pub(crate) struct Suggestion {
    pub annotations: Vec<Annotation>,
    /// Each buffer to change, as it is now and with its new text.
    pub edits: Vec<(BufferId, Document, Arc<String>)>,
    pub changes: usize,
    /// Whether the variables then count as complete.
    pub has_all_variables: Option<bool>,
    /// The visit that then takes the branch.
    pub visit: Option<VisitKey>,
}

/// Where a value came from.
pub(crate) struct Traced {
    pub origin: Origin,
    pub annotations: Vec<Annotation>,
    /// The path of the value in the data of its origin's step.
    pub marked: Option<ReferencePath>,
    /// Whether it was asked for by `e`.
    pub is_for_editing: bool,
}

/// How to display executions once they are loaded.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OpenTarget {
    /// At this step and test, or else at the root cause.
    Recording(Option<StepId>, Option<usize>),
    Rerun(Option<StepId>),
    /// With the list of their Choice visits.
    Visits,
}

/// The executions that the user has opened from the overview.
pub(crate) struct LoadedExecutions {
    pub entries: Vec<RecordingEntry>,
    pub timelines: Vec<Timeline>,
    /// `None` if the definition is given.
    pub project: Option<Project>,
    pub target: OpenTarget,
}

/// The documents whose files have changed.
pub(crate) struct Reread {
    pub changed: Vec<(Root, Result<Document, Diagnostic>)>,
    pub mocks: Option<Result<(Document, Mocks), Diagnostic>>,
    /// Whether `r` asked, so that the edits are to go.
    pub is_revert: bool,
}

impl Jobs {
    pub(crate) fn new(sender: Sender<Message>) -> Self {
        Self { sender, evaluating: Worker::default(), workers: Default::default() }
    }

    /// Whether a pending result will change what the next key means.
    pub(crate) fn is_pending(&self) -> bool {
        self.evaluating.is_busy()
            || [JobKind::List, JobKind::Search, JobKind::Reread, JobKind::Open]
                .iter()
                .any(|kind| self.is_busy(*kind))
    }

    pub(crate) fn is_busy(&self, kind: JobKind) -> bool {
        self.workers[kind as usize].is_busy()
    }

    /// Whether `job_id` is the newest job of the worker that produced `result`.
    pub(crate) fn accept(&mut self, job_id: JobId, result: &JobResult) -> bool {
        let kind = match result {
            JobResult::ViewModel(_) => return self.evaluating.accept(job_id),
            JobResult::Findings(_) => JobKind::Check,
            JobResult::Suggestion(_) | JobResult::Traced(_) | JobResult::Report(_) => {
                JobKind::Search
            }
            JobResult::Fix(_) => JobKind::Fix,
            JobResult::Child(..) => JobKind::Fetch,
            JobResult::Executions(_) => JobKind::Open,
            JobResult::Reruns(_) => JobKind::Rerun,
            JobResult::Records(_) => JobKind::List,
            JobResult::Project(_) => JobKind::Load,
            JobResult::Reread(_) => JobKind::Reread,
        };
        self.workers[kind as usize].accept(job_id)
    }

    pub(crate) fn cancel(&mut self, kind: JobKind) {
        self.workers[kind as usize].cancel();
    }

    /// Submits `job` to the worker of `kind`, and sends its result.
    pub(crate) fn start(
        &mut self,
        kind: JobKind,
        job: impl FnOnce(&mut dyn ExpressionExecutor) -> JobResult + Send + 'static,
    ) {
        let sender = self.sender.clone();
        self.workers[kind as usize].submit(move |job_id, (), executor| {
            drop(sender.send(Message::Finished(job_id, job(executor).into())))
        });
    }
}
