//! The responses of the AWS CLI about child executions and Map Runs. A hidden subdirectory beside
//! the saved histories has one file for each request.

use std::path::{Path, PathBuf};

use super::saved_files::{create_private_directory, format_file_name, write_atomically};
use crate::execution::Arn;
use crate::source::{Diagnostic, TextSource};

pub(super) const DIRECTORY_NAME: &str = ".children";

/// What is done with saved responses.
#[derive(Clone, Debug)]
pub(super) enum SavedChildren {
    /// Each response is fetched, and saved under this directory of histories.
    Write(PathBuf),
    /// Each response is read from one of these directories of histories. Nothing is fetched.
    Read(Vec<PathBuf>),
}

impl SavedChildren {
    /// Returns the response, of up to `limit` bytes, to the `request` about `arn`.
    pub(super) fn load_response(
        &self,
        arn: &Arn,
        request: &str,
        limit: usize,
        fetch: impl FnOnce() -> Result<String, Diagnostic>,
    ) -> Result<String, Diagnostic> {
        let file_name = format_file_name(arn.resource_name(), &format!("{arn} {request}"));
        let locate = |directory: &Path| directory.join(DIRECTORY_NAME).join(&file_name);
        match self {
            Self::Write(directory) => {
                let response = fetch()?;
                create_private_directory(&directory.join(DIRECTORY_NAME))?;
                write_atomically(&locate(directory), &[&response])?;
                Ok(response)
            }
            Self::Read(directories) => {
                let path = directories.iter().map(|own| locate(own)).find(|path| path.is_file());
                let path =
                    path.ok_or_else(|| Diagnostic::new("it is not among the saved files"))?;
                TextSource::File(path).read(limit)
            }
        }
    }
}
