//! The presence tests that guard the comparisons of a rule.

use super::types::{Kinds, TypeEnvironment};
use crate::definition::expression::Syntax;
use crate::definition::{Check, Choice, Connective, DataTest, RuleNode, RuleNodeKind, TypeTest};
use crate::ids::RuleId;
use crate::value::ReferencePath;

/// Why a guard does not keep a comparison from failing.
#[derive(Clone, Debug, PartialEq)]
pub enum GuardFlaw {
    OnParent(ReferencePath),
    TooLate,
    WrongConnective,
}

/// The path whose presence a test asks about, and the answer that makes it true.
pub(super) fn as_presence_test(test: &RuleNode) -> Option<(&ReferencePath, bool)> {
    match &test.kind {
        RuleNodeKind::Data(DataTest {
            variable,
            check: Check::Is(TypeTest::Present, expected),
        }) => Some((&variable.address, *expected)),
        RuleNodeKind::Jsonata(part) => match part.expression.call_of("exists")? {
            [argument] if let Syntax::Read(address) = argument.syntax() => Some((address, true)),
            _ => None,
        },
        _ => None,
    }
}

/// What is wrong with the guard that the rule of `test` has for `address`, if it has one and `test`
/// fails even so.
pub fn find_guard_flaw(choice: &Choice, test: usize, address: &ReferencePath) -> Option<GuardFlaw> {
    let guards = choice
        .get_test_range(choice.tests[test].rule)
        .filter_map(|other| Some((other, as_presence_test(&choice.tests[other])?.0)));
    let related = guards.filter(|(_, guarded)| address.starts_with(guarded));
    let (guard, guarded) =
        related.max_by_key(|(guard, guarded)| (guarded.steps.len(), *guard < test))?;
    Some(if guarded != address {
        GuardFlaw::OnParent(guarded.clone())
    } else if guard > test {
        GuardFlaw::TooLate
    } else {
        GuardFlaw::WrongConnective
    })
}

/// Returns a predicate on the index of a test of `rule` and a path: whether AWS evaluates that test
/// only after an earlier test of the rule has found the path.
pub fn build_guard_check(choice: &Choice, rule: RuleId) -> impl Fn(usize, &ReferencePath) -> bool {
    let environments = TypeEnvironment::infer_within_rule(choice, rule);
    move |test, address| {
        let environment = environments[test - choice.rules[rule].test].as_ref();
        environment.is_none_or(|own| !own.get_path_type(address).may_be(Kinds::ABSENT))
    }
}

/// For the usual guard, `And[IsPresent p, test of p]`: the test of `p`.
pub fn find_guarded_test(choice: &Choice, group: usize) -> Option<usize> {
    let own = &choice.tests[group];
    if own.connective() != Some(Connective::And) || own.end != group + 3 {
        return None;
    }
    let (guarded, expected) = as_presence_test(&choice.tests[group + 1])?;
    (expected && choice.tests[group + 2].reads().first() == Some(&guarded)).then_some(group + 2)
}
