//! Which findings of `check` are warnings, which are notes, and how often each is reported.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, machine};

const FUNCTION: &str = "arn:aws:lambda:us-east-1:123456789012:function:f";

/// Returns `SEVERITY CODE` for each finding of `path` other than `unguarded-path`.
fn list_findings(directory: &TestDirectory, path: &str) -> Vec<String> {
    let findings = directory.json(&["check", path, "--notes"]);
    let findings = findings.as_array().unwrap().iter();
    findings
        .filter(|finding| finding["code"] != "unguarded-path")
        .map(|finding| ["severity", "code"].map(|key| finding[key].as_str().unwrap()).join(" "))
        .collect()
}

fn check_states(states: Value) -> Vec<String> {
    list_findings(&TestDirectory::with(&[("m.json", &machine(states))]), "m.json")
}

fn create_choice_without_default(first_state: Value) -> Value {
    json!({
        "First": first_state,
        "Route": {"Type": "Choice", "Choices": [{"Variable": "$.mode", "StringEquals": "a", "Next": "Done"}]},
        "Done": {"Type": "Succeed"},
    })
}

#[test]
fn missing_default_is_a_warning_only_for_a_written_value() {
    let from_caller = create_choice_without_default(json!({"Type": "Pass", "Next": "Route"}));
    assert_eq!(check_states(from_caller.clone()), ["note no-default"]);
    let run = TestDirectory::with(&[("m.json", &machine(from_caller))])
        .run(&["check", "m.json", "--strict"]);
    assert_eq!(run.code, 0);
    assert_has(&run.out, "nothing found (--notes shows 1 more note)");

    let mut written = create_choice_without_default(json!({
        "Type": "Choice",
        "Choices": [{"Variable": "$.retry", "IsPresent": true, "Next": "Set"}],
        "Default": "Route",
    }));
    written["Set"] =
        json!({"Type": "Pass", "Result": "b", "ResultPath": "$.mode", "Next": "Route"});
    let run = TestDirectory::with(&[("m.json", &machine(written))]).run(&["check", "m.json"]);
    assert_has(
        &run.out,
        r#"warning[no-default] in Route: there is no Default, and no rule matches when $.mode is "b""#,
    );
}

#[test]
fn guard_on_a_parent_is_a_note_and_a_late_guard_is_a_warning() {
    let comparison = json!({"Variable": "$.a.b", "NumericEquals": 1});
    let create_guard = |path| json!({"Variable": path, "IsPresent": true});
    for (tests, expected) in [
        (json!([create_guard("$.a"), comparison]), "note weak-guard"),
        (json!([comparison, create_guard("$.a.b")]), "warning weak-guard"),
    ] {
        let states = json!({
            "Route": {"Type": "Choice", "Choices": [{"And": tests, "Next": "Done"}], "Default": "Done"},
            "Done": {"Type": "Succeed"},
        });
        assert_eq!(check_states(states), [expected]);
    }
}

#[test]
fn unwritten_path_is_a_note_if_its_writer_updates_the_input() {
    for (parameters, expected) in [
        (json!({"id.$": "$.id"}), "warning unwritten-path"),
        (json!({"old.$": "$.order.id"}), "note unwritten-path"),
    ] {
        let states = json!({
            "Route": {"Type": "Choice", "Default": "Use",
                      "Choices": [{"Variable": "$.id", "IsPresent": true, "Next": "Load"}]},
            "Load": {"Type": "Task", "Resource": FUNCTION, "Parameters": parameters,
                     "ResultPath": "$.order.total", "Next": "Use"},
            "Use": {"Type": "Pass", "Parameters": {"total.$": "$.order.total"}, "End": true},
        });
        assert_eq!(check_states(states), [expected]);
    }
}

#[test]
fn unwritten_path_is_a_note_if_another_route_needs_it_from_the_caller() {
    for (path, expected) in [("$.id", "warning unwritten-path"), ("$.order", "note unwritten-path")]
    {
        let states = json!({
            "Route": {"Type": "Choice", "Default": "Use",
                      "Choices": [{"Variable": "$.id", "IsPresent": true, "Next": "Log"}]},
            "Log": {"Type": "Task", "Resource": FUNCTION, "Parameters": {"value.$": path},
                    "ResultPath": null, "Next": "Load"},
            "Load": {"Type": "Task", "Resource": FUNCTION, "ResultPath": "$.order", "Next": "Use"},
            "Use": {"Type": "Pass", "Parameters": {"order.$": "$.order"}, "End": true},
        });
        assert_eq!(check_states(states), [expected]);
    }
}

