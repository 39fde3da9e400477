//! A serde representation of [`PartialValue`] that keeps its unknown parts, for another process to read.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::partial_value::PartialValue;
use super::reference_path::Accessor;
use super::unknown::Unknown;

pub(crate) fn serialize<S: Serializer>(
    value: &PartialValue,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    (value, value.list_unknown_parts()).serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<PartialValue, D::Error> {
    let (mut value, unknown_parts) =
        <(PartialValue, Vec<(Vec<Accessor>, Unknown)>)>::deserialize(deserializer)?;
    for (steps, unknown) in unknown_parts {
        value.put(&steps, Some(unknown.into()));
    }
    Ok(value)
}

impl PartialValue {
    /// Each unknown value inside this one, with its path.
    pub fn list_unknown_parts(&self) -> Vec<(Vec<Accessor>, &Unknown)> {
        if let Self::Unknown(unknown) = self {
            return vec![(Vec::new(), unknown)];
        }
        let children = self.size().has_unknown.then(|| self.children()).into_iter().flatten();
        let parts = children.flat_map(|(step, child)| {
            let parts = child.list_unknown_parts().into_iter();
            parts.map(move |(steps, unknown)| ([vec![step.clone()], steps].concat(), unknown))
        });
        parts.collect()
    }
}
