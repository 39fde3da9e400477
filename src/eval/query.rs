//! Paths that may select several values: `InputPath`, `OutputPath` and those in templates.

use compact_str::CompactString;
use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::query::js_path_process;
use serde_json::Value;

use super::budget::Budget;
use super::environment::Environment;
use super::environment::UnknownPolicy;
use super::outcome::{EvalError, Failure};
use crate::definition::{Path, Query};
use crate::value::{PartialValue, ReferencePath, Unknown, UnknownReason, Unsupported};

pub(super) fn select(
    path: &Path,
    environment: &Environment,
    budget: &mut Budget,
) -> Result<PartialValue, EvalError> {
    let Some(start) = read_present(&path.address, environment) else {
        // A wildcard or a slice finds nothing, rather than failing.
        if path.finds_a_list() {
            return Ok(PartialValue::list(Vec::new()));
        }
        let (found, _) =
            environment.document(path.address.root).resolve_prefix(&path.address.steps);
        return Err(Failure::NoResult { path: Box::new(path.clone()), found }.into());
    };
    match start.unknown() {
        Some(unknown) if !path.query.is_empty() || environment.unknowns == UnknownPolicy::Stop => {
            environment.unknowns.propagate_unknown(unknown.unknown_reason.clone())
        }
        _ if path.query.is_empty() => Ok(mark_present(start)),
        _ => match query(path, &start.to_value(), budget) {
            Err(EvalError::Unknown(unknown_reason))
                if matches!(*unknown_reason, UnknownReason::Unsupported(_)) =>
            {
                environment.unknowns.propagate_unknown(*unknown_reason)
            }
            selected => selected,
        },
    }
}

/// What is at `address`. A path that no result of an unmocked integration has is absent too.
pub(super) fn read_present(
    address: &ReferencePath,
    environment: &Environment,
) -> Option<PartialValue> {
    environment.at(address).filter(|value| value.find_lacking_integration().is_none())
}

/// For a value whose absence would have failed the state.
pub(super) fn mark_present(value: PartialValue) -> PartialValue {
    match value {
        PartialValue::Unknown(unknown) if !unknown.is_present => {
            Unknown { is_present: true, ..Unknown::clone(&unknown) }.into()
        }
        value => value,
    }
}

fn query(path: &Path, start: &Value, budget: &mut Budget) -> Result<PartialValue, EvalError> {
    let mut selected = vec![start];
    for (position, query) in path.query.iter().enumerate() {
        selected = match query {
            Query::Select(query) => {
                selected.into_iter().flat_map(|value| run(query, value)).collect()
            }
            Query::Filter(filter) => {
                selected.into_iter().flat_map(|value| apply_filter(filter, value)).collect()
            }
            Query::Pick(keys) if position == 0 => return budget.admit(&pick_members(keys, start)),
            Query::Pick(keys) => {
                let objects = selected.into_iter().filter(|value| value.is_object());
                return objects
                    .map(|value| budget.admit(&pick_members(keys, value)))
                    .collect::<Result<_, _>>()
                    .map(PartialValue::list);
            }
            Query::Unsupported(reason) => {
                return Err(UnknownReason::from(Unsupported::Path {
                    text: path.text.to_string(),
                    reason: reason.clone(),
                })
                .into());
            }
        };
        budget.spend(selected.len())?;
    }
    selected
        .into_iter()
        .map(|value| budget.admit(value))
        .collect::<Result<_, _>>()
        .map(PartialValue::list)
}

fn run<'v>(query: &JpQuery, value: &'v Value) -> Vec<&'v Value> {
    js_path_process(query, value).unwrap_or_default().into_iter().map(|found| found.val()).collect()
}

fn apply_filter<'v>(filter: &JpQuery, value: &'v Value) -> Vec<&'v Value> {
    if !value.is_object() {
        return run(filter, value);
    }
    if run(filter, &Value::Array(vec![value.clone()])).is_empty() {
        Vec::new()
    } else {
        vec![value]
    }
}

fn pick_members(keys: &[CompactString], from: &Value) -> Value {
    keys.iter().filter_map(|key| Some((key.as_str(), from.get(key.as_str())?.clone()))).collect()
}
