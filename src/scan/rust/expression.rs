//! Takes an expression apart, one step at a time.

use std::ops::Range;

use super::outline::{File, Function};
use super::tokens::{Kind, REACH, Tokens, back};
use super::variables::Binding;
use crate::diagnostic::Span;

/// Some tokens of a file.
#[derive(Clone, Copy)]
pub(super) struct Expr<'a> {
    pub file: &'a File,
    pub start: usize,
    pub end: usize,
}

/// The outermost step of an expression.
pub(super) enum Form<'a> {
    /// A string or a character.
    Literal,
    /// A variable, a constant or the like, with the last token of its path.
    Path(usize),
    Field(Expr<'a>, &'a str),
    Call(Invocation<'a>),
    Macro(&'a str, Vec<Expr<'a>>),
    /// `[a, b]` or `vec![a, b]`.
    List(Vec<Expr<'a>>),
    /// `Name { … }`, with the token of that name.
    Struct(usize),
    Sum(Vec<Expr<'a>>),
    /// What a block, a closure, an `if` or a `match` may give; an indexed list; a tuple's first item.
    Either(Vec<Expr<'a>>),
    Other,
}

/// A call of a function or a method.
#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub file: &'a File,
    /// The token of its name.
    pub at: usize,
    pub open: usize,
}

impl<'a> Invocation<'a> {
    pub fn at(file: &'a File, at: usize) -> Option<Self> {
        Some(Self { file, at, open: file.tokens.call_bracket(at)? })
    }

    pub fn name(self) -> &'a str {
        self.file.tokens.word(self.at)
    }

    pub fn qualifier(self) -> &'a str {
        self.file.tokens.qualifier(self.at)
    }

    pub fn is_method(self) -> bool {
        self.file.tokens.is(back(self.at, 1), b'.')
    }

    pub fn receiver(self) -> Option<Expr<'a>> {
        let dot = back(self.at, 1);
        self.is_method().then(|| Expr::new(self.file, self.file.tokens.chain_start(dot)..dot))
    }

    pub fn arguments(self) -> Vec<Expr<'a>> {
        Expr::items(self.file, self.open)
    }

    /// The receiver, if any, and then the arguments.
    pub fn inputs(self) -> Vec<Expr<'a>> {
        self.receiver().into_iter().chain(self.arguments()).collect()
    }

    /// The index after its closing bracket.
    pub fn end(self) -> usize {
        self.file.tokens.after(self.open)
    }

    /// The method that is called on its result.
    pub fn next(self) -> Option<Self> {
        Self::at(self.file, self.end() + 1).filter(|next| next.is_method())
    }
}

impl<'a> Expr<'a> {
    pub fn new(file: &'a File, tokens: Range<usize>) -> Self {
        Self { file, start: tokens.start, end: tokens.end }
    }

    pub fn items(file: &'a File, open: usize) -> Vec<Self> {
        file.tokens.items(open).into_iter().map(|item| Self::new(file, item)).collect()
    }

