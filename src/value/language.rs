//! The two query languages.

/// The language that a state's paths or expressions are written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    JsonPath,
    Jsonata,
}
