//! The proof obligations on entry to a pair of states: control fields, settings and arguments.

use super::control::are_retriers_equivalent;
use super::failure::ProofFailure;
use super::preconditions::{FactStore, Precondition};
use super::terms::{ABSENT, TermId, Terms};
use super::transfer::{Frame, Visit};
use crate::analysis::diff::fields::FieldDifference;
use crate::collections::{HashMap, IndexMap};
use crate::definition::{
    Field, Machine, Setting, SettingKind, Slot, State, StateId, StateKind, StateType, Template,
};
use crate::eval::ExpressionExecutor;
use crate::source::Node;

/// The fields whose every effect on a route the proof checks.
const MODELLED_FIELDS: &[&str] = &[
    "Arguments",
    "Assign",
    "Branches",
    "Catch",
    "Cause",
    "CausePath",
    "Choices",
    "Comment",
    "Credentials",
    "Default",
    "End",
    "Error",
    "ErrorPath",
    "InputPath",
    "ItemSelector",
    "Items",
    "ItemsPath",
    "Next",
    "Output",
    "OutputPath",
    "Parameters",
    "QueryLanguage",
    "Resource",
    "Result",
    "ResultPath",
    "ResultSelector",
    "Retry",
    "Seconds",
    "SecondsPath",
    "StartAt",
    "Timestamp",
    "TimestampPath",
    "Type",
    "Version",
];

/// The data of both versions on a transition.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub frames: [Frame; 2],
    /// The index in the [`FactStore`] of the last precondition that is known to hold.
    pub facts: Option<usize>,
}

/// Two versions of a state, evaluated up to their work.
pub(super) struct StatePair<'m> {
    pub states: [&'m State; 2],
    /// What each branch or iteration starts with.
    pub lane_entry: Exit,
    pub visits: [Visit; 2],
    /// The facts on entry, and those after the fields that precede the work.
    pub facts: [Option<usize>; 2],
    pub items: [TermId; 2],
    pub is_identical: bool,
    /// [`PairAnalyzer::difference_count`] before the lanes.
    pub difference_count: usize,
}

pub(super) struct PairAnalyzer<'a> {
    pub machines: [&'a Machine; 2],
    pub terms: Terms,
    pub failures: IndexMap<Option<String>, ProofFailure>,
    pub has_different_timing: bool,
    pub executor: &'a mut dyn ExpressionExecutor,
    nodes: [HashMap<&'a str, &'a Node>; 2],
    pub changed_fields: HashMap<&'a str, Vec<&'a str>>,
    facts: FactStore,
    pub equivalent_rules: HashMap<StateId, bool>,
    /// How many visits had different text or data, and so may raise errors with different causes.
    pub difference_count: usize,
}

