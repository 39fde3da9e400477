//! `run --history`: what is replayed from a recording, and how the rerun compares with it.

use serde_json::{Value, json};

use crate::support::{TestDirectory, machine};

/// Builds a history in which each event follows the previous one, unless it is linked elsewhere.
struct History {
    events: Vec<Value>,
    previous_id: usize,
    millis: u64,
}

impl History {
    fn new(input: Value) -> Self {
        let history = Self { events: Vec::new(), previous_id: 0, millis: 1_800_000_000_000 };
        history.add_event("ExecutionStarted", json!({"input": input.to_string()})).link_to(0)
    }

    fn add_event(mut self, kind: &str, details: Value) -> Self {
        self.millis += 5;
        self.events.push(json!({
            "id": self.events.len() + 1, "previousEventId": self.previous_id, "type": kind,
            "timestamp": self.millis, "details": details,
        }));
        self.previous_id = self.events.len();
        self
    }

    fn link_to(self, previous_id: usize) -> Self {
        Self { previous_id, ..self }
    }

    fn skip_seconds(self, seconds: u64) -> Self {
        Self { millis: self.millis + seconds * 1_000, ..self }
    }

    fn enter_state(self, kind: &str, name: &str, input: &Value) -> Self {
        self.add_event(
            &format!("{kind}StateEntered"),
            json!({"name": name, "input": input.to_string()}),
        )
    }

    fn exit_state(self, kind: &str, name: &str, output: &Value) -> Self {
        self.add_event(
            &format!("{kind}StateExited"),
            json!({"name": name, "output": output.to_string()}),
        )
    }

    fn pass_state(self, kind: &str, name: &str, data: &Value) -> Self {
        self.enter_state(kind, name, data).exit_state(kind, name, data)
    }

    fn schedule_call(self, arguments: &Value) -> Self {
        self.add_event("ActivityScheduled", json!({"input": arguments.to_string()}))
    }

    fn complete_task(self, name: &str, result: &Value) -> Self {
        let details = json!({"output": result.to_string()});
        self.add_event("ActivitySucceeded", details).exit_state("Task", name, result)
    }

    fn run_task(self, name: &str, input: &Value, result: &Value) -> Self {
        self.enter_state("Task", name, input).schedule_call(input).complete_task(name, result)
    }

    fn fail_call(self, error: &str) -> Self {
        self.add_event("ActivityFailed", json!({"error": error}))
    }

    fn succeed(self) -> Self {
        self.add_event("ExecutionSucceeded", json!({}))
    }

    fn rerun(&self, states: &Value) -> Value {
        self.rerun_with_mocks(states, json!({}))
    }

    fn rerun_with_mocks(&self, states: &Value, mocks: Value) -> Value {
        let directory = TestDirectory::with(&[("history.json", &json!(self.events).to_string())]);
        let (definition, mocks) = (machine(states.clone()), mocks.to_string());
        directory.json(&["run", &definition, "--history", "history.json", "--mocks", &mocks])
    }

    /// Reruns two copies of the history as one batch, and returns the report and the exit code.
    fn rerun_batch(&self, states: &Value) -> (Value, i32) {
        let text = json!(self.events).to_string();
        let directory = TestDirectory::with(&[("runs/a.json", &text), ("runs/b.json", &text)]);
        let run = directory.run(&["run", &machine(states.clone()), "--history", "runs", "--json"]);
        (serde_json::from_str(&run.out).unwrap(), run.code)
    }
}

/// A Task with `fields`, which ends its graph unless they have a `Next`.
fn make_task(mut fields: Value) -> Value {
    fields["Type"] = "Task".into();
    fields["Resource"] = "arn:aws:states:eu-west-1:123456789012:activity:work".into();
    if fields.get("Next").is_none() {
        fields["End"] = true.into();
    }
    fields
}

fn make_graph(name: &str, state: Value) -> Value {
    json!({"StartAt": name, "States": {name: state}})
}

#[track_caller]
fn assert_status(rerun: &Value, expected: &str) {
    assert_eq!(rerun["comparison"]["status"], expected, "{rerun:#}");
}

