//! The command line without a command: the debugger or, without a terminal, the matching command.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;

use super::arguments::{
    DebuggerArguments, MocksArguments, ReplayArguments, ReportFormat, RunArguments,
};
use super::output::should_use_colour;
use super::reopen::ExecutionSources;
use super::selection::SelectionArguments;
use super::summary::describe_unfetched_children;
use super::{CliError, CommandResult, Session, Status, explain, replay, route};
use crate::definition::Machine;
use crate::execution::convert_local_file;

use crate::source::{Diagnostic, TextSource, data};
use crate::tui::{Batch, ExecutionAccess, Exited, Launch, Opening, RescuedEdit, Setup};
use crate::workspace::Project;
use crate::workspace::children::ChildLoader;
use crate::workspace::document::Document;
use crate::workspace::history::HistorySource;
use crate::workspace::json_lines;
use crate::workspace::router::may_read_array;
use crate::workspace::summary::{BatchJob, BatchResult, Definitions, load_recorded_project};
use crate::{limits, tui};

pub(super) fn run(session: &mut Session, mut arguments: DebuggerArguments) -> CommandResult {
    let definition = arguments.definition.take().ok_or_else(CliError::missing_definition)?;
    let source = HistorySource::parse(&definition)?;
    let has_input = arguments.input.is_some() || arguments.inputs.is_some();
    let is_history = source.is_remote() || (source.has_definitions() && !has_input);
    if arguments.history.is_none() && is_history {
        arguments.history = Some(definition.clone());
    }
    let has_selection =
        arguments.execution.is_some() || arguments.selection != SelectionArguments::default();
    if has_selection && arguments.history.is_none() {
        return Err(CliError::usage(
            "there are no executions to select",
            "give --history, or a state machine's ARN",
        ));
    }
    arguments.run |= arguments.mocks.mocks.is_some();
    session.progress.show("loading");
    if io::stdout().is_terminal() && !session.options.json {
        return open(session, &definition, &arguments);
    }
    let DebuggerArguments { input, mocks, history, selection, execution, inputs, .. } = arguments;
    let format = ReportFormat::Text;
    if arguments.run {
        let project = load_given_project(session, &definition, history.as_ref(), input.as_ref())?;
        return super::run::run_project(
            session,
            project.as_ref(),
            &RunArguments {
                definition,
                input,
                mocks,
                history,
                selection,
                execution,
                all: false,
                patch: false,
                format,
            },
        );
    }
    if history.is_some() {
        return replay::run(
            session,
            &ReplayArguments {
                sources: Vec::from_iter(history.filter(|history| *history != definition)),
                definition,
                summary: false,
                selection,
                execution,
                all: false,
                cases: None,
                format,
            },
        );
    }
    match (input, inputs) {
        (Some(input), _) => explain::run(session, &definition, &input, false),
        (_, Some(inputs)) => route::run(session, &definition, &inputs, false),
        _ => {
            session.load_static_project(&definition, None)?;
            let help = "give one after the definition: a file, JSON text, or - for stdin";
            Err(CliError::usage("there is no INPUT to explain", help))
        }
    }
}

/// Returns `None` if `definition` is also the `history`, and has a definition for each execution.
/// `data` is the command's second argument.
fn load_given_project(
    session: &mut Session,
    definition: &TextSource,
    history: Option<&TextSource>,
    data: Option<&TextSource>,
) -> Result<Option<Project>, CliError> {
    let has_many_definitions = matches!(
        HistorySource::parse(definition)?,
        source @ (HistorySource::StateMachine(_) | HistorySource::Directory(_)) if source.has_definitions()
    );
    let is_recorded = has_many_definitions && history == Some(definition);
    (!is_recorded).then(|| session.load(definition, data)).transpose()
}

