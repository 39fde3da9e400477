//! Saves documents, mocks and cases. Nothing is written unrequested, unless it would be lost.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::saving_mocks::write_mocks;
use crate::explain::{fact, warning};
use crate::source::Diagnostic;
use crate::tui::RescuedEdit;
use crate::tui::panes::{Destination, InputMode, Pane, Panes, Risk};
use crate::tui::session::{Editor, Editors, Session};
use crate::value::Root;
use crate::workspace::cases::Case;
use crate::workspace::document::{Document, Provenance};
use crate::workspace::{BufferId, cases, storage};

/// Saves the buffer being edited or in focus; otherwise the first that is edited.
pub(crate) fn save(session: &mut Session, panes: &mut Panes) {
    let on_screen = |root| session.get_buffer_id(root);
    let is_in_view = |buffer_id: &&BufferId| {
        !matches!(buffer_id, BufferId::Seen(..)) || **buffer_id == on_screen(buffer_id.root())
    };
    let edited =
        session.editors.iter_edited().map(|(buffer_id, _)| buffer_id).find(is_in_view).cloned();
    let is_run = session.execution().is_some_and(|execution| execution.is_run());
    let buffer_id = match &panes.input_mode {
        InputMode::Edit(buffer_id) => Some(buffer_id.clone()),
        _ if is_run => edited,
        _ if panes.focus == Pane::Data => Some(on_screen(panes.data.tab)),
        _ => edited.or(Some(on_screen(Root::Input))),
    };
    let destination = match buffer_id {
        None | Some(BufferId::Call { .. }) => Destination::Mocks,
        Some(BufferId::Seen(..)) if session.trace().is_none() && session.invalid.is_none() => {
            Destination::Mocks
        }
        Some(buffer_id) => Destination::Document(buffer_id),
    };
    if let Destination::Document(buffer_id) = &destination {
        panes.data.tab = buffer_id.root();
        let shown = panes.get_document(session).cloned().unwrap_or_default();
        session.editors.open(buffer_id, || Document::from_value(&shown, Provenance::Copied));
    }
    save_to(session, panes, destination, None);
}

fn get_document<'s>(session: &'s Session, destination: &Destination) -> Option<&'s Document> {
    match destination {
        Destination::Document(buffer_id) => Some(&session.editors.editor(buffer_id)?.document),
        Destination::Mocks => Some(&session.mocks_file),
        Destination::Cases => None,
    }
}

pub(crate) fn save_to(
    session: &mut Session,
    panes: &mut Panes,
    destination: Destination,
    typed: Option<&str>,
) {
    let document = get_document(session, &destination);
    let known = document.map_or(session.cases.as_deref(), Document::path);
    let known = known.filter(|path| !path.is_file() || storage::is_plain_text(path));
    let in_home = |typed: &str| Some(std::env::home_dir()?.join(typed.strip_prefix("~/")?));
    let typed = typed.map(|typed| in_home(typed).unwrap_or(typed.into()));
    let Some(path) = typed.or(known.map(PathBuf::from)) else {
        panes.input_mode = InputMode::Prompt(destination, String::new());
        return;
    };
    if document.is_some_and(|document| document.would_overwrite(&path)) {
        panes.input_mode = InputMode::Confirm(Risk::Overwrite(destination, path));
    } else if path.is_file() && is_invalid(session, &destination) {
        panes.input_mode = InputMode::Confirm(Risk::SaveInvalid(destination, path));
    } else {
        write(session, panes, &destination, &path);
    }
}

/// Parses the text itself, since the view model of the last keystroke may still be pending.
fn is_invalid(session: &Session, destination: &Destination) -> bool {
    let Destination::Document(buffer_id) = destination else { return false };
    let editor = session.editors.editor(buffer_id);
    editor.is_some_and(|editor| {
        crate::source::data::parse::<crate::value::PartialValue>("", editor.text()).is_err()
    })
}

pub(crate) fn write(session: &mut Session, panes: &Panes, destination: &Destination, path: &Path) {
    let saved = match destination {
        Destination::Document(buffer_id) => write_buffer(session, buffer_id, path),
        Destination::Mocks => write_mocks(session, path),
        Destination::Cases => add_case(session, panes, path),
    };
    session.status = Some(match saved {
        Ok(message) => fact(message),
        Err(problem) if session.editors.is_edited() => {
            warning(format!("{problem}; your edits are still here"))
        }
        Err(problem) => warning(problem.to_string()),
    });
}

