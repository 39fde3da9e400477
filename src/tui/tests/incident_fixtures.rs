//! Definitions with the history of an execution that went wrong.

use serde_json::{Value, json};

use super::history_builder::{HistoryBuilder, format_arn};

/// The JSON texts of a definition and of one history.
pub(super) struct Incident {
    pub definition: String,
    pub history: String,
}

fn create_incident(definition: &Value, history: &HistoryBuilder) -> Incident {
    Incident { definition: format!("{definition:#}"), history: history.build() }
}

fn create_lambda_task(function: &str, fields: Value) -> Value {
    let mut task = json!({"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke",
        "Parameters": {"FunctionName": function, "Payload.$": "$"}, "ResultPath": null});
    task.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    task
}

fn create_lambda_error(name: &str, message: &str) -> Value {
    json!({"Error": name, "Cause": json!({"errorType": name, "errorMessage": message}).to_string()})
}

fn start_lambda<'h>(
    history: &'h mut HistoryBuilder,
    function: &str,
    input: &Value,
) -> &'h mut HistoryBuilder {
    history.start_task("lambda:invoke", &json!({"FunctionName": function, "Payload": input}))
}

/// The second catcher takes an error that the first one spells in another letter case.
pub(super) fn create_caught_error() -> Incident {
    let definition = json!({"StartAt": "Charge card", "States": {
        "Charge card": create_lambda_task("charge", json!({
            "Retry": [{"ErrorEquals": ["Lambda.ServiceException"]}],
            "Catch": [
                {"ErrorEquals": ["cardDeclined"], "Next": "Ask again"},
                {"ErrorEquals": ["States.ALL"], "ResultPath": "$.error", "Next": "Flag order"},
            ],
            "Next": "Paid",
        })),
        "Flag order": {"Type": "Pass", "Result": "unpaid", "ResultPath": "$.status",
            "Next": "Order failed"},
        "Order failed": {"Type": "Fail", "Error": "OrderFailed"},
        "Ask again": {"Type": "Succeed"},
        "Paid": {"Type": "Succeed"},
    }});
    let input = json!({"order": "A-17"});
    let error = create_lambda_error("CardDeclined", "the card \"4242\" has expired");
    let caught = json!({"order": "A-17", "error": error});
    let flagged = json!({"order": "A-17", "error": error, "status": "unpaid"});
    let mut history = HistoryBuilder::new(&format_arn("orders", "run-7"), &input);
    start_lambda(history.enter_state("Task", "Charge card", &input), "charge", &input)
        .advance_clock(2)
        .add_failure("TaskFailed", &error)
        .exit_state("Task", "Charge card", &caught)
        .enter_state("Pass", "Flag order", &caught)
        .exit_state("Pass", "Flag order", &flagged)
        .enter_state("Fail", "Order failed", &flagged)
        .add_failure("ExecutionFailed", &json!({"Error": "OrderFailed"}));
    create_incident(&definition, &history)
}

/// Three attempts fail, the first with another error than the others, and nothing catches.
pub(super) fn create_exhausted_retries() -> Incident {
    let [unavailable, throttled] = ["Lambda.ServiceException", "Lambda.TooManyRequestsException"];
    let name = "ReserveInventoryInRegionalWarehouse";
    let definition = json!({"StartAt": name, "States": {
        name: create_lambda_task("reserve", json!({
            "Retry": [{"ErrorEquals": [unavailable, throttled], "MaxAttempts": 2}],
            "Catch": [{"ErrorEquals": ["OutOfStock"], "Next": "NotifyCustomerOfBackorder"}],
            "End": true,
        })),
        "NotifyCustomerOfBackorder": {"Type": "Succeed"},
    }});
    let input = json!({"sku": "K-204"});
    let arn =
        format_arn("OrderFulfilmentStateMachine-x7Kq2", "5f0c1b9e-7d54-4c1a-9a63-0e2b8f6d4c11");
    let mut history = HistoryBuilder::new(&arn, &input);
    history.enter_state("Task", name, &input);
    let first_error = json!({"Error": unavailable, "Cause": "Service unavailable"});
    let last_error = json!({"Error": throttled, "Cause": "Rate Exceeded."});
    for (delay_seconds, error) in [(0, &first_error), (1, &last_error), (2, &last_error)] {
        start_lambda(history.advance_clock(delay_seconds), "reserve", &input)
            .add_failure("TaskFailed", error);
    }
    history.add_failure("ExecutionFailed", &last_error);
    create_incident(&definition, &history)
}

