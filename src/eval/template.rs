//! Fills templates. What an expression only moves is shared; all else is the library's to evaluate.

use std::sync::Arc;

use super::budget::Budget;
use super::environment::Environment;
use super::environment::UnknownPolicy;
use super::intrinsic;
use super::jsonata::{ExpressionExecutor, ExpressionResult, InProcess, Purpose};
use super::outcome::{EvalError, Failure};
use super::query::{mark_present, read_present};
use super::rules::Run;
use crate::definition::expression::Syntax;
use crate::definition::{Argument, Computation, Computed, Expression, Template};
use crate::value::{
    Language, PartialValue, ReferencePath, Root, Unknown, UnknownReason, Unsupported,
};

/// The part of a template at which filling stopped, and why.
type TemplateError = (Option<Arc<Computed>>, EvalError);

/// What filling one state's templates needs besides its data.
pub(super) struct TemplateEvaluator<'a> {
    pub executor: &'a mut dyn ExpressionExecutor,
    pub budget: &'a mut Budget,
    /// Gives each computation its own random sequence, apart from those of the rules.
    salt: u64,
}

impl<'a> TemplateEvaluator<'a> {
    pub(super) fn new(executor: &'a mut dyn ExpressionExecutor, budget: &'a mut Budget) -> Self {
        Self { executor, budget, salt: u64::MAX }
    }

    pub(super) fn fill(
        &mut self,
        template: &Template,
        environment: &Environment,
    ) -> Result<PartialValue, TemplateError> {
        Ok(match template {
            Template::Literal(value) => value.clone(),
            Template::List(items) => PartialValue::list(
                items.iter().map(|item| self.fill(item, environment)).collect::<Result<_, _>>()?,
            ),
            Template::Object(members) => {
                let mut filled = Vec::with_capacity(members.len());
                for (key, member) in members {
                    filled.push((&**key, self.fill(member, environment)?));
                }
                PartialValue::object(filled)
            }
            Template::Unresolved { name, written } => Unknown {
                written: Some(written.clone()),
                ..Unknown::derived(UnknownReason::Placeholder(name.clone()))
            }
            .into(),
            Template::Computed(computed) => self
                .compute(computed, environment)
                .map_err(|stop| (Some(Arc::clone(computed)), stop))?,
        })
    }

    pub(super) fn compute(
        &mut self,
        computed: &Computed,
        environment: &Environment,
    ) -> Result<PartialValue, EvalError> {
        let value = match &computed.source {
            Computation::Unresolved(name) => {
                return environment
                    .unknowns
                    .propagate_unknown(UnknownReason::Placeholder(name.clone()));
            }
            Computation::JsonPath(_, argument)
                if argument.uses_chance() && environment.unknowns == UnknownPolicy::Recorded =>
            {
                return environment.unknowns.propagate_unknown(Unsupported::Chance.into());
            }
            Computation::JsonPath(_, Argument::Path(path))
                if environment.at(&path.address).is_none()
                    && let Some(array) = computed.indexed_array()
                    && let Some(PartialValue::Array(_)) = environment.at(&array) =>
            {
                PartialValue::Null
            }
            Computation::JsonPath(_, argument) => {
                let mut random = fastrand::Rng::with_seed(environment.seed ^ self.next_salt());
                intrinsic::evaluate(argument, environment, &mut random, self.budget)?
            }
            Computation::Jsonata(expression) => {
                self.evaluate_expression(expression, environment)?.ok_or(Failure::Undefined)?
            }
        };
        if let Some(unknown) =
            value.unknown().filter(|_| environment.unknowns == UnknownPolicy::Stop)
        {
            return Err(unknown.unknown_reason.clone().into());
        }
        Ok(mark_present(value))
    }

