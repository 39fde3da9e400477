//! `diff` of templates that differ only in a deployment other than the default one.

use serde_json::Value;

use crate::support::{TestDirectory, assert_has, assert_rows};

const STATES: &str = r#"{"StartAt": "Gate", "States": {
  "Gate": {"Type": "Choice", "Default": "Call", "Choices": [RULES]},
  "Call": {"Type": "Task", "Resource": "arn:aws:states:::lambda:invoke",
    "Parameters": {"FunctionName": FUNCTION}, "End": true},
  "Review": {"Type": "Succeed"}}}"#;

fn build_rule(limit: &str) -> String {
    format!(r#"{{"Variable": "$.amount", "NumericGreaterThan": {limit}, "Next": "Review"}}"#)
}

fn build_definition(rules: &str, function: &str) -> String {
    STATES.replace("RULES", rules).replace("FUNCTION", function).replace('\n', "")
}

fn build_stack(parameter: &str, rules: &str) -> (&'static str, String) {
    let definition = build_definition(rules, r#""${Function}""#);
    let template = format!(
        "Parameters: {{Env: {parameter}, Low: {{Type: Number}}, High: {{Type: Number}}}}
Conditions: {{IsProd: !Equals [!Ref Env, prod]}}
Mappings: {{Limits: {{prod: {{Amount: 100}}, dev: {{Amount: 5}}}}}}
Resources:
  Orders:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      DefinitionSubstitutions: {{Function: !GetAtt Charge.Arn, Limit: !Ref Low}}
      Definition: {definition}
  Queue: {{Type: AWS::SQS::Queue, Properties: {{DelaySeconds: !If [IsProd, 30, 0]}}}}
"
    );
    ("template.yaml", template)
}

fn build_configuration(rules: &str) -> (&'static str, String) {
    let definition = build_definition(rules, r#""${format("%s", local.function)}""#);
    let configuration = format!(
        r#"variable "env" {{ default = "dev" }}
variable "base" {{ default = 2 }}
variable "extra" {{ default = [] }}
variable "overrides" {{ default = {{}} }}
locals {{
  function = "charge"
  high = 100
  limits = {{ prod = 100, dev = 5 }}
}}
resource "aws_sfn_state_machine" "orders" {{
  definition = <<EOT
{definition}
EOT
}}
"#
    );
    ("main.tf", configuration)
}

fn build_service(limit: &str) -> (&'static str, String) {
    let definition = build_definition(&build_rule(limit), r#""charge""#);
    let service = format!(
        "service: orders
provider: {{name: aws}}
params: {{prod: {{limit: 100}}, default: {{limit: 5}}}}
custom: {{limits: {{prod: 100, dev: 5}}, retention: 7}}
stepFunctions: {{stateMachines: {{orders: {{definition: {definition}}}}}}}
"
    );
    ("serverless.yml", service)
}

fn diff_edit((name, text): &(&str, String), [old, new]: [&str; 2], options: &[&str]) -> Value {
    assert_has(text, old);
    let paths = ["old", "new"].map(|version| format!("{version}/{name}"));
    let directory = TestDirectory::with(&[(&paths[0], text), (&paths[1], &text.replace(old, new))]);
    directory.json(&[&["diff", &paths[0], &paths[1]], options].concat())
}

#[test]
fn a_change_for_another_deployment_is_never_the_same() {
    let (with_default, required) = ("{Type: String, Default: dev}", "{Type: String}");
    let conditional = build_rule("!If [IsProd, 100, 5]");
    let mapped = build_rule("!FindInMap [Limits, !Ref Env, Amount]");
    let fixed = build_rule("7");
    let extra_rule = format!("!If [IsProd, {}, !Ref AWS::NoValue]", build_rule("100"));
    let optional_rule = format!("{fixed}, {extra_rule}");
    let reordered = format!("{extra_rule}, {fixed}");
    let directive =
        format!(r#"{fixed}%{{ if var.env == "prod" }}, {}%{{ endif }}"#, build_rule("100"));
    let repeated = format!("{fixed}%{{ for n in var.extra }}, {}%{{ endfor }}", build_rule("100"));
    let interpolate = |limit: &str| build_configuration(&build_rule(&format!("${{{limit}}}")));
    let selected_operator = r#"${var.env == "prod" ? "NumericLessThan" : "NumericGreaterThan"}"#;
    let raise = ["100", "1000"];
    let rows = [
        (build_stack(with_default, &conditional), raise),
        (build_stack(required, &conditional), raise),
        (build_stack(with_default, &conditional), ["Env, prod", "Env, live"]),
        (build_stack(with_default, &mapped), raise),
        (build_stack(required, &mapped), raise),
        (build_stack(with_default, &optional_rule), raise),
        (build_stack(required, &build_rule(r#""${Limit}""#)), ["!Ref Low", "!Ref High"]),
        (interpolate(r#"var.env == "prod" ? 100 : 5"#), raise),
        (interpolate(r#"var.env == "prod" ? local.high : 5"#), raise),
        (interpolate(r#"var.env == "prod" ? 100 : 5"#), [r#""prod""#, r#""live""#]),
        (interpolate("local.limits[var.env]"), raise),
        (interpolate("lookup(local.limits, var.env, 0)"), raise),
        (interpolate("max(local.high, var.base)"), raise),
        (interpolate("var.base * 2"), ["* 2", "+ 2"]),
        (interpolate("length(var.extra) > 0 ? 100 : 5"), raise),
        (interpolate(r#"lookup(var.overrides, "amount", 5)"#), [r#"s, "amount""#, r#"s, "total""#]),
        (
            interpolate("merge({a = 5}, var.overrides).a"),
            ["{a = 5}, var.overrides", "var.overrides, {a = 5}"],
        ),
        (interpolate("concat(var.extra, [5])[0]"), ["var.extra, [5]", "[5], var.extra"]),
        (interpolate("concat([for n in var.extra : 100], [5])[0]"), raise),
        (interpolate("local.limits[terraform.workspace] * 2"), raise),
        (
            build_configuration(&fixed.replace("NumericGreaterThan", selected_operator)),
            ["LessThan", "Equals"],
        ),
        (build_stack(with_default, &build_rule("!FindInMap [!Ref Env, prod, Amount]")), raise),
        (interpolate(r#"lookup(var.env == "prod" ? {a = 100} : {b = 1}, "a", 5)"#), raise),
        (
            interpolate(r#"replace(var.env, "prod", "100") == "100" ? 9 : 5"#),
            [r#", "100")"#, r#", "1")"#],
        ),
        (build_stack(with_default, &optional_rule), [&optional_rule, &reordered]),
        (build_configuration(&directive), raise),
        (build_configuration(&repeated), raise),
        (build_service(r#""${self:custom.limits.${opt:stage, 'dev'}}""#), raise),
        (build_service(r#""${self:custom.limits.${opt:stage}}""#), raise),
        (build_service(r#""${param:limit}""#), raise),
    ];
    assert_rows(rows, |(file, edit)| {
        let (changed, unchanged) = (diff_edit(&file, edit, &[]), diff_edit(&file, [""; 2], &[]));
        let statuses = [&changed["status"], &changed["states"][0]["status"], &unchanged["status"]];
        (statuses != ["unknown", "unknown", "same"]).then(|| format!("{statuses:?}: {}", file.1))
    });
}

#[test]
fn the_note_locates_the_value_and_set_decides_it() {
    let stack = build_stack("{Type: String, Default: dev}", &build_rule("!If [IsProd, 100, 5]"));
    let answer = diff_edit(&stack, ["100", "1000"], &[]);
    assert_has(answer["notes"][0].as_str().unwrap(), "template.yaml:9:");
    for (setting, expected) in [("Env=prod", "different"), ("Env=dev", "same")] {
        assert_eq!(diff_edit(&stack, ["100", "1000"], &["--set", setting])["status"], expected);
    }
}

#[test]
fn a_change_outside_the_source_of_the_state_machine_stays_the_same() {
    let stack = build_stack("{Type: String, Default: dev}", &build_rule("!If [IsProd, 100, 5]"));
    let configuration = build_configuration(&build_rule("${local.limits[var.env]}"));
    for (file, edit) in
        [(&stack, ["IsProd, 30", "IsProd, 60"]), (&configuration, ["high = 100", "high = 200"])]
    {
        assert_eq!(diff_edit(file, edit, &[])["status"], "same", "{edit:?}");
    }
}

#[test]
fn without_a_selection_a_changed_request_stays_the_same() {
    let stack = build_stack("{Type: String, Default: dev}", &build_rule("7"));
    let configuration = build_configuration(&build_rule("${var.base}"));
    for (file, edit) in [
        (&stack, ["!GetAtt Charge.Arn", "!ImportValue Pay"]),
        (&stack, ["Amount: 100", "Amount: 200"]),
        (&configuration, [r#""charge""#, r#""pay""#]),
        (&build_service("7"), ["retention: 7", "retention: 9"]),
    ] {
        assert_eq!(diff_edit(file, edit, &[])["status"], "same", "{edit:?}");
    }
}

#[test]
fn a_file_that_another_deployment_reads_is_not_assumed_to_be_unchanged() {
    let definition = build_definition(&build_rule("7"), r#""charge""#);
    for expression in [
        r#"file("${var.env}.json")"#,
        r#"var.env == "prod" ? file("prod.json") : file("dev.json")"#,
    ] {
        let configuration = format!(
            "variable \"env\" {{ default = \"dev\" }}\n\
             resource \"aws_sfn_state_machine\" \"orders\" {{ definition = {expression} }}\n"
        );
        let directory =
            TestDirectory::with(&[("main.tf", &configuration), ("dev.json", &definition)]);
        assert_eq!(directory.json(&["diff", "main.tf", "main.tf"])["status"], "unknown");
        assert_eq!(
            directory.json(&["diff", "main.tf", "main.tf", "--set", "env=dev"])["status"],
            "same"
        );
    }
}

#[test]
fn an_undecided_condition_has_the_type_of_its_branches() {
    for (limit, is_reported) in
        [("!If [IsProd, 100, 5]", false), ("!If [IsProd, !Ref High, !Ref Low]", true)]
    {
        let (name, template) = build_stack("{Type: String}", &build_rule(limit));
        let report = TestDirectory::with(&[(name, &template)]).run(&["check", name]).out;
        assert_eq!(report.contains("placeholder-type"), is_reported, "{report}");
    }
}

#[test]
fn a_formula_follows_its_value_through_a_substitution() {
    let (name, template) =
        build_stack("{Type: String, Default: dev}", &build_rule(r#""${Limit}""#));
    let stack = (name, template.replace("!Ref Low", "!If [IsProd, 100, 5]"));
    assert_eq!(diff_edit(&stack, ["IsProd, 100", "IsProd, 200"], &[])["status"], "unknown");
}

#[test]
fn an_invocation_type_counts_in_every_deployment() {
    let (name, template) = build_stack("{Type: String, Default: dev}", &build_rule("7"));
    let parameters = r#""InvocationType": !If [IsProd, DryRun, RequestResponse], "FunctionName""#;
    let stack = (name, template.replace(r#""FunctionName""#, parameters));
    assert_eq!(diff_edit(&stack, ["DryRun", "Event"], &[])["status"], "unknown");
}

#[test]
fn the_entries_of_an_included_file_are_compared() {
    let (name, service) = build_service(r#""${self:custom.limits.${opt:stage, 'dev'}}""#);
    let service =
        service.replace("{limits: {prod: 100, dev: 5}, retention: 7}", "${file(custom.yml)}");
    for (limit, expected) in [(100, "same"), (200, "unknown")] {
        let directory = TestDirectory::with(&[]);
        for (version, limit) in [("old", 100), ("new", limit)] {
            directory.write(&format!("{version}/{name}"), &service);
            directory.write(
                &format!("{version}/custom.yml"),
                format!("limits: {{prod: {limit}, dev: 5}}"),
            );
        }
        assert_eq!(
            directory.json(&["diff", "old/serverless.yml", "new/serverless.yml"])["status"],
            expected
        );
    }
}

#[test]
fn two_conditionals_on_one_condition_are_not_one_error_name() {
    let (name, template) = build_stack("{Type: String}", &build_rule("7"));
    let catchers = r#""Catch": [{ErrorEquals: [!If [IsProd, Busy, Slow]], Next: Review},
        {ErrorEquals: [!If [IsProd, Denied, Gone]], Next: Gate}], "End""#;
    let template = template.replace(r#""End""#, &catchers.replace('\n', ""));
    let report = TestDirectory::with(&[(name, &template)]).run(&["check", name, "--notes"]).out;
    assert!(report.contains("checked") && !report.contains("shadowed-error"), "{report}");
}
