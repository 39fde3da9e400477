//! `check` along routes, and its use in CI.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, machine, sfnwhy, sfnwhy_json};

fn choice(mut rule: Value, otherwise: &str) -> Value {
    rule["Next"] = "End".into();
    json!({"Type": "Choice", "Choices": [rule], "Default": otherwise})
}

fn ending(mut states: Value) -> String {
    states["End"] = json!({"Type": "Succeed"});
    machine(states)
}

fn after(mut first: Value, rule: Value) -> String {
    first["Next"] = "Gate".into();
    ending(json!({"First": first, "Gate": choice(rule, "End")}))
}

fn alone(rule: Value) -> String {
    ending(json!({"Gate": choice(rule, "End")}))
}

fn jsonata(condition: &str) -> String {
    let mut state = choice(json!({"Condition": format!("{{% {condition} %}}")}), "End");
    state["QueryLanguage"] = "JSONata".into();
    ending(json!({"Gate": state}))
}

fn is_one(path: &str) -> Value {
    json!({"Variable": path, "NumericEquals": 1})
}

fn flag_on_one_route() -> String {
    let rule = json!({"Variable": "$.slow", "BooleanEquals": true, "Next": "Flag"});
    ending(json!({
        "Slow?": {"Type": "Choice", "Choices": [rule], "Default": "Gate"},
        "Flag": {"Type": "Pass", "Result": 1, "ResultPath": "$.degraded", "Next": "Gate"},
        "Gate": choice(is_one("$.degraded"), "End"),
    }))
}

fn codes(definition: &str) -> Vec<String> {
    let found = sfnwhy_json(&["check", definition]);
    found.as_array().unwrap().iter().map(|own| own["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_mistake_gets_its_one_finding() {
    let lambda = json!({"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke", "Parameters": {"FunctionName": "f"}});
    let fixed = json!({"Type": "Pass", "Result": {"a": "1"}});
    let nap = json!({"Type": "Wait", "Seconds": 1, "Next": "Gate"});
    let inner = json!({"Type": "Pass", "Assign": {"v": 2}, "End": true});
    let shadowing = json!({
        "Outer": {"Type": "Pass", "Assign": {"v": 1}, "Next": "Lanes"},
        "Lanes": {"Type": "Parallel", "Branches": [{"StartAt": "In", "States": {"In": inner}}], "Next": "End"},
    });
    let rows = [
        ("absent-path", after(lambda.clone(), is_one("$.status"))),
        ("absent-path", after(fixed.clone(), is_one("$.b"))),
        ("unwritten-path", flag_on_one_route()),
        ("dead-rule", after(fixed, is_one("$.a"))),
        ("dead-rule", after(lambda, json!({"Variable": "$.StatusCode", "NumericEquals": 500}))),
        ("endless-loop", ending(json!({"Gate": choice(is_one("$.a"), "Nap"), "Nap": nap}))),
        (
            "literal-path",
            after(json!({"Type": "Pass", "Parameters": {"a.$": "$.a", "b": "$.b"}}), is_one("$.a")),
        ),
        ("literal-path", alone(json!({"Variable": "$.a", "StringEquals": "$.b"}))),
        ("literal-star", alone(json!({"Variable": "$.a", "StringEquals": "log-*"}))),
        ("unknown-name", alone(is_one("$$.Execution.input.a"))),
        ("unknown-name", jsonata("$lenght($states.input.a) = 1")),
        ("constant-operand", jsonata("$states.input.a = 'A' or 'B'")),
        ("never-boolean", jsonata("$count($states.input.a)")),
        ("shadowed-variable", ending(shadowing)),
    ];
    assert_rows(rows, |(code, definition)| {
        let found = codes(&definition);
        (found != [code]).then(|| format!("{code}, not {found:?}: {definition}"))
    });
}

#[test]
fn each_other_code_is_reported() {
    let pass = |fields: Value| after(fields, is_one("$.a"));
    let sound = alone(is_one("$.a"));
    let twice = json!({"Type": "Parallel", "Branches": [{"StartAt": "End", "States": {"End": {"Type": "Succeed"}}}]});
    let template = |definition: &str| {
        format!(
            r#"{{"Parameters": {{"N": {{"Type": "Number", "Default": 1}}}}, "Resources": {{"M": {{
                "Type": "AWS::Serverless::StateMachine", "Properties": {{{definition}}}}}}}}}"#
        )
    };
    let rows = [
        ("missing-operator", alone(json!({"Variable": "$.a"}))),
        ("conflicting-fields", alone(json!({"Variable": "$.a", "IsNull": true, "IsString": true}))),
        ("wrong-type", alone(json!({"Variable": "$.a", "NumericEquals": "5"}))),
        ("empty-list", alone(json!({"And": []}))),
        ("invalid-type", pass(json!({"Type": "pass"}))),
        ("invalid-path", alone(is_one("a"))),
        ("invalid-expression", jsonata("1 == 1")),
        ("invalid-variable", pass(json!({"Type": "Pass", "Assign": {"states": 1}}))),
        ("invalid-language", pass(json!({"Type": "Pass", "QueryLanguage": "jsonata"}))),
        (
            "mixed-languages",
            pass(json!({"Type": "Pass", "QueryLanguage": "JSONata", "InputPath": "$"})),
        ),
        ("duplicate-state", pass(twice)),
        ("no-end", machine(json!({"Spin": {"Type": "Pass", "Next": "Spin"}}))),
        ("over-quota", sound.replace("Gate", &"G".repeat(81))),
        ("duplicate-key", sound.replace(r#""Next""#, r#""Next":"End","Next""#)),
        ("unassigned-variable", alone(is_one("$limit"))),
        (
            "placeholder-type",
            template(&format!(r#""Definition": {}"#, sound.replace(":1", r#":{"Ref":"N"}"#))),
        ),
    ];
    assert_rows(rows, |(code, definition)| {
        let found = codes(&definition);
        (!found.iter().any(|own| own == code))
            .then(|| format!("{code}, not {found:?}: {definition}"))
    });
}

#[test]
fn states_that_cannot_be_worked_out_or_fetched_are_reported() {
    let terraform = r#"resource "aws_sfn_state_machine" "m" {
      definition = jsonencode({ StartAt = "A", States = merge({ A = { Type = "Succeed" } }, module.more.states) })
    }"#;
    let remote = r#"{"Resources": {"M": {"Type": "AWS::Serverless::StateMachine",
        "Properties": {"DefinitionUri": "s3://b/k"}}}}"#;
    let directory = TestDirectory::with(&[("infra/main.tf", terraform), ("s3.json", remote)]);
    assert_eq!(directory.run(&["check", "infra", "--strict"]).code, 1);
    assert_eq!(directory.json(&["check", "s3.json"])[0]["code"], "remote-definition");
}

