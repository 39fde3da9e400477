//! Narrows an environment by the result of a Choice rule.

use super::environment::{TypeEnvironment, join_environments};
use super::kinds::Kinds;
use super::lattice::{Type, is_equal_scalar};
use crate::definition::expression::{Comparator, Syntax};
use crate::definition::{
    Check, Choice, Connective, DataTest, Domain, Expression, Relation, RuleNodeKind, TypeTest,
    is_placeholder_text,
};
use crate::eval::{ConditionResult, compare};
use crate::ids::RuleId;
use crate::value::{PartialValue, ReferencePath};

/// The environment after each result of a test. `None` if the test never has that result.
#[derive(Default)]
pub(super) struct Outcomes {
    pub if_true: Option<TypeEnvironment>,
    pub if_false: Option<TypeEnvironment>,
    /// JSONata's undefined. `$not` passes it on, `and` and `or` cast it to false, and a whole
    /// condition fails on it.
    pub if_undefined: Option<TypeEnvironment>,
}

impl Outcomes {
    fn from_fn(narrow: impl Fn(bool) -> Option<TypeEnvironment>) -> Self {
        Self { if_true: narrow(true), if_false: narrow(false), if_undefined: None }
    }
}

impl TypeEnvironment {
    /// Returns what each test of `rule` reads, in order, if the rule starts from any data. An entry
    /// is `None` if the rule never evaluates that test.
    pub fn infer_within_rule(choice: &Choice, rule: RuleId) -> Vec<Option<Self>> {
        let (tests, start) = (choice.get_test_range(rule), Self::unconstrained(choice.language));
        if tests.len() == 1 {
            return vec![Some(start)];
        }
        let mut environments = vec![None; tests.len()];
        start.split_by_test(choice, tests.start, &mut |test, environment| {
            environments[test - tests.start] = Some(environment.clone());
        });
        environments
    }

    /// Returns the only boolean result that the test at index `test` can have, if there is one.
    pub fn find_constant_result(&self, choice: &Choice, test: usize) -> Option<bool> {
        let Outcomes { if_true, if_false, .. } = self.split_by_test(choice, test, &mut |_, _| {});
        (if_true.is_some() != if_false.is_some()).then_some(if_true.is_some())
    }

    /// Splits the environment by the result of the test at index `test`. Calls `visit` with the
    /// environment of that test and of each reachable test inside it.
    pub(super) fn split_by_test(
        &self,
        choice: &Choice,
        test: usize,
        visit: &mut dyn FnMut(usize, &Self),
    ) -> Outcomes {
        visit(test, self);
        let node = &choice.tests[test];
        match (node.connective(), &node.kind) {
            (Some(Connective::Not), _) => {
                let member = self.split_by_test(choice, test + 1, visit);
                Outcomes { if_true: member.if_false, if_false: member.if_true, ..member }
            }
            (Some(connective), _) => self.split_by_group(choice, test, connective, visit),
            _ if node.adjustable_placeholder().is_some() => self.split_unconstrained(),
            (_, RuleNodeKind::Data(DataTest { variable, check: Check::Literal(.., literal) }))
                if is_placeholder(literal) =>
            {
                Outcomes::from_fn(|_| self.restrict_path(&variable.address, Kinds::PRESENT))
            }
            (_, RuleNodeKind::Data(data)) => {
                Outcomes::from_fn(|result| self.narrow_by_data_test(data, result))
            }
            (_, RuleNodeKind::Jsonata(part)) => self.split_by_expression(&part.expression),
            (_, RuleNodeKind::Constant(constant)) => {
                Outcomes::from_fn(|result| (result == *constant).then(|| self.clone()))
            }
            (_, RuleNodeKind::Group(_) | RuleNodeKind::Unresolved(_)) => self.split_unconstrained(),
        }
    }

    fn split_unconstrained(&self) -> Outcomes {
        Outcomes { if_undefined: Some(self.clone()), ..Outcomes::from_fn(|_| Some(self.clone())) }
    }

