//! Detects the tests of a Choice that nearly had the opposite result.

use std::cmp::Ordering;

use super::missing_path::{PathHint, diagnose_missing_in_expression, diagnose_missing_operand};
use super::operands::{
    Coercion, find_compared_operands, find_path_argument, find_undefined_operand,
};
use super::similarity::{
    Conversion, PatternHint, StringDifference, compare_strings, find_conversion, find_pattern_hint,
};
use crate::definition::expression::{Comparator, from_number};
use crate::definition::{
    Check, DataTest, Domain, Part, Path, Pattern, Relation, RuleNodeKind, TypeTest,
};
use crate::eval::{
    ConditionResult, ConditionTrace, EvalError, Failure, Side, Trace, belongs_to, order,
};
use crate::value::{PartialValue, ReferencePath};

/// The small difference that decided a test.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NearMiss {
    Path(PathHint),
    String(StringDifference),
    Pattern(PatternHint),
    Literal(LiteralMisuse),
    Coercion(Coercion),
    /// The value has another type than the test expects.
    Type,
    /// The value equals the bound of a strict inequality.
    Boundary,
}

/// A string literal that was meant for another operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LiteralMisuse {
    Path(ReferencePath),
    /// `holds` is the result of the corresponding numeric operator.
    Number {
        number: PartialValue,
        holds: bool,
    },
    Null,
    Pattern,
}

pub fn find_near_miss(trace: &Trace, test: usize) -> Option<NearMiss> {
    let condition = trace.facts.get(test)?;
    let node = &trace.choice.tests[test];
    match (&node.kind, &condition.answer) {
        (_, ConditionResult::Stop(EvalError::Unknown(_))) => None,
        (RuleNodeKind::Data(test), result) => find_in_data_test(trace, test, result),
        (RuleNodeKind::Jsonata(part), _) if node.connective().is_none() => {
            find_in_expression(trace, part, condition).or_else(|| {
                part.operands.iter().chain([&part.expression]).find_map(|operand| {
                    find_path_argument(operand, &trace.effective_environment)?
                        .2
                        .map(NearMiss::Coercion)
                })
            })
        }
        _ => None,
    }
}

/// Lists the near misses among the first evaluated tests of `trace`.
pub fn list_near_misses(trace: &Trace) -> impl Iterator<Item = usize> {
    const MAX_TESTS: usize = 200;
    let tests = trace.steps.iter().copied().take(MAX_TESTS);
    tests.filter(|&test| find_near_miss(trace, test).is_some())
}

fn find_in_data_test(trace: &Trace, test: &DataTest, result: &ConditionResult) -> Option<NearMiss> {
    let read = |path: &Path| trace.effective_environment.lookup(&path.address).value();
    let find_hint = |side| diagnose_missing_operand(trace, test, side)?.hint.map(NearMiss::Path);
    let left = match (result, read(&test.variable)) {
        (ConditionResult::Stop(EvalError::Fails(Failure::Missing(side))), _) => {
            return find_hint(*side);
        }
        (_, None) => return find_hint(Side::Left),
        (ConditionResult::Stop(_), _) => return None,
        (_, Some(left)) => left,
    };
    let right = test.other_path().and_then(read).unwrap_or(&PartialValue::Null);
    match &test.check {
        Check::Is(asked, expected) => {
            find_type_test_conversion(left, *asked, *expected).map(|_| NearMiss::Type)
        }
        Check::Matches(pattern) => {
            let text = left.as_str().filter(|_| *result == ConditionResult::False)?;
            find_pattern_hint(text, pattern).map(NearMiss::Pattern)
        }
        Check::Literal(domain, relation, literal) => find_literal_misuse(test, left, result)
            .map(NearMiss::Literal)
            .or_else(|| find_in_comparison(left, literal, *domain, *relation)),
        // AWS reads a non-number on the right as 0.
        Check::Path(Domain::Numeric, relation, _) if !right.is_number() => {
            find_in_comparison(left, &0.into(), Domain::Numeric, *relation)
        }
        Check::Path(domain, relation, _) => find_in_comparison(left, right, *domain, *relation),
    }
}

