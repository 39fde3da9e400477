use super::model_wording::{format_alternatives, format_model};
use super::prelude::*;
use crate::analysis::api_usage::StatusHandling;
use crate::source::Severity;

pub const LINT: Lint = Lint {
    code: Code::warning("endless-poll"),
    summary: "A polling loop continues after a terminal status",
    example: "A loop on a Batch job that exits only on `SUCCEEDED`",
    remedy: "Add a rule that leaves the loop on those statuses",
    checks: &[Check::Machine(check_loops)],
};

fn check_loops(context: &Context<'_>, report: &mut Report<'_>) {
    let machine = context.machine;
    let statuses = context.api_usage.unhandled_statuses.iter();
    for status in statuses.filter(|status| status.handling == StatusHandling::PollsAgain) {
        let task = &machine[status.task];
        let has_timeout = machine.timeout_seconds.is_some() || machine.is_express;
        let message = format!(
            "the loop keeps polling {}{} when {} has the terminal status {} {}",
            task.name,
            if has_timeout { " until the execution times out" } else { "" },
            status.address.written(status.choice.language),
            format_alternatives(&status.values),
            format_model(task)
        );
        let help = "add a rule for each such status that leads out of the loop, as to a Fail state";
        let finding = report.add_mut(status.choice.into(), message, help.into());
        if has_timeout || !status.is_likely {
            finding.diagnostic.severity = Severity::Note;
        }
    }
}
