//! What a loaded tree does not show. It is the definition of one deployment, without the other branch
//! of a conditional or the value behind a substitution, so equal trees may deploy differently.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::location::Span;

/// How the source of one state machine varies with the deployment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variability {
    /// The first expression in which the deployment selects or computes a value.
    pub selection: Option<Span>,
    /// If there is a `selection`: that of all the source of the state machine.
    pub source: Formula,
}

impl Variability {
    pub(super) fn add_selection(&mut self, span: Span) {
        self.selection.get_or_insert(span);
    }

    pub(super) fn add_source(&mut self, formula: Formula) {
        self.source = self.source.combine(formula);
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.selection = self.selection.or(other.selection);
        self.add_source(other.source);
    }
}

/// The hash of the source text that decides a value in the deployments that were not loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Formula {
    /// The name of the placeholder identifies its value.
    #[default]
    Direct,
    /// The deployment supplies the value, through the hashed text.
    Supplied(u64),
    /// The deployment selects among values in the hashed text, or computes one from them.
    Selected(u64),
    /// Another deployment may read a file that was not read.
    Unread,
}

impl Formula {
    pub(super) fn from_source(source: impl Hash) -> Self {
        Self::Supplied(compute_hash(source))
    }

    /// Returns the formula of a value that depends on both.
    pub(super) fn combine(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Direct, only) | (only, Self::Direct) => only,
            (Self::Unread, _) | (_, Self::Unread) => Self::Unread,
            (Self::Supplied(_), Self::Supplied(_)) => Self::from_source((self, other)),
            _ => Self::Selected(compute_hash((self, other))),
        }
    }

    pub(super) fn into_selected(self) -> Self {
        if let Self::Supplied(hash) = self { Self::Selected(hash) } else { self }
    }

    /// Returns whether the placeholder can have any value.
    pub fn is_unrestricted(self) -> bool {
        matches!(self, Self::Direct | Self::Supplied(_))
    }
}

fn compute_hash(source: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(source)
}
