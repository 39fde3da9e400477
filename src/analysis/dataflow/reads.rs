//! The reads that fail a state when their path is absent.

use std::borrow::Cow;

use crate::analysis::guards::as_presence_test;
use crate::analysis::types::{Type, TypeInference};
use crate::collections::ShortList;
use crate::definition::{
    Argument, Choice, Computation, Connective, DataFlow, Field, Filter, RuleNodeKind, Slot, State,
    StateId, TransitionKind,
};
use crate::source::Span;
use crate::value::{ReferencePath, Root};

/// One such read.
#[derive(Clone, Debug)]
pub struct Read<'s> {
    /// As it is written.
    pub address: Cow<'s, ReferencePath>,
    pub field: Field,
    /// The way out that it belongs to, unless it comes before that is known.
    pub transition: Option<TransitionKind>,
    /// For a rule: its test.
    pub test: Option<usize>,
    pub span: Span,
}

impl<'s> Read<'s> {
    /// As any rule of `choice` reads `address`.
    pub(super) fn by_rules(choice: &Choice, address: &'s ReferencePath) -> Self {
        let field = Field::CHOICES;
        Self {
            address: Cow::Borrowed(address),
            field,
            transition: None,
            test: None,
            span: choice.span,
        }
    }

    /// Returns a copy that does not borrow from its state.
    pub(super) fn to_static(&self) -> Read<'static> {
        let Self { field, transition, test, span, .. } = *self;
        Read { address: Cow::Owned((*self.address).clone()), field, transition, test, span }
    }

    /// Returns the path of this read of `state` before `InputPath`. `None` if it reads a result, a
    /// variable or the context object.
    pub(super) fn locate(&self, state: &State) -> Option<Cow<'s, ReferencePath>> {
        let flow = state.flow_of(self.transition.unwrap_or(TransitionKind::Next));
        match flow.get_operand(self.field) {
            _ if self.address.root != Root::Input => None,
            Slot::Input if !matches!(flow.input_path, Filter::Whole) => {
                flow.locate(&self.address).map(Cow::Owned)
            }
            Slot::Result => None,
            _ => Some(self.address.clone()),
        }
    }

    /// Returns the type of the value that this read of `state` finds, if it is reachable.
    pub fn get_type(&self, state: StateId, types: &TypeInference) -> Option<Type> {
        let environment = match self.test {
            Some(test) => types.get_test_environment(state, test),
            None => types.get_field_environment(state, self.transition, self.field),
        };
        Some(environment?.get_path_type(&self.address))
    }
}

/// Every read of a state, in the order in which AWS gets to them.
pub(super) fn list_reads(state: &State) -> Vec<Read<'_>> {
    let mut reads = Vec::from_iter(find_input_path_read(state));
    let mut add = |address, field, transition, test, span| {
        reads.push(Read { address, field, transition, test, span })
    };
    if let Some(choice) = state.choice() {
        for (position, test) in choice
            .tests
            .iter()
            .enumerate()
            .filter(|(_, test)| test.connective().is_none() && as_presence_test(test).is_none())
        {
            for address in
                test.reads().into_iter().filter(|address| can_fail_test(choice, position, address))
            {
                add(Cow::Borrowed(address), Field::CHOICES, None, Some(position), test.span);
            }
        }
    }
    for (transition, field, template) in state.templates() {
        for computed in template.computed() {
            let addresses: ShortList<_> = match computed.indexed_array() {
                Some(array) => ShortList::from([Cow::Owned(array)]),
                None => {
                    list_required_paths(&computed.source).into_iter().map(Cow::Borrowed).collect()
                }
            };
            for address in addresses {
                add(
                    address,
                    field,
                    field.follows_work().then_some(transition),
                    None,
                    computed.span,
                );
            }
        }
    }
    reads.extend(iter_output_path_reads(state));
    reads
}

fn find_input_path_read(state: &State) -> Option<Read<'_>> {
    find_filter_read(&state.flow, &state.flow.input_path, Field::InputPath, None)
}

fn iter_output_path_reads(state: &State) -> impl Iterator<Item = Read<'_>> {
    state.flows().filter_map(|(transition, flow)| {
        find_filter_read(flow, &flow.output_path, Field::OutputPath, Some(transition))
    })
}

fn find_filter_read<'s>(
    flow: &DataFlow,
    filter: &'s Filter,
    field: Field,
    transition: Option<TransitionKind>,
) -> Option<Read<'s>> {
    let address = Cow::Borrowed(&filter.path().filter(|path| !path.finds_a_list())?.address);
    Some(Read {
        address,
        field,
        transition,
        test: None,
        span: flow.span_of(field).unwrap_or(flow.span),
    })
}

fn can_fail_test(choice: &Choice, test: usize, address: &ReferencePath) -> bool {
    match &choice.tests[test].kind {
        // Under `and` and `or`, undefined counts as false.
        RuleNodeKind::Jsonata(part) => {
            choice
                .ancestors(test)
                .all(|group| choice.tests[group].connective() == Some(Connective::Not))
                && part.expression.list_strict_operands().contains(&address)
        }
        _ => true,
    }
}

fn list_required_paths(computation: &Computation) -> ShortList<&ReferencePath> {
    fn in_argument(argument: &Argument) -> ShortList<&ReferencePath> {
        match argument {
            Argument::Path(path) if !path.finds_a_list() => ShortList::from([&path.address]),
            Argument::Call(_, arguments) => arguments.iter().flat_map(in_argument).collect(),
            _ => ShortList::new(),
        }
    }
    match computation {
        Computation::JsonPath(_, argument) => in_argument(argument),
        Computation::Jsonata(expression) => expression.list_strict_operands().into(),
        Computation::Unresolved(_) => ShortList::new(),
    }
}

/// Returns the reads of the rules and the templates of `state`, including those that tolerate an
/// absent value.
pub fn list_expression_reads(state: &State) -> Vec<Read<'_>> {
    let mut reads = Vec::new();
    let mut add_read = |address, field, transition, test, span| {
        reads.push(Read { address: Cow::Borrowed(address), field, transition, test, span })
    };
    let tests = state.choice().into_iter().flat_map(|choice| choice.tests.iter().enumerate());
    for (test, node) in tests.filter(|(_, node)| node.connective().is_none()) {
        for address in node.reads() {
            add_read(address, Field::CHOICES, None, Some(test), node.span);
        }
    }
    for (transition, field, template) in state.templates() {
        for computed in template.computed() {
            for address in computed.source.reads() {
                add_read(
                    address,
                    field,
                    field.follows_work().then_some(transition),
                    None,
                    computed.span,
                );
            }
        }
    }
    reads
}

/// Returns each path of the data that `state` reads, and whether it does so on entry.
pub fn list_located_reads(state: &State) -> impl Iterator<Item = (Cow<'_, ReferencePath>, bool)> {
    let filter_reads = find_input_path_read(state).into_iter().chain(iter_output_path_reads(state));
    let reads = filter_reads.chain(list_expression_reads(state));
    reads.filter_map(|read| Some((read.locate(state)?, read.transition.is_none())))
}
