//! The solver against exhaustive search on small random states, and the examples that it offers.

use expect_test::expect_file;
use serde_json::{Value, json};
use sfnwhy::analysis::{
    AnalysisDepth, Comparison, Defect, Reach, UnreachableReason, cover, diff_choices, find_defects,
    reach,
};
use sfnwhy::definition::{BranchId, Choice};
use sfnwhy::eval::{
    Bindings, Decision, Environment, ExpressionExecutor, ExpressionResult, InProcess, Outcome,
    Request, decide,
};
use sfnwhy::ids::RuleId;
use sfnwhy::value::{Limit, PartialValue, UnknownReason};

use crate::generate::{Generator, inputs};
use crate::support::{
    TestDirectory, assert_has, choice, condition, environment, seed_count, state,
};

/// The number of seeds that `tests/snapshots/seeds/solver.txt` covers.
const RECORDED_SEED_COUNT: u64 = 120;

/// Set `SFNWHY_SEEDS` to search for longer.
fn seeds() -> std::ops::Range<u64> {
    0..seed_count(RECORDED_SEED_COUNT).max(RECORDED_SEED_COUNT)
}

fn run(choice: &Choice, environment: &Environment) -> Decision {
    decide(choice, environment, &mut InProcess::default())
}

fn environments() -> Vec<Environment> {
    inputs().into_iter().map(environment).collect()
}

fn distance(left: &PartialValue, right: &PartialValue) -> usize {
    ["a", "b"].iter().filter(|key| left.member(key) != right.member(key)).count()
}

#[test]
fn no_rule_that_an_input_takes_is_called_dead_and_only_recorded_ones_stay_unknown() {
    let all = environments();
    let blank = environment(json!({}));
    let mut inconclusive_exits = String::new();
    let mut dead_rules = 0;
    let mut rules = 0;
    for seed in seeds() {
        let definition = Generator::new(seed, seed % 4 >= 2).state(seed % 2 == 1);
        let choice = choice(&definition);
        let chosen: Vec<BranchId> =
            all.iter().filter_map(|environment| run(&choice, environment).chosen()).collect();
        let defects =
            find_defects(&choice, &blank, AnalysisDepth::NotesToo, &mut InProcess::default());
        for exit in choice.exits() {
            let is_dead = defects
                .iter()
                .any(|defect| matches!(defect, Defect::Dead(dead, _) if *dead == exit));
            let found = reach(&choice, &blank, &[exit], &mut InProcess::default());
            assert!(!(is_dead && chosen.contains(&exit)), "{exit} of {definition} is called dead");
            assert_eq!(is_dead, matches!(found, Reach::Impossible(_)), "{exit} of {definition}");
            // A reachable JSONata exit may be inconclusive; the snapshot lists each such exit.
            assert!(
                seed % 2 == 1 || !chosen.contains(&exit) || matches!(found, Reach::Found(..)),
                "{exit} of {definition}"
            );
            rules += 1;
            dead_rules += usize::from(is_dead);
            if seed < RECORDED_SEED_COUNT && matches!(found, Reach::Unknown(_)) {
                let suffix = if chosen.contains(&exit) { " (reachable)" } else { "" };
                inconclusive_exits += &format!("seed {seed}: {exit}{suffix}\n");
            }
        }
    }
    assert!(dead_rules * 20 > rules, "{dead_rules} dead of {rules}");
    expect_file!["../snapshots/seeds/solver.txt"].assert_eq(&inconclusive_exits);
}

