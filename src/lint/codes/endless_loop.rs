use super::prelude::*;
use crate::analysis::EndlessLoop;
use crate::definition::{Choice, Machine};
use crate::text::format_list;
use crate::value::ReferencePath;

pub const LINT: Lint = Lint {
    code: Code::warning("endless-loop"),
    summary: "A loop never changes what its Choice reads, or never advances its counter",
    example: "A poll whose result goes to another path",
    remedy: "Store the new value where the Choice reads it",
    checks: &[Check::Machine(check_loops)],
};

fn check_loops(context: &Context<'_>, report: &mut Report<'_>) {
    for analysis in &context.choices {
        let choice = analysis.choice;
        // A Choice that reads a misdirected result fails on its first visit.
        let fails_first = || {
            context.absent_reads.iter().any(|read| {
                let absence = read.absence;
                absence.state == choice.id && absence.misdirected.is_some() && absence.run.is_ok()
            })
        };
        if let Some(endless_loop) = analysis.endless_loop.as_ref().filter(|_| !fails_first()) {
            let branch = match endless_loop {
                EndlessLoop::Unchanged { exit, .. } => *exit,
                EndlessLoop::StuckCounter { test, .. } | EndlessLoop::ResetCounter { test, .. } => {
                    BranchId::Rule(choice.tests[*test].rule)
                }
            };
            let (message, help) = describe_endless_loop(context.machine, choice, endless_loop);
            report.add(Site::at_branch(choice, branch), message, help);
        }
    }
}

/// Returns the message and the help for `endless_loop`, which passes through `choice`.
pub fn describe_endless_loop(
    machine: &Machine,
    choice: &Choice,
    endless_loop: &EndlessLoop,
) -> (String, String) {
    let suggest = |read| suggest_assignment(machine, choice, read);
    match endless_loop {
        EndlessLoop::Unchanged { exit, reads } => {
            let paths = match reads.is_empty() {
                true => "its answer".into(),
                false => format_list(reads.iter().map(|read| read.written(choice.language))),
            };
            let message = format!(
                "once {} is taken the loop never ends, unless a state fails: nothing in it \
                 changes {paths}",
                wording::format_branch(choice, *exit)
            );
            let help = "let a state in the loop write what this Choice reads; check its \
                        ResultPath or Assign";
            (message, reads.iter().find_map(suggest).unwrap_or(help.into()))
        }
        EndlessLoop::StuckCounter { counter, value, set_by, .. } => {
            let message = format!(
                "the counter {} is never advanced: it is always the {value} that {} gives it",
                counter.written(choice.language),
                machine[*set_by].name
            );
            let help = "add to it inside the loop, store it at the same path, and start it outside";
            (message, suggest(counter).unwrap_or(help.into()))
        }
        EndlessLoop::ResetCounter { counter, value, reset_by, .. } => {
            let name = &machine[*reset_by].name;
            let message = format!(
                "the counter {} is always {value} here, because {name} resets it inside the loop",
                counter.written(choice.language)
            );
            (message, format!("let the loop return to the state after {name}"))
        }
    }
}

/// Names the `Assign` in the loop of `choice` that misspells the variable of `read`.
fn suggest_assignment(machine: &Machine, choice: &Choice, read: &ReferencePath) -> Option<String> {
    let variable = read.variable()?;
    let mut states = (machine.states.iter())
        .filter(|state| machine.control_flow().is_same_component(state.id, choice.id));
    states.find_map(|state| {
        let assigned = state.flows().flat_map(|(_, flow)| flow.assigned());
        let written = find_intended_name(variable, assigned)?;
        Some(format!("{} assigns ${written}; did you mean ${variable}?", state.name))
    })
}
