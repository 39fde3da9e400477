//! Prints the Choice visits of executions that have the same definition, in each format of `replay`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::ser::SerializeSeq;
use serde_json::json;

use super::CliError;
use super::arguments::{MocksArguments, Options};
use super::children::trace_children;
use super::reopen::ExecutionSources;
use super::session::Session;
use super::summary::ExecutionSelector;
use crate::analysis::diagnosis::{DiagnosedVisit, Diagnoser};
use crate::collections::HashMap;
use crate::definition::{Machine, timestamp};
use crate::eval::{ExpressionExecutor, Outcome, Trace, VerdictOnly};
use crate::execution::{Replay, Replayed, StateError, Timeline, find_first_drift};
use crate::explain::children::ChildrenLead;
use crate::explain::ending::format_status;
use crate::explain::fix::format_fix;
use crate::explain::json::Explanation;
use crate::explain::line::{Emphasis, Line};
use crate::explain::markdown::{ReportDetails, format_markdown_report};
use crate::explain::run_json::{OriginJson, convert_origins};
use crate::explain::summary::format_heading;
use crate::explain::visit::{Detail, INDENT};
use crate::explain::{Annotation, ExecutionExplainer, Report, fact, visit};
use crate::ids::StepId;
use crate::source::TextSource;
use crate::text::{format_count, quote_shell_word};
use crate::workspace::cases::Case;
use crate::workspace::fixes::find_fix;
use crate::workspace::history::RecordingEntry;
use crate::workspace::{ChoiceState, Project};

/// Later visits get only a summary, even if they disagree with the record.
const MAX_DETAILED_VISITS: usize = 10;

/// One visit in `replay --json`.
#[derive(Serialize)]
struct VisitJson<'v> {
    event_id: u64,
    execution: Option<&'v str>,
    time: Option<String>,
    lane: Option<&'v str>,
    recorded_next: Option<&'v str>,
    recorded_error: Option<&'v str>,
    agrees: Option<bool>,
    step: StepId,
    origins: Vec<OriginJson<'v>>,
    #[serde(flatten)]
    explanation: Explanation<'v>,
}

/// The replay of consecutive executions that have the same definition.
pub(super) struct ReplayGroup<'r> {
    project: &'r Project,
    machine: &'r Machine,
    /// `None` if it is the one that the executions ran.
    definition: Option<&'r TextSource>,
    selector: &'r ExecutionSelector<'r>,
    /// One for each execution of `replay`.
    entries: Vec<RecordingEntry>,
    pub replay: Replay,
}

impl<'r> ReplayGroup<'r> {
    pub(super) fn new(
        session: &mut Session,
        project: &'r Project,
        definition: Option<&'r TextSource>,
        selector: &'r ExecutionSelector<'r>,
        entries: Vec<RecordingEntry>,
        timelines: Vec<Timeline>,
    ) -> Result<Self, CliError> {
        let machine = project.select_recorded_machine(&timelines)?;
        let only = session.options.state.as_deref();
        let replay = Replay::new(timelines.into(), machine, only, &mut session.sandbox);
        for index in (0..replay.visits.len()).filter(|&index| replay.visits[index].choice.is_none())
        {
            if let Some(state) =
                machine.state(&replay.visit(index).state).filter(|state| state.is_choice())
            {
                project
                    .select_runnable(&ChoiceState { machine: Arc::clone(machine), id: state.id })?;
            }
        }
        Ok(Self { project, machine, definition, selector, entries, replay })
    }

    /// The first step for which the definition now gives other data, and the command that reruns
    /// its execution.
    pub(super) fn describe_drift(&self, session: &mut Session) -> Vec<Annotation> {
        let mut executions = self.entries.iter().zip(&*self.replay.executions);
        let Some((entry, recording, step)) = executions.find_map(|(entry, recording)| {
            Some((
                entry,
                recording,
                find_first_drift(self.machine, recording, &mut session.sandbox)?,
            ))
        }) else {
            return Vec::new();
        };
        let (history, execution) = self.selector.locate(entry);
        let Options { variables, context, .. } = &session.options;
        let options = [
            ("--execution", execution.map(quote_shell_word)),
            ("--variables", variables.as_ref().map(TextSource::as_argument)),
            ("--context", context.as_ref().map(TextSource::as_argument)),
        ];
        let options: String = options
            .into_iter()
            .filter_map(|(flag, value)| Some(format!(" {flag} {}", value?)))
            .collect();
        let command = recording.input.data().map(|_| {
            let definition = self.definition.unwrap_or(&history).as_argument();
            let repeated = session.format_repeated_options(self.project.get_label(self.machine));
            format!(
                "sfnwhy run {definition} --history {}{options}{repeated}",
                history.as_argument()
            )
        });
        visit::describe_drift(&recording.steps[step], command.as_deref())
    }

