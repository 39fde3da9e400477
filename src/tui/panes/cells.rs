//! The texts of one row of the rules pane.

use super::cursor::Cursor;
use crate::analysis::find_guarded_test;
use crate::definition::{BranchId, Choice, RuleNode, RuleNodeKind};
use crate::eval::ErrorSite;
use crate::explain::line::Emphasis;
use crate::explain::{Mark, Report};
use crate::ids::RuleId;
use crate::source::Severity;
use crate::text::printable;
use crate::tui::session::{Row, Session};

/// One row, before it is fitted to the pane.
pub(super) struct Cells {
    pub number: String,
    pub has_finding: bool,
    pub result: (Emphasis, String),
    pub depth: usize,
    pub label: String,
    /// The label with signs for the operators, for narrow panes.
    pub short_label: String,
    pub value: String,
    pub target: String,
    /// The emphasis of the whole row.
    pub emphasis: Emphasis,
}

impl Cells {
    pub(super) fn new(session: &Session, cursor: &Cursor, report: &Report<'_>, row: Row) -> Self {
        match row {
            Row::Test(test) => Self::from_test(session, cursor, report, test),
            Row::Default => Self::from_default(session, cursor, report),
        }
    }

    fn from_default(session: &Session, cursor: &Cursor, report: &Report<'_>) -> Self {
        let (emphasis, result) = match report.trace.decision.halt() {
            _ if cursor.step.is_some() => (Emphasis::Faint, ""),
            _ if report.trace.decision.chosen() == Some(BranchId::Default) => {
                (Emphasis::Good, "✓ TAKEN")
            }
            Some(halt) if halt.site == ErrorSite::End => (Emphasis::Bad, "! error"),
            _ => (Emphasis::Faint, "·"),
        };
        let label = if report.choice.default.is_some() { "Default" } else { "no Default" };
        Self {
            number: String::new(),
            has_finding: has_finding(session, None),
            result: (emphasis, result.to_owned()),
            depth: 0,
            label: label.to_owned(),
            short_label: label.to_owned(),
            value: String::new(),
            target: format_target(report.choice, BranchId::Default),
            emphasis,
        }
    }

    fn from_test(session: &Session, cursor: &Cursor, report: &Report<'_>, test: usize) -> Self {
        const MAX_DEPTH: usize = 12;
        let choice = report.choice;
        let node = &choice.tests[test];
        let mark = report.get_mark(test);
        let is_revealed = cursor.is_revealed(report.trace, test);
        let is_evaluated = is_revealed && report.is_evaluated(test);
        let result = match mark {
            _ if !is_revealed => (Emphasis::Faint, String::new()),
            _ if report.trace.facts.is_empty() || report.is_skipped_by_guard(test) => {
                (Emphasis::Faint, "·".to_owned())
            }
            Mark::Unknown if !is_evaluated => (Emphasis::Faint, "· (?)".to_owned()),
            _ if !is_evaluated => (Emphasis::Faint, format!("· ({})", mark.get_label())),
            _ => (mark.emphasis(), format!("{} {}", get_glyph(mark), mark.get_label())),
        };
        let emphasis = match mark {
            Mark::Match | Mark::Error | Mark::Unknown if is_evaluated => mark.emphasis(),
            _ if is_evaluated || !is_revealed => Emphasis::Plain,
            _ => Emphasis::Faint,
        };
        let is_folded = cursor.is_folded(choice, test);
        let guarded = find_guarded_test(choice, test).filter(|_| is_folded);
        let label = |is_short| match guarded {
            Some(guarded) => format_test_label(&choice.tests[guarded], is_short, true),
            None if is_folded => format!("{node} … {} more", node.end - test - 1),
            None => format_test_label(node, is_short, false),
        };
        let is_whole = node.parent.is_none();
        let value =
            if is_revealed { report.format_values(guarded.unwrap_or(test)) } else { String::new() };
        Self {
            number: if is_whole { (node.rule.to_number()).to_string() } else { String::new() },
            has_finding: is_whole && has_finding(session, Some(node.rule)),
            result,
            depth: choice.ancestors(test).take(MAX_DEPTH).count(),
            label: printable(&label(false)).into_owned(),
            short_label: printable(&label(true)).into_owned(),
            value: printable(&value).into_owned(),
            target: if is_whole {
                format_target(choice, BranchId::Rule(node.rule))
            } else {
                String::new()
            },
            emphasis,
        }
    }
}

pub(super) fn format_target(choice: &Choice, branch: BranchId) -> String {
    choice.next(branch).map(|next| format!("→ {}", printable(next))).unwrap_or_default()
}

fn has_finding(session: &Session, rule: Option<RuleId>) -> bool {
    session
        .state_info
        .findings
        .iter()
        .any(|finding| finding.rule == rule && finding.severity != Severity::Note)
}

/// A `?` after the path stands for its guard.
pub(super) fn format_test_label(test: &RuleNode, is_short: bool, is_guarded: bool) -> String {
    const SIGNS: [(&str, &str); 6] = [
        ("GreaterThanEquals", "≥"),
        ("LessThanEquals", "≤"),
        ("GreaterThan", ">"),
        ("LessThan", "<"),
        ("Equals", "="),
        ("Matches", "matches"),
    ];
    let whole = test.to_string();
    let RuleNodeKind::Data(data) = &test.kind else {
        let guard = if is_guarded { "if present: " } else { "" };
        return guard.to_owned()
            + &if is_short { whole.replace("$states.input.", "….") } else { whole };
    };
    let name = data.operator().to_string();
    let sign = SIGNS
        .iter()
        .find(|(word, _)| is_short && name.contains(word))
        .map_or(&*name, |(_, sign)| sign);
    whole.replacen(
        &format!(" {name} "),
        &format!("{} {sign} ", if is_guarded { "?" } else { "" }),
        1,
    )
}

fn get_glyph(mark: Mark) -> char {
    match mark {
        Mark::Match | Mark::True => '✓',
        Mark::False => '✗',
        Mark::Undefined => '∅',
        Mark::Error => '!',
        Mark::Unknown => '?',
    }
}
