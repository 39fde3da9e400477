//! Candidates that edit the earlier state in which a value was dropped or left unevaluated.

use super::CorrectionKind;
use super::candidates::{Proposer, StepSite};
use super::expressions::replace_member;
use super::readers::{
    LossSite, Relocation, find_expected_key, is_output_read_whole, list_optional_reads,
    relocate_readers,
};
use crate::analysis::diagnosis::{DiagnosedRead, Producer, Remedy, Source};
use crate::definition::{Field, Filter, Machine, Product, ReadErrorKind, State, TransitionKind};
use crate::execution::OriginKind;
use crate::ids::StepId;
use crate::source::{FieldChange, FieldEdit, Node};
use crate::value::{Accessor, Integration, Language, ReferencePath, Root, json_path};

impl<'d> Proposer<'_, 'd> {
    /// Proposes edits to the state where the value of `read` originated or was lost.
    pub(super) fn propose_for_origin(
        &mut self,
        reader: StepSite<'d>,
        read: &DiagnosedRead,
    ) -> Option<()> {
        let site = self.locate_step(read.origin.step?)?;
        if read.diagnosis.literal_path.is_some() {
            self.propose_literal_paths(reader.step, site);
        }
        let field = match (&read.diagnosis.source, &read.diagnosis.remedy) {
            (
                _,
                Some(
                    Remedy::ReadMovedPath(_)
                    | Remedy::ReadOwnResult { .. }
                    | Remedy::ReadErrorMember(_),
                ),
            ) => return None,
            (Source::ReplacedByError(_), _) => Field::ResultPath,
            (Source::Absent(Producer::Literal), _) if reader.step != site.step => Field::ResultPath,
            (_, Some(Remedy::PreserveInField(field, _))) => *field,
            _ => return None,
        };
        let (state, transition) = self.diagnoser.tracer.find_transition(site.step).ok()?;
        let node = match transition {
            TransitionKind::Next => site.node,
            TransitionKind::Catch(index) => site.node.get("Catch")?.items().get(index)?,
            TransitionKind::Choice(_) => return None,
        };
        let loss = LossSite { site, transition, flow: state.flow_of(transition), node };
        let is_from_result =
            matches!(read.origin.kind, OriginKind::Lost { was_in_result: true, .. });
        let from = read.origin.from.as_ref()?;
        let is_ambiguous = match &read.origin.kind {
            OriginKind::Lost { held, was_in_result: true } => {
                self.may_mean_dropped_value(reader, read, Some(held))
                    || reader.step != site.step
                        && self.may_mean_newer_value(reader.step, reader.step, read)
            }
            _ => self.may_mean_newer_value(site.step, reader.step, read),
        };
        // Every edit changes the object at `ResultPath`.
        let changed_path = get_filter_steps(&loss.flow.result_path).unwrap_or_default();
        if is_ambiguous || is_output_read_whole(self.machine, state, transition, changed_path) {
            return None;
        }
        let key = if is_from_result { from.steps.last() } else { from.steps.first() };
        let optional_reads =
            list_optional_reads(self.machine, state, transition, reader.state.id, key);
        let is_unread =
            |key: &&Accessor| optional_reads.iter().all(|read| !read.steps.contains(key));
        let added_key = key.filter(is_unread);
        let (field, alternatives) = match (loss.flow.language, field) {
            (Language::JsonPath, Field::ResultPath | Field::OutputPath) => {
                (field, Vec::from_iter(self.relocate_result(loss, field, &optional_reads)))
            }
            (Language::JsonPath, Field::ResultSelector | Field::Parameters) => {
                let mut template = node.get(&field.to_string())?;
                // A Pass state's template is the value at its `ResultPath`.
                let is_pass = loss.flow.product == Product::Arguments;
                let mut depth = if is_pass { changed_path.len() } else { 0 };
                while is_pass && let Some(inner) = template.get(from.key(depth)?) {
                    (template, depth) = (inner, depth + 1);
                }
                if is_output_read_whole(self.machine, state, transition, from.steps.get(..depth)?) {
                    return None;
                }
                let steps = if is_from_result { &from.steps } else { from.steps.get(..=depth)? };
                let key = format!("{}.$", steps.last().filter(is_unread)?.key()?);
                (field, vec![vec![add_member(template, &key, json_path(steps))?]])
            }
            (Language::Jsonata, Field::Output | Field::ResultPath) => {
                // An added member must not overwrite one that other states read.
                let output = self.timeline.steps[site.step].output.as_ref()?.data()?;
                if output.child(added_key?).is_some() {
                    return None;
                }
                let may_merge_input = optional_reads
                    .iter()
                    .all(|read| output.find(&read.steps[..1.min(read.steps.len())]).is_some());
                (Field::Output, list_output_edits(loss, from, is_from_result, may_merge_input)?)
            }
            _ => return None,
        };
        let path = read.read.written(reader.state.flow.language);
        let is_evident = matches!(read.origin.kind, OriginKind::Lost { .. });
        let has_open_payload = transition == TransitionKind::Next
            && !is_from_result
            && returns_payload(self.machine, state);
        let is_result_known =
            self.timeline.result(site.step).is_some_and(|result| !result.size().has_unknown);
        for edits in alternatives {
            // Each edit after the first updates a reader of the result.
            let is_result_unread = has_open_payload && edits.len() == 1;
            let depends_on_payload = has_open_payload && reader.state.is_choice()
                || is_result_unread
                    && loss.flow.result_selector.is_none()
                    && loss.flow.output.is_none();
            if has_open_payload && reader.state.is_choice() && !is_result_known
                || is_result_unread && self.is_predetermined(site.step, reader, read)
            {
                continue;
            }
            let kind = CorrectionKind::LostValue { field, path: path.clone() };
            if let Some(candidate) = self.add_candidate(reader.step, state, kind, edits, is_evident)
            {
                candidate.depends_on_payload = depends_on_payload;
            }
        }
        Some(())
    }

    /// Proposes to evaluate the paths that the state of `site` writes as string literals.
    pub(super) fn propose_literal_paths(&mut self, reader: StepId, site: StepSite<'d>) {
        for error in &site.state.errors {
            let edit = site.node.find_member_at(error.span).and_then(|(container, member)| {
                let (key, text) = match &error.kind {
                    ReadErrorKind::PathAsText { key, text } => (format!("{key}.$"), text.clone()),
                    ReadErrorKind::ExpressionAsText { text } => {
                        (member.key.to_string(), format!("{{% {text} %}}"))
                    }
                    _ => return None,
                };
                replace_member(container, &member.key, &key, text)
            });
            let edits = Vec::from_iter(edit);
            self.add_candidate(reader, site.state, CorrectionKind::LiteralPath, edits, true);
        }
    }

    /// Returns the edits that keep the whole input beside the result, and that point the readers of
    /// the result to its new path.
    fn relocate_result(
        &self,
        loss: LossSite<'d>,
        field: Field,
        optional_reads: &[ReferencePath],
    ) -> Option<Vec<FieldEdit>> {
        let LossSite { site, transition, flow, node } = loss;
        let output_steps = get_filter_steps(&flow.output_path)?;
        let result_steps = get_filter_steps(&flow.result_path);
        let replaces_input =
            flow.product != Product::Input && result_steps.is_some_and(<[_]>::is_empty);
        let (change, relocation) = if field == Field::OutputPath && !replaces_input {
            let relocation = Relocation {
                old_prefix: Vec::new(),
                new_prefix: output_steps.to_vec(),
                is_expected: false,
            };
            (FieldChange::Remove { key: "OutputPath".into() }, relocation)
        } else {
            let is_error = matches!(transition, TransitionKind::Catch(_));
            let expected_key = find_expected_key(self.machine, self.timeline, loss);
            let is_expected = expected_key.is_some();
            let key = expected_key.unwrap_or_else(|| {
                if is_error { "error".to_owned() } else { build_result_key(&site.state.name) }
            });
            if self.timeline.steps[site.step].input.data()?.member(&key).is_some() {
                return None;
            }
            let new_prefix = [&[Accessor::Key(key.into())], output_steps].concat();
            let (key, value) = ("ResultPath".into(), json_path(&new_prefix[..1]).into());
            let change = match output_steps {
                [] => FieldChange::Set { key, value },
                _ if node.get("ResultPath").is_none() => {
                    FieldChange::Rename { old_key: "OutputPath".into(), key, value }
                }
                _ => return None,
            };
            (change, Relocation { old_prefix: result_steps?.to_vec(), new_prefix, is_expected })
        };
        let mut edits = vec![FieldEdit { container: node.span, change }];
        edits.extend(relocate_readers(
            self.machine,
            self.timeline,
            loss,
            &relocation,
            optional_reads,
        )?);
        Some(edits)
    }
}

