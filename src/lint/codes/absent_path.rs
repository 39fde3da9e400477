use super::prelude::*;
use crate::analysis::Blame;
use crate::analysis::diagnosis::{DiagnosedRead, IneffectiveAssign, Source, find_error_path};
use crate::analysis::fix::{is_output_read_whole, list_optional_reads};
use crate::definition::{Field, Machine, PathEdge};
use crate::lint::AbsenceCause;
use crate::lint::context::AbsentRead;
use crate::source::{FieldChange, FieldEdit};
use crate::value::{json_path, keys};

pub const LINT: Lint = Lint {
    code: Code::warning("absent-path"),
    summary: "A path is always absent on a route, whatever the input",
    example: "`$.status` straight after `lambda:invoke`",
    remedy: "Correct the path, or the field that drops it",
    checks: &[Check::Machine(check_reads)],
};

fn check_reads(context: &Context<'_>, report: &mut Report<'_>) {
    for read in context.absent_reads.iter().filter(|read| read.absence.run.is_ok()) {
        let is_shared = read.absence.is_shared;
        match &read.absence.blame {
            Blame::Caller(_) => {}
            Blame::Unassigned(_)
                if let Some(diagnosed) = &read.diagnosis
                    && let Source::Unassigned(Some((_, IneffectiveAssign::SameState))) =
                        diagnosed.diagnosis.source =>
            {
                let cause = AbsenceCause {
                    state: read.absence.state,
                    read: Box::new(diagnosed.clone()),
                    is_shared,
                };
                read.report(context.machine, None, "read it in a later state".into(), report)
                    .cause = Some(cause);
            }
            Blame::Unassigned(_) => {
                let help = "assign it a first value at the start".into();
                read.report(
                    context.machine,
                    Some("No state on this route assigns it"),
                    help,
                    report,
                );
            }
            Blame::State(edge) => {
                let name = &context.machine[edge.state].name;
                let help = format!("check the path's spelling, and what {name} passes on");
                let cause =
                    |read| AbsenceCause { state: edge.state, read: Box::new(read), is_shared };
                let finding = read.report(context.machine, None, help, report);
                finding.cause = read.diagnosis.clone().map(cause);
                finding.propose_fix(propose_result_path(context.machine, read, *edge));
            }
        }
    }
}

/// Proposes a `ResultPath` for a catcher that has none and leads straight to `read`, unless a state
/// reads the error output at its current path, or tests a path that the input may supply.
fn propose_result_path(
    machine: &Machine,
    read: &AbsentRead<'_>,
    edge: PathEdge,
) -> Option<FieldEdit> {
    let (state, transition) =
        (&machine[edge.state], edge.transition.filter(|_| edge.is_catcher())?);
    let (flow, reader) = (state.flow_of(transition), read.absence.state);
    let is_applicable = flow.language == Language::JsonPath
        && flow.span_of(Field::ResultPath).is_none()
        && state.edge(transition)?.target == Some(reader)
        && !machine[reader].is_choice()
        && ["Error", "Cause"]
            .iter()
            .all(|key| !is_output_read_whole(machine, state, transition, &keys(key)));
    let DiagnosedRead { diagnosis, origin, .. } =
        read.diagnosis.as_ref().filter(|_| is_applicable)?;
    let input = read.absence.run.as_ref().ok()?.timeline.steps[origin.step?].input.data()?;
    // A lost value was in the input, which any `ResultPath` keeps.
    let is_lost = matches!(diagnosis.source, Source::Lost { .. });
    let path = match is_lost {
        true => keys("error"),
        false => {
            find_error_path(machine, &machine[reader], &input, &read.absence.read.address)?.to_vec()
        }
    };
    let optional_reads = list_optional_reads(machine, state, transition, reader, None);
    let preserves_choices =
        optional_reads.iter().all(|read| !is_lost && read.steps.starts_with(&path));
    let result_path =
        (preserves_choices && input.find(&path).is_none()).then(|| json_path(&path))?;
    let change = FieldChange::Set { key: "ResultPath".into(), value: result_path.into() };
    Some(FieldEdit { container: flow.span, change })
}