    /// Calls `explain_visit` with every visit, and a diagnoser that caches its traces in that
    /// execution.
    fn explain_visits(
        &self,
        executor: &mut dyn ExpressionExecutor,
        mut explain_visit: impl FnMut(&mut Diagnoser<'_>, usize) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut index = 0;
        for visits in self.replay.visits.chunk_by(|left, right| left.execution == right.execution) {
            let timeline = self.replay.execution(index);
            let mut diagnoser = Diagnoser::new(self.machine, timeline, None, executor);
            for _ in visits {
                explain_visit(&mut diagnoser, index)?;
                index += 1;
            }
        }
        Ok(())
    }

    /// A visit that disagrees expects what the execution did, so that `test` shows the difference
    /// too.
    pub(super) fn list_cases(
        &self,
        executor: &mut dyn ExpressionExecutor,
    ) -> impl Iterator<Item = Case> {
        self.replay.visits.iter().enumerate().filter_map(move |(index, replayed)| {
            let step = self.replay.visit(index);
            let choice = replayed.choice.as_ref()?;
            let environment = self.replay.execution(index).choice_environment(replayed.step)?;
            let trace = Trace::new(Arc::clone(choice), environment, &mut VerdictOnly(executor));
            let mut case =
                Case::from_report(&Report::new(&trace), self.project.get_label(self.machine))?;
            case.name = Some(format!("event {}", step.event_id));
            if replayed.agrees == Some(false) {
                case.expect.clear();
                match &step.next {
                    Some(next) => case.expect.insert("next".to_owned(), json!(next)),
                    None => case.expect.insert("outcome".to_owned(), json!("failure")),
                };
            }
            Some(case)
        })
    }

    pub(super) fn serialize_visits(
        &self,
        executor: &mut dyn ExpressionExecutor,
        array: &mut impl SerializeSeq<Error = serde_json::Error>,
    ) -> io::Result<()> {
        self.explain_visits(executor, |diagnoser, index| {
            let Replayed { step, agrees, .. } = self.replay.visits[index];
            let visit = self.replay.visit(index);
            let trace = diagnoser.trace(step);
            let mut explanation = match &trace {
                Some(trace) => Report::new(trace).to_json(Some(visit.event_id)),
                None => Explanation::undecided(&visit.state),
            };
            explanation.notes.extend(visit::describe_agreement(&self.replay, index));
            let origins = self.replay.visits[index].choice.as_ref().map_or_default(|choice| {
                convert_origins(
                    self.replay.execution(index),
                    choice,
                    &diagnoser.list_rule_origins(step, choice),
                )
            });
            Ok(array.serialize_element(&VisitJson {
                event_id: visit.event_id,
                execution: self.replay.execution(index).arn(),
                time: visit.time.map(timestamp::with_millis),
                lane: Some(&*visit.lane.label).filter(|lane| !lane.is_empty()),
                recorded_next: visit.next.as_deref(),
                recorded_error: visit.error.as_ref().and_then(StateError::name),
                agrees,
                step,
                origins,
                explanation,
            })?)
        })
    }

    fn create_explainer<'e>(&'e self, timeline: &'e Timeline) -> ExecutionExplainer<'e> {
        ExecutionExplainer::new(self.machine, &self.project.files, timeline)
    }

    fn format_verified_fix(
        &self,
        timeline: &Timeline,
        executor: &mut dyn ExpressionExecutor,
    ) -> Option<Vec<Line>> {
        find_fix(self.project, self.machine, timeline, None, executor).as_ref().map(format_fix)
    }

    /// Prints one report for each execution.
    pub(super) fn print_markdown(
        &self,
        session: &mut Session,
        notes: &[Annotation],
        save_directory: Option<&Path>,
    ) -> io::Result<()> {
        for (index, timeline) in self.replay.executions.iter().enumerate() {
            let (history, execution) = self.selector.locate(&self.entries[index]);
            let command = session.format_reopen_command(&ExecutionSources {
                definition: self.definition.unwrap_or(&history),
                machine: self.project.get_label(self.machine),
                input: None,
                mocks: &MocksArguments::default(),
                history: Some(&history),
                execution,
                arn: timeline.arn(),
                is_run: false,
            });
            let children =
                trace_children(session, &history, save_directory, self.machine, timeline);
            let Session { out, sandbox, .. } = session;
            let fix = self.format_verified_fix(timeline, sandbox).unwrap_or_default();
            let diagnosed =
                Diagnoser::new(self.machine, timeline, None, sandbox).diagnose_execution();
            let details = ReportDetails {
                children: Some(&children),
                fix: &fix,
                annotations: notes,
                command: command.as_deref(),
            };
            let separator = if index == 0 { "" } else { "\n" };
            let report =
                format_markdown_report(&self.create_explainer(timeline), &diagnosed, &details);
            write!(out.raw(), "{separator}{report}")?;
        }
        Ok(())
    }

    pub(super) fn print_text(
        &self,
        session: &mut Session,
        all: bool,
        save_directory: Option<&Path>,
    ) -> io::Result<()> {
        let children = match &self.replay.executions[..] {
            [timeline] => trace_children(
                session,
                &self.selector.locate(&self.entries[0]).0,
                save_directory,
                self.machine,
                timeline,
            ),
            _ => ChildrenLead::default(),
        };
        let Session { out, sandbox, .. } = session;
        let mut lead_steps = Vec::new();
        if let [timeline] = &self.replay.executions[..] {
            let fix = self.format_verified_fix(timeline, sandbox);
            let diagnosed =
                Diagnoser::new(self.machine, timeline, None, sandbox).diagnose_execution();
            let mut lead = self.create_explainer(timeline).describe_lead(&diagnosed);
            children.extend_lead(&mut lead);
            out.print_lines(&lead.ending, 0)?;
            out.print_paragraphs(lead.list_paragraphs().chain(&fix))?;
            lead_steps = lead.explained_steps;
        } else {
            out.print_line(&format_status_counts(&self.replay.executions))?;
        }
        out.print_text("")?;
        out.print_line(&format_agreement(&self.replay))?;
        let mut folded_steps: HashMap<usize, Vec<StepId>> = HashMap::default();
        for visit in self.replay.visits.iter().filter(|_| !all) {
            folded_steps.entry(visit.run_start).or_default().push(visit.step);
        }
        // Once the lead has named a cause, a routine visit gets one line.
        let is_compact = !all && session.options.state.is_none() && !lead_steps.is_empty();
        let mut follows_compact_line = false;
        let mut explained = 0;
        self.explain_visits(sandbox, |diagnoser, index| {
            let replayed = &self.replay.visits[index];
            if !all && replayed.run_length == 0 {
                return Ok(());
            }
            let explainer = self.create_explainer(self.replay.execution(index));
            let is_in_lead =
                !all && replayed.agrees == Some(true) && lead_steps.contains(&replayed.step);
            let diagnosed = if is_in_lead { None } else { diagnoser.diagnose_visit(replayed.step) };
            let is_faulty =
                replayed.agrees == Some(false) || !matches!(replayed.outcome, Outcome::Taken(_));
            explained += usize::from(is_faulty);
            let detail = match is_faulty {
                _ if all => Detail::Everything,
                true if explained <= MAX_DETAILED_VISITS => Detail::Page,
                _ => Detail::Summary,
            };
            let folded_values = (folded_steps.get(&index).filter(|steps| steps.len() > 1))
                .map_or_default(|steps| explainer.describe_folded_values(steps));
            let reason = match replayed.outcome {
                Outcome::Taken(branch)
                    if is_compact
                        && replayed.agrees == Some(true)
                        && folded_values.is_empty()
                        && diagnosed.as_ref().is_some_and(DiagnosedVisit::is_routine) =>
                {
                    let reason = diagnoser.find_branch_reason(replayed.step, branch);
                    reason.and_then(|reason| explainer.format_reason_values(&reason))
                }
                _ => None,
            };
            if !(follows_compact_line && reason.is_some()) {
                out.print_text("")?;
            }
            follows_compact_line = reason.is_some();
            let mut line = visit::format_replayed_visit(&self.replay, index, !all);
            line.extend(reason.map(|reason| (Emphasis::Faint, format!("  ({reason})"))));
            out.print_line(&line)?;
            if follows_compact_line {
                return Ok(());
            }
            let annotations =
                &mut [folded_values, visit::describe_agreement(&self.replay, index)].concat();
            if is_in_lead {
                annotations.insert(0, fact("Explained above."));
                return out.print_annotations(annotations, INDENT);
            }
            out.print_lines(&explainer.format_visit(diagnosed.as_ref(), detail, annotations), 0)
        })
    }
}

/// As in `3 executions: 2 SUCCEEDED, 1 FAILED (choose one with --execution)`.
fn format_status_counts(executions: &[Timeline]) -> Line {
    let mut counts = BTreeMap::new();
    for execution in executions {
        *counts.entry(execution.get_status()).or_insert(0) += 1;
    }
    let parts = counts.into_iter().map(|(status, count)| {
        let (emphasis, label) = format_status(status);
        (emphasis, format!("{count} {label}"))
    });
    let mut line = format_heading(format_count(executions.len(), "execution"), parts);
    line.push((Emphasis::Plain, " (choose one with --execution)".to_owned()));
    line
}

/// How many visits there are, and whether the definition agrees with them.
fn format_agreement(replay: &Replay) -> Line {
    let count = |agrees| replay.visits.iter().filter(|visit| visit.agrees == agrees).count();
    let agreement = match (count(Some(false)), count(None)) {
        (0, 0) if replay.visits.is_empty() => {
            return vec![(Emphasis::Strong, "No Choice visits".to_owned())];
        }
        (0, 0) => (Emphasis::Plain, "all as recorded".to_owned()),
        (0, unconfirmed) => (
            Emphasis::Doubtful,
            format!("{unconfirmed} of which cannot be compared with the record"),
        ),
        (disagreements, _) => {
            (Emphasis::Bad, format!("{disagreements} in DISAGREEMENT with the record"))
        }
    };
    let visits = format_count(replay.visits.len(), "Choice visit");
    vec![(Emphasis::Strong, visits + ", "), agreement]
}
