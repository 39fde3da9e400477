//! Follows an execution's chain of causes into its child executions.

use std::path::Path;

use super::session::Session;
use crate::analysis::diagnosis::{CauseChain, Diagnoser};
use crate::definition::Machine;
use crate::execution::{
    ArnKind, Child, End, Timeline, find_failing_child, find_last_map_run, list_children,
};
use crate::explain::ExecutionExplainer;
use crate::explain::children::{
    ChildrenLead, describe_fetch_error, describe_map_run, suggest_child_command,
};
use crate::source::TextSource;
use crate::workspace::children::{ChildExecution, ChildLoader, LoadedChild};

/// The state of one descent through child executions.
struct ChildTracer<'t> {
    session: &'t mut Session,
    /// `None` if the history is a file without saved children.
    loader: Option<ChildLoader>,
    lead: ChildrenLead,
}

/// Describes the failing children in the chain of `timeline`, and loads the one nearest the root
/// cause if `history` is an ARN or was saved with it. A failed fetch is part of the result.
pub(super) fn trace_children(
    session: &mut Session,
    history: &TextSource,
    save_directory: Option<&Path>,
    machine: &Machine,
    timeline: &Timeline,
) -> ChildrenLead {
    if timeline.steps.indices().all(|step| list_children(timeline, step).is_empty()) {
        return ChildrenLead::default();
    }
    let chain = Diagnoser::new(machine, timeline, None, &mut session.sandbox).find_cause_chain();
    let loader = session.create_child_loader(history, save_directory);
    let mut tracer = ChildTracer { session, loader, lead: ChildrenLead::default() };
    tracer.trace_chain(timeline, &chain, 1);
    // The history alone does not show the failures that a Map Run tolerated.
    if tracer.lead.is_empty()
        && let Some(map_run) = find_last_map_run(timeline)
    {
        if matches!(timeline.end, End::Succeeded(_)) {
            tracer.fetch_child(&map_run, 1);
        } else {
            tracer.name_child(&map_run);
        }
    }
    tracer.lead
}

impl ChildTracer<'_> {
    /// `depth` is that of the children of `timeline`.
    fn trace_chain(&mut self, timeline: &Timeline, chain: &CauseChain, depth: usize) {
        let mut children: Vec<Child> =
            chain.links.iter().filter_map(|link| find_failing_child(timeline, link.step)).collect();
        children.dedup();
        let Some(root_child) = children.pop() else { return };
        self.fetch_child(&root_child, depth);
        for child in &children {
            self.name_child(child);
        }
    }

    fn name_child(&mut self, child: &Child) {
        self.lead.add_child(child);
        self.suggest_command(child);
    }

    fn suggest_command(&mut self, child: &Child) {
        let command = suggest_child_command(child, &self.session.format_profile_option());
        self.lead.add_annotations(&[command]);
    }

    fn fetch_child(&mut self, child: &Child, depth: usize) {
        let Some(loader) = self.loader.as_ref().filter(|_| child.arn.kind() != ArnKind::Express)
        else {
            return self.name_child(child);
        };
        self.lead.add_child(child);
        self.session.progress.yield_terminal("loading a child execution");
        match loader.load_child(&child.arn, depth) {
            Ok(LoadedChild::Execution(execution)) => {
                let ChildExecution { project, machine, executions } = &*execution;
                let (timeline, sandbox) = (&executions[0], &mut self.session.sandbox);
                let diagnosed =
                    Diagnoser::new(machine, timeline, None, sandbox).diagnose_execution();
                let lead = ExecutionExplainer::new(machine, &project.files, timeline)
                    .describe_lead(&diagnosed);
                self.lead.add_lead(&child.arn, &lead);
                let chain = diagnosed.chain;
                self.trace_chain(timeline, &chain, depth + 1);
            }
            Ok(LoadedChild::MapRun(map_run)) => {
                self.lead.add_annotations(&describe_map_run(&map_run));
                if let Some(failing_child) = map_run.select_failing_child() {
                    self.fetch_child(failing_child, depth);
                }
            }
            Err(error) => {
                self.lead.add_annotations(&describe_fetch_error(&error));
                self.suggest_command(child);
            }
        }
    }
}
