//! `check` reports every finding, but prints no sensitive value and no git-ignored content.

use crate::support::{TestDirectory, assert_has, assert_rows};

const SECRET: &str = "hunter2";
const SENSITIVE: &str = "variable \"token\" {\n  sensitive = true\n  default = \"hunter2\"\n}\n";
const BROKEN_MACHINE: &str = r#"{"StartAt": "hunter2", "States": {"A": {"Type": "Succeed"}}}"#;

/// A machine with two errors: `operand` is no number, and the Default names no state.
fn build_resource(operand: &str) -> String {
    format!(
        r#"resource "aws_sfn_state_machine" "a" {{
  definition = jsonencode({{
    StartAt = "Route"
    States = {{
      Route = {{
        Type = "Choice"
        Choices = [{{ Variable = "$.n", NumericEquals = {operand}, Next = "Done" }}]
        Default = "Missing"
      }}
      Done = {{ Type = "Succeed" }}
    }}
  }})
}}
"#
    )
}

fn build_template(uri: &str) -> String {
    format!(
        "Resources:\n  A:\n    Type: AWS::Serverless::StateMachine\n    Properties:\n      \
         DefinitionUri: {uri}\n"
    )
}

/// What is wrong with `check ARGUMENTS`, which must print `expected` and never the secret.
fn find_flaw(directory: &TestDirectory, arguments: &[&str], expected: &[&str]) -> Option<String> {
    ["text", "json", "sarif", "github"].into_iter().find_map(|format| {
        let run = directory.run(&[&["check", "--format", format], arguments].concat());
        let output = run.out + &run.err;
        let is_complete = run.code != 0 && expected.iter().all(|text| output.contains(text));
        (!is_complete || output.to_lowercase().contains(SECRET)).then_some(output)
    })
}

#[test]
fn a_sensitive_value_is_not_printed_however_it_is_derived() {
    let operands = [
        "var.token",
        "upper(var.token)",
        "\"key-${var.token}\"",
        "local.copy",
        "join(\"\", [for part in [var.token] : part])",
        "sensitive(\"hunter2\")",
    ];
    assert_rows(operands, |operand| {
        let directory = TestDirectory::with(&[
            ("variables.tf", &format!("{SENSITIVE}locals {{\n  copy = var.token\n}}\n")),
            ("main.tf", &build_resource(operand)),
        ]);
        find_flaw(&directory, &["."], &["wrong-type", "Missing"])
    });
}

