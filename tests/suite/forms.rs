//! The files that definitions and inputs are kept in.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, destination};

/// `LIMIT` stands where each form puts its placeholder.
const MACHINE: &str = r#"{
  "StartAt": "Weigh",
  "States": {
    "Weigh": {
      "Type": "Choice",
      "Choices": [{"Variable": "$.kg", "NumericGreaterThan": LIMIT, "Next": "Heavy"}],
      "Default": "No"
    },
    "Heavy": {"Type": "Succeed"},
    "No": {"Type": "Succeed"}
  }
}"#;

const YAML: &str = "StartAt: Weigh
States:
  Weigh:
    Type: Choice
    Choices:
      - Variable: $.kg
        NumericGreaterThan: LIMIT
        Next: Heavy
    Default: 'No'
  Heavy: &end {Type: Succeed}
  'No': {<<: *end}";

const HCL: &str = r#"{
    StartAt = "Weigh"
    States = merge({
      Weigh = {
        Type    = "Choice"
        Choices = [for next in ["Heavy"] : { Variable = "$.kg", NumericGreaterThan = LIMIT, Next = next }]
        Default = "No"
      }
    }, { for name in ["Heavy", "No"] : name => { Type = "Succeed" } })
  }"#;

fn indented(text: &str, limit: &str, spaces: usize) -> String {
    text.replace("LIMIT", limit).lines().map(|line| format!("\n{:spaces$}{line}", "")).collect()
}

fn template(properties: &str) -> String {
    format!(
        "Parameters:\n  Max: {{Type: Number, Default: 30}}\nResources:\n  Scale:\n    Type: \
         AWS::Serverless::StateMachine\n    Properties:\n      {properties}\n"
    )
}

fn terraform(definition: &str) -> String {
    format!("resource \"aws_sfn_state_machine\" \"scale\" {{\n  definition = {definition}\n}}\n")
}

