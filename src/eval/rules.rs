//! Runs the rules of a Choice in AWS's order.

use std::borrow::Cow;

use super::compare::compare;
use super::environment::Environment;
use super::jsonata::{
    Bindings, ExpressionExecutor, ExpressionResult, Interpreter, Purpose, Request,
};
use super::outcome::{ChoiceError, ConditionResult, ErrorSite, EvalError, Failure};
use crate::definition::expression::ExpressionDependencies;
use crate::definition::{
    BranchId, Check, Choice, Connective, DataTest, Expression, Path, RuleNode, RuleNodeKind,
    TypeTest,
};
use crate::value::{PartialValue, UnknownReason};

/// Hears the answer of each test that AWS evaluates.
pub(super) trait Recorder {
    /// An answer that spares the test from being evaluated.
    fn recall(&mut self, _position: usize, _test: &RuleNode, _scope: &Environment) -> Option<bool> {
        None
    }

    fn record(&mut self, test: usize, result: &Holds);
}

impl Recorder for () {
    fn record(&mut self, _: usize, _: &Holds) {}
}

/// Small enough to travel in registers, which routing depends on.
pub(super) type Holds = Result<bool, Box<ChoiceError>>;

/// The answer of one test that is no group, for the solver.
pub fn evaluate_test(
    test: &RuleNode,
    environment: &Environment,
    executor: &mut dyn ExpressionExecutor,
) -> ConditionResult {
    let no_needs = ExpressionDependencies::default();
    let needs = if let RuleNodeKind::Jsonata(part) = &test.kind {
        &part.expression.needs
    } else {
        &no_needs
    };
    Run::new(environment, needs, executor).evaluate_leaf(test)
}

/// The branch that the rules pick, whatever it then passes on. `environment` is after `InputPath`.
pub fn choose_branch(
    choice: &Choice,
    environment: &Environment,
    executor: &mut dyn ExpressionExecutor,
) -> Result<BranchId, ChoiceError> {
    Run::new(environment, &choice.needs, executor).choose(choice, &mut ())
}

