//! Inverts expressions that the solver does not cover: derives candidate values for each path from
//! the way that an expression uses it.

mod jsonata;
mod jsonpath;
mod preimage;

pub(super) use jsonata::invert_expression;
use jsonpath::invert_argument;
pub(super) use preimage::{MAX_PREIMAGES, Preimage, Requirement, combine_preimages};

use super::constraint::{Constraint, ValueType};
use crate::definition::expression::signatures::{Signature, SignatureType};
use crate::definition::expression::{Comparator, Syntax, from_number};
use crate::definition::{Computation, Expression, timestamp};
use crate::value::{Accessor, PartialValue, ReferencePath, value};

/// What to try for each path that `expression` reads.
pub(super) fn guess_constraints(expression: &Expression) -> Vec<(ReferencePath, Vec<Constraint>)> {
    let mut guesses = Guesses {
        reads: expression.reads.iter().map(|read| (read.clone(), Vec::new())).collect(),
        numbers: list_candidate_numbers(expression),
        literals: expression.literals(),
    };
    guesses.visit(expression, None);
    for position in 0..guesses.reads.len() {
        if guesses.reads[position].1.is_empty() {
            guesses.reads[position].1 = guesses.list_constraints(None);
        }
    }
    guesses.reads
}

/// Lists preimages with which `rest` of the result of `computation` meets `requirement`.
pub(super) fn invert_computation(
    computation: &Computation,
    rest: &[Accessor],
    requirement: &Requirement,
) -> Vec<Preimage> {
    match computation {
        Computation::Jsonata(expression) => invert_expression(expression, rest, requirement),
        Computation::JsonPath(_, argument) => invert_argument(argument, rest, requirement),
        Computation::Unresolved(_) => Vec::new(),
    }
}

/// The types and values that an expression's use of its paths suggests.
struct Guesses {
    reads: Vec<(ReferencePath, Vec<Constraint>)>,
    literals: Vec<PartialValue>,
    numbers: Vec<f64>,
}

impl Guesses {
    /// `expected` is the type that the surroundings expect of `expression`.
    fn visit(&mut self, expression: &Expression, expected: Option<ValueType>) {
        match expression.syntax() {
            Syntax::Read(address) => self.add(address, self.list_constraints(expected)),
            Syntax::Arithmetic(sides) => self.visit_all(&sides[..], Some(ValueType::Number)),
            Syntax::Concatenation(sides) => self.visit_all(&sides[..], Some(ValueType::String)),
            Syntax::Logic(sides) => self.visit_all(&sides[..], Some(ValueType::Boolean)),
            Syntax::Comparison(Comparator::In, sides) => {
                self.visit(&sides[0], None);
                self.visit(&sides[1], Some(ValueType::List));
            }
            Syntax::Comparison(comparator, sides) => {
                let known = sides.iter().find_map(infer_value_type);
                self.visit_all(
                    &sides[..],
                    known.or(comparator.is_ordering().then_some(ValueType::Number)),
                );
                if comparator.is_ordering() && known.is_none_or(|own| own == ValueType::Number) {
                    self.add_extreme_numbers(sides);
                }
            }
            Syntax::Conditional { condition, then, otherwise } => {
                self.visit(condition, Some(ValueType::Boolean));
                for side in otherwise.iter().chain([then]) {
                    self.visit(side, expected);
                }
            }
            Syntax::Call(name, arguments) => self.call(name, arguments),
            Syntax::Items { list, fields } => {
                let asks = fields.iter().map(|field| {
                    Constraint::ItemField(
                        field.clone(),
                        self.list_field_values(expression, expected),
                    )
                });
                let counts = self
                    .numbers
                    .iter()
                    .filter(|count| (0.0..20.0).contains(*count))
                    .map(|count| Constraint::Count(*count));
                self.add(list, asks.chain(counts).collect());
            }
            Syntax::List(items) => self.visit_all(items, None),
            Syntax::Object(members) => {
                for (_, member) in members {
                    self.visit(member, None);
                }
            }
            Syntax::Literal(_) | Syntax::Other => {}
        }
    }

    fn visit_all(&mut self, parts: &[Expression], expected: Option<ValueType>) {
        for part in parts {
            self.visit(part, expected);
        }
    }

