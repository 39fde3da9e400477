//! The debugging session: what is loaded, the position in it, and its view model. A session knows
//! nothing of the panes; it queues an [`Update`] for each change that they must follow.

mod background;
mod buffer;
mod children;
mod editor;
mod editors;
mod fetched_child;
mod fix;
mod jobs;
mod mode;
mod navigation;
mod nested;
mod overview;
mod records;
mod report;
mod reruns;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use self::children::Children;
use self::fix::FixSearch;
use self::nested::OuterView;
use crate::definition::{Machine, State, StateId};
use crate::eval::{Environment, Trace};
use crate::execution::{Replay, Step};
use crate::explain::{Annotation, Report, note, visit};
use crate::source::Diagnostic;
use crate::tui::view_model::{Execution, StepTarget, ViewModel};
use crate::tui::{ExecutionAccess, Launch};
use crate::value::Root;
use crate::workspace::document::Document;
use crate::workspace::{BufferId, Project, Selected, VisitKey};

pub(super) use buffer::TextPosition;
pub(super) use editor::Editor;
pub(super) use editors::Editors;
#[cfg(test)]
pub(super) use fetched_child::FetchedChild;
pub(super) use jobs::{JobKind, JobResult, Jobs, Message, OpenTarget, Reread, Suggestion, Traced};
pub(super) use mode::{Mode, StateSelection};
pub use overview::Batch;
pub(super) use overview::Overview;
pub(super) use records::{Listing, Records};

/// Everything that the panes display.
pub(super) struct Session {
    pub project: Arc<Project>,
    /// The environment that the command line supplied.
    pub given: Environment,
    pub mode: Mode,
    /// `None` unless the history has several executions.
    pub overview: Option<Overview>,
    pub editors: Editors,
    pub cases: Option<PathBuf>,
    pub mocks_file: Document,
    /// The step to display.
    pub target: StepTarget,
    /// The navigation stack, which Esc pops.
    pub returns: Vec<Return>,
    /// The origin that `b` found, while its step is displayed.
    pub source: Option<Traced>,
    /// The last view model that could be built.
    pub view_model: Arc<ViewModel>,
    /// The buffer that does not parse, which makes `view_model` stale.
    pub invalid: Option<(BufferId, Diagnostic)>,
    pub state_info: StateInfo,
    /// Why the definition was not reloaded.
    pub definition_error: Option<Annotation>,
    /// Why a document was not reloaded.
    pub document_error: Option<Annotation>,
    /// The message that the footer shows until the next key.
    pub status: Option<Annotation>,
    /// Whether a save has changed which files must be watched.
    pub has_new_paths: bool,
    pub children: Children,
    fix_search: Option<FixSearch>,
    /// The shell command that opens the execution that the user named.
    reopen_command: Option<String>,
    pub jobs: Jobs,
    pub updates: Vec<Update>,
}

/// Static facts about the displayed state, computed when it changes.
#[derive(Default)]
pub(super) struct StateInfo {
    state: Option<(Arc<Machine>, StateId)>,
    /// The file and line, such as `orders.asl.json:21`.
    pub location: String,
    pub predecessors: Vec<String>,
    pub annotations: Vec<Annotation>,
    pub findings: Vec<Diagnostic>,
}

/// A change of the session that the panes must follow.
pub(super) enum Update {
    /// Another step or input is displayed, with this row selected.
    Navigated(Option<Row>),
    /// The inputs of the view model have changed, so a suggestion no longer applies.
    Invalidated,
    StateChanged,
    ViewModelChanged,
    /// The entries of an open picker may have changed.
    ListsChanged,
    /// The user must pick a state.
    StateRequired,
    /// The user must pick a child execution.
    ChildRequired,
    /// The groups of the overview have been replaced.
    GroupsChanged,
    RerunsStarted,
    /// Executions of the overview have been loaded.
    ExecutionsOpened {
        lists_visits: bool,
    },
}

/// A row of the rules pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Row {
    Test(usize),
    Default,
}

/// An entry of the navigation stack.
pub(super) enum Return {
    /// `b` left this step along a value, with this row selected.
    FromSource(VisitKey, Option<Row>),
    /// `b` left this step for the one that caused it, with this row selected.
    FromControl(VisitKey, Option<Row>),
    /// `f` left this step.
    FromFollow(VisitKey),
    /// `f` started a run from a single state.
    ToState,
    /// Enter opened a child execution, or `p` a preview. It is always at the bottom of the stack.
    ToOuterView(Box<OuterView>),
}

