//! Reads the fields of a Choice state, other than its rules.

use std::sync::Arc;

use super::reader::{Position, Reader, read_name};
use crate::definition::choice::{Branch, BranchId, Choice};
use crate::definition::flow::DataFlow;
use crate::definition::placeholder::contains_placeholder_text;
use crate::definition::read_error::ReadErrorKind as Kind;
use crate::definition::state::TransitionKind;
use crate::source::{Extent, Member, Node};

impl Reader {
    /// What is returned is incomplete if the reader has found a fault.
    pub(super) fn read_choice(
        &mut self,
        member: &Member,
        position: &Position,
        flow: &Arc<DataFlow>,
    ) -> Choice {
        self.check_type(member);
        let default = Some(self.read_branch(&member.value, BranchId::Default, flow))
            .filter(|branch| branch.next.is_some());
        let rules = self.read_rules(member, flow);
        Choice {
            id: position.id,
            name: member.key.to_string(),
            span: member.key_span,
            extent: self.extent,
            is_first: position.is_first,
            language: self.language,
            flow: Arc::clone(flow),
            rules: rules.into(),
            default,
            tests: std::mem::take(&mut self.tests),
            has_placeholder_text: member
                .value
                .get("Choices")
                .is_some_and(contains_placeholder_text),
            needs: self.needs.clone(),
        }
    }

    fn check_type(&mut self, member: &Member) {
        let state = &member.value;
        if state.text_of("Type") != Some("Choice") && self.extent == Extent::Machine {
            let span = state.get("Type").map_or(member.key_span, |kind| kind.span);
            self.report(Kind::ChoicesInOtherType, span);
        }
    }

    /// `holder` is the rule, or the state itself for its Default. `shared` is the state's own flow.
    pub(super) fn read_branch(
        &mut self,
        holder: &Node,
        exit: BranchId,
        shared: &Arc<DataFlow>,
    ) -> Branch {
        let target = if exit == BranchId::Default { "Default" } else { "Next" };
        let [next, output, assign] = [target, "Output", "Assign"].map(|field| holder.get(field));
        let mut placeholders = Vec::new();
        for node in [next, output, assign].into_iter().flatten() {
            node.collect_placeholders(&mut placeholders);
        }
        if let Some(next) = next {
            self.add_edge(TransitionKind::Choice(exit), next, target);
        }
        let mut flow = Arc::clone(shared);
        if output.is_some() || assign.is_some() {
            let prefix =
                exit.rule().map(|rule| format!("Choices[{}]/", rule.index())).unwrap_or_default();
            self.read_effects(holder, &prefix, Arc::make_mut(&mut flow));
        }
        Branch { next: next.map(read_name), flow, placeholders: placeholders.into() }
    }
}
