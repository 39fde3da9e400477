//! Phrases that the findings about AWS's API models share.

use crate::definition::State;
use crate::text::format_list;
use crate::value::api_model::{Resource, ShapeKind, get_model_version};

/// Cites the model of the operation that `task` calls, with the version of the table.
pub(super) fn format_model(task: &State) -> String {
    let resource = task.task().and_then(|task| Resource::parse(&task.resource));
    let action = resource.map_or("the action", |resource| resource.action);
    format!("(API model of {action}, {})", get_model_version())
}

pub(super) fn format_kind(kind: ShapeKind) -> &'static str {
    match kind {
        ShapeKind::Any | ShapeKind::Blob => "any value",
        ShapeKind::Boolean => "a boolean",
        ShapeKind::Integer | ShapeKind::Number => "a number",
        ShapeKind::Timestamp => "a timestamp",
        ShapeKind::String => "a string",
        ShapeKind::List(_) => "an array",
        ShapeKind::Map(_) | ShapeKind::Structure => "an object",
    }
}

/// "a, b or c".
pub(super) fn format_alternatives(values: &[&str]) -> String {
    format_list(values).replace(" and ", " or ")
}
