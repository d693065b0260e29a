//! Decides which entry a string spells, although parts of it are only known at run time.

use foldhash::HashMap;
use keyplan_runtime::codec::Charset;
use keyplan_runtime::key::{Piece, Rule};

use crate::model::{Entry, EntryId, Pattern, Registry};
use crate::targets::rust::source::strings::HOLE;

/// How sure it already is that a string is a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// Only its spelling says so, which must then be distinctive.
    Anywhere,
    /// It is the key or the channel of a Redis call.
    Redis { channel: bool },
}

pub(super) struct Matcher<'a> {
    registry: &'a Registry,
    /// The entries by one word of their literal text, the rarest.
    by_word: HashMap<&'a str, Vec<EntryId>>,
    /// The entries that have no word at all, such as `{queue}`.
    wordless: Vec<EntryId>,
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
        let mut this = Self { registry, by_word: HashMap::default(), wordless: Vec::new() };
        for id in registry.entry_ids() {
            match own_words(id).min_by_key(|word| (frequency[word], usize::MAX - word.len())) {
                Some(word) => this.by_word.entry(word).or_default().push(id),
                None => this.wordless.push(id),
            }
        }
        this
    }

    pub fn has_known_word(&self, text: &str) -> bool {
        words(text).any(|word| self.by_word.contains_key(word))
    }

    /// The entry that `text` spells. Of several, it is the one with the most literal text.
    pub fn entry(&self, text: &str, context: Context) -> Option<EntryId> {
        let registry = self.registry;
        let mut candidates: Vec<_> =
            words(text).filter_map(|word| self.by_word.get(word)).flatten().copied().collect();
        if let Context::Redis { channel } = context {
            candidates.extend(self.wordless.iter().chain(&registry.keyspace(channel).owner(text)));
            candidates.retain(|&id| registry[id].is_channel() == channel);
        } else {
            candidates.retain(|&id| is_distinctive(registry, &registry[id], text));
        }
        candidates.retain(|&id| self.spells(&registry[id], text, context));
        candidates.into_iter().max_by_key(|&id| {
            (registry[id].pattern.literals().map(str::len).sum::<usize>(), std::cmp::Reverse(id))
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
            .flat_map(|rest| [rest, rest.trim_start_matches([':', '_', '/', '.'])]);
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

/// Whether `text`, if it fits the pattern, is unlikely to be anything else. `queue:{name}` and
/// `billing-events` are. `queues`, `region{id}` and the scope or event name `queue:read` are not.
fn is_distinctive(registry: &Registry, entry: &Entry, text: &str) -> bool {
    let literals = || own_literals(registry, entry);
    let long_words = literals().flat_map(words).filter(|word| word.len() >= 3).count();
    let is_phrase = text.chars().all(|c| c.is_lowercase() || ":._-".contains(c));
    long_words >= 2 || long_words == 1 && !is_phrase && literals().any(|text| text.contains(':'))
}

/// `effort` bounds the backtracking.
fn fits(pieces: &[Piece<'_>], text: &str, context: Context, effort: &mut u32) -> bool {
    match pieces {
        [] => text.is_empty(),
        [Piece::Literal(literal), rest @ ..] => text.strip_prefix(literal).is_some_and(|text| fits(rest, text, context, effort)),
        [Piece::Param(_, rule), rest @ ..] => (0..=text.len()).filter(|&end| text.is_char_boundary(end)).any(|end| {
            let follows = !matches!(rest.first(), Some(Piece::Literal(next)) if !text[end..].starts_with(next));
            *effort = effort.saturating_sub(u32::from(follows));
            follows && *effort > 0 && may_hold(rule, &text[..end], context) && fits(rest, &text[end..], context, effort)
        }),
    }
}

fn may_hold(rule: &Rule, value: &str, context: Context) -> bool {
    // These make a sentence, a URL or a Rust path of it.
    if context == Context::Anywhere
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
