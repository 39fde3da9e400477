//! What the summary says first, and the files and commands around it.

use serde_json::{Value, json};
use sfnwhy::text::collapse_whitespace;

use super::traffic::{TaskOutcome, Ticket, create_definition, format_log};
use super::{create_directory, select_fields, summarize};
use crate::support::assert_has;

const REPLAY: [&str; 3] = ["replay", "machine.json", "log.jsonl"];

fn create_tickets(count: u64, get_level: impl Fn(u64) -> Value) -> Vec<Ticket> {
    (0..count).map(|index| Ticket::returning(index, get_level(index))).collect()
}

/// "escalated" starts at index 30, and is rarer than the other four levels.
fn get_shifting_level(index: u64) -> Value {
    match index {
        30 | 70 | 110 => "escalated".into(),
        _ => ["low", "minor", "normal", "trivial"][index as usize % 4].into(),
    }
}

/// A log of executions that enter each of `steps`, then end with the event `ending`.
fn format_choice_log(executions: &[Vec<(&str, &str, Value)>], ending: (&str, Value)) -> String {
    let mut log = String::new();
    for (index, steps) in executions.iter().enumerate() {
        let mut events =
            vec![("ExecutionStarted".to_owned(), json!({"input": steps[0].2.to_string()}))];
        for (state_type, name, data) in steps {
            let (input, output) = (data.to_string(), data.to_string());
            events
                .push((format!("{state_type}StateEntered"), json!({"name": name, "input": input})));
            events.push((
                format!("{state_type}StateExited"),
                json!({"name": name, "output": output}),
            ));
        }
        if ending.0 != "ExecutionSucceeded" {
            events.pop();
        }
        events.push((ending.0.to_owned(), ending.1.clone()));
        for (id, (event_type, details)) in (1..).zip(events) {
            let message = json!({
                "id": id.to_string(), "previous_event_id": (id - 1).to_string(), "type": event_type,
                "details": details, "event_timestamp": (1_780_272_000_000_u64 + id).to_string(),
                "execution_arn": format!("arn:aws:states:eu-west-1:123456789012:execution:m:e{index}"),
            });
            log += &format!("{message}\n");
        }
    }
    log
}

fn summarize_log(definition: &Value, log: &str) -> Value {
    let directory = create_directory(definition, &[]);
    directory.write("log.jsonl", log);
    directory.json(&[&REPLAY[..], &["--summary"]].concat())
}