#[test]
fn a_result_is_reused_only_for_the_same_arguments() {
    let input = json!({"from": "Oslo", "to": "Bergen"});
    let history = History::new(input.clone())
        .enter_state("Task", "Forecast", &input)
        .schedule_call(&json!({"city": "Oslo", "requested": "2027-01-15T08:00:00.012Z"}))
        .complete_task("Forecast", &json!("dry"))
        .succeed();
    let rerun = |path: &str| {
        let parameters = json!({"city.$": path, "requested.$": "$$.State.EnteredTime"});
        history.rerun(&json!({"Forecast": make_task(json!({"Parameters": parameters}))}))
    };
    assert_status(&rerun("$.from"), "same");
    assert_eq!(rerun("$.from")["output"], "dry");
    assert_status(&rerun("$.to"), "unknown");
    assert_eq!(rerun("$.to")["output"], "<unknown>");
}

#[test]
fn a_result_follows_its_arguments_to_another_index() {
    let items = json!(["ash", "elm"]);
    let mut history = History::new(items.clone())
        .enter_state("Map", "Each", &items)
        .add_event("MapStateStarted", json!({"length": 2}));
    for (index, item) in ["ash", "elm"].into_iter().enumerate() {
        history = history
            .add_event("MapIterationStarted", json!({"name": "Each", "index": index}))
            .run_task("Shout", &json!(item), &json!(item.to_uppercase()));
    }
    let history = history.exit_state("Map", "Each", &json!(["ASH", "ELM"])).succeed();
    let processor = make_graph("Shout", make_task(json!({})));
    let rerun = history.rerun(&json!({
        "Each": {"Type": "Map", "ItemsPath": "$[1:]", "ItemProcessor": processor, "End": true},
    }));
    assert_eq!(rerun["output"], json!(["ELM"]));
    assert_eq!(
        rerun["comparison"],
        json!({"status": "changed", "state": "Each", "old": "Shout", "new": null})
    );
}

#[test]
fn only_a_numbered_mock_replaces_a_recorded_call() {
    let history = History::new(json!(0)).run_task("Count", &json!(0), &json!(1)).succeed();
    let states = json!({"Count": make_task(json!({}))});
    let rerun = |mock: Value| history.rerun_with_mocks(&states, json!({"Count": mock}));
    assert_eq!(rerun(json!({"Return": 9}))["output"], 1);
    assert_eq!(rerun(json!({"1": {"Return": 9}}))["output"], 1);
    assert_eq!(rerun(json!({"0": {"Return": 9}}))["output"], 9);
}

#[test]
fn a_mock_supplies_the_retry_that_the_recording_lacks() {
    let history = History::new(json!(0))
        .enter_state("Task", "Count", &json!(0))
        .schedule_call(&json!(0))
        .fail_call("Busy")
        .add_event("ExecutionFailed", json!({"error": "Busy"}));
    let states = json!({"Count": make_task(json!({"Retry": [{"ErrorEquals": ["Busy"]}]}))});
    assert_status(&history.rerun(&states), "unknown");
    let rerun = history.rerun_with_mocks(&states, json!({"Count": {"Return": 9}}));
    assert_eq!(rerun["output"], 9);
    assert_eq!(
        rerun["comparison"],
        json!({"status": "changed", "state": "Count", "old": "Busy", "new": null})
    );
}

#[test]
fn a_retry_with_jitter_waits_for_its_recorded_interval() {
    let history = History::new(json!(0))
        .enter_state("Task", "Count", &json!(0))
        .schedule_call(&json!(0))
        .fail_call("Busy")
        .skip_seconds(7)
        .schedule_call(&json!(0))
        .complete_task("Count", &json!(1))
        .succeed();
    let rerun = |strategy: &str| {
        let retrier =
            json!({"ErrorEquals": ["Busy"], "IntervalSeconds": 60, "JitterStrategy": strategy});
        history.rerun(&json!({
            "Count": make_task(json!({"Retry": [retrier], "Next": "Stamp"})),
            "Stamp": {"Type": "Pass", "Parameters": {"at.$": "$$.State.EnteredTime"}, "End": true},
        }))
    };
    assert_eq!(rerun("FULL")["output"]["at"], "2027-01-15T08:00:07.030Z");
    assert_eq!(rerun("NONE")["output"]["at"], "2027-01-15T08:01:00.025Z");
}

