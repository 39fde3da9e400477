//! Acyclic machines with only four distinct inputs, on which `check` must also miss no failure.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Map, json};
use sfnwhy::analysis::AnalysisDepth;
use sfnwhy::eval::InProcess;
use sfnwhy::execution::{End, Mocks, RunConfig, run};
use sfnwhy::lint::LintOptions;
use sfnwhy::value::PartialValue;
use sfnwhy::workspace::findings::collect_findings;

use crate::support::{environment, load, machine, seed_count};

/// Starts from closed data but for `$.in`, whose two switches are all that a caller can vary.
fn generate_machine(random: &mut Rng) -> String {
    const COUNT: usize = 6;
    let mut states = Map::new();
    let switches = json!({"in": {"x.$": "$.x", "y.$": "$.y"}});
    states
        .insert("Start".to_owned(), json!({"Type": "Pass", "Parameters": switches, "Next": "S0"}));
    for index in 0..COUNT {
        let path = ["$.a", "$.b"][random.usize(..2)];
        let next = format!("S{}", index + 1);
        let far = format!("S{}", random.usize(index + 1..=COUNT));
        let fork = |variable: &str| {
            let rule = json!({"Variable": variable, "NumericEquals": 1, "Next": far});
            json!({"Type": "Choice", "Choices": [rule], "Default": next})
        };
        let state = match random.u8(..7) {
            0 | 1 => {
                json!({"Type": "Pass", "Result": random.u8(..2), "ResultPath": path, "Next": next})
            }
            2 => json!({"Type": "Pass", "Parameters": {"in.$": "$.in"}, "Next": next}),
            3 => fork(path),
            _ => fork(["$.in.x", "$.in.y"][random.usize(..2)]),
        };
        states.insert(format!("S{index}"), state);
    }
    states.insert(format!("S{COUNT}"), json!({"Type": "Succeed"}));
    machine(states.into())
}

#[test]
fn findings_agree_with_exhaustive_runs() {
    let blank = environment(json!({}));
    let lint_options = LintOptions { blank: &blank, depth: AnalysisDepth::Warnings, only: None };
    let mut faulty_count = 0;
    for seed in 0..seed_count(400) {
        let definition = generate_machine(&mut Rng::with_seed(seed));
        let project = load(&definition).unwrap();
        let machine = &project.machines[0];
        let mut failing = BTreeSet::new();
        let mut matched = BTreeSet::new();
        for (x, y) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let plan = RunConfig::new(
                PartialValue::from(&json!({"x": x, "y": y})),
                Mocks::default(),
                blank.clone(),
            );
            let timeline = run(machine, &plan, &mut InProcess::default());
            if let End::Failed(_, Some(step)) = timeline.end {
                failing.insert(timeline.steps[step].state.to_string());
            }
            let by_rule = timeline.steps.iter().filter(|step| {
                step.transition.and_then(|transition| transition.exit()?.rule()).is_some()
            });
            matched.extend(by_rule.map(|step| step.state.to_string()));
        }
        let mut reported = BTreeSet::new();
        for finding in
            collect_findings(&project.files, machine, &lint_options, &mut InProcess::default())
        {
            let state = finding.diagnostic.state.unwrap_or_default().to_string();
            match finding.diagnostic.code.name {
                "absent-path" | "unwritten-path" => _ = reported.insert(state),
                "dead-rule" => {
                    assert!(!matched.contains(&state), "{state} is alive in {definition}")
                }
                _ => {}
            }
        }
        // One cause is one finding, so not every state that fails is named.
        assert!(reported.is_subset(&failing), "{reported:?} in {definition}");
        assert_eq!(reported.is_empty(), failing.is_empty(), "{failing:?} in {definition}");
        faulty_count += usize::from(!failing.is_empty());
    }
    assert!(faulty_count > 50, "{faulty_count}");
}
