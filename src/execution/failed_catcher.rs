//! Identifies a catcher that matched an error, and then failed in one of its own fields.

use super::run::test_error;
use super::timeline::{StateError, Step, TOO_MANY_EVENTS};
use crate::definition::{State, TransitionKind};

/// The catcher at `index`, with the `error` that it caught. The step ends with the catcher's own.
#[derive(Clone, Debug)]
pub struct FailedCatcher {
    pub index: usize,
    pub error: StateError,
}

/// Returns the catcher of `state` at which `step` stopped. A recording shows it only by an error
/// that replaces the one which the catcher matches.
pub fn find_failed_catcher(state: &State, step: &Step) -> Option<FailedCatcher> {
    let error = &step.get_final_failure().filter(|_| step.output.is_none())?.error;
    let index = match step.stopped_way {
        Some(TransitionKind::Catch(index)) => index,
        _ => {
            let last = step.error.as_ref()?;
            let is_replaced = error.name()? != last.name()? || last.is_from_catcher();
            let is_unrelated =
                last.cause.as_str() == Some(TOO_MANY_EVENTS) || error.is_from_catcher();
            (is_replaced && !is_unrelated).then_some(())?;
            let results = state.catchers.iter().map(|own| test_error(state, &own.errors, error));
            // A placeholder in an earlier catcher leaves the match unknown.
            let (index, result) = results.enumerate().find(|(_, result)| *result != Ok(false))?;
            result.ok().map(|_| index)?
        }
    };
    Some(FailedCatcher { index, error: error.clone() })
}
