//! The Map state: its items, batches, tolerance and result.

use super::map_parallel::{Children, LaneInput, Schedule};
use super::remove_redrive_count;
use super::runner::{Interruption, Runner, unknown};
use super::sampling::build_unrecorded;
use super::settings::{check_setting, checked, fill_setting, setting};
use crate::definition::{Batcher, Field, MapState, Setting, SettingKind, State, timestamp};
use crate::eval::{Environment, EvalError, FlowError, FlowEvaluator, with_unknown_fields};
use crate::execution::timeline::LazyValue;
use crate::ids::StepId;
use crate::limits;
use crate::value::{Language, PartialValue, Unknown, UnknownReason, Unsupported, keys};

/// The numeric fields of a Map. `None` where a field is omitted.
struct MapLimits {
    concurrency: Option<PartialValue>,
    tolerated_count: Option<PartialValue>,
    tolerated_percentage: Option<PartialValue>,
    max_items: Option<PartialValue>,
}

impl Runner<'_> {
    pub(super) fn map(
        &mut self,
        state: &State,
        map: &MapState,
        step_id: StepId,
        environment: &Environment,
    ) -> Result<PartialValue, Interruption> {
        let language = state.flow.language;
        let limits =
            evaluate_limits(&mut self.create_flow_evaluator(environment.clone()), map, language)
                .map_err(|stopped| self.record_flow_error(step_id, stopped))?;
        let read = if map.has_reader { Some(self.call(state, step_id)?) } else { None };
        let build = |flow: &mut FlowEvaluator<'_>| {
            let items = select_items(flow, map, language, read.clone())?;
            build_lanes(flow, map, language, &items, &limits)
        };
        let mut lanes = build(&mut self.create_flow_evaluator(environment.clone()))
            .map_err(|stopped| self.record_flow_error(step_id, stopped))?;
        self.timeline.steps[step_id].item_count = count_items(map, &lanes);
        let list_inputs = |lanes: &[LaneInput]| {
            PartialValue::list(lanes.iter().map(|lane| lane.input.clone()).collect())
        };
        let evaluate = |flow: &mut FlowEvaluator<'_>| Ok(list_inputs(&build(flow)?));
        let inputs =
            self.replay_lane_inputs(state, step_id, environment, list_inputs(&lanes), evaluate)?;
        for (lane, (_, input)) in lanes.iter_mut().zip(inputs.children()) {
            lane.input = input.clone();
        }
        let tolerance = limits.compute_tolerance(lanes.iter().map(|lane| lane.item_count).sum());
        let is_intolerant = tolerance == Ok(0);
        let quota = match map.is_distributed {
            true => limits::AWS_DISTRIBUTED_CONCURRENCY,
            false => limits::AWS_INLINE_CONCURRENCY,
        };
        let schedule = Schedule {
            concurrency: to_bound(limits.concurrency.as_ref()).map_or(quota, |own| own.min(quota)),
            children: map
                .is_distributed
                .then_some(Children { is_express: map.has_express_children, tolerance }),
        };
        let start = self.now;
        let outputs = match self.run_lanes(step_id, lanes, &schedule) {
            Err(Interruption::Error(raised))
                if !map.is_distributed && !raised.is_fatal && !is_intolerant =>
            {
                return Err(unknown(Unsupported::ToleratedFailure.into(), step_id));
            }
            outputs => outputs?,
        };
        if let Some(concurrency) = limits.concurrency.as_ref().and_then(PartialValue::unknown)
            && outputs.len() > 1
            && self.now > start
        {
            self.unknown_waits.add(concurrency.unknown_reason.clone());
        }
        self.events += if map.is_distributed { 3 } else { 1 };
        let result = build_result(
            &mut self.create_flow_evaluator(environment.clone()),
            map,
            language,
            outputs,
        )
        .map_err(|stopped| self.record_flow_error(step_id, stopped))?;
        self.timeline.steps[step_id].writer_result = map.has_writer.then(|| result.clone());
        Ok(result)
    }

    /// Whether `map` may start a Map Run of `item_count` items with the recorded outcome.
    pub(super) fn allows_map_run(
        &mut self,
        state: &State,
        map: &MapState,
        environment: &Environment,
        item_count: Option<usize>,
        has_exceeded_tolerance: bool,
    ) -> bool {
        let (language, flow) =
            (state.flow.language, &mut self.create_flow_evaluator(environment.clone()));
        let Ok(limits) = evaluate_limits(flow, map, language) else { return false };
        // One placeholder stands for the items that an `ItemReader` has read.
        let read = map.has_reader.then(|| PartialValue::list(vec![build_unrecorded()]));
        let lanes = select_items(flow, map, language, read)
            .and_then(|items| build_lanes(flow, map, language, &items, &limits));
        let lanes = match lanes {
            Ok(lanes) => lanes,
            Err(error) => return matches!(error.stop, EvalError::Unknown(_)),
        };
        let total = if map.has_reader {
            u32::MAX as usize
        } else {
            lanes.iter().map(|lane| lane.item_count).sum()
        };
        count_items(map, &lanes).zip(item_count).is_none_or(|(new, old)| new == old)
            && !(has_exceeded_tolerance && limits.compute_tolerance(total) == Ok(total))
    }

    /// Checks the items of a Map that is mocked whole, and returns its mocked result.
    pub(super) fn call_mocked_map(
        &mut self,
        state: &State,
        map: &MapState,
        step_id: StepId,
        environment: &Environment,
    ) -> Result<PartialValue, Interruption> {
        select_items(
            &mut self.create_flow_evaluator(environment.clone()),
            map,
            state.flow.language,
            None,
        )
        .map_err(|stopped| self.record_flow_error(step_id, stopped))?;
        self.call(state, step_id)
    }

    /// The context object of a child execution that starts now with `input`.
    pub(super) fn defer_child_context(&self, input: PartialValue, is_express: bool) -> LazyValue {
        let (now, unknown_reason) = (self.now, self.unknown_waits.unknown_reason.clone());
        let parent_context = self.timeline.context.clone();
        LazyValue::new(move || {
            let start_time = match unknown_reason {
                Some(unknown_reason) => Unknown::derived(unknown_reason).into(),
                None => timestamp::with_millis(now).into(),
            };
            let role = parent_context.get().at(&keys("Execution.RoleArn"));
            let fields = [("Input", input), ("StartTime", start_time)];
            let execution = fields.into_iter().chain(role.map(|role| ("RoleArn", role))).collect();
            let defaults = with_unknown_fields(&PartialValue::default());
            let execution =
                defaults.member("Execution").cloned().unwrap_or_default().merged(&execution);
            let context = defaults.merged(&PartialValue::object([("Execution", execution)]));
            if is_express { remove_redrive_count(&context) } else { context }
        })
    }
}

