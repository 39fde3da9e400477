//! Summarises why a Choice state took its branch.

use super::report::Report;
use crate::analysis::diagnosis::{find_near_miss, list_near_misses};
use crate::collections::{HashSet, IndexMap};
use crate::definition::BranchId;
use crate::eval::Lookup;
use crate::explain::text::annotation::{Annotation, fact, sort_help_last};
use crate::ids::RuleId;
use crate::lint::wording::format_rules;
use crate::text::format_count;

impl Report<'_> {
    /// Summarises in a few sentences why the state took its branch or failed.
    pub fn summarize(&self) -> Vec<Annotation> {
        const MAX_TESTS: usize = 200;
        if self.trace.decision.chosen() == Some(BranchId::Default) {
            return sort_help_last(self.explain_false_rules());
        }
        let Some(&last) = self.trace.steps.last() else { return Vec::new() };
        let mut annotations = self.explain_test(last);
        annotations.extend(self.iter_causes(last).flat_map(|cause| cause.annotations.clone()));
        let causes =
            self.trace.steps.iter().take(MAX_TESTS).flat_map(|&test| self.iter_causes(test));
        let suspects = causes.filter(|cause| cause.is_suspect());
        annotations.extend(suspects.flat_map(|cause| cause.annotations.clone()));
        annotations.extend(self.list_other_near_misses(Some(last)));
        sort_help_last(annotations)
    }

    /// Explains why each rule is false: first those that read an absent path, then the near misses.
    fn explain_false_rules(&self) -> Vec<Annotation> {
        const MAX_SEARCHED_RULES: usize = 200;
        const MAX_EXPLAINED_GROUPS: usize = 6;
        // The rules that share a sentence, and their deciding tests.
        let mut groups: IndexMap<String, (Vec<RuleId>, Vec<usize>)> = IndexMap::default();
        for (rule, definition) in self.choice.rules.iter_enumerated().take(MAX_SEARCHED_RULES) {
            let test = self.trace.find_deciding_test(definition.test);
            let key = match self.find_mismatch(test) {
                Some(mismatch) => mismatch.operand,
                None => self
                    .explain_test(test)
                    .first()
                    .map_or_default(|annotation| annotation.text.clone()),
            };
            let (rules, tests) = groups.entry(key).or_default();
            rules.push(rule);
            tests.push(test);
        }
        let merged = groups.into_values().map(|(rules, tests)| {
            let sentence = self.describe_mismatches(&tests);
            (
                rules,
                tests[0],
                sentence.map_or_else(|| self.explain_test(tests[0]), |sentence| vec![sentence]),
            )
        });
        let mut groups: Vec<_> = merged.collect();
        groups.sort_by_key(|(_, test, _)| {
            let lacks_value = self.choice.tests[*test]
                .reads()
                .into_iter()
                .any(|read| self.environment.lookup(read) == Lookup::Missing);
            let is_suspect = self.iter_causes(*test).any(|cause| cause.is_suspect());
            (!lacks_value, !is_suspect, find_near_miss(self.trace, *test).is_none())
        });
        groups.truncate(MAX_EXPLAINED_GROUPS);
        let omitted_count =
            self.choice.rules.len() - groups.iter().map(|(rules, ..)| rules.len()).sum::<usize>();
        let mut all = Vec::new();
        let has_fault = self.causes.iter().any(|cause| cause.diagnosis.is_upstream_fault());
        let mut described_reads = HashSet::default();
        for (numbers, test, mut annotations) in groups {
            // A misspelled `ResultPath` is the whole explanation of a test.
            if let Some(cause) =
                self.iter_causes(test).find(|cause| cause.diagnosis.has_similar_result_path())
            {
                described_reads.insert(&cause.read);
                annotations.clone_from(&cause.annotations);
            }
            if let Some(first) = annotations.first_mut().filter(|_| self.choice.rules.len() > 1) {
                first.text = format!("R{}: {}", &format_rules(&numbers)[1..], first.text);
            }
            all.extend(annotations);
            // If one value is faulty, the origins of the other values are irrelevant.
            let causes = (self.iter_causes(test))
                .filter(|cause| cause.is_fault || cause.is_suspect() || !has_fault)
                .filter(|cause| described_reads.insert(&cause.read));
            all.extend(causes.flat_map(|cause| cause.annotations.clone()));
        }
        match omitted_count {
            0 => {}
            1 => all.push(fact("The other rule is false too.")),
            _ => all.push(fact(format!("The other {omitted_count} rules are false too."))),
        }
        all
    }

    /// Explains the first near misses other than `described_test`, each with the number of its
    /// rule.
    pub fn list_other_near_misses(&self, described_test: Option<usize>) -> Vec<Annotation> {
        // One mistake in a value is a near miss for every test of it.
        let (described, others): (Vec<_>, Vec<_>) =
            list_near_misses(self.trace).partition(|&test| Some(test) == described_test);
        let list_reads = |test: usize| self.choice.tests[test].reads();
        let mut seen: HashSet<_> = described.into_iter().map(list_reads).collect();
        let others = others.into_iter().filter(|&test| seen.insert(list_reads(test))).take(3);
        let numbered = others.flat_map(|test| {
            let mut annotations = self.explain_test(test);
            annotations[0]
                .text
                .insert_str(0, &format!("Rule {}: ", self.choice.tests[test].rule.to_number()));
            annotations
        });
        numbered.collect()
    }

    /// Why Default is or is not taken.
    pub fn explain_default(&self) -> Annotation {
        fact(match (self.trace.decision.chosen(), self.trace.decision.rule(self.choice)) {
            (Some(BranchId::Default), _) => "No rule matches, so Default is taken.".to_owned(),
            (Some(exit), _) => format!("Default is not needed: {exit} matches."),
            (None, Some(rule)) => format!(
                "The state stops at rule {}. Default covers only rules that are false, not those \
                 that fail.",
                rule.to_number()
            ),
            (None, None) if self.trace.facts.is_empty() => {
                "The state stops at InputPath.".to_owned()
            }
            (None, None) => format!(
                "There is no Default, and {} false.",
                format_count(self.choice.rules.len(), "rule")
                    + if self.choice.rules.len() == 1 { " is" } else { " are" }
            ),
        })
    }
}
