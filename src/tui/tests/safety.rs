//! No edit is lost, no file is damaged, and no stale or wrong result passes for a current one.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crossterm::event::Event;
use serde_json::{Value, json};

use super::bench::{Bench, key};
use crate::eval::Environment;
use crate::execution::{Mocks, RunConfig, run};
use crate::source::TextSource;
use crate::tui::app::Request;
use crate::workspace::document::Document;
use crate::workspace::{BufferId, Worker};

/// Load returns a result, Route reads it, and Audit runs before both.
fn build_task_machine() -> String {
    json!({"StartAt": "Audit", "States": {
        "Audit": {"Type": "Task", "Resource": "audit", "Next": "Check"},
        "Check": {"Type": "Choice", "Default": "Load",
            "Choices": [{"Variable": "$.ok", "BooleanEquals": true, "Next": "Load"}]},
        "Load": {"Type": "Task", "Resource": "load", "Next": "Route"},
        "Route": {"Type": "Choice", "Default": "Small",
            "Choices": [{"Variable": "$.total", "NumericGreaterThan": 50, "Next": "Large"}]},
        "Small": {"Type": "Succeed"},
        "Large": {"Type": "Succeed"},
    }})
    .to_string()
}

/// A Map whose iterations start at `first_state`, and fail unless `$.kind` is "book".
fn build_map_machine(first_state: &str) -> String {
    json!({"StartAt": "Each", "States": {"Each": {
        "Type": "Map", "ItemsPath": "$.items", "MaxConcurrency": 1, "End": true,
        "ItemProcessor": {"StartAt": first_state, "States": {
            "Fetch": {"Type": "Task", "Resource": "fetch", "Next": "Sort"},
            "Sort": {"Type": "Choice",
                "Choices": [{"Variable": "$.kind", "StringEquals": "book", "Next": "Shelf"}]},
            "Shelf": {"Type": "Succeed"},
        }},
    }}})
    .to_string()
}

fn open_with_mocks_file(path: &Path, text: &str) -> Bench {
    std::fs::write(path, text).unwrap();
    let mut bench = Bench::run(&build_task_machine(), "{}", text);
    bench.app.session.mocks_file =
        Document::from_source(&TextSource::File(path.into()), text.into());
    bench
}

#[test]
fn saving_mocks_changes_only_the_edited_bytes() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mocks.json");
    let text = "{\"Audit\":{\"Return\":{\"ok\":true,\"rate\":1e3}},\r\n\t\"Load\" : {\"Return\": \
                {\"id\": 100000000000000000001, \"price\":1.10, \"total\": 7}}}";
    let mut bench = open_with_mocks_file(&path, text);
    bench.press("e").press(". 5 0 C-s").shows("Saved the mocks");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), text.replace('7', "7.50"));
    assert!(!bench.screen().contains("Added"));
    bench.press("Backspace Backspace Backspace 0 C-s");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), text.replace('7', "70"));
}

#[test]
fn saving_mocks_keeps_the_spelling_of_numbers_that_move() {
    let result =
        r#"{"total": 7, "id": 1.10, "ids": [100000000000000000001, 100000000000000000002]}"#;
    let build_file = |result: &str| {
        format!(r#"{{"Audit": {{"Return": {{"ok": true}}}}, "Load": {{"Return": {result}}}}}"#)
    };
    let rows = [
        result.replace("\"id\"", "\"orderId\""),
        result.replace("100000000000000000001, ", ""),
        format!(r#"{{"total": 7, "Payload": {result}}}"#),
    ];
    for edited in rows {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("mocks.json");
        let mut bench = open_with_mocks_file(&path, &build_file(result));
        bench.press("e").shows("100000000000000000001").shows("1.10");
        let buffer_id = BufferId::Call { state: "Load".into(), call: 0 };
        bench.app.session.editors.replace(&buffer_id, format!(r#"{{"Return":{edited}}}"#).into());
        bench.press("C-s");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), build_file(&edited));
    }
}

#[test]
fn a_saved_mock_can_be_undone_or_toggled_back() {
    let text =
        r#"{"Audit": {"Return": {"ok": true}}, "Load": {"Return": {"total": 7, "p": 1.10}}}"#;
    let rows = [
        ("b x w u w", text.to_owned()),
        ("b x w x w", text.to_owned()),
        ("e 0 Esc w u w", text.to_owned()),
        ("e 0 Esc w x w x w", text.replace('7', "70")),
        ("g t Enter w", text.replace('7', "51")),
    ];
    for (keys, expected) in rows {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("mocks.json");
        open_with_mocks_file(&path, text).press(keys).shows("Saved the mocks");
        assert_eq!(std::fs::read_to_string(&path).unwrap(), expected, "{keys}");
    }
}

#[test]
fn a_case_keeps_the_spelling_of_its_input() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cases.jsonl");
    let input = r#"{"id":100000000000000000001,"price":1.10}"#;
    let events = vec![key("c"), Event::Paste(path.display().to_string()), key("Enter")];
    Bench::run(&build_task_machine(), input, "{}").send(events).shows("Added a case");
    assert!(std::fs::read_to_string(&path).unwrap().contains(input));
}

#[test]
fn saving_mocks_reports_the_results_that_it_adds() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("mocks.json");
    let member = r#""Load": {"Return": {"total": 1.10}}"#;
    open_with_mocks_file(&path, &format!("{{{member}}}")).press("w").shows("Added example");
    assert!(std::fs::read_to_string(&path).unwrap().starts_with(&format!("{{{member}, \"Audit\"")));

    let path = directory.path().join("recorded.json");
    let events = vec![key("w"), Event::Paste(path.display().to_string()), key("Enter")];
    let mut bench = Bench::history();
    bench.size = (200, 24);
    bench.press(", x").send(events).shows("Added recorded results for");
}