fn open(
    session: &mut Session,
    definition: &TextSource,
    arguments: &DebuggerArguments,
) -> CommandResult {
    let data =
        arguments.input.as_ref().or(arguments.history.as_ref()).or(arguments.inputs.as_ref());
    let project = load_given_project(session, definition, arguments.history.as_ref(), data)?;
    let is_recorded = project.is_none();
    let options = &session.options;
    let others = [
        Some(definition),
        options.variables.as_ref(),
        options.context.as_ref(),
        arguments.mocks.mocks.as_ref(),
    ];
    let mut input = arguments.input.clone();
    if data.is_none() && !io::stdin().is_terminal() && !others.contains(&Some(&TextSource::Stdin)) {
        let piped = TextSource::Stdin.read(limits::FILE_BYTES)?;
        input = (!piped.trim().is_empty()).then_some(TextSource::Argument(piped));
    }
    let supplied = options.read_documents(input.as_ref())?;
    let (project, opening) = match (project, &arguments.history) {
        (Some(project), None) => {
            let opening = create_opening(session, &project, arguments)?;
            (project, opening)
        }
        (project, _) => read_executions(session, project, arguments)?,
    };
    let (machine, arn) = match &opening {
        Opening::Execution(setup, _) => {
            (Some(&setup.machine), setup.recording().and_then(|recording| recording.arn()))
        }
        Opening::Overview(batch) => (Some(&batch.machine), None),
        Opening::State(_) | Opening::Inputs(..) => (None, None),
    };
    let is_single = matches!(opening, Opening::Execution(..));
    // A selection may have left one execution of several, which the command must then name.
    let selected_arn = arn.filter(|_| is_recorded || arguments.selection != Default::default());
    let reopen_command = machine.and_then(|machine| {
        session.format_reopen_command(&ExecutionSources {
            definition,
            machine: project.get_label(machine),
            input: arguments.input.as_ref(),
            mocks: &arguments.mocks,
            history: arguments.history.as_ref(),
            execution: arguments.execution.as_deref().filter(|_| is_single).or(selected_arn),
            arn,
            is_run: arguments.run && is_single,
        })
    });
    let mocks_file = machine.and_then(|machine| load_mocks_file(&arguments.mocks, machine));
    let child_loader = arguments.history.as_ref().and_then(|history| {
        session.create_child_loader(history, arguments.selection.save.as_deref())
    });
    let access = ExecutionAccess {
        child_loader: child_loader.map(ChildLoader::into_background),
        profile_option: session.format_profile_option(),
        reopen_command,
    };
    let launch = Launch {
        supplied,
        project,
        cases: arguments.cases.clone(),
        mocks_file: mocks_file.unwrap_or_else(Document::blank),
        opening,
        mouse: !arguments.no_mouse,
        colour: should_use_colour(session.options.color, true),
    };
    session.progress.hide();
    session.err.raw().flush()?;
    match tui::run(launch, access) {
        Ok(Exited::ByUser) => Ok(Status::Success),
        Ok(Exited::ByForce { rescued }) => {
            for RescuedEdit { name, text, path } in rescued {
                match path {
                    Ok(path) => session
                        .err
                        .print_text(format!("The unsaved {name} is in {}", path.display()))?,
                    Err(error) => {
                        session.err.print_text(format!(
                            "Cannot write the unsaved {name} to a file: {error}. Its text:"
                        ))?;
                        text.lines()
                            .try_for_each(|line| session.err.print_text(line.replace('\t', " ")))?;
                    }
                }
            }
            Ok(Status::Inconclusive)
        }
        Err(error) => Err(Diagnostic::new(format!("cannot use the terminal: {error}")).into()),
    }
}

