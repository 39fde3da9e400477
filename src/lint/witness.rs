//! The run that confirms a finding.

use serde::Serialize;
use serde_json::Value;

use crate::analysis::{Absence, WitnessRun};
use crate::definition::Machine;
use crate::value::PartialValue;

/// A run that fails on an absent path.
#[derive(Serialize)]
pub struct Witness {
    pub path: String,
    pub route: Vec<String>,
    pub example: WitnessExample,
    /// Whether the route may depend on the clock.
    #[serde(skip)]
    pub reads_the_clock: bool,
    #[serde(skip)]
    pub run: WitnessRun,
}

/// The arguments of `run` that reproduce a [`Witness`].
#[derive(Serialize)]
pub struct WitnessExample {
    pub input: PartialValue,
    pub mocks: Value,
    pub context: Option<PartialValue>,
}

impl Witness {
    /// Returns `None` if no run confirms `absence`.
    pub(super) fn new(machine: &Machine, absence: &Absence) -> Option<Self> {
        let run @ WitnessRun { scenario, timeline, step } = absence.run.as_ref().ok()?;
        let mut route = vec![timeline.steps[*step].state.to_string()];
        route.extend(
            timeline.before(*step).map(|earlier| timeline.steps[earlier].state.to_string()),
        );
        route.reverse();
        let example = WitnessExample {
            input: scenario.input(),
            mocks: scenario.plan.mocks.to_json(),
            context: scenario.context(),
        };
        let path = absence.read.address.written(machine[absence.state].flow.language);
        let mut choices = route.iter().filter_map(|name| machine.choice(name));
        let reads_the_clock =
            choices.any(|choice| choice.needs.uses_time() || choice.needs.context);
        Some(Self { path, route, example, reads_the_clock, run: run.clone() })
    }
}
