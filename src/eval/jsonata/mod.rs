//! JSONata as AWS runs it, on top of jsonata-core.

mod conversion_cache;
mod convert;
mod divergences;
mod errors;
mod functions;
mod interpreter;
mod request;

pub use interpreter::{InProcess, Interpreter};
pub use request::{Bindings, ExpressionExecutor, ExpressionResult, Purpose, Request, VerdictOnly};
