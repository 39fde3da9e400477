//! A decision with the facts about every test, including those that AWS never reaches.

use std::borrow::Cow;
use std::sync::Arc;

use super::assumption;
use super::assumption::Assumption;
use super::choice::{apply_input_path, decide, decide_in};
use super::environment::Environment;
use super::jsonata::{ExpressionExecutor, ExpressionResult, Purpose};
use super::outcome::{ChoiceError, ConditionResult, Decision, Effects, ErrorSite, EvalError};
use super::rules::{Holds, Recorder, Run, settles};
use crate::ids::RuleId;
use crate::value::{Language, PartialValue};

use crate::definition::{Choice, Part, RuleNodeKind};

/// A decision, with a fact for every test.
#[derive(Debug)]
pub struct Trace {
    pub choice: Arc<Choice>,
    pub environment: Environment,
    pub decision: Decision,
    /// One for each of the choice's tests; none if `InputPath` stopped the state.
    pub facts: Vec<ConditionTrace>,
    /// The innermost tests that AWS evaluates, in its order.
    pub steps: Vec<usize>,
    pub assumptions: Vec<Assumption>,
    /// What the rules read: `environment` after `InputPath`, unless that stopped the state.
    pub effective_environment: Environment,
}

/// What one test comes to.
#[derive(Clone, Debug)]
pub struct ConditionTrace {
    pub answer: ConditionResult,
    /// If not, AWS never gets here and the answer is what it would be.
    pub evaluated: bool,
    /// The values of a JSONata part's operands or, if it has none, its own value.
    pub operands: Box<[ExpressionResult]>,
}

/// Collects the facts while the rules run.
struct Notes {
    facts: Vec<ConditionTrace>,
    /// For each test, whether its fact has an answer yet.
    is_recorded: Vec<bool>,
    evaluated: bool,
}

impl Recorder for Notes {
    fn record(&mut self, test: usize, result: &Holds) {
        let fact = &mut self.facts[test];
        fact.answer = result
            .as_ref()
            .map_or_else(|halt| ConditionResult::Stop(halt.stop.clone()), |&holds| holds.into());
        fact.evaluated = self.evaluated;
        self.is_recorded[test] = true;
    }
}

impl Trace {
    pub fn new(
        choice: Arc<Choice>,
        environment: Environment,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let (decision, facts, effective_environment) =
            match apply_input_path(&environment, &choice, executor) {
                Err(stop) => {
                    let entered = environment.enter_choice(&choice).into_owned();
                    (
                        Decision::Halted(ChoiceError { site: ErrorSite::InputPath, stop }),
                        Vec::new(),
                        entered,
                    )
                }
                Ok(effective) => {
                    let (decision, facts) = trace_conditions(
                        &choice,
                        &mut Run::new(&effective, &choice.needs, executor),
                    );
                    (decision, facts, effective.into_owned())
                }
            };
        let mut assumptions = collect_assumptions(&choice, &facts, &effective_environment);
        if let Some(ChoiceError { stop: EvalError::Fails(failure), .. }) = decision.halt() {
            assumptions
                .extend(assumption::find_in_failure(failure, choice.language == Language::Jsonata));
        }
        let is_step = |&test: &usize| facts[test].evaluated && choice.tests[test].end == test + 1;
        let steps = (0..facts.len()).filter(is_step).collect();
        Self { choice, environment, decision, facts, steps, assumptions, effective_environment }
    }

    /// The decision alone, at none of the cost of the tests that AWS never reaches.
    pub fn from_decision(
        choice: Arc<Choice>,
        environment: Environment,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let decision = decide(&choice, &environment, executor);
        let effective_environment = apply_input_path(&environment, &choice, executor)
            .map_or_else(|_| environment.clone(), Cow::into_owned);
        Self {
            choice,
            environment,
            decision,
            facts: Vec::new(),
            steps: Vec::new(),
            assumptions: Vec::new(),
            effective_environment,
        }
    }

    /// Returns `None` if `InputPath` stopped the state.
    pub fn get_result(&self, test: usize) -> Option<&ConditionResult> {
        self.facts.get(test).map(|fact| &fact.answer)
    }

    /// Returns the member that short-circuits `group`, or else its last member.
    pub fn find_deciding_member(&self, group: usize) -> Option<usize> {
        let connective = self.choice.tests[group].connective()?;
        let short_circuits = |&member: &usize| {
            self.get_result(member).is_some_and(|result| settles(connective, result))
        };
        self.choice
            .members(group)
            .find(short_circuits)
            .or_else(|| self.choice.members(group).last())
    }

    /// Returns the innermost test that gave `test` its result.
    pub fn find_deciding_test(&self, test: usize) -> usize {
        std::iter::successors(Some(test), |&group| self.find_deciding_member(group))
            .last()
            .unwrap_or(test)
    }

    /// What the state passes on, if it succeeds.
    pub fn output(&self) -> Option<&PartialValue> {
        match &self.decision {
            Decision::Taken(_, Effects { output, .. }) => {
                Some(output.as_ref().unwrap_or(&self.effective_environment.input))
            }
            Decision::Halted(_) => None,
        }
    }
}

/// The verdict comes first, so that a slow test which AWS never reaches cannot spoil it.
fn trace_conditions(choice: &Choice, run: &mut Run<'_>) -> (Decision, Vec<ConditionTrace>) {
    let create_fact = |_| ConditionTrace {
        answer: ConditionResult::Nothing,
        evaluated: false,
        operands: Box::default(),
    };
    let facts = choice.tests.iter().map(create_fact).collect();
    let mut notes = Notes { facts, is_recorded: vec![false; choice.tests.len()], evaluated: true };
    let decision = decide_in(run, choice, &mut notes);
    notes.evaluated = false;
    // For each JSONata group, whether a member so far has settled it.
    let mut settled = vec![false; choice.tests.len()];
    for (position, test) in choice.tests.iter().enumerate() {
        let RuleNodeKind::Jsonata(part) = &test.kind else {
            if !notes.is_recorded[position] {
                let _ = run.test(choice, position, &mut notes);
            }
            continue;
        };
        let facts = &mut notes.facts;
        if !notes.is_recorded[position] {
            facts[position].answer =
                run.evaluate_condition(test, &part.expression, Purpose::Display);
            facts[position].evaluated =
                test.parent.is_some_and(|parent| facts[parent].evaluated && !settled[parent]);
        }
        if let Some((parent, connective)) =
            test.parent.and_then(|parent| Some((parent, choice.tests[parent].connective()?)))
        {
            settled[parent] |= settles(connective, &facts[position].answer);
        }
        facts[position].operands = evaluate_operands(part, test.rule, run);
    }
    (decision, notes.facts)
}

fn evaluate_operands(part: &Part, rule: RuleId, run: &mut Run<'_>) -> Box<[ExpressionResult]> {
    let shown = match part.operands.as_slice() {
        [] if part.connective.is_none() => std::slice::from_ref(&part.expression),
        operands => operands,
    };
    shown
        .iter()
        .map(|operand| run.evaluate(operand, Purpose::Display, rule.index() as u64))
        .collect()
}

fn collect_assumptions(
    choice: &Choice,
    facts: &[ConditionTrace],
    environment: &Environment,
) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    for (test, fact) in choice.tests.iter().zip(facts).filter(|(_, fact)| fact.evaluated) {
        let assumption = assumption::find_in_test(test, &fact.answer, environment);
        assumptions.extend(assumption.filter(|assumption| !assumptions.contains(assumption)));
    }
    assumptions
}
