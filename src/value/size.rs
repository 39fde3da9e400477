//! The size of a value, which each container caches.

use compact_str::ToCompactString;
use serde_json::Number;

/// How large a value is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    /// As compact JSON. An unknown value counts as the least that it can be.
    pub bytes: usize,
    pub depth: u32,
    pub has_unknown: bool,
    /// Whether it holds an integer that a double cannot represent exactly.
    pub has_wide_integer: bool,
}

impl Size {
    pub(super) fn from_children(children: impl Iterator<Item = Self>) -> Self {
        let whole = Self { bytes: 1, depth: 1, ..Self::default() }.extend(children);
        Self { bytes: whole.bytes.max(2), ..whole }
    }

    /// The size of a container with more `children`, each followed by a comma or the bracket.
    pub(super) fn extend(mut self, children: impl Iterator<Item = Self>) -> Self {
        for child in children {
            self.bytes = self.bytes.saturating_add(child.bytes).saturating_add(1);
            self.depth = self.depth.max(child.depth + 1);
            self.has_unknown |= child.has_unknown;
            self.has_wide_integer |= child.has_wide_integer;
        }
        self
    }
}

/// A value that knows its size.
pub trait Measure: Clone {
    fn measure(&self) -> Size;
}

/// The length of `number` as JSON. Formatting the usual short decimals only to measure them makes
/// parsing an input slower.
pub(super) fn count_number_bytes(number: &Number) -> usize {
    let count_digits = |integer: u64| integer.checked_ilog10().unwrap_or(0) as usize + 1;
    if let Some(integer) = number.as_u64() {
        return count_digits(integer);
    }
    if let Some(decimal) = number.as_f64().filter(|decimal| (1e-3..1e9).contains(decimal))
        && let Some(index) = [1e1, 1e2, 1e3]
            .iter()
            .position(|scale| (decimal * scale + 0.5) as i64 as f64 / scale == decimal)
    {
        return count_digits(decimal as u64) + ".".len() + index + 1;
    }
    number.to_compact_string().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_as_long_as_its_json() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let digit_count = random.u32(1..15);
            let digits = random.i64(-5..10_i64.pow(digit_count));
            for text in [digits.to_string(), format!("{digits}e-{}", random.u8(..6))] {
                let number: Number = text.parse().unwrap();
                assert_eq!(count_number_bytes(&number), number.to_string().len(), "{number}");
            }
        }
    }
}
