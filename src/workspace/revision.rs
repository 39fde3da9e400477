//! Loads a definition from a git revision, written `REVISION:PATH`.
//!
//! The files that the loader requests are written to a private temporary directory, so that includes
//! and Terraform modules resolve within the revision. Blobs are read raw: no filter or hook runs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use tempfile::TempDir;

use super::project::{Project, Sources};
use crate::source::{Diagnostic, FileProvider, Settings, TextSource};
use crate::text::collapse_whitespace;

/// The limit on symbolic links that lead to one another.
const MAX_SYMLINK_DEPTH: usize = 16;

/// A path in a revision of the repository around the working directory.
pub struct RevisionPath<'a> {
    revision: &'a str,
    /// From the repository's root, unless it starts with `./` or `../`.
    path: &'a str,
}

impl<'a> RevisionPath<'a> {
    /// `None` if `source` names an existing file, or has no revision.
    pub fn parse(source: &'a TextSource) -> Option<Self> {
        let path = source.path().filter(|path| path.symlink_metadata().is_err())?;
        let text = path.to_str().filter(|_| !path.is_absolute())?;
        // A date in braces, as in `main@{2026-03-02 09:00}`, may hold a colon.
        let is_separator = |(index, _): &(usize, &str)| {
            text[..*index].matches('{').count() == text[..*index].matches('}').count()
        };
        let (index, _) = text.match_indices(':').find(is_separator)?;
        (index > 0).then(|| Self { revision: &text[..index], path: &text[index + 1..] })
    }

    /// Loads the path as `sources` would load a file.
    pub fn load(&self, sources: Sources) -> Result<Project, Diagnostic> {
        let name = sources.origin.name();
        let describe_error = |error: io::Error| {
            Diagnostic::new(format!("{name} is no file, and git cannot read it: {error}"))
        };
        let checkout = Arc::new(SparseCheckout::new(self.revision).map_err(describe_error)?);
        let directory = checkout.directory.path();
        let origin = TextSource::File(directory.join(self.resolve_path().map_err(describe_error)?));
        let prefix = format!("{}{}", directory.display(), std::path::MAIN_SEPARATOR);
        let rename = |text: &str| text.replace(&prefix, &format!("{}:", self.revision));
        let rename_diagnostic = |mut diagnostic: Diagnostic| {
            diagnostic.message = rename(&diagnostic.message);
            diagnostic.help = diagnostic.help.map(|help| rename(&help).into());
            if let Some(location) = &mut diagnostic.location {
                location.file = rename(&location.file);
            }
            diagnostic
        };
        // `--root` would admit files of the working tree, which are not those of the revision.
        let settings =
            Settings { provider: Some(checkout.clone()), root: None, ..sources.settings.clone() };
        let loaded = Project::load(Sources { origin, settings, machine: sources.machine.clone() });
        if let Some(error) = checkout.first_error.get() {
            return Err(Diagnostic::new(format!("cannot load {name}: {error}")));
        }
        let mut project = loaded.map_err(rename_diagnostic)?;
        project.files.rename_origins(rename);
        project.skipped = project.skipped.into_iter().map(rename_diagnostic).collect();
        Ok(Project { sources, ..project })
    }

    /// Returns the path from the repository's root, if the revision has it.
    fn resolve_path(&self) -> io::Result<String> {
        run_git(&[
            "cat-file",
            "-e",
            "--end-of-options",
            &format!("{}:{}", self.revision, self.path),
        ])?;
        let is_relative = matches!(self.path.split('/').next(), Some("." | ".."));
        let prefix =
            if is_relative { run_git(&["rev-parse", "--show-prefix"])? } else { "".into() };
        Ok(format!("{}{}", prefix.trim_end_matches('\n'), self.path.trim_start_matches("./")))
    }
}

#[derive(Debug)]
enum TreeEntry {
    Directory,
    File { object: String },
    Symlink { object: String },
}

/// A temporary directory that holds only the requested files of a revision.
#[derive(Debug)]
struct SparseCheckout {
    directory: TempDir,
    entries: BTreeMap<PathBuf, TreeEntry>,
    reader: Mutex<BlobReader>,
    /// The loader tolerates some absent files, so a failed request must fail the load afterwards.
    first_error: OnceLock<io::Error>,
}

impl SparseCheckout {
    fn new(revision: &str) -> io::Result<Self> {
        let tree = run_git(&["rev-parse", "--verify", "--end-of-options", revision])?;
        let listing = run_git(&["ls-tree", "-r", "-t", "-z", "--full-tree", tree.trim()])?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix("sfnwhy-").tempdir()?;
        // This bounds the includes, as the repository does.
        fs::create_dir(directory.path().join(".git"))?;
        Ok(Self {
            directory,
            entries: listing.split_terminator('\0').filter_map(parse_entry).collect(),
            reader: Mutex::new(BlobReader::spawn()?),
            first_error: OnceLock::new(),
        })
    }

