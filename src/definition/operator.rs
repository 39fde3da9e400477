//! The 39 test operators of JSONPath rules.

use std::cmp::Ordering;
use std::fmt;

use super::path::Path;
use super::pattern::Pattern;
use crate::value::PartialValue;

/// `Variable` and one operator.
#[derive(Clone, Debug)]
pub struct DataTest {
    pub variable: Path,
    pub check: Check,
}

/// An operator with its operand.
#[derive(Clone, Debug)]
pub enum Check {
    /// The literal always has the type of the domain.
    Literal(Domain, Relation, PartialValue),
    Path(Domain, Relation, Path),
    Matches(Pattern),
    Is(TypeTest, bool),
}

/// The name of a JSONPath comparison, taken apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Literal(Domain, Relation),
    Path(Domain, Relation),
    Matches,
    Is(TypeTest),
}

/// The type that an operator compares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    String,
    Numeric,
    Timestamp,
    Boolean,
}

/// How the two sides must stand to each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Equals,
    LessThan,
    GreaterThan,
    LessThanEquals,
    GreaterThanEquals,
}

/// What an `Is...` operator asks about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypeTest {
    Null,
    Present,
    Of(Domain),
}

const DOMAINS: [(&str, Domain); 4] = [
    ("String", Domain::String),
    ("Numeric", Domain::Numeric),
    ("Timestamp", Domain::Timestamp),
    ("Boolean", Domain::Boolean),
];

const RELATIONS: [(&str, Relation); 5] = [
    ("Equals", Relation::Equals),
    ("LessThan", Relation::LessThan),
    ("GreaterThan", Relation::GreaterThan),
    ("LessThanEquals", Relation::LessThanEquals),
    ("GreaterThanEquals", Relation::GreaterThanEquals),
];

impl Relation {
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equals => order.is_eq(),
            Self::LessThan => order.is_lt(),
            Self::GreaterThan => order.is_gt(),
            Self::LessThanEquals => order.is_le(),
            Self::GreaterThanEquals => order.is_ge(),
        }
    }
}

impl Operator {
    pub fn parse(name: &str) -> Option<Self> {
        let with_domain = |text| {
            DOMAINS
                .iter()
                .find_map(|&(word, domain)| Some((domain, str::strip_prefix(text, word)?)))
        };
        Some(match name {
            "StringMatches" => Self::Matches,
            "IsNull" => Self::Is(TypeTest::Null),
            "IsPresent" => Self::Is(TypeTest::Present),
            _ if name.starts_with("Is") => Self::Is(TypeTest::Of(
                with_domain(&name[2..]).filter(|(_, rest)| rest.is_empty())?.0,
            )),
            _ => {
                let (domain, rest) = with_domain(name)?;
                let word = rest.strip_suffix("Path").unwrap_or(rest);
                let &(_, relation) = RELATIONS.iter().find(|(known, _)| *known == word)?;
                if domain == Domain::Boolean && relation != Relation::Equals {
                    return None;
                }
                if word == rest {
                    Self::Literal(domain, relation)
                } else {
                    Self::Path(domain, relation)
                }
            }
        })
    }

    pub fn names() -> impl Iterator<Item = String> {
        let comparisons = DOMAINS
            .iter()
            .flat_map(|(domain, _)| RELATIONS.map(|(relation, _)| format!("{domain}{relation}")));
        let others = ["StringMatches", "IsNull", "IsPresent"]
            .map(String::from)
            .into_iter()
            .chain(DOMAINS.map(|(domain, _)| format!("Is{domain}")));
        comparisons
            .flat_map(|name| [format!("{name}Path"), name])
            .chain(others)
            .filter(|name| Self::parse(name).is_some())
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(domain, relation) => write!(f, "{domain:?}{relation:?}"),
            Self::Path(domain, relation) => write!(f, "{domain:?}{relation:?}Path"),
            Self::Matches => f.write_str("StringMatches"),
            Self::Is(TypeTest::Of(domain)) => write!(f, "Is{domain:?}"),
            Self::Is(other) => write!(f, "Is{other:?}"),
        }
    }
}

impl DataTest {
    pub fn operator(&self) -> Operator {
        match self.check {
            Check::Literal(domain, relation, _) => Operator::Literal(domain, relation),
            Check::Path(domain, relation, _) => Operator::Path(domain, relation),
            Check::Matches(_) => Operator::Matches,
            Check::Is(asked, _) => Operator::Is(asked),
        }
    }

    pub fn other_path(&self) -> Option<&Path> {
        match &self.check {
            Check::Path(_, _, path) => Some(path),
            _ => None,
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.variable).chain(self.other_path())
    }
}

impl fmt::Display for DataTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.variable.text, self.operator())?;
        match &self.check {
            Check::Literal(_, _, literal) => literal.fmt(f),
            Check::Path(_, _, path) => f.write_str(&path.text),
            Check::Matches(pattern) => PartialValue::from(pattern.text.as_str()).fmt(f),
            Check::Is(_, expected) => expected.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_are_39_operators_and_each_prints_as_it_is_written() {
        assert_eq!(Operator::names().count(), 39);
        for name in Operator::names() {
            assert_eq!(Operator::parse(&name).unwrap().to_string(), name);
        }
    }
}
