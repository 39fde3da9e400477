use super::model_wording::format_model;
use super::prelude::*;
use crate::analysis::api_usage::{ComparisonMismatch, MismatchKind};
use crate::analysis::diagnosis::{NameDifference, compare_names};
use crate::analysis::fix::replace_literal;
use crate::source::Severity;
use crate::text::find_closest;
use crate::text::format_list;

pub const LINT: Lint = Lint {
    code: Code::warning("unknown-enum-value"),
    summary: "A test names a value that is not in the enum of a Task's result",
    example: "`\"COMPLETED\"` for Athena's `\"SUCCEEDED\"`",
    remedy: "Use one of the enum's values",
    checks: &[Check::Machine(check_literals)],
};

fn check_literals(context: &Context<'_>, report: &mut Report<'_>) {
    for mismatch in &context.api_usage.mismatches {
        let ComparisonMismatch { choice, test, literal, .. } = *mismatch;
        let MismatchKind::Enum { untested_values, has_valid_sibling } = &mismatch.kind else {
            continue;
        };
        let task = &context.machine[mismatch.source.task];
        let message = format!(
            "{} is not a value that {} returns at {} {}",
            wording::format_brief(literal),
            task.name,
            mismatch.address.written(choice.language),
            format_model(task)
        );
        let text = literal.as_str().unwrap_or_default();
        let likely_value = find_closest(text, untested_values.iter().copied());
        let values: Vec<_> =
            mismatch.shape.enum_values().iter().map(|value| value.as_str()).collect();
        let help = match likely_value {
            Some(likely) => format!("did you mean \"{likely}\"?"),
            None => format!("its values are {}", format_list(values)),
        };
        let finding = report.add_mut(Site::at_test(choice, test), message, help);
        match likely_value {
            // A value with other letters may be newer than the model.
            Some(likely) if compare_names(text, likely) == Some(NameDifference::Format) => {
                let node = context.machine.find_state_node(&choice.name);
                finding.propose_fix(
                    node.and_then(|node| replace_literal(node, &choice.tests[test], text, likely)),
                );
            }
            // A spare value beside a valid one changes nothing.
            None if *has_valid_sibling => finding.diagnostic.severity = Severity::Note,
            _ => {}
        }
    }
}
