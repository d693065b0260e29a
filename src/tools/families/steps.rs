//! Splits one key into steps, with a mark in place of each part that looks variable.

use std::net::Ipv4Addr;

use keyplan_runtime::v2::key::Rule;

use super::addresses::{self, Address};

/// What a variable part looks like. In a step, each is one private-use character.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variable {
    Number,
    Uuid,
    Date,
    Email,
    Ip,
    Mac,
    Url,
    /// An id or a token that is none of the above.
    Token,
    /// A word that differs from key to key.
    Name,
    /// Text that is no `segment`.
    Text,
    /// Any text, or none.
    Rest,
}

const VARIABLES: [Variable; 11] = {
    use Variable::*;
    [Number, Uuid, Date, Email, Ip, Mac, Url, Token, Name, Text, Rest]
};

impl Variable {
    pub fn mark(self) -> char {
        char::from_u32(0xe000 + self as u32).unwrap_or_default()
    }

    pub fn of(mark: char) -> Option<Self> {
        VARIABLES.get(u32::from(mark).checked_sub(0xe000)? as usize).copied()
    }

    /// The kind that can hold `text`, in which other variables are marks.
    pub fn holding(self, text: &str) -> Self {
        let wide = [Self::Ip, Self::Mac, Self::Url, Self::Text].map(Self::mark);
        let is_segment = keyplan_runtime::v2::codec::SEGMENT.accepts(text) && !text.contains(wide);
        if is_segment { self } else { Self::Text }
    }
}

pub(super) fn is_hard(c: char) -> bool {
    matches!(c, ':' | '|' | '{' | '}') || c.is_ascii_control()
}

pub(super) fn is_part(c: char) -> bool {
    c.is_alphanumeric() || Variable::of(c).is_some()
}

/// Calls `step` with each step of the key. A step is the separator before it, if any, and then a
/// word or a variable. In a key with `:`, all the text between two of those is one step.
pub(super) fn each(key: &str, step: impl FnMut(&str)) {
    let marked = mark(key);
    let has_hard = marked.contains([':', '|']);
    let is_boundary = |c: char| if has_hard { is_hard(c) } else { !is_part(c) };
    let mut previous = None;
    let starts = marked.char_indices().filter(|&(_, c)| {
        previous.replace(c).is_some_and(|before| is_boundary(c) && !is_boundary(before))
    });
    let ends = starts.map(|(at, _)| at).chain([marked.len()]);
    let mut start = 0;
    ends.map(|end| &marked[std::mem::replace(&mut start, end)..end]).for_each(step);
}

/// A step's separator, and the rest of it.
pub(super) fn split_step(step: &str) -> (&str, &str) {
    let is_separator = |c: char| if step.starts_with(is_hard) { is_hard(c) } else { !is_part(c) };
    step.split_at(step.find(|c| !is_separator(c)).unwrap_or(step.len()))
}

/// The variable that a step is, if it has no literal text but its separator.
pub(super) fn variable_of(step: &str) -> Option<Variable> {
    let mut rest = split_step(step).1.chars();
    Variable::of(rest.next()?).filter(|_| rest.next().is_none())
}

/// Whether a word looks like a number, an id or a token. `line1` and `sha256` do not.
pub(crate) fn is_id(word: &str) -> bool {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_name =
        !stem.is_empty() && word.len() - stem.len() <= 3 && stem.chars().all(char::is_alphabetic);
    let is_hex = word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let capitals = word.chars().filter(char::is_ascii_uppercase).count();
    let is_noise = word.len() >= 12 && capitals * 3 > word.len() && capitals < word.len();
    !word.is_empty() && (!is_name || is_hex || is_noise)
}

fn mark(key: &str) -> String {
    let mut marked = String::with_capacity(key.len());
    let (mut done, mut previous) = (0, ' ');
    // Most keys have too few separators for an address.
    let may_hold_one = key.contains("::")
        || key.contains("://")
        || key.bytes().filter(|byte| b":-".contains(byte)).count() >= 5;
    for (at, c) in key.char_indices().filter(|_| may_hold_one) {
        let starts_word = !std::mem::replace(&mut previous, c).is_alphanumeric() && at >= done;
        if let Some((address, len)) = starts_word.then(|| addresses::at_start(&key[at..])).flatten()
        {
            mark_segments(&key[done..at], &mut marked);
            marked.push(match address {
                Address::Ip => Variable::Ip.mark(),
                Address::Mac => Variable::Mac.mark(),
                Address::Url => Variable::Url.mark(),
            });
            done = at + len;
        }
    }
    mark_segments(&key[done..], &mut marked);
    marked
}

fn mark_segments(text: &str, marked: &mut String) {
    for piece in text.split_inclusive(is_hard) {
        let segment = piece.trim_end_matches(is_hard);
        mark_segment(segment, marked.is_empty(), marked);
        *marked += &piece[segment.len()..];
    }
}

