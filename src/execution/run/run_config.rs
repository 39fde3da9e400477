//! What a run starts from.

use std::sync::Arc;

use crate::definition::{BranchId, StateId};
use crate::eval::{Clock, Environment};
use crate::execution::mocks::Mocks;
use crate::execution::timeline::{LazyValue, Timeline};
use crate::limits;
use crate::source::Diagnostic;
use crate::value::PartialValue;

/// Everything that decides a run. The same plan always gives the same timeline.
#[derive(Clone, Debug)]
pub struct RunConfig {
    pub mocks: Mocks,
    /// The input, the variables, the context, the clock and the seed.
    pub given: Environment,
    /// The context of a recording that is run again.
    pub recorded_context: Option<LazyValue>,
    /// The recording that is run again.
    pub recording: Option<Arc<Timeline>>,
    /// After this many steps the run is undecided.
    pub max_steps: usize,
    /// The state to start from, if not the machine's first.
    pub start: Option<StateId>,
    /// For a draft of a route: the next visits to these Choice states, in turn, take these exits
    /// whatever their rules say.
    pub forced: Vec<(StateId, BranchId)>,
    /// Whether to skip the retries that a placeholder hides, if each would fail with the same error.
    /// The route is then that of every deployment, but the attempts are not.
    pub skips_unknown_retries: bool,
}

impl RunConfig {
    pub fn new(input: PartialValue, mocks: Mocks, given: Environment) -> Self {
        Self {
            mocks,
            given: Environment { input, ..given },
            recorded_context: None,
            recording: None,
            max_steps: limits::RUN_STEPS,
            start: None,
            forced: Vec::new(),
            skips_unknown_retries: false,
        }
    }

    /// A recording's input, results and timing. `mocks` supply the calls that it lacks, and only a
    /// numbered one replaces a recorded call.
    pub fn rerun(recording: &Timeline, mocks: Mocks) -> Result<Self, Diagnostic> {
        let Some(input) = recording.input.data() else {
            let help = "fetch it whole, with execution data: `aws stepfunctions \
                        get-execution-history --execution-arn ARN`";
            return Err(Diagnostic::new(
                "the history lacks the execution's input, so it cannot be run again",
            )
            .help(help));
        };
        let mut given = recording.given.clone();
        if let (Clock::Real(_), Some(start)) =
            (given.clock, recording.record.as_ref().and_then(|record| record.first_time))
        {
            given.clock = Clock::Given(start);
        }
        Ok(Self {
            recorded_context: Some(recording.context.clone()),
            recording: Some(Arc::new(recording.clone())),
            ..Self::new(input, mocks, given)
        })
    }
}
