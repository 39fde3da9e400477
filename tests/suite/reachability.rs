//! `reach` and `cover` from the start: examples are confirmed, and "impossible" needs a proof.

mod generated_results;
mod search_gaps;

use serde_json::{Map, Value, json};

use crate::support::{Run, TestDirectory, assert_has, assert_rows, machine, sfnwhy, sfnwhy_json};

const FUNCTION_ARN: &str = "arn:aws:lambda:eu-west-1:111122223333:function:quote";

/// Builds a machine that runs `states` and then the Choice `Gate`, whose only rule is `rule`.
fn build_machine(mut states: Value, mut rule: Value) -> String {
    rule["Next"] = "Accept".into();
    let language = if rule.get("Condition").is_some() { "JSONata" } else { "JSONPath" };
    states["Gate"] = json!({"Type": "Choice", "Choices": [rule], "Default": "Reject"});
    states["Accept"] = json!({"Type": "Succeed"});
    states["Reject"] = json!({"Type": "Succeed"});
    let mut definition: Value = machine(states).parse().unwrap();
    definition["QueryLanguage"] = language.into();
    definition.to_string()
}

fn build_choice(mut rule: Value, next: &str, default: &str) -> Value {
    rule["Next"] = next.into();
    json!({"Type": "Choice", "Choices": [rule], "Default": default})
}

fn build_flag_test(path: &str, expected: bool) -> Value {
    json!({"Variable": path, "BooleanEquals": expected})
}

fn reach_gate(definition: &str) -> Value {
    sfnwhy_json(&["reach", definition, "--from-start", "--state", "Gate", "--to", "1"])
}

/// Runs `cover --from-start`, asserts that `test` passes its cases, and returns their `expect`.
fn cover_and_test(definition: &str) -> (Run, Vec<Value>) {
    let directory = TestDirectory::with(&[("machine.json", definition)]);
    let cover = directory.run(&["cover", "machine.json", "--from-start"]);
    directory.write("cases.jsonl", &cover.out);
    let test = directory.run(&["test", "machine.json", "cases.jsonl"]);
    assert_eq!(test.code, 0, "{}{}", test.out, test.err);
    let cases = cover.out.lines().map(|line| line.parse::<Value>().unwrap());
    let expectations = cases.map(|case| case["expect"].clone()).collect();
    (cover, expectations)
}

#[test]
fn finds_an_example_through_a_computation() {
    let is_air = json!({"Condition": "{% $states.input.mode = 'air' %}"});
    let with_output = |output: Value| {
        let states = json!({"Plan": {"Type": "Pass", "Output": output, "Next": "Gate"}});
        build_machine(states, is_air.clone())
    };
    let json_merge = json!({
        "Wrap": {"Type": "Pass", "Parameters": {"base": {"mode": "sea"}, "own.$": "$"}, "Next": "Plan"},
        "Plan": {"Type": "Pass", "Next": "Gate",
            "Parameters": {"plan.$": "States.JsonMerge($.base, $.own, false)"}}});
    let failing_catcher = json!({"Quote": {"Type": "Task", "Resource": FUNCTION_ARN, "Next": "Gate",
        "Arguments": {"to": "{% $states.input.city %}"},
        "Catch": [{"ErrorEquals": ["States.ALL"], "Output": "{% $states.errorOutput.Code %}",
            "Next": "Reject"}]}});
    let definitions = [
        with_output(json!({"mode": "{% $states.input.days < 3 ? 'air' : 'sea' %}"})),
        with_output(json!({"mode": "{% $states.input.kind = 'bulk' ? 'sea' : 'air' %}"})),
        with_output(json!("{% $merge([{'mode': 'sea'}, $states.input]) %}")),
        with_output(json!({"mode": "{% $lowercase($states.input.mode) %}"})),
        build_machine(json_merge, json!({"Variable": "$.plan.mode", "StringEquals": "air"})),
        build_machine(failing_catcher, is_air.clone()),
    ];
    assert_rows(definitions, |definition| {
        let answer = reach_gate(&definition);
        let [input, mocks] = ["input", "mocks"].map(|field| answer[field].to_string());
        let is_confirmed = answer["status"] == "found"
            && sfnwhy(&["run", &definition, &input, "--mocks", &mocks]).out.contains("Accept");
        (!is_confirmed).then(|| format!("{definition}: {answer}"))
    });
}

