//! Between our values and jsonata-core's.

use jsonata_core::value::JValue;

use super::request::ExpressionResult;
use crate::definition::expression::from_number;
use crate::value::{Limit, PartialValue, UnknownReason};

use crate::limits;

/// An unknown part becomes null; the interpreter replaces each read of one.
pub(super) fn from_json(value: &PartialValue) -> JValue {
    match value {
        PartialValue::Null | PartialValue::Unknown(_) => JValue::Null,
        PartialValue::Bool(flag) => JValue::Bool(*flag),
        PartialValue::Number(number) => JValue::Number(number.as_f64().unwrap_or(f64::NAN)),
        PartialValue::String(text) => JValue::string(&**text),
        PartialValue::Array(items) => JValue::array(items.iter().map(from_json).collect()),
        PartialValue::Object(members) => JValue::object(
            members
                .iter()
                .map(|pair| (pair.key.as_str().to_owned(), from_json(&pair.value)))
                .collect(),
        ),
    }
}

/// Unless `whole`, only the start of a large list or object is kept, which is all that gets shown.
pub(super) fn to_yield(value: &JValue, whole: bool) -> ExpressionResult {
    const SAMPLE_BYTES: usize = 8 << 10;
    match value {
        JValue::Bool(flag) => return ExpressionResult::Value(PartialValue::Bool(*flag), *flag),
        JValue::Undefined => return ExpressionResult::Nothing,
        _ => {}
    }
    let mut copier = Copier {
        bytes: if whole { limits::RESULT_BYTES } else { SAMPLE_BYTES },
        is_cut: false,
        has_function: false,
    };
    let json = copier.copy(value, 0);
    if copier.has_function {
        ExpressionResult::Function
    } else if whole && copier.is_cut {
        ExpressionResult::Unknown(UnknownReason::Limit(Limit::Memory))
    } else {
        ExpressionResult::Value(
            json,
            matches!(jsonata_core::functions::boolean::boolean(value), Ok(JValue::Bool(true))),
        )
    }
}

/// The memory that one value is charged, besides its text.
const VALUE_BYTES: usize = 72;

/// Turns the library's values into JSON, within the limits.
struct Copier {
    bytes: usize,
    is_cut: bool,
    has_function: bool,
}

impl Copier {
    fn has_room(&mut self, depth: usize) -> bool {
        self.is_cut |= self.bytes == 0 || depth > limits::NESTING;
        !self.is_cut
    }

    fn copy(&mut self, value: &JValue, depth: usize) -> PartialValue {
        let room = self.bytes;
        self.bytes = room.saturating_sub(VALUE_BYTES + value.as_str().map_or(0, str::len));
        match value {
            JValue::Null | JValue::Undefined => PartialValue::Null,
            JValue::Bool(flag) => PartialValue::Bool(*flag),
            JValue::Number(number) => from_number(*number),
            JValue::String(text) => {
                self.is_cut |= text.len() > room;
                text[..text.floor_char_boundary(room)].into()
            }
            JValue::Array(items) => items
                .iter()
                .map_while(|item| self.has_room(depth).then(|| self.copy(item, depth + 1)))
                .collect(),
            JValue::Object(members) => {
                let defined = members.iter().filter(|(_, member)| !member.is_undefined());
                defined
                    .map_while(|(key, member)| {
                        self.has_room(depth).then(|| (key.as_str(), self.copy(member, depth + 1)))
                    })
                    .collect()
            }
            _ => {
                self.has_function = true;
                PartialValue::Null
            }
        }
    }
}