#[test]
fn random_values_and_random_conditions_are_replayed() {
    let drawn = json!({"ticket": 123_456});
    let history = History::new(json!({}))
        .enter_state("Pass", "Draw", &json!({}))
        .exit_state("Pass", "Draw", &drawn)
        .pass_state("Choice", "Sample", &drawn)
        .pass_state("Succeed", "Audit", &drawn)
        .succeed();
    let rerun = |condition: &str| {
        history.rerun(&json!({
            "Draw": {"Type": "Pass", "Parameters": {"ticket.$": "States.MathRandom(1, 999999)"}, "Next": "Sample"},
            "Sample": {"Type": "Choice", "QueryLanguage": "JSONata", "Choices": [{"Condition": condition, "Next": "Audit"}], "Default": "Skip"},
            "Audit": {"Type": "Succeed"},
            "Skip": {"Type": "Succeed"},
        }))
    };
    let unchanged = rerun("{% $random() < 0.000001 %}");
    assert_status(&unchanged, "same");
    assert_eq!(unchanged["output"], drawn);
    assert_status(&rerun("{% $random() < 0 %}"), "unknown");
}

#[test]
fn an_aborted_execution_is_aborted_again_unless_a_mock_continues_it() {
    let history = History::new(json!(0))
        .enter_state("Task", "Approve", &json!(0))
        .schedule_call(&json!(0))
        .skip_seconds(90)
        .add_event("ExecutionAborted", json!({}));
    let states = json!({"Approve": make_task(json!({}))});
    let rerun = history.rerun(&states);
    assert_status(&rerun, "same");
    assert_eq!(rerun["status"], "aborted");
    assert_eq!(history.rerun_with_mocks(&states, json!({"Approve": {"Return": 1}}))["output"], 1);
}

#[test]
fn a_redrive_resumes_the_failed_and_the_aborted_branch() {
    let input = json!({});
    let (left, right) = (json!({"side": "left"}), json!({"side": "right"}));
    let history = History::new(input.clone())
        .enter_state("Parallel", "Both", &input)
        .add_event("ParallelStateStarted", json!({}))
        .enter_state("Task", "Left", &input)
        .schedule_call(&left)
        .link_to(3)
        .enter_state("Task", "Right", &input)
        .schedule_call(&right)
        .fail_call("Down")
        .add_event("ParallelStateFailed", json!({}))
        .add_event("ExecutionFailed", json!({"error": "Down"}))
        .skip_seconds(86_400)
        .add_event("ExecutionRedriven", json!({}))
        .schedule_call(&left)
        .complete_task("Left", &json!(1))
        .link_to(11)
        .schedule_call(&right)
        .complete_task("Right", &json!(2))
        .exit_state("Parallel", "Both", &json!([1, 2]))
        .succeed();
    let branches = [("Left", left), ("Right", right)]
        .map(|(name, parameters)| make_graph(name, make_task(json!({"Parameters": parameters}))));
    let rerun =
        history.rerun(&json!({"Both": {"Type": "Parallel", "Branches": branches, "End": true}}));
    assert_status(&rerun, "same");
    assert_eq!(rerun["output"], json!([1, 2]));
}

