//! Undecoded JSON values, which are decoded on demand.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Number;

use crate::value::PartialValue;

/// Bytes of a history, shared by the events and payloads that point into them.
pub(crate) type SharedBytes = Arc<Vec<u8>>;

/// The text of one JSON value, as delimited by the lexer.
#[derive(Clone, Copy)]
pub(crate) struct RawValue<'t> {
    pub bytes: &'t [u8],
    /// Whether the value is inside a JSON string.
    pub is_escaped: bool,
}

impl<'t> RawValue<'t> {
    /// The undecoded content, if the value is a string.
    #[inline]
    pub(crate) fn get_string_content(self) -> Option<&'t [u8]> {
        match self.bytes {
            [b'"', content @ .., b'"'] | [b'\\', b'"', content @ .., b'\\', b'"'] => Some(content),
            _ => None,
        }
    }

    /// `None` unless the value is a string with valid escapes and valid UTF-8.
    pub(crate) fn decode_string(self) -> Option<Cow<'t, str>> {
        let content = self.get_string_content()?;
        if memchr::memchr(b'\\', content).is_none() {
            return str::from_utf8(content).ok().map(Cow::Borrowed);
        }
        let decoded = match self.is_escaped {
            true if has_only_escaped_quotes(content, 3) => remove_backslashes(content),
            true => unescape(&unescape(content)?)?,
            false => unescape(content)?,
        };
        String::from_utf8(decoded).ok().map(Cow::Owned)
    }

    /// A number, or a string that holds one, since logs write their numbers as strings.
    pub(crate) fn parse_number(self) -> Option<f64> {
        const MAX_EXACT_DIGITS: usize = 15;
        let text = self.get_string_content().unwrap_or(self.bytes);
        let append_digit = |number: u64, byte: &u8| {
            byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0'))
        };
        if (1..=MAX_EXACT_DIGITS).contains(&text.len())
            && let Some(integer) = text.iter().try_fold(0, append_digit)
        {
            return Some(integer as f64);
        }
        // A time such as 2026-03-02T09:00:00Z fails here, without the cost of an error value.
        (!text.contains(&b':')).then(|| serde_json::from_slice::<Number>(text).ok())??.as_f64()
    }

    pub(crate) fn parse_integer(self) -> Option<u64> {
        let number = self.parse_number()?;
        (number as u64 as f64 == number).then_some(number as u64)
    }

    fn has_same_bytes(self, other: RawValue<'_>) -> bool {
        self.is_escaped == other.is_escaped && self.bytes == other.bytes
    }

    pub(crate) fn parse_value(self) -> Option<PartialValue> {
        match self.is_escaped {
            true => serde_json::from_slice(&unescape(self.bytes)?).ok(),
            false => serde_json::from_slice(self.bytes).ok(),
        }
    }
}

impl PartialEq for RawValue<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.has_same_bytes(*other)
            || self.parse_value().is_some_and(|value| Some(value) == other.parse_value())
    }
}

/// Decodes the content of a JSON string. Payloads seldom have other escapes than `\"`.
fn unescape(content: &[u8]) -> Option<Vec<u8>> {
    if has_only_escaped_quotes(content, 1) {
        return Some(remove_backslashes(content));
    }
    let quoted = [b"\"", content, b"\""].concat();
    serde_json::from_slice(&quoted).ok().map(String::into_bytes)
}

/// The lexer has ensured that at least `backslash_count` backslashes precede each quote of
/// `content`, so equal totals leave none for another escape.
fn has_only_escaped_quotes(content: &[u8], backslash_count: usize) -> bool {
    let count_byte = |byte| memchr::memchr_iter(byte, content).count();
    count_byte(b'\\') == backslash_count * count_byte(b'"')
}

/// Has no branch on the bytes, which a CPU would mispredict at each quote.
fn remove_backslashes(content: &[u8]) -> Vec<u8> {
    let mut bytes = vec![0; content.len()];
    let mut length = 0;
    for &byte in content {
        bytes[length] = byte;
        length += usize::from(byte != b'\\');
    }
    bytes.truncate(length);
    bytes
}

/// A JSON string in a history, which stays in the history's buffer until it is decoded.
#[derive(Clone)]
pub struct RecordedText {
    buffer: SharedBytes,
    range: Range<u32>,
    is_escaped: bool,
}

impl RecordedText {
    /// `range` is that of a string in `buffer`, with its quotes.
    pub(crate) fn new(buffer: &SharedBytes, range: Range<u32>, is_escaped: bool) -> Self {
        Self { buffer: Arc::clone(buffer), range, is_escaped }
    }

    /// `None` if the string has an invalid escape.
    pub fn decode(&self) -> Option<Cow<'_, str>> {
        self.as_raw_value().decode_string()
    }

    /// The length in bytes before decoding, which is at least the length after it.
    pub fn get_encoded_length(&self) -> usize {
        self.range.len()
    }

    pub(crate) fn has_same_bytes(&self, other: &Self) -> bool {
        self.as_raw_value().has_same_bytes(other.as_raw_value())
    }

    fn as_raw_value(&self) -> RawValue<'_> {
        let bytes = &self.buffer[self.range.start as usize..self.range.end as usize];
        RawValue { bytes, is_escaped: self.is_escaped }
    }
}

impl PartialEq for RecordedText {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw_value() == other.as_raw_value()
    }
}

impl fmt::Debug for RecordedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.decode().fmt(f)
    }
}
