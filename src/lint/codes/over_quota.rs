use super::prelude::*;
use crate::definition::is_placeholder_text;
use crate::limits::{AWS_ASSIGNMENTS, AWS_NAME_CHARS};
use crate::source::Severity;

pub const LINT: Lint = Lint {
    code: Code::error("over-quota"),
    summary: "An AWS quota is exceeded",
    example: "A name of over 80 characters; as a warning, a definition of over 1 MB",
    remedy: "Shorten the name or the definition",
    checks: &[Check::ReadError(describe_error), Check::Machine(check_sizes)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    if let Kind::TooManyAssignments = error.kind {
        let message = format!("a state can assign at most {AWS_ASSIGNMENTS} variables");
        report.add(error, message, "group some of them in an object");
    }
}

fn check_sizes(context: &Context<'_>, report: &mut Report<'_>) {
    if context.machine.is_over_quota() {
        let message = "AWS would refuse this definition: it is over 1 MB".into();
        let help = "move some states into a machine of their own".into();
        let finding = report.add_mut(context.machine.graphs[0].span.into(), message, help);
        finding.diagnostic.severity = Severity::Warning;
    }
    for state in context.linked_states() {
        if state.name.chars().count() > AWS_NAME_CHARS && !is_placeholder_text(&state.name) {
            let message = format!("a state's name can have at most {AWS_NAME_CHARS} characters");
            report.add(state, message, "shorten it");
        }
    }
}