/// Returns the reason unless `cover` takes both branches of `Gate` in runs that succeed.
fn verify_full_coverage(definition: String) -> Option<String> {
    let (cover, expectations) = cover_and_test(&definition);
    let is_covered = cover.code == 0 && expectations.len() >= 2 && !cover.err.contains("case");
    (!is_covered).then(|| format!("{definition}: {}", cover.err))
}

#[test]
fn covers_conditions_on_arrays_objects_and_filters() {
    let conditions = [
        "$states.input.tags ? true : false",
        "$exists($states.input.tags) and $count($states.input.tags) > 0 ? false : true",
        "$states.input.tags = []",
        "$states.input.tags = ['a', 'b']",
        "$states.input.size = {'width': 2}",
        "$states.input.size != {}",
        "$states.input.turns[-1].**.name = 'stop'",
        "$count($states.input.turns[-1].parts[kind = 'tool' and cost > 4]) > 1",
        "$exists($filter($states.input.turns, function($turn) { $turn.role = 'user' }))",
        "($last := $states.input.turns[-1]; $last.role = 'user')",
        "$states.input.kind = 'a' and $states.input[0].size = 2",
    ];
    assert_rows(conditions, |condition| {
        let rule = json!({"Condition": format!("{{% {condition} %}}")});
        verify_full_coverage(build_machine(json!({}), rule))
    });
}

#[test]
fn covers_a_choice_behind_a_jsonata_computation() {
    let expressions = [
        "$states.input.legs[km > 100].mode",
        "$states.input.legs[-1].mode",
        "$parse($states.input.body).legs[0].mode",
        "$split($states.input.key, '/')[2]",
        "$lookup($states.input.modes, 'first')",
        "$single($states.input.legs, function($leg) { $leg.isFirst }).mode",
        "$states.input.legs[0].{'mode': vehicle}.mode",
        "$contains($string($states.input.note), 'urgent') and $states.input.km > 9 ? 'air' : 'sea'",
        "$toMillis($states.input.due) < $toMillis($now()) ? 'air' : 'sea'",
    ];
    assert_rows(expressions, |expression| {
        let output = json!({"mode": format!("{{% {expression} %}}")});
        let states = json!({"Plan": {"Type": "Pass", "Output": output, "Next": "Gate"}});
        let rule = json!({"Condition": "{% $states.input.mode = 'air' %}"});
        verify_full_coverage(build_machine(states, rule))
    });
}

#[test]
fn covers_a_choice_behind_an_intrinsic_or_a_query() {
    let arguments = [
        "States.ArrayGetItem(States.StringSplit($.key, '/'), 2)",
        "States.ArrayGetItem($.legs[?(@.km > 100)].mode, 0)",
        "States.ArrayGetItem($.legs[*].mode, 1)",
        "States.ArrayGetItem(States.StringToJson($.body), 1)",
    ];
    assert_rows(arguments, |argument| {
        let states =
            json!({"Plan": {"Type": "Pass", "Parameters": {"mode.$": argument}, "Next": "Gate"}});
        let rule = json!({"Variable": "$.mode", "StringEquals": "air"});
        verify_full_coverage(build_machine(states, rule))
    });
}

#[test]
fn covers_a_rule_whose_output_reads_inside_the_tested_item() {
    let get = json!({"Type": "Task", "Resource": "arn:aws:states:::dynamodb:getItem",
        "Arguments": {}, "Next": "Gate"});
    for condition in ["$states.input.Item ? true : false", "$exists($states.input.Item)"] {
        let rule = json!({"Condition": format!("{{% {condition} %}}"),
            "Output": "{% $states.input.Item.tags.SS %}"});
        assert_eq!(verify_full_coverage(build_machine(json!({"Get": get}), rule)), None);
    }
}

