//! Reloads the files that change on disk. No edit is overwritten, and no invalid file is loaded.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::definition::Machine;
use crate::execution::Mocks;
use crate::explain::{fact, note, warning};
use crate::source::{Diagnostic, data};
use crate::tui::session::{
    JobKind, JobResult, Message, Mode, Reread, Session, StateSelection, Update,
};
use crate::value::Root;
use crate::workspace::document::Document;
use crate::workspace::{BufferId, ChoiceState, Project, Watcher};

/// An editor's save causes several events, so a reload waits this long after the last.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(50);

/// Watches the loaded files, and schedules their reload.
#[derive(Default)]
pub(crate) struct Reloader {
    watchers: Vec<Watcher>,
    /// When the scheduled reload is due.
    pub deadline: Option<Instant>,
    has_definition_changed: bool,
}

impl Reloader {
    /// `extra_paths` are files that a definition which failed to load has named.
    pub(crate) fn watch(&mut self, session: &mut Session, extra_paths: Vec<PathBuf>) {
        let Session { project, editors, mocks_file, .. } = &*session;
        let documents = editors.iter().map(|(_, editor)| &editor.document).chain([mocks_file]);
        let documents = documents.filter_map(Document::path).map(PathBuf::from).collect();
        // A pipe can be read only once.
        let origin = project
            .sources
            .origin
            .path()
            .filter(|path| path.is_file() || path.is_dir() || !path.exists());
        let definitions = origin
            .map(|origin| [vec![origin.to_owned()], project.files.paths(), extra_paths].concat());
        let mut watchers = Vec::new();
        for (paths, is_definition) in [(definitions.unwrap_or_default(), true), (documents, false)]
        {
            if paths.is_empty() {
                continue;
            }
            let sender = session.jobs.sender.clone();
            match Watcher::new(&paths, move || {
                drop(sender.send(Message::FileChanged { is_definition }))
            }) {
                Ok(watcher) => watchers.push(watcher),
                Err(error) => session
                    .show_status(note(format!("files will not reload by themselves: {error}"))),
            }
        }
        self.watchers = watchers;
    }

    pub(crate) fn schedule(&mut self, is_definition: bool) {
        self.has_definition_changed |= is_definition;
        self.deadline = Some(Instant::now() + DEBOUNCE_DELAY);
    }

    pub(crate) fn reload(&mut self, session: &mut Session) {
        self.deadline = None;
        // Watching first means that nothing written during the load is missed.
        self.watch(session, Vec::new());
        if std::mem::take(&mut self.has_definition_changed) {
            let sources = session.project.sources.clone();
            session.jobs.start(JobKind::Load, |_| {
                JobResult::Project(Project::load_any(sources).map(Box::new))
            });
        }
        reread_documents(session, false);
    }

    pub(crate) fn on_project(
        &mut self,
        session: &mut Session,
        project: Result<Box<Project>, Diagnostic>,
    ) {
        let paths = project.as_ref().map(|project| project.files.paths()).unwrap_or_default();
        let failure = project.and_then(|project| load_definition(session, *project)).err();
        session.definition_error =
            failure.map(|problem| warning(format!("keeping the last good definition: {problem}")));
        self.watch(session, paths);
    }
}

fn load_definition(session: &mut Session, project: Project) -> Result<(), Diagnostic> {
    project.check_readable()?;
    let missing_error = || {
        project.skipped.first().cloned().unwrap_or_else(|| Diagnostic::new("the machine is gone"))
    };
    let machine = session
        .mode
        .setup()
        .map(|setup| project.find_counterpart(&setup.machine).cloned().ok_or_else(missing_error))
        .transpose()?;
    let selected = match session.mode.selected() {
        Some(old) => {
            let is_counterpart = |new: &ChoiceState| {
                new.machine.name == old.machine.name && new.name() == old.choice.name
            };
            match project.states().filter(is_counterpart).last() {
                Some(new) => Some(
                    project.select_runnable(&new).map_err(|mut faults| faults.swap_remove(0))?,
                ),
                None if !project.skipped.is_empty() => return Err(missing_error()),
                None => None,
            }
        }
        None => None,
    };
    if let (Some(setup), Some(machine)) = (session.mode.setup_mut(), machine) {
        setup.machine = machine;
    }
    if let (Mode::State(StateSelection::Selected(_)), Some(new)) = (&session.mode, &selected) {
        session.editors.fill_with_examples(&new.choice);
    }
    let mut update = Update::ListsChanged;
    match (session.mode.selection_mut(), selected) {
        (Some(StateSelection::Selected(old) | StateSelection::Followed(old, _)), Some(new)) => {
            *old = new
        }
        // A state that was renamed is for the user to find again.
        (Some(selection), _) => {
            (*selection, update) = (StateSelection::Unselected, Update::StateRequired)
        }
        (None, _) => {}
    }
    session.project = Arc::new(project);
    session.show_status(fact("Reloaded the definition."));
    session.refresh_view_model();
    session.evaluate_records();
    if let Some(overview) = &mut session.overview {
        overview.has_new_definition = true;
        if let Some(machine) = session.project.find_counterpart(&overview.batch.machine) {
            overview.batch.machine = Arc::clone(machine);
        }
        session.rerun_all();
    }
    session.updates.push(update);
    Ok(())
}

