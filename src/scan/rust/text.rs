//! A string of which the source shows only parts.

use super::expression::Expr;
use crate::scan::source::{Extent, HOLE, Spelling};

/// No key is longer, and this bounds the work on any one expression.
pub(super) const MAX_LEN: usize = 1000;
/// How many readings of one string are kept.
pub(super) const MAX_READINGS: usize = 16;
/// The marks after this one stand for the parameters of the function at hand.
const FIRST_PARAMETER: u32 = HOLE as u32 + 1;
const MAX_PARAMETERS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Text<'a> {
    pub text: String,
    /// Where it is put together, if that is outside the function at hand.
    pub site: Option<Expr<'a>>,
    /// Where it is put together in the function at hand.
    pub local_site: Option<Expr<'a>>,
    /// Whether all its words come from a field, as a configured prefix does.
    pub is_stored: bool,
    /// Whether the string at hand adds a variable part to what comes from its site.
    pub is_extended: bool,
    pub extent: Extent,
    pub literals: Vec<Expr<'a>>,
}

/// The index of the parameter that `mark` stands for.
pub(super) fn parameter_of(mark: char) -> Option<usize> {
    let index = u32::from(mark).checked_sub(FIRST_PARAMETER)? as usize;
    (index < MAX_PARAMETERS).then_some(index)
}

pub(super) fn has_word(text: &str) -> bool {
    text.contains(char::is_alphabetic)
}

impl<'a> Text<'a> {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::plain(HOLE)
    }

    pub fn parameter(index: usize) -> Self {
        let mark = char::from_u32(FIRST_PARAMETER + index as u32);
        Self::plain(mark.filter(|_| index < MAX_PARAMETERS).unwrap_or(HOLE))
    }

    pub fn has_word(&self) -> bool {
        has_word(&self.text)
    }

    /// Whether every part of it is known.
    pub fn is_fixed(&self) -> bool {
        !self.text.contains(|c| c == HOLE || parameter_of(c).is_some())
    }

    /// Its text, with a hole for each parameter.
    pub fn in_general(&self) -> String {
        self.text.chars().map(|c| if parameter_of(c).is_some() { HOLE } else { c }).collect()
    }

    /// As it is seen from another function, for which it is made at `site` at the latest.
    pub fn made_at(mut self, site: Expr<'a>) -> Self {
        self.site =
            self.site.or(self.has_word().then_some(self.local_site.unwrap_or(site).trimmed()));
        self
    }

    /// The result belongs to the place that gives its last word, unless this function gives one.
    pub fn then(&self, next: &Self) -> Self {
        let is_own = self.has_word() && self.site.is_none();
        let teller = if next.has_word() && !is_own { next } else { self };
        let text = self.text.clone() + &next.text;
        if text.len() > MAX_LEN {
            return Self::unknown();
        }
        let literals = self.literals.iter().chain(&next.literals).copied().take(32).collect();
        let is_extended = teller.site.is_some()
            && std::ptr::eq(teller, self)
            && (self.is_extended || !next.is_fixed());
        Self { text, literals, is_extended, extent: next.extent, ..*teller }
    }

    pub fn spelling(&self, here: Expr<'a>) -> Spelling {
        let text = self.in_general();
        let is_open = self.is_stored && text.ends_with(HOLE);
        Spelling {
            span: self.site.unwrap_or(here).span(),
            text,
            extent: if is_open && self.extent == Extent::Whole {
                Extent::Open
            } else {
                self.extent
            },
            literals: self.literals.iter().map(|literal| literal.span()).collect(),
            is_called_key: false,
        }
    }
}

/// Every way of putting one reading of each part after another.
pub(super) fn join<'a>(parts: impl IntoIterator<Item = Vec<Text<'a>>>) -> Vec<Text<'a>> {
    parts.into_iter().fold(vec![Text::default()], |starts, part| {
        let joined = starts.iter().flat_map(|start| part.iter().map(|next| start.then(next)));
        joined.take(MAX_READINGS).collect()
    })
}

/// A piece of a `format!` template.
pub(super) enum Piece<'t> {
    Text(&'t str),
    Position(usize),
    Name(&'t str),
    /// A placeholder with a style, such as `{:?}`.
    Styled,
}

pub(super) fn pieces(mut template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut positions) = (Vec::new(), 0..);
    while let Some(brace) = template.find(['{', '}']) {
        let (before, rest) = template.split_at(brace);
        pieces.push(Piece::Text(before));
        let placeholder = rest.strip_prefix('{').filter(|rest| !rest.starts_with('{'));
        let Some((placeholder, after)) = placeholder.and_then(|rest| rest.split_once('}')) else {
            pieces.push(Piece::Text(&rest[..1]));
            template = rest[1..].strip_prefix(&rest[..1]).unwrap_or(&rest[1..]);
            continue;
        };
        let (name, style) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let position = if name.is_empty() { positions.next() } else { name.parse().ok() };
        pieces.push(match position {
            _ if !style.is_empty() => Piece::Styled,
            Some(position) => Piece::Position(position),
            None => Piece::Name(name),
        });
        template = after;
    }
    pieces.push(Piece::Text(template));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    pieces
}
