//! An input, the variables or the context: its text, its source and its warnings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::Layout;
use super::storage;
use crate::eval::Environment;
use crate::execution::recognise;
use crate::explain::{Annotation, note, visit};
use crate::limits;
use crate::source::{Diagnostic, TextSource, data};
use crate::value::{PartialValue, Root};

pub use super::layout::{amend, locate};

/// The documents that the user gave, parsed and as text.
pub struct Supplied {
    pub environment: Environment,
    pub annotations: Vec<Annotation>,
    /// In the order of [`Root::ALL`].
    pub texts: [Option<(TextSource, String)>; 3],
}

/// Parses a document. Variables and context must be objects.
pub fn parse(root: Root, name: &str, text: &str) -> Result<PartialValue, Diagnostic> {
    let value: PartialValue = data::parse(name, text)?;
    if root != Root::Input && !value.is_object() {
        return Err(Diagnostic::new(format!(
            "the {} must be a JSON object, and {name} is not",
            root.name()
        ))
        .help("write {\"name\": value}"));
    }
    Ok(value)
}

/// Lists the likely mistakes in a document that parses.
pub fn list_warnings(root: Root, text: &str, value: &PartialValue) -> Vec<Annotation> {
    let repeated = data::repeated_key_in(text, count_members(value)).map(|key| {
        note(format!(
            "the key `{key}` is repeated in the {}; sfnwhy uses the last, and what AWS does is \
             not recorded",
            root.name()
        ))
    });
    let is_over_quota = root == Root::Input && value.size().bytes > limits::AWS_PAYLOAD_BYTES;
    let quota =
        is_over_quota.then(|| note("AWS would refuse this input: it is over the quota of 256 KiB"));
    let record =
        recognise(value).filter(|_| root == Root::Input).map(visit::describe_history_as_input);
    let prefixed_name = value.keys().find(|name| root == Root::Variables && name.starts_with('$'));
    let prefixed_name = prefixed_name
        .map(|name| note(format!("a variable is named without its $, so `{name}` sets nothing")));
    [repeated, quota, record, prefixed_name].into_iter().flatten().collect()
}

fn count_members(value: &PartialValue) -> usize {
    let items = value.as_list().unwrap_or_default().iter().map(count_members);
    items.chain(value.members().map(|pair| 1 + count_members(&pair.value))).sum()
}

/// Where a document's text came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provenance {
    /// Not given, and not read by the rules.
    Blank,
    /// Generated from the paths that the rules read.
    Example,
    Supplied,
    /// A line of a file of inputs.
    Derived,
    /// A copy of part of an execution, which takes effect only once it is edited.
    Copied,
}

/// A document in the debugger.
#[derive(Clone, Debug)]
pub struct Document {
    pub provenance: Provenance,
    /// The text for editing, as it was loaded or last saved.
    pub pristine: Arc<String>,
    /// The file, with its text when it was last read or written.
    file: Option<(PathBuf, String)>,
    layout: Layout,
}

impl Document {
    pub fn new(text: &str, provenance: Provenance) -> Self {
        let (layout, pristine) = Layout::open(text);
        Self { provenance, pristine: Arc::new(pristine), file: None, layout }
    }

    pub fn blank() -> Self {
        Self::new("{}\n", Provenance::Blank)
    }

    pub fn from_value(value: &PartialValue, provenance: Provenance) -> Self {
        Self::new(&format!("{value:#}\n"), provenance)
    }

    /// A document without a file, for the one-line `json` that another format was converted to.
    pub fn convert(json: &str) -> Self {
        Self::new(&format!("{}\n", Layout::open(json).1), Provenance::Supplied)
    }

    /// `text` is the content of `origin`.
    pub fn from_source(origin: &TextSource, text: String) -> Self {
        let document = Self::new(&text, Provenance::Supplied);
        Self {
            file: origin.path().filter(|path| path.is_file()).map(|path| (path.to_owned(), text)),
            ..document
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// The document as its file has it now, if that has changed.
    pub fn reread(&self, root: Root) -> Result<Option<Self>, Diagnostic> {
        let Some((path, known)) = &self.file else { return Ok(None) };
        let origin = TextSource::File(path.clone());
        let text = origin.read(limits::FILE_BYTES)?;
        if text == *known {
            return Ok(None);
        }
        parse(root, &origin.name(), &text)?;
        Ok(Some(Self::from_source(&origin, text)))
    }

    /// Whether saving to `path` would destroy something that the debugger has not seen.
    pub fn would_overwrite(&self, path: &Path) -> bool {
        let known =
            self.file.as_ref().filter(|(known_path, _)| known_path == path).map(|(_, known)| known);
        let is_unchanged = |known: &String| {
            TextSource::File(path.into()).read(limits::FILE_BYTES).is_ok_and(|text| text == *known)
        };
        path.is_file() && !known.is_some_and(is_unchanged)
    }

    /// The text as its file or its argument has it.
    pub fn get_original_text(&self) -> String {
        self.file
            .as_ref()
            .map_or_else(|| self.layout.close(&self.pristine), |(_, known)| known.clone())
    }

    /// Writes `text` verbatim. A file that is not JSON may hold the mocks as YAML, so it is refused.
    pub fn save_mocks(&mut self, path: &Path, text: String) -> Result<(), Diagnostic> {
        let origin = TextSource::File(path.into());
        if path.is_file()
            && let Ok(existing) = origin.read(limits::FILE_BYTES)
            && !existing.trim().is_empty()
            && data::parse::<PartialValue>("", &existing).is_err()
        {
            let reason = std::io::Error::other("it is not JSON, so choose another path");
            return Err(storage::describe_save_error(path, &reason));
        }
        storage::write(path, &text)?;
        *self = Self::from_source(&origin, text);
        Ok(())
    }

    pub fn save(&mut self, path: &Path, text: &Arc<String>) -> Result<(), Diagnostic> {
        let written = match &self.file {
            Some((_, known)) if *text == self.pristine => known.clone(),
            Some((_, known)) => self.layout.restore_whitespace(known, &self.layout.close(text)),
            None => self.layout.close(text),
        };
        storage::write(path, &written)?;
        *self = Self {
            provenance: Provenance::Supplied,
            pristine: Arc::clone(text),
            file: Some((path.to_owned(), written)),
            layout: self.layout.clone(),
        };
        Ok(())
    }
}
