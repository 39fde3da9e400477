use super::prelude::*;
use crate::definition::{Ending, StateType, TransitionKind, Violation};

pub const LINT: Lint = Lint {
    code: Code::error("conflicting-fields"),
    summary: "Two fields exclude each other",
    example: "Two operators in one rule",
    remedy: "Remove one, or combine two operators under And",
    checks: &[Check::ReadError(describe_error), Check::Machine(check_terminal_states)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::OperatorBesideSelector { operator, selector } => {
            let message = format!("`{operator}` cannot stand beside `{selector}`");
            report.add(error, message, "move it into a rule of its own, with a Variable");
        }
        Kind::ConflictingRuleFields(first, second) => {
            let message = format!("a rule cannot have both `{first}` and `{second}`");
            report.add(error, message, "make them two rules inside an And");
        }
        Kind::Violation(Violation::ConflictingFields(first, second)) => {
            report.add(error, format!("`{first}` and `{second}` exclude each other"), "remove one")
        }
        _ => {}
    }
}

fn check_terminal_states(context: &Context<'_>, report: &mut Report<'_>) {
    for state in context.complete_graphs().flat_map(|(_, states)| states) {
        if state.ending == Ending::Ends
            && !matches!(state.get_type(), StateType::Choice | StateType::Unknown)
            && let Some(next) = state.edge(TransitionKind::Next)
        {
            let message = format!("`{}` ends, so it cannot have Next", state.name);
            report.add(Site::in_state(state, next.span, None), message, "remove one");
        }
    }
}
