//! `cover`.

use std::sync::Arc;

use super::session::Session;
use super::{CommandResult, Status};
use crate::analysis;
use crate::analysis::diagnosis::{find_decision_assumptions, find_run_assumptions};
use crate::analysis::{Scenario, Uncovered, cover_from_start};
use crate::eval::Trace;
use crate::explain::model_violations::describe_witness_violations;
use crate::explain::{Report, note, solved};
use crate::lint::wording::{describe_dead_transition, describe_inconclusive};
use crate::source::TextSource;
use crate::workspace::Selected;
use crate::workspace::cases::Case;

/// Prints cases for each Choice state in isolation.
pub(super) fn cover_states(session: &mut Session, definition: &TextSource) -> CommandResult {
    let project = session.load_static_project(definition, None)?;
    let given = session.options.read_fixed_time_environment()?;
    let mut status = Status::Success;
    for Selected { machine, choice } in session.select_all_states(project)? {
        let coverage = analysis::cover(&choice, &given, &mut session.sandbox);
        let mut assumptions = Vec::new();
        for environment in coverage.environments {
            assumptions.extend(find_decision_assumptions(
                &choice,
                &environment,
                &mut session.sandbox,
            ));
            let trace =
                Trace::from_decision(Arc::clone(&choice), environment, &mut session.sandbox);
            if let Some(case) = Case::from_report(&Report::new(&trace), project.get_label(&machine))
            {
                session.out.print_json(&case)?;
            }
        }
        let mut notes =
            Vec::from_iter(solved::note_assumptions(assumptions).map(|annotation| {
                note(format!("some cases of {}: {}", choice.name, annotation.text))
            }));
        for (exit, inconclusive_reason) in coverage.missed {
            if inconclusive_reason.is_some() {
                status = Status::Inconclusive;
            }
            let reason = inconclusive_reason
                .as_ref()
                .map_or_else(|| "no input can take it".to_owned(), describe_inconclusive);
            notes.push(note(format!("{exit} of {} has no case: {reason}", choice.name)));
        }
        if coverage.boundaries_left > 0 {
            let left = coverage.boundaries_left;
            notes.push(note(format!(
                "the work budget ended with {left} boundaries of {} left",
                choice.name
            )));
        }
        session.err.print_annotations(&notes, 0)?;
    }
    Ok(status)
}

/// Prints cases that run whole executions.
pub(super) fn cover_executions(session: &mut Session, definition: &TextSource) -> CommandResult {
    if session.options.variables.is_some() {
        return Err(super::CliError::usage(
            "cover --from-start cannot use --variables",
            "remove it: the case of a whole execution starts with no variables",
        ));
    }
    let project = session.load_static_project(definition, None)?;
    let only = session.options.state.as_deref();
    project.check_name(only)?;
    let machine = project.select_whole_machine(only)?;
    let blank = Scenario::blank(&session.options.read_fixed_time_environment()?);
    let coverage = cover_from_start(machine, &blank, only, &mut session.sandbox);
    for (index, run) in coverage.runs.iter().enumerate() {
        let plan = &run.scenario.plan;
        let timeline = crate::execution::run(machine, plan, &mut session.sandbox);
        let mut case = Case::from_run(plan, &timeline, project.get_label(machine));
        let assumptions =
            find_run_assumptions(machine, &timeline, &mut session.sandbox).into_iter();
        let mut notes = Vec::from_iter(
            solved::note_assumptions(assumptions.map(|(_, assumption)| assumption))
                .into_iter()
                .chain(describe_witness_violations(machine, &timeline))
                .map(|annotation| note(format!("case {}: {}", index + 1, annotation.text))),
        );
        if let Some(state) = &run.crashed_state {
            case.expect.retain(|field, _| field == "branches");
            notes.push(note(format!(
                "case {} expects only its branches, because {state} fails on the generated data",
                index + 1
            )));
        }
        session.out.print_json(&case)?;
        session.err.print_annotations(&notes, 0)?;
    }
    let mut status = Status::Success;
    for (state, transition, uncovered) in &coverage.missed {
        let reason = match uncovered {
            Uncovered::Impossible(proof) => {
                describe_dead_transition(machine, *transition, proof.obstacle())
            }
            Uncovered::Unknown(inconclusive_reason) => {
                status = Status::Inconclusive;
                describe_inconclusive(inconclusive_reason)
            }
        };
        let state = &machine[*state];
        let annotation = note(format!(
            "{} of {} has no case: {reason}",
            solved::format_edge(state, *transition),
            state.name
        ));
        session.err.print_annotations(&[annotation], 0)?;
    }
    Ok(status)
}