#[test]
fn a_map_run_is_replayed_and_its_child_reruns_the_processor() {
    let mut processor = make_graph("Weigh", make_task(json!({})));
    processor["ProcessorConfig"] = json!({"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"});
    let make_states = |items_path: &str| json!({"Each": {"Type": "Map", "ItemsPath": items_path, "ItemProcessor": processor, "End": true}});
    let input = json!({"crates": ["a", "b"], "sacks": ["c"]});
    let parent = History::new(input.clone())
        .enter_state("Map", "Each", &input)
        .add_event("MapStateStarted", json!({"length": 2}))
        .add_event("MapRunStarted", json!({}))
        .add_event("MapRunSucceeded", json!({}))
        .exit_state("Map", "Each", &json!([4, 7]))
        .succeed();
    let rerun = parent.rerun(&make_states("$.crates"));
    assert_status(&rerun, "same");
    assert_eq!(rerun["output"], json!([4, 7]));
    assert_status(&parent.rerun(&make_states("$.sacks")), "changed");

    let child = History::new(json!("b")).run_task("Weigh", &json!("b"), &json!(7)).succeed();
    assert_status(&child.rerun(&make_states("$.crates")), "same");
}

#[test]
fn a_new_first_state_diverges_at_no_state() {
    let history = History::new(json!(0)).pass_state("Succeed", "Done", &json!(0)).succeed();
    let rerun = history
        .rerun(&json!({"Log": {"Type": "Pass", "Next": "Done"}, "Done": {"Type": "Succeed"}}));
    assert_eq!(
        rerun["comparison"],
        json!({"status": "changed", "state": null, "old": "Done", "new": "Log"})
    );
}

#[test]
fn a_rerun_keeps_large_recorded_results_as_text() {
    use sfnwhy::eval::InProcess;
    use sfnwhy::execution::{Mocks, Payload, Response, RunConfig, read_history, run};

    use crate::support::{environment, load};

    let page = json!(vec![json!({"id": 1}); 1_000]);
    let history = History::new(json!(0))
        .run_task("List", &json!(0), &page)
        .pass_state("Succeed", "Done", &page)
        .succeed();
    let given = environment(json!({}));
    let recordings = read_history("history", &json!(history.events).to_string(), &given).unwrap();
    let states = json!({"List": make_task(json!({"Next": "Done"})), "Done": {"Type": "Succeed"}});
    let project = load(&machine(states)).unwrap();
    let plan = RunConfig::rerun(&recordings[0], Mocks::default()).unwrap();
    let rerun = run(&project.machines[0], &plan, &mut InProcess::default());
    let [task, last] = &rerun.steps.raw[..] else { panic!("expected 2 steps") };
    assert!(matches!(task.calls[..], [Response::Return(Payload::Text(_))]));
    for payload in [task.output.as_ref(), Some(&last.input), last.output.as_ref()] {
        assert!(matches!(payload, Some(Payload::Text(_))));
    }
}

