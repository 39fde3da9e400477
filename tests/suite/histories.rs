//! Replaying recorded executions.

mod streaming;

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has};

/// Builds a history event by event.
#[derive(Default)]
struct History(Vec<Value>);

impl History {
    fn started() -> Self {
        let mut history = Self::default();
        history.add("ExecutionStarted", 0, json!({"input": r#"{"who": "me"}"#}));
        history
    }

    fn add(&mut self, kind: &str, previous: u64, details: Value) -> u64 {
        let id = self.0.len() as u64 + 1;
        self.0.push(json!({
            "timestamp": "2026-03-02T10:00:00+01:00",
            "type": kind,
            "id": id,
            "previousEventId": previous,
            "someEventDetails": details,
        }));
        id
    }

    fn enter(&mut self, kind: &str, name: &str, previous: u64) -> u64 {
        self.add(&format!("{kind}StateEntered"), previous, json!({"name": name}))
    }

    fn assign(&mut self, variables: Value, previous: u64) -> u64 {
        let entered = self.enter("Pass", "Set", previous);
        self.add("PassStateExited", entered, json!({"name": "Set", "assignedVariables": variables}))
    }

    fn enter_pick(&mut self, input: Value, previous: u64) -> u64 {
        self.add(
            "ChoiceStateEntered",
            previous,
            json!({"name": "Pick", "input": input.to_string()}),
        )
    }

    fn leave_pick(&mut self, next: &str, entered: u64) -> u64 {
        let exited = self.add("ChoiceStateExited", entered, json!({"name": "Pick"}));
        self.enter("Pass", next, exited)
    }

    fn pick(&mut self, input: Value, next: &str, previous: u64) -> u64 {
        let entered = self.enter_pick(input, previous);
        self.leave_pick(next, entered)
    }

    fn as_log(&self, execution: &str) -> Vec<Value> {
        let arn = format!("arn:aws:states:eu-west-1:1:express:machine:{execution}:uuid");
        let message = |event: &Value| {
            let [id, previous] = ["id", "previousEventId"].map(|field| event[field].to_string());
            json!({
                "id": id,
                "type": event["type"],
                "previous_event_id": previous,
                "details": event["someEventDetails"],
                "event_timestamp": "1772442000000",
                "execution_arn": arn,
            })
        };
        self.0.iter().map(message).collect()
    }

    fn directory(&self) -> TestDirectory {
        TestDirectory::with(&[
            ("m.json", DEFINITION),
            ("h.json", &json!({"events": self.0}).to_string()),
        ])
    }
}

const DEFINITION: &str = r#""Pick": {"Type": "Choice", "Default": "Small", "Choices": [
    {"Variable": "$flag", "IsPresent": true, "Next": "Flagged"},
    {"Variable": "$.n", "NumericGreaterThan": 5, "Next": "Large"}]}"#;

const REPLAY: [&str; 3] = ["replay", "m.json", "h.json"];

fn column(visits: &Value, field: &str) -> Value {
    visits.as_array().unwrap().iter().map(|visit| visit[field].clone()).collect()
}

#[test]
fn interleaved_branches_are_told_apart_by_their_links() {
    let mut history = History::started();
    let parallel = history.enter("Parallel", "Both", 0);
    let started = history.add("ParallelStateStarted", parallel, json!({}));
    let flagged = history.assign(json!({"flag": "true"}), started);
    let first = history.enter_pick(json!({"n": 9}), started);
    let second = history.enter_pick(json!({"n": 9}), flagged);
    let last = history.leave_pick("Flagged", second);
    history.leave_pick("Large", first);
    let left = history.add("ParallelStateExited", last, json!({"name": "Both"}));
    history.pick(json!({"n": 1}), "Small", left);
    let visits = history.directory().json(&REPLAY);
    assert_eq!(column(&visits, "recorded_next"), json!(["Large", "Flagged", "Small"]));
    assert_eq!(column(&visits, "agrees"), json!([true, true, true]));
    assert_eq!(column(&visits, "lane"), json!(["Both", "Both", null]));
}

#[test]
fn one_iterations_variables_do_not_leak_into_the_next() {
    let mut history = History::started();
    let map = history.enter("Map", "Each", 0);
    let started = history.add("MapStateStarted", map, json!({}));
    let first = history.add("MapIterationStarted", started, json!({"name": "Each", "index": 0}));
    let flagged = history.assign(json!({"flag": "1"}), first);
    let done = history.pick(json!({"n": 1}), "Flagged", flagged);
    let second = history.add("MapIterationStarted", done, json!({"name": "Each", "index": 1}));
    history.pick(json!({"n": 1}), "Small", second);
    let visits = history.directory().json(&REPLAY);
    assert_eq!(
        (column(&visits, "next"), column(&visits, "lane")),
        (json!(["Flagged", "Small"]), json!(["Each[0]", "Each[1]"]))
    );
}

#[test]
fn a_failed_choice_agrees_with_its_recorded_failure() {
    let mut history = History::started();
    history.enter_pick(json!({}), 0);
    history.add(
        "ExecutionFailed",
        0,
        json!({"error": "States.Runtime", "cause": "... 'Pick' (entered at the event id #2). ..."}),
    );
    let visit = &history.directory().json(&REPLAY)[0];
    assert_eq!(
        (&visit["error"], &visit["recorded_error"], &visit["agrees"]),
        (&json!("States.Runtime"), &json!("States.Runtime"), &json!(true))
    );
    assert_has(visit["cause"].as_str().unwrap(), "(entered at the event id #2)");
}

#[test]
fn a_changed_definition_disagrees_loudly_and_its_case_fails_too() {
    let mut history = History::started();
    history.pick(json!({"n": 6}), "Small", 0);
    let directory = history.directory();
    let run = directory.run(&[&REPLAY[..], &["--cases", "cases.jsonl"]].concat());
    assert_has(&run.out, "DISAGREES: rule 2 → Large, but it went to Small");
    assert_has(&run.out, "it has probably changed since");
    assert_eq!((run.code, directory.run(&["test", "m.json", "cases.jsonl"]).code), (1, 1));
}

#[test]
fn missing_data_is_never_evaluated() {
    for (details, advice) in [
        (json!({"name": "Pick"}), "include-execution-data"),
        (
            json!({"name": "Pick", "input": "{}", "inputDetails": {"truncated": true}}),
            "cut this state's input short",
        ),
    ] {
        let mut history = History::started();
        let entered = history.add("ChoiceStateEntered", 0, details);
        history.leave_pick("Large", entered);
        let run = history.directory().run(&REPLAY);
        let visit = &history.directory().json(&REPLAY)[0];
        assert_eq!(
            json!([visit["outcome"], visit["recorded_next"], visit["agrees"], run.code]),
            json!(["undecided", "Large", null, 2])
        );
        assert_has(&run.out, advice);
    }
}

#[test]
fn a_gap_in_the_events_leaves_the_variables_unknown() {
    let mut history = History::started();
    let flagged = history.assign(json!({"flag": "1"}), 0);
    history.pick(json!({"n": 1}), "Flagged", flagged);
    history.add("MapRunStarted", 0, json!({}));
    history.0.remove(2);
    let run = history.directory().run(&REPLAY);
    [
        "undecided; it went to Flagged",
        "it lacks 1 event",
        "stops before the execution ends",
        "child executions",
    ]
    .iter()
    .for_each(|part| assert_has(&run.out, part));
}

#[test]
fn every_shape_of_record_gives_the_same_visits() {
    let mut history = History::started();
    let large = history.pick(json!({"n": 9}), "Large", 0);
    history.pick(json!({"n": 1}), "Small", large);
    let events = &history.0;
    let log = history.as_log("run");
    let messages =
        || log.iter().rev().map(Value::to_string).chain(["Permissions are set.".to_owned()]);
    let shapes = [
        events.iter().rev().cloned().collect::<Value>().to_string(),
        format!("{}\n{}", json!({"events": events[..4], "nextToken": "x"}), json!({"events": events[3..]})),
        json!([{"events": events[..2]}, {"events": events[2..], "ResponseMetadata": {}}]).to_string(),
        json!({"events": messages().map(|message| json!({"timestamp": 1, "message": message})).collect::<Value>()}).to_string(),
        json!({"results": messages().map(|message| json!([{"field": "@message", "value": message}])).collect::<Value>()}).to_string(),
        messages().map(|message| format!("2026-03-02T09:00:00 states/machine/0 {message}\n")).collect(),
        log.iter().map(|message| format!("2026-03-02T09:00:00 states/machine/0\n{message:#}\n")).collect(),
    ];
    for shape in shapes {
        let visits =
            TestDirectory::with(&[("m.json", DEFINITION), ("h.json", &shape)]).json(&REPLAY);
        assert_eq!(
            (column(&visits, "event_id"), column(&visits, "agrees")),
            (json!([2, 5]), json!([true, true])),
            "{shape}"
        );
        assert_eq!(visits[0]["time"], "2026-03-02T09:00:00.000Z");
    }
}

#[test]
fn logs_are_grouped_by_execution_and_give_its_context() {
    let logs = [("first", "Mine"), ("second", "Other")].map(|(execution, next)| {
        let mut history = History::started();
        history.pick(json!({}), next, 0);
        history.as_log(execution)
    });
    let mixed: String = logs[0]
        .iter()
        .zip(&logs[1])
        .map(|(first, second)| format!("t s {first}\nt s {second}\n"))
        .collect();
    let definition = r#""Pick": {"Type": "Choice", "Default": "Other", "Choices": [{"Next": "Mine", "And": [
        {"Variable": "$$.Execution.Input.who", "StringEquals": "me"}, {"Variable": "$$.Execution.Name", "StringEquals": "first"}]}]}"#;
    let directory = TestDirectory::with(&[("m.json", definition), ("h.json", &mixed)]);
    assert_eq!(column(&directory.json(&REPLAY), "agrees"), json!([true, true]));
    assert_eq!(
        column(&directory.json(&[&REPLAY[..], &["--execution", "second"]].concat()), "next"),
        json!(["Other"])
    );
    assert_has(
        &directory.run(&[&REPLAY[..], &["--execution", "third"]].concat()).err,
        "it has first and second",
    );
}
