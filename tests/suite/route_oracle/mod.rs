//! Tries to refute the claims of `check`, `reach` and `cover` by concrete runs of random machines.

mod corpus;
mod equivalence;
mod exhaustive;
mod generator;
mod subject;
mod type_soundness;

use serde_json::{Value, json};

use self::subject::{Branch, Execution, Subject, is_nested, resolve_path};
use crate::property::{Evidence, Verdict, check_property};
use crate::support::{TestDirectory, seed_count, sfnwhy, sfnwhy_json};

fn refute_by(counterexample: Option<&Execution>, is_tested: bool) -> Verdict {
    counterexample
        .map_or(Ok(is_tested), |execution| Err(format!("refuted by {}", execution.scenario)))
}

fn verify_never_taken(branch: &Branch, executions: &[Execution]) -> Verdict {
    refute_by(
        executions.iter().find(|execution| execution.takes_branch(branch)),
        !executions.is_empty(),
    )
}

/// The example fails at the finding's state, and no run on the finding's route has the path. For
/// `unwritten-path` the caller may supply it, so only runs whose input is `{}` count.
fn verify_absence(subject: &Subject, finding: &Value, executions: &[Execution]) -> Verdict {
    let example = subject.run_example(&finding["example"]);
    let is_failure = |step: &Value| step["state"] == finding["state"] && !step["error"].is_null();
    if example.as_ref().is_some_and(|example| !example.steps.iter().any(is_failure)) {
        return Err("the example does not fail at the state".to_owned());
    }
    let state = &subject.states[finding["state"].as_str().unwrap()];
    let path = finding["path"].as_str().unwrap();
    // In other state types, `$` may be the result, which a step does not show.
    if !path.starts_with("$states.input") && state["Type"] != "Choice" {
        return Ok(example.is_some());
    }
    let evaluates_rule = |step: &Value| {
        let earlier_rule_count = finding["rule"].as_u64().map_or(0, |rule| rule as usize - 1);
        (0..earlier_rule_count).all(|index| state["Choices"][index]["Next"] != step["next"])
    };
    let has_path = |route: &Vec<&Value>| {
        route.iter().map(|step| &step["state"]).eq(finding["route"].as_array().unwrap())
            && evaluates_rule(route[route.len() - 1])
            && resolve_path(route, path).is_some()
    };
    let counterexample = executions
        .iter()
        .filter(|execution| {
            finding["code"] == "absent-path" || execution.scenario["input"] == json!({})
        })
        .find(|execution| execution.list_routes().iter().any(has_path));
    refute_by(counterexample, example.is_some())
}

/// After the branch, only an uncaught error ends its scope. If the finding is about a counter,
/// that counter has one value at every visit.
fn verify_endless_loop(subject: &Subject, finding: &Value, executions: &[Execution]) -> Verdict {
    let branch = subject.find_branch(finding);
    let message = finding["message"].as_str().unwrap();
    let counter = message.split_once("the counter ").and_then(|(_, rest)| rest.split(' ').next());
    let is_refutation = |route: &Vec<&Value>| {
        let last = route[route.len() - 1];
        let mut indices =
            (0..route.len()).filter(|index| is_nested(route[*index]) == is_nested(last));
        match counter {
            Some(path) if last["state"] == branch.state => indices.any(|index| {
                route[index]["state"] == branch.state
                    && resolve_path(&route[..=index], path) != resolve_path(route, path)
            }),
            Some(_) => false,
            None => {
                last["type"] == "Succeed" && indices.any(|index| branch.is_taken_by(route[index]))
            }
        }
    };
    refute_by(
        executions.iter().find(|execution| execution.list_routes().iter().any(is_refutation)),
        executions.iter().any(|execution| execution.takes_branch(&branch)),
    )
}

#[test]
fn no_run_refutes_a_finding_of_check() {
    let kinds = ["absent-path", "unwritten-path", "dead-rule", "endless-loop"];
    check_property(80, &kinds, |seed, evidence| {
        let mut subject = Subject::new(seed);
        let findings = sfnwhy_json(&["check", &subject.definition, "--notes"]);
        let executions = subject.sample_executions();
        for finding in findings.as_array().unwrap() {
            let code = finding["code"].as_str().unwrap();
            let verdict = match code {
                _ if finding["severity"] == "error" => Err("the definition is valid".to_owned()),
                "absent-path" | "unwritten-path" => verify_absence(&subject, finding, &executions),
                "dead-rule" => verify_never_taken(&subject.find_branch(finding), &executions),
                "endless-loop" => verify_endless_loop(&subject, finding, &executions),
                _ => continue,
            };
            evidence.record(code, verdict, format_args!("{finding}\n{}", subject.definition));
        }
    });
}

