//! Machines on which an unsound analysis makes a false claim, and that the generator rarely builds.

use serde_json::{Value, json};

use super::generator::FUNCTION_RESOURCE;

fn build_choice(condition: &str, next: &str, default: &str) -> Value {
    let rule = json!({"Condition": format!("{{% {condition} %}}"), "Next": next});
    json!({"Type": "Choice", "Choices": [rule], "Default": default})
}

fn build_task(output: Value, next: &str) -> Value {
    json!({"Type": "Task", "Resource": FUNCTION_RESOURCE, "Output": output, "Next": next})
}

/// A JSONata machine that starts at `First`, with a Succeed state for `Yes` and one for `No`.
fn build_machine(mut states: Value) -> Value {
    states["Yes"] = json!({"Type": "Succeed"});
    states["No"] = json!({"Type": "Succeed"});
    json!({"QueryLanguage": "JSONata", "TimeoutSeconds": 300, "StartAt": "First", "States": states})
}

/// `first` leads to `Route`, whose rule has `condition`.
fn build_pair(first: Value, condition: &str) -> Value {
    build_machine(json!({"First": first, "Route": build_choice(condition, "Yes", "No")}))
}

pub(super) fn build_corpus() -> Vec<Value> {
    let build_pass = |output: Value| json!({"Type": "Pass", "Output": output, "Next": "Route"});
    let build_catcher = |error: &str, next: &str| json!({"ErrorEquals": [error], "Next": next});

    let mut query_error_task = build_task(json!("{% $states.result.a %}"), "No");
    query_error_task["Catch"] = json!([
        build_catcher("States.TaskFailed", "Failed"),
        build_catcher("States.Timeout", "TimedOut"),
        build_catcher("States.ALL", "Route"),
    ]);
    let mut catching_task = build_task(json!({}), "No");
    catching_task["Catch"] = json!([build_catcher("States.ALL", "Route")]);
    let mut draining_task = build_task(json!("{% $states.input %}"), "Pause");
    draining_task["Catch"] = json!([build_catcher("States.TaskFailed", "Yes")]);

    vec![
        // Either operand of a merge, and either arm of a conditional, can supply a member.
        build_pair(
            build_pass(json!("{% $merge([{'b': 1}, $states.input]) %}")),
            "$states.input.a > 1",
        ),
        build_pair(
            build_pass(json!("{% $states.input.a ? $states.input.a : {} %}")),
            "$states.input.b > 1",
        ),
        // The input selects a literal.
        build_pair(
            build_pass(json!({"a": "{% $states.input.a = 1 ? 'x' : 'y' %}"})),
            "$states.input.a = 'x'",
        ),
        build_pair(
            build_pass(json!("{% $merge([{'a': 2}, $states.input]) %}")),
            "$states.input.a = 1",
        ),
        // A filter has no inverse.
        build_pair(
            build_pass(json!({"a": "{% $states.input.list[a = 1].b %}"})),
            "$states.input.a = 1",
        ),
        // `$not` of an undefined value is undefined, so the Default does not prove presence.
        build_pair(
            build_choice("$not($states.input.a > 1) or $states.input.b = 2", "No", "Route"),
            "$not($exists($states.input.a))",
        ),
        // A string is its own item 0.
        build_pair(catching_task, "$states.input.Cause[0] = 'x'"),
        // The rule is taken, and only its target fails.
        build_machine(json!({
            "First": build_choice("$not($exists($states.input.a))", "Read", "No"),
            "Read": {"Type": "Pass", "Output": "{% $states.input.a %}", "Next": "Yes"},
        })),
        // Only the third catcher matches `States.QueryEvaluationError`.
        build_machine(json!({
            "First": query_error_task,
            "Failed": {"Type": "Succeed"},
            "TimedOut": {"Type": "Succeed"},
            "Route": build_choice("$exists($states.input.Error)", "Yes", "No"),
        })),
        // The loop exits through a catcher.
        build_machine(json!({
            "First": build_choice("$states.input.a = 1", "Drain", "No"),
            "Drain": draining_task,
            "Pause": {"Type": "Wait", "Seconds": 60, "Next": "First"},
        })),
    ]
}
