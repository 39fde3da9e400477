//! `list`.

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{CommandResult, Session, Status};
use crate::definition::{BranchId, TransitionKind};
use crate::explain::line::Emphasis;
use crate::explain::note;
use crate::source::TextSource;
use crate::text::{format_count, pad_to_width};
use crate::value::Language;
use crate::workspace::ChoiceState;

pub(super) fn run(session: &mut Session, definition: &TextSource) -> CommandResult {
    let project = session.load_static_project(definition, None)?;
    let states: Vec<ChoiceState> = match &session.options.state {
        Some(name) => project.select(Some(name))?,
        None => project.states().collect(),
    };
    if session.options.json {
        let entry = |found: &ChoiceState| {
            let location =
                project.files.locate(project.files.resolve_embedding(found.state().span));
            json!({
                "state": found.name(),
                "machine": found.machine.name,
                "rules": found.state().rule_count(),
                "file": location.file,
                "line": location.line,
            })
        };
        session.out.print_json(&states.iter().map(entry).collect::<Vec<_>>())?;
        return Ok(Status::Success);
    }
    let widest = states.iter().map(|found| found.name().width()).max().unwrap_or_default();
    for found in &states {
        let state = found.state();
        let location = project.files.locate(state.span);
        let mut details = format_count(state.rule_count(), "rule");
        if state.edge(TransitionKind::Choice(BranchId::Default)).is_none() {
            details += ", no Default";
        }
        if state.flow.language == Language::Jsonata {
            details += ", JSONata";
        }
        let around = project.describe_location(found);
        if !location.file.ends_with(&around) {
            details += &format!(", in {around}");
        }
        session.out.print_line(&[
            (Emphasis::Strong, pad_to_width(found.name(), widest)),
            (Emphasis::Plain, format!("  {details}  ")),
            (Emphasis::Faint, location.to_string()),
        ])?;
    }
    if states.is_empty() {
        session
            .err
            .print_annotations(&[note(format!("{} has no Choice state", definition.name()))], 0)?;
    }
    Ok(Status::Success)
}
