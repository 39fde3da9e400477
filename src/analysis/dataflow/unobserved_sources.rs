//! The sources of a read's value on the routes that an execution did not take.

use std::borrow::Cow;

use super::backward::BackwardAnalyzer;
use super::reads::Read;
use super::walk::{Earlier, Link, Purpose, Walk};
use crate::analysis::types::Kinds;
use crate::collections::HashSet;
use crate::definition::{Field, PathEdge, State, StateId, TransitionKind};
use crate::execution::Timeline;
use crate::ids::StepId;
use crate::value::{Accessor, ReferencePath};

/// A start of the backward analysis that no observed visit reaches.
pub struct UnobservedSource {
    /// `None` is the execution's input, or a route that the analysis could not follow.
    pub state: Option<StateId>,
    /// The kinds of value that the read may find there.
    pub kinds: Kinds,
}

impl BackwardAnalyzer<'_> {
    /// Lists the sources of `address`, as `field` of `state` reads it on `transition`, except those
    /// from which the steps `visits` of `timeline` read it.
    pub fn list_unobserved_sources(
        &self,
        state: &State,
        (field, transition): (Field, Option<TransitionKind>),
        address: &ReferencePath,
        timeline: &Timeline,
        visits: &[StepId],
    ) -> Vec<UnobservedSource> {
        let transition = transition.filter(|_| field.follows_work());
        let read = Read {
            address: Cow::Borrowed(address),
            field,
            transition,
            test: None,
            span: state.span,
        };
        let walk = self.walk(state, &read, Purpose::Origin, |_| false);
        if walk.is_truncated {
            return vec![UnobservedSource { state: None, kinds: Kinds::ALL }];
        }
        let mut observed = HashSet::default();
        for &step in visits {
            let walk = self.walk_run(state, &read, Purpose::Origin, timeline, step);
            let starts =
                walk.links.iter().filter(|link| matches!(link.from, Earlier::Start { .. }));
            observed.extend(starts.map(|link| identify_start(&walk, link)));
        }
        let to_source = |link: &Link| match &link.from {
            Earlier::Start { start, .. } if !observed.contains(&identify_start(&walk, link)) => {
                let state = link.edge.map(|edge| edge.state);
                Some(UnobservedSource { state, kinds: start.get_type(false).kinds() })
            }
            _ => None,
        };
        walk.links.iter().filter_map(to_source).collect()
    }
}

/// Returns the edge of `link` and the keys of its path. Indexes are omitted, since all the
/// iterations of a Map take the same route.
fn identify_start(walk: &Walk, link: &Link) -> (Option<PathEdge>, Vec<Accessor>) {
    let steps = link.to.iter().flat_map(|&point| walk.points[point].address.steps.iter());
    (link.edge, steps.filter(|step| step.key().is_some()).cloned().collect())
}