fn mark_segment(segment: &str, is_first: bool, marked: &mut String) {
    // The first segment may be the whole key, so the words at its ends can be literal text.
    let lead = |end: usize| if is_first { leading_words(&segment[..end]) } else { 0 };
    if let Some(at) = segment.find('@').filter(|&at| at > 0) {
        let lead = segment[..lead(at)]
            .find(|c| !is_part(c))
            .filter(|_| !segment[..at].contains('.') || segment[..at].contains(['-', '_', '/']))
            .map_or(0, |end| end + 1);
        let lead = segment[..at].rfind('/').map_or(lead, |slash| slash + 1).min(at);
        let end = segment[at..].find('/').map_or(segment.len(), |slash| at + slash);
        mark_words(segment.get(..lead).unwrap_or_default(), marked);
        marked.push(Variable::Email.holding(segment.get(lead..end).unwrap_or_default()).mark());
        return mark_words(&segment[end..], marked);
    }
    let start = marked.len();
    mark_words(segment, marked);
    let own = &marked[start..];
    let (Some(first), Some(last)) =
        (own.find(Variable::Token.mark()), own.rfind(Variable::Token.mark()))
    else {
        return;
    };
    // A token can hold `-`, `_`, `/` and `=`, so the pieces around it may be parts of it.
    let from = if is_first { leading_words(&own[..first]) } else { 0 };
    let after = last + Variable::Token.mark().len_utf8();
    let to = if is_first { after + trailing_words(&own[after..]) } else { own.len() };
    let whole = if is_first && segment.len() <= 500 { &own[from..to] } else { segment };
    let token = Variable::Token.holding(whole).mark();
    marked.replace_range(start + from..start + to, token.encode_utf8(&mut [0; 4]));
}

fn is_plain_word(word: &str) -> bool {
    word.len() >= 2
        && (word.bytes().all(|byte| byte.is_ascii_lowercase())
            || word.bytes().all(|byte| byte.is_ascii_uppercase()))
}

/// Where the plain words at the start of `text` end, with their last separator.
fn leading_words(text: &str) -> usize {
    let words = text.split_inclusive(|c| !is_part(c)).take_while(|piece| !piece.ends_with(is_part));
    words
        .take_while(|piece| {
            Some(piece.trim_end_matches(|c| !is_part(c)))
                .is_some_and(|word| word.is_empty() || is_plain_word(word) || is_version(word))
        })
        .map(str::len)
        .sum()
}

/// Where the plain words at the end of `text` begin, with their first separator.
fn trailing_words(text: &str) -> usize {
    let mut start = text.len();
    while let Some(separator) = text[..start].rfind(|c| !is_part(c)).filter(|&at| {
        text.get(at + 1..start).is_some_and(|word| word.len() > 2 && is_plain_word(word))
    }) {
        start = separator;
    }
    start
}

fn is_version(word: &str) -> bool {
    word.len() <= 3 && word.strip_prefix('v').is_some_and(|digits| digits.parse::<u8>().is_ok())
}

/// Copies `text`, with a mark for each UUID, date, address, number and token.
fn mark_words(mut text: &str, marked: &mut String) {
    while let Some(start) = text.find(is_part) {
        *marked += &text[..start];
        text = &text[start..];
        let whole = |len: usize| text.get(..len).filter(|_| !text[len..].starts_with(is_part));
        let word = &text[..text.find(|c| !is_part(c)).unwrap_or(text.len())];
        let dotted = || {
            text[..text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len())]
                .trim_end_matches('.')
        };
        let (len, variable) = match word.len() {
            8 if whole(36).is_some_and(|uuid| Rule::Uuid.accepts(uuid)) => {
                (36, Some(Variable::Uuid))
            }
            4 if whole(10).is_some_and(|date| Rule::Date.accepts(date)) => {
                (10, Some(Variable::Date))
            }
            // A month is one part, and its `01` is no number.
            4 if whole(7).is_some_and(|month| Rule::Date.accepts(&format!("{month}-01"))) => {
                (7, Some(Variable::Token))
            }
            ..4 if word.starts_with(|c: char| c.is_ascii_digit())
                && dotted().parse::<Ipv4Addr>().is_ok() =>
            {
                (dotted().len(), Some(Variable::Ip))
            }
            len => (len, classify(word)),
        };
        // `region12` is a word and a number, where `oauth2` and `v2` are words.
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        match variable {
            Some(Variable::Token)
                if len == word.len()
                    && (4..=12).contains(&stem.len())
                    && is_plain_word(stem)
                    && classify(stem).is_none()
                    && classify(&word[stem.len()..]) == Some(Variable::Number) =>
            {
                marked.extend(stem.chars().chain([Variable::Number.mark()]));
            }
            Some(variable) => marked.push(variable.mark()),
            None => *marked += word,
        }
        text = &text[len..];
    }
    *marked += text;
}

fn classify(word: &str) -> Option<Variable> {
    let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    if digits == word.len() {
        let is_plain = word.parse::<u64>().is_ok() && (word == "0" || !word.starts_with('0'));
        return Some(if is_plain { Variable::Number } else { Variable::Token });
    }
    let is_word_and_digit = digits == 1
        && word.len() <= 8
        && capitals <= 1
        && (word.len() <= 3 || word.ends_with(|c: char| c.is_ascii_digit()));
    let is_random = digits > 0 && !is_word_and_digit && !is_version(word)
        || word.len() >= 6 && capitals * 4 > word.len() && capitals < word.len()
        || word.len() >= 8 && count(u8::is_ascii_hexdigit) == word.len()
        || word.len() >= 12
            && word
                .split(|c: char| !c.is_ascii_alphabetic() || "aeiouyAEIOUY".contains(c))
                .any(|consonants| consonants.len() >= 5)
        || word.chars().count() >= 20 && capitals == 0
        || word.chars().count() > 24
        || word.contains(|c| Variable::of(c).is_some());
    is_random.then_some(Variable::Token)
}
