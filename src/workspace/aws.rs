//! Runs the user's own `aws` program. Every [`Operation`] only reads.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Read, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::saved_children::SavedChildren;
#[cfg(unix)]
use super::signals::{run_without_terminal, spawn_with_signal_forwarding};
use crate::execution::{Arn, ArnKind};
use crate::limits;
use crate::source::{Diagnostic, TextSource};
use crate::text::{collapse_whitespace, printable, quote_shell_word, shorten};

/// The `aws` processes that run at once.
pub(super) const CONCURRENT_CALLS: usize = 5;

/// The longest delay before each further attempt of a throttled call, in milliseconds.
const BACKOFF_MILLISECONDS: [u64; 7] = [250, 500, 1_000, 2_000, 4_000, 8_000, 16_000];

/// The AWS CLI, and the profile to run it with.
#[derive(Clone, Debug)]
pub struct AwsCli {
    profile: Option<String>,
    can_prompt: bool,
    retries_throttled_calls: bool,
    saved_children: Option<SavedChildren>,
}

/// The API calls that sfnwhy makes.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    DescribeExecution,
    DescribeMapRun,
    DescribeStateMachine,
    DescribeStateMachineForExecution,
    FilterLogEvents,
    GetExecutionHistory,
    ListExecutions,
}

impl Operation {
    /// The service and the subcommand, separated by a space.
    fn get_command(self) -> &'static str {
        match self {
            Self::DescribeExecution => "stepfunctions describe-execution",
            Self::DescribeMapRun => "stepfunctions describe-map-run",
            Self::DescribeStateMachine => "stepfunctions describe-state-machine",
            Self::DescribeStateMachineForExecution => {
                "stepfunctions describe-state-machine-for-execution"
            }
            Self::FilterLogEvents => "logs filter-log-events",
            Self::GetExecutionHistory => "stepfunctions get-execution-history",
            Self::ListExecutions => "stepfunctions list-executions",
        }
    }

    /// The IAM actions of this operation and of those that accompany it.
    fn get_iam_actions(self, arn_kind: ArnKind) -> &'static str {
        match self {
            Self::DescribeStateMachine => "states:DescribeStateMachine",
            Self::FilterLogEvents => "logs:FilterLogEvents",
            Self::ListExecutions if arn_kind == ArnKind::StateMachine => "states:ListExecutions",
            Self::DescribeStateMachineForExecution | Self::GetExecutionHistory => {
                "states:GetExecutionHistory and states:DescribeStateMachineForExecution"
            }
            Self::DescribeExecution | Self::DescribeMapRun | Self::ListExecutions => {
                "states:DescribeMapRun, states:ListExecutions and states:DescribeExecution"
            }
        }
    }
}

/// The ARN of an execution or a state machine. `None` unless `source` is an ARN of Step Functions,
/// and no file.
pub fn parse_arn(source: &TextSource) -> Result<Option<Arn>, Diagnostic> {
    let Some(text) = source.path().filter(|path| !path.exists()).and_then(|path| path.to_str())
    else {
        return Ok(None);
    };
    let ["arn", _, "states", _, _, _, ..] = text.split(':').collect::<Vec<_>>()[..] else {
        return Ok(None);
    };
    let arn = Arn::parse(text).filter(|arn| arn.kind() != ArnKind::MapRun);
    arn.map(Some).ok_or_else(|| {
        let help = "those look like arn:aws:states:REGION:ACCOUNT:execution:MACHINE:NAME and \
                    arn:aws:states:REGION:ACCOUNT:stateMachine:MACHINE; `aws stepfunctions \
                    list-executions --map-run-arn` lists the executions of a Map Run";
        Diagnostic::new(format!("{text} is not the ARN of an execution or a state machine"))
            .help(help)
    })
}

impl AwsCli {
    /// On a terminal, its calls can prompt the user, as for an MFA code.
    pub fn new(profile: Option<String>) -> Self {
        Self { profile, can_prompt: true, retries_throttled_calls: false, saved_children: None }
    }