    pub fn tokens(self) -> &'a Tokens {
        &self.file.tokens
    }

    pub fn span(self) -> Span {
        self.tokens().span(self.start..self.end)
    }

    pub fn part(self, tokens: Range<usize>) -> Self {
        Self::new(self.file, tokens)
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = &'a str> {
        let tokens = self.start..self.end.min(self.start + REACH);
        tokens.map(move |index| self.tokens().word(index)).filter(|word| !word.is_empty())
    }

    pub fn function(self) -> Option<&'a Function> {
        self.file.function_at(self.start)
    }

    /// The type that `Self` is here.
    pub fn owner(self) -> &'a str {
        self.function().and_then(|f| f.owner).map_or("", |name| self.tokens().word(name))
    }

    /// The variable that `name` means here.
    pub fn variable(self, name: &str) -> Option<&'a Binding> {
        self.function()?.variables(self.tokens()).find(self.tokens(), name, self.start)
    }

    /// Without what leaves a value as it is: `&`, `*`, `return`, `?` and `.await`.
    pub fn trimmed(mut self) -> Self {
        let tokens = self.tokens();
        while self.start < self.end {
            if tokens.is_any(self.start, b"&*")
                || matches!(tokens.word(self.start), "mut" | "return" | "move" | "async")
            {
                self.start += 1;
            } else if tokens.is(self.end - 1, b'?') {
                self.end -= 1;
            } else if tokens.word(self.end - 1) == "await" {
                self.end = self.end.saturating_sub(2);
            } else {
                break;
            }
        }
        self
    }

    fn level(self) -> impl Iterator<Item = usize> {
        self.tokens().level(self.start).take_while(move |&index| index < self.end).take(REACH)
    }

    /// The statements of the block that opens at `open`.
    pub fn statements(self, open: usize) -> Vec<Self> {
        let tokens = self.tokens();
        let (mut all, mut start) = (Vec::new(), open + 1);
        for index in tokens.level(open + 1).take(REACH * 10) {
            let next = tokens.after(index);
            let ends = matches!(tokens.kind(next), Kind::Close)
                || tokens.is(index, b'{')
                    && !tokens.is_any(next, b".?=+;{")
                    && !matches!(tokens.word(next), "else" | "as" | "in");
            if tokens.is(index, b';') || ends {
                all.push(self.part(start..if tokens.is(index, b';') { index } else { next }));
                start = next;
            }
        }
        all
    }

    pub fn form(self) -> Form<'a> {
        let (this, tokens) = (self.trimmed(), self.tokens());
        let (start, end) = (this.start, this.end);
        if start >= end {
            return Form::Other;
        }
        let last = tokens.before(end);
        match tokens.word(start) {
            _ if tokens.is(start, b'|') => {
                let body = tokens.until(start + 1, b"|") + 1;
                let is_typed = tokens.is(body, b'-');
                return Form::Either(vec![self.part(if is_typed { last } else { body }..end)]);
            }
            "match" if tokens.is(last, b'{') => {
                let arms = tokens.arms(last).into_iter();
                return Form::Either(arms.map(|(_, body)| self.part(body)).collect());
            }
            "if" if tokens.is(last, b'{') => {
                let is_branch =
                    |&open: &usize| open == last || tokens.word(tokens.after(open)) == "else";
                let branches = this.level().filter(is_branch);
                return Form::Either(branches.map(|at| self.part(at..tokens.after(at))).collect());
            }
            _ => {}
        }
        let pluses: Vec<_> = this.level().filter(|&index| tokens.is(index, b'+')).collect();
        if !pluses.is_empty() {
            let starts = [start].into_iter().chain(pluses.iter().map(|plus| plus + 1));
            let operands = starts.zip(pluses.iter().chain([&end]));
            return Form::Sum(operands.map(|(start, &end)| self.part(start..end)).collect());
        }
        this.postfix(last)
    }

    /// The form of an expression without operators, whose last token or group is at `last`.
    fn postfix(self, last: usize) -> Form<'a> {
        let (tokens, start) = (self.tokens(), self.start);
        let before = back(last, 1);
        let items = || Self::items(self.file, last);
        match tokens.kind(last) {
            Kind::Text if last == start => Form::Literal,
            Kind::Other if last == start && tokens.spelling(last).ends_with('\'') => Form::Literal,
            Kind::Open(b'[') if last == start => Form::List(items()),
            Kind::Open(b'(') if last == start => {
                Form::Either(items().into_iter().take(1).collect())
            }
            Kind::Open(_) if last == start => {
                Form::Either(self.statements(last).pop().into_iter().collect())
            }
            Kind::Open(b'{') if tokens.chain_start(last) == start => Form::Struct(before),
            _ if tokens.chain_start(self.end) > start => Form::Other,
            Kind::Open(_) if tokens.is(before, b'!') => match tokens.word(back(last, 2)) {
                "vec" => Form::List(items()),
                name => Form::Macro(name, items()),
            },
            Kind::Open(b'[') => Form::Either(vec![self.part(start..last)]),
            Kind::Open(b'(') => {
                let at = back(tokens.turbofish_before(last).unwrap_or(last), 1);
                Invocation::at(self.file, at).map_or(Form::Other, Form::Call)
            }
            Kind::Word | Kind::Other if last > start && tokens.is(before, b'.') => {
                Form::Field(self.part(start..before), tokens.spelling(last))
            }
            Kind::Word => Form::Path(last),
            _ => Form::Other,
        }
    }
}
