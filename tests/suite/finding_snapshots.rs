//! The whole output of `check --notes` for one fixture of each finding code.
//! `UPDATE_EXPECT=1 cargo test` rewrites the `.txt` files in `tests/snapshots/findings`, and the
//! tables in `docs/findings.md`.

use expect_test::expect_file;
use sfnwhy::lint::{LINTS, Lint};
use sfnwhy::source::{Code, Severity};

use crate::command_snapshots::format_transcript;
use crate::support::TestDirectory;

/// Returns the file name and the content of the fixture for `code`.
fn read_fixture(code: &str) -> (String, String) {
    let fixture = ["json", "tf"].into_iter().find_map(|extension| {
        let file_name = format!("{code}.{extension}");
        let content = std::fs::read_to_string(format!("tests/snapshots/findings/{file_name}"));
        Some((file_name, content.ok()?))
    });
    fixture.unwrap_or_else(|| panic!("tests/snapshots/findings has no fixture for {code}"))
}

#[test]
fn each_code_is_reported_for_its_fixture() {
    for Lint { code, .. } in LINTS {
        let name = code.name;
        let (file_name, content) = read_fixture(name);
        let directory = TestDirectory::with(&[(&file_name, &content)]);
        // An unreadable file is a finding in a directory, and a usage error when it is named.
        let path = if *code == Code::UNREADABLE { "." } else { &file_name };
        let run = directory.run(&["check", path, "--notes"]);
        let transcript = format_transcript(&format!("check {path} --notes"), &run);
        let is_reported = transcript.contains(&format!("[{name}]"));
        assert!(is_reported, "{name} is not reported:\n{transcript}");
        expect_file![format!("../snapshots/findings/{name}.txt")].assert_eq(&transcript);
    }
}

#[test]
fn documentation_tables_match_the_lints() {
    const TABLE_HEADER: &str = "| Code | Meaning | Example | Fix |\n|---|---|---|---|\n";
    let page = std::fs::read_to_string("docs/findings.md").unwrap();
    let mut sections = page.split(TABLE_HEADER);
    let mut expected = sections.next().unwrap().to_owned();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        expected += TABLE_HEADER;
        let mut lints: Vec<_> =
            LINTS.iter().filter(|lint| lint.code.severity == severity).collect();
        lints.sort_by_key(|lint| lint.code.name);
        for Lint { code, summary, example, remedy, .. } in lints {
            expected += &format!("| `{}` | {summary} | {example} | {remedy} |\n", code.name);
        }
        let lines = sections.next().expect("one table for each severity").split_inclusive('\n');
        expected.extend(lines.skip_while(|line| line.starts_with('|')));
    }
    expect_file!["../../docs/findings.md"].assert_eq(&expected);
}

#[test]
fn snippet_escapes_control_characters_and_keeps_the_column_of_a_long_line() {
    let comment = "界".repeat(100) + "\u{202e}";
    let before_target = format!(r#"{{"Comment": "{comment}", "StartAt": "#);
    let definition =
        before_target.clone() + r#""\u001b[2J", "States": {"\u001b[1m": {"Type": "Pass"}}}"#;
    let run = TestDirectory::with(&[("m.json", &definition)]).run(&["check", "m.json"]);
    assert!(!run.out.contains(['\u{1b}', '\u{202e}']), "{}", run.out);
    let column = before_target.chars().count() + 1;
    assert!(run.out.contains(&format!("--> m.json:1:{column}\n")), "{}", run.out);
}
