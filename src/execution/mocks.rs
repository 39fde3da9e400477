//! The results that stand in for Tasks: the short form, or Step Functions Local's file.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::{Value, json};

use super::local_mocks::{is_local_file, test_case};
use super::timeline::{Payload, Response, StateError, Timeline};
use crate::collections::{HashMap, IndexMap};
use crate::definition::{Machine, State};
use crate::limits;
use crate::source::Diagnostic;

/// The responses for each state.
#[derive(Clone, Debug, Default)]
pub struct Mocks {
    pub states: IndexMap<String, Mock>,
    /// Made-up responses, by state. They serve where nothing else does.
    examples: HashMap<Arc<str>, Response>,
}

/// The responses of one state.
#[derive(Clone, Debug, Default)]
pub struct Mock {
    /// By call, counted from 0. Of two ranges the later one counts.
    pub numbered: Vec<(RangeInclusive<usize>, Response)>,
    /// For every other call.
    pub otherwise: Option<Response>,
    /// A call that has no response is an error, rather than unknown.
    pub is_exhaustive: bool,
}

/// What a call finds.
pub(super) enum Found<'m> {
    Response(&'m Response),
    Unmocked,
    Exhausted,
}

/// A range that reaches this far stands for every later call.
const LAST_CALL: usize = limits::RUN_STEPS;

impl Mock {
    pub fn always(response: Response) -> Self {
        Self { otherwise: Some(response), ..Self::default() }
    }

    pub fn response(&self, call: usize) -> Option<&Response> {
        self.find_numbered(call).or(self.otherwise.as_ref())
    }

    /// Returns whether `call` and every later call throw `error`.
    pub(super) fn always_throws(&self, call: usize, error: &StateError) -> bool {
        matches!(&self.otherwise, Some(Response::Throw(own)) if own.output() == error.output())
            && self.numbered.iter().all(|(calls, _)| *calls.end() < call)
    }

    fn find_numbered(&self, call: usize) -> Option<&Response> {
        let numbered = self.numbered.iter().rfind(|(calls, _)| calls.contains(&call));
        numbered.map(|(_, response)| response)
    }

    pub fn set(&mut self, call: usize, response: Response) {
        self.numbered.retain(|(calls, _)| *calls != (call..=call));
        self.numbered.push((call..=call, response));
    }

    fn parse(state: &str, written: &Value) -> Result<Self, Diagnostic> {
        let Some(calls) = written.as_object().filter(|calls| !calls.is_empty()) else {
            return Err(describe_malformed_mock(state, "is no response"));
        };
        if calls.contains_key("Return") || calls.contains_key("Throw") {
            return Ok(Self::always(parse_response(state, written)?));
        }
        let mut numbered: Vec<(RangeInclusive<usize>, Response)> = Vec::new();
        for (key, response) in calls {
            let range = Mocks::parse_call_range(key).ok_or_else(|| {
                let flaw =
                    format!("has `{key}`, which is neither Return, Throw nor a call's number");
                describe_malformed_mock(state, &flaw)
            })?;
            numbered.push((range, parse_response(state, response)?));
        }
        numbered.sort_by_key(|(calls, _)| *calls.start());
        if let Some(pair) = numbered.windows(2).find(|pair| pair[0].0.end() >= pair[1].0.start()) {
            return Err(describe_malformed_mock(
                state,
                &format!("has two responses for call {}", pair[1].0.start()),
            ));
        }
        Ok(Self { numbered, otherwise: None, is_exhaustive: true })
    }

