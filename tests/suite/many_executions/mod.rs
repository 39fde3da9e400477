//! `replay --summary`, and `run --history` with several executions.

mod first_screen;
mod traffic;

use std::collections::BTreeMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use self::traffic::{TaskOutcome, Ticket, create_definition, format_log, generate_tickets};
use crate::support::{TestDirectory, assert_has, seed_count};

fn create_directory(definition: &Value, tickets: &[Ticket]) -> TestDirectory {
    TestDirectory::with(&[
        ("machine.json", &definition.to_string()),
        ("log.jsonl", &format_log(tickets)),
    ])
}

fn summarize(definition: &Value, tickets: &[Ticket]) -> Value {
    create_directory(definition, tickets).json(&[
        "replay",
        "machine.json",
        "log.jsonl",
        "--summary",
    ])
}

/// The given `fields` of each object in `array`.
fn select_fields(array: &Value, fields: &[&str]) -> Value {
    let select =
        |object: &Value| fields.iter().map(|field| object[field].clone()).collect::<Value>();
    array.as_array().unwrap().iter().map(select).collect()
}

/// The names of the executions of each group, by the JSON of its `fields`.
fn index_groups(groups: &Value, fields: &[&str]) -> BTreeMap<String, Vec<String>> {
    let keys = select_fields(groups, fields);
    let mut index = BTreeMap::new();
    for (key, group) in keys.as_array().unwrap().iter().zip(groups.as_array().unwrap()) {
        let executions = group["executions"].as_array().unwrap();
        assert_eq!(group["count"], executions.len());
        let names = executions
            .iter()
            .map(|arn| arn.as_str().unwrap().rsplit(':').next().unwrap().to_owned());
        assert!(index.insert(key.to_string(), names.collect()).is_none(), "{key} is split");
    }
    index
}

fn group_tickets(
    tickets: &[Ticket],
    get_key: impl Fn(&Ticket) -> Option<Value>,
) -> BTreeMap<String, Vec<String>> {
    let mut index: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (key, ticket) in tickets.iter().filter_map(|ticket| Some((get_key(ticket)?, ticket))) {
        index.entry(key.to_string()).or_default().push(ticket.get_name());
    }
    index
}

/// Accepts "URGENT" as intended, and "urgent-old" by accident.
fn create_changed_definition() -> Value {
    let mut definition = create_definition();
    let tests = ["urgent*", "URGENT"]
        .map(|pattern| json!({"Variable": "$.triage.level", "StringMatches": pattern}));
    definition["States"]["Assign"]["Choices"][0] = json!({"Or": tests, "Next": "Page"});
    definition
}

#[test]
fn summaries_and_reruns_equal_the_ground_truth_in_every_form() {
    for seed in 0..seed_count(3) {
        let tickets = generate_tickets(seed, 80);
        let directory = create_directory(&create_definition(), &tickets);
        directory.write("changed.json", create_changed_definition().to_string());
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(format_log(&tickets).as_bytes()).unwrap();
        directory.write("log.gz", encoder.finish().unwrap());
        for ticket in &tickets {
            directory
                .write(&format!("histories/{}.json", ticket.get_name()), ticket.format_history());
        }
        let mut expected_causes = group_tickets(&tickets, |ticket| {
            Some(match ticket.get_transition() {
                None => json!(["failure", "Classify", "Timedout", null, null]),
                Some("States.Runtime") => {
                    json!(["failure", "Assign", "States.Runtime", "$.age", null])
                }
                Some("Dropped") => {
                    json!(["failure", "Assign", "Dropped", "$.triage.level", "spam"])
                }
                Some(_) => return None,
            })
        });
        expected_causes.extend(group_tickets(&tickets, |ticket| {
            (ticket.get_level() == Some("URGENT"))
                .then(|| json!(["near-miss", "Assign", null, "$.triage.level", "URGENT"]))
        }));
        let expected_changes = group_tickets(&tickets, |ticket| {
            matches!(ticket.get_level(), Some("URGENT" | "urgent-old"))
                .then(|| json!(["Assign", ticket.get_transition(), "Page"]))
        });
        let count =
            |next| tickets.iter().filter(|ticket| ticket.get_transition() == Some(next)).count();
        let expected_branches = json!([
            [1, "Page", count("Page")],
            [2, "Archive", 0],
            [3, "Dropped", count("Dropped")],
            [null, "Queue", count("Queue")],
        ]);
        let succeeded_count = count("Page") + count("Queue");
        for source in ["log.jsonl", "log.gz", "histories"] {
            let summary = directory.json(&["replay", "machine.json", source, "--summary"]);
            let fields = ["kind", "state", "error", "path", "value"];
            assert_eq!(index_groups(&summary["groups"], &fields), expected_causes, "{source}");
            assert_eq!(
                select_fields(&summary["branches"], &["rule", "next", "count"]),
                expected_branches
            );
            assert_eq!(
                summary["statuses"],
                json!({"succeeded": succeeded_count, "failed": 80 - succeeded_count})
            );

            let reruns = directory.json(&["run", "changed.json", "--history", source]);
            assert_eq!(index_groups(&reruns["groups"], &["state", "old", "new"]), expected_changes);
            let changed_count: usize = expected_changes.values().map(Vec::len).sum();
            let counts = select_fields(&json!([reruns]), &["same", "changed", "unknown"]);
            assert_eq!(counts, json!([[80 - changed_count, changed_count, 0]]));
        }
    }
}

