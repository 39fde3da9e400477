//! Finds the boundaries of JSON tokens with SIMD comparisons.

use std::ops::Range;

use serde::de::IgnoredAny;
use wide::{u8x16, u8x64};

use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LexError {
    /// The bytes end inside the token.
    EndOfInput,
    InvalidSyntax,
}

type LexResult<T> = Result<T, LexError>;

/// A cursor in JSON text. With `IS_ESCAPED`, the text is the undecoded content of a JSON string.
pub(crate) struct Lexer<'t, const IS_ESCAPED: bool> {
    pub bytes: &'t [u8],
    pub offset: usize,
}

impl<const IS_ESCAPED: bool> Lexer<'_, IS_ESCAPED> {
    /// The first byte of a string.
    const STRING_START: u8 = if IS_ESCAPED { b'\\' } else { b'"' };

    /// Skips whitespace, and returns the next byte without consuming it.
    #[inline(always)]
    pub(crate) fn peek_byte(&mut self) -> LexResult<u8> {
        loop {
            match *self.bytes.get(self.offset).ok_or(LexError::EndOfInput)? {
                byte @ b'!'.. => return Ok(byte),
                b'\n' => self.offset += 1 + count_indentation(&self.bytes[self.offset + 1..]),
                b' ' | b'\t' | b'\r' => self.offset += 1,
                _ => return Err(LexError::InvalidSyntax),
            }
        }
    }

    /// Consumes the `{` or `,` before a member, its key and the colon, and returns the undecoded
    /// key. At the end of the object, consumes the `}` and returns `None`.
    #[inline(always)]
    pub(crate) fn read_key(&mut self, is_first: bool) -> LexResult<Option<Range<usize>>> {
        if is_first {
            self.expect_byte(b'{')?;
        }
        if self.peek_byte()? == b'}' {
            self.offset += 1;
            return Ok(None);
        }
        if !is_first {
            self.expect_byte(b',')?;
            self.peek_byte()?;
        }
        let key = self.read_string()?;
        self.expect_byte(b':')?;
        Ok(Some(key))
    }

    /// Calls `read_member` with each key of an object. It must consume the member's value.
    #[inline(always)]
    pub(crate) fn read_object(
        &mut self,
        mut read_member: impl FnMut(&mut Self, &[u8]) -> LexResult<()>,
    ) -> LexResult<()> {
        let (bytes, mut is_first) = (self.bytes, true);
        while let Some(key) = self.read_key(std::mem::take(&mut is_first))? {
            read_member(self, &bytes[key])?;
        }
        Ok(())
    }

    /// Consumes a value of any type, and returns its range.
    #[inline(always)]
    pub(crate) fn read_value(&mut self) -> LexResult<Range<usize>> {
        let first_byte = self.peek_byte()?;
        let start = self.offset;
        if first_byte == Self::STRING_START {
            self.read_string()?;
        } else {
            self.skip_value(0)?;
        }
        Ok(start..self.offset)
    }

    fn skip_value(&mut self, depth: usize) -> LexResult<()> {
        match self.peek_byte()? {
            _ if depth > limits::DATA_NESTING => Err(LexError::InvalidSyntax),
            b'{' => self.read_object(|lexer, _| lexer.skip_value(depth + 1)),
            b'[' => {
                self.offset += 1;
                let mut is_first = true;
                while self.peek_byte()? != b']' {
                    if !std::mem::take(&mut is_first) {
                        self.expect_byte(b',')?;
                    }
                    self.skip_value(depth + 1)?;
                }
                self.expect_byte(b']')
            }
            byte if byte == Self::STRING_START => self.read_string().map(drop),
            _ => self.skip_literal(),
        }
    }

    fn skip_literal(&mut self) -> LexResult<()> {
        let rest = &self.bytes[self.offset..];
        let digit_count = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let is_delimiter =
            |byte: &u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'-' | b'.');
        let suffix_length = rest[digit_count..].iter().position(is_delimiter);
        let literal = &rest[..digit_count + suffix_length.ok_or(LexError::EndOfInput)?];
        let is_valid = (matches!(literal, [b'1'..=b'9', ..] | b"0") && suffix_length == Some(0))
            || matches!(literal, b"true" | b"false" | b"null")
            || serde_json::from_slice::<IgnoredAny>(literal).is_ok();
        is_valid.then(|| self.offset += literal.len()).ok_or(LexError::InvalidSyntax)
    }

    #[inline(always)]
    fn expect_byte(&mut self, expected: u8) -> LexResult<()> {
        (self.peek_byte()? == expected).then(|| self.offset += 1).ok_or(LexError::InvalidSyntax)
    }

    /// Consumes a string, and returns the range of its undecoded content.
    #[inline(always)]
    fn read_string(&mut self) -> LexResult<Range<usize>> {
        let quote_length = 1 + usize::from(IS_ESCAPED);
        let start = self.offset + quote_length;
        if !Self::starts_with_quote(&self.bytes[self.offset..]) {
            let is_cut = start > self.bytes.len();
            return Err(if is_cut { LexError::EndOfInput } else { LexError::InvalidSyntax });
        }
        // Most strings have no escape, and end at their first special byte.
        let mut end = start;
        while let Some(block) = self.bytes[end..].first_chunk() {
            let block = u8x16::from_array(*block);
            let find = |byte| block.simd_eq(u8x16::splat(byte));
            let special =
                if IS_ESCAPED { find(b'\\') } else { find(b'\\') | find(b'"') | find(b'\n') };
            if special.to_bitmask() != 0 {
                end += special.to_bitmask().trailing_zeros() as usize;
                break;
            }
            end += size_of::<u8x16>();
        }
        self.offset = match Self::starts_with_quote(&self.bytes[end..]) {
            true => end + quote_length,
            false => end + Self::find_closing_quote(&self.bytes[end..])? + 1,
        };
        Ok(start..self.offset - quote_length)
    }

    #[inline(always)]
    fn starts_with_quote(bytes: &[u8]) -> bool {
        if IS_ESCAPED { matches!(bytes, [b'\\', b'"', ..]) } else { matches!(bytes, [b'"', ..]) }
    }

    /// The index of the quote that closes a string, of which `rest` has every backslash.
    ///
    /// The number of backslashes before a quote shows its nesting level: an even number closes a
    /// string, and 1 modulo 4 closes a string inside a string. Bit masks discard the usual escaped
    /// quotes, after one or three backslashes, without a branch for each.
    fn find_closing_quote(rest: &[u8]) -> LexResult<usize> {
        let mut previous_backslashes = 0;
        let mut block_start = 0;
        while block_start < rest.len() {
            let block = load_block(&rest[block_start..]);
            let find = |byte| block.simd_eq(u8x64::splat(byte));
            let backslashes = find(b'\\').to_bitmask();
            let shift =
                |distance: u32| backslashes << distance | previous_backslashes >> (64 - distance);
            let after_three = shift(1) & shift(2) & shift(3) & !shift(4);
            let mut candidates = match IS_ESCAPED {
                true => find(b'"').to_bitmask() & !after_three,
                false => {
                    (find(b'"') | find(b'\n')).to_bitmask() & !after_three & !(shift(1) & !shift(2))
                }
            };
            while candidates != 0 {
                let index = block_start + candidates.trailing_zeros() as usize;
                if rest[index] == b'\n' {
                    return Err(LexError::InvalidSyntax);
                }
                let backslash_count =
                    rest[..index].iter().rev().take_while(|byte| **byte == b'\\').count();
                if if IS_ESCAPED { backslash_count % 4 == 1 } else { backslash_count % 2 == 0 } {
                    return Ok(index);
                }
                candidates &= candidates - 1;
            }
            previous_backslashes = backslashes;
            block_start += size_of::<u8x64>();
        }
        Err(LexError::EndOfInput)
    }
}

/// The first 64 of `bytes`, padded with zeros if there are fewer.
#[inline(always)]
fn load_block(bytes: &[u8]) -> u8x64 {
    if let Some(block) = bytes.first_chunk() {
        return u8x64::from_array(*block);
    }
    let mut block = [0; 64];
    block[..bytes.len()].copy_from_slice(bytes);
    u8x64::from_array(block)
}

/// The number of spaces at the start of `bytes`, up to 16.
#[inline(always)]
fn count_indentation(bytes: &[u8]) -> usize {
    let Some(block) = bytes.first_chunk() else { return 0 };
    u8x16::from_array(*block).simd_eq(u8x16::splat(b' ')).to_bitmask().trailing_ones() as usize
}