#[test]
fn a_file_without_a_machine_is_an_error_only_when_it_is_the_only_one() {
    let directory = TestDirectory::with(&[("a.json", "{}"), ("b.json", &alone(is_one("$.n")))]);
    let lone = directory.run(&["check", "a.json"]);
    assert_eq!(lone.code, 2);
    assert_has(&lone.err, "holds no state machine");
    assert_eq!(directory.run(&["check", "a.json", "b.json"]).code, 0);
}

#[test]
fn a_route_that_no_run_can_show_is_only_a_note() {
    let mut machine: Value = flag_on_one_route().parse().unwrap();
    let rule = json!({"Variable": "$.mode", "StringEquals": "${mode}", "Next": "Flag"});
    machine["States"]["Slow?"]["Choices"] = json!([rule]);
    // The caller may supply the path, so the note is shown only on request.
    assert_eq!(codes(&machine.to_string()), [""; 0]);
    let notes = sfnwhy_json(&["check", &machine.to_string(), "--notes"]);
    assert!(notes.as_array().unwrap().iter().any(|note| note["code"] == "unfinished"), "{notes}");
}

#[test]
fn a_read_inside_a_caught_cause_is_told_that_it_is_text() {
    let catcher = json!({"ErrorEquals": ["States.ALL"], "ResultPath": "$.err", "Next": "Gate"});
    let definition = ending(json!({
        "Call": {"Type": "Task", "Resource": "fn", "Catch": [catcher], "Next": "End"},
        "Gate": choice(is_one("$.err.Cause.code"), "End"),
    }));
    let found = sfnwhy(&["check", &definition]);
    assert_has(&found.out, "Error and Cause as text");
    assert_has(&found.out, "parse a Cause that holds JSON");
}

