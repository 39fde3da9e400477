//! Damaged files must be refused or read, and never panic. `SFNWHY_SEEDS` searches for longer.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;
use sfnwhy::analysis::diagnosis::Diagnoser;
use sfnwhy::analysis::{AnalysisDepth, example};
use sfnwhy::definition::Machine;
use sfnwhy::definition::{Argument, Path, Pattern};
use sfnwhy::eval::{InProcess, Trace};
use sfnwhy::execution::{Mocks, Replay, RunConfig, Timeline, read_history, run};
use sfnwhy::explain::ExecutionExplainer;
use sfnwhy::explain::{Report, visit};
use sfnwhy::lint::LintOptions;
use sfnwhy::value::{PartialValue, Root};
use sfnwhy::workspace::Project;
use sfnwhy::workspace::findings::collect_findings;

use crate::support::{environment, load, samples};

const SPLINTERS: [&str; 44] = [
    "{",
    "}",
    "[",
    "]",
    "\"",
    "'",
    "\\",
    ",",
    ":",
    "\n",
    "\r",
    "\t",
    " ",
    "é",
    "😀",
    "$",
    "$$",
    ".",
    "..",
    "*",
    "?",
    "(",
    ")",
    "${",
    "${x}",
    "%{",
    "{%",
    "%}",
    "&a ",
    "*a",
    "<<: ",
    "!Sub ",
    "!Ref ",
    "- ",
    "|",
    "#",
    "//",
    "null",
    "-1",
    "1e999",
    "18446744073709551615",
    "\\u",
    "@",
    "States.",
];

fn rounds() -> u64 {
    std::env::var("SFNWHY_SEEDS").map_or(120, |count| count.parse().unwrap())
}

fn damaged(text: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..=3) {
        let mut spot = || {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            start..text.floor_char_boundary(start + random.usize(..3) * random.usize(..8))
        };
        let place = spot();
        let borrowed = spot();
        let filling = if random.bool() {
            SPLINTERS[random.usize(..SPLINTERS.len())].to_owned()
        } else {
            text[borrowed].to_owned()
        };
        text.replace_range(place, &filling);
    }
    text
}

/// Takes whatever loads through evaluation, wording and analysis. Tells whether it loaded.
fn exercise(definition: &str) -> bool {
    let Ok(project) = load(definition) else { return false };
    let blank = environment(json!({}));
    let lint_options = LintOptions { blank: &blank, depth: AnalysisDepth::NotesToo, only: None };
    for machine in &project.machines {
        collect_findings(&project.files, machine, &lint_options, &mut InProcess::default());
        let plan = RunConfig {
            max_steps: 200,
            ..RunConfig::new(PartialValue::default(), Mocks::default(), blank.clone())
        };
        narrate(&project, machine, &run(machine, &plan, &mut InProcess::default()));
    }
    for choice in project.states().filter_map(|found| found.state().choice().cloned()) {
        let mut environment = blank.clone();
        for root in Root::ALL {
            let trace =
                Trace::new(Arc::clone(&choice), environment.clone(), &mut InProcess::default());
            assert_eq!(Report::new(&trace).to_json(None).rules.len(), choice.rules.len());
            environment.supply(root, example(&choice, root));
        }
    }
    true
}

#[test]
fn damaged_definitions() {
    let embedded =
        samples().filter(|(name, _)| name.ends_with("guide.asl.json")).flat_map(|(_, machine)| {
            let indented = machine.replace(": 20", ": ${Low}").replace('\n', "\n        ");
            [
                json!({"definition": machine}).to_string(),
                format!(
                    "Resources:\n  M:\n    Type: AWS::StepFunctions::StateMachine\n    \
                     Properties:\n      DefinitionString: !Sub |\n        {indented}"
                ),
                format!(
                    "resource \"aws_sfn_state_machine\" \"m\" {{\n  definition = <<-EOF\n        \
                     {indented}\nEOF\n}}\n"
                ),
                format!(
                    "custom: {{low: 1}}\nstepFunctions:\n  stateMachines:\n    m:\n      \
                     definition:\n        {}",
                    indented.replace("${Low}", "'${self:custom.low}'")
                ),
            ]
        });
    let texts = samples()
        .filter(|(name, _)| name.contains(".asl.") || name.ends_with(".tf"))
        .map(|(_, text)| text)
        .chain(embedded);
    let mut random = Rng::with_seed(3);
    for text in texts {
        assert!(exercise(&text), "{text}");
        assert!((0..rounds() * 2).filter(|_| exercise(&damaged(&text, &mut random))).count() > 0);
    }
}

