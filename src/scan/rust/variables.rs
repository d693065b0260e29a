//! Finds where each variable of a function gets its value.

use std::ops::Range;

use super::tokens::{Kind, REACH, Tokens, back};

pub(super) struct Binding {
    /// The token of its name.
    pub name: usize,
    pub scope: Range<usize>,
    pub declared_type: Option<Range<usize>>,
    pub origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    /// With `self` as the first.
    Parameter(usize),
    /// It is this expression, one of its items, or the first of a tuple that is.
    Whole(Range<usize>),
    /// It is some other part of this expression.
    Part(Range<usize>),
    Unknown,
}

/// In the order of their names, and then of their places.
pub(super) struct Variables(Box<[Binding]>);

impl Variables {
    pub fn of(tokens: &Tokens, parameters: &[Range<usize>], body: Range<usize>) -> Self {
        let mut binder = Binder { tokens, all: Vec::new() };
        for (index, parameter) in parameters.iter().enumerate() {
            binder.bind(parameter.clone(), body.clone(), Origin::Parameter(index));
        }
        for at in body {
            match tokens.kind(at) {
                Kind::Word => match tokens.word(at) {
                    "let" => binder.bind_let(at),
                    "for" => binder.bind_loop(at),
                    "match" => binder.bind_arms(at),
                    _ => {}
                },
                Kind::Mark(b'|') => binder.bind_closure(at),
                _ => {}
            }
        }
        // Of two bindings of one token, the first is found.
        binder.all.reverse();
        binder.all.sort_by_cached_key(|binding| (tokens.word(binding.name), binding.name));
        Self(binder.all.into())
    }

    /// What `name` means at the token `at`.
    pub fn find(&self, tokens: &Tokens, name: &str, at: usize) -> Option<&Binding> {
        let end = self.0.partition_point(|it| (tokens.word(it.name), it.name) <= (name, at));
        let near = self.0[..end].iter().rev().take_while(|it| tokens.word(it.name) == name);
        near.take(REACH).find(|binding| binding.scope.contains(&at))
    }
}

struct Binder<'a> {
    tokens: &'a Tokens,
    all: Vec<Binding>,
}

impl Binder<'_> {
    /// `pattern` may end in a type.
    fn bind(&mut self, pattern: Range<usize>, scope: Range<usize>, origin: Origin) {
        let tokens = self.tokens;
        let level = tokens.level(pattern.start).take_while(|&index| index < pattern.end);
        let is_colon = |&index: &usize| {
            tokens.is(index, b':') && !tokens.is_path(index) && !tokens.is_path(back(index, 1))
        };
        let colon = level.take(REACH).find(is_colon);
        let mut is_whole = true;
        for index in (pattern.start..colon.unwrap_or(pattern.end)).take(REACH) {
            let word = tokens.word(index);
            let is_name = word.starts_with(|c: char| c.is_lowercase() || c == '_')
                && !matches!(word, "mut" | "ref")
                && !tokens.is_path(index + 1);
            if word == "if" {
                break;
            } else if !is_name {
                is_whole &= matches!(word, "" | "mut" | "ref" | "Some" | "Ok");
                continue;
            }
            self.all.push(Binding {
                name: index,
                scope: scope.clone(),
                declared_type: colon.filter(|&at| at == index + 1).map(|at| at + 1..pattern.end),
                origin: match &origin {
                    Origin::Whole(source) if !is_whole => Origin::Part(source.clone()),
                    Origin::Parameter(_) if !is_whole => Origin::Unknown,
                    origin => origin.clone(),
                },
            });
            is_whole = false;
        }
    }

    fn bind_let(&mut self, at: usize) {
        let tokens = self.tokens;
        let is_condition =
            matches!(tokens.word(back(at, 1)), "if" | "while") || tokens.is(back(at, 1), b'&');
        let equals = tokens.until(at, b"=;");
        let block_end = tokens.after(tokens.inside(at));
        if !tokens.is(equals, b'=') {
            return self.bind(at + 1..equals, equals..block_end, Origin::Unknown);
        }
        let end = tokens.until(equals, if is_condition { b"{" } else { b";" });
        let otherwise = back(tokens.before(end), 1);
        let has_else = tokens.word(otherwise) == "else" && tokens.word(equals + 1) != "if";
        let source = equals + 1..if has_else { otherwise } else { end };
        let scope = end..if is_condition { tokens.after(end) } else { block_end };
        self.bind(at + 1..equals, scope, Origin::Whole(source));
    }

    fn bind_loop(&mut self, at: usize) {
        let tokens = self.tokens;
        if let Some(word) = tokens.level(at).take(20).find(|&index| tokens.word(index) == "in") {
            let body = tokens.until(word, b"{");
            self.bind(at + 1..word, body..tokens.after(body), Origin::Whole(word + 1..body));
        }
    }

    fn bind_arms(&mut self, at: usize) {
        let open = self.tokens.until(at, b"{");
        for (pattern, body) in self.tokens.arms(open) {
            self.bind(pattern, body, Origin::Whole(at + 1..open));
        }
    }

    /// In `keys.map(|key| …)`, the parameter is an item of `keys`.
    fn bind_closure(&mut self, at: usize) {
        let tokens = self.tokens;
        let before = back(at, 1 + usize::from(tokens.word(back(at, 1)) == "move"));
        if !tokens.is_any(before, b"(,={") {
            return;
        }
        let close = tokens.until(at + 1, b"|");
        let dot = back(before, 2);
        let origin = match tokens.is(before, b'(') && tokens.is(dot, b'.') {
            true => Origin::Whole(tokens.chain_start(dot)..dot),
            false => Origin::Unknown,
        };
        let (mut start, scope) = (at + 1, close..tokens.item_end(at));
        while start < close {
            let end = tokens.until(start, b",|");
            let origin = if start == at + 1 { origin.clone() } else { Origin::Unknown };
            self.bind(start..end, scope.clone(), origin);
            start = end + 1;
        }
    }
}
