//! Converts a large array or object once, however often a loop reads it.

use std::cell::RefCell;

use jsonata_core::value::JValue;

use super::convert::from_json;
use crate::value::PartialValue;

/// A loop seldom reads more large values than this.
const CACHE_CAPACITY: usize = 4;
/// From this size on, caching a value is quicker than converting it each time.
const MIN_CACHED_BYTES: usize = 2 << 10;
/// An object of this many members is typically a projection, which no later state shares.
const MAX_REBUILT_MEMBERS: usize = 8;

thread_local! {
    /// Newest first. The library's values cannot leave their thread.
    static CACHE: RefCell<Vec<(PartialValue, JValue)>> = RefCell::default();
}

pub(super) fn convert_with_cache(value: &PartialValue) -> JValue {
    match value {
        _ if value.size().bytes < MIN_CACHED_BYTES || value.is_string() => from_json(value),
        PartialValue::Object(members) if members.len() <= MAX_REBUILT_MEMBERS => JValue::object(
            members
                .iter()
                .map(|pair| (pair.key.as_str().to_owned(), convert_with_cache(&pair.value)))
                .collect(),
        ),
        _ => CACHE.with_borrow_mut(|cache| {
            let converted = match cache.iter().position(|(known, _)| known.is_shared_with(value)) {
                Some(index) => cache.remove(index).1,
                None => extend_cached_list(value, cache).unwrap_or_else(|| from_json(value)),
            };
            cache.insert(0, (value.clone(), converted.clone()));
            cache.truncate(CACHE_CAPACITY);
            converted
        }),
    }
}

/// Converts a list that has only grown by extending its earlier version, which leaves `cache`.
fn extend_cached_list(
    value: &PartialValue,
    cache: &mut Vec<(PartialValue, JValue)>,
) -> Option<JValue> {
    let PartialValue::Array(list) = value else { return None };
    let is_same = |old: &PartialValue, new: &PartialValue| match old {
        PartialValue::Array(_) | PartialValue::Object(_) => old.is_shared_with(new),
        scalar => scalar == new,
    };
    let index = cache.iter().position(
        |(known, _)| matches!(known, PartialValue::Array(earlier) if earlier.is_prefix_of(list, is_same)),
    )?;
    let (_, mut converted) = cache.remove(index);
    let items = converted.as_array_mut()?;
    items.extend(list.iter().skip(items.len()).map(from_json));
    Some(converted)
}
