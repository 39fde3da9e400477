//! Executes a generated machine and writes its history in the format of `GetExecutionHistory`.
//!
//! It shares no code with the program. Each branch runs to its end on its own clock; a failure
//! then discards the later events of its siblings, and sorting by time interleaves the rest.

use chrono::{DateTime, SecondsFormat};
use fastrand::Rng;
use serde_json::{Value, json};

const START_EPOCH_MILLIS: i64 = 1_772_442_000_000;
const TRANSITION_MILLIS: i64 = 7;
const REDRIVE_DELAY_MILLIS: i64 = 60_000;

/// `millis` counts from the start of the execution.
pub(super) fn format_timestamp(millis: i64) -> String {
    DateTime::from_timestamp_millis(START_EPOCH_MILLIS + millis)
        .unwrap()
        .to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// The `Parameters` of `task`, evaluated on `input`.
pub(super) fn evaluate_arguments(task: &Value, input: &Value) -> Value {
    let mut arguments = task["Parameters"].clone();
    if arguments["Payload"].as_object_mut().unwrap().shift_remove("id.$").is_some() {
        arguments["Payload"]["id"] = input["id"].clone();
    }
    arguments
}

/// A state's output, or the name of its error.
type Outcome = Result<Value, String>;

struct Event {
    millis: i64,
    /// An index of `Simulator::events`.
    previous: Option<usize>,
    type_name: String,
    details: Value,
    /// For an event that starts a state or an iteration, when that ends.
    end_millis: i64,
    /// For an event that draws random values, the state's name and the input's `id`.
    draw_key: Option<(String, Value)>,
    is_discarded: bool,
}

/// The clock and the last event of one branch.
#[derive(Clone, Copy)]
struct Cursor {
    millis: i64,
    previous: Option<usize>,
}

struct Simulator {
    seed: u64,
    events: Vec<Event>,
    can_redrive: bool,
}

/// The history's events. With one `seed`, a call has the same response in every machine.
pub(super) fn simulate_execution(machine: &Value, input: &Value, seed: u64) -> Vec<Value> {
    let mut random = Rng::with_seed(!seed);
    let abort =
        (random.u8(..8) == 0).then(|| (random.i64(100..6000), "ExecutionAborted", json!({})));
    let timeout = machine["TimeoutSeconds"]
        .as_i64()
        .map(|seconds| (seconds * 1000, "ExecutionTimedOut", json!({"error": "States.Timeout"})));
    let interruption = timeout.or(abort);
    let mut simulator = Simulator {
        seed,
        events: Vec::new(),
        can_redrive: interruption.is_none() && random.bool(),
    };
    let mut cursor = Cursor { millis: 0, previous: None };
    simulator.emit_event(&mut cursor, "ExecutionStarted", json!({"input": input.to_string()}));
    cursor.previous = None;
    match simulator.run_scope(machine, input.clone(), &mut cursor, true) {
        Ok(output) => simulator.emit_event(
            &mut cursor,
            "ExecutionSucceeded",
            json!({"output": output.to_string()}),
        ),
        Err(error) => simulator.emit_event(&mut cursor, "ExecutionFailed", build_failure(&error)),
    };
    if let Some((millis, type_name, details)) = interruption
        && millis < cursor.millis
    {
        simulator.discard_events(0, millis);
        simulator.emit_event(&mut Cursor { millis, previous: None }, type_name, details);
    }
    simulator.serialize_events()
}

fn build_failure(error: &str) -> Value {
    json!({"error": error, "cause": "test"})
}

/// The first retrier or catcher of `handlers` that matches `error`.
fn find_handler<'a>(handlers: &'a Value, error: &str) -> Option<&'a Value> {
    handlers.as_array()?.iter().find(|handler| {
        handler["ErrorEquals"]
            .as_array()
            .unwrap()
            .iter()
            .any(|name| name == error || name == "States.ALL")
    })
}

impl Simulator {
    fn emit_event(&mut self, cursor: &mut Cursor, type_name: &str, details: Value) -> usize {
        let index = self.events.len();
        self.events.push(Event {
            millis: cursor.millis,
            previous: cursor.previous.replace(index),
            type_name: type_name.to_owned(),
            details,
            end_millis: cursor.millis,
            draw_key: None,
            is_discarded: false,
        });
        index
    }

    fn discard_events(&mut self, first_index: usize, after_millis: i64) {
        for event in &mut self.events[first_index..] {
            event.is_discarded |= event.millis > after_millis;
        }
    }

    /// A generator for the last event, seeded by the state, the item and their earlier draws.
    fn derive_random(&mut self, name: &str, input: &Value) -> Rng {
        let key = Some((name.to_owned(), input["id"].clone()));
        let draw_count =
            self.events.iter().filter(|event| !event.is_discarded && event.draw_key == key).count();
        self.events.last_mut().unwrap().draw_key = key;
        let bytes = format!("{name}/{}/{draw_count}", input["id"]).into_bytes();
        Rng::with_seed(
            bytes
                .into_iter()
                .fold(self.seed, |hash, byte| Rng::with_seed(hash ^ u64::from(byte)).u64(..)),
        )
    }

