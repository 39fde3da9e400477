//! `route`.

use serde_json::json;
use sfnwhy::eval::{ConditionCache, InProcess, decide};
use sfnwhy::value::Projection;

use crate::generate::{Generator, inputs};
use crate::support::{TestDirectory, assert_has, choice, condition, environment, state};

#[test]
fn parsing_less_and_remembering_answers_changes_no_decision() {
    let odd = [
        r#"{"a": {"x": 1}, "a": {"y": 2}}"#,
        r#"{"\u0061": 1, "z": {"a": 2}}"#,
        "[{\"a\": 1}]",
        "null",
        "7",
        r#"{"z": {"a": {"x": 1}, "b": 2}}"#,
    ];
    let lines: Vec<String> = inputs()
        .iter()
        .step_by(3)
        .map(|input| input.to_string())
        .chain(odd.map(String::from))
        .collect();
    let by_hand = [
        condition("$states.input.a.x[%.%.b = 1] = 1"),
        condition("$states.input.a@$v.b = 1"),
        condition("$count($keys($states.input)) = 2"),
        condition("$states.*.a = 1"),
        state(json!({"Condition": true, "Output": "{% $states.input.b.x + 1 %}"})),
        json!({
            "InputPath": "$.z",
            "OutputPath": "$.b",
            "Choices": [{"Variable": "$.a.x", "IsPresent": true, "Next": "X"}],
        }),
        json!({
            "InputPath": "$.a[*]",
            "Choices": [{"Variable": "$[0]", "IsNumeric": true, "Assign": {"v.$": "$[1]"}, "Next": "X"}],
        }),
        state(
            json!({"Or": (0..40).map(|key| json!({"Variable": format!("$.{}", char::from(b'z' - key % 26)), "IsPresent": true})).collect::<Vec<_>>()}),
        ),
    ];
    for definition in
        (0..100).map(|seed| Generator::new(seed, true).state(seed % 2 == 1)).chain(by_hand)
    {
        let choice = choice(&definition);
        let projection = Projection::from_reads(choice.reads());
        let mut memo = ConditionCache::default();
        let mut reused = environment(json!({}));
        for line in &lines {
            projection.parse_into(line, &mut reused.input).unwrap();
            assert_eq!(reused.input.size(), projection.parse(line).unwrap().size());
            let executor = &mut InProcess::default();
            let quick = memo.decide(&choice, &reused, executor);
            let plain = decide(&choice, &environment(line.parse().unwrap()), executor);
            let [projected, whole] = [quick, plain].map(|own| (own.outcome(), own.rule(&choice)));
            assert_eq!(projected, whole, "{line} in {definition}");
        }
    }
}

#[test]
fn a_cached_answer_serves_only_numbers_on_the_same_side_of_each_threshold() {
    let numbers = ["0", "-0.0", "1", "2", "2.0", "2.5", "3", "7", "8", "-4", "9007199254740993"];
    for expression in [
        "N > 2 and N <= 7",
        "2 = N or N >= 7.5",
        "$exists(N) and $not(N < 0 or N != 2)",
        "N > 0 and N % 2 = 0",
        "N > 2 or N[0] = 1",
        "$not(N)",
        "N and true",
        "N in [1, 3]",
        "N > 2 and N < 'text'",
    ] {
        let choice = choice(&condition(&expression.replace('N', "$states.input.n")));
        let mut cache = ConditionCache::default();
        for number in numbers.iter().chain(numbers.iter().rev()) {
            let environment = environment(format!("{{\"n\": {number}}}").parse().unwrap());
            let executor = &mut InProcess::default();
            let actual = cache.decide(&choice, &environment, executor).outcome();
            let expected = decide(&choice, &environment, executor).outcome();
            assert_eq!(actual, expected, "{expression} with {number}");
        }
    }
}

fn is_even() -> String {
    condition("$states.input.n % 2 = 0").to_string()
}

#[test]
fn lines_come_out_in_order_across_many_chunks() {
    let lines: String = (0..30_000)
        .map(|n| format!("{{\"n\": {}, \"padding\": \"{:n$}\"}}\r\n", n / 7, "", n = n % 90))
        .collect();
    let expected: String =
        (0..30_000).map(|n| if n / 7 % 2 == 0 { "Yes\n" } else { "No\n" }).collect();
    let run = TestDirectory::with(&[]).pipe(lines.trim_end(), &["route", &is_even(), "-"]);
    assert!(run.code == 0 && run.out == expected, "{}", run.err);
}

#[test]
fn a_bad_line_is_reported_and_counted_and_the_rest_go_on() {
    let directory = TestDirectory::with(&[]);
    directory.write(
        "in.jsonl",
        b"\xef\xbb\xbf{\"n\": 2}\n\n{\"n\": \n{\"n\": \"x\"}\n{\"z\": \"\xff\"}\n{\"n\": 4}",
    );
    let run = directory.run(&["route", &is_even(), "in.jsonl"]);
    assert_eq!(run.out, "Yes\n(unreadable)\n(States.QueryEvaluationError)\n(unreadable)\nYes\n");
    assert_has(&run.err, "line 3: not valid JSON");
    assert_has(&run.err, "line 5: not valid UTF-8");
    let summary = directory.json(&["route", &is_even(), "in.jsonl", "--summary"]);
    let counts =
        json!([summary["inputs"], summary["next"], summary["failures"], summary["unreadable"]]);
    assert_eq!(counts, json!([5, {"Yes": 2}, {"States.QueryEvaluationError": 1}, 2]));
}

#[test]
fn an_endless_line_is_refused() {
    let run = TestDirectory::with(&[]).pipe(&"x".repeat(17 << 20), &["route", &is_even(), "-"]);
    assert_has(&run.err, "a line is over the limit of 16 MiB");
    assert_eq!(run.code, 2);
}