    fn to_json(&self) -> Value {
        let mut edges: Vec<usize> = self
            .numbered
            .iter()
            .flat_map(|(calls, _)| [*calls.start(), calls.end().saturating_add(1)])
            .collect();
        edges.extend([0, LAST_CALL + 1]);
        edges.sort_unstable();
        edges.dedup();
        let mut ranges: Vec<(usize, usize, Value)> = Vec::new();
        for pair in edges.windows(2) {
            let Some(response) = self.response(pair[0]).map(serialize_response) else { continue };
            match ranges.last_mut() {
                Some((_, last, same)) if *same == response && *last + 1 == pair[0] => {
                    *last = pair[1] - 1
                }
                _ => ranges.push((pair[0], pair[1] - 1, response)),
            }
        }
        if let [(0, LAST_CALL, only)] = &ranges[..] {
            return only.clone();
        }
        let members = ranges.into_iter();
        members
            .map(|(first, last, response)| (Mocks::format_call_range(first..=last), response))
            .collect()
    }
}

impl Mocks {
    /// The calls that a key such as `2` or `0-2` stands for.
    pub fn parse_call_range(key: &str) -> Option<RangeInclusive<usize>> {
        let (first, last) = key.split_once('-').unwrap_or((key, key));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
            .filter(|calls| !calls.is_empty())
    }

    /// The inverse of [`Self::parse_call_range`].
    pub fn format_call_range(calls: RangeInclusive<usize>) -> String {
        let (first, last) = calls.into_inner();
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    }

    /// `case` picks a test case of a Step Functions Local file.
    pub fn parse(
        document: &Value,
        case: Option<&str>,
        machine: &Machine,
    ) -> Result<Self, Diagnostic> {
        let Some(members) = document.as_object() else {
            return Err(Diagnostic::new("the mocks must be a JSON object").help(SHORT_FORM));
        };
        let written: Vec<_> = if is_local_file(document) {
            test_case(document, case, machine)?
                .into_iter()
                .map(|(state, _, mock)| (state, mock))
                .collect()
        } else if let Some(case) = case {
            return Err(Diagnostic::new(format!(
                "there is no test case `{case}`: these mocks are in the short form"
            ))
            .help("leave out --case"));
        } else {
            members.iter().map(|(state, mock)| (state.as_str(), mock)).collect()
        };
        let mut mocks = Self::default();
        for (state, mock) in written {
            check_state(machine, state)?;
            // Step Functions Local accepts an empty response until its state is entered.
            let mock = if is_local_file(document) && *mock == json!({}) {
                Mock { is_exhaustive: true, ..Mock::default() }
            } else {
                Mock::parse(state, mock)?
            };
            mocks.states.insert(state.to_owned(), mock);
        }
        Ok(mocks)
    }

    pub fn set(&mut self, state: &str, call: usize, response: Response) {
        self.states.entry(state.to_owned()).or_default().set(call, response);
    }

    /// Gives `example` to each call of `state` that has no other response.
    pub fn fill_gaps(&mut self, state: &Arc<str>, example: Response) {
        self.examples.insert(Arc::clone(state), example);
    }

    /// These mocks, with a numbered one for each recorded response that `run` used.
    pub fn with_responses_of(&self, run: &Timeline) -> Self {
        let mut whole = Self { states: self.states.clone(), ..Self::default() };
        for step in &run.steps {
            for (call, response) in (step.first_call..).zip(&step.calls) {
                let mocked = self.states.get(&*step.state).and_then(|mock| mock.response(call));
                let is_mocked = mocked
                    .is_some_and(|own| serialize_response(own) == serialize_response(response));
                let is_omitted = matches!(response, Response::Return(Payload::Omitted));
                if !is_mocked && !is_omitted && !response.is_unknown() {
                    whole
                        .states
                        .entry(step.state.to_string())
                        .or_default()
                        .numbered
                        .push((call..=call, response.clone()));
                }
            }
        }
        whole
    }

