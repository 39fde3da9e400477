//! How to guard a test that fails on an absent path. The advice is evaluated on the traced input.

use super::missing_path::{MissingPath, PathHint};
use crate::definition::{BranchId, Check, Connective, DataTest, RuleNodeKind, TypeTest};
use crate::eval::{ConditionResult, Lookup, Trace};
use crate::value::ReferencePath;

/// Where a presence test belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GuardAdvice {
    /// In a new first rule, because a guard would only move the failure to this test.
    FirstRuleForLaterTest(usize),
    /// In a new first rule, because under a negation a guard would make the absence match.
    FirstRuleForNegation,
    /// Directly before the test. `outcome` is the resulting branch, or the test that then fails.
    Inline { treats_absent_as_null: bool, outcome: Result<BranchId, usize> },
}

/// Returns how to keep `test` from failing on the `missing` path, or `None` if the path itself
/// needs correcting, which a guard would hide.
pub fn advise_guard(trace: &Trace, test: usize, missing: &MissingPath) -> Option<GuardAdvice> {
    if missing.hint.as_ref().is_some_and(|hint| *hint != PathHint::BeforeInputPath) {
        return None;
    }
    let choice = &trace.choice;
    let treats_absent_as_null = matches!(
        &choice.tests[test].kind,
        RuleNodeKind::Data(DataTest { check: Check::Is(TypeTest::Null, true), .. })
    );
    let is_absent = |read: &ReferencePath| {
        read.starts_with(&missing.path)
            || trace.effective_environment.lookup(read) == Lookup::Missing
    };
    let is_negation = |group: usize| choice.tests[group].connective() == Some(Connective::Not);
    Some(match decide_with_result(trace, test, treats_absent_as_null) {
        Err(later) if choice.tests[later].reads().into_iter().any(is_absent) => {
            GuardAdvice::FirstRuleForLaterTest(later)
        }
        _ if choice.ancestors(test).any(is_negation) => GuardAdvice::FirstRuleForNegation,
        outcome => GuardAdvice::Inline { treats_absent_as_null, outcome },
    })
}

/// Returns the branch, or the failing test, if the test `changed` had `result`.
fn decide_with_result(trace: &Trace, changed: usize, result: bool) -> Result<BranchId, usize> {
    for (index, rule) in trace.choice.rules.iter_enumerated() {
        if evaluate_with_result(trace, rule.test, changed, result)? {
            return Ok(BranchId::Rule(index));
        }
    }
    Ok(BranchId::Default)
}

fn evaluate_with_result(
    trace: &Trace,
    test: usize,
    changed: usize,
    result: bool,
) -> Result<bool, usize> {
    let node = &trace.choice.tests[test];
    if test == changed {
        return Ok(result);
    }
    let Some(connective) = node.connective().filter(|_| (test..node.end).contains(&changed)) else {
        return match trace.get_result(test) {
            Some(ConditionResult::Stop(_)) | None => Err(trace.find_deciding_test(test)),
            Some(result) => Ok(*result == ConditionResult::True),
        };
    };
    for member in trace.choice.members(test) {
        match (connective, evaluate_with_result(trace, member, changed, result)?) {
            (Connective::Not, holds) => return Ok(!holds),
            (Connective::And, false) => return Ok(false),
            (Connective::Or, true) => return Ok(true),
            _ => {}
        }
    }
    Ok(connective == Connective::And)
}
