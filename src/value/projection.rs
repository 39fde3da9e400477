//! Deserializes a [`PartialValue`], or only the parts of it that a state reads. The rest is
//! validated as JSON and skipped.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use super::partial_value::{Object, PartialValue, pair};
use super::reference_path::{Accessor, ReferencePath, Root};
use super::size::Size;

/// The members to keep of an object. A list is always kept whole: JSONata maps over it.
#[derive(Debug)]
pub enum Projection {
    Whole,
    /// Sorted by name.
    Members(Vec<(String, Projection)>),
}

impl Projection {
    /// Keeps what `reads` can reach of the input.
    pub fn from_reads(reads: impl Iterator<Item = ReferencePath>) -> Self {
        let mut projection = Self::Members(Vec::new());
        for read in reads.filter(|read| read.root == Root::Input) {
            projection.include(&read.steps);
        }
        projection
    }

    fn include(&mut self, steps: &[Accessor]) {
        match (&mut *self, steps) {
            (Self::Whole, _) => {}
            (Self::Members(members), [Accessor::Key(key), rest @ ..]) => {
                let index = members
                    .binary_search_by(|(name, _)| name.as_str().cmp(key))
                    .unwrap_or_else(|index| {
                        members.insert(index, (key.to_string(), Self::Members(Vec::new())));
                        index
                    });
                members[index].1.include(rest);
            }
            _ => *self = Self::Whole,
        }
    }

    /// The projected part of the JSON `text`.
    pub fn parse(&self, text: &str) -> serde_json::Result<PartialValue> {
        let mut value = PartialValue::Null;
        self.parse_into(text, &mut value).map(|()| value)
    }

    /// As [`Self::parse`], but reuses the objects of `target`. Consecutive inputs mostly have one shape, and
    /// allocating each anew makes the `route` benchmark 40% slower.
    /// After an error, `target` is unspecified.
    pub fn parse_into(&self, text: &str, target: &mut PartialValue) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_str(text);
        InPlace { projection: self, target }.deserialize(&mut parser)?;
        parser.end()
    }
}

/// Up to this many members, a linear search is faster than a binary one.
const MAX_LINEAR_SEARCH: usize = 16;

/// Deserializes the projected part of a value into `target`, whose memory it reuses.
struct InPlace<'a> {
    projection: &'a Projection,
    target: &'a mut PartialValue,
}

impl<'de> DeserializeSeed<'de> for InPlace<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Deserialize<'de> for PartialValue {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let mut value = Self::Null;
        InPlace { projection: &Projection::Whole, target: &mut value }.deserialize(parser)?;
        Ok(value)
    }
}

impl InPlace<'_> {
    fn store<E>(self, value: PartialValue) -> Result<(), E> {
        *self.target = value;
        Ok(())
    }
}

impl<'de> Visitor<'de> for InPlace<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.store(PartialValue::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<(), E> {
        self.store(PartialValue::Bool(flag))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.store(PartialValue::Number(number.into()))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.store(PartialValue::Number(number.into()))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.store(Number::from_f64(number).map_or(PartialValue::Null, PartialValue::Number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        if *self.target == *text { Ok(()) } else { self.store(text.into()) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut children = Vec::with_capacity(items.size_hint().unwrap_or(0));
        while let Some(item) = items.next_element()? {
            children.push(item);
        }
        self.store(PartialValue::list(children))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let mut object = Object::default();
        match (self.projection, &mut *self.target) {
            (Projection::Members(members), PartialValue::Object(previous))
                if members.len() <= MAX_LINEAR_SEARCH =>
            {
                return read_members(members, entries, Arc::make_mut(previous));
            }
            (Projection::Members(members), _) => read_members(members, entries, &mut object)?,
            (Projection::Whole, _) => {
                object.children.reserve_exact(entries.size_hint().unwrap_or(0));
                while let Some(Key(key)) = entries.next_key()? {
                    object.children.push(pair(&key, entries.next_value()?));
                }
            }
        }
        self.store(PartialValue::from_pairs(object.children))
    }
}

/// Overwrites `object` with those `entries` that `members` names. Beyond [`MAX_LINEAR_SEARCH`]
/// members, a repeated key stays repeated.
fn read_members<'de, A: MapAccess<'de>>(
    members: &[(String, Projection)],
    mut entries: A,
    object: &mut Object,
) -> Result<(), A::Error> {
    let pairs = &mut object.children;
    let mut member_count = 0;
    while let Some(index) = entries.next_key_seed(MemberIndex(members))? {
        let Some((key, projection)) = index.map(|index| &members[index]) else {
            entries.next_value::<IgnoredAny>()?;
            continue;
        };
        // The pairs before `member_count` belong to this object, and the others are reusable.
        let found = pairs.iter().take(MAX_LINEAR_SEARCH).position(|pair| pair.key == key);
        let mut index = found.unwrap_or_else(|| {
            pairs.push(pair(key, PartialValue::Null));
            pairs.len() - 1
        });
        if index >= member_count {
            pairs.swap(index, member_count);
            index = member_count;
            member_count += 1;
        }
        let pair = Arc::make_mut(&mut pairs[index]);
        entries.next_value_seed(InPlace { projection, target: &mut pair.value })?;
        // A projected object lacks members, so its size is a lower bound in any case.
        pair.size = pair.value.estimate_size();
    }
    pairs.truncate(member_count);
    object.size = Size::from_children(pairs.iter().map(|pair| pair.size));
    Ok(())
}

/// A key that is copied only if it has an escape.
#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'t>(#[serde(borrow)] Cow<'t, str>);

/// Reads a key as its index among the projected members.
struct MemberIndex<'a>(&'a [(String, Projection)]);

impl<'de> DeserializeSeed<'de> for MemberIndex<'_> {
    type Value = Option<usize>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for MemberIndex<'_> {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        Ok(match self.0.len() {
            ..=MAX_LINEAR_SEARCH => self.0.iter().position(|(name, _)| name == key),
            _ => self.0.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok(),
        })
    }
}
