//! The modelled type of a Task's result, or of a part of it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ptr;

use compact_str::CompactString;

use super::table::{Service, ShapeData, Waiter};
use crate::value::language::Language;
use crate::value::reference_path::Accessor;

/// A handle to one shape of the table. Shapes may be recursive.
#[derive(Clone, Copy)]
pub struct Shape {
    service: &'static Service,
    data: &'static ShapeData,
}

/// The JSON type of a shape. A modelled value is never `null`: an absent member is omitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    /// A document, or JSON that Step Functions parses.
    Any,
    /// Usually a string, but an integration may parse it.
    Blob,
    Boolean,
    Integer,
    Number,
    /// A string, or a number of milliseconds.
    Timestamp,
    String,
    /// With the shape of its items.
    List(Shape),
    /// An object with arbitrary keys, and the shape of its values.
    Map(Shape),
    /// An object with only the members of `Shape::list_members`.
    Structure,
}

/// One member of a structure, with its name as Step Functions spells it.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub name: &'static str,
    pub shape: Shape,
    /// Most members that a service always returns are not marked as required.
    pub is_required: bool,
}

impl Shape {
    pub(super) fn new(service: &'static Service, index: usize) -> Self {
        Self { service, data: &service.shapes[index] }
    }

    pub fn kind(self) -> ShapeKind {
        match *self.data {
            ShapeData::Any => ShapeKind::Any,
            ShapeData::Blob => ShapeKind::Blob,
            ShapeData::Boolean => ShapeKind::Boolean,
            ShapeData::Integer => ShapeKind::Integer,
            ShapeData::Number => ShapeKind::Number,
            ShapeData::Timestamp => ShapeKind::Timestamp,
            ShapeData::String(..) => ShapeKind::String,
            ShapeData::List(index) => ShapeKind::List(Self::new(self.service, index)),
            ShapeData::Map(index) => ShapeKind::Map(Self::new(self.service, index)),
            ShapeData::Structure(_) => ShapeKind::Structure,
        }
    }

    /// Empty unless this is a string with an enum.
    pub fn enum_values(self) -> &'static [CompactString] {
        if let ShapeData::String(values, _) = self.data { values } else { &[] }
    }

    /// Empty unless this is a string that a waiter tests.
    pub fn waiters(self) -> &'static [Waiter] {
        if let ShapeData::String(_, waiters) = self.data { waiters } else { &[] }
    }

    /// Empty unless this is a structure.
    pub fn list_members(self) -> impl Iterator<Item = Member> + Clone {
        let members =
            if let ShapeData::Structure(members) = self.data { &members[..] } else { &[] };
        members.iter().map(move |member| Member {
            name: &member.name,
            shape: Self::new(self.service, member.shape_index),
            is_required: member.is_required,
        })
    }

    pub fn find_member(self, name: &str) -> Option<Member> {
        self.list_members().find(|member| member.name == name)
    }

    /// The shape at one JSONPath `step`, or `None` if the model lacks it. Every step into an
    /// `Any` or a `Blob` gives that shape again.
    pub fn get_child(self, step: &Accessor) -> Option<Self> {
        match (self.kind(), step) {
            (ShapeKind::Any | ShapeKind::Blob, _) => Some(self),
            (ShapeKind::List(child), Accessor::Index(_))
            | (ShapeKind::Map(child), Accessor::Key(_)) => Some(child),
            _ => Some(self.find_member(step.key()?)?.shape),
        }
    }

    /// Returns the shape at `path`, or else the index of the first step that the model lacks and
    /// the shape that lacks it. JSONata maps a key over an array, and indexes any other value as an
    /// array of one item.
    pub fn resolve(self, path: &[Accessor], language: Language) -> Result<Self, (usize, Self)> {
        path.iter().enumerate().try_fold(self, |mut parent, (index, step)| {
            let is_jsonata = language == Language::Jsonata;
            while let (true, Accessor::Key(_), ShapeKind::List(item)) =
                (is_jsonata, step, parent.kind())
            {
                parent = item;
            }
            // JSONPath's `length()` is read as a key.
            let is_function = step.key().is_some_and(|key| key.ends_with("()"));
            match parent.get_child(step) {
                Some(child) => Ok(child),
                None if is_function => Ok(Self { data: &ShapeData::Any, ..parent }),
                None if is_jsonata && step.key().is_none() => Ok(parent),
                None => Err((index, parent)),
            }
        })
    }

    /// The shape at a JSONPath `path`, or `None` if the model lacks it.
    pub fn get_descendant(self, path: &[Accessor]) -> Option<Self> {
        path.iter().try_fold(self, Self::get_child)
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.data, other.data)
    }
}

impl Eq for Shape {}

impl Hash for Shape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.data, state);
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.list_members().map(|member| member.name)).finish()
    }
}
