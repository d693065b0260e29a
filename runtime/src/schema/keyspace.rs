//! All the keys, or all the channels, of one registry.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::schema::pattern::{Matcher, Piece, RESERVED, unfit};
use crate::{Invalid, Role, Spec};

/// A generated `AnyKey` or `AnyChannel`.
pub trait Any: Sized + 'static {
    #[doc(hidden)]
    fn keyspace() -> &'static Keyspace;
}

/// The entries of an [`Any`]. Their matcher is built on first use.
#[doc(hidden)]
#[derive(Debug)]
pub struct Keyspace {
    specs: &'static [&'static Spec],
    matcher: OnceLock<Matcher>,
    by_name: OnceLock<HashMap<&'static str, usize>>,
}

impl Keyspace {
    pub const fn new(specs: &'static [&'static Spec]) -> Self {
        Self { specs, matcher: OnceLock::new(), by_name: OnceLock::new() }
    }

    #[inline]
    fn matcher(&self) -> &Matcher {
        self.matcher.get_or_init(|| {
            Matcher::new(self.specs.iter().map(|spec| {
                let yields_to = spec.yields_to.iter().filter_map(|rival| self.index(rival.name));
                (spec.template.pieces(), yields_to.collect(), spec.role == Role::External)
            }))
        })
    }

    fn index(&self, name: &str) -> Option<usize> {
        let names = || self.specs.iter().map(|spec| spec.name).zip(0..).collect();
        self.by_name.get_or_init(names).get(name).copied()
    }

    /// The entry at an index that [`classify`](Self::classify) has returned.
    pub fn spec(&self, index: usize) -> &'static Spec {
        self.specs[index]
    }

    /// The index of the entry that owns `key`.
    pub fn classify(&self, key: &str) -> Result<usize, Invalid> {
        self.matcher().owner(key).ok_or_else(|| Invalid::new("a name that the registry declares"))
    }

    /// Refuses `key` unless it is one of the entry's own.
    pub fn check(&self, spec: &Spec, key: &str) -> Result<(), Invalid> {
        let is_spec = |index: usize| self.specs[index].name == spec.name;
        if self.matcher().owner(key).is_some_and(is_spec) {
            return Ok(());
        }
        let matches = self.matcher().matches(key);
        let error = match matches.iter().copied().find(|&index| is_spec(index)) {
            None => unfit_param(&spec.template.pieces(), key)
                .unwrap_or_else(|| Invalid::new(format!("the form `{}`", spec.template))),
            Some(_) if key.starts_with(RESERVED) => {
                Invalid::new(format!("a key that does not begin with `{RESERVED}`"))
            }
            Some(index) => match self.matcher().rival(index, &matches) {
                Some(rival) => {
                    let rival = self.specs[rival].name;
                    Invalid::new(format!("a key that does not belong to `{rival}`"))
                }
                // External entries may share a key.
                None => return Ok(()),
            },
        };
        Err(error.of(spec.name))
    }

    /// The entry named `other`, and its key with the parameters of `key`, if it has one.
    pub fn counterpart(
        &self,
        spec: &Spec,
        key: &str,
        other: &str,
    ) -> Option<(&'static Spec, String)> {
        let other = self.specs[self.index(other)?];
        let text = self.with_same_parts(spec, key, other)?;
        self.check(other, &text).is_ok().then_some((other, text))
    }

    /// Writes the parameters of `key` into the pattern of `other`.
    pub fn with_same_parts(&self, spec: &Spec, key: &str, other: &Spec) -> Option<String> {
        let captures = self.captures(spec, key)?;
        let (prefix, parts) = captures.split_at(usize::from(spec.template.prefix.is_some()));
        let mut text = String::with_capacity(key.len() + other.template.head.len());
        text.extend(other.template.prefix.and(prefix.first().copied()));
        text.push_str(other.template.head);
        for param in other.template.params {
            text.extend([*parts.get(spec.template.argument(param.name)?)?, param.then]);
        }
        Some(text)
    }

    /// `key` as it may be printed, with `<hidden>` in place of each sensitive parameter.
    pub fn redact(&self, spec: &Spec, key: &str) -> String {
        let shared = spec.template.prefix.map_or(&[][..], |prefix| prefix.params);
        let params = shared.iter().chain(spec.template.params);
        let mut text = key.to_owned();
        if params.clone().any(|param| param.sensitive) {
            let spans = self.matcher().captures(key, |index| self.specs[index].name == spec.name);
            let places: Vec<_> = params.zip(spans.into_iter().flatten()).collect();
            for (_, span) in places.into_iter().rev().filter(|(param, _)| param.sensitive) {
                text.replace_range(span, "<hidden>");
            }
        }
        text
    }

    /// The text of each parameter of `key`, once. Those of the prefix come first.
    pub fn parts<'a>(&self, spec: &Spec, key: &'a str) -> Option<Vec<&'a str>> {
        let spans = self.matcher().captures(key, |index| self.specs[index].name == spec.name)?;
        let shared = spec.template.prefix.map_or(&[][..], |prefix| prefix.params);
        let names = Vec::from_iter(shared.iter().chain(spec.template.params).map(|own| own.name));
        let is_first = |(place, _): &(usize, _)| !names[..*place].contains(&names[*place]);
        spans.into_iter().enumerate().filter(is_first).map(|(_, span)| key.get(span)).collect()
    }

    /// The text of each part of `key`, with the whole prefix as one, and no repeats.
    pub(crate) fn captures<'a>(&self, spec: &Spec, key: &'a str) -> Option<Vec<&'a str>> {
        let spans = self.matcher().captures(key, |index| self.specs[index].name == spec.name)?;
        let shared = spec.template.prefix.map_or(&[][..], |prefix| prefix.params);
        let (shared_spans, own) = spans.split_at_checked(shared.len())?;
        let prefix = shared_spans.last().zip(shared.last());
        let prefix = prefix.map(|(span, param)| 0..span.end + param.then.len());
        let own = spec.template.arguments().map(|(place, _)| own[place].clone());
        prefix.into_iter().chain(own).map(|span| key.get(span)).collect()
    }
}

/// Names the first parameter that `key` plainly gets wrong, if the text around it is right.
#[cold]
pub fn unfit_param(pieces: &[Piece<'_>], key: &str) -> Option<Invalid> {
    let mut pieces = pieces.iter().filter(|piece| **piece != Piece::Literal("")).peekable();
    let mut rest = Some(key);
    while let (Some(piece), Some(text)) = (pieces.next(), rest) {
        rest = match *piece {
            Piece::Literal(literal) => text.strip_prefix(literal),
            Piece::Param(name, rule) => {
                let end = match pieces.peek() {
                    Some(Piece::Literal(next)) => text.find(next),
                    Some(Piece::Param(..)) => None,
                    None => Some(text.len()),
                };
                if end.is_some_and(|end| !rule.accepts(&text[..end])) {
                    return Some(unfit(name, &rule));
                }
                end.map(|end| &text[end..])
            }
        };
    }
    None
}
