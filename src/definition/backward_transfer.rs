//! The backward interpreter of the lowered data flow: the transfer function from a path of a
//! state's output to its sources. Provenance applies it along a timeline, and `check` along the
//! edges of the control-flow graph.

use super::derivation::Derivation;
use super::expression::{Expression, Syntax};
use super::flow::{DataFlow, Field, Filter, Product};
use super::lowering::{FlowOperation, OperationKind, Slot};
use super::merge::{Operand, list_supplying_operands};
use super::path::Path;
use super::placeholder::is_placeholder_text;
use super::state::{MapState, State};
use super::template::{Argument, Computation, Computed, Template};
use crate::value::{Accessor, PartialValue, ReferencePath, Root, value};

/// One candidate for the source of a value.
#[derive(Clone, Debug)]
pub struct FlowSource<'m> {
    pub source: Source,
    /// The last field that the trace went through.
    pub field: Option<Field>,
    /// Each field that moved the value, with the path that it gave it; newest first.
    pub moves: Vec<(Field, ReferencePath)>,
    /// What must hold for this to be the source. The first candidate whose conditions hold counts.
    pub conditions: Vec<Condition<'m>>,
    /// The path is there whenever the state succeeds.
    pub is_sure: bool,
    /// Set where a JSONata path reads the source.
    pub jsonata: Option<JsonataRead<'m>>,
}

/// JSONata gathers a name from all the items of a list, so its path may do more than move a value.
#[derive(Clone, Copy, Debug)]
pub struct JsonataRead<'m> {
    pub computed: &'m Computed,
    /// How many of the source's last steps lie beyond the path.
    pub steps_beyond: usize,
}

/// Where a trace through one state ends.
#[derive(Clone, Debug)]
pub enum Source {
    /// What the state was given: its input before `InputPath`, a variable, the context, its raw
    /// result or its error.
    Read(ReferencePath),
    /// This path in the list that an `ItemReader` read. The Map's result is another list: that of
    /// the iterations' outputs.
    ReaderItem(Vec<Accessor>),
    Literal(PartialValue),
    /// An object or a list that the field puts together.
    Built,
    Computed(Derivation),
    /// The field leaves no room for the path.
    Missing,
    /// A name in a list, or an index in what is no list. JSONPath finds nothing there, but JSONata
    /// may.
    Mismatched,
    /// A placeholder, or a selection of several values.
    Opaque,
}

/// A choice that an expression makes while the state runs.
#[derive(Clone, Debug)]
pub enum Condition<'m> {
    Holds(&'m Expression),
    /// This operand of `$merge` has that key.
    Has(&'m Expression, Accessor),
    /// The candidate's source, but for its last steps, is there: an operand of `States.JsonMerge`
    /// has the member.
    HasMember {
        steps_below: usize,
    },
}

/// Where `address` comes from: a path of the output, or of the variables after the state.
pub fn trace_output_path<'m>(flow: &'m DataFlow, address: &ReferencePath) -> Vec<FlowSource<'m>> {
    let mut walk = Walk::new(flow);
    match (address.variable(), &flow.assign) {
        (Some(name), Some(assign))
            if assign.member(name).is_some() || matches!(assign, Template::Computed(_)) =>
        {
            let trace = FlowSource::new().through(Field::Assign, address);
            walk.trace_template(trace, assign, &address.steps, flow.get_operand(Field::Assign));
        }
        _ => walk.trace_read(FlowSource::new(), address.clone(), Slot::Output),
    }
    walk.candidates
}

/// Where `address` comes from, as `field` reads it.
pub fn trace_field_read<'m>(
    flow: &'m DataFlow,
    field: Field,
    address: &ReferencePath,
) -> Vec<FlowSource<'m>> {
    let mut walk = Walk::new(flow);
    walk.trace_read(FlowSource::new(), address.clone(), flow.get_operand(field));
    walk.candidates
}

