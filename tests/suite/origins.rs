//! Random data flows whose leaves name their own source.

use expect_test::expect_file;
use fastrand::Rng;
use serde_json::{Map, Value, json};
use sfnwhy::eval::InProcess;
use sfnwhy::execution::{Mocks, Origin, RunConfig, Timeline, Tracer, run};
use sfnwhy::value::{Accessor, Language, PartialValue, ReferencePath, Root, json_path};

use crate::support::{assert_has, environment, load, machine, seed_count, sfnwhy};

/// The number of seeds that `tests/snapshots/seeds/origins.txt` covers.
const RECORDED_SEED_COUNT: u64 = 600;

/// More calls than any Task of these machines gets.
const CALLS: usize = 8;

/// A tree in which each leaf is its source and its own path.
fn labelled(source: &str, path: &str, depth: usize) -> Value {
    if depth == 0 {
        return format!("{source} {path}").into();
    }
    let part = |step: &str| labelled(source, &format!("{path}{step}"), depth - 1);
    json!({"a": part(".a"), "b": part(".b"), "list": [part(".list[0]"), part(".list[1]")]})
}

/// Makes states, and a mock for each Task among them.
struct Maker {
    random: Rng,
    mocks: Map<String, Value>,
}

impl Maker {
    fn path(&mut self) -> &'static str {
        ["$", "$", "$.a", "$.b", "$.a.b", "$.c"][self.random.usize(..6)]
    }

    fn expression(&mut self) -> String {
        self.path().replacen('$', "$states.input", 1)
    }

    fn template(&mut self, name: &str) -> Value {
        json!({"a.$": self.path(), "b": {"a.$": self.path(), "b": format!("{name} literal")}})
    }

    fn task(&mut self, name: &str) -> Value {
        let mut calls = Map::new();
        for call in 0..CALLS {
            let result = labelled(&format!("{name}#{call}"), "$", 2);
            calls.insert(call.to_string(), json!({"Return": result}));
        }
        self.mocks.insert(name.to_owned(), calls.into());
        json!({"Type": "Task", "Resource": "work"})
    }

    fn graph(&mut self, name: &str) -> Value {
        let mut state = self.state(name, true);
        state["End"] = true.into();
        json!({"StartAt": name, "States": {name: state}})
    }

    fn state(&mut self, name: &str, is_inner: bool) -> Value {
        let inner = format!("{name}a");
        let mut state = match self.random.u8(..if is_inner { 5 } else { 10 }) {
            0 => json!({"Type": "Pass", "Parameters": self.template(name)}),
            1 => self.task(name),
            2 => {
                let mut task = self.task(name);
                task["ResultSelector"] = self.template(name);
                task
            }
            3 => {
                let members = format!("{{'a': {}, 'c': $kept}}", self.expression());
                jsonata_pass(&format!("$merge([$states.input, {members}])"))
            }
            4 => {
                let [tested, then, otherwise] = [(); 3].map(|()| self.expression());
                jsonata_pass(&format!("$exists({tested}) ? {then} : {otherwise}"))
            }
            5 => json!({"Type": "Pass", "Assign": {"kept.$": "$.a"}}),
            6 => {
                let branches = [self.graph(&inner), self.graph(&format!("{name}b"))];
                json!({"Type": "Parallel", "Branches": branches})
            }
            7 => json!({"Type": "Map", "ItemsPath": "$.list", "ItemProcessor": self.graph(&inner)}),
            8 => json!({
                "Type": "Map", "ItemsPath": "$.list", "ItemProcessor": self.graph(&inner),
                "ItemSelector": {"a.$": "$$.Map.Item.Value", "b.$": self.path()},
            }),
            _ => self.map_that_tells_its_items_apart(&inner),
        };
        for field in ["InputPath", "ResultPath", "OutputPath"] {
            if state.get("QueryLanguage").is_none() && self.random.u8(..3) == 0 {
                state[field] = self.path().into();
            }
        }
        state
    }

    fn map_that_tells_its_items_apart(&mut self, inner: &str) -> Value {
        let item = "$states.context.Map.Item";
        let conditions = [format!("{item}.Index = 1"), format!("$exists({item}.Value.a)")];
        let condition = &conditions[self.random.usize(..2)];
        let selector = format!("{{% {condition} ? {item}.Value : {} %}}", self.expression());
        json!({
            "Type": "Map", "QueryLanguage": "JSONata", "Items": "{% $states.input.list %}",
            "ItemSelector": selector, "ItemProcessor": self.graph(inner),
        })
    }

    /// Three random states, gone through twice.
    fn machine(&mut self) -> String {
        let first = json!({"kept.$": "$.b", "turn": 0});
        let mut states = json!({"Keep": {"Type": "Pass", "Assign": first, "Next": "S0"}});
        for index in 0..3 {
            let name = format!("S{index}");
            states[&name] = self.state(&name, false);
            states[&name]["Next"] = format!("S{}", index + 1).into();
        }
        let again =
            json!({"Variable": "$turn", "NumericEquals": 0, "Assign": {"turn": 1}, "Next": "S0"});
        states["S3"] = json!({"Type": "Choice", "Choices": [again], "Default": "Done"});
        states["Done"] = json!({"Type": "Succeed"});
        machine(states)
    }
}

