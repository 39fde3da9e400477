//! A whole execution in words: how it ends, its route, and why each step went as it did.

use super::explainer::ExecutionExplainer;
use crate::analysis::diagnosis::BranchReason;
use crate::collections::IndexSet;
use crate::definition::{Machine, State};
use crate::execution::{
    CallMismatch, Comparison, ComparisonStatus, Divergence, End, Mocks, Payload, Response, Step,
    Timeline, Transition, Uncertainty,
};
use crate::explain::choice::verdict::Headline;
use crate::explain::model_violations::describe_mock_violations;
use crate::explain::text::annotation::{Annotation, fact, note, warning};
use crate::explain::text::line::Emphasis;
use crate::explain::text::value::format_brief;
use crate::ids::StepId;
use crate::text::{format_count, format_list};

/// `The execution succeeds`, with where and how.
pub fn build_run_headline(timeline: &Timeline) -> Headline {
    let at = |step: &Option<StepId>| {
        step.map(|step| format!(" at {}", timeline.steps[step].state)).unwrap_or_default()
    };
    let last = timeline.last_outer_step();
    let (emphasis, verdict) = match &timeline.end {
        End::Succeeded(_) => (Emphasis::Good, format!("The execution succeeds{}", at(&last))),
        End::Failed(state_error, step) => (
            Emphasis::Bad,
            format!(
                "The execution fails{}{}",
                at(&find_interleaved_step(timeline).or(*step)),
                state_error.name().map(|name| format!(" with {name}")).unwrap_or_default()
            ),
        ),
        End::Undecided(_, step) => {
            (Emphasis::Doubtful, format!("The execution is undecided{}", at(step)))
        }
        End::Aborted => (Emphasis::Doubtful, "The execution was stopped".to_owned()),
        End::Unfinished => (Emphasis::Doubtful, "The record stops before the end".to_owned()),
    };
    Headline { verdict, reason: format_count(timeline.steps.len(), "step"), emphasis }
}

/// The outermost Map or Parallel step with several lanes in which a run reaches the event limit.
/// A run executes lanes sequentially, so the state in which AWS reaches that limit is unknown.
pub(super) fn find_interleaved_step(timeline: &Timeline) -> Option<StepId> {
    let End::Failed(_, Some(last)) = timeline.end else { return None };

    let has_several_lanes = |step: &StepId| {
        let step = &timeline.steps[*step];
        step.item_count.unwrap_or(step.lane_ends.len()) > 1
    };
    let outermost = timeline.list_enclosing_steps(last).skip(1).filter(has_several_lanes).last();
    outermost.filter(|_| timeline.record.is_none() && timeline.has_used_up_events())
}

/// `→ Vip`, `Task`, or the error.
pub fn format_step_outcome(step: &Step) -> (Emphasis, String) {
    let next = step.next.as_deref().unwrap_or_default();
    let error = step.error.as_ref().map(|error| error.name().unwrap_or("an error"));
    let tries =
        if step.calls.len() > 1 { format!(", {} tries", step.calls.len()) } else { String::new() };
    match (error, &step.output) {
        _ if step.is_aborted => (Emphasis::Doubtful, format!("aborted{tries}")),
        (Some(error), Some(_)) => (Emphasis::Doubtful, format!("catches {error}{tries} → {next}")),
        (Some(error), None) => (Emphasis::Bad, format!("fails with {error}{tries}")),
        (None, Some(_)) if step.is_choice() => (Emphasis::Accent, format!("→ {next}")),
        (None, None) if step.is_choice() => (Emphasis::Doubtful, "undecided".to_owned()),
        (None, _) => (Emphasis::Faint, format!("{}{tries}", step.state_type)),
    }
}

/// A step's name, indented by its lane, which its first step also numbers.
pub fn format_step_name(timeline: &Timeline, position: StepId) -> String {
    const MAX_DEPTH: usize = 8;
    let step = &timeline.steps[position];
    let lane = match step.lane.parent {
        Some(_) if step.previous.is_none() => format!("[{}] ", step.lane.index),
        Some(_) => " ".repeat(step.lane.index.to_string().len() + 3),
        None => String::new(),
    };
    let depth = timeline.list_enclosing_steps(position).skip(1).take(MAX_DEPTH).count();
    format!("{}{lane}{}", "  ".repeat(depth), step.state)
}

/// `steps 5 to 7, 39 more times`
pub fn format_repeats(start: usize, period: usize, times: usize) -> String {
    let steps = if period == 1 {
        format!("step {start}")
    } else {
        format!("steps {} to {start}", start + 1 - period)
    };
    format!("↻ {steps}, {times} more {}", if times == 1 { "time" } else { "times" })
}

/// Where a rerun diverges from its recording.
pub fn describe_comparison(comparison: &Comparison, rerun: &Timeline) -> Vec<Annotation> {
    let locate = |step: StepId| format!("{} (step {})", rerun.steps[step].state, step.to_number());
    let summary = match &comparison.status {
        ComparisonStatus::Same => "It takes the same route as the recording.".to_owned(),
        ComparisonStatus::Changed(Divergence { step, old, new }) => format!(
            "It diverges from the recording at {}: before: {}; now: {}",
            step.map_or_else(|| "the start".to_owned(), locate),
            describe_transition(old),
            describe_transition(new)
        ),
        ComparisonStatus::Unknown(uncertainty) => {
            let reason = match uncertainty {
                Uncertainty::MissingResult(step) => {
                    let reason =
                        describe_call_mismatch(rerun.steps[*step].call_mismatch.as_deref());
                    format!("it has no result for {}{reason}", locate(*step))
                }
                Uncertainty::Undecided => "the rerun is undecided".to_owned(),
                Uncertainty::MissingEvents => "it lacks some events".to_owned(),
                Uncertainty::Unfinished => {
                    "the recording is unfinished, and no recorded transition differs".to_owned()
                }
            };
            format!("Whether it takes the route of the recording is unknown: {reason}.")
        }
    };
    let changed_output = comparison
        .first_changed_output
        .map(|step| format!("{} is the first to pass on other data.", locate(step)));
    let assumption = describe_assumption(comparison, rerun);
    [summary].into_iter().chain(assumption).chain(changed_output).map(fact).collect()
}

