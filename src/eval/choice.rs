//! One Choice state by itself: its `InputPath`, its rules, and what the chosen branch passes on.

use std::borrow::Cow;
use std::sync::Arc;

use super::budget::Budget;
use super::environment::Environment;
use crate::value::{PartialValue, Root};

use super::flow::{FlowError, FlowEvaluator, StateOutput};
use super::jsonata::{ExpressionExecutor, ExpressionResult, Interpreter, Purpose};
use super::outcome::{ChoiceError, Decision, Effects, ErrorSite, EvalError};
use super::rules::{Recorder, Run};
use super::template::TemplateEvaluator;

use crate::definition::{BranchId, Choice, Computed, Expression, Filter};

/// The decision alone, for routing and solving.
pub fn decide(
    choice: &Choice,
    environment: &Environment,
    executor: &mut dyn ExpressionExecutor,
) -> Decision {
    match apply_input_path(environment, choice, executor) {
        Ok(environment) => {
            decide_in(&mut Run::new(&environment, &choice.needs, executor), choice, &mut ())
        }
        Err(stop) => Decision::Halted(ChoiceError { site: ErrorSite::InputPath, stop }),
    }
}

pub(super) fn decide_in(
    run: &mut Run<'_>,
    choice: &Choice,
    recorder: &mut impl Recorder,
) -> Decision {
    let decided = run
        .choose(choice, recorder)
        .and_then(|exit| Ok(Decision::Taken(exit, evaluate_effects(run, choice, exit)?)));
    decided.unwrap_or_else(Decision::Halted)
}

/// What the rules of `choice` read when it is entered with `environment`.
#[inline]
pub(super) fn apply_input_path<'e>(
    environment: &'e Environment,
    choice: &Choice,
    executor: &mut dyn ExpressionExecutor,
) -> Result<Cow<'e, Environment>, EvalError> {
    let entered = environment.enter_choice(choice);
    let input = match &choice.flow.input_path {
        Filter::Whole => return Ok(entered),
        _ => {
            let mut budget = Budget::for_state();
            let mut flow = FlowEvaluator::new(
                to_flow_environment(&entered, choice.needs.context),
                executor,
                &mut budget,
            );
            flow.enter(&choice.flow).map_err(|stopped| stopped.stop)?;
            flow.environment.input
        }
    };
    Ok(Cow::Owned(Environment { input, ..entered.into_owned() }))
}

/// A data-flow field may copy the whole context, so its unknown fields must be explicit.
fn to_flow_environment(environment: &Environment, reads_context: bool) -> Environment {
    if reads_context { environment.with_explicit_context() } else { environment.clone() }
}

fn evaluate_effects(
    run: &mut Run<'_>,
    choice: &Choice,
    exit: BranchId,
) -> Result<Effects, ChoiceError> {
    let flow = choice.branch(exit).map_or(&choice.flow, |branch| &branch.flow);
    let has_output = flow.output.is_some() || !matches!(flow.output_path, Filter::Whole);
    if !has_output && flow.assign.is_none() {
        return Ok(Effects::default());
    }
    let mut budget = Budget::for_state();
    let passed = FlowEvaluator::new(
        to_flow_environment(run.environment, choice.needs.context),
        run.executor,
        &mut budget,
    )
    .leave(flow, PartialValue::Null);
    let StateOutput { output, assigned } =
        passed.map_err(|FlowError { computed, stop, .. }| {
            let position = computed.and_then(|computed| {
                flow.computed().iter().position(|own| Arc::ptr_eq(own, &computed))
            });
            ChoiceError {
                site: position.map_or(ErrorSite::OutputPath(exit), |position| {
                    ErrorSite::Effect(exit, position)
                }),
                stop,
            }
        })?;
    Ok(Effects { output: has_output.then_some(output), assigned })
}

/// Whether one part of a template can be worked out, for the solver.
pub fn check_computation(
    computed: &Computed,
    environment: &Environment,
    executor: &mut dyn ExpressionExecutor,
) -> Result<(), EvalError> {
    TemplateEvaluator::new(executor, &mut Budget::for_state())
        .compute(
            computed,
            &to_flow_environment(
                environment,
                computed.source.reads().iter().any(|read| read.root == Root::Context),
            ),
        )
        .map(drop)
}

/// The value of an expression that reads nothing and cannot run away.
pub fn evaluate_constant(expression: &Expression) -> Option<PartialValue> {
    if !expression.is_constant() || !expression.is_bounded() {
        return None;
    }
    let environment = Environment::default();
    match Interpreter::new(&environment, &expression.needs).evaluate(
        expression,
        &environment,
        Purpose::Effect,
        0,
    ) {
        ExpressionResult::Value(value, _) => Some(value),
        _ => None,
    }
}