/// One evaluation of a state, after `InputPath`.
pub(super) struct Run<'a> {
    pub environment: &'a Environment,
    /// What the expressions of this evaluation need bound.
    needs: &'a ExpressionDependencies,
    pub executor: &'a mut dyn ExpressionExecutor,
    is_executor_loaded: bool,
    /// Boxed, so that a JSONPath state pays nothing for it.
    interpreter: Option<Box<Interpreter>>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        environment: &'a Environment,
        needs: &'a ExpressionDependencies,
        executor: &'a mut dyn ExpressionExecutor,
    ) -> Self {
        Self { environment, needs, executor, is_executor_loaded: false, interpreter: None }
    }

    /// The branch that the rules pick.
    pub(super) fn choose(
        &mut self,
        choice: &Choice,
        recorder: &mut impl Recorder,
    ) -> Result<BranchId, ChoiceError> {
        for (index, rule) in choice.rules.iter_enumerated() {
            if self.test(choice, rule.test, recorder).map_err(|halt| *halt)? {
                return Ok(BranchId::Rule(index));
            }
        }
        match choice.default {
            Some(_) => Ok(BranchId::Default),
            None => Err(ChoiceError { site: ErrorSite::End, stop: Failure::NoMatch.into() }),
        }
    }

    pub(super) fn test(
        &mut self,
        choice: &Choice,
        position: usize,
        recorder: &mut impl Recorder,
    ) -> Holds {
        let test = &choice.tests[position];
        if let Some(known) = recorder.recall(position, test, self.environment) {
            return Ok(known);
        }
        let result = match test.kind {
            RuleNodeKind::Group(connective) => self.group(choice, position, connective, recorder),
            _ => match self.evaluate_leaf(test) {
                ConditionResult::True => Ok(true),
                ConditionResult::False | ConditionResult::Nothing => Ok(false),
                ConditionResult::Stop(stop) => {
                    Err(Box::new(ChoiceError { site: ErrorSite::Test(position), stop }))
                }
            },
        };
        recorder.record(position, &result);
        result
    }

    fn group(
        &mut self,
        choice: &Choice,
        group: usize,
        connective: Connective,
        recorder: &mut impl Recorder,
    ) -> Holds {
        for member in choice.members(group) {
            match (connective, self.test(choice, member, recorder)?) {
                (Connective::Not, holds) => return Ok(!holds),
                (Connective::And, false) => return Ok(false),
                (Connective::Or, true) => return Ok(true),
                _ => {}
            }
        }
        Ok(connective == Connective::And)
    }

    /// A JSONata condition is always evaluated whole, whatever parts it has been opened into.
    #[inline(always)]
    fn evaluate_leaf(&mut self, test: &RuleNode) -> ConditionResult {
        match &test.kind {
            RuleNodeKind::Data(data) => self.evaluate_data_test(data),
            RuleNodeKind::Constant(constant) => (*constant).into(),
            RuleNodeKind::Jsonata(part) => {
                self.evaluate_condition(test, &part.expression, Purpose::Verdict)
            }
            RuleNodeKind::Unresolved(_) | RuleNodeKind::Group(_) => ConditionResult::Stop(
                UnknownReason::Placeholder(
                    test.unresolved_placeholder().unwrap_or_default().to_owned(),
                )
                .into(),
            ),
        }
    }

    #[inline(always)]
    fn evaluate_data_test(&self, test: &DataTest) -> ConditionResult {
        let resolve = |path: &Path| self.environment.resolve(&path.address);
        let right = test.other_path().map_or(Ok(None), resolve);
        match (resolve(&test.variable), right, &test.check) {
            (Ok(left), Ok(right), _) => compare(test, left, right),
            (Err(unknown), _, Check::Is(TypeTest::Present, expected)) if unknown.is_present => {
                (*expected).into()
            }
            (Err(unknown), ..) | (_, Err(unknown), _) => {
                ConditionResult::Stop(unknown.unknown_reason.into())
            }
        }
    }

    /// A whole condition must be a boolean; a member of `and`, `or` or `$not` is cast to one.
    pub(super) fn evaluate_condition(
        &mut self,
        test: &RuleNode,
        expression: &Expression,
        purpose: Purpose,
    ) -> ConditionResult {
        match (self.evaluate(expression, purpose, test.rule.index() as u64), test.parent) {
            (ExpressionResult::Value(PartialValue::Bool(holds), _), _)
            | (ExpressionResult::Value(_, holds), Some(_)) => holds.into(),
            (ExpressionResult::Value(value, _), None) => Failure::NotBoolean(value).into(),
            (ExpressionResult::Nothing, Some(_)) => ConditionResult::Nothing,
            (ExpressionResult::Nothing, None) => Failure::Undefined.into(),
            (ExpressionResult::Function, Some(_)) => ConditionResult::False,
            (ExpressionResult::Function, None) => Failure::Function.into(),
            (ExpressionResult::Threw(message), _) => Failure::Threw(message.into()).into(),
            (ExpressionResult::Unknown(unknown_reason), _) => {
                ConditionResult::Stop(EvalError::from(unknown_reason))
            }
        }
    }

    pub(super) fn evaluate(
        &mut self,
        expression: &Expression,
        purpose: Purpose,
        salt: u64,
    ) -> ExpressionResult {
        if let Some(unknown_reason) = &self.environment.clock_unknown_reason
            && expression.needs.uses_time()
        {
            return ExpressionResult::Unknown((**unknown_reason).clone());
        }
        if expression.is_bounded_if(|read| self.environment.resolve_short_scalar(read).is_some()) {
            let interpreter = self
                .interpreter
                .get_or_insert_with(|| Box::new(Interpreter::new(self.environment, self.needs)));
            return interpreter.evaluate(expression, self.environment, purpose, salt);
        }
        let is_new = !std::mem::replace(&mut self.is_executor_loaded, true);
        self.executor.evaluate(
            Bindings { environment: self.environment, needs: self.needs, is_new },
            Request { expression: Cow::Borrowed(expression), purpose, salt },
        )
    }
}

/// Whether a member with this answer ends its group, so that AWS skips the rest.
pub fn settles(connective: Connective, answer: &ConditionResult) -> bool {
    match answer {
        ConditionResult::Stop(_) => true,
        ConditionResult::True => connective == Connective::Or,
        ConditionResult::False | ConditionResult::Nothing => connective == Connective::And,
    }
}
