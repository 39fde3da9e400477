//! Random machines in the subset that the simulator interprets, and random edits to them.
//!
//! Every state's input has an `id`, which identifies the Map item, and a `result`.

use fastrand::Rng;
use serde_json::{Value, json};

use super::simulator::format_timestamp;

pub(super) fn build_input() -> Value {
    let build_item = |id: &str| json!({"id": id, "result": {"value": 5}});
    let mut input = build_item("root");
    input["all"] = ["a", "b", "c"].map(build_item).into();
    input["tail"] = ["b", "c"].map(build_item).into();
    input["none"] = json!([]);
    input
}

pub(super) fn generate_machine(random: &mut Rng) -> Value {
    let mut machine = generate_scope(random, "", 0, true);
    if random.u8(..6) == 0 {
        machine["TimeoutSeconds"] = random.u8(2..10).into();
    }
    machine
}

/// `allows_map` is false inside a Map, whose items hold no list.
fn generate_scope(random: &mut Rng, prefix: &str, depth: usize, allows_map: bool) -> Value {
    let state_count = random.usize(2..=if depth == 0 { 5 } else { 3 });
    let names: Vec<String> = (0..=state_count).map(|index| format!("{prefix}S{index}")).collect();
    let mut states = json!({});
    for (index, name) in names[..state_count].iter().enumerate() {
        let later = &names[random.usize(index + 1..=state_count)];
        let follows_task = index > 0 && states[&names[index - 1]]["Type"] == "Task";
        let mut state = match random.u8(..12) {
            0 => json!({"Type": "Wait", "Seconds": random.u8(1..4)}),
            1 => {
                json!({"Type": "Pass", "Parameters": {"value.$": "States.MathRandom(0, 10)"}, "ResultPath": "$.result"})
            }
            2 => json!({"Type": "Choice", "Choices": [{
                "Variable": "$$.State.EnteredTime",
                "TimestampGreaterThan": format_timestamp(random.i64(500..6000)),
                "Next": later,
            }]}),
            3..=5 if index > 0 => {
                let next = match random.u8(..3) {
                    0 if follows_task => names[index - 1].clone(),
                    1 => {
                        let fail_name = format!("{name}Fail");
                        states[&fail_name] =
                            json!({"Type": "Fail", "Error": "Rejected", "Cause": "test"});
                        fail_name
                    }
                    _ => later.clone(),
                };
                json!({"Type": "Choice", "Choices": [{"Variable": "$.result.value", "NumericLessThan": 4, "Next": next}]})
            }
            6 | 7 if depth == 0 || (depth == 1 && random.u8(..3) == 0) => {
                let branches = ["L", "R"].map(|side| {
                    generate_scope(random, &format!("{name}{side}"), depth + 1, allows_map)
                });
                json!({"Type": "Parallel", "Branches": branches, "ResultPath": null})
            }
            8 | 9 if allows_map && depth < 2 => json!({
                "Type": "Map",
                "ItemsPath": "$.all",
                "MaxConcurrency": random.u8(..3),
                "ItemProcessor": generate_scope(random, &format!("{name}M"), depth + 1, false),
                "ResultPath": null,
            }),
            _ => generate_task(random, name),
        };
        let type_name = state["Type"].as_str().unwrap().to_owned();
        if matches!(&*type_name, "Task" | "Parallel") && random.bool() {
            state["Retry"] = json!([{"ErrorEquals": ["Busy", "States.Timeout"], "MaxAttempts": 2, "IntervalSeconds": 1, "BackoffRate": 2}]);
        }
        if matches!(&*type_name, "Task" | "Parallel" | "Map") && random.bool() {
            let error = random.choice(["States.ALL", "States.ALL", "Declined"]);
            state["Catch"] = json!([{"ErrorEquals": [error], "ResultPath": null, "Next": later}]);
        }
        state[if type_name == "Choice" { "Default" } else { "Next" }] =
            names[index + 1].clone().into();
        states[name] = state;
    }
    states[&names[state_count]] = json!({"Type": "Succeed"});
    json!({"StartAt": names[0], "States": states})
}

/// A Task whose payload lacks `id` has the same arguments in every Map iteration.
fn generate_task(random: &mut Rng, name: &str) -> Value {
    let payload = if random.u8(..4) == 0 {
        json!({"version": 1})
    } else {
        json!({"version": 1, "id.$": "$.id"})
    };
    json!({
        "Type": "Task",
        "Resource": "arn:aws:states:::lambda:invoke",
        "Parameters": {"FunctionName": name, "Payload": payload},
        "ResultSelector": {"value.$": "$.Payload.value", "arguments.$": "$.Payload.arguments"},
        "ResultPath": "$.result",
        "TimeoutSeconds": 4,
    })
}

/// The JSON pointer of the scope and the name of each state, at any depth.
pub(super) fn list_states(machine: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    let mut scopes = vec![String::new()];
    while let Some(scope) = scopes.pop() {
        for (name, state) in machine.pointer(&scope).unwrap()["States"].as_object().unwrap() {
            let children = ["/ItemProcessor", "/Branches/0", "/Branches/1"];
            let children = children.iter().filter(|child| state.pointer(child).is_some());
            scopes.extend(children.map(|child| format!("{scope}/States/{name}{child}")));
            found.push((scope.clone(), name.clone()));
        }
    }
    found
}

/// Edits one state, and leaves the definition valid.
pub(super) fn mutate_machine(random: &mut Rng, machine: &Value) -> Value {
    let (scope_pointer, name) = random.choice(list_states(machine)).unwrap();
    let mut mutant = machine.clone();
    let scope = mutant.pointer_mut(&scope_pointer).unwrap();
    let state = &mut scope["States"][&name];
    let type_name = state["Type"].as_str().unwrap().to_owned();
    match (&*type_name, random.u8(..6)) {
        ("Task" | "Wait" | "Pass" | "Parallel" | "Map", 0) => {
            let next = state["Next"].clone();
            scope["States"].as_object_mut().unwrap().shift_remove(&name);
            redirect_transitions(scope, &name, &next);
        }
        ("Task" | "Parallel" | "Map", 1) => {
            state.as_object_mut().unwrap().shift_remove(random.choice(["Retry", "Catch"]).unwrap());
        }
        ("Task", 2 | 3) => state["Parameters"]["Payload"]["version"] = 2.into(),
        ("Task", 4) => state["Parameters"]["FunctionName"] = "other".into(),
        ("Map", 2..) => state["ItemsPath"] = random.choice(["$.tail", "$.tail", "$.none"]).into(),
        ("Parallel", 2..) => {
            _ = state["Branches"].as_array_mut().unwrap().remove(random.usize(..2))
        }
        ("Wait", 2..) => state["Seconds"] = 5.into(),
        ("Fail", 2..) => state["Error"] = "Declined".into(),
        ("Choice", 2..) if let Some(limit) = state["Choices"][0].get_mut("NumericLessThan") => {
            *limit = random.u8(1..7).into();
        }
        _ => {
            redirect_transitions(scope, &name, &json!("Inserted"));
            scope["States"]["Inserted"] = json!({"Type": "Pass", "Next": name});
        }
    }
    mutant
}

fn redirect_transitions(value: &mut Value, old_target: &str, new_target: &Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| redirect_transitions(item, old_target, new_target))
        }
        Value::Object(members) => {
            for (key, member) in members {
                if matches!(&**key, "StartAt" | "Next" | "Default") && member == old_target {
                    *member = new_target.clone();
                } else {
                    redirect_transitions(member, old_target, new_target);
                }
            }
        }
        _ => {}
    }
}
