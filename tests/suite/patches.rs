//! A field edit becomes a text edit in the style of the user's file.

use expect_test::{Expect, expect};
use sfnwhy::source::{FieldChange, FieldEdit, Patch, Settings, TextSource};
use sfnwhy::workspace::patch::create_patch;
use sfnwhy::workspace::{Project, Sources};

use crate::support::TestDirectory;

const JSON: &str = r#"{
  "StartAt": "Bill",
  "States": {
    "Bill": {
      "Type": "Task", // a comment
      "Resource": "bill",
      "OutputPath": "$.a",
      "Retry": [{"ErrorEquals": ["Bsy"]}],
      "Catch": [
        {"ErrorEquals": ["States.ALL"], "Next": "Done"}
      ],
      "Next": "Done"
    },
    "Done": {"Type": "Succeed"}
  }
}
"#;

const YAML: &str = "\
StartAt: Bill
States:
  Bill:
    Type: Task # a comment
    Resource: bill
    OutputPath: $.a
    Retry:
      - ErrorEquals: [Bsy]
    Catch:
      - Next: Done
        ErrorEquals:
          - States.ALL
    Next: Done
  Done:
    Type: Succeed
";

const TERRAFORM: &str = r#"resource "aws_sfn_state_machine" "billing" {
  definition = jsonencode({
    StartAt = "Bill"
    States = {
      Bill = {
        Type = "Task"
        Resource = "bill"
        OutputPath = "$.a"
        Retry = [{ ErrorEquals = ["Bsy"] }]
        Catch = [
          { ErrorEquals = ["States.ALL"], Next = "Done" }
        ]
        Next = "Done"
      }
      Done = { Type = "Succeed" }
    }
  })
}
"#;

/// Applies one edit of each kind to the state Bill of the file `name`.
fn edit_file(name: &str, content: impl AsRef<[u8]>) -> Option<Patch> {
    let directory = TestDirectory::with(&[]);
    directory.write(name, content);
    let origin = TextSource::File(directory.path(name));
    let project =
        Project::load(Sources { origin, settings: Settings::default(), machine: None }).unwrap();
    let machine = &project.machines[0];
    let state = machine.find_state_node("Bill").unwrap();
    let error_names = state.get("Retry").unwrap().items()[0].get("ErrorEquals").unwrap();
    let edits = [
        FieldEdit::set(state, "ResultPath", "$.bill"),
        FieldEdit::set(state, "Resource", "true"),
        FieldEdit {
            container: state.span,
            change: FieldChange::Remove { key: "OutputPath".into() },
        },
        FieldEdit {
            container: error_names.span,
            change: FieldChange::SetItem { index: 0, value: "Busy".into() },
        },
    ];
    create_patch(&project, machine, &edits)
}

fn assert_patched_text(name: &str, content: &str, expected: Expect) {
    expected.assert_eq(&edit_file(name, content).unwrap().files[0].new_text);
}

#[test]
fn json_keeps_its_comments_and_layout() {
    assert_patched_text(
        "bill.asl.json",
        JSON,
        expect![[r#"
        {
          "StartAt": "Bill",
          "States": {
            "Bill": {
              "Type": "Task", // a comment
              "Resource": "true",
              "Retry": [{"ErrorEquals": ["Busy"]}],
              "Catch": [
                {"ErrorEquals": ["States.ALL"], "Next": "Done"}
              ],
              "ResultPath": "$.bill",
              "Next": "Done"
            },
            "Done": {"Type": "Succeed"}
          }
        }
    "#]],
    );
}

#[test]
fn yaml_keeps_its_comments_and_layout() {
    assert_patched_text(
        "bill.asl.yaml",
        YAML,
        expect![[r#"
        StartAt: Bill
        States:
          Bill:
            Type: Task # a comment
            Resource: "true"
            Retry:
              - ErrorEquals: [Busy]
            Catch:
              - Next: Done
                ErrorEquals:
                  - States.ALL
            ResultPath: $.bill
            Next: Done
          Done:
            Type: Succeed
    "#]],
    );
}

#[test]
fn terraform_keeps_its_layout() {
    assert_patched_text(
        "main.tf",
        TERRAFORM,
        expect![[r#"
        resource "aws_sfn_state_machine" "billing" {
          definition = jsonencode({
            StartAt = "Bill"
            States = {
              Bill = {
                Type = "Task"
                Resource = "true"
                Retry = [{ ErrorEquals = ["Busy"] }]
                Catch = [
                  { ErrorEquals = ["States.ALL"], Next = "Done" }
                ]
                ResultPath = "$.bill"
                Next = "Done"
              }
              Done = { Type = "Succeed" }
            }
          })
        }
    "#]],
    );
}

#[test]
fn a_byte_order_mark_and_line_endings_are_kept() {
    let to_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let [clean, windows] = [JSON.to_owned(), to_windows(JSON)]
        .map(|content| edit_file("bill.json", content).unwrap().files.remove(0).new_text);
    assert_eq!(windows, to_windows(&clean));
}

#[test]
fn generated_or_transcoded_text_gets_no_patch() {
    let utf16: Vec<u8> =
        format!("\u{feff}{JSON}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(edit_file("cdk.out/bill.json", JSON).is_none());
    assert!(edit_file("bill.json", utf16).is_none());
}

#[test]
fn a_yaml_sequence_that_is_level_with_its_key_is_patched() {
    let unindent = |text: &str| text.replace("\n      ", "\n    ");
    let [indented, level] = [YAML.to_owned(), unindent(YAML)]
        .map(|content| edit_file("bill.yaml", content).unwrap().files.remove(0).new_text);
    assert_eq!(level, unindent(&indented));
}
