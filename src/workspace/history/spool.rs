//! Storage for streams that must be read twice: memory first, then one anonymous temporary file.
//! Fetched text is compressed instead, since only `--save` may write it to disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};

use crate::limits;
use crate::source::Diagnostic;

pub(super) const BLOCK_BYTES: usize = 256 << 10;
/// The memory that all streams share before their blocks go to disk.
const MEMORY_BYTES: usize = 64 * limits::MIB;

#[derive(Default)]
pub(super) struct Spool {
    stored_bytes: AtomicUsize,
    /// Has no name, so the system deletes it however the process ends.
    file: Mutex<Option<File>>,
}

impl Spool {
    /// Counts `byte_count`, and returns whether those bytes may stay in memory as they are.
    fn reserve_memory(&self, byte_count: usize) -> bool {
        self.stored_bytes.fetch_add(byte_count, Ordering::Relaxed) < MEMORY_BYTES
    }

    fn with_file<T>(&self, access: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        match &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => access(file),
            absent => access(absent.insert(tempfile::tempfile()?)),
        }
    }
}

enum Block {
    Memory(Box<[u8]>),
    Compressed(Box<[u8]>),
    /// The offset in the spool's file.
    Disk(u64),
}

/// One stream, as blocks of [`BLOCK_BYTES`] and a shorter last one.
pub(super) struct SpooledContent {
    spool: Arc<Spool>,
    blocks: Vec<Block>,
    length: u64,
}

impl SpooledContent {
    pub(super) fn new(spool: &Arc<Spool>) -> Self {
        Self { spool: Arc::clone(spool), blocks: Vec::new(), length: 0 }
    }

    /// Stores `text` without writing to disk.
    pub(super) fn from_fetched_text(spool: &Arc<Spool>, text: &str) -> io::Result<Self> {
        let create_block = |bytes: &[u8]| {
            if spool.reserve_memory(bytes.len()) {
                return Ok(Block::Memory(bytes.into()));
            }
            let mut compressed = Vec::new();
            DeflateEncoder::new(bytes, Compression::fast()).read_to_end(&mut compressed)?;
            Ok(Block::Compressed(compressed.into()))
        };
        let blocks =
            text.as_bytes().chunks(BLOCK_BYTES).map(create_block).collect::<io::Result<_>>()?;
        Ok(Self { spool: Arc::clone(spool), blocks, length: text.len() as u64 })
    }

    pub(super) fn get_length(&self) -> u64 {
        self.length
    }

    /// `name` is that of the stream, for an error.
    pub(super) fn push_block(&mut self, bytes: &[u8], name: &str) -> Result<(), Diagnostic> {
        self.blocks.push(if !self.spool.reserve_memory(bytes.len()) {
            let offset = self.spool.with_file(|file| {
                let offset = file.seek(SeekFrom::End(0))?;
                file.write_all(bytes).map(|()| offset)
            });
            Block::Disk(offset.map_err(|error| {
                Diagnostic::new(format!("cannot copy {name} to a temporary file: {error}"))
                    .help("set TMPDIR to a directory with more space, or give uncompressed files")
            })?)
        } else {
            Block::Memory(bytes.into())
        });
        self.length += bytes.len() as u64;
        Ok(())
    }

    pub(super) fn open(&self) -> impl Read + Seek {
        SpoolReader { content: self, offset: 0 }
    }
}

struct SpoolReader<'c> {
    content: &'c SpooledContent,
    offset: u64,
}

impl Read for SpoolReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let SpooledContent { spool, blocks, length } = self.content;
        let start = (self.offset % BLOCK_BYTES as u64) as usize;
        let available = length.saturating_sub(self.offset).min((BLOCK_BYTES - start) as u64);
        let count = buffer.len().min(available as usize);
        if count == 0 {
            return Ok(0);
        }
        match &blocks[(self.offset / BLOCK_BYTES as u64) as usize] {
            Block::Memory(bytes) => buffer[..count].copy_from_slice(&bytes[start..start + count]),
            Block::Compressed(bytes) => {
                let mut decoder = DeflateDecoder::new(&bytes[..]);
                io::copy(&mut decoder.by_ref().take(start as u64), &mut io::sink())?;
                decoder.read_exact(&mut buffer[..count])?;
            }
            Block::Disk(offset) => spool.with_file(|file| {
                file.seek(SeekFrom::Start(offset + start as u64))?;
                file.read_exact(&mut buffer[..count])
            })?,
        }
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for SpoolReader<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        let offset = match position {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(distance) => self.offset.checked_add_signed(distance),
            SeekFrom::End(distance) => self.content.length.checked_add_signed(distance),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_memory_limit_only_text_that_was_not_fetched_goes_to_disk() {
        let spool = Arc::new(Spool { stored_bytes: MEMORY_BYTES.into(), ..Spool::default() });
        let text = String::from_iter((0..60_000).map(|number| format!("{number},")));
        let read_tail = |content: &SpooledContent| {
            let mut reader = content.open();
            reader.seek(SeekFrom::Start(1_000)).unwrap();
            io::read_to_string(reader).unwrap()
        };
        let fetched = SpooledContent::from_fetched_text(&spool, &text).unwrap();
        assert_eq!(read_tail(&fetched), text[1_000..]);
        assert!(spool.file.lock().unwrap().is_none());

        let mut piped = SpooledContent::new(&spool);
        for block in text.as_bytes().chunks(BLOCK_BYTES) {
            piped.push_block(block, "<stdin>").unwrap();
        }
        assert_eq!(read_tail(&piped), text[1_000..]);
        assert!(spool.file.lock().unwrap().is_some());
    }
}
