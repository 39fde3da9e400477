//! The name of one value, whichever language spelled it.

use std::fmt::Write;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::language::Language;

/// The place of one value, whichever language names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReferencePath {
    pub root: Root,
    pub steps: Vec<Accessor>,
}

/// What a state can read. A variable is the first step below `Variables`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Default,
)]
pub enum Root {
    #[default]
    Input,
    Variables,
    Context,
    /// `$states.result`, which a Choice does not have.
    Result,
    /// `$states.errorOutput`, which only a catcher has.
    Error,
}

/// One step into an object or a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Accessor {
    Key(CompactString),
    /// Negative counts from the end.
    Index(i64),
}

impl Root {
    /// The three documents that a Choice can read.
    pub const ALL: [Self; 3] = [Self::Input, Self::Variables, Self::Context];

    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Variables => "variables",
            Self::Context => "context",
            Self::Result => "result",
            Self::Error => "errorOutput",
        }
    }
}

impl Accessor {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }

    /// Where this step points in a list of `length` items, even if that is past its end.
    pub fn position(&self, length: usize) -> Option<usize> {
        match *self {
            Self::Index(index) if index < 0 => {
                length.checked_sub(usize::try_from(index.unsigned_abs()).ok()?)
            }
            Self::Index(index) => usize::try_from(index).ok(),
            Self::Key(_) => None,
        }
    }
}

impl ReferencePath {
    pub fn root(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }

    /// For a path at or below `$$.Map.Item.Value`: its steps within the item.
    pub fn strip_map_item(&self) -> Option<&[Accessor]> {
        self.steps.strip_prefix(&keys("Map.Item.Value")[..]).filter(|_| self.root == Root::Context)
    }

    pub fn new(root: Root, steps: &[Accessor]) -> Self {
        Self { root, steps: steps.to_vec() }
    }

    /// Whether one may lie at or below the other. JSONata maps over a list, and takes a lone value
    /// as its own item 0.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let mut left = self.steps.as_slice();
        let mut right = other.steps.as_slice();
        while let ([first, left_rest @ ..], [second, right_rest @ ..]) = (left, right) {
            match (first, second) {
                (Accessor::Index(_), Accessor::Key(_)) => left = left_rest,
                (Accessor::Key(_), Accessor::Index(_)) => right = right_rest,
                _ if first != second => return false,
                _ => (left, right) = (left_rest, right_rest),
            }
        }
        self.root == other.root
    }

    pub fn join(&self, steps: &[Accessor]) -> Self {
        Self { root: self.root, steps: [&self.steps, steps].concat() }
    }

    pub fn prefix(&self, length: usize) -> Self {
        Self { root: self.root, steps: self.steps.iter().take(length).cloned().collect() }
    }

    pub fn starts_with(&self, other: &Self) -> bool {
        self.root == other.root && self.steps.starts_with(&other.steps)
    }

    pub fn key(&self, position: usize) -> Option<&str> {
        self.steps.get(position)?.key()
    }

    pub fn variable(&self) -> Option<&str> {
        self.key(0).filter(|_| self.root == Root::Variables)
    }

    /// How an author would write this in `language`.
    pub fn written(&self, language: Language) -> String {
        let mut text = match (self.root, language) {
            (Root::Variables, _) => format!("${}", self.variable().unwrap_or_default()),
            (Root::Context, Language::JsonPath) => "$$".to_owned(),
            (_, Language::JsonPath) => "$".to_owned(),
            (root, Language::Jsonata) => format!("$states.{}", root.name()),
        };
        for step in self.steps.iter().skip(usize::from(self.root == Root::Variables)) {
            let is_word = |key: &str, extra: char| {
                !key.is_empty()
                    && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == extra)
            };
            let _ = match (step, language) {
                (Accessor::Index(index), _) => write!(text, "[{index}]"),
                (Accessor::Key(key), Language::JsonPath) if is_word(key, '-') => {
                    write!(text, ".{key}")
                }
                (Accessor::Key(key), Language::JsonPath) => {
                    write!(text, "['{}']", key.replace('\\', "\\\\").replace('\'', "\\'"))
                }
                (Accessor::Key(key), _)
                    if is_word(key, '_') && !key.starts_with(char::is_numeric) =>
                {
                    write!(text, ".{key}")
                }
                (Accessor::Key(key), _) => write!(text, ".`{key}`"),
            };
        }
        text
    }
}

/// `steps` as a JSONPath from `$`.
pub fn json_path(steps: &[Accessor]) -> String {
    ReferencePath::new(Root::Input, steps).written(Language::JsonPath)
}

/// The accessors for a path of plain names, such as `Payload.statusCode`.
pub fn keys(dotted: &str) -> Vec<Accessor> {
    dotted.split('.').map(|key| Accessor::Key(key.into())).collect()
}
