//! Splits a key into steps, which are the edges of the trie.
//!
//! A step is a separator, if there is one, and then a body: a word or a variable. In a key with `:`
//! or `|`, all the text between two delimiters is one body.

use super::symbols::{Symbol, Variable};

pub(super) type Step = Vec<Symbol>;

pub(super) fn split_key(key: &[Symbol]) -> impl Iterator<Item = &[Symbol]> {
    let is_delimited = key.iter().any(|symbol| symbol.is_one_of(":|"));
    key.chunk_by(move |before, next| {
        is_separator(before, is_delimited) || !is_separator(next, is_delimited)
    })
}

fn is_separator(symbol: &Symbol, is_delimited: bool) -> bool {
    if is_delimited { symbol.is_delimiter() } else { !symbol.is_in_word() }
}

/// Returns a step's separator and its body.
pub(super) fn parts(step: &[Symbol]) -> (&[Symbol], &[Symbol]) {
    let is_delimited = step.first().is_some_and(Symbol::is_delimiter);
    step.split_at(step.iter().take_while(|symbol| is_separator(symbol, is_delimited)).count())
}

pub(super) fn body(step: &[Symbol]) -> &[Symbol] {
    parts(step).1
}

/// Returns the variable that is a step's whole body.
pub(super) fn variable_of(step: &[Symbol]) -> Option<Variable> {
    if let [Symbol::Variable(variable)] = *body(step) { Some(variable) } else { None }
}

/// Returns a step with the same separator, and `variable` as its body.
pub(super) fn with_body(step: &[Symbol], variable: Variable) -> Step {
    [parts(step).0, &[variable.into()]].concat()
}

/// Where a step is in its key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    First,
    AfterLiterals,
    AfterVariable,
}
