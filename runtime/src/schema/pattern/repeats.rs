//! Matches a pattern in which a parameter appears more than once.

use std::collections::HashSet;
use std::ops::Range;

use super::rule::{Piece, Rule};

/// Where each parameter lies in a key, in pattern order.
pub type Captures = Vec<Range<usize>>;

/// A pattern with a repeated parameter, which no trie can hold to one text.
#[derive(Debug)]
pub(super) struct Repeating(Vec<Step>);

#[derive(Debug)]
enum Step {
    Literal(Box<str>),
    Param(Rule),
    /// The text of the capture at this index, again.
    Again(usize),
}

impl Repeating {
    /// `None` if no parameter repeats.
    pub fn new(pieces: &[Piece<'_>]) -> Option<Self> {
        let mut names = Vec::new();
        let step = |piece: &Piece<'_>| match *piece {
            Piece::Literal(text) => Step::Literal(text.into()),
            Piece::Param(name, rule) => {
                let earlier = names.iter().position(|earlier| earlier == name && !name.is_empty());
                names.push(name.to_owned());
                earlier.map_or(Step::Param(rule), Step::Again)
            }
        };
        let steps: Vec<_> = pieces.iter().map(step).collect();
        steps.iter().any(|step| matches!(step, Step::Again(_))).then_some(Self(steps))
    }

    pub fn captures(&self, key: &str) -> Option<Captures> {
        let mut search = Search { key, captures: Vec::new(), tried: HashSet::new() };
        search.from(&self.0, 0).then_some(search.captures)
    }
}

struct Search<'a> {
    key: &'a str,
    captures: Captures,
    /// The steps left, the position, and the captures that must come again.
    tried: HashSet<(usize, usize, Captures)>,
}

impl Search<'_> {
    fn from(&mut self, steps: &[Step], at: usize) -> bool {
        let (key, Some((step, rest))) = (self.key, steps.split_first()) else {
            return at == self.key.len();
        };
        match step {
            Step::Literal(text) => {
                key[at..].starts_with(&**text) && self.from(rest, at + text.len())
            }
            Step::Again(index) => {
                let text = &key[self.captures[*index].clone()];
                key[at..].starts_with(text) && self.capture(rest, at..at + text.len())
            }
            Step::Param(rule) => {
                let awaited = rest.iter().filter_map(|step| match step {
                    Step::Again(index) => self.captures.get(*index).cloned(),
                    _ => None,
                });
                self.tried.insert((rest.len(), at, awaited.collect()))
                    && rule.possible_ends(key.as_bytes(), at).rev().any(|end| {
                        key.get(at..end).is_some_and(|text| rule.accepts(text))
                            && self.capture(rest, at..end)
                    })
            }
        }
    }

    fn capture(&mut self, rest: &[Step], span: Range<usize>) -> bool {
        let end = span.end;
        self.captures.push(span);
        let fits = self.from(rest, end);
        if !fits {
            self.captures.pop();
        }
        fits
    }
}
