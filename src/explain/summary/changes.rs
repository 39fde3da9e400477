//! Renders reruns grouped by their first divergence.

use super::groups::{describe_population, format_heading};
use super::layout::{GroupBlock, SummaryPage};
use crate::analysis::summary::{RerunChange, RerunSummary, UnknownCause};
use crate::explain::run::{describe_call_mismatch, describe_transition};
use crate::explain::text::annotation::note;
use crate::explain::text::line::Emphasis;
use crate::text::format_count;

/// `format_command` returns the command that opens the rerun of an execution.
pub fn create_rerun_page<L: AsRef<str>>(
    summary: &RerunSummary<L>,
    format_command: &dyn Fn(&L) -> Option<String>,
) -> SummaryPage {
    let population = &summary.population;
    let changes = summary.changes.iter().map(|group| {
        let (label, headline) = ((Emphasis::Bad, "Changed"), describe_change(&group.key));
        let mut block = GroupBlock::new(label, headline, group, population, format_command);
        block.add_values(group);
        block
    });
    let unknowns = summary.unknowns.iter().map(|group| {
        let headline = format!("Unknown: {}", describe_unknown(&group.key));
        GroupBlock::new(
            (Emphasis::Doubtful, "Unknown"),
            headline,
            group,
            population,
            format_command,
        )
    });
    let counts = [
        (Emphasis::Good, summary.same_count, "same"),
        (Emphasis::Bad, summary.count_changed(), "changed"),
        (Emphasis::Doubtful, summary.count_unknown(), "unknown"),
    ];
    let counts = counts.map(|(emphasis, count, label)| {
        (if count == 0 { Emphasis::Plain } else { emphasis }, format!("{count} {label}"))
    });
    let outputs = summary.changed_output_counts.iter().map(|(state, count)| {
        note(format!("in {count} of the same, {state} is the first to pass on other data"))
    });
    SummaryPage {
        title: format!("Reruns of {}", format_count(population.count_executions(), "execution")),
        heading: format_heading(format!("Reran {}", describe_population(population)), counts),
        groups: changes.chain(unknowns).collect(),
        choices: Vec::new(),
        new_value_count: 0,
        default_values: Vec::new(),
        notes: outputs.collect(),
    }
}

/// As in `At Route, before: → Standard; now: → Vip`.
pub(super) fn describe_change(RerunChange { state, old, new }: &RerunChange) -> String {
    let [old, new] = [old, new].map(describe_transition);
    format!("At {}, before: {old}; now: {new}", state.as_deref().unwrap_or("the start"))
}

pub(super) fn describe_unknown(cause: &UnknownCause) -> String {
    match cause {
        UnknownCause::MissingResult(state, mismatch) => {
            let reason = describe_call_mismatch(mismatch.as_ref());
            format!("{state} has no recorded result{reason}; --mocks can supply one")
        }
        UnknownCause::Undecided(Some(state)) => format!("the rerun is undecided at {state}"),
        UnknownCause::Undecided(None) => "the rerun is undecided at its start".to_owned(),
        UnknownCause::MissingEvents => "the history lacks some events".to_owned(),
        UnknownCause::MissingInput => "the history lacks the execution's input".to_owned(),
        UnknownCause::Unfinished => {
            "the history is unfinished; --status can select finished executions".to_owned()
        }
        UnknownCause::MapRun(state) => {
            format!(
                "no recorded step differs, but the history lacks the child executions of {state}"
            )
        }
    }
}
