//! Whole executions: `run`, mocks, reruns, and cases of them.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, machine, sfnwhy, sfnwhy_json};

const LOYALTY: &str = "samples/loyalty/loyalty.asl.json";
const MOCKS: &str = "samples/loyalty/mocks.json";

fn ran(states: Value, input: Value, mocks: Value) -> Value {
    sfnwhy_json(&["run", &machine(states), &input.to_string(), "--mocks", &mocks.to_string()])
}

fn one(mut state: Value) -> Value {
    state["End"] = true.into();
    json!({"Only": state})
}

fn gate(path: &str) -> Value {
    let rule = json!({"Variable": path, "BooleanEquals": true, "Next": "Done"});
    json!({"Type": "Choice", "Choices": [rule]})
}

#[test]
fn each_kind_of_state_passes_on_the_right_data() {
    let lane = |name: &str, state: Value| json!({"StartAt": name, "States": {name: state}});
    let echo = json!({"Type": "Pass", "End": true});
    let rows = [
        (json!({"Type": "Pass", "Result": 1, "ResultPath": "$.b"}), json!({"a": [1, 2], "b": 1})),
        (
            json!({"Type": "Pass", "InputPath": "$.a", "Parameters": {"c.$": "$[1]"}}),
            json!({"c": 2}),
        ),
        (json!({"Type": "Pass", "OutputPath": null}), json!({})),
        (json!({"Type": "Wait", "Seconds": 86400}), json!({"a": [1, 2]})),
        (
            json!({"Type": "Pass", "QueryLanguage": "JSONata", "Output": "{% $sum($states.input.a) %}"}),
            json!(3),
        ),
        (
            json!({"Type": "Pass", "Parameters": {"c.$": "States.StringToJson(' ')"}}),
            json!({"c": null}),
        ),
        (
            json!({"Type": "Map", "ItemsPath": "$.a", "ItemProcessor": lane("Echo", echo.clone()),
                "ItemSelector": {"at.$": "$$.Map.Item.Index"}}),
            json!([{"at": 0}, {"at": 1}]),
        ),
        (
            json!({"Type": "Parallel", "InputPath": "$.a[0]",
                "Branches": [lane("Left", echo.clone()), lane("Right", echo)]}),
            json!([1, 1]),
        ),
    ];
    assert_rows(rows, |(state, expected)| {
        let run = ran(one(state.clone()), json!({"a": [1, 2]}), json!({}));
        (run["output"] != expected).then(|| format!("{state}: {run}"))
    });
}

#[test]
fn a_task_is_retried_and_then_caught() {
    let states = json!({
        "Charge": {"Type": "Task", "Resource": "charge", "End": true,
            "Retry": [{"ErrorEquals": ["Busy"], "MaxAttempts": 1}],
            "Catch": [{"ErrorEquals": ["States.ALL"], "ResultPath": "$.why", "Next": "Sorry"}]},
        "Sorry": {"Type": "Succeed"},
    });
    let busy = json!({"Throw": {"Error": "Busy", "Cause": "later"}});
    let recovered =
        ran(states.clone(), json!({}), json!({"Charge": {"0": busy, "1": {"Return": 7}}}));
    assert_eq!(recovered["output"], 7);
    let caught = ran(states, json!({}), json!({"Charge": busy}));
    assert_eq!(caught["output"], json!({"why": {"Error": "Busy", "Cause": "later"}}));
    assert_eq!(caught["steps"][0]["error"], "Busy");
}

#[test]
fn an_unknown_result_flows_on_until_a_rule_needs_it() {
    let states = |path: &str| {
        json!({
            "Fetch": {"Type": "Task", "Resource": "fetch", "Next": "Flag"},
            "Flag": {"Type": "Pass", "Result": true, "ResultPath": "$.own.flag", "Next": "Gate"},
            "Gate": gate(path),
            "Done": {"Type": "Succeed"},
        })
    };
    assert_eq!(ran(states("$.own.flag"), json!({}), json!({}))["status"], "succeeded");
    for path in ["$.ready", "$.own.ready"] {
        let run = ran(states(path), json!({}), json!({}));
        assert_eq!(run["needs"], json!({"state": "Fetch", "path": path}), "{run}");
        assert_eq!(run["visits"][0]["outcome"], "undecided");
    }
}