fn find_in_expression(trace: &Trace, part: &Part, condition: &ConditionTrace) -> Option<NearMiss> {
    if let ConditionResult::Stop(EvalError::Fails(failure)) = &condition.answer
        && *failure != Failure::Undefined
    {
        return None;
    }
    if let Some(operand) = find_undefined_operand(part, condition) {
        return diagnose_missing_in_expression(trace, operand)?.hint.map(NearMiss::Path);
    }
    let operands = find_compared_operands(part, condition)?;
    let (left, right) = (operands.left.1, operands.right.1);
    match operands.comparator {
        Comparator::In if condition.answer == ConditionResult::True => None,
        Comparator::In => find_similar_item(left, right).map(|(_, near_miss)| near_miss),
        _ => find_in_comparison(left, right, operands.domain?, operands.relation),
    }
}

fn find_in_comparison(
    left: &PartialValue,
    right: &PartialValue,
    domain: Domain,
    relation: Relation,
) -> Option<NearMiss> {
    match (order(domain, left, right), relation) {
        (None, _) => (!belongs_to(domain, left)).then_some(NearMiss::Type),
        (Some(Ordering::Equal), Relation::LessThan | Relation::GreaterThan) => {
            Some(NearMiss::Boundary)
        }
        (Some(Ordering::Less | Ordering::Greater), Relation::Equals)
            if domain == Domain::String =>
        {
            compare_strings(left.as_str()?, right.as_str()?).map(NearMiss::String)
        }
        _ => None,
    }
}

/// Returns the first of `items` that nearly equals `value`, which is not among them.
pub fn find_similar_item<'i>(
    value: &PartialValue,
    items: &'i PartialValue,
) -> Option<(&'i PartialValue, NearMiss)> {
    items.as_list().unwrap_or(std::slice::from_ref(items)).iter().find_map(|item| {
        let near_miss = match value.as_str().zip(item.as_str()) {
            Some((actual, expected)) => NearMiss::String(compare_strings(actual, expected)?),
            None => {
                find_conversion(value, |converted| converted == item).map(|_| NearMiss::Type)?
            }
        };
        Some((item, near_miss))
    })
}

/// Returns the conversion with which the string `value` would pass a type test that it fails.
pub fn find_type_test_conversion(
    value: &PartialValue,
    asked: TypeTest,
    expected: bool,
) -> Option<(Conversion, PartialValue)> {
    let passes = |converted: &PartialValue| match asked {
        TypeTest::Of(domain) => belongs_to(domain, converted),
        TypeTest::Null => converted.is_null(),
        TypeTest::Present => false,
    };
    (expected && value.is_string()).then(|| find_conversion(value, passes))?
}

/// Returns `None` unless `test` is false on `left` and its literal suits another operator.
pub fn find_literal_misuse(
    test: &DataTest,
    left: &PartialValue,
    result: &ConditionResult,
) -> Option<LiteralMisuse> {
    let Check::Literal(domain, relation, literal) = &test.check else { return None };
    let text = literal.as_str().filter(|_| *result == ConditionResult::False)?;
    if let Some(path) = Path::parse_reference(text).ok().filter(|_| text.len() > 1) {
        return Some(LiteralMisuse::Path(path.address));
    }
    if let (Domain::String, Some(actual), Ok(number)) = (domain, left.as_f64(), text.parse::<f64>())
        && number.is_finite()
    {
        let holds = actual.partial_cmp(&number).is_some_and(|order| relation.holds(order));
        return Some(LiteralMisuse::Number { number: from_number(number), holds });
    }
    if left.is_null() && text == "null" {
        return Some(LiteralMisuse::Null);
    }
    let is_equality = (*domain, *relation) == (Domain::String, Relation::Equals);
    (is_equality && Pattern::new(text).check(left.as_str()?).is_ok())
        .then_some(LiteralMisuse::Pattern)
}
