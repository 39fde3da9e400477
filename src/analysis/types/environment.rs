//! The types of the documents that one field or rule reads.

use super::kinds::Kinds;
use super::lattice::Type;
use super::service_types::get_context_type;
use crate::definition::expression::is_function;
use crate::value::{Language, ReferencePath, Root};

/// The abstract counterpart of `eval::Environment`.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeEnvironment {
    pub(super) language: Language,
    /// `$` in JSONPath, `$states.input` in JSONata.
    pub(super) input: Type,
    /// A record with one member for each variable.
    pub(super) variables: Type,
    pub(super) context: Type,
    /// `$states.result`, a catcher's `$states.errorOutput`, or the value that `ResultPath` inserted.
    pub(super) result: Type,
}

impl TypeEnvironment {
    pub(super) fn new(language: Language, input: Type, variables: Type) -> Self {
        Self { language, input, variables, context: get_context_type(), result: Type::ANY }
    }

    /// An environment that admits every input, variable and context object.
    pub(super) fn unconstrained(language: Language) -> Self {
        let object = Type::from(Kinds::OBJECT);
        Self { context: object.clone(), ..Self::new(language, Type::PRESENT, object) }
    }

    /// Returns the type of what the state's query language finds at `path`.
    pub fn get_path_type(&self, path: &ReferencePath) -> Type {
        self.get_path_type_in(path, self.language)
    }

    pub fn get_path_type_in(&self, path: &ReferencePath, language: Language) -> Type {
        if is_function_name(path, language) {
            return Type::ANY;
        }
        let document = match path.root {
            Root::Input => &self.input,
            Root::Variables => &self.variables,
            Root::Context => &self.context,
            Root::Result | Root::Error => &self.result,
        };
        document.select(&path.steps, language)
    }

    /// Returns true only if both have the same input and variables. It takes constant time.
    pub fn has_same_data(&self, other: &Self) -> bool {
        self.input == other.input && self.variables == other.variables
    }

    /// Keeps the values at `path` that `narrow` keeps. Returns `None` if there are none.
    pub(super) fn narrow_path(
        &self,
        path: &ReferencePath,
        narrow: impl Fn(&Type) -> Type,
    ) -> Option<Self> {
        let mut narrowed = self.clone();
        let document = match path.root {
            _ if is_function_name(path, self.language) => return Some(narrowed),
            Root::Input => &mut narrowed.input,
            Root::Variables => &mut narrowed.variables,
            Root::Context => &mut narrowed.context,
            Root::Result | Root::Error => &mut narrowed.result,
        };
        *document = document.narrow_at(&path.steps, self.language, &narrow);
        (!document.is_never()).then_some(narrowed)
    }

    pub(super) fn restrict_path(&self, path: &ReferencePath, kinds: Kinds) -> Option<Self> {
        self.narrow_path(path, |found| found.restrict(kinds))
    }

    /// Combines each document with that of `other`, by a join or a widening.
    pub(super) fn combine(&self, other: &Self, combine: impl Fn(&Type, &Type) -> Type) -> Self {
        Self {
            language: self.language,
            input: combine(&self.input, &other.input),
            variables: combine(&self.variables, &other.variables),
            context: combine(&self.context, &other.context),
            result: combine(&self.result, &other.result),
        }
    }
}

/// Joins two environments, where `None` is unreachable.
pub(super) fn join_environments(
    left: Option<TypeEnvironment>,
    right: Option<TypeEnvironment>,
) -> Option<TypeEnvironment> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left.combine(&right, Type::join)),
        (left, right) => left.or(right),
    }
}

/// In JSONata an unassigned variable such as `$count` is the built-in function of that name.
fn is_function_name(path: &ReferencePath, language: Language) -> bool {
    language == Language::Jsonata && path.variable().is_some_and(is_function)
}
