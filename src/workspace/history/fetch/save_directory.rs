//! The files of `--save`, format version 1. Each is the AWS CLI's output, with `executionArn` and `stopDate` added as
//! its first members.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::listing::ApiTime;
use crate::collections::HashMap;
use crate::execution::{Arn, get_execution_name};
use crate::limits;
use crate::source::{Diagnostic, TextSource};
use crate::workspace::history::saved_definitions::{
    SavedDefinitions, get_reference_path, read_reference,
};
use crate::workspace::saved_files::{
    create_private_directory, format_file_name, has_hashed_name, write_atomically,
};
use crate::workspace::storage::describe_save_error;

pub(super) struct SaveDirectory<'d> {
    path: &'d Path,
    /// Locked while a definition is checked or written, since many histories share one.
    definitions: Mutex<SavedDefinitions>,
}

/// The file of one execution, which may not exist yet.
pub(super) struct SavedFile {
    pub path: PathBuf,
    /// The start of the file, up to the CLI's own members.
    header: String,
    is_finished: bool,
}

#[derive(Deserialize)]
struct SavedEvents<Event> {
    events: Vec<Event>,
}

impl<'d> SaveDirectory<'d> {
    pub(super) fn create(path: &'d Path) -> Result<Self, Diagnostic> {
        create_private_directory(path)?;
        Ok(Self { path, definitions: Mutex::default() })
    }

    /// The file's name ends in a hash, since an execution's name may be reused, differ from another
    /// only in letter case, or be no valid file name.
    pub(super) fn locate(&self, arn: &Arn, start: ApiTime, stop: Option<ApiTime>) -> SavedFile {
        let identity = format!("{arn} {}", start.0.timestamp_millis());
        let file_name = format_file_name(get_execution_name(arn.as_str()), &identity);
        let (arn, stop_date) =
            (Value::from(arn.as_str()), Value::from(stop.map(|time| time.0.to_rfc3339())));
        SavedFile {
            path: self.path.join(file_name),
            header: format!("{{\n    \"executionArn\": {arn},\n    \"stopDate\": {stop_date},"),
            is_finished: stop.is_some(),
        }
    }

    /// The paths of the saved histories. An Express one cannot be found by [`Self::locate`], since
    /// its start time changes if its first events arrive late or expire.
    pub(super) fn index_by_arn(&self) -> Result<HashMap<Arn, PathBuf>, Diagnostic> {
        let entries =
            fs::read_dir(self.path).map_err(|error| describe_save_error(self.path, &error))?;
        let paths = entries.flatten().map(|entry| entry.path());
        let paths = paths.filter(|path| has_hashed_name(path) && path.is_file());
        Ok(paths.filter_map(|path| Some((read_arn(&path)?, path))).collect())
    }

    /// Whether the definition that the execution of `file` ran is saved and undamaged.
    pub(super) fn has_definition(&self, file: &SavedFile) -> bool {
        let mut definitions = self.definitions.lock().unwrap_or_else(PoisonError::into_inner);
        matches!(definitions.load_definition(&TextSource::File(file.path.clone())), Ok(Some(_)))
    }

    /// Whether `definition` is known to be the one that was saved for `file`, even if damaged. A
    /// truncated reference identifies it only if it matches no other saved definition.
    pub(super) fn refers_to_definition(&self, file: &SavedFile, definition: &TextSource) -> bool {
        let (Some(reference_path), TextSource::Fetched { name, text }) =
            (get_reference_path(&file.path), definition)
        else {
            return false;
        };
        let Ok(reference) = read_reference(&reference_path) else { return false };
        let file_name = format_file_name(name, text);
        let entries = fs::read_dir(reference_path.with_file_name(".")).into_iter().flatten();
        let mut names = entries
            .flatten()
            .filter(|entry| has_hashed_name(&entry.path()))
            .map(|entry| entry.file_name());
        reference == file_name
            || file_name.starts_with(&reference)
                && names
                    .all(|own| own == *file_name || !own.to_string_lossy().starts_with(&reference))
    }

    /// Saves `definition` for `file`, replacing any other. Call this before [`SavedFile::write`], so
    /// that an interrupted fetch leaves no history without its definition.
    pub(super) fn save_definition(
        &self,
        file: &SavedFile,
        definition: &TextSource,
    ) -> Result<(), Diagnostic> {
        let (Some(reference_path), TextSource::Fetched { name, text }) =
            (get_reference_path(&file.path), definition)
        else {
            return Ok(());
        };
        let file_name = format_file_name(name, text);
        let path = reference_path.with_file_name(&file_name);
        let guard = self.definitions.lock();
        if !fs::read(&path).is_ok_and(|saved| saved == text.as_bytes()) {
            create_private_directory(path.parent().unwrap_or(&path))?;
            write_atomically(&path, &[text])?;
        }
        drop(guard);
        if read_reference(&reference_path).is_ok_and(|reference| reference == file_name) {
            return Ok(());
        }
        write_atomically(&reference_path, &[&file_name, "\n"])
    }
}

impl SavedFile {
    /// Whether the file is undamaged, and was written after the execution's last end. A redrive
    /// changes that time.
    pub(super) fn is_current(&self) -> bool {
        let mut head = vec![0; self.header.len()];
        self.is_finished
            && File::open(&self.path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
            && head == self.header.as_bytes()
            && read_events::<IgnoredAny>(&self.path).is_some()
    }

    /// Atomically writes `response`, a JSON object, to a file that only its owner can read.
    pub(super) fn write(&self, response: &str) -> Result<(), Diagnostic> {
        let members = response.trim_start().strip_prefix('{').ok_or_else(|| {
            describe_save_error(&self.path, &io::Error::other("the AWS CLI printed no JSON object"))
        })?;
        write_atomically(&self.path, &[&self.header, members])
    }
}

/// The events of the saved history at `path`. `None` if the file is absent or damaged.
pub(super) fn read_events<Event: DeserializeOwned>(path: &Path) -> Option<Vec<Event>> {
    let text = TextSource::File(path.to_owned()).read(limits::RECORD_BYTES).ok()?;
    let SavedEvents { events } = serde_json::from_str(&text).ok()?;
    (!events.is_empty()).then_some(events)
}

/// The `executionArn` in the header of the saved history at `path`.
fn read_arn(path: &Path) -> Option<Arn> {
    const MAX_HEADER_BYTES: u64 = 4096;
    let mut reader = BufReader::new(File::open(path).ok()?.take(MAX_HEADER_BYTES));
    reader.skip_until(b':').ok()?;
    Arn::deserialize(&mut serde_json::Deserializer::from_reader(reader)).ok()
}
