//! The last line: a question, a message, or the keys that are useful now.

use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::cursor::Cursor;
use super::input_mode::{Destination, InputMode, Pane, Risk};
use super::picker::List;
use super::style::{Panel, span, truncate_lines, wrap_annotation};
use crate::explain::line::Emphasis;
use crate::explain::warning;
use crate::tui::keys::{Action, BINDINGS, Context};
use crate::tui::session::Session;
use crate::workspace::BufferId;

pub(super) fn build_lines(
    session: &Session,
    input_mode: &InputMode,
    is_relevant: impl Fn(Action) -> bool,
    columns: usize,
) -> Vec<Line<'static>> {
    const MAX_LINES: usize = 3;
    let columns = columns.saturating_sub(2);
    let message = match input_mode {
        InputMode::Prompt(destination, typed) => {
            let question = match destination {
                Destination::Cases => "Add the case to file: ".to_owned(),
                Destination::Mocks => "Save the mocks to file: ".to_owned(),
                Destination::Document(buffer_id) => {
                    format!("Save the {} to file: ", buffer_id.name())
                }
            };
            let hidden = (question.len() + typed.chars().count() + 1).saturating_sub(columns);
            return vec![Line::from(vec![
                span(Emphasis::Strong, &question),
                span(Emphasis::Plain, &typed.chars().skip(hidden).collect::<String>()),
            ])];
        }
        InputMode::Confirm(Risk::Quit) => {
            Some(warning("there are unsaved edits. Quit anyway? y/n"))
        }
        InputMode::Confirm(Risk::LeaveChild) => {
            Some(warning("this child execution has unsaved edits. Leave it anyway? y/n"))
        }
        InputMode::Confirm(Risk::SaveInvalid(_, path)) => Some(warning(format!(
            "this is not valid JSON. Save it over {} anyway? y/n",
            path.display()
        ))),
        InputMode::Confirm(Risk::Overwrite(_, path)) => {
            Some(warning(format!("{} holds something else. Overwrite it? y/n", path.display())))
        }
        _ => session.status.clone(),
    };
    message.map_or_else(
        || vec![format_hints(input_mode.get_key_context(session), is_relevant, columns)],
        |message| truncate_lines(wrap_annotation(&message, columns), MAX_LINES, columns),
    )
}

/// The last two hints, which lead to help and out, are kept when others must go.
fn format_hints(
    context: Context,
    is_relevant: impl Fn(Action) -> bool,
    columns: usize,
) -> Line<'static> {
    let usable = BINDINGS.iter().filter(|binding| {
        binding.context == context
            && binding.keys.iter().take(1).all(|(_, action)| is_relevant(*action))
    });
    let mut hints: Vec<(&str, &str)> = usable.filter_map(|binding| binding.hint).collect();
    while hints.len() > 2
        && hints.iter().map(|(keys, word)| keys.width() + word.width() + 3).sum::<usize>()
            > columns + 2
    {
        hints.remove(hints.len() - 3);
    }
    hints
        .into_iter()
        .flat_map(|(keys, word)| {
            [span(Emphasis::Strong, keys), span(Emphasis::Plain, &format!(" {word}  "))]
        })
        .collect()
}

/// Whether the footer should hint at `action` now.
pub(super) fn is_relevant(
    action: Action,
    session: &Session,
    input_mode: &InputMode,
    focus: Pane,
    is_zoomed: bool,
    cursor: &Cursor,
) -> bool {
    let has_steps = session.mode.setup().is_some();
    let has_records = session.mode.records().is_some();
    let is_choice = session.trace().is_some();
    match (action, input_mode) {
        (Action::Follow, _) => !has_steps && cursor.step.is_none() && has_next_transition(session),
        (Action::Back, InputMode::Browse) => {
            is_zoomed || !session.returns.is_empty() || session.overview.is_some()
        }
        (Action::NextExecution(_), _) => session.overview.is_some() && !session.is_nested(),
        (Action::ToSource, _) => {
            has_steps
                && (is_choice || focus == Pane::Data || session.view_model.causing_step.is_some())
        }
        (Action::Fold, _) => focus != Pane::Data && !session.view_model.children.is_empty(),
        (Action::PreviewFix, _) => session.get_fix().is_some(),
        (Action::NextStep(_), _) => has_steps,
        (Action::ToggleError, _) => session.step().and_then(BufferId::from_last_call).is_some(),
        (Action::Take, _) | (Action::Move(_), InputMode::Browse) => is_choice,
        (Action::PickState, _) => {
            !has_steps && !has_records && session.project.states().nth(1).is_some()
        }
        (Action::ListRecords | Action::NextRecord(_), _) => has_records,
        (Action::Revert, _) => has_records && session.editors.is_edited(),
        (Action::Save, InputMode::Browse) => !has_records && session.editors.is_edited(),
        (Action::ToggleLoops, InputMode::Pick(picker)) => {
            picker.list == List::Records && session.replay().is_some()
        }
        (Action::Accept, InputMode::Suggest(_, suggestion)) => {
            suggestion.as_ref().is_some_and(|suggestion| !suggestion.edits.is_empty())
        }
        _ => true,
    }
}

/// Whether the state that the Choice transitions to has a transition of its own.
fn has_next_transition(session: &Session) -> bool {
    let next = session.trace().and_then(|trace| trace.decision.next(&trace.choice));
    let next = session.state().zip(next).and_then(|((machine, _), next)| machine.state(next));
    next.is_some_and(|next| !next.edges.is_empty())
}

pub(super) fn lay_out(input_mode: &InputMode, lines: Vec<Line<'static>>, area: Rect) -> Panel {
    let mut panel = Panel::borderless(area.inner(Margin::new(1, 0)), lines);
    if let InputMode::Prompt(..) = input_mode {
        panel.cursor = panel.lines.first().map(|line| (line.width(), 0));
    }
    panel
}
