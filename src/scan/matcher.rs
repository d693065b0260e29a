//! Decides which entry a string spells, although parts of it are only known at run time.

use std::cmp::Reverse;

use foldhash::HashMap;
use keyplan_runtime::v3::codec::Charset;
use keyplan_runtime::v3::key::{Piece, Rule};

use super::flow::{HOLE, SEPARATORS};
use super::name_set::NameSet;
use crate::model::{Entry, EntryId, Pattern, Registry};

/// How sure it already is that a string is a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// Only its spelling says so, which must then be distinctive.
    Anywhere { is_called_key: bool },
    /// It is the key or the channel of a Redis call.
    Redis { channel: bool },
}

pub(super) struct Matcher<'a> {
    registry: &'a Registry,
    /// The entries by one word of their literal text, the rarest.
    by_word: HashMap<&'a str, Vec<EntryId>>,
    by_last_word: HashMap<&'a str, Vec<EntryId>>,
    /// The entries that have no word at all, such as `{queue}`.
    wordless: Vec<EntryId>,
    /// The keys of `by_word`.
    words: NameSet<'a>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

impl<'a> Matcher<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        let own_words = |id: EntryId| own_literals(registry, &registry[id]).flat_map(words);
        let mut frequency = HashMap::<&str, usize>::default();
        registry
            .entry_ids()
            .flat_map(own_words)
            .for_each(|word| *frequency.entry(word).or_default() += 1);
        let mut this = Self {
            registry,
            by_word: HashMap::default(),
            by_last_word: HashMap::default(),
            wordless: Vec::new(),
            words: NameSet::new(std::iter::empty()),
        };
        for id in registry.entry_ids() {
            if let Some(word) = own_words(id).last() {
                this.by_last_word.entry(word).or_default().push(id);
            }
            match own_words(id).min_by_key(|word| (frequency[word], usize::MAX - word.len())) {
                Some(word) => this.by_word.entry(word).or_default().push(id),
                None => this.wordless.push(id),
            }
        }
        this.words = NameSet::new(this.by_word.keys().copied());
        this
    }

    fn candidates(&self, text: &str) -> impl Iterator<Item = EntryId> {
        words(text).filter_map(|word| self.by_word.get(word)).flatten().copied()
    }

    /// Whether `text` holds a word of some pattern. A string without one spells no declared key.
    pub fn shares_word(&self, text: &str) -> bool {
        // A build script runs this unoptimised on every string, so it is a plain loop.
        let (bytes, mut start, mut at) = (text.as_bytes(), 0, 0);
        while at <= bytes.len() {
            if at == bytes.len()
                || !matches!(bytes[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | 0x80..)
            {
                if self.words.contains(&bytes[start..at]) {
                    return true;
                }
                start = at + 1;
            }
            at += 1;
        }
        !text.is_ascii() && self.candidates(text).next().is_some()
    }

    pub fn has_words(&self, id: EntryId) -> bool {
        !self.wordless.contains(&id)
    }

    /// The entry that `text` spells. Of several, it is the one with the most literal text.
    pub fn entry(&self, text: &str, context: Context) -> Option<EntryId> {
        let registry = self.registry;
        let mut candidates: Vec<_> = self.candidates(text).collect();
        match context {
            Context::Redis { channel } => {
                let owner = registry.keyspace(channel).owner(text).filter(|_| !text.contains(HOLE));
                candidates.extend(self.wordless.iter().chain(&owner));
                candidates.retain(|&id| registry[id].is_channel() == channel);
            }
            Context::Anywhere { is_called_key } => {
                candidates
                    .retain(|&id| is_distinctive(registry, &registry[id], text, is_called_key));
            }
        }
        candidates.retain(|&id| self.spells(&registry[id], text, context));
        let best = candidates.into_iter().max_by_key(|&id| {
            (registry[id].pattern.literals().map(str::len).sum::<usize>(), Reverse(id))
        });
        best.or_else(|| {
            let Context::Redis { channel } = context else { return None };
            let last_word = words(text).last().filter(|_| text.starts_with(HOLE))?;
            let mut ending = self.by_last_word.get(last_word)?.iter().copied();
            ending.find(|&id| {
                registry[id].is_channel() == channel
                    && follows_namespace(&registry[id], text, context)
            })
        })
    }

    /// The shortest entry whose keys are `start`, a separator and a parameter, and perhaps more.
    pub fn entry_starting(&self, start: &str, channel: bool) -> Option<EntryId> {
        let registry = self.registry;
        let begins = |&id: &EntryId| {
            let head = own_literals(registry, &registry[id]).next().unwrap_or_default();
            head.trim_end_matches(SEPARATORS) == start.trim_end_matches(SEPARATORS)
                && registry[id].is_channel() == channel
        };
        let length = |&id: &EntryId| registry[id].pattern.to_string().len();
        (!start.contains(HOLE)).then(|| registry.entry_ids().filter(begins).min_by_key(length))?
    }

    /// Whether some entry's keys begin with what `text` has before its last hole.
    pub fn starts_any(&self, text: &str) -> bool {
        let start = text.trim_end_matches(HOLE).trim_start_matches(HOLE);
        let registry = self.registry;
        registry.entries.iter().any(|entry| {
            entry.pattern.head.starts_with(start)
                || own_literals(registry, entry).take(1).any(|head| head.starts_with(start))
        })
    }

    /// The registry's prefix may be spelled out, be a variable, or be added elsewhere.
    fn spells(&self, entry: &Entry, text: &str, context: Context) -> bool {
        let fits = |pieces: &[Piece<'_>], text: &str| fits(pieces, text, context, &mut 2000);
        let mut pieces = entry.pattern.pieces();
        if fits(&pieces, text) {
            return true;
        }
        if !entry.prefixed || self.registry.prefix.is_empty() {
            return false;
        }
        pieces = entry.own_pattern.pieces();
        pieces[0] = Piece::Literal(own_literals(self.registry, entry).next().unwrap_or_default());
        let after_variable = text
            .strip_prefix(HOLE)
            .into_iter()
            .flat_map(|rest| [rest, rest.trim_start_matches(SEPARATORS)]);
        [text].into_iter().chain(after_variable).any(|text| fits(&pieces, text))
    }
}

/// The entry's literal texts, without the registry's prefix.
fn own_literals<'a>(registry: &'a Registry, entry: &'a Entry) -> impl Iterator<Item = &'a str> {
    let Pattern { head, params } = &entry.own_pattern;
    let literal_prefix =
        if entry.prefixed && !entry.takes_prefix() { registry.prefix.head.len() } else { 0 };
    std::iter::once(&head[literal_prefix..]).chain(params.iter().map(|param| param.then.as_str()))
}

/// Whether `text` begins with a hole that stands for the start of the pattern, or for nothing.
fn follows_namespace(entry: &Entry, text: &str, context: Context) -> bool {
    let Some(rest) = text.strip_prefix(HOLE) else { return false };
    let rest = rest.trim_start_matches(HOLE).trim_start_matches(SEPARATORS);
    let pieces = entry.pattern.pieces();
    pieces.iter().enumerate().any(|(index, piece)| {
        let Piece::Literal(literal) = piece else { return false };
        let mut starts = literal.match_indices(SEPARATORS).map(|(at, _)| at + 1).chain([0]);
        starts.any(|start| {
            let tail = [&[Piece::Literal(&literal[start..])], &pieces[index + 1..]].concat();
            let has_word =
                |piece: &Piece<'_>| matches!(piece, Piece::Literal(it) if words(it).count() > 0);
            tail.iter().any(has_word) && fits(&tail, rest, context, &mut 2000)
        })
    })
}

/// Whether `text`, if it fits the pattern, is unlikely to be anything else. `queue:{name}`,
/// `rank_{mode}_{page}` and `billing-events` are. `queues` and `region{id}` are not, and neither is a
/// fixed text such as `queue:read` or `versions:1.20`, which may be a scope or a search term.
fn is_distinctive(registry: &Registry, entry: &Entry, text: &str, is_called_key: bool) -> bool {
    let literals = || own_literals(registry, entry);
    let long_words = |text| words(text).filter(|word| word.len() >= 3).count();
    let count: usize = literals().map(long_words).sum();
    match text.matches(HOLE).count() {
        _ if entry.own_pattern.params.is_empty() => count >= 2,
        0 => count >= 3 || literals().filter(|text| long_words(text) > 0).count() >= 2,
        holes => {
            let has_colon = literals().any(|text| text.contains(':'));
            count >= 2 || count == 1 && (has_colon || holes >= 2 || is_called_key)
        }
    }
}

/// `effort` bounds the backtracking.
fn fits(pieces: &[Piece<'_>], text: &str, context: Context, effort: &mut u32) -> bool {
    match pieces {
        [] => text.is_empty(),
        [Piece::Literal(literal), rest @ ..] => {
            text.strip_prefix(literal).is_some_and(|text| fits(rest, text, context, effort))
        }
        [Piece::Param(_, rule), rest @ ..] => {
            let next = if let [Piece::Literal(next), ..] = rest { *next } else { "" };
            let mut ends = (0..=text.len())
                .filter(|&end| text.get(end..).is_some_and(|it| it.starts_with(next)));
            ends.any(|end| {
                *effort = effort.saturating_sub(1);
                *effort > 0
                    && may_hold(rule, &text[..end], context)
                    && fits(rest, &text[end..], context, effort)
            })
        }
    }
}

fn may_hold(rule: &Rule, value: &str, context: Context) -> bool {
    // These make a sentence, a URL or a Rust path of it.
    if matches!(context, Context::Anywhere { .. })
        && (value.contains(char::is_whitespace)
            || value.starts_with([':', '/'])
            || value.ends_with(':'))
    {
        return false;
    }
    match rule {
        _ if !value.contains(HOLE) => rule.accepts(value) || value == "*",
        Rule::Text(text) if text.patterns.is_empty() => {
            Charset::allows(text.charset, value.as_bytes())
        }
        _ => value.chars().all(|c| c == HOLE || c == '-' && *rule == Rule::Date),
    }
}
