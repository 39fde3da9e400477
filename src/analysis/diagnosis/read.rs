//! Classifies the provenance of a path that a step reads.

use std::collections::VecDeque;

use super::diagnoser::{Diagnoser, Subject};
use super::model::{DiagnosedRead, Diagnosis, Evidence, Loss, Producer, Remedy, Site, Source};
use super::names::{NameDifference, compare_names};
use super::result_hints::find_result_hint;
use crate::collections::IndexSet;
use crate::definition::{Field, Filter, RuleNode, TransitionKind};
use crate::eval::Trace;
use crate::execution::{Origin, OriginKind, reevaluate_step};
use crate::ids::StepId;
use crate::value::{Accessor, PartialValue, ReferencePath, Root};

impl Diagnoser<'_> {
    /// Diagnoses `read` as a rule of the Choice at `step` reads it.
    pub fn diagnose_rule_read(&mut self, step: StepId, read: &ReferencePath) -> DiagnosedRead {
        let origin = self.tracer.trace_rule_read(step, read);
        let origin = self.skip_unrelated_catchers(step, origin);
        self.diagnose(step, None, read, origin)
    }

    /// Diagnoses `read` as `field` of `step` reads it.
    pub fn diagnose_field_read(
        &mut self,
        step: StepId,
        field: Field,
        read: &ReferencePath,
    ) -> DiagnosedRead {
        let origin = self.tracer.trace_field_origin(step, field, read);
        // A path that no result of an unmocked integration has is absent, and so may be lost.
        let lacking = origin.value.as_ref().and_then(PartialValue::find_lacking_integration);
        let loss = lacking.and_then(|_| self.tracer.find_field_loss(step, field, read));
        let origin = loss.unwrap_or(origin);
        let origin = self.skip_unrelated_catchers(step, origin);
        self.diagnose(step, Some(field), read, origin)
    }

    /// As [`Self::diagnose_field_read`], for a run on generated data. That such an input or payload
    /// lacks `read` is no evidence, so the last state that replaced the data is at fault.
    pub fn diagnose_witness_read(
        &mut self,
        step: StepId,
        field: Field,
        read: &ReferencePath,
    ) -> DiagnosedRead {
        let origin = self.tracer.trace_field_origin(step, field, read);
        let source = self.tracer.trace_field_source(step, field, read);
        let is_superseded = matches!(source.kind, OriginKind::Result)
            && source
                .step
                .is_some_and(|task| origin.step < Some(task) || self.is_polled_by(task, step));
        self.diagnose(step, Some(field), read, if is_superseded { source } else { origin })
    }

    /// Diagnoses the paths that the rules of `trace` read, starting with the last evaluated test.
    pub fn diagnose_choice(&mut self, step: StepId, trace: &Trace) -> Vec<DiagnosedRead> {
        const MAX_PATHS: usize = 12;
        let evaluated = trace.steps.iter().rev().flat_map(|&test| trace.choice.tests[test].reads());
        let reads: IndexSet<&ReferencePath> =
            evaluated.chain(trace.choice.tests.iter().flat_map(RuleNode::reads)).collect();
        reads.into_iter().take(MAX_PATHS).map(|read| self.diagnose_rule_read(step, read)).collect()
    }

    /// `field` is `None` for a rule.
    fn diagnose(
        &mut self,
        step: StepId,
        field: Option<Field>,
        read: &ReferencePath,
        origin: Origin,
    ) -> DiagnosedRead {
        let subject = Subject { step, read, origin: &origin };
        let (source, site) = match self.find_discarded_result(&subject) {
            Some((task, result_path)) => (
                Source::DiscardedResult { result_path },
                Some(self.locate_field(task, Field::ResultPath)),
            ),
            None => (
                self.classify_source(&subject),
                origin.step.map(|step| match origin.field {
                    Some(field) => self.locate_field(step, field),
                    None => Site { state: self.get_state_name(step), field: None, span: None },
                }),
            ),
        };
        let own_result = field.and_then(|field| self.find_own_result(&subject, field));
        // The shape of an earlier result is irrelevant to a read of the state's own.
        let state =
            origin.step.filter(|_| own_result.is_none()).and_then(|step| self.get_state(step));
        let (remedy, remedy_value) = own_result
            .or_else(|| self.find_error_member(&subject))
            .or_else(|| Some((self.find_remedy(&subject)?, None)))
            .unzip();
        let (alternative, alternative_value) = self.find_alternative(&subject).unzip();
        let (result_hint, payload_value) = state
            .and_then(|state| find_result_hint(state, self.tracer.timeline, &subject))
            .map_or((None, None), |(hint, value)| (Some(hint), value));
        let (anomaly, anomaly_value) = self
            .find_anomaly(&subject)
            .or_else(|| {
                // Only the advice to keep a dropped value needs this warning.
                matches!(remedy, Some(Remedy::PreserveInField(..)))
                    .then(|| self.find_newer_value(&subject))?
            })
            .unzip();
        let evidence = Evidence {
            source_value: self.find_source_value(&origin, &source),
            operands: self.list_operands(&origin),
            remedy_value: remedy_value.flatten(),
            alternative_value,
            payload_value,
            anomaly_value: anomaly_value.flatten(),
        };
        let diagnosis = Diagnosis {
            source,
            site,
            source_path: origin.from.as_ref().map(|from| from.steps.to_vec()).unwrap_or_default(),
            remedy,
            alternative,
            result_hint,
            anomaly,
            literal_path: self.find_literal_path(&subject, &evidence),
        };
        DiagnosedRead { read: read.clone(), origin, diagnosis, evidence }
    }

    fn classify_source(&mut self, subject: &Subject<'_>) -> Source {
        let origin = subject.origin;
        let step = origin.step.unwrap_or_default();
        let from = origin.from.as_ref();
        let is_absent = origin.value.is_none();
        let producer = match &origin.kind {
            OriginKind::Unknown(reason) => return Source::Untraced(*reason),
            OriginKind::Lost { held, was_in_result: true } => {
                return Source::FilteredFromResult {
                    branch: self.decide_with(subject, Some(held)),
                };
            }
            OriginKind::Lost { held, .. } => {
                let earlier = from.map(|from| self.tracer.follow(step, from));
                let writer = earlier
                    .and_then(|earlier| earlier.via.last().map(|edge| edge.step).or(earlier.step));
                return Source::Lost {
                    writer: writer.map(|writer| self.get_state_name(writer)),
                    loss: self.classify_loss(step, origin.field.unwrap_or(Field::ResultPath)),
                    branch: self.decide_with(subject, Some(held)),
                };
            }
            OriginKind::Unassigned if is_absent => {
                return Source::Unassigned(self.find_ineffective_assign(subject));
            }
            OriginKind::Error
                if is_absent
                    && matches!(from.and_then(|from| from.key(0)), Some("Error" | "Cause")) =>
            {
                return Source::InsideErrorString;
            }
            OriginKind::Error if is_absent && origin.via.is_empty() && step != subject.step => {
                return Source::ReplacedByError(self.classify_loss(step, Field::ResultPath));
            }
            OriginKind::Error => Producer::Error,
            OriginKind::Input | OriginKind::Unassigned => Producer::Input,
            OriginKind::Result => Producer::Result,
            OriginKind::Literal => Producer::Literal,
            OriginKind::Context => Producer::Context,
            OriginKind::Computed(derivation) => {
                Producer::Computed { expression: derivation.text.clone() }
            }
        };
        if is_absent { Source::Absent(producer) } else { Source::Present(producer) }
    }

    fn classify_loss(&mut self, step: StepId, field: Field) -> Loss {
        let exit = self.tracer.find_transition(step);
        let site = self.locate_field(step, field);
        if field.gives_items() {
            return Loss::Iteration(site);
        }
        let Ok((state, transition)) = exit else { return Loss::Filtered(site) };
        let flow = state.flow_of(transition);
        let result_path = flow.result_path.path().map(|path| path.text.to_string());
        let is_default = flow.span_of(field).is_none();
        if field != Field::ResultPath && !(field == Field::Output && is_default) {
            return Loss::Filtered(site);
        }
        Loss::Overwritten {
            site: Site { span: Some(flow.span_of(field).unwrap_or(flow.span)), ..site },
            result_path,
            is_error: matches!(transition, TransitionKind::Catch(_)),
            is_default,
        }
    }

    fn find_remedy(&mut self, subject: &Subject<'_>) -> Option<Remedy> {
        let step = subject.origin.step?;
        let OriginKind::Lost { held, was_in_result } = &subject.origin.kind else { return None };
        let field = subject.origin.field?;
        if !was_in_result && let Some(path) = self.find_moved_value(subject, held) {
            return Some(Remedy::ReadMovedPath(path));
        }
        if !was_in_result && let Some(remedy) = self.find_similar_result_member(subject) {
            return Some(remedy);
        }
        // `OutputPath` selected another part of the result, which may be intended.
        if *was_in_result && field == Field::OutputPath {
            return None;
        }
        Some(Remedy::PreserveInField(field, self.find_span(step, field)?))
    }

    /// Finds the member that the lost path names in another format, in the result that the path now
    /// leads into or in the API model of that result.
    fn find_similar_result_member(&mut self, subject: &Subject<'_>) -> Option<Remedy> {
        let source = self.tracer.follow(subject.step, subject.origin.from.as_ref()?);
        let step = source.step.filter(|_| matches!(source.kind, OriginKind::Result))?;
        let (task, result) = (self.get_state(step)?.task()?, self.tracer.timeline.result(step)?);
        let steps = source.from?.steps;
        let prefix = subject.read.steps.strip_suffix(&steps[..])?;
        let (key, rest) = (steps.first()?.key()?, &steps[1..]);
        let modelled = task.integration.list_member_names().map(|name| -> &str { name });
        let name = result.keys().chain(modelled).find(|name| {
            *name != key
                && compare_names(name, key) == Some(NameDifference::Format)
                && !task.integration.is_beside_payload(name)
        })?;
        let steps = [&[Accessor::Key(name.into())], rest].concat();
        let is_modelled =
            task.integration.shape.is_some_and(|shape| shape.get_descendant(&steps).is_some());
        (is_modelled || result.find(&steps).is_some()).then(|| Remedy::ReadResultMember {
            task: self.get_state_name(step),
            path: ReferencePath::new(subject.read.root, prefix).join(&steps),
        })
    }

    /// Returns the current path of the `lost` value. An equal value qualifies only if it has the
    /// same origin, and is a Map's item only if `lost` is: a fixed path into the Map's collection
    /// would give every iteration the same item.
    fn find_moved_value(
        &mut self,
        subject: &Subject<'_>,
        lost: &PartialValue,
    ) -> Option<ReferencePath> {
        const MAX_VISITED: usize = 500;
        let expected = self.tracer.follow(subject.origin.step?, subject.origin.from.as_ref()?);
        let list_item_steps = |origin: &Origin| {
            let edges = origin.via.iter().filter(|edge| edge.field.gives_items());
            Vec::from_iter(edges.map(|edge| edge.step))
        };
        let step = &self.tracer.timeline.steps[subject.step];
        let is_unfiltered = matches!(self.get_state(subject.step)?.flow.input_path, Filter::Whole);
        let mut pending = VecDeque::from([
            (ReferencePath::root(Root::Input), step.input.data().filter(|_| is_unfiltered)?),
            (ReferencePath::root(Root::Variables), step.variables.values.clone()),
        ]);
        for _ in 0..MAX_VISITED {
            let (path, value) = pending.pop_front()?;
            if !value.size().has_unknown && value.agrees_with(lost) {
                let actual = self.tracer.follow(subject.step, &path);
                if (actual.step, actual.field) == (expected.step, expected.field)
                    && actual.from.is_some()
                    && actual.from == expected.from
                    && list_item_steps(&actual) == list_item_steps(&expected)
                {
                    return Some(path);
                }
            }
            let children = value.children().take(MAX_VISITED.saturating_sub(pending.len()));
            pending.extend(children.map(|(key, child)| (path.join(&[key]), child.clone())));
        }
        None
    }

    fn find_source_value(&mut self, origin: &Origin, source: &Source) -> Option<PartialValue> {
        let timeline = self.tracer.timeline;
        match source {
            Source::Absent(Producer::Input) => timeline.input.data(),
            Source::Absent(Producer::Result) => timeline.result(origin.step?),
            Source::Absent(Producer::Literal) => {
                let machine = self.tracer.machine;
                let step =
                    reevaluate_step(machine, timeline, origin.step?, self.tracer.executor())?;
                let field = origin.field.unwrap_or(Field::Output);
                step.find_stage(field).cloned()
            }
            _ => None,
        }
    }

    fn list_operands(&mut self, origin: &Origin) -> Vec<(ReferencePath, PartialValue)> {
        const MAX_OPERANDS: usize = 3;
        let (OriginKind::Computed(derivation), Some(step), Some(_)) =
            (&origin.kind, origin.step, &origin.value)
        else {
            return Vec::new();
        };
        let field = origin.field.unwrap_or(Field::Output);
        let operands = derivation.operands.iter().take(MAX_OPERANDS);
        operands
            .filter_map(|path| {
                Some((path.clone(), self.tracer.trace_field_origin(step, field, path).value?))
            })
            .collect()
    }
}
