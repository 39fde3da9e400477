//! Tries to refute the verdicts of `diff` on random machines and their mutants.

use serde_json::{Value, json};

use super::generator::Generator;
use super::subject::{Execution, Subject};
use crate::property::check_property;
use crate::support::sfnwhy_json;

/// The fields whose values any two states of one type can exchange.
const MUTABLE_FIELDS: [&str; 9] = [
    "ResultPath",
    "OutputPath",
    "ResultSelector",
    "Parameters",
    "Result",
    "Output",
    "Assign",
    "ItemSelector",
    "Catch",
];

fn collect_pointers(node: &Value, pointer: &str, pointers: &mut Vec<String>) {
    let members = node.as_object().into_iter().flatten().map(|(key, child)| (key.clone(), child));
    let items = node.as_array().into_iter().flatten().enumerate();
    for (key, child) in members.chain(items.map(|(index, child)| (index.to_string(), child))) {
        let child_pointer = format!("{pointer}/{key}");
        if MUTABLE_FIELDS.contains(&key.as_str()) || key == "Choices" {
            pointers.push(child_pointer.clone());
        }
        collect_pointers(child, &child_pointer, pointers);
    }
}

/// Removes one field, reverses one list, or swaps two member names or constants in one field.
fn mutate_machine(machine: &mut Value, generator: &mut Generator) {
    let mut pointers = Vec::new();
    collect_pointers(machine, "", &mut pointers);
    let pointer = generator.pick(pointers);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let field = machine.pointer_mut(&pointer).unwrap();
    match generator.pick(0..4) {
        0 if key != "Choices" => {
            machine.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key);
        }
        1 if key == "Choices" => field.as_array_mut().unwrap().reverse(),
        _ => {
            let text = field.to_string();
            let edits = [(".a", ".b"), (".b", ".a"), ("\"a", "\"b"), (":1", ":2"), (" 1", " 2")];
            let edits = edits.into_iter().filter(|(old, _)| text.contains(old));
            let (old, new) = generator.pick(edits.chain([("'x'", "'z'")]));
            *field = text.replacen(old, new, 1).parse().unwrap();
        }
    }
}

fn list_transitions(execution: &Execution) -> Vec<Value> {
    let describe = |step: &Value| json!([step["state"], step["next"], step["error"]]);
    execution.steps.iter().map(describe).collect()
}

#[test]
fn no_run_refutes_a_verdict_of_diff() {
    check_property(80, &["same", "different"], |seed, evidence| {
        let mut old = Subject::new(seed);
        let mut machine: Value = old.definition.parse().unwrap();
        let mut generator = Generator::new(seed);
        for _ in 0..=seed % 2 {
            mutate_machine(&mut machine, &mut generator);
        }
        let new = Subject::from_machine(&machine, generator);
        let answer = sfnwhy_json(&["diff", &old.definition, &new.definition]);
        let differs = |scenario: &Value| {
            let [old, new] = [old.run_example(scenario)?, new.run_example(scenario)?];
            Some(list_transitions(&old) != list_transitions(&new))
        };
        let examples = answer["executions"].as_array().unwrap();
        let status = answer["status"].as_str().unwrap();
        let verdict = if status == "same" {
            let mut executions = old.sample_executions().into_iter();
            let is_refutation = |execution: &Execution| {
                let rerun = new.run_example(&execution.scenario);
                rerun.is_some_and(|rerun| list_transitions(&rerun) != list_transitions(execution))
            };
            match executions.find(is_refutation) {
                Some(execution) => Err(format!("refuted by {}", execution.scenario)),
                None => Ok(old.definition != new.definition),
            }
        } else {
            match examples.iter().find(|example| differs(example) == Some(false)) {
                Some(example) => Err(format!("both versions take one route on {example}")),
                None => Ok(examples.iter().any(|example| differs(example).is_some())),
            }
        };
        evidence.record(status, verdict, format_args!("{}\n{}", old.definition, new.definition));
    });
}
