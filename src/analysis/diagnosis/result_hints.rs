//! The wrappers that integrations put around a value, which a path may fail to account for.

use super::diagnoser::Subject;
use super::model::{PayloadPath, ResultHint};
use crate::definition::{Field, State};
use crate::execution::{OriginKind, Timeline};
use crate::value::{Accessor, Content, PartialValue, is_attribute_type, keys};

/// Returns the type and the content of a DynamoDB attribute such as `{"S": "gold"}`.
pub fn unwrap_typed_attribute(value: &PartialValue) -> Option<(&str, &PartialValue)> {
    let pair = value.members().next().filter(|_| value.members().len() == 1)?;
    is_attribute_type(&pair.key).then_some((&pair.key, &pair.value))
}

/// Returns the hint for a path into the result of `state`, with the payload value that it names.
pub(super) fn find_result_hint(
    state: &State,
    timeline: &Timeline,
    Subject { read, origin, .. }: &Subject<'_>,
) -> Option<(ResultHint, Option<PartialValue>)> {
    let step = origin.step.filter(|_| matches!(origin.kind, OriginKind::Result))?;
    let first = origin.from.as_ref()?.steps.first()?;
    let is_absent = origin.value.is_none();
    let Some(task) = state.task() else {
        let hint = ResultHint::ArrayResult { is_map: state.map().is_some() };
        return (is_absent && first.key().is_some()).then_some((hint, None));
    };
    let key = Accessor::key(first).unwrap_or_default();
    let result = timeline.result(step);
    let integration = task.integration;
    let hint = match (integration.member(key).map(|member| member.content), integration.payload()) {
        (Some(Content::Always(constant)), Some(payload)) => {
            let member = result.as_ref().and_then(|result| {
                result
                    .member(payload.name)?
                    .members()
                    .find(|pair| pair.key.eq_ignore_ascii_case(key))
            });
            let namesake = member.map(|member| {
                let steps = keys(&format!("{}.{}", payload.name, member.key));
                if origin.via.iter().all(|edge| edge.field == Field::ResultPath) {
                    PayloadPath::InInput(
                        read.prefix(read.steps.len().saturating_sub(1)).join(&steps),
                    )
                } else {
                    PayloadPath::InResult(steps)
                }
            });
            let integration = integration.name;
            let hint = ResultHint::WrapperConstant { integration, constant, namesake };
            return Some((hint, member.map(|member| member.value.clone())));
        }
        (None, Some(payload))
            if is_absent
                && payload.content == Content::Payload
                && integration.list_member_names().all(|name| name != key) =>
        {
            ResultHint::WrappedPayload { integration: integration.name, member: payload.name }
        }
        (None, _) if integration.is_sdk && is_absent && key.starts_with(char::is_lowercase) => {
            ResultHint::PascalCase
        }
        (Some(Content::Item), _) if result.is_some_and(|result| result.member(key).is_none()) => {
            ResultHint::DynamoDbItemNotFound
        }
        (Some(Content::Item), _)
            if origin
                .value
                .as_ref()
                .is_none_or(|value| unwrap_typed_attribute(value).is_some()) =>
        {
            ResultHint::DynamoDbTypedAttribute
        }
        _ => return None,
    };
    Some((hint, None))
}
