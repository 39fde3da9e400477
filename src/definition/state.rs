//! A state of any type, and the edges that leave it.

use std::sync::Arc;

use compact_str::CompactString;

use super::choice::{BranchId, Choice, StateId};
use super::error_name::ErrorName;
use super::flow::{DataFlow, Field};
use super::placeholder::FieldValue;
use super::read_error::ReadError;
use super::state_type::StateType;
use super::template::Template;
use crate::ids::{RuleId, StepId};
use crate::source::Span;
use crate::value::{Integration, Language, Unknown};

/// One state, with everything that running it takes.
#[derive(Clone, Debug)]
pub struct State {
    pub id: StateId,
    pub name: Arc<str>,
    pub span: Span,
    /// Its position in [`super::Machine::graphs`].
    pub graph: usize,
    pub kind: StateKind,
    pub flow: Arc<DataFlow>,
    /// Each rule's, then the Default or `Next`, then each catcher's.
    pub edges: Vec<Edge>,
    pub ending: Ending,
    pub uses_variables: bool,
    pub uses_context: bool,
    /// A template of it holds a default that a deployment may replace.
    pub is_adjustable: bool,
    pub retriers: Vec<Retrier>,
    pub catchers: Vec<Catcher>,
    /// What is wrong or doubtful in its own fields.
    pub errors: Vec<ReadError>,
    /// Its `Comment`, and those of its rules.
    pub comments: Vec<(Option<RuleId>, String)>,
}

/// The `Type` of a state, with the fields that only that type has.
#[derive(Clone, Debug)]
pub enum StateKind {
    Pass,
    Succeed,
    Fail {
        error: Option<Box<Setting>>,
        cause: Option<Box<Setting>>,
    },
    /// One of `Seconds` and `Timestamp`.
    Wait(Box<Setting>),
    Choice(Arc<Choice>),
    Task(Box<Task>),
    /// The graph of each branch.
    Parallel(Vec<usize>),
    Map(Box<MapState>),
    /// It cannot be run; its errors say why.
    Faulty {
        state_type: StateType,
        rules: usize,
    },
}

/// Whether a state ends its graph, as far as its own text shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Ends,
    GoesOn,
    /// A placeholder hides where it leads.
    Obscured,
}

/// A field that is a fixed value, an expression, or has a `...Path` twin.
#[derive(Clone, Debug)]
pub struct Setting {
    pub field: Field,
    pub kind: SettingKind,
    pub value: Template,
    pub span: Span,
}

/// What a setting's value must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SettingKind {
    Count,
    Percentage,
    Timestamp,
    Text,
    List,
    Any,
}

/// The fields of a Task.
#[derive(Clone, Debug)]
pub struct Task {
    pub resource: CompactString,
    pub integration: Integration,
    /// Timeouts and credentials: they can fail the state, but shape no data.
    pub settings: Vec<Setting>,
}

/// The fields of a Map.
#[derive(Clone, Debug)]
pub struct MapState {
    pub graph: usize,
    pub is_distributed: bool,
    /// Whether `ProcessorConfig.ExecutionType` is `EXPRESS`.
    pub has_express_children: bool,
    /// `Label`, unless it contains a placeholder.
    pub label: Option<(CompactString, Span)>,
    /// `ItemsPath` or `Items`.
    pub items: Option<Setting>,
    pub selector: Option<Setting>,
    pub has_reader: bool,
    /// The `Parameters` or `Arguments` of the `ItemReader`.
    pub reader_arguments: Option<Setting>,
    /// `ReaderConfig.MaxItems`.
    pub max_items: Option<Setting>,
    pub has_writer: bool,
    /// The `Parameters` or `Arguments` of the `ResultWriter`.
    pub writer_arguments: Option<Setting>,
    pub writer_config: Option<Setting>,
    pub batcher: Option<Batcher>,
    pub concurrency: Option<Setting>,
    pub tolerated_count: Option<Setting>,
    pub tolerated_percentage: Option<Setting>,
}

/// A Distributed Map's `ItemBatcher`.
#[derive(Clone, Debug)]
pub struct Batcher {
    pub max_items: Option<Setting>,
    pub max_bytes: Option<Setting>,
    pub input: Option<Setting>,
}

