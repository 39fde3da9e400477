//! Candidates for a rule or a field that reads the wrong path.

use super::CorrectionKind;
use super::ambiguity::has_fallback;
use super::candidates::{Proposer, StepSite};
use super::expressions::{replace_path_prefix, rewrite_fields};
use super::other_routes::ReadChange;
use crate::analysis::diagnosis::{
    Alternative, DiagnosedRead, FailedRead, MissingPath, NameDifference, PathHint, PayloadPath,
    Producer, Remedy, ResultHint, Source, compare_names, compare_paths, diagnose_missing_read,
    find_compared_operands,
};
use crate::definition::{
    BranchId, Check, Field, Path, Relation, RuleNodeKind, State, TransitionKind,
};
use crate::eval::{FlowError, Trace};
use crate::execution::OriginKind;
use crate::value::{Language, ReferencePath, Root};

/// A read, with the path that should replace it.
type Replacement = (ReferencePath, ReferencePath);

impl<'d> Proposer<'_, 'd> {
    /// If `read` misspells `$states`, proposes to correct that name in every state.
    pub(super) fn propose_states_variable(
        &mut self,
        site: StepSite<'d>,
        read: &ReferencePath,
    ) -> Option<()> {
        let name = read.variable().filter(|_| site.state.flow.language == Language::Jsonata)?;
        compare_names(name, "states")?;
        let member = read
            .key(1)
            .filter(|key| ["input", "result", "context", "errorOutput"].contains(key))?;
        let states = &self.machine.states;
        let mut assigned =
            states.iter().flat_map(|state| state.flows()).flat_map(|(_, flow)| flow.assigned());
        if assigned.any(|variable| variable == name) {
            return None;
        }
        let old = format!("${name}");
        let rewrite =
            |text: &str| replace_path_prefix(text, &old, "$states", |rest| rest.starts_with('.'));
        let mut edits = Vec::new();
        for state in states.iter().filter(|state| state.uses_variables) {
            let node = self.machine.find_state_node(&state.name)?;
            edits.extend(rewrite_fields(node, Language::Jsonata, |_| true, &rewrite)?);
        }
        let kind = CorrectionKind::Path { path: format!("$states.{member}") };
        self.add_candidate(site.step, site.state, kind, edits, true);
        Some(())
    }

    /// Proposes the evident path for a read that caused `error`.
    pub(super) fn propose_field_path(
        &mut self,
        site: StepSite<'d>,
        error: &FlowError,
        failed: &FailedRead,
    ) -> Option<()> {
        let field = error.field;
        // A corrected filter would select other data for all later states.
        if matches!(field, Field::OutputPath | Field::ResultPath) {
            return None;
        }
        let path = self.find_evident_path(site, field, &failed.read, failed.missing.as_ref())?;
        let failed_span = error.computed.as_ref().map(|computed| computed.span);
        if field != Field::CHOICES
            && has_fallback(site.state, field, (&failed.read.read, &path), failed_span)
        {
            return None;
        }
        self.propose_replacements(site, field, &[(failed.read.read.clone(), path)], true)
    }

    pub(super) fn propose_rule_paths(
        &mut self,
        site: StepSite<'d>,
        trace: &Trace,
        reads: &[DiagnosedRead],
    ) {
        let mut evident = Vec::new();
        let mut conjectures = Vec::new();
        for read in reads {
            let missing = diagnose_missing_read(trace, &read.read);
            let evident_path = self.find_evident_path(site, Field::CHOICES, read, missing.as_ref());
            let is_evident = evident_path.is_some();
            let path = evident_path.or_else(|| match &missing {
                Some(missing) => self
                    .find_polled_path(site, missing, reads)
                    .or_else(|| find_unread_result_path(read)),
                None if self.timeline.has_used_up_events() => {
                    find_unread_result_path(read).or_else(|| find_sibling_read(trace, &read.read))
                }
                None => None,
            });
            // A path that another visit finds is optional, not wrong.
            if let Some(path) = path
                && (missing.is_none()
                    || self.holds_in_all_visits(site, &read.read, |value| value.is_none()))
            {
                let replacements = if is_evident { &mut evident } else { &mut conjectures };
                replacements.push((read.read.clone(), path));
            }
        }
        self.propose_replacements(site, Field::CHOICES, &evident, true);
        for conjecture in conjectures {
            self.propose_replacements(site, Field::CHOICES, &[conjecture], false);
        }
    }

    /// In the Choice of a polling loop, returns the path at which another rule reads the polled
    /// result, if only its first key differs from the `missing` path.
    fn find_polled_path(
        &self,
        site: StepSite<'d>,
        missing: &MissingPath,
        reads: &[DiagnosedRead],
    ) -> Option<ReferencePath> {
        let suffix = missing
            .path
            .steps
            .get(1..)
            .filter(|suffix| missing.depth == 0 && !suffix.is_empty())?;
        let polled = reads.iter().find(|other| {
            other.diagnosis.source == Source::Present(Producer::Result)
                && other.origin.step == other.origin.last_task
                && other.read.steps.get(1..) == Some(suffix)
        })?;
        let task = self.diagnoser.get_state(polled.origin.step?)?.id;
        let list_targets = |state: &'d State| state.edges.iter().filter_map(|edge| edge.target);
        let leads_to_task =
            |id| id == task || list_targets(&self.machine[id]).any(|next| next == task);
        list_targets(site.state).any(leads_to_task).then(|| polled.read.clone())
    }

    pub(super) fn propose_replacements(
        &mut self,
        site: StepSite<'d>,
        field: Field,
        replacements: &[Replacement],
        is_evident: bool,
    ) -> Option<()> {
        let is_safe = replacements.iter().all(|(old, new)| {
            self.preserves_other_routes(site.step, field, old, ReadChange::Path(new))
        });
        is_safe.then_some(())?;
        let state_key = get_state_key(field, self.diagnoser.tracer.get_known_transition(site.step));
        let language = site.state.flow.language;
        let rewrite = |text: &str| {
            replacements.iter().fold(text.to_owned(), |text, (old, new)| {
                let is_whole_path = |rest: &str| !rest.starts_with(['.', '[']);
                replace_path_prefix(
                    &text,
                    &old.written(language),
                    &new.written(language),
                    is_whole_path,
                )
            })
        };
        let kind = CorrectionKind::Path { path: replacements.first()?.1.written(language) };
        let edits = rewrite_fields(site.node, language, |key| key == state_key, &rewrite)?;
        let candidate = self.add_candidate(site.step, site.state, kind, edits, is_evident)?;
        let keys = replacements
            .iter()
            .filter_map(|(old, _)| old.steps.iter().rfind(|step| step.key().is_some()));
        candidate.misspelled_keys = keys.cloned().collect();
        Some(())
    }

    /// Returns the path of the very value that `read` was meant for: it has moved, its keys differ
    /// in letter case or separators, the read omits or adds the `Payload` wrapper, or it is in the
    /// state's own result.
    pub(super) fn find_evident_path(
        &mut self,
        site: StepSite<'d>,
        field: Field,
        read: &DiagnosedRead,
        missing: Option<&MissingPath>,
    ) -> Option<ReferencePath> {
        match &read.diagnosis.remedy {
            Some(Remedy::ReadMovedPath(path)) => return Some(path.clone()),
            // The read may also mean a dropped value, or one that the caller omitted.
            Some(Remedy::ReadOwnResult { path, is_evident }) => {
                let is_lost = matches!(read.origin.kind, OriginKind::Lost { .. });
                return (*is_evident && !is_lost).then(|| path.clone());
            }
            _ => {}
        }
        if let Some(ResultHint::WrapperConstant {
            namesake: Some(PayloadPath::InInput(path)),
            ..
        }) = &read.diagnosis.result_hint
        {
            return Some(path.clone());
        }
        let path = find_respelled_path(missing?)?;
        let may_mean_own_result = site.state.flow.language == Language::Jsonata
            && field.follows_work()
            && read.read.root == Root::Input
            && self.diagnoser.tracer.find_in_result(site.step, &read.read.steps).is_some();
        let is_ambiguous = may_mean_own_result
            || self.may_mean_payload_member(site, field, missing?, path)
            || self.may_mean_dropped_value(site, read, missing?.value.as_ref());
        (!is_ambiguous).then(|| path.clone())
    }
}

