//! A fix is offered only if a rerun of the whole execution verifies it.

use std::process::Command;

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{Run, TestDirectory, assert_has};

const FILE: &str = "flow.asl.json";

/// A definition with its input and mocks. It starts at its first state, and has the terminal states
/// `Yes`, `No` and `Failed`.
struct Scenario {
    definition: Value,
    input: Value,
    mocks: Value,
}

impl Scenario {
    fn new(mut states: Value, input: Value, mocks: Value) -> Self {
        let start = states.as_object().unwrap().keys().next().unwrap().clone();
        states["Yes"] = json!({"Type": "Succeed"});
        states["No"] = json!({"Type": "Succeed"});
        states["Failed"] = json!({"Type": "Fail", "Error": "Rejected"});
        Self { definition: json!({"StartAt": start, "States": states}), input, mocks }
    }

    fn with_jsonata(mut self) -> Self {
        self.definition["QueryLanguage"] = json!("JSONata");
        self
    }

    fn run_in(&self, directory: &TestDirectory, file: &str, options: &[&str]) -> Run {
        let (input, mocks) = (self.input.to_string(), self.mocks.to_string());
        directory.run(&[&["run", file, &input, "--mocks", &mocks], options].concat())
    }

    fn create_directory(&self) -> TestDirectory {
        TestDirectory::with(&[(FILE, &format!("{:#}\n", self.definition))])
    }

    fn explain(&self) -> String {
        self.run_in(&self.create_directory(), FILE, &[]).out
    }

    /// Applies the output of `--patch` with git, and returns the states; `None` without a patch.
    fn apply_patch(&self) -> Option<Value> {
        let directory = self.create_directory();
        let run = self.run_in(&directory, FILE, &["--patch"]);
        assert_eq!(run.err, "");
        if run.out.is_empty() {
            return None;
        }
        directory.write("fix.diff", run.out);
        let mut git = Command::new("git");
        assert!(
            git.args(["apply", "fix.diff"])
                .current_dir(directory.path(""))
                .status()
                .unwrap()
                .success()
        );
        Some(serde_json::from_str::<Value>(&directory.read(FILE)).unwrap()["States"].take())
    }
}

/// A Task with the members of `fields`.
fn create_task(next: &str, mut fields: Value) -> Value {
    fields["Type"] = json!("Task");
    fields["Resource"] = json!("arn:aws:lambda:us-east-1:123456789012:function:work");
    fields["Next"] = json!(next);
    fields
}

/// A Choice whose only rule leads to `Yes`.
fn create_choice(mut rule: Value, default: &str) -> Value {
    rule["Next"] = json!("Yes");
    json!({"Type": "Choice", "Choices": [rule], "Default": default})
}

/// `Load` returns `result` to `Route`, which has `rule`.
fn create_routing(rule: Value, default: &str, result: Value) -> Scenario {
    let states =
        json!({"Load": create_task("Route", json!({})), "Route": create_choice(rule, default)});
    Scenario::new(states, json!({}), json!({"Load": {"Return": result}}))
}

/// `Price` replaces the input whose `tier` `Route` reads. `extra_state` follows the rule.
fn create_lost_tier(extra_state: Value) -> Scenario {
    let rule = json!({"Variable": "$.tier", "StringEquals": "gold", "Next": "Extra"});
    let states = json!({
        "Price": create_task("Route", json!({})),
        "Route": {"Type": "Choice", "Choices": [rule], "Default": "No"},
        "Extra": extra_state,
    });
    Scenario::new(states, json!({"tier": "gold"}), json!({"Price": {"Return": {"total": 8}}}))
}

fn create_misspelt_retrier(second_response: Value) -> Scenario {
    let retry = json!({"Retry": [{"ErrorEquals": ["Ledger.busy"]}]});
    let mocks = json!({"Post": {"0": {"Throw": {"Error": "Ledger.Busy"}}, "1-9": second_response}});
    Scenario::new(json!({"Post": create_task("Yes", retry)}), json!({}), mocks)
}

