//! The fields of the context object that AWS provides.

use std::mem::discriminant;

use crate::text::find_closest;
use crate::value::{Accessor, PartialValue, ReferencePath, Root};

/// Each group with its fields and an example of each, as JSON.
const GROUPS: [(&str, &[(&str, &str)]); 5] = [
    (
        "Execution",
        &[
            ("Id", r#""arn:aws:states:us-east-1:123456789012:execution:example:run-1""#),
            ("Input", "{}"),
            ("Name", r#""run-1""#),
            ("RoleArn", r#""arn:aws:iam::123456789012:role/example""#),
            ("StartTime", r#""2026-03-02T09:00:00.000Z""#),
            ("RedriveCount", "0"),
            ("RedriveTime", r#""2026-03-02T09:30:00.000Z""#),
        ],
    ),
    (
        "State",
        &[
            ("Name", r#""Choice""#),
            ("EnteredTime", r#""2026-03-02T09:00:01.000Z""#),
            ("RetryCount", "0"),
        ],
    ),
    (
        "StateMachine",
        &[
            ("Id", r#""arn:aws:states:us-east-1:123456789012:stateMachine:example""#),
            ("Name", r#""example""#),
        ],
    ),
    ("Map", &[("Item", r#"{"Index": 0, "Value": {}}"#)]),
    ("Task", &[("Token", r#""token""#)]),
];

/// The fields that AWS may provide at or below `address`, as group, field and example.
pub fn list_context_fields(
    address: &ReferencePath,
) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let fits = |position: usize, name: &str| {
        address.steps.get(position).is_none_or(|step| step.key() == Some(name))
    };
    let all = GROUPS.iter().flat_map(|&(group, fields)| {
        fields.iter().map(move |&(field, example)| (group, field, example))
    });
    all.filter(move |(group, field, _)| fits(0, group) && fits(1, field))
}

/// Whether AWS gives this field to every Choice state.
pub fn is_always_provided(group: &str, field: &str) -> bool {
    !matches!(group, "Map" | "Task") && !matches!(field, "RedriveTime" | "RetryCount")
}

/// For an address that names no field of the context object, the one that was probably meant.
pub fn find_similar_context_field(address: &ReferencePath) -> Option<ReferencePath> {
    let nearest = |written: &str, known: Vec<&'static str>| {
        known.iter().copied().find(|name| *name == written).or_else(|| find_closest(written, known))
    };
    let group = nearest(address.key(0)?, GROUPS.iter().map(|(group, _)| *group).collect())?;
    let mut meant = address.clone();
    meant.steps[0] = Accessor::Key(group.into());
    if let Some(written) = address.key(1) {
        let fields = list_context_fields(&meant.prefix(1)).map(|(_, field, _)| field).collect();
        meant.steps[1] = Accessor::Key(nearest(written, fields)?.into());
    }
    Some(meant)
}

/// Returns whether AWS may provide every field of `context`, with that type, to any state.
pub fn is_standard_context(context: &PartialValue) -> bool {
    context.members().all(|group| {
        let is_standard_field = |key: &str, value: &PartialValue| {
            let has_type = |example: PartialValue| discriminant(&example) == discriminant(value);
            list_context_fields(&ReferencePath::root(Root::Context)).any(|(own, field, example)| {
                (own, field) == (&*group.key, key)
                    && is_always_provided(own, field)
                    && (own, field) != ("State", "Name")
                    && example.parse().is_ok_and(has_type)
            })
        };
        group.value.members().len() > 0
            && group.value.members().all(|field| is_standard_field(&field.key, &field.value))
    })
}
