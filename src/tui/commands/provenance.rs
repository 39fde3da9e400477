//! `b`: navigates to the step that produced or dropped a value, or that caused the displayed step.

use std::sync::Arc;

use super::editing::{edit_source, edit_visit};
use crate::execution::OriginKind;
use crate::explain::note;
use crate::ids::StepId;
use crate::tui::panes::{Pane, Panes};
use crate::tui::session::{JobKind, JobResult, Return, Session, Traced};
use crate::tui::view_model::{FlowPoint, StepTarget};
use crate::value::{ReferencePath, Root};
use crate::workspace::{BufferId, VisitKey};

/// The value to trace.
enum TracedValue {
    /// A path as a rule writes it.
    Read(ReferencePath),
    /// A path in the data with which a step is entered.
    Entered(ReferencePath),
}

pub(crate) fn trace_origin(session: &mut Session, panes: &mut Panes, is_for_editing: bool) {
    let Some(execution) = session.execution().cloned() else {
        return session
            .show_status(note("start with --run or --history to see where a value comes from"));
    };
    if !session.require_current() {
        return;
    }
    if panes.focus != Pane::Data && session.trace().is_none() {
        if !follow_control(session, panes) {
            session.show_status(note(
                "no Choice or Catch led to this step; to trace a value, select it in the data (Tab)",
            ));
        }
        return;
    }
    let Some((step, value)) = get_value_to_trace(session, panes) else {
        if panes.focus != Pane::Data && !is_for_editing && follow_control(session, panes) {
            return;
        }
        return session
            .show_status(note("select a rule, or a value of a step's input or output (Tab)"));
    };
    let project = Arc::clone(&session.project);
    session.jobs.start(JobKind::Search, move |executor| {
        let mut diagnoser = execution.create_diagnoser(executor);
        let (origin, annotations) = match value {
            TracedValue::Entered(path) => (diagnoser.tracer.trace_origin(step, &path), Vec::new()),
            TracedValue::Read(read) => {
                let diagnosed = diagnoser.diagnose_rule_read(step, &read);
                let explainer = execution.create_explainer(&project);
                let mut annotations = explainer.explain_read(step, &diagnosed).annotations;
                annotations.extend(
                    explainer.describe_moves(step, &diagnoser.list_moves(&diagnosed.origin)),
                );
                (diagnosed.origin, annotations)
            }
        };
        // A result is shown on the first tab.
        let to_tab_path = |from: &ReferencePath| {
            if Root::ALL.contains(&from.root) {
                from.clone()
            } else {
                ReferencePath::new(Root::Input, &from.steps)
            }
        };
        let marked = origin.from.as_ref().map(to_tab_path);
        JobResult::Traced(Box::new(Traced { origin, annotations, marked, is_for_editing }))
    });
}

/// Goes to the step that caused the displayed one, and returns whether there is one.
fn follow_control(session: &mut Session, panes: &mut Panes) -> bool {
    let (Some(execution), Some(visit), Some(causing_step)) =
        (session.execution(), session.visit_key(), session.view_model.causing_step)
    else {
        return false;
    };
    let target = StepTarget::At(VisitKey::new(execution.timeline(), causing_step));
    session.returns.push(Return::FromControl(visit, panes.rules.cursor.chosen));
    panes.focus = Pane::Rules;
    session.go_to(target);
    true
}

fn get_value_to_trace(session: &mut Session, panes: &mut Panes) -> Option<(StepId, TracedValue)> {
    let step = session.view_model.step?;
    if panes.focus != Pane::Data && session.trace().is_some() {
        return Some((step, TracedValue::Read(panes.rules.get_read_path(session)?)));
    }
    let path = panes.get_selected_path(session);
    let step = match panes.flow.get_stage(session).map(|stage| stage.point) {
        _ if path.root != Root::Input => step,
        None | Some(FlowPoint::Input) => step,
        Some(FlowPoint::Output) => {
            session.execution()?.timeline().steps.position(|next| next.previous == Some(step))?
        }
        Some(FlowPoint::After(_) | FlowPoint::Result) => return None,
    };
    Some((step, TracedValue::Entered(path)))
}

pub(crate) fn on_traced(session: &mut Session, panes: &mut Panes, traced: Traced) {
    let (Some(execution), Some(visit)) = (session.execution().cloned(), session.visit_key()) else {
        return;
    };
    let timeline = execution.timeline();
    let point = match (&traced.origin.kind, traced.origin.field) {
        (OriginKind::Result | OriginKind::Error, _) => Some(FlowPoint::Result),
        (_, field) => field.map(FlowPoint::After),
    };
    let (target, buffer_id) = match (traced.origin.step, &traced.origin.kind) {
        (Some(step), _) => {
            let buffer_id = BufferId::from_last_call(&timeline.steps[step])
                .filter(|_| point == Some(FlowPoint::Result));
            (Some(StepTarget::At(VisitKey::new(timeline, step))), buffer_id)
        }
        (None, OriginKind::Input) => (Some(StepTarget::Start), Some(BufferId::Given(Root::Input))),
        (None, _) => (None, None),
    };
    if traced.is_for_editing && buffer_id.is_none() {
        return edit_visit(session, panes);
    }
    let Some(target) = target else {
        if panes.focus != Pane::Data && follow_control(session, panes) {
            return;
        }
        let message = traced.annotations.first().cloned();
        session.status = message.or(Some(note("no step of this execution made that value")));
        return;
    };
    session.returns.push(Return::FromSource(visit, panes.rules.cursor.chosen));
    panes.focus = Pane::Rules;
    session.go_to(target);
    panes.apply_updates(session);
    panes.flow.point = point;
    panes.error_rules.is_hidden = !matches!(traced.origin.kind, OriginKind::Error);
    let source = traced.origin.step;
    let is_for_editing = traced.is_for_editing;
    session.source = Some(traced);
    if is_for_editing {
        edit_source(session, panes, source);
    }
}
