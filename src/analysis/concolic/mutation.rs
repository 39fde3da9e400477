//! Steers a Choice whose value passes through a computation that the solver cannot encode, such as a
//! conditional or a merge: tries preimages of the rule, then mutations of single operands, and reruns.

use super::back_propagation::{BackPropagator, Patch};
use super::driver::{ConcolicDriver, find_failed_tests};
use super::path_constraints::BranchGoal;
use super::scenario::{Slot, SlotDocument};
use crate::analysis::atom::{Atom, Subject};
use crate::analysis::inversion::{Preimage, Requirement, combine_preimages, invert_expression};
use crate::analysis::trials::list_boundary_values;
use crate::collections::IndexSet;
use crate::definition::{BranchId, Choice, Connective, Field, RuleNodeKind, TransitionKind};
use crate::execution::{RunConfig, Step, Tracer, run};
use crate::ids::StepId;
use crate::value::api_model::Shape;
use crate::value::{Accessor, PartialValue, ReferencePath};

const MAX_MUTATIONS: usize = 48;

impl ConcolicDriver<'_> {
    /// Applies the first mutation with which the step at `step_id` meets `goal` and the earlier
    /// steps are unchanged. Returns whether there is one.
    pub(super) fn mutate_operands(
        &mut self,
        choice: &Choice,
        goal: &BranchGoal,
        step_id: StepId,
        tracer: &mut Tracer<'_>,
    ) -> bool {
        if self.failed_mutations.contains(&(choice.id, goal.clone())) {
            return false;
        }
        let (exit, preimages) = match *goal {
            BranchGoal::Take(exit) => (exit, invert_rules(choice, exit)),
            BranchGoal::FailAt(test, _) => {
                (BranchId::Default, invert_earlier_rules(choice, choice.tests[test].rule.index()))
            }
        };
        let original = &tracer.timeline.steps;
        let mut patches: Vec<Patch> =
            BackPropagator::new(tracer).list_patches(step_id, None, preimages);
        patches.truncate(MAX_MUTATIONS);
        let mutations = list_mutations(choice, exit, step_id, tracer).into_iter();
        patches.extend(mutations.map(|(slot, value)| vec![(slot, Requirement::Equal(value))]));
        for patch in patches {
            let mut scenario = self.scenario.clone();
            if !scenario.apply_patch(self.machine, &patch) {
                continue;
            }
            let plan = RunConfig { max_steps: step_id.index() + 1, ..scenario.plan.clone() };
            let timeline = run(self.machine, &plan, tracer.executor());
            // If the branch's own fields fail, the next run repairs them.
            let meets_goal = |step: &Step| match goal {
                BranchGoal::Take(_) => {
                    step.transition.or(step.stopped_way) == Some(TransitionKind::Choice(exit))
                }
                BranchGoal::FailAt(test, _) => {
                    find_failed_tests(choice, &timeline, step_id, tracer.executor())
                        .is_some_and(|failed| step.error.is_some() && failed.contains(test))
                }
            };
            if timeline.steps.iter().zip(original).all(|(new, old)| new.state == old.state)
                && timeline.steps.get(step_id).is_some_and(meets_goal)
            {
                self.scenario = scenario;
                return true;
            }
        }
        self.failed_mutations.insert((choice.id, goal.clone()));
        false
    }
}

/// Lists preimages with which the rule of `exit` matches, then those with which the nearest earlier
/// rules also fail.
fn invert_rules(choice: &Choice, exit: BranchId) -> Vec<Preimage> {
    let failing =
        invert_earlier_rules(choice, exit.rule().map_or(choice.rules.len(), |rule| rule.index()));
    let matching = exit.rule().map(|rule| invert_test(choice, choice.rules[rule].test, true));
    let matching = matching.unwrap_or_default();
    [matching.clone(), combine_preimages([failing, matching])].concat()
}

/// Lists preimages with which the last few of the first `rule_count` rules are false.
fn invert_earlier_rules(choice: &Choice, rule_count: usize) -> Vec<Preimage> {
    const MAX_EARLIER_RULES: usize = 8;
    let earlier_rules = choice.rules.iter().take(rule_count).rev().take(MAX_EARLIER_RULES);
    combine_preimages(earlier_rules.map(|rule| invert_test(choice, rule.test, false)))
}