/// A transition.
#[derive(Clone, Debug)]
pub struct Edge {
    pub transition: TransitionKind,
    pub name: CompactString,
    /// `None` if its graph has no such state.
    pub target: Option<StateId>,
    pub span: Span,
    /// The name of the first unresolved placeholder in `name`.
    pub placeholder: Option<Box<str>>,
}

/// A way out of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TransitionKind {
    Choice(BranchId),
    /// `Next`, or the end of the graph.
    Next,
    /// A catcher, counted from 0.
    Catch(usize),
}

/// An entry of `Retry`.
#[derive(Clone, Debug)]
pub struct Retrier {
    pub errors: Vec<ErrorName>,
    pub max_attempts: FieldValue<u64>,
    pub interval_seconds: FieldValue<f64>,
    pub backoff_rate: FieldValue<f64>,
    pub max_delay_seconds: FieldValue<f64>,
    /// Whether each interval is only the upper bound of a random one.
    pub has_jitter: bool,
}

/// An entry of `Catch`.
#[derive(Clone, Debug)]
pub struct Catcher {
    pub errors: Vec<ErrorName>,
    pub flow: Arc<DataFlow>,
}

impl TransitionKind {
    pub fn exit(self) -> Option<BranchId> {
        match self {
            Self::Choice(exit) => Some(exit),
            Self::Next | Self::Catch(_) => None,
        }
    }
}

impl Retrier {
    /// Returns the seconds to wait after `retry_count` retries, or else the placeholder that hides
    /// them.
    pub fn compute_interval(&self, retry_count: u64) -> Result<f64, &str> {
        let (interval, max_delay) = (self.interval_seconds.get()?, self.max_delay_seconds.get()?);
        let backoff_rate = if retry_count == 0 { 1.0 } else { self.backoff_rate.get()? };
        Ok((interval * backoff_rate.powf(retry_count as f64)).min(max_delay))
    }
}

impl MapState {
    /// Returns whether the Map can succeed although an iteration fails.
    pub fn may_tolerate_failures(&self) -> bool {
        self.tolerated_count.is_some() || self.tolerated_percentage.is_some()
    }

    /// The field that gives the items, even where it is left to its default.
    pub fn items_field(&self, language: Language) -> Field {
        let default =
            Field::Setting(if language == Language::Jsonata { "Items" } else { "ItemsPath" });
        self.items.as_ref().map_or(default, |items| items.field)
    }

    /// Like [`Self::items_field`], but an `ItemReader` takes precedence, as it does in a run.
    pub fn get_items_or_reader_field(&self, language: Language) -> Field {
        if self.has_reader { Field::Setting("ItemReader") } else { self.items_field(language) }
    }
}

impl State {
    pub fn get_type(&self) -> StateType {
        match self.kind {
            StateKind::Pass => StateType::Pass,
            StateKind::Succeed => StateType::Succeed,
            StateKind::Fail { .. } => StateType::Fail,
            StateKind::Wait(_) => StateType::Wait,
            StateKind::Choice(_) => StateType::Choice,
            StateKind::Task(_) => StateType::Task,
            StateKind::Parallel(_) => StateType::Parallel,
            StateKind::Map(_) => StateType::Map,
            StateKind::Faulty { state_type, .. } => state_type,
        }
    }

    /// Whether it is written as a Choice, sound or not.
    pub fn is_choice(&self) -> bool {
        self.get_type() == StateType::Choice
    }

    /// Returns whether a fault or a placeholder may hide one of its transitions.
    pub fn may_hide_transitions(&self) -> bool {
        self.ending == Ending::Obscured || matches!(self.kind, StateKind::Faulty { .. })
    }

    pub fn choice(&self) -> Option<&Arc<Choice>> {
        match &self.kind {
            StateKind::Choice(choice) => Some(choice),
            _ => None,
        }
    }

    pub fn task(&self) -> Option<&Task> {
        match &self.kind {
            StateKind::Task(task) => Some(task),
            _ => None,
        }
    }

    /// The result of this state at index `step` of a run, if it has no mock.
    pub fn unmocked_result(&self, step: StepId) -> Unknown {
        Unknown::unmocked_result(&self.name, self.task().map(|task| task.integration), step)
    }

