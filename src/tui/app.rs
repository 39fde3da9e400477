//! Dispatches messages, keys and mouse events to the session, the panes and the commands.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use crossterm::event::{Event, KeyEventKind};

use super::commands::reload::{self, Reloader};
use super::commands::{clipboard, editing, provenance, saving, suggestions};
use super::keys::{self, Action};
use crate::explain::line::to_plain_text;
use crate::explain::page::PageOptions;
use crate::explain::{fact, note};
use crate::tui::{ExecutionAccess, Launch};

use crate::tui::panes::{Destination, InputMode, List, Pane, Panes, Risk};
use crate::tui::session::{JobKind, JobResult, Message, Session, StateSelection};
use crate::value::Language;
use crate::workspace::BufferId;

/// The debugger, without its terminal.
pub(super) struct App {
    pub session: Session,
    pub panes: Panes,
    pub reloader: Reloader,
    /// The rest of the last batch of events. The terminal sends the next batch once this is taken.
    pub events: Option<VecDeque<Event>>,
    pub requests: Vec<Request>,
    has_mouse: bool,
}

/// An action that needs the real terminal.
#[derive(Debug, PartialEq)]
pub(super) enum Request {
    Quit,
    /// Exit without a request from the user.
    Abandon,
    Copy(String),
    Mouse(bool),
    Suspend,
    ExternalEdit(BufferId, Arc<String>),
    /// Opens the file at the line number in an external editor.
    OpenDefinition(PathBuf, usize),
}

impl App {
    pub(super) fn new(launch: Launch, access: ExecutionAccess, sender: Sender<Message>) -> Self {
        let mut app = Self {
            has_mouse: launch.mouse,
            panes: Panes::new(launch.colour),
            session: Session::new(launch, access, sender),
            reloader: Reloader::default(),
            events: None,
            requests: Vec::new(),
        };
        app.reloader.watch(&mut app.session, Vec::new());
        app.panes.apply_updates(&mut app.session);
        app
    }

    pub(super) fn handle(&mut self, message: Message) {
        match message {
            Message::Events(events) => self.events = Some(events.into()),
            Message::FileChanged { is_definition } => self.reloader.schedule(is_definition),
            // The files belong to the outermost view, and are reloaded on the return to it.
            Message::ReloadDue if self.session.is_nested() => self.reloader.deadline = None,
            Message::ReloadDue => self.reloader.reload(&mut self.session),
            Message::Closed => self.requests.push(Request::Abandon),
            Message::Finished(job_id, result) if self.session.jobs.accept(job_id, &result) => {
                self.on_job_result(*result)
            }
            Message::Finished(..) | Message::Progress => {}
        }
        self.panes.apply_updates(&mut self.session);
    }

    fn on_job_result(&mut self, result: JobResult) {
        let Self { session, panes, reloader, requests, .. } = self;
        match result {
            JobResult::ViewModel(result) => session.on_view_model(result),
            JobResult::Findings(findings) => session.state_info.findings = findings,
            JobResult::Suggestion(suggestion) => {
                if let InputMode::Suggest(_, pending) = &mut panes.input_mode {
                    *pending = Some(suggestion);
                }
            }
            JobResult::Traced(traced) => provenance::on_traced(session, panes, *traced),
            JobResult::Records(results) => session.on_records(results),
            JobResult::Executions(loaded) => session.on_executions(loaded),
            JobResult::Reruns(changes) => session.on_reruns(changes),
            JobResult::Fix(fix) => session.on_fix(fix),
            JobResult::Child(arn, child) => {
                // A child must not open under an editor or a dialog.
                if !matches!(panes.input_mode, InputMode::Browse) {
                    session.children.requested = None;
                }
                session.on_child(arn, *child);
            }
            JobResult::Report(report) => {
                requests.push(Request::Copy(report));
                session.show_status(fact(
                    "Copied the report. If your terminal ignores OSC 52, `--format markdown` of replay or run prints it.",
                ));
            }
            JobResult::Project(_) if session.is_nested() => reloader.schedule(true),
            JobResult::Project(project) => reloader.on_project(session, project),
            JobResult::Reread(reread) => reload::on_reread(session, reread),
        }
    }

