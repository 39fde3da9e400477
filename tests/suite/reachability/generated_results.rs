//! Generated results of SDK integrations, and the Maps that read them.

use serde_json::{Value, json};

use crate::support::{assert_has, sfnwhy};

/// A JSONata machine that calls `action`, and then enters `next` with `output`.
fn build_machine(action: &str, output: &str, next: Value) -> String {
    let call = json!({"Type": "Task", "Resource": format!("arn:aws:states:::aws-sdk:{action}"),
        "Arguments": {}, "Output": {"value": format!("{{% {output} %}}")}, "Next": "Use"});
    let states = json!({"Call": call, "Use": next});
    let mut definition = json!({"QueryLanguage": "JSONata", "StartAt": "Call", "States": states});
    if definition["States"]["Use"]["Type"] == "Choice" {
        add_end_states(&mut definition["States"]);
    }
    definition.to_string()
}

fn add_end_states(states: &mut Value) {
    states["Yes"] = json!({"Type": "Succeed"});
    states["No"] = json!({"Type": "Succeed"});
}

fn build_choice(condition: &str) -> Value {
    let rule = json!({"Condition": format!("{{% {condition} %}}"), "Next": "Yes"});
    json!({"Type": "Choice", "Choices": [rule], "Default": "No"})
}

fn build_map(items: &str) -> Value {
    let mut states = json!({"Test": build_choice("$states.input = 'a'")});
    add_end_states(&mut states);
    json!({"Type": "Map", "Items": format!("{{% {items} %}}"), "End": true,
        "ItemProcessor": {"StartAt": "Test", "States": states}})
}

#[test]
fn cover_takes_every_branch_with_results_that_fit_the_model() {
    let status = "$states.result.QueryExecution.Status.State";
    let key = "$states.result.LastEvaluatedKey ? $states.result.LastEvaluatedKey : null";
    for (action, output, next) in [
        ("dynamodb:scan", "[$states.result.Items.id.S]", build_map("$states.input.value")),
        (
            "athena:getQueryExecution",
            status,
            build_choice("$contains($states.input.value, /^CANC/)"),
        ),
        ("dynamodb:scan", key, build_choice("$states.input.value != null")),
    ] {
        let coverage = sfnwhy(&["cover", &build_machine(action, output, next), "--from-start"]);
        assert_eq!(coverage.out.lines().count(), 2, "{output}: {}", coverage.err);
        assert!(!coverage.err.contains("note"), "{output}: {}", coverage.err);
    }
}

#[test]
fn the_example_for_an_undecided_run_gets_past_a_projection() {
    let output = "$states.result.Contents[].Key";
    let definition = build_machine("s3:listObjectsV2", output, build_map("$states.input.value"));
    let undecided = sfnwhy(&["run", &definition, "{}"]);
    assert_eq!(undecided.code, 2);
    let mocks = undecided.out.lines().find_map(|line| line.split_once("--mocks: ")).unwrap().1;
    assert_eq!(sfnwhy(&["run", &definition, "{}", "--mocks", mocks]).code, 0, "{mocks}");
}

#[test]
fn cover_names_the_map_that_it_cannot_give_an_item() {
    let definition =
        build_machine("s3:listBuckets", "1", build_map("[$states.input.value[$ > 1]]"));
    assert_has(&sfnwhy(&["cover", &definition, "--from-start"]).err, "gives the Map Use an item");
}

#[test]
fn an_inline_map_with_a_distributed_field_fails_at_run_time() {
    let mut map = build_map("[1]");
    map["ItemBatcher"] = json!({"MaxItemsPerBatch": 2});
    let definition = build_machine("s3:listBuckets", "1", map);
    let failure = sfnwhy(&["run", &definition, "{}"]);
    assert_eq!(failure.code, 1);
    assert_has(&failure.out, "not supported for INLINE maps");
}
