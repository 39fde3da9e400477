//! The data flow of a state, a branch or a catcher: the fields that shape what it takes and passes
//! on.

use std::fmt;
use std::sync::Arc;

use super::path::Path;
use super::template::{Computed, Template};
use crate::source::Span;
use crate::value::{Language, ReferencePath, Root};

/// The fields of one transition of a state, as written; a field that is absent has its default.
/// Interpreters read them through [`Self::find_operation`].
#[derive(Clone, Debug)]
pub struct DataFlow {
    pub language: Language,
    pub product: Product,
    pub input_path: Filter,
    /// `Parameters`, `Arguments`, or a Pass state's `Result`.
    pub arguments: Option<(Field, Template)>,
    pub result_selector: Option<Template>,
    /// Here `Discard` keeps the input and drops the result.
    pub result_path: Filter,
    pub output_path: Filter,
    pub output: Option<Template>,
    pub assign: Option<Template>,
    /// Where the state, rule or catcher is written, and each field that it has.
    pub span: Span,
    pub field_spans: Vec<(Field, Span)>,
}

/// What stands between the fields that read the input and those that make the output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    /// Nothing: the input goes on.
    Input,
    /// A JSONPath Pass state's own `Result` or `Parameters`, or else its input.
    Arguments,
    /// The result of a Task, a Map or a Parallel.
    Work,
    /// The error that a catcher takes.
    Error,
}

/// A field that reads or shapes data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    InputPath,
    Parameters,
    Arguments,
    Result,
    ItemSelector,
    ResultSelector,
    ResultPath,
    OutputPath,
    Output,
    Assign,
    /// Any other, such as `ItemsPath` or `Seconds`.
    Setting(&'static str),
}

/// `InputPath`, `ResultPath` or `OutputPath`.
#[derive(Clone, Debug)]
pub enum Filter {
    Whole,
    /// `null`, which gives `{}`.
    Discard,
    Path(Box<Path>),
    /// The name of a placeholder that has no value.
    Unresolved(String),
}

impl Field {
    /// The rules of a Choice state.
    pub const CHOICES: Self = Self::Setting("Choices");

    /// Returns whether the field is evaluated after the state's work, on one transition.
    pub fn follows_work(self) -> bool {
        use Field::{Assign, Output, OutputPath, ResultPath, ResultSelector};
        matches!(self, ResultSelector | ResultPath | OutputPath | Output | Assign)
    }

    /// Whether it picks the list that a Map goes through.
    pub fn gives_items(self) -> bool {
        matches!(self, Self::Setting("ItemsPath" | "Items"))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Setting(name) => f.write_str(name),
            field => write!(f, "{field:?}"),
        }
    }
}

impl Filter {
    pub fn unresolved(&self) -> Option<&str> {
        match self {
            Self::Unresolved(name) => Some(name),
            _ => None,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            _ => None,
        }
    }
}

impl DataFlow {
    /// A flow with every field left to its default.
    pub fn plain(language: Language, product: Product, span: Span) -> Self {
        Self {
            language,
            product,
            input_path: Filter::Whole,
            arguments: None,
            result_selector: None,
            result_path: Filter::Whole,
            output_path: Filter::Whole,
            output: None,
            assign: None,
            span,
            field_spans: Vec::new(),
        }
    }

    /// `None` if the field is left to its default.
    pub fn span_of(&self, field: Field) -> Option<Span> {
        self.field_spans.iter().find(|(written, _)| *written == field).map(|(_, span)| *span)
    }

    /// Where a value that a field reads lies before `InputPath`. `None` if that builds a new
    /// document.
    pub fn locate(&self, address: &ReferencePath) -> Option<ReferencePath> {
        match &self.input_path {
            _ if address.root != Root::Input => Some(address.clone()),
            Filter::Whole => Some(address.clone()),
            Filter::Path(path) if path.query.is_empty() => Some(path.address.join(&address.steps)),
            _ => None,
        }
    }

    /// The parts of `Output` and `Assign` that can fail, in the order in which they are worked out.
    pub fn computed(&self) -> Vec<&Arc<Computed>> {
        self.output.iter().chain(&self.assign).flat_map(Template::computed).collect()
    }

    /// The field that holds the part at `position` in [`Self::computed`].
    pub fn field_of(&self, position: usize) -> Field {
        let in_output = self.output.as_ref().map_or(0, |output| output.computed().len());
        if position < in_output { Field::Output } else { Field::Assign }
    }

    pub fn templates(&self) -> impl Iterator<Item = (Field, &Template)> {
        let arguments = self.arguments.as_ref().map(|(field, template)| (*field, template));
        let after = [
            (Field::ResultSelector, &self.result_selector),
            (Field::Output, &self.output),
            (Field::Assign, &self.assign),
        ];
        arguments.into_iter().chain(
            after.into_iter().filter_map(|(field, template)| Some((field, template.as_ref()?))),
        )
    }

    pub fn assigns(&self, variable: &str) -> bool {
        self.assigned().any(|name| name == variable)
    }

    /// The variables that it assigns.
    pub fn assigned(&self) -> impl Iterator<Item = &str> {
        self.assign.iter().flat_map(Template::members).map(|(name, _)| &**name)
    }
}
