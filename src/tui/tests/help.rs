//! The help overlay.

use expect_test::expect_file;

use super::bench::Bench;
use super::overview::open_shipping;
use crate::tui::keys::{BINDINGS, Context};

/// The help at 80×24 for Rules, Why, the data and the overview, each in its longest form.
fn capture_help_screens() -> [String; 4] {
    let mut bench = Bench::history();
    let [rules, why, data] = ["?", "Esc Tab ?", "Esc Tab ?"].map(|keys| bench.press(keys).screen());
    [rules, why, data, open_shipping().press("?").screen()]
}

#[test]
fn the_help_of_each_pane_fits_80_by_24() {
    let screens = capture_help_screens();
    for screen in &screens {
        assert!(screen.contains("Keys of") && !screen.contains(" more "), "{screen}");
    }
    expect_file!["snapshots/help.txt"].assert_eq(&screens.concat());
}

#[test]
fn every_key_is_shown_in_full_for_some_pane() {
    let [rules, why, data, overview] = capture_help_screens();
    let browsing = [rules, why, data].concat();
    for binding in BINDINGS {
        let screens = match binding.context {
            Context::Browsing | Context::Editing => &browsing,
            Context::Overview => &overview,
            _ => continue,
        };
        let text = screens.split_whitespace().collect::<Vec<_>>().join(" ");
        let keys = binding.keys.iter().map(|(key, _)| *key).collect::<Vec<_>>().join(" ");
        assert!(!binding.help.is_empty(), "`{keys}` has no description");
        for (_, description) in binding.help {
            assert!(text.contains(&format!(" {keys} {description}")), "`{keys}` in\n{screens}");
        }
    }
}

#[test]
fn marks_are_listed_only_where_they_appear() {
    let state_help = Bench::orders("first-match").press("?").screen();
    assert!(state_help.contains('⚑') && !state_help.contains("← in Steps"), "{state_help}");
    Bench::history().press("?").shows("← in Steps");
    assert!(!Bench::history().press(", ?").screen().contains("Marks"));
}
