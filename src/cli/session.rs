//! What the commands share: the options, the two output streams, and loading what the arguments
//! name.

use std::io;
use std::path::Path;

use annotate_snippets::Level;

use super::arguments::{MocksArguments, Options};
use super::output::Printer;
use super::progress::Progress;
use super::selection::SelectionArguments;
use super::{CliError, Status};
use crate::analysis::TIMESTAMP;
use crate::definition::{Machine, timestamp};
use crate::eval::{Clock, Environment, Outcome};
use crate::execution::{Arn, Mocks};
use crate::explain::{Annotation, note};
use crate::limits;
use crate::source::{Diagnostic, Settings, TextSource, data};
use crate::text::{quote_path, quote_shell_word};
use crate::value::Root;
use crate::workspace::aws::{AwsCli, parse_arn};
use crate::workspace::children::ChildLoader;
use crate::workspace::history::{HistoryReader, HistorySource, ReadProgress, SavedDefinitions};
use crate::workspace::summary::Definitions;
use crate::workspace::{Project, Sandbox, Selected, Sources, Supplied, document};

/// The state of one command.
pub(super) struct Session {
    pub progress: Progress,
    pub options: Options,
    pub out: Printer,
    pub err: Printer,
    pub sandbox: Sandbox,
    /// The notes of [`Self::read_with_progress`], for a report that is read without stderr.
    pub read_notes: Vec<Annotation>,
}

/// Leaks `value`, since freeing a large definition, input or run only delays the exit. The
/// benchmarks `explain rules.json`, `check chain.json` and `run map.json` include that time.
pub(super) fn keep_until_exit<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Taken(_) => Self::Success,
            Outcome::Failed(_) => Self::Failure,
            Outcome::Undecided => Self::Inconclusive,
        }
    }
}

impl Options {
    /// Creates an environment with the clock and the RNG seed, and no documents.
    pub(super) fn create_environment(&self) -> Environment {
        Environment::new(
            self.now.map_or_else(|| Clock::Real(chrono::Utc::now()), Clock::Given),
            self.seed.unwrap_or_default(),
        )
    }

    /// Like [`Self::create_environment`], with a fixed time unless `--now` is given, for
    /// reproducible output.
    pub(super) fn create_fixed_time_environment(&self) -> Environment {
        let mut blank = self.create_environment();
        blank.clock = self.now.or(timestamp::parse(TIMESTAMP)).map_or(blank.clock, Clock::Given);
        blank
    }

    /// Reads `--variables` and `--context` into an environment with that fixed time.
    pub(super) fn read_fixed_time_environment(&self) -> Result<Environment, Diagnostic> {
        Ok(Environment {
            clock: self.create_fixed_time_environment().clock,
            ..self.read_documents(None)?.environment
        })
    }

    pub(super) fn read_documents(
        &self,
        input: Option<&TextSource>,
    ) -> Result<Supplied, Diagnostic> {
        let mut given = Supplied {
            environment: self.create_environment(),
            annotations: Vec::new(),
            texts: Default::default(),
        };
        for (root, origin) in
            Root::ALL.into_iter().zip([input, self.variables.as_ref(), self.context.as_ref()])
        {
            let Some(origin) = origin else { continue };
            let text = origin.read(limits::FILE_BYTES)?;
            let value = document::parse(root, &origin.name(), &text)?;
            given.annotations.extend(document::list_warnings(root, &text, &value));
            given.environment.supply(root, value);
            given.texts[root as usize] = Some((origin.clone(), text));
        }
        Ok(given)
    }
}

impl MocksArguments {
    /// Reads the file, and returns the function that parses it for a machine.
    pub(super) fn read(
        &self,
    ) -> Result<impl Fn(&Machine) -> Result<Mocks, Diagnostic> + Sync, Diagnostic> {
        let read_document = |source: &TextSource| {
            let text = data::convert_to_json(&source.name(), &source.read(limits::FILE_BYTES)?)?;
            data::parse(&source.name(), &text)
        };
        let document = self.mocks.as_ref().map(read_document).transpose()?;
        Ok(move |machine: &Machine| match &document {
            Some(document) => Mocks::parse(document, self.case.as_deref(), machine),
            None => Ok(Mocks::default()),
        })
    }
}

impl Session {
    pub(super) fn new(options: Options) -> Self {
        let progress = Progress::default();
        let out = Printer::new(io::stdout(), options.color, &progress);
        let err = Printer::new(io::stderr(), options.color, &progress);
        Self { options, out, err, progress, sandbox: Sandbox::default(), read_notes: Vec::new() }
    }

    pub(super) fn get_settings(&self) -> Settings {
        let Options { set, root, .. } = &self.options;
        Settings { values: set.clone(), root: root.clone(), ..Settings::default() }
    }

    pub(super) fn create_sources(&self, origin: &TextSource) -> Sources {
        let machine = self.options.machine.clone();
        Sources { origin: origin.clone(), settings: self.get_settings(), machine }
    }