/// If `is_revert` is set, discards the edits in favour of the files or the recording.
pub(crate) fn reread_documents(session: &mut Session, is_revert: bool) {
    let with_files = session.editors.iter().filter(|(_, editor)| editor.document.path().is_some());
    let documents: Vec<_> =
        with_files.map(|(buffer_id, editor)| (buffer_id.root(), editor.document.clone())).collect();
    let mocks_file = session.mocks_file.clone();
    let machine = (session.mode.setup().map(|setup| &setup.machine))
        .or(session.overview.as_ref().map(|overview| &overview.batch.machine))
        .cloned();
    session.jobs.start(JobKind::Reread, move |_| {
        let changed = documents
            .iter()
            .filter_map(|(root, document)| Some((*root, document.reread(*root).transpose()?)));
        let mocks = machine.and_then(|machine| reread_mocks(&mocks_file, &machine).transpose());
        JobResult::Reread(Reread { changed: changed.collect(), mocks, is_revert })
    });
}

/// Fails with the reason why the mocks are rejected.
fn load_mocks(
    session: &mut Session,
    read: Result<(Document, Mocks), Diagnostic>,
) -> Result<(), String> {
    let (file, mocks) =
        read.map_err(|problem| format!("keeping the last good mocks: {problem}"))?;
    let is_result = |buffer_id: &BufferId| matches!(buffer_id, BufferId::Call { .. });
    if session.editors.iter_edited().any(|(buffer_id, _)| is_result(buffer_id)) {
        return Err(
            "the mocks have changed on disk; your edits are kept, and r loads the file".into()
        );
    }
    // A result that was saved earlier must not hide what the file says now.
    for (_, editor) in session.editors.iter_mut().filter(|(buffer_id, _)| is_result(buffer_id)) {
        editor.saved_text = None;
        editor.set_text(Arc::clone(&editor.document.pristine), editor.cursor());
    }
    if let Some(overview) = &mut session.overview {
        overview.batch.mocks = mocks.clone();
        session.rerun_all();
    }
    if let Some(setup) = session.mode.setup_mut() {
        setup.mocks = mocks;
    }
    session.mocks_file = file;
    session.refresh_view_model();
    Ok(())
}

/// Applies the reloaded documents as one undoable edit.
pub(crate) fn on_reread(session: &mut Session, Reread { changed, mocks, is_revert }: Reread) {
    let was_edited = session.editors.is_edited();
    let mut failure = None;
    let mut status = None;
    session.edit(|editors| {
        for (_, editor) in editors.iter_mut().filter(|_| is_revert) {
            editor.set_text(Arc::clone(editor.get_saved_text()), editor.cursor());
        }
        for (root, document) in changed {
            let name = root.name();
            let Some(editor) = editors.editor_mut(&BufferId::Given(root)) else { continue };
            match document {
                Err(problem) => failure = Some(format!("keeping the last good {name}: {problem}")),
                Ok(_) if editor.is_edited() => {
                    failure = Some(format!(
                        "the {name} has changed on disk; your edits are kept, and r loads the \
                             file"
                    ))
                }
                Ok(document) => {
                    editor.set_text(Arc::clone(&document.pristine), editor.cursor());
                    editor.document = document;
                    status = Some(format!("Reloaded the {name}."));
                }
            }
        }
    });
    match mocks.map(|mocks| load_mocks(session, mocks)) {
        Some(Ok(())) => status = Some("Reloaded the mocks.".to_owned()),
        Some(Err(reason)) => failure = Some(reason),
        None => {}
    }
    session.document_error = failure.map(warning);
    if is_revert {
        let message = if was_edited {
            "Reverted; u brings the edits back."
        } else {
            "There are no edits to revert."
        };
        status = Some(message.to_owned());
    }
    session.status = status.map(fact).or(session.status.take());
}

/// `None` if the file has not changed.
fn reread_mocks(
    file: &Document,
    machine: &Machine,
) -> Result<Option<(Document, Mocks)>, Diagnostic> {
    let Some(file) = file.reread(Root::Input)? else { return Ok(None) };
    let mocks = Mocks::parse(&data::parse("the mocks", &file.pristine)?, None, machine)?;
    Ok(Some((file, mocks)))
}