fn jsonata_pass(output: &str) -> Value {
    json!({"Type": "Pass", "QueryLanguage": "JSONata", "Output": format!("{{% {output} %}}")})
}

fn leaves(value: &PartialValue, path: &[Accessor], found: &mut Vec<(Vec<Accessor>, String)>) {
    found.extend(value.as_str().map(|label| (path.to_vec(), label.to_owned())));
    for (step, child) in value.children() {
        leaves(child, &[path, &[step]].concat(), found);
    }
}

/// An origin as a leaf would name it.
fn label_of(origin: &Origin, timeline: &Timeline) -> String {
    let path = origin.from.as_ref().map(|from| json_path(&from.steps)).unwrap_or_default();
    match (origin.source_name(), origin.step.map(|step| &timeline.steps[step])) {
        ("result", Some(step)) => format!("{}#{} {path}", step.state, step.first_call),
        (kind, Some(step)) => format!("{} {kind}", step.state),
        (kind, None) => format!("{kind} {path}"),
    }
}

#[test]
fn every_leaf_is_traced_to_the_source_that_it_names() {
    let mut checked_in_lanes = 0;
    let mut inconclusive_seeds = String::new();
    for seed in 0..seed_count(RECORDED_SEED_COUNT).max(RECORDED_SEED_COUNT) {
        let mut computed_count = 0;
        let mut maker = Maker { random: Rng::with_seed(seed), mocks: Map::new() };
        let definition = maker.machine();
        let project = load(&definition).unwrap();
        let machine = &project.machines[0];
        let mocks = Mocks::parse(&maker.mocks.into(), None, machine).unwrap();
        let input = PartialValue::from(&labelled("input", "$", 3));
        let plan = RunConfig::new(input, mocks, environment(json!({})));
        let mut executor = InProcess::default();
        let timeline = run(machine, &plan, &mut executor);
        let mut tracer = Tracer::new(machine, &timeline, &mut executor);
        for (position, step) in timeline.steps.iter().enumerate() {
            let mut found = Vec::new();
            leaves(&step.input.data().unwrap(), &[], &mut found);
            maker.random.shuffle(&mut found);
            for (path, label) in found.into_iter().take(10) {
                let origin =
                    tracer.trace_origin(position.into(), &ReferencePath::new(Root::Input, &path));
                let place = format!("{} at step {position} of {definition}", json_path(&path));
                // JSONata gathers a name from all the items of a list, which is no mere move.
                if origin.source_name() == "computed" {
                    let state = machine.state(&timeline.steps[origin.step.unwrap()].state).unwrap();
                    assert_eq!(state.flow.language, Language::Jsonata, "{place}");
                    computed_count += 1;
                    continue;
                }
                assert_eq!(label_of(&origin, &timeline), label, "{place}");
                checked_in_lanes += usize::from(step.lane.parent.is_some());
            }
        }
        if seed < RECORDED_SEED_COUNT && computed_count > 0 {
            inconclusive_seeds += &format!("seed {seed}: {computed_count} computed\n");
        }
    }
    assert!(checked_in_lanes > 1000, "{checked_in_lanes}");
    expect_file!["../snapshots/seeds/origins.txt"].assert_eq(&inconclusive_seeds);
}

