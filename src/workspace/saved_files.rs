//! Names and writes the files of `--save`, which only their owner can read.

use std::fs::DirBuilder;
use std::io::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::storage::describe_save_error;
use crate::source::Diagnostic;

const HASH_BYTES: usize = 6;

/// The portable characters of `name`, then a hash of `identity`.
pub(super) fn format_file_name(name: &str, identity: &str) -> String {
    const MAX_NAME_CHARS: usize = 80;
    let name = name.chars().take(MAX_NAME_CHARS);
    let name = String::from_iter(
        name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }),
    );
    let digest = Sha256::digest(identity);
    let hash = String::from_iter(digest[..HASH_BYTES].iter().map(|byte| format!("{byte:02x}")));
    format!("{name}.{hash}.json")
}

/// Whether [`format_file_name`] could have named `path`. Any other file is the user's own.
pub(super) fn has_hashed_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    matches!(Vec::from_iter(name.split('.'))[..], [_, hash, "json"] if hash.len() == 2 * HASH_BYTES)
}

pub(super) fn create_private_directory(path: &Path) -> Result<(), Diagnostic> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|error| describe_save_error(path, &error))
}

pub(super) fn write_atomically(path: &Path, parts: &[&str]) -> Result<(), Diagnostic> {
    let write = || {
        // A temporary file is hidden, so one that a signal leaves behind is not read as a history.
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        parts.iter().try_for_each(|part| file.write_all(part.as_bytes()))?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| describe_save_error(path, &error))
}
