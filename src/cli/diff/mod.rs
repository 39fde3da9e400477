//! `diff`: whole machines, and their Choice states on their own.

mod choices;
mod machines;
mod verdict;

use std::sync::Arc;

use serde_json::json;

use self::choices::compare_choices;
use self::machines::{MachineReport, compare_projects};
use self::verdict::describe_status;
use super::arguments::ReportFormat;
use super::session::Session;
use super::{CliError, CommandResult, Status};
use crate::analysis::{bind_placeholders, find_formula_difference};
use crate::definition::Machine;
use crate::execution::{Arn, ArnKind};
use crate::explain::line::Emphasis;
use crate::explain::markdown::format_code_block;
use crate::explain::{Annotation, format_annotations, help, note};
use crate::source::{Extent, TextSource};
use crate::text::format_list;

use crate::workspace::revision::RevisionPath;
use crate::workspace::{Project, Sources};

pub(super) fn run(
    session: &mut Session,
    sources: [&TextSource; 2],
    format: ReportFormat,
) -> CommandResult {
    let [old_source, new_source] = sources;
    let mut old =
        load_version(session, old_source, new_source.path().is_none().then_some(new_source))?;
    let mut new = load_version(session, new_source, None)?;
    let mut notes = Vec::from_iter(inherit_types(&mut old, &new).or(inherit_types(&mut new, &old)));
    match sources.map(is_arn) {
        [true, false] => notes.extend(bind_project(&mut new, &old)),
        [false, true] => notes.extend(bind_project(&mut old, &new)),
        _ => {}
    }
    let projects = [&old, &new];
    let mut machines = projects.iter().flat_map(|project| &project.machines);
    let is_whole = session.options.state.is_none()
        && machines.all(|machine| machine.extent == Extent::Machine);
    let machines = is_whole.then(|| compare_projects(session, projects)).transpose()?;
    let is_proved = machines.as_ref().is_some_and(|report| report.get_status() == Status::Success);
    let mut choices = compare_choices(session, projects, is_whole, is_proved)?;
    let mut status = match &machines {
        Some(_) if is_proved => Status::Success,
        Some(machines) => machines.get_status().max(choices.get_status()),
        None => choices.get_status(),
    };
    let shows_choices = machines.is_none() || choices.get_status() != Status::Success;
    // A deployed definition stands for one deployment only.
    if !sources.into_iter().any(is_arn)
        && let Some(annotations) = describe_formula_difference(projects)
    {
        notes.extend(annotations);
        choices.withdraw_proofs();
        status = status.max(Status::Inconclusive);
    }
    let format = format.resolve(&session.options);
    if format == ReportFormat::Json {
        let mut answer = choices.to_json(status, &mut session.sandbox);
        MachineReport::extend_json(machines.as_ref(), &mut answer);
        answer["notes"] = json!(notes);
        session.out.print_json(&answer)?;
        return Ok(status);
    }
    let sandbox = &mut session.sandbox;
    let mut sections = machines.map_or_default(|machines| machines.list_sections(sandbox));
    if shows_choices {
        sections.push(("Choice states on their own", choices.format_lines(&new, sandbox)));
    }
    sections.push(("Notes", format_annotations(&notes, 0)));
    sections.retain(|(_, lines)| !lines.is_empty());
    let (emphasis, word) = describe_status(status);
    if format == ReportFormat::Markdown {
        session.out.print_text(format!("## Routes: {word}"))?;
        for (heading, lines) in sections {
            let section = format!("\n### {heading}\n\n{}", format_code_block("text", &lines));
            section.lines().try_for_each(|line| session.out.print_text(line))?;
        }
    } else if is_whole {
        session.out.print_line(&[(Emphasis::Strong, "Routes: "), (emphasis, word)])?;
        session.out.print_paragraphs(sections.iter().map(|(_, lines)| lines))?;
    } else {
        sections.iter().try_for_each(|(_, lines)| session.out.print_lines(lines, 0))?;
    }
    Ok(status)
}

fn describe_formula_difference(projects: [&Project; 2]) -> Option<[Annotation; 2]> {
    let [old, new] = projects;
    let (version, span) = old.machines.iter().find_map(|earlier| {
        find_formula_difference([earlier, find_paired_machine(earlier, old.machines.len(), new)?])
    })?;
    let location = projects[version].files.locate(span);
    Some([
        note(format!(
            "the value at {location} depends on the deployment, so the versions may differ in \
             one that was not compared"
        )),
        help("compare each deployment, with --set NAME=VALUE for the parameters that select it"),
    ])
}

/// Finds the other version of `machine`, which is one of `machine_count`. If each version has only
/// one machine, their names may differ.
fn find_paired_machine<'p>(
    machine: &Machine,
    machine_count: usize,
    other: &'p Project,
) -> Option<&'p Machine> {
    match &other.machines[..] {
        [only] if machine_count == 1 => Some(only),
        _ => other.find_counterpart(machine).map(Arc::as_ref),
    }
}

fn is_arn(source: &TextSource) -> bool {
    source.path().is_some_and(|path| !path.exists()) && source.name().starts_with("arn:")
}

fn load_version(
    session: &mut Session,
    source: &TextSource,
    other: Option<&TextSource>,
) -> Result<Project, CliError> {
    let arn = Arn::parse(&source.name()).filter(|arn| arn.kind() == ArnKind::StateMachine);
    if let Some(arn) = arn.filter(|_| is_arn(source)) {
        let fetched = session.fetch_definition(&arn)?;
        // The deployed name need not be the template's, so `--machine` does not apply.
        return Ok(Project::load(Sources { machine: None, ..session.create_sources(&fetched) })?);
    }
    match RevisionPath::parse(source).filter(|_| !is_arn(source)) {
        Some(path) => {
            let project = path.load(session.create_sources(source))?;
            session.print_skipped(&project)?;
            Ok(project)
        }
        None => session.load(source, other),
    }
}

/// Gives the placeholders of `template` the values that `deployed` has. Returns notes that name them.
fn bind_project(template: &mut Project, deployed: &Project) -> Vec<Annotation> {
    let ([machine], [deployed]) = (&mut template.machines[..], &deployed.machines[..]) else {
        return Vec::new();
    };
    let (bound_machine, bindings) = bind_placeholders(machine, deployed);
    *machine = bound_machine.into();
    let groups = [
        (bindings.bound, "are assumed to keep their deployed values"),
        (bindings.conflicting, "are compared at their defaults; --set gives a deployment's values"),
        (bindings.inconsistent, "are unknown, since no one value gives the deployed definition"),
    ];
    (groups.iter().filter(|(names, _)| !names.is_empty()))
        .map(|(names, claim)| note(format!("these placeholders {claim}: {}", format_list(names))))
        .collect()
}

/// Makes each machine of `project` whose type is unknown Express, if its counterpart in `other` is.
fn inherit_types(project: &mut Project, other: &Project) -> Option<Annotation> {
    let machine_count = project.machines.len();
    let mut annotation = None;
    for machine in project.machines.iter_mut().filter(|machine| machine.is_type_unknown) {
        let counterpart = find_paired_machine(machine, machine_count, other);
        if counterpart.is_some_and(|counterpart| counterpart.is_express) {
            Arc::make_mut(machine).is_express = true;
            annotation = Some(note(
                "one version declares no type, and is assumed to be EXPRESS like the other",
            ));
        }
    }
    annotation
}