#[test]
fn damaged_paths_patterns_and_intrinsics() {
    let mut random = Rng::with_seed(4);
    let seeds = [
        "$.a['b c'][0].d",
        "$..a[?(@.b > 1)][0:2]['x','y']",
        r"States.Format('a\'{}', States.Array($.a, 1))",
        r"a*b\*\\*",
    ];
    let mut accepted = 0;
    for text in seeds
        .iter()
        .flat_map(|seed| (0..rounds() * 10).map(|_| damaged(seed, &mut random)).collect::<Vec<_>>())
    {
        let pattern = Pattern::new(&text);
        assert_eq!(pattern.check(&pattern.example()), Ok(()), "{text}");
        if let Ok(path) = Path::parse_reference(&text) {
            let rewritten = path.address.written(sfnwhy::value::Language::JsonPath);
            assert_eq!(
                Path::parse(&rewritten).map(|again| again.address),
                Ok(path.address),
                "{text}"
            );
        }
        let rule =
            json!({"Variable": "$", "IsPresent": true, "Assign": {"v.$": text}, "Next": "A"});
        accepted += usize::from(
            Argument::parse(&text).is_ok() && exercise(&json!({"Choices": [rule]}).to_string()),
        );
    }
    assert!(accepted > 100);
}

#[test]
fn damaged_histories() {
    let sample = |ending: &str| samples().find(|(name, _)| name.ends_with(ending)).unwrap().1;
    let project = load(&sample("export.asl.json")).unwrap();
    let original = sample("history.json");
    let mut random = Rng::with_seed(5);
    let mut lines = 0;
    for round in 0..rounds() * 10 {
        // Without its wrapper it is read as the text of a log.
        let text = damaged(&original[usize::from(round % 2 == 0)..], &mut random);
        let Ok(executions) = read_history("history", &text, &environment(json!({}))) else {
            continue;
        };
        for execution in &executions {
            narrate(&project, &project.machines[0], execution);
        }
        let replay =
            Replay::new(executions.into(), &project.machines[0], None, &mut InProcess::default());
        lines += (0..replay.visits.len())
            .map(|index| {
                visit::format_replayed_visit(&replay, index, true).len()
                    + visit::describe_agreement(&replay, index).len()
            })
            .sum::<usize>();
    }
    assert!(lines > 0);
}

/// Puts an execution into words.
fn narrate(project: &Project, machine: &Machine, timeline: &Timeline) {
    let mut executor = InProcess::default();
    let mut diagnoser = Diagnoser::new(machine, timeline, None, &mut executor);
    let explainer = ExecutionExplainer::new(machine, &project.files, timeline);
    explainer.describe_lead(&diagnoser.diagnose_execution());
    for step in timeline.visits().take(5) {
        let Some(choice) = machine.choice(&timeline.steps[step].state) else { continue };
        let Some(environment) = timeline.choice_environment(step) else { continue };
        let trace = Trace::new(Arc::clone(choice), environment, &mut InProcess::default());
        // The tracer reads the timeline, and must find the value that the evaluator read.

        for cause in explainer.explain_reads(step, &diagnoser.diagnose_choice(step, &trace)) {
            let traced = cause.origin.value.map(|value| value.to_value());
            let evaluated =
                trace.effective_environment.at(&cause.read).map(|value| value.to_value());
            assert_eq!(traced, evaluated, "{:?} at step {step:?}", cause.read);
        }
    }
}

#[test]
fn damaged_mocks() {
    let sample = |ending: &str| samples().find(|(name, _)| name.ends_with(ending)).unwrap().1;
    let project = load(&sample("loyalty.asl.json")).unwrap();
    let machine = &project.machines[0];
    let original = sample("mocks.json");
    let mut random = Rng::with_seed(9);
    let mut runs = 0;
    for _ in 0..rounds() * 10 {
        let Ok(document) = damaged(&original, &mut random).parse() else { continue };
        let Ok(mocks) = Mocks::parse(&document, None, machine) else { continue };
        let plan = RunConfig::new(PartialValue::default(), mocks, environment(json!({})));
        narrate(&project, machine, &run(machine, &plan, &mut InProcess::default()));
        runs += 1;
    }
    assert!(runs > 0);
}
