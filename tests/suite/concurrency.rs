//! The virtual clock of a run: aborts, timeouts, Express limits and the Distributed Map.

use serde_json::{Value, json};

use crate::support::{TestDirectory, assert_has, assert_rows, sfnwhy, sfnwhy_json};

const EXCEEDED: &str = "States.ExceedToleratedFailureThreshold";

/// A graph that runs `states` in order, and ends with the last.
fn build_chain(mut states: Value) -> Value {
    let names: Vec<String> = states.as_object().unwrap().keys().cloned().collect();
    for (index, name) in names.iter().enumerate() {
        match names.get(index + 1) {
            _ if ["Fail", "Choice"].contains(&states[name]["Type"].as_str().unwrap()) => {}
            Some(next) => states[name]["Next"] = next.as_str().into(),
            None => states[name]["End"] = true.into(),
        }
    }
    json!({"StartAt": names[0], "States": states})
}

fn build_machine(states: Value) -> Value {
    merge(build_chain(states), json!({"QueryLanguage": "JSONata"}))
}

fn merge(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

fn build_wait(seconds: impl Into<Value>) -> Value {
    json!({"Type": "Wait", "Seconds": seconds.into()})
}

fn build_fail(error: &str) -> Value {
    json!({"Type": "Fail", "Error": error, "Cause": "expected"})
}

fn build_output(expression: &str) -> Value {
    json!({"Type": "Pass", "Output": format!("{{% {expression} %}}")})
}

fn build_task() -> Value {
    json!({"Type": "Task", "Resource": "work"})
}

fn build_parallel<const N: usize>(branches: [Value; N]) -> Value {
    json!({"Type": "Parallel", "Branches": branches.map(build_chain).to_vec()})
}

fn build_distributed_map(execution_type: &str, states: Value, fields: Value) -> Value {
    let config =
        json!({"ProcessorConfig": {"Mode": "DISTRIBUTED", "ExecutionType": execution_type}});
    merge(json!({"Type": "Map", "ItemProcessor": merge(build_chain(states), config)}), fields)
}

/// Waits for the absolute value of its input, then fails if the input is negative.
fn build_sleeper() -> Value {
    let rule = json!({"Condition": "{% $states.input < 0 %}", "Next": "Reject"});
    json!({
        "Sleep": build_wait("{% $abs($states.input) %}"),
        "Check": {"Type": "Choice", "Choices": [rule], "Default": "Accept"},
        "Reject": build_fail("{% 'E' & $states.input %}"),
        "Accept": {"Type": "Pass"},
    })
}

fn build_elapsed() -> Value {
    build_output("($millis() - $toMillis($states.context.Execution.StartTime)) / 1000")
}

fn run_mocked(definition: &Value, input: Value, mocks: Value) -> Value {
    let [definition, input, mocks] = [definition, &input, &mocks].map(Value::to_string);
    sfnwhy_json(&["run", &definition, &input, "--mocks", &mocks, "--now", "2026-03-02T09:00:00Z"])
}

fn run_states(states: Value, input: Value) -> Value {
    run_mocked(&build_machine(states), input, json!({}))
}

/// The states in order of their steps, with `!` after each aborted one.
fn format_route(run: &Value) -> String {
    let format_step = |step: &Value| {
        let marker = if step["aborted"] == true { "!" } else { "" };
        format!("{}{marker}", step["state"].as_str().unwrap())
    };
    run["steps"].as_array().unwrap().iter().map(format_step).collect::<Vec<_>>().join(" ")
}

/// The output, else the error, else the status.
fn get_outcome(run: &Value) -> &Value {
    [&run["output"], &run["error"]]
        .into_iter()
        .find(|part| !part.is_null())
        .unwrap_or(&run["status"])
}

#[test]
fn the_earliest_failure_aborts_the_other_branches_in_either_order() {
    let slow =
        json!({"Start": {"Type": "Pass"}, "Long": build_wait(90), "Late": build_fail("Late")});
    let fast = json!({"Short": build_wait(3), "Early": build_fail("Early")});
    let rows = [
        ([slow.clone(), fast.clone()], "Both Start Long! Short Early"),
        ([fast, slow], "Both Short Early Start Long!"),
    ];
    for (branches, expected) in rows {
        let run = run_states(json!({"Both": build_parallel(branches)}), json!({}));
        assert_eq!((format_route(&run).as_str(), &run["error"]), (expected, &json!("Early")));
    }
}

#[test]
fn an_abort_reaches_nested_lanes_and_the_catcher_runs_at_its_time() {
    let inner = build_parallel([json!({"Quick": build_wait(1)}), json!({"Slow": build_wait(50)})]);
    let outer = build_parallel([
        json!({"Inner": inner, "Skipped": {"Type": "Pass"}}),
        json!({"Delay": build_wait(7), "Raise": build_fail("Broken")}),
    ]);
    let catcher = json!({"Catch": [{"ErrorEquals": ["States.TaskFailed"], "Next": "Elapsed"}]});
    let run =
        run_states(json!({"Outer": merge(outer, catcher), "Elapsed": build_elapsed()}), json!({}));
    assert_eq!(format_route(&run), "Outer Inner! Quick Slow! Delay Raise Elapsed");
    assert_eq!(run["output"], 7);
}

#[test]
fn a_call_after_the_abort_consumes_no_mock() {
    let parallel = build_parallel([
        json!({"Long": build_wait(60), "Fetch": build_task()}),
        json!({"Short": build_wait(5), "Flaky": build_task()}),
    ]);
    let retried = merge(parallel, json!({"Retry": [{"ErrorEquals": ["Busy"]}]}));
    let mocks = json!({
        "Fetch": {"0": {"Return": "first"}},
        "Flaky": {"0": {"Throw": {"Error": "Busy"}}, "1": {"Return": "recovered"}},
    });
    let run = run_mocked(&build_machine(json!({"Both": retried})), json!({}), mocks);
    assert_eq!(format_route(&run), "Both Long! Short Flaky Long Fetch Short Flaky");
    assert_eq!(run["output"], json!(["first", "recovered"]));
}

#[test]
fn a_failure_ends_a_sibling_that_would_loop_or_be_undecided_later() {
    let rule = json!({"Condition": "{% $states.input.done %}", "Next": "Long"});
    let rows = [
        json!({"Long": build_wait(9), "Again": {"Type": "Choice", "Default": "Long",
            "Choices": [{"Condition": "{% false %}", "Next": "Long"}]}}),
        json!({"Long": build_wait(9), "Fetch": build_task(),
            "Done?": {"Type": "Choice", "Choices": [rule], "Default": "Long"}}),
    ];
    for sibling in rows {
        let failing = json!({"Short": build_wait(2), "Raise": build_fail("Early")});
        let run = run_states(json!({"Both": build_parallel([sibling, failing])}), json!({}));
        assert_eq!(format_route(&run), "Both Long! Short Raise");
    }
}

#[test]
fn max_concurrency_decides_which_iteration_fails_first_and_when_a_map_ends() {
    let rows = [
        (0, json!([-30, 10, -5]), json!("E-5")),
        (1, json!([-30, 10, -5]), json!("E-30")),
        (2, json!([-12, 10, -5]), json!("E-12")),
        (2, json!([-30, 10, -5]), json!("E-5")),
        (2, json!([30, 10, 5, 20]), json!(35)),
        (0, json!(vec![10; 41]), json!(20)),
    ];
    assert_rows(rows, |(concurrency, items, expected)| {
        let map = json!({"Type": "Map", "MaxConcurrency": concurrency,
            "ItemProcessor": build_chain(build_sleeper())});
        let run = run_states(json!({"Each": map, "Elapsed": build_elapsed()}), items.clone());
        let actual = get_outcome(&run);
        (*actual != expected).then(|| format!("{concurrency} over {items}: {actual}"))
    });
}

#[test]
fn the_timeout_of_the_machine_interrupts_any_wait_and_is_not_caught() {
    let tolerant = json!({"Items": [1], "ToleratedFailurePercentage": 100,
        "Catch": [{"ErrorEquals": ["States.ALL"], "Next": "Only"}]});
    let rows = [
        (build_wait(20), json!({})),
        (build_wait(21), json!("States.Timeout")),
        (build_parallel([json!({"Sleep": build_wait(21)})]), json!("States.Timeout")),
        (
            build_distributed_map("STANDARD", json!({"Sleep": build_wait(21)}), tolerant),
            json!("States.Timeout"),
        ),
    ];
    assert_rows(rows, |(state, expected)| {
        let definition =
            merge(build_machine(json!({"Only": state})), json!({"TimeoutSeconds": 20}));
        let run = run_mocked(&definition, json!({}), json!({}));
        (*get_outcome(&run) != expected).then(|| run.to_string())
    });
}

#[test]
fn a_wait_evaluates_its_output_after_waiting() {
    let rows = [
        ("2026-03-02T09:20:00z", "2026-03-02T09:20:00.000Z"),
        ("2026-03-02T11:20+01:00", "2026-03-02T10:20:00.000Z"),
        ("2020-01-01T00:00:00Z", "2026-03-02T09:00:00.000Z"),
        ("2026-03-02T09:20", "States.QueryEvaluationError"),
    ];
    for (timestamp, expected) in rows {
        let wait = json!({"Type": "Wait", "Timestamp": "{% $states.input.at %}", "Output": "{% $now() %}"});
        assert_eq!(
            get_outcome(&run_states(json!({"Sleep": wait}), json!({"at": timestamp}))),
            expected
        );
    }
}

#[test]
fn only_what_depends_on_a_wait_of_unknown_duration_is_unknown() {
    let build_states = |last: Value| json!({"Poll": build_task(), "Sleep": build_wait("{% $states.input.delay %}"), "Last": last});
    let race = |sibling: Value| {
        build_machine(json!({"Both": build_parallel([build_states(build_fail("First")), sibling])}))
    };
    let after = |expression| build_machine(build_states(build_output(expression)));
    let rows = [
        (after("1"), json!(1)),
        (after("$now()"), json!("<unknown>")),
        (after("$states.context.State.EnteredTime"), json!("<unknown>")),
        (merge(after("1"), json!({"TimeoutSeconds": 60})), json!("undecided")),
        (race(json!({"Other": build_wait(5)})), json!("First")),
        (race(json!({"Other": build_wait(5), "Raise": build_fail("Second")})), json!("undecided")),
    ];
    assert_rows(rows, |(definition, expected)| {
        let run = run_mocked(&definition, json!({}), json!({}));
        (*get_outcome(&run) != expected).then(|| format!("{definition}: {run}"))
    });
}

#[test]
fn a_distributed_map_tolerates_failed_items_up_to_each_threshold() {
    let failed = json!({"Status": "FAILED", "Error": "E-1", "Cause": "expected"});
    let tolerated = json!([1, failed, 2, failed]);
    let rows = [
        (json!({}), json!(EXCEEDED)),
        (json!({"ToleratedFailureCount": 1}), json!(EXCEEDED)),
        (json!({"ToleratedFailureCount": 2}), tolerated.clone()),
        (json!({"ToleratedFailurePercentage": 49}), json!(EXCEEDED)),
        (json!({"ToleratedFailurePercentage": 50, "ToleratedFailureCount": 0}), tolerated),
        (json!({"ToleratedFailurePercentage": 50, "ToleratedFailureCount": 1}), json!(EXCEEDED)),
    ];
    assert_rows(rows, |(fields, expected)| {
        let map = build_distributed_map("STANDARD", build_sleeper(), fields.clone());
        let run = run_states(json!({"Each": map}), json!([1, -1, 2, -1]));
        (*get_outcome(&run) != expected).then(|| format!("{fields}: {}", get_outcome(&run)))
    });
}

#[test]
fn a_distributed_map_fails_at_the_time_when_its_tolerance_is_exceeded() {
    let fields = json!({"ToleratedFailureCount": 1,
        "Catch": [{"ErrorEquals": [EXCEEDED], "Next": "Elapsed"}]});
    let map = build_distributed_map("STANDARD", build_sleeper(), fields);
    let run = run_states(json!({"Each": map, "Elapsed": build_elapsed()}), json!([-40, -8, -3]));
    assert_eq!(format_route(&run), "Each Sleep! Sleep Check Reject Sleep Check Reject Elapsed");
    assert_eq!(run["output"], 8);
}

#[test]
fn a_failed_batch_counts_each_of_its_items() {
    let run_with_tolerance = |count: u32| {
        let fields =
            json!({"ItemBatcher": {"MaxItemsPerBatch": 3}, "ToleratedFailureCount": count});
        let map = build_distributed_map("STANDARD", json!({"Raise": build_fail("Bad")}), fields);
        run_states(json!({"Each": map}), json!([1, 2, 3, 4]))
    };
    assert_eq!(run_with_tolerance(3)["error"], EXCEEDED);
    assert_eq!(run_with_tolerance(4)["output"].as_array().unwrap().len(), 2);
}

#[test]
fn a_distributed_map_shapes_the_inputs_of_its_children_and_its_result() {
    let writer = |transformation| json!({"ResultWriter": {"WriterConfig": {"Transformation": transformation, "OutputType": "JSON"}}});
    let rows = [
        (json!({}), json!([[1, 2], 3])),
        (json!({"Items": {"a": 1}}), json!([{"Key": "a", "Value": 1}])),
        (
            json!({"Items": {"a": 1}, "ItemSelector": "{% $states.context.Map.Item %}"}),
            json!([{"Index": 0, "Key": "a", "Value": 1, "Source": "STATE_DATA"}]),
        ),
        (
            json!({"ItemBatcher": {"MaxItemsPerBatch": 1, "BatchInput": {"n": 0}}}),
            json!([{"BatchInput": {"n": 0}, "Items": [[1, 2]]}, {"BatchInput": {"n": 0}, "Items": [3]}]),
        ),
        (json!({"ItemBatcher": {"MaxItemsPerBatch": "{% 0 %}"}}), json!([{"Items": [[1, 2], 3]}])),
        (writer("COMPACT"), json!([[1, 2], 3])),
        (writer("FLATTEN"), json!([1, 2, 3])),
        (writer("NONE"), json!("<unknown>")),
        (
            json!({"ResultWriter": {"Resource": "arn:aws:states:::s3:putObject",
                "Arguments": {"Bucket": "{% 'out' & $states.input[1] %}", "Prefix": "p"}},
                "Items": []}),
            json!({"MapRunArn": "<unknown>", "ResultWriterDetails": {"Bucket": "out3", "Key": "<unknown>"}}),
        ),
    ];
    assert_rows(rows, |(fields, expected)| {
        let echo = json!({"Echo": build_output("$states.context.Execution.Input")});
        let map = build_distributed_map("STANDARD", echo, fields.clone());
        let run = run_states(json!({"Each": map}), json!([[1, 2], 3]));
        (*get_outcome(&run) != expected).then(|| format!("{fields}: {}", get_outcome(&run)))
    });
}

#[test]
fn a_mocked_map_still_evaluates_its_reader_and_its_items() {
    let reader = |key: &str, max_items: u32| {
        json!({"ItemReader": {"Resource": "arn:aws:states:::s3:getObject",
            "Arguments": {"Bucket": "in", "Key": key},
            "ReaderConfig": {"InputType": "JSON", "MaxItems": max_items}}})
    };
    let rows = [
        (reader("rows", 1), json!([5])),
        (reader("rows", 0), json!([5, 6])),
        (reader("{% $states.input.absent %}", 1), json!("States.QueryEvaluationError")),
        (json!({"Items": [1]}), json!([5, 6])),
        (json!({"Items": "{% 1 %}"}), json!("States.QueryEvaluationError")),
    ];
    assert_rows(rows, |(fields, expected)| {
        let map =
            build_distributed_map("STANDARD", json!({"Echo": {"Type": "Pass"}}), fields.clone());
        let mocks = json!({"Each": {"Return": [5, 6]}});
        let run = run_mocked(&build_machine(json!({"Each": map})), json!({}), mocks);
        (*get_outcome(&run) != expected).then(|| format!("{fields}: {}", get_outcome(&run)))
    });
}

#[test]
fn only_an_express_child_times_out_after_five_minutes() {
    let rows = [
        ("EXPRESS", 300, json!([300])),
        ("EXPRESS", 301, json!(EXCEEDED)),
        ("STANDARD", 301, json!([301])),
    ];
    for (execution_type, seconds, expected) in rows {
        let map = build_distributed_map(execution_type, build_sleeper(), json!({}));
        let run = run_states(json!({"Before": build_wait(200), "Each": map}), json!([seconds]));
        assert_eq!(*get_outcome(&run), expected, "{execution_type} {seconds}");
    }
}

fn build_template(machine_type: &str, definition: &Value) -> Value {
    json!({"Resources": {"Flow": {"Type": "AWS::StepFunctions::StateMachine",
        "Properties": {"StateMachineType": machine_type, "Definition": definition}}}})
}

#[test]
fn an_express_machine_has_no_event_limit_and_no_redrive_count() {
    let map =
        json!({"Type": "Map", "ItemProcessor": build_chain(json!({"Echo": {"Type": "Pass"}}))});
    let last = build_output("$exists($states.context.Execution.RedriveCount)");
    let definition = build_machine(json!({"Each": map, "Last": last}));
    let rows = [
        ("EXPRESS", 6300, json!(false)),
        ("STANDARD", 6300, json!("States.Runtime")),
        ("STANDARD", 1, json!(true)),
    ];
    for (machine_type, item_count, expected) in rows {
        let run = run_mocked(
            &build_template(machine_type, &definition),
            json!(vec![0; item_count]),
            json!({}),
        );
        assert_eq!(*get_outcome(&run), expected, "{machine_type} {item_count}");
    }
}

#[test]
fn every_form_that_states_the_type_gives_an_express_machine_its_timeout() {
    let definition = build_chain(json!({"Sleep": build_wait(301)}));
    let text = definition.to_string();
    let terraform = |header: &str, attributes: &str| {
        format!(
            "variable \"kind\" {{\n  default = \"@TYPE\"\n}}\n{header} {{\n  {attributes}\n  \
             definition = jsonencode({text})\n}}\n"
        )
    };
    let forms = [
        ("stack.json", build_template("@TYPE", &definition).to_string()),
        (
            "sam.json",
            json!({"Parameters": {"Kind": {"Type": "String", "Default": "@TYPE"}},
                "Resources": {"Flow": {"Type": "AWS::Serverless::StateMachine",
                    "Properties": {"Type": {"Ref": "Kind"}, "Definition": definition}}}})
            .to_string(),
        ),
        (
            "serverless.yml",
            format!(
                "custom:\n  kind: @TYPE\nstepFunctions:\n  stateMachines:\n    flow:\n      \
                 type: ${{self:custom.kind}}\n      definition: {text}\n"
            ),
        ),
        ("flow.json", json!({"type": "@TYPE", "definition": definition}).to_string()),
        (
            "described.json",
            json!({"name": "flow", "type": "@TYPE", "definition": text}).to_string(),
        ),
        ("main.tf", terraform(r#"resource "aws_sfn_state_machine" "flow""#, "type = var.kind")),
        (
            "main.tf",
            terraform(
                r#"resource "awscc_stepfunctions_state_machine" "flow""#,
                "state_machine_type = var.kind",
            ),
        ),
        (
            "main.tf",
            terraform(r#"module "flow""#, "source = \"a/step-functions/aws\"\n  type = var.kind"),
        ),
        (
            "shown.json",
            json!({"terraform_version": "1.9.0", "values": {"root_module": {"resources": [
                {"address": "flow", "type": "aws_sfn_state_machine",
                    "values": {"type": "@TYPE", "definition": text}}]}}})
            .to_string(),
        ),
    ];
    assert_rows(forms, |(name, content)| {
        let errors = ["EXPRESS", "STANDARD"].map(|machine_type| {
            let directory = TestDirectory::with(&[(name, &content.replace("@TYPE", machine_type))]);
            directory.json(&["run", name])["error"].clone()
        });
        (errors != [json!("States.Timeout"), Value::Null]).then(|| format!("{content}: {errors:?}"))
    });
}

fn build_choice(condition: &str) -> Value {
    let rule = json!({"Condition": format!("{{% {condition} %}}"), "Next": "Done"});
    json!({"Type": "Choice", "Choices": [rule], "Default": "Done"})
}

#[test]
fn origins_follow_the_input_of_a_child_and_stop_at_reshaped_data() {
    let build_gate = |condition| json!({"Gate": build_choice(condition), "Done": {"Type": "Pass"}});
    let inside = |condition| json!({"Each": build_distributed_map("STANDARD", build_gate(condition), json!({}))});
    let writer = json!({"ResultWriter": {"WriterConfig": {"Transformation": "FLATTEN", "OutputType": "JSON"}}});
    let flattening = build_distributed_map("STANDARD", json!({"Echo": {"Type": "Pass"}}), writer);
    let rows = [
        (
            inside("$states.context.Execution.Input.n = 1"),
            json!([{"n": 2}]),
            json!(["input", "$[0].n"]),
        ),
        (inside("$states.input.Value = 1"), json!({"a": 2}), json!(["unknown", null])),
        (
            merge(json!({"Each": flattening}), build_gate("$states.input[1] = 1")),
            json!([[5, 6], [7]]),
            json!(["result", "$[1]"]),
        ),
    ];
    assert_rows(rows, |(states, input, expected)| {
        let origin = &run_states(states, input)["visits"][0]["origins"][0];
        (json!([origin["source"], origin["from"]]) != expected).then(|| origin.to_string())
    });
}

#[test]
fn a_rule_for_an_absent_redrive_count_is_live_and_explained_in_an_express_child() {
    let rule = json!({"Variable": "$$.Execution.RedriveCount", "IsPresent": false, "Next": "Done"});
    let states = json!({"Gate": {"Type": "Choice", "Choices": [rule], "Default": "Other"},
        "Other": {"Type": "Pass"}, "Done": {"Type": "Pass"}});
    let definition =
        build_chain(json!({"Each": build_distributed_map("EXPRESS", states, json!({}))}));
    let run = run_mocked(&definition, json!([1]), json!({}));
    assert_eq!(format_route(&run), "Each Gate Done");
    assert_eq!(run["visits"][0]["next"], "Done");
    assert_eq!(sfnwhy_json(&["check", &definition.to_string()]), json!([]));
}

#[test]
fn a_failure_aborts_a_branch_that_loops_without_a_wait() {
    let rule = json!({"Condition": "{% true %}", "Next": "Poll"});
    let poller = json!({"Poll": build_task(), "Again": {"Type": "Choice", "Choices": [rule]}});
    let catch = json!({"Catch": [{"ErrorEquals": ["States.ALL"], "Next": "After"}]});
    let both = merge(build_parallel([poller, json!({"Raise": build_fail("Stop")})]), catch);
    let run = run_states(json!({"Both": both, "After": build_output("1")}), json!({}));
    assert_eq!(format_route(&run), "Both Poll! Raise After");
    assert_eq!(run["output"], 1);
}

#[test]
fn the_event_limit_is_not_attributed_to_one_of_two_polling_branches() {
    let build_poller = |name: &str, seconds: u32| {
        let wait_name = format!("Wait {name}");
        let rule = json!({"Condition": "{% true %}", "Next": wait_name});
        json!({wait_name: build_wait(seconds), name: {"Type": "Choice", "Choices": [rule]}})
    };
    let both = build_parallel([build_poller("Slow", 30), build_poller("Fast", 1)]);
    let report = sfnwhy(&["run", &build_machine(json!({"Both": both})).to_string(), "{}"]).out;
    assert_has(&report, "The execution fails at Both with States.Runtime");
    assert_has(&report, "executes the branches or iterations of Both sequentially");
}
