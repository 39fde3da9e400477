//! The runtime value that every later stage shares, and the paths into it.

mod access;
pub mod api_model;
mod integration;
mod integration_values;
mod json;
mod language;
mod list;
pub(crate) mod lossless;
mod partial_value;
mod projection;
mod reference_path;
mod size;
mod unknown;

pub use integration::{
    Content, Integration, PAYLOAD_MEMBERS, ResultMember, SDK_METADATA, is_attribute_type,
};
pub use language::Language;
pub(crate) use partial_value::value;
pub use partial_value::{Pair, PartialValue};
pub use projection::Projection;
pub use reference_path::{Accessor, ReferencePath, Root, json_path, keys};
pub use unknown::{Limit, UNKNOWN_TEXT, Unknown, UnknownReason, Unsupported, UnsupportedArgument};
