//! The properties of `run --history`, on the simulated histories of random machines.

mod generator;
mod simulator;

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use self::generator::{build_input, generate_machine, list_states, mutate_machine};
use self::simulator::{evaluate_arguments, simulate_execution};
use crate::property::{Verdict, check_property};
use crate::support::TestDirectory;

/// What `run --history --json` prints.
fn rerun_history(machine: &Value, events: &[Value]) -> Value {
    let directory = TestDirectory::with(&[
        ("machine.json", &machine.to_string()),
        ("history.json", &json!({"events": events}).to_string()),
    ]);
    directory.json(&["run", "machine.json", "--history", "history.json"])
}

/// The state's name and the input's `id` for each step, sorted; then the type and the error of the
/// last event.
fn summarize_execution(events: &[Value]) -> (Vec<String>, [&Value; 2]) {
    let describe_step = |details: &Value| {
        let input: Value = details["input"].as_str().unwrap().parse().unwrap();
        format!("{} {}", details["name"], input["id"])
    };
    let mut steps: Vec<String> = events
        .iter()
        .filter_map(|event| event.get("stateEnteredEventDetails"))
        .map(describe_step)
        .collect();
    steps.sort();
    let last = events.last().unwrap();
    (steps, [&last["type"], &last["executionFailedEventDetails"]["error"]])
}

/// The function echoes its arguments, so each Task's output shows which call it was recorded for.
fn verify_reused_results(machine: &Value, rerun: &Value) -> Verdict {
    let mut has_reused_result = false;
    for (scope, name) in list_states(machine) {
        let state = &machine.pointer(&scope).unwrap()["States"][&name];
        let steps = rerun["steps"].as_array().unwrap().iter();
        for step in steps.filter(|step| {
            step["state"] == name && step["type"] == "Task" && step["error"].is_null()
        }) {
            let recorded = &step["output"]["result"]["arguments"];
            let expected = evaluate_arguments(state, &step["input"]);
            if recorded.is_object() && *recorded != expected {
                return Err(format!("the call with {expected} got the result for {recorded}"));
            }
            has_reused_result |= recorded.is_object();
        }
    }
    Ok(has_reused_result)
}

#[test]
fn every_recording_is_same_on_an_unchanged_definition() {
    let event_types = [
        "ExecutionAborted",
        "ExecutionFailed",
        "ExecutionRedriven",
        "ExecutionSucceeded",
        "ExecutionTimedOut",
        "MapIterationAborted",
        "MapStateSucceeded",
        "ParallelStateFailed",
        "ParallelStateSucceeded",
        "TaskStateAborted",
        "TaskTimedOut",
    ];
    check_property(100, &event_types, |seed, evidence| {
        let machine = generate_machine(&mut Rng::with_seed(seed));
        let events = simulate_execution(&machine, &build_input(), seed);
        let comparison = &rerun_history(&machine, &events)["comparison"];
        let context = format_args!("{machine}\n{}", json!({"events": events}));
        if comparison["status"] != "same" {
            return evidence.record(
                "same",
                Err(format!("the comparison is {comparison}")),
                context,
            );
        }
        for event_type in
            BTreeSet::from_iter(events.iter().filter_map(|event| event["type"].as_str()))
        {
            evidence.record(event_type, Ok(true), context);
        }
    });
}

#[test]
fn nested_containers_that_fail_or_are_retried_are_same_on_an_unchanged_definition() {
    // In these executions the failure of an inner Parallel fails or retries the outer one, or a
    // branch is aborted just after it catches an error.
    for seed in [301, 327, 523, 795, 844, 1113, 1180, 1289, 1439] {
        let machine = generate_machine(&mut Rng::with_seed(seed));
        let events = simulate_execution(&machine, &build_input(), seed);
        let comparison = &rerun_history(&machine, &events)["comparison"];
        assert_eq!(comparison["status"], "same", "seed {seed}: {comparison}");
    }
}

#[test]
fn a_changed_definition_is_same_only_if_its_steps_are_and_reuses_only_matching_results() {
    check_property(100, &["same", "changed", "unknown", "reused results"], |seed, evidence| {
        let mut random = Rng::with_seed(seed);
        let machine = generate_machine(&mut random);
        let mutant = mutate_machine(&mut random, &machine);
        let [recorded, expected] =
            [&machine, &mutant].map(|machine| simulate_execution(machine, &build_input(), seed));
        let rerun = rerun_history(&mutant, &recorded);
        let context = format_args!("{mutant}\n{}", json!({"events": recorded}));
        evidence.record("reused results", verify_reused_results(&mutant, &rerun), context);
        let [old, new] = [&recorded, &expected].map(|events| summarize_execution(events));
        let status = rerun["comparison"]["status"].as_str().unwrap_or("no comparison");
        let verdict = match status {
            "same" if old != new => {
                Err(format!("the recording has {old:?}, and the mutant {new:?}"))
            }
            "same" | "unknown" => Ok(true),
            "changed" => Ok(old != new),
            _ => Err("`comparison.status` is invalid".to_owned()),
        };
        evidence.record(status, verdict, context);
    });
}