    /// Writes each component of `path`, and returns it with its symbolic links resolved. Both are
    /// relative to the root. `None` if the revision lacks it.
    fn write_path(&self, path: &Path, symlink_depth: usize) -> io::Result<Option<PathBuf>> {
        let mut resolved = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) => resolved.push(name),
                Component::CurDir => continue,
                Component::ParentDir if resolved.pop() => continue,
                _ => return Ok(None),
            }
            let destination = self.directory.path().join(&resolved);
            match self.entries.get(&resolved) {
                None => return Ok(None),
                Some(TreeEntry::Symlink { object }) => {
                    resolved = self.write_symlink(&resolved, object, symlink_depth)?;
                }
                Some(_) if destination.exists() => {}
                Some(TreeEntry::Directory) => fs::create_dir(destination)?,
                Some(TreeEntry::File { object }) => {
                    self.copy_blob(object, &mut File::create_new(destination)?)?;
                }
            }
        }
        Ok(Some(resolved))
    }

    /// Writes the link at `path` and its target, and returns the resolved target.
    fn write_symlink(&self, path: &Path, object: &str, depth: usize) -> io::Result<PathBuf> {
        let mut content = Vec::new();
        self.copy_blob(object, &mut content)?;
        let target = path.with_file_name("").join(&*String::from_utf8_lossy(&content));
        let resolved =
            if depth < MAX_SYMLINK_DEPTH { self.write_path(&target, depth + 1)? } else { None };
        let resolved = resolved.ok_or_else(|| {
            let path = path.display();
            io::Error::other(format!(
                "the target of the symbolic link {path} is not in the revision"
            ))
        })?;
        #[cfg(unix)]
        if let root = self.directory.path()
            && !root.join(path).is_symlink()
        {
            std::os::unix::fs::symlink(root.join(&resolved), root.join(path))?;
        }
        Ok(resolved)
    }

    fn write_files(&self, path: &Path, is_needed: &dyn Fn(&Path) -> bool) -> io::Result<()> {
        let Ok(path) = path.strip_prefix(self.directory.path()) else { return Ok(()) };
        let Some(base) = self.write_path(path, 0)? else { return Ok(()) };
        for descendant in self.entries.range(base.clone()..).map(|(descendant, _)| descendant) {
            let Ok(relative_path) = descendant.strip_prefix(&base) else { break };
            if is_needed(relative_path) {
                self.write_path(descendant, 0)?;
            }
        }
        Ok(())
    }

    fn copy_blob(&self, object: &str, destination: &mut dyn Write) -> io::Result<()> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let BlobReader { requests, responses, .. } = &mut *reader;
        writeln!(requests, "{object}")?;
        let mut header = String::new();
        responses.read_line(&mut header)?;
        let size = (header.trim().parse::<u64>())
            .map_err(|_| io::Error::other(format!("git cannot read the object {object}")))?;
        io::copy(&mut responses.take(size), destination)?;
        // A line feed follows the content, so this also detects a truncated response.
        responses.read_exact(&mut [0])
    }
}

impl FileProvider for SparseCheckout {
    fn provide_files(&self, path: &Path, is_needed: &dyn Fn(&Path) -> bool) {
        if self.first_error.get().is_none()
            && let Err(error) = self.write_files(path, is_needed)
        {
            self.first_error.get_or_init(|| error);
        }
    }
}

/// A running `git cat-file --batch`.
#[derive(Debug)]
struct BlobReader {
    child: Child,
    requests: PipeWriter,
    responses: BufReader<PipeReader>,
}

impl BlobReader {
    fn spawn() -> io::Result<Self> {
        let ((stdin, requests), (responses, stdout)) = (io::pipe()?, io::pipe()?);
        let mut command = create_git_command(&["cat-file", "--batch=%(objectsize)"]);
        let child = command.stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn()?;
        Ok(Self { child, requests, responses: BufReader::new(responses) })
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Parses a line of `git ls-tree`. `None` for a submodule, and for a `.git` entry.
fn parse_entry(line: &str) -> Option<(PathBuf, TreeEntry)> {
    let (metadata, path) = line.split_once('\t')?;
    let entry = match metadata.split(' ').collect::<Vec<_>>()[..] {
        [_, "tree", _] => TreeEntry::Directory,
        ["120000", "blob", object] => TreeEntry::Symlink { object: object.to_owned() },
        [_, "blob", object] => TreeEntry::File { object: object.to_owned() },
        _ => return None,
    };
    (!path.split('/').any(|name| name.eq_ignore_ascii_case(".git"))).then(|| (path.into(), entry))
}

fn create_git_command(arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(arguments).stdin(Stdio::null());
    command
}

fn run_git(arguments: &[&str]) -> io::Result<String> {
    let output = create_git_command(arguments).output()?;
    if !output.status.success() {
        return Err(io::Error::other(collapse_whitespace(&String::from_utf8_lossy(
            &output.stderr,
        ))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
