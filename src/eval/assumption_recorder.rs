//! Finds the assumptions of a decision without the cost of a whole trace.

use super::assumption::{self, Assumption};
use super::environment::Environment;
use super::outcome::{ChoiceError, ConditionResult, ErrorSite, EvalError};
use super::rules::{Holds, Recorder};
use crate::definition::Choice;
use crate::value::Language;

/// Serves any number of decisions of one state.
#[derive(Default)]
pub(super) struct AssumptionRecorder {
    /// For each test: whether it may have an assumption without failing.
    is_candidate: Vec<bool>,
    /// The index and the answer of each candidate that was evaluated.
    answers: Vec<(usize, bool)>,
    pub found: Vec<Assumption>,
}

impl AssumptionRecorder {
    /// Starts a decision of `choice`.
    #[inline]
    pub(super) fn reset(&mut self, choice: &Choice) {
        if self.is_candidate.is_empty() {
            self.is_candidate = choice.tests.iter().map(assumption::is_candidate).collect();
        }
        self.answers.clear();
        self.found.clear();
    }

    /// Ends a decision. `environment` is after `InputPath`.
    #[inline]
    pub(super) fn resolve(
        &mut self,
        choice: &Choice,
        halt: Option<&ChoiceError>,
        environment: &Environment,
    ) {
        let mut add_assumption = |assumption: Option<Assumption>| {
            self.found.extend(assumption.filter(|assumption| !self.found.contains(assumption)));
        };
        // A JSONata condition is evaluated whole, so its answer stands for those of its parts.
        let mut check_test = |index: usize, answer: ConditionResult| {
            for test in &choice.tests[index..choice.tests[index].end] {
                add_assumption(assumption::find_in_test(test, &answer, environment));
            }
        };
        for &(index, holds) in &self.answers {
            check_test(index, holds.into());
        }
        let Some(ChoiceError { site, stop: stop @ EvalError::Fails(failure) }) = halt else {
            return;
        };
        if let ErrorSite::Test(index) = site {
            check_test(*index, ConditionResult::Stop(stop.clone()));
        }
        add_assumption(assumption::find_in_failure(failure, choice.language == Language::Jsonata));
    }
}

impl Recorder for AssumptionRecorder {
    #[inline]
    fn record(&mut self, test: usize, result: &Holds) {
        if let (true, Ok(holds)) = (self.is_candidate[test], result) {
            self.answers.push((test, *holds));
        }
    }
}
