//! Runs the solver and the data-flow analyses on one Choice state, once for all checks.

use crate::analysis::api_usage::ApiUsage;
use crate::analysis::{
    Absence, AnalysisDepth, BackwardAnalyzer, Blame, Change, Defect, EndlessLoop, Facts,
    LoopDetector, MisdirectedResult, Scenario, ValueFact, ValueFactKind, find_absences,
    find_defects, find_misdirected_results,
};
use crate::definition::{BranchId, Choice, Machine};
use crate::eval::{ChoiceError, Environment, ErrorSite, ExpressionExecutor, choose_branch};
use crate::threads;
use crate::value::{Content, PartialValue, ReferencePath};

/// The analyses of the control-flow graph of a whole machine.
pub(super) struct GraphAnalysis<'m> {
    pub analyzer: BackwardAnalyzer<'m>,
    loops: LoopDetector,
    pub absences: Vec<Absence>,
    /// The misdirected results that no confirmed absence reports.
    misdirected: Vec<MisdirectedResult>,
    pub api_usage: ApiUsage<'m>,
}

impl<'m> GraphAnalysis<'m> {
    pub(super) fn new(
        machine: &'m Machine,
        blank: &Environment,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let (analyzer, (loops, mut misdirected)) = threads::join(
            machine.states.len(),
            || BackwardAnalyzer::new(machine),
            || (LoopDetector::new(machine), find_misdirected_results(machine)),
        );
        let mut start = Scenario::blank(blank);
        start.plan.skips_unknown_retries = true;
        let absences = find_absences(&analyzer, &misdirected, &start, executor);
        let api_usage = ApiUsage::analyze(&analyzer, blank, executor);
        misdirected.retain(|result| {
            let mut confirmed = absences.iter().filter(|absence| absence.run.is_ok());
            !confirmed.any(|absence| absence.read.address.starts_with(&result.path))
        });
        Self { analyzer, loops, absences, misdirected, api_usage }
    }

    /// Returns whether a confirmed absence already reports one of `facts` about `choice`.
    fn has_absence(&self, choice: &Choice, facts: &[ValueFact]) -> bool {
        self.absences.iter().filter(|absence| absence.run.is_ok()).any(|absence| {
            facts.iter().any(|fact| {
                let is_same_read = absence.state == choice.id && *absence.read.address == fact.read;
                fact.fact == ValueFactKind::Absent
                    && (is_same_read || absence.blame == Blame::State(fact.by))
            })
        })
    }
}

/// A branch that the states before its Choice make unreachable.
pub(super) struct DeadBranch {
    pub branch: BranchId,
    pub facts: Vec<ValueFact>,
}

impl DeadBranch {
    /// Returns whether the branch tests a constant member of an integration's result.
    pub(super) fn tests_wrapper(&self) -> bool {
        self.facts.iter().any(|fact| matches!(fact.fact, ValueFactKind::Member(Content::Always(_))))
    }

    /// A dead Default is harmless, unless it was meant to handle the failure of a function.
    pub(super) fn is_harmless(&self) -> bool {
        self.branch == BranchId::Default && !self.tests_wrapper()
    }
}

pub(super) struct ChoiceAnalysis<'m> {
    pub choice: &'m Choice,
    /// The defects of the rules alone, without those that earlier states rule out.
    pub defects: Vec<Defect>,
    /// Values that earlier states give to the paths of the rules, and that match no rule.
    pub unmatched_values: Option<Vec<Change>>,
    /// The tests that tolerate the absence of a misdirected result, by their index.
    pub misdirected_tests: Vec<(usize, MisdirectedResult)>,
    pub endless_loop: Option<EndlessLoop>,
    /// One branch for each distinct cause.
    pub dead_branches: Vec<DeadBranch>,
    /// Whether the search for `dead_branches` exhausted its budget.
    pub is_unfinished: bool,
}

impl<'m> ChoiceAnalysis<'m> {
    /// `graph` is `None` for a fragment of a machine.
    pub(super) fn new(
        choice: &'m Choice,
        graph: Option<&GraphAnalysis<'_>>,
        blank: &Environment,
        depth: AnalysisDepth,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let mut analysis = Self {
            choice,
            defects: vec![],
            unmatched_values: None,
            misdirected_tests: vec![],
            endless_loop: None,
            dead_branches: vec![],
            is_unfinished: false,
        };
        let Some(graph) = graph else {
            return Self { defects: find_defects(choice, blank, depth, executor), ..analysis };
        };
        let facts = Facts::new(&graph.analyzer, choice);
        let settled = facts.settle(blank, executor);
        if !settled.takes_every_branch || depth.may_find_other_defects(choice) {
            analysis.defects = find_defects(choice, blank, depth, executor);
        }
        analysis.defects.retain(|defect| match defect {
            Defect::Unmatched(_) => !settled.never_falls_through,
            Defect::Unguarded { address, .. } | Defect::WeakGuard { address, .. } => {
                !facts.is_present(address)
            }
            Defect::Dead(..) | Defect::Unfinished(_) => true,
        });
        if analysis.defects.iter().any(|defect| matches!(defect, Defect::Unmatched(_))) {
            analysis.unmatched_values =
                find_unmatched_values(choice, &facts.list_written_values(), blank, executor);
        }
        analysis.endless_loop = graph.loops.find_endless_loop(&graph.analyzer, choice);
        // The dead branches of an endless loop are its effect.
        if analysis.endless_loop.is_some() {
            return analysis;
        }
        analysis.misdirected_tests = (graph.misdirected.iter())
            .filter_map(|result| Some((result.find_test(&graph.analyzer, choice)?, result.clone())))
            .collect();
        analysis.is_unfinished = settled.is_unfinished;
        for (branch, facts) in settled.dead {
            let dead = DeadBranch { branch, facts };
            let is_duplicate = analysis.dead_branches.iter().any(|other| other.facts == dead.facts)
                || graph.has_absence(choice, &dead.facts);
            if !is_duplicate && (!dead.is_harmless() || depth == AnalysisDepth::NotesToo) {
                analysis.dead_branches.push(dead);
            }
        }
        analysis
    }
}

/// Returns a combination of `written_values`, one for each path, on which no rule matches.
fn find_unmatched_values(
    choice: &Choice,
    written_values: &[(ReferencePath, Vec<PartialValue>)],
    blank: &Environment,
    executor: &mut dyn ExpressionExecutor,
) -> Option<Vec<Change>> {
    const MAX_COMBINATIONS: usize = 256;
    let count =
        written_values.iter().map(|(_, values)| values.len()).fold(1, usize::saturating_mul);
    (0..count.min(MAX_COMBINATIONS)).find_map(|mut combination| {
        let mut environment = blank.clone();
        let mut changes = Vec::new();
        for (path, values) in written_values {
            let new = Some(values[combination % values.len()].clone());
            combination /= values.len();
            let location = choice.locate(path)?;
            environment.document_mut(location.root).put(&location.steps, new.clone());
            changes.push(Change { address: path.clone(), old: None, new });
        }
        let outcome = choose_branch(choice, &environment, executor);
        let is_unmatched = matches!(outcome, Err(ChoiceError { site: ErrorSite::End, .. }));
        (is_unmatched && !changes.is_empty()).then_some(changes)
    })
}