#[test]
fn routes_are_followed_through_merged_defaults() {
    let with_defaults = |defaults: &str, over: &str| {
        let mut machine: Value = flag_on_one_route().parse().unwrap();
        let merge = format!("States.JsonMerge(States.StringToJson('{defaults}'), {over}, false)");
        machine["StartAt"] = "Defaults".into();
        machine["States"]["Defaults"] = json!({"Type": "Pass", "Parameters": {"all.$": merge},
            "OutputPath": "$.all", "Next": "Slow?"});
        codes(&machine.to_string())
    };
    for over in ["$", "$$.Execution.Input"] {
        assert_eq!(with_defaults(r#"{"slow": false}"#, over), ["unwritten-path"], "{over}");
        assert_eq!(with_defaults(r#"{"degraded": 0}"#, over), [""; 0], "{over}");
    }
}

#[test]
fn a_nested_default_is_not_suspected_of_absence() {
    let rule = json!({"Variable": "$.mode", "StringEquals": "${mode}", "Next": "Gate"});
    for input in ["$", "$$.Execution.Input"] {
        let defaults = r#"States.StringToJson('{"limits": {"count": 1}}')"#;
        let merge = format!("States.JsonMerge({defaults}, {input}, false)");
        // No run gets past `Mode`, so a search for a witness would end in `unfinished`.
        let definition = ending(json!({
            "Defaults": {"Type": "Pass", "Parameters": {"all.$": merge}, "OutputPath": "$.all", "Next": "Mode"},
            "Mode": {"Type": "Choice", "Choices": [rule], "Default": "End"},
            "Gate": choice(is_one("$.limits.count"), "End"),
        }));
        assert_eq!(codes(&definition), [""; 0], "{input}");
    }
}

#[test]
fn wrapping_the_input_writes_nothing_inside_it() {
    let wrap = json!({"Type": "Pass", "Parameters": {"request.$": "$"}});
    assert_eq!(codes(&after(wrap, is_one("$.request.size"))), [""; 0]);
}

#[test]
fn a_route_leads_into_a_map_whose_selector_reads_the_item() {
    let inner = json!({"StartAt": "Use", "States": {"Use": {"Type": "Pass", "InputPath": "$.idd", "End": true}}});
    for field in ["ItemSelector", "Parameters"] {
        let each = json!({"Type": "Map", "ItemsPath": "$.list", "Next": "End",
            field: {"id.$": "$$.Map.Item.Value.id"}, "Iterator": inner});
        assert_eq!(codes(&ending(json!({"Each": each}))), ["absent-path"], "{field}");
    }
}

#[test]
fn a_finding_carries_a_run_that_fails_there() {
    let definition = flag_on_one_route();
    let finding = &sfnwhy_json(&["check", &definition])[0];
    assert_eq!(finding["route"], json!(["Slow?", "Gate"]));
    let [input, mocks] = ["input", "mocks"].map(|field| finding["example"][field].to_string());
    assert_has(&sfnwhy(&["run", &definition, &input, "--mocks", &mocks]).out, "fails at Gate");
}

#[test]
fn a_finding_can_be_allowed() {
    let definition = flag_on_one_route();
    assert_eq!(sfnwhy(&["check", &definition, "--strict"]).code, 1);
    assert_eq!(sfnwhy(&["check", &definition, "--strict", "--allow", "unwritten-path"]).code, 0);
    let commented = |code: &str| {
        definition.replace(
            r#""NumericEquals""#,
            &format!(r#""Comment":"sfnwhy: allow({code})","NumericEquals""#),
        )
    };
    assert!(codes(&commented("dead-rule, unwritten-path")).is_empty());
    assert_eq!(codes(&commented("dead-rule")), ["unwritten-path"]);
}

#[test]
fn changed_files_are_checked_in_each_format() {
    let remote = "Resources:\n  M:\n    Type: AWS::Serverless::StateMachine\n    Properties:\n      \
         DefinitionUri: s3://b/k\n";
    let directory = TestDirectory::with(&[
        ("a,b.json", &flag_on_one_route()),
        ("notes.md", "#"),
        ("s3.yaml", remote),
    ]);
    let check = |more: &[&str]| {
        directory.run(&[&["check", "a,b.json", "notes.md", "s3.yaml", "--strict"], more].concat())
    };
    let github = check(&["--format", "github"]);
    assert_has(&github.out, "::warning file=a%2Cb.json,line=1,");
    assert_has(&github.out, "::notice file=s3.yaml");
    assert_eq!(github.code, 1);
    let sarif: Value = check(&["--format", "sarif"]).out.parse().unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "unwritten-path");
    assert_eq!(check(&["--exclude", "a*"]).code, 0);
    assert_eq!(directory.run(&["check", "--changed", "notes.md", "gone.json"]).code, 0);
    assert_eq!(directory.run(&["check", "notes.md"]).code, 2);
}

#[test]
fn diff_shows_the_boundary_and_what_it_left_out() {
    let version = |limit: u32, seconds: u32| {
        after(
            json!({"Type": "Wait", "Seconds": seconds}),
            json!({"Variable": "$.polls", "NumericLessThan": limit}),
        )
        .replace(r#""Default":"End""#, r#""Default":"First""#)
    };
    let run = sfnwhy(&["diff", &version(216, 1), &version(2, 5), "--state", "Gate"]);
    assert!(run.out.starts_with("Choice states: 1 different"), "{}", run.out);
    assert_has(&run.out, r#"{"polls":2}"#);
    assert_has(&run.out, "not compared, so a Choice may get other data: First");
}

#[test]
fn a_route_past_many_choices_is_steered_and_confirmed() {
    let mut states = json!({});
    for stage in 0..40 {
        let [ask, pick] = ["Ask", "Pick"].map(|kind| format!("{kind} {stage}"));
        let next = format!("Ask {}", stage + 1);
        let rule = json!({"Next": next, "And": [
            {"Variable": "$.answer.code", "NumericEquals": stage},
            {"Variable": "$.limit", "NumericGreaterThan": stage},
        ]});
        states[ask] =
            json!({"Type": "Task", "Resource": "ask", "ResultPath": "$.answer", "Next": pick});
        states[pick] = json!({"Type": "Choice", "Choices": [rule], "Default": "Stop"});
    }
    states["Ask 40"] = json!({"Type": "Succeed"});
    states["Stop"] = json!({"Type": "Fail"});
    let definition = machine(states);
    let found =
        sfnwhy_json(&["reach", &definition, "--from-start", "--state", "Pick 39", "--to", "1"]);
    let [input, mocks] = ["input", "mocks"].map(|part| found[part].to_string());
    assert_eq!(
        sfnwhy_json(&["run", &definition, &input, "--mocks", &mocks])["status"],
        "succeeded"
    );
}
