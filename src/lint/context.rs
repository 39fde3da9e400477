//! The input of every check: a machine and the results of its analyses.

use super::choice_analysis::ChoiceAnalysis;
use super::report::{Finding, Report, Site};
use super::witness::Witness;
use crate::analysis::api_usage::ApiUsage;
use crate::analysis::diagnosis::{DiagnosedRead, Diagnoser};
use crate::analysis::types::TypeInference;
use crate::analysis::{Absence, AnalysisDepth, Defect};
use crate::collections::IndexSet;
use crate::definition::{
    BranchId, Choice, Computation, Ending, Expression, Graph, Machine, RuleNodeKind, State,
};
use crate::eval::{Environment, ExpressionExecutor};
use crate::source::Extent;
use crate::value::Language;

/// Selects what [`super::lint_machine`] searches for.
pub struct LintOptions<'o> {
    /// Supplies the clock and the RNG seed. Its documents are empty.
    pub blank: &'o Environment,
    pub depth: AnalysisDepth,
    /// The name of the only state to report on.
    pub only: Option<&'o str>,
}

/// A read that may fail on some route.
pub(super) struct AbsentRead<'m> {
    pub absence: &'m Absence,
    pub site: Site<'m>,
    /// The path, in the query language of its state.
    pub path: String,
    /// The rule or the field that reads the path.
    pub reader: String,
    /// The diagnosis of the path in the witness run.
    pub diagnosis: Option<DiagnosedRead>,
}

impl<'m> AbsentRead<'m> {
    pub(super) fn new(
        machine: &'m Machine,
        absence: &'m Absence,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let (state, read) = (&machine[absence.state], &absence.read);
        let rule = read.test.zip(state.choice()).map(|(test, choice)| choice.tests[test].rule);
        let reader =
            rule.map_or_else(|| read.field.to_string(), |rule| BranchId::Rule(rule).to_string());
        let path = read.address.written(state.flow.language);
        let diagnosis = absence.run.as_ref().ok().map(|run| {
            Diagnoser::new(machine, &run.timeline, Some(&run.scenario.plan), executor)
                .diagnose_witness_read(run.step, read.field, &read.address)
        });
        Self { absence, site: Site::in_state(state, read.span, rule), path, reader, diagnosis }
    }

    /// Adds the finding for this read, with its witness run.
    pub(super) fn report<'r>(
        &self,
        machine: &Machine,
        reason: Option<&str>,
        help: String,
        report: &'r mut Report<'_>,
    ) -> &'r mut Finding {
        let reason = reason.map(|reason| format!(". {reason}")).unwrap_or_default();
        let message = format!("{} fails where {} is absent{reason}", self.reader, self.path);
        let finding = report.add_mut(self.site, message, help);
        finding.witness = Witness::new(machine, self.absence);
        finding
    }
}

pub(super) struct Context<'m> {
    pub machine: &'m Machine,
    /// `None` for a fragment of a machine.
    pub types: Option<&'m TypeInference>,
    pub choices: Vec<ChoiceAnalysis<'m>>,
    pub absent_reads: Vec<AbsentRead<'m>>,
    pub api_usage: &'m ApiUsage<'m>,
}

impl<'m> Context<'m> {
    /// Returns every state of a whole machine, and none of a fragment, whose transitions and
    /// variables cannot be checked.
    pub(super) fn linked_states(&self) -> &'m [State] {
        if self.machine.extent == Extent::Machine { &self.machine.states } else { &[] }
    }

    /// Returns each graph of a whole machine, with its states.
    pub(super) fn graphs(&self) -> impl Iterator<Item = (&'m Graph, &'m [State])> {
        let machine = self.machine;
        let graphs = machine.graphs.iter().filter(move |_| machine.extent == Extent::Machine);
        graphs.map(move |graph| (graph, &machine.states[graph.states.clone()]))
    }

    /// Returns the graphs that have a `StartAt` and known states.
    pub(super) fn complete_graphs(&self) -> impl Iterator<Item = (&'m Graph, &'m [State])> {
        self.graphs().filter(|(graph, states)| {
            graph.unresolved.is_none() && graph.start.is_some() && !states.is_empty()
        })
    }

    /// Returns the graphs whose start state exists and whose transitions no placeholder hides.
    pub(super) fn resolved_graphs(&self) -> impl Iterator<Item = (&'m Graph, &'m [State])> {
        self.complete_graphs().filter(|(graph, states)| {
            graph.first().is_some() && states.iter().all(|state| state.ending != Ending::Obscured)
        })
    }

    /// Returns each test of each valid Choice state, with its index in [`Choice::tests`].
    pub(super) fn tests(&self) -> impl Iterator<Item = (&'m Choice, usize, &'m RuleNodeKind)> {
        self.choices.iter().flat_map(|&ChoiceAnalysis { choice, .. }| {
            choice.tests.iter().enumerate().map(move |(test, node)| (choice, test, &node.kind))
        })
    }

    /// Returns each JSONata expression of the rules and the templates, with its site.
    pub(super) fn expressions(&self) -> impl Iterator<Item = (&'m Expression, Site<'m>)> {
        let in_rules = self.tests().filter_map(|(choice, test, kind)| match kind {
            RuleNodeKind::Jsonata(part) if part.connective.is_none() => {
                Some((&part.expression, Site::at_test(choice, test)))
            }
            _ => None,
        });
        let states =
            self.machine.states.iter().filter(|state| state.flow.language == Language::Jsonata);
        in_rules.chain(states.flat_map(|state| {
            let parts = state.templates().flat_map(|(.., template)| template.computed());
            parts.filter_map(|computed| match &computed.source {
                Computation::Jsonata(expression) => {
                    Some((&**expression, Site::in_state(state, computed.span, None)))
                }
                _ => None,
            })
        }))
    }

    pub(super) fn defects(&self) -> impl Iterator<Item = (&'m Choice, &Defect)> {
        self.choices
            .iter()
            .flat_map(|analysis| analysis.defects.iter().map(|defect| (analysis.choice, defect)))
    }

    /// Returns, for each graph, the names of the variables that its states assign.
    pub(super) fn collect_assigned_variables(&self) -> Vec<IndexSet<&'m str>> {
        let mut assigned = vec![IndexSet::default(); self.machine.graphs.len()];
        for state in self.linked_states() {
            assigned[state.graph].extend(state.flows().flat_map(|(_, flow)| flow.assigned()));
        }
        assigned
    }
}
