//! Evaluates recorded Choice visits, memoized by the values that their rules read.

use std::sync::Arc;

use super::cause::NearMissCause;
use super::values::{MAX_READS, MAX_VALUE_BYTES, ObservedValue, ReadValue};
use crate::analysis::diagnosis::{
    Coercion, NearMiss, PathHint, compare_paths, find_compared_operands, find_near_miss, is_literal,
};
use crate::collections::{HashMap, IndexSet};
use crate::definition::{BranchId, Check, Choice, Relation, RuleNode, RuleNodeKind};
use crate::eval::{
    ConditionResult, EvalError, ExpressionExecutor, Failure, Lookup, Outcome, Trace,
};
use crate::execution::{Payload, Timeline};
use crate::ids::StepId;
use crate::value::{PartialValue, Projection, ReferencePath, Root};

/// The limit on the memoized verdicts of one thread.
const MAX_VERDICTS: usize = 16_384;

/// The result of evaluating one visit.
#[derive(Debug)]
pub(super) struct Verdict {
    pub outcome: Outcome,
    /// The index of the rule that matched or failed.
    pub rule: Option<u32>,
    /// The first paths of that rule, or else of all rules.
    pub reads: Vec<ReadValue>,
    pub near_miss: Option<(NearMissCause, ReferencePath, ReadValue)>,
}

/// The state of one thread. The `summary` benchmark justifies it.
#[derive(Default)]
pub struct VerdictCache {
    /// By the address of the Choice, which each entry keeps allocated.
    choices: HashMap<usize, CachedChoice>,
    verdict_count: usize,
    key: Vec<u8>,
}

/// The memoized verdicts of one Choice.
struct CachedChoice {
    choice: Arc<Choice>,
    projection: Projection,
    variable_reads: Vec<ReferencePath>,
    /// The last projected input, whose allocations the next one reuses.
    input: PartialValue,
    verdicts: HashMap<Vec<u8>, Arc<Verdict>>,
}

impl VerdictCache {
    /// Returns `None` if the record lacks the input of `step`.
    pub(super) fn evaluate_visit(
        &mut self,
        choice: &Arc<Choice>,
        timeline: &Timeline,
        step: StepId,
        executor: &mut dyn ExpressionExecutor,
    ) -> Option<Arc<Verdict>> {
        let cached =
            self.choices.entry(Arc::as_ptr(choice).addr()).or_insert_with(|| CachedChoice {
                choice: Arc::clone(choice),
                projection: Projection::from_reads(choice.reads()),
                variable_reads: choice
                    .reads()
                    .filter(|read| read.root == Root::Variables)
                    .collect(),
                input: PartialValue::Null,
                verdicts: HashMap::default(),
            });
        match &timeline.steps[step].input {
            Payload::Text(text) => {
                cached.projection.parse_into(&text.decode()?, &mut cached.input).ok()?
            }
            payload => cached.input = payload.data()?,
        }
        let has_key = cached.write_key(timeline, step, &mut self.key).is_some();
        if has_key && let Some(verdict) = cached.verdicts.get(&self.key) {
            return Some(Arc::clone(verdict));
        }
        let environment =
            timeline.to_choice_environment(step, cached.input.clone(), choice.needs.context);
        let trace = Trace::new(Arc::clone(choice), environment, executor);
        let mut reads = trace.steps.iter().flat_map(|&test| choice.tests[test].reads());
        // The key that a missing path was meant for is outside the projection.
        if reads.any(|read| trace.effective_environment.lookup(read) == Lookup::Missing) {
            let trace =
                Trace::new(Arc::clone(choice), timeline.choice_environment(step)?, executor);
            return Some(Arc::new(Verdict::new(&trace)));
        }
        let verdict = Arc::new(Verdict::new(&trace));
        if has_key && verdict.outcome != Outcome::Undecided && self.verdict_count < MAX_VERDICTS {
            self.verdict_count += 1;
            cached.verdicts.insert(self.key.clone(), Arc::clone(&verdict));
        }
        Some(verdict)
    }
}

impl CachedChoice {
    /// Returns `None` unless short, known values determine the verdict.
    fn write_key(&self, timeline: &Timeline, step: StepId, key: &mut Vec<u8>) -> Option<()> {
        self.choice.is_pure().then_some(())?;
        key.clear();
        let variables = &timeline.steps[step].variables.values;
        let variables = self.variable_reads.iter().map(|read| variables.find(&read.steps));
        for value in variables.chain([Some(&self.input)]) {
            let size = value?.size();
            (!size.has_unknown && size.bytes <= MAX_VALUE_BYTES).then_some(())?;
            serde_json::to_writer(&mut *key, value?).ok()?;
            key.push(b',');
        }
        Some(())
    }
}

