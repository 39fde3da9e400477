//! The context object: which of its fields are known.

use crate::definition::{is_always_provided, list_context_fields, timestamp};
use crate::value::{Accessor, PartialValue, ReferencePath, Root, Unknown, UnknownReason};

/// A field that `context` gives is whole, and one that AWS never provides is known to be absent.
pub(super) fn is_known(context: &PartialValue, address: &ReferencePath) -> bool {
    let is_one_field = address.steps.len() >= 2;
    let mut needed = list_context_fields(address)
        .filter(|(group, field, _)| is_one_field || is_always_provided(group, field));
    needed.all(|(group, field, _)| context.find(&to_field_path(group, field).steps).is_some())
}

/// `context`, with `State.Name` and `State.EnteredTime` where it lacks them and they are known.
pub(super) fn add_state_fields(
    context: &PartialValue,
    state_name: &str,
    entered: Option<timestamp::Instant>,
) -> PartialValue {
    let context = add_default(context.clone(), &to_field_path("State", "Name"), state_name.into());
    let Some(entered) = entered else { return context };
    add_default(
        context,
        &to_field_path("State", "EnteredTime"),
        timestamp::with_millis(entered).into(),
    )
}

/// `context`, with an unknown value for each missing field that AWS always provides.
pub fn with_unknown_fields(context: &PartialValue) -> PartialValue {
    list_context_fields(&ReferencePath::root(Root::Context))
        .filter(|(group, field, _)| is_always_provided(group, field))
        .fold(context.clone(), |context, (group, field, _)| {
            let path = to_field_path(group, field);
            add_default(
                context,
                &path,
                Unknown::new(UnknownReason::Unsupplied(path.clone())).into(),
            )
        })
}

/// `context`, without the fields that only stand for a value that was not supplied.
pub(super) fn without_unknown_fields(context: &PartialValue) -> PartialValue {
    let mut known = context.clone();
    for group in context.members() {
        for field in group.value.members() {
            if let PartialValue::Unknown(unknown) = &field.value
                && let path = to_field_path(&group.key, &field.key)
                && matches!(&unknown.unknown_reason, UnknownReason::Unsupplied(unsupplied) if *unsupplied == path)
            {
                known.put(&path.steps, None);
            }
        }
    }
    known
}

fn add_default(context: PartialValue, path: &ReferencePath, value: PartialValue) -> PartialValue {
    match context.at(&path.steps) {
        Some(_) => context,
        None => context.with(&path.steps, value).unwrap_or(context),
    }
}

fn to_field_path(group: &str, field: &str) -> ReferencePath {
    ReferencePath::new(Root::Context, &[group, field].map(|key| Accessor::Key(key.into())))
}
