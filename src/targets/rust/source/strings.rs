//! Works out the text that an expression builds, as far as the source shows it.

use std::ops::Range;

use foldhash::HashMap;

use super::lexer::{Kind, Tokens};

/// Stands for text that is only known at run time.
pub(crate) const HOLE: char = '\u{e000}';
/// Stands on each side of the name of a constant, until all files have been read.
const CONSTANT: char = '\u{e001}';
/// No key is longer, and this bounds the work on any one expression.
const MAX_LEN: usize = 1000;
const MAX_DEPTH: usize = 24;

/// Methods that give the same text.
const CONVERSIONS: [&str; 9] = [
    "to_string",
    "to_owned",
    "into",
    "as_str",
    "as_ref",
    "clone",
    "as_bytes",
    "into_bytes",
    "to_vec",
];

/// The text of an expression.
pub(crate) struct Built {
    pub text: String,
    /// The index after its last token.
    pub end: usize,
    /// The literals and the macro names that went into it.
    pub sources: Vec<usize>,
}

pub(crate) struct Builder<'a> {
    pub tokens: &'a Tokens<'a>,
    /// The text of a local variable, if that is known.
    pub local: &'a dyn Fn(&str) -> Option<String>,
}

impl Builder<'_> {
    /// The expression that starts at `start`: operands with `+` between them.
    pub fn expression(&self, start: usize) -> Built {
        let mut sources = Vec::new();
        let (text, end) = self.sum(start, &mut sources, 0);
        Built { text, end, sources }
    }

    fn sum(&self, start: usize, sources: &mut Vec<usize>, depth: usize) -> (String, usize) {
        let (mut text, mut end) = self.operand(start, sources, depth);
        while self.tokens.is(end, b'+') && !self.tokens.is(end + 1, b'=') && text.len() < MAX_LEN {
            let (more, after) = self.operand(end + 1, sources, depth);
            (text, end) = (text + &more, after);
        }
        (bounded(text), end)
    }

    /// The text of one whole argument. If more follows the expression, it is not known.
    fn argument(&self, range: Range<usize>, sources: &mut Vec<usize>, depth: usize) -> String {
        let mut own = Vec::new();
        let (text, end) = self.sum(range.start, &mut own, depth + 1);
        sources.extend(own.into_iter().filter(|_| end == range.end));
        if end == range.end { text } else { HOLE.into() }
    }

    fn operand(&self, mut at: usize, sources: &mut Vec<usize>, depth: usize) -> (String, usize) {
        let tokens = self.tokens;
        while tokens.is(at, b'&') || tokens.is(at, b'*') {
            at += 1;
        }
        while tokens.kind(at) == Kind::Word
            && tokens.is(at + 1, b':')
            && tokens.is(at + 2, b':')
            && tokens.kind(at + 3) == Kind::Word
        {
            at += 3;
        }
        let known = sources.len();
        let (mut text, mut end) = match tokens.kind(at) {
            _ if depth > MAX_DEPTH => (HOLE.into(), tokens.after(at)),
            Kind::Text if tokens.spelling(at).len() < MAX_LEN => {
                sources.push(at);
                (tokens.string(at), at + 1)
            }
            Kind::Other => (
                tokens
                    .spelling(at)
                    .strip_prefix('\'')
                    .and_then(|rest| rest.strip_suffix('\''))
                    .map_or(HOLE.into(), str::to_owned),
                at + 1,
            ),
            Kind::Word
                if tokens.is(at + 1, b'!') && matches!(tokens.kind(at + 2), Kind::Open(..)) =>
            {
                (self.call(at, sources, depth), tokens.after(at + 2))
            }
            Kind::Word
                if tokens.word(at) == "from" && at >= 3 && tokens.word(at - 3) == "String" =>
            {
                return self.operand(at + 1, sources, depth + 1);
            }
            Kind::Word => (self.name(tokens.word(at)), at + 1),
            Kind::Open(b'(', close) => {
                (self.argument(at + 1..close as usize, sources, depth), close as usize + 1)
            }
            Kind::Open(b'[', close) => self.joined(at, close as usize, sources, depth),
            _ => return (HOLE.into(), tokens.after(at)),
        };
        loop {
            let is_conversion =
                CONVERSIONS.contains(&tokens.word(end + 1)) && tokens.is(end + 2, b'(');
            end = match tokens.kind(end) {
                Kind::Mark(b'.') if is_conversion => tokens.after(end + 2),
                Kind::Mark(b'.') if matches!(tokens.kind(end + 1), Kind::Word | Kind::Other) => {
                    end + 2
                }
                Kind::Mark(b'?') | Kind::Open(b'(' | b'[', _) => tokens.after(end),
                _ => return (text, end),
            };
            if !is_conversion {
                sources.truncate(known);
                text = HOLE.into();
            }
        }
    }

    fn name(&self, name: &str) -> String {
        let is_constant =
            name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        if is_constant {
            format!("{CONSTANT}{name}{CONSTANT}")
        } else {
            (self.local)(name).unwrap_or(HOLE.into())
        }
    }

    /// `[a, b].join(":")` and `[a, b].concat()`.
    fn joined(
        &self,
        open: usize,
        close: usize,
        sources: &mut Vec<usize>,
        depth: usize,
    ) -> (String, usize) {
        let tokens = self.tokens;
        if !tokens.is(close + 1, b'.') || !matches!(tokens.word(close + 2), "join" | "concat") {
            return (HOLE.into(), close + 1);
        }
        let separator = tokens
            .arguments(close + 3)
            .pop()
            .map(|range| self.argument(range, sources, depth))
            .unwrap_or_default();
        let items: Vec<_> = tokens
            .arguments(open)
            .into_iter()
            .take(MAX_LEN)
            .map(|range| self.argument(range, sources, depth))
            .collect();
        (bounded(items.join(&separator)), tokens.after(close + 3))
    }

    fn call(&self, name: usize, sources: &mut Vec<usize>, depth: usize) -> String {
        let tokens = self.tokens;
        let skipped = match tokens.word(name) {
            "concat" | "format" | "format_args" => 0,
            "write" => 1,
            _ => return HOLE.into(),
        };
        let mut arguments = tokens.arguments(name + 2).into_iter().skip(skipped).take(MAX_LEN);
        sources.push(name);
        if tokens.word(name) == "concat" {
            let number = |range: &Range<usize>| {
                (range.len() == 1)
                    .then(|| tokens.spelling(range.start))
                    .filter(|text| text.parse::<u128>().is_ok())
            };
            return bounded(
                arguments
                    .map(|range| {
                        number(&range)
                            .map_or_else(|| self.argument(range, sources, depth), str::to_owned)
                    })
                    .collect(),
            );
        }
        let template =
            arguments.next().map(|range| self.argument(range, sources, depth)).unwrap_or_default();
        let values: Vec<_> = arguments
            .map(|range| {
                match tokens.is(range.start + 1, b'=') && !tokens.is(range.start + 2, b'=') {
                    true => (
                        tokens.word(range.start),
                        self.argument(range.start + 2..range.end, sources, depth),
                    ),
                    false => ("", self.argument(range, sources, depth)),
                }
            })
            .collect();
        self.fill(&template, &values)
    }

    /// Puts `values`, each with its name if it has one, into a `format!` template.
    fn fill(&self, mut template: &str, values: &[(&str, String)]) -> String {
        let (mut text, mut positions) = (String::new(), 0..);
        while let Some(brace) = template.find(['{', '}']).filter(|_| text.len() < MAX_LEN) {
            let (before, rest) = template.split_at(brace);
            text += before;
            let placeholder = rest
                .strip_prefix('{')
                .filter(|rest| !rest.starts_with('{'))
                .and_then(|rest| rest.split_once('}'));
            let Some((placeholder, after)) = placeholder else {
                text += &rest[..1];
                template = rest[1..].strip_prefix(&rest[..1]).unwrap_or(&rest[1..]);
                continue;
            };
            let (name, style) = placeholder.split_once(':').unwrap_or((placeholder, ""));
            let position = if name.is_empty() { positions.next() } else { name.parse().ok() };
            let value = position.map_or_else(
                || values.iter().find(|value| value.0 == name),
                |position| values.get(position),
            );
            text += &if style.is_empty() {
                value.map_or_else(|| self.name(name), |value| value.1.clone())
            } else {
                HOLE.into()
            };
            template = after;
        }
        bounded(text + template)
    }
}

