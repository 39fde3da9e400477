//! The fields of the context object that a record gives away.

use serde_json::json;

use super::details::Field;
use super::events::Event;
use super::timeline::LazyValue;
use crate::definition::timestamp::{self, Instant};
use crate::eval::with_unknown_fields;
use crate::value::{PartialValue, keys};

/// `started` is the `ExecutionStarted` event.
pub(super) fn defer_context(arn: Option<String>, started: Option<&Event>) -> LazyValue {
    let role_arn =
        started.and_then(|event| event.details.get_text(Field::RoleArn)).map(String::from);
    let start_time = started.and_then(|event| event.time);
    let input = started.map(|event| event.details.get_input());
    LazyValue::new(move || {
        let context = build_context(arn.as_deref(), role_arn.as_deref(), start_time);
        let input = input.and_then(|input| input.data());
        input.and_then(|input| context.with(&keys("Execution.Input"), input)).unwrap_or(context)
    })
}

fn build_context(
    arn: Option<&str>,
    role_arn: Option<&str>,
    start_time: Option<Instant>,
) -> PartialValue {
    let mut context = json!({"Execution": {}});
    let mut give = |group: &str, field: &str, value: Option<&str>| {
        if let Some(value) = value {
            context[group][field] = value.into();
        }
    };
    give("Execution", "RoleArn", role_arn);
    give("Execution", "StartTime", start_time.map(timestamp::with_millis).as_deref());
    give("Execution", "Id", arn);
    if let Some([head @ .., _, machine, name]) =
        arn.map(|arn| arn.split(':').take(8).collect::<Vec<_>>()).as_deref()
        && head.len() == 5
        && !machine.contains('/')
    {
        give("Execution", "Name", Some(name));
        give("StateMachine", "Id", Some(&format!("{}:stateMachine:{machine}", head.join(":"))));
        give("StateMachine", "Name", Some(machine));
    }
    with_unknown_fields(&context.into())
}
