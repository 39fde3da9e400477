//! Encodes which pattern implies which, for a path whose patterns have too many combinations to
//! enumerate.

use super::circuit::{Circuit, Lit};
use crate::definition::Pattern;

/// A test that holds exactly when the variable at `variable_index` is a string that matches
/// `pattern`.
pub(super) struct PatternTest {
    pub variable_index: usize,
    /// JSONPath and JSONata may read different values at one path.
    pub is_jsonata: bool,
    pub pattern: Pattern,
    pub holds: Lit,
}

pub(super) fn require_inclusions(mut matchings: Vec<PatternTest>, circuit: &mut Circuit) {
    let subject = |matching: &PatternTest| (matching.variable_index, matching.is_jsonata);
    matchings.sort_by_key(subject);
    for group in matchings.chunk_by(|left, right| subject(left) == subject(right)) {
        // Only a star can match a character that no pattern holds, so it stands for any text.
        let is_unused = |c: &char| group.iter().all(|matching| !matching.pattern.text.contains(*c));
        let Some(unused_character) = ('\u{e000}'..=char::MAX).find(is_unused) else { continue };
        for narrow in group {
            let representative = narrow.pattern.pieces().join(&unused_character.to_string());
            for wide in group.iter().filter(|wide| wide.pattern.check(&representative).is_ok()) {
                circuit.require_any([!narrow.holds, wide.holds]);
            }
        }
    }
}