#[test]
fn saving_mocks_never_overwrites_yaml_or_gzip() {
    let directory = tempfile::tempdir().unwrap();
    let files: [(&str, &[u8]); 2] =
        [("mocks.yaml", b"Load:\n  Return: 1 # kept\n"), ("mocks.gz", b"\x1f\x8b\x08\x00")];
    for (name, content) in files {
        let path = directory.path().join(name);
        std::fs::write(&path, content).unwrap();
        let events =
            vec![key("w"), Event::Paste(path.display().to_string()), key("Enter"), key("y")];
        Bench::loyalty().send(events).shows("cannot save");
        assert_eq!(std::fs::read(&path).unwrap(), content);
    }
}

#[test]
fn quitting_asks_about_every_unsaved_edit() {
    let rows = [
        (Bench::orders("default"), "e s Esc q"),
        (Bench::orders("default"), "e s C-c"),
        (Bench::loyalty(), ", x q"),
        (Bench::history(), "e s Esc q"),
        (Bench::traffic(), "Enter e s Esc ] q"),
    ];
    for (mut bench, keys) in rows {
        bench.press(keys).shows("Quit anyway?");
        assert_eq!(bench.app.requests, []);
        assert_eq!(bench.press("y").app.requests, [Request::Quit]);
    }
}

#[test]
fn quitting_does_not_ask_once_a_what_if_is_saved_as_a_copy() {
    let directory = tempfile::tempdir().unwrap();
    let path = Event::Paste(directory.path().join("copy.json").display().to_string());
    let mut bench = Bench::history();
    bench.press("e s").send(vec![key("C-s"), path, key("Enter")]).shows("Saved the input");
    assert_eq!(bench.press("q").app.requests, [Request::Quit]);
}

#[test]
fn the_execution_input_is_tagged_stale_while_it_is_rerun() {
    let mut bench = Bench::run(&build_task_machine(), "{}", "{}");
    bench.press(", , , , , e").shows("execution's input");
    bench.app.on_event(key(" "));
    bench.shows("[stale]");
    assert!(!bench.send(Vec::new()).screen().contains("[stale]"));
}

#[test]
fn a_superseded_run_stops_at_its_next_step() {
    let bench = Bench::run(&build_task_machine(), "{}", "{}");
    let machine = bench.app.session.project.machines[0].clone();
    let environment: &Environment = &bench.app.session.given;
    let plan = RunConfig::new(Default::default(), Mocks::default(), environment.clone());
    let (count_sender, step_counts) = mpsc::channel();
    let (resume_sender, resume_receiver) = mpsc::channel();
    let mut worker: Worker = Worker::default();
    worker.submit(move |_, (), executor| {
        count_sender.send(run(&machine, &plan, executor).steps.len()).unwrap();
        resume_receiver.recv().unwrap();
        count_sender.send(run(&machine, &plan, executor).steps.len()).unwrap();
    });
    let timeout = Duration::from_secs(20);
    assert_eq!(step_counts.recv_timeout(timeout), Ok(2));
    worker.submit(|_, (), _| {});
    resume_sender.send(()).unwrap();
    assert_eq!(step_counts.recv_timeout(timeout), Ok(1));
}

