//! Searches among patterns in which a parameter appears more than once.
//!
//! No automaton can hold two places to one text, so a search lets them differ. When the key that it
//! finds needs them to, the search is split into cases: the parameter is one of the texts that were
//! found, or it is none of them.

use std::collections::VecDeque;

use keyplan_runtime::v3::key::{Matcher, Piece, Rule};

use super::machine::Known;
use super::search::{MAX_STEPS, Outcome, Question, Witness};

/// What building machines counts as, for each thing that a case knows of a parameter or leaves out.
const STEPS_OF_A_FACT: usize = 2000;

/// A key that fits both `a` and `b`, and none of `excluded`.
pub(crate) fn shared_key(a: &[Piece<'_>], b: &[Piece<'_>], excluded: &[Vec<Piece<'_>>]) -> Outcome {
    search([a, b], excluded, false)
}

/// A key that two different sets of values give, and that fits none of `excluded`.
pub(crate) fn ambiguous_key(pattern: &[Piece<'_>], excluded: &[Vec<Piece<'_>>]) -> Outcome {
    search([pattern, pattern], excluded, true)
}

fn search(patterns: [&[Piece<'_>]; 2], excluded: &[Vec<Piece<'_>>], must_differ: bool) -> Outcome {
    // Leaving a key out needs certainty, so a pattern with repeats leaves out one key at a time.
    let (repeating, regular): (Vec<_>, Vec<_>) = excluded.iter().partition(|p| has_repeats(p));
    let repeating =
        Matcher::new(repeating.into_iter().map(|p| (p.iter().copied(), Vec::new(), false)));
    let mut left_out = Vec::<String>::new();
    let mut cases = VecDeque::from([[Vec::new(), Vec::new()]]);
    let mut work = 0;
    while let Some(known) = cases.pop_front() {
        let keys: Vec<_> = left_out.iter().map(|key| [Piece::Literal(key)]).collect();
        let excluded = regular.iter().map(|p| &p[..]).chain(keys.iter().map(|key| &key[..]));
        let question =
            Question { patterns, known: &known, excluded: excluded.collect(), must_differ };
        let witness = match question.answer(&mut work) {
            Outcome::Never => continue,
            Outcome::Unknown => return Outcome::Unknown,
            Outcome::Found(witness) => witness,
        };
        if let Some(split) = split(patterns, &known, &witness) {
            work += split.iter().flatten().map(Vec::len).sum::<usize>() * STEPS_OF_A_FACT;
            cases.extend(split);
        } else if repeating.matches(&witness.key).is_empty() {
            return Outcome::Found(witness);
        } else {
            work += STEPS_OF_A_FACT;
            left_out.push(witness.key);
            cases.push_back(known);
        }
        if work > MAX_STEPS {
            return Outcome::Unknown;
        }
    }
    Outcome::Never
}

/// The name and the rule of each place. The empty name is never a repeat.
fn places<'a>(pattern: &[Piece<'a>]) -> impl Iterator<Item = (&'a str, Rule)> + Clone {
    pattern.iter().filter_map(|piece| match *piece {
        Piece::Param(name, rule) => Some((name, rule)),
        Piece::Literal(_) => None,
    })
}

fn has_repeats(pattern: &[Piece<'_>]) -> bool {
    let names = places(pattern).map(|(name, _)| name).filter(|name| !name.is_empty());
    names.clone().enumerate().any(|(index, name)| names.clone().take(index).any(|n| n == name))
}

/// The cases that together cover `known`, if the witness gives one parameter several texts.
fn split<'a>(
    patterns: [&[Piece<'a>]; 2],
    known: &[Vec<Known<'a>>; 2],
    witness: &Witness,
) -> Option<Vec<[Vec<Known<'a>>; 2]>> {
    let texts_of = |side: usize, name: &str| {
        let values = places(patterns[side]).zip(&witness.values[side]);
        let mut texts: Vec<_> =
            values.filter(|((own, _), _)| *own == name).map(|(_, text)| text.clone()).collect();
        texts.sort();
        texts.dedup();
        texts
    };
    let (side, name, texts) = (0..2)
        .flat_map(|side| places(patterns[side]).map(move |(name, _)| (side, name)))
        .filter(|(_, name)| !name.is_empty())
        .map(|(side, name)| (side, name, texts_of(side, name)))
        .find(|(.., texts)| texts.len() > 1)?;
    let case = |texts: Vec<String>, is_among| {
        let mut known = known.clone();
        known[side].push(Known { name, texts, is_among });
        known
    };
    let each = texts.iter().map(|text| case(vec![text.clone()], true));
    Some(each.chain([case(texts.clone(), false)]).collect())
}
