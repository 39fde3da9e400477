//! When a case passes, which files `test` and `route` read, and the assumptions that they name.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, machine};

const ASSUMPTION: &str = "no recording of AWS confirms that * matches a line break";

/// `machine.json` calls Fetch, and then matches `$.title` against a pattern.
fn create_directory() -> TestDirectory {
    let rule = json!({"Variable": "$.title", "StringMatches": "<*>", "Next": "Tag"});
    let definition = machine(json!({
        "Fetch": {"Type": "Task", "Resource": "fetch", "Next": "Kind?"},
        "Kind?": {"Type": "Choice", "Choices": [rule], "Default": "Text"},
        "Tag": {"Type": "Task", "Resource": "tag", "End": true},
        "Text": {"Type": "Succeed"},
    }));
    TestDirectory::with(&[("machine.json", &definition)])
}

fn build_mocks(title: &str) -> Value {
    json!({"Fetch": {"Return": {"title": title}}})
}

#[test]
fn a_case_passes_only_if_it_checks_a_known_result() {
    let rows = [
        (json!({}), json!({"error": null}), 2),
        (json!({}), json!({"branches": {"Kind?": []}}), 2),
        (json!({}), json!({"status": "succeeded"}), 2),
        (json!({}), json!({"status": "undecided"}), 0),
        (build_mocks("a"), json!({"branches": {"Kind": []}}), 1),
        (build_mocks("a"), json!({"branches": {"Text": []}}), 1),
        (build_mocks("a"), json!({"branches": {}}), 2),
        (build_mocks("a"), json!({"branches": {}, "status": "succeeded"}), 0),
        (build_mocks("<a>"), json!({"output": "<unknown>"}), 2),
        (build_mocks("<a>"), json!({"output": 1}), 2),
        (build_mocks("<a>"), json!({"status": "succeeded"}), 0),
    ];
    let directory = create_directory();
    assert_rows(rows, |(mocks, expect, expected_code)| {
        let case = json!({"input": {}, "mocks": mocks, "expect": expect}).to_string();
        let run = directory.pipe(&case, &["test", "machine.json", "-"]);
        (run.code != expected_code).then(|| format!("{case}: {}{}", run.out, run.err))
    });
}