/// Where `steps` of the input of a Parallel branch, or of the Map's iteration `item`, comes from.
pub fn trace_scope_input<'m>(
    state: &'m State,
    item: usize,
    steps: &[Accessor],
) -> Vec<FlowSource<'m>> {
    let mut walk = Walk::new(&state.flow);
    let trace = FlowSource::new();
    match state.map() {
        None => walk.trace_slot(trace, steps, Slot::Arguments),
        Some(map) if map.batcher.is_some() => walk.end(trace, Source::Opaque),
        Some(map) => {
            walk.item = Some((map, item));
            match &map.selector {
                Some(selector) => {
                    let trace =
                        trace.through(selector.field, &ReferencePath::new(Root::Input, steps));
                    walk.trace_template(trace, &selector.value, steps, Slot::Input);
                }
                None => walk.trace_item(trace, map, item, steps),
            }
        }
    }
    walk.candidates
}

/// Where `steps` of a Map's item comes from, before any `ItemSelector`.
pub fn trace_map_item<'m>(
    state: &'m State,
    item: usize,
    steps: &[Accessor],
) -> Vec<FlowSource<'m>> {
    let mut walk = Walk::new(&state.flow);
    if let Some(map) = state.map() {
        walk.trace_item(FlowSource::new(), map, item, steps);
    }
    walk.candidates
}

/// Whether `flow` passes on what its input has under `key`, untouched. This is the usual case, and
/// costs no walk.
pub fn preserves_key(flow: &DataFlow, key: &Accessor) -> bool {
    match (flow.resolve_slot(Slot::Output), &flow.result_path) {
        (Slot::RawInput, _) | (Slot::Merged, Filter::Discard) => true,
        (Slot::Merged, Filter::Path(path)) => {
            path.address.steps.first().is_some_and(|first| first != key)
        }
        _ => false,
    }
}

/// The state of following one path back through a data flow.
struct Walk<'m> {
    flow: &'m DataFlow,
    /// Inside `ItemSelector`.
    item: Option<(&'m MapState, usize)>,
    candidates: Vec<FlowSource<'m>>,
}

impl<'m> FlowSource<'m> {
    fn new() -> Self {
        Self {
            source: Source::Opaque,
            field: None,
            moves: Vec::new(),
            conditions: Vec::new(),
            is_sure: false,
            jsonata: None,
        }
    }

    /// `computed` takes all the steps of the source's path before `rest`.
    fn read_by(mut self, computed: &'m Computed, rest: &[Accessor]) -> Self {
        let earlier = self.jsonata.map_or(usize::MAX, |read| read.steps_beyond);
        self.jsonata = Some(JsonataRead { computed, steps_beyond: earlier.min(rest.len()) });
        self
    }

    fn through(mut self, field: Field, path: &ReferencePath) -> Self {
        self.field = Some(field);
        self.moves.push((field, path.clone()));
        self
    }
}

impl<'m> Walk<'m> {
    fn new(flow: &'m DataFlow) -> Self {
        Self { flow, item: None, candidates: Vec::new() }
    }

    fn end(&mut self, trace: FlowSource<'m>, source: Source) {
        self.candidates.push(FlowSource { source, ..trace });
    }

    fn trace_path(
        &mut self,
        mut trace: FlowSource<'m>,
        path: &Path,
        steps: &[Accessor],
        root: Slot,
    ) {
        trace.is_sure |= steps.is_empty();
        if !path.query.is_empty() {
            return self.end(trace, Source::Opaque);
        }
        self.trace_read(trace, path.address.join(steps), root);
    }

    fn trace_read(&mut self, trace: FlowSource<'m>, address: ReferencePath, root: Slot) {
        match self.item {
            _ if address.root == Root::Input => self.trace_slot(trace, &address.steps, root),
            Some((map, item)) if let Some(steps) = address.strip_map_item() => {
                self.trace_item(trace, map, item, steps);
            }
            _ => self.end(trace, Source::Read(address)),
        }
    }

