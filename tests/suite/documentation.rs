//! Each `console` example in the docs is run, and must print what the docs show. `…` stands for any
//! lines.

use crate::support::TestDirectory;

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["…", rest @ ..], _) => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        ([line, shown @ ..], [first, printed @ ..]) => line == first && matches(shown, printed),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

#[test]
fn documented_examples_print_what_they_show() {
    let pages = std::fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain(["README.md".into()]);
    let mut examples = 0;
    for text in pages.map(|page| std::fs::read_to_string(page).unwrap()) {
        let directory = TestDirectory::with_samples();
        let blocks =
            text.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
        for example in blocks.flat_map(|block| block.split("\n$ sfnwhy ").skip(1)) {
            let lines: Vec<&str> = example.lines().collect();
            let (command, target) = lines[0].split_once(" > ").unwrap_or((lines[0], ""));
            let mut run = directory.run(
                &shlex::split(command).unwrap().iter().map(String::as_str).collect::<Vec<_>>(),
            );
            if !target.is_empty() {
                directory.write(target, std::mem::take(&mut run.out));
            }
            let printed = run.out + &run.err;
            assert!(
                matches(&lines[1..], &printed.lines().collect::<Vec<_>>()),
                "sfnwhy {command} prints\n{printed}"
            );
            examples += 1;
        }
    }
    assert!(examples >= 10);
}
