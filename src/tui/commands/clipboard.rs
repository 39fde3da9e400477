//! Copies a value of the data to the clipboard.

use crate::explain::value::format_brief;
use crate::explain::{fact, note};
use crate::text::{is_invisible, printable};
use crate::tui::panes::Panes;
use crate::tui::session::Session;
use crate::value::PartialValue;

/// Returns the text of the selected value, or `None` with a status that says why there is none.
pub(crate) fn copy_value(session: &mut Session, panes: &mut Panes) -> Option<String> {
    if !session.require_current() {
        return None;
    }
    let (status, text) = match panes.get_selected_value(session) {
        None => (note("the value is absent, so there is nothing to copy"), None),
        Some(value) if !value.list_unknown_parts().is_empty() => {
            (note("the value is not fully known, so it was not copied"), None)
        }
        Some(value) => {
            (fact(format!("Copied {}", format_brief(&value))), Some(format_value(&value)))
        }
    };
    session.show_status(status);
    text
}

/// A string is unquoted unless it has control characters; any other value is indented JSON.
fn format_value(value: &PartialValue) -> String {
    match value.as_str() {
        Some(text) if !text.contains(is_invisible) => text.to_owned(),
        _ => format!("{value:#}").lines().map(printable).collect::<Vec<_>>().join("\n"),
    }
}