#[test]
fn a_path_that_is_off_at_both_ends_gets_the_whole_path_as_help() {
    let rule = json!({"Variable": "$.mailItem.weight", "IsPresent": true, "Next": "Done"});
    let definition = machine(json!({
        "Wrap": {"Type": "Pass", "Parameters": {"mail_item.$": "$"}, "Next": "Weighed?"},
        "Weighed?": {"Type": "Choice", "Choices": [rule], "Default": "Done"},
        "Done": {"Type": "Succeed"},
    }));
    let run = sfnwhy(&["run", &definition, r#"{"scale": {"weightGrams": 80}}"#]);
    assert_has(&run.out, "a similar path, $.mail_item.scale.weightGrams, is 80");
}

/// What `run` says of a Choice with this rule, after the states `before` it.
fn explanation(before: Value, mut rule: Value, input: Value, mocks: Value) -> String {
    let language = if rule.get("Condition").is_some() { "JSONata" } else { "JSONPath" };
    rule["Next"] = "Done".into();
    let mut states = before;
    states["Pick"] = json!({"Type": "Choice", "Choices": [rule], "Default": "Done"});
    states["Done"] = json!({"Type": "Succeed"});
    let mut definition: Value = machine(states).parse().unwrap();
    definition["QueryLanguage"] = language.into();
    let [definition, input, mocks] = [definition, input, mocks].map(|value| value.to_string());
    sfnwhy(&["run", &definition, &input, "--mocks", &mocks]).out
}

fn is_ready(path: &str) -> Value {
    json!({"Variable": path, "StringEquals": "READY"})
}

#[test]
fn a_newer_result_that_no_rule_reads_is_named() {
    let ask = |place: Value| json!({"Ask": {"Type": "Task", "Resource": "ask", "ResultPath": place, "Next": "Pick"}});
    let answer = |status: &str| json!({"Ask": {"Return": {"status": status}}});
    let said =
        |place, input, status| explanation(ask(place), is_ready("$.status"), input, answer(status));

    let discarded = said(Value::Null, json!({}), "READY");
    assert_has(&discarded, "has \"READY\" at $.status, but its ResultPath is null");
    assert!(!discarded.contains("if it may be absent"), "{discarded}");
    let stale = json!({"status": "NEW"});
    assert_has(
        &said(json!("$.asked"), stale.clone(), "READY"),
        "went to $.asked, which no rule reads",
    );
    assert!(!said(json!("$.asked"), stale, "BUSY").contains("later result"));
}

#[test]
fn a_result_is_called_unread_only_of_a_choice_whose_paths_were_all_followed() {
    let said = |rule: Value| {
        let unwrap = json!({"Type": "Pass", "InputPath": "$.request", "Next": "Ask"});
        let ask = json!({"Type": "Task", "Resource": "ask", "ResultPath": "$.got", "Next": "Pick"});
        let input = json!({"request": {"status": "NEW"}});
        let mocks = json!({"Ask": {"Return": {"status": "READY"}}});
        explanation(json!({"Unwrap": unwrap, "Ask": ask}), rule, input, mocks)
    };
    assert_has(&said(is_ready("$.status")), "went to $.got, which no rule reads here");

    let has = |path: String| json!({"Variable": path, "IsPresent": true});
    let mut tests = vec![is_ready("$.status")];
    tests.extend((0..60).map(|key| has(format!("$.key{key}"))));
    tests.push(has("$.got".to_owned()));
    let wide = said(json!({"And": tests}));
    assert_has(&wide, "$.status comes from the execution's input");
    assert!(!wide.contains("no rule reads"), "{wide}");
}

#[test]
fn an_unread_result_is_looked_for_in_the_branch_that_the_path_leads_to() {
    let branch = |name: &str| {
        let task = json!({"Type": "Task", "Resource": "ask", "ResultPath": "$.got", "End": true});
        json!({"StartAt": name, "States": {name: task}})
    };
    let branches = [branch("Left"), branch("Right")];
    let both = json!({"Both": {"Type": "Parallel", "Branches": branches, "Next": "Pick"}});
    let ready = json!({"Return": {"status": "READY"}});
    let mocks = json!({"Left": ready, "Right": ready});
    for (path, task) in [("$[0].status", "Left"), ("$[1].status", "Right")] {
        let said = explanation(both.clone(), is_ready(path), json!({}), mocks.clone());
        assert_has(
            &said,
            &format!("result of {task} has \"READY\" at $.status, but went to $.got"),
        );
    }
}

#[test]
fn a_fixed_value_that_overwrote_the_callers_is_named() {
    let pass = json!({"Type": "Pass", "Result": "NEW", "ResultPath": "$.status", "Next": "Pick"});
    let said = explanation(
        json!({"Set": pass}),
        is_ready("$.status"),
        json!({"status": "READY"}),
        json!({}),
    );
    assert_has(&said, "That overwrote \"READY\", from the execution's input.");
}

#[test]
fn a_number_that_a_state_made_text_is_mended_at_that_state() {
    let rule = json!({"Variable": "$.N", "NumericEquals": 4});
    let rows = [
        (json!({"Type": "Pass", "Result": {"N": "4"}}), "write 4 without quotes"),
        (
            json!({"Type": "Pass", "Parameters": {"N.$": "States.Format('{}', 4)"}}),
            "always gives text",
        ),
        (json!({"Type": "Task", "Resource": "get"}), "DynamoDB gives each number as text"),
    ];
    for (mut state, advice) in rows {
        let mocks = if state["Type"] == "Task" {
            json!({"Make": {"Return": {"N": "4"}}})
        } else {
            json!({})
        };
        state["Next"] = "Pick".into();
        let said = explanation(json!({"Make": state}), rule.clone(), json!({}), mocks);
        assert_has(&said, advice);
        assert!(!said.contains("send 4"), "{said}");
    }
    let make = json!({"Make": {"Type": "Pass", "Result": {"N": "4"}, "Next": "Pick"}});
    let as_text = json!({"Not": {"Variable": "$.N", "StringEquals": "4"}});
    assert!(!explanation(make, as_text, json!({}), json!({})).contains("help"));
}

#[test]
fn a_variable_that_does_not_get_here_names_the_state_that_assigns_it() {
    let rule = json!({"Condition": "{% $found %}"});
    let inner = json!({"Type": "Pass", "Assign": {"found": true}, "End": true});
    let branch = json!({"StartAt": "Find", "States": {"Find": inner}});
    let parallel = json!({"Both": {"Type": "Parallel", "Branches": [branch], "Next": "Pick"}});
    assert_has(
        &explanation(parallel, rule.clone(), json!({}), json!({})),
        "Find did, but inside Both",
    );

    let task = json!({"Find": {
        "Type": "Task", "Resource": "find", "Assign": {"found": true}, "Next": "Pick",
        "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Pick"}],
    }});
    let mocks = json!({"Find": {"Throw": {"Error": "Gone"}}});
    assert_has(&explanation(task, rule, json!({}), mocks), "Find does so only when it succeeds");
}

