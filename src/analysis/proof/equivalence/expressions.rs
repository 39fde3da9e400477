//! Translates templates, intrinsic functions, JSONata expressions and Choice tests to terms.

use super::preconditions::Precondition;
use super::terms::{ABSENT, TermId, Terms};
use super::transfer::{Visit, has_unsupported_query};
use crate::definition::expression::Syntax;
use crate::definition::{
    Argument, Check, Computation, Computed, Expression, RuleNode, RuleNodeKind, Slot, Template,
};
use crate::value::{Accessor, Language, keys};

impl Visit {
    /// A term that determines the result of `test`, including whether it fails.
    pub(super) fn evaluate_test(
        &mut self,
        test: &RuleNode,
        input: TermId,
        terms: &mut Terms,
    ) -> TermId {
        let start = self.preconditions.len();
        let value = match &test.kind {
            _ if has_open_test_placeholder(test) => self.apply_opaque("test", input, terms),
            RuleNodeKind::Jsonata(part) => self.evaluate_expression(&part.expression, input, terms),
            RuleNodeKind::Data(data_test) => {
                let operands: Vec<TermId> = (data_test.paths())
                    .map(|path| self.read_path(&path.address, Language::JsonPath, input, terms))
                    .collect();
                let operator = match &data_test.check {
                    Check::Path(domain, relation, _) => format!("{domain:?} {relation:?}"),
                    Check::Literal(domain, relation, it) => format!("{domain:?} {relation:?} {it}"),
                    check => format!("{check:?}"),
                };
                terms.apply(&operator, &operands)
            }
            _ => terms.apply(&test.to_string(), &[]),
        };
        self.preconditions.truncate(start);
        terms.apply(&format!("test that ends at {}", test.end), &[value])
    }

    pub(super) fn fill_template(
        &mut self,
        template: &Template,
        input: TermId,
        terms: &mut Terms,
    ) -> TermId {
        match template {
            Template::Literal(value) if self.adjustable_spans.is_empty() => {
                terms.create_literal(value.to_string())
            }
            Template::Literal(value) => {
                self.literal_count += 1;
                terms.apply(&format!("literal {} is {value}", self.literal_count), &[self.text])
            }
            Template::Unresolved { name, written } => {
                terms.apply(&format!("placeholder {name} in {written}"), &[])
            }
            Template::List(items) => {
                let items = items.iter().map(|it| self.fill_template(it, input, terms)).collect();
                terms.create_list(items)
            }
            Template::Object(members) => {
                let members: Vec<_> = (members.iter())
                    .map(|(key, member)| (&**key, self.fill_template(member, input, terms)))
                    .collect();
                terms.insert_members(ABSENT, &members)
            }
            Template::Computed(computed) => self.compute_value(computed, input, terms),
        }
    }

    fn compute_value(&mut self, computed: &Computed, input: TermId, terms: &mut Terms) -> TermId {
        let is_fixed = !self.adjustable_spans.contains(&computed.span);
        match &computed.source {
            Computation::JsonPath(text, argument) if contains_unsupported_query(argument) => {
                self.apply_opaque(&format!("{text} in {}", computed.field), input, terms)
            }
            // Each call draws its own random value, so equal calls are not equal terms.
            source if is_fixed && source.uses_chance() => {
                let mut operands = match source {
                    Computation::Jsonata(expression) => {
                        self.list_operands(expression, input, terms)
                    }
                    _ => (source.reads().iter())
                        .map(|read| self.read_path(read, Language::JsonPath, input, terms))
                        .collect(),
                };
                let is_total = matches!(source.text().trim(), "States.UUID()" | "$uuid()");
                operands.push(self.context);
                let function = format!("{} in {}", source.text(), computed.field);
                match is_total {
                    true => terms.apply(&function, &operands),
                    false => self.apply_fallible(&function, &operands, terms),
                }
            }
            Computation::JsonPath(text, _)
                if is_fixed && let Some(array) = computed.indexed_array() =>
            {
                let array = self.read_path(&array, Language::JsonPath, input, terms);
                self.apply_fallible(text, &[array], terms)
            }
            Computation::JsonPath(_, argument) if is_fixed => {
                self.compute_argument(argument, input, terms)
            }
            Computation::Jsonata(expression) if is_fixed => {
                let value = self.evaluate_expression(expression, input, terms);
                self.preconditions.push(Precondition::Defined(value));
                value
            }
            _ => self.apply_opaque(&computed.field, input, terms),
        }
    }