#[test]
fn text_paths_for_a_function_to_evaluate_are_notes() {
    let paths = json!({"a": "$.a", "b": "$.b"});
    for (parameters, expected) in [
        (json!({"event.$": "$", "optional": paths}), "note literal-path"),
        (json!({"forgotten": paths}), "warning literal-path"),
        (json!({"a": "$.a", "b": "$.b", "c.$": "$.c"}), "warning literal-path"),
    ] {
        let task =
            json!({"Type": "Task", "Resource": FUNCTION, "Parameters": parameters, "End": true});
        assert_eq!(check_states(json!({"Call": task})), [expected; 2]);
    }
}

fn create_two_catchers(read: &str, result_path: &str) -> Value {
    let catch = json!([{"ErrorEquals": ["States.ALL"], "ResultPath": result_path, "Next": "Log"}]);
    json!({
        "A": {"Type": "Task", "Resource": FUNCTION, "ResultPath": null, "Catch": catch, "Next": "B"},
        "B": {"Type": "Task", "Resource": FUNCTION, "Catch": catch, "End": true},
        "Log": {"Type": "Pass", "Parameters": {"value.$": read}, "End": true},
    })
}

#[test]
fn absent_path_is_reported_for_each_route_that_needs_a_fix() {
    assert_eq!(check_states(create_two_catchers("$.orderId", "$")), ["warning absent-path"; 2]);
    assert_eq!(
        check_states(create_two_catchers("$.error.Text", "$.error")),
        ["warning absent-path"]
    );
}

#[test]
fn long_example_is_saved_on_request_and_overwrites_nothing() {
    let long_key = "k".repeat(300);
    let mut states = create_two_catchers("$.error.Text", "$.error");
    states["A"]["Parameters"] = json!({"value.$": format!("$.{long_key}")});
    let directory =
        TestDirectory::with(&[("m.json", &machine(states)), ("saved/input-1.json", "edited")]);
    assert_has(&directory.run(&["check", "m.json"]).out, "see it: add --examples DIRECTORY");
    for _ in 0..2 {
        let run = directory.run(&["check", "m.json", "--examples", "saved"]);
        assert_has(&run.out, "sfnwhy m.json saved/input-2.json --run --mocks saved/mocks-1.json");
    }
    assert_eq!(directory.read("saved/input-1.json"), "edited");
    let run =
        directory.json(&["run", "m.json", "saved/input-2.json", "--mocks", "saved/mocks-1.json"]);
    assert_eq!(run["error"], "States.Runtime");
}

#[test]
fn definition_out_of_reach_is_a_note_that_is_always_shown() {
    let definition = machine(json!({
        "Route": {"Type": "Choice", "Default": "Done",
                  "Choices": [{"Variable": "$.n", "NumericLessThan": "${limit}", "Next": "Done"}]},
        "Done": {"Type": "Succeed"},
    }));
    let terraform = r#"resource "aws_sfn_state_machine" "m" {
  definition = replace(templatefile("m.asl.json", { limit = var.limit }), "/\"(\\d+)\"/", "$1")
}"#;
    let template =
        "Resources:\n  M:\n    Type: AWS::StepFunctions::StateMachine\n    Bucket: %BUCKET%\n";
    let directory = TestDirectory::with(&[
        ("m.asl.json", &definition),
        ("main.tf", terraform),
        ("stack.yaml", template),
    ]);
    assert_eq!(list_findings(&directory, "."), ["note unknown-definition"; 2]);
    let run = directory.run(&["check", ".", "--strict"]);
    assert_eq!(run.code, 0);
    assert_has(&run.out, "note[unknown-definition]");
}

#[test]
fn state_names_with_unresolved_placeholders_are_not_duplicates() {
    let branch = json!({"StartAt": "${name}", "States": {"${name}": {"Type": "Succeed"}}});
    let states = json!({"Both": {"Type": "Parallel", "Branches": [branch, branch], "End": true}});
    assert_eq!(check_states(states), [""; 0]);
}

#[test]
fn unrelated_sensitive_variable_hides_no_absent_path() {
    let definition = machine(create_two_catchers("$.error.Text", "$.error"));
    let terraform = r#"variable "token" { sensitive = true }
resource "aws_sfn_state_machine" "m" { definition = file("m.asl.json") }
"#;
    let directory = TestDirectory::with(&[
        ("m.asl.json", &definition),
        ("main.tf", terraform),
        ("terraform.tfvars", "token = \"e\"\n"),
    ]);
    assert_has(&directory.run(&["check", "main.tf"]).out, "$.error.Text is absent");
}

#[test]
fn summary_counts_a_broken_file_among_several() {
    let sound = machine(json!({"Done": {"Type": "Succeed"}}));
    let directory =
        TestDirectory::with(&[("a.json", &sound), ("b.json", &sound[..sound.len() - 1])]);
    let run = directory.run(&["check", "a.json", "b.json"]);
    assert_eq!(
        (run.code, run.out.trim()),
        (2, "0 Choice states checked: 1 file could not be read")
    );
}
