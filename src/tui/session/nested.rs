//! Nested views: a child execution or the preview of a fix, which Esc leaves.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use super::editors::Editors;
use super::jobs::JobKind;
use super::mode::Mode;
use super::{Return, Session};
use crate::eval::Environment;
use crate::tui::view_model::StepTarget;
use crate::workspace::Project;
use crate::workspace::document::Document;

/// The part of a session that a nested view replaces.
pub(crate) struct OuterView {
    project: Arc<Project>,
    mode: Mode,
    target: StepTarget,
    returns: Vec<Return>,
    /// `None` under a preview, which shares the documents.
    documents: Option<Documents>,
}

/// The documents of one execution, and the files that they are saved to.
struct Documents {
    given: Environment,
    editors: Editors,
    mocks_file: Document,
    cases: Option<PathBuf>,
}

impl Session {
    /// Replaces the project and the mode until [`Self::leave_nested_view`]. With
    /// `child_environment`, the nested view also has documents of its own.
    pub(super) fn enter_nested_view(
        &mut self,
        project: Arc<Project>,
        mode: Mode,
        child_environment: Option<Environment>,
    ) {
        let documents = child_environment.map(|given| Documents {
            editors: Editors::empty(&given),
            given,
            mocks_file: Document::blank(),
            cases: None,
        });
        let target = StepTarget::Initial;
        let outer =
            self.swap_view(OuterView { project, mode, target, returns: Vec::new(), documents });
        self.returns.push(Return::ToOuterView(Box::new(outer)));
    }

    pub(super) fn leave_nested_view(&mut self, outer: OuterView) {
        let is_preview = outer.documents.is_none();
        let nested = self.swap_view(outer);
        // The mocks file is shared with a preview, and may have been reloaded there.
        if let (true, Some(nested), Some(setup)) =
            (is_preview, nested.mode.setup(), self.mode.setup_mut())
        {
            setup.mocks = nested.mocks.clone();
        }
        self.go_to(self.target.clone());
        if self.mode.records().is_some_and(|records| records.results.is_none()) {
            self.evaluate_records();
        }
    }

    fn swap_view(&mut self, view: OuterView) -> OuterView {
        self.jobs.evaluating.cancel();
        for kind in [JobKind::Search, JobKind::List, JobKind::Reread, JobKind::Open] {
            self.jobs.cancel(kind);
        }
        self.view_model = Arc::default();
        self.invalid = None;
        OuterView {
            project: mem::replace(&mut self.project, view.project),
            mode: mem::replace(&mut self.mode, view.mode),
            target: mem::replace(&mut self.target, view.target),
            returns: mem::replace(&mut self.returns, view.returns),
            documents: view.documents.map(|documents| Documents {
                given: mem::replace(&mut self.given, documents.given),
                editors: mem::replace(&mut self.editors, documents.editors),
                mocks_file: mem::replace(&mut self.mocks_file, documents.mocks_file),
                cases: mem::replace(&mut self.cases, documents.cases),
            }),
        }
    }

    /// The views around the displayed one, innermost first.
    fn list_outer_views(&self) -> impl Iterator<Item = &OuterView> {
        std::iter::successors(get_outer_view(&self.returns), |view| get_outer_view(&view.returns))
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.list_outer_views().next().is_some()
    }

    pub(crate) fn is_preview(&self) -> bool {
        self.list_outer_views().next().is_some_and(|view| view.documents.is_none())
    }

    /// 0 for the execution that the user named, 1 for its child, and so on.
    pub(crate) fn get_child_depth(&self) -> usize {
        self.list_outer_views().filter(|view| view.documents.is_some()).count()
    }

    /// Whether Esc would leave a child execution, and so drop its documents.
    pub(crate) fn is_leaving_child(&self) -> bool {
        matches!(&self.returns[..], [Return::ToOuterView(view)] if view.documents.is_some())
    }

    /// The editors of the displayed view, including those of its other records.
    pub(crate) fn list_own_editors(&self) -> impl Iterator<Item = &Editors> {
        list_record_editors(&self.mode).chain([&self.editors])
    }

    /// The editors of the displayed view, of the views around it, and of unloaded executions.
    pub(crate) fn list_all_editors(&self) -> impl Iterator<Item = &Editors> {
        let outer = self.list_outer_views().flat_map(|view| {
            let editors = view.documents.iter().map(|documents| &documents.editors);
            list_record_editors(&view.mode).chain(editors)
        });
        let unloaded = self.overview.iter().flat_map(|overview| overview.edited.values());
        self.list_own_editors().chain(outer).chain(unloaded)
    }

    /// Empties the navigation stack, except for the way out of a nested view.
    pub(super) fn clear_returns(&mut self) {
        self.returns.retain(|entry| matches!(entry, Return::ToOuterView(_)));
    }
}

fn get_outer_view(returns: &[Return]) -> Option<&OuterView> {
    if let Some(Return::ToOuterView(view)) = returns.first() { Some(view) } else { None }
}

fn list_record_editors(mode: &Mode) -> impl Iterator<Item = &Editors> {
    mode.records().into_iter().flat_map(|records| records.edited.values())
}
