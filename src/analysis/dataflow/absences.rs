//! Paths that some route leaves absent. Each has a run that fails on it, and a proof that no other
//! data would supply it on the route of that run.

use super::backward::BackwardAnalyzer;
use super::misdirected_results::MisdirectedResult;
use super::reads::Read;
use super::walk::{Earlier, Link, Purpose, Start, Walk};
use crate::analysis::answer::InconclusiveReason;
use crate::analysis::concolic::{
    FailingRead, RouteGoal, Scenario, SearchTarget, WitnessRun, find_route, search,
};
use crate::collections::{IndexMap, IndexSet};
use crate::definition::{ExcludedEdges, Filter, Machine, PathEdge, State, StateId};
use crate::eval::ExpressionExecutor;
use crate::threads;
use crate::value::{ReferencePath, Root};

/// A read that fails on some route.
#[derive(Debug)]
pub struct Absence {
    pub state: StateId,
    pub read: Read<'static>,
    pub blame: Blame,
    /// Whether some route may supply the path as it is written.
    pub is_shared: bool,
    /// The result that the read is meant for, if no state writes its path.
    pub misdirected: Option<MisdirectedResult>,
    /// The run that fails there, or why none was found.
    pub run: Result<WitnessRun, InconclusiveReason>,
}

/// Why the path is absent on that route.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blame {
    /// The output of this transition cannot contain the path.
    State(PathEdge),
    /// No state on the route assigns the variable.
    Unassigned(ReferencePath),
    /// States write it on other routes; on this one only the caller could supply it, at this path.
    Caller(ReferencePath),
}

/// A read that some route seems to leave absent.
struct Suspect<'e> {
    state: &'e State,
    read: &'e Read<'e>,
    blames: Vec<Blame>,
    /// States write the path on other routes to the read.
    is_written: bool,
    /// See [`Absence::is_shared`].
    is_shared: bool,
    misdirected: Option<&'e MisdirectedResult>,
    /// The budget of the walk ran out, so `blames` may be incomplete.
    is_truncated: bool,
}

/// One cause is one finding. Where other routes write the path, the cause is the route to the
/// reading state, so each such state has its own.
type Cause = (Blame, Option<StateId>);

pub fn find_absences(
    analyzer: &BackwardAnalyzer<'_>,
    misdirected: &[MisdirectedResult],
    blank: &Scenario,
    executor: &mut dyn ExpressionExecutor,
) -> Vec<Absence> {
    let mut found: IndexMap<Cause, Absence> = IndexMap::default();

    let suspects = threads::map(&analyzer.machine.states, |state| {
        find_suspects(analyzer, misdirected, state.id)
    });
    for suspect in suspects.iter().flatten() {
        let is_reported = |blame: &Blame| {
            found.get(&suspect.get_cause(blame)).is_some_and(|absence| absence.run.is_ok())
        };
        for absence in suspect.find_absences(analyzer, is_reported, blank, executor) {
            let cause = suspect.get_cause(&absence.blame);
            if absence.run.is_ok() || !found.contains_key(&cause) {
                found.insert(cause, absence);
            }
        }
    }
    found.into_values().collect()
}

fn find_suspects<'e>(
    analyzer: &'e BackwardAnalyzer<'_>,
    misdirected: &'e [MisdirectedResult],
    state: StateId,
) -> Vec<Suspect<'e>> {
    let state = &analyzer.machine[state];
    let mut suspects = Vec::new();
    if state.faults().next().is_some() {
        return suspects;
    }
    let mut seen = IndexSet::default();
    for read in analyzer.iter_unproved_reads(state.id) {
        let walk = analyzer.walk(state, read, Purpose::Presence, |_| false);
        let Walk { is_written, is_truncated, .. } = walk;
        let is_intended = |result: &&MisdirectedResult| {
            let starts_at_path = |link: &Link| matches!(&link.from, Earlier::Start { start: Start::Caller(path), .. } if path.starts_with(&result.path));
            read.locate(state).is_some_and(|path| path.starts_with(&result.path))
                && walk.links.iter().any(starts_at_path)
        };
        let misdirected = misdirected.iter().find(is_intended).filter(|_| !is_written);
        // The caller may well supply a path that no state writes, and a variable that no state
        // assigns has a finding of its own.
        let blames: Vec<Blame> = (walk.links.iter().filter_map(|link| get_blame(&walk, link)))
            .filter(|blame| is_written || misdirected.is_some() || matches!(blame, Blame::State(_)))
            .filter(|blame| seen.insert((blame.clone(), &read.address, read.test)))
            .collect();
        if is_truncated || !blames.is_empty() {
            let is_shared = walk.links.iter().any(|link| matches!(&link.from, Earlier::Start { start, .. } if !matches!(start, Start::Absent)));
            suspects.push(Suspect {
                state,
                read,
                blames,
                is_written,
                is_shared,
                misdirected,
                is_truncated,
            });
        }
    }
    suspects
}

/// `None` unless `link` is a start at which no state supplies the value.
fn get_blame(walk: &Walk, link: &Link) -> Option<Blame> {
    let Earlier::Start { start, is_sure: false, .. } = &link.from else { return None };
    let address = link.to.map(|point| &walk.points[point].address);
    match (start, link.edge, address) {
        (Start::Absent, None | Some(PathEdge { transition: None, .. }), Some(address))
            if address.root == Root::Variables =>
        {
            Some(Blame::Unassigned(address.prefix(1)))
        }
        (Start::Absent, Some(edge), _) => Some(Blame::State(edge)),
        (Start::Caller(address), ..) => Some(Blame::Caller(address.prefix(1))),
        _ => None,
    }
}

