//! The execution input and the Task results, as documents that the search can read and change.

use super::computation::find_computation;
use super::model_values::{conform_result, insert_item_indexes};
use crate::analysis::atom::{LONGEST_LIST, is_buildable};
use crate::definition::{
    Computation, Derivation, Machine, Operation, State, StateId, list_context_fields,
};
use crate::eval::Environment;
use crate::execution::{Mocks, Origin, OriginKind, Response, RunConfig, StateError, Tracer};
use crate::value::{Accessor, Content, Integration, Language, PartialValue, keys, value};

/// An input and mocks: everything that the solver may choose.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub plan: RunConfig,
}

/// A document that a scenario supplies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum SlotDocument {
    Input,
    Context,
    Result {
        state: StateId,
        call: usize,
    },
    Error {
        state: StateId,
        call: usize,
    },
    /// The result of an operation on a supplied value.
    Derived(Operation, Box<Slot>),
}

/// A path in a [`SlotDocument`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub holder: SlotDocument,
    pub path: Vec<Accessor>,
}

impl Slot {
    /// Whether changing it changes `holder`.
    pub(super) fn is_in(&self, holder: &SlotDocument) -> bool {
        match &self.holder {
            SlotDocument::Derived(_, operand) => operand.is_in(holder),
            other => other == holder,
        }
    }
    /// Where the value with this origin can be changed. `None` if the definition or AWS fixes it.
    pub(super) fn from_origin(origin: &Origin, tracer: &mut Tracer<'_>) -> Option<Self> {
        let mut path = origin.from.as_ref().map(|from| from.steps.clone()).unwrap_or_default();
        let call = || {
            let step = &tracer.timeline.steps[origin.step?];
            Some((tracer.machine.state(&step.state)?, step.last_call()?))
        };
        let holder = match &origin.kind {
            OriginKind::Input => SlotDocument::Input,
            OriginKind::Context => {
                let is_supplied =
                    matches!(path.first()?.key()?, "Execution" | "StateMachine" | "Task")
                        && list_context_fields(origin.from.as_ref()?).next().is_some();
                return (is_supplied && path.len() == 2)
                    .then_some(Self { holder: SlotDocument::Context, path });
            }
            OriginKind::Result => {
                let (state, call) = call()?;
                let integration = state.task().map_or(Integration::OPEN, |task| task.integration);
                // JSONata maps a key over an array, so one item can supply the value.
                if let Some(shape) = integration.shape
                    && state.flow.language == Language::Jsonata
                {
                    path = insert_item_indexes(shape, &path);
                }
                let member = match &path[..] {
                    [Accessor::Key(key)] => integration.member(key),
                    _ => None,
                };
                let is_constant =
                    member.is_some_and(|member| matches!(member.content, Content::Always(_)));
                if is_constant || integration.has(&path) == Some(false) {
                    return None;
                }
                SlotDocument::Result { state: state.id, call }
            }
            OriginKind::Error if path == keys("Error") || path == keys("Cause") => {
                let (state, call) = call()?;
                SlotDocument::Error { state: state.id, call }
            }
            OriginKind::Computed(Derivation {
                operation: Some(operation), operands, rest, ..
            }) => {
                let operand =
                    tracer.trace_field_source(origin.step?, origin.field?, operands.first()?);
                let holder = SlotDocument::Derived(
                    *operation,
                    Box::new(Self::from_origin(&operand, tracer)?),
                );
                return (rest.is_empty() || *operation == Operation::ParseJson)
                    .then(|| Self { holder, path: rest.clone() });
            }
            // A path such as `list[-1].name` or `item.**.name` is treated as the move of one value.
            OriginKind::Computed(_) => {
                let (computed, rest) = find_computation(origin, tracer)?;
                let Computation::Jsonata(expression) = &computed.source else { return None };
                let selection = (expression.to_selection())
                    .filter(|path| path.filters.is_empty() && path.projection.is_none())?;
                let read = selection.source.as_address()?.join(&selection.steps).join(&rest);
                let is_plain = expression.as_address().is_some();
                let read = Some(read).filter(|read| !is_plain && is_buildable(read))?;
                return Self::from_origin(
                    &tracer.trace_field_source(origin.step?, origin.field?, &read),
                    tracer,
                );
            }
            _ => return None,
        };
        Some(Self { holder, path })
    }
}

impl Scenario {
    /// An empty input and no mocks.
    pub fn blank(given: &Environment) -> Self {
        Self { plan: RunConfig::new(PartialValue::default(), Mocks::default(), given.clone()) }
    }
    pub fn input(&self) -> PartialValue {
        self.plan.given.input.clone()
    }