impl<'a> PairAnalyzer<'a> {
    pub(super) fn new(
        machines: [&'a Machine; 2],
        differences: &[&'a FieldDifference],
        executor: &'a mut dyn ExpressionExecutor,
    ) -> Self {
        let mut analyzer = Self {
            machines,
            terms: Terms::new(),
            failures: IndexMap::default(),
            has_different_timing: false,
            executor,
            nodes: machines.map(Machine::index_state_nodes),
            changed_fields: HashMap::default(),
            facts: FactStore::default(),
            equivalent_rules: HashMap::default(),
            difference_count: 0,
        };
        if (0..2).any(|it| analyzer.nodes[it].len() != machines[it].states.len()) {
            analyzer
                .report(None, ProofFailure::Unsupported("a machine that repeats a name".into()));
        }
        for difference in differences.iter().filter(|difference| !difference.is_comment()) {
            let (state, Some(field)) = (difference.state.as_deref(), &difference.field) else {
                analyzer
                    .changed_fields
                    .entry(difference.state.as_deref().unwrap_or(""))
                    .or_default();
                continue;
            };
            let name = field.rsplit('.').next().unwrap_or_default();
            if !field.starts_with("Retry[")
                && !field.starts_with("Catch[")
                && !MODELLED_FIELDS.contains(&name)
            {
                analyzer.report(state, ProofFailure::Unsupported(field.clone()));
            }
            analyzer.changed_fields.entry(state.unwrap_or_default()).or_default().push(field);
        }
        analyzer
    }

    pub(super) fn report(&mut self, state: Option<&str>, failure: ProofFailure) {
        self.failures.entry(state.map(str::to_owned)).or_insert(failure);
    }

    /// `None` unless both targets exist and have the same name.
    pub(super) fn pair_targets(&self, targets: [Option<StateId>; 2]) -> Option<[StateId; 2]> {
        let [old, new] = [targets[0]?, targets[1]?];
        (self.machines[0][old].name == self.machines[1][new].name).then_some([old, new])
    }

    fn has_changed(&self, state: &State, prefix: &str) -> bool {
        let mut fields = self.changed_fields.get(&*state.name).into_iter().flatten();
        fields.any(|field| field.starts_with(prefix))
    }

    /// Evaluates the fields that precede the work. `None` if the states cannot be compared.
    pub(super) fn enter_states(&mut self, ids: [StateId; 2], entry: Exit) -> Option<StatePair<'a>> {
        let states = [0, 1].map(|version| &self.machines[version][ids[version]]);
        let name = &*states[0].name;
        let nodes = [*self.nodes[0].get(name)?, *self.nodes[1].get(name)?];
        if let Err(failure) = self.check_control_fields(states, nodes) {
            self.report(Some(name), failure);
            if states.iter().any(|state| state.may_hide_transitions())
                || states[0].get_type() != states[1].get_type()
            {
                return None;
            }
        }
        let has_same_text = !self.changed_fields.contains_key(name)
            && states[0].flow.language == states[1].flow.language;
        let context = self.terms.create_symbol();
        let clocks = self.create_symbols(!self.has_different_timing);
        let texts = [0, 1].map(|version| {
            self.terms.create_literal(format!("{name} {}", version * usize::from(!has_same_text)))
        });
        let mut visits = [0, 1].map(|it| {
            let mut visit =
                Visit::new(entry.frames[it], nodes[it], [context, clocks[it], texts[it]]);
            visit.enter(&states[it].flow, &mut self.terms);
            visit
        });
        let items = self.compare_settings(states, &mut visits);
        let is_catchable =
            |precondition: &Precondition| precondition.get_error() != Some("States.Runtime");
        let has_catchable_failure =
            visits.iter().flat_map(|it| &it.preconditions).any(is_catchable);
        let facts = self.compare_preconditions(name, &mut visits, entry.facts);
        let is_identical =
            has_same_text && entry.frames[0] == entry.frames[1] && clocks[0] == clocks[1];
        self.difference_count += usize::from(!is_identical);
        let item = self.terms.create_symbol();
        let frames = [0, 1].map(|version| {
            let (state, visit) = (states[version], &mut visits[version]);
            let input = match state.map().map(|map| &map.selector) {
                Some(Some(selector)) => {
                    visit.compute_setting(selector, &state.flow, &mut self.terms)
                }
                Some(None) => item,
                None => visit.read_slot(&state.flow, Slot::Arguments),
            };
            Frame { input, ..visit.frame }
        });
        let lane_facts = self.compare_preconditions(name, &mut visits, facts);
        // A child execution has its input in its context too, and sees no outer variable.
        let mut lane_entry = Exit { frames, facts: lane_facts };
        if states[0].map().is_some_and(|map| map.is_distributed) {
            if frames[0].input != frames[1].input {
                self.report(Some(name), ProofFailure::Value(Field::ItemSelector.to_string()));
            }
            let variables = self.terms.insert_members(ABSENT, &[]);
            lane_entry.frames = [Frame { input: item, variables }; 2];
        }
        let is_identical = is_identical || (states[0].task().is_some() && !has_catchable_failure);
        let (facts, difference_count) = ([entry.facts, facts], self.difference_count);
        Some(StatePair { states, lane_entry, visits, facts, items, is_identical, difference_count })
    }

    pub(super) fn create_symbols(&mut self, are_equal: bool) -> [TermId; 2] {
        let old = self.terms.create_symbol();
        [old, if are_equal { old } else { self.terms.create_symbol() }]
    }

    fn check_control_fields(
        &mut self,
        states: [&State; 2],
        nodes: [&Node; 2],
    ) -> Result<(), ProofFailure> {
        let [old, new] = states;
        let is_invalid = |state: &&State| match &state.kind {
            StateKind::Map(map) => map.batcher.is_some() && !map.is_distributed,
            kind => matches!(kind, StateKind::Faulty { .. }),
        };
        if states.iter().any(is_invalid) {
            return Err(ProofFailure::Faulty);
        }
        let has_retry_changed = self.has_changed(old, "Retry");
        let is_open =
            |node: &Node, field: &str| node.get(field).is_some_and(Node::has_open_placeholder);
        let has_open_field = |node: &&Node| {
            let exits = ["Choices", "Catch"].into_iter().flat_map(|list| node.get(list));
            let fields =
                ["Next", "Default", "ErrorEquals", "InputPath", "ResultPath", "OutputPath"];
            (exits.flat_map(Node::items).chain([*node]))
                .any(|holder| fields.iter().any(|field| is_open(holder, field)))
                || (has_retry_changed && is_open(node, "Retry"))
        };
        if states.iter().any(|state| state.may_hide_transitions())
            || nodes.iter().any(has_open_field)
        {
            return Err(ProofFailure::Placeholder);
        }
        if old.get_type() != new.get_type()
            || old.inner_graphs().len() != new.inner_graphs().len()
            || (has_retry_changed && !are_retriers_equivalent(states))
        {
            return Err(ProofFailure::Transition);
        }
        // The action determines which results are possible.
        let [old_action, new_action] =
            states.map(|state| Some(state.task()?.resource.split_once(":states:::")?.1.to_owned()));
        if old_action != new_action {
            return Err(ProofFailure::Value("Resource".to_owned()));
        }
        // An asynchronous invocation returns no payload of the function.
        let [old_type, new_type] = nodes.map(|node| {
            let arguments = node.get("Parameters").or(node.get("Arguments"))?;
            let written = arguments.get("InvocationType").or(arguments.get("InvocationType.$"))?;
            Some(written.interpolated()).filter(|text| text != "RequestResponse")
        });
        if old_action.is_some() && old_type != new_type {
            return Err(ProofFailure::Value("InvocationType".to_owned()));
        }
        if has_retry_changed { self.check_timing(old) } else { Ok(()) }
    }

    /// Records that the duration of `state` differs, and fails if that can decide a route.
    fn check_timing(&mut self, state: &State) -> Result<(), ProofFailure> {
        self.has_different_timing = true;
        let is_nested_deadline = |other: &State| {
            other.graph != 0
                && matches!(&other.kind, StateKind::Wait(time) if time.kind != SettingKind::Count)
        };
        let is_sensitive = |machine: &&Machine| {
            machine.is_express
                || machine.tree().get("TimeoutSeconds").is_some()
                || machine.states.iter().any(is_nested_deadline)
        };
        if state.graph != 0 || self.machines.iter().any(is_sensitive) {
            return Err(ProofFailure::Timing);
        }
        Ok(())
    }

    /// Compares the fields outside the data flow, and returns the items of a Map.
    fn compare_settings(&mut self, states: [&State; 2], visits: &mut [Visit; 2]) -> [TermId; 2] {
        let mut values: IndexMap<String, [TermId; 2]> = IndexMap::default();
        for (version, (state, visit)) in states.into_iter().zip(visits).enumerate() {
            let selector = state.map().and_then(|map| map.selector.as_ref());
            let is_selector =
                |setting: &Setting| selector.is_some_and(|it| std::ptr::eq(it, setting));
            if state.map().is_some_and(|map| !map.has_reader) {
                // Each language has its own error for an input that is no list.
                let input = visit.read_slot(&state.flow, Slot::Input);
                values.entry("Items".to_owned()).or_insert([ABSENT; 2])[version] =
                    self.terms.apply(&format!("{:?}", state.flow.language), &[input]);
            }
            for setting in state.settings().into_iter().filter(|setting| !is_selector(setting)) {
                let value = visit.compute_setting(setting, &state.flow, &mut self.terms);
                let field = setting.field.to_string();
                let field = field.strip_suffix("Path").unwrap_or(&field);
                let slot = &mut values.entry(field.to_owned()).or_insert([ABSENT; 2])[version];
                // An `ItemReader` and a `ResultWriter` have fields of the same name.
                let earlier = if field == "Items" { ABSENT } else { *slot };
                *slot = self.terms.apply("setting", &[earlier, value]);
            }
        }
        for (field, _) in values.iter().filter(|(_, [old, new])| old != new) {
            let checked = match (states[0].get_type(), field.as_str()) {
                (StateType::Wait, _) if states.into_iter().all(is_bounded_wait) => {
                    self.check_timing(states[0])
                }
                (StateType::Wait, _) => Err(ProofFailure::Timing),
                (_, "Cause" | "Credentials") => Ok(()),
                _ => Err(ProofFailure::Value(field.clone())),
            };
            if let Err(failure) = checked {
                self.report(Some(&states[0].name), failure);
            }
        }
        values.get("Items").copied().unwrap_or([ABSENT; 2])
    }

    /// Checks that the visits fail alike since the last check, and returns `facts` with what they
    /// have required.
    pub(super) fn compare_preconditions(
        &mut self,
        name: &str,
        visits: &mut [Visit; 2],
        facts: Option<usize>,
    ) -> Option<usize> {
        let [old, new] = visits.each_mut().map(|visit| std::mem::take(&mut visit.preconditions));
        let mut normalize = |list| self.facts.normalize_preconditions(list, facts, &mut self.terms);
        if old != new && normalize(&old) != normalize(&new) {
            self.report(Some(name), ProofFailure::Precondition);
        }
        self.facts.add_facts(old, facts)
    }
}

/// Whether `state` waits a literal number of seconds below the one-year limit of an execution.
fn is_bounded_wait(state: &State) -> bool {
    const MAX_EXECUTION_SECONDS: i64 = 365 * 24 * 60 * 60;
    let StateKind::Wait(setting) = &state.kind else { return false };
    matches!(&setting.value, Template::Literal(value)
        if value.as_i64().is_some_and(|seconds| seconds < MAX_EXECUTION_SECONDS))
}
