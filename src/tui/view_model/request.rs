//! The inputs from which a view model is built.

use std::sync::Arc;

use crate::definition::{Choice, Machine};
use crate::eval::Environment;
use crate::execution::{Mocks, Timeline};
use crate::ids::StepId;
use crate::workspace::{BufferId, Project, VisitKey};

/// A subject, and the edits that apply to it.
pub(crate) struct ViewRequest {
    pub project: Arc<Project>,
    pub subject: Subject,
    /// The texts of the active buffers.
    pub texts: Vec<(BufferId, Arc<String>)>,
    /// The clock and the RNG seed. The documents come from `texts`.
    pub setting: Environment,
}

/// One state alone, or one step of an execution.
pub(crate) enum Subject {
    State(Arc<Choice>),
    Step {
        setup: Arc<Setup>,
        target: StepTarget,
        /// The visit whose verdict stays on the first line.
        anchor: Option<VisitKey>,
    },
}

/// The step of an execution to display.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum StepTarget {
    /// The root cause, or else the last Choice visit or the last step.
    #[default]
    Initial,
    /// The root cause, or else this step.
    RootCauseOr(VisitKey),
    /// The execution's input, before any step.
    Start,
    At(VisitKey),
    /// The step that a group names, which may be of a rerun that has yet to be built, and the
    /// index of its deciding test.
    Index(StepId, Option<usize>),
    /// The Choice visit after this step, or else the last step.
    ChoiceAfter(VisitKey),
}

/// The inputs of an execution, besides the buffers.
#[derive(Clone)]
pub struct Setup {
    pub machine: Arc<Machine>,
    /// The executions of a history, and which of them it is.
    pub recorded: Option<(Arc<[Timeline]>, usize)>,
    pub mocks: Mocks,
    /// Whether to run a recording again even while no buffer is edited.
    pub is_run: bool,
    /// The state to start from, if not the machine's first.
    pub start: Option<Arc<str>>,
}

impl Setup {
    pub(crate) fn recording(&self) -> Option<&Timeline> {
        self.recorded.as_ref().map(|(executions, which)| &executions[*which])
    }
}

impl ViewRequest {
    pub(super) fn is_about_long_recording(&self) -> bool {
        const LONG_RECORDING_STEPS: usize = 2_000;
        let Subject::Step { setup, .. } = &self.subject else { return false };
        setup.recording().is_some_and(|recording| recording.steps.len() > LONG_RECORDING_STEPS)
    }
}