#[test]
fn a_case_of_one_state_does_not_pass_while_undecided() {
    let rule = json!({"Variable": "$limit", "NumericEquals": 1, "Next": "Yes"});
    let definition = json!({"Type": "Choice", "Choices": [rule], "Default": "No"}).to_string();
    let case = r#"{"input": {}, "expect": {"error": null}}"#;
    let run = TestDirectory::with(&[]).pipe(case, &["test", &definition, "-"]);
    assert_eq!(run.code, 2);
    assert_has(&run.out, r#"outcome is "undecided""#);
}

#[test]
fn every_command_names_an_assumption_that_its_result_rests_on() {
    let directory = create_directory();
    for (title, is_assumed) in [("<a\nb>", true), ("<ab>", false)] {
        let input = json!({"title": title});
        let execution =
            json!({"input": {}, "mocks": build_mocks(title), "expect": {"error": null}});
        directory.write("inputs.jsonl", format!("{input}\n"));
        directory.write("mocks.json", build_mocks(title).to_string());
        directory
            .write("state.jsonl", json!({"input": input, "expect": {"next": "Tag"}}).to_string());
        directory.write("execution.jsonl", execution.to_string());
        let commands = [
            "run machine.json {} --mocks mocks.json",
            "route machine.json inputs.jsonl",
            "route machine.json inputs.jsonl --summary",
            "test machine.json state.jsonl",
            "test machine.json execution.jsonl",
        ];
        let rows =
            commands.iter().flat_map(|command| [command.to_string(), format!("{command} --json")]);
        assert_rows(rows, |command| {
            let run = directory.run(&command.split(' ').collect::<Vec<_>>());
            let text = (run.out + &run.err).split_whitespace().collect::<Vec<_>>().join(" ");
            (run.code != 0 || text.contains(ASSUMPTION) != is_assumed)
                .then(|| format!("{command}: {text}"))
        });
    }
}

#[test]
fn route_reads_the_items_of_one_array_as_inputs() {
    let rows = [
        ("[\n  {\n    \"title\": \"<a>\"\n  },\n  {\"title\": \"], [\"}\n]\n", "2 Tag,5 Text"),
        (r#" [{"title": "<a>"}, 1, {"title": "b"}] "#, "1 Tag,2 null,3 Text"),
        ("[\n]", ""),
        // JSON Lines whose records are arrays.
        ("[{\"title\": \"<a>\"}]\n\n[]\n", "1 null,3 null"),
        ("[oops\n{\"title\": \"<a>\"}\n", "1 null,2 Tag"),
    ];
    let directory = create_directory();
    assert_rows(rows, |(text, expected)| {
        let run = directory.pipe(text, &["route", "machine.json", "-", "--json"]);
        let describe = |line: &str| {
            let line: Value = line.parse().unwrap();
            format!("{} {}", line["line"], line["next"].as_str().unwrap_or("null"))
        };
        let actual = run.out.lines().map(describe).collect::<Vec<_>>().join(",");
        (actual != expected).then(|| format!("{text}: {actual} {}", run.err))
    });
    let truncated = directory.pipe("[\n{},\n", &["route", "machine.json", "-"]);
    assert_eq!((truncated.code, &*truncated.out), (2, ""));
}

#[test]
fn an_array_on_one_line_is_one_input_for_a_state_that_reads_an_item() {
    let rule = json!({"Variable": "$[1]", "NumericEquals": 2, "Next": "Yes"});
    let definition = json!({"Type": "Choice", "Choices": [rule], "Default": "No"}).to_string();
    assert_eq!(
        TestDirectory::with(&[]).pipe("[1, 2]\n", &["route", &definition, "-"]).out,
        "Yes\n"
    );
}

#[test]
fn test_reads_an_array_of_cases_and_names_their_lines() {
    let case = |next| json!({"input": {"title": "a"}, "expect": {"next": next}});
    let directory = create_directory();
    directory.write("cases.json", format!("{:#}", json!([case("Text"), case("Tag")])));
    let result = directory.json(&["test", "machine.json", "cases.json"]);
    assert_eq!((&result["passed"], &result["failures"][0]["line"]), (&json!(1), &json!(10)));
}

#[test]
fn no_case_is_appended_to_an_array() {
    let directory = TestDirectory::with(&[("cases.json", "[]")]);
    let cases = std::iter::once(sfnwhy::workspace::cases::Case::default());
    assert!(sfnwhy::workspace::cases::append(&directory.path("cases.json"), cases).is_err());
    assert_eq!(directory.read("cases.json"), "[]");
}

#[test]
fn expected_notes_and_rules_are_compared_without_their_sentences() {
    let rule = json!({"Variable": "$.n", "NumericEquals": 1, "Next": "One"});
    let definition = json!({"Type": "Choice", "Choices": [rule]}).to_string();
    let directory = TestDirectory::with(&[("state.json", &definition)]);
    let mut rules = directory.json(&["explain", "state.json", r#"{"n": 2}"#])["rules"].take();
    rules[0]["why"] = "An older sentence.".into();
    let mut other_result = rules.clone();
    other_result[0]["result"] = "true".into();
    let rows = [
        (json!({"rules": rules}), 0),
        (json!({"rules": other_result}), 1),
        (json!({"notes": ["note: older wording", "help: older advice"]}), 0),
        (json!({"notes": []}), 1),
    ];
    assert_rows(rows, |(expect, exit_code)| {
        directory.write("cases.jsonl", json!({"input": {"n": 2}, "expect": expect}).to_string());
        let run = directory.run(&["test", "state.json", "cases.jsonl"]);
        (run.code != exit_code).then(|| format!("{expect}: exit {}: {}", run.code, run.out))
    });
}
