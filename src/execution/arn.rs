//! The ARN of an execution, a Map Run or a state machine.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;

use crate::value::PartialValue;

/// A well-formed ARN, which is safe to pass to the AWS CLI as an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Arn {
    text: Arc<str>,
    kind: ArnKind,
}

/// The resource type of an [`Arn`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArnKind {
    Execution,
    /// An Express execution, of which AWS keeps no history.
    Express,
    MapRun,
    /// A state machine, or one of its versions or aliases.
    StateMachine,
}

impl Arn {
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split(':').collect();
        let ["arn", _, "states", region, _, resource_type, _, ref qualifiers @ ..] = parts[..]
        else {
            return None;
        };
        let kind = match resource_type {
            "stateMachine" => ArnKind::StateMachine,
            _ if qualifiers.is_empty() => return None,
            "execution" => ArnKind::Execution,
            "express" => ArnKind::Express,
            "mapRun" => ArnKind::MapRun,
            _ => return None,
        };
        let is_region = region.starts_with(|c: char| c.is_ascii_alphanumeric())
            && region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_region.then(|| Self { text: text.into(), kind })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn kind(&self) -> ArnKind {
        self.kind
    }

    /// Whether it names a Standard or an Express execution.
    pub fn is_execution(&self) -> bool {
        matches!(self.kind, ArnKind::Execution | ArnKind::Express)
    }

    pub fn region(&self) -> &str {
        self.text.split(':').nth(3).unwrap_or_default()
    }

    /// The ARN of the state machine of an execution.
    pub fn format_machine_arn(&self) -> Option<String> {
        let prefix = Vec::from_iter(self.text.split(':').take(5)).join(":");
        Some(format!("{prefix}:stateMachine:{}", get_machine_name(&self.text)?))
    }

    /// The version number or the alias name in the ARN of a state machine.
    pub fn get_qualifier(&self) -> Option<&str> {
        self.text.split(':').nth(7).filter(|_| self.kind == ArnKind::StateMachine)
    }

    /// The ARN of the state machine if this is one of its aliases, and otherwise a copy.
    pub fn strip_alias(&self) -> Self {
        let alias = self.get_qualifier().filter(|qualifier| qualifier.parse::<u64>().is_err());
        let machine = alias.and_then(|_| Self::parse(&self.format_machine_arn()?));
        machine.unwrap_or_else(|| self.clone())
    }

    /// The part after the resource type, as in `orders:run-7`.
    pub fn resource_name(&self) -> &str {
        self.text.splitn(7, ':').last().unwrap_or_default()
    }
}

impl TryFrom<String> for Arn {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("expected an ARN of Step Functions, got {text:?}"))
    }
}

impl fmt::Display for Arn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The name in the ARN of an execution, then its ID if it is Express. Empty for any other text.
pub fn split_execution_name(arn: &str) -> impl Iterator<Item = &str> {
    arn.strip_prefix("arn:").unwrap_or_default().split(':').skip(6)
}

/// The state machine in the ARN of an execution, without the label of a Map Run.
pub fn get_machine_name(arn: &str) -> Option<&str> {
    arn.strip_prefix("arn:")?.split(':').nth(5)?.split('/').next()
}

/// The name in the ARN of an execution, or else `arn_or_name` itself.
pub fn get_execution_name(arn_or_name: &str) -> &str {
    split_execution_name(arn_or_name).next().unwrap_or(arn_or_name)
}

/// The `ExecutionArn` in a response of `StartExecution` or `DescribeExecution`.
pub(super) fn get_execution_arn(response: &PartialValue) -> Option<Arn> {
    Arn::parse(response.member("ExecutionArn")?.as_str()?).filter(Arn::is_execution)
}
