//! The result of the backward analysis for one read: a graph of program points, and the value
//! sources at which its routes start.

use crate::analysis::types::{Kinds, Type};
use crate::collections::IndexSet;
use crate::definition::{Field, PathEdge, StateId};
use crate::ids::StepId;
use crate::value::{Accessor, Content, PartialValue, ReferencePath};

/// A path on entry to a state, or in its output.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub state: StateId,
    /// The step of the run, if the walk follows one.
    pub step: Option<StepId>,
    pub address: ReferencePath,
    /// Whether a later state requires the path to be present.
    pub is_sure: bool,
}

/// Where a value starts out.
#[derive(Clone, Debug)]
pub(super) enum Start {
    /// The execution's input, at this path.
    Caller(ReferencePath),
    /// It cannot be there.
    Absent,
    Literal(PartialValue),
    /// A member of an integration's result.
    Member(Content),
    Container,
    /// Anything may be there, or nothing.
    Open,
}

/// One step of a walk: to an earlier point, or to where the value starts.
pub(super) struct Link {
    /// The point that it sources to on the way forward; `None` is the read itself.
    pub to: Option<usize>,
    /// The control-flow edge between the two ends; `None` for the start of the execution.
    pub edge: Option<PathEdge>,
    pub from: Earlier,
}

/// The earlier end of a link.
pub(super) enum Earlier {
    Point(usize),
    Start { start: Start, field: Option<Field>, is_sure: bool },
}

/// Everything that lies before one read, nearest first.
#[derive(Default)]
pub(super) struct Walk {
    pub points: IndexSet<Point>,
    pub links: Vec<Link>,
    /// A state on some route puts the value there by name.
    pub is_written: bool,
    /// A JSONata path moves the value on some route, which may reshape it.
    pub has_jsonata_move: bool,
    /// The budget ran out, so some routes were not followed.
    pub is_truncated: bool,
    /// The memory of the points' paths.
    path_bytes: usize,
}

/// What a walk is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// It stops wherever the path is surely there.
    Presence,
    Value,
    /// It follows every move, and one item of a Map, to where the value is produced.
    Origin,
}

impl Start {
    /// Returns the type of a value that starts here. The solver's arrays and objects stand for any
    /// container, so every container has both kinds.
    pub(super) fn get_type(&self, is_required: bool) -> Type {
        let found = match self {
            // In a JSONPath template, an index past the end gives null.
            Self::Absent => Kinds::NULL.into(),
            Self::Literal(literal) => Type::from_value(literal),
            Self::Member(content) => Type::from_content(*content),
            Self::Container => Kinds::CONTAINER.into(),
            Self::Open | Self::Caller(_) => Type::PRESENT,
        };
        let found = match found.may_be(Kinds::CONTAINER) {
            true => (found.kinds() | Kinds::CONTAINER).into(),
            false => found,
        };
        match self {
            _ if is_required => found,
            Self::Absent => Type::ABSENT,
            Self::Literal(_) | Self::Container => found,
            _ => found.join(&Type::ABSENT),
        }
    }
}

impl Walk {
    /// Links `point` to `to`. Returns whether the point is new.
    pub(super) fn add_point(&mut self, to: Option<usize>, edge: PathEdge, point: Point) -> bool {
        let step_bytes = |step: &Accessor| size_of::<Accessor>() + step.key().map_or(0, str::len);
        self.path_bytes += point.address.steps.iter().map(step_bytes).sum::<usize>();
        let (index, is_new) = self.points.insert_full(point);
        self.links.push(Link { to, edge: Some(edge), from: Earlier::Point(index) });
        is_new
    }

    /// An estimate of its memory.
    pub(super) fn byte_count(&self) -> usize {
        self.path_bytes + size_of_val(&self.links[..]) + self.points.len() * size_of::<Point>()
    }

    pub(super) fn end(
        &mut self,
        to: Option<usize>,
        edge: Option<PathEdge>,
        start: Start,
        is_sure: bool,
    ) {
        self.links.push(Link { to, edge, from: Earlier::Start { start, field: None, is_sure } });
    }

    /// The edges from `link` forward to the read, without the read's own.
    pub(super) fn edges_from<'w>(&'w self, link: &'w Link) -> impl Iterator<Item = PathEdge> + 'w {
        // The link that first found a point lies on a shortest route to the read.
        let mut first_links = vec![None; self.points.len()];
        for link in &self.links {
            if let Earlier::Point(index) = link.from {
                first_links[index].get_or_insert(link);
            }
        }
        let onward = move |link: &&Link| first_links[link.to?];
        std::iter::successors(Some(link), onward)
            .filter(|link| link.to.is_some())
            .filter_map(|link| link.edge)
    }
}
