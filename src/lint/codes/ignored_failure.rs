use super::model_wording::{format_alternatives, format_model};
use super::prelude::*;
use crate::analysis::api_usage::StatusHandling;
use crate::source::Severity;

pub const LINT: Lint = Lint {
    code: Code::warning("ignored-failure"),
    summary: "A failure status, or that of an unfinished job, takes the same branch as success",
    example: "A loop that waits while a Glue job is `RUNNING`, then goes on",
    remedy: "Test for the success status, and send the others elsewhere",
    checks: &[Check::Machine(check_statuses)],
};

fn check_statuses(context: &Context<'_>, report: &mut Report<'_>) {
    for status in &context.api_usage.unhandled_statuses {
        let (success, help) = match status.handling {
            StatusHandling::SameAsSuccess(success) => {
                let condition =
                    if status.is_likely { "" } else { "if the job's outcome matters, " };
                let help = format!(
                    "{condition}go on only when it is \"{success}\", and send each failure status to a Fail state"
                );
                (success, help)
            }
            StatusHandling::EndsPollEarly(success) => {
                (success, "the job has not ended, so keep polling on each such status".into())
            }
            StatusHandling::PollsAgain | StatusHandling::Unmatched => continue,
        };
        let task = &context.machine[status.task];
        let message = format!(
            "when {} from {} is {}, the execution takes the same branch as for {success} {}",
            status.address.written(status.choice.language),
            task.name,
            format_alternatives(&status.values),
            format_model(task)
        );
        let finding = report.add_mut(status.choice.into(), message, help);
        if !status.is_likely {
            finding.diagnostic.severity = Severity::Note;
        }
    }
}
