//! Manual editing: which buffer a key opens, and with which text.

use std::sync::Arc;

use serde_json::Value;

use crate::analysis::create_minimal_result;
use crate::definition::Machine;
use crate::execution::{Response, Step, serialize_response};
use crate::explain::{fact, note, warning};
use crate::ids::StepId;
use crate::source::Diagnostic;
use crate::tui::external::ExternalEdit;
use crate::tui::panes::{InputMode, Pane, Panes};
use crate::tui::session::Session;
use crate::tui::view_model::{Execution, FlowPoint};
use crate::value::{Accessor, PartialValue, ReferencePath, Root, value};
use crate::workspace::BufferId;
use crate::workspace::document::{Document, Provenance};
use crate::workspace::mocks_file::ResponseTexts;

const MAX_RETRIES: u64 = 50;

/// A call's response as a mock writes it. An unknown result starts as the least that its Task
/// gives.
pub(crate) fn format_response(machine: &Machine, step: &Step, response: &Response) -> PartialValue {
    match machine.state(&step.state) {
        Some(state) if response.is_unknown() => value!({"Return": create_minimal_result(state)}),
        _ => serialize_response(response).into(),
    }
}

pub(crate) fn copy_value(value: &PartialValue) -> Document {
    Document::from_value(value, Provenance::Copied)
}

/// The buffer of a step's result or, for `None`, of the execution's input, with its value now.
fn find_source_buffer(
    execution: &Execution,
    step: Option<StepId>,
) -> Option<(BufferId, PartialValue)> {
    let timeline = execution.timeline();
    let Some(step) = step.map(|step| &timeline.steps[step]) else {
        return Some((BufferId::Given(Root::Input), timeline.input.data()?));
    };
    Some((
        BufferId::from_last_call(step)?,
        format_response(&execution.setup.machine, step, step.calls.last()?),
    ))
}

/// Whether `e` edits the origin of the selected value instead of the displayed data.
pub(crate) fn should_edit_origin(session: &Session) -> bool {
    let is_run = session.execution().is_some_and(|execution| execution.is_run());
    is_run
        && session.invalid.is_none()
        && session.step().is_some_and(Step::is_choice)
        && !session.is_what_if()
}

pub(crate) fn start_editing(session: &mut Session, panes: &mut Panes) {
    panes.show_marked_value(session);
    if let Some((buffer_id, problem)) = session.invalid.clone() {
        if let Some((editor, at)) = session.editors.editor_mut(&buffer_id).zip(problem.location) {
            editor.set_cursor((at.line - 1, at.column - 1));
        }
        return panes.enter_editor(buffer_id);
    }
    match session.execution() {
        Some(_) if !session.step().is_some_and(Step::is_choice) => {
            edit_source(session, panes, session.view_model.step)
        }
        _ => edit_visit(session, panes),
    }
}

/// The buffer that holds the tab of the Choice on screen, opened.
fn open_visit_buffer(session: &mut Session, panes: &Panes) -> BufferId {
    let root = panes.data.tab;
    let buffer_id = session.get_buffer_id(root);
    let shown = panes.get_document(session).cloned();
    session.editors.open(&buffer_id, || {
        shown.map_or_else(|| Document::new("", Provenance::Copied), |shown| copy_value(&shown))
    });
    buffer_id
}

/// Moves the cursor of `buffer_id` to the value at `path`, and starts editing there.
fn edit_at(session: &mut Session, panes: &mut Panes, buffer_id: BufferId, path: &[Accessor]) {
    if let Some(editor) = session.editors.editor_mut(&buffer_id) {
        editor.go_to(path);
    }
    panes.enter_editor(buffer_id);
}

/// The path that the user has selected in the data pane, or else `marked`.
fn get_edit_path(
    session: &Session,
    panes: &mut Panes,
    marked: Option<ReferencePath>,
) -> Vec<Accessor> {
    if panes.focus == Pane::Data && panes.data.tree.has_moved {
        return panes.get_selected_path(session).steps;
    }
    marked.map(|path| path.steps).unwrap_or_default()
}

/// Edits the data of the displayed Choice.
pub(super) fn edit_visit(session: &mut Session, panes: &mut Panes) {
    let marked = panes.get_marked_path(session).filter(|path| path.root == panes.data.tab);
    let path = get_edit_path(session, panes, marked);
    let buffer_id = open_visit_buffer(session, panes);
    edit_at(session, panes, buffer_id, &path);
}

fn open_source_buffer(session: &mut Session, step: Option<StepId>) -> Option<BufferId> {
    let Some((buffer_id, value)) = find_source_buffer(session.execution()?, step) else {
        session.status = Some(note("this step has no result to edit; o opens its definition"));
        return None;
    };
    let responses = ResponseTexts::parse(&session.mocks_file.pristine);
    session.editors.open(&buffer_id, || responses.copy_value(&buffer_id, &value));
    Some(buffer_id)
}