#[test]
fn no_input_is_nearer_than_the_smallest_change() {
    let all = environments();
    for seed in seeds() {
        let mut generator = Generator::new(seed, false);
        let definition = generator.state(seed % 2 == 1);
        let start = generator.pick(&all);
        let choice = choice(&definition);
        for exit in choice.exits() {
            let taking = all
                .iter()
                .filter(|environment| run(&choice, environment).outcome() == Outcome::Taken(exit));
            let nearest =
                taking.map(|environment| distance(&start.input, &environment.input)).min();
            match reach(&choice, &start, &[exit], &mut InProcess::default()) {
                Reach::Found(sfnwhy::analysis::Reached { example, .. }) => {
                    assert_eq!(run(&choice, &example.environment).outcome(), Outcome::Taken(exit));
                    assert!(
                        distance(&start.input, &example.environment.input) <= nearest.unwrap_or(2),
                        "{exit} of {definition} from {}: {example:?}",
                        start.input
                    );
                }
                other => assert_eq!(
                    nearest, None,
                    "{exit} of {definition} from {}: {other:?}",
                    start.input
                ),
            }
        }
    }
}

#[test]
fn versions_that_an_input_tells_apart_are_different() {
    let all = environments();
    let blank = environment(json!({}));
    let mut proved_same = 0;
    for seed in seeds() {
        let mut generator = Generator::new(seed, seed % 4 >= 2);
        let old = generator.state(seed % 2 == 1);
        let mut new = if seed % 5 == 0 { generator.state(seed % 2 == 0) } else { old.clone() };
        match new["Choices"].as_array_mut().unwrap() {
            rules if seed % 3 == 0 && rules.len() > 1 => drop(rules.pop()),
            rules => rules.reverse(),
        }
        let versions = [&old, &new].map(choice);
        let differs = |environment: &Environment| {
            run(&versions[0], environment).next(&versions[0])
                != run(&versions[1], environment).next(&versions[1])
        };
        match diff_choices(&versions[0], &versions[1], &blank, &mut InProcess::default()) {
            Comparison::Different(examples) => assert!(examples.iter().all(differs)),
            Comparison::Unknown(_) if seed % 4 == 3 || (seed % 4 == 2 && seed % 5 == 0) => {}
            verdict => {
                assert_eq!(
                    all.iter().find(|environment| differs(environment)).map(|found| &found.input),
                    None,
                    "{verdict:?} for {old} and {new}"
                );
                proved_same += usize::from(matches!(verdict, Comparison::Same));
            }
        }
    }
    assert!(proved_same > 10);
}

fn reached(definition: &Value, input: Value) -> Value {
    TestDirectory::with(&[]).json(&[
        "reach",
        &definition.to_string(),
        &input.to_string(),
        "--to",
        "Yes",
    ])
}

#[test]
fn examples_look_natural_and_keep_the_rest() {
    let on_v =
        |operator: &str, operand: Value| state(json!({"Variable": "$.v", operator: operand}));
    let cases = [
        (on_v("NumericGreaterThanEquals", json!(500)), json!(3), json!(500)),
        (on_v("NumericLessThan", json!(0.8)), json!("x"), json!(0)),
        (on_v("StringMatches", json!("log-*.gz")), json!(1), json!("log-example.gz")),
        (
            on_v("TimestampGreaterThan", json!("2026-03-02T09:00:00Z")),
            json!("2020-01-01T00:00:00Z"),
            json!("2026-03-02T09:00:01Z"),
        ),
        (on_v("NumericGreaterThanPath", json!("$.rest.n")), json!(null), json!(8)),
        (condition("$count($states.input.v) > 2"), json!([4]), json!([4, 4, 4])),
        (condition("'b' in $states.input.v"), json!(["a"]), json!(["a", "b"])),
        (condition("$number($states.input.v) >= 10"), json!("7"), json!("10")),
        (condition("$states.input.v > 0.2 and $states.input.v < 0.4"), json!(0), json!(0.3)),
    ];
    for (definition, from, to) in cases {
        assert_eq!(
            reached(&definition, json!({"v": from, "rest": {"n": 7}}))["input"],
            json!({"v": to, "rest": {"n": 7}}),
            "{definition}"
        );
    }
}

