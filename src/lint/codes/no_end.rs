use super::prelude::*;
use crate::definition::Ending;

pub const LINT: Lint = Lint {
    code: Code::error("no-end"),
    summary: "No state ends the machine or branch",
    example: "Every state has a `Next`",
    remedy: "Set End on a state, or add a Succeed state",
    checks: &[Check::Machine(check_graphs)],
};

fn check_graphs(context: &Context<'_>, report: &mut Report<'_>) {
    for (graph, states) in context.resolved_graphs() {
        if let Some(start) = &graph.start
            && states.iter().all(|state| state.ending != Ending::Ends)
        {
            let help = "add \"End\": true to one, or a Succeed state";
            report.add(start.span, "no state ends this machine or branch", help);
        }
    }
}
