//! `check`: what AWS would reject, and what cannot work.

mod absent_paths;
mod fixes;
mod severities;

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, condition, state};

fn findings(definition: &Value, options: &[&str]) -> Vec<String> {
    let found =
        TestDirectory::with(&[]).json(&[&["check", &definition.to_string()], options].concat());
    let summary = |finding: &Value| {
        ["severity", "code", "message"].map(|field| finding[field].as_str().unwrap()).join(" ")
    };
    found.as_array().unwrap().iter().map(summary).collect()
}

#[track_caller]
fn assert_finds(definition: &Value, expected: &str) {
    let found = findings(definition, &[]);
    assert_eq!(found.len(), 1, "{definition} gives {found:?}");
    assert_has(&found[0], expected);
}

#[test]
fn each_fault_in_a_rule_comes_with_its_fix() {
    let cases = [
        (json!({"Variable": "$.a", "StringEqual": "x"}), "did you mean `StringEquals`?"),
        (json!({"Variable": "$.a", "StringNotEquals": "x"}), "inside a Not"),
        (json!({"Variable": "a", "IsNull": true}), "write `$.a`"),
        (json!({"Variable": "$.a[*]", "IsNull": true}), "wildcards"),
        (json!({"Variable": "$.a", "NumericEquals": "5"}), "remove the quotes"),
        (json!({"Variable": "$.a", "NumericEquals": "$.b"}), "use NumericEqualsPath"),
        (json!({"Variable": "$.a", "TimestampEquals": "2026-03-02"}), "a date but no time"),
        (
            json!({"Variable": "$.a", "IsNull": true, "IsString": true}),
            "both `IsNull` and `IsString`",
        ),
        (json!({"Variable": "$.a"}), "has no operator"),
        (json!({"Variable": "$.a", "IsNull": true, "End": true}), "send it to a Succeed state"),
        (json!({"Variable": "$.a", "IsNull": true, "Output": 1}), "`Output` belongs to JSONata"),
        (
            json!({"Variable": "$.a", "IsNull": true, "Assign": {"x.$": "States.Fromat('a')"}}),
            "did you mean `States.Format`?",
        ),
        (json!({"And": []}), "cannot be empty"),
        (json!({"Not": [{"Variable": "$.a", "IsNull": true}]}), "not a list"),
        (json!({"Not": {"Variable": "$.a", "IsNull": true, "Next": "A"}}), "outermost rule"),
        (json!({"Condition": "$states.input.a = 1"}), "an expression in {% %}"),
        (json!({"Condition": " {% true %}"}), "remove the white space"),
        (json!({"Condition": "{% $states.input.a == 1 %}"}), "a single `=`"),
        (json!({"Condition": "{% total > 1 %}"}), "write `$states.input.total`"),
        (json!({"Condition": "{% $$.a %}"}), "does not support `$$`"),
        (json!({"Condition": "{% $a ?? true %}"}), "has no `??`"),
        (json!({"Condition": "{% $states.result.a %}"}), "no `$states.result`"),
    ];
    for (rule, expected) in cases {
        assert_finds(&state(rule), expected);
    }
}

#[test]
fn all_faults_of_a_machine_come_in_one_run_with_their_places() {
    let machine = "StartAt: Pick\nStates:\n  Pick:\n    Type: Choice\n    Choices:\n      - \
                   Variable: $.a\n        IsNul: true\n        Next: Donne\n    Default: Done\n  \
                   Done: {Type: Succeed}\n  Lost: {Type: Pass, Nonsense: 1}\n";
    let directory = TestDirectory::with(&[("m.yaml", machine)]);
    let place = |finding: &Value| {
        json!([finding["code"], finding["line"], finding["column"], finding["rule"]])
    };
    let found: Value =
        directory.json(&["check", "m.yaml"]).as_array().unwrap().iter().map(place).collect();
    assert_eq!(
        found,
        json!([
            ["unknown-field", 7, 9, 1],
            ["unknown-target", 8, 15, 1],
            ["missing-field", 11, 3, null],
            ["unreachable-state", 11, 3, null],
            ["unknown-field", 11, 22, null]
        ])
    );
    let run = directory.run(&["check", "m.yaml"]);
    assert_has(
        &run.out,
        " --> m.yaml:8:15\n  |\n8 |         Next: Donne\n  |               ^^^^^\n  |\n  = help: did \
         you mean `Done`?",
    );
    assert_eq!((run.code, directory.run(&["explain", "m.yaml", "{}"]).code), (1, 2));
}