#[test]
fn a_sensitive_value_is_not_printed_wherever_it_is_set() {
    let declaration = "variable \"token\" {\n  sensitive = true\n}\n";
    let configuration = format!("{declaration}{}", build_resource("var.token"));
    let caller = "module \"a\" {\n  source = \"./a\"\n  token = \"hunter2\"\n}\n";
    type Files<'a> = &'a [(&'a str, &'a str)];
    let rows: [(Files<'_>, &[&str]); 4] = [
        (&[("main.tf", &configuration), ("terraform.tfvars", "token = \"hunter2\"")], &["."]),
        (&[("main.tf", &configuration)], &[".", "--set", "token=hunter2"]),
        (&[("a/main.tf", &configuration), ("main.tf", caller)], &["."]),
        (
            &[
                ("main.tf", &build_resource("var.token")),
                ("variables.tf.json", r#"{"variable": {"token": {"sensitive": true}}}"#),
                ("a.auto.tfvars.json", r#"{"token": "hunter2"}"#),
            ],
            &["main.tf"],
        ),
    ];
    assert_rows(rows, |(files, arguments)| {
        find_flaw(&TestDirectory::with(files), arguments, &["wrong-type", "Missing"])
    });
}

#[test]
fn a_sensitive_definition_in_terraform_output_is_checked_but_not_printed() {
    let state = serde_json::json!({"terraform_version": "1", "values": {"root_module": {
        "resources": [{
            "address": "aws_sfn_state_machine.a",
            "type": "aws_sfn_state_machine",
            "values": {"definition": BROKEN_MACHINE},
            "sensitive_values": {"definition": true},
        }],
    }}});
    let directory = TestDirectory::with(&[("state.json", &state.to_string())]);
    assert_eq!(find_flaw(&directory, &["state.json"], &["unknown-target"]), None);
    let piped = directory.pipe(&state.to_string(), &["check", "-"]).out;
    assert!(piped.contains("unknown-target") && !piped.contains(SECRET), "{piped}");
}

#[test]
fn an_ignored_file_is_checked_but_not_printed() {
    let service = "stepFunctions:\n  stateMachines:\n    a:\n      definition:\n        StartAt: \
                   ${file(private/keys.yml):key}\n        States: {A: {Type: Succeed}}\n";
    let rows = [
        ("template.yaml", build_template("private/machine.json"), "unknown-target"),
        ("template.yaml", build_template("private/.env"), "unreadable"),
        ("serverless.yml", service.to_owned(), "unknown-target"),
        ("main.tf", build_resource("file(\"private/.env\")"), "wrong-type"),
        ("main.tf", build_resource("var.token"), "wrong-type"),
        ("other.txt", String::new(), "unknown-target"),
    ];
    assert_rows(rows, |(name, content, code)| {
        let directory = TestDirectory::with(&[
            (".git/HEAD", ""),
            (".gitignore", "private/\n*.tfvars\n"),
            ("private/machine.json", BROKEN_MACHINE),
            ("private/.env", "{hunter2"),
            ("private/keys.yml", "key: hunter2"),
            ("terraform.tfvars", "token = \"hunter2\""),
            (name, &content),
        ]);
        find_flaw(&directory, &["."], &[code])
    });
}

#[cfg(unix)]
#[test]
fn a_symlink_does_not_reveal_an_ignored_file() {
    let directory = TestDirectory::with(&[
        (".git/info/exclude", "private.json"),
        ("private.json", BROKEN_MACHINE),
    ]);
    std::os::unix::fs::symlink("private.json", directory.path("link.json")).unwrap();
    assert_eq!(find_flaw(&directory, &["--changed", "link.json"], &["unknown-target"]), None);
}

#[test]
fn ignored_files_that_are_named_or_synthesized_are_printed() {
    let directory = TestDirectory::with(&[
        (".git/HEAD", ""),
        (".gitignore", "build/\ncdk.out/\n"),
        ("build/machine.json", BROKEN_MACHINE),
        ("build/stack/template.yaml", &build_template("../machine.json")),
        ("cdk.out/machine.json", BROKEN_MACHINE),
        ("template.yaml", &build_template("cdk.out/machine.json")),
    ]);
    for path in ["build", "build/stack/template.yaml", "cdk.out", "template.yaml"] {
        assert_has(&directory.run(&["check", path]).out, SECRET);
    }
}

#[test]
fn without_a_repository_an_include_stays_under_the_named_or_working_directory() {
    let elsewhere = TestDirectory::with(&[
        ("machine.json", BROKEN_MACHINE),
        ("stack/template.yaml", &build_template("../machine.json")),
        ("cdk.out/machine.json", BROKEN_MACHINE),
        ("cdk.out/stage/template.yaml", &build_template("../machine.json")),
    ]);
    assert_has(&elsewhere.run(&["check", "stack"]).out, SECRET);
    let [root, stack, stage] =
        ["", "stack", "cdk.out/stage"].map(|name| elsewhere.path(name).display().to_string());
    let here = TestDirectory::with(&[]);
    assert_eq!(find_flaw(&here, &[&stack], &["--root"]), None);
    assert_has(&here.run(&["check", &stack, "--root", &root]).out, SECRET);
    assert_has(&here.run(&["check", &stage]).out, SECRET);
}

#[test]
fn a_literal_for_a_sensitive_or_ephemeral_module_variable_is_not_printed() {
    let build_call = |argument: &str| {
        format!("module \"a\" {{\n  source = \"./a\"\n  definition = {argument}\n}}\n")
    };
    let caller = build_call(&format!("jsonencode({BROKEN_MACHINE})"));
    let wrapper = format!("variable \"definition\" {{}}\n{}", build_call("var.definition"));
    let rows =
        [("sensitive", "a/main.tf"), ("ephemeral", "a/main.tf"), ("sensitive", "a/a/main.tf")];
    assert_rows(rows, |(flag, module_path)| {
        let module = format!(
            "variable \"definition\" {{\n  {flag} = true\n}}\nresource \"aws_sfn_state_machine\" \
             \"a\" {{\n  definition = var.definition\n}}\n"
        );
        let files = [("main.tf", &*caller), ("a/main.tf", &wrapper), (module_path, &module)];
        find_flaw(&TestDirectory::with(&files), &["."], &["unknown-target"])
    });
}

#[test]
fn the_index_and_the_excludes_file_of_a_repository_decide_what_is_ignored() {
    let directory = TestDirectory::with(&[
        ("patterns", "/private/\n"),
        ("private/machine.json", BROKEN_MACHINE),
        ("stack/template.yaml", &build_template("../private/machine.json")),
    ]);
    let run_git = |arguments: &[&str]| {
        let mut command = std::process::Command::new("git");
        assert!(
            command.arg("-C").arg(directory.path("")).args(arguments).status().unwrap().success()
        );
    };
    run_git(&["init", "--quiet"]);
    run_git(&["config", "core.excludesFile", "patterns"]);
    for path in [".", "stack"] {
        assert_eq!(find_flaw(&directory, &[path], &["unknown-target"]), None);
    }
    run_git(&["add", "--force", "private"]);
    assert_has(&directory.run(&["check", "stack"]).out, SECRET);
    directory.write(".gitignore", "private/\n");
    directory
        .write("stack/template.yaml", r#"{"StartAt": "A", "States": {"A": {"Type": "Succeed"}}}"#);
    assert_has(&directory.run(&["check", "."]).out, SECRET);
}

#[test]
fn a_named_file_is_printed_whatever_the_order_of_the_arguments() {
    let directory = TestDirectory::with(&[
        (".git/HEAD", ""),
        (".gitignore", "build/\n"),
        ("build/machine.json", BROKEN_MACHINE),
        ("template.yaml", &build_template("./other/../build/machine.json")),
        ("other/.keep", ""),
    ]);
    for paths in [[".", "build"], ["build", "."], ["template.yaml", "build/machine.json"]] {
        let output = directory.run(&["check", paths[0], paths[1]]).out;
        assert!(output.contains(SECRET) && !output.contains("redacted"), "{output}");
        assert!(!output.contains("./.") && !output.contains(".."), "{output}");
    }
}
