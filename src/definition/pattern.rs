//! The patterns of `StringMatches`.

/// The operand of `StringMatches`.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: String,
    /// The literal runs, with a `*` between each two. Never empty.
    pieces: Vec<String>,
    /// AWS accepts a pattern that ends in a lone backslash, and fails when it runs.
    pub has_open_escape: bool,
    /// A backslash before anything but `*` or `\`, which is taken as a plain backslash.
    pub has_unknown_escape: bool,
}

/// Where a string stops following a pattern.
#[derive(Debug, PartialEq)]
pub enum Mismatch<'p> {
    /// The pattern has no `*`, and the string is another.
    Whole(&'p str),
    Start(&'p str),
    /// `expected` does not occur after the first `matched` bytes.
    Middle {
        expected: &'p str,
        matched: usize,
    },
    /// The rest, after the first `matched` bytes, does not end in `expected`.
    End {
        expected: &'p str,
        matched: usize,
    },
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut pattern = Self {
            text: text.to_owned(),
            pieces: Vec::new(),
            has_open_escape: false,
            has_unknown_escape: false,
        };
        let mut piece = String::new();
        let mut characters = text.chars().peekable();
        while let Some(c) = characters.next() {
            match (c, characters.peek()) {
                ('*', _) => pattern.pieces.push(std::mem::take(&mut piece)),
                ('\\', Some('*' | '\\')) => piece.extend(characters.next()),
                ('\\', next) => {
                    pattern.has_open_escape = next.is_none();
                    pattern.has_unknown_escape |= next.is_some();
                    piece.push(c);
                }
                _ => piece.push(c),
            }
        }
        pattern.pieces.push(piece);
        pattern
    }

    /// The pattern for strings that hold `part`.
    pub fn containing(part: &str) -> Self {
        Self::new(&format!("*{}*", part.replace('\\', r"\\").replace('*', r"\*")))
    }

    pub fn pieces(&self) -> &[String] {
        &self.pieces
    }

    /// Taking each piece at its first occurrence is always best, so nothing is ever retried.
    pub fn check(&self, subject: &str) -> Result<(), Mismatch<'_>> {
        let [first, middle @ .., last] = self.pieces.as_slice() else {
            return if self.pieces[0] == subject {
                Ok(())
            } else {
                Err(Mismatch::Whole(&self.pieces[0]))
            };
        };
        let mut rest = subject.strip_prefix(first.as_str()).ok_or(Mismatch::Start(first))?;
        for expected in middle {
            let matched = subject.len() - rest.len();
            rest =
                rest.split_once(expected.as_str()).ok_or(Mismatch::Middle { expected, matched })?.1;
        }
        if rest.ends_with(last.as_str()) {
            Ok(())
        } else {
            Err(Mismatch::End { expected: last, matched: subject.len() - rest.len() })
        }
    }

    /// A readable string that matches.
    pub fn example(&self) -> String {
        self.pieces.join(if self.pieces.len() > 2 { "x" } else { "example" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches_by_search(pattern: &[u8], subject: &[u8]) -> bool {
        match pattern {
            [] => subject.is_empty(),
            [b'*', rest @ ..] => {
                (0..=subject.len()).any(|skipped| matches_by_search(rest, &subject[skipped..]))
            }
            [b'\\', c @ (b'*' | b'\\'), rest @ ..] | [c, rest @ ..] => {
                subject.first() == Some(c) && matches_by_search(rest, &subject[1..])
            }
        }
    }

    #[test]
    fn matching_agrees_with_exhaustive_search() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = |letters: &[u8]| -> String {
            (0..random.usize(..7))
                .map(|_| char::from(letters[random.usize(..letters.len())]))
                .collect()
        };
        for _ in 0..20_000 {
            let (pattern, subject) = (word(br"aab**\"), word(br"aaab*\"));
            let expected = matches_by_search(pattern.as_bytes(), subject.as_bytes());
            assert_eq!(
                Pattern::new(&pattern).check(&subject).is_ok(),
                expected,
                "{pattern} on {subject}"
            );
        }
    }

    #[test]
    fn many_stars_do_not_backtrack() {
        let pattern = Pattern::new(&format!("{}b", "*a".repeat(5_000)));
        let subject = "a".repeat(100_000);
        assert_eq!(pattern.check(&subject), Err(Mismatch::End { expected: "ab", matched: 4_999 }));
    }
}