#[test]
fn variable_tokens_do_not_split_a_group_and_distinct_messages_do() {
    let lambda_error =
        |message: &str| json!({"errorMessage": message, "trace": [message]}).to_string();
    let causes = [
        lambda_error("Order 17 has no address (2026-06-01T10:00:00Z)"),
        lambda_error("Order 9b2 has no address (2026-06-02T11:30:00Z)"),
        "Status code: 429".into(),
        "Status code: 503".into(),
        "Unknown customer ann".into(),
        "Unknown customer bob".into(),
        "Unknown customer cy".into(),
        "Unknown customer dee".into(),
        "The card was declined".into(),
        "The card was stolen".into(),
    ];
    let tickets = Vec::from_iter(
        (0..).zip(&causes).map(|(index, cause)| Ticket::throwing(index, "Error", cause)),
    );
    let groups = &summarize(&create_definition(), &tickets)["groups"];
    assert_eq!(select_fields(groups, &["count"]), json!([[4], [2], [1], [1], [1], [1]]));
    assert_eq!(groups[0]["first_seen"], "2026-06-01T04:00:00Z");
    assert_eq!(groups[0]["last_seen"], "2026-06-01T07:00:00Z");
}

fn group_causes(causes: &[String]) -> Value {
    let tickets = (0..).zip(causes).map(|(index, cause)| Ticket::throwing(index, "Error", cause));
    summarize(&create_definition(), &Vec::from_iter(tickets))["groups"].take()
}

#[test]
fn error_codes_split_a_group_and_identifiers_that_resemble_them_do_not() {
    let rows = [
        (["403", "500", "502", "503"], 4),
        (["ECONNREFUSED", "ETIMEDOUT", "ECONNRESET", "EHOSTUNREACH"], 4),
        (["KeyError", "TypeError", "IOException", "NOT_FOUND"], 4),
        (["17", "404", "503", "9001"], 1),
    ];
    for (tokens, expected_count) in rows {
        let groups = group_causes(&tokens.map(|token| format!("upstream returned {token}")));
        assert_eq!(groups.as_array().unwrap().len(), expected_count, "{tokens:?}");
    }
}

#[test]
fn a_group_shows_its_commonest_messages_first() {
    let groups = group_causes(&["E1", "E2", "E2"].map(|code| format!("fault {code}")));
    assert_has(groups[0]["message"].as_str().unwrap(), "causes: 2× fault E2, 1× fault E1");
}

#[test]
fn a_visit_at_the_end_of_a_record_counts_for_the_branch_that_its_input_takes() {
    let ticket = Ticket::returning(0, "unlisted".into());
    let mut history: Value = serde_json::from_str(&ticket.format_history()).unwrap();
    let events = history["events"].as_array_mut().unwrap();
    let visit_index = events.iter().position(|event| event["type"] == "ChoiceStateEntered");
    events.truncate(visit_index.unwrap() + 1);
    let directory = create_directory(&create_definition(), &[]);
    directory.write("log.jsonl", history.to_string());
    let summary = directory.json(&["replay", "machine.json", "log.jsonl", "--summary"]);
    assert_eq!(summary["branches"], summarize(&create_definition(), &[ticket])["branches"]);
}