    pub fn map(&self) -> Option<&MapState> {
        match &self.kind {
            StateKind::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn rule_count(&self) -> usize {
        match &self.kind {
            StateKind::Choice(choice) => choice.rules.len(),
            StateKind::Faulty { rules, .. } => *rules,
            _ => 0,
        }
    }

    /// Why it cannot be run.
    pub fn faults(&self) -> impl Iterator<Item = &ReadError> {
        self.errors.iter().filter(|error| error.is_fault())
    }

    pub fn edge(&self, transition: TransitionKind) -> Option<&Edge> {
        self.edges
            .binary_search_by_key(&transition, |edge| edge.transition)
            .ok()
            .map(|position| &self.edges[position])
    }

    /// The data flow of one way out.
    pub fn flow_of(&self, transition: TransitionKind) -> &DataFlow {
        let own = match transition {
            TransitionKind::Choice(exit) => {
                self.choice().and_then(|choice| choice.branch(exit)).map(|branch| &branch.flow)
            }
            TransitionKind::Catch(catcher) => {
                self.catchers.get(catcher).map(|catcher| &catcher.flow)
            }
            TransitionKind::Next => None,
        };
        own.unwrap_or(&self.flow)
    }

    /// Its own flow, and those of its branches and catchers.
    pub fn flows(&self) -> impl Iterator<Item = (TransitionKind, &DataFlow)> {
        let others = self
            .edges
            .iter()
            .map(|edge| edge.transition)
            .filter(|transition| *transition != TransitionKind::Next);
        let own = self.choice().is_none().then_some(TransitionKind::Next);
        own.into_iter().chain(others).map(|transition| (transition, self.flow_of(transition)))
    }

    /// The fields outside its data flow that are worked out before its work.
    pub fn settings(&self) -> Vec<&Setting> {
        match &self.kind {
            StateKind::Fail { error, cause } => {
                error.iter().chain(cause).map(|setting| &**setting).collect()
            }
            StateKind::Wait(time) => vec![time],
            StateKind::Task(task) => task.settings.iter().collect(),
            StateKind::Map(map) => {
                let own = [
                    &map.concurrency,
                    &map.tolerated_count,
                    &map.tolerated_percentage,
                    &map.max_items,
                    &map.reader_arguments,
                    &map.writer_arguments,
                    &map.items,
                    &map.selector,
                ];
                let batching = map
                    .batcher
                    .iter()
                    .flat_map(|batcher| [&batcher.max_items, &batcher.max_bytes, &batcher.input]);
                own.into_iter().chain(batching).flatten().collect()
            }
            _ => Vec::new(),
        }
    }

    /// Every template of the state, with the way out that it belongs to.
    pub fn templates(&self) -> impl Iterator<Item = (TransitionKind, Field, &Template)> {
        let settings = self.settings().into_iter();
        let in_flows = self.flows().flat_map(|(transition, flow)| {
            flow.templates().map(move |(field, template)| (transition, field, template))
        });
        settings.map(|own| (TransitionKind::Next, own.field, &own.value)).chain(in_flows)
    }

    /// The graphs directly inside it.
    pub fn inner_graphs(&self) -> &[usize] {
        match &self.kind {
            StateKind::Parallel(graphs) => graphs,
            StateKind::Map(map) => std::slice::from_ref(&map.graph),
            _ => &[],
        }
    }

    /// Returns whether `key` evidently names a member of this Task's result: a key of its
    /// `ResultSelector`. In the Task's own `OutputPath`, any member does.
    pub fn is_result_key(&self, key: &str, is_output_path: bool) -> bool {
        let is_selected = |selector: &Template| selector.member(key).is_some();
        self.task().map(|task| task.integration).is_some_and(|integration| {
            self.flow.result_selector.as_ref().is_some_and(is_selected)
                || is_output_path && integration.list_member_names().any(|name| name == key)
        })
    }
}

/// Whether an `ErrorEquals` list takes `error`, which is `None` if it has no name.
pub fn matches_error(names: &[ErrorName], error: Option<&str>) -> bool {
    // The errors that `States.TaskFailed` does not match.
    const NOT_A_TASKS: [&str; 3] =
        ["States.Timeout", "States.HeartbeatTimeout", "States.QueryEvaluationError"];
    if error == Some("States.Runtime") {
        return false;
    }
    names.iter().any(|name| match (name.as_written(), error) {
        ("States.ALL", _) => true,
        ("States.TaskFailed", _) => !error.is_some_and(|error| NOT_A_TASKS.contains(&error)),
        ("States.Timeout", Some("States.HeartbeatTimeout")) => true,
        (name, error) => Some(name) == error,
    })
}
