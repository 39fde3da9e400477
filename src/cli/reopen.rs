//! The shell command that opens an execution in the debugger.

use super::arguments::{MocksArguments, Options};
use super::session::Session;
use crate::definition::timestamp;
use crate::execution::{Arn, ArnKind, split_execution_name};
use crate::source::TextSource;
use crate::text::quote_shell_word;

/// The arguments that determine one execution.
pub(super) struct ExecutionSources<'s> {
    pub definition: &'s TextSource,
    /// The value of `--machine`, if `definition` holds several.
    pub machine: Option<&'s str>,
    pub input: Option<&'s TextSource>,
    pub mocks: &'s MocksArguments,
    pub history: Option<&'s TextSource>,
    pub execution: Option<&'s str>,
    /// The ARN of the one recording that is selected from `history`.
    pub arn: Option<&'s str>,
    /// Whether the machine is run, instead of `history` being replayed.
    pub is_run: bool,
}

impl Session {
    /// The debugger does not accept both an input and a history, so for those the command is `run`.
    /// A piped history is replaced by its ARN. Returns `None` if any other source is a pipe.
    pub(super) fn format_reopen_command(&self, sources: &ExecutionSources<'_>) -> Option<String> {
        let ExecutionSources { definition, input, mocks, history, execution, .. } = *sources;
        let Options { variables, context, now, seed, .. } = &self.options;
        let remote = sources.arn.and_then(|arn| locate_in_aws(arn, execution));
        let (history, execution) = match history {
            Some(history) if is_pipe(history) => {
                remote.as_ref().map(|(source, execution)| (Some(source), *execution))?
            }
            _ => (history, execution),
        };
        let documents =
            [Some(definition), input, mocks.mocks.as_ref(), variables.as_ref(), context.as_ref()];
        if documents.into_iter().flatten().any(is_pipe) {
            return None;
        }
        let needs_subcommand = input.is_some() && history.is_some();
        let mut words = vec!["sfnwhy".to_owned()];
        words.extend(needs_subcommand.then(|| "run".to_owned()));
        words.extend([Some(definition), input].into_iter().flatten().map(TextSource::as_argument));
        words.extend((sources.is_run && !needs_subcommand).then(|| "--run".to_owned()));
        let options = [
            (
                "--history",
                history.filter(|history| *history != definition).map(TextSource::as_argument),
            ),
            ("--execution", execution.map(quote_shell_word)),
            ("--mocks", mocks.mocks.as_ref().map(TextSource::as_argument)),
            ("--case", mocks.case.as_deref().map(quote_shell_word)),
            ("--variables", variables.as_ref().map(TextSource::as_argument)),
            ("--context", context.as_ref().map(TextSource::as_argument)),
            ("--now", now.map(timestamp::written)),
            ("--seed", seed.map(|seed| seed.to_string())),
        ];
        words.extend(
            options.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", value?))),
        );
        Some(words.join(" ") + &self.format_repeated_options(sources.machine))
    }
}

/// The values of `--history` and `--execution` that fetch the execution `arn`. An Express one is
/// fetched from the log group of its state machine, by the `name` that selected it or else its ID.
fn locate_in_aws<'a>(arn: &'a str, name: Option<&'a str>) -> Option<(TextSource, Option<&'a str>)> {
    let parsed = Arn::parse(arn).filter(Arn::is_execution)?;
    Some(match parsed.kind() {
        ArnKind::Express => (
            TextSource::File(parsed.format_machine_arn()?.into()),
            name.or_else(|| split_execution_name(arn).last()),
        ),
        _ => (TextSource::File(arn.into()), None),
    })
}

/// Whether `source` is stdin or a process substitution, which a later command cannot read.
fn is_pipe(source: &TextSource) -> bool {
    *source == TextSource::Stdin
        || source.path().is_some_and(|path| path.starts_with("/dev/fd") || path == "/dev/stdin")
}