#[test]
fn the_first_line_and_the_exit_code_say_how_it_ends() {
    let states = json!({"Ask": {"Type": "Task", "Resource": "ask", "Next": "Gate"},
        "Gate": gate("$.yes"), "Done": {"Type": "Succeed"}});
    let rows = [
        (r#"{"Ask": {"Return": {"yes": true}}}"#, 0, "succeeds"),
        (r#"{"Ask": {"Return": {}}}"#, 1, "fails"),
        ("{}", 2, "is undecided"),
    ];
    assert_rows(rows, |(mocks, code, word)| {
        let run = sfnwhy(&["run", &machine(states.clone()), "--mocks", mocks]);
        let is_right = run.code == code && run.out.lines().next().unwrap().contains(word);
        (!is_right).then(|| format!("{mocks}: {}", run.out))
    });
    assert_has(&sfnwhy(&["run", &machine(states)]).out, r#"{"Ask":{"Return":{"yes":true}}}"#);
}

#[test]
fn mistakes_in_mocks_are_named() {
    let directory = TestDirectory::with_samples();
    let rows = [
        (r#"{"Enrch": {"Return": 1}}"#, "Enrich"),
        (r#"{"Enrich": {"1": {"Return": 1}}}"#, "no response for call 0"),
        (r#"{"Load order": {"Return": {"items": []}}}"#, "lacks Payload"),
    ];
    assert_rows(rows, |(mocks, expected)| {
        let run = directory.run(&["run", LOYALTY, "--mocks", mocks]);
        let said = run.out + &run.err;
        (!said.contains(expected)).then_some(said)
    });
}

#[test]
fn a_step_functions_local_file_gives_its_test_cases() {
    let local = json!({
        "StateMachines": {"Any": {"TestCases": {"Good": {"Only": "One"}, "Bad": {"Only": "Boom"}}}},
        "MockedResponses": {"One": {"0": {"Return": 1}},
            "Boom": {"0": {"Throw": {"Error": "Boom", "Cause": "no"}}}},
    });
    let definition = machine(one(json!({"Type": "Task", "Resource": "work"})));
    let ending =
        |case| sfnwhy_json(&["run", &definition, "--mocks", &local.to_string(), "--case", case]);
    assert_eq!(ending("Good")["output"], 1);
    assert_eq!(ending("Bad")["error"], "Boom");
}

#[test]
fn an_endless_loop_names_its_choice() {
    let rule = json!({"Variable": "$.done", "BooleanEquals": true, "Next": "Done"});
    let states = json!({"Done?": {"Type": "Choice", "Choices": [rule], "Default": "Nap"},
        "Nap": {"Type": "Wait", "Seconds": 1, "Next": "Done?"}, "Done": {"Type": "Succeed"}});
    let run = sfnwhy(&["run", &machine(states), r#"{"done": false}"#]);
    assert_has(&run.out, "Done? keeps looping to Nap");
    assert!(run.code == 1 && run.out.lines().count() < 30, "{}", run.out);
}

#[test]
fn the_state_that_lost_a_value_is_named_and_its_fix_works() {
    let directory = TestDirectory::with_samples();
    let run = directory.run(&["run", LOYALTY, "--mocks", MOCKS]);
    assert_has(
        &run.out,
        r#"It was "gold" after Load order, until Enrich put its result at $.customer"#,
    );
    assert_has(&run.out, r#""ResultPath": "$.enrichResult""#);
    directory.write(
        LOYALTY,
        directory.read(LOYALTY).replace(r#""$.customer","#, r#""$.enrichResult","#),
    );
    assert_has(&directory.run(&["run", LOYALTY, "--mocks", MOCKS]).out, "succeeds at Vip");
}

#[test]
fn a_rerun_says_where_it_parts_from_the_recording() {
    let directory = TestDirectory::with_samples();
    let [definition, history] = ["samples/export/export.asl.json", "samples/export/history.json"];
    let original = directory.read(definition);
    assert_has(&directory.run(&["run", definition, "--history", history]).out, "same route");
    directory.write(definition, original.replace("SUCCEEDED", "Succeeded"));
    let rerun = directory.run(&["run", definition, "--history", history]);
    assert_has(&rerun.out, "before: → Job failed; now: → ");
    assert_eq!(rerun.code, 0);
    directory.write(
        definition,
        original.replace(r#""Resource""#, r#""ResultPath": "$.poll", "Resource""#),
    );
    assert_has(&directory.run(&["replay", definition, history]).out, "would now give other data");
}

#[test]
fn whole_executions_cover_every_branch_and_catch_a_change() {
    let directory = TestDirectory::with_samples();
    directory.write("cases.jsonl", directory.run(&["cover", LOYALTY, "--from-start"]).out);
    assert_has(&directory.run(&["test", LOYALTY, "cases.jsonl"]).out, "every branch is taken (4)");
    directory.write(LOYALTY, directory.read(LOYALTY).replace("gold", "platinum"));
    let run = directory.run(&["test", LOYALTY, "cases.jsonl"]);
    assert_has(&run.out, "the way from Route is");
    assert_eq!(run.code, 1);
}

#[test]
fn reach_from_the_start_gives_a_run_that_takes_the_branch() {
    let directory = TestDirectory::with_samples();
    let found = directory.json(&["reach", LOYALTY, "--from-start", "--to", "Vip"]);
    let [input, mocks] = ["input", "mocks"].map(|field| found[field].to_string());
    assert_eq!(
        directory.json(&["run", LOYALTY, &input, "--mocks", &mocks])["visits"][0]["next"],
        "Vip"
    );
}

#[test]
fn without_an_input_a_fitting_one_is_offered() {
    let state = json!({"Type": "Pass", "Parameters": {"a.$": "$.detail.id", "b.$": "$.name"}});
    let run = sfnwhy(&["run", &machine(one(state))]);
    assert_has(&run.out, r#"try '{"detail":{"id":"example"},"name":"example"}'"#);
}

#[test]
fn a_run_is_steered_into_a_map_over_a_result() {
    let inner =
        json!({"StartAt": "Gate", "States": {"Gate": gate("$.on"), "Done": {"Type": "Succeed"}}});
    let definition = machine(json!({
        "List": {"Type": "Task", "Resource": "list", "ResultPath": "$.found", "Next": "Each"},
        "Each": {"Type": "Map", "ItemsPath": "$.found.items", "ItemProcessor": inner, "End": true,
            "ItemSelector": {"on.$": "$$.Map.Item.Value.on"}},
    }));
    let found = sfnwhy_json(&["reach", &definition, "--from-start", "--to", "1"]);
    assert_eq!(found["mocks"], json!({"List": {"Return": {"items": [{"on": true}]}}}));
}

#[test]
fn a_large_list_reads_the_same_as_a_small_one_and_anew_when_it_changes() {
    let turn = json!({
        "n": "{% $n + 1 %}",
        "sum": "{% $sum + $items[$n].size + $count($states.input.box.items) %}",
        "items": "{% $n = 1 ? $reverse($items) : $items %}",
    });
    let first = json!({"n": 0, "sum": 0, "items": "{% $states.input.box.items %}"});
    let again =
        json!({"Condition": "{% $n < 3 and $count($items) > 3 %}", "Assign": turn, "Next": "Go"});
    let definition = json!({"QueryLanguage": "JSONata", "StartAt": "Set", "States": {
        "Set": {"Type": "Pass", "Assign": first, "Next": "Go"},
        "Go": {"Type": "Choice", "Choices": [again], "Default": "Done"},
        "Done": {"Type": "Succeed", "Output": "{% $sum %}"},
    }});
    for count in [5, 1_000] {
        let items: Value = (0..count).map(|size| json!({"size": size})).collect();
        let input = json!({"box": {"items": items}}).to_string();
        let run = sfnwhy_json(&["run", &definition.to_string(), &input]);
        assert_eq!(run["output"], 1 + (count - 3) + 3 * count);
    }
}