fn rules(rules: &[Value]) -> Value {
    json!({
        "Type": "Choice",
        "Default": "No",
        "Choices": rules.iter().map(|rule| state(rule.clone())["Choices"][0].clone()).collect::<Value>(),
    })
}

fn on_a(operator: &str, operand: impl Into<Value>) -> Value {
    json!({"Variable": "$.a", operator: operand.into()})
}

#[test]
fn dead_rules_name_the_rules_in_their_way() {
    let unrelated = json!({"Variable": "$.b", "IsPresent": true});
    let cases = [
        (
            vec![on_a("NumericGreaterThan", 1), unrelated, on_a("NumericGreaterThan", 5)],
            "rule 3 can never be taken: on every input that it would match, rule 1 matches first",
        ),
        (
            vec![
                on_a("NumericLessThan", 5),
                on_a("NumericGreaterThanEquals", 5),
                on_a("IsNumeric", true),
            ],
            "one of rules 1 and 2 matches first",
        ),
        (vec![on_a("StringMatches", "a*"), on_a("StringMatches", "ab*c")], "rule 1 matches first"),
        (
            vec![on_a("IsString", true), on_a("TimestampEquals", "2026-03-02T09:00:00Z")],
            "rule 1 matches first",
        ),
        (vec![on_a("StringEquals", "x"), on_a("IsPresent", false)], "rule 1 fails the state first"),
        (
            vec![json!({"And": [on_a("NumericLessThan", 1), on_a("NumericGreaterThan", 2)]})],
            "contradicts itself",
        ),
        (
            vec![
                json!({"And": [on_a("IsString", true), {"Variable": "$.a.b", "IsPresent": true}]}),
            ],
            "contradicts itself",
        ),
    ];
    for (list, expected) in cases {
        assert_finds(&rules(&list), expected);
    }
    assert_finds(
        &condition("$count($states.input.a) > 2 and $not($exists($states.input.a))"),
        "warning dead-rule",
    );
}

#[test]
fn guards_that_do_not_protect_are_warnings() {
    let guard = on_a("IsPresent", true);
    let comparison = on_a("NumericEquals", 1);
    assert_finds(&state(json!({"And": [comparison, guard]})), "comes after the comparison");
    assert_finds(&state(json!({"Or": [guard, comparison]})), "does not stop AWS from going on");
}

#[test]
fn sound_states_have_no_warning_and_notes_come_on_request() {
    let either = json!({
        "Type": "Choice",
        "Choices": rules(&[on_a("BooleanEquals", true), on_a("BooleanEquals", false)])["Choices"],
    });
    let sound = [
        either,
        rules(&[on_a("NumericGreaterThan", 5), on_a("NumericGreaterThan", 1)]),
        state(json!({"Or": [on_a("IsPresent", false), on_a("IsNull", true)]})),
        condition("$exists($states.input.a) and $states.input.a.b > 1"),
        condition("$count($states.input.a) > 1 and $states.input.a.b = 1"),
        condition("$length($states.input.a) = 500"),
    ];
    for definition in &sound {
        assert_eq!(findings(definition, &[]), [""; 0], "{definition}");
    }
    assert_has(&findings(&sound[1], &["--notes"]).concat(), "note unguarded-path");
    assert_has(
        &findings(&rules(&[on_a("IsPresent", true), on_a("IsPresent", false)]), &["--notes"])
            .concat(),
        "note dead-default",
    );
}

#[test]
fn no_default_over_the_input_is_a_note_that_strict_accepts() {
    let definition = json!({
        "Type": "Choice",
        "Choices": rules(&[on_a("NumericLessThan", 5), on_a("NumericGreaterThan", 5)])["Choices"],
    });
    assert_has(&findings(&definition, &["--notes"]).concat(), "no rule matches when $.a is 5");
    let code = |options: &[&str]| {
        TestDirectory::with(&[]).run(&[&["check", &definition.to_string()], options].concat()).code
    };
    assert_eq!((code(&[]), code(&["--strict"])), (0, 0));
}
