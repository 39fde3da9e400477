//! Detects a decision that rests on one page of a paginated result.

use super::anomaly::{DiagnosedAnomaly, SourceResult, normalize_key};
use super::diagnoser::{Diagnoser, Subject};
use super::model::Anomaly;
use super::operands::is_empty_value;
use crate::definition::{BranchId, Field, State, Template};
use crate::value::{Accessor, PartialValue};

impl Diagnoser<'_> {
    /// Returns `None` unless the subject depends on the items of a page, found nothing in them,
    /// and the definition cannot request the next page.
    pub(super) fn find_unused_page_token(
        &mut self,
        subject: &Subject<'_>,
        source: &SourceResult,
    ) -> Option<DiagnosedAnomaly> {
        let (parent, body, token) = source.list_bodies().find_map(|(path, body)| {
            let token = body.members().find(|member| {
                is_response_token(&member.key)
                    && matches!(member.value, PartialValue::String(_) | PartialValue::Object(_))
                    && !is_empty_value(&member.value)
            })?;
            Some((path, body, &*token.key))
        })?;
        let read_key = source.path.strip_prefix(&parent[..])?.first().and_then(Accessor::key);
        let reads_items = read_key.is_none_or(|key| {
            key.ends_with("Count") || body.member(key).is_none_or(PartialValue::is_array)
        });
        let is_complete = body.member("IsTruncated") == Some(&false.into());
        let has_items = body
            .members()
            .any(|member| member.value.as_list().is_some_and(|items| !items.is_empty()));
        // A Task with a limit that returns items may be meant to read only the first ones.
        let is_limited = has_items && has_argument(self.get_state(source.step)?, is_limit);
        // `marker` is also an ordinary name, so it counts only beside an array.
        let is_page = normalize_key(token) != "marker"
            || body.members().any(|member| member.value.is_array());
        if !is_page
            || !reads_items
            || is_complete
            || is_limited
            || self.may_request_next_page(source, token)
        {
            return None;
        }
        let is_empty = subject.origin.value.as_ref().is_none_or(is_empty_value);
        if !is_empty && matches!(self.decide_with(subject, None), Some(BranchId::Rule(_))) {
            return None;
        }
        let path = [parent, vec![Accessor::Key(token.into())]].concat();
        Some((Anomaly::UnusedPageToken { task: self.get_state_name(source.step), path }, None))
    }

    /// Returns whether a rule tests `token`, or a Task with the same resource takes a token.
    fn may_request_next_page(&self, source: &SourceResult, token: &str) -> bool {
        let get_resource = |state: &State| Some(state.task()?.resource.clone());
        let resource = self.get_state(source.step).and_then(get_resource);
        let is_token =
            |step: &Accessor| step.key().is_some_and(|key| key == token || is_response_token(key));
        self.tracer.machine.states.iter().any(|state| match state.choice() {
            Some(choice) => choice.rule_reads().iter().any(|read| read.steps.iter().any(is_token)),
            None => get_resource(state) == resource && has_argument(state, is_request_token),
        })
    }
}

fn is_response_token(key: &str) -> bool {
    let key = normalize_key(key);
    let is_next = key.starts_with("next")
        && ["token", "marker", "cursor", "page", "link"].iter().any(|end| key.ends_with(end));
    // CloudWatch Logs returns its forward and backward tokens on the last page too.
    is_next && !key.contains("ward")
        || key.starts_with("lastevaluated")
        || matches!(key.as_str(), "marker" | "paginationtoken" | "nextrecordname")
}

fn is_request_token(key: &str) -> bool {
    let normalized = normalize_key(key);
    is_response_token(key)
        || ["continuationtoken", "pagetoken", "cursor", "marker", "exclusivestart", "startrecord"]
            .iter()
            .any(|part| normalized.contains(part))
}

fn is_limit(key: &str) -> bool {
    matches!(key, "Limit" | "MaxResults" | "MaxItems" | "MaxKeys" | "MaxRecords")
}

/// Returns whether the arguments of `state` may have a key that satisfies `predicate`.
fn has_argument(state: &State, predicate: fn(&str) -> bool) -> bool {
    state.flow.templates().any(|(field, template)| {
        matches!(field, Field::Parameters | Field::Arguments) && has_key(template, predicate)
    })
}

fn has_key(template: &Template, predicate: fn(&str) -> bool) -> bool {
    match template {
        Template::Object(members) => {
            members.iter().any(|(key, member)| predicate(key) || has_key(member, predicate))
        }
        Template::Literal(value) => value.keys().any(predicate),
        Template::Computed(computed) => {
            computed.source.text().split(|c: char| !c.is_alphanumeric() && c != '_').any(predicate)
        }
        Template::List(_) | Template::Unresolved { .. } => false,
    }
}
