//! Random access to the decoded content of one history source.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::history_text::HistoryText;
use super::spool::{BLOCK_BYTES, Spool, SpooledContent};
use crate::execution::{FileIndex, ReadSeek, Unreadable};
use crate::limits;
use crate::source::{Diagnostic, TextSource};

pub(super) struct HistoryFile {
    content: Content,
    /// Whether part of it could not be read.
    pub is_damaged: bool,
    /// `None` unless it is a regular file.
    pub path: Option<PathBuf>,
    pub execution_count: usize,
}

enum Content {
    /// A regular UTF-8 file, which is read in place.
    Plain(PathBuf),
    /// Stdin, a pipe, gzip or UTF-16, none of which can seek.
    Spooled(Arc<SpooledContent>),
}

impl HistoryFile {
    /// Opens and scans a history. After a read error, the index has the executions before it.
    pub(super) fn index(
        HistoryText { text: source, spooled, .. }: &HistoryText,
        file_index: u32,
        spool: &Arc<Spool>,
    ) -> (Self, FileIndex) {
        let mut read_error = None;
        let mut head = Vec::new();
        let (content, length) = match source.path() {
            _ if let Some(content) = spooled => {
                (Content::Spooled(Arc::clone(content)), content.get_length())
            }
            Some(path) if let Some(length) = read_plain_head(path, &mut head) => {
                (Content::Plain(path.to_owned()), length)
            }
            _ => {
                let mut content = SpooledContent::new(spool);
                read_error = copy_to_spool(source, &mut content).err();
                let length = content.get_length();
                (Content::Spooled(Arc::new(content)), length)
            }
        };
        let is_plain = matches!(content, Content::Plain(_));
        let path = source.path().filter(|path| is_plain || path.is_file()).map(Path::to_owned);
        let file = Self { content, is_damaged: false, path, execution_count: 0 };
        let open_file = || match is_plain && head.len() as u64 == length {
            true => Ok(Box::new(Cursor::new(&head)) as Box<dyn ReadSeek>),
            false => file.open(),
        };
        let built = FileIndex::build(&source.name(), file_index, length, open_file);
        let mut index = built.unwrap_or_else(|error| {
            read_error.get_or_insert(source.unreadable(&error));
            FileIndex::default()
        });
        if let Some(error) = read_error {
            // It explains the last record's damage, or the absence of events.
            index.unreadable.pop();
            index.unreadable.push(Unreadable { name: source.name(), error });
        }
        (
            Self {
                is_damaged: !index.unreadable.is_empty(),
                execution_count: index.executions.len(),
                ..file
            },
            index,
        )
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn ReadSeek + '_>> {
        Ok(match &self.content {
            Content::Plain(path) => Box::new(File::open(path)?),
            Content::Spooled(content) => Box::new(content.open()),
        })
    }
}

/// The length of a regular file that starts with ASCII text, unlike gzip or a byte-order mark.
/// Reads its start into `head`, so that indexing a small file opens it only once.
fn read_plain_head(path: &Path, head: &mut Vec<u8>) -> Option<u64> {
    const MAX_HEAD_BYTES: u64 = 128 << 10;
    let length = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let head_length = length.min(MAX_HEAD_BYTES);
    head.reserve_exact(head_length as usize);
    File::open(path).ok()?.take(head_length).read_to_end(head).ok()?;
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    head.get(..2)?.iter().all(is_text).then_some(length)
}

/// Stops at binary data and at a long stretch without events, so that an endless stream of
/// something else cannot fill the disk.
fn copy_to_spool(source: &TextSource, content: &mut SpooledContent) -> Result<(), Diagnostic> {
    let mut reader = source.open()?;
    let mut bytes_without_event = 0;
    loop {
        let mut block = Vec::with_capacity(BLOCK_BYTES);
        let read_result = reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block);
        if content.get_length() == 0 && block.iter().take(1024).any(|byte| *byte == 0) {
            return Err(source.describe_wrong_encoding());
        }
        let has_event = memchr::memmem::find(&block, b"State").is_some();
        bytes_without_event = if has_event { 0 } else { bytes_without_event + block.len() };
        if bytes_without_event > limits::RECORD_BYTES {
            let (name, limit) = (source.name(), limits::RECORD_BYTES / limits::MIB);
            return Err(Diagnostic::new(format!(
                "{name} is over the limit of {limit} MiB without an event"
            )));
        }
        content.push_block(&block, &source.name())?;
        if read_result.map_err(|error| source.unreadable(&error))? < BLOCK_BYTES {
            break;
        }
    }
    Ok(())
}
