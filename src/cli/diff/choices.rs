//! The comparison of Choice states of the same name on the same input, as text and JSON.

use std::sync::Arc;

use serde_json::{Value, json};

use super::verdict::describe_status;
use crate::analysis::{Comparison, InconclusiveReason, diff_choices, list_field_differences};
use crate::cli::session::Session;
use crate::cli::{CliError, Status};
use crate::collections::{HashMap, IndexSet};
use crate::definition::Machine;
use crate::eval::{Environment, ExpressionExecutor, Trace};
use crate::explain::line::{Emphasis, Line};
use crate::explain::{Report, help, note, solved};
use crate::lint::wording::describe_inconclusive;
use crate::source::{Extent, UNNAMED_STATE};
use crate::text::format_list;
use crate::value::{PartialValue, Root};
use crate::workspace::{ChoiceState, Project, Selected};

/// One state in both versions.
struct ChoicePair {
    old: Selected,
    new: Selected,
    comparison: Comparison,
}

/// The Choice states of both versions.
#[derive(Default)]
pub(super) struct ChoiceReport {
    pairs: Vec<ChoicePair>,
    only_old: Vec<String>,
    only_new: Vec<String>,
    /// The other states that changed, unless the whole machines were compared.
    others_changed: Vec<String>,
}

impl ChoicePair {
    fn get_status(&self) -> Status {
        match self.comparison {
            Comparison::Same => Status::Success,
            Comparison::Different(_) => Status::Failure,
            Comparison::Unknown(_) => Status::Inconclusive,
        }
    }

    fn describe_unknown(&self) -> Option<String> {
        if let Comparison::Unknown(reason) = &self.comparison {
            Some(describe_inconclusive(reason))
        } else {
            None
        }
    }

    /// Evaluates the old and the new version on each example.
    fn trace_examples(&self, executor: &mut dyn ExpressionExecutor) -> Vec<[Trace; 2]> {
        let Comparison::Different(environments) = &self.comparison else { return Vec::new() };
        let mut traces = |environment: &Environment| {
            [&self.old, &self.new]
                .map(|side| Trace::new(Arc::clone(&side.choice), environment.clone(), executor))
        };
        environments.iter().map(&mut traces).collect()
    }
}

/// `is_whole` if the whole machines were compared too, and `is_proved` if they are equivalent.
pub(super) fn compare_choices(
    session: &mut Session,
    [old, new]: [&Project; 2],
    is_whole: bool,
    is_proved: bool,
) -> Result<ChoiceReport, CliError> {
    let selected = session.options.state.as_deref();
    let (before, mut after) = match (old.select(selected), new.select(selected)) {
        (Err(problem), Err(_)) if !is_whole => return Err(problem.into()),
        (before, after) => (before.unwrap_or_default(), after.unwrap_or_default()),
    };
    let base = session.options.read_fixed_time_environment()?;
    let is_single = before.len() == 1 && after.len() == 1;
    let is_same_machine = |earlier: &Machine, later: &Machine| {
        old.get_label(earlier).zip(new.get_label(later)).is_none_or(|(old, new)| old == new)
    };
    let mut report = ChoiceReport::default();
    let mut changed_states = HashMap::default();
    for earlier in before {
        let is_counterpart = |later: &ChoiceState| {
            let is_nameless = [&earlier, later]
                .iter()
                .any(|side| side.machine.extent != Extent::Machine && side.name() == UNNAMED_STATE);
            (is_single && is_nameless)
                || (is_same_machine(&earlier.machine, &later.machine)
                    && earlier.name() == later.name())
        };
        let Some(position) = after.iter().position(is_counterpart) else {
            report.only_old.push(earlier.name().to_owned());
            continue;
        };
        let old = old.select_runnable(&earlier)?;
        let new = new.select_runnable(&after.remove(position))?;
        let changed = changed_states
            .entry(new.machine.name.clone())
            .or_insert_with(|| list_changed_states(&old.machine, &new.machine));
        let is_unchanged = is_whole
            && !changed.contains(&new.choice.name)
            && old.choice.language == new.choice.language;
        let comparison = match is_proved || is_unchanged {
            true => Comparison::Same,
            false => diff_choices(&old.choice, &new.choice, &base, &mut session.sandbox),
        };
        report.pairs.push(ChoicePair { old, new, comparison });
    }
    report.only_new = after.iter().map(|later| later.name().to_owned()).collect();
    for earlier in old.machines.iter().filter(|_| !is_whole) {
        if let Some(later) = new.machines.iter().find(|later| is_same_machine(earlier, later)) {
            let is_other = |name: &String| {
                [earlier, later]
                    .iter()
                    .any(|machine| machine.state(name).is_some_and(|state| !state.is_choice()))
            };
            report
                .others_changed
                .extend(list_changed_states(earlier, later).into_iter().filter(is_other));
        }
    }
    Ok(report)
}

fn list_changed_states(old: &Machine, new: &Machine) -> IndexSet<String> {
    let differences = list_field_differences(old, new).into_iter();
    differences
        .filter(|difference| !difference.is_comment())
        .filter_map(|difference| difference.state)
        .collect()
}