    fn split_by_group(
        &self,
        choice: &Choice,
        group: usize,
        connective: Connective,
        visit: &mut dyn FnMut(usize, &Self),
    ) -> Outcomes {
        let is_conjunction = connective == Connective::And;
        let order = |a, b| if is_conjunction { (a, b) } else { (b, a) };
        let (mut continued, mut stopped) = (Some(self.clone()), None);
        for member in choice.members(group) {
            let Some(environment) = continued else { break };
            let outcomes = environment.split_by_test(choice, member, visit);
            let if_false = join_environments(outcomes.if_false, outcomes.if_undefined);
            let (continues, stops) = order(outcomes.if_true, if_false);
            continued = continues;
            stopped = join_environments(stops, stopped);
        }
        let (if_true, if_false) = order(continued, stopped);
        Outcomes { if_true, if_false, if_undefined: None }
    }

    fn narrow_by_data_test(&self, test: &DataTest, result: bool) -> Option<Self> {
        let path = &test.variable.address;
        let kinds = match (&test.check, result) {
            (Check::Path(domain, _, other), _) => {
                let kinds = if result { Kinds::from_domain(*domain) } else { Kinds::PRESENT };
                return self
                    .restrict_path(path, kinds)?
                    .restrict_path(&other.address, Kinds::PRESENT);
            }
            (Check::Literal(Domain::String | Domain::Numeric, Relation::Equals, literal), true) => {
                let literals = std::slice::from_ref(literal);
                return self.narrow_path(path, |found| found.restrict_to_values(literals));
            }
            (Check::Literal(domain, ..), true) => Kinds::from_domain(*domain),
            (Check::Matches(_), true) => Kinds::STRING,
            (Check::Literal(..) | Check::Matches(_), false) => Kinds::ALL,
            (Check::Is(tested, expected), _) => match (tested, result == *expected) {
                (TypeTest::Of(domain), true) => Kinds::from_domain(*domain),
                (TypeTest::Null, true) | (TypeTest::Present, false) => Kinds::NONE,
                (TypeTest::Of(Domain::Timestamp), _) | (TypeTest::Null | TypeTest::Present, _) => {
                    Kinds::ALL
                }
                (TypeTest::Of(domain), false) => Kinds::ALL - Kinds::from_domain(*domain),
            },
        };
        let has_result = |value: Option<&PartialValue>| match compare(test, value, None) {
            ConditionResult::True => result,
            ConditionResult::False => !result,
            _ => false,
        };
        self.narrow_path(path, |found| found.filter(kinds, has_result))
    }

    fn split_by_expression(&self, expression: &Expression) -> Outcomes {
        let narrow_by_kinds = |path, [if_true, if_false, if_undefined]: [Kinds; 3]| Outcomes {
            if_true: self.restrict_path(path, if_true),
            if_false: self.restrict_path(path, if_false),
            if_undefined: self.restrict_path(path, if_undefined),
        };
        let truthy = Kinds::PRESENT - Kinds::FALSE - Kinds::NULL;
        let by_truthiness = [truthy, Kinds::PRESENT - Kinds::TRUE, Kinds::ABSENT];
        match expression.syntax() {
            Syntax::Read(path) => narrow_by_kinds(path, by_truthiness),
            _ if let Some([argument]) = expression.call_of("exists")
                && let Syntax::Read(path) = argument.syntax() =>
            {
                narrow_by_kinds(path, [Kinds::PRESENT, Kinds::ABSENT, Kinds::NONE])
            }
            Syntax::Comparison(comparator, sides) => self.split_by_comparison(*comparator, sides),
            _ => {
                let result = self.get_expression_type(expression);
                let [if_true, if_false, if_undefined] =
                    by_truthiness.map(|kinds| result.may_be(kinds).then(|| self.clone()));
                Outcomes { if_true, if_false, if_undefined }
            }
        }
    }