#[test]
fn a_value_that_newly_reaches_default_is_shown_with_its_first_start_time() {
    let tickets = create_tickets(120, get_shifting_level);
    let summary = summarize(&create_definition(), &tickets);
    assert_eq!(summary["groups"], json!([]));
    assert_eq!(
        select_fields(&summary["new_values"], &["state", "path", "value", "count", "first_seen"]),
        json!([["Assign", "$.triage.level", "escalated", 3, "2026-06-02T06:00:00Z"]])
    );
    assert_eq!(summary["default_values"][0]["values"][4]["execution"], tickets[30].get_arn());
    let directory = create_directory(&create_definition(), &tickets);
    let screen = directory.run(&REPLAY).out;
    assert_has(&screen, r#"$.triage.level is "escalated", new since Tue 2 Jun 06:00Z"#);
    assert_has(&screen, "--execution t0030");
    let all = directory.run(&[&REPLAY[..], &["--summary", "--all"]].concat()).out;
    assert_has(&all, r#""trivial"  first seen Mon 1 Jun 03:00Z in t0003"#);
}

#[test]
fn identifiers_steady_values_and_near_misses_are_not_new_values() {
    let generators: [fn(u64) -> Value; 3] = [
        |index| format!("id-{index}").into(),
        |index| ["low", "minor", "normal"][index as usize % 3].into(),
        |index| if index < 50 { "low" } else { "URGENT" }.into(),
    ];
    for get_level in generators {
        let summary = summarize(&create_definition(), &create_tickets(100, get_level));
        assert_eq!(summary["new_values"], json!([]));
    }
}

#[test]
fn a_new_value_stays_on_the_screen_among_larger_groups() {
    let mut tickets = create_tickets(120, get_shifting_level);
    let causes = (0..104).map(|index| format!("{}Error", "A".repeat(1 + index / 4)));
    tickets
        .extend((120..).zip(causes).map(|(index, cause)| Ticket::throwing(index, "Error", &cause)));
    let screen = create_directory(&create_definition(), &tickets).run(&REPLAY).out;
    assert!(screen.lines().count() < 24, "{screen}");
    assert_has(&screen, "\"escalated\", new since");
    assert_has(&screen, "more groups");
}

#[test]
fn long_state_names_are_abbreviated_and_every_cause_is_kept() {
    const LEVELS: [&str; 6] = ["URGENT", "Urgent", "urgenT", "uRgent", "urGent", "urgEnt"];
    let rename = |text: String| text.replace("Assign", &"Assign the ticket to a team ".repeat(2));
    let tickets = create_tickets(12, |index| LEVELS[index as usize % 6].into());
    let directory = create_directory(&create_definition(), &[]);
    directory.write("machine.json", rename(create_definition().to_string()));
    directory.write("log.jsonl", rename(format_log(&tickets)));
    let screen = directory.run(&REPLAY).out;
    assert!(screen.lines().count() < 24, "{screen}");
    let text = Vec::from_iter(screen.split_whitespace()).join(" ");
    for level in LEVELS {
        assert_has(&text, &format!(r#"is "{level}", but rule 1 expects "urgent""#));
    }
}

#[test]
fn a_near_miss_that_keeps_a_loop_going_is_one_group() {
    let definition = json!({"StartAt": "Done?", "States": {
        "Done?": {"Type": "Choice", "Default": "Sleep",
            "Choices": [{"Variable": "$.status", "StringEquals": "DONE", "Next": "End"}]},
        "Sleep": {"Type": "Wait", "Seconds": 1, "Next": "Done?"},
        "End": {"Type": "Succeed"},
    }});
    let data = json!({"status": "Done"});
    let cycle = [("Choice", "Done?", data.clone()), ("Wait", "Sleep", data)];
    let steps = Vec::from_iter(cycle.into_iter().cycle().take(12));
    let log =
        format_choice_log(&[steps], ("ExecutionTimedOut", json!({"error": "States.Timeout"})));
    let groups = &summarize_log(&definition, &log)["groups"];
    assert_eq!(select_fields(groups, &["kind", "value"]), json!([["failure", "Done"]]));
}

fn create_score_definition(threshold: u32) -> Value {
    json!({"QueryLanguage": "JSONata", "StartAt": "Route", "States": {
        "Route": {"Type": "Choice", "Default": "Review", "Choices": [
            {"Condition": "{% $states.input.country in ['DE', 'AT'] %}", "Next": "Desk"},
            {"Condition": format!("{{% $states.input.score >= {threshold} %}}"), "Next": "Approve"},
        ]},
        "Desk": {"Type": "Succeed"}, "Approve": {"Type": "Succeed"}, "Review": {"Type": "Succeed"},
    }})
}

#[test]
fn a_group_of_type_errors_states_the_type_and_its_source() {
    let executions = ["732", "593"]
        .map(|score| vec![("Choice", "Route", json!({"country": "FR", "score": score}))]);
    let details = json!({"error": "States.QueryEvaluationError", "cause": "T2009"});
    let log = format_choice_log(&executions, ("ExecutionFailed", details));
    let groups = &summarize_log(&create_score_definition(700), &log)["groups"];
    assert_eq!(select_fields(groups, &["count", "path"]), json!([[2, "$states.input.score"]]));
    let message = groups[0]["message"].as_str().unwrap();
    assert_has(message, r#"the string "732", but rule 2 tests $states.input.score >= 700"#);
    assert_has(message, "from the execution's input");
}

#[test]
fn a_disagreement_lists_only_the_values_of_the_rule_that_differs() {
    let executions =
        [("FR", "Approve"), ("US", "Approve"), ("de", "Review")].map(|(country, next)| {
            let data = json!({"country": country, "score": 680});
            vec![("Choice", "Route", data.clone()), ("Succeed", next, data)]
        });
    let log = format_choice_log(&executions, ("ExecutionSucceeded", json!({"output": "{}"})));
    let groups = &summarize_log(&create_score_definition(700), &log)["groups"];
    assert_eq!(groups[0]["path"], "$states.input.score");
    assert_has(groups[1]["message"].as_str().unwrap(), "expects one of");
}

#[test]
fn a_piped_express_execution_is_opened_through_its_state_machine() {
    let tickets = create_tickets(2, |_| "URGENT".into());
    let log = format_log(&tickets).replace(":execution:tickets:", ":express:tickets:name:");
    let directory = create_directory(&create_definition(), &[]);
    assert_has(
        &directory.pipe(&log, &["replay", "machine.json", "-"]).out,
        "--history arn:aws:states:eu-west-1:123456789012:stateMachine:tickets --execution t0000",
    );
}

#[test]
fn pages_in_separate_files_are_joined_and_a_lone_page_is_reported() {
    let directory = create_directory(&create_definition(), &[]);
    for ticket in create_tickets(3, |_| "URGENT".into()) {
        let history: Value = serde_json::from_str(&ticket.format_history()).unwrap();
        let events = history["events"].as_array().unwrap();
        let page_count = if ticket.index == 2 { 1 } else { events.len() };
        for (number, event) in (1..=page_count).zip(events) {
            let page =
                json!({"events": [event], "nextToken": (number < events.len()).then_some("t")});
            directory
                .write(&format!("pages/{}-{number}.json", ticket.get_name()), page.to_string());
        }
    }
    let summary = directory.json(&["replay", "machine.json", "pages", "--summary"]);
    assert_eq!(summary["statuses"], json!({"succeeded": 2}));
    assert_eq!(summary["groups"][0]["executions"], json!(["t0000", "t0001"]));
    assert_eq!(select_fields(&summary["unreadable"], &["name"]), json!([["t0002-1"]]));
    let opened = directory.run(&["machine.json", "--history", "pages", "--execution", "t0000"]);
    assert_has(&opened.out, "SUCCEEDED");
}

#[test]
fn unrelated_files_in_a_directory_are_noted_and_damaged_histories_are_not_excused() {
    let directory = create_directory(&create_definition(), &[]);
    let history = Ticket::returning(0, "low".into()).format_history();
    directory.write("histories/a.json", &history);
    directory.write("histories/b.json", &history);
    directory.write("histories/README.md", "Each file has \"events\".");
    directory.write("histories/Thumbs.db", [0xd0, 0xcf, 0]);
    directory.write("histories/machine.json", create_definition().to_string());
    let arguments = ["run", "machine.json", "--history", "histories"];
    let run = directory.run(&arguments);
    assert_eq!(run.code, 0, "{}", run.out);
    assert_has(&run.err, "ignored files that hold no history: histories/README.md");
    for (name, content) in [("c.json", ""), ("c.json", "{\"eve"), ("c.bak", &history[..40])] {
        directory.write(&format!("histories/{name}"), content);
        assert_eq!(directory.run(&arguments).code, 2, "{name}: {content}");
        std::fs::remove_file(directory.path(&format!("histories/{name}"))).unwrap();
    }
}

#[test]
fn concatenated_files_may_have_byte_order_marks_and_csv_is_named() {
    let directory = create_directory(&create_definition(), &[]);
    let histories = create_tickets(3, |_| "low".into()).into_iter();
    let histories = histories.map(|ticket| format!("\u{feff}{}", ticket.format_history()));
    directory.write("log.jsonl", String::from_iter(histories));
    assert_has(&directory.run(&REPLAY).out, "3 executions");
    directory.write("log.jsonl", "timestamp,message\n1,\"{\"\"id\"\":\"\"1\"\"}\"\n");
    assert_has(&directory.run(&REPLAY).err, "log.jsonl is CSV");
}

#[test]
fn a_log_of_two_state_machines_is_noted_and_either_can_be_selected() {
    let log = format_log(&create_tickets(2, |_| "low".into()));
    let directory = create_directory(&create_definition(), &[]);
    directory.write("log.jsonl", log.replace(":tickets:", ":other:") + &log);
    assert_has(&directory.run(&REPLAY).err, "belong to other and tickets");
    let run = directory.run(&[&REPLAY[..], &["--state-machine", "tickets"]].concat());
    assert!(run.out.starts_with("2 executions") && run.err.is_empty(), "{}{}", run.out, run.err);
}

#[test]
fn an_empty_selection_states_the_time_range_of_the_source() {
    let directory = create_directory(&create_definition(), &create_tickets(3, |_| "low".into()));
    let run = directory.run(&[&REPLAY[..], &["--since", "2026-06-03T12:00"]].concat());
    assert_has(&run.err, "from 2026-06-01T00:00Z to 2026-06-01T02:00Z");
    assert!(!run.out.contains("found no failure"), "{}", run.out);
}

#[test]
fn a_summary_can_be_restricted_to_a_task_and_starts_with_a_table_in_markdown() {
    let tickets = [Ticket::throwing(0, "A|B", ""), Ticket::returning(1, "URGENT".into())];
    let directory = create_directory(&create_definition(), &tickets);
    let options = ["--state", "Classify", "--format", "markdown"];
    let markdown = directory.run(&[&REPLAY[..], &options].concat()).out;
    assert_has(&markdown, r"| 1 | Failure | `Classify fails with A\|B, caught → Dropped` |");
    assert!(!markdown.contains("URGENT"), "{markdown}");
}

#[test]
fn an_unknown_rerun_names_what_prevents_the_reuse_of_a_result() {
    let resource = "arn:aws:lambda:eu-west-1:123456789012:function:classify";
    let scheduled = r#""type":"LambdaFunctionScheduled","details":{"#;
    let log = format_log(&[0, 1].map(|index| Ticket::throwing(index, "States.Timeout", "")))
        .replace(
            scheduled,
            &format!(r#"{scheduled}"resource":"{resource}","timeoutInSeconds":30,"#),
        );
    for (field, value, expected) in [
        ("TimeoutSeconds", json!(120), "the recorded call timed out under a lower limit"),
        ("Retry", json!([{"ErrorEquals": ["States.ALL"]}]), "attempt 2 is not in the recording"),
        ("Resource", json!(format!("{resource}2")), "its Resource has changed"),
        ("Parameters", json!({"age.$": "$.age", "version": 2}), "argument $.version has changed"),
    ] {
        let mut definition = create_definition();
        definition["States"]["Classify"]["TimeoutSeconds"] = json!(30);
        definition["States"]["Classify"][field] = value;
        let directory = create_directory(&definition, &[]);
        directory.write("log.jsonl", &log);
        let arguments = ["run", "machine.json", "--history", "log.jsonl"];
        let report = directory.json(&arguments);
        assert_has(report["unknown_groups"][0]["message"].as_str().unwrap(), expected);
        assert_has(
            &directory.run(&[&arguments[..], &["--execution", "t0000"]].concat()).out,
            expected,
        );
    }
}

#[test]
fn a_piped_express_execution_with_a_shared_id_is_opened_by_its_name() {
    let tickets = create_tickets(2, |_| "URGENT".into());
    let mut log = format_log(&tickets).replace(":execution:", ":express:");
    for name in tickets.iter().map(Ticket::get_name) {
        log = log.replace(&format!(":tickets:{name}"), &format!(":tickets:{name}:shared"));
    }
    let directory = create_directory(&create_definition(), &[]);
    let summary = directory.pipe(&log, &["replay", "machine.json", "-"]).out;
    assert_has(&summary, ":stateMachine:tickets --execution t0000");
}

#[test]
fn abridged_groups_with_the_same_error_keep_their_causes() {
    let causes = ["403", "404", "409", "429", "500", "502", "503"]
        .map(|code| format!("Status code: {code}"));
    let tickets = (0..).zip(&causes).map(|(index, cause)| Ticket::throwing(index, "Error", cause));
    let directory = create_directory(&create_definition(), &Vec::from_iter(tickets));
    let summary = directory.run(&["replay", "machine.json", "log.jsonl"]).out;
    assert!(summary.lines().count() < 24, "{summary}");
    for cause in &causes {
        assert_has(&summary.split_whitespace().collect::<Vec<_>>().join(" "), cause);
    }
}

#[test]
fn an_error_payload_is_a_group_of_its_own_with_its_message() {
    let results = [json!({"statusCode": 503, "body": "no capacity"}), json!({"rank": 1})];
    let definition = create_definition();
    let tickets = Vec::from_iter((0..).zip(results).map(|(index, result)| Ticket {
        outcome: TaskOutcome::Return(result),
        input: json!({}),
        ..Ticket::returning(index, Value::Null)
    }));
    assert_eq!(
        select_fields(&summarize(&definition, &tickets)["groups"], &["count"]),
        json!([[1], [1]])
    );
    let screen = collapse_whitespace(&create_directory(&definition, &tickets).run(&REPLAY).out);
    assert_has(
        &screen,
        r#"Classify returned an error instead of throwing it; cause: statusCode 503, body "no capacity""#,
    );
}

#[test]
fn access_errors_are_grouped_by_action_even_if_its_service_has_a_digit() {
    let causes = [
        "u1 may not call s3:PutObject",
        "u2 may not call s3:PutObject",
        "u3 may not call s3:ListBucket",
    ];
    let tickets = Vec::from_iter(
        (0..).zip(causes).map(|(index, cause)| Ticket::throwing(index, "Denied", cause)),
    );
    let summary = summarize(&create_definition(), &tickets);
    assert_eq!(select_fields(&summary["groups"], &["count"]), json!([[2], [1]]));
}

#[test]
fn a_state_that_has_become_a_task_is_reported_as_such() {
    let mut definition = create_definition();
    definition["States"]["Queue"] =
        json!({"Type": "Task", "Resource": "arn:aws:states:::sqs:sendMessage", "End": true});
    let directory = create_directory(&definition, &create_tickets(2, |_| "low".into()));
    let screen = directory.run(&["run", "machine.json", "--history", "log.jsonl"]).out;
    assert_has(
        &collapse_whitespace(&screen),
        "Queue has no recorded result, since it is not a Task in the recording",
    );
}
