//! Loops, item readers and computations that the route search has to get past.

use serde_json::{Value, json};

use crate::support::{assert_has, machine, sfnwhy, sfnwhy_json};

#[track_caller]
fn assert_covered(states: Value, expected_case_count: usize) {
    let coverage = sfnwhy(&["cover", &machine(states), "--from-start"]);
    assert_eq!(
        (coverage.code, coverage.out.lines().count()),
        (0, expected_case_count),
        "{}",
        coverage.err
    );
}

fn build_gate(next: &str) -> Value {
    let rule = json!({"Variable": "$.page.more", "BooleanEquals": true, "Next": next});
    json!({"Type": "Choice", "Choices": [rule], "Default": "Done"})
}

#[test]
fn cover_leaves_a_loop_whose_body_can_also_succeed_through_a_catcher() {
    let fetch = json!({"Type": "Task", "Resource": "arn:aws:lambda:eu-west-1:123456789012:function:fetch",
        "ResultPath": "$.page", "Next": "Gate", "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Done"}]});
    assert_covered(
        json!({"Fetch": fetch, "Gate": build_gate("Fetch"), "Done": {"Type": "Succeed"}}),
        2,
    );
}

#[test]
fn the_items_of_a_reader_come_from_its_mock_even_beside_an_items_path() {
    let processor = json!({"ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"},
        "StartAt": "Item", "States": {"Item": {"Type": "Succeed"}}});
    let reader =
        json!({"Resource": "arn:aws:states:::s3:listObjectsV2", "Parameters": {"Bucket": "b"}});
    let states = json!({
        "Each": {"Type": "Map", "ItemReader": reader, "ItemsPath": "$.files",
            "ItemProcessor": processor, "ResultPath": null, "Next": "Gate"},
        "Gate": build_gate("Other"), "Other": {"Type": "Succeed"}, "Done": {"Type": "Succeed"}});
    assert_has(&sfnwhy(&["run", &machine(states.clone())]).out, "Each (ItemReader");
    assert_covered(states, 2);
}

#[test]
fn an_absent_path_is_found_behind_a_rule_that_the_solver_cannot_encode() {
    let total = "$reduce($map([1..5], function($n){$n * 7}), function($a, $b){$a + $b})";
    let rules = json!([
        {"Condition": format!("{{% {total} > $states.input.limit %}}"), "Next": "Assign"},
        {"Condition": "{% $count_so_far > 3 %}", "Next": "Done"}]);
    let definition = json!({"QueryLanguage": "JSONata", "StartAt": "Gate", "States": {
        "Gate": {"Type": "Choice", "Choices": rules, "Default": "Done"},
        "Assign": {"Type": "Pass", "Assign": {"count_so_far": 5}, "Next": "Done"},
        "Done": {"Type": "Succeed"}}});
    let report = sfnwhy_json(&["check", &definition.to_string()]);
    let codes = Vec::from_iter(report.as_array().unwrap().iter().map(|own| &own["code"]));
    assert!(
        codes.contains(&&json!("absent-path")) && !codes.contains(&&json!("unfinished")),
        "{report}"
    );
}

#[test]
fn the_search_tries_a_long_route_after_many_that_need_a_placeholder() {
    let mut states = json!({"Pick": {"Type": "Choice", "Choices": [], "Default": "Slow"},
        "Slow": {"Type": "Pass", "Next": "Slower"}, "Slower": {"Type": "Pass", "Next": "Gate"},
        "Gate": build_gate("Other"), "Other": {"Type": "Succeed"}, "Done": {"Type": "Succeed"}});
    for index in 0..6 {
        let name = format!("Tier {index}");
        let tier_rule = json!({"Variable": "$.tier", "StringEquals": "${Tier}", "Next": "Gate"});
        states[&name] = json!({"Type": "Choice", "Choices": [tier_rule], "Default": "Done"});
        let rule = json!({"Variable": "$.kind", "NumericEquals": index, "Next": name});
        states["Pick"]["Choices"].as_array_mut().unwrap().push(rule);
    }
    let answer =
        sfnwhy(&["reach", &machine(states), "--from-start", "--state", "Gate", "--to", "Other"]);
    assert_eq!(answer.code, 0, "{}", answer.out);
}

#[test]
fn a_value_is_traced_through_a_pipe_into_a_bare_function() {
    let tags = "{% [$states.input.tags, {'a': 1}] ~> $merge ~> $sift(function($v){$v != null}) %}";
    let rule = json!({"Condition": "{% $states.input.id = 'x' %}", "Next": "Other"});
    let definition = json!({"QueryLanguage": "JSONata", "StartAt": "Merge", "States": {
        "Merge": {"Type": "Pass", "Assign": {"tags": tags}, "Next": "Read"},
        "Read": {"Type": "Pass", "Output": {"id": "{% $tags.library %}"}, "Next": "Gate"},
        "Gate": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
        "Other": {"Type": "Succeed"}, "Done": {"Type": "Succeed"}}});
    let answer = sfnwhy(&["reach", &definition.to_string(), "--from-start", "--to", "Other"]);
    assert_eq!(answer.code, 0, "{}", answer.out);
    assert_has(&answer.out, "library");
}
