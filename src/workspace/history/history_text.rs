//! What history sources yield before their executions are indexed.

use std::io::Read;
use std::sync::Arc;

use super::spool::{Spool, SpooledContent};
use crate::execution::Unreadable;
use crate::source::{Diagnostic, TextSource};

/// A history, with the definition that it ran if that was fetched.
pub(super) struct HistoryText {
    pub text: TextSource,
    /// The content of a fetched `text`, which then holds only the name.
    pub spooled: Option<Arc<SpooledContent>>,
    pub definition: Option<Arc<TextSource>>,
    /// Whether it was found in a directory, which may also hold other files.
    pub is_discovered: bool,
}

/// The histories of some sources.
#[derive(Default)]
pub(super) struct HistoryTexts {
    pub texts: Vec<HistoryText>,
    pub unreadable: Vec<Unreadable>,
}

impl From<TextSource> for HistoryText {
    fn from(text: TextSource) -> Self {
        Self { text, spooled: None, definition: None, is_discovered: false }
    }
}

impl HistoryText {
    /// Whether a file without events is of another kind, rather than a damaged history.
    pub(super) fn is_unrelated_file(&self) -> bool {
        const HEAD_BYTES: u64 = 64 << 10;
        const HISTORY_EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "log", "gz"];
        const HISTORY_MARKERS: [&str; 5] =
            ["\"events\"", "execution_arn", "executionArn", "ExecutionStarted", "StateEntered"];
        let Some(path) = self.text.path().filter(|_| self.is_discovered) else { return false };
        let mut head = Vec::new();
        let read_result = self.text.open().map(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        let head = String::from_utf8_lossy(head.trim_ascii());
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let has_history_format =
            HISTORY_EXTENSIONS.contains(&extension.as_str()) || head.starts_with(['{', '[']);
        extension == "md"
            || (matches!(read_result, Ok(Ok(_)))
                && !HISTORY_MARKERS.iter().any(|marker| head.contains(marker))
                && (head.contains("StartAt") || !has_history_format))
    }

    /// Moves the content of a fetched `source` to `spool`, which bounds the memory of a fetch.
    pub(super) fn spool(mut source: TextSource, spool: &Arc<Spool>) -> Result<Self, Diagnostic> {
        let TextSource::Fetched { name, text } = &mut source else { return Ok(source.into()) };
        let content = SpooledContent::from_fetched_text(spool, &std::mem::take(text))
            .map_err(|error| Diagnostic::new(format!("cannot store {name}: {error}")))?;
        Ok(Self { spooled: Some(Arc::new(content)), ..source.into() })
    }
}
