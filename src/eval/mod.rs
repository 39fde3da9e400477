//! The one evaluator. It does no I/O: the clock, chance and the process for runaway expressions are
//! passed in. Its results are facts; `explain` puts them into words.

mod assumption;
mod assumption_recorder;
mod budget;
mod cause;
mod choice;
mod compare;
mod context;
mod environment;

mod condition_cache;
mod flow;
mod intrinsic;
mod jsonata;
mod outcome;
mod query;
mod rules;
mod template;
mod trace;

pub use assumption::Assumption;
pub use budget::Budget;
pub use choice::{check_computation, decide, evaluate_constant};
pub use compare::{belongs_to, compare, compare_utf16, order};
pub use condition_cache::ConditionCache;
pub use context::with_unknown_fields;
pub use environment::{Clock, EXTREME_SEEDS, Environment, Lookup, UnknownPolicy};
pub use flow::{FlowError, FlowEvaluator, StateOutput};
pub use jsonata::{
    Bindings, ExpressionExecutor, ExpressionResult, InProcess, Interpreter, Purpose, Request,
    VerdictOnly,
};
pub use outcome::{
    ChoiceError, ConditionResult, Decision, Effects, ErrorSite, EvalError, Failure, Outcome, Side,
};
pub use rules::{choose_branch, evaluate_test, settles};
pub use template::read_as_jsonata;
pub use trace::{ConditionTrace, Trace};
