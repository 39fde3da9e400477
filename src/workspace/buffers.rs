//! Identifies the texts that the debugger can edit.

use std::sync::Arc;

use crate::execution::{Step, Timeline};
use crate::ids::StepId;
use crate::value::Root;

/// Names one text that can be edited.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BufferId {
    /// A document that the state, or the whole execution, starts with.
    Given(Root),
    /// The response to one call of a Task, in the format of a mock.
    Call { state: Arc<str>, call: usize },
    /// A what-if on the data of one Choice visit alone.
    Seen(VisitKey, Root),
}

/// Finds a step again in another run: the nth visit of a state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VisitKey {
    pub state: Arc<str>,
    pub visit_index: usize,
}

impl VisitKey {
    pub fn new(timeline: &Timeline, step_id: StepId) -> Self {
        let state = Arc::clone(&timeline.steps[step_id].state);
        let visit_index =
            timeline.steps[..step_id].iter().filter(|step| step.state == state).count();
        Self { state, visit_index }
    }

    pub fn find(&self, timeline: &Timeline) -> Option<StepId> {
        let mut visits =
            timeline.steps.indices().filter(|&step| timeline.steps[step].state == self.state);
        visits.nth(self.visit_index)
    }
}

impl BufferId {
    /// The last call of a step, if it made any.
    pub fn from_last_call(step: &Step) -> Option<Self> {
        let call = step.last_call().filter(|_| step.lane_ends.is_empty())?;
        Some(Self::Call { state: Arc::clone(&step.state), call })
    }

    /// The root of the tab that displays this buffer.
    pub fn root(&self) -> Root {
        match self {
            Self::Given(root) | Self::Seen(_, root) => *root,
            Self::Call { .. } => Root::Input,
        }
    }

    /// `input`, or `result of Load order`.
    pub fn name(&self) -> String {
        match self {
            Self::Given(root) | Self::Seen(_, root) => root.name().to_owned(),
            Self::Call { state, .. } => format!("result of {state}"),
        }
    }
}