    /// `None` is JSONata's undefined.
    pub(super) fn evaluate_expression(
        &mut self,
        expression: &Expression,
        environment: &Environment,
    ) -> Result<Option<PartialValue>, EvalError> {
        match expression.syntax() {
            Syntax::Literal(value) => return Ok(Some(value.clone())),
            Syntax::Read(address) if is_plain_read(address, environment) => {
                return Ok(read_present(address, environment));
            }
            Syntax::Object(members) => {
                let mut defined = Vec::new();
                for (key, member) in members {
                    defined.extend(
                        self.evaluate_expression(member, environment)?.map(|value| (&**key, value)),
                    );
                }
                return Ok(Some(PartialValue::object(defined)));
            }
            Syntax::Conditional { condition, then, otherwise } => {
                return match (self.holds(condition, environment), otherwise) {
                    (Ok(true), _) => self.evaluate_expression(then, environment),
                    (Ok(false), Some(otherwise)) => {
                        self.evaluate_expression(otherwise, environment)
                    }
                    (Ok(false), None) => Ok(None),
                    (Err(stop), _) => recover_unknown(stop, environment),
                };
            }
            _ if let Some(operands) =
                expression.merged().filter(|_| environment.variables.member("merge").is_none()) =>
            {
                if let Some(merged) = self.merge(operands, environment)? {
                    return Ok(Some(merged));
                }
            }
            _ if let Some(operands) = find_concatenated(expression, environment) => {
                if let Some(list) = self.concatenate(operands, environment)? {
                    return Ok(Some(list));
                }
            }
            _ => {}
        }
        match self.evaluate_with_library(expression, environment) {
            Ok(Some((value, _))) => self.budget.charge(&value).map(|()| Some(value)),
            Ok(None) => Ok(None),
            Err(stop) => recover_unknown(stop, environment),
        }
    }

    pub(super) fn holds(
        &mut self,
        condition: &Expression,
        environment: &Environment,
    ) -> Result<bool, EvalError> {
        Ok(self.evaluate_with_library(condition, environment)?.is_some_and(|(_, holds)| holds))
    }

    /// `None` unless every operand is an object whose keys are known.
    fn merge(
        &mut self,
        operands: &[Expression],
        environment: &Environment,
    ) -> Result<Option<PartialValue>, EvalError> {
        let mut merged = None;
        for operand in operands {
            let over = match self.evaluate_expression(operand, environment)? {
                Some(over @ PartialValue::Object(_)) => over,
                _ => return Ok(None),
            };
            self.budget.spend(size_of::<usize>() * over.members().len())?;
            merged =
                Some(merged.map_or_else(|| over.clone(), |base: PartialValue| base.merged(&over)));
        }
        Ok(merged)
    }

    /// The items of all `operands` in one list, which shares them. `None` unless the first is a
    /// list, and it is known of each other whether it is one.
    fn concatenate(
        &mut self,
        operands: &[Expression],
        environment: &Environment,
    ) -> Result<Option<PartialValue>, EvalError> {
        let Some((first, others)) = operands.split_first() else { return Ok(None) };
        let Some(PartialValue::Array(head)) = self.evaluate_expression(first, environment)? else {
            return Ok(None);
        };
        let mut tail = Vec::new();
        for operand in others {
            match self.evaluate_expression(operand, environment)? {
                Some(PartialValue::Unknown(_)) => return Ok(None),
                Some(PartialValue::Array(list)) => tail.extend(list.iter().cloned()),
                item => tail.extend(item),
            }
        }
        let (list, allocated_bytes) = head.append(tail);
        self.budget.spend(allocated_bytes)?;
        Ok(Some(PartialValue::Array(list)))
    }

