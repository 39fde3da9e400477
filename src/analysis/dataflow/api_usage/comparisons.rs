//! Comparisons with a literal that the modelled value never equals.

use super::sources::{ResultSource, find_all_sources};
use crate::analysis::types::{Kinds, TypeInference};
use crate::definition::expression::{Comparator, Syntax};
use crate::definition::{
    Check, Choice, Domain, Expression, Machine, Relation, RuleNode, RuleNodeKind,
};
use crate::value::api_model::{Shape, ShapeKind};
use crate::value::{Language, PartialValue, ReferencePath};

/// A path that the rules of a Choice read, and that holds a modelled value on each route.
pub(super) struct TestedValue<'m> {
    pub choice: &'m Choice,
    pub address: &'m ReferencePath,
    pub sources: Vec<ResultSource>,
    /// The kinds that type inference allows.
    kinds: Kinds,
    comparisons: Vec<LiteralComparison<'m>>,
}

#[derive(Clone, Copy)]
struct LiteralComparison<'m> {
    test: usize,
    literal: &'m PartialValue,
    is_equality: bool,
}

/// A test whose literal disagrees with the model of each source of the value.
pub struct ComparisonMismatch<'m> {
    pub choice: &'m Choice,
    pub test: usize,
    pub address: &'m ReferencePath,
    pub literal: &'m PartialValue,
    pub source: ResultSource,
    pub shape: Shape,
    pub kind: MismatchKind,
}

/// How the literal disagrees with the model.
pub enum MismatchKind {
    Type,
    Enum {
        /// The enum values that no test of this Choice names.
        untested_values: Vec<&'static str>,
        /// Whether a rule with the same target tests a value of the enum.
        has_valid_sibling: bool,
    },
}

impl<'m> TestedValue<'m> {
    pub(super) fn list(machine: &Machine, types: &TypeInference, choice: &'m Choice) -> Vec<Self> {
        // Only the first test has an environment that no other test has narrowed.
        let Some(environment) = types.get_test_environment(choice.id, 0) else { return Vec::new() };
        let create_value = |address| {
            let value = environment.get_path_type(address);
            let sources = find_all_sources(machine, &value)?;
            let mut comparisons = Vec::new();
            for (test, node) in
                choice.tests.iter().enumerate().filter(|(_, node)| node.placeholders.is_empty())
            {
                if let Some((literals, is_equality)) = find_literals(node, address) {
                    comparisons.extend(literals.into_iter().map(|literal| LiteralComparison {
                        test,
                        literal,
                        is_equality,
                    }));
                }
            }
            Some(Self { choice, address, sources, kinds: value.kinds(), comparisons })
        };
        choice.rule_reads().into_iter().filter_map(create_value).collect()
    }

