//! How an execution ended and why, computed once for all its steps.

use crate::analysis::diagnosis::{CauseChain, DiagnosedLink, Diagnoser, LinkKind};
use crate::explain::ExecutionExplainer;
use crate::explain::ending::format_ending;
use crate::explain::line::Line;
use crate::ids::StepId;

/// The content of an execution's header.
pub(crate) struct Summary {
    pub ending: Line,
    pub chain: CauseChain,
    /// The diagnosis of each link of `chain`.
    pub links: Vec<DiagnosedLink>,
    /// The text of each link of `chain`.
    pub link_texts: Vec<String>,
    /// The Map indexes of the root cause, as in `[2][23]`; empty outside a Map.
    pub root_indexes: String,
}

impl Summary {
    pub(super) fn new(diagnoser: &mut Diagnoser<'_>, explainer: &ExecutionExplainer<'_>) -> Self {
        let chain = diagnoser.find_cause_chain();
        let links = diagnoser.diagnose_links(&chain);
        let timeline = explainer.timeline;
        let root_items = chain
            .get_root()
            .into_iter()
            .flat_map(|root| timeline.steps[root.step].lane.items.iter());
        Self {
            root_indexes: root_items.map(|index| format!("[{index}]")).collect(),
            ending: format_ending(timeline),
            link_texts: links.iter().map(|link| explainer.format_link(link)).collect(),
            links,
            chain,
        }
    }

    pub(crate) fn get_root_step(&self) -> Option<StepId> {
        self.chain.get_root().map(|root| root.step)
    }

    /// The step that caused `step`: the next link of the chain, else the failed branch or
    /// iteration inside it, else the Choice or the Catch that led to it.
    pub(super) fn find_causing_step(
        &self,
        diagnoser: &Diagnoser<'_>,
        step: StepId,
    ) -> Option<StepId> {
        let mut causes = self.chain.links.iter().skip_while(|link| link.step != step).skip(1);
        (causes.find(|link| link.kind != LinkKind::Intermediate).map(|link| link.step))
            .or_else(|| diagnoser.find_failed_lane(step))
            .or_else(|| diagnoser.find_control_cause(step))
    }
}