#[test]
fn near_misses_are_grouped_by_string_or_by_type() {
    let levels = [json!(1), json!(2), json!(3), json!("Urgent"), json!("Urgent"), json!("urgent ")];
    let tickets =
        Vec::from_iter((0..).zip(levels).map(|(index, level)| Ticket::returning(index, level)));
    let groups = &summarize(&create_definition(), &tickets)["groups"];
    assert_eq!(
        select_fields(groups, &["count", "value"]),
        json!([[3, null], [2, "Urgent"], [1, "urgent "]])
    );
}

#[test]
fn a_value_that_a_later_rule_accepts_is_no_near_miss() {
    let mut definition = create_definition();
    definition["States"]["Assign"]["Choices"][2] =
        json!({"Variable": "$.triage.level", "StringEquals": "Urgent", "Next": "Queue"});
    assert_eq!(
        summarize(&definition, &[Ticket::returning(0, "Urgent".into())])["groups"],
        json!([])
    );
}

#[test]
fn disagreements_are_grouped_and_branches_count_the_record() {
    let tickets = [0, 1].map(|index| Ticket::returning(index, "URGENT".into()));
    let summary = summarize(&create_changed_definition(), &tickets);
    assert_eq!(
        select_fields(&summary["groups"], &["kind", "state", "count"]),
        json!([["disagreement", "Assign", 2]])
    );
    assert_eq!(select_fields(&summary["branches"], &["count"]), json!([[0], [0], [0], [2]]));
    let directory = create_directory(&create_changed_definition(), &tickets);
    assert_eq!(directory.run(&["replay", "machine.json", "log.jsonl"]).code, 1);
}

#[test]
fn a_frequent_default_value_is_found_among_many_distinct_ones() {
    let create_ticket = |index: u64| match index {
        400.. => Ticket::returning(index, "late".into()),
        _ => Ticket::returning(index, format!("id-{index}").into()),
    };
    let summary = summarize(&create_definition(), &Vec::from_iter((0..450).map(create_ticket)));
    let values = select_fields(&summary["default_values"][0]["values"], &["value", "count"]);
    assert_eq!(values[0], json!(["late", 50]));
    assert_eq!(summary["default_values"][0]["distinct_count"], 401);
    assert_eq!(select_fields(&summary["new_values"], &["value"]), json!([["late"]]));
}

#[test]
fn many_groups_fit_one_screen_and_all_lists_them() {
    const ERRORS: [&str; 30] = [
        "A",
        "B",
        "C",
        "D",
        "E",
        "F",
        "G",
        "H",
        "I",
        "J",
        "K",
        "L",
        "M",
        "N",
        "O",
        "P",
        "Q",
        "R",
        "S",
        "T",
        "U",
        "V",
        "W",
        "X",
        "Y",
        "Z",
        "AA",
        "AB",
        "AC",
        "`\u{1b}[2J",
    ];
    let cause = "a long message ".repeat(40);
    let tickets = Vec::from_iter(
        (0..).zip(ERRORS).map(|(index, error)| Ticket::throwing(index, error, &cause)),
    );
    let directory = create_directory(&create_definition(), &tickets);
    let screen = directory.run(&["replay", "machine.json", "log.jsonl"]).out;
    assert!(
        screen.lines().count() < 24 && screen.lines().all(|line| line.width() <= 80),
        "{screen}"
    );
    assert_has(&screen, "note: --summary --all shows");
    for (format, expected_count) in [("text", 30), ("markdown", 60)] {
        let all = directory
            .run(&["replay", "machine.json", "log.jsonl", "--summary", "--all", "--format", format])
            .out;
        assert_eq!(all.matches("Classify fails with").count(), expected_count);
        assert!(!all.contains('\u{1b}'));
    }
}

