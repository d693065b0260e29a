//! Finds the parts of one key that look like ids: numbers, UUIDs, dates, addresses and tokens.

use std::net::Ipv4Addr;

use keyplan_runtime::v3::key::Rule;

use super::addresses;
use super::symbols::{Symbol, Variable, is_delimiter, literal, spell};

/// Only this much of a key is looked at. The rest is one variable.
pub(super) const MAX_KEY_BYTES: usize = 1000;
/// The tokens in a longer part could together be too long for a `segment`.
const MAX_TOKEN_BYTES: usize = 500;
/// Stands for bytes that are not text, and for the end of a key that was cut. It makes a word a token.
const UNREADABLE: char = char::REPLACEMENT_CHARACTER;

/// Returns the key with a variable in place of each part that looks like an id.
pub(super) fn replace_ids(key: &[u8]) -> Vec<Symbol> {
    let is_cut = key.len() > MAX_KEY_BYTES;
    let mut text = String::from_utf8_lossy(&key[..key.len().min(MAX_KEY_BYTES)]);
    if is_cut {
        text.to_mut().push(UNREADABLE);
    }
    let mut symbols = Vec::with_capacity(text.len());
    let mut done = 0;
    for (start, variable, len) in addresses::find_all(&text) {
        push_segments(&text[done..start], &mut symbols);
        symbols.push(variable.into());
        done = start + len;
    }
    push_segments(&text[done..], &mut symbols);
    if is_cut && let Some(last) = symbols.last_mut().filter(|last| **last != Variable::Url.into()) {
        *last = Variable::Text.into();
    }
    symbols
}

/// Whether the name of a field looks like a number, an id or a token. `line1` and `sha256` do not.
pub(crate) fn is_id(word: &str) -> bool {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_name =
        !stem.is_empty() && word.len() - stem.len() <= 3 && stem.chars().all(char::is_alphabetic);
    let is_hex = word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let capitals = word.chars().filter(char::is_ascii_uppercase).count();
    let has_random_case = word.len() >= 12 && capitals * 3 > word.len() && capitals < word.len();
    !word.is_empty() && (!is_name || is_hex || has_random_case)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == UNREADABLE
}

fn push_literal(text: &str, symbols: &mut Vec<Symbol>) {
    symbols.extend(text.chars().map(Symbol::Char));
}

/// A segment is the text between two delimiters.
fn push_segments(text: &str, symbols: &mut Vec<Symbol>) {
    for piece in text.split_inclusive(is_delimiter) {
        let segment = piece.trim_end_matches(is_delimiter);
        match segment.find('@') {
            Some(at @ 1..) => push_with_email(segment, at, symbols),
            _ => push_segment(segment, symbols),
        }
        push_literal(&piece[segment.len()..], symbols);
    }
}

fn push_with_email(segment: &str, at: usize, symbols: &mut Vec<Symbol>) {
    let before = &segment[..at];
    // A key may begin with a literal word, as `otp-ann@example.org` does. `ann.lee@…` does not.
    let may_begin_with_word =
        symbols.is_empty() && (!before.contains('.') || before.contains(['-', '_']));
    let first_word_end = before
        .find(|c| !is_in_word(c))
        .filter(|&end| may_begin_with_word && is_leading_word(&before[..end]));
    let separator = before.rfind('/').or(first_word_end);
    let start = separator.map_or(0, |separator| segment.ceil_char_boundary(separator + 1));
    let end = segment[at..].find('/').map_or(segment.len(), |slash| at + slash);
    push_words(&segment[..start], symbols);
    symbols.push(Variable::Email.widened_for(&literal(&segment[start..end])).into());
    push_words(&segment[end..], symbols);
}

/// A token can hold `-`, `_`, `/` and `=`, so a segment with a token in it becomes one variable. But
/// the first segment may be the whole key, so plain words at its ends stay literal.
fn push_segment(segment: &str, symbols: &mut Vec<Symbol>) {
    let start = symbols.len();
    push_words(segment, symbols);
    let own = &symbols[start..];
    let is_token = |symbol: &Symbol| *symbol == Variable::Token.into();
    let (Some(first), Some(last)) = (own.iter().position(is_token), own.iter().rposition(is_token))
    else {
        return;
    };
    let mut span = start..symbols.len();
    if start == 0 {
        span = leading_words_len(&own[..first])..own.len() - trailing_words_len(&own[last + 1..]);
    }
    let token = if start == 0 && segment.len() <= MAX_TOKEN_BYTES {
        Variable::Token.widened_for(&symbols[span.clone()])
    } else {
        Variable::Token.widened_for(&literal(segment))
    };
    symbols.splice(span, [token.into()]);
}

fn is_plain_word(word: &str) -> bool {
    word.len() >= 2
        && (word.bytes().all(|byte| byte.is_ascii_lowercase())
            || word.bytes().all(|byte| byte.is_ascii_uppercase()))
}

