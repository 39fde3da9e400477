use super::prelude::*;
use super::unknown_target::find_likely_target;

pub const LINT: Lint = Lint {
    code: Code::error("unreachable-state"),
    summary: "No transition leads to a state",
    example: "A state that no `Next` names",
    remedy: "Add a transition, or remove the state",
    checks: &[Check::Machine(check_reachability)],
};

fn check_reachability(context: &Context<'_>, report: &mut Report<'_>) {
    let machine = context.machine;
    for (graph, states) in context.resolved_graphs() {
        // `unknown-target` covers the states that a mistyped transition is meant to reach.
        let edges = states.iter().flat_map(|state| &state.edges);
        let targets = edges.filter_map(|edge| Some(find_likely_target(machine, graph, edge)?.id));
        let reachable = machine
            .control_flow()
            .find_reachable(targets.chain(graph.first()), |edge, _| edge.transition.is_some());
        for state in states.iter().filter(|state| !reachable.contains(&state.id)) {
            // `duplicate-state` covers a state whose name resolves to another state.
            let is_named = machine.state(&state.name).is_some_and(|named| named.id == state.id);
            let is_misplaced_field = (state.errors.iter())
                .any(|error| matches!(error.kind, Kind::MachineFieldInStates { .. }));
            if is_named && !is_misplaced_field {
                let message = format!("no transition leads to `{}`", state.name);
                report.add(state, message, "point a Next or a Default at it, or remove it");
            }
        }
    }
}
