//! A random machine under test, and the concrete runs that can refute claims about it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sfnwhy::eval::InProcess;
use sfnwhy::execution::run;
use sfnwhy::explain::run_json::{EndJson, StepJson};
use sfnwhy::workspace::Project;
use sfnwhy::workspace::cases::Case;

use super::corpus::build_corpus;
use super::generator::{Generator, SCOPE_SEPARATOR};
use crate::support::{environment, load, sfnwhy_json};

const RUNS_PER_MACHINE: usize = 60;

/// A rule, a Default or a catcher.
#[derive(Clone)]
pub(super) struct Branch {
    pub state: String,
    /// `rule 1`, `default` or `catcher 1`.
    pub label: String,
    pub next: String,
}

/// A run that succeeded or failed.
pub(super) struct Execution {
    /// `input` and `mocks`.
    pub scenario: Value,
    /// As in `run --json`.
    pub steps: Vec<Value>,
}

pub(super) struct Subject {
    generator: Generator,
    pub definition: String,
    /// The states of every scope, by name.
    pub states: BTreeMap<String, Value>,
    project: Project,
}

impl Subject {
    /// The lowest seeds select the machines of the corpus.
    pub(super) fn new(seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        let machine = build_corpus()
            .into_iter()
            .nth(seed as usize)
            .unwrap_or_else(|| generator.generate_machine());
        Self::from_machine(&machine, generator)
    }

    pub(super) fn from_machine(machine: &Value, generator: Generator) -> Self {
        let mut states = BTreeMap::new();
        let mut scopes = vec![machine];
        while let Some(scope) = scopes.pop() {
            for (name, state) in scope["States"].as_object().unwrap() {
                scopes.extend(state.get("ItemProcessor"));
                scopes.extend(state["Branches"].as_array().into_iter().flatten());
                states.insert(name.clone(), state.clone());
            }
        }
        let definition = machine.to_string();
        Self { generator, project: load(&definition).unwrap(), definition, states }
    }

    pub(super) fn list_branches(&self) -> Vec<Branch> {
        let mut branches = Vec::new();
        for (name, state) in &self.states {
            let mut add_branch = |label: String, next: &Value| {
                branches.push(Branch {
                    state: name.clone(),
                    label,
                    next: next.as_str().unwrap().to_owned(),
                });
            };
            for (field, noun) in [("Choices", "rule"), ("Catch", "catcher")] {
                for (exit, number) in state[field].as_array().into_iter().flatten().zip(1..) {
                    add_branch(format!("{noun} {number}"), &exit["Next"]);
                }
            }
            if let Some(next) = state.get("Default") {
                add_branch("default".to_owned(), next);
            }
        }
        branches
    }

    /// The branch that a finding's `state` and `rule` name; a `rule` of null is the Default.
    pub(super) fn find_branch(&self, finding: &Value) -> Branch {
        let label =
            finding["rule"].as_u64().map_or("default".to_owned(), |rule| format!("rule {rule}"));
        let mut branches = self.list_branches().into_iter();
        branches.find(|branch| finding["state"] == branch.state && branch.label == label).unwrap()
    }

    /// Returns the JSON answer of `reach --from-start` for `branch`.
    pub(super) fn reach_branch(&self, branch: &Branch) -> Value {
        let (state, target) = (&branch.state, branch.label.trim_start_matches("rule "));
        sfnwhy_json(&["reach", &self.definition, "--from-start", "--state", state, "--to", target])
    }

    /// Runs the `input`, `mocks` and `context` of `example`. `None` if the run is undecided.
    ///
    /// This is the oracle's only use of the library: a process for each run would be too slow.
    pub(super) fn run_example(&self, example: &Value) -> Option<Execution> {
        let scenario = json!({"input": example["input"], "mocks": example["mocks"]});
        let mut case = scenario.clone();
        case["context"] = example["context"].clone();
        case["expect"] = json!({});
        let case: Case = serde_json::from_value(case).unwrap();
        let machine = &self.project.machines[0];
        let plan = case.create_run_config(machine, &environment(json!({}))).unwrap();
        let timeline = run(machine, &plan, &mut InProcess::default());
        let steps = timeline.steps.iter().map(|step| json!(StepJson::new(step))).collect();
        (json!(EndJson::new(&timeline))["status"] != "undecided")
            .then_some(Execution { scenario, steps })
    }

    pub(super) fn sample_executions(&mut self) -> Vec<Execution> {
        let run_scenario = |_| {
            let scenario = self.generator.generate_scenario(&self.states);
            self.run_example(&scenario)
        };
        (0..RUNS_PER_MACHINE).filter_map(run_scenario).collect()
    }
}

impl Branch {
    pub(super) fn is_taken_by(&self, step: &Value) -> bool {
        step["state"] == self.state && step["next"] == self.next
    }
}

impl Execution {
    pub(super) fn takes_branch(&self, branch: &Branch) -> bool {
        self.steps.iter().any(|step| branch.is_taken_by(step))
    }

    /// For each step, the steps from the start up to and including it, without those of other
    /// Parallel branches and Map iterations.
    pub(super) fn list_routes(&self) -> Vec<Vec<&Value>> {
        let mut route: Vec<&Value> = Vec::new();
        let mut routes = Vec::new();
        for step in &self.steps {
            if let Some(last) = route.last()
                && is_nested(last)
                && (last["lane"] != step["lane"] || last["next"] != step["state"])
            {
                route.retain(|earlier| !is_nested(earlier));
            }
            route.push(step);
            routes.push(route.clone());
        }
        routes
    }
}

pub(super) fn is_nested(step: &Value) -> bool {
    step["state"].as_str().unwrap().contains(SCOPE_SEPARATOR)
}

/// The value of a member path, such as `$.a[0]`, `$states.input.a` or `$v.a`, on entry to the last
/// step of `route`.
pub(super) fn resolve_path<'a>(route: &[&'a Value], path: &str) -> Option<&'a Value> {
    let (step, earlier) = route.split_last()?;
    let (root, members) = match path.strip_prefix("$v") {
        Some(members) => {
            (earlier.iter().rev().find_map(|step| step["assigned"].get("v"))?, members)
        }
        None => (&step["input"], path.strip_prefix("$states.input").or(path.strip_prefix('$'))?),
    };
    root.pointer(&members.replace(['.', '['], "/").replace(']', ""))
}
