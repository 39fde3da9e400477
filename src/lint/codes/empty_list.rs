use super::prelude::*;
use crate::definition::Violation;

pub const LINT: Lint = Lint {
    code: Code::error("empty-list"),
    summary: "A list that needs an item is empty",
    example: "`\"Choices\": []`",
    remedy: "Add an item",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::EmptyList { field } => {
            report.add(error, format!("{field} cannot be empty"), "add a rule")
        }
        Kind::Violation(Violation::EmptyErrorList) => {
            report.add(error, "ErrorEquals cannot be empty", "add an error name")
        }
        _ => {}
    }
}