    /// A copy whose calls leave the terminal alone, for use beside a screen or other calls.
    pub fn to_background(&self) -> Self {
        Self { can_prompt: false, ..self.clone() }
    }

    /// A copy that repeats a throttled call with exponential backoff, for use in bulk.
    pub(super) fn with_backoff(&self) -> Self {
        Self { retries_throttled_calls: true, ..self.clone() }
    }

    /// A copy whose responses go to, or come from, `saved_children`.
    pub(super) fn with_saved_children(&self, saved_children: Option<SavedChildren>) -> Self {
        Self { saved_children, ..self.clone() }
    }

    /// Applies `call` to each of `items`, [`CONCURRENT_CALLS`] at a time and without the terminal.
    /// Each item is taken only when its call can start. The outputs are in the order of `items`.
    pub(super) fn call_concurrently<Item: Send, Output: Send>(
        &self,
        items: impl Iterator<Item = Item> + Send,
        call: impl Fn(&Self, Item) -> Output + Sync,
    ) -> Result<Vec<Output>, Diagnostic> {
        let aws = self.to_background();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(CONCURRENT_CALLS).build();
        let pool = pool.map_err(|error| Diagnostic::new(format!("cannot run `aws`: {error}")))?;
        let calls = items.enumerate().par_bridge().map(|(index, item)| (index, call(&aws, item)));
        let outputs: BTreeMap<_, _> = pool.install(|| calls.collect());
        Ok(outputs.into_values().collect())
    }

    /// The deployed definition of the state machine `arn`, or the one that the execution `arn` ran.
    pub fn fetch_definition(&self, arn: &Arn) -> Result<TextSource, Diagnostic> {
        check_has_history(arn)?;
        let operation = match arn.kind() {
            ArnKind::StateMachine => Operation::DescribeStateMachine,
            _ => Operation::DescribeStateMachineForExecution,
        };
        let text = self.call(operation, arn, &[], limits::FILE_BYTES)?;
        Ok(TextSource::Fetched { name: arn.resource_name().to_owned(), text })
    }