#[test]
fn a_fix_is_shown_with_its_lines_and_its_rerun() {
    let scenario = create_misspelt_retrier(json!({"Return": 1}));
    let output = scenario.run_in(&scenario.create_directory(), FILE, &[]).out;
    let lines = output.lines().skip_while(|line| !line.starts_with("help: in Post"));
    expect![[r#"
        help: in Post, list the error as Ledger.Busy
          flow.asl.json:8
          - "Ledger.busy"
          + "Ledger.Busy"
        note: with this fix, a rerun succeeds at Yes"#]]
    .assert_eq(&lines.take(5).collect::<Vec<_>>().join("\n"));
}

#[test]
fn an_error_name_is_corrected_only_if_that_changes_the_outcome() {
    let states = create_misspelt_retrier(json!({"Return": 1})).apply_patch().unwrap();
    assert_eq!(states["Post"]["Retry"][0]["ErrorEquals"], json!(["Ledger.Busy"]));
    assert_eq!(
        create_misspelt_retrier(json!({"Throw": {"Error": "Ledger.Busy"}})).apply_patch(),
        None
    );
}

#[test]
fn a_rule_gets_the_path_or_the_operator_that_its_value_has() {
    for (rule, result, key, expected) in [
        (
            json!({"Variable": "$.Status", "StringEquals": "ok"}),
            json!({"status": "ok"}),
            "Variable",
            json!("$.status"),
        ),
        (
            json!({"Variable": "$.ok", "BooleanEquals": true}),
            json!({"Payload": {"ok": true}}),
            "Variable",
            json!("$.Payload.ok"),
        ),
        (
            json!({"Variable": "$.ok", "StringEquals": "true"}),
            json!({"ok": true}),
            "BooleanEquals",
            json!(true),
        ),
        (
            json!({"Variable": "$.n", "StringGreaterThan": "2"}),
            json!({"n": 10}),
            "NumericGreaterThan",
            json!(2),
        ),
        (
            json!({"Variable": "$.a", "StringEquals": "$.b"}),
            json!({"a": "x", "b": "x"}),
            "StringEqualsPath",
            json!("$.b"),
        ),
    ] {
        let states = create_routing(rule.clone(), "Failed", result).apply_patch();
        assert_eq!(states.unwrap_or_default()["Route"]["Choices"][0][key], expected, "{rule}");
    }
}

#[test]
fn a_jsonata_condition_is_corrected_in_place() {
    for (condition, expected) in [
        ("{% $state.input.count = 3 %}", "{% $states.input.count = 3 %}"),
        ("{% $states.input.count = '3' %}", "{% $states.input.count = 3 %}"),
        ("{% $states.input.Count = 3 %}", "{% $states.input.count = 3 %}"),
    ] {
        let scenario = create_routing(json!({"Condition": condition}), "No", json!({"count": 3}));
        let states = scenario.with_jsonata().apply_patch().unwrap_or_default();
        assert_eq!(states["Route"]["Choices"][0]["Condition"], expected);
    }
}

#[test]
fn another_value_that_would_match_is_no_fix() {
    let rule = json!({"Variable": "$.state", "StringEquals": "open"});
    for (default, result) in [
        ("No", json!({"state": "closed", "previous": "open"})),
        ("Failed", json!({"state": "closed", "previous": "open"})),
        ("No", json!({"owner": {"state": "Ohio"}})),
        ("No", json!({"tickets": [{"state": "open"}, {"state": "closed"}]})),
    ] {
        assert_eq!(
            create_routing(rule.clone(), default, result.clone()).apply_patch(),
            None,
            "{result}"
        );
    }
}

#[test]
fn an_endless_poll_gets_the_result_that_no_rule_reads() {
    let states = json!({
        "Poll": create_task("Route", json!({"ResultPath": "$.poll"})),
        "Route": create_choice(json!({"Variable": "$.phase", "StringEquals": "done"}), "Poll"),
    });
    let scenario = Scenario::new(
        states,
        json!({"phase": "new"}),
        json!({"Poll": {"Return": {"phase": "done"}}}),
    );
    assert_eq!(scenario.apply_patch().unwrap()["Route"]["Choices"][0]["Variable"], "$.poll.phase");
}

#[test]
fn a_path_without_its_suffix_is_evaluated() {
    let states = json!({
        "Copy": {"Type": "Pass", "Parameters": {"level": "$.tier"}, "Next": "Route"},
        "Route": create_choice(json!({"Variable": "$.level", "StringEquals": "gold"}), "No"),
    });
    let states = Scenario::new(states, json!({"tier": "gold"}), json!({})).apply_patch().unwrap();
    assert_eq!(states["Copy"]["Parameters"], json!({"level.$": "$.tier"}));
}

#[test]
fn the_readers_of_a_result_move_with_it() {
    let extra = json!({"Type": "Pass", "Parameters": {"text.$": "States.Format('{} {}', $.total, $.tier)"}, "Next": "Yes"});
    let states = create_lost_tier(extra).apply_patch().unwrap();
    assert_eq!(states["Price"]["ResultPath"], "$.priceResult");
    assert_eq!(
        states["Extra"]["Parameters"]["text.$"],
        "States.Format('{} {}', $.priceResult.total, $.tier)"
    );
}

#[test]
fn no_fix_is_offered_if_a_later_state_fails_or_is_undecided() {
    let failing = json!({"Type": "Pass", "InputPath": "$.unrelated", "Next": "Yes"});
    assert_eq!(create_lost_tier(failing).apply_patch(), None);
    let mut undecided = create_lost_tier(create_task("Check", json!({})));
    undecided.definition["States"]["Check"] =
        create_choice(json!({"Variable": "$.ok", "BooleanEquals": true}), "No");
    assert_eq!(undecided.apply_patch(), None);
}

#[test]
fn no_fix_takes_arguments_away_from_a_task() {
    let mut scenario = create_lost_tier(json!({"Type": "Succeed"}));
    scenario.definition["States"]["Price"]["Next"] = json!("Audit");
    scenario.definition["States"]["Audit"] = create_task("Route", json!({"ResultPath": null}));
    assert_eq!(scenario.apply_patch(), None);
}

#[test]
fn a_value_that_two_states_drop_gets_two_edits() {
    let states = json!({
        "First": create_task("Second", json!({"Arguments": {}})),
        "Second": create_task("Route", json!({"Arguments": {}, "Output": {"b": "{% $states.result %}"}})),
        "Route": create_choice(json!({"Condition": "{% $states.input.tier = 'gold' %}"}), "No"),
    });
    let mocks = json!({"First": {"Return": {"a": 1}}, "Second": {"Return": 2}});
    let states =
        Scenario::new(states, json!({"tier": "gold"}), mocks).with_jsonata().apply_patch().unwrap();
    assert_eq!(
        states["First"]["Output"],
        "{% $merge([$states.result, {'tier': $states.input.tier}]) %}"
    );
    assert_eq!(states["Second"]["Output"]["tier"], "{% $states.input.tier %}");
}

#[test]
fn a_filter_of_the_result_keeps_the_value() {
    let rule = json!({"Variable": "$.tier", "StringEquals": "gold"});
    let mut scenario = create_routing(rule, "No", json!({"tier": "gold", "user": {"id": 1}}));
    scenario.definition["States"]["Load"]["ResultSelector"] = json!({"id.$": "$.user.id"});
    assert_eq!(scenario.apply_patch().unwrap()["Load"]["ResultSelector"]["tier.$"], "$.tier");

    let mut scenario =
        create_lost_tier(json!({"Type": "Pass", "InputPath": "$.total", "Next": "Yes"}));
    scenario.definition["States"]["Price"]["OutputPath"] = json!("$.Payload");
    scenario.mocks = json!({"Price": {"Return": {"Payload": {"total": 8}}}});
    let states = scenario.apply_patch().unwrap();
    assert_eq!(states["Price"].get("OutputPath"), None);
    assert_eq!(states["Extra"]["InputPath"], "$.priceResult.Payload.total");
}

#[test]
fn cdk_output_gets_its_construct_and_no_patch() {
    let scenario = create_misspelt_retrier(json!({"Return": 1}));
    let template = json!({"Resources": {"Books1A2B": {
        "Type": "AWS::StepFunctions::StateMachine",
        "Properties": {"DefinitionString": scenario.definition.to_string()},
    }}});
    let metadata = json!({"/Shop/Books/Resource": [
        {"type": "aws:cdk:logicalId", "data": "Books1A2B"},
        {"type": "aws:cdk:creationStack", "data": [
            "new StateMachine (/app/node_modules/aws-cdk-lib/state-machine.js:1:90)",
            "new Shop (/app/lib/shop.ts:31:5)",
        ]},
    ]});
    let directory = TestDirectory::with(&[]);
    directory.write("cdk.out/Shop.template.json", template.to_string());
    directory.write("cdk.out/Shop.metadata.json", metadata.to_string());
    let run = scenario.run_in(&directory, "cdk.out", &["--patch"]);
    assert_eq!((run.code, run.out.as_str()), (1, ""));
    assert_has(&run.err, "+ \"Ledger.Busy\"");
    assert_has(&run.err, "the construct Shop/Books, created at /app/lib/shop.ts:31");
}

#[test]
fn a_path_with_another_meaning_is_no_fix_and_no_advice() {
    for (path, result) in [
        ("$.isValid", json!({"isInvalid": true})),
        ("$.blocked", json!({"locked": true})),
        ("$.step2", json!({"step1": true})),
        ("$.approved", json!({"previous": {"approved": true}})),
        ("$.review.approved", json!({"review": {}, "request": {"approved": true}})),
    ] {
        for operator in ["BooleanEquals", "IsPresent"] {
            let scenario =
                create_routing(json!({"Variable": path, operator: true}), "Failed", result.clone());
            let output = scenario.run_in(&scenario.create_directory(), FILE, &[]).out;
            assert!(
                !output.contains("did you mean") && !output.contains("with this fix"),
                "{output}"
            );
        }
    }
}

#[test]
fn the_status_of_the_lambda_wrapper_is_no_fix() {
    let rule = json!({"Variable": "$.statusCode", "NumericEquals": 200});
    let result = json!({"Payload": {"statusCode": 500}, "StatusCode": 200});
    let scenario = create_routing(rule, "Failed", result);
    let output = scenario.run_in(&scenario.create_directory(), FILE, &[]).out;
    assert!(
        output.contains("$.Payload.statusCode") && !output.contains("$.StatusCode"),
        "{output}"
    );
}

/// `Post` raises `error` and has one catcher for each of `names`. Only the first leads to `Yes`.
fn create_catchers(names: &[&str], error: &str) -> Scenario {
    let targets = std::iter::once("Yes").chain(std::iter::repeat("Failed"));
    let catchers: Value = names
        .iter()
        .zip(targets)
        .map(|(name, next)| json!({"ErrorEquals": [name], "Next": next}))
        .collect();
    let states = json!({"Post": create_task("No", json!({"Catch": catchers}))});
    Scenario::new(states, json!({}), json!({"Post": {"Throw": {"Error": error}}}))
}

#[test]
fn an_error_name_is_replaced_only_by_the_name_that_it_misspells() {
    for (names, error, expected) in [
        (&["States.All"][..], "Boom", Some("States.ALL")),
        (&["States.Task"], "States.TaskFailed", Some("States.TaskFailed")),
        (&["SlowDown"], "S3.SlowDown", Some("S3.SlowDown")),
        (&["States.All", "Other"], "Boom", None),
        (&["States.Timedout"], "CardDeclined", None),
        (&["Authorized"], "Unauthorized", None),
        (&["OrderShipped"], "OrderSkipped", None),
        (&["Ledger.Timeout"], "Ledger.Timedout", Some("Ledger.Timedout")),
        (&["Declines", "Decline"], "Decline", None),
        (&["Declines", "Declined"], "Decline", None),
        (&["Lambda.ServiceException"], "Payments.ServiceException", None),
        (&["Lambda.ServiceException"], "ServiceException", None),
    ] {
        let states = create_catchers(names, error).apply_patch().unwrap_or_default();
        assert_eq!(
            states["Post"]["Catch"][0]["ErrorEquals"][0].as_str(),
            expected,
            "{names:?} and {error}"
        );
    }
}

#[test]
fn a_patch_escapes_invisible_characters() {
    let scenario = create_catchers(&["Card.Declined"], "Card.Decl\u{202e}ined");
    let patch = scenario.run_in(&scenario.create_directory(), FILE, &["--patch"]).out;
    assert_has(&patch, r#""Card.Decl\u202eined""#);
}

#[test]
fn no_fix_leads_to_a_new_error_even_if_it_is_caught() {
    let catchers =
        json!({"Parameters": {}, "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "No"}]});
    let mut scenario = create_lost_tier(create_task("Yes", catchers));
    assert!(scenario.apply_patch().is_some());
    scenario.mocks["Extra"] = json!({"Throw": {"Error": "Boom"}});
    assert_eq!(scenario.apply_patch(), None);
}

#[test]
fn an_operator_stays_if_any_iteration_has_its_type() {
    let processor = json!({"StartAt": "Test", "States": {
        "Test": {"Type": "Choice", "Choices": [{"Variable": "$.n", "StringEquals": "1", "Next": "One"}], "Default": "Other"},
        "One": {"Type": "Succeed"},
        "Other": {"Type": "Succeed"},
    }});
    let states = json!({"Each": {"Type": "Map", "ItemProcessor": processor, "Next": "Yes"}});
    let mut scenario = Scenario::new(states, json!(vec![json!({"n": 1}); 40]), json!({}));
    assert!(scenario.apply_patch().is_some());
    scenario.input[1]["n"] = json!("1");
    assert_eq!(scenario.apply_patch(), None);
}

#[test]
fn a_catcher_keeps_the_input_for_a_handler_that_ends_in_a_fail_state() {
    let states = json!({
        "Charge": create_task("Yes", json!({"Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Refund"}]})),
        "Refund": create_task("Failed", json!({"Parameters": {"id.$": "$.id", "reason.$": "$.Error"}})),
    });
    let mocks = json!({"Charge": {"Throw": {"Error": "Declined"}}, "Refund": {"Return": {}}});
    let states = Scenario::new(states, json!({"id": 7}), mocks).apply_patch().unwrap();
    assert_eq!(states["Charge"]["Catch"][0]["ResultPath"], "$.error");
    assert_eq!(
        states["Refund"]["Parameters"],
        json!({"id.$": "$.id", "reason.$": "$.error.Error"})
    );
}

#[test]
fn a_successful_run_states_a_caught_cause_once() {
    let mut scenario = create_catchers(&["Late"], "Late");
    scenario.mocks["Post"]["Throw"]["Cause"] = "after the deadline".into();
    let output = scenario.run_in(&scenario.create_directory(), FILE, &[]).out;
    assert_eq!(output.matches("The Cause from Post").count(), 1, "{output}");
}

/// A `lambda:invoke` Task with the members of `fields`.
fn create_invocation(next: &str, fields: Value) -> Value {
    let mut task = create_task(next, fields);
    task["Resource"] = json!("arn:aws:states:::lambda:invoke");
    task["Parameters"]["FunctionName"] = json!("work");
    task
}

/// `first` writes `$.valid`, `Verify` replaces it with `payload`, and `Route` reads it.
fn create_replaced_flag(first: Value, payload: Value) -> Scenario {
    let states = json!({
        "First": first,
        "Verify": create_invocation("Route", json!({})),
        "Route": create_choice(json!({"Variable": "$.valid", "BooleanEquals": true}), "Failed"),
    });
    Scenario::new(
        states,
        json!({"valid": true}),
        json!({"Verify": {"Return": {"Payload": payload}}}),
    )
}

#[test]
fn no_fix_selects_between_a_dropped_value_and_a_newer_one() {
    let first = json!({"Type": "Pass", "Next": "Verify"});
    let apply_patch = |payload| create_replaced_flag(first.clone(), payload).apply_patch();
    for payload in [
        json!({"valid": false}),
        json!({"Valid": false}),
        json!({"isValid": false}),
        json!({"report": {"valid": false}}),
        json!({"body": r#"{"valid": false}"#}),
    ] {
        assert_eq!(apply_patch(payload.clone()), None, "{payload}");
    }
    let states = apply_patch(json!({"valid": true})).unwrap();
    assert_eq!(states["Route"]["Choices"][0]["Variable"], "$.Payload.valid");
    assert_eq!(apply_patch(json!({"id": 1})).unwrap()["Verify"]["ResultPath"], "$.verifyResult");

    // The newer value is no fix either, although its rerun succeeds.
    let mut scenario = create_replaced_flag(first, json!({"valid": true}));
    scenario.input = json!({"valid": false});
    assert_eq!(scenario.apply_patch(), None);
}

#[test]
fn no_jsonata_fix_restores_a_value_that_the_payload_supersedes() {
    let mut scenario = create_routing(
        json!({"Condition": "{% $states.input.valid = true %}"}),
        "Failed",
        json!({"Payload": {"valid": false}}),
    );
    scenario.input = json!({"valid": true});
    assert_eq!(scenario.with_jsonata().apply_patch(), None);
}

#[test]
fn no_fix_makes_a_choice_constant_and_leaves_a_result_unread() {
    let rule = json!({"Variable": "$.valid", "BooleanEquals": true, "Next": "Verify"});
    for first in [
        json!({"Type": "Pass", "Result": {"valid": true}, "Next": "Verify"}),
        json!({"Type": "Choice", "Choices": [rule], "Default": "No"}),
    ] {
        assert_eq!(create_replaced_flag(first, json!({"id": 1})).apply_patch(), None);
    }
}

#[test]
fn check_restores_no_value_that_an_unread_payload_may_supersede() {
    let has_patch = |parameters: Value| {
        let states = json!({
            "Quote": create_invocation("Bill", json!({"Parameters": {"Payload.$": "$.price"}})),
            "Bill": create_task("Yes", json!({"Parameters": parameters})),
        });
        let mut scenario = Scenario::new(states, json!({}), json!({}));
        scenario.definition["States"]
            .as_object_mut()
            .unwrap()
            .retain(|name, _| name != "No" && name != "Failed");
        !scenario.create_directory().run(&["check", FILE, "--patch"]).out.is_empty()
    };
    assert!(!has_patch(json!({"price.$": "$.price"})));
    assert!(has_patch(json!({"price.$": "$.price", "quote.$": "$.Payload"})));
}

#[test]
fn no_fix_changes_the_value_of_a_reader_on_another_branch() {
    let branch = json!({"StartAt": "Inner", "States": {"Inner": {"Type": "Pass", "End": true}}});
    let apply_patch = |reader: Value| {
        let mut scenario = create_lost_tier(json!({"Type": "Succeed"}));
        scenario.definition["States"]["Route"]["Default"] = json!("Reader");
        scenario.definition["States"]["Reader"] = reader;
        scenario.apply_patch()
    };
    for reader in [
        create_task("No", json!({"Parameters": {"message.$": "$"}})),
        create_task("No", json!({"Parameters": {"message.$": "States.JsonToString($)"}})),
        create_task("No", json!({"Parameters": {"values.$": "$.*"}})),
        create_task("No", json!({"Parameters": {"optional.$": "$.discount"}})),
        create_task("No", json!({})),
        json!({"Type": "Pass", "ResultPath": "$.copy", "Next": "No"}),
        json!({"Type": "Parallel", "Branches": [branch], "Next": "No"}),
    ] {
        assert_eq!(apply_patch(reader.clone()), None, "{reader}");
    }
    let states = apply_patch(create_task("No", json!({"InputPath": "$.total"}))).unwrap();
    assert_eq!(states["Reader"]["InputPath"], "$.priceResult.total");
}

#[test]
fn a_result_moves_to_the_path_at_which_its_readers_expect_it() {
    let rule = json!({"Variable": "$.quote.total", "IsPresent": true});
    let states = create_lost_tier(create_choice(rule, "No")).apply_patch().unwrap();
    assert_eq!(states["Price"]["ResultPath"], "$.quote");
    assert_eq!(states["Extra"]["Choices"][0]["Variable"], "$.quote.total");
}

#[test]
fn no_fix_replaces_a_map_item_with_a_fixed_element() {
    let read_name = json!({"Type": "Pass", "Parameters": {"name.$": "$.name"}, "End": true});
    let states = json!({"Get": create_task("Use", json!({})), "Use": read_name});
    let processor = json!({"StartAt": "Get", "States": states});
    let (first, second) = (json!({"name": "read"}), json!({"name": "delete"}));
    for (field, value, input) in [
        ("Comment", json!("The input is the collection"), json!([first, second])),
        ("ItemsPath", json!("$.calls"), json!({"calls": [first, second]})),
        ("ItemSelector", json!({"name.$": "$$.Map.Item.Value.name"}), json!([first, second])),
    ] {
        let each = json!({"Type": "Map", "ItemProcessor": processor, field: value, "Next": "Yes"});
        let load = json!({"Type": "Pass", "Assign": {"all.$": "$"}, "Next": "Each"});
        let mocks = json!({"Get": {"Return": {}}});
        let scenario = Scenario::new(json!({"Load": load, "Each": each}), input, mocks);
        let output = scenario.run_in(&scenario.create_directory(), FILE, &[]).out;
        assert_has(&output, "States.Runtime");
        assert!(!output.contains("only moved"), "{output}");
        assert_has(&output, r#"+ "ResultPath": "$.getResult""#);
    }
}

#[test]
fn no_fix_renames_a_field_to_an_existing_key() {
    let has_patch = |other_key: &str| {
        let states = json!({"Done": {"Type": "Succeed"}});
        let definition =
            json!({"_comment": "a", other_key: "1.0", "StartAt": "Done", "States": states});
        let directory = TestDirectory::with(&[(FILE, &definition.to_string())]);
        !directory.run(&["check", FILE, "--patch"]).out.is_empty()
    };
    assert!(has_patch("Version"));
    assert!(!has_patch("Comment"));
}

#[test]
fn a_fixed_value_is_advised_only_for_text_that_is_no_path_or_call() {
    for (text, is_advised) in [("plain", true), ("States.Default($.a, 1)", false), ("$.a[", false)]
    {
        let pass = json!({"Type": "Pass", "Parameters": {"url.$": text}, "End": true});
        let definition = json!({"StartAt": "Build", "States": {"Build": pass}});
        let output =
            TestDirectory::with(&[(FILE, &definition.to_string())]).run(&["check", FILE]).out;
        assert_has(&output, "error[invalid-path]");
        assert_eq!(output.contains("for a fixed value"), is_advised, "{output}");
    }
}

#[test]
fn no_fix_changes_the_result_of_a_presence_test_in_another_choice() {
    let apply_patch = |path: &str| {
        let mut scenario = create_lost_tier(json!({"Type": "Succeed"}));
        scenario.input["coupon"] = json!(1);
        scenario.definition["States"]["Route"]["Default"] = json!("Reader");
        scenario.definition["States"]["Reader"] =
            create_choice(json!({"Variable": path, "IsPresent": true}), "No");
        scenario.apply_patch()
    };
    for path in ["$.coupon", "$.tier", "$.priceResult"] {
        assert_eq!(apply_patch(path), None, "{path}");
    }
    let states = apply_patch("$.total").unwrap();
    assert_eq!(states["Reader"]["Choices"][0]["Variable"], "$.priceResult.total");
}

#[test]
fn no_added_member_changes_the_result_of_another_choice() {
    let has_patch = |mut scenario: Scenario, rule: Value| {
        scenario.definition["States"]["Reader"] = create_choice(rule, "No");
        scenario.apply_patch().is_some()
    };
    for (key, is_fix_expected) in [("tier", false), ("coupon", true)] {
        let rule = json!({"Variable": "$.tier", "StringEquals": "gold"});
        let mut scenario = create_routing(rule, "Reader", json!({"tier": "gold", "id": 1}));
        scenario.definition["States"]["Load"]["ResultSelector"] = json!({"id.$": "$.id"});
        let rule = json!({"Variable": format!("$.{key}"), "IsPresent": true});
        assert_eq!(has_patch(scenario, rule), is_fix_expected, "{key}");

        let rule = json!({"Condition": "{% $states.input.tier = 'gold' %}"});
        let mut scenario = create_routing(rule, "Reader", json!({"id": 1})).with_jsonata();
        scenario.input = json!({"tier": "gold", "coupon": 1});
        let rule = json!({"Condition": format!("{{% $exists($states.input.{key}) %}}")});
        assert_eq!(has_patch(scenario, rule), is_fix_expected, "{key}");
    }
}

#[test]
fn no_fix_of_a_catcher_changes_the_result_of_a_presence_test() {
    let has_patch = |path: &str| {
        let catchers = json!([{"ErrorEquals": ["States.ALL"], "Next": "Log"}]);
        let states = json!({
            "Send": create_task("Failed", json!({"Catch": catchers})),
            "Log": create_task("Route", json!({"Parameters": {"text.$": "$.failure.Cause"}, "ResultPath": null})),
            "Route": create_choice(json!({"Variable": path, "IsPresent": true}), "No"),
        });
        let directory = Scenario::new(states, json!({}), json!({})).create_directory();
        !directory.run(&["check", FILE, "--patch"]).out.is_empty()
    };
    assert!(!has_patch("$.coupon"));
    assert!(has_patch("$.failure.Cause"));
}

/// `Split` leads to `Route` through `Cached`, or by default through `Fetch`, which returns `payload`.
fn create_two_routes(cached: Value, fetch_fields: Value, payload: Value) -> Scenario {
    let rule = json!({"Variable": "$.cached", "IsPresent": true, "Next": "Cached"});
    let states = json!({
        "Split": {"Type": "Choice", "Choices": [rule], "Default": "Fetch"},
        "Cached": cached,
        "Fetch": create_invocation("Route", fetch_fields),
        "Route": create_choice(json!({"Variable": "$.paid", "BooleanEquals": true}), "Failed"),
    });
    Scenario::new(states, json!({}), json!({"Fetch": {"Return": {"Payload": payload}}}))
}

#[test]
fn a_path_is_edited_only_if_no_other_route_may_supply_it() {
    let create = |cached| create_two_routes(cached, json!({}), json!({"paid": true}));
    for (cached, source) in [
        (create_invocation("Route", json!({"OutputPath": "$.Payload"})), "Cached"),
        (json!({"Type": "Pass", "Result": {"paid": false}, "Next": "Route"}), "Cached"),
        (json!({"Type": "Pass", "Next": "Route"}), "the execution's input"),
    ] {
        let scenario = create(cached);
        assert_eq!(scenario.apply_patch(), None);
        let output = scenario.explain();
        assert_has(&output, &format!("On another route, {source} may supply $.paid"));
        let findings = scenario.create_directory().run(&["check", FILE]).out;
        assert_has(&findings, "make Fetch move it from $.Payload.paid");
        assert!(!output.contains("did you mean"), "{output}");
    }
    let states = create(create_invocation("Route", json!({}))).apply_patch().unwrap();
    assert_eq!(states["Route"]["Choices"][0]["Variable"], "$.Payload.paid");
}

#[test]
fn an_operator_is_edited_only_if_every_route_has_the_new_type() {
    let apply_patch = |paid: Value| {
        let cached = json!({"Type": "Pass", "Result": {"paid": paid}, "Next": "Route"});
        create_two_routes(cached, json!({"OutputPath": "$.Payload"}), json!({"paid": "true"}))
            .apply_patch()
    };
    assert_eq!(apply_patch(json!(true)), None);
    assert_eq!(apply_patch(json!("true")).unwrap()["Route"]["Choices"][0]["StringEquals"], "true");
}

#[test]
fn no_fix_reads_a_wrapper_member_for_a_namesake_in_the_payload() {
    for (resource, parameters, rule, result, expected) in [
        (
            "states:startExecution.sync:2",
            json!({"StateMachineArn": "child"}),
            json!({"Variable": "$.status", "StringEquals": "SUCCEEDED"}),
            json!({"Input": {"status": "NEW"}, "Output": {"status": "DENIED"}, "Status": "SUCCEEDED"}),
            "$.Output.status",
        ),
        (
            "apigateway:invoke",
            json!({"ApiEndpoint": "api", "Method": "GET"}),
            json!({"Variable": "$.statusCode", "NumericEquals": 200}),
            json!({"ResponseBody": {"statusCode": 502}, "StatusCode": 200}),
            "$.ResponseBody.statusCode",
        ),
    ] {
        let mut scenario = create_routing(rule, "Failed", result);
        let states = scenario.definition["States"].as_object_mut().unwrap();
        states.shift_remove("No");
        states["Load"]["Resource"] = json!(format!("arn:aws:states:::{resource}"));
        states["Load"]["Parameters"] = parameters;
        assert_eq!(scenario.apply_patch(), None);
        let output = scenario.explain();
        assert!(output.contains(expected) && !output.contains("$.Status"), "{output}");
        let directory = scenario.create_directory();
        assert_eq!(directory.run(&["check", FILE, "--patch"]).out, "");
        assert_has(&directory.run(&["check", FILE]).out, &format!("read {expected}"));
    }
}

#[test]
fn no_fix_restores_a_value_that_a_branch_or_an_iteration_supersedes() {
    let task = json!({
        "Type": "Task", "Resource": "arn:aws:lambda:us-east-1:123456789012:function:work", "End": true,
    });
    let body = json!({"StartAt": "Verify", "States": {"Verify": task}});
    for container in [
        json!({"Type": "Parallel", "Branches": [body], "Next": "Route"}),
        json!({"Type": "Map", "ItemsPath": "$.lines", "ItemProcessor": body, "Next": "Route"}),
    ] {
        let apply_patch = |result: Value| {
            let rule = json!({"Variable": "$.valid", "BooleanEquals": true});
            let states = json!({"All": container, "Route": create_choice(rule, "Failed")});
            let input = json!({"valid": true, "lines": [1, 2]});
            Scenario::new(states, input, json!({"Verify": {"Return": result}})).apply_patch()
        };
        for result in
            [json!({"valid": false}), json!({"isValid": false}), json!({"statusCode": 503})]
        {
            assert_eq!(apply_patch(result.clone()), None, "{result}");
        }
        assert_eq!(apply_patch(json!({"id": 1})).unwrap()["All"]["ResultPath"], "$.allResult");
    }
}

#[test]
fn the_help_names_a_newer_value_and_does_not_advise_restoring_the_older_one() {
    let first = json!({"Type": "Pass", "Next": "Verify"});
    let output = create_replaced_flag(first, json!({"isValid": false})).explain();
    assert_has(&output, "The result of Verify may supersede it: its `isValid` is false.");
    assert!(!output.contains("let ResultPath keep it"), "{output}");
}

#[test]
fn an_error_payload_precedes_a_dropped_value_and_has_no_fix() {
    for payload in [json!({"statusCode": 503}), json!({"errorType": "Timeout"})] {
        let scenario = create_replaced_flag(json!({"Type": "Pass", "Next": "Verify"}), payload);
        assert_eq!(scenario.apply_patch(), None);
        let output = scenario.explain();
        let [error, loss] =
            ["Verify returned an error", "It was true"].map(|text| output.find(text).unwrap());
        assert!(error < loss && !output.contains("help:"), "{output}");
    }
}

#[test]
fn a_presence_test_by_inequality_gets_no_advice_to_negate_it() {
    for (literal, has_advice) in [("null", false), ("''", false), ("'last'", true)] {
        let rule = json!({"Condition": format!("{{% $states.input.cursor != {literal} %}}")});
        let output = create_routing(rule, "No", json!({"rows": []})).with_jsonata().explain();
        assert_has(&output, "`!=` is false just as `=` is");
        assert_eq!(output.contains("$not("), has_advice, "{output}");
    }
}

#[test]
fn no_path_is_suggested_if_the_items_of_a_map_differ() {
    let explain = |item_state: Value, lines: Value| {
        let body = json!({"StartAt": "Line", "States": {"Line": item_state}});
        let states = json!({
            "Each": {"Type": "Map", "ItemsPath": "$.lines", "MaxConcurrency": 1, "ItemProcessor": body, "Next": "Route"},
            "Route": create_choice(json!({"Variable": "$.paid", "BooleanEquals": true}), "Failed"),
        });
        let output = Scenario::new(states, json!({"lines": lines}), json!({})).explain();
        assert!(!output.contains("did you mean") && !output.contains("with this fix"), "{output}");
        output
    };
    let output = explain(json!({"Type": "Succeed"}), json!([{"paid": true}, {"paid": false}]));
    assert_has(&output, "$[*].paid is [true,false]");
    let reader = json!({"Type": "Pass", "Parameters": {"id.$": "$.lineId"}, "End": true});
    for lines in [json!([{"lineId": 1}, {"line_id": 2}]), json!([{"line_id": 1}, {"lineId": 2}])] {
        assert_has(&explain(reader.clone(), lines), "The items differ: another one has $.lineId");
    }
}

#[test]
fn the_exact_key_inside_a_similar_parent_is_the_similar_path() {
    let rule = json!({"Variable": "$.invoiceId", "StringEquals": "i-1"});
    let scenario = create_routing(rule, "Failed", json!({"invoice": {"invoiceId": "i-2"}}));
    assert_has(&scenario.explain(), r#"a similar path, $.invoice.invoiceId, is "i-2""#);
}

#[test]
fn a_near_miss_that_led_to_the_failed_task_is_explained() {
    let explain = |exempt: Value| {
        let states = json!({
            "Route": create_choice(json!({"Variable": "$.exempt", "BooleanEquals": true}), "Bill"),
            "Bill": create_task("No", json!({})),
        });
        let mocks = json!({"Bill": {"Throw": {"Error": "Exempt"}}});
        Scenario::new(states, json!({"exempt": exempt}), mocks).explain()
    };
    assert_has(&explain(json!("true")), r#"$.exempt is the string "true", not true or false"#);
    assert!(!explain(json!(false)).contains("Step 1, Route"));
}

/// A Pass state whose `Output` fails unless the input has `user_id`.
fn create_user_reader() -> Value {
    json!({"Type": "Pass", "Output": {"user": "{% $states.input.user_id %}"}, "Next": "Yes"})
}

#[test]
fn no_fix_removes_a_fallback_for_another_spelling() {
    let apply_patch = |states| {
        Scenario::new(states, json!({"userId": 1}), json!({})).with_jsonata().apply_patch()
    };
    for (expression, is_fix_expected) in [
        ("$exists($states.input.user_id) ? $states.input.user_id : $states.input.userId", false),
        ("$exists($states.input.user_id) ? $states.input.user_id : 0", false),
        ("[$states.input.user_id, $states.input.userId][0]", false),
        ("[$states.input.user_id]", true),
    ] {
        let text = format!("{{% {expression} %}}");
        let first = json!({"Type": "Pass", "Assign": {"user": text}, "Next": "Read"});
        let states = json!({"First": first, "Read": create_user_reader()});
        assert_eq!(apply_patch(states).is_some(), is_fix_expected, "{expression}");

        let mut states = json!({"Read": create_user_reader()});
        states["Read"]["Output"]["other"] = json!(text);
        assert_eq!(apply_patch(states).is_some(), is_fix_expected, "{expression}");
    }
}

#[test]
fn no_fix_edits_only_a_guard_and_leaves_the_failed_read() {
    for next in ["Failed", "No"] {
        let rule = json!({"Condition": "{% $exists($states.input.user_id) %}", "Next": next});
        let states = json!({
            "Guard": {"Type": "Choice", "Choices": [rule], "Default": "Read"},
            "Read": create_user_reader(),
        });
        let scenario = Scenario::new(states, json!({"userId": 1}), json!({})).with_jsonata();
        assert_eq!(scenario.apply_patch(), None, "{next}");
        assert_has(&scenario.explain(), "did you mean $states.input.userId?");
    }
}

#[test]
fn the_help_and_the_fix_agree_on_whether_a_result_supersedes_a_dropped_value() {
    for (key, member, is_superseded) in [
        ("orderId", "id", false),
        ("bucketName", "name", false),
        ("user", "userAgent", false),
        ("owner", "newOwner", true),
        ("paymentStatus", "status", true),
    ] {
        let states = json!({
            "Send": create_invocation("Read", json!({})),
            "Read": {"Type": "Pass", "Parameters": {"value.$": format!("$.{key}")}, "Next": "Yes"},
        });
        let mocks = json!({"Send": {"Return": {"Payload": {member: "b"}}}});
        let scenario = Scenario::new(states, json!({key: "a"}), mocks);
        let result_path = scenario.apply_patch().map(|states| states["Send"]["ResultPath"].clone());
        assert_eq!(result_path, (!is_superseded).then(|| json!("$.sendResult")), "{key}");
        let output = scenario.explain();
        assert_eq!(output.contains("may supersede it"), is_superseded, "{output}");
        assert!(!is_superseded || !output.contains("let ResultPath keep it"), "{output}");
    }
}
