//! The debugger on executions that went wrong.

use expect_test::expect_file;

use super::bench::Bench;
use super::incident_fixtures::{
    Incident, create_caught_error, create_exhausted_retries, create_failed_child,
    create_failing_iteration, create_timeout,
};

pub(super) fn open_incident(incident: &Incident) -> Bench {
    Bench::open_history(&incident.definition, &incident.history)
}

fn render_both_sizes(incident: &Incident) -> String {
    let mut bench = open_incident(incident);
    let screens = [(80, 24), (140, 40)].map(|size| {
        bench.size = size;
        bench.screen()
    });
    screens.join("\n")
}

#[test]
fn a_caught_error_opens_on_its_catchers() {
    expect_file!["snapshots/caught-error.txt"]
        .assert_eq(&render_both_sizes(&create_caught_error()));
}

#[test]
fn exhausted_retries_list_each_attempt() {
    expect_file!["snapshots/exhausted-retries.txt"]
        .assert_eq(&render_both_sizes(&create_exhausted_retries()));
}

#[test]
fn a_timeout_shows_the_catcher_that_excludes_it() {
    expect_file!["snapshots/timeout.txt"].assert_eq(&render_both_sizes(&create_timeout()));
}

#[test]
fn a_failed_map_opens_on_the_failing_iteration() {
    expect_file!["snapshots/failing-iteration.txt"]
        .assert_eq(&render_both_sizes(&create_failing_iteration()));
}

#[test]
fn a_failed_child_is_named() {
    expect_file!["snapshots/failed-child.txt"]
        .assert_eq(&render_both_sizes(&create_failed_child()));
}

#[test]
fn selecting_an_earlier_attempt_shows_its_rules_and_cause() {
    let mut bench = open_incident(&create_exhausted_retries());
    bench.shows("! exhausted").shows("Rate Exceeded");
    bench.press("g").shows("Retry 1  ✓ MATCH").shows("Service unavailable");
}

#[test]
fn arrows_show_the_data_flow_of_a_failed_step_and_end_returns_to_its_rules() {
    let mut bench = open_incident(&create_caught_error());
    bench.press("Right").shows("Data flow of Charge card").shows("▸ Input");
    bench.press("End").shows("Retry and Catch of Charge card");
}

#[test]
fn b_follows_control_from_a_fail_state_to_the_catch() {
    let mut bench = open_incident(&create_caught_error());
    bench.press(". .").shows("Data flow of Order failed");
    bench.press("b").shows("Retry and Catch of Charge card");
    bench.press("b").shows("no Choice or Catch led to this step");
    bench.press("Esc").shows("Data flow of Order failed");
}

#[test]
fn b_follows_data_to_a_constant_and_then_control_to_the_choice_that_selected_it() {
    let definition = serde_json::json!({"StartAt": "Screen", "States": {
        "Screen": {"Type": "Choice", "Default": "Route",
            "Choices": [{"Variable": "$.amount", "NumericGreaterThan": 100, "Next": "Flag"}]},
        "Flag": {"Type": "Pass", "Result": true, "ResultPath": "$.hold", "Next": "Route"},
        "Route": {"Type": "Choice", "Default": "Done",
            "Choices": [{"Variable": "$.hold", "BooleanEquals": true, "Next": "Held"}]},
        "Held": {"Type": "Fail"},
        "Done": {"Type": "Succeed"},
    }});
    let mut bench = Bench::run(&definition.to_string(), r#"{"amount": 500}"#, "{}");
    bench.shows("$.amount").press("]").shows("Route → Held");
    bench.press("b").shows("Data flow of Flag").shows("Route → Held");
    assert!(!bench.press("b").shows("$.amount").get_header().contains("Route → Held"));
    bench.press("Esc").shows("Data flow of Flag").shows("Route → Held");
}

#[test]
fn b_goes_from_a_failed_map_to_the_failing_iteration() {
    let mut bench = open_incident(&create_failing_iteration());
    bench.press(&[","; 28].join(" ")).shows("Data flow of Each line");
    bench.press("b").shows("Retry and Catch of Reserve").shows("product K-27");
}

#[test]
fn a_short_pane_keeps_the_matching_error_name_and_selecting_the_rule_lists_all() {
    let mut bench = open_incident(&create_exhausted_retries());
    bench.shows("! exhausted  Lambda.TooManyRequestsException +1");
    bench.press("Down Up").shows("! exhausted  Lambda.ServiceException,");
}

#[test]
fn a_narrow_header_keeps_the_index_of_the_iteration_and_the_error() {
    let mut bench = open_incident(&create_failing_iteration());
    bench.size = (30, 24);
    let header = bench.get_header();
    assert!(header.ends_with("…[27]: UnknownSku"), "{header}");
}

#[test]
fn a_state_that_the_definition_lacks_leaves_no_gap_in_the_border() {
    let Incident { definition, history } = create_caught_error();
    let mut bench = Bench::open_history(&definition.replace("Charge card", "Charge"), &history);
    bench.shows("of Charge card").shows("┗━━━");
}