/// Returns the existing path that differs from `missing` only in format or in a `Payload` wrapper.
pub(super) fn find_respelled_path(missing: &MissingPath) -> Option<&ReferencePath> {
    let Some(PathHint::LikelyPath(likely)) = &missing.hint else { return None };
    (compare_paths(&missing.path, likely) == Some(NameDifference::Format)).then_some(likely)
}

/// Returns the key of the state under which `field` of `transition` is written.
fn get_state_key(field: Field, transition: Option<TransitionKind>) -> String {
    match transition.filter(|_| field.follows_work()) {
        Some(TransitionKind::Catch(_)) => "Catch".to_owned(),
        Some(TransitionKind::Choice(BranchId::Rule(_))) => "Choices".to_owned(),
        _ => field.to_string(),
    }
}

/// Returns the path of the newer value that a Task stored where no rule reads it.
fn find_unread_result_path(read: &DiagnosedRead) -> Option<ReferencePath> {
    let Some(Alternative::UnreadResult { path, result_path: Some(result_path), .. }) =
        &read.diagnosis.alternative
    else {
        return None;
    };
    Some(Path::parse_reference(result_path).ok()?.address.join(path))
}

/// If a single test reads `path`, returns the sibling that another rule reads and that has the
/// value which this test expects.
fn find_sibling_read(trace: &Trace, path: &ReferencePath) -> Option<ReferencePath> {
    let mut readers = trace
        .choice
        .tests
        .iter()
        .enumerate()
        .filter(|(_, test)| test.connective().is_none() && test.reads().contains(&path));
    let (index, test) = readers.next().filter(|_| readers.next().is_none())?;
    let expected = match &test.kind {
        RuleNodeKind::Data(test)
            if let Check::Literal(_, Relation::Equals, literal) = &test.check =>
        {
            literal
        }
        RuleNodeKind::Jsonata(part) => {
            find_compared_operands(part, trace.facts.get(index)?)?.right.1
        }
        _ => return None,
    };
    let parent = path.prefix(path.steps.len().checked_sub(1)?);
    let is_match = |other: &&ReferencePath| {
        *other != path
            && other.starts_with(&parent)
            && other.steps.len() == path.steps.len()
            && trace.effective_environment.lookup(other).value() == Some(expected)
    };
    trace.choice.rule_reads().into_iter().find(is_match).filter(|_| expected.is_string()).cloned()
}