/// What a `same` rests on that the recording cannot show.
pub(super) fn describe_assumption(comparison: &Comparison, rerun: &Timeline) -> Option<String> {
    let state = &rerun.steps[comparison.reused_map_run?].state;
    Some(format!(
        "This assumes that the items, the ItemProcessor and the tolerance of {state} are unchanged: \
         the history holds only the outcome of its Map Run."
    ))
}

/// The clause that follows "no result".
pub fn describe_call_mismatch(mismatch: Option<&CallMismatch>) -> String {
    let reason = match mismatch {
        None => return " that fits this call".to_owned(),
        Some(CallMismatch::NotTask) => "it is not a Task in the recording",
        Some(CallMismatch::Resource) => "its Resource has changed",
        Some(CallMismatch::Arguments(None)) => "its arguments have changed",
        Some(CallMismatch::Arguments(Some(path))) => &format!("its argument {path} has changed"),
        Some(CallMismatch::RelaxedTimeout) => "the recorded call timed out under a lower limit",
        Some(CallMismatch::Heartbeat) => {
            "the recorded call outlasted the new HeartbeatSeconds, and heartbeats are not recorded"
        }
        Some(CallMismatch::Attempt(number)) => &format!("attempt {number} is not in the recording"),
    };
    format!(", since {reason}")
}

pub fn describe_transition(transition: &Transition) -> String {
    match transition {
        Transition::Start(state) => format!("starts at {state}"),
        Transition::Next(state) => format!("→ {state}"),
        Transition::Catch(state) => format!("catches an error → {state}"),
        Transition::Fail(Some(error)) => format!("fails with {error}"),
        Transition::Fail(None) => "fails".to_owned(),
        Transition::End => "succeeds and ends there".to_owned(),
        Transition::Abort => "is aborted".to_owned(),
        Transition::Items(count) => format!("has {}", format_count(*count, "item")),
        Transition::Calls(count) => format!("makes {}", format_count(*count, "call")),
        Transition::NoLane => "no such branch or iteration".to_owned(),
    }
}

/// What to know about the mocks of a run: which Tasks had none, which lack their wrapper, and which
/// contradict their API model.
pub fn describe_mocks(machine: &Machine, timeline: &Timeline) -> Vec<Annotation> {
    let mut unmocked = IndexSet::default();
    let mut unwrapped = IndexSet::default();
    for step in &timeline.steps {
        match step.calls.last() {
            Some(response) if response.is_unknown() => _ = unmocked.insert(&*step.state),
            Some(Response::Return(Payload::Data(result))) if result.member("Payload").is_none() => {
                let is_lambda = machine
                    .state(&step.state)
                    .and_then(State::task)
                    .is_some_and(|task| task.integration.member("Payload").is_some());
                unwrapped.extend(is_lambda.then_some(&*step.state));
            }
            _ => {}
        }
    }
    let mut annotations = Vec::new();
    if !unwrapped.is_empty() {
        let shape = r#"{"Payload": what the function returns, "StatusCode": 200}"#;
        let states = format_list(unwrapped);
        annotations.push(warning(format!(
            "the mock of {states} lacks Payload: lambda:invoke gives {shape}"
        )));
    }
    annotations.extend(describe_mock_violations(machine, timeline));
    if !unmocked.is_empty() {
        let verb =
            if unmocked.len() == 1 { "has no mock, so it is" } else { "have no mock, so each is" };
        annotations.push(note(format!(
            "{} {verb} taken to succeed with an unknown result",
            format_list(unmocked)
        )));
    }
    annotations
}

/// A note on the `mocks` over which `rerun` preferred recorded results.
pub fn describe_unused_mocks(mocks: &Mocks, rerun: &Timeline) -> Option<Annotation> {
    let states = Vec::from_iter(mocks.list_unused_states(rerun));
    let example = serde_json::Value::from(*states.first()?);
    Some(note(format!(
        r#"the mock of {} is unused, since the history has each call; to override one, number it: {{{example}: {{"0": {{"Return": ...}}}}}}"#,
        format_list(states)
    )))
}

impl ExecutionExplainer<'_> {
    /// As in `rule 2: $.total is 5, $.zone is absent`.
    pub fn format_reason(&self, reason: &BranchReason) -> String {
        match self.format_reason_values(reason) {
            Some(values) => format!("{}: {values}", reason.branch),
            None => reason.branch.to_string(),
        }
    }

    /// As in `$.total is 5, $.zone is absent`. Returns `None` if `reason` has no values.
    pub fn format_reason_values(&self, reason: &BranchReason) -> Option<String> {
        let language = self.get_language(reason.step);
        let clauses = reason.values.iter().map(|(path, value)| {
            let value = value.as_ref().map_or_else(|| "absent".to_owned(), format_brief);
            format!("{} is {value}", path.written(language))
        });
        (!reason.values.is_empty()).then(|| Vec::from_iter(clauses).join(", "))
    }
}
