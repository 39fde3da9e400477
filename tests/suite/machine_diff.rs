//! `diff` of whole machines, its sources and its report, and `test --min-coverage`.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, machine, sfnwhy, sfnwhy_json};

/// Loads a customer, and rejects a blocked one.
fn build_machine() -> Value {
    let is_blocked = json!({"And": [
        {"Variable": "$.customer.blocked", "IsPresent": true},
        {"Variable": "$.customer.blocked", "BooleanEquals": true}], "Next": "Reject"});
    json!({"StartAt": "Load", "States": {
        "Load": {
            "Type": "Task", "Resource": "arn:aws:lambda:eu-west-1:123456789012:function:load",
            "Parameters": {"id.$": "$.id"}, "ResultPath": "$.customer", "Next": "Pause",
            "Retry": [{"ErrorEquals": ["Busy"], "MaxAttempts": 2}],
            "Catch": [{"ErrorEquals": ["Missing"], "ResultPath": "$.error", "Next": "Reject"}]},
        "Pause": {"Type": "Wait", "Seconds": 5, "Next": "Stamp"},
        "Stamp": {"Type": "Pass", "Result": 1, "ResultPath": "$.stamp", "Next": "Route"},
        "Route": {"Type": "Choice", "Choices": [is_blocked], "Default": "Accept"},
        "Reject": {"Type": "Fail", "Error": "Rejected", "Cause": "blocked"},
        "Accept": {"Type": "Succeed"}}})
}

/// The text of [`build_machine`] after each replacement.
fn edit_machine(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(build_machine().to_string(), |text, (old, new)| {
        assert_has(&text, old);
        text.replace(old, new)
    })
}

fn diff_edits(edits: &[(&str, &str)]) -> Value {
    sfnwhy_json(&["diff", &edit_machine(&[]), &edit_machine(edits)])
}

