//! Generates recorded executions of a small machine.

use serde_json::{Value, json};

const FIRST_START_MS: u64 = 1_780_272_000_000;

/// What the Task of one execution does.
#[derive(Clone, Debug)]
pub(super) enum TaskOutcome {
    Return(Value),
    Throw { error: &'static str, cause: String },
}

/// All that determines the history of one execution.
#[derive(Clone, Debug)]
pub(super) struct Ticket {
    /// It starts this many hours after the first.
    pub index: u64,
    pub input: Value,
    pub outcome: TaskOutcome,
    /// Whether its first attempt is throttled and retried.
    pub is_retried: bool,
}

pub(super) fn create_definition() -> Value {
    json!({"StartAt": "Classify", "States": {
        "Classify": {
            "Type": "Task", "Resource": "arn:aws:lambda:eu-west-1:123456789012:function:classify",
            "ResultPath": "$.triage", "Retry": [{"ErrorEquals": ["Throttled"]}],
            "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Dropped"}], "Next": "Assign",
        },
        "Assign": {"Type": "Choice", "Default": "Queue", "Choices": [
            {"Variable": "$.triage.level", "StringEquals": "urgent", "Next": "Page"},
            {"Variable": "$.age", "NumericGreaterThan": 1000, "Next": "Archive"},
            {"Variable": "$.triage.level", "StringEquals": "spam", "Next": "Dropped"},
        ]},
        "Page": {"Type": "Succeed"},
        "Archive": {"Type": "Succeed"},
        "Queue": {"Type": "Succeed"},
        "Dropped": {"Type": "Fail", "Error": "Dropped"},
    }})
}

pub(super) fn generate_tickets(seed: u64, count: u64) -> Vec<Ticket> {
    const LEVELS: [&str; 8] =
        ["urgent", "urgent", "low", "low", "low", "URGENT", "urgent-old", "spam"];
    let mut rng = fastrand::Rng::with_seed(seed);
    let create_ticket = |index| {
        let mut ticket = Ticket::returning(index, LEVELS[rng.usize(..LEVELS.len())].into());
        ticket.is_retried = rng.u8(..10) == 0;
        ticket.input = json!({"age": rng.u32(..900)});
        match rng.u8(..12) {
            0 => ticket.input = json!({}),
            1 => {
                let cause =
                    format!("Request {:x}-0 timed out after {} ms", rng.u64(..), rng.u16(..));
                ticket.outcome = TaskOutcome::Throw { error: "Timedout", cause };
            }
            _ => {}
        }
        ticket
    };
    (0..count).map(create_ticket).collect()
}

impl Ticket {
    pub(super) fn returning(index: u64, level: Value) -> Self {
        let outcome = TaskOutcome::Return(json!({"level": level}));
        Self { index, input: json!({"age": 1}), outcome, is_retried: false }
    }

    pub(super) fn throwing(index: u64, error: &'static str, cause: &str) -> Self {
        let outcome = TaskOutcome::Throw { error, cause: cause.to_owned() };
        Self { outcome, ..Self::returning(index, Value::Null) }
    }

    pub(super) fn get_name(&self) -> String {
        format!("t{:04}", self.index)
    }

    pub(super) fn get_arn(&self) -> String {
        format!("arn:aws:states:eu-west-1:123456789012:execution:tickets:{}", self.get_name())
    }

    pub(super) fn get_start_ms(&self) -> u64 {
        FIRST_START_MS + self.index * 3_600_000
    }

    pub(super) fn get_level(&self) -> Option<&str> {
        let TaskOutcome::Return(result) = &self.outcome else { return None };
        result["level"].as_str()
    }

    /// The state or the error that follows Assign; `None` if the Task fails.
    pub(super) fn get_transition(&self) -> Option<&'static str> {
        Some(match self.get_level() {
            _ if matches!(self.outcome, TaskOutcome::Throw { .. }) => return None,
            Some("urgent") => "Page",
            _ if self.input.get("age").is_none() => "States.Runtime",
            Some("spam") => "Dropped",
            _ => "Queue",
        })
    }

    /// The type and the details of each event.
    fn list_events(&self) -> Vec<(&'static str, Value)> {
        let input = self.input.to_string();
        let scheduled = ("LambdaFunctionScheduled", json!({"input": input}));
        let mut events = vec![
            ("ExecutionStarted", json!({"input": input})),
            ("TaskStateEntered", json!({"name": "Classify", "input": input})),
            scheduled.clone(),
        ];
        if self.is_retried {
            events.extend([("LambdaFunctionFailed", json!({"error": "Throttled"})), scheduled]);
        }
        let mut data = self.input.clone();
        events.push(match &self.outcome {
            TaskOutcome::Return(result) => {
                data["triage"] = result.clone();
                ("LambdaFunctionSucceeded", json!({"output": result.to_string()}))
            }
            TaskOutcome::Throw { error, cause } => {
                data = json!({"Error": error, "Cause": cause});
                ("LambdaFunctionFailed", json!({"error": error, "cause": cause}))
            }
        });
        let enter = |name: &str| json!({"name": name, "input": data.to_string()});
        let exit = |name: &str| json!({"name": name, "output": data.to_string()});
        events.push(("TaskStateExited", exit("Classify")));
        if let Some(transition) = self.get_transition() {
            events.push(("ChoiceStateEntered", enter("Assign")));
            events.extend(
                (transition != "States.Runtime").then(|| ("ChoiceStateExited", exit("Assign"))),
            );
        }
        events.extend(match self.get_transition().unwrap_or("Dropped") {
            "States.Runtime" => vec![("ExecutionFailed", json!({"error": "States.Runtime"}))],
            "Dropped" => vec![
                ("FailStateEntered", enter("Dropped")),
                ("ExecutionFailed", json!({"error": "Dropped"})),
            ],
            name => vec![
                ("SucceedStateEntered", enter(name)),
                ("SucceedStateExited", exit(name)),
                ("ExecutionSucceeded", json!({"output": data.to_string()})),
            ],
        });
        events
    }

    /// As `aws stepfunctions get-execution-history` prints it.
    pub(super) fn format_history(&self) -> String {
        let events = (1..).zip(self.list_events()).map(|(id, (event_type, details))| {
            let kind = event_type.find("State").map_or(event_type, |index| &event_type[index..]);
            let key = format!("{}{}EventDetails", kind[..1].to_lowercase(), &kind[1..]);
            let timestamp = self.get_start_ms() / 1000;
            json!({"timestamp": timestamp, "type": event_type, "id": id, "previousEventId": id - 1, key: details})
        });
        json!({"events": events.collect::<Value>()}).to_string()
    }
}

/// CloudWatch Logs messages, one on each line, with all executions interleaved.
pub(super) fn format_log(tickets: &[Ticket]) -> String {
    let mut lines = Vec::new();
    for ticket in tickets {
        for (id, (event_type, details)) in (1..).zip(ticket.list_events()) {
            let message = json!({
                "id": id.to_string(), "type": event_type, "details": details,
                "previous_event_id": (id - 1).to_string(),
                "event_timestamp": ticket.get_start_ms().to_string(), "execution_arn": ticket.get_arn(),
            });
            lines.push((id, format!("{message}\n")));
        }
    }
    lines.sort_by_key(|(id, _)| *id);
    lines.into_iter().map(|(_, line)| line).collect()
}