/// Opens the only selected execution of `--history`, or else the overview. Without `project`, each
/// execution is judged by the definition that it ran.
fn read_executions(
    session: &mut Session,
    project: Option<Project>,
    arguments: &DebuggerArguments,
) -> Result<(Project, Opening), CliError> {
    let state = session.options.state.clone();
    if let Some(project) = &project {
        project.check_any_state(state.as_deref())?;
    }
    let (sources, name) = (arguments.history.as_slice(), arguments.execution.as_deref());
    let definitions = &Definitions::new(project.as_ref());
    let reader =
        &session.create_history_reader(sources, &arguments.selection, name, definitions)?;
    let result = session.read_with_progress(reader, |progress| {
        BatchJob { reader, definitions, progress, returns_single: true }.summarize()
    })?;
    let (entry, timeline, report) = match result {
        BatchResult::Single { execution, .. } => (execution.0, execution.1, None),
        BatchResult::Many(report) => match report.entries.last() {
            Some(newest) => {
                (newest.clone(), newest.locator.load(&reader.environment)?, Some(report))
            }
            None => return Err(Diagnostic::new("the selection matches no execution").into()),
        },
    };
    let has_given_definition = project.is_some();
    let project = project.map_or_else(|| load_recorded_project(&entry), Ok)?;
    let timelines = Arc::from([timeline]);
    let machine = Arc::clone(project.select_recorded_machine(&timelines)?);
    let (mocks, is_run) = (session.load_mocks(&arguments.mocks, &machine)?, arguments.run);
    let Some(mut report) = report else {
        project.check_name(state.as_deref())?;
        let setup = Setup { machine, recorded: Some((timelines, 0)), mocks, is_run, start: None };
        return Ok((project, Opening::Execution(Arc::new(setup), state)));
    };
    if let Some(state) = &state {
        report.aggregate.retain_state(state);
    }
    let mut notes = describe_unfetched_children(&report.unfetched_children, false);
    notes.append(&mut session.read_notes);
    let batch = Batch { report, notes, machine, mocks, has_given_definition, is_run, state };
    Ok((project, Opening::Overview(Box::new(batch))))
}

/// Opens a run, a state, or a file of inputs.
fn create_opening(
    session: &Session,
    project: &Project,
    arguments: &DebuggerArguments,
) -> Result<Opening, CliError> {
    let state = session.options.state.as_deref();
    if arguments.run {
        project.check_name(state)?;
        let machine = Arc::clone(project.select_whole_machine(state)?);
        let mocks = session.load_mocks(&arguments.mocks, &machine)?;
        let setup = Setup { machine, recorded: None, mocks, is_run: true, start: None };
        return Ok(Opening::Execution(Arc::new(setup), state.map(str::to_owned)));
    }
    let selected = match &project.select(state)?[..] {
        [only] => Some(project.select_runnable(only)?),
        _ => None,
    };
    let Some(inputs) = &arguments.inputs else { return Ok(Opening::State(selected)) };
    let text = inputs.read(limits::RECORD_BYTES)?;
    let may_be_one_input =
        selected.as_ref().is_none_or(|selected| may_read_array(&selected.choice));
    let text = json_lines::convert(&inputs.name(), text, may_be_one_input)?;
    json_lines::check_record_count(&inputs.name(), &text)?;
    if text.trim().is_empty() {
        return Err(Diagnostic::new(format!("{} is empty", inputs.name())).into());
    }
    Ok(Opening::Inputs(selected, text))
}

/// The text that `w` saves the mocks into. It has no path if it is converted from YAML or from a
/// file of Step Functions Local, whose responses other test cases share.
fn load_mocks_file(arguments: &MocksArguments, machine: &Machine) -> Option<Document> {
    let source = arguments.mocks.as_ref().filter(|source| {
        matches!(source, TextSource::Argument(_))
            || source.path().is_some_and(|path| path.is_file())
    })?;
    let text = source.read(limits::FILE_BYTES).ok()?;
    let json = data::convert_to_json("", &text).ok()?;
    let json = convert_local_file(&json, arguments.case.as_deref(), machine).unwrap_or(json);
    Some(if json == text { Document::from_source(source, text) } else { Document::convert(&json) })
}
