//! JSONPath states: every operator, the paths, and what a state passes on.

use serde_json::{Value, json};
use sfnwhy::definition::Operator;
use sfnwhy::value::Root;

use crate::support::{assert_has, destination, environment, explained, state};

const RUNTIME: &str = "States.Runtime";

fn goes(rule: Value, input: Value) -> String {
    destination(&explained(&state(rule), environment(input))).to_owned()
}

fn test(operator: &str, operand: Value) -> Value {
    json!({"Variable": "$.v", operator: operand})
}

#[test]
fn every_comparison_orders_its_own_type_and_is_false_for_any_other() {
    let ascending = [
        ("String", [json!("B"), json!("a"), json!("ab")]),
        ("Numeric", [json!(-1), json!(0.5), json!(10)]),
        (
            "Timestamp",
            [
                json!("2026-01-01T12:00:00+05:00"),
                json!("2026-01-01T08:00:00Z"),
                json!("2026-01-01T08:00:00.001Z"),
            ],
        ),
    ];
    let relations = [
        ("Equals", "010"),
        ("LessThan", "100"),
        ("GreaterThan", "001"),
        ("LessThanEquals", "110"),
        ("GreaterThanEquals", "011"),
    ];
    for ((domain, values), (relation, holds)) in
        ascending.iter().flat_map(|domain| relations.map(|relation| (domain, relation)))
    {
        let others = [json!(null), json!(true), json!([values[1]])].map(|value| (value, '0'));
        for (value, holds) in values.iter().cloned().zip(holds.chars()).chain(others) {
            let expected = if holds == '1' { "Yes" } else { "No" };
            assert_eq!(
                goes(test(&format!("{domain}{relation}"), values[1].clone()), json!({"v": value})),
                expected,
                "{value} {domain}{relation}"
            );
            assert_eq!(
                goes(
                    test(&format!("{domain}{relation}Path"), json!("$.w")),
                    json!({"v": value, "w": values[1]})
                ),
                expected
            );
        }
    }
}

#[test]
fn booleans_equal_only_booleans() {
    for (value, expected) in
        [(json!(true), "Yes"), (json!(false), "No"), (json!("true"), "No"), (json!(1), "No")]
    {
        assert_eq!(goes(test("BooleanEquals", json!(true)), json!({"v": value})), expected);
        assert_eq!(
            goes(test("BooleanEqualsPath", json!("$.w")), json!({"v": value, "w": true})),
            expected
        );
    }
}

#[test]
fn each_type_test_holds_for_its_own_values() {
    let values = [
        json!(null),
        json!(1.5),
        json!("1.5"),
        json!(false),
        json!("2026-01-01T00:00:00Z"),
        json!({}),
    ];
    let operators = [
        ("IsNull", "100000"),
        ("IsNumeric", "010000"),
        ("IsString", "001010"),
        ("IsBoolean", "000100"),
        ("IsTimestamp", "000010"),
        ("IsPresent", "111111"),
    ];
    for (operator, holds) in operators {
        for ((value, holds), expected) in
            values.iter().zip(holds.chars()).flat_map(|pair| [(pair, true), (pair, false)])
        {
            assert_eq!(
                goes(test(operator, json!(expected)), json!({"v": value})) == "Yes",
                (holds == '1') == expected,
                "{value} {operator}"
            );
        }
    }
}

#[test]
fn an_absent_path_fails_every_operator_but_is_present() {
    for name in Operator::names() {
        let operand = match name.as_str() {
            path if path.ends_with("Path") => json!("$"),
            flag if flag.starts_with("Is") || flag.starts_with("Boolean") => json!(true),
            number if number.starts_with("Numeric") => json!(1),
            _ => json!("2026-01-01T00:00:00Z"),
        };
        assert_eq!(
            goes(test(&name, operand), json!({})),
            if name == "IsPresent" { "No" } else { RUNTIME },
            "{name}"
        );
    }
}