/// Lists preimages with which the node at `test` gives `truth`.
fn invert_test(choice: &Choice, test: usize, truth: bool) -> Vec<Preimage> {
    match &choice.tests[test].kind {
        RuleNodeKind::Jsonata(part) => {
            invert_expression(&part.expression, &[], &Requirement::Equal(truth.into()))
        }
        RuleNodeKind::Group(connective) => {
            let member_truth = truth != (*connective == Connective::Not);
            let members = choice.members(test).take(MAX_MUTATIONS);
            let members = members.map(|member| invert_test(choice, member, member_truth));
            match (*connective == Connective::And) == truth {
                true => combine_preimages(members),
                false => members.flatten().collect(),
            }
        }
        // The boundary values of a comparison give both truth values.
        _ => {
            let reads = Atom::from_test(choice, test).into_iter().flat_map(|atom| atom.reads);
            let reads =
                reads.filter_map(|(read, constraints)| Some((choice.locate(&read)?, constraints)));
            combine_preimages(reads.map(|(address, constraints)| {
                let values =
                    constraints.iter().flat_map(list_boundary_values).map(Requirement::Equal);
                let requirements = values.chain([Requirement::Present("other".into())]);
                let requirements = requirements.chain((!truth).then_some(Requirement::Absent));
                requirements.map(|requirement| vec![(address.clone(), requirement)]).collect()
            }))
        }
    }
}

/// Lists the enum values of a modelled read, the boundary values of each operand's own comparisons,
/// then the values that the rules test for,
/// placed in the operand under each suffix of the tested path.
fn list_mutations(
    choice: &Choice,
    exit: BranchId,
    step_id: StepId,
    tracer: &mut Tracer<'_>,
) -> IndexSet<(Slot, PartialValue)> {
    let tests = exit.rule().map_or(0..choice.tests.len(), |rule| choice.get_test_range(rule));
    let atoms = tests.filter_map(|test| Atom::from_test(choice, test));
    let mut mutations = IndexSet::default();
    for (read, constraints) in atoms.flat_map(|atom| atom.reads).take(MAX_MUTATIONS) {
        let Some(address) = choice.locate(&read) else { continue };
        if let Some(slot) = Slot::from_origin(&tracer.follow(step_id, &address), tracer)
            && let SlotDocument::Result { state, .. } = slot.holder
            && let Some(shape) =
                tracer.machine[state].task().and_then(|task| task.integration.shape)
        {
            let values = shape.get_descendant(&slot.path).map_or(&[][..], Shape::enum_values);
            mutations.extend(values.iter().map(|value| (slot.clone(), value.as_str().into())));
        }
        let mut tested_values: Vec<PartialValue> =
            constraints.iter().flat_map(list_boundary_values).collect();
        tested_values.extend(exit.rule().is_none().then(|| "other".into()));
        for (operand, boundary_values) in list_operands(step_id, &address, tracer) {
            mutations.extend(boundary_values.into_iter().map(|value| (operand.clone(), value)));
            let suffixes = (0..=address.steps.len()).rev().map(|start| &address.steps[start..]);
            for suffix in suffixes {
                for item in [&[][..], &[Accessor::Index(0)]] {
                    let path = [&operand.path, item, suffix].concat();
                    let slot = Slot { holder: operand.holder.clone(), path };
                    let is_whole_document = slot.path.is_empty();
                    let values = tested_values.iter().filter(|_| !is_whole_document);
                    mutations.extend(values.map(|value| (slot.clone(), value.clone())));
                }
            }
        }
    }
    mutations.truncate(MAX_MUTATIONS);
    mutations
}

/// Lists the supplied values that are read by the computations through which `address` has passed,
/// each with the boundary values of the computation's comparisons.
fn list_operands(
    step_id: StepId,
    address: &ReferencePath,
    tracer: &mut Tracer<'_>,
) -> Vec<(Slot, Vec<PartialValue>)> {
    let origin = tracer.follow(step_id, address);
    let moves = origin.via.iter().map(|edge| (edge.step, edge.field));
    let fields: Vec<(StepId, Field)> =
        origin.step.zip(origin.field).into_iter().chain(moves).collect();
    let mut operands = Vec::new();
    for (step, field) in fields {
        let computations = tracer.list_computations(step, field).into_iter();
        let atoms = computations.map(Atom::from_effect);
        let atoms = atoms.filter(|atom| matches!(atom.subject, Subject::Effect(_)));
        for (read, constraints) in atoms.flat_map(|atom| atom.reads) {
            let source = tracer.trace_field_source(step, field, &read);
            let mut boundary_values: Vec<PartialValue> =
                constraints.iter().flat_map(list_boundary_values).collect();
            boundary_values.extend((!constraints.is_empty()).then(|| "other".into()));
            operands.extend(Slot::from_origin(&source, tracer).map(|slot| (slot, boundary_values)));
        }
    }
    operands
}
