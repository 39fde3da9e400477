//! Joins the origins that type inference finds with the API models of their Tasks.

use crate::analysis::types::Type;
use crate::definition::{Machine, StateId};
use crate::value::api_model::{Shape, ShapeKind};
use crate::value::{Accessor, Language};

/// A path into the result of a Task that has an API model.
#[derive(Clone, Debug)]
pub struct ResultSource {
    pub task: StateId,
    /// The shape of the whole result.
    pub result_shape: Shape,
    pub path: Vec<Accessor>,
    /// `Jsonata` if a JSONata path reads or moves the value, and so may map over arrays.
    pub language: Language,
}

impl ResultSource {
    /// See [`Shape::resolve`].
    pub(super) fn resolve(&self) -> Result<Shape, (usize, Shape)> {
        self.result_shape.resolve(&self.path, self.language)
    }
}

/// Returns the sources of `value`, if it has some and each route supplies a modelled one.
pub(super) fn find_all_sources(machine: &Machine, value: &Type) -> Option<Vec<ResultSource>> {
    let origins = value.list_origins();
    if origins.is_empty() || !value.has_only_result_origins() {
        return None;
    }
    let sources = origins.iter().map(|origin| {
        let result_shape = machine[origin.task].task()?.integration.shape?;
        let (task, path, language) = (origin.task, origin.steps.clone(), origin.language);
        Some(ResultSource { task, result_shape, path, language })
    });
    sources.collect()
}

/// Returns whether each source of `value` is a JSONata path that maps a key over a modelled list, and
/// selects no list. Its value is then an array only if it has several items.
pub fn is_list_projection(machine: &Machine, value: &Type) -> bool {
    let is_projection = |source: &ResultSource| {
        let get_kind = |length| {
            source.result_shape.resolve(&source.path[..length], Language::Jsonata).map(Shape::kind)
        };
        let maps_over_list = source.path.iter().enumerate().any(|(index, step)| {
            step.key().is_some() && matches!(get_kind(index), Ok(ShapeKind::List(_)))
        });
        maps_over_list
            && get_kind(source.path.len()).is_ok_and(|kind| {
                !matches!(kind, ShapeKind::List(_) | ShapeKind::Any | ShapeKind::Blob)
            })
    };
    find_all_sources(machine, value).is_some_and(|sources| sources.iter().all(is_projection))
}