fn write_buffer(
    session: &mut Session,
    buffer_id: &BufferId,
    path: &Path,
) -> Result<String, Diagnostic> {
    let editor = session
        .editors
        .editor_mut(buffer_id)
        .ok_or_else(|| Diagnostic::new("there is nothing to save"))?;
    let text = Arc::clone(editor.text());
    // A recording stays what it is; its what-if is only copied out.
    if matches!(editor.document.provenance, Provenance::Derived | Provenance::Copied) {
        editor.document.clone().save(path, &text)?;
        editor.exported_text = Some(text);
    } else {
        editor.document.save(path, &text)?;
    }
    session.document_error = None;
    session.has_new_paths = true;
    Ok(format!("Saved the {} to {}.", buffer_id.name(), path.display()))
}

fn add_case(session: &mut Session, panes: &Panes, path: &Path) -> Result<String, Diagnostic> {
    let (case, expectation) = create_case(session, panes)
        .ok_or_else(|| Diagnostic::new("an undecided result makes no case"))?;
    let get_editor = |buffer_id| session.editors.editor(&buffer_id);
    let what_if = session
        .visit_key()
        .filter(|_| session.is_what_if())
        .and_then(|visit| get_editor(BufferId::Seen(visit, Root::Input)));
    let input = what_if.or_else(|| get_editor(BufferId::Given(Root::Input)));
    let case = Case { input_text: input.map(|editor| Arc::clone(editor.text())), ..case };
    cases::append(path, std::iter::once(case))?;
    session.cases = Some(path.to_owned());
    Ok(format!("Added a case to {}: it expects {expectation}.", path.display()))
}

/// Creates the case for the displayed data, and a description of its expectation.
fn create_case(session: &Session, panes: &Panes) -> Option<(Case, String)> {
    let (machine, _) = session.state().filter(|_| !session.is_stale())?;
    let label = session.project.get_label(machine);
    let expected_branch = get_expected_branch(session, panes);
    let whole = session.execution().filter(|execution| {
        execution.is_run() && execution.setup.start.is_none() && !session.is_what_if()
    });
    let mut case = match (whole, session.report()) {
        (Some(execution), _) => {
            Case::from_run(&execution.create_run_config().ok()?, execution.timeline(), label)
        }
        (None, Some(report)) if expected_branch.is_some() => Case::from_trace(report.trace, label),
        (None, report) => Case::from_report(&report?, label)?,
    };
    let Some((state, next)) = expected_branch else {
        let message = match (whole, session.report()) {
            (None, Some(report)) => report.build_headline().verdict,
            _ => "the branches and the end of this run".to_owned(),
        };
        return Some((case, message));
    };
    if whole.is_some() {
        let mut targets = case.expect.get("branches")?[state].as_array()?.clone();
        targets.truncate(session.visit_key()?.visit_index);
        targets.push(json!(next));
        case.expect = [("branches".to_owned(), json!({state: targets}))].into_iter().collect();
    } else {
        case.expect = [("next".to_owned(), json!(next))].into_iter().collect();
    }
    Some((case, format!("{state} → {next}, so it fails until that is fixed")))
}

/// The state and the target of a branch that the user has selected and that was not taken.
fn get_expected_branch<'s>(session: &'s Session, panes: &Panes) -> Option<(&'s str, &'s str)> {
    let trace = session.trace().filter(|_| panes.rules.cursor.chosen.is_some())?;
    let next = trace.choice.next(panes.rules.get_selected_branch(trace))?;
    (trace.decision.next(&trace.choice) != Some(next)).then_some((&trace.choice.name, next))
}

/// The edits that exist in no file, including those of records that are not on screen.
pub(crate) fn list_unsaved_edits(session: &Session) -> impl Iterator<Item = (&BufferId, &Editor)> {
    session.list_all_editors().flat_map(list_unsaved_editors)
}

/// Whether the displayed view, without those around it, has unsaved edits.
pub(crate) fn has_own_unsaved_edits(session: &Session) -> bool {
    session.list_own_editors().flat_map(list_unsaved_editors).next().is_some()
}

fn list_unsaved_editors(editors: &Editors) -> impl Iterator<Item = (&BufferId, &Editor)> {
    editors.iter_edited().filter(|(_, editor)| editor.exported_text.as_ref() != Some(editor.text()))
}

/// Writes each unsaved edit to a file of its own.
pub(crate) fn rescue_edits(session: &Session) -> Vec<RescuedEdit> {
    let rescue_edit = |(buffer_id, editor): (&BufferId, &Editor)| RescuedEdit {
        name: buffer_id.name(),
        text: Arc::clone(editor.text()),
        path: storage::write_recovery_file(buffer_id.root().name(), editor.text()),
    };
    list_unsaved_edits(session).map(rescue_edit).collect()
}