/// Edits the result of `step` or, for `None`, the execution's input.
pub(super) fn edit_source(session: &mut Session, panes: &mut Panes, step: Option<StepId>) {
    let Some(buffer_id) = open_source_buffer(session, step) else { return };
    let marked = session.source.as_ref().and_then(|source| source.marked.clone());
    let mut path = get_edit_path(session, panes, marked);
    match step.and_then(|step| session.execution()?.timeline().steps[step].calls.last()) {
        Some(Response::Throw(_)) if path.is_empty() => path = crate::value::keys("Throw.Error"),
        Some(Response::Throw(_)) => path.insert(0, Accessor::Key("Throw".into())),
        Some(Response::Return(_)) => path.insert(0, Accessor::Key("Return".into())),
        None => {}
    }
    edit_at(session, panes, buffer_id, &path);
}

pub(crate) fn toggle_error(session: &mut Session, panes: &mut Panes) {
    let (Some((_, state)), Some(last)) =
        (session.state(), session.step().and_then(|step| step.calls.last()))
    else {
        session.status =
            Some(note("only a Task's result can be turned into an error; , and . move to one"));
        return;
    };
    let is_error = matches!(last, Response::Throw(_));
    let named = state
        .catchers
        .iter()
        .flat_map(|catcher| &catcher.errors)
        .find_map(|name| name.as_literal().filter(|name| *name != "States.ALL"));
    let other = if is_error {
        value!({"Return": create_minimal_result(state)})
    } else {
        let error = named.unwrap_or("States.TaskFailed");
        value!({"Throw": {"Error": error, "Cause": "an example"}})
    };
    // A Task that is retried would only get its next response, so each try gets the error.
    let tries: u64 = state
        .retriers
        .iter()
        .map(|retrier| retrier.max_attempts.get().unwrap_or(0).min(MAX_RETRIES))
        .sum();
    let Some(step) = session.step().cloned() else { return };
    let first = step.first_call;
    let last = first + if is_error { step.calls.len() - 1 } else { tries as usize };
    let Some(execution) = session.execution().cloned() else { return };
    panes.flow.point = Some(FlowPoint::Result);
    let mocks_text = Arc::clone(&session.mocks_file.pristine);
    let responses = ResponseTexts::parse(&mocks_text);
    let is_result =
        |text: &&Arc<String>| text.parse::<Value>().is_ok_and(|value| value.get("Throw").is_none());
    session.edit(|editors| {
        for call in first..=last {
            let buffer_id = BufferId::Call { state: Arc::clone(&step.state), call };
            let now = step
                .calls
                .get(call - first)
                .map(|response| format_response(&execution.setup.machine, &step, response));
            editors.open(&buffer_id, || responses.copy_value(&buffer_id, &now.unwrap_or_default()));
            let result = editors
                .list_earlier_texts(&buffer_id)
                .find(is_result)
                .filter(|_| is_error)
                .cloned();
            editors.replace(&buffer_id, result.unwrap_or_else(|| copy_value(&other).pristine));
        }
    });
}

/// Opens the buffer for an external editor, and returns it with its text.
pub(crate) fn prepare_external_edit(
    session: &mut Session,
    panes: &Panes,
) -> Option<(BufferId, Arc<String>)> {
    let buffer_id = match &session.invalid {
        Some((buffer_id, _)) => buffer_id.clone(),
        None if session.execution().is_some() && !session.step().is_some_and(Step::is_choice) => {
            open_source_buffer(session, session.view_model.step)?
        }
        None => open_visit_buffer(session, panes),
    };
    let text = Arc::clone(session.editors.editor(&buffer_id)?.text());
    Some((buffer_id, text))
}

pub(crate) fn finish_external_edit(
    session: &mut Session,
    buffer_id: &BufferId,
    edited: Result<ExternalEdit, Diagnostic>,
) {
    let ExternalEdit { text, editor_result } = match edited {
        Ok(edit) => edit,
        Err(problem) => return session.show_status(warning(problem.to_string())),
    };
    let text = Document::new(&text, Provenance::Supplied).pristine;
    let has_changed = session.edit(|editors| editors.replace(buffer_id, text));
    let suffix = if has_changed { "; its text was kept, and u undoes that" } else { "" };
    session.status = editor_result.err().map(|problem| warning(format!("{problem}{suffix}")));
}

pub(crate) fn undo_or_redo(session: &mut Session, panes: &mut Panes, is_undo: bool) {
    let Some(buffer_id) = session.editors.undo_or_redo(is_undo) else {
        return session.show_status(fact(format!(
            "There is nothing to {}.",
            if is_undo { "undo" } else { "redo" }
        )));
    };
    panes.data.tab = buffer_id.root();
    if matches!(panes.input_mode, InputMode::Edit(_)) {
        panes.input_mode = InputMode::Edit(buffer_id);
    }
    session.refresh_view_model();
}
