//! Diagnoses and near misses as data.

use std::collections::HashSet;

use serde_json::{Value, json};
use sfnwhy::analysis::diagnosis::{
    Coercion, Diagnoser, Diagnosis, NearMiss, PathHint, PatternHint, Producer, Remedy, Source,
    StringDifference, find_near_miss,
};
use sfnwhy::definition::Field;
use sfnwhy::eval::InProcess;
use sfnwhy::execution::{Mocks, RunConfig, run};
use sfnwhy::value::{PartialValue, ReferencePath, Root, keys};

use crate::support::{condition, environment, load, machine, state, trace};

/// Diagnoses `$.tier` after a Task that replaces its input. With `skip`, a Pass state is omitted.
fn diagnose_tier(input: Value) -> Diagnosis {
    let skip = json!({"Variable": "$.skip", "IsPresent": true, "Next": "Load"});
    let gold = json!({"Variable": "$.tier", "StringEquals": "gold", "Next": "Done"});
    let definition = machine(json!({
        "Start": {"Type": "Choice", "Choices": [skip], "Default": "Log"},
        "Log": {"Type": "Pass", "Next": "Load"},
        "Load": {"Type": "Task", "Resource": "work", "Next": "Route"},
        "Route": {"Type": "Choice", "Choices": [gold], "Default": "Done"},
        "Done": {"Type": "Succeed"},
    }));
    let project = load(&definition).unwrap();
    let machine = &project.machines[0];
    let mocks = json!({"Load": {"0": {"Return": {"stock": input["id"]}}}});
    let mocks = Mocks::parse(&mocks, None, machine).unwrap();
    let config = RunConfig::new(PartialValue::from(&input), mocks, environment(json!({})));
    let mut executor = InProcess::default();
    let timeline = run(machine, &config, &mut executor);
    let step = timeline.visits().next_back().unwrap();
    let read = ReferencePath::new(Root::Input, &keys("tier"));
    Diagnoser::new(machine, &timeline, Some(&config), &mut executor)
        .diagnose_rule_read(step, &read)
        .diagnosis
}

#[test]
fn executions_group_by_cause_regardless_of_values_and_step_indices() {
    let inputs = [
        json!({"id": 1, "tier": "silver"}),
        json!({"id": 2, "tier": "bronze", "skip": true}),
        json!({"id": 3}),
        json!({"id": 4, "skip": true}),
    ];
    let diagnoses = inputs.map(diagnose_tier);
    assert_eq!(diagnoses[0], diagnoses[1]);
    assert_eq!(diagnoses[2], diagnoses[3]);
    assert_eq!(HashSet::from(diagnoses).len(), 2);
}

#[test]
fn only_a_lost_value_is_an_upstream_fault_with_a_remedy() {
    let lost = diagnose_tier(json!({"id": 1, "tier": "gold"}));
    assert!(
        matches!(&lost.remedy, Some(Remedy::PreserveInField(Field::ResultPath, _))),
        "{lost:?}"
    );
    assert!(lost.is_upstream_fault());

    let absent = diagnose_tier(json!({"id": 1}));
    assert_eq!((&absent.source, &absent.remedy), (&Source::Absent(Producer::Result), &None));
    assert!(!absent.is_upstream_fault());
}

#[test]
fn near_misses_are_classified_in_both_languages() {
    let rule =
        |operator: &str, operand: Value| state(json!({"Variable": "$.tier", operator: operand}));
    let case = Some(NearMiss::String(StringDifference::Case));
    let likely_path = PathHint::LikelyPath(ReferencePath::new(Root::Input, &keys("Tier")));
    for (definition, input, expected) in [
        (rule("StringEquals", json!("gold")), json!({"tier": "Gold"}), case.clone()),
        (rule("StringEquals", json!("gold")), json!({"tier": "silver"}), None),
        (
            rule("StringEquals", json!("gold")),
            json!({"Tier": 1}),
            Some(NearMiss::Path(likely_path)),
        ),
        (rule("NumericEquals", json!(1)), json!({"tier": "1"}), Some(NearMiss::Type)),
        (rule("NumericLessThan", json!(1)), json!({"tier": 1}), Some(NearMiss::Boundary)),
        (
            rule("StringMatches", json!("g*")),
            json!({"tier": "Gold"}),
            Some(NearMiss::Pattern(PatternHint::Case)),
        ),
        (condition("'gold' = $states.input.tier"), json!({"tier": "Gold"}), case.clone()),
        (condition("$states.input.tier in ['gold']"), json!({"tier": "Gold"}), case),
        (
            condition("$count($states.input.tier) = 2"),
            json!({"tier": {}}),
            Some(NearMiss::Coercion(Coercion::CountOfNonArray)),
        ),
    ] {
        let actual = find_near_miss(&trace(&definition, environment(input.clone())), 0);
        assert_eq!(actual, expected, "{definition} on {input}");
    }
}
