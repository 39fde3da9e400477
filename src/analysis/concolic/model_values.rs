//! Generates values of the shapes in AWS's API models.

use crate::analysis::api_usage::is_success_status;
use crate::analysis::example::TIMESTAMP;
use crate::analysis::model_violations::{ViolationKind, list_violations};
use crate::definition::State;
use crate::value::api_model::{Shape, ShapeKind};
use crate::value::{Accessor, PartialValue, value};

/// Required members are generated to this depth, since a shape may be recursive.
const MAX_DEPTH: usize = 6;

/// Lists values of `shape`. For an enum, those that mean success come first.
pub(super) fn list_values(shape: Shape, depth: usize) -> Vec<PartialValue> {
    match shape.kind() {
        ShapeKind::String if !shape.enum_values().is_empty() => {
            let mut values = Vec::from_iter(shape.enum_values());
            values.sort_by_cached_key(|value| !is_success_status(value));
            values.into_iter().map(|value| value.as_str().into()).collect()
        }
        ShapeKind::String | ShapeKind::Blob => vec!["example".into()],
        ShapeKind::Timestamp => vec![TIMESTAMP.into()],
        ShapeKind::Boolean => vec![false.into(), true.into()],
        ShapeKind::Integer | ShapeKind::Number => vec![1.into(), 0.into()],
        ShapeKind::List(item) if depth < MAX_DEPTH => {
            vec![value!([]), value!([list_values(item, depth + 1)[0]])]
        }
        ShapeKind::List(_) => vec![value!([])],
        // An empty object is falsy in JSONata, so an object with one entry follows it.
        ShapeKind::Map(entry) if depth < MAX_DEPTH => {
            vec![value!({}), value!({"example": list_values(entry, depth + 1).last()})]
        }
        ShapeKind::Any | ShapeKind::Map(_) | ShapeKind::Structure => {
            let minimal = add_required_members(&value!({}), shape, depth);
            let member = shape.list_members().next();
            let extended =
                member.filter(|_| minimal == value!({}) && depth < MAX_DEPTH).map(|member| {
                    PartialValue::object([(
                        member.name,
                        list_values(member.shape, depth + 1).swap_remove(0),
                    )])
                });
            [minimal].into_iter().chain(extended).collect()
        }
    }
}

/// Returns `path` with the index 0 before each key that it applies to a list of `shape`.
pub(super) fn insert_item_indexes(shape: Shape, path: &[Accessor]) -> Vec<Accessor> {
    let mut parent = Some(shape);
    let mut indexed = Vec::new();
    for step in path {
        while let (Some(ShapeKind::List(item)), Some(_)) = (parent.map(Shape::kind), step.key()) {
            indexed.push(Accessor::Index(0));
            parent = Some(item);
        }
        indexed.push(step.clone());
        parent = parent.and_then(|parent| parent.get_child(step));
    }
    indexed
}

/// Returns `value` with each member that `shape` requires of it, or of a value inside it.
pub(super) fn add_required_members(
    value: &PartialValue,
    shape: Shape,
    depth: usize,
) -> PartialValue {
    let mut completed = value.clone();
    if depth >= MAX_DEPTH {
        return completed;
    }
    for (accessor, child) in value.children() {
        if let Some(child_shape) = shape.get_child(&accessor) {
            let completed_child = add_required_members(child, child_shape, depth + 1);
            if completed_child != *child {
                completed.put(&[accessor], Some(completed_child));
            }
        }
    }
    for member in shape.list_members().filter(|member| member.is_required && value.is_object()) {
        if value.member(member.name).is_none() {
            let example = list_values(member.shape, depth + 1).into_iter().next();
            completed.put(&[Accessor::Key(member.name.into())], example);
        }
    }
    completed
}

/// Returns `result` with the members that the model of `state` requires, and with a valid value in
/// place of each invalid one. Members that the model lacks are kept.
pub(super) fn conform_result(state: &State, result: PartialValue) -> PartialValue {
    let Some(shape) = state.task().and_then(|task| task.integration.shape) else { return result };
    let mut conformed = add_required_members(&result, shape, 0);
    for violation in list_violations(&result, shape) {
        if let ViolationKind::Value(shape) = violation.kind {
            conformed.put(&violation.path, list_values(shape, 0).into_iter().next());
        }
    }
    conformed
}