#[test]
fn t_changes_the_item_of_the_failing_iteration() {
    let input = json!({"items": [{"kind": "book"}, {"kind": "book"}, {"kind": "toy"}]});
    let mut bench = Bench::run(&build_map_machine("Sort"), &input.to_string(), "{}");
    bench.press("g t").shows("$.items[2].kind").press("Enter").shows("Sort → Shelf");
    assert_eq!(*bench.app.session.step().unwrap().lane.items, [2]);
    assert_eq!(
        bench.input().parse::<Value>().unwrap(),
        json!({"items": vec![json!({"kind": "book"}); 3]})
    );
}

#[test]
fn t_changes_the_result_of_the_failing_iteration() {
    let mocks =
        json!({"Fetch": {"0": {"Return": {"kind": "book"}}, "1": {"Return": {"kind": "toy"}}}});
    let mut bench =
        Bench::run(&build_map_machine("Fetch"), r#"{"items": [1, 2]}"#, &mocks.to_string());
    bench.press("g t Enter").shows("Sort → Shelf").shows("Made 1 change");
    assert_eq!(*bench.app.session.step().unwrap().lane.items, [1]);
    assert_eq!(bench.app.session.editors.iter_edited().count(), 1);
}

#[test]
fn t_says_so_when_only_another_iteration_takes_the_branch() {
    let mut definition: Value = build_map_machine("Sort").parse().unwrap();
    let map = &mut definition["States"]["Each"];
    map["ItemSelector"] = json!({"index.$": "$$.Map.Item.Index"});
    map["ItemProcessor"]["States"]["Sort"]["Choices"][0] =
        json!({"Variable": "$.index", "NumericEquals": 0, "Next": "Shelf"});
    let mut bench = Bench::run(&definition.to_string(), r#"{"items": [1, 2]}"#, "{}");
    bench.press("g t").shows("found no change").press("Enter");
    assert_eq!(*bench.app.session.step().unwrap().lane.items, [1]);
    assert!(!bench.app.session.editors.is_edited());
}

#[test]
fn t_takes_the_branch_in_a_recorded_iteration_whose_arguments_it_changes() {
    let mut definition: Value = build_map_machine("Fetch").parse().unwrap();
    definition["States"]["Each"]["ItemProcessor"]["States"]["Fetch"]["ResultPath"] =
        json!("$.stock");
    let input = json!({"items": [{"kind": "book"}, {"kind": "toy"}]});
    let mut events = vec![
        ("ExecutionStarted", json!({"input": input.to_string()})),
        ("MapStateEntered", json!({"name": "Each", "input": input.to_string()})),
        ("MapStateStarted", json!({"length": 2})),
    ];
    for (index, kind) in ["book", "toy"].into_iter().enumerate() {
        let item = json!({"kind": kind}).to_string();
        let data = json!({"kind": kind, "stock": 5}).to_string();
        events.extend([
            ("MapIterationStarted", json!({"name": "Each", "index": index})),
            ("TaskStateEntered", json!({"name": "Fetch", "input": item})),
            ("LambdaFunctionScheduled", json!({"input": item})),
            ("LambdaFunctionSucceeded", json!({"output": "5"})),
            ("TaskStateExited", json!({"name": "Fetch", "output": data})),
            ("ChoiceStateEntered", json!({"name": "Sort", "input": data})),
        ]);
        if kind == "book" {
            events.extend([
                ("ChoiceStateExited", json!({"name": "Sort", "output": data})),
                ("SucceedStateEntered", json!({"name": "Shelf", "input": data})),
                ("SucceedStateExited", json!({"name": "Shelf", "output": data})),
                ("MapIterationSucceeded", json!({"name": "Each", "index": index})),
            ]);
        }
    }
    events.push(("ExecutionFailed", json!({"error": "States.Runtime"})));
    let build_event = |((kind, details), id): ((&str, Value), u64)| {
        let previous = if kind == "MapIterationStarted" { 3 } else { id - 1 };
        json!({"id": id, "previousEventId": previous, "type": kind, "details": details})
    };
    let history: Value = events.into_iter().zip(1..).map(build_event).collect();
    let mut bench = Bench::open_history(&definition.to_string(), &history.to_string());
    bench.press("g t").shows("$.items[1].kind").press("Enter").shows("Sort → Shelf");
    let step = bench.app.session.step().unwrap();
    assert_eq!(*step.lane.items, [1]);
    assert_eq!(step.input.data().unwrap().to_value(), json!({"kind": "book", "stock": 5}));
}