/// `base` with the members of `fields`.
fn merge(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

fn make_jsonata_task(fields: Value) -> Value {
    make_task(merge(fields, json!({"QueryLanguage": "JSONata"})))
}

const UUID: &str = "7c9e6679-7425-40de-944b-e07fc1f90ae7";

/// A recorded value, an expression that could have computed it, and one that could not.
fn list_volatile_values() -> [(Value, &'static str, &'static str); 11] {
    [
        (json!(format!("in/{UUID}")), "'in/' & $uuid()", "'out/' & $uuid()"),
        (json!(format!("in/{UUID}")), "'in/' & $uuid()", "$uuid()"),
        (json!("7c9e6679"), "$split($uuid(), '-')[0]", "$random()"),
        (json!(0.001), "$random()", "$random() + 1"),
        (json!("red"), "$random() < 0.00001 ? 'red' : 'tan'", "$random() < 0.5 ? 'a' : 'b'"),
        (json!("2027-01-15T08:00:00.123Z"), "$now()", "$fromMillis($millis() + 60000)"),
        (json!(false), "$millis() > 1900000000000", "$millis() > 1700000000000"),
        (json!("in/run-1"), "'in/' & $states.context.Execution.Name", "$states.context.State.Name"),
        (
            json!("run-1/old/shop"),
            "$states.context.Execution.Name & '/old/' & $states.context.StateMachine.Name",
            "$states.context.Execution.Name & '/new/' & $states.context.StateMachine.Name",
        ),
        (json!({"n": 5}), "{'n': 5}", "$string({'n': 5})"),
        (json!(5), "5", "$number($match('x500', /(?<=x)\\d+/).match)"),
    ]
}

#[test]
fn a_result_is_reused_only_if_the_definition_could_compute_the_recorded_arguments() {
    for (recorded, unchanged, changed) in list_volatile_values() {
        let history = History::new(json!(0))
            .enter_state("Task", "Store", &json!(0))
            .schedule_call(&json!({"value": recorded}))
            .complete_task("Store", &json!(1))
            .succeed();
        for (expression, expected) in [(unchanged, "same"), (changed, "unknown")] {
            let arguments = json!({"value": format!("{{% {expression} %}}")});
            let rerun = history
                .rerun(&json!({"Store": make_jsonata_task(json!({"Arguments": arguments}))}));
            assert_eq!(rerun["comparison"]["status"], expected, "{expression}");
        }
    }
}

#[test]
fn an_output_is_replayed_only_if_the_definition_could_compute_it() {
    for (recorded, unchanged, changed) in list_volatile_values() {
        let output = json!({"value": recorded});
        let history = History::new(json!(0))
            .enter_state("Pass", "Draw", &json!(0))
            .exit_state("Pass", "Draw", &output)
            .run_task("Store", &output, &json!(1))
            .succeed();
        for (expression, expected) in [(unchanged, "same"), (changed, "unknown")] {
            let template = json!({"value": format!("{{% {expression} %}}")});
            let rerun = history.rerun(&json!({
                "Draw": {"Type": "Pass", "QueryLanguage": "JSONata", "Output": template, "Next": "Store"},
                "Store": make_task(json!({})),
            }));
            assert_eq!(rerun["comparison"]["status"], expected, "{expression}");
        }
    }
}

#[test]
fn a_random_value_of_an_item_selector_is_replayed_only_if_it_fits() {
    let (items, selected) = (json!([0]), json!({"key": format!("in/{UUID}")}));
    let history = History::new(items.clone())
        .enter_state("Map", "Each", &items)
        .add_event("MapStateStarted", json!({"length": 1}))
        .add_event("MapIterationStarted", json!({"name": "Each", "index": 0}))
        .run_task("Store", &selected, &json!(1))
        .exit_state("Map", "Each", &json!([1]))
        .succeed();
    for (prefix, expected) in [("in", "same"), ("out", "unknown")] {
        let selector = json!({"key.$": format!("States.Format('{prefix}/{{}}', States.UUID())")});
        let processor = make_graph("Store", make_task(json!({})));
        let map = json!({"Type": "Map", "ItemSelector": selector, "ItemProcessor": processor, "End": true});
        assert_status(&history.rerun(&json!({"Each": map})), expected);
    }
}

#[test]
fn a_result_is_reused_only_within_the_timeouts_and_for_the_same_resource() {
    let resource = "arn:aws:states:eu-west-1:123456789012:activity:work";
    let start_call = || {
        let details = json!({"input": "0", "resource": resource, "timeoutInSeconds": 30});
        let history = History::new(json!(0)).enter_state("Task", "Work", &json!(0));
        history.add_event("ActivityScheduled", details).add_event("ActivityStarted", json!({}))
    };
    let succeeded = start_call().skip_seconds(20).complete_task("Work", &json!(1)).succeed();
    let timed_out = start_call()
        .skip_seconds(30)
        .add_event("ActivityTimedOut", json!({"error": "States.Timeout"}))
        .add_event("ExecutionFailed", json!({"error": "States.Timeout"}));
    let rows = [
        (&succeeded, json!({"TimeoutSeconds": 25}), "same"),
        (&succeeded, json!({"TimeoutSeconds": 5}), "changed"),
        (&succeeded, json!({"HeartbeatSeconds": 5}), "unknown"),
        (&succeeded, json!({"Resource": "${Work}"}), "same"),
        (&succeeded, json!({"Resource": format!("{resource}2")}), "unknown"),
        (&succeeded, json!({"Resource": "arn:aws:lambda:eu-west-1:1:function:work"}), "unknown"),
        (&timed_out, json!({"TimeoutSeconds": 30}), "same"),
        (&timed_out, json!({"TimeoutSeconds": 500}), "unknown"),
        (&timed_out, json!({}), "unknown"),
    ];
    for (history, fields, expected) in rows {
        let rerun = history.rerun(&json!({"Work": merge(make_task(json!({})), fields.clone())}));
        assert_eq!(rerun["comparison"]["status"], expected, "{fields}");
    }
}

#[test]
fn a_dropped_call_is_a_change() {
    let history = History::new(json!(0))
        .enter_state("Task", "Work", &json!(0))
        .schedule_call(&json!(0))
        .fail_call("Busy")
        .skip_seconds(1)
        .schedule_call(&json!(0))
        .fail_call("Busy")
        .add_event("ExecutionFailed", json!({"error": "Busy"}));
    let retry = json!({"Retry": [{"ErrorEquals": ["Busy"], "MaxAttempts": 1}]});
    assert_status(&history.rerun(&json!({"Work": make_task(retry)})), "same");
    assert_status(&history.rerun(&json!({"Work": make_task(json!({}))})), "changed");
    let history = History::new(json!(0)).run_task("Work", &json!(0), &json!(0)).succeed();
    assert_status(&history.rerun(&json!({"Work": {"Type": "Pass", "End": true}})), "changed");
}

#[test]
fn a_map_run_is_replayed_only_if_the_fields_of_its_map_allow_its_outcome() {
    let (items, error) =
        (json!([1, 2]), json!({"error": "States.ExceedToleratedFailureThreshold"}));
    let history = History::new(items.clone())
        .enter_state("Map", "Each", &items)
        .add_event("MapStateStarted", json!({"length": 2}))
        .add_event("MapRunStarted", json!({}))
        .add_event("MapRunFailed", error.clone())
        .add_event("ExecutionFailed", error);
    let inline = make_graph("Weigh", make_task(json!({})));
    let config = json!({"ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": "STANDARD"}});
    let map = json!({"Type": "Map", "ItemProcessor": merge(inline.clone(), config), "End": true});
    let rerun = |fields: Value| history.rerun(&json!({"Each": merge(map.clone(), fields)}));
    assert_status(&rerun(json!({})), "same");
    assert!(rerun(json!({}))["comparison"]["assumption"].as_str().unwrap().contains("Each"));
    let (report, exit_code) = history.rerun_batch(&json!({"Each": map}));
    assert_eq!((&report["unknown_groups"][0]["reason"], exit_code), (&json!("map-run"), 2));
    assert_status(&rerun(json!({"ToleratedFailurePercentage": 100})), "unknown");
    assert_status(&rerun(json!({"ItemSelector": {"n.$": "$.absent"}})), "changed");
    assert_status(&rerun(json!({"ItemsPath": "$[2:]"})), "changed");
    assert_status(&rerun(json!({"ItemProcessor": inline})), "changed");
}

