//! Reading many executions: file forms, event order, damage and selection.

use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sfnwhy::definition::timestamp;
use sfnwhy::execution::{ExecutionStatus, Timeline};
use sfnwhy::source::{Diagnostic, TextSource};
use sfnwhy::workspace::aws::AwsCli;
use sfnwhy::workspace::history::{
    Executions, HistoryReader, HistorySource, ReadProgress, Selection,
};

use super::History;
use crate::support::{TestDirectory, assert_has, environment};

const DAY_MILLIS: u64 = 86_400_000;
/// 2026-03-02T00:00:00Z.
const FIRST_START_MILLIS: u64 = 1_772_409_600_000;

/// A complete execution whose Choice has `input`. It starts `index` days after the first.
fn build_history(index: usize, input: &Value) -> History {
    let mut history = History::started();
    let last_id = history.pick(input.clone(), "Small", 0);
    history.add("ExecutionSucceeded", last_id, json!({}));
    for event in &mut history.0 {
        event["timestamp"] = (FIRST_START_MILLIS + index as u64 * DAY_MILLIS).into();
    }
    history
}

fn build_messages(index: usize, input: &Value) -> Vec<Value> {
    let history = build_history(index, input);
    let mut messages = history.as_log(&format!("run-{index}"));
    for message in &mut messages {
        message["event_timestamp"] = history.0[0]["timestamp"].to_string().into();
    }
    messages
}

fn build_export(messages: &[Value]) -> Value {
    let records = messages.iter().map(|message| json!({"message": message.to_string()}));
    json!({"events": Value::from_iter(records)})
}

fn format_tail(messages: &[Value]) -> String {
    messages.iter().map(|message| format!("2026-03-02T09:00:00 stream {message}\n")).collect()
}

