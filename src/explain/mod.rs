//! Renders traces, diagnoses and solver results as text and JSON. Rendering is on demand, so the
//! debugger pays only for the rows that it shows.

mod choice;
mod execution;
pub mod fix;
pub mod model_violations;
pub mod solved;
pub mod summary;
mod text;

pub use choice::report::{Mark, Report};
pub use choice::verdict::Headline;
pub use choice::{json, page};
pub use execution::cause::Cause;
pub use execution::explainer::ExecutionExplainer;
pub use execution::{children, ending, lead, markdown, run, run_json, visit};
pub use text::annotation::{
    Annotation, AnnotationKind, fact, format_annotations, help, note, warning,
};
pub use text::unknown_reason::explain_unknown;
pub use text::{assumption, line, value};
