//! Reruns all executions of the overview in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::jobs::{JobKind, JobResult, Message};
use super::{Session, Update};
use crate::explain::fact;
use crate::tui::view_model::GroupList;
use crate::workspace::summary::{Definitions, rerun_entries};

/// The latest reruns of all executions.
#[derive(Default)]
pub(crate) struct Reruns {
    /// The last complete result, which is stale while `progress` is set.
    pub changes: Option<GroupList>,
    /// The number of executions that the pending job has rerun.
    progress: Option<Arc<AtomicUsize>>,
}

impl Reruns {
    /// `None` unless a job is pending.
    pub(crate) fn get_progress(&self) -> Option<usize> {
        self.progress.as_ref().map(|count| count.load(Ordering::Relaxed))
    }

    pub(crate) fn has_started(&self) -> bool {
        self.changes.is_some() || self.progress.is_some()
    }
}

impl Session {
    /// Cancels the pending reruns, and starts again with the current definition and mocks. Does
    /// nothing without an overview.
    pub(crate) fn rerun_all(&mut self) {
        let Some(overview) = &mut self.overview else { return };
        let progress = Arc::clone(overview.reruns.progress.insert(Arc::default()));
        let batch = &overview.batch;
        let project = batch.has_given_definition.then(|| Arc::clone(&self.project));
        let (entries, unreadable) = (batch.report.entries.clone(), batch.report.unreadable.clone());
        let (mocks, given) = (batch.mocks.clone(), self.given.clone());
        let sender = self.jobs.sender.clone();
        self.jobs.start(JobKind::Rerun, move |executor| {
            let definitions = Definitions::new(project.as_deref());
            let mut report = rerun_entries(&entries, &definitions, &given, &mocks, |count| {
                progress.store(count, Ordering::Relaxed);
                !executor.is_cancelled() && sender.send(Message::Progress).is_ok()
            });
            report.unreadable.extend(unreadable);
            JobResult::Reruns(GroupList::from_reruns(&report))
        });
        self.updates.push(Update::RerunsStarted);
    }

    pub(crate) fn on_reruns(&mut self, changes: GroupList) {
        if self.get_displayed_overview().is_none() {
            let heading: String = changes.heading.iter().map(|(_, text)| text.as_str()).collect();
            self.show_status(fact(format!("{heading}. The overview's Changes tab lists them.")));
        }
        if let Some(overview) = &mut self.overview {
            overview.reruns = Reruns { changes: Some(changes), progress: None };
        }
        self.updates.push(Update::GroupsChanged);
    }
}