    /// With an absent operand, an ordering is undefined and every other comparison is false.
    fn split_by_comparison(&self, comparator: Comparator, sides: &[Expression; 2]) -> Outcomes {
        match (sides.each_ref().map(Expression::syntax), comparator) {
            ([Syntax::Read(path), Syntax::List(items)], Comparator::In)
                if let Some(literals) = list_literals(items) =>
            {
                self.split_by_membership(path, &literals, false)
            }
            (
                [Syntax::Read(path), Syntax::Literal(literal)]
                | [Syntax::Literal(literal), Syntax::Read(path)],
                Comparator::Equal | Comparator::NotEqual,
            ) if !is_placeholder(literal) => {
                let is_negated = comparator == Comparator::NotEqual;
                self.split_by_membership(path, std::slice::from_ref(literal), is_negated)
            }
            ([Syntax::Read(path), Syntax::Literal(limit)], _)
                if comparator.is_ordering()
                    && let Some(limit) = limit.as_f64() =>
            {
                let holds = |number: f64| match comparator {
                    Comparator::Less => number < limit,
                    Comparator::LessOrEqual => number <= limit,
                    Comparator::Greater => number > limit,
                    _ => number >= limit,
                };
                let narrow = |result| {
                    let has_result = |value: Option<&PartialValue>| {
                        value.and_then(PartialValue::as_f64).map(holds) == Some(result)
                    };
                    self.narrow_path(path, |found| found.filter(Kinds::NUMBER, has_result))
                };
                let if_undefined = self.restrict_path(path, Kinds::ABSENT);
                Outcomes { if_undefined, ..Outcomes::from_fn(narrow) }
            }
            (_, Comparator::Equal | Comparator::NotEqual)
                if let [left, right] =
                    sides.each_ref().map(|side| self.get_expression_type(side))
                    && let Some(is_equal) = decide_equality(&left, &right) =>
            {
                let holds = is_equal == (comparator == Comparator::Equal);
                let may_be_absent = left.may_be(Kinds::ABSENT) || right.may_be(Kinds::ABSENT);
                let is_possible = |result: bool| result == holds || (!result && may_be_absent);
                Outcomes::from_fn(|result| is_possible(result).then(|| self.clone()))
            }
            _ => {
                let present = (sides.iter().flat_map(Expression::list_strict_operands))
                    .try_fold(self.clone(), |own, path| own.restrict_path(path, Kinds::PRESENT));
                let if_undefined = comparator.is_ordering().then(|| self.clone());
                let if_false =
                    if comparator.is_ordering() { present.clone() } else { Some(self.clone()) };
                Outcomes { if_true: present, if_false, if_undefined }
            }
        }
    }

    /// Splits by whether the value at `path` is one of `literals`, or is not if `is_negated`.
    fn split_by_membership(
        &self,
        path: &ReferencePath,
        literals: &[PartialValue],
        is_negated: bool,
    ) -> Outcomes {
        let is_other =
            |value: &PartialValue| !literals.iter().any(|own| is_equal_scalar(own, value));
        Outcomes::from_fn(|result| {
            self.narrow_path(path, |found| {
                let present = match result == is_negated {
                    true => found.filter(Kinds::ALL, |value| value.is_some_and(is_other)),
                    false => found.restrict_to_values(literals),
                };
                let keeps_absence = !result && found.may_be(Kinds::ABSENT);
                if keeps_absence { Type::into_optional(present) } else { present }
            })
        })
    }
}

/// Returns whether the present values of two types are always equal or never equal, if either holds.
fn decide_equality(left: &Type, right: &Type) -> Option<bool> {
    if !left.may_be(right.kinds() & Kinds::PRESENT) {
        return Some(false);
    }
    let (left, right) = (left.list_values()?, right.list_values()?);
    let may_be_equal = left.iter().any(|a| right.iter().any(|b| is_equal_scalar(a, b)));
    (!may_be_equal || (left.len(), right.len()) == (1, 1)).then_some(may_be_equal)
}

fn is_placeholder(literal: &PartialValue) -> bool {
    literal.as_str().is_some_and(is_placeholder_text)
}

fn list_literals(items: &[Expression]) -> Option<Vec<PartialValue>> {
    let get_literal = |item: &Expression| match item.syntax() {
        Syntax::Literal(value) if !is_placeholder(value) => Some(value.clone()),
        _ => None,
    };
    items.iter().map(get_literal).collect()
}