    /// The value, with what JSONata casts it to as a boolean.
    fn evaluate_with_library(
        &mut self,
        expression: &Expression,
        environment: &Environment,
    ) -> Result<Option<(PartialValue, bool)>, EvalError> {
        if environment.unknowns == UnknownPolicy::Recorded
            && (expression.chance_calls > 0 || expression.needs.uses_time())
        {
            return Err(UnknownReason::from(Unsupported::Chance).into());
        }
        let whole_result = ReferencePath::root(Root::Result);
        let mut reads: Vec<&ReferencePath> = expression.reads.iter().collect();
        if expression.reads_all_of_states() {
            reads.push(&whole_result);
        }
        let environment = environment.project(reads, &expression.needs);
        let salt = self.next_salt();
        match Run::new(&environment, &expression.needs, self.executor).evaluate(
            expression,
            Purpose::Effect,
            salt,
        ) {
            ExpressionResult::Value(value, holds) => Ok(Some((value, holds))),
            ExpressionResult::Nothing => Ok(None),
            ExpressionResult::Function => Err(Failure::Function.into()),
            ExpressionResult::Threw(message) => Err(Failure::Threw(message.into()).into()),
            ExpressionResult::Unknown(unknown_reason) => Err(unknown_reason.into()),
        }
    }

    fn next_salt(&mut self) -> u64 {
        self.salt -= 1;
        self.salt
    }
}

/// Whether JSONata finds at `address` what JSONPath would. It maps a key over a list, and takes any
/// other value for its own item 0.
fn is_plain_read(address: &ReferencePath, environment: &Environment) -> bool {
    let (found, deepest) = environment.document(address.root).resolve_prefix(&address.steps);
    match (address.steps.get(found), deepest) {
        (_, PartialValue::Array(_)) => {
            found == address.steps.len() && address.steps.iter().all(|step| step.key().is_some())
        }
        (Some(step), _) => step.key().is_some(),
        (None, _) => true,
    }
}

/// What JSONata finds at `address`; `None` is undefined.
pub fn read_as_jsonata(address: &ReferencePath, environment: &Environment) -> Option<PartialValue> {
    let (found, deepest) = environment.document(address.root).resolve_prefix(&address.steps);
    let is_settled = found == address.steps.len() || matches!(deepest, PartialValue::Unknown(_));
    if !is_settled
        && !is_plain_read(address, environment)
        && let Ok(path) = Expression::parse(&address.written(Language::Jsonata))
    {
        let value = TemplateEvaluator::new(&mut InProcess::default(), &mut Budget::for_state())
            .evaluate_expression(&path, environment);
        match value {
            Ok(value) => return value,
            Err(EvalError::Unknown(unknown_reason)) => {
                return Some(Unknown::derived(*unknown_reason).into());
            }
            Err(EvalError::Fails(_)) => {}
        }
    }
    environment.at(address)
}

/// The operands of `$append(list, items)` or `[list, items]`.
fn find_concatenated<'e>(
    expression: &'e Expression,
    environment: &Environment,
) -> Option<&'e [Expression]> {
    match expression.syntax() {
        // A constructor keeps a nested constructor whole, and a range is no expression by itself.
        Syntax::List(items) => {
            let is_flattened = |item: &Expression| {
                !matches!(
                    item.syntax(),
                    Syntax::List(_) | Syntax::Conditional { .. } | Syntax::Other
                )
            };
            (matches!(items.first()?.syntax(), Syntax::Read(_)) && items.iter().all(is_flattened))
                .then_some(items)
        }
        _ => expression.call_of("append").filter(|operands| {
            operands.len() == 2 && environment.variables.member("append").is_none()
        }),
    }
}

/// An unknown result flows on where it may. A limit stops the run, since AWS most likely fails
/// there.
fn recover_unknown(
    stop: EvalError,
    environment: &Environment,
) -> Result<Option<PartialValue>, EvalError> {
    match stop {
        EvalError::Unknown(unknown_reason)
            if environment.unknowns != UnknownPolicy::Stop
                && !matches!(*unknown_reason, UnknownReason::Limit(_)) =>
        {
            Ok(Some(Unknown { is_present: false, ..Unknown::derived(*unknown_reason) }.into()))
        }
        stop => Err(stop),
    }
}