impl MapLimits {
    /// How many of `item_count` items may fail. A threshold of 0 counts as unset.
    fn compute_tolerance(&self, item_count: usize) -> Result<usize, UnknownReason> {
        let thresholds = [&self.tolerated_count, &self.tolerated_percentage];
        if let Some(threshold) = thresholds.into_iter().flatten().find_map(PartialValue::unknown) {
            return Err(threshold.unknown_reason.clone());
        }
        let [count, percentage] = thresholds
            .map(|threshold| threshold.as_ref()?.to_number().filter(|number| *number > 0.0));
        let share = percentage.map(|percentage| percentage * item_count as f64 / 100.0);
        let tolerance = count.into_iter().chain(share).map(|number| number as usize).min();
        Ok(tolerance.unwrap_or(0).min(item_count))
    }
}

/// The item count that a history records. `None` for a Map with an `ItemReader` or an `ItemBatcher`.
fn count_items(map: &MapState, lanes: &[LaneInput]) -> Option<usize> {
    (!map.has_reader && map.batcher.is_none()).then_some(lanes.len())
}

/// The value of a field such as `MaxConcurrency`, in which 0 means unbounded.
fn to_bound(value: Option<&PartialValue>) -> Option<usize> {
    value?.to_number().map(|number| number as usize).filter(|bound| *bound > 0)
}

fn evaluate_optional(
    flow: &mut FlowEvaluator<'_>,
    field: Option<&Setting>,
    language: Language,
) -> Result<Option<PartialValue>, FlowError> {
    field.map(|field| setting(flow, field, language)).transpose()
}

fn stop_undecided(field: Field, unknown_reason: UnknownReason) -> FlowError {
    FlowError { field, computed: None, stop: unknown_reason.into() }
}

/// Evaluates the fields that precede the items.
fn evaluate_limits(
    flow: &mut FlowEvaluator<'_>,
    map: &MapState,
    language: Language,
) -> Result<MapLimits, FlowError> {
    let mut evaluate = |field: &Option<Setting>| evaluate_optional(flow, field.as_ref(), language);
    let limits = MapLimits {
        concurrency: evaluate(&map.concurrency)?,
        tolerated_count: evaluate(&map.tolerated_count)?,
        tolerated_percentage: evaluate(&map.tolerated_percentage)?,
        max_items: evaluate(&map.max_items)?,
    };
    evaluate(&map.reader_arguments)?;
    Ok(limits)
}

/// The array or object to iterate over. `read` is the result of the `ItemReader`.
fn select_items(
    flow: &mut FlowEvaluator<'_>,
    map: &MapState,
    language: Language,
    read: Option<PartialValue>,
) -> Result<PartialValue, FlowError> {
    let field = map.items.as_ref().filter(|_| read.is_none());
    let items = match field {
        Some(field) => fill_setting(flow, field)?,
        None => read.unwrap_or_else(|| flow.environment.input.clone()),
    };
    match (&items, field) {
        (PartialValue::Object(_), _) if map.is_distributed => Ok(items),
        (_, Some(field)) => check_setting(items, field, language),
        (_, None) => {
            checked(items, map.get_items_or_reader_field(language), SettingKind::List, language)
        }
    }
}