#[test]
fn covers_a_choice_behind_a_json_template() {
    for template in [r#"\{"{}":"{}"\}"#, r#"\{"{}":{}\}"#] {
        let call = format!("States.StringToJson(States.Format('{template}', $.key, $.count))");
        let build = json!({"Type": "Pass", "Parameters": {"body.$": call}, "ResultPath": "$.built",
            "Next": "Gate"});
        let definition = build_machine(json!({"Build": build}), build_flag_test("$.ok", true));
        assert_eq!(verify_full_coverage(definition), None, "{template}");
    }
}

#[test]
fn empties_a_map_whose_iterations_cannot_succeed() {
    let check = build_choice(json!({"Variable": "$.absent", "NumericEquals": 1}), "Done", "Done");
    let processor = json!({"StartAt": "Check",
        "States": {"Check": check, "Done": {"Type": "Succeed"}}});
    let states = json!({"Each": {"Type": "Map", "ItemsPath": "$.legs", "ItemSelector": {"leg": 1},
        "ItemProcessor": processor, "ResultPath": null, "Next": "Gate"}});
    let answer = reach_gate(&build_machine(states, build_flag_test("$.paid", true)));
    assert_eq!(answer["input"], json!({"legs": [], "paid": true}));
}

#[test]
fn proves_a_repeated_conditional_impossible() {
    let rule = json!({"Condition": "{% $states.input.tags ? true : false %}", "Next": "A"});
    let rules = json!([rule, rule]).to_string();
    assert_eq!(sfnwhy_json(&["reach", &rules, "--to", "2"])["status"], "impossible");
}

/// Builds a machine whose Choice `Gate` tests the result of Glue's `GetJobRun`.
fn build_glue_machine(rule: Value) -> String {
    let task = json!({"Type": "Task", "Resource": "arn:aws:states:::aws-sdk:glue:getJobRun",
        "Parameters": {"JobName": "load", "RunId": "1"}, "Next": "Gate",
        "ResultSelector": {"run.$": "$.JobRun", "seconds.$": "$.JobRun.ExecutionTime"}});
    build_machine(json!({"Poll": task}), rule)
}