    /// Like [`Self::load`], for a project that lives until the process exits.
    pub(super) fn load_static_project(
        &mut self,
        definition: &TextSource,
        other: Option<&TextSource>,
    ) -> Result<&'static Project, CliError> {
        Ok(keep_until_exit(self.load(definition, other)?))
    }

    /// `other` is the command's second argument, in case the two were swapped.
    pub(super) fn load(
        &mut self,
        definition: &TextSource,
        other: Option<&TextSource>,
    ) -> Result<Project, CliError> {
        let documents = [
            Some(definition),
            other,
            self.options.variables.as_ref(),
            self.options.context.as_ref(),
        ];
        if documents.iter().filter(|origin| **origin == Some(&TextSource::Stdin)).count() > 1 {
            return Err(CliError::usage(
                "only one argument can be `-`, since stdin is read once",
                "give the others as files",
            ));
        }
        let fetched = parse_arn(definition)?.map(|arn| self.fetch_definition(&arn)).transpose()?;
        let saved = SavedDefinitions::default().load_definition(definition)?;
        let origin = fetched.as_ref().or(saved.as_deref()).unwrap_or(definition);
        let project = match Project::load(self.create_sources(origin)) {
            Ok(project) => project,
            Err(problem) => {
                return Err(self
                    .detect_swapped_arguments(definition, other)
                    .unwrap_or_else(|| problem.into()));
            }
        };
        self.print_skipped(&project)?;
        Ok(project)
    }

    /// Prints a warning for each definition of `project` that could not be loaded.
    pub(super) fn print_skipped(&mut self, project: &Project) -> io::Result<()> {
        for skipped in &project.skipped {
            self.err.print_diagnostic(Level::WARNING.with_name("skipped"), skipped)?;
        }
        Ok(())
    }

    /// Returns an error if `second` is a definition and `first` is only data.
    fn detect_swapped_arguments(
        &self,
        first: &TextSource,
        second: Option<&TextSource>,
    ) -> Option<CliError> {
        let second = second.filter(|second| **second != TextSource::Stdin)?;
        let text = first.read(limits::FILE_BYTES).ok()?;
        let mut values =
            serde_json::Deserializer::from_str(&text).into_iter::<serde::de::IgnoredAny>();
        if text.contains("\"StartAt\"") || !values.all(|value| value.is_ok()) {
            return None;
        }
        Project::load(self.create_sources(second)).ok()?;
        let problem =
            format!("the arguments seem to be swapped: {} is the definition", second.name());
        Some(CliError::usage(problem, "give the definition first"))
    }

    /// `None` unless `history` is an ARN or has saved children: with files alone, sfnwhy makes no call
    /// to AWS.
    pub(super) fn create_child_loader(
        &self,
        history: &TextSource,
        save_directory: Option<&Path>,
    ) -> Option<ChildLoader> {
        let sources = [HistorySource::parse(history).ok()?];
        let aws = AwsCli::new(self.options.profile.clone());
        ChildLoader::new(&sources, &aws, save_directory, self.options.create_environment())
    }

    pub(super) fn fetch_definition(&self, arn: &Arn) -> Result<TextSource, Diagnostic> {
        self.progress.yield_terminal("fetching the definition with the AWS CLI");
        let definition = AwsCli::new(self.options.profile.clone()).fetch_definition(arn)?;
        self.progress.show("working");
        Ok(definition)
    }

    pub(super) fn load_mocks(
        &self,
        arguments: &MocksArguments,
        machine: &Machine,
    ) -> Result<Mocks, Diagnostic> {
        arguments.read()?(machine)
    }

    /// The options that another command needs to load the same machine.
    pub(super) fn format_repeated_options(&self, machine: Option<&str>) -> String {
        let mut words = String::new();
        if let Some(machine) = machine {
            words += &format!(" --machine {}", quote_shell_word(machine));
        }
        for (name, value) in &self.options.set {
            words += &format!(" --set {}", quote_shell_word(&format!("{name}={value}")));
        }
        if let Some(root) = &self.options.root {
            words += &format!(" --root {}", quote_path(root));
        }
        words + &self.format_profile_option()
    }

    /// ` --profile NAME`, or an empty string.
    pub(super) fn format_profile_option(&self) -> String {
        self.options
            .profile
            .as_deref()
            .map_or_default(|name| format!(" --profile {}", quote_shell_word(name)))
    }

    pub(super) fn select_state(&self, project: &Project) -> Result<Selected, CliError> {
        Ok(project.select_runnable(&project.select_one(self.options.state.as_deref())?)?)
    }

    pub(super) fn select_all_states(&self, project: &Project) -> Result<Vec<Selected>, CliError> {
        let all = project.select(self.options.state.as_deref())?;
        Ok(all.iter().map(|state| project.select_runnable(state)).collect::<Result<_, _>>()?)
    }

    /// A reader of `sources`. `execution` is the value of `--execution`.
    pub(super) fn create_history_reader(
        &self,
        sources: &[TextSource],
        arguments: &SelectionArguments,
        execution: Option<&str>,
        definitions: &Definitions<'_>,
    ) -> Result<HistoryReader, Diagnostic> {
        let environment = self.options.read_documents(None)?.environment;
        Ok(HistoryReader {
            sources: sources.iter().map(HistorySource::parse).collect::<Result<_, _>>()?,
            selection: arguments.resolve(environment.clock.instant(), execution),
            environment,
            aws: AwsCli::new(self.options.profile.clone()),
            save_directory: arguments.save.clone(),
            fetches_definitions: matches!(definitions, Definitions::Recorded(_)),
        })
    }

    /// Calls `read`, which uses `reader`, with a display of its progress, and prints its notes.
    pub(super) fn read_with_progress<T>(
        &mut self,
        reader: &HistoryReader,
        read: impl FnOnce(&ReadProgress) -> Result<T, Diagnostic>,
    ) -> Result<T, CliError> {
        match reader.sources.iter().any(HistorySource::is_remote) {
            true => self.progress.yield_terminal("fetching with the AWS CLI"),
            false => self.progress.show("reading the executions"),
        }
        let progress = &ReadProgress::default();
        let result = self.progress.show_counts(progress, || read(progress));
        self.read_notes = progress.get_notes().iter().map(note).collect();
        self.err.print_annotations(&self.read_notes, 0)?;
        self.progress.show("working");
        Ok(result?)
    }
}