#[test]
fn an_unfinished_recording_is_changed_or_unknown() {
    let build_states = |next: &str| {
        json!({"First": {"Type": "Pass", "Next": next},
               "Work": make_task(json!({})), "Other": {"Type": "Succeed"}})
    };
    let input = json!({});
    let start = || History::new(input.clone());
    let running = start().pass_state("Pass", "First", &input).enter_state("Task", "Work", &input);
    assert_status(&running.rerun(&build_states("Other")), "changed");
    for history in [start(), start().enter_state("Pass", "First", &input), running] {
        assert_status(&history.rerun(&build_states("Work")), "unknown");
        let (report, exit_code) = history.rerun_batch(&build_states("Work"));
        assert_eq!((&report["unknown_groups"][0]["reason"], exit_code), (&json!("unfinished"), 2));
    }
}

#[test]
fn a_redacted_resource_matches_any_resource() {
    let details = json!({"input": "0", "resource": "arn:aws:lambda:<region>:1:function:<name>"});
    let history = History::new(json!(0))
        .enter_state("Task", "Work", &json!(0))
        .add_event("LambdaFunctionScheduled", details)
        .complete_task("Work", &json!(1))
        .succeed();
    assert_status(&history.rerun(&json!({"Work": make_task(json!({}))})), "same");
}