fn bounded(text: String) -> String {
    if text.len() < MAX_LEN { text } else { HOLE.into() }
}

/// Whether more than holes and constants' names is known of `text`.
pub(crate) fn has_substance(text: &str) -> bool {
    text.contains(|c| c != HOLE)
}

/// Whether `text` is one constant and nothing else.
pub(crate) fn is_bare_constant(text: &str) -> bool {
    text.starts_with(CONSTANT) && text.ends_with(CONSTANT) && text.matches(CONSTANT).count() == 2
}

pub(crate) fn names_constant(text: &str) -> bool {
    text.contains(CONSTANT)
}

/// The text of each constant by name. It is `None` where two of one name disagree.
pub(crate) type Declared = HashMap<String, Option<String>>;

pub(crate) fn declare(constants: &mut Declared, name: &str, text: Option<&String>) {
    let known = constants.entry(name.to_owned()).or_insert_with(|| text.cloned());
    known.take_if(|known| Some(&*known) != text);
}

/// The constants of all files.
pub(crate) struct Constants(Declared);

impl Constants {
    pub fn of<'a>(files: impl Iterator<Item = &'a Declared>) -> Self {
        let mut all = Declared::default();
        files.flatten().for_each(|(name, text)| declare(&mut all, name, text.as_ref()));
        Self(all)
    }

    /// Replaces each constant by its text. A file's `own` constants come first.
    pub fn resolve(&self, text: &str, own: &Declared) -> String {
        let mut text = text.to_owned();
        for round in 0..8 {
            if !names_constant(&text) {
                break;
            }
            let value = |name: &str| {
                own.get(name)
                    .or(self.0.get(name))
                    .cloned()
                    .flatten()
                    .filter(|_| round < 7)
                    .unwrap_or(HOLE.into())
            };
            text = bounded(
                text.split(CONSTANT)
                    .enumerate()
                    .map(|(index, part)| if index % 2 == 1 { value(part) } else { part.into() })
                    .collect(),
            );
        }
        text
    }
}
