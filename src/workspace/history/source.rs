//! What a history argument names.

use std::path::{Path, PathBuf};

use super::saved_definitions::{DIRECTORY_NAME, find_definition_path};
use crate::execution::Arn;
use crate::source::{Diagnostic, TextSource};
use crate::workspace::aws::parse_arn;

/// Where recorded executions come from.
#[derive(Clone, Debug, PartialEq)]
pub enum HistorySource {
    /// A file, stdin or inline JSON, with any number of executions.
    Text(TextSource),
    Directory(PathBuf),
    Execution(Arn),
    StateMachine(Arn),
}

impl HistorySource {
    /// Whether it is fetched from AWS.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Execution(_) | Self::StateMachine(_))
    }

    /// The directory that it is, or that holds its file.
    pub fn get_directory(&self) -> Option<&Path> {
        match self {
            Self::Text(text) => text.path()?.parent(),
            Self::Directory(path) => Some(path),
            Self::Execution(_) | Self::StateMachine(_) => None,
        }
    }

    /// Whether it also provides the definitions that its executions ran.
    pub fn has_definitions(&self) -> bool {
        match self {
            Self::Text(text) => text.path().and_then(find_definition_path).is_some(),
            Self::Directory(path) => path.join(DIRECTORY_NAME).is_dir(),
            Self::Execution(_) | Self::StateMachine(_) => true,
        }
    }

    /// Classifies a command-line `argument`. An existing path takes precedence over an ARN.
    pub fn parse(argument: &TextSource) -> Result<Self, Diagnostic> {
        match argument.path() {
            Some(path) if path.is_dir() => Ok(Self::Directory(path.to_owned())),
            _ => Ok(match parse_arn(argument)? {
                Some(arn) if arn.is_execution() => Self::Execution(arn),
                Some(arn) => Self::StateMachine(arn),
                None => Self::Text(argument.clone()),
            }),
        }
    }
}