impl Suspect<'_> {
    fn get_cause(&self, blame: &Blame) -> Cause {
        (blame.clone(), self.is_written.then_some(self.state.id))
    }

    fn get_edge(&self) -> PathEdge {
        PathEdge { state: self.state.id, transition: self.read.transition }
    }

    /// Returns whether the route of `blame` needs a fix of its own: other routes write the path, or
    /// the blamed state replaces its whole input. Otherwise one change to the read fixes all routes.
    fn needs_own_fix(&self, machine: &Machine, blame: &Blame) -> bool {
        let Blame::State(edge @ PathEdge { state, transition: Some(transition) }) = blame else {
            return self.is_written;
        };
        // An error output has the same members on every route.
        matches!(machine[*state].flow_of(*transition).result_path, Filter::Whole)
            || self.is_written && !edge.is_catcher()
    }

    /// Returns one absence for each proved blame that needs its own fix, except those that
    /// `is_reported` accepts. If no blame is proved, returns the first that could not be settled.
    fn find_absences(
        &self,
        analyzer: &BackwardAnalyzer<'_>,
        is_reported: impl Fn(&Blame) -> bool,
        blank: &Scenario,
        executor: &mut dyn ExpressionExecutor,
    ) -> Vec<Absence> {
        /// The number of blames that are searched after the first proved one.
        const MAX_FURTHER_ROUTES: usize = 9;
        let absence = |blame, run| Absence {
            state: self.state.id,
            read: self.read.to_static(),
            misdirected: self.misdirected.filter(|_| matches!(blame, Blame::Caller(_))).cloned(),
            blame,
            is_shared: self.is_shared,
            run,
        };
        let (mut absences, mut unfinished) = (Vec::new(), None);
        let (mut is_proved, mut further_count) = (false, 0);
        for blame in &self.blames {
            if is_reported(blame) {
                is_proved = true;
                continue;
            }
            if is_proved {
                if further_count == MAX_FURTHER_ROUTES
                    || !self.needs_own_fix(analyzer.machine, blame)
                {
                    continue;
                }
                further_count += 1;
            }
            match self.find_run(analyzer, blame, blank, executor) {
                Ok(run) if self.is_proved(analyzer, blame, &run) => {
                    is_proved = true;
                    absences.push(absence(blame.clone(), Ok(run)));
                }
                Ok(_) | Err(InconclusiveReason::RoutesConflict) => {}
                Err(gap) => _ = unfinished.get_or_insert(absence(blame.clone(), Err(gap))),
            }
        }
        if !is_proved {
            let truncated =
                || absence(Blame::State(self.get_edge()), Err(InconclusiveReason::Budget));
            absences.extend(unfinished.or_else(|| self.is_truncated.then(truncated)));
        }
        absences
    }

    /// A run that fails at the read, following a route with `blame`.
    fn find_run(
        &self,
        analyzer: &BackwardAnalyzer<'_>,
        blame: &Blame,
        blank: &Scenario,
        executor: &mut dyn ExpressionExecutor,
    ) -> Result<WitnessRun, InconclusiveReason> {
        let (machine, read) = (analyzer.machine, self.read);
        let mut route = |excluded: &ExcludedEdges| {
            let walk =
                analyzer.walk(self.state, read, Purpose::Presence, |edge| excluded.contains(edge));
            let link =
                walk.links.iter().find(|link| get_blame(&walk, link).as_ref() == Some(blame))?;
            let edges: Vec<PathEdge> = walk.edges_from(link).chain([self.get_edge()]).collect();
            let mut route = find_route(machine, edges[0].state, excluded)?;
            route.extend(edges);
            Some(route)
        };
        let goal = RouteGoal::Fail(FailingRead {
            field: read.field,
            test: read.test,
            path: (*read.address).clone(),
        });
        search(machine, blank, SearchTarget { goal, route: &mut route }, executor)
    }

    /// A run shows only that its own data lacks the path, and may have left the route that it was
    /// meant to follow. This proves that `blame` holds on the route that it took, whatever the data.
    fn is_proved(&self, analyzer: &BackwardAnalyzer<'_>, blame: &Blame, run: &WitnessRun) -> bool {
        // If the input has the path of a misdirected result, an earlier read fails without it.
        let is_supplied =
            |result: &MisdirectedResult| run.scenario.input().find(&result.path.steps).is_some();
        if self.misdirected.is_some_and(is_supplied) {
            return false;
        }
        let walk =
            analyzer.walk_run(self.state, self.read, Purpose::Presence, &run.timeline, run.step);
        let starts = walk.links.iter().filter(|link| matches!(link.from, Earlier::Start { .. }));
        let blames: Option<Vec<Blame>> = starts.map(|link| get_blame(&walk, link)).collect();
        let is_caller = |blame: &Blame| matches!(blame, Blame::Caller(_));
        blames.is_some_and(|blames| {
            blames.contains(blame) && (is_caller(blame) || !blames.iter().any(is_caller))
        })
    }
}
