//! `replay`.

use std::io;
use std::sync::Arc;

use serde::ser::{SerializeSeq, Serializer};

use super::arguments::{ReplayArguments, ReportFormat};
use super::replay_group::ReplayGroup;
use super::session::Session;
use super::summary::{ExecutionSelector, SummaryOptions, describe_unreadable, print_summary};
use super::{CliError, CommandResult, Status};
use crate::execution::Replayed;
use crate::explain::{Annotation, note, visit};
use crate::source::{Diagnostic, TextSource};
use crate::text::format_count;
use crate::workspace::cases;
use crate::workspace::history::HistorySource;
use crate::workspace::summary::{BatchJob, BatchResult, Definitions};

pub(super) fn run(session: &mut Session, arguments: &ReplayArguments) -> CommandResult {
    let (definition, sources) = split_arguments(arguments)?;
    let sources = &sources[..];
    let project = definition
        .map(|definition| session.load_static_project(definition, arguments.sources.first()))
        .transpose()?;
    if let Some(project) = project {
        project.check_any_state(session.options.state.as_deref())?;
    }
    let name = arguments.execution.as_deref();
    let definitions = &Definitions::new(project);
    let reader =
        &session.create_history_reader(sources, &arguments.selection, name, definitions)?;

    let format = arguments.format.resolve(&session.options);
    let lists_visits = arguments.all || arguments.cases.is_some() || format == ReportFormat::Json;
    let (executions, unreadable, excluded_count) = if lists_visits && !arguments.summary {
        let executions = session.read_with_progress(reader, |progress| {
            reader.map(progress, || (), |(), recording| recording.timeline)
        })?;
        (executions.outputs, executions.unreadable, executions.excluded_count)
    } else {
        let returns_single = !arguments.summary;
        match session.read_with_progress(reader, |progress| {
            BatchJob { reader, definitions, progress, returns_single }.summarize()
        })? {
            BatchResult::Single { execution, excluded_count } => {
                (vec![*execution], Vec::new(), excluded_count)
            }
            BatchResult::Many(report) => {
                let is_complete = arguments.all;
                let options =
                    SummaryOptions { definition, sources, mocks: None, format, is_complete };
                return print_summary(session, &options, report);
            }
        }
    };
    if let Some(project) = project {
        project.check_name(session.options.state.as_deref())?;
    }
    if executions.is_empty() {
        return Err(Diagnostic::new("no execution matches the selection").into());
    }
    let entries = executions.iter().map(|(entry, _)| entry);
    let selector = &ExecutionSelector::new(sources, name, entries, excluded_count);
    let recorded_projects: Vec<_> = match definitions {
        Definitions::Given(_) => Vec::new(),
        Definitions::Recorded(projects) => executions
            .iter()
            .map(|(entry, _)| projects.load_project(entry))
            .collect::<Result<_, _>>()?,
    };
    let mut groups = Vec::new();
    let projects = project.into_iter().cycle().chain(recorded_projects.iter().map(Arc::as_ref));
    let mut executions = executions.into_iter().zip(projects).peekable();
    while let Some(&(_, project)) = executions.peek() {
        let members =
            std::iter::from_fn(|| executions.next_if(|(_, other)| std::ptr::eq(*other, project)));
        let (entries, timelines) = members.map(|(execution, _)| execution).unzip();
        groups.push(ReplayGroup::new(session, project, definition, selector, entries, timelines)?);
    }
    print_visits(session, arguments, &groups, describe_unreadable(&unreadable, true))?;
    let get_status = |visit: &Replayed| {
        if visit.agrees == Some(false) { Status::Failure } else { visit.outcome.into() }
    };
    let statuses = groups.iter().flat_map(|group| &group.replay.visits).map(get_status);
    let unreadable_status = (!unreadable.is_empty()).then_some(Status::Inconclusive);
    Ok(statuses.chain(unreadable_status).max().unwrap_or(Status::Success))
}

/// Separates the definition, if there is one, from the history sources.
fn split_arguments(
    ReplayArguments { definition: first, sources, .. }: &ReplayArguments,
) -> Result<(Option<&TextSource>, Vec<TextSource>), CliError> {
    let all = Vec::from_iter([first].into_iter().chain(sources).cloned());
    let kinds: Vec<_> = all.iter().map(HistorySource::parse).collect::<Result<_, _>>()?;
    match &kinds[..] {
        [only @ (HistorySource::Execution(_) | HistorySource::Text(_))]
            if only.has_definitions() =>
        {
            Ok((Some(first), all))
        }
        [HistorySource::Text(_)] => Err(CliError::usage(
            "there is no HISTORY to replay",
            "give a history after the definition, or an execution's ARN alone",
        )),
        _ if sources.is_empty() || kinds.iter().all(HistorySource::has_definitions) => {
            Ok((None, all))
        }
        _ => Ok((Some(first), sources.clone())),
    }
}

fn print_visits(
    session: &mut Session,
    arguments: &ReplayArguments,
    groups: &[ReplayGroup<'_>],
    mut notes: Vec<Annotation>,
) -> Result<(), CliError> {
    for group in groups {
        notes.extend(visit::describe_gaps(&group.replay.executions));
        notes.extend(group.describe_drift(session));
    }
    let format = arguments.format.resolve(&session.options);
    if let Some(path) = &arguments.cases {
        let mut all_cases = Vec::new();
        for group in groups {
            all_cases.extend(group.list_cases(&mut session.sandbox));
        }
        if path == "-" {
            all_cases.iter().try_for_each(|case| session.out.print_json(case))?;
            return Ok(session.err.print_annotations(&notes, 0)?);
        }
        let count = format_count(cases::append(path, all_cases.into_iter())?, "case");
        notes.push(note(format!("added {count} to {}", path.display())));
    }
    let Session { out, err, sandbox, .. } = session;
    if format == ReportFormat::Json {
        let mut serializer = out.create_json_serializer();
        let mut array = serializer.serialize_seq(None).map_err(io::Error::from)?;
        for group in groups {
            group.serialize_visits(sandbox, &mut array)?;
        }
        array.end().map_err(io::Error::from)?;
        drop(serializer);
        out.print_text("")?;
        return Ok(err.print_annotations(&notes, 0)?);
    }
    let save_directory = arguments.selection.save.as_deref();
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            session.out.print_text("")?;
        }
        match format {
            ReportFormat::Markdown => {
                let notes = [&session.read_notes[..], &notes].concat();
                group.print_markdown(session, &notes, save_directory)?
            }
            _ => group.print_text(session, arguments.all, save_directory)?,
        }
    }
    if format == ReportFormat::Text {
        session.out.print_annotations(&notes, 0)?;
    }
    Ok(())
}
