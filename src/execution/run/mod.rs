//! Runs a machine from its start. Nothing is invoked and nothing sleeps: results come from mocks,
//! and time is virtual.

use serde_json::json;

use self::runner::Runner;
use super::timeline::{End, LazyValue, Payload, Timeline};
use crate::definition::{Machine, timestamp};
use crate::eval::{ExpressionExecutor, with_unknown_fields};
use crate::value::{PartialValue, keys};

mod abort;
mod arguments;
mod clock;
mod map;
mod map_parallel;
mod playback;
mod recorded_calls;
mod recorded_timing;
mod recorded_values;
mod recording_index;
mod retry_catch;
mod run_config;
mod runner;
mod sampling;
mod settings;
mod timing;

pub use retry_catch::{takes_error, test_error};
pub use run_config::RunConfig;

pub fn run(machine: &Machine, plan: &RunConfig, executor: &mut dyn ExpressionExecutor) -> Timeline {
    let timeline = Timeline {
        steps: Default::default(),
        input: Payload::Data(plan.given.input.clone()),
        end: End::Unfinished,
        context: defer_context(machine, plan),
        given: plan.given.clone(),
        record: None,
    };
    Runner::new(machine, plan, timeline, executor).run(plan.start, plan.given.input.clone())
}

/// The fields of the context object that hold for the whole run.
fn defer_context(machine: &Machine, plan: &RunConfig) -> LazyValue {
    let (recorded, is_express) = (plan.recorded_context.clone(), machine.is_express);
    let start_time = plan.given.clock.instant();
    let input = plan.start.is_none().then(|| plan.given.input.clone());
    LazyValue::new(move || {
        let mut context = match recorded {
            Some(recorded) => recorded.get().clone(),
            None => with_unknown_fields(
                &json!({"Execution": {"StartTime": timestamp::with_millis(start_time)}}).into(),
            ),
        };
        if let Some(input) = input {
            context = context.with(&keys("Execution.Input"), input).unwrap_or(context);
        }
        if is_express { remove_redrive_count(&context) } else { context }
    })
}

/// An Express execution cannot be redriven, and its context object has no `RedriveCount`.
fn remove_redrive_count(context: &PartialValue) -> PartialValue {
    let fields = context.member("Execution").into_iter().flat_map(PartialValue::members);
    let kept = fields.filter(|field| field.key != "RedriveCount");
    let execution =
        PartialValue::object(kept.map(|field| (field.key.as_str(), field.value.clone())));
    context.merged(&PartialValue::object([("Execution", execution)]))
}
