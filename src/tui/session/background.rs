//! Requests the view model, the findings and the records' results, and receives them.

use std::io;
use std::sync::Arc;

use super::jobs::{JobKind, JobResult, Message};
use super::mode::Mode;
use super::records::{Listing, Records, Results};
use super::{Return, Session, StateInfo, Update};
use crate::analysis::AnalysisDepth;
use crate::definition::{Machine, StateId};
use crate::execution::Replay;
use crate::lint::LintOptions;
use crate::tui::view_model::{StepTarget, Subject, ViewModelResult, ViewRequest};
use crate::workspace::findings::collect_findings;
use crate::workspace::router::{Routed, route};
use crate::workspace::{Selected, VisitKey};

/// Lets the router read the file of inputs without a copy of it.
struct SharedText(Arc<String>);

impl AsRef<[u8]> for SharedText {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl Session {
    /// Requests a new view model. Must follow any change to what it depends on.
    pub(crate) fn refresh_view_model(&mut self) {
        self.jobs.cancel(JobKind::Search);
        self.children.requested = None;
        self.updates.push(Update::Invalidated);
        let subject = match (self.mode.setup(), self.mode.selected()) {
            (Some(setup), _) => Subject::Step {
                setup: Arc::clone(setup),
                target: self.target.clone(),
                anchor: self.find_anchor(),
            },
            (None, Some(selected)) => Subject::State(Arc::clone(&selected.choice)),
            (None, None) => {
                self.view_model = Arc::default();
                return self.jobs.evaluating.cancel();
            }
        };
        let request = ViewRequest {
            project: Arc::clone(&self.project),
            subject,
            texts: self.editors.list_active_texts(),
            setting: self.editors.setting.clone(),
        };
        let sender = self.jobs.sender.clone();
        self.jobs.evaluating.submit(move |job_id, builder, executor| {
            let send = |result| {
                drop(sender.send(Message::Finished(job_id, JobResult::ViewModel(result).into())))
            };
            builder.build(&request, executor, send);
        });
    }

    /// The Choice visit whose value `b` has traced to the displayed step.
    fn find_anchor(&self) -> Option<VisitKey> {
        let machine = &self.mode.setup()?.machine;
        let mut segments = self.returns.rsplit(|entry| matches!(entry, Return::FromControl(..)));
        segments.next()?.iter().find_map(|entry| match entry {
            Return::FromSource(visit, _) if machine.choice(&visit.state).is_some() => {
                Some(visit.clone())
            }
            _ => None,
        })
    }

    pub(crate) fn on_view_model(&mut self, result: ViewModelResult) {
        match result {
            Err(invalid) => self.invalid = Some(*invalid),
            Ok(view_model) => {
                self.view_model = view_model;
                self.invalid = None;
                self.target = self.visit_key().map_or(StepTarget::Start, StepTarget::At);
                self.refresh_state_info();
                self.request_fix();
                self.fetch_next_child();
            }
        }
        self.updates.push(Update::ViewModelChanged);
    }

    /// Recomputes `state_info` if another state is displayed.
    fn refresh_state_info(&mut self) {
        let subject = self.state().map(|(machine, state)| (Arc::clone(machine), state.id));
        let identity = |(machine, state): &(Arc<Machine>, StateId)| (Arc::as_ptr(machine), *state);
        if subject.as_ref().map(identity) == self.state_info.state.as_ref().map(identity) {
            return;
        }
        self.updates.push(Update::StateChanged);
        self.state_info = StateInfo { state: subject.clone(), ..StateInfo::default() };

        self.jobs.cancel(JobKind::Check);
        let Some((machine, state)) = subject else { return };
        let project = Arc::clone(&self.project);
        let location = project.files.locate(machine[state].span);
        self.state_info.location = format!("{}:{}", location.file_name(), location.line);
        let predecessors = machine
            .states
            .iter()
            .filter(|other| other.edges.iter().any(|edge| edge.target == Some(state)));
        self.state_info.predecessors = predecessors.map(|other| other.name.to_string()).collect();
        let Some(choice) = machine[state].choice().cloned() else { return };
        self.state_info.annotations =
            Selected { machine: Arc::clone(&machine), choice }.list_annotations();
        let blank = self.given.blank();
        self.jobs.start(JobKind::Check, move |executor| {
            let only = Some(&*machine[state].name);
            let lint_options = LintOptions { blank: &blank, depth: AnalysisDepth::Glance, only };
            let found = collect_findings(&project.files, &machine, &lint_options, executor);
            JobResult::Findings(found.into_iter().map(|finding| finding.diagnostic).collect())
        });
    }

    /// Computes the result of every visit or input.
    pub(crate) fn evaluate_records(&mut self) {
        match &self.mode {
            Mode::History(setup, Records { listing: Listing::Visits(only), .. }) => {
                let setup = Arc::clone(setup);
                let only = only.clone();
                let Some((executions, _)) = setup.recorded.clone() else { return };
                self.jobs.start(JobKind::List, move |executor| {
                    let replay = Replay::new(executions, &setup.machine, only.as_deref(), executor);
                    JobResult::Records(Results::Replayed(replay))
                });
            }
            Mode::Inputs(_, Records { listing: Listing::Inputs(text, _), .. })
                if let Some(selected) = self.mode.selected() =>
            {
                let reader = io::Cursor::new(SharedText(Arc::clone(text)));
                let choice = Arc::clone(&selected.choice);
                let given = self.given.clone();
                self.jobs.start(JobKind::List, move |_| {
                    let lines = route(&choice, &given, reader)
                        .map_while(Result::ok)
                        .flat_map(|batch| batch.lines);
                    let routed = lines.filter(|line| *line != Routed::Blank).collect();
                    JobResult::Records(Results::Routed(choice, routed))
                });
            }
            _ => {}
        }
    }

    pub(crate) fn on_records(&mut self, results: Results) {
        let Some(records) = self.mode.records_mut() else { return };
        let is_first = records.results.replace(results).is_none();
        if let Some(replay) = records.replay().filter(|_| is_first) {
            let is_filtered = matches!(records.listing, Listing::Visits(Some(_)));
            match (replay.select_initial_visit(), &replay.executions[..]) {
                _ if matches!(self.target, StepTarget::Index(..)) => {
                    self.go_to(self.target.clone())
                }
                (Some(visit), [only]) if !is_filtered => {
                    let visit_key = VisitKey::new(only, replay.visits[visit].step);
                    self.go_to(StepTarget::RootCauseOr(visit_key));
                }
                (Some(visit), _) => self.open_record(visit),
                (None, _) => self.go_to(StepTarget::Initial),
            }
        }
        self.updates.push(Update::ListsChanged);
    }
}