#[test]
fn corners_follow_aws() {
    let cases = [
        (test("StringLessThan", json!("\u{ff5e}")), json!({"v": "😀"}), "Yes"),
        (test("NumericEquals", json!(0)), json!({"v": -0.0}), "Yes"),
        (test("NumericEquals", json!(1)), json!({"v": 1.0}), "Yes"),
        (
            test("TimestampEquals", json!("2026-01-01T01:00:00+01:00")),
            json!({"v": "2026-01-01T00:00:00.000Z"}),
            "Yes",
        ),
        (test("StringMatches", json!(r"a\*?*.log")), json!({"v": "a*?x.log"}), "Yes"),
        (test("StringMatches", json!(r"a\*")), json!({"v": "ab"}), "No"),
        (test("NumericGreaterThanPath", json!("$.w")), json!({"v": 3, "w": "9"}), "Yes"),
        (test("StringEqualsPath", json!("$.w")), json!({"v": "a", "w": null}), RUNTIME),
        (test("StringEqualsPath", json!("$.w")), json!({"v": "a", "w": 2}), "No"),
        (test("StringLessThanPath", json!("$.w")), json!({"v": "a", "w": 2}), RUNTIME),
        (json!({"Variable": "$", "IsNull": true}), json!(null), "Yes"),
        (json!({"Variable": "$", "IsString": true}), json!(null), RUNTIME),
        (
            json!({"Variable": "$.detail-type[1]['a b']", "IsNull": true}),
            json!({"detail-type": [0, {"a b": null}]}),
            "Yes",
        ),
    ];
    for (rule, input, expected) in cases {
        assert_eq!(goes(rule.clone(), input), expected, "{rule}");
    }
}

#[test]
fn groups_stop_as_soon_as_they_are_settled() {
    let yes = test("IsPresent", json!(false));
    let no = test("IsPresent", json!(true));
    let broken = test("IsNull", json!(true));
    let cases = [
        (json!({"And": [no, broken]}), "No"),
        (json!({"And": [yes, broken]}), RUNTIME),
        (json!({"Or": [yes, broken]}), "Yes"),
        (json!({"Or": [no, broken]}), RUNTIME),
        (json!({"Not": broken}), RUNTIME),
        (json!({"Not": {"Or": [no, {"Not": yes}]}}), "Yes"),
    ];
    for (rule, expected) in cases {
        assert_eq!(goes(rule.clone(), json!({})), expected, "{rule}");
    }
    let skipped = &explained(&state(json!({"And": [no, broken]})), environment(json!({})))["rules"]
        [0]["children"][1];
    assert_eq!((&skipped["evaluated"], &skipped["result"]), (&json!(false), &json!("error")));
}

#[test]
fn failures_carry_the_cause_that_aws_gives() {
    let cause = |definition: Value| {
        explained(&definition, environment(json!({"a": {}})))["cause"].as_str().unwrap().to_owned()
    };
    let present = json!({"Variable": "$", "IsPresent": false, "Next": "Yes"});
    assert_has(
        &cause(state(test("IsNull", json!(true)))),
        "Invalid path '$.v': The choice state's condition path references an invalid value.",
    );
    assert_has(&cause(json!({"Choices": [present]})), "Failed to transition out of the state.");
    assert_has(
        &cause(json!({"Choices": [present], "InputPath": "$.a.b"})),
        "No results for path: $['a']['b']",
    );
    assert_has(
        &cause(json!({"Choices": [present], "Default": "No", "OutputPath": "$.x.y"})),
        "Missing property in path $['x']",
    );
}

#[test]
fn input_and_output_paths_select_as_aws_does() {
    let input = json!({"order-1": {"items": [{"n": 1}, {"n": 5}, {"n": 9}], "id": "a", "n": 0}});
    let cases = [
        (json!("$.order-1.id"), json!("a")),
        (json!(null), json!({})),
        (json!("$.order-1.items[*].n"), json!([1, 5, 9])),
        (json!("$.order-1.items[1:].n"), json!([5, 9])),
        (json!("$.order-1.items[(@.length-1)]"), json!({"n": 9})),
        (json!("$.order-1.items[?(@.n > 4)].n"), json!([5, 9])),
        (json!("$.order-1.items[?(@.n > 40)]"), json!([])),
        (json!("$.order-1[?(@.id == 'a')].id"), json!(["a"])),
        (json!("$.order-1['id','n']"), json!({"id": "a", "n": 0})),
        (json!("$..n"), json!([0, 1, 5, 9])),
    ];
    for ((path, expected), field) in
        cases.iter().flat_map(|case| [(case, "InputPath"), (case, "OutputPath")])
    {
        let mut definition = state(json!({"Variable": "$", "IsPresent": true}));
        definition[field] = path.clone();
        assert_eq!(
            explained(&definition, environment(input.clone()))["output"],
            *expected,
            "{field} {path}"
        );
    }
}