/// A Task times out, which `States.TaskFailed` does not match.
pub(super) fn create_timeout() -> Incident {
    let definition = json!({"StartAt": "Render report", "States": {
        "Render report": create_lambda_task("render", json!({
            "TimeoutSeconds": 90,
            "Catch": [{"ErrorEquals": ["States.TaskFailed"], "Next": "Skip report"}],
            "End": true,
        })),
        "Skip report": {"Type": "Succeed"},
    }});
    let input = json!({"month": "2026-02"});
    let error = json!({"Error": "States.Timeout"});
    let mut history = HistoryBuilder::new(&format_arn("reports", "february"), &input);
    start_lambda(history.enter_state("Task", "Render report", &input), "render", &input)
        .advance_clock(90)
        .add_failure("TaskTimedOut", &error)
        .add_failure("ExecutionFailed", &error);
    create_incident(&definition, &history)
}

/// Of 40 concurrent iterations, the one at index 27 fails after the others have succeeded.
pub(super) fn create_failing_iteration() -> Incident {
    const FAILING_INDEX: usize = 27;
    let definition = json!({"StartAt": "Each line", "States": {
        "Each line": {"Type": "Map", "ItemsPath": "$.lines", "End": true, "ItemProcessor": {
            "StartAt": "Reserve",
            "States": {"Reserve": create_lambda_task("reserve", json!({"End": true}))},
        }},
    }});
    let lines: Vec<Value> = (0..40).map(|index| json!({"sku": format!("K-{index}")})).collect();
    let input = json!({"lines": lines});
    let error = create_lambda_error("UnknownSku", "no product K-27");
    let mut history = HistoryBuilder::new(&format_arn("orders", "run-8"), &input);
    history
        .enter_state("Map", "Each line", &input)
        .add_event("MapStateStarted", json!({"length": 40}));
    let map_started_id = history.previous_id;
    for index in (0..lines.len()).filter(|index| *index != FAILING_INDEX).chain([FAILING_INDEX]) {
        let (line, iteration) = (&lines[index], json!({"name": "Each line", "index": index}));
        history.previous_id = map_started_id;
        history
            .add_event("MapIterationStarted", iteration.clone())
            .enter_state("Task", "Reserve", line);
        start_lambda(&mut history, "reserve", line);
        if index == FAILING_INDEX {
            history.advance_clock(3).add_failure("TaskFailed", &error);
            history.add_event("MapIterationFailed", iteration);
        } else {
            history.succeed_task(&json!({"Payload": {}})).exit_state("Task", "Reserve", line);
            history.add_event("MapIterationSucceeded", iteration);
        }
    }
    history.add_event("MapStateFailed", json!({})).add_failure("ExecutionFailed", &error);
    create_incident(&definition, &history)
}

/// A `.sync` Task whose child is the execution of [`create_caught_error`].
pub(super) fn create_failed_child() -> Incident {
    let machine_arn = "arn:aws:states:eu-west-1:123456789012:stateMachine:orders";
    let definition = json!({"StartAt": "Place order", "States": {
        "Place order": {"Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync:2",
            "Parameters": {"StateMachineArn": machine_arn, "Input.$": "$"}, "End": true},
    }});
    let input = json!({"order": "A-17"});
    let child_arn = format_arn("orders", "run-7");
    let description =
        json!({"Error": "OrderFailed", "ExecutionArn": child_arn, "Status": "FAILED"});
    let error = json!({"Error": "States.TaskFailed", "Cause": description.to_string()});
    let mut history = HistoryBuilder::new(&format_arn("checkout", "cart-3"), &input);
    history
        .enter_state("Task", "Place order", &input)
        .start_task(
            "states:startExecution.sync:2",
            &json!({"StateMachineArn": machine_arn, "Input": input}),
        )
        .add_event(
            "TaskSubmitted",
            json!({"output": json!({"ExecutionArn": child_arn}).to_string()}),
        )
        .advance_clock(4)
        .add_failure("TaskFailed", &error)
        .add_failure("ExecutionFailed", &error);
    create_incident(&definition, &history)
}

pub(super) const MAP_RUN_ARN: &str =
    "arn:aws:states:eu-west-1:123456789012:mapRun:batch/Orders:7c1e";

/// A Distributed Map whose Map Run is [`MAP_RUN_ARN`].
pub(super) fn create_failed_map_run() -> Incident {
    let definition = json!({"StartAt": "Orders", "States": {
        "Orders": {"Type": "Map", "End": true, "ItemProcessor": {
            "ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
            "StartAt": "Place",
            "States": {"Place": create_lambda_task("place", json!({"End": true}))},
        }},
    }});
    let input = json!([1, 2, 3]);
    let error = json!({"Error": "States.ExceedToleratedFailureThreshold"});
    let mut history = HistoryBuilder::new(&format_arn("batch", "nightly"), &input);
    history
        .enter_state("Map", "Orders", &input)
        .add_event("MapStateStarted", json!({"length": 3}))
        .add_event("MapRunStarted", json!({"mapRunArn": MAP_RUN_ARN}))
        .add_failure("MapRunFailed", &error)
        .add_event("MapStateFailed", json!({}))
        .add_failure("ExecutionFailed", &error);
    create_incident(&definition, &history)
}
