//! A sliding buffer through which the lexer reads a file of any size.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::execution::raw_json::{LexError, Lexer, RawValue};
use crate::limits;

/// Small enough to stay in the CPU's cache between the read and the scan.
const READ_BYTES: usize = 128 << 10;

/// The decoded content of a history file, with random access.
pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub(super) struct Window<'r> {
    reader: &'r mut dyn ReadSeek,
    buffer: Vec<u8>,
    /// The file offset of `buffer[0]`.
    buffer_start: u64,
    /// The cursor, as an index into `buffer`.
    index: usize,
    /// The file offset at which reading stops.
    end: u64,
    /// After an error the file appears to end.
    pub io_error: Option<io::Error>,
}

impl<'r> Window<'r> {
    pub(super) fn new(reader: &'r mut dyn ReadSeek, range: Range<u64>) -> Self {
        let Range { start: buffer_start, end } = range;
        Self { reader, buffer: Vec::new(), buffer_start, index: 0, end, io_error: None }
    }

    #[inline]
    pub(super) fn get_offset(&self) -> u64 {
        self.buffer_start + self.index as u64
    }

    pub(super) fn seek(&mut self, offset: u64) {
        if (self.buffer_start..=self.buffer_start + self.buffer.len() as u64).contains(&offset) {
            self.index = (offset - self.buffer_start) as usize;
        } else {
            self.buffer.clear();
            (self.buffer_start, self.index) = (offset, 0);
        }
    }

    /// Runs `read_token` at the cursor, again with more bytes for as long as it needs them. The
    /// ranges that it returns are valid for [`Self::get_value`] until the next call.
    #[inline(always)]
    pub(super) fn lex<T>(
        &mut self,
        read_token: impl Fn(&mut Lexer<'_, false>) -> Result<T, LexError>,
    ) -> Result<T, LexError> {
        loop {
            let mut lexer = Lexer { bytes: &self.buffer, offset: self.index };
            let (result, index) = (read_token(&mut lexer), lexer.offset);
            if !matches!(result, Err(LexError::EndOfInput)) || !self.refill() {
                self.index = index;
                return result;
            }
        }
    }

    #[inline]
    pub(super) fn get_value(&self, range: Range<usize>) -> RawValue<'_> {
        RawValue { bytes: &self.buffer[range], is_escaped: false }
    }

    /// Moves the cursor to the next byte that `find` locates. Returns false at the end of the file.
    pub(super) fn advance_to(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> bool {
        loop {
            if let Some(distance) = find(&self.buffer[self.index..]) {
                self.index += distance;
                return true;
            }
            self.index = self.buffer.len();
            if !self.refill() {
                return false;
            }
        }
    }

    /// Discards the bytes before the cursor and appends more. Changes nothing, and returns false,
    /// at the end of the file or for a token over the size limit.
    #[cold]
    fn refill(&mut self) -> bool {
        let buffer_end = self.buffer_start + self.buffer.len() as u64;
        let kept_count = self.buffer.len() - self.index;
        if buffer_end >= self.end || kept_count > limits::RECORD_BYTES / 2 {
            return false;
        }
        let read_count = (self.end - buffer_end).min(READ_BYTES.max(kept_count) as u64) as usize;
        self.buffer.copy_within(self.index.., 0);
        self.buffer.resize(kept_count + read_count, 0);
        (self.buffer_start, self.index) = (self.get_offset(), 0);
        if let Err(error) = read_at(self.reader, buffer_end, &mut self.buffer[kept_count..]) {
            self.buffer.truncate(kept_count);
            (self.end, self.io_error) = (buffer_end, Some(error));
        }
        true
    }
}

pub(super) fn read_at(reader: &mut dyn ReadSeek, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    reader.seek(SeekFrom::Start(offset))?;
    reader.read_exact(buffer)
}