#[test]
fn no_run_refutes_an_answer_of_reach() {
    check_property(30, &["found", "impossible"], |seed, evidence| {
        let mut subject = Subject::new(seed);
        let executions = subject.sample_executions();
        let mut branches = subject.list_branches();
        branches.retain(|branch| subject.states[&branch.state]["Type"] == "Choice");
        // The rarest branches are the likeliest to be called impossible, rightly or wrongly.
        branches.sort_by_cached_key(|branch| {
            executions.iter().filter(|execution| execution.takes_branch(branch)).count()
        });
        let untaken_count =
            branches.partition_point(|branch| verify_never_taken(branch, &executions).is_ok());
        for branch in branches.iter().skip(untaken_count.saturating_sub(1)).take(2) {
            let answer = subject.reach_branch(branch);
            let status = answer["status"].as_str().unwrap();
            let verdict = match status {
                "impossible" => verify_never_taken(branch, &executions),
                "found" => match subject.run_example(&answer) {
                    Some(example) if example.takes_branch(branch) => Ok(true),
                    Some(_) => Err("the example does not take the branch".to_owned()),
                    None => Ok(false),
                },
                _ => continue,
            };
            evidence.record(
                status,
                verdict,
                format_args!("{}: {answer}\n{}", branch.label, subject.definition),
            );
        }
    });
}

/// Every case of `cases`, in JSON Lines, is decided and passes `test`.
fn verify_cases(subject: &Subject, cases: &str, evidence: &mut Evidence) {
    let run = TestDirectory::with(&[]).pipe(cases, &["test", &subject.definition, "-"]);
    let undecided =
        cases.lines().find(|case| subject.run_example(&case.parse().unwrap()).is_none());
    let verdict = match undecided {
        Some(case) => Err(format!("the case {case} is undecided")),
        None if run.code != 0 => Err(format!("`test` exits {}: {}{}", run.code, run.out, run.err)),
        None => Ok(true),
    };
    evidence.record("cases", verdict, format_args!("{}", subject.definition));
}

#[test]
fn no_run_refutes_a_note_or_a_case_of_cover() {
    check_property(30, &["cases", "never taken"], |seed, evidence| {
        let mut subject = Subject::new(seed);
        let cover = sfnwhy(&["cover", &subject.definition, "--from-start"]);
        if !cover.out.is_empty() {
            verify_cases(&subject, &cover.out, evidence);
        }
        let executions = subject.sample_executions();
        let branches = subject.list_branches();
        let notes = cover.err.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        for note in notes.split("note: ").filter(|note| note.contains("can never be taken")) {
            let is_named = |branch: &&Branch| {
                let prefix = format!("{} → {} of {} ", branch.label, branch.next, branch.state);
                note.starts_with(&prefix.to_lowercase())
            };
            let verdict = match branches.iter().find(is_named) {
                Some(branch) => verify_never_taken(branch, &executions),
                None => Err("the note names no branch".to_owned()),
            };
            evidence.record("never taken", verdict, format_args!("{note}\n{}", subject.definition));
        }
    });
}

#[test]
fn reach_finds_nine_in_ten_branches_that_a_run_takes() {
    const FIRST_SEED: u64 = 1_000;
    let (mut branch_count, mut misses) = (0, Vec::new());
    for seed in FIRST_SEED..FIRST_SEED + seed_count(30) {
        let mut subject = Subject::new(seed);
        let executions = subject.sample_executions();
        for branch in subject.list_branches() {
            if subject.states[&branch.state]["Type"] == "Choice"
                && executions.iter().any(|execution| execution.takes_branch(&branch))
            {
                branch_count += 1;
                if subject.reach_branch(&branch)["status"] != "found" {
                    misses.push(format!("seed {seed}: {} of {}", branch.label, branch.state));
                }
            }
        }
    }
    assert!(branch_count >= 30, "only {branch_count} branches were taken");
    assert!(misses.len() * 10 <= branch_count, "of {branch_count} branches, missed {misses:#?}");
}
