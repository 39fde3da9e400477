//! Compares how two versions of a state select a transition: by rules, retriers and catchers.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::expressions::has_open_test_placeholder;
use crate::analysis::diff::choices::{Comparison, diff_choices};
use crate::analysis::diff::fields::list_distinct_errors;
use crate::definition::{Branch, BranchId, Choice, DataFlow, Product, Rule, State};
use crate::eval::{Environment, ExpressionExecutor};
use crate::execution::takes_error;

/// Whether the rules select the same target, or raise the same error, on every input that both
/// receive after `InputPath`.
pub(super) fn are_rules_equivalent(
    choices: [&Choice; 2],
    executor: &mut dyn ExpressionExecutor,
) -> bool {
    let is_deterministic = |choice: &&Choice| {
        !choice.needs.uses_time()
            && !choice.needs.uses_chance()
            && !choice.tests.iter().any(has_open_test_placeholder)
    };
    // The solver does not distinguish errors, and each language has its own.
    choices[0].language == choices[1].language && choices.iter().all(is_deterministic) && {
        let [old, new] = choices.map(strip_data_flow);
        matches!(diff_choices(&old, &new, &Environment::default(), executor), Comparison::Same)
    }
}

/// A copy with no data flow, in which `States.NoChoiceMatched` is a target with an empty name.
fn strip_data_flow(choice: &Choice) -> Choice {
    let flow = Arc::new(DataFlow::plain(choice.language, Product::Input, choice.span));
    let create_branch = |exit: BranchId| Branch {
        next: Some(choice.next(exit).unwrap_or_default().into()),
        flow: Arc::clone(&flow),
        placeholders: Box::default(),
    };
    let create_rule = |(id, rule): (_, &Rule)| Rule {
        test: rule.test,
        branch: create_branch(BranchId::Rule(id)),
        comment: None,
    };
    Choice {
        name: choice.name.clone(),
        is_first: false,
        rules: choice.rules.iter_enumerated().map(create_rule).collect(),
        default: Some(create_branch(BranchId::Default)),
        tests: choice.tests.clone(),
        needs: choice.needs.clone(),
        flow,
        ..*choice
    }
}

/// The pairs of catchers that take the same error. `None` if only one version catches an error.
pub(super) fn pair_catchers(states: [&State; 2]) -> Option<BTreeSet<[usize; 2]>> {
    pair_handlers(states, |state, error| {
        state.catchers.iter().position(|catcher| takes_error(state, &catcher.errors, error))
    })
}

/// Whether each sequence of errors is retried equally often. Each retrier counts its own attempts,
/// so the retriers must correspond one to one.
pub(super) fn are_retriers_equivalent(states: [&State; 2]) -> bool {
    let find_retrier = |state: &State, error: Option<&str>| {
        let index = state.retriers.iter().position(|own| takes_error(state, &own.errors, error))?;
        (state.retriers[index].max_attempts.get() != Ok(0)).then_some(index)
    };
    pair_handlers(states, find_retrier).is_some_and(|pairs| {
        let is_injective = |version: usize| {
            pairs.iter().map(|pair| pair[version]).collect::<BTreeSet<_>>().len() == pairs.len()
        };
        let has_same_attempts = |&[old, new]: &[usize; 2]| {
            states[0].retriers[old].max_attempts == states[1].retriers[new].max_attempts
        };
        is_injective(0) && is_injective(1) && pairs.iter().all(has_same_attempts)
    })
}

fn pair_handlers(
    states: [&State; 2],
    find_handler: impl Fn(&State, Option<&str>) -> Option<usize>,
) -> Option<BTreeSet<[usize; 2]>> {
    let mut pairs = BTreeSet::new();
    for error in list_distinct_errors(&states) {
        match states.map(|state| find_handler(state, Some(error))) {
            [Some(old), Some(new)] => _ = pairs.insert([old, new]),
            [None, None] => {}
            _ => return None,
        }
    }
    Some(pairs)
}