#[test]
fn examples_supply_what_the_branch_reads_from_anywhere() {
    let definition = state(json!({
        "Condition": "{% $limit = 3 and $states.context.Execution.Input.go %}",
        "Output": {"sum": "{% $states.input.a + $states.input.b + $states.input.c %}", "id": "{% $states.input.id %}"},
    }));
    let found = reached(&definition, json!({}));
    assert!(["a", "b", "c"].iter().all(|key| found["input"][key].is_number()), "{found}");
    assert_eq!(found["input"]["id"], "example");
    assert_eq!(
        (&found["variables"], &found["context"]),
        (&json!({"limit": 3}), &json!({"Execution": {"Input": {"go": true}}}))
    );
    let mut narrowed = state(json!({"Variable": "$[1].k", "BooleanEquals": true}));
    (narrowed["InputPath"], narrowed["OutputPath"]) = ("$.in".into(), "$[0].out".into());
    assert_eq!(
        reached(&narrowed, json!({}))["input"],
        json!({"in": [{"out": "example"}, {"k": true}]})
    );
}

#[test]
fn outside_the_covered_language_the_answer_is_unknown_with_the_reason() {
    let found = reached(&condition("$hash($states.input.v, 'MD5') = 'abc'"), json!({}));
    assert_eq!(found["status"], "unknown");
    assert_has(found["reason"].as_str().unwrap(), "$hash($states.input.v, 'MD5')");
}

#[test]
fn a_jsonata_rewrite_is_the_same_only_if_it_treats_odd_values_alike() {
    let compare = |old: Value, new: &str| {
        diff_choices(
            &choice(&state(old)),
            &choice(&condition(new)),
            &environment(json!({})),
            &mut InProcess::default(),
        )
    };
    assert!(matches!(
        compare(json!({"Variable": "$v", "IsPresent": true}), "$exists($v)"),
        Comparison::Same
    ));
    let Comparison::Different(examples) =
        compare(json!({"Variable": "$.v", "NumericGreaterThan": 1}), "$states.input.v > 1")
    else {
        panic!()
    };
    assert!(examples.iter().all(|example| !example.input.to_value()["v"].is_number()));
}

#[test]
fn cover_stands_on_each_side_of_each_boundary() {
    let rule = json!({
        "And": [{"Variable": "$.n", "NumericGreaterThan": 0.25}, {"Variable": "$.t", "TimestampLessThan": "2026-03-02T09:00:00Z"}],
    });
    let coverage = cover(&choice(&state(rule)), &environment(json!({})), &mut InProcess::default());
    let sides = [
        ("n", json!([0.24, 0.25, 0.26])),
        ("t", json!(["2026-03-02T08:59:59Z", "2026-03-02T09:00:00Z", "2026-03-02T09:00:01Z"])),
    ];
    for (key, value) in sides
        .iter()
        .flat_map(|(key, values)| values.as_array().unwrap().iter().map(move |value| (key, value)))
    {
        assert!(
            coverage
                .environments
                .iter()
                .any(|environment| environment.input.to_value()[key] == *value),
            "no case has {key} = {value}"
        );
    }
}

fn with_rules(rules: impl IntoIterator<Item = Value>) -> Value {
    let choices: Vec<Value> =
        rules.into_iter().map(|rule| state(rule)["Choices"][0].take()).collect();
    json!({"Type": "Choice", "Choices": choices, "Default": "No"})
}