/// Returns whether `state`, or a Task inside it, returns data whose shape the user's code defines.
fn returns_payload(machine: &Machine, state: &State) -> bool {
    let mut inner = state.inner_graphs().iter().flat_map(|&graph| machine.get_graph_states(graph));
    state.task().is_some_and(|task| {
        task.integration.payload().is_some() || task.integration == Integration::OPEN
    }) || inner.any(|inner| returns_payload(machine, inner))
}

/// Returns the accessors of a filter that selects one value.
fn get_filter_steps(filter: &Filter) -> Option<&[Accessor]> {
    match filter {
        Filter::Whole => Some(&[]),
        Filter::Path(path) if path.query.is_empty() => Some(&path.address.steps),
        _ => None,
    }
}

/// Returns `None` unless `template` is an object that lacks `key`.
fn add_member(template: &Node, key: &str, value: String) -> Option<FieldEdit> {
    let name = key.trim_end_matches(".$");
    let is_new = template.as_map()?.iter().all(|member| member.key.trim_end_matches(".$") != name);
    is_new.then(|| FieldEdit::set(template, key, value))
}

/// Returns alternative edits that add the value at `from` to a JSONata `Output`. The members of the
/// old output keep their paths.
fn list_output_edits(
    LossSite { flow, node, .. }: LossSite<'_>,
    from: &ReferencePath,
    is_from_result: bool,
    may_merge_input: bool,
) -> Option<Vec<Vec<FieldEdit>>> {
    let source = if is_from_result {
        ReferencePath::new(Root::Result, &from.steps)
    } else {
        ReferencePath::new(Root::Input, from.steps.get(..1)?)
    };
    let key = source.steps.last()?.key()?;
    let source = source.written(Language::Jsonata);
    let old_output = match node.get("Output") {
        None if flow.product == Product::Error => "$states.errorOutput",
        None => "$states.result",
        Some(output) if output.as_map().is_some() => {
            return Some(vec![vec![add_member(output, key, format!("{{% {source} %}}"))?]]);
        }
        Some(output) => {
            let text = output.text().filter(|_| output.placeholders.is_empty())?;
            text.strip_prefix("{%")?.strip_suffix("%}")?.trim()
        }
    };
    let key = key.replace('\\', "\\\\").replace('\'', "\\'");
    let merges = [
        Some(format!("{old_output}, {{'{key}': {source}}}")),
        may_merge_input.then(|| format!("$states.input, {old_output}")),
    ];
    let set_output =
        |items| vec![FieldEdit::set(node, "Output", format!("{{% $merge([{items}]) %}}"))];
    Some(merges.into_iter().flatten().map(set_output).collect())
}

/// Returns `loadOrderResult` for the state `Load order`.
pub fn build_result_key(state: &str) -> String {
    let mut key = String::new();
    let words = state.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    for word in words.chain(["result"]) {
        let (first, rest) = word.split_at(1);
        key += &if key.is_empty() { first.to_lowercase() } else { first.to_uppercase() };
        key += rest;
    }
    key
}