fn is_version(word: &str) -> bool {
    word.len() <= 3 && word.strip_prefix('v').is_some_and(|digits| digits.parse::<u8>().is_ok())
}

fn is_leading_word(word: &str) -> bool {
    word.is_empty() || is_plain_word(word) || is_version(word)
}

/// Returns the length of the plain words at the start, each with the separator after it.
fn leading_words_len(symbols: &[Symbol]) -> usize {
    let is_literal = |piece: &&[Symbol]| match piece {
        [word @ .., separator] => !separator.is_in_word() && is_leading_word(&spell(word, '*')),
        [] => false,
    };
    let pieces = symbols.split_inclusive(|symbol| !symbol.is_in_word());
    pieces.take_while(is_literal).map(<[Symbol]>::len).sum()
}

/// Returns the length of the plain words at the end, each with the separator before it. Two letters
/// could well be the end of a token.
fn trailing_words_len(symbols: &[Symbol]) -> usize {
    let words = symbols.rsplit(|symbol| !symbol.is_in_word());
    let plain = words.take_while(|word| word.len() > 2 && is_plain_word(&spell(word, '*')));
    plain.map(|word| word.len() + 1).sum()
}

/// Copies `text`, with a variable for each UUID, date, IPv4 address, number and token.
fn push_words(mut text: &str, symbols: &mut Vec<Symbol>) {
    while let Some(start) = text.find(is_in_word) {
        push_literal(&text[..start], symbols);
        text = &text[start..];
        let word = &text[..text.find(|c| !is_in_word(c)).unwrap_or(text.len())];
        if let Some((variable, len)) = id_of_several_words(text, word) {
            symbols.push(variable.into());
            text = &text[len..];
            continue;
        }
        match (classify(word), stem_before_number(word)) {
            (None, _) => push_literal(word, symbols),
            (Some(Variable::Token), Some(stem)) => {
                push_literal(stem, symbols);
                symbols.push(Variable::Number.into());
            }
            (Some(variable), _) => symbols.push(variable.into()),
        }
        text = &text[word.len()..];
    }
    push_literal(text, symbols);
}

/// Returns the UUID, date, month or IPv4 address that `text` begins with, and its length.
fn id_of_several_words(text: &str, first_word: &str) -> Option<(Variable, usize)> {
    let whole = |len: usize| text.get(..len).filter(|_| !text[len..].starts_with(is_in_word));
    let is_month = |month: &str| Rule::Date.accepts(&format!("{month}-01"));
    match first_word.len() {
        8 if whole(36).is_some_and(|uuid| Rule::Uuid.accepts(uuid)) => Some((Variable::Uuid, 36)),
        4 if whole(10).is_some_and(|date| Rule::Date.accepts(date)) => Some((Variable::Date, 10)),
        // The `01` of a month is no number.
        4 if whole(7).is_some_and(is_month) => Some((Variable::Token, 7)),
        ..4 => {
            let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
            let dotted = text[..end].trim_end_matches('.');
            dotted.parse::<Ipv4Addr>().ok().map(|_| (Variable::Ip, dotted.len()))
        }
        _ => None,
    }
}

/// Returns the `region` of `region12`.
fn stem_before_number(word: &str) -> Option<&str> {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_word = (4..=12).contains(&stem.len()) && is_plain_word(stem) && classify(stem).is_none();
    (is_word && classify(&word[stem.len()..]) == Some(Variable::Number)).then_some(stem)
}

/// Returns `None` for a word that a person may have chosen.
fn classify(word: &str) -> Option<Variable> {
    let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    if digits == word.len() {
        let is_canonical = word.parse::<u64>().is_ok() && (word == "0" || !word.starts_with('0'));
        return Some(if is_canonical { Variable::Number } else { Variable::Token });
    }
    // Such as `oauth2` and `2fa`.
    let is_word_with_digit = digits == 1
        && word.len() <= 8
        && capitals <= 1
        && (word.len() <= 3 || word.ends_with(|c: char| c.is_ascii_digit()));
    let has_random_digits = digits > 0 && !is_word_with_digit && !is_version(word);
    // Camel case has at most one capital in four letters.
    let has_random_case = word.len() >= 6 && capitals * 4 > word.len() && capitals < word.len();
    // Shorter ones can be words, such as `facade`.
    let is_hex = word.len() >= 8 && count(u8::is_ascii_hexdigit) == word.len();
    let is_consonant = |c: char| c.is_ascii_alphabetic() && !"aeiouyAEIOUY".contains(c);
    let is_unpronounceable =
        word.len() >= 12 && word.split(|c| !is_consonant(c)).any(|run| run.len() >= 5);
    // Camel case joins several words, so it may be longer.
    let is_too_long = word.chars().count() > if capitals == 0 { 19 } else { 24 };
    let is_random =
        has_random_digits || has_random_case || is_hex || is_unpronounceable || is_too_long;
    (is_random || word.contains(UNREADABLE)).then_some(Variable::Token)
}
