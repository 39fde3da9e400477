//! `explain`.

use super::session::keep_until_exit;
use super::{CommandResult, Session};
use crate::eval::Trace;
use crate::explain::Report;
use crate::explain::page::PageOptions;
use crate::source::TextSource;

pub(super) fn run(
    session: &mut Session,
    definition: &TextSource,
    input: &TextSource,
    all_rules: bool,
) -> CommandResult {
    let project = session.load_static_project(definition, Some(input))?;
    let selected = session.select_state(project)?;
    let given = session.options.read_documents(Some(input))?;
    let context_notes = [given.annotations, selected.list_annotations()].concat();
    let trace =
        keep_until_exit(Trace::new(selected.choice, given.environment, &mut session.sandbox));
    let report = Report::new(trace);
    if session.options.json {
        let mut explanation = report.to_json(None);
        explanation.notes.extend(context_notes);
        session.out.print_json(&explanation)?;
    } else {
        session.out.print_lines(
            &report.format_page(PageOptions {
                all_rules,
                event_id: None,
                context_notes: &context_notes,
            }),
            0,
        )?;
    }
    Ok(trace.decision.outcome().into())
}