#[test]
fn change_that_cannot_affect_a_route_is_listed_and_same() {
    let edits = [
        (r#""Type":"Succeed""#, r#""Type":"Succeed","Comment":"done""#),
        (r#""id.$":"$.id""#, r#""key.$":"$.id","run.$":"$$.Execution.Id","limit":5"#),
        ("function:load", "function:fetch"),
        (r#""Result":1"#, r#""Result":2"#),
        ("$.stamp", "$.mark"),
        ("$.error", "$.failure"),
        ("$.customer", "$.client"),
        (r#""Seconds":5"#, r#""Seconds":9"#),
        (r#""MaxAttempts":2"#, r#""MaxAttempts":2,"IntervalSeconds":7"#),
        (r#""Cause":"blocked""#, r#""Cause":"refused""#),
        (r#""Accept":{"#, r#""Unused":{"Type":"Succeed"},"Accept":{"#),
    ];
    assert_rows(edits, |edit| {
        let answer = diff_edits(&[edit]);
        (answer["status"] != "same" || answer["changes"][0]["status"] != "same")
            .then(|| format!("{edit:?}: {answer}"))
    });
}

#[test]
fn change_to_a_route_has_an_execution_that_names_its_field() {
    let rows = [
        (r#""ResultPath":"$.customer""#, r#""ResultPath":"$.c""#, "ResultPath", "Route"),
        ("$.stamp", "$.customer", "ResultPath", "Route"),
        (r#""id.$":"$.id""#, r#""id.$":"$.key""#, "Parameters", "Load"),
        (r#""MaxAttempts":2"#, r#""MaxAttempts":1"#, "Retry[0].MaxAttempts", "Load"),
        ("Missing", "Gone", "Catch[0].ErrorEquals", "Load"),
        ("Rejected", "Denied", "Error", "Reject"),
        (r#""Next":"Stamp""#, r#""Next":"Route""#, "Next", "Pause"),
        (r#""BooleanEquals":true"#, r#""BooleanEquals":false"#, "Choices", "Route"),
    ];
    assert_rows(rows, |(old, new, field, state)| {
        let edits = [(old, new), (r#""Seconds":5"#, r#""Seconds":9"#)];
        let answer = diff_edits(&edits);
        let execution = &answer["executions"][0];
        let routes = [edit_machine(&[]), edit_machine(&edits)].map(|definition| {
            let [input, mocks] = ["input", "mocks"].map(|key| execution[key].to_string());
            let run = sfnwhy_json(&["run", &definition, &input, "--mocks", &mocks]);
            let steps = run["steps"].as_array().unwrap().iter();
            (steps.map(|step| step["state"].clone()).collect::<Value>(), run["error"].clone())
        });
        let causes = execution["changes"].as_array().unwrap().iter().map(|it| &it["field"]);
        (routes[0] == routes[1] || execution["state"] != state || causes.ne([field]))
            .then(|| format!("{new}: {answer}"))
    });
}

#[test]
fn report_names_the_innermost_modified_value_and_omits_unused_responses() {
    let edit = (r#""BooleanEquals":true"#, r#""BooleanEquals":false"#);
    let report = sfnwhy(&["diff", &edit_machine(&[]), &edit_machine(&[edit])]).out;
    assert_has(&report, r#"Choices of Route: rule 1, .And[1] {"Variable":"$.customer.blocked","#);
    assert_has(&report, r#"mocks {"Load":{"Return":"#);
    assert_has(&report, "→ Reject. The execution fails at Reject");
    let report =
        sfnwhy(&["diff", &edit_machine(&[]), &edit_machine(&[("Rejected", "Denied")])]).out;
    assert_has(&report, "new: The execution fails at Reject with Denied");
}

#[test]
fn example_input_that_is_a_string_can_be_passed_as_an_argument() {
    let definition = machine(json!({"Done": {"Type": "Succeed"}}));
    assert_eq!(sfnwhy_json(&["run", &definition, r#""other""#])["output"], "other");
}

#[test]
fn covering_execution_finds_a_difference_that_the_shortest_route_misses() {
    let build_task = |next: &str| json!({"Type": "Task", "Resource": "arn:aws:lambda:eu-west-1:123456789012:function:f", "Next": next});
    let build_choice = |path: &str, next: &str, default: &str| {
        json!({"Type": "Choice", "Default": default,
               "Choices": [{"Variable": path, "IsPresent": true, "Next": next}]})
    };
    let [first, second] = [1, 2]
        .map(|index| format!("States.ArrayGetItem(States.StringSplit($.kind, '::'), {index})"));
    let name = format!("States.Format('{{}}{{}}{{}}{{}}{{}}', $.a, $.b, {first}, {second}, $.c)");
    let processor = json!({"StartAt": "Get", "States": {
        "Get": build_task("Named"),
        "Named": build_choice("$.name", "Keep", "Derive"),
        "Keep": {"Type": "Succeed"},
        "Derive": {"Type": "Pass", "Parameters": {"name.$": name}, "End": true}}});
    let [old, new] = [json!(null), json!("$")].map(|result_path| {
        machine(json!({
            "List": build_task("Each"),
            "Each": {"Type": "Map", "ItemsPath": "$.items", "ItemProcessor": processor,
                     "ResultPath": result_path, "Next": "More"},
            "More": build_choice("$.token", "Page", "Done"),
            "Page": build_task("Each"),
            "Done": {"Type": "Succeed"}}))
    });
    assert_eq!(sfnwhy_json(&["diff", &old, &new])["status"], "different");
}

#[test]
fn changed_start_has_no_state() {
    let answer = diff_edits(&[(r#""StartAt":"Load""#, r#""StartAt":"Pause""#)]);
    let execution = &answer["executions"][0];
    assert_eq!(
        json!([execution["state"], execution["old"], execution["new"]]),
        json!([null, "Load", "Pause"])
    );
}

#[test]
fn longer_wait_is_not_the_same_under_a_timeout() {
    let timeout = (r#""StartAt""#, r#""TimeoutSeconds":60,"StartAt""#);
    let versions = [r#""Seconds":9"#, r#""Seconds":90"#]
        .map(|seconds| edit_machine(&[timeout, (r#""Seconds":5"#, seconds)]));
    let answer = sfnwhy_json(&["diff", &versions[0], &versions[1]]);
    assert_eq!(answer["executions"][0]["new"], "States.Timeout");
}

#[test]
fn wait_that_may_exceed_one_year_is_not_the_same() {
    let timestamps =
        ["2030", "2999"].map(|year| format!(r#""Timestamp":"{year}-01-01T00:00:00Z""#));
    for durations in [[r#""Seconds":5"#, r#""Seconds":40000000"#], [&timestamps[0], &timestamps[1]]]
    {
        let [old, new] = durations.map(|duration| edit_machine(&[(r#""Seconds":5"#, duration)]));
        assert_ne!(sfnwhy_json(&["diff", &old, &new])["status"], "same", "{durations:?}");
    }
}

#[test]
fn unsupported_query_depends_on_its_text_and_on_all_data() {
    let build_version = |key: u8, select: &Value| {
        let mut select = select.clone();
        (select["Type"], select["Next"]) = (json!("Pass"), json!("Route"));
        machine(json!({
            "Set": {"Type": "Pass", "Result": key, "ResultPath": "$.k", "Assign": {"v": key},
                    "Next": "Select"},
            "Select": select,
            "Route": {"Type": "Choice", "Default": "No",
                      "Choices": [{"Variable": "$.found", "NumericEquals": 1, "Next": "Yes"}]},
            "Yes": {"Type": "Succeed"}, "No": {"Type": "Succeed"}}))
    };
    let compute = |expression: &str| json!({"Parameters": {"found.$": expression}});
    let selections = [
        json!({"InputPath": "$.a[?(@.x == $.k)]"}),
        compute("$.a[?(@.x == $v)]"),
        compute("States.ArrayLength($.a[?(@.x == $.k)])"),
        compute("States.MathRandom(0, States.ArrayLength($.a[?(@.x == $.k)]))"),
    ];
    let changed_data = selections.map(|select| [1, 2].map(|key| build_version(key, &select)));
    let changed_text = [["$.a['x','y'].p", "$.a['z','w'].p"], ["$..['x','y']", "$..['z','w']"]]
        .map(|paths| paths.map(|path| build_version(1, &compute(path))));
    assert_rows(changed_data.into_iter().chain(changed_text), |[old, new]| {
        (sfnwhy_json(&["diff", &old, &new])["status"] == "same").then(|| format!("same: {new}"))
    });
}

#[test]
fn function_value_that_reads_the_clock_or_the_rng_is_impure() {
    let get_status = |expression: &str| {
        let expression = format!("{{% {expression} %}}");
        let [old, new] = [(1, "{% $first %}"), (400, &expression)].map(|(seconds, second)| {
            json!({"QueryLanguage": "JSONata", "StartAt": "First", "States": {
                "First": {"Type": "Pass", "Assign": {"first": expression}, "Next": "Pause"},
                "Pause": {"Type": "Wait", "Seconds": seconds, "Next": "Second"},
                "Second": {"Type": "Pass", "Assign": {"second": second}, "Next": "Route"},
                "Route": {"Type": "Choice", "Default": "No",
                          "Choices": [{"Condition": "{% $first = $second %}", "Next": "Yes"}]},
                "Yes": {"Type": "Succeed"}, "No": {"Type": "Succeed"}}})
            .to_string()
        });
        sfnwhy_json(&["diff", &old, &new])["status"].clone()
    };
    let expressions = [
        "($f := $uuid; $f())",
        "($f := $millis; $f())",
        "$toMillis('10:00', '[H01]:[m01]')",
        "(function($f) { $f() })($random)",
        "($lookup({'f': $now}, 'f'))()",
    ];
    assert_rows(expressions, |text| (get_status(text) == "same").then(|| format!("same: {text}")));
    assert_eq!(get_status("$exists($uuid)"), "same");
}

#[test]
fn markdown_keeps_a_state_name_inside_a_code_block() {
    let name = ("Stamp", "``` @team <b>");
    let [old, new] = [edit_machine(&[name]), edit_machine(&[name, ("$.stamp", "$.customer")])];
    let run = sfnwhy(&["diff", &old, &new, "--format", "markdown"]);
    assert_eq!(run.code, 1);
    assert!(run.out.starts_with("## Routes: different\n"), "{}", run.out);
    assert_has(&run.out, "@team");
    let mut prose = run.out.split("\n````").step_by(2);
    assert!(prose.all(|text| !text.contains("@team")), "{}", run.out);
}

fn commit_files(directory: &TestDirectory) {
    for arguments in ["init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm first"] {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(directory.path("."));
        assert!(git.args(arguments.split(' ')).status().unwrap().success());
    }
}

#[test]
fn revision_supplies_its_own_includes() {
    let template = "Resources:\n  Orders:\n    Type: AWS::Serverless::StateMachine\n    \
                    Properties:\n      DefinitionUri: ../flows/orders.json\n";
    let directory = TestDirectory::with(&[
        ("stack/template.yaml", template),
        ("flows/orders.json", &edit_machine(&[])),
    ]);
    commit_files(&directory);
    directory.write("flows/orders.json", edit_machine(&[(r#","ResultPath":"$.customer""#, "")]));
    let run_diff = |old: &str| directory.run(&["diff", "--", old, "stack/template.yaml"]);
    let run = run_diff("HEAD:stack/template.yaml");
    assert_eq!(run.code, 1, "{}", run.err);
    assert_has(&run.out, "HEAD:flows/orders.json:1:");
    for old in ["HEAD:absent.json", "unknown:stack/template.yaml", "--output=x:stack/template.yaml"]
    {
        let run = run_diff(old);
        assert_eq!((run.code, run.out.as_str()), (2, ""));
        assert_has(&run.err, "git cannot read it");
    }
    directory.write("HEAD:flows/orders.json", directory.read("flows/orders.json"));
    assert_eq!(run_diff("HEAD:flows/orders.json").code, 0);
}

#[cfg(unix)]
#[test]
fn revision_reads_only_the_needed_blobs_and_no_working_file() {
    let module = r#"resource "aws_sfn_state_machine" "orders" {
        definition = templatefile("${path.module}/../link.json", {})
    }"#;
    let directory = TestDirectory::with(&[
        ("stack/main.tf", "module \"orders\" {\n source = \"../module\"\n}\n"),
        ("module/main.tf", module),
        ("flows/orders.json", &edit_machine(&[])),
        ("module/unrelated.json", ""),
    ]);
    let create_link = |target: &std::path::Path, name| {
        std::os::unix::fs::symlink(target, directory.path(name)).unwrap();
    };
    create_link("flows/orders.json".as_ref(), "link.json");
    create_link(directory.path("flows/orders.json").as_ref(), "absolute.json");
    create_link("cycle.json".as_ref(), "cycle.json");
    commit_files(&directory);
    // Without the empty blob, any attempt to read `module/unrelated.json` fails.
    let empty_blob = directory.path(".git/objects/e6/9de29bb2d1d6434b8b29ae775ad8c2e48c5391");
    std::fs::remove_file(empty_blob).unwrap();
    directory.write("flows/orders.json", edit_machine(&[("Rejected", "Denied")]));
    for path in ["stack", "stack/main.tf", "link.json", "flows"] {
        let run = directory.run(&["diff", &format!("HEAD:{path}"), path]);
        assert_eq!(run.code, 1, "{path}: {}", run.err);
    }
    for (path, message) in [
        ("absolute.json", "absolute.json is not in the revision"),
        ("cycle.json", "cycle.json is not in the revision"),
        ("module", "git cannot read the object e69de29"),
    ] {
        let run = directory.run(&["diff", &format!("HEAD:{path}"), "link.json"]);
        assert_eq!(run.code, 2, "{path}");
        assert_has(&run.err, message);
    }
}

#[test]
fn min_coverage_fails_passing_cases_that_miss_a_branch() {
    let case = r#"{"state": "Route", "input": {}, "expect": {"next": "Accept"}}"#;
    let directory = TestDirectory::with(&[("m.json", &edit_machine(&[])), ("cases.jsonl", case)]);
    let run_test =
        |percent| directory.run(&["test", "m.json", "cases.jsonl", "--min-coverage", percent]);
    assert_eq!(["50", "50.1", "101"].map(|percent| run_test(percent).code), [0, 1, 2]);
    assert_has(&run_test("80").out, "the coverage of 50% is below --min-coverage 80");
}

#[cfg(unix)]
#[test]
fn deployed_value_in_place_of_a_placeholder_is_no_difference() {
    const ARN: &str = "arn:aws:states:eu-west-1:123456789012:stateMachine:orders";
    let description = json!({"name": "orders", "definition": edit_machine(&[])});
    // The shell takes the first argument, `stepfunctions`, for the script to run.
    let script = format!(r#"[ "$1 $3" = "describe-state-machine {ARN}" ] && /bin/cat response"#);
    let directory = TestDirectory::with(&[
        ("response", &description.to_string()),
        ("stepfunctions", &script),
        ("bin/.keep", ""),
    ]);
    std::os::unix::fs::symlink("/bin/sh", directory.path("bin/aws")).unwrap();
    let diff_file = |name: &str, text: String| {
        directory.write(name, text);
        let mut command = Command::new(crate::support::PROGRAM);
        command.env("PATH", directory.path("bin")).current_dir(directory.path("."));
        let output = command.args(["diff", ARN, name, "--json"]).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let run_diff = |edits: &[(&str, &str)]| diff_file("m.json", edit_machine(edits));
    let placeholders = [("Rejected", "${ErrorName}"), ("$.customer.blocked", "$.customer.${Flag}")];
    let answer = run_diff(&placeholders);
    assert_eq!(answer["status"], "same");
    assert_has(answer["notes"][0].as_str().unwrap(), "ErrorName");
    assert_eq!(run_diff(&[placeholders[0], ("$.stamp", "$.customer")])["status"], "different");
    let build_retried = |retriers: [(&str, Value); 2]| {
        let retry =
            retriers.map(|(error, count)| json!({"ErrorEquals": [error], "MaxAttempts": count}));
        let task = json!({"Type": "Task", "Resource": "work", "Retry": retry, "End": true});
        json!({"StartAt": "Call", "States": {"Call": task}}).to_string()
    };
    let definition = build_retried([("App.Busy", 2.into()), ("Slow", 5.into())]);
    directory.write("response", json!({"name": "orders", "definition": definition}).to_string());
    for (error, counts, expected_status, expected_note) in [
        ("App.{{name}}", ["BUSY_COUNT", "{{count}}"], "same", "keep their deployed values"),
        ("App.<NAME>", ["${Busy}", "${Slow}"], "same", "App.<NAME>"),
        ("Lambda.{{name}}", ["${Busy}", "${Slow}"], "different", "Busy and Slow"),
        ("App.Busy", ["MAX_COUNT", "MAX_COUNT"], "unknown", "no one value"),
        ("App.Busy", ["${Count}", "${Count}"], "unknown", "no one value"),
    ] {
        let template = build_retried([(error, counts[0].into()), ("Slow", counts[1].into())]);
        let answer = diff_file("m.json", template);
        assert_eq!(answer["status"], expected_status, "{error} {counts:?}");
        assert_has(answer["notes"][0].as_str().unwrap(), expected_note);
    }
    // `${Name}` is `App.Busy`, so it cannot start `Slow` too.
    let template =
        definition.replace("App.Busy", "${Name}").replace(r#"["Slow"]"#, r#"["${Name}${Rest}"]"#);
    assert_eq!(diff_file("m.json", template)["status"], "unknown");
    // Neither branch gives the deployed error.
    let template = format!(
        "Parameters: {{Env: {{Type: String}}}}\nConditions: {{IsProd: !Equals [!Ref Env, prod]}}\n\
         Resources: {{Orders: {{Type: AWS::StepFunctions::StateMachine, Properties: {{Definition: {}}}}}}}",
        definition.replace(r#""Slow""#, " !If [IsProd, Denied, Refused] ")
    );
    assert_eq!(diff_file("template.yaml", template)["status"], "unknown");
    // The token is an added name, not the deployed one at its index.
    let template = definition.replace(r#"["Slow"]"#, r#"["{{name}}","Slow"]"#);
    assert_eq!(diff_file("m.json", template)["status"], "unknown");
    directory.write("response", description.to_string());
    for (default, expected) in [("Rejected", "same"), ("Denied", "different")] {
        let definition = edit_machine(&[("Rejected", "${var.error}")]);
        let configuration = format!(
            "variable \"error\" {{ default = \"{default}\" }}\n\
             resource \"aws_sfn_state_machine\" \"orders\" {{\n\
             definition = <<EOT\n{definition}\nEOT\n}}\n"
        );
        let answer = diff_file("main.tf", configuration);
        assert_eq!(answer["status"], expected);
        assert_has(answer["notes"][0].as_str().unwrap(), "var.error");
    }
}

#[test]
fn root_does_not_admit_a_working_file_into_a_revision() {
    let directory = TestDirectory::with(&[("machine.json", &edit_machine(&[]))]);
    let properties = json!({"DefinitionUri": directory.path("machine.json")});
    let resources =
        json!({"Flow": {"Type": "AWS::Serverless::StateMachine", "Properties": properties}});
    directory.write("template.json", json!({"Resources": resources}).to_string());
    commit_files(&directory);
    let run = directory.run(&["diff", "HEAD:template.json", "template.json", "--root", "."]);
    assert_eq!(run.code, 2, "{}", run.out);
    assert_has(&run.err, "machine.json is not in the revision");
}

#[test]
fn an_asynchronous_invocation_is_not_proved_to_have_the_same_result() {
    let build_definition = |invocation_type: &str| {
        let optimized = (
            "arn:aws:lambda:eu-west-1:123456789012:function:load",
            "arn:aws:states:::lambda:invoke",
        );
        edit_machine(&[
            optimized,
            (r#""id.$":"$.id""#, &format!(r#""FunctionName":"load"{invocation_type}"#)),
        ])
    };
    for (invocation_type, expected) in [("Event", "unknown"), ("RequestResponse", "same")] {
        let new = build_definition(&format!(r#","InvocationType":"{invocation_type}""#));
        assert_eq!(sfnwhy_json(&["diff", &build_definition(""), &new])["status"], expected);
    }
}
