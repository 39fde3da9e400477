//! The values that an integration can return.

use super::integration::Content::{Always, Anything, Item, JsonText, List, Number, Payload, Text};
use super::integration::Integration;
use super::partial_value::{PartialValue, value};

impl Integration {
    /// The least that a successful call returns.
    pub fn example(&self) -> PartialValue {
        let example = |content| match content {
            Anything | Payload | Item => value!({}),
            JsonText => value!("{}"),
            Text => value!("example"),
            Number => value!(0),
            Always(number) => value!(number),
            List => value!([]),
        };
        let required = self.members.iter().filter(|member| member.is_required);
        PartialValue::object(required.map(|member| (member.name, example(member.content))))
    }
}