/// Each form's files, the one to open first. In all of them the limit comes to 30.
fn forms() -> Vec<Vec<(&'static str, String)>> {
    let plain = MACHINE.replace("LIMIT", "30");
    let (before, after) = MACHINE.split_once("LIMIT").unwrap();
    let joined = json!({"Fn::Join": ["", [before, {"Ref": "Max"}, after]]});
    let synthesised = json!({
        "Parameters": {"Max": {"Default": "30"}},
        "Resources": {"Scale": {"Type": "AWS::StepFunctions::StateMachine", "Properties": {"DefinitionString": joined}}},
    });
    let variables = (
        "variables.tf",
        "variable \"max\" {\n  default = 15\n}\nlocals {\n  max = var.max * 2\n}\n".to_owned(),
    );
    let conditions = "Conditions:\n  Roomy: !Not [!Equals [!Ref Max, 1]]\nMappings:\n  Limits: \
                      {Parcel: {Kg: 30}}\n";
    let service = "service: post\nprovider: {name: aws}\ncustom: \
                   ${file(custom.yml)}\nstepFunctions:\n  stateMachines:\n    scale:\n      \
                   definition:";
    vec![
        vec![("a.json", format!("// a comment\n{}", plain.replace("}],", "},],")))],
        vec![("a.yaml", YAML.replace("LIMIT", "30"))],
        vec![("a.json", format!("{:#}", json!({"name": "scale", "definition": plain})))],
        vec![("a.json", json!(plain).to_string())],
        vec![("a.json", format!("{synthesised:#}"))],
        vec![("a.yaml", template(&format!("Definition:{}", indented(YAML, "!Ref Max", 8))))],
        vec![(
            "a.yaml",
            template(&format!(
                "Definition:{}",
                indented(YAML, "!If [Roomy, !FindInMap [Limits, Parcel, Kg], 1]", 8)
            )) + conditions,
        )],
        vec![(
            "a.yaml",
            template(&format!("DefinitionString: !Sub |{}", indented(MACHINE, "${Max}", 8))),
        )],
        vec![
            (
                "a.yaml",
                template(
                    "DefinitionUri: flow/b.json\n      DefinitionSubstitutions: {Kg: !Ref Max}",
                ),
            ),
            ("flow/b.json", MACHINE.replace("LIMIT", "\"${Kg}\"")),
        ],
        vec![
            (
                "serverless.yml",
                format!("{service}{}", indented(YAML, "${self:custom.${sls:stage}.max, 1}", 8)),
            ),
            ("custom.yml", "dev: {max: 30}".to_owned()),
        ],
        vec![
            ("a.tf", terraform(&format!("<<-EOF{}\n  EOF", indented(MACHINE, "${local.max}", 4)))),
            variables.clone(),
        ],
        vec![
            ("a.tf", terraform(&format!("jsonencode({})", HCL.replace("LIMIT", "local.max")))),
            variables.clone(),
        ],
        vec![
            ("a.tf", terraform(r#"templatefile("${path.module}/b.tftpl", { max = local.max })"#)),
            ("b.tftpl", MACHINE.replace("LIMIT", "%{ if max > 1 }${max}%{ endif }")),
            variables,
        ],
        vec![
            ("a.yaml", template("DefinitionS3Location: {Bucket: assets, Key: 1f.json}")),
            ("asset.1f.json", plain.clone()),
        ],
        vec![("a.tf", terraform(r#"file("b.json")"#)), ("b.json", plain)],
        vec![
            (
                "a.tf",
                terraform(r#"jsonencode(yamldecode(templatefile("b.yaml", { max = var.max })))"#),
            ),
            ("b.yaml", YAML.replace("LIMIT", "${max}")),
            ("terraform.tfvars", "max = 30\n".to_owned()),
        ],
    ]
}

fn directory_of(files: &[(&str, String)], saved: impl Fn(&str) -> Vec<u8>) -> TestDirectory {
    let directory = TestDirectory::with(&[]);
    for (name, text) in files.iter() {
        directory.write(name, saved(text));
    }
    directory
}

#[test]
fn every_form_gives_the_same_verdicts_however_it_is_saved() {
    let savers: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (files, saved) in forms().iter().flat_map(|files| savers.map(|saved| (files, saved))) {
        let directory = directory_of(files, saved);
        let verdicts = [r#"{"kg": 30}"#, r#"{"kg": 31}"#]
            .map(|input| destination(&directory.json(&["explain", files[0].0, input])).to_owned());
        assert_eq!(verdicts, ["No", "Heavy"], "{}", files[0].1);
        assert_eq!(
            directory.json(&["check", "--allow", "placeholder-type", files[0].0]),
            json!([]),
            "{}",
            files[0].1
        );
    }
}

#[test]
fn positions_point_into_the_users_own_file() {
    for mut files in forms() {
        files
            .iter_mut()
            .for_each(|(_, text)| *text = text.replace("NumericGreaterThan", "NumericGreaterThen"));
        let directory = directory_of(&files, |text| text.into());
        let finding = &directory.json(&["check", files[0].0])[0];
        let text = directory.read(finding["file"].as_str().unwrap());
        let [line, column] =
            ["line", "column"].map(|field| finding[field].as_u64().unwrap() as usize - 1);
        let pointed_at = &text.lines().nth(line).unwrap()[column..];
        assert!(
            pointed_at.trim_start_matches(['\\', '"']).starts_with("NumericGreaterThen"),
            "{finding} in {text}"
        );
    }
}

#[test]
fn a_placeholder_is_unknown_until_it_has_a_value_and_then_says_where_that_came_from() {
    for (name, text) in [
        ("a.json", MACHINE.replace("LIMIT", "${Max}")),
        ("a.json", MACHINE.replace("LIMIT", "\"${Max}\"")),
        ("a.yaml", YAML.replace("LIMIT", "${Max}")),
    ] {
        let directory = TestDirectory::with(&[(name, &text)]);
        let unknown = directory.run(&["explain", name, r#"{"kg": 31}"#]);
        assert_eq!(unknown.code, 2);
        assert_has(&unknown.out, "add --set Max=VALUE");
        assert_has(
            &directory.run(&["explain", name, r#"{"kg": 31}"#, "--set", "Max=30"]).out,
            "Weigh → Heavy",
        );
    }
    let directory = TestDirectory::with(&[(
        "t.yaml",
        &template(&format!("Definition:{}", indented(YAML, "!Ref Max", 8))),
    )]);
    assert_has(
        &directory.run(&["explain", "t.yaml", r#"{"kg": 31}"#]).out,
        "Max is 30, from the default of the parameter Max; a deployment may override it",
    );
    assert_has(
        &directory.run(&["explain", "t.yaml", r#"{"kg": 31}"#, "--set", "Max=99"]).out,
        "Weigh → No",
    );
}

#[test]
fn pieces_work_as_guides_print_them() {
    let test = r#""Variable": "$.a", "IsPresent": true"#;
    let pieces = [
        format!(r#"{{"Type": "Choice", "Choices": [{{{test}, "Next": "A"}}]}}"#),
        format!(
            r#""Pick": {{"Type": "Choice", "Choices": [{{{test}, "Next": "A"}}]}}, "A": {{"Type": "Succeed"}},"#
        ),
        format!("{{{test}}}"),
        format!(r#"{{{test}, "Next": "A"}}, {{{test}, "Next": "B"}},"#),
        format!("\"And\": [\n{{{test}}}\n]"),
        test.to_owned(),
        "Variable: $.a\nBooleanEquals: yes".to_owned(),
        "- Variable: $.t\n  TimestampEquals: 2026-03-02T09:00:00Z\n  Next: No".to_owned(),
        r#"{"Condition": "{% $states.input.a %}"}"#.to_owned(),
    ];
    for piece in pieces {
        let result = TestDirectory::with(&[("piece", &piece)]).json(&[
            "explain",
            "piece",
            r#"{"a": true, "t": "2026-03-02T09:00:00Z"}"#,
        ]);
        assert_eq!(result["rule"], 1, "{piece}");
    }
}

#[test]
fn a_directory_shows_each_machine_once_and_skips_what_is_ignored() {
    let machine = MACHINE.replace("LIMIT", "${Kg}");
    let template = template("DefinitionUri: flow.json\n      DefinitionSubstitutions: {Kg: 30}");
    let copies = ["flow.json", "other/alone.asl.json", "build/copy.json", "node_modules/x/a.json"]
        .map(|name| (name, machine.as_str()));
    let directory = TestDirectory::with(
        &[
            &copies[..],
            &[
                ("template.yaml", &template),
                (".gitignore", "build\n"),
                (".git/HEAD", ""),
                ("package.json", r#"{"StartAt": 1"#),
                ("notes.json", r#"{"StartAt": "9:00"}"#),
            ],
        ]
        .concat(),
    );
    let machines: Value = directory
        .json(&["list", "."])
        .as_array()
        .unwrap()
        .iter()
        .map(|state| state["machine"].clone())
        .collect();
    assert_eq!(machines, json!(["other/alone.asl.json", "Scale"]));
    assert_has(&directory.run(&["explain", ".", "{}"]).err, "--state Weigh --machine Scale");
    assert_eq!(
        directory.json(&["explain", ".", r#"{"kg": 31}"#, "--machine", "Scale"])["next"],
        "Heavy"
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let aliases: String = (1..30)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    let cases = [
        (
            "import { Stack } from 'aws-cdk-lib';\nclass A extends Stack {}".to_owned(),
            "run `cdk synth`",
        ),
        ("{'StartAt': 'A', 'End': True}".to_owned(), "json.dumps"),
        ("{ StartAt: 'A' }".to_owned(), "JSON.stringify"),
        ("{“StartAt”: 1}".to_owned(), "typographic quotes"),
        ("```json\n{}\n```".to_owned(), "Markdown fence"),
        ("States:\n  A:\u{a0}1\n  B: 2".to_owned(), "no-break space"),
        ("Choices:\n  - Condition: {% $a > 1 %}".to_owned(), "put quotes around"),
        (template("DefinitionUri: s3://bucket/a.json"), "aws s3 cp s3://bucket/a.json"),
        (template("DefinitionUri: gone.json"), "cannot read gone.json"),
        ("{\"Not\":".repeat(50_000), "nested deeper than the limit"),
        (format!("a0: &a0 x\n{aliases}"), "expand past the limit"),
        ("stepFunctions: ${file(f):stepFunctions}".to_owned(), "references form a cycle"),
        (terraform("local.a") + "locals {\n  a = local.a\n}\n", "references form a cycle"),
        (terraform("data.remote.x.body"), "only Terraform can work out"),
        ("S\0t\0a\0".to_owned(), "neither UTF-8 nor UTF-16 with a byte-order mark"),
        (" ".repeat(17 << 20), "over the limit of 16 MiB"),
    ];
    for (text, expected) in cases {
        let run = TestDirectory::with(&[("f", &text)]).run(&["list", "f"]);
        assert_has(&run.err, expected);
        assert_eq!(run.code, 2);
    }
}

#[test]
fn odd_inputs_are_evaluated_as_given_and_pointed_out() {
    let large = json!({"kg": 1, "padding": "x".repeat(300_000)}).to_string();
    let cases = [
        (r#"{"kg": 99, "at": "9:00", "kg": 1}"#, "the key `kg` is repeated"),
        (r#""{\"kg\": 1}""#, "one JSON string that holds"),
        (
            r#"{"events": [{"type": "ExecutionStarted", "id": 1, "previousEventId": 0}]}"#,
            "looks like an execution history",
        ),
        (
            r#"{"executionArn": "", "stateMachineArn": "", "status": "", "startDate": ""}"#,
            "describe-execution result",
        ),
        (&large, "over the quota of 256 KiB"),
    ];
    for (input, expected) in cases {
        let directory =
            TestDirectory::with(&[("m.json", &MACHINE.replace("LIMIT", "30")), ("i.json", input)]);
        assert_has(&directory.run(&["explain", "m.json", "i.json"]).out, expected);
        assert_has(&directory.run(&["explain", "i.json", "m.json"]).err, "swapped");
    }
}
