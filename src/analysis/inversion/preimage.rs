//! What a computation must read in order to give a result. Preimages are heuristic candidates: only
//! an evaluation confirms one.

use crate::value::{PartialValue, ReferencePath};

/// The most alternatives that are kept for one computation.
pub(in crate::analysis) const MAX_PREIMAGES: usize = 12;

/// What a value must be.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::analysis) enum Requirement {
    Equal(PartialValue),
    /// Any value will do. This one is supplied if there is none.
    Present(PartialValue),
    Absent,
}

/// Requirements that hold together, each on a `Location`.
pub(in crate::analysis) type Preimage<Location = ReferencePath> = Vec<(Location, Requirement)>;

impl Requirement {
    pub(in crate::analysis) fn get_value(&self) -> Option<&PartialValue> {
        match self {
            Self::Equal(value) | Self::Present(value) => Some(value),
            Self::Absent => None,
        }
    }

    pub(in crate::analysis) fn is_met_by(&self, actual: Option<&PartialValue>) -> bool {
        match self {
            Self::Present(_) => actual.is_some(),
            Self::Equal(_) | Self::Absent => actual == self.get_value(),
        }
    }

    /// Replaces the required value by `convert` of it.
    pub(super) fn map(&self, convert: impl FnOnce(&PartialValue) -> PartialValue) -> Self {
        match self {
            Self::Equal(value) => Self::Equal(convert(value)),
            Self::Present(value) => Self::Present(convert(value)),
            Self::Absent => Self::Absent,
        }
    }
}

/// Combines one alternative of each factor. A factor without alternatives is skipped, since it may
/// hold already.
pub(in crate::analysis) fn combine_preimages<Location: Clone>(
    factors: impl IntoIterator<Item = Vec<Preimage<Location>>>,
) -> Vec<Preimage<Location>> {
    let factors = factors.into_iter().filter(|factor| !factor.is_empty());
    let combined = factors.reduce(|left, right| {
        let pairs = left.iter().flat_map(|first| right.iter().map(move |second| (first, second)));
        pairs.take(MAX_PREIMAGES).map(|(first, second)| [&first[..], second].concat()).collect()
    });
    combined.unwrap_or_default()
}