fn compress(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn get_choice_input(timeline: &Timeline) -> Value {
    let step = timeline.visits().next().map(|step| &timeline.steps[step]);
    serde_json::to_value(step.and_then(|step| step.input.data())).unwrap()
}

fn read_inputs(
    directory: &TestDirectory,
    names: &[&str],
    selection: Selection,
) -> Result<Executions<Value>, Diagnostic> {
    let parse_source = |name: &&str| HistorySource::parse(&TextSource::File(directory.path(name)));
    let reader = HistoryReader {
        sources: names.iter().map(parse_source).collect::<Result<_, _>>()?,
        selection,
        environment: environment(json!({})),
        aws: AwsCli::new(None),
        save_directory: None,
        fetches_definitions: false,
    };
    reader.map(
        &ReadProgress::default(),
        || (),
        |(), recording| get_choice_input(&recording.timeline),
    )
}

/// Returns the error of each unreadable file or execution.
#[track_caller]
fn assert_inputs(directory: &TestDirectory, names: &[&str], expected: &[Value]) -> Vec<String> {
    let executions = read_inputs(directory, names, Selection::default()).unwrap();
    let inputs = Vec::from_iter(executions.outputs.iter().map(|(_, input)| input.clone()));
    assert!(inputs == expected, "{names:?} has other inputs: {:?}", executions.unreadable);
    for (entry, input) in &executions.outputs {
        assert_eq!(entry.status, ExecutionStatus::Succeeded, "{names:?}");
        assert_eq!(get_choice_input(&entry.locator.load(&environment(json!({}))).unwrap()), *input);
    }
    executions.unreadable.iter().map(|unreadable| unreadable.error.to_string()).collect()
}

fn build_inputs(count: usize) -> Vec<Value> {
    (0..count).map(|index| json!({"n": index})).collect()
}

fn build_log(inputs: &[Value]) -> Vec<Value> {
    inputs.iter().enumerate().flat_map(|(index, input)| build_messages(index, input)).collect()
}

#[test]
fn payloads_with_any_escapes_survive_every_form() {
    const PIECES: [&str; 12] =
        ["\\", "\\", "\"", "a", "é", "\n", "{", "}", "[", "/", ",\"execution_arn\":\"x\"", "😀"];
    let mut random = Rng::with_seed(1);
    let mut generate_text =
        |length| String::from_iter((0..length).map(|_| random.choice(PIECES).unwrap()));
    let inputs = Vec::from_iter((0..100).map(|length| Value::from(generate_text(length))));
    let mut messages = build_log(&inputs);
    for message in &mut messages {
        message["details"]["cause"] = generate_text(9).into();
    }
    let histories = inputs.iter().enumerate().map(|(index, input)| build_history(index, input).0);
    let pretty_records = messages.iter().map(|message| json!({"message": format!("{message:#}")}));
    let forms = [
        format!("{:#}", build_export(&messages)),
        build_export(&messages).to_string().replace('/', "\\/").replace('é', "\\u00e9"),
        Value::from_iter(pretty_records).to_string(),
        format_tail(&messages),
        histories.map(|events| json!({"events": events}).to_string()).collect(),
    ];
    for form in forms {
        assert!(
            assert_inputs(&TestDirectory::with(&[("log", &form)]), &["log"], &inputs).is_empty()
        );
    }
}

#[test]
fn a_file_of_several_segments_gives_the_same_executions_in_every_layout() {
    let padding = r#"},{"id":1,"type":"TaskStarted"}, ["#.repeat(1_000);
    let inputs = Vec::from_iter((0..60).map(|index| json!({"n": index, "padding": padding})));
    let mut messages = build_log(&inputs);
    Rng::with_seed(2).shuffle(&mut messages);
    let histories = inputs.iter().enumerate().map(|(index, input)| build_history(index, input).0);
    let directory = TestDirectory::with(&[
        ("export", &format!("{:#}", build_export(&messages))),
        (
            "pages",
            &String::from_iter(messages.chunks(7).map(|page| build_export(page).to_string())),
        ),
        ("tail", &format_tail(&messages)),
        ("histories", &Value::from_iter(histories).to_string()),
    ]);
    directory.write("gzip", compress(&directory.read("export")));
    assert!(directory.read("histories").len() > 2 << 20);
    for name in ["export", "pages", "tail", "histories", "gzip"] {
        assert!(assert_inputs(&directory, &[name], &inputs).is_empty());
    }
}

#[test]
fn shuffled_and_repeated_events_in_several_files_are_merged() {
    let inputs = build_inputs(20);
    let mut messages = build_log(&inputs);
    messages.extend_from_within(10..60);
    Rng::with_seed(3).shuffle(&mut messages);
    let directory =
        TestDirectory::with(&[("logs/a.json", &build_export(&messages[..70]).to_string())]);
    directory.write("logs/older/b.gz", compress(&format_tail(&messages[70..])));
    assert!(assert_inputs(&directory, &["logs", "logs/a.json"], &inputs).is_empty());
}

#[test]
fn concatenated_histories_in_reverse_order_stay_apart() {
    let inputs = build_inputs(2);
    let mut longer = build_history(1, &inputs[1]);
    longer.add("ExecutionSucceeded", 5, json!({}));
    let text = String::from_iter(
        [build_history(0, &inputs[0]), longer]
            .map(|history| Value::from_iter(history.0.into_iter().rev()).to_string()),
    );
    let directory = TestDirectory::with(&[("h.json", &text)]);
    assert_inputs(&directory, &["h.json"], &inputs);
    let outputs = read_inputs(&directory, &["h.json"], Selection::default()).unwrap().outputs;
    assert_eq!([&*outputs[0].0.name, &*outputs[1].0.name], ["h#1", "h#2"]);
    let first = outputs[0].0.locator.load(&environment(json!({}))).unwrap();
    assert_eq!(first.get_duration().unwrap().num_days(), 0);
}

#[test]
fn a_damaged_record_is_reported_and_the_other_executions_are_read() {
    let inputs = build_inputs(3);
    let messages = build_log(&inputs);
    // Cuts the line of the final event of run-1.
    let damage = |text: String| {
        String::from_iter(text.split_inclusive('\n').map(|line| {
            let is_target = line.contains("run-1") && line.contains("ExecutionSucceeded");
            if is_target { format!("{}\n", &line[..60]) } else { line.to_owned() }
        }))
    };
    let lines = messages.iter().map(|message| format!("{message}\n")).collect();
    for text in [format!("{:#}", build_export(&messages)), format_tail(&messages), lines] {
        let directory = TestDirectory::with(&[("log", &damage(text))]);
        let errors = assert_inputs(&directory, &["log"], &[inputs[0].clone(), inputs[2].clone()]);
        assert_eq!(errors.len(), 2, "{errors:?}");
        assert_has(&errors[0], "not valid JSON");
        assert_has(&errors[1], "run-1:uuid has no final event");
    }
}

#[test]
fn a_truncated_history_does_not_hide_those_after_it() {
    let inputs = build_inputs(3);
    let mut texts = [0, 1, 2]
        .map(|index| format!("{:#}\n", json!({"events": build_history(index, &inputs[index]).0})));
    texts[1].truncate(texts[1].rfind("    {").unwrap());
    let directory = TestDirectory::with(&[("h.json", &texts.concat())]);
    let errors = assert_inputs(&directory, &["h.json"], &[inputs[0].clone(), inputs[2].clone()]);
    assert_has(&errors.concat(), "not valid JSON");
}

fn list_unreadable_names(text: &str) -> Vec<String> {
    let directory = TestDirectory::with(&[("h", text)]);
    let unreadable = read_inputs(&directory, &["h"], Selection::default()).unwrap().unreadable;
    let prefix = directory.path("").display().to_string();
    unreadable.iter().map(|unreadable| unreadable.name.replace(&prefix, "")).collect()
}

#[test]
fn each_truncated_history_is_named_by_its_line() {
    let histories = build_inputs(6).into_iter().enumerate();
    let lines = Vec::from_iter(
        histories
            .map(|(index, input)| json!({"events": build_history(index, &input).0}).to_string()),
    );
    for length in 2..lines[0].len() {
        let text = String::from_iter(lines.iter().enumerate().map(|(index, line)| {
            format!("{}\n", if index % 2 == 1 { &line[..length] } else { line })
        }));
        assert_eq!(list_unreadable_names(&text), ["h:2", "h:4", "h:6"], "length {length}");
    }
}

#[test]
fn each_execution_without_events_is_named() {
    let [first, second] = [0, 1].map(|index| build_history(index, &json!({})).0);
    let wrapper = json!({"executionArn": "arn:a", "events": first});
    let history = json!({"events": second});
    let log = build_export(&build_log(&build_inputs(1)));
    let rows = [
        (json!([history, {"events": []}, []]), vec!["h:2", "h:3"]),
        (json!([wrapper, {"executionArn": "arn:b"}]), vec!["arn:b"]),
        (json!([{"executionArn": "arn:b"}, wrapper]), vec!["arn:b"]),
        (json!([{"executionArn": "arn:b", "events": []}, history]), vec!["arn:b"]),
        (json!([wrapper, {"executionArn": "arn:b", "history": {"events": []}}]), vec!["arn:b"]),
        (json!([wrapper, {"executionArn": "arn:a", "events": []}]), vec![]),
        (json!([{"executionArn": "arn:b"}, history]), vec![]),
        (json!([log, {"events": [], "nextForwardToken": "f/1"}]), vec![]),
    ];
    for (documents, expected) in rows {
        let lines = documents.as_array().unwrap().iter().map(|document| format!("{document}\n"));
        assert_eq!(list_unreadable_names(&String::from_iter(lines)), expected, "{documents}");
    }
}

#[test]
fn an_unknown_name_selects_only_a_sole_unnamed_execution() {
    let [first, second] = [0, 1].map(|index| json!(build_history(index, &json!(index)).0));
    let directory =
        TestDirectory::with(&[("one", &first.to_string()), ("two", &format!("{first}{second}"))]);
    let read = |file, name: &str| {
        read_inputs(
            &directory,
            &[file],
            Selection { execution: Some(name.into()), ..Selection::default() },
        )
    };
    assert_eq!(read("one", "other").unwrap().outputs.len(), 1);
    assert_eq!(read("two", "two#2").unwrap().outputs[0].1, 1);
    let error = read("two", "other").unwrap_err();
    assert_has(&error.message, "no execution `other`");
    assert_has(&error.help.unwrap(), "two#1");
}

#[test]
fn stray_files_and_conflicting_events_are_named() {
    let inputs = build_inputs(2);
    let mut messages = build_log(&inputs);
    messages.push(build_messages(1, &json!("other")).swap_remove(1));
    let directory =
        TestDirectory::with(&[("all/log", &format_tail(&messages)), ("all/notes.log", "notes")]);
    directory.write("all/cut.gz", &compress("{}")[..12]);
    directory.write("all/image.json", b"\x89PNG\0\0");
    let errors = assert_inputs(&directory, &["all"], &inputs[..1]);
    let expected = [
        "cut.gz",
        "image.json is neither",
        "notes.log holds no",
        "run-1:uuid: the execution has different events",
    ];
    assert_eq!(errors.len(), expected.len(), "{errors:?}");
    errors.iter().zip(expected).for_each(|(error, part)| assert_has(error, part));
}

#[test]
fn a_selection_keeps_the_newest_matching_executions() {
    let directory = TestDirectory::with(&[("log", &format_tail(&build_log(&build_inputs(5))))]);
    let [since, until] =
        ["03", "06"].map(|day| timestamp::parse(&format!("2026-03-{day}T00:00:00Z")));
    let rows = [
        (Selection { since, until, ..Selection::default() }, json!([1, 2, 3])),
        (Selection { until, limit: Some(2), ..Selection::default() }, json!([2, 3])),
        (Selection { execution: Some("run-4".into()), ..Selection::default() }, json!([4])),
        (Selection { statuses: vec![ExecutionStatus::Failed], ..Selection::default() }, json!([])),
    ];
    for (selection, expected) in rows {
        let Executions { outputs, excluded_count, .. } =
            read_inputs(&directory, &["log"], selection).unwrap();
        assert_eq!(outputs.len() + excluded_count, 5);
        assert_eq!(
            Value::from_iter(outputs.into_iter().map(|(_, input)| input["n"].clone())),
            expected
        );
    }
}