impl Verdict {
    fn new(trace: &Trace) -> Self {
        let choice = &trace.choice;
        let rule = trace.decision.rule(choice);
        let near_miss =
            (0..trace.steps.len()).find_map(|index| find_deciding_near_miss(trace, index));
        Self {
            outcome: trace.decision.outcome(),
            rule: rule.map(|rule| rule.index() as u32),
            reads: read_branch_values(trace, rule.map_or(BranchId::Default, BranchId::Rule)),
            near_miss,
        }
    }
}

/// The values of the first paths of [`list_branch_reads`].
pub(super) fn read_branch_values(trace: &Trace, branch: BranchId) -> Vec<ReadValue> {
    let read = |path| ReadValue::read(path, trace.choice.language, &trace.effective_environment);
    list_branch_reads(&trace.choice, branch).into_iter().take(MAX_READS).map(read).collect()
}

/// Whether `test` failed because it orders the value at a path against a literal of another type.
fn is_type_error(trace: &Trace, test: usize) -> bool {
    let RuleNodeKind::Jsonata(part) = &trace.choice.tests[test].kind else { return false };
    let condition = &trace.facts[test];
    matches!(condition.answer, ConditionResult::Stop(EvalError::Fails(Failure::Threw(_))))
        && find_compared_operands(part, condition).is_some_and(|operands| {
            operands.left.0.as_address().is_some()
                && is_literal(operands.right.0)
                && operands.left.1.type_name() != operands.right.1.type_name()
        })
}

/// The paths that the rule of `branch` reads; for the Default, those of every rule.
pub(super) fn list_branch_reads(choice: &Choice, branch: BranchId) -> IndexSet<&ReferencePath> {
    let tests = branch.rule().map_or(0..choice.tests.len(), |rule| choice.get_test_range(rule));
    choice.tests[tests].iter().flat_map(RuleNode::reads).collect()
}

/// The near miss of the evaluated test at `index`, unless it is ordinary or a later test accepts
/// the value.
fn find_deciding_near_miss(
    trace: &Trace,
    index: usize,
) -> Option<(NearMissCause, ReferencePath, ReadValue)> {
    let (choice, test) = (&trace.choice, trace.steps[index]);
    let is_error = is_type_error(trace, test);
    let near_miss = find_near_miss(trace, test).or(is_error.then_some(NearMiss::Type))?;
    let node = &choice.tests[test];
    let reads = node.reads();
    let is_missing =
        |read: &&&ReferencePath| trace.effective_environment.lookup(read).value().is_none();
    let path = *reads.iter().find(is_missing).or(reads.first())?;
    let is_ordinary = match &near_miss {
        NearMiss::Boundary
        | NearMiss::Path(PathHint::DifferingItems { .. })
        | NearMiss::Coercion(Coercion::EmptyToFalse) => true,
        NearMiss::Path(PathHint::LikelyPath(likely)) => {
            compare_paths(path, likely).is_none() || choice.rule_reads().contains(likely)
        }
        _ => false,
    };
    let is_accepted = |&later: &usize| {
        let node = &choice.tests[later];
        let is_type_test =
            matches!(&node.kind, RuleNodeKind::Data(test) if matches!(test.check, Check::Is(..)));
        trace.facts[later].answer == ConditionResult::True
            && (!is_type_test || trace.decision.rule(choice) == Some(node.rule))
            && node.reads().contains(&path)
    };
    if is_ordinary || trace.steps[index + 1..].iter().any(is_accepted) {
        return None;
    }
    let read = ReadValue::read(path, choice.language, &trace.effective_environment);
    let expected = match &node.kind {
        RuleNodeKind::Data(test)
            if let Check::Literal(_, Relation::Equals, literal) = &test.check =>
        {
            Some(literal.clone())
        }
        RuleNodeKind::Jsonata(part) => find_compared_operands(part, &trace.facts[test])
            .filter(|operands| {
                operands.relation == Relation::Equals && is_literal(operands.right.0)
            })
            .map(|operands| operands.right.1.clone()),
        _ => None,
    };
    let value = match (&near_miss, &read.value) {
        (NearMiss::String(_), ObservedValue::Present(value)) if expected.is_some() => value.clone(),
        (NearMiss::Type, ObservedValue::Present(value)) => value.type_name().into(),
        _ => PartialValue::Null,
    };
    let cause = NearMissCause {
        rule: node.rule,
        test: node.to_string().into(),
        test_index: test,
        is_error,
        expected,
        near_miss,
        value,
    };
    Some((cause, path.clone(), read))
}
