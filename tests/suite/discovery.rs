//! Which files `check` reads, reports or passes over, and the encodings that every command reads.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, machine};

/// A machine whose Choice `Weigh` sends more than 30 kg to `target`.
fn build_machine(target: &str) -> String {
    machine(json!({
        "Weigh": {
            "Type": "Choice",
            "Choices": [{"Variable": "$.kg", "NumericGreaterThan": 30, "Next": target}],
            "Default": "Done",
        },
        "Done": {"Type": "Succeed"},
    }))
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn list_field(findings: &Value, field: &str) -> Value {
    findings.as_array().unwrap().iter().map(|finding| finding[field].clone()).collect()
}

#[test]
fn a_file_without_a_sign_of_a_machine_is_no_finding() {
    let rows = [
        ("old.tf", "# module \"cache\" {\n#   source = \"./cache\"\n# }\n"),
        ("outputs.tf", "output \"arn\" {\n  value = { a : aws_sfn_state_machine.a.arn }\n}\n"),
        ("tags.tf", "module \"vpc\" {\n  tags = {\n    a = 1\n    a = 2\n  }\n}\n"),
        ("broken.tf", "module \"vpc\" {\n  cidr = \n"),
        ("vpc.tf.j2", "{% for n in names %}\nmodule \"{{ n }}\" {}\n{% endfor %}\n"),
        ("stacks.yaml", "Type: AWS::CloudFormation::Stack\n---\nb: 1\n"),
        ("events.json", "{\"StartAtOperationTime\": 1"),
    ];
    assert_rows(rows, |(name, content)| {
        let directory =
            TestDirectory::with(&[(name, content), ("ok.json", &build_machine("Done"))]);
        let outputs = [&["check", "."][..], &["check", "ok.json", name]]
            .map(|arguments| directory.run(&[arguments, &["--json"]].concat()));
        let failed = outputs.iter().find(|run| run.code != 0 || run.out.trim() != "[]")?;
        Some(format!("{name}: {}{}", failed.out, failed.err))
    });
}

#[test]
fn a_broken_machine_is_reported_however_it_is_reached() {
    let broken = build_machine("Missing");
    let rows = [
        ("UPPER.JSON", broken.clone()),
        ("empty.asl.json", String::new()),
        ("blank.asl.json", "{}".to_owned()),
        ("lower.json", build_machine("Done").replace("StartAt", "startAt")),
        (
            "both.json",
            build_machine("Done").replace("StartAt", "startAt").replace("States", "states"),
        ),
        ("cut.json", broken[..40].to_owned()),
        ("main.tf", "resource \"aws_sfn_state_machine\" \"a\" {\n  definition = \n".to_owned()),
    ];
    assert_rows(rows, |(name, content)| {
        let directory =
            TestDirectory::with(&[(name, &content), ("ok.json", &build_machine("Done"))]);
        let outputs = [&["check", "."][..], &["check", name], &["check", "ok.json", name]]
            .map(|arguments| directory.run(arguments));
        let passed =
            outputs.iter().find(|run| run.code == 0 || run.out.contains("nothing found"))?;
        Some(format!("{name}: {}", passed.out))
    });
}

#[test]
fn a_listed_definition_is_checked_whatever_its_extension_but_prose_is_not() {
    let broken = build_machine("Missing");
    let directory =
        TestDirectory::with(&[("flow.txt", &broken), ("README.md", &format!("See {broken}"))]);
    directory.write("flow.json.gz", compress(broken.as_bytes()));
    let findings = directory.json(&["check", "flow.txt", "README.md", "flow.json.gz"]);
    assert_eq!(list_field(&findings, "file"), json!(["flow.txt", "flow.json.gz"]));
}

#[test]
fn the_last_of_repeated_terraform_keys_counts() {
    let keys =
        [("k", "k"), ("\"max kg\"", "max kg"), ("(local.name)", "named"), ("\"a=b\"", "a=b")];
    assert_rows(keys, |(written, key)| {
        let definition = build_machine("Done").replace("30", "${local.limits[local.key]}");
        let configuration = format!(
            "locals {{\n  name = \"named\"\n  key = \"{key}\"\n  limits = {{\n    A = 0\n    \
             {written} = 1\n    {written} = 2\n    {written} = 50\n  }}\n}}\nresource \
             \"aws_sfn_state_machine\" \"a\" {{\n  definition = <<EOF\n{definition}\nEOF\n}}\n"
        );
        let directory = TestDirectory::with(&[("main.tf", &configuration)]);
        let rules = [r#"{"kg": 50}"#, r#"{"kg": 51}"#]
            .map(|input| directory.json(&["explain", "main.tf", input])["rule"].clone());
        (rules != [Value::Null, json!(1)]).then(|| format!("{written}: {rules:?}"))
    });
}

#[test]
fn a_definition_that_a_caller_or_a_build_supplies_is_a_note() {
    let module = |default: &str, definition: &str| {
        format!(
            "variable \"asl\" {{\n{default}\n}}\nresource \"aws_sfn_state_machine\" \"a\" {{\n  \
             definition = {definition}\n}}\n"
        )
    };
    let template =
        "Resources:\n  A:\n    Type: AWS::StepFunctions::StateMachine\n    Properties:\n";
    let rows = [
        ("main.tf", module("", "var.asl")),
        ("main.tf", module("default = \"\"", "var.asl")),
        ("main.tf", module("default = null", "jsonencode(var.asl)")),
        ("main.tf", module("", "templatefile(var.asl, {})")),
        ("t.yaml", format!("{template}      DefinitionString: |\n        {{{{asl}}}}\n")),
        ("t.yaml", "StartAt: A\nStates: {{ states }}\n".to_owned()),
        ("t.yaml", format!("{template}      Definition: {{{{ asl }}}}\n")),
        ("t.json", r#"{"StartAt": "A", "States": {{states}} }"#.to_owned()),
    ];
    assert_rows(rows, |(name, content)| {
        let run = TestDirectory::with(&[(name, &content)]).run(&["check", name, "--strict"]);
        let is_note = run.code == 0 && run.out.starts_with("note[unknown-definition]");
        (!is_note).then(|| format!("{content}: {}{}", run.out, run.err))
    });
    let broken =
        TestDirectory::with(&[("t.json", r#"{"Comment": "{{name}}", "StartAt": "A" "States"}"#)]);
    assert_eq!(broken.run(&["check", "t.json"]).code, 2);
}

#[test]
fn a_cdk_app_without_output_is_told_to_synthesize() {
    assert_has(
        &TestDirectory::with(&[("infra/cdk.json", "{}")]).run(&["check", "."]).err,
        "cdk synth",
    );
}

#[test]
fn for_each_generates_machines_and_states() {
    let template = "
Resources:
  Fn::ForEach::Regions:
  - Region
  - [eu-1, us-1]
  - Scale&{Region}:
      Type: AWS::StepFunctions::StateMachine
      Properties:
        Definition:
          StartAt: Weigh
          States:
            Weigh:
              Type: Choice
              Choices: [{Variable: $.region, StringEquals: !Ref Region, Next: Local}]
              Default: Remote
            Fn::ForEach::Ends: [End, [Local, Remote], {'${End}': {Type: Succeed}}]
";
    let directory = TestDirectory::with(&[("t.yaml", template)]);
    assert_eq!(directory.json(&["check", "t.yaml"]), json!([]));
    for (name, expected) in [("Scaleeu1", "Local"), ("Scaleus1", "Remote")] {
        let arguments = ["explain", "t.yaml", r#"{"region": "eu-1"}"#, "--machine", name];
        assert_eq!(directory.json(&arguments)["next"], expected);
    }
}

#[test]
fn gzip_is_inflated_whole_and_the_limit_applies_to_the_result() {
    let directory = TestDirectory::with(&[("flow.json", &build_machine("Done"))]);
    directory.write("two.gz", [compress(b"{\"kg\": "), compress(b"31}")].concat());
    assert_eq!(directory.json(&["explain", "flow.json", "two.gz"])["rule"], 1);
    directory.write("large.gz", compress(&vec![b' '; 1 << 20]).repeat(17));
    assert_has(&directory.run(&["explain", "flow.json", "large.gz"]).err, "limit of 16 MiB");
    directory.write("cut.gz", &compress(b"{\"kg\": 31}")[..18]);
    assert_has(&directory.run(&["explain", "flow.json", "cut.gz"]).err, "cannot read cut.gz");
}

#[test]
fn mocks_may_be_yaml() {
    let definition = machine(json!({"Weigh": {"Type": "Task", "Resource": "arn:a", "End": true}}));
    let directory = TestDirectory::with(&[
        ("flow.json", &definition),
        ("mocks.yaml", "# kilograms\nWeigh:\n  Return: {kg: 31, country: NO, id: '7'}\n"),
        ("broken.yaml", "Weigh:\n  Return: [1\n"),
    ]);
    let run = directory.json(&["run", "flow.json", "{}", "--mocks", "mocks.yaml"]);
    assert_eq!(run["output"], json!({"kg": 31, "country": "NO", "id": "7"}));
    let refused = directory.run(&["run", "flow.json", "{}", "--mocks", "broken.yaml"]);
    assert_has(&refused.err, "broken.yaml:");
}

#[test]
fn a_definition_in_a_string_has_its_own_line_numbers() {
    let definition = format!("{:#}", build_machine("Missing").parse::<Value>().unwrap());
    let line = definition.lines().position(|line| line.contains("Missing")).unwrap() + 1;
    let description = format!("{:#}", json!({"name": "scale", "definition": definition}));
    let directory = TestDirectory::with(&[("scale.json", &description)]);
    let text = directory.run(&["check", "scale.json"]).out;
    assert_has(&text, &format!("scale.json#definition:{line}:"));
    // Tools get the position in the file that they can open.
    let finding = &directory.json(&["check", "scale.json"])[0];
    assert_eq!([&finding["file"], &finding["line"]], [&json!("scale.json"), &json!(3)]);
}

#[test]
fn annotations_have_paths_from_the_repository_and_described_rules() {
    let directory = TestDirectory::with(&[
        ("repo/.git/HEAD", ""),
        ("repo/flows/a.json", &build_machine("Missing")),
    ]);
    let check =
        |format| directory.run(&["check", "./repo/flows/../flows/a.json", "--format", format]).out;
    assert_has(&check("github"), "file=flows/a.json,");
    let run = &check("sarif").parse::<Value>().unwrap()["runs"][0];
    let location = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "flows/a.json");
    for field in ["shortDescription", "fullDescription", "help"] {
        assert!(run["tool"]["driver"]["rules"][0][field]["text"].is_string(), "{field}");
    }
}

#[test]
fn a_directory_search_reads_or_reports_every_container() {
    let broken = build_machine("Missing");
    let terraform = format!(
        "resource \"aws_sfn_state_machine\" \"a\" {{\n  definition = jsonencode({broken})\n}}\n"
    );
    let manifest = format!("kind: StateMachine\nspec:\n  definition: '{broken}'\n");
    let rows = [
        ("a.asl.json.gz", compress(broken.as_bytes()), json!(["unknown-target"])),
        ("one.json", format!("[{broken}]").into(), json!(["unknown-target"])),
        (
            "two.json",
            format!("[{}, {broken}]", build_machine("Done")).into(),
            json!(["unknown-target"]),
        ),
        ("main.tofu", terraform.into(), json!(["unknown-target"])),
        ("manifest.yaml", manifest.into(), json!(["unknown-target"])),
        (
            "nested.json",
            format!(r#"{{"flows": [{broken}]}}"#).into(),
            json!(["unknown-definition"]),
        ),
        ("tour.json", br#"{"StartAt": "2026-01-01", "States": ["CA", "NY"]}"#.into(), json!([])),
    ];
    assert_rows(rows, |(name, content, expected)| {
        let directory = TestDirectory::with(&[("ok.json", &build_machine("Done"))]);
        directory.write(name, content);
        let actual = list_field(&directory.json(&["check", "."]), "code");
        (actual != expected).then(|| format!("{name}: expected {expected}, got {actual}"))
    });
}

#[cfg(unix)]
#[test]
fn a_dangling_symlink_named_like_a_definition_is_reported() {
    let directory = TestDirectory::with(&[("ok.json", &build_machine("Done"))]);
    std::os::unix::fs::symlink("missing.json", directory.path("a.asl.json")).unwrap();
    assert_has(&directory.run(&["check", "."]).out, "cannot read ./a.asl.json");
}

#[test]
fn states_that_only_terraform_can_merge_are_unknown_states() {
    let configuration = "resource \"aws_sfn_state_machine\" \"a\" {\n  definition = jsonencode({\n    \
                         StartAt = \"A\"\n    States = merge(module.x.states, {})\n  })\n}\n";
    let findings = TestDirectory::with(&[("main.tf", configuration)]).json(&["check", "."]);
    assert_eq!(list_field(&findings, "code"), json!(["unknown-states"]));
}

#[test]
fn yaml_mocks_keep_the_spelling_of_json_numbers() {
    let yaml = "A:\n  Return: {id: 100000000000000000001, price: 1.10, mask: 0x10, code: '1.10'}";
    assert_eq!(
        sfnwhy::source::data::convert_to_json("mocks.yaml", yaml).unwrap(),
        r#"{"A": {"Return": {"id": 100000000000000000001, "price": 1.10, "mask": 16, "code": "1.10"}}}"#
    );
}

#[test]
fn a_local_test_case_converts_with_the_spelling_of_its_numbers() {
    let definition = machine(json!({"A": {"Type": "Task", "Resource": "arn:a", "End": true}}));
    let project = crate::support::load(&definition).unwrap();
    let text = r#"{"StateMachines": {"M": {"TestCases": {"T": {"A": "R"}}}},
        "MockedResponses": {"R": {"0": {"Return": 1.10}}}}"#;
    let converted = sfnwhy::execution::convert_local_file(text, None, &project.machines[0]);
    assert_eq!(converted.unwrap(), r#"{"A": {"0": {"Return": 1.10}}}"#);
}

#[test]
fn a_terraform_directive_in_a_template_is_a_note() {
    let template = "{\"StartAt\": \"A\", \"States\": {\n%{ if stage == \"live\" }\n\"A\": {\"Type\": \"Succeed\"}\n%{ endif }\n}}";
    let findings = TestDirectory::with(&[("a.json.tmpl", template)]).json(&["check", "."]);
    assert_eq!(list_field(&findings, "severity"), json!(["note"]));
}

#[test]
fn the_arguments_of_a_module_without_a_machine_are_not_evaluated() {
    let locals = String::from_iter(
        (1..30).map(|level| format!("v{level} = [local.v{0}, local.v{0}]\n", level - 1)),
    );
    let configuration = format!(
        "locals {{\nv0 = \"tag\"\n{locals}}}\n\
         module \"network\" {{\nsource = \"./network\"\ntags = local.v29\n}}\n\
         module \"jobs\" {{\nsource = \"./jobs\"\n}}\n"
    );
    let resource = "resource \"aws_sfn_state_machine\" \"a\" {\ndefinition = jsonencode({StartAt = \"B\", States = {A = {Type = \"Succeed\"}}})\n}\n";
    let directory = TestDirectory::with(&[
        ("main.tf", &configuration),
        ("network/main.tf", "variable \"tags\" {}\n"),
        ("jobs/main.tf", "module \"inner\" {\nsource = \"./inner\"\n}\n"),
        ("jobs/inner/main.tf", resource),
    ]);
    assert_eq!(
        list_field(&directory.json(&["check", "main.tf"]), "code"),
        json!(["unknown-target"])
    );
}

#[test]
fn a_missing_definition_file_is_an_error_only_in_a_whole_template() {
    let resource = r#"{"Flow": {"Type": "AWS::Serverless::StateMachine", "Properties": {"DefinitionUri": "flow.json"}}}"#;
    for (template, severity) in
        [(resource.to_owned(), "note"), (format!(r#"{{"Resources": {resource}}}"#), "error")]
    {
        let findings = TestDirectory::with(&[("template.json", &template)]).json(&["check", "."]);
        assert_eq!(list_field(&findings, "severity"), json!([severity]));
    }
}
