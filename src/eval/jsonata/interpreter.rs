//! Binds what an environment holds, and evaluates expressions against it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use jsonata_core::ast::AstNode;
use jsonata_core::evaluator::{Context, Evaluator, EvaluatorOptions};
use jsonata_core::value::JValue;

use super::request::{Bindings, ExpressionExecutor, ExpressionResult, Purpose, Request};
use super::{conversion_cache, convert, errors, functions};
use crate::definition::Expression;
use crate::definition::expression::{ExpressionDependencies, replace_reads};
use crate::eval::environment::Environment;
use crate::limits;
use crate::value::{Accessor, ReferencePath, Root, UnknownReason, Unsupported};

/// No isolation at all: what runs inside the sandbox process, and in tests.
#[derive(Default)]
pub struct InProcess(Option<Interpreter>);

impl ExpressionExecutor for InProcess {
    fn evaluate(&mut self, bindings: Bindings<'_>, request: Request<'_>) -> ExpressionResult {
        let Bindings { environment, needs, is_new } = bindings;
        self.0.take_if(|_| is_new);
        let interpreter = self.0.get_or_insert_with(|| Interpreter::new(environment, needs));
        interpreter.evaluate(&request.expression, environment, request.purpose, request.salt)
    }
}

/// The library's evaluator, with one environment bound.
pub struct Interpreter {
    evaluator: Evaluator,
    random: Rc<RefCell<fastrand::Rng>>,
}

impl Interpreter {
    pub fn new(environment: &Environment, needs: &ExpressionDependencies) -> Self {
        let mut bindings = Context::new();
        let convert = |root: Root, start: &[Accessor]| {
            environment.document(root).find(start).map(conversion_cache::convert_with_cache)
        };
        let has_result = !environment.result.is_null() || needs.result;
        let roots = [
            Some(Root::Input),
            needs.context.then_some(Root::Context),
            has_result.then_some(if needs.error { Root::Error } else { Root::Result }),
        ];
        let roots = roots.into_iter().flatten();
        let states = roots.filter_map(|root| Some((root.name().to_owned(), convert(root, &[])?)));
        bindings.bind("states".to_owned(), JValue::object(states.collect()));
        // A variable hides the function of the same name.
        for name in needs.variables.iter().chain(&needs.functions) {
            if let Some(value) = convert(Root::Variables, &[Accessor::Key(name.into())]) {
                bindings.bind(name.clone(), value);
            }
        }
        let options = EvaluatorOptions {
            max_stack_depth: Some(limits::EXPRESSION_DEPTH),
            max_sequence_length: Some(limits::EXPRESSION_ITEMS),
            ..EvaluatorOptions::default()
        };
        let mut interpreter = Self {
            evaluator: Evaluator::with_options(bindings, options),
            random: Rc::new(fastrand::Rng::with_seed(0).into()),
        };
        for name in needs.functions.iter().chain(&needs.variables) {
            functions::register(&mut interpreter.evaluator, &interpreter.random, name, environment);
        }
        interpreter
    }

    pub fn evaluate(
        &mut self,
        expression: &Expression,
        environment: &Environment,
        purpose: Purpose,
        salt: u64,
    ) -> ExpressionResult {
        self.random.borrow_mut().seed(environment.seed ^ salt);
        let unknown_reasons: Vec<(&ReferencePath, UnknownReason)> = expression
            .reads
            .iter()
            .filter_map(|read| Some((read, find_unknown_reason(read, environment)?)))
            .collect();
        let ast = if unknown_reasons.is_empty() {
            expression.inline_indexes(
                |index| self.evaluator.evaluate(index, &JValue::Undefined).ok()?.as_f64(),
                |path| environment.lookup(path).value(),
            )
        } else {
            Cow::Owned(with_tripwires(expression, &unknown_reasons, environment))
        };
        match self.evaluator.evaluate(&ast, &JValue::Undefined) {
            Ok(value) => convert::to_yield(&value, purpose == Purpose::Effect),
            Err(error) => errors::classify(error.message()),
        }
    }
}

/// Why the value of `read` is unknown to JSONata, if it is.
fn find_unknown_reason(read: &ReferencePath, environment: &Environment) -> Option<UnknownReason> {
    let is_wide = environment.document(read.root).size().has_wide_integer && {
        let (found, value) = environment.resolve_prefix(read);
        (found == read.steps.len() || value.is_array()) && value.size().has_wide_integer
    };
    environment
        .find_unknown_reason(read)
        .or_else(|| is_wide.then(|| Unsupported::WideInteger(read.clone()).into()))
}

/// The expression with an error in place of each unknown read. It is unknown only if it really
/// gets to one.
fn with_tripwires(
    expression: &Expression,
    unknown_reasons: &[(&ReferencePath, UnknownReason)],
    environment: &Environment,
) -> AstNode {
    // Whether a value exists can be known even where the value is not.
    let is_there = |read: &ReferencePath| match environment.resolve(read) {
        Ok(value) => value.is_some(),
        Err(unknown) => unknown.is_present,
    };
    replace_reads(expression.runnable(), is_there, |read| {
        let (_, unknown_reason) = unknown_reasons
            .iter()
            .find(|(address, _)| *address == read)
            .or(unknown_reasons.iter().find(|(address, _)| read.starts_with(address)))?;
        let message = AstNode::String(errors::encode_unknown_reason(unknown_reason));
        Some(AstNode::Function { name: "error".to_owned(), args: vec![message], is_builtin: true })
    })
}
