//! The verified fixes of `check`: as text, as a patch and in SARIF.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, machine};

const INVOKE: &str = "arn:aws:states:::lambda:invoke";

fn create_directory(states: Value) -> TestDirectory {
    let definition: Value = machine(states).parse().unwrap();
    TestDirectory::with(&[("m.json", &format!("{definition:#}\n"))])
}

/// Applies the output of `check PATH --patch` with git, and returns that diff.
fn apply_patch(directory: &TestDirectory, path: &str) -> String {
    let diff = directory.run(&["check", path, "--patch"]).out;
    directory.write("fixes.diff", &diff);
    let mut git = Command::new("git");
    let output =
        git.args(["apply", "fixes.diff"]).current_dir(directory.path("")).output().unwrap();
    assert!(output.status.success(), "git cannot apply:\n{diff}");
    diff
}

fn create_choice(rule: Value) -> Value {
    let mut rule = rule;
    rule["Next"] = "Done".into();
    json!({
        "Route": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
        "Done": {"Type": "Succeed"},
    })
}

fn create_pass(field: &str, value: Value) -> Value {
    let language = if field == "Output" { "JSONata" } else { "JSONPath" };
    json!({"Only": {"Type": "Pass", "QueryLanguage": language, field: value, "End": true}})
}

#[test]
fn patch_removes_the_finding_of_each_fixable_code() {
    let assign_then_read = json!({
        "Init": {"Type": "Pass", "Assign": {"limit": 5}, "Next": "Use"},
        "Use": {"Type": "Pass", "Parameters": {"max.$": "$limt"}, "End": true},
    });
    let caught_error = json!({
        "Call": {"Type": "Task", "Resource": INVOKE, "Parameters": {"FunctionName": "f"},
                 "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Log"}], "End": true},
        "Log": {"Type": "Pass", "Parameters": {"cause.$": "$.error.Cause"}, "End": true},
    });
    let rows = [
        (create_choice(json!({"Varible": "$.n", "NumericEquals": 1})), r#""Variable": "$.n""#),
        (create_choice(json!({"Variable": "$.n", "NumericEquals": "1"})), r#""NumericEquals": 1"#),
        (create_choice(json!({"Variable": "n", "NumericEquals": 1})), r#""Variable": "$.n""#),
        (create_choice(json!({"Variable": "$.a", "StringEquals": "$.b"})), "StringEqualsPath"),
        (create_choice(json!({"Variable": "$.a", "NumericEquals": "$.b"})), "NumericEqualsPath"),
        (create_pass("Parameters", json!({"id": "$.id"})), r#""id.$": "$.id""#),
        (create_pass("Parameters", json!({"id.$": "$$.Execution.input"})), "$$.Execution.Input"),
        (create_pass("Output", json!("$states.input.id")), "{% $states.input.id %}"),
        (create_pass("Output", json!("{% $lenght('a') %}")), "$length('a')"),
        (create_pass("Output", json!("{% $states.inputs %}")), "$states.input %}"),
        (json!({"Only": {"Type": "succeed"}}), r#""Type": "Succeed""#),
        (
            json!({"A": {"Type": "Pass", "Next": "Donne"}, "Done": {"Type": "Succeed"}}),
            "\"Done\"\n",
        ),
        (assign_then_read, r#""max.$": "$limit""#),
        (caught_error, r#""ResultPath": "$.error""#),
    ];
    for (states, expected) in rows {
        let directory = create_directory(states);
        let report = directory.run(&["check", "m.json", "--strict"]);
        assert_eq!(report.code, 1, "{}", report.out);
        assert_has(&report.out, "verified fix:");
        apply_patch(&directory, "m.json");
        assert_has(&directory.read("m.json"), expected);
        assert_eq!(directory.json(&["check", "m.json"]), json!([]), "{expected}");
    }
}

#[test]
fn patch_is_empty_for_an_ambiguous_or_harmful_candidate() {
    let rows = [
        // Another number is another state.
        json!({"Step1": {"Type": "Pass", "Next": "Step3"}, "Step2": {"Type": "Succeed"}}),
        // The evaluated path would be absent.
        json!({"Init": {"Type": "Pass", "Result": {"a": 1}, "Next": "Use"},
               "Use": {"Type": "Pass", "Parameters": {"b": "$.b"}, "End": true}}),
    ];
    for states in rows {
        let run = create_directory(states).run(&["check", "m.json", "--patch", "--strict"]);
        assert_eq!((run.code, run.out.as_str()), (1, ""));
    }
}

#[test]
fn patch_gives_each_catcher_of_a_shared_handler_its_result_path() {
    let catch = json!([{"ErrorEquals": ["States.ALL"], "Next": "Alert"}]);
    let directory = create_directory(json!({
        "A": {"Type": "Task", "Resource": "${a}", "Catch": catch, "Next": "B"},
        "B": {"Type": "Task", "Resource": "${b}", "Catch": catch, "End": true},
        "Alert": {"Type": "Pass", "Parameters": {"text.$": "$.errorInfo"}, "Next": "Failed"},
        "Failed": {"Type": "Fail"},
    }));
    apply_patch(&directory, "m.json");
    assert_eq!(directory.read("m.json").matches(r#""ResultPath": "$.errorInfo""#).count(), 2);
    assert_eq!(directory.json(&["check", "m.json"]), json!([]));
}

#[test]
fn rejected_candidate_does_not_withhold_the_other_fixes() {
    let directory = create_directory(json!({
        "Init": {"Type": "Pass", "Result": {"a": 1, "c": 2}, "Next": "Use"},
        "Use": {"Type": "Pass", "Parameters": {"a": "$.a", "b": "$.b", "c": "$.c"}, "End": true},
    }));
    apply_patch(&directory, "m.json");
    let patched: Value = directory.read("m.json").parse().unwrap();
    let expected = json!({"a.$": "$.a", "b": "$.b", "c.$": "$.c"});
    assert_eq!(patched["States"]["Use"]["Parameters"], expected);
}

#[test]
fn patch_covers_several_files_and_omits_allowed_codes() {
    let yaml = "StartAt: A\nStates:\n  A:\n    Type: Pass\n    Parameters:\n      id: $.id # key\n    End: true\n";
    let directory = create_directory(create_choice(json!({"Variable": "n", "IsNull": true})));
    directory.write("other.asl.yaml", yaml);
    let partial = directory.run(&["check", ".", "--patch", "--allow", "literal-path"]).out;
    assert!(partial.contains("a/m.json") && !partial.contains("other"), "{partial}");
    apply_patch(&directory, ".");
    assert_eq!(directory.read("other.asl.yaml"), yaml.replace("id: ", "\"id.$\": "));
    assert_eq!(directory.json(&["check", "."]), json!([]));
}

#[test]
fn sarif_fix_replaces_a_region_in_code_points() {
    let text = machine(create_pass("Parameters", json!({"é": 1, "id": "$.id"})));
    let run =
        TestDirectory::with(&[("m.json", &text)]).run(&["check", "m.json", "--format", "sarif"]);
    let sarif: Value = run.out.parse().unwrap();
    let column = text[..text.find("\"id\"").unwrap()].chars().count() + 1;
    let expected = json!([{
        "artifactLocation": {"uri": "m.json"},
        "replacements": [{
            "deletedRegion":
                {"startLine": 1, "startColumn": column, "endLine": 1, "endColumn": column + 4},
            "insertedContent": {"text": "\"id.$\""},
        }],
    }]);
    assert_eq!(sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"], expected);
}

#[test]
fn patch_shows_no_sensitive_value() {
    let terraform = r#"variable "token" {
  sensitive = true
  default   = "s3cret"
}
resource "aws_sfn_state_machine" "m" { definition = jsonencode({ StartAt = "A", States = { A = { Type = "Pass", End = true, Parameters = { id = "$.id" } } } }) }
"#;
    let directory = TestDirectory::with(&[("main.tf", terraform)]);
    let run = directory.run(&["check", ".", "--patch", "--strict"]);
    assert_eq!(run.code, 1);
    assert!(!(run.out + &run.err).contains("s3cret"));
}