#[test]
fn generated_results_take_types_and_enum_values_from_the_model() {
    let definition =
        build_glue_machine(json!({"Variable": "$.run.JobRunState", "StringEquals": "SUCCEEDED"}));
    let (cover, _) = cover_and_test(&definition);
    assert_eq!((cover.code, cover.err.contains("model")), (0, false), "{}", cover.err);
    let mut job_runs: Vec<Value> = (cover.out.lines())
        .map(|line| line.parse::<Value>().unwrap()["mocks"]["Poll"]["Return"]["JobRun"].clone())
        .collect();
    job_runs.sort_by_key(Value::to_string);
    let expected =
        ["STARTING", "SUCCEEDED"].map(|state| json!({"ExecutionTime": 1, "JobRunState": state}));
    assert_eq!(job_runs, expected);
    assert_has(&sfnwhy(&["run", &definition]).out, r#""ExecutionTime":1"#);
}

#[test]
fn a_branch_that_needs_a_value_outside_the_model_says_so() {
    let rules = [
        (json!({"Variable": "$.run.JobRunState", "StringEquals": "DONE"}), r#"is "DONE", not"#),
        (json!({"Variable": "$.run.Outcome", "StringEquals": "OK"}), "no $.JobRun.Outcome"),
    ];
    for (rule, expected) in rules {
        let definition = build_glue_machine(rule);
        assert_has(&cover_and_test(&definition).0.err, expected);
        assert_has(&reach_gate(&definition)["notes"].to_string().replace('\\', ""), expected);
    }
}

#[test]
fn a_mock_that_contradicts_the_model_gets_a_note() {
    let definition = build_glue_machine(json!({"Variable": "$.seconds", "IsPresent": true}));
    let rows = [
        (json!({"ExecutionTime": "12"}), Some(r#"ExecutionTime is "12", not an integer"#)),
        (json!({"JobRunState": "Succeeded"}), Some("its enum, such as SUCCEEDED")),
        (json!({"JobRunstate": "FAILED"}), Some("no $.JobRun.JobRunstate, but has JobRunState")),
        (json!({"JobRunState": "FAILED", "Ticket": 7, "StartedOn": 1}), None),
    ];
    assert_rows(rows, |(job_run, expected)| {
        let mocks = json!({"Poll": {"Return": {"JobRun": job_run}}}).to_string();
        let notes = sfnwhy_json(&["run", &definition, "{}", "--mocks", &mocks])["notes"].clone();
        let mut notes = notes.as_array().unwrap().iter().filter_map(Value::as_str);
        let note = notes.find(|note| note.contains("API model"));
        let is_expected = match (note, expected) {
            (Some(note), Some(expected)) => note.contains(expected),
            (note, expected) => note == expected,
        };
        (!is_expected).then(|| format!("{mocks}: {note:?}"))
    });
}

#[test]
fn failed_search_is_unknown() {
    let states = json!({
        "Digest": {"Type": "Pass", "Parameters": {"digest.$": "States.Hash($.line, 'MD5')"},
            "Next": "Use"},
        "Use": {"Type": "Pass", "InputPath": "$.digest", "Next": "Gate"}});
    let rule = json!({"Variable": "$", "StringEquals": "06f0760ec7f18687a7fbc0ddbf1b1722"});
    let definition = build_machine(states, rule);
    assert_has(&sfnwhy(&["run", &definition, r#"{"line": "a b c"}"#]).out, "rule 1");
    assert_eq!(reach_gate(&definition)["status"], "unknown");
}

#[test]
fn proves_infeasible_paths_impossible() {
    let [paid, packed] = ["$.paid", "$.packed"].map(|path| build_flag_test(path, true));
    let both = json!({"And": [paid, packed]});
    let set_flag = |value: bool| json!({"Type": "Pass", "Result": value, "ResultPath": "$.packed", "Next": "Gate"});
    let contradiction = json!({"And": [paid, build_flag_test("$.paid", false)]});
    let is_absent = json!({"Variable": "$.parcel", "IsPresent": false});
    let no_route = "every route to it contradicts itself or fails on the way";
    let rows = [
        (json!({"First": build_choice(both.clone(), "Accept", "Gate")}), no_route),
        (
            json!({"First": build_choice(paid.clone(), "Clear", "Set"),
                "Clear": set_flag(false), "Set": set_flag(true)}),
            no_route,
        ),
        (json!({"First": build_choice(contradiction, "Gate", "Reject")}), no_route),
        (
            json!({"First": build_choice(is_absent, "Use", "Reject"),
                "Use": {"Type": "Pass", "Parameters": {"id.$": "$.parcel.id"},
                    "ResultPath": "$.label", "Next": "Gate"}}),
            no_route,
        ),
        (json!({"First": {"Type": "Succeed"}}), "no transition leads from StartAt to its state"),
    ];
    assert_rows(rows, |(states, expected_reason)| {
        let definition = build_machine(states, both.clone());
        let answer = reach_gate(&definition);
        let expected = format!("Impossible: rule 1 can never be taken: {expected_reason}.");
        (answer["reason"] != expected).then(|| format!("{definition}: {answer}"))
    });
}

#[test]
fn reports_a_context_change() {
    let rule = json!({"Variable": "$$.Execution.Name", "StringEquals": "backfill"});
    let answer = reach_gate(&build_machine(json!({}), rule));
    assert_has(answer["changes"][0]["text"].as_str().unwrap(), "in the context, add $$.Execution");
}

#[test]
fn covers_a_branch_whose_target_crashes_without_expecting_the_crash() {
    let (cover, expectations) = cover_and_test(&machine(json!({
        "Gate": build_choice(json!({"Variable": "$.parcel", "IsPresent": true}), "Done", "Weigh"),
        "Weigh": {"Type": "Pass", "InputPath": "$.parcel.grams", "End": true},
        "Done": {"Type": "Succeed"}})));
    assert_eq!(cover.code, 0);
    assert_has(&cover.err, "expects only its branches, because Weigh fails on the generated data");
    let statuses: Vec<&Value> = expectations.iter().map(|expect| &expect["status"]).collect();
    assert_eq!(statuses, [&json!("succeeded"), &Value::Null]);
}

#[test]
fn does_not_expect_the_event_limit() {
    let (cover, expectations) = cover_and_test(&machine(json!({
        "Gate": build_choice(build_flag_test("$.spin", true), "Spin", "Done"),
        "Spin": {"Type": "Pass", "Next": "Spin"},
        "Done": {"Type": "Succeed"}})));
    assert_eq!((cover.code, expectations.len()), (2, 1));
    assert_eq!(expectations[0]["status"], "succeeded");
    assert_has(&cover.err, "rule 1 → Spin of Gate has no case: the generated run takes it");
}

#[test]
fn covers_a_late_catcher_and_proves_a_shadowed_one() {
    let catchers = ["States.TaskFailed", "States.Timeout", "Quote.Expired", "States.ALL"]
        .map(|error| json!({"ErrorEquals": [error], "Next": "Done"}));
    let (cover, expectations) = cover_and_test(&machine(json!({
        "Quote": {"Type": "Task", "QueryLanguage": "JSONata", "Resource": FUNCTION_ARN,
            "Output": "{% $states.result.price %}", "Catch": catchers, "Next": "Done"},
        "Done": {"Type": "Succeed"}})));
    assert_eq!((cover.code, expectations.len()), (0, 3));
    assert_eq!(
        cover.err.split_whitespace().collect::<Vec<_>>().join(" "),
        "note: catcher 3 → Done of Quote has no case: catcher 3 can never be taken: each error \
         that it lists is caught earlier, or cannot be caught"
    );
}

#[test]
fn covers_independent_diamonds_with_two_executions() {
    const DIAMOND_COUNT: usize = 40;
    let mut states = Map::new();
    for index in 0..DIAMOND_COUNT {
        let [left, right] = ["Left", "Right"].map(|side| format!("{side} {index}"));
        let rule = build_flag_test(&format!("$.flag{index}"), true);
        states.insert(format!("Fork {index}"), build_choice(rule, &left, &right));
        for side in [left, right] {
            states.insert(side, json!({"Type": "Pass", "Next": format!("Fork {}", index + 1)}));
        }
    }
    states.insert(format!("Fork {DIAMOND_COUNT}"), json!({"Type": "Succeed"}));
    let (cover, expectations) = cover_and_test(&machine(states.into()));
    assert_eq!((cover.code, cover.err.as_str(), expectations.len()), (0, "", 2));
}

#[test]
fn result_read_through_a_computation_is_not_called_unread() {
    let build_definition = |summary: &str| {
        let states = json!({
            "Quote": {"Type": "Task", "Resource": FUNCTION_ARN, "ResultPath": "$.quote", "Next": "Sum"},
            "Sum": {"Type": "Pass", "ResultPath": "$.summary", "Parameters": {"text.$": summary},
                "Next": "Gate"}});
        let tests = json!([{"Variable": "$.mode", "StringEquals": "air"},
            {"Variable": "$.summary.text", "StringLessThan": "zz"}]);
        build_machine(states, json!({"And": tests}))
    };
    let is_called_unread = |summary: &str| {
        let mocks = r#"{"Quote": {"Return": {"mode": "air"}}}"#;
        let arguments = ["run", &build_definition(summary), r#"{"mode": "sea"}"#, "--mocks", mocks];
        let output = sfnwhy(&arguments).out;
        output.split_whitespace().collect::<Vec<_>>().join(" ").contains("which no rule reads")
    };
    assert!(is_called_unread("States.Format('by {}', $.mode)"));
    assert!(!is_called_unread("States.Format('by {}', $.quote.mode)"));
    assert!(!is_called_unread("States.JsonToString($)"));
}

#[test]
fn example_that_rests_on_an_assumption_says_so() {
    let build_definition =
        |name: &str| build_machine(json!({}), json!({"Variable": "$.größe", "StringEquals": name}));
    let [old, new] = ["small", "large"].map(build_definition);
    let commands: [&[&str]; 7] = [
        &["reach", &old, "--to", "1"],
        &["reach", &old, "--to", "1", "--json"],
        &["reach", &old, "--to", "1", "--from-start"],
        &["cover", &old],
        &["cover", &old, "--from-start"],
        &["diff", &old, &new],
        &["diff", &old, &new, "--json"],
    ];
    assert_rows(commands, |arguments| {
        let Run { out, err, .. } = sfnwhy(arguments);
        let output = out + &err;
        (!output.contains("likeliest answer")).then(|| format!("{arguments:?}: {output}"))
    });
}

#[test]
fn a_loop_is_followed_while_the_values_that_decide_its_exit_may_change() {
    let build_loop = |exit_rule: Value| {
        let mut exit = build_choice(exit_rule, "Gate", "Count");
        let raise = json!({"Variable": "$.count", "NumericEquals": 90, "Next": "Raise"});
        exit["Choices"].as_array_mut().unwrap().push(raise);
        let count = json!({"count.$": "States.MathAdd($.count, 1)", "ready.$": "$.ready"});
        let states = json!({
            "Init": {"Type": "Pass", "Result": {"count": 0, "ready": false}, "Next": "Count"},
            "Count": {"Type": "Pass", "Parameters": count, "Next": "Exit"},
            "Exit": exit,
            "Raise": {"Type": "Pass", "Result": true, "ResultPath": "$.ready", "Next": "Count"},
        });
        build_machine(states, build_flag_test("$.ready", true))
    };
    for exit_rule in
        [build_flag_test("$.ready", true), json!({"Variable": "$.count", "NumericEquals": 300})]
    {
        let definition = build_loop(exit_rule);
        let run = sfnwhy(&["reach", &definition, "--from-start", "--state", "Gate", "--to", "1"]);
        assert_eq!(run.code, 0, "{}{}", run.out, run.err);
    }
}

#[test]
fn a_lambda_mock_that_contradicts_the_model_gets_a_note() {
    let definition = machine(json!({"Call": {
        "Type": "Task", "Resource": "arn:aws:states:::lambda:invoke",
        "Parameters": {"FunctionName": "work"}, "End": true,
    }}));
    let run_mock = |result: Value| {
        let mocks = json!({"Call": {"Return": result}}).to_string();
        sfnwhy(&["run", &definition, "{}", "--mocks", &mocks]).out
    };
    assert_has(
        &run_mock(json!({"Payload": 1, "StatusCode": "200"})),
        r#"is "200", not an integer"#,
    );
    let output = run_mock(json!({"Payload": {"id": 1}, "StatusCode": 200}));
    assert!(!output.contains("API model"), "{output}");
}

#[test]
fn check_follows_a_long_loop_whose_counter_sets_its_exit_flag() {
    let ready_rule = json!({"Condition": "{% $ready %}", "Next": "Use"});
    let count_rule = json!({"Condition": "{% $count = 200 %}", "Next": "Raise"});
    let increment = json!({"count": "{% $count + 1 %}"});
    // The counter is read by a later rule, or by an expression.
    for (rules, assignments) in [
        (json!([ready_rule, count_rule]), increment),
        (json!([ready_rule]), json!({"count": "{% $count + 1 %}", "ready": "{% $count = 200 %}"})),
    ] {
        let mut states = json!({
            "Init": {"Type": "Pass", "Assign": {"count": 0, "ready": false}, "Output": {}, "Next": "Count"},
            "Count": {"Type": "Pass", "Assign": assignments, "Next": "Exit"},
            "Exit": {"Type": "Choice", "Choices": rules, "Default": "Count"},
            "Raise": {"Type": "Pass", "Assign": {"ready": true}, "Next": "Count"},
        });
        for state in states.as_object_mut().unwrap().values_mut() {
            state["QueryLanguage"] = json!("JSONata");
        }
        states["Use"] =
            json!({"Type": "Pass", "Parameters": {"value.$": "$.missing"}, "End": true});
        let definition = json!({"StartAt": "Init", "States": states});
        assert_has(&sfnwhy(&["check", &definition.to_string()]).out, "warning[absent-path] in Use");
    }
}
