//! The text of every file that was read, and positions in it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::diagnostic::Diagnostic;
use super::location::{FileId, Location, Span};
use super::secrets::Secrets;
use super::splice::Spliced;
use crate::collections::HashMap;
use crate::limits;
use crate::text::{quote_path, quote_shell_word};

/// The first bytes of every gzip file.
pub const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Where a document comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum TextSource {
    File(PathBuf),
    Stdin,
    /// JSON typed on the command line.
    Argument(String),
    /// What the AWS CLI gave for an execution's ARN.
    Fetched {
        name: String,
        text: String,
    },
}

impl From<std::ffi::OsString> for TextSource {
    fn from(argument: std::ffi::OsString) -> Self {
        match argument.to_str() {
            Some("-") => Self::Stdin,
            Some(text)
                if text.trim_start().starts_with(['{', '[', '"']) && !Path::new(text).exists() =>
            {
                Self::Argument(text.to_owned())
            }
            _ => Self::File(argument.into()),
        }
    }
}

impl TextSource {
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Stdin => "<stdin>".to_owned(),
            Self::Argument(_) => "<argument>".to_owned(),
            Self::Fetched { name, .. } => name.clone(),
        }
    }

    /// As a word of a shell command that would read it again.
    pub fn as_argument(&self) -> String {
        match self {
            Self::File(path) => quote_path(path),
            Self::Argument(text) => quote_shell_word(&text.replace(['\n', '\r', '\t'], " ")),
            Self::Stdin | Self::Fetched { .. } => "-".to_owned(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Stdin | Self::Argument(_) | Self::Fetched { .. } => None,
        }
    }

    /// In bytes, where that can be known before reading.
    pub fn size(&self) -> Option<usize> {
        let file = File::open(self.path().filter(|path| path.is_file())?).ok()?;
        let size = file.metadata().ok()?.len().try_into().ok()?;
        (size > 0 && read_magic(file).ok()? != GZIP_MAGIC).then_some(size)
    }

    /// The content as UTF-8, inflated if it is gzip, whichever byte-order mark it has.
    pub fn open(&self) -> Result<impl Read + Send + use<>, Diagnostic> {
        let mut raw: Box<dyn Read + Send> = match self {
            Self::File(path) => {
                Box::new(File::open(path).map_err(|error| self.unreadable(&error))?)
            }
            Self::Stdin => Box::new(io::stdin()),
            Self::Argument(text) | Self::Fetched { text, .. } => {
                Box::new(io::Cursor::new(text.clone()))
            }
        };
        let magic = read_magic(&mut raw).map_err(|error| self.unreadable(&error))?;
        let is_gzip = magic == GZIP_MAGIC;
        let raw = io::Cursor::new(magic).chain(raw);
        let bytes: Box<dyn Read + Send> =
            if is_gzip { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }

    pub fn unreadable(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::new(format!("cannot read {}: {error}", self.name()))
    }

    /// The whole text, or a refusal as soon as it passes `limit` bytes after inflation.
    pub fn read(&self, limit: usize) -> Result<String, Diagnostic> {
        let mut text = String::with_capacity(self.size().unwrap_or(0).min(limit));
        let mut reader = self.open()?.take(limit as u64 + 1);
        match reader.read_to_string(&mut text) {
            _ if reader.limit() == 0 => Err(Diagnostic::new(format!(
                "{} is over the limit of {} MiB",
                self.name(),
                limit / limits::MIB
            ))),
            Ok(_) if !text.contains('\0') => Ok(text),
            Err(error) if error.kind() != io::ErrorKind::InvalidData => {
                Err(self.unreadable(&error))
            }
            _ => Err(self.describe_wrong_encoding()),
        }
    }

    pub fn describe_wrong_encoding(&self) -> Diagnostic {
        let message = format!("{} is neither UTF-8 nor UTF-16 with a byte-order mark", self.name());
        Diagnostic::new(message).help("save it as UTF-8")
    }
}

fn read_magic(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    reader.take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    Ok(magic)
}

/// One text that has been read.
#[derive(Clone, Debug)]
struct SourceFile {
    origin: TextSource,
    text: Arc<String>,
    line_starts: OnceLock<Vec<usize>>,
    /// For the content of a JSON string: the mapping to the file that holds the string.
    embedding: Option<Spliced>,
}

/// A [`FileId`] is only ever made here, so it always names one of these files.
#[derive(Clone, Debug, Default)]
pub struct Files {
    files: Vec<SourceFile>,
    by_real_path: HashMap<PathBuf, FileId>,
    /// Paths that could not be read, which a reload must watch too.
    missed: Vec<PathBuf>,
    pub secrets: Secrets,
}

impl Files {
    /// Reads `origin`, unless it was read before.
    pub fn read(&mut self, origin: &TextSource) -> Result<FileId, Diagnostic> {
        let real_path = origin.path().and_then(|path| path.canonicalize().ok());
        if let Some(known) = real_path.as_ref().and_then(|path| self.by_real_path.get(path)) {
            return Ok(*known);
        }
        // Stdin and pipes have no real path, and can be read only once.
        if real_path.is_none()
            && let Some(index) = self.files.iter().position(|file| file.origin == *origin)
        {
            return Ok(FileId(index as u32));
        }
        let text = origin
            .read(limits::FILE_BYTES)
            .inspect_err(|_| self.missed.extend(origin.path().map(Into::into)))?;
        let id = self.add_file(origin.clone(), text, None);
        self.by_real_path.extend(real_path.map(|path| (path, id)));
        Ok(id)
    }

    /// Makes the decoded content of a JSON string a file of its own, with its own line numbers.
    pub(super) fn embed(&mut self, content: Spliced, label: &str) -> Spliced {
        let text = content.text().to_owned();
        let container = self.origin(content.span(0..0).file);
        let name = match container {
            TextSource::Fetched { name, .. } => name.clone(),
            _ => format!("{}#{label}", container.name()),
        };
        let origin = TextSource::Fetched { name, text: String::new() };
        let id = self.add_file(origin, text, Some(content));
        Spliced::whole_file(id, &self.text(id))
    }

    fn add_file(&mut self, origin: TextSource, text: String, embedding: Option<Spliced>) -> FileId {
        let text = Arc::new(text);
        self.files.push(SourceFile { origin, text, line_starts: OnceLock::new(), embedding });
        FileId(self.files.len() as u32 - 1)
    }

    /// `span` in the file that an editor can open, which differs inside an embedded definition.
    pub fn resolve_embedding(&self, span: Span) -> Span {
        self.file(span.file).embedding.as_ref().map_or(span, |content| content.span(span.range()))
    }

    fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn text(&self, id: FileId) -> Arc<String> {
        Arc::clone(&self.file(id).text)
    }

    /// Replaces the content of a file, so that loading again sees an edit that is not on disk.
    pub fn replace_text(&mut self, id: FileId, text: String) {
        let file = &mut self.files[id.0 as usize];
        file.text = Arc::new(text);
        file.line_starts = OnceLock::new();
    }

    /// Gives each file the name `rename(name)` and no path, for files that are about to be deleted.
    pub fn rename_origins(&mut self, rename: impl Fn(&str) -> String) {
        for file in &mut self.files {
            file.origin =
                TextSource::Fetched { name: rename(&file.origin.name()), text: String::new() };
        }
    }

    pub fn origin(&self, id: FileId) -> &TextSource {
        &self.file(id).origin
    }

    /// The directory that relative paths in this file start from.
    pub fn directory(&self, id: FileId) -> PathBuf {
        self.origin(id).path().and_then(Path::parent).map(Into::into).unwrap_or_default()
    }

    /// Every path that was read or tried.
    pub fn paths(&self) -> Vec<PathBuf> {
        let read = self.files.iter().filter_map(|file| file.origin.path().map(PathBuf::from));
        read.chain(self.missed.iter().cloned()).collect()
    }

    /// `diagnostic` with its span as a line and a column.
    pub fn locate_diagnostic(&self, diagnostic: Diagnostic) -> Diagnostic {
        match diagnostic.span {
            Some(span) => diagnostic.at(self.locate(span)),
            None => diagnostic,
        }
    }

    pub fn locate(&self, span: Span) -> Location {
        let file = self.file(span.file);
        let starts = file.line_starts.get_or_init(|| Location::line_starts(&file.text));
        let mut location = Location::new(file.origin.name(), &file.text, starts, span.range());
        let line_end = starts.get(location.line).copied().unwrap_or(file.text.len());
        if self.secrets.overlaps(Span::new(span.file, starts[location.line - 1]..line_end)) {
            location.redact();
        }
        if file.embedding.is_some() {
            location.container = Some(Box::new(self.locate(self.resolve_embedding(span))));
        }
        location
    }
}
