//! Writes files without losing their content or their permissions.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::source::{Diagnostic, GZIP_MAGIC};

/// Whether [`write()`] accepts the existing file at `path`, as far as its first bytes tell.
pub fn is_plain_text(path: &Path) -> bool {
    File::open(path).and_then(|file| read_byte_order_mark(&file)).is_ok()
}

/// A file that is replaced keeps its owner, its permissions, its encoding and any link to it.
pub fn write(path: &Path, text: &str) -> Result<(), Diagnostic> {
    replace(path, text).map_err(|error| describe_save_error(path, &error))
}

pub(super) fn describe_save_error(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot save {}: {error}", path.display()))
}

/// Writes `text` to a new file that only the user can read: in the temporary directory or, if that
/// fails, in the working directory.
pub fn write_recovery_file(label: &str, text: &str) -> io::Result<PathBuf> {
    let write_in = |directory: PathBuf| {
        let prefix = format!("sfnwhy-{label}-");
        let mut file =
            tempfile::Builder::new().prefix(&prefix).suffix(".json").tempfile_in(directory)?;
        writeln!(file, "{text}")?;
        Ok(file.keep()?.1)
    };
    write_in(std::env::temp_dir()).or_else(|_: io::Error| write_in(std::env::current_dir()?))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let Ok(path) = path.canonicalize() else { return fs::write(path, text) };
    let old = fs::metadata(&path)?;
    if !old.is_file() || old.permissions().readonly() {
        return Err(io::Error::other("it is not a writable file"));
    }
    let (mark, encoding) = read_byte_order_mark(&File::open(&path)?)?;
    let bytes = [mark, encode(text, encoding)].concat();
    // Renaming a finished file over the old one leaves that whole if anything fails.
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))
        .map_err(|error| io::Error::from(error.kind()))?;
    new.write_all(&bytes)?;
    new.as_file().sync_all()?;
    if !can_replace(&new.as_file().metadata()?, &old) {
        return fs::write(&path, bytes);
    }
    new.as_file().set_permissions(old.permissions())?;
    new.persist(&path)?;
    Ok(())
}

/// Whether a rename can replace the file without changing its owner or breaking its hard links.
#[cfg(unix)]
fn can_replace(new: &Metadata, old: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    old.nlink() == 1 && (new.uid(), new.gid()) == (old.uid(), old.gid())
}

#[cfg(not(unix))]
fn can_replace(_: &Metadata, _: &Metadata) -> bool {
    true
}

/// Fails for a gzip file, which writing plain text would corrupt.
pub(super) fn read_byte_order_mark(file: &File) -> io::Result<(Vec<u8>, &'static Encoding)> {
    let mut start = Vec::new();
    file.take(3).read_to_end(&mut start)?;
    if start.starts_with(&GZIP_MAGIC) {
        return Err(io::Error::other("it is compressed with gzip, so choose another path"));
    }
    let (encoding, length) = Encoding::for_bom(&start).unwrap_or((encoding_rs::UTF_8, 0));
    start.truncate(length);
    Ok((start, encoding))
}

pub(super) fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}
