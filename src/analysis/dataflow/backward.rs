//! The transfer function of the backward data-flow analysis.

use super::reads::{Read, list_reads};
use super::walk::Purpose;
use super::write_index::WriteIndex;

use crate::analysis::types::{Kinds, TypeEnvironment, TypeInference};
use crate::definition::{
    Field, FlowSource, Machine, Source, State, StateId, StateKind, TransitionKind, preserves_key,
    trace_output_path,
};
use crate::threads;
use crate::value::{Accessor, Language, ReferencePath, Root};

/// Where one path of a state's output comes from.
pub(in crate::analysis) enum Transfer<'m> {
    /// The same path on entry to the state.
    Preserved,
    /// The state may put any value there, or none.
    Opaque,
    Sources(Vec<FlowSource<'m>>),
}

/// Backward data-flow analysis over the control-flow graph of `machine`.
pub struct BackwardAnalyzer<'m> {
    pub machine: &'m Machine,
    pub types: TypeInference,
    /// For each state, the reads that fail it if their path is absent.
    reads: Vec<Vec<Read<'m>>>,
    pub(super) writes: WriteIndex<'m>,
    /// JSONata finds a name inside a list, and an index in anything.
    pub(super) has_jsonata: bool,
    /// A placeholder or a fault hides part of the graph.
    pub(super) is_obscured: bool,
}

impl<'m> BackwardAnalyzer<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        let (types, (writes, reads)) = threads::join(
            machine.states.len(),
            || TypeInference::new(machine),
            || (WriteIndex::new(machine), Vec::from_iter(machine.states.iter().map(list_reads))),
        );
        Self {
            machine,
            types,
            reads,
            writes,
            has_jsonata: machine
                .states
                .iter()
                .any(|state| state.flow.language == Language::Jsonata),
            is_obscured: machine.states.iter().any(State::may_hide_transitions),
        }
    }

    /// Iterates over the reads of `state` that the types do not prove to be present.
    pub(super) fn iter_unproved_reads(&self, state: StateId) -> impl Iterator<Item = &Read<'m>> {
        self.reads[state.0].iter().filter(move |read| {
            read.get_type(state, &self.types).is_some_and(|found| found.admits(None))
        })
    }

    /// Drops the assumption that an execution starts with no variables and AWS's context object.
    pub(in crate::analysis) fn assume_any_start(self) -> Self {
        Self { types: TypeInference::unconstrained(self.machine), is_obscured: true, ..self }
    }

    /// Traces `address` backward from the output of `state`, left by `transition`, to its entry.
    pub(in crate::analysis) fn transfer<'s>(
        &self,
        state: &'s State,
        transition: TransitionKind,
        address: &ReferencePath,
    ) -> Transfer<'s> {
        let flow = state.flow_of(transition);
        // In JSONata `a[0].b` and `a.b` may name the same value. An index from the end may name any
        // item.
        let is_from_end = |step: &Accessor| matches!(step, Accessor::Index(..0));
        let is_alias = |target: &ReferencePath| {
            let overlaps_list = |path: &ReferencePath, other: &ReferencePath| {
                let list_depth = path.steps.iter().position(is_from_end);
                list_depth.is_some_and(|depth| other.may_overlap(&path.prefix(depth)))
            };
            ((self.has_jsonata && target.may_overlap(address))
                || overlaps_list(target, address)
                || overlaps_list(address, target))
                && !target.starts_with(address)
                && !address.starts_with(target)
        };
        let is_preserved = match address.variable() {
            Some(_) => flow.assign.is_none(),
            None => address.steps.first().is_some_and(|key| preserves_key(flow, key)),
        };
        if flow.result_path.path().is_some_and(|path| is_alias(&path.address))
            || matches!(state.kind, StateKind::Faulty { .. })
        {
            Transfer::Opaque
        } else if is_preserved {
            Transfer::Preserved
        } else {
            Transfer::Sources(trace_output_path(flow, address))
        }
    }

    /// Whether `state` runs in a child execution of a Distributed Map.
    pub(super) fn is_in_child_execution(&self, state: &State) -> bool {
        let mut lineage =
            std::iter::once(state).chain(self.machine.iter_enclosing_states(state.id));
        lineage.any(|state| self.machine.graphs[state.graph].is_isolated)
    }

    /// Returns whether `state` names a path that contains `address`, rather than only replacing the
    /// data as a whole.
    pub(super) fn writes(
        &self,
        state: &State,
        lead: &FlowSource<'_>,
        address: &ReferencePath,
    ) -> bool {
        let is_named = |field: &Field| {
            matches!(
                field,
                Field::ResultPath
                    | Field::ResultSelector
                    | Field::Parameters
                    | Field::Result
                    | Field::Assign
            )
        };
        let is_in_named_path = lead.moves.iter().any(|(field, _)| is_named(field)) || lead.is_sure;
        let is_self_update = self.reads[state.id.0].iter().any(|read| {
            let reads_entry = read.transition.is_none()
                || state.flow.language == Language::Jsonata
                || read.address.root == Root::Variables;
            reads_entry && read.address.starts_with(address)
        });
        match &lead.source {
            _ if is_self_update => false,
            Source::Missing | Source::Mismatched | Source::Opaque | Source::ReaderItem(_) => false,
            Source::Read(source) if source.root == Root::Error => {
                is_in_named_path || matches!(source.key(0), Some("Error" | "Cause"))
            }
            Source::Read(source) if source.root == Root::Result => is_in_named_path,
            // A move says nothing of what lies inside the value that it moves.
            Source::Read(_) => lead.is_sure && lead.conditions.is_empty(),
            Source::Literal(_) | Source::Built | Source::Computed(_) => true,
        }
    }

    /// Returns whether `state` narrows `address` to be present, as `language` reads it: it may be
    /// absent on entry, but not in an execution that leaves by `transition`.
    pub(super) fn requires_path(
        &self,
        state: &State,
        transition: TransitionKind,
        address: &ReferencePath,
        (purpose, language): (Purpose, Language),
    ) -> bool {
        // The search for absent paths reports only the first read of each: it ignores that a
        // catcher may skip a JSONPath read, and that JSONata also finds a name inside an array.
        let (transition, language) = match (purpose, transition, state.flow.language) {
            (Purpose::Presence, _, Language::Jsonata) => (transition, Language::Jsonata),
            (Purpose::Presence, TransitionKind::Catch(_), _) => (TransitionKind::Next, language),
            _ => (transition, language),
        };
        let may_be_absent = |environment: &TypeEnvironment| {
            environment.get_path_type_in(address, language).may_be(Kinds::ABSENT)
        };
        let entries =
            self.types.get_entry(state.id).zip(self.types.get_narrowed_entry(state.id, transition));
        entries.is_some_and(|(entry, narrowed)| {
            !entry.has_same_data(narrowed) && may_be_absent(entry) && !may_be_absent(narrowed)
        })
    }
}

pub(super) fn has_index(address: &ReferencePath) -> bool {
    address.steps.iter().any(|step| step.key().is_none())
}
