use super::model_wording::{format_alternatives, format_model};
use super::prelude::*;
use crate::analysis::api_usage::{MismatchKind, StatusHandling};
use crate::source::Severity;
use crate::text::format_list;

pub const LINT: Lint = Lint {
    code: Code::warning("no-default"),
    summary: "A well-formed input matches no rule",
    example: "Rules for `\"a\"` and `\"b\"` alone",
    remedy: "Add a Default",
    checks: &[Check::Machine(check_choices)],
};

fn check_choices(context: &Context<'_>, report: &mut Report<'_>) {
    for analysis in &context.choices {
        let choice = analysis.choice;
        for defect in &analysis.defects {
            let Defect::Unmatched(example) = defect else { continue };
            let help = "add a Default; without one the state fails";
            let mut statuses = context.api_usage.unhandled_statuses.iter();
            if let Some(status) = statuses.find(|status| {
                status.handling == StatusHandling::Unmatched && status.choice.id == choice.id
            }) {
                // A literal outside the enum is the cause, and has its own finding.
                if context.api_usage.mismatches.iter().any(|mismatch| {
                    mismatch.choice.id == choice.id
                        && mismatch.address == status.address
                        && !matches!(
                            mismatch.kind,
                            MismatchKind::Enum { has_valid_sibling: true, .. }
                        )
                }) {
                    continue;
                }
                let message = format!(
                    "there is no Default, and no rule matches when {} is {} {}",
                    status.address.written(choice.language),
                    format_alternatives(&status.values),
                    format_model(&context.machine[status.task])
                );
                report.add(choice, message, help);
                continue;
            }
            let changes = analysis.unmatched_values.as_ref().unwrap_or(&example.changes);
            let values = changes.iter().map(|change| {
                let path = change.address.written(choice.language);
                format!("{path} is {}", wording::format_optional(change.new.as_ref()))
            });
            let condition =
                if changes.is_empty() { "the input is {}".into() } else { format_list(values) };
            let message = format!("there is no Default, and no rule matches when {condition}");
            let finding = report.add_mut(choice.into(), message, help.into());
            if analysis.unmatched_values.is_none() {
                finding.diagnostic.severity = Severity::Note;
            }
        }
    }
}