    /// Returns the size of the input and the mocks as JSON text.
    pub(in crate::analysis) fn count_bytes(&self) -> usize {
        self.plan.given.input.size().bytes + self.plan.mocks.to_json().to_string().len()
    }

    /// The context fields that it needs, if any.
    pub fn context(&self) -> Option<PartialValue> {
        (self.plan.given.context.members().len() > 0).then(|| self.plan.given.context.clone())
    }

    /// Returns the current content of `holder`, or else its minimal content.
    pub(super) fn get_document(&self, machine: &Machine, holder: &SlotDocument) -> PartialValue {
        let response = |state: &StateId, call: &usize| {
            self.plan.mocks.states.get(&*machine[*state].name)?.response(*call)
        };
        match holder {
            SlotDocument::Input => self.input(),
            SlotDocument::Context => self.plan.given.context.clone(),
            SlotDocument::Result { state, call } => match response(state, call) {
                Some(Response::Return(result)) if let Some(result) = result.data() => {
                    result.clone()
                }
                _ => create_minimal_result(&machine[*state]),
            },
            SlotDocument::Error { state, call } => match response(state, call) {
                Some(Response::Throw(state_error)) => state_error.output(),
                _ => value!({}),
            },
            SlotDocument::Derived(operation, operand) => {
                let operand = self.get_value(machine, operand).unwrap_or_default();
                match operation {
                    Operation::ParseJson => {
                        operand.as_str().and_then(|text| text.parse().ok()).unwrap_or(value!({}))
                    }
                    Operation::Count => operand.as_list().map_or(0, <[PartialValue]>::len).into(),
                    Operation::Add(step) => PartialValue::Number(
                        operand.as_i64().unwrap_or_default().saturating_add(*step).into(),
                    ),
                }
            }
        }
    }

    pub(super) fn get_value(&self, machine: &Machine, slot: &Slot) -> Option<PartialValue> {
        self.get_document(machine, &slot.holder).find(&slot.path).cloned()
    }

    pub(super) fn set(&mut self, machine: &Machine, slot: &Slot, value: Option<PartialValue>) {
        let mut document = self.get_document(machine, &slot.holder);
        document.put(&slot.path, value);
        self.set_document(machine, &slot.holder, document);
    }

    pub(super) fn set_document(
        &mut self,
        machine: &Machine,
        holder: &SlotDocument,
        document: PartialValue,
    ) {
        match holder {
            SlotDocument::Input => self.plan.given.input = document,
            SlotDocument::Context => self.plan.given.context = document,
            SlotDocument::Result { state, call } => {
                self.set_response(&machine[*state], *call, Response::returning(&document))
            }
            SlotDocument::Error { state, call } => {
                self.set_response(
                    &machine[*state],
                    *call,
                    Response::Throw(StateError::new(
                        document.member("Error").and_then(PartialValue::as_str),
                        document.member("Cause").and_then(PartialValue::as_str),
                    )),
                );
            }
            SlotDocument::Derived(operation, operand) => {
                let value = match operation {
                    Operation::ParseJson => document.to_string().into(),
                    Operation::Add(step) => PartialValue::Number(
                        document.as_i64().unwrap_or_default().saturating_sub(*step).into(),
                    ),
                    Operation::Count => {
                        let mut items = self
                            .get_value(machine, operand)
                            .and_then(|list| list.as_list().map(<[PartialValue]>::to_vec))
                            .unwrap_or_default();
                        let length =
                            document.as_f64().unwrap_or_default().clamp(0.0, LONGEST_LIST as f64)
                                as usize;
                        items.resize(length, items.last().cloned().unwrap_or(value!({})));
                        PartialValue::list(items)
                    }
                };
                self.set(machine, operand, Some(value));
            }
        }
    }

    /// Sets the response to `call` of `state`. Earlier calls keep theirs, and later calls without a
    /// response get this one.
    pub(super) fn set_response(&mut self, state: &State, call: usize, response: Response) {
        let mock = self.plan.mocks.states.entry(state.name.to_string()).or_default();
        let earlier = mock
            .otherwise
            .clone()
            .unwrap_or_else(|| Response::returning(&create_minimal_result(state)));
        if call > 0 {
            mock.numbered.insert(0, (0..=call - 1, earlier));
        }
        mock.set(call, response.clone());
        mock.otherwise = Some(response);
    }
}

/// Creates the minimal result of a successful call.
pub fn create_minimal_result(state: &State) -> PartialValue {
    state.task().map_or(value!([]), |task| conform_result(state, task.integration.example()))
}
