//! No wrong answer with a good exit code, and nothing lost or leaked.

use serde_json::json;

use crate::support::{
    TestDirectory, assert_has, assert_rows, condition, destination, environment, explained, page,
    sfnwhy,
};

#[test]
fn what_may_differ_from_aws_is_right_or_unknown() {
    let rows = [
        ("$random(7) = $random(7)", "Yes"),
        ("$random(7) < 0.5", "undecided"),
        ("$length($trim('\u{a0}a')) = 2", "undecided"),
        ("$fromMillis(0, '[H01]', 'Europe/Paris') = '01'", "undecided"),
        ("$exists($fromMillis('1000'))", "undecided"),
        ("$exists($fromMillis(true))", "States.QueryEvaluationError"),
        ("$number('+5') = 5", "States.QueryEvaluationError"),
        ("$number('.5') = 0.5", "States.QueryEvaluationError"),
        ("$encodeUrl('a b/c?d') = 'a%20b/c?d'", "Yes"),
    ];
    assert_rows(rows, |(expression, expected)| {
        let explanation = explained(&condition(expression), environment(json!({})));
        (destination(&explanation) != expected).then(|| format!("{expression}: {explanation}"))
    });
}

#[test]
fn a_rule_that_some_input_takes_is_never_called_impossible() {
    let rows = [
        "$number($states.input.a) = $states.input.b + 1 and $states.input.b > 5",
        "$number($states.input.a) > $states.input.b and $states.input.a = '7'",
        "$states.input.a.b != $states.input.a and $exists($states.input.a.b)",
    ];
    assert_rows(rows, |expression| {
        let run = sfnwhy(&["reach", &condition(expression).to_string(), "--to", "1"]);
        (run.code == 1).then_some(run.out)
    });
}

#[test]
fn cover_prints_the_same_each_time_and_computes_with_numbers() {
    let expression =
        "$sum($states.input.items.(price*qty)) > $states.input.limit and $millis() > 0";
    let definition = condition(expression).to_string();
    let cases = sfnwhy(&["cover", &definition]).out;
    assert_eq!(cases, sfnwhy(&["cover", &definition]).out);
    assert_has(&cases, r#""next":"Yes""#);
    assert_has(&cases, r#""next":"No""#);
}

#[test]
fn the_text_false_is_not_advised_into_true() {
    let explanation = page(&condition("$states.input.on"), json!({"on": "false"}));
    assert!(!explanation.contains("$boolean("), "{explanation}");
}

#[test]
fn nothing_is_skipped_in_silence() {
    let directory = TestDirectory::with_samples();
    directory.write("infra/broken.asl.json", r#"{"StartAt": "A", "States": {"A": "#);
    assert_ne!(directory.run(&["check", "infra"]).code, 0);
    directory.write(
        "history.yaml",
        "events:\n- id: 1\n  previousEventId: 0\n  type: ExecutionStarted\n",
    );
    let run = directory.run(&["replay", "samples/export/export.asl.json", "history.yaml"]);
    assert_has(&run.err, "--output json");
    assert_eq!(run.code, 2);
}

#[test]
fn an_include_stays_inside_the_repository() {
    let template = "Resources:\n  M:\n    Type: AWS::Serverless::StateMachine\n    Properties:\n      \
         DefinitionUri: ../secret.json\n";
    let directory = TestDirectory::with(&[
        ("repo/.git/HEAD", ""),
        ("repo/template.yaml", template),
        ("secret.json", "{hunter2"),
    ]);
    let refused = directory.run(&["check", "repo/template.yaml"]);
    assert!(refused.code != 0 && !(refused.out + &refused.err).contains("hunter2"));
    assert_has(&directory.run(&["check", "repo/template.yaml", "--root", "."]).err, "hunter2");
}

#[test]
fn parallel_appends_keep_every_case() {
    let directory = TestDirectory::with_samples();
    let arguments = [
        "replay",
        "samples/export/export.asl.json",
        "samples/export/history.json",
        "--cases",
        "all.jsonl",
    ];
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| directory.run(&arguments));
        }
    });
    assert_has(&directory.run(&["test", arguments[1], "all.jsonl"]).out, "40 passed, 0 failed");
}

#[cfg(unix)]
#[test]
fn a_save_keeps_a_hard_link() {
    let directory = TestDirectory::with(&[("a.json", "1")]);
    std::fs::hard_link(directory.path("a.json"), directory.path("b.json")).unwrap();
    sfnwhy::workspace::storage::write(&directory.path("a.json"), "2").unwrap();
    assert_eq!(directory.read("b.json"), "2");
}

#[test]
fn terraform_gives_its_own_values() {
    let rows = [
        ("0.1 + 0.2 == 0.3 ? 1 : 0", 1),
        (r#"1 == "1" ? 1 : 0"#, 0),
        (r#"length(toset(["a", "a", "b"]))"#, 2),
        (r#"tonumber("1 ${~ "2" ~} 3")"#, 123),
        ("var.limit", 9),
        (r#"jsonencode({b = 1, a = "<"}) == "{\"a\":\"\\u003c\",\"b\":1}" ? 1 : 0"#, 1),
    ];
    assert_rows(rows, |(expression, expected)| {
        let rule = format!(r#"{{ Variable = "$.n", NumericEquals = {expression}, Next = "Yes" }}"#);
        let text = format!(
            "variable \"limit\" {{ default = 1 }}\nresource \"aws_sfn_state_machine\" \"m\" {{\n  \
             definition = jsonencode({{ StartAt = \"A\", States = {{ A = {{ Type = \"Choice\", \
             Choices = [{rule}] }}, Yes = {{ Type = \"Succeed\" }} }} }})\n}}\n"
        );
        let directory =
            TestDirectory::with(&[("main.tf", &text), ("a.auto.tfvars.json", r#"{"limit": 9}"#)]);
        let run = directory.run(&["explain", "main.tf", &json!({"n": expected}).to_string()]);
        (run.code != 0).then(|| format!("{expression}: {}{}", run.out, run.err))
    });
}

#[test]
fn cloudformation_reads_yaml_1_1() {
    let rows = [
        ("BooleanEquals: NO", "false"),
        ("NumericEquals: 010", "8"),
        ("NumericEquals: 1_000", "1000"),
    ];
    assert_rows(rows, |(test, value)| {
        let template = format!(
            "Resources:\n  M:\n    Type: AWS::StepFunctions::StateMachine\n    Properties:\n      \
             Definition:\n        StartAt: A\n        States:\n          A: {{Type: Choice, \
             Choices: [{{Variable: $.n, {test}, Next: B}}]}}\n          B: {{Type: Succeed}}\n"
        );
        let run = TestDirectory::with(&[("t.yaml", &template)]).run(&[
            "explain",
            "t.yaml",
            &format!(r#"{{"n": {value}}}"#),
        ]);
        (run.code != 0).then(|| format!("{test}: {}{}", run.out, run.err))
    });
}
