//! Orders patterns from narrow to wide. Of the external entries that fit a key, the narrowest owns it.

use std::cmp::Reverse;

use super::rule::{Piece, Rule};
use crate::schema::codec::{Charset, Wide};

/// How much a pattern admits. The first place where two patterns differ decides between them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Breadth(Vec<Step>);

/// What one place of a pattern admits, from narrow to wide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// One byte of literal text.
    Byte,
    OneOf(usize),
    UuidOrDate,
    Int {
        max: Wide,
        min: Reverse<Wide>,
    },
    Text {
        patterns: Reverse<usize>,
        charset: Reverse<Charset>,
        max: usize,
        min: Reverse<usize>,
    },
    /// A pattern that goes on asks more of a key than one that ends here.
    End,
}

impl Breadth {
    /// The breadth of the pattern that has these pieces.
    pub fn of(pieces: &[Piece<'_>]) -> Self {
        let mut steps = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Literal(text) => steps.extend(text.bytes().map(|_| Step::Byte)),
                Piece::Param(_, rule) => steps.push(Step::of(rule)),
            }
        }
        steps.push(Step::End);
        Self(steps)
    }
}

impl Step {
    fn of(rule: &Rule) -> Self {
        match rule {
            Rule::OneOf(values) => Self::OneOf(values.len()),
            Rule::Uuid | Rule::Date => Self::UuidOrDate,
            Rule::Int(int) => Self::Int { max: int.max, min: Reverse(int.min) },
            Rule::Text(text) => Self::Text {
                patterns: Reverse(text.patterns.len()),
                charset: Reverse(text.charset),
                max: text.len.max,
                min: Reverse(text.len.min),
            },
        }
    }
}
