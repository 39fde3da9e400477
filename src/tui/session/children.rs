//! Fetches, describes and opens the child executions of the displayed step.

use std::sync::Arc;

use super::fetched_child::FetchedChild;
use super::jobs::{JobKind, JobResult};
use super::mode::Mode;
use super::records::{Listing, Records};
use super::{Session, Update};
use crate::collections::HashMap;
use crate::execution::{Arn, ArnKind, Child};
use crate::explain::children::{
    describe_child, describe_fetch_error, describe_map_run, suggest_child_command,
};
use crate::explain::{Annotation, fact};
use crate::limits;
use crate::source::Diagnostic;
use crate::workspace::children::ChildLoader;

/// The children that have been fetched, one at a time.
#[derive(Default)]
pub(crate) struct Children {
    /// `None` if the history is a file without saved children.
    loader: Option<ChildLoader>,
    /// Empty, or ` --profile NAME`.
    pub profile_option: String,
    fetched: HashMap<Arn, Result<FetchedChild, Diagnostic>>,
    is_fetching: bool,
    /// The child to open once it has been fetched.
    pub requested: Option<Child>,
}

impl Children {
    pub(super) fn new(loader: Option<ChildLoader>, profile_option: String) -> Self {
        Self { loader, profile_option, ..Self::default() }
    }

    fn can_fetch(&self, child: &Child) -> bool {
        self.loader.is_some() && child.arn.kind() != ArnKind::Express
    }

    fn get_fetched(&self, child: &Child) -> Option<&FetchedChild> {
        self.fetched.get(&child.arn)?.as_ref().ok()
    }
}

impl Session {
    /// `child`, then each failing descendant that is known.
    fn list_descendants<'s>(&'s self, child: Option<&'s Child>) -> impl Iterator<Item = &'s Child> {
        let get_next = |child: &&Child| match self.children.get_fetched(child)? {
            FetchedChild::Execution { failing_child, .. } => failing_child.as_ref(),
            FetchedChild::MapRun(_) => None,
        };
        std::iter::successors(child, get_next).take(limits::CHILD_DEPTH + 1)
    }

    /// The children of the displayed step, with each fetched Map Run replaced by its executions.
    pub(crate) fn list_openable_children(&self) -> impl Iterator<Item = &Child> {
        self.view_model.children.iter().flat_map(|child| match self.children.get_fetched(child) {
            Some(FetchedChild::MapRun(map_run)) => map_run.children.as_slice(),
            _ => std::slice::from_ref(child),
        })
    }

    /// Describes `child` and its failing descendants, as far as they have been fetched.
    pub(crate) fn describe_descendants(&self, child: Option<&Child>) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        for child in self.list_descendants(child) {
            annotations.push(describe_child(child));
            match self.children.fetched.get(&child.arn) {
                Some(Ok(FetchedChild::MapRun(map_run))) => {
                    annotations.extend(describe_map_run(map_run))
                }
                Some(Ok(FetchedChild::Execution { chain_text, .. })) => annotations
                    .extend((!chain_text.is_empty()).then(|| fact(format!("  {chain_text}")))),
                Some(Err(error)) => annotations.extend(describe_fetch_error(error)),
                None if !self.children.can_fetch(child) => {
                    annotations.push(suggest_child_command(child, &self.children.profile_option))
                }
                None if is_fetched_eagerly(child) && self.children.is_fetching => {
                    annotations.push(fact("  Fetching it…"))
                }
                None => {}
            }
        }
        annotations
    }

    /// Starts to fetch the requested child, or else the next descendant to describe.
    pub(super) fn fetch_next_child(&mut self) {
        let Children { loader: Some(loader), is_fetching: false, .. } = &self.children else {
            return;
        };
        let eager = self
            .list_descendants(self.view_model.children.last())
            .enumerate()
            .filter(|(_, child)| is_fetched_eagerly(child));
        let is_missing = |(_, child): &(usize, &Child)| {
            self.children.can_fetch(child) && !self.children.fetched.contains_key(&child.arn)
        };
        let next = self.children.requested.iter().enumerate().chain(eager).find(is_missing);
        let Some((level, child)) = next else { return };
        let (loader, arn) = (loader.clone(), child.arn.clone());
        let depth = self.get_child_depth() + level + 1;
        self.children.is_fetching = true;
        self.jobs.start(JobKind::Fetch, move |executor| {
            let child =
                loader.load_child(&arn, depth).map(|child| FetchedChild::new(child, executor));
            JobResult::Child(arn, Box::new(child))
        });
    }

    pub(crate) fn on_child(&mut self, arn: Arn, result: Result<FetchedChild, Diagnostic>) {
        self.children.is_fetching = false;
        let requested = self.children.requested.take_if(|child| child.arn == arn);
        let error = result.as_ref().err().map(describe_fetch_error);
        self.children.fetched.insert(arn, result);
        self.updates.push(Update::ListsChanged);
        match (requested, error) {
            (Some(_), Some(error)) => self.status = error.into_iter().next(),
            (Some(child), None) => self.open_child(child),
            (None, _) => {}
        }
        self.fetch_next_child();
    }

    /// Opens the only child of the displayed step, or lists them.
    pub(crate) fn open_children(&mut self) {
        match &self.view_model.children[..] {
            [only] => self.open_child(only.clone()),
            _ => self.updates.push(Update::ChildRequired),
        }
    }

    pub(crate) fn open_child(&mut self, child: Child) {
        self.status = None;
        match self.children.get_fetched(&child) {
            Some(FetchedChild::MapRun(_)) => self.updates.push(Update::ChildRequired),
            Some(FetchedChild::Execution { project, setup, .. }) => {
                let records = Records { current: Some(0), ..Records::new(Listing::Visits(None)) };
                let mode = Mode::History(Arc::clone(setup), records);
                self.enter_nested_view(Arc::clone(project), mode, Some(self.given.blank()));
                self.evaluate_records();
            }
            None if self.children.can_fetch(&child) => {
                // A fetch that failed is tried again.
                self.children.fetched.remove(&child.arn);
                self.show_status(fact(format!("Fetching {}…", child.arn.resource_name())));
                self.children.requested = Some(child);
                self.fetch_next_child();
            }
            None => self.show_status(suggest_child_command(&child, &self.children.profile_option)),
        }
    }
}

/// Whether `child` is fetched as soon as its step is displayed.
fn is_fetched_eagerly(child: &Child) -> bool {
    child.status.is_failure() || child.arn.kind() == ArnKind::MapRun
}