impl Session {
    pub(super) fn new(launch: Launch, access: ExecutionAccess, sender: Sender<Message>) -> Self {
        let Launch { project, opening, supplied, cases, mocks_file, .. } = launch;
        let mut session = Self {
            project: Arc::new(project),
            editors: Editors::from_supplied(supplied.texts, &supplied.environment),
            given: supplied.environment,
            mode: Mode::State(StateSelection::Unselected),
            overview: None,
            cases,
            mocks_file,
            target: StepTarget::Initial,
            returns: Vec::new(),
            source: None,
            view_model: Arc::default(),
            invalid: None,
            state_info: StateInfo::default(),
            definition_error: None,
            document_error: None,
            status: None,
            has_new_paths: false,
            children: Children::new(access.child_loader, access.profile_option),
            fix_search: None,
            reopen_command: access.reopen_command,
            jobs: Jobs::new(sender),
            updates: Vec::new(),
        };
        session.start(opening);
        session
    }

    pub(super) fn show_status(&mut self, status: Annotation) {
        self.status = Some(status);
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.invalid.is_some() || self.jobs.evaluating.is_busy()
    }

    pub(crate) fn trace(&self) -> Option<&Arc<Trace>> {
        self.view_model.trace.as_ref()
    }

    pub(crate) fn report(&self) -> Option<Report<'_>> {
        Some(Report::new(self.trace()?).with_causes(self.view_model.causes()))
    }

    pub(crate) fn execution(&self) -> Option<&Arc<Execution>> {
        self.view_model.execution.as_ref()
    }

    /// The step on screen.
    pub(crate) fn step(&self) -> Option<&Step> {
        self.execution()?.timeline().steps.get(self.view_model.step?)
    }

    pub(crate) fn visit_key(&self) -> Option<VisitKey> {
        Some(VisitKey::new(self.execution()?.timeline(), self.view_model.step?))
    }

    /// The state on screen, as the definition has it.
    pub(crate) fn state(&self) -> Option<(&Arc<Machine>, &State)> {
        match (self.execution(), self.mode.selected()) {
            (Some(execution), _) => {
                let machine = &execution.setup.machine;
                Some((machine, machine.state(&self.step()?.state)?))
            }
            (None, Some(Selected { machine, choice })) => Some((machine, &machine[choice.id])),
            (None, None) => None,
        }
    }

    /// The replay of the history, while the screen shows it as it was recorded.
    pub(crate) fn replay(&self) -> Option<&Replay> {
        let is_run = self.execution().is_some_and(|execution| execution.is_run());
        self.mode.records().filter(|_| !is_run)?.replay()
    }

    /// The recorded visit on screen.
    pub(crate) fn visit(&self) -> Option<(&Replay, usize)> {
        let replay = self.replay()?;
        let (_, execution) = self.execution()?.setup.recorded.as_ref()?;
        let key = (*execution, self.view_model.step?);
        Some((replay, replay.visits.iter().position(|visit| (visit.execution, visit.step) == key)?))
    }

    /// The trace of the texts as they are now; without one, the status says why.
    pub(crate) fn require_trace(&mut self) -> Option<Arc<Trace>> {
        if self.require_current() && self.trace().is_none() {
            self.show_status(note("this needs a Choice state with a verdict"));
        }
        self.trace().filter(|_| !self.is_stale()).cloned()
    }

    /// Whether the view model is that of the texts as they are now; if not, the status says why.
    pub(crate) fn require_current(&mut self) -> bool {
        if let Some((buffer_id, _)) = &self.invalid {
            self.show_status(note(format!("first make the {} valid JSON", buffer_id.name())));
        } else if self.is_stale() {
            self.show_status(note("there is no result yet"));
        }
        !self.is_stale()
    }

    /// The annotations on the recording, the documents and the definition.
    pub(crate) fn list_context_annotations(&self) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        if self.is_what_if() {
            annotations
                .push(note("this is a what-if on an edited copy of this visit; r goes back"));
        } else if let Some((replay, current)) = self.visit() {
            annotations.extend(visit::describe_agreement(replay, current));
            annotations
                .extend(visit::describe_gaps(std::slice::from_ref(replay.execution(current))));
        }
        annotations.extend(
            self.view_model.annotations.iter().chain(&self.state_info.annotations).cloned(),
        );
        annotations
    }

    /// Whether the data of the visit on screen has been edited by itself.
    pub(crate) fn is_what_if(&self) -> bool {
        let StepTarget::At(visit) = &self.target else { return false };
        self.editors
            .iter_edited()
            .any(|(buffer_id, _)| matches!(buffer_id, BufferId::Seen(key, _) if key == visit))
    }

    /// The buffer that holds the `root` document of the displayed Choice.
    pub(super) fn get_buffer_id(&self, root: Root) -> BufferId {
        self.visit_key().map_or(BufferId::Given(root), |visit| BufferId::Seen(visit, root))
    }

    /// Runs `change` as one undoable edit, and returns whether it changed any text.
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Editors)) -> bool {
        let has_changed = self.editors.edit(change);
        if has_changed {
            self.refresh_view_model();
        }
        has_changed
    }
}