#[test]
fn each_printed_command_opens_an_execution_of_its_group() {
    let tickets = [Ticket::returning(0, "low".into()), Ticket::returning(1, "URGENT".into())];
    let directory = create_directory(&create_definition(), &tickets);
    directory.write("changed.json", create_changed_definition().to_string());
    for ticket in &tickets {
        directory.write(&format!("histories/{}.json", ticket.get_name()), ticket.format_history());
    }
    for source in ["log.jsonl", "histories"] {
        for arguments in
            [&["replay", "machine.json", source][..], &["run", "changed.json", "--history", source]]
        {
            let output = directory.run(arguments).out;
            let command =
                output.lines().find_map(|line| line.trim().strip_prefix("sfnwhy ")).unwrap();
            let words = shlex::split(command).unwrap();
            let opened = directory.run(&Vec::from_iter(words.iter().map(String::as_str))).out;
            assert_has(&opened, "\"URGENT\"");
            assert!(!opened.contains("2 executions"), "{opened}");
        }
    }
}

#[test]
fn unreadable_executions_are_named_and_inconclusive() {
    let history = Ticket::returning(0, "low".into()).format_history();
    let directory = create_directory(&create_definition(), &[]);
    directory.write("histories/good.json", &history);
    directory.write("histories/broken.json", &history[..20]);
    for arguments in [
        &["replay", "machine.json", "histories", "--summary"][..],
        &["run", "machine.json", "--history", "histories"],
    ] {
        let run = directory.run(arguments);
        assert_eq!(run.code, 2, "{}", run.out);
        assert_has(&run.out, "broken.json");
        let report = directory.json(arguments);
        assert_eq!(
            select_fields(&report["unreadable"], &["name"]),
            json!([["histories/broken.json"]])
        );
        assert_eq!(report["executions"], 1);
    }
}

#[test]
fn a_rerun_lists_each_deciding_value_with_its_recorded_one() {
    let mut tickets = [0, 1, 2].map(|index| Ticket::returning(index, Value::Null));
    for (ticket, level) in tickets.iter_mut().zip(["low", "low", "none"]) {
        ticket.outcome = TaskOutcome::Return(json!({"level": level, "guess": "urgent"}));
    }
    let mut definition = create_definition();
    definition["States"]["Classify"]["ResultSelector"] = json!({"level.$": "$.guess"});
    let run = create_directory(&definition, &tickets).run(&[
        "run",
        "machine.json",
        "--history",
        "log.jsonl",
    ]);
    assert_eq!(run.code, 1);
    assert_has(&run.out, r#"2 where $.triage.level is "urgent" (was "low"), as in t0000"#);
    assert_has(&run.out, r#"1 where $.triage.level is "urgent" (was "none"), as in t0002"#);
}

#[test]
fn reruns_exit_with_0_if_the_same_and_2_if_unknown() {
    let tickets = [0, 1].map(|index| Ticket::returning(index, "low".into()));
    let arguments = ["run", "machine.json", "--history", "log.jsonl"];
    let mut definition = create_definition();
    assert_eq!(create_directory(&definition, &tickets).run(&arguments).code, 0);

    definition["States"]["Classify"]["Parameters"] = json!({"version": 2});
    let directory = create_directory(&definition, &tickets);
    assert_eq!(directory.run(&arguments).code, 2);
    let groups = &directory.json(&arguments)["unknown_groups"];
    assert_eq!(
        select_fields(groups, &["reason", "state", "count"]),
        json!([["missing-result", "Classify", 2]])
    );
    let mocks = r#"{"Classify": {"Return": {"level": "low"}}}"#;
    assert_eq!(directory.run(&[&arguments[..], &["--mocks", mocks]].concat()).code, 0);
}

#[test]
fn a_collection_of_one_execution_keeps_the_exit_codes_of_a_collection() {
    let mut definition = create_definition();
    definition["States"]["Assign"]["Default"] = "Archive".into();
    let tickets = [Ticket::returning(0, "low".into())];
    let directory = create_directory(&definition, &tickets);
    directory.write("histories/log.jsonl", format_log(&tickets));
    let get_code = |options: &[&str]| {
        directory.run(&[&["run", "machine.json", "--history"], options].concat()).code
    };
    assert_eq!(get_code(&["histories"]), 1);
    assert_eq!(get_code(&["log.jsonl", "--limit", "1"]), 1);
    assert_eq!(get_code(&["log.jsonl"]), 0);
}
