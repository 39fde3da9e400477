//! Runs a seeded property, and fails it if it is refuted or if it tested too little.

use std::collections::BTreeMap;
use std::fmt::Arguments;

use crate::support::seed_count;

/// How many claims of each kind a property must test.
const MINIMUM_CLAIM_COUNT: usize = 3;

/// Whether a claim was really tested, or the counterexample that refutes it.
pub(crate) type Verdict = Result<bool, String>;

#[derive(Default)]
pub(crate) struct Evidence {
    seed: u64,
    tested_counts: BTreeMap<String, usize>,
    failures: Vec<String>,
}

impl Evidence {
    /// `context` is printed with a counterexample, and holds what is needed to reproduce it.
    pub(crate) fn record(&mut self, kind: &str, verdict: Verdict, context: Arguments<'_>) {
        match verdict {
            Ok(is_tested) => {
                *self.tested_counts.entry(kind.to_owned()).or_default() += usize::from(is_tested)
            }
            Err(reason) => {
                self.failures.push(format!("seed {}, {kind}: {reason}\n{context}", self.seed))
            }
        }
    }
}

/// Calls `property` with each seed. It must test claims of each of `required_kinds`.
#[track_caller]
pub(crate) fn check_property(
    default_seed_count: u64,
    required_kinds: &[&str],
    property: impl Fn(u64, &mut Evidence),
) {
    let mut evidence = Evidence::default();
    for seed in 0..seed_count(default_seed_count) {
        evidence.seed = seed;
        property(seed, &mut evidence);
    }
    let Evidence { tested_counts, failures, .. } = evidence;
    println!("claims tested: {tested_counts:?}");
    assert!(
        failures.is_empty(),
        "{} claims are refuted:\n\n{}",
        failures.len(),
        failures.join("\n\n")
    );
    for kind in required_kinds {
        let tested_count = tested_counts.get(*kind).copied().unwrap_or(0);
        assert!(
            tested_count >= MINIMUM_CLAIM_COUNT,
            "only {tested_count} claims of kind `{kind}` were tested"
        );
    }
}