    /// Every page of the history of `arn`, under that ARN, which the events themselves lack.
    pub fn fetch_history(&self, arn: &Arn) -> Result<TextSource, Diagnostic> {
        check_has_history(arn)?;
        let history = self.call(Operation::GetExecutionHistory, arn, &[], limits::RECORD_BYTES)?;
        let text =
            format!(r#"{{"executionArn":{},"history":{history}}}"#, Value::from(arn.as_str()));
        Ok(TextSource::Fetched { name: arn.resource_name().to_owned(), text })
    }

    pub(super) fn fetch_json<T: DeserializeOwned>(
        &self,
        operation: Operation,
        arn: &Arn,
        options: &[&str],
    ) -> Result<T, Diagnostic> {
        parse_response(operation, &self.call(operation, arn, options, limits::RECORD_BYTES)?)
    }

    /// Returns the output of `operation` on `arn`, which may have up to `limit` bytes.
    pub(super) fn call(
        &self,
        operation: Operation,
        arn: &Arn,
        options: &[&str],
        limit: usize,
    ) -> Result<String, Diagnostic> {
        let fetch = || self.run_with_retries(operation, arn, options, limit);
        let Some(saved_children) = &self.saved_children else { return fetch() };
        let request = [&[operation.get_command()], options].concat().join(" ");
        saved_children.load_response(arn, &request, limit, fetch)
    }

    fn run_with_retries(
        &self,
        operation: Operation,
        arn: &Arn,
        options: &[&str],
        limit: usize,
    ) -> Result<String, Diagnostic> {
        let run = if self.can_prompt { run_in_foreground } else { run_in_background };
        let mut delays = BACKOFF_MILLISECONDS.into_iter().filter(|_| self.retries_throttled_calls);
        loop {
            break match run(self.build_command(operation, arn, options), limit) {
                Ok(Err(stderr))
                    if is_throttled(&stderr)
                        && let Some(delay) = delays.next() =>
                {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(delay / 2..=delay)));
                    continue;
                }
                Ok(Ok(output)) if output.trim().is_empty() => Err(Diagnostic::new(format!(
                    "aws {} exited with 0 but printed nothing",
                    operation.get_command()
                ))),
                Ok(Ok(output)) => Ok(output),
                Ok(Err(stderr)) => Err(self.describe_failure(operation, arn, &stderr)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    let message =
                        "an ARN is fetched with the `aws` program, which is not on the PATH";
                    let help = "install the AWS CLI, or export the history elsewhere and give the \
                                file: sfnwhy DEFINITION --history FILE";
                    Err(Diagnostic::new(message).help(help))
                }
                Err(error) => Err(Diagnostic::new(format!("cannot run `aws`: {error}"))),
            };
        }
    }

    fn build_command(&self, operation: Operation, arn: &Arn, options: &[&str]) -> Command {
        let mut command = Command::new("aws");
        command.args(operation.get_command().split(' '));
        let arn_flag = match arn.kind() {
            ArnKind::MapRun => "--map-run-arn",
            ArnKind::StateMachine => "--state-machine-arn",
            ArnKind::Execution | ArnKind::Express => "--execution-arn",
        };
        if !matches!(operation, Operation::FilterLogEvents) {
            command.args([arn_flag, arn.as_str()]);
        }
        command.args(options).args(["--region", arn.region(), "--output", "json"]);
        if let Some(profile) = &self.profile {
            command.args(["--profile", profile]);
        }
        command.env("AWS_PAGER", "").env("AWS_CLI_AUTO_PROMPT", "off");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn describe_failure(&self, operation: Operation, arn: &Arn, stderr: &str) -> Diagnostic {
        let profile = self
            .profile
            .as_deref()
            .map(|name| format!(" --profile {}", quote_shell_word(name)))
            .unwrap_or_default();
        // Warnings and prompts precede the error.
        let error = stderr.rfind(ERROR_CODE_PREFIX).map_or(stderr, |start| &stderr[start..]);
        let help = match parse_error_code(error) {
            Some("StateMachineTypeNotSupported") => Some(EXPRESS.to_owned()),
            Some(
                "ExpiredToken"
                | "ExpiredTokenException"
                | "InvalidClientTokenId"
                | "InvalidGrantException"
                | "InvalidSignatureException"
                | "NoCredentials"
                | "UnauthorizedException"
                | "UnrecognizedClientException",
            ) => Some(format!(
                "log in again, as with `aws sso login{profile}`, or choose another --profile"
            )),
            Some("AccessDeniedException") => {
                Some(format!("it needs {}", operation.get_iam_actions(arn.kind())))
            }
            // STS uses this code, and Step Functions the one above.
            Some("AccessDenied") => {
                Some("check the role and the MFA code of the --profile".to_owned())
            }
            Some("ExecutionDoesNotExist" | "InvalidArn") => Some(
                "check the ARN and the account (--profile); AWS keeps a history for 90 days"
                    .to_owned(),
            ),
            Some("StateMachineDoesNotExist") => {
                Some("check the ARN and the account (--profile)".to_owned())
            }
            Some("ThrottlingException") => Some("wait a moment, and try again".to_owned()),
            _ => None,
        };
        let message = format!(
            "aws {} failed: {}",
            operation.get_command(),
            shorten(&collapse_whitespace(error), 400)
        );
        help.into_iter().fold(Diagnostic::new(message), Diagnostic::help)
    }
}

pub(super) fn parse_response<T: DeserializeOwned>(
    operation: Operation,
    text: &str,
) -> Result<T, Diagnostic> {
    serde_json::from_str(text).map_err(|error| {
        let command = operation.get_command();
        Diagnostic::new(format!("aws {command} printed an unexpected response: {error}"))
    })
}

fn is_throttled(stderr: &str) -> bool {
    stderr.contains(&format!("{ERROR_CODE_PREFIX}ThrottlingException)"))
}

