//! The symbolic interpreter of the lowered data flow: the terms that one visit to a state computes,
//! and the conditions under which it does not fail.

use super::preconditions::Precondition;
use super::terms::{ABSENT, TermId, Terms};
use crate::definition::{
    DataFlow, Filter, OperationKind, Path, Query, Setting, SettingKind, Slot, Template,
    is_always_provided, list_context_fields,
};
use crate::source::{Node, Span};
use crate::value::{Accessor, Language, ReferencePath, Root, keys};

/// What one version of a state is entered with.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Frame {
    pub input: TermId,
    pub variables: TermId,
}

/// One visit to one version of a state.
pub(super) struct Visit {
    pub frame: Frame,
    /// The context object and the random values, which both versions share.
    pub context: TermId,
    pub clock: TermId,
    /// The text of the state, on which every value that holds a placeholder depends.
    pub text: TermId,
    /// The spans of the scalars that hold an adjustable placeholder.
    pub adjustable_spans: Vec<Span>,
    pub literal_count: usize,
    pub slots: [TermId; Slot::COUNT],
    /// In evaluation order.
    pub preconditions: Vec<Precondition>,
}

impl Visit {
    pub(super) fn new(frame: Frame, node: &Node, [context, clock, text]: [TermId; 3]) -> Self {
        let mut adjustable_spans = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            adjustable_spans.extend(node.is_adjustable().then_some(node.span));
            pending.extend(node.children());
        }
        let slots = [frame.input; Slot::COUNT];
        let (literal_count, preconditions) = Default::default();
        Self { frame, context, clock, text, adjustable_spans, literal_count, slots, preconditions }
    }

    /// Applies `InputPath` and the arguments.
    pub(super) fn enter(&mut self, flow: &DataFlow, terms: &mut Terms) {
        self.compute_slot(flow, Slot::Input, terms);
        self.compute_slot(flow, Slot::Arguments, terms);
    }

    /// Applies the fields that follow the state's work.
    pub(super) fn leave(&mut self, flow: &DataFlow, result: TermId, terms: &mut Terms) -> Frame {
        self.slots[Slot::Result as usize] = result;
        flow.list_exit_slots().iter().for_each(|slot| self.compute_slot(flow, *slot, terms));
        let (assigned, variables) = (self.read_slot(flow, Slot::Assigned), self.frame.variables);
        let variables = match &flow.assign {
            None => variables,
            Some(Template::Object(_)) => {
                let members: Vec<(&str, TermId)> = (flow.assigned())
                    .map(|name| (name, terms.select(assigned, &[Accessor::Key(name.into())])))
                    .collect();
                terms.insert_members(variables, &members)
            }
            Some(_) => terms.apply("assign", &[variables, assigned]),
        };
        Frame { input: self.read_slot(flow, Slot::Output), variables }
    }

    pub(super) fn read_slot(&self, flow: &DataFlow, slot: Slot) -> TermId {
        self.slots[flow.resolve_slot(slot) as usize]
    }

    pub(super) fn compute_setting(
        &mut self,
        setting: &Setting,
        flow: &DataFlow,
        terms: &mut Terms,
    ) -> TermId {
        let operand = self.read_slot(flow, flow.get_operand(setting.field));
        let start = self.preconditions.len();
        let value = self.fill_template(&setting.value, operand, terms);
        let is_valid = match (setting.kind, &setting.value) {
            (SettingKind::Any, _) | (SettingKind::List, Template::List(_)) => true,
            (SettingKind::Count, Template::Literal(value)) => value.as_i64() >= Some(0),
            (SettingKind::Text, Template::Literal(value)) => value.is_string(),
            _ => false,
        };
        // An absent `ItemsPath` has an error name of its own.
        if setting.kind == SettingKind::List && flow.language == Language::JsonPath {
            self.preconditions.truncate(start);
        }
        if !is_valid {
            let function = format!("validate {:?} {:?}", setting.kind, flow.language);
            self.apply_fallible(&function, &[value], terms);
        }
        value
    }

    pub(super) fn apply_fallible(
        &mut self,
        function: &str,
        operands: &[TermId],
        terms: &mut Terms,
    ) -> TermId {
        let value = terms.apply(function, operands);
        self.preconditions.push(Precondition::Succeeds(value));
        value
    }

    /// The value of a field that may read anything: it has a placeholder or an unsupported query.
    pub(super) fn apply_opaque(&mut self, name: &str, input: TermId, terms: &mut Terms) -> TermId {
        let result = self.slots[Slot::Result as usize];
        let Self { frame, context, clock, text, .. } = *self;
        let operands = [input, frame.input, frame.variables, result, context, clock, text];
        self.apply_fallible(name, &operands, terms)
    }

    fn compute_slot(&mut self, flow: &DataFlow, slot: Slot, terms: &mut Terms) {
        let Some(operation) = flow.find_operation(slot) else { return };
        let operand = self.read_slot(flow, operation.operand);
        self.slots[slot as usize] = match operation.kind {
            OperationKind::Fill(template) => self.fill_template(template, operand, terms),
            OperationKind::Select(Filter::Discard) => terms.insert_members(ABSENT, &[]),
            OperationKind::Select(Filter::Path(path)) => self.select_path(path, operand, terms),
            OperationKind::Insert(Filter::Discard) => self.frame.input,
            OperationKind::Insert(Filter::Path(path)) => {
                self.insert_value(self.frame.input, &path.address.steps, operand, terms)
            }
            _ => self.apply_opaque(&operation.field.to_string(), operand, terms),
        };
    }

    fn insert_value(
        &mut self,
        base: TermId,
        steps: &[Accessor],
        value: TermId,
        terms: &mut Terms,
    ) -> TermId {
        match steps {
            [] => value,
            [Accessor::Key(key), remaining @ ..] => {
                if !terms.is_object(base) {
                    self.preconditions.push(Precondition::Insertable(terms.get_rest(base)));
                }
                let member = terms.select(base, &steps[..1]);
                let member = self.insert_value(member, remaining, value, terms);
                terms.insert_members(base, &[(key, member)])
            }
            _ => self.apply_fallible(&format!("insert {steps:?}"), &[base, value], terms),
        }
    }

    /// The value at `address`, where `input` is `$` or `$states.input`.
    pub(super) fn read_path(
        &self,
        address: &ReferencePath,
        language: Language,
        input: TermId,
        terms: &mut Terms,
    ) -> TermId {
        let root = match address.root {
            Root::Input => input,
            Root::Variables => self.frame.variables,
            Root::Result | Root::Error => self.slots[Slot::Result as usize],
            Root::Context => return self.read_context(address, language, terms),
        };
        match language {
            Language::JsonPath => terms.select(root, &address.steps),
            Language::Jsonata => terms.project(root, &address.steps),
        }
    }

    fn read_context(
        &self,
        address: &ReferencePath,
        language: Language,
        terms: &mut Terms,
    ) -> TermId {
        let is_time = ["State.EnteredTime", "Execution.StartTime", "Execution.RedriveTime"]
            .iter()
            .any(|field| address.may_overlap(&ReferencePath::new(Root::Context, &keys(field))));
        let operands = [self.context, if is_time { self.clock } else { ABSENT }];
        let is_provided = address.steps.len() <= 2
            && list_context_fields(address).any(|(group, field, _)| {
                is_always_provided(group, field) && field != "RedriveCount"
            });
        match is_provided {
            true => terms.apply(&address.written(Language::JsonPath), &operands),
            false => terms.apply_partial(&address.written(language), &operands),
        }
    }

    pub(super) fn select_path(&mut self, path: &Path, input: TermId, terms: &mut Terms) -> TermId {
        if has_unsupported_query(path) {
            return self.apply_opaque(&path.text, input, terms);
        }
        let start = self.read_path(&path.address, Language::JsonPath, input, terms);
        if !path.query.is_empty() {
            return self.apply_fallible(&format!("{:?}", path.query), &[start], terms);
        }
        self.preconditions.push(Precondition::Present(start));
        start
    }
}

/// Such a query has no syntax tree, and can read values outside `path.address`.
pub(super) fn has_unsupported_query(path: &Path) -> bool {
    path.query.iter().any(|query| matches!(query, Query::Unsupported(_)))
}