    /// The literals of a computation say little about its magnitude, so a path that is ordered
    /// against one also gets values beyond any likely result, including a time in milliseconds.
    fn add_extreme_numbers(&mut self, sides: &[Expression; 2]) {
        const EXTREME_NUMBERS: [f64; 3] = [-1e6, 1e6, 1e13];
        if let [Syntax::Read(address), other] | [other, Syntax::Read(address)] =
            sides.each_ref().map(Expression::syntax)
            && !matches!(other, Syntax::Read(_) | Syntax::Literal(_))
        {
            let values = EXTREME_NUMBERS.map(from_number);
            self.add(address, values.map(Constraint::Equal).into());
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) {
        let Some((first, others)) = arguments.split_first() else { return };
        self.visit_all(others, None);
        let sizes = self
            .numbers
            .iter()
            .filter(|size| (0.0..200.0).contains(*size))
            .flat_map(|size| [*size as usize, *size as usize + 1]);
        let extra: Vec<Constraint> = match name {
            "length" => sizes.map(|length| Constraint::Equal("x".repeat(length).into())).collect(),
            "sum" | "max" | "min" | "average" => self
                .numbers
                .iter()
                .flat_map(|number| [number - 1.0, *number, number + 1.0])
                .map(|number| Constraint::Sample(value!([from_number(number)])))
                .collect(),
            "keys" => sizes
                .take(8)
                .map(|size| {
                    Constraint::Sample(
                        (0..size)
                            .map(|key| (format!("key{key}"), 1))
                            .collect::<serde_json::Value>()
                            .into(),
                    )
                })
                .collect(),
            "parse" => vec![Constraint::Equal("{}".into())],
            "map" | "filter" | "single" | "reduce" | "sort" => {
                self.literals.iter().map(|literal| Constraint::Sample(value!([literal]))).collect()
            }
            _ => Vec::new(),
        };
        if let Syntax::Read(address) = first.syntax() {
            self.add(address, extra);
        }
        let expected = Signature::find(name).and_then(|signature| match signature.parameter {
            // An operand that is no path may be one number.
            SignatureType::Numbers if first.as_address().is_none() => Some(ValueType::Number),
            parameter => to_value_type(parameter),
        });
        self.visit(first, expected);
    }

    fn add(&mut self, address: &ReferencePath, asks: Vec<Constraint>) {
        if let Some((_, known)) = self.reads.iter_mut().find(|(read, _)| read == address) {
            known.extend(asks);
        }
    }

    fn list_constraints(&self, expected: Option<ValueType>) -> Vec<Constraint> {
        let numbers = self.numbers.iter().copied();
        let strings = self.literals.iter().filter(|literal| literal.is_string()).cloned();
        let mut asks: Vec<Constraint> = match expected {
            Some(ValueType::Number) => {
                numbers.map(|number| Constraint::Equal(from_number(number))).collect()
            }
            Some(ValueType::Numeral) => numbers.map(Constraint::Numeral).collect(),
            Some(ValueType::List) => numbers
                .filter(|count| *count < 200.0)
                .map(Constraint::Count)
                .chain(strings.map(Constraint::Member))
                .collect(),
            Some(ValueType::Timestamp) => {
                let written = self
                    .literals
                    .iter()
                    .filter_map(PartialValue::as_str)
                    .filter(|text| timestamp::parse(text).is_some());
                written
                    .chain(["2001-01-01T00:00:00Z", "2101-01-01T00:00:00Z"])
                    .map(|time| Constraint::Time(time.to_owned()))
                    .collect()
            }
            Some(ValueType::String) => {
                let joined: String =
                    self.literals.iter().filter_map(PartialValue::as_str).collect();
                strings.chain([joined.into()]).map(Constraint::Equal).collect()
            }
            Some(ValueType::Boolean) => vec![Constraint::Truthiness],
            Some(ValueType::Null | ValueType::Object) => Vec::new(),
            None => self.literals.iter().cloned().map(Constraint::Equal).collect(),
        };
        asks.extend(expected.map(Constraint::Type));
        asks
    }

    /// The path's own literals tell most about the fields of its items.
    fn list_field_values(
        &self,
        path: &Expression,
        expected: Option<ValueType>,
    ) -> Vec<PartialValue> {
        let own = path.literals();
        let mut values = Vec::new();
        for literal in if own.is_empty() { &self.literals } else { &own } {
            values.extend(match literal {
                PartialValue::Bool(flag) => {
                    [PartialValue::Bool(!flag), literal.clone(), literal.clone()]
                }
                PartialValue::Number(number) => [1.0, 0.0, -1.0]
                    .map(|step| from_number(number.as_f64().unwrap_or_default() + step)),
                _ => ["other".into(), literal.clone(), literal.clone()],
            });
        }
        if expected == Some(ValueType::Number) {
            values.splice(0..0, [value!(1), value!(0), value!(1000)]);
        } else if values.is_empty() {
            values.extend([value!(true), value!(false)]);
        }
        values.dedup();
        values
    }
}

/// The expression's numbers, and what arithmetic may make of any two of them.
fn list_candidate_numbers(expression: &Expression) -> Vec<f64> {
    const COMBINED: usize = 4;
    let mut numbers: Vec<f64> =
        expression.literals().iter().filter_map(PartialValue::as_f64).collect();
    let written = numbers[..numbers.len().min(COMBINED)].to_vec();
    for (position, left) in written.iter().enumerate() {
        for right in &written[..position] {
            numbers.extend([
                left * right,
                left / right,
                right / left,
                left - right,
                right - left,
                left + right,
            ]);
        }
    }
    numbers.retain(|number| number.is_finite());
    numbers.extend([0.0, 1.0]);
    numbers
}

fn infer_value_type(expression: &Expression) -> Option<ValueType> {
    match expression.syntax() {
        Syntax::Literal(value) => Some(ValueType::from_value(value)),
        Syntax::List(_) => Some(ValueType::List),
        Syntax::Object(_) => Some(ValueType::Object),
        Syntax::Arithmetic(_) => Some(ValueType::Number),
        Syntax::Concatenation(_) => Some(ValueType::String),
        Syntax::Call(name, _) => to_value_type(Signature::find(name)?.result)
            .filter(|result| matches!(result, ValueType::Number | ValueType::Timestamp)),
        _ => None,
    }
}

fn to_value_type(signature_type: SignatureType) -> Option<ValueType> {
    Some(match signature_type {
        SignatureType::Any => return None,
        SignatureType::Boolean => ValueType::Boolean,
        SignatureType::Number => ValueType::Number,
        SignatureType::Numeral => ValueType::Numeral,
        SignatureType::Text => ValueType::String,
        SignatureType::Timestamp => ValueType::Timestamp,
        SignatureType::Array | SignatureType::Numbers => ValueType::List,
        SignatureType::Object => ValueType::Object,
    })
}
