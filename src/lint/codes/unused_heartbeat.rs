use super::prelude::*;
use crate::definition::{Field, Task, Template};
use crate::source::{Severity, Span};

pub const LINT: Lint = Lint {
    code: Code::warning("unused-heartbeat"),
    summary: "A Task times out before it can miss a heartbeat",
    example: "`HeartbeatSeconds` 60 with `TimeoutSeconds` 30",
    remedy: "Make `HeartbeatSeconds` smaller than `TimeoutSeconds`",
    checks: &[Check::Machine(check_tasks)],
};

fn check_tasks(context: &Context<'_>, report: &mut Report<'_>) {
    for state in context.linked_states().iter().filter(|state| !state.is_adjustable) {
        if let Some(task) = state.task()
            && let Some((heartbeat, span)) = find_constant(task, "HeartbeatSeconds")
            && let Some((timeout, _)) = find_constant(task, "TimeoutSeconds")
            && heartbeat >= timeout
        {
            let message = format!(
                "HeartbeatSeconds is {heartbeat}, but the specification requires less than \
                 TimeoutSeconds, which is {timeout}"
            );
            let help = "decrease or remove HeartbeatSeconds, or increase TimeoutSeconds";
            let finding = report.add_mut(Site::in_state(state, span, None), message, help.into());
            if heartbeat == timeout {
                finding.diagnostic.severity = Severity::Note;
            }
        }
    }
}

fn find_constant(task: &Task, name: &'static str) -> Option<(i64, Span)> {
    let setting = task.settings.iter().find(|setting| setting.field == Field::Setting(name))?;
    let Template::Literal(value) = &setting.value else { return None };
    Some((value.as_i64()?, setting.span))
}
