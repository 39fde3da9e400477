//! The Markdown report of the displayed execution.

use std::sync::Arc;

use super::Session;
use super::fetched_child::find_root_child;
use super::fix::find_execution_fix;
use super::jobs::{JobKind, JobResult};
use crate::explain::fix::format_fix;
use crate::explain::markdown::{ReportDetails, format_markdown_report};
use crate::explain::{note, visit};
use crate::text::quote_shell_word;

impl Session {
    /// Starts to format the report, which is copied when it is ready.
    pub(crate) fn request_report(&mut self) {
        let Some(execution) = self.execution().cloned() else {
            return self.show_status(note("start with --run or --history to have a report"));
        };
        if self.is_preview() {
            return self
                .show_status(note("a preview has no report; Esc goes back to the execution"));
        }
        if !self.require_current() {
            return;
        }
        let root_child = (self.view_model.summary.as_ref())
            .and_then(|summary| find_root_child(execution.timeline(), &summary.chain));
        let mut annotations = self.describe_descendants(root_child.as_ref());
        let is_edited = execution.is_run() && self.editors.is_edited();
        annotations.extend(
            is_edited.then(|| note("this is a run of data that was edited in the debugger")),
        );
        let command = self.format_reopen_command().filter(|_| !is_edited);
        let project = Arc::clone(&self.project);
        self.jobs.start(JobKind::Search, move |executor| {
            annotations.extend(visit::describe_gaps(std::slice::from_ref(execution.timeline())));
            let fix = find_execution_fix(&project, &execution, executor)
                .as_ref()
                .map_or_default(format_fix);
            let details = ReportDetails {
                fix: &fix,
                children: None,
                annotations: &annotations,
                command: command.as_deref(),
            };
            let diagnosed = execution.create_diagnoser(executor).diagnose_execution();
            JobResult::Report(format_markdown_report(
                &execution.create_explainer(&project),
                &diagnosed,
                &details,
            ))
        });
    }

    fn format_reopen_command(&self) -> Option<String> {
        let setup = self.mode.setup()?;
        let arn = setup.recording().and_then(|recording| recording.arn()).map(quote_shell_word);
        match &self.overview {
            _ if self.is_nested() => {
                Some(format!("sfnwhy {}{}", arn?, self.children.profile_option))
            }
            Some(_) => {
                let entry = self.get_opened_entry()?;
                let (command, name) =
                    (self.reopen_command.as_ref()?, quote_shell_word(&entry.name));
                let run_option = if setup.is_run { " --run" } else { "" };
                Some(format!("{command}{run_option} --execution {name}"))
            }
            None => self.reopen_command.clone(),
        }
    }
}
