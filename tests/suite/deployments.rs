//! Definitions in Terraform modules and nested stacks, service integrations, and `--seed`.

use serde_json::{Value, json};

use crate::support::{TestDirectory, machine, sfnwhy_json};

const DEFINITION_TEMPLATE: &str = r#"{"StartAt": "Gate", "States": {
  "Gate": {"Type": "Choice", "Default": "No",
    "Choices": [{"Variable": "$.tier", "StringEquals": "${tier}", "Next": "Yes"}]},
  "Yes": {"Type": "Succeed"}, "No": {"Type": "Succeed"}}}"#;

/// Asserts that the definition at `path` uses the caller's `gold`, not the default `basic`.
#[track_caller]
fn assert_caller_value_is_used(directory: &TestDirectory, path: &str) {
    for (tier, expected) in [("gold", "Yes"), ("basic", "No")] {
        let input = json!({"tier": tier}).to_string();
        assert_eq!(directory.json(&["explain", path, &input])["next"], expected, "{path} {tier}");
    }
}

#[test]
fn a_local_terraform_module_gets_its_variables_from_the_caller() {
    let module = r#"variable "tier" { default = "basic" }
resource "aws_sfn_state_machine" "orders" {
  definition = templatefile("${path.module}/orders.tftpl", { tier = var.tier })
}
"#;
    let directory = TestDirectory::with(&[
        ("main.tf", "module \"orders\" {\n  source = \"./orders\"\n  tier = \"gold\"\n}\n"),
        ("orders/main.tf", module),
        ("orders/orders.tftpl", DEFINITION_TEMPLATE),
    ]);
    assert_caller_value_is_used(&directory, "main.tf");
    assert_caller_value_is_used(&directory, ".");
}

#[test]
fn a_definition_is_found_in_an_argument_of_a_registry_module() {
    let caller = r#"module "orders" {
  source     = "example/step-functions/aws"
  definition = templatefile("orders.tftpl", { tier = "gold" })
}
"#;
    let directory =
        TestDirectory::with(&[("main.tf", caller), ("orders.tftpl", DEFINITION_TEMPLATE)]);
    assert_caller_value_is_used(&directory, "main.tf");
}

#[test]
fn a_nested_stack_gets_its_parameters_from_the_parent() {
    let child = json!({
        "Parameters": {"tier": {"Type": "String", "Default": "basic"}},
        "Resources": {"Orders": {"Type": "AWS::StepFunctions::StateMachine",
            "Properties": {"DefinitionString": {"Fn::Sub": DEFINITION_TEMPLATE}}}},
    });
    for (resource_type, property) in [
        ("AWS::CloudFormation::Stack", "TemplateURL"),
        ("AWS::Serverless::Application", "Location"),
    ] {
        let properties = json!({property: "orders/child.json", "Parameters": {"tier": "gold"}});
        let parent =
            json!({"Resources": {"Child": {"Type": resource_type, "Properties": properties}}});
        let directory = TestDirectory::with(&[
            ("parent.json", &parent.to_string()),
            ("orders/child.json", &child.to_string()),
        ]);
        assert_caller_value_is_used(&directory, "parent.json");
        assert_caller_value_is_used(&directory, ".");
    }
}

#[test]
fn check_knows_the_results_of_dynamodb_and_sdk_integrations() {
    let rows: [(_, _, &[&str]); _] = [
        ("dynamodb:getItem", "$.Item.tier.S", &[]),
        ("dynamodb:getItem", "$.tier", &["absent-path"]),
        ("dynamodb:updateItem", "$.Attributes.tier.S", &[]),
        ("dynamodb:updateItem", "$.Item.tier.S", &["unknown-member"]),
        ("aws-sdk:ssm:getParameter", "$.Parameter.Value", &[]),
        ("aws-sdk:ssm:getParameter", "$.parameter.value", &["absent-path"]),
    ];
    for (action, path, expected) in rows {
        let rule = json!({"Variable": path, "StringEquals": "gold", "Next": "End"});
        let definition = machine(json!({
            "Call": {"Type": "Task", "Resource": format!("arn:aws:states:::{action}"), "Next": "Gate"},
            "Gate": {"Type": "Choice", "Choices": [rule], "Default": "End"},
            "End": {"Type": "Succeed"},
        }));
        let findings = sfnwhy_json(&["check", &definition]);
        let codes: Vec<&Value> =
            findings.as_array().unwrap().iter().map(|finding| &finding["code"]).collect();

        assert_eq!(codes, expected, "{action} {path}");
    }
}

#[test]
fn the_seed_determines_random_values_and_defaults_to_zero() {
    let jsonpath = |expression: &str| {
        machine(
            json!({"Draw": {"Type": "Pass", "Parameters": {"value.$": expression}, "End": true}}),
        )
    };
    let jsonata = |expression: &str| {
        machine(json!({"Draw": {"Type": "Pass", "QueryLanguage": "JSONata",
            "Output": format!("{{% {expression} %}}"), "End": true}}))
    };
    for definition in [
        jsonpath("States.UUID()"),
        jsonpath("States.MathRandom(0, 1000000)"),
        jsonata("$uuid()"),
        jsonata("$random()"),
        jsonata("$shuffle([1..20])"),
    ] {
        let get_output = |flags: &[&str]| {
            sfnwhy_json(&[&["run", &definition, "{}"], flags].concat())["output"].take()
        };
        let output = get_output(&["--seed", "1"]);
        assert_eq!(get_output(&["--seed", "1"]), output, "{definition}");
        assert_ne!(get_output(&["--seed", "2"]), output, "{definition}");
        assert_eq!(get_output(&[]), get_output(&["--seed", "0"]), "{definition}");
    }
}

#[test]
fn a_module_argument_that_locates_a_definition_is_not_parsed() {
    for (argument, is_reported) in [
        (r#"definition_path = "${path.module}/flow.json""#, false),
        (r#"definition_s3_key = "${var.prefix}/flow.json""#, false),
        (r#"definition = "flows/flow.json""#, false),
        (r#"definition = "{\"StartAt\": }""#, true),
    ] {
        let call =
            format!("module \"workflow\" {{\n  source = \"a/upload/aws\"\n  {argument}\n}}\n");
        let run = TestDirectory::with(&[("main.tf", &call)]).run(&["check", "."]);
        let output = run.out + &run.err;
        assert_eq!(output.contains("[unreadable]"), is_reported, "{argument}: {output}");
    }
}