/// Applies `MaxItems`, `ItemSelector` and `ItemBatcher` to `items`.
fn build_lanes(
    flow: &mut FlowEvaluator<'_>,
    map: &MapState,
    language: Language,
    items: &PartialValue,
    limits: &MapLimits,
) -> Result<Vec<LaneInput>, FlowError> {
    let undetermined = [Some(items), items.other_members(), limits.max_items.as_ref()];
    for value in undetermined.into_iter().flatten() {
        if let PartialValue::Unknown(unknown) = value {
            return Err(stop_undecided(
                map.get_items_or_reader_field(language),
                unknown.unknown_reason.clone(),
            ));
        }
    }
    let outer = flow.environment.clone();
    let mut inputs = Vec::new();
    let max_items = to_bound(limits.max_items.as_ref()).unwrap_or(usize::MAX);
    for (index, (accessor, value)) in items.children().take(max_items).enumerate() {
        let key = accessor.key().map(|key| ("Key", PartialValue::from(key)));
        inputs.push(match (&map.selector, key) {
            (None, None) => value.clone(),
            (None, Some(key)) => PartialValue::object([key, ("Value", value.clone())]),
            (Some(selector), key) => {
                let source = map.is_distributed.then(|| match map.has_reader {
                    true => ("Source", build_unrecorded()),
                    false => ("Source", "STATE_DATA".into()),
                });
                flow.environment = outer.at_item(index, value.clone());
                for (field, value) in key.into_iter().chain(source) {
                    let context = &mut flow.environment.context;
                    let extended = context.with(&keys(&format!("Map.Item.{field}")), value);
                    *context = extended.unwrap_or_else(|| context.clone());
                }
                flow.fill(selector.field, &selector.value)?
            }
        });
    }
    flow.environment = outer;
    let to_lane = |(input, item_count)| LaneInput { graph: map.graph, input, item_count };
    Ok(match &map.batcher {
        Some(batcher) => {
            build_batches(flow, batcher, &inputs, language)?.into_iter().map(to_lane).collect()
        }
        None => inputs.into_iter().map(|input| to_lane((input, 1))).collect(),
    })
}

/// Each batch, with its number of items.
fn build_batches(
    flow: &mut FlowEvaluator<'_>,
    batcher: &Batcher,
    items: &[PartialValue],
    language: Language,
) -> Result<Vec<(PartialValue, usize)>, FlowError> {
    const FIELD: Field = Field::Setting("ItemBatcher");
    let mut evaluate = |field: &Option<Setting>| evaluate_optional(flow, field.as_ref(), language);
    let batch_input = evaluate(&batcher.input)?.map(|input| ("BatchInput", input));
    let bounds = [evaluate(&batcher.max_items)?, evaluate(&batcher.max_bytes)?];
    if let Some(unknown) = bounds.iter().flatten().find_map(PartialValue::unknown) {
        return Err(stop_undecided(FIELD, unknown.unknown_reason.clone()));
    }
    let [max_items, max_bytes] = bounds.map(|bound| to_bound(bound.as_ref()));
    let mut batches = Vec::new();
    for chunk in items.chunks(max_items.unwrap_or(usize::MAX)) {
        let items = ("Items", PartialValue::list(chunk.to_vec()));
        let batch = PartialValue::object(batch_input.clone().into_iter().chain([items]));
        if batch.size().bytes > max_bytes.unwrap_or(limits::AWS_PAYLOAD_BYTES) {
            return Err(stop_undecided(FIELD, Unsupported::BatchSize.into()));
        }
        batches.push((batch, chunk.len()));
    }
    Ok(batches)
}

/// The Map's raw result, as its `ResultWriter` shapes it.
fn build_result(
    flow: &mut FlowEvaluator<'_>,
    map: &MapState,
    language: Language,
    outputs: Vec<PartialValue>,
) -> Result<PartialValue, FlowError> {
    if !map.has_writer {
        return Ok(PartialValue::list(outputs));
    }
    let generated = || PartialValue::from(Unknown::derived(Unsupported::ResultWriter.into()));
    let mut evaluate = |field: &Option<Setting>| evaluate_optional(flow, field.as_ref(), language);
    if let Some(arguments) = evaluate(&map.writer_arguments)? {
        let bucket = arguments.at(&keys("Bucket")).unwrap_or_else(generated);
        let details = PartialValue::object([("Bucket", bucket), ("Key", generated())]);
        return Ok(PartialValue::object([
            ("MapRunArn", generated()),
            ("ResultWriterDetails", details),
        ]));
    }
    let config = evaluate(&map.writer_config)?.unwrap_or_default();
    let [transformation, output_type] =
        ["Transformation", "OutputType"].map(|key| config.member(key).map(PartialValue::as_str));
    let has_unknown_output =
        outputs.iter().any(|output| matches!(output, PartialValue::Unknown(_)));
    Ok(match (transformation.flatten(), output_type.unwrap_or(Some("JSON"))) {
        (Some("COMPACT"), Some("JSON")) => PartialValue::list(outputs),
        (Some("FLATTEN"), Some("JSON")) if !has_unknown_output => {
            let items = outputs
                .iter()
                .flat_map(|output| output.as_list().unwrap_or(std::slice::from_ref(output)));
            PartialValue::list(items.cloned().collect())
        }
        _ => generated(),
    })
}