    /// Traces `steps` of `slot` through the operation that writes it.
    fn trace_slot(&mut self, mut trace: FlowSource<'m>, steps: &[Accessor], slot: Slot) {
        trace.is_sure |= steps.is_empty() && matches!(slot, Slot::Merged | Slot::Output);
        let slot = self.flow.resolve_slot(slot);
        let Some(FlowOperation { field, kind, operand }) = self.flow.find_operation(slot) else {
            let root = match (slot, self.flow.product) {
                (Slot::Result, Product::Error) => Root::Error,
                (Slot::Result, _) => Root::Result,
                _ => Root::Input,
            };
            return self.end(trace, Source::Read(ReferencePath::new(root, steps)));
        };
        let moved =
            |trace: FlowSource<'m>| trace.through(field, &ReferencePath::new(Root::Input, steps));
        match kind {
            OperationKind::Fill(template) => {
                self.trace_template(moved(trace), template, steps, operand)
            }
            OperationKind::Select(Filter::Path(path)) => {
                self.trace_path(moved(trace), path, steps, operand)
            }
            OperationKind::Select(Filter::Discard) => {
                self.trace_literal(moved(trace), &value!({}), steps)
            }
            OperationKind::Select(_) => self.end(moved(trace), Source::Opaque),
            OperationKind::Insert(Filter::Path(path)) => {
                let target = &path.address.steps[..];
                if let Some(inside) = steps.strip_prefix(target) {
                    trace.is_sure |= inside.is_empty();
                    return self.trace_slot(moved(trace), inside, operand);
                }
                if !target.starts_with(steps) {
                    return self.trace_slot(trace, steps, Slot::RawInput);
                }
                // An ancestor of the target holds the result, and whatever the input had there.
                let trace = FlowSource { is_sure: true, field: Some(field), ..trace };
                self.trace_slot(trace.clone(), steps, Slot::RawInput);
                self.end(trace, Source::Built);
            }
            OperationKind::Insert(Filter::Discard) => self.trace_slot(trace, steps, Slot::RawInput),
            OperationKind::Insert(_) => self.end(trace, Source::Opaque),
        }
    }

    fn trace_item(
        &mut self,
        trace: FlowSource<'m>,
        map: &'m MapState,
        item: usize,
        steps: &[Accessor],
    ) {
        self.item = None;
        let field = map.items_field(self.flow.language);
        let mut trace = trace.through(field, &ReferencePath::new(Root::Input, steps));
        trace.is_sure |= steps.is_empty();
        let in_list = [&[Accessor::Index(item as i64)], steps].concat();
        match &map.items {
            _ if map.has_reader => self.end(trace, Source::ReaderItem(in_list)),
            Some(items) => self.trace_template(trace, &items.value, &in_list, Slot::Input),
            None => self.trace_slot(trace, &in_list, Slot::Input),
        }
        self.item = Some((map, item));
    }

    fn trace_template(
        &mut self,
        mut trace: FlowSource<'m>,
        template: &'m Template,
        steps: &[Accessor],
        root: Slot,
    ) {
        let part = match (template, steps.first()) {
            (Template::Literal(value), _) => return self.trace_literal(trace, value, steps),
            (Template::Unresolved { .. }, _) => return self.end(trace, Source::Opaque),
            (Template::Computed(computed), _) => {
                trace.is_sure |= steps.is_empty();
                return match &computed.source {
                    Computation::JsonPath(_, Argument::Path(path)) if path.query.is_empty() => {
                        self.trace_path(trace, path, steps, root)
                    }
                    Computation::JsonPath(_, call)
                        if let Some(key) = steps.first().and_then(Accessor::key)
                            && let Some(operands) = list_supplying_operands(call, key) =>
                    {
                        self.trace_merge(trace, computed, &operands, steps, root)
                    }
                    Computation::Jsonata(expression) => {
                        self.trace_expression(trace, computed, expression, steps)
                    }
                    _ => self.end(trace, Source::Computed(Derivation::new(computed, None, steps))),
                };
            }
            (_, None) => return self.end(trace, Source::Built),
            (Template::Object(_), Some(Accessor::Key(key))) => template.member(key),
            (Template::List(items), Some(index @ Accessor::Index(_))) => {
                index.position(items.len()).and_then(|position| items.get(position))
            }
            _ => return self.end(trace, Source::Mismatched),
        };
        match part {
            Some(part) => self.trace_template(trace, part, &steps[1..], root),
            // A placeholder in a key may turn out to be this one.
            None if template.members().iter().any(|(key, _)| is_placeholder_text(key)) => {
                self.end(trace, Source::Opaque)
            }
            None => self.end(trace, Source::Missing),
        }
    }

