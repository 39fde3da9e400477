//! A child execution or a Map Run, ready to be displayed.

use std::sync::Arc;

use crate::analysis::diagnosis::{CauseChain, Diagnoser};
use crate::eval::ExpressionExecutor;
use crate::execution::{Child, MapRun, Mocks, Timeline, find_failing_child};
use crate::explain::ExecutionExplainer;
use crate::tui::view_model::Setup;
use crate::workspace::Project;
use crate::workspace::children::{ChildExecution, LoadedChild};

pub(crate) enum FetchedChild {
    Execution {
        project: Arc<Project>,
        setup: Arc<Setup>,
        /// Its chain of causes, on one line.
        chain_text: String,
        /// Its own child that is nearest to the root cause.
        failing_child: Option<Child>,
    },
    MapRun(MapRun),
}

impl FetchedChild {
    pub(crate) fn new(child: LoadedChild, executor: &mut dyn ExpressionExecutor) -> Self {
        let ChildExecution { project, machine, executions } = match child {
            LoadedChild::Execution(execution) => *execution,
            LoadedChild::MapRun(map_run) => return Self::MapRun(map_run),
        };
        let timeline = &executions[0];
        let mut diagnoser = Diagnoser::new(&machine, timeline, None, executor);
        let chain = diagnoser.find_cause_chain();
        let explainer = ExecutionExplainer::new(&machine, &project.files, timeline);
        let chain_text = explainer.format_chain(&diagnoser.diagnose_links(&chain));
        let failing_child = find_root_child(timeline, &chain);
        let recorded = Some((executions, 0));
        let setup =
            Setup { machine, recorded, mocks: Mocks::default(), is_run: false, start: None };
        Self::Execution { project: project.into(), setup: setup.into(), chain_text, failing_child }
    }
}

/// The failing child that is nearest to the root of `chain`.
pub(super) fn find_root_child(timeline: &Timeline, chain: &CauseChain) -> Option<Child> {
    chain.links.iter().rev().find_map(|link| find_failing_child(timeline, link.step))
}
