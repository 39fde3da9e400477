//! Each near miss is named in plain words.

use serde_json::{Value, json};

use crate::support::{assert_has, condition, page, state};

#[test]
fn near_misses_in_a_value_are_named() {
    let cases: [(&str, Value, Value, &str); _] = [
        ("NumericEquals", json!(5), json!("5"), "send 5 without quotes; then it would match"),
        ("StringEquals", json!("5"), json!(5), r#""NumericEquals": 5, which is true here"#),
        ("BooleanEquals", json!(true), json!("True"), "send true without quotes"),
        ("BooleanEquals", json!(true), json!(1), "send true instead of 1"),
        (
            "StringEquals",
            json!("null"),
            json!(null),
            r#"JSON null, not the string "null"; use IsNull"#,
        ),
        ("IsNull", json!(true), json!("null"), r#"is the string "null", not null"#),
        ("IsPresent", json!(false), json!(null), "null counts as a value"),
        ("StringEquals", json!("gold"), json!("GOLD"), "only in letter case"),
        ("StringEquals", json!("gold"), json!("gold\n"), "only in white space at the start or end"),
        ("StringEquals", json!("gold"), json!("go\u{200b}ld"), "(U+200B), at position 3"),
        ("StringEquals", json!("gold"), json!("g\u{43e}ld"), "(U+043E) against `o`"),
        ("StringEquals", json!("gold"), json!("golds"), "an extra `s` at position 5"),
        ("StringEquals", json!("gold"), json!("\"gold\""), "only by quotes inside the string"),
        ("StringEquals", json!("café"), json!("cafe\u{301}"), "how an accent is encoded"),
        ("StringEquals", json!("gold"), json!(["gold"]), "read the list's only item"),
        ("NumericEquals", json!(5), json!({"N": 5}), "read its member `N`"),
        (
            "StringEquals",
            json!("$.other"),
            json!("x"),
            r#"use StringEqualsPath to compare with the value there, which is "x""#,
        ),
        ("StringEquals", json!("log-*"), json!("log-1"), "StringMatches would match"),
        ("StringLessThan", json!("9"), json!("10"), "character by character, not as numbers"),
        ("NumericGreaterThan", json!(5), json!(5), "leaves the boundary itself out"),
        ("IsTimestamp", json!(true), json!("2026-03-02 09:00:00Z"), "a space where a T belongs"),
        (
            "TimestampLessThan",
            json!("2026-03-02T09:00:00Z"),
            json!("2026-03-02T08:30:00-01:00"),
            "in UTC they are 2026-03-02T09:30:00Z",
        ),
        (
            "StringMatches",
            json!("log-*.gz"),
            json!("log-1.zip"),
            r#"after "log-", it does not end with ".gz""#,
        ),
        ("StringMatches", json!("log-?"), json!("log-1"), "only * is special"),
        ("NumericGreaterThanPath", json!("$.other"), json!(1), "AWS reads that as 0"),
    ];
    for (operator, operand, value, expected) in cases {
        assert_has(
            &page(
                &state(json!({"Variable": "$.v", operator: operand})),
                json!({"v": value, "other": "x"}),
            ),
            expected,
        );
    }
}

#[test]
fn an_absent_path_says_where_it_stops_and_what_was_meant() {
    let cases = [
        (json!({"order": {"id": 1, "sum": 2}}), "$.order has `id` and `sum`, but no `tier`"),
        (
            json!({"order": {"Tier": "gold"}}),
            r#"did you mean $.order.Tier? It is "gold" and would make this test true"#,
        ),
        (json!({"odrer": {"tier": "gold"}}), "did you mean $.odrer.tier?"),
        (json!({"Payload": {"order": {"tier": "gold"}}}), "did you mean $.Payload.order.tier?"),
        (json!({"order": [{"tier": "gold"}]}), "did you mean $.order[0].tier?"),
        (json!({"tier": "gold"}), "did you mean $.tier?"),
        (json!({"order.tier": "gold"}), "did you mean $['order.tier']?"),
        (
            json!({"order": "{\"tier\": \"gold\"}"}),
            r#"the string holds JSON, in which this is "gold""#,
        ),
        (json!({"order": null}), "$.order is null, not an object"),
        (json!({}), r#"put {"Variable": "$.order.tier", "IsPresent": true} before it in an And"#),
    ];
    for (input, expected) in cases {
        assert_has(
            &page(&state(json!({"Variable": "$.order.tier", "StringEquals": "gold"})), input),
            expected,
        );
    }
}

#[test]
fn a_long_key_is_shown_whole_beside_an_absent_key_of_similar_length() {
    let key = "consolidatedUnderwritingProfileResult";
    let rule = json!({"Variable": format!("$.{key}"), "StringEquals": "gold"});
    let output = page(&state(rule), json!({format!("{key}s"): "gold"}));
    assert_has(&output, &format!("has `{key}s`, but no `{key}`"));
}

#[test]
fn circumstances_of_the_whole_state_are_noted() {
    let rule = |next: &str, expected: bool| json!({"Variable": "$.a", "IsPresent": expected, "Next": next});
    let guarded = json!({"And": [{"Variable": "$.a", "IsPresent": true}, {"Variable": "$.a.b", "IsNull": true}]});
    let cases = [
        (json!({"Choices": [rule("A", true), rule("B", true)]}), "rule 2 would match too"),
        (
            json!({"Choices": [rule("A", false)], "Default": "A"}),
            "it is Default that was taken, not rule 1",
        ),
        (json!({"Choices": [rule("A", false)]}), "not as the States.NoChoiceMatched"),
        (
            json!({"Choices": [rule("A", true)], "Default": "B", "InputPath": "$.a"}),
            "InputPath has moved the root",
        ),
        (state(guarded), "the guard tests $.a, not the path that is compared"),
        (state(json!({"Variable": "$.a.n.m", "IsPresent": true})), "no recording of AWS confirms"),
    ];
    for (definition, expected) in cases {
        assert_has(&page(&definition, json!({"a": {"n": 1}})), expected);
    }
}

#[test]
fn the_traps_of_jsonata_are_explained() {
    let cases = [
        ("$states.input.Total != 5", "`!=` is false just as `=` is"),
        ("$states.input.Total > 5", r#"a similar path, $states.input.total, is "7""#),
        ("$states.input.Total > 5", "AWS fails on that"),
        ("$states.input.total", r#"gives the string "7", and AWS takes only true or false"#),
        ("$states.input.total > 5", "convert it with $number(...)"),
        ("$states.input.total = 7", "send 7 without quotes"),
        (
            "9 < $number($states.input.total)",
            "$number($states.input.total) is 7, which is less than 9",
        ),
        ("$states.input.total in [6, 7]", "differs from 7 only in its type"),
        ("$millis() > 0", "depends on the time"),
        ("$random() < 2", "depends on chance"),
    ];
    for (expression, expected) in cases {
        assert_has(&page(&condition(expression), json!({"total": "7"})), expected);
    }
}