    /// Iterates over the strings that the value is tested for equality with.
    pub(super) fn list_tested_strings(&self) -> impl Iterator<Item = &'m str> {
        let equalities = self.comparisons.iter().filter(|comparison| comparison.is_equality);
        equalities.filter_map(|comparison| comparison.literal.as_str())
    }

    pub(super) fn find_mismatches(&self) -> Vec<ComparisonMismatch<'m>> {
        let Self { choice, address, .. } = *self;
        let resolve = |source| Some((source, ResultSource::resolve(source).ok()?));
        let shapes: Vec<_> = self.sources.iter().filter_map(resolve).collect();
        let Some(&(source, shape)) = shapes.first() else {
            return Vec::new();
        };
        let has_type = |literal| {
            shapes.iter().any(|(source, shape)| has_type(*shape, literal, source.language))
        };
        let is_outside_enum = |comparison: &LiteralComparison<'_>| {
            let is_outside = |text: &str| {
                shapes.iter().all(|(_, shape)| match shape.enum_values() {
                    // Waiters name only some of the values, so only another letter case is a mismatch.
                    [] => {
                        list_known_values(*shape).any(|value| {
                            value.eq_ignore_ascii_case(text)
                                && !self.list_tested_strings().any(|tested| tested == value)
                        }) && list_known_values(*shape).all(|value| value != text)
                    }
                    values => !values.iter().any(|value| value == text),
                })
            };
            comparison.is_equality && comparison.literal.as_str().is_some_and(is_outside)
        };
        let get_target = |test: usize| &choice.rules[choice.tests[test].rule].branch.next;
        let check_comparison = |comparison: &LiteralComparison<'m>| {
            let LiteralComparison { test, literal, .. } = *comparison;
            let kind = if !self.kinds.intersects(Kinds::from_value(literal)) {
                // The rule is provably dead, and is reported as such.
                return None;
            } else if !has_type(literal) {
                MismatchKind::Type
            } else if is_outside_enum(comparison) {
                MismatchKind::Enum {
                    untested_values: list_known_values(shape)
                        .filter(|value| !self.list_tested_strings().any(|text| text == *value))
                        .collect(),
                    has_valid_sibling: self.comparisons.iter().any(|other| {
                        get_target(other.test) == get_target(test) && !is_outside_enum(other)
                    }),
                }
            } else {
                return None;
            };
            Some(ComparisonMismatch {
                choice,
                test,
                address,
                literal,
                source: source.clone(),
                shape,
                kind,
            })
        };
        self.comparisons.iter().filter_map(check_comparison).collect()
    }
}

/// Iterates over the enum values of `shape`, or else over the values that its waiters name.
fn list_known_values(shape: Shape) -> impl Iterator<Item = &'static str> {
    let waiters = shape.waiters().iter().filter(move |_| shape.enum_values().is_empty());
    let awaited = waiters.flat_map(|waiter| waiter.success.iter().chain(&waiter.failure));
    shape.enum_values().iter().chain(awaited).map(|value| value.as_str())
}

/// Returns the literals that `test` compares `address` with, and whether it tests for equality.
pub fn find_literals<'m>(
    test: &'m RuleNode,
    address: &ReferencePath,
) -> Option<(Vec<&'m PartialValue>, bool)> {
    let get_literal = |expression: &'m Expression| match expression.syntax() {
        Syntax::Literal(literal) => Some(literal),
        _ => None,
    };
    match &test.kind {
        RuleNodeKind::Data(data) if let Check::Literal(domain, relation, literal) = &data.check => {
            let is_equality = *relation == Relation::Equals && *domain != Domain::Timestamp;
            (data.variable.address == *address).then(|| (vec![literal], is_equality))
        }
        RuleNodeKind::Jsonata(part)
            if let Syntax::Comparison(comparator, sides) = part.expression.syntax() =>
        {
            match (comparator, sides.each_ref().map(Expression::syntax)) {
                (Comparator::In, [Syntax::Read(read), Syntax::List(items)]) if read == address => {
                    Some((items.iter().filter_map(get_literal).collect(), true))
                }
                (
                    _,
                    [Syntax::Read(read), Syntax::Literal(literal)]
                    | [Syntax::Literal(literal), Syntax::Read(read)],
                ) if read == address => Some((vec![literal], !comparator.is_ordering())),
                _ => None,
            }
        }
        _ => None,
    }
}

/// Returns whether a value of `shape` may have the type of `literal`.
fn has_type(shape: Shape, literal: &PartialValue, language: Language) -> bool {
    match shape.kind() {
        // `x != null` is a common presence test.
        _ if literal.is_null() => true,
        ShapeKind::Any | ShapeKind::Blob => true,
        ShapeKind::Boolean => literal.is_boolean(),
        ShapeKind::Integer | ShapeKind::Number => literal.is_number(),
        ShapeKind::Timestamp => !literal.is_boolean(),
        ShapeKind::String => literal.is_string(),
        // JSONata unwraps a sequence of one item, and `in` searches an array.
        ShapeKind::List(_) => language == Language::Jsonata,
        ShapeKind::Map(_) | ShapeKind::Structure => false,
    }
}