    fn compute_argument(
        &mut self,
        argument: &Argument,
        input: TermId,
        terms: &mut Terms,
    ) -> TermId {
        let (name, arguments) = match argument {
            Argument::Path(path) => return self.select_path(path, input, terms),
            Argument::Call(name, arguments) => (*name, arguments),
            Argument::Literal(value) => return terms.create_literal(value.to_string()),
            Argument::Text(pieces) => return terms.apply(&format!("{pieces:?}"), &[]),
            Argument::MalformedTemplate => return self.apply_fallible("malformed", &[], terms),
        };
        let operands: Vec<TermId> = arguments
            .iter()
            .map(|argument| self.compute_argument(argument, input, terms))
            .collect();
        let value = terms.apply(name, &operands);
        self.preconditions.push(Precondition::Accepts(match (name, &arguments[..]) {
            ("Array", _) => return value,
            // The text around the `{}` cannot make the call fail.
            ("Format", [Argument::Text(pieces), ..]) => {
                terms.apply(&format!("Format {}", pieces.len()), &operands[1..])
            }
            _ => value,
        }));
        value
    }

    /// Everything that the value of `expression` depends on, except random values.
    fn list_operands(
        &self,
        expression: &Expression,
        input: TermId,
        terms: &mut Terms,
    ) -> Vec<TermId> {
        let mut operands: Vec<TermId> = (expression.reads.iter())
            .map(|read| self.read_path(read, Language::Jsonata, input, terms))
            .collect();
        // A variable shadows the function of the same name.
        for function in &expression.needs.functions {
            operands.push(terms.select(self.frame.variables, &keys(function)));
        }
        // `$toMillis` takes the date from the clock if its picture string has none.
        let reads_clock =
            expression.needs.uses_time() || expression.needs.functions.contains("toMillis");
        operands.extend(reads_clock.then_some(self.clock));
        if expression.reads_all_of_states() {
            operands.push(self.slots[Slot::Result as usize]);
        }
        operands
    }

    fn evaluate_expression(
        &mut self,
        expression: &Expression,
        input: TermId,
        terms: &mut Terms,
    ) -> TermId {
        match expression.syntax() {
            Syntax::Literal(value) => terms.create_literal(value.to_string()),
            Syntax::Read(address) => self.read_path(address, Language::Jsonata, input, terms),
            Syntax::Object(_) => self.merge_constructor(ABSENT, expression, input, terms),
            Syntax::Comparison(comparator, sides) => {
                let sides = sides.each_ref().map(|it| self.evaluate_expression(it, input, terms));
                let value = terms.apply_partial(comparator.symbol(), &sides);
                self.preconditions.push(Precondition::Evaluates(value));
                value
            }
            _ if let Some([base, constructor]) = expression.merged()
                && matches!(base.syntax(), Syntax::Read(_))
                && matches!(constructor.syntax(), Syntax::Object(_))
                && terms.select(self.frame.variables, &keys("merge")) == ABSENT =>
            {
                let mut base = self.evaluate_expression(base, input, terms);
                if !terms.is_object(base) {
                    base = terms.apply("$merge", &[base]);
                    self.preconditions.push(Precondition::Evaluates(base));
                }
                self.merge_constructor(base, constructor, input, terms)
            }
            _ => {
                let operands = self.list_operands(expression, input, terms);
                // A part of an expression has no text of its own, so its syntax tree names it.
                let value =
                    terms.apply_partial(&serde_json::json!(expression)[1].to_string(), &operands);
                self.preconditions.push(Precondition::Evaluates(value));
                value
            }
        }
    }

    /// The object `base` with the members of `constructor` that are not undefined.
    fn merge_constructor(
        &mut self,
        base: TermId,
        constructor: &Expression,
        input: TermId,
        terms: &mut Terms,
    ) -> TermId {
        let mut members = Vec::new();
        if let Syntax::Object(expressions) = constructor.syntax() {
            for (key, expression) in expressions {
                let mut value = self.evaluate_expression(expression, input, terms);
                let fallback = terms.select(base, &[Accessor::Key((**key).into())]);
                if !terms.is_present(value) && fallback != ABSENT {
                    value = terms.apply_partial("coalesce", &[value, fallback]);
                }
                members.push((&**key, value));
            }
        }
        terms.insert_members(base, &members)
    }
}

pub(super) fn has_open_test_placeholder(test: &RuleNode) -> bool {
    test.unresolved_placeholder().is_some() || test.adjustable_placeholder().is_some()
}

fn contains_unsupported_query(argument: &Argument) -> bool {
    match argument {
        Argument::Path(path) => has_unsupported_query(path),
        Argument::Call(_, arguments) => arguments.iter().any(contains_unsupported_query),
        _ => false,
    }
}