#[test]
fn a_filter_that_the_library_would_misread_is_undecided() {
    let mut definition = state(json!({"Variable": "$[0]", "IsPresent": true}));
    definition["InputPath"] = "$.a[?(@.x in [1,2])]".into();
    assert_eq!(
        destination(&explained(&definition, environment(json!({"a": [{"x": 1}]})))),
        "undecided"
    );
}

#[test]
fn assign_runs_the_intrinsic_functions() {
    let cases = [
        ("$.list[1]", json!(2)),
        (r"States.Format('it\'s {} \{\} {}', $.name, 2)", json!("it's Zoë {} 2")),
        ("States.ArrayLength(States.ArrayUnique($.list))", json!(2)),
        ("States.ArrayPartition(States.ArrayRange(1, 9, 3), 2)", json!([[1, 4], [7]])),
        ("States.ArrayGetItem(States.StringSplit('a,b;c', ',;'), 2)", json!("c")),
        ("States.ArrayContains(States.Array(1, null, 'x'), 'x')", json!(true)),
        ("States.Base64Decode(States.Base64Encode($.name))", json!("Zoë")),
        ("States.Hash('', 'MD5')", json!("d41d8cd98f00b204e9800998ecf8427e")),
        (
            r#"States.JsonToString(States.JsonMerge(States.StringToJson('\{"a":0,"b":0\}'), $.object, false))"#,
            json!(r#"{"a":1,"b":0}"#),
        ),
        ("States.MathAdd(1.6, -4)", json!(-2)),
        ("States.MathRandom(3, 4)", json!(3)),
        ("States.ArrayLength(States.StringSplit(States.UUID(), '-'))", json!(5)),
        ("States.ArrayGetItem($.list, 3)", json!("States.Runtime")),
        ("$.nothing", json!(RUNTIME)),
    ];
    for (source, expected) in cases {
        let definition =
            state(json!({"Variable": "$", "IsPresent": true, "Assign": {"x.$": source}}));
        let result = explained(
            &definition,
            environment(json!({"list": [1, 2, 1], "name": "Zoë", "object": {"a": 1}})),
        );
        assert_eq!(*result["assigned"].get("x").unwrap_or(&result["error"]), expected, "{source}");
    }
}

#[test]
fn what_is_not_supplied_is_unknown_and_what_is_supplied_is_whole() {
    let cases = [
        ("$limit", None, "undecided"),
        ("$limit", Some((Root::Variables, json!({}))), "No"),
        ("$limit.max", Some((Root::Variables, json!({"limit": {"max": 1}}))), "Yes"),
        ("$$.Execution.Input.a", None, "undecided"),
        (
            "$$.Execution.Input.a",
            Some((Root::Context, json!({"Execution": {"Id": "x"}}))),
            "undecided",
        ),
        ("$$.Execution.Input.a", Some((Root::Context, json!({"Execution": {"Input": {}}}))), "No"),
        ("$$.Execution.Nonsense", None, "No"),
        ("$$.State.Name", None, "Yes"),
        ("$$.State.EnteredTime", None, "Yes"),
    ];
    for (path, supplied, expected) in cases {
        let mut environment = environment(json!({}));
        for (root, document) in supplied.into_iter() {
            environment.supply(root, document);
        }
        assert_eq!(
            destination(&explained(
                &state(json!({"Variable": path, "IsPresent": true})),
                environment
            )),
            expected,
            "{path}"
        );
    }
}

/// Any dependency can turn these features of serde_json on, and each silently changes values.
#[test]
fn serde_json_reads_values_as_they_are() {
    assert_eq!("1.10".parse::<Value>().unwrap().to_string(), "1.1");
    assert!(r#"{"$serde_json::private::RawValue":"1"}"#.parse::<Value>().unwrap().is_object());
}
