//! Builds execution histories in the format of `GetExecutionHistory`.

use serde_json::{Value, json};

/// Tuesday 3 March 2026, 13:05 UTC, in seconds since the epoch.
const START_TIME: u64 = 1_772_543_100;

pub(super) fn format_arn(machine: &str, execution: &str) -> String {
    format!("arn:aws:states:eu-west-1:123456789012:execution:{machine}:{execution}")
}

/// A history in which each event follows the one before it.
pub(super) struct HistoryBuilder {
    arn: String,
    events: Vec<Value>,
    time: u64,
    /// The `previousEventId` of the next event.
    pub previous_id: usize,
}

impl HistoryBuilder {
    pub(super) fn new(arn: &str, input: &Value) -> Self {
        let mut builder =
            Self { arn: arn.to_owned(), events: Vec::new(), time: START_TIME, previous_id: 0 };
        builder.add_event("ExecutionStarted", json!({"input": input.to_string()}));
        builder
    }

    pub(super) fn advance_clock(&mut self, seconds: u64) -> &mut Self {
        self.time += seconds;
        self
    }

    pub(super) fn add_event(&mut self, event_type: &str, details: Value) -> &mut Self {
        let is_transition =
            event_type.ends_with("StateEntered") || event_type.ends_with("StateExited");
        let prefix = match event_type.rfind("State") {
            Some(index) if is_transition => &event_type[index..],
            _ => event_type,
        };
        let details_key = format!("{}{}EventDetails", prefix[..1].to_lowercase(), &prefix[1..]);
        let id = self.events.len() + 1;
        self.events.push(json!({"timestamp": self.time, "type": event_type, "id": id,
            "previousEventId": self.previous_id, details_key: details}));
        self.previous_id = id;
        self
    }

    pub(super) fn enter_state(&mut self, type_name: &str, name: &str, input: &Value) -> &mut Self {
        let details = json!({"name": name, "input": input.to_string()});
        self.add_event(&format!("{type_name}StateEntered"), details)
    }

    pub(super) fn exit_state(&mut self, type_name: &str, name: &str, output: &Value) -> &mut Self {
        let details = json!({"name": name, "output": output.to_string()});
        self.add_event(&format!("{type_name}StateExited"), details)
    }

    /// `integration` is as in `lambda:invoke`.
    pub(super) fn start_task(&mut self, integration: &str, arguments: &Value) -> &mut Self {
        let (service, action) = integration.split_once(':').unwrap();
        let details = json!({"resourceType": service, "resource": action,
            "parameters": arguments.to_string()});
        self.add_event("TaskScheduled", details).add_event("TaskStarted", json!({}))
    }

    pub(super) fn succeed_task(&mut self, result: &Value) -> &mut Self {
        self.add_event("TaskSucceeded", json!({"output": result.to_string()}))
    }

    /// `error_output` has the members `Error` and `Cause`.
    pub(super) fn add_failure(&mut self, event_type: &str, error_output: &Value) -> &mut Self {
        let details = json!({"error": error_output["Error"], "cause": error_output["Cause"]});
        self.add_event(event_type, details)
    }

    pub(super) fn build(&self) -> String {
        json!({"executionArn": self.arn, "events": self.events}).to_string()
    }
}
