//! Searches for the verified fix of the displayed execution, and previews it.

use std::sync::Arc;

use super::Session;
use super::jobs::{JobKind, JobResult};
use super::mode::Mode;
use crate::analysis::fix::Fix;
use crate::eval::ExpressionExecutor;
use crate::explain::note;
use crate::tui::view_model::{Execution, Setup, StepTarget};
use crate::workspace::fixes::find_fix;
use crate::workspace::{Project, VisitKey};

/// The search for the fix of one execution.
pub(crate) struct FixSearch {
    execution: Arc<Execution>,
    /// `None` during the search, and if there is no fix.
    fix: Option<Arc<Fix>>,
}

/// Returns `None` if `execution` rests on generated results, which cannot verify a fix.
pub(crate) fn find_execution_fix(
    project: &Project,
    execution: &Execution,
    executor: &mut dyn ExpressionExecutor,
) -> Option<Fix> {
    if !execution.examples.is_empty() || execution.setup.start.is_some() {
        return None;
    }
    let run_config = execution.is_run().then(|| execution.create_run_config()).transpose().ok()?;
    find_fix(project, &execution.setup.machine, execution.timeline(), run_config.as_ref(), executor)
}

impl Session {
    /// Starts a search, unless the displayed execution already has one.
    pub(super) fn request_fix(&mut self) {
        if self.get_fix_search().is_some() {
            return;
        }
        self.jobs.cancel(JobKind::Fix);
        self.fix_search = None;
        let Some(execution) = self.execution().filter(|_| !self.is_preview()).cloned() else {
            return;
        };
        self.fix_search = Some(FixSearch { execution: Arc::clone(&execution), fix: None });
        let project = Arc::clone(&self.project);
        self.jobs.start(JobKind::Fix, move |executor| {
            JobResult::Fix(find_execution_fix(&project, &execution, executor).map(Arc::new))
        });
    }

    pub(crate) fn on_fix(&mut self, fix: Option<Arc<Fix>>) {
        if let Some(search) = &mut self.fix_search {
            search.fix = fix;
        }
    }

    fn get_fix_search(&self) -> Option<&FixSearch> {
        let execution = self.execution()?;
        self.fix_search.as_ref().filter(|search| Arc::ptr_eq(&search.execution, execution))
    }

    /// The verified fix of the displayed execution, unless the screen shows other data.
    pub(crate) fn get_fix(&self) -> Option<&Arc<Fix>> {
        self.get_fix_search()?.fix.as_ref().filter(|_| self.invalid.is_none() && !self.is_what_if())
    }

    /// Displays the execution as it runs with the fix, at the step that the fix changes.
    pub(crate) fn preview_fix(&mut self) {
        if self.is_preview() {
            return self.show_status(note("this is the preview of the fix; Esc goes back"));
        }
        if !self.require_current() {
            return;
        }
        let (Some(fix), Some(execution)) = (self.get_fix(), self.execution()) else {
            return self.show_status(note(match self.execution() {
                None => "start with --run or --history to search for a fix",
                Some(_) if self.is_what_if() => "a what-if has no fix; r goes back",
                Some(_) if self.jobs.is_busy(JobKind::Fix) => {
                    "the search for a fix has not finished"
                }
                Some(_) => "no verified fix was found for this execution",
            }));
        };
        let machine = Arc::clone(&fix.machine);
        let setup = Setup { machine, is_run: true, ..Setup::clone(&execution.setup) };
        let target = StepTarget::At(VisitKey::new(execution.timeline(), fix.step));
        self.enter_nested_view(Arc::clone(&self.project), Mode::Run(setup.into()), None);
        self.go_to(target);
    }
}