    /// The states that ran in `rerun`, but only with recorded responses that differ from their
    /// unnumbered mock.
    pub fn list_unused_states<'m>(&'m self, rerun: &'m Timeline) -> impl Iterator<Item = &'m str> {
        self.states.iter().filter_map(|(state, mock)| {
            let mocked = serialize_response(mock.otherwise.as_ref()?);
            let steps = rerun.steps.iter().filter(|step| *step.state == **state);
            let has_run =
                steps.clone().any(|step| !step.calls.is_empty() || !step.lane_ends.is_empty());
            let is_used =
                steps.flat_map(|step| &step.calls).any(|call| serialize_response(call) == mocked);
            (has_run && !is_used).then_some(state.as_str())
        })
    }

    /// The response that names call number `call` of `state`, which replaces a recorded one.
    pub(super) fn find_numbered(&self, state: &str, call: usize) -> Option<&Response> {
        self.states.get(state)?.find_numbered(call)
    }

    /// The response to a call of `state` that no recording has. `call` counts from 0 in each run.
    pub(super) fn find(&self, state: &str, call: usize) -> Found<'_> {
        let mock = self.states.get(state);
        match mock.and_then(|mock| mock.response(call)) {
            Some(response) => Found::Response(response),
            None if mock.is_some_and(|mock| mock.is_exhaustive) => Found::Exhausted,
            None => self.examples.get(state).map_or(Found::Unmocked, Found::Response),
        }
    }

    /// The short form.
    pub fn to_json(&self) -> Value {
        Value::Object(
            self.states.iter().map(|(state, mock)| (state.clone(), mock.to_json())).collect(),
        )
    }
}

const SHORT_FORM: &str = concat!(
    r#"write {"State": {"Return": RESULT}}, "#,
    r#"{"State": {"Throw": {"Error": "...", "Cause": "..."}}}, "#,
    r#"or by call {"State": {"0-1": {...}, "2": {...}}}"#,
);

fn describe_malformed_mock(state: &str, flaw: &str) -> Diagnostic {
    Diagnostic::new(format!("the mock of {state} {flaw}")).help(SHORT_FORM)
}

/// One `Return` or `Throw`.
pub fn parse_response(state: &str, written: &Value) -> Result<Response, Diagnostic> {
    let only = written
        .as_object()
        .filter(|members| members.len() == 1)
        .and_then(|members| members.iter().next());
    match only.map(|(key, value)| (key.as_str(), value)) {
        Some(("Return", result)) => Ok(Response::returning(&result.into())),
        Some(("Throw", Value::Object(parts))) => {
            if let Some((key, _)) = parts.iter().find(|(key, part)| {
                !matches!(key.as_str(), "Error" | "Cause") || !(part.is_string() || part.is_null())
            }) {
                return Err(describe_malformed_mock(
                    state,
                    &format!("has a wrong `{key}`: Throw takes Error and Cause, as strings"),
                ));
            }
            let part = |name| parts.get(name).and_then(Value::as_str);
            Ok(Response::Throw(StateError::new(part("Error"), part("Cause"))))
        }
        _ => Err(describe_malformed_mock(
            state,
            "must have either Return or Throw, and nothing beside it",
        )),
    }
}

pub fn serialize_response(response: &Response) -> Value {
    match response {
        Response::Return(result) => json!({"Return": result.data()}),
        Response::Throw(StateError { error, cause }) => {
            json!({"Throw": {"Error": error, "Cause": cause}})
        }
    }
}

fn check_state(machine: &Machine, name: &str) -> Result<(), Diagnostic> {
    let takes_mock = |state: &&State| state.get_type().does_work();
    match machine.state(name) {
        // A faulty state is reported as that when the run gets there.
        Some(state) if takes_mock(&state) || state.faults().next().is_some() => Ok(()),
        Some(state) => Err(Diagnostic::new(format!(
            "there is a mock for {name}, which is a {} state",
            state.get_type()
        ))
        .help("only a Task, a Map or a Parallel takes one")),
        None => {
            let known = machine.states.iter().filter(takes_mock).map(|state| &*state.name);
            Err(Diagnostic::new(format!("there is a mock for `{name}`, but no such state"))
                .suggest(name, known, "the key of a mock is the name of a Task"))
        }
    }
}