    fn run_scope(
        &mut self,
        scope: &Value,
        mut data: Value,
        cursor: &mut Cursor,
        is_top_level: bool,
    ) -> Outcome {
        let mut name = scope["StartAt"].as_str().unwrap();
        loop {
            let state = &scope["States"][name];
            let type_name = state["Type"].as_str().unwrap();
            cursor.millis += TRANSITION_MILLIS;
            let entered = self.emit_event(
                cursor,
                &format!("{type_name}StateEntered"),
                json!({"name": name, "input": data.to_string()}),
            );
            let mut next = &state["Next"];
            match type_name {
                "Fail" => return Err(state["Error"].as_str().unwrap().to_owned()),
                "Wait" => cursor.millis += state["Seconds"].as_i64().unwrap() * 1000,
                "Pass" if state.get("Parameters").is_some() => {
                    data["result"] = json!({"value": self.derive_random(name, &data).u8(..10)});
                }
                "Choice" => {
                    let rule = &state["Choices"][0];
                    let is_match = match rule["TimestampGreaterThan"].as_str() {
                        Some(deadline) => *format_timestamp(cursor.millis) > *deadline,
                        None => data["result"]["value"].as_u64() < rule["NumericLessThan"].as_u64(),
                    };
                    next = if is_match { &rule["Next"] } else { &state["Default"] };
                }
                "Task" | "Parallel" | "Map" => {
                    let mut outcome = self.run_attempts(name, state, &data, cursor);
                    if let Err(error) = &outcome
                        && is_top_level
                        && type_name == "Task"
                        && self.can_redrive
                        && find_handler(&state["Catch"], error).is_none()
                    {
                        self.can_redrive = false;
                        self.emit_event(cursor, "ExecutionFailed", build_failure(error));
                        cursor.millis += REDRIVE_DELAY_MILLIS;
                        self.emit_event(cursor, "ExecutionRedriven", json!({"redriveCount": 1}));
                        outcome = self.run_attempts(name, state, &data, cursor);
                    }
                    self.events[entered].end_millis = cursor.millis;
                    match outcome {
                        Ok(output) => data = output,
                        Err(error) => {
                            next = &find_handler(&state["Catch"], &error).ok_or(error)?["Next"]
                        }
                    }
                }
                _ => {}
            }
            self.events[entered].end_millis = cursor.millis;
            self.emit_event(
                cursor,
                &format!("{type_name}StateExited"),
                json!({"name": name, "output": data.to_string()}),
            );
            let Some(next_name) = next.as_str() else { return Ok(data) };
            name = next_name;
        }
    }

    /// Runs a Task, Parallel or Map state until its retrier gives up.
    fn run_attempts(
        &mut self,
        name: &str,
        state: &Value,
        input: &Value,
        cursor: &mut Cursor,
    ) -> Outcome {
        let type_name = state["Type"].as_str().unwrap();
        let mut retry_count = 0;
        loop {
            let outcome = match type_name {
                "Task" => self.invoke_function(name, state, input, cursor),
                _ => self.run_children(name, state, input, cursor),
            };
            if let Err(error) = &outcome
                && let Some(retrier) = find_handler(&state["Retry"], error)
                && retrier["MaxAttempts"] != retry_count
            {
                cursor.millis += 1000 << retry_count;
                retry_count += 1;
                continue;
            }
            // `...StateSucceeded` and `...StateExited` have the same previous event.
            match (type_name, &outcome) {
                ("Task", _) => {}
                (_, Ok(_)) => {
                    _ = self.emit_event(
                        &mut { *cursor },
                        &format!("{type_name}StateSucceeded"),
                        Value::Null,
                    )
                }
                (_, Err(_)) => {
                    _ = self.emit_event(cursor, &format!("{type_name}StateFailed"), Value::Null)
                }
            }
            return outcome;
        }
    }

