//! The operands of a traced JSONata condition.

use crate::definition::expression::{Comparator, Syntax};
use crate::definition::{Domain, Expression, Part, Relation};
use crate::eval::{ConditionTrace, Environment, ExpressionResult};
use crate::value::{PartialValue, ReferencePath, value};

/// A JSONata comparison of two values. Except for `in`, a literal operand is on the right.
pub struct ComparedOperands<'o> {
    pub comparator: Comparator,
    pub left: (&'o Expression, &'o PartialValue),
    pub right: (&'o Expression, &'o PartialValue),
    pub relation: Relation,
    /// The type of the right operand, if it is a string, a number or a boolean.
    pub domain: Option<Domain>,
}

/// A JSONata operation whose result on the value at a path is commonly misjudged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coercion {
    /// `$count` of a value that is not an array is 1.
    CountOfNonArray,
    /// A value that is present but empty casts to false.
    EmptyToFalse,
}

pub fn is_literal(expression: &Expression) -> bool {
    expression.reads.is_empty() && expression.needs.functions.is_empty()
}

/// Returns whether `value` is 0 or an empty string, array or object.
pub fn is_empty_value(value: &PartialValue) -> bool {
    value.as_f64() == Some(0.0) || value == "" || *value == value!([]) || *value == value!({})
}

/// Lists the operands of `part` that are not literals, with their results.
pub fn list_variable_operands<'p>(
    part: &'p Part,
    trace: &'p ConditionTrace,
) -> impl Iterator<Item = (&'p Expression, &'p ExpressionResult)> {
    let operands = match part.operands.as_slice() {
        [] => std::slice::from_ref(&part.expression),
        operands => operands,
    };
    operands.iter().zip(&trace.operands).filter(|(operand, _)| !is_literal(operand))
}

pub fn find_undefined_operand<'p>(
    part: &'p Part,
    trace: &'p ConditionTrace,
) -> Option<&'p Expression> {
    list_variable_operands(part, trace)
        .find_map(|(operand, result)| (*result == ExpressionResult::Nothing).then_some(operand))
}

/// Returns `None` unless `part` is a comparison and both of its operands have values.
pub fn find_compared_operands<'o>(
    part: &'o Part,
    trace: &'o ConditionTrace,
) -> Option<ComparedOperands<'o>> {
    let (
        &Syntax::Comparison(comparator, _),
        [first, second],
        [ExpressionResult::Value(first_value, _), ExpressionResult::Value(second_value, _)],
    ) = (part.expression.syntax(), part.operands.as_slice(), &*trace.operands)
    else {
        return None;
    };
    let is_flipped = comparator != Comparator::In && is_literal(first) && !is_literal(second);
    let (mut left, mut right) = ((first, first_value), (second, second_value));
    if is_flipped {
        std::mem::swap(&mut left, &mut right);
    }
    let relation = match (comparator, is_flipped) {
        (Comparator::Less, false) | (Comparator::Greater, true) => Relation::LessThan,
        (Comparator::Less | Comparator::Greater, _) => Relation::GreaterThan,
        (Comparator::LessOrEqual, false) | (Comparator::GreaterOrEqual, true) => {
            Relation::LessThanEquals
        }
        (Comparator::LessOrEqual | Comparator::GreaterOrEqual, _) => Relation::GreaterThanEquals,
        _ => Relation::Equals,
    };
    let domain = match right.1 {
        PartialValue::String(_) => Some(Domain::String),
        PartialValue::Number(_) => Some(Domain::Numeric),
        PartialValue::Bool(_) => Some(Domain::Boolean),
        _ => None,
    };
    Some(ComparedOperands { comparator, left, right, relation, domain })
}

/// If `operand` passes a path to a function or uses it as a condition, returns that path, its
/// value and the coercion that applies. Predicates, which are explained by their result, are skipped.
pub fn find_path_argument<'e>(
    operand: &Expression,
    environment: &'e Environment,
) -> Option<(ReferencePath, &'e PartialValue, Option<Coercion>)> {
    let (function, argument): (&str, &Expression) = match operand.syntax() {
        Syntax::Call(name, arguments) => (name, arguments.first()?),
        Syntax::Conditional { condition, .. } => ("boolean", condition),
        _ => return None,
    };
    let path = argument.as_address()?;
    let value = environment.lookup(&path).value()?;
    let coercion = match function {
        "boolean" if is_empty_value(value) => Some(Coercion::EmptyToFalse),
        "boolean" | "exists" | "contains" | "not" => return None,
        "count" if !value.is_array() => Some(Coercion::CountOfNonArray),
        _ => None,
    };
    Some((path, value, coercion))
}
