//! Where each value that a step reads came from, or where it was lost. It is worked out on demand,
//! by the definition and never by matching equal values.

mod computations;
mod conditions;
mod losses;
mod origin;
mod tracer;

pub use origin::{Origin, OriginKind, ProvenanceEdge, UntracedReason};
pub use tracer::Tracer;
