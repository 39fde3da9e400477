//! Makes a Choice take a branch in one particular iteration of a Map or a loop. A search from the
//! start accepts any visit, since a route names states alone.

use crate::analysis::{Scenario, SolverResult, WitnessRun, reach};
use crate::definition::{BranchId, Choice, Machine, TransitionKind};
use crate::eval::ExpressionExecutor;
use crate::execution::{OriginKind, Response, Step, Timeline, Tracer, run};
use crate::ids::StepId;
use crate::value::PartialValue;

/// Finds a visit again in another run: the same state in the same iteration, after as many earlier
/// visits there.
pub struct IterationVisit<'t> {
    step: &'t Step,
    earlier_count: usize,
}

impl<'t> IterationVisit<'t> {
    /// `None` if the step at `index` is the first visit to a state outside every Map.
    pub fn new(timeline: &'t Timeline, index: StepId) -> Option<Self> {
        let step = &timeline.steps[index];
        let earlier_count =
            timeline.steps[..index].iter().filter(|other| is_same_site(other, step)).count();
        (!step.lane.items.is_empty() || earlier_count > 0).then_some(Self { step, earlier_count })
    }

    /// Whether `other` is a visit to the same state in the same iteration.
    pub fn is_same_iteration(&self, other: &Step) -> bool {
        is_same_site(self.step, other)
    }

    fn find_index(&self, timeline: &Timeline) -> Option<StepId> {
        timeline
            .steps
            .indices()
            .filter(|&index| self.is_same_iteration(&timeline.steps[index]))
            .nth(self.earlier_count)
    }

    /// Solves this visit alone, changes each value at its origin in the input or in a result, and
    /// confirms with a run that this visit takes `exit`.
    pub fn solve_for_branch(
        &self,
        machine: &Machine,
        start: &Scenario,
        choice: &Choice,
        exit: BranchId,
        executor: &mut dyn ExpressionExecutor,
    ) -> Option<WitnessRun> {
        let before = run(machine, &start.plan, executor);
        let index = self.find_index(&before)?;
        let environment = before.projected_environment(index, choice)?;
        let SolverResult::Found(reached) = reach(choice, &environment, &[exit], executor) else {
            return None;
        };
        let mut plan = start.plan.clone();
        let mut tracer = Tracer::new(machine, &before, executor);
        for change in reached.example.changes {
            let origin = tracer.trace_origin(index, &change.address);
            let path = origin.from?.steps;
            let apply_change = |data: &PartialValue| -> PartialValue {
                let mut document = data.clone();
                document.put(&path, change.new);
                document
            };
            match origin.kind {
                OriginKind::Input => plan.given.input = apply_change(&plan.given.input),
                OriginKind::Result => {
                    let source = &before.steps[origin.step?];
                    let call = source.last_call()?;
                    let mock = plan.mocks.states.get(&*source.state)?;
                    let Response::Return(result) = mock.response(call)? else { return None };
                    let response = Response::returning(&apply_change(&result.data()?));
                    plan.mocks.set(&source.state, call, response);
                }
                _ => return None,
            }
        }
        let timeline = run(machine, &plan, executor);
        let step = self.find_index(&timeline)?;
        let is_taken = timeline.steps[step].transition == Some(TransitionKind::Choice(exit));
        is_taken.then(|| WitnessRun { scenario: Scenario { plan }, timeline, step })
    }
}

fn is_same_site(left: &Step, right: &Step) -> bool {
    left.state == right.state && left.lane.items == right.lane.items
}