pub(super) fn check_has_history(arn: &Arn) -> Result<(), Diagnostic> {
    if arn.kind() == ArnKind::Express {
        return Err(Diagnostic::new("AWS keeps no history of an Express execution").help(EXPRESS));
    }
    Ok(())
}

const ERROR_CODE_PREFIX: &str = "An error occurred (";

/// The code in `An error occurred (CODE) ...`. The CLI prints its own credential errors without a
/// code, so they are recognised by the start of their line and count as `NoCredentials`.
fn parse_error_code(error: &str) -> Option<&str> {
    const CREDENTIAL_ERRORS: [&str; 6] = [
        "Error loading SSO Token",
        "Error when retrieving token from sso",
        "The SSO session associated with this profile",
        "Token has expired",
        "Unable to locate credentials",
        "Your session has expired",
    ];
    if let Some(rest) = error.strip_prefix(ERROR_CODE_PREFIX) {
        return Some(rest.split_once(')')?.0);
    }
    error
        .lines()
        .map(|line| line.trim_start_matches("aws: [ERROR]: "))
        .any(|line| CREDENTIAL_ERRORS.iter().any(|prefix| line.starts_with(prefix)))
        .then_some("NoCredentials")
}

const EXPRESS: &str = "an Express workflow writes to CloudWatch Logs at level ALL: give the ARN of \
                       its state machine, with --execution NAME";

/// The program's stdout or, if it fails, its stderr.
type CommandOutput = io::Result<Result<String, String>>;

fn run_in_foreground(mut command: Command, limit: usize) -> CommandOutput {
    let stdin = if io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
    let (child, _signal_guard) = spawn_with_signal_forwarding(command.stdin(stdin))?;
    capture_output(child, limit, io::stderr().is_terminal())
}

fn run_in_background(mut command: Command, limit: usize) -> CommandOutput {
    command.stdin(Stdio::null());
    run_without_terminal(&mut command, |child| capture_output(child, limit, false))
}

fn capture_output(mut child: Child, limit: usize, relays_stderr: bool) -> CommandOutput {
    let stderr = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let stderr_reader =
        crate::threads::builder().spawn(move || read_stderr(stderr, relays_stderr))?;
    let mut output = Vec::new();
    if let Some(pipe) = child.stdout.take() {
        pipe.take(limit as u64 + 1).read_to_end(&mut output)?;
    }
    if output.len() > limit {
        child.kill()?;
        child.wait()?;
        return Err(io::Error::other(format!(
            "its output is over the limit of {} MiB",
            limit / limits::MIB
        )));
    }
    if child.wait()?.success() {
        return String::from_utf8(output).map(Ok).map_err(io::Error::other);
    }
    Ok(Err(stderr_reader.join().unwrap_or_default()))
}

/// A console's Ctrl+C already reaches every attached process.
#[cfg(not(unix))]
fn spawn_with_signal_forwarding(command: &mut Command) -> io::Result<(Child, ())> {
    Ok((command.spawn()?, ()))
}

/// `CREATE_NO_WINDOW` keeps the child off this console.
#[cfg(windows)]
fn run_without_terminal(
    command: &mut Command,
    wait: impl FnOnce(Child) -> CommandOutput,
) -> CommandOutput {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    wait(std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW).spawn()?)
}

/// Returns the last bytes of `pipe`. With `is_relayed`, stderr gets each chunk at once, since a
/// prompt has no final newline.
fn read_stderr(mut pipe: ChildStderr, is_relayed: bool) -> String {
    const RETAINED_BYTES: usize = 16 << 10;
    let mut retained = Vec::new();
    let mut buffer = [0; 4096];
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        if is_relayed {
            let chunk = String::from_utf8_lossy(&buffer[..count]).replace("\r\n", "\n");
            let lines: Vec<_> = chunk.split('\n').map(printable).collect();
            let _ = io::stderr().write_all(lines.join("\n").as_bytes());
        }
        retained.extend_from_slice(&buffer[..count]);
        retained.drain(..retained.len().saturating_sub(RETAINED_BYTES));
    }
    String::from_utf8_lossy(&retained).into_owned()
}