    /// Each operand but the last is the source only if it has the member.
    fn trace_merge(
        &mut self,
        trace: FlowSource<'m>,
        computed: &Computed,
        operands: &[Operand<'m>],
        steps: &[Accessor],
        root: Slot,
    ) {
        let Some((last, winners)) = operands.split_last() else {
            return self.end(trace, Source::Missing);
        };
        let has_default = matches!(last, Operand::Constant(_)) && steps.len() == 1;
        for operand in winners {
            if let Operand::Path(path) = operand {
                let mut winner = trace.clone();
                winner.conditions.push(Condition::HasMember { steps_below: steps.len() - 1 });
                winner.is_sure |= has_default;
                self.trace_path(winner, path, steps, root);
            }
        }
        match last {
            Operand::Path(path) => self.trace_path(trace, path, steps, root),
            Operand::Constant(value) => self.trace_literal(trace, value, steps),
            Operand::Other => {
                self.end(trace, Source::Computed(Derivation::new(computed, None, steps)))
            }
        }
    }

    fn trace_literal(&mut self, trace: FlowSource<'m>, value: &PartialValue, steps: &[Accessor]) {
        let found = steps.iter().try_fold(value, |parent, step| {
            let is_mismatched = step.key().is_some() == parent.is_array();
            parent.child(step).ok_or(if is_mismatched {
                Source::Mismatched
            } else {
                Source::Missing
            })
        });
        let source = found.map_or_else(|source| source, |found| Source::Literal(found.clone()));
        self.end(trace, source);
    }

    fn trace_expression(
        &mut self,
        trace: FlowSource<'m>,
        computed: &'m Computed,
        expression: &'m Expression,
        steps: &[Accessor],
    ) {
        let provided = |trace: &FlowSource<'m>, condition| {
            let mut trace = trace.clone();
            trace.conditions.push(condition);
            trace
        };
        match (expression.syntax(), steps.first()) {
            (Syntax::Literal(value), _) => self.trace_literal(trace, value, steps),
            (Syntax::Read(address), _) => {
                self.trace_read(trace.read_by(computed, steps), address.join(steps), Slot::RawInput)
            }
            (Syntax::Object(_), None) => self.end(trace, Source::Built),
            (Syntax::Object(members), Some(Accessor::Key(key))) => {
                match members.iter().find(|(name, _)| **name == **key) {
                    Some((_, member)) => {
                        self.trace_expression(trace, computed, member, &steps[1..])
                    }
                    None => self.end(trace, Source::Missing),
                }
            }
            (Syntax::Conditional { condition, then, otherwise }, _) => {
                self.trace_expression(
                    provided(&trace, Condition::Holds(condition)),
                    computed,
                    then,
                    steps,
                );
                match otherwise {
                    Some(otherwise) => self.trace_expression(trace, computed, otherwise, steps),
                    None => self.end(trace, Source::Missing),
                }
            }
            (_, Some(key @ Accessor::Key(name)))
                if let Some([base, others @ ..]) = expression.merged() =>
            {
                // An operand that is a list has the members of its items.
                let trace = trace.read_by(computed, &steps[1..]);
                for operand in others.iter().rev() {
                    let member = match operand.syntax() {
                        Syntax::Object(members) => {
                            Some(members.iter().find(|(key, _)| **key == **name))
                        }
                        _ => None,
                    };
                    match member {
                        Some(None) => {}
                        Some(Some((_, member)))
                            if matches!(
                                member.syntax(),
                                Syntax::Literal(_) | Syntax::Object(_)
                            ) =>
                        {
                            return self.trace_expression(trace, computed, operand, steps);
                        }
                        _ => self.trace_expression(
                            provided(&trace, Condition::Has(operand, key.clone())),
                            computed,
                            operand,
                            steps,
                        ),
                    }
                }
                self.trace_expression(trace, computed, base, steps);
            }
            _ => self
                .end(trace, Source::Computed(Derivation::new(computed, Some(expression), steps))),
        }
    }
}
