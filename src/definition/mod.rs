//! From a positioned tree to a typed machine, with everything that AWS would reject.

mod backward_transfer;
mod choice;
mod context;
mod control_flow;
mod derivation;
mod error_name;
pub mod expression;
mod flow;
mod lowering;
mod machine;
mod merge;
mod operator;
mod path;
mod pattern;
mod placeholder;
mod read;
mod read_error;
mod schema;
mod state;
mod state_type;
mod template;
pub mod timestamp;

pub use backward_transfer::{
    Condition, FlowSource, Source, preserves_key, trace_field_read, trace_map_item,
    trace_output_path, trace_scope_input,
};
pub use choice::{
    Branch, BranchId, Choice, Connective, Part, Rule, RuleNode, RuleNodeKind, StateId,
};
pub use context::{
    find_similar_context_field, is_always_provided, is_standard_context, list_context_fields,
};
pub use control_flow::{ControlFlowGraph, ExcludedEdges, PathEdge};
pub use derivation::{Derivation, Operation};
pub use error_name::ErrorName;
pub use expression::Expression;
pub use flow::{DataFlow, Field, Filter, Product};
pub use lowering::{FlowOperation, OperationKind, Slot};
pub use machine::{Graph, Machine};
pub use operator::{Check, DataTest, Domain, Operator, Relation, TypeTest};
pub use path::{Path, Query};
pub use pattern::{Mismatch, Pattern};
pub use placeholder::{FieldValue, TextPattern, is_placeholder_text};
pub use read::{BRANCH_FIELDS, SELECTORS, read_machine};
pub use read_error::{ReadError, ReadErrorKind, Violation};
pub use schema::{FieldOwner, FieldSchema, Presence, ValueKind, find_state_types_with_field};
pub use state::{
    Batcher, Edge, Ending, MapState, Setting, SettingKind, State, StateKind, Task, TransitionKind,
    matches_error,
};
pub use state_type::StateType;
pub use template::{Argument, Computation, Computed, Intrinsic, Template};