    pub(super) fn on_event(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.session.status = None;
                match keys::find_action(self.panes.input_mode.get_key_context(&self.session), key) {
                    Some(action) => self.run_action(action),
                    None => self.panes.on_text_key(&mut self.session, key),
                }
            }
            Event::Paste(text) => self.panes.on_paste(&mut self.session, &text),
            Event::Mouse(mouse) => {
                if let Some(action) = self.panes.on_mouse(&mut self.session, mouse) {
                    self.run_action(action);
                }
            }
            _ => {}
        }
        self.panes.apply_updates(&mut self.session);
    }

    fn run_action(&mut self, action: Action) {
        let Self { session, panes, requests, .. } = self;
        // An execution that is slow to load must not open after the user has moved on.
        session.jobs.cancel(JobKind::Open);
        if panes.on_overview_action(session, action) {
            return;
        }
        match action {
            Action::NextExecution(direction) => panes.overview.open_adjacent(session, direction),
            Action::Edit if editing::should_edit_origin(session) => {
                provenance::trace_origin(session, panes, true)
            }
            Action::Edit => editing::start_editing(session, panes),
            Action::EditExternally => self.edit_externally(),
            Action::ToggleError => editing::toggle_error(session, panes),
            Action::Undo | Action::Redo => {
                editing::undo_or_redo(session, panes, action == Action::Undo)
            }
            Action::Revert => reload::reread_documents(session, true),
            Action::ToSource => provenance::trace_origin(session, panes, false),
            Action::Take => suggestions::request_suggestion(session, panes),
            Action::Save => saving::save(session, panes),
            Action::AddCase => saving::save_to(session, panes, Destination::Cases, None),
            Action::NextStep(direction) => session.next_step(direction),
            Action::NextRecord(direction) => session.next_record(direction),
            Action::Fold
                if panes.focus != Pane::Data && !session.view_model.children.is_empty() =>
            {
                session.open_children()
            }
            Action::PreviewFix => session.preview_fix(),
            Action::CopyReport => session.request_report(),
            Action::Follow => session.follow_branch(),
            Action::OpenDefinition => self.open_definition(),
            Action::Copy => self.copy(),
            Action::CopyValue => {
                requests.extend(clipboard::copy_value(session, panes).map(Request::Copy))
            }
            Action::ToggleMouse => self.toggle_mouse(),
            Action::Suspend => requests.push(Request::Suspend),
            Action::Accept => self.accept(),
            Action::Back => self.go_back(),
            Action::Quit => self.quit(),
            _ => panes.on_action(session, action),
        }
        // A save may have given a document its first path.
        if std::mem::take(&mut self.session.has_new_paths) {
            self.reloader.watch(&mut self.session, Vec::new());
        }
    }

    fn accept(&mut self) {
        let Self { session, panes, .. } = self;
        match std::mem::take(&mut panes.input_mode) {
            InputMode::Pick(picker) => panes.open_entry(session, picker),
            searching @ InputMode::Suggest(_, None) => panes.input_mode = searching,
            InputMode::Suggest(_, Some(suggestion)) => {
                suggestions::apply_suggestion(session, suggestion)
            }
            InputMode::Prompt(destination, path) if !path.trim().is_empty() => {
                saving::save_to(session, panes, destination, Some(path.trim()))
            }
            InputMode::Confirm(Risk::LeaveChild) => self.pop_navigation_stack(),
            InputMode::Confirm(Risk::Quit) => self.requests.push(Request::Quit),
            InputMode::Confirm(
                Risk::Overwrite(destination, path) | Risk::SaveInvalid(destination, path),
            ) => saving::write(session, panes, &destination, &path),
            _ => {}
        }
    }

    fn go_back(&mut self) {
        let Self { session, panes, .. } = self;
        let is_unselected =
            matches!(session.mode.selection_mut(), Some(StateSelection::Unselected));
        match std::mem::take(&mut panes.input_mode) {
            InputMode::Pick(picker) if picker.list == List::States && is_unselected => self.quit(),
            InputMode::Suggest(..) => session.jobs.cancel(JobKind::Search),
            InputMode::Edit(_) => panes.focus = Pane::Rules,
            InputMode::Browse if panes.is_zoomed => panes.is_zoomed = false,
            InputMode::Browse
                if session.is_leaving_child() && saving::has_own_unsaved_edits(session) =>
            {
                panes.input_mode = InputMode::Confirm(Risk::LeaveChild)
            }
            InputMode::Browse => self.pop_navigation_stack(),
            _ => {}
        }
    }

    fn pop_navigation_stack(&mut self) {
        let was_nested = self.session.is_nested();
        self.panes.focus = Pane::Rules;
        self.session.children.requested = None;
        self.session.go_back();
        if was_nested && !self.session.is_nested() {
            self.reloader.schedule(false);
        }
    }

    fn quit(&mut self) {
        let has_unsaved_edits = saving::list_unsaved_edits(&self.session).next().is_some();
        if has_unsaved_edits && !matches!(self.panes.input_mode, InputMode::Confirm(Risk::Quit)) {
            self.panes.input_mode = InputMode::Confirm(Risk::Quit);
        } else {
            self.requests.push(Request::Quit);
        }
    }

    fn edit_externally(&mut self) {
        let buffer = editing::prepare_external_edit(&mut self.session, &self.panes);
        self.requests
            .extend(buffer.map(|(buffer_id, text)| Request::ExternalEdit(buffer_id, text)));
    }

    fn toggle_mouse(&mut self) {
        self.has_mouse ^= true;
        self.requests.push(Request::Mouse(self.has_mouse));
        let state = if self.has_mouse { "on" } else { "off, so the terminal can select text" };
        self.session.show_status(fact(format!("The mouse is {state}.")));
    }

    fn copy(&mut self) {
        if self.panes.focus == Pane::Data {
            let path = self.panes.get_selected_path(&self.session).written(
                self.session.state().map_or(Language::JsonPath, |(_, state)| state.flow.language),
            );
            self.session.show_status(fact(format!("Copied {path}")));
            return self.requests.push(Request::Copy(path));
        }
        if self.session.require_trace().is_none() {
            return;
        }
        let Some(report) = self.session.report() else { return };
        let event_id = self.session.step().map(|step| step.event_id);
        let context_notes = &self.session.list_context_annotations();
        let page = report.format_page(PageOptions { all_rules: false, event_id, context_notes });
        self.requests.push(Request::Copy(to_plain_text(&page)));
        self.session.show_status(fact(
            "Copied the explanation. If your terminal ignores OSC 52, `sfnwhy explain` prints the \
             same.",
        ));
    }

    fn open_definition(&mut self) {
        let Some(span) = self.panes.get_selected_span(&self.session) else { return };
        let files = &self.session.project.files;
        let span = files.resolve_embedding(span);
        match files.origin(span.file).path() {
            Some(path) => {
                self.requests.push(Request::OpenDefinition(path.into(), files.locate(span).line))
            }
            None => self.session.show_status(note("this definition did not come from a file")),
        }
    }
}