fn list_documents(environment: &Environment) -> Vec<(&'static str, &PartialValue)> {
    let is_given = |root: &Root| match root {
        Root::Variables => environment.has_all_variables,
        Root::Context => !environment.context.is_empty_object(),
        _ => true,
    };
    Root::ALL
        .into_iter()
        .filter(is_given)
        .map(|root| (root.name(), environment.document(root)))
        .collect()
}

impl ChoiceReport {
    /// Withdraws each proof, since it covers only the deployment that was loaded.
    pub(super) fn withdraw_proofs(&mut self) {
        for pair in self.pairs.iter_mut().filter(|pair| pair.get_status() == Status::Success) {
            pair.comparison = Comparison::Unknown(InconclusiveReason::OtherDeployment);
        }
    }

    pub(super) fn get_status(&self) -> Status {
        let is_unpaired = !self.only_old.is_empty() || !self.only_new.is_empty();
        let statuses = self
            .pairs
            .iter()
            .map(ChoicePair::get_status)
            .chain(is_unpaired.then_some(Status::Failure));
        statuses.max().unwrap_or(Status::Success)
    }

    pub(super) fn to_json(&self, status: Status, executor: &mut dyn ExpressionExecutor) -> Value {
        let mut examples = Vec::new();
        let mut states = Vec::new();
        for pair in &self.pairs {
            let Selected { machine, choice } = &pair.new;
            let word = describe_status(pair.get_status()).1;
            states.push(json!({
                "state": choice.name,
                "machine": machine.name,
                "status": word,
                "reason": pair.describe_unknown(),
            }));
            for traces in pair.trace_examples(executor) {
                let [old, new] = traces.each_ref().map(|trace| Report::new(trace).to_json(None));
                let mut example =
                    json!({"state": choice.name, "input": null, "old": old, "new": new});
                for (name, document) in list_documents(&traces[0].environment) {
                    example[name] = document.to_value();
                }
                examples.push(example);
            }
        }
        json!({
            "status": describe_status(status).1,
            "examples": examples,
            "states": states,
            "only_old": self.only_old,
            "only_new": self.only_new,
            "not_compared": self.others_changed,
        })
    }

    fn format_summary(&self) -> String {
        let count = |status| self.pairs.iter().filter(|pair| pair.get_status() == status).count();
        let counts = [
            (count(Status::Failure), "different"),
            (count(Status::Inconclusive), "unknown"),
            (self.only_old.len(), "removed"),
            (self.only_new.len(), "added"),
            (count(Status::Success), "the same"),
        ];
        let parts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count} {word}"));
        format!("Choice states: {}", parts.collect::<Vec<_>>().join(", "))
    }

    pub(super) fn format_lines(
        &self,
        new: &Project,
        executor: &mut dyn ExpressionExecutor,
    ) -> Vec<Line> {
        let mut lines = vec![vec![(Emphasis::Strong, self.format_summary())]];
        for pair in self.pairs.iter().filter(|pair| pair.get_status() != Status::Success) {
            let Selected { machine, choice } = &pair.new;
            let (emphasis, word) = describe_status(pair.get_status());
            let reason =
                pair.describe_unknown().map(|reason| format!(" ({reason})")).unwrap_or_default();
            let machine = machine.name.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
            lines.push(Line::new());
            lines.push(vec![
                (Emphasis::Strong, format!("{}: ", choice.name)),
                (emphasis, word.to_owned()),
                (Emphasis::Plain, reason),
                (Emphasis::Faint, format!("  {machine}{}", new.files.locate(choice.span))),
            ]);
            for traces in pair.trace_examples(executor) {
                let documents = list_documents(&traces[0].environment).into_iter();
                let documents: Vec<String> =
                    documents.map(|(name, document)| format!("{name} {document}")).collect();
                lines.push(vec![(Emphasis::Plain, format!("  {}", documents.join(", ")))]);
                for (side, trace) in ["old", "new"].into_iter().zip(&traces) {
                    let label = vec![(Emphasis::Faint, format!("    {side}: "))];
                    lines.push([label, Report::new(trace).build_headline().into_line()].concat());
                }
                let assumptions = traces.iter().flat_map(|trace| trace.assumptions.iter().copied());
                lines.extend(
                    solved::note_assumptions(assumptions).map(|annotation| annotation.to_line(4)),
                );
            }
        }
        for (names, side) in [(&self.only_old, "old"), (&self.only_new, "new")] {
            for name in names {
                lines.push(vec![
                    (Emphasis::Strong, format!("{name}: ")),
                    (Emphasis::Bad, format!("only in the {side} version")),
                ]);
            }
        }
        if !self.others_changed.is_empty() {
            let changed = format_list(&self.others_changed);
            let text = "other states changed and were not compared, so a Choice may get other data";
            lines.push(note(format!("{text}: {changed}")).to_line(0));
            lines.push(help("compare whole machines, without --state").to_line(0));
        }
        lines
    }
}