    fn invoke_function(
        &mut self,
        name: &str,
        task: &Value,
        input: &Value,
        cursor: &mut Cursor,
    ) -> Outcome {
        let add_resource = |mut details: Value| {
            details["resourceType"] = "lambda".into();
            details["resource"] = "invoke".into();
            details
        };
        let arguments = evaluate_arguments(task, input);
        let scheduled = json!({"region": "eu-west-1", "parameters": arguments.to_string(), "timeoutInSeconds": task["TimeoutSeconds"]});
        self.emit_event(cursor, "TaskScheduled", add_resource(scheduled));
        let mut random = self.derive_random(name, input);
        cursor.millis += random.i64(5..40);
        self.emit_event(cursor, "TaskStarted", add_resource(json!({})));
        let (type_name, error, duration_millis) = match random.u8(..12) {
            0 => {
                ("TaskTimedOut", "States.Timeout", task["TimeoutSeconds"].as_i64().unwrap() * 1000)
            }
            1 | 2 => ("TaskFailed", "Busy", random.i64(50..3000)),
            3 => ("TaskFailed", "Declined", random.i64(50..3000)),
            _ => {
                cursor.millis += random.i64(50..3000);
                let payload = json!({"value": random.u8(..10), "arguments": arguments});
                let result =
                    json!({"ExecutedVersion": "$LATEST", "Payload": payload, "StatusCode": 200});
                self.emit_event(
                    cursor,
                    "TaskSucceeded",
                    add_resource(json!({"output": result.to_string()})),
                );
                let mut output = input.clone();
                output["result"] = payload;
                return Ok(output);
            }
        };
        cursor.millis += duration_millis;
        self.emit_event(cursor, type_name, add_resource(build_failure(error)));
        Err(error.to_owned())
    }

    /// One attempt of a Parallel or Map state. The earliest failure aborts the other children.
    fn run_children(
        &mut self,
        name: &str,
        state: &Value,
        input: &Value,
        cursor: &mut Cursor,
    ) -> Outcome {
        let processor = state.get("ItemProcessor");
        let children: Vec<(&Value, &Value)> = if let Some(processor) = processor {
            let items = input[&state["ItemsPath"].as_str().unwrap()[2..]].as_array().unwrap();
            self.emit_event(cursor, "MapStateStarted", json!({"length": items.len()}));
            items.iter().map(|item| (processor, item)).collect()
        } else {
            self.emit_event(cursor, "ParallelStateStarted", Value::Null);
            state["Branches"].as_array().unwrap().iter().map(|branch| (branch, input)).collect()
        };
        let first_index = self.events.len();
        let concurrency = state["MaxConcurrency"]
            .as_u64()
            .filter(|limit| *limit > 0)
            .map_or(children.len(), |limit| limit as usize);
        let mut workers = vec![*cursor; concurrency];
        let mut failures = Vec::new();
        for (index, (scope, child_input)) in children.into_iter().enumerate() {
            let worker = workers.iter_mut().min_by_key(|worker| worker.millis).unwrap();
            worker.millis += 1 + index as i64;
            let iteration = json!({"name": name, "index": index});
            let started = processor
                .map(|_| self.emit_event(worker, "MapIterationStarted", iteration.clone()));
            let outcome = self.run_scope(scope, child_input.clone(), worker, false);
            if let Some(started) = started {
                self.events[started].end_millis = worker.millis;
                let type_name =
                    if outcome.is_ok() { "MapIterationSucceeded" } else { "MapIterationFailed" };
                self.emit_event(&mut { *worker }, type_name, iteration);
            }
            failures.extend(outcome.err().map(|error| (*worker, error)));
        }
        let Some((failure, error)) = failures.into_iter().min_by_key(|(worker, _)| worker.millis)
        else {
            *cursor = workers.into_iter().max_by_key(|worker| worker.millis).unwrap_or(*cursor);
            return Ok(input.clone());
        };
        *cursor = failure;
        self.abort_children(first_index, failure);
        Err(error)
    }

    /// Aborts each state and iteration from `first_index` on that is running at `failure`.
    fn abort_children(&mut self, first_index: usize, failure: Cursor) {
        self.discard_events(first_index, failure.millis);
        for index in (first_index..self.events.len()).rev() {
            let event = &mut self.events[index];
            if !event.is_discarded && event.end_millis > failure.millis {
                event.end_millis = failure.millis;
                let (type_name, details) = match event.type_name.strip_suffix("Entered") {
                    Some(prefix) => (format!("{prefix}Aborted"), Value::Null),
                    None => ("MapIterationAborted".to_owned(), event.details.clone()),
                };
                self.emit_event(&mut { failure }, &type_name, details);
            }
        }
    }

    fn serialize_events(&self) -> Vec<Value> {
        let mut order: Vec<usize> =
            (0..self.events.len()).filter(|index| !self.events[*index].is_discarded).collect();
        order.sort_by_key(|index| self.events[*index].millis);
        let get_id = |index: usize| order.iter().position(|other| *other == index).unwrap() + 1;
        let serialize_event = |index: &usize| {
            let Event { millis, previous, type_name, details, .. } = &self.events[*index];
            let mut event = json!({
                "timestamp": format_timestamp(*millis),
                "type": type_name,
                "id": get_id(*index),
                "previousEventId": previous.map_or(0, get_id),
            });
            if !details.is_null() {
                let is_state_event =
                    type_name.ends_with("Entered") || type_name.ends_with("Exited");
                let stem =
                    &type_name[if is_state_event { type_name.find("State").unwrap() } else { 0 }..];
                event[format!("{}{}EventDetails", stem[..1].to_lowercase(), &stem[1..])] =
                    details.clone();
            }
            event
        };
        order.iter().map(serialize_event).collect()
    }
}