#[test]
fn a_pattern_shadows_what_it_includes_even_among_too_many_to_combine() {
    let words =
        || (0..40).map(|number| format!("error {number}!")).chain(["fatal error 7!".to_owned()]);
    let matching =
        words().map(|word| json!({"Variable": "$.v", "StringMatches": format!("*{word}*")}));
    let containing = words()
        .map(|word| json!({"Condition": format!("{{% $contains($states.input.v, '{word}') %}}")}));
    let definitions = [
        with_rules(matching.chain([json!({"Variable": "$.v", "StringEquals": "error 9!"})])),
        with_rules(containing.chain([json!({"Condition": "{% $states.input.v = 'error 9!' %}"})])),
    ];
    for definition in definitions {
        let defects = find_defects(
            &choice(&definition),
            &environment(json!({})),
            AnalysisDepth::Warnings,
            &mut InProcess::default(),
        );
        let dead = defects.iter().filter_map(|defect| match defect {
            Defect::Dead(exit, UnreachableReason::Shadowed(by)) => Some((*exit, by.clone())),
            _ => None,
        });
        assert_eq!(
            dead.collect::<Vec<_>>(),
            [
                (BranchId::Rule(40.into()), vec![7.into()]),
                (BranchId::Rule(41.into()), vec![9.into()])
            ]
        );
    }
}

#[test]
fn expressions_that_never_end_share_one_allowance() {
    /// Uses up the time that the sandbox allows.
    struct Endless(usize);
    impl ExpressionExecutor for Endless {
        fn evaluate(&mut self, _: Bindings, _: Request) -> ExpressionResult {
            self.0 += 1;
            std::thread::sleep(sfnwhy::limits::EXPRESSION_TIME);
            ExpressionResult::Unknown(UnknownReason::Limit(Limit::Time))
        }
    }
    let rules =
        (0..5).map(|start| json!({"Condition": format!("{{% ($f := function($n) {{ $f($n) }}; $f({start})) %}}")}));
    let mut endless = Endless(0);
    let defects = find_defects(
        &choice(&with_rules(rules)),
        &environment(json!({})),
        AnalysisDepth::Warnings,
        &mut endless,
    );
    assert_eq!((defects.len(), endless.0), (0, 1));
}

#[test]
fn a_long_state_has_the_dead_rules_of_the_short_ones_that_it_is_made_of() {
    let dead_rules = |rules: &[Value]| -> Vec<usize> {
        let state = choice(&with_rules(rules.to_vec()));
        let defects = find_defects(
            &state,
            &environment(json!({})),
            AnalysisDepth::Warnings,
            &mut InProcess::default(),
        );
        defects
            .iter()
            .filter_map(
                |defect| if let Defect::Dead(exit, _) = defect { exit.rule() } else { None },
            )
            .map(RuleId::index)
            .collect()
    };
    let mut long = Vec::new();
    let mut expected = Vec::new();
    for seed in 0..160 {
        let keyed = |rule: &Value| {
            let mut test = rule.clone();
            test.as_object_mut().unwrap().remove("Next");
            json!({"And": [{"Variable": "$.key", "NumericEquals": seed}, test]})
        };
        let short: Vec<Value> = Generator::new(seed, false).state(false)["Choices"]
            .as_array()
            .unwrap()
            .iter()
            .map(keyed)
            .collect();
        expected.extend(dead_rules(&short).iter().map(|rule| long.len() + rule));
        long.extend(short);
    }
    assert!(long.len() > 300 && expected.len() > 30);
    assert_eq!(dead_rules(&long), expected);
}

#[test]
fn cover_takes_each_rule_and_boundary_of_a_long_state() {
    let below = |limit: i32| json!({"Variable": "$.n", "NumericLessThan": limit});
    let contradiction = json!({"And": [below(0), {"Not": below(0)}]});
    let choice =
        choice(&with_rules((1..=40).map(|rule| below(10 * rule)).chain([below(5), contradiction])));
    let coverage = cover(&choice, &environment(json!({})), &mut InProcess::default());
    assert_eq!(
        coverage.missed,
        [(BranchId::Rule(40.into()), None), (BranchId::Rule(41.into()), None)]
    );
    let numbers: Vec<Value> = coverage
        .environments
        .iter()
        .map(|environment| environment.input.to_value()["n"].take())
        .collect();
    assert!(
        (1..=40)
            .flat_map(|rule| 10 * rule - 1..=10 * rule + 1)
            .all(|number| numbers.contains(&json!(number)))
    );
}