#[test]
fn text_that_was_meant_to_be_worked_out_is_named() {
    let input = json!({"status": "READY"});
    let result = json!({"Copy": {"Type": "Pass", "Result": {"now.$": "$.status"}, "Next": "Pick"}});
    let said = explanation(result, is_ready("$.now"), input.clone(), json!({}));
    assert_has(&said, "use Parameters in place of Result");

    let output =
        json!({"Copy": {"Type": "Pass", "Output": "$states.input.status", "Next": "Pick"}});
    let said = explanation(
        output,
        json!({"Condition": "{% $states.input = 'READY' %}"}),
        input,
        json!({}),
    );
    assert_has(&said, "write \"{% $states.input.status %}\"");
}

#[test]
fn json_in_a_caught_cause_keeps_its_help() {
    let catcher = json!({"ErrorEquals": ["States.ALL"], "ResultPath": "$.error", "Next": "Pick"});
    let task = json!({"Try": {"Type": "Task", "Resource": "try", "Catch": [catcher], "End": true}});
    let mocks = json!({"Try": {"Throw": {"Error": "Busy", "Cause": r#"{"status": "READY"}"#}}});
    let said = explanation(task, is_ready("$.error.Cause.status"), json!({}), mocks);
    assert_has(&said, "States.StringToJson");
}
