//! Names the limit behind a timeout.

use super::explainer::ExecutionExplainer;
use crate::definition::{Field, Setting, Template};
use crate::execution::ExecutionStatus;
use crate::explain::text::annotation::{Annotation, fact};
use crate::ids::StepId;
use crate::limits::AWS_EXPRESS_SECONDS;
use crate::text::format_list;

impl ExecutionExplainer<'_> {
    /// Names the limit that ended the execution. Returns `None` unless it timed out.
    pub(super) fn describe_execution_timeout(&self) -> Option<Annotation> {
        const TOLERANCE_SECONDS: u64 = 5;
        let Self { machine, timeline, .. } = self;
        if timeline.get_status() != ExecutionStatus::TimedOut {
            return None;
        }
        // A recording may come from another version of the definition.
        let has_expired = |limit: u64| {
            timeline.get_duration().is_none_or(|duration| {
                duration.num_seconds().unsigned_abs().abs_diff(limit) <= TOLERANCE_SECONDS
            })
        };
        let is_express_limit = machine.is_express
            && machine.timeout_seconds.is_none_or(|seconds| seconds > AWS_EXPRESS_SECONDS)
            && has_expired(AWS_EXPRESS_SECONDS);
        let node = machine.tree().get("TimeoutSeconds");
        Some(fact(match machine.timeout_seconds.zip(node) {
            _ if is_express_limit => {
                format!("An Express execution is limited to {AWS_EXPRESS_SECONDS} seconds.")
            }
            Some((seconds, node)) if has_expired(seconds) => {
                let line = self.get_line(node.span);
                format!("The machine's TimeoutSeconds ({seconds}, line {line}) expired.")
            }
            Some((seconds, _)) => format!(
                "The whole execution timed out; this definition's TimeoutSeconds is {seconds}."
            ),
            None => "The whole execution timed out; this definition sets no TimeoutSeconds.".into(),
        }))
    }

    /// Lists the limits of the Task at `step`. Returns `None` unless its last attempt timed out.
    pub(super) fn describe_task_timeout(&self, step: StepId) -> Option<Annotation> {
        let record = &self.timeline.steps[step];
        let error = record.get_final_failure()?.error.name()?;
        let task = self.get_state(step)?.task()?;
        let format_limit = |setting: &Setting| {
            let Field::Setting(name) = setting.field else { return None };
            let value = match &setting.value {
                Template::Literal(value) => format!("{value}, "),
                _ => String::new(),
            };
            (name.starts_with("Timeout") || name.starts_with("Heartbeat"))
                .then(|| format!("{name} ({value}line {})", self.get_line(setting.span)))
        };
        let limits = format_list(task.settings.iter().filter_map(format_limit));
        (matches!(error, "States.Timeout" | "States.HeartbeatTimeout") && !limits.is_empty())
            .then(|| fact(format!("{} is limited by its {limits}.", record.state)))
    }
}
