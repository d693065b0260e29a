//! Goes through a file once, and notes where things are. Their meaning is worked out only on demand.

use std::ops::Range;
use std::sync::OnceLock;

use super::tokens::{Kind, REACH, Tokens, back};
use super::variables::Variables;

/// Each number is the index of a token.
pub(super) struct File {
    pub tokens: Tokens,
    /// In the order of the file. A `macro_rules!` counts as one.
    pub functions: Vec<Function>,
    /// The names of constants and statics.
    pub constants: Vec<usize>,
    /// The names of structs, enums, traits, type aliases and modules.
    pub items: Vec<usize>,
    /// The `use` and `extern crate` declarations, from that word on.
    pub imports: Vec<usize>,
    /// The names that are called.
    pub calls: Vec<usize>,
    /// The names before a `{` that may make a struct.
    pub constructions: Vec<usize>,
    /// The names of the fields that are assigned to.
    pub assignments: Vec<usize>,
    /// Where a string may be made: a literal, the name of a macro, or a `+`.
    pub strings: Vec<usize>,
    /// The tokens of its test modules.
    tests: Vec<Range<usize>>,
}

pub(super) struct Function {
    pub name: usize,
    /// The bracket of its parameters.
    open: usize,
    /// With its braces. It is a `;` for a trait's method.
    pub body: Range<usize>,
    /// The name of the type or the trait that it belongs to.
    pub owner: Option<usize>,
    /// The name of the trait whose method it is.
    pub implements: Option<usize>,
    variables: OnceLock<Variables>,
}

/// An `impl` or a trait.
#[derive(Clone, Copy)]
struct Owner {
    brace: usize,
    name: usize,
    implements: Option<usize>,
}

impl Function {
    pub fn parameters(&self, tokens: &Tokens) -> Vec<Range<usize>> {
        if self.is_macro() { Vec::new() } else { tokens.items(self.open) }
    }

    pub fn parameter_name<'a>(&self, tokens: &'a Tokens, index: usize) -> &'a str {
        let words = self.parameters(tokens).into_iter().nth(index).unwrap_or_default();
        let mut words = words.map(|index| tokens.word(index));
        words.find(|word| !matches!(*word, "" | "mut")).unwrap_or_default()
    }

    pub fn is_macro(&self) -> bool {
        self.open == self.body.start
    }

    pub fn result_type(&self, tokens: &Tokens) -> Range<usize> {
        let start = tokens.after(self.open);
        let bounds = (start..self.body.start).find(|&index| tokens.word(index) == "where");
        start..bounds.unwrap_or(self.body.start)
    }

    pub fn variables(&self, tokens: &Tokens) -> &Variables {
        self.variables
            .get_or_init(|| Variables::of(tokens, &self.parameters(tokens), self.body.clone()))
    }
}

impl File {
    pub fn new(tokens: Tokens) -> Self {
        let mut file = Self {
            tokens,
            functions: Vec::new(),
            constants: Vec::new(),
            items: Vec::new(),
            imports: Vec::new(),
            calls: Vec::new(),
            constructions: Vec::new(),
            assignments: Vec::new(),
            strings: Vec::new(),
            tests: Vec::new(),
        };
        let (mut at, mut owners) = (0, Vec::new());
        while at < file.tokens.list.len() {
            at = file.step(at, &mut owners);
        }
        file.functions.shrink_to_fit();
        file
    }

    /// Whether only tests compile this token.
    pub fn is_test(&self, at: usize) -> bool {
        let path = std::path::Path::new(&self.tokens.source.name);
        path.ends_with("tests.rs") || self.tests.iter().take(REACH).any(|test| test.contains(&at))
    }

    /// The innermost function around a token.
    pub fn function_at(&self, at: usize) -> Option<&Function> {
        let earlier = &self.functions[..self.functions.partition_point(|f| f.name <= at)];
        earlier.iter().rev().take(REACH).find(|function| at < function.body.end)
    }

    /// Looks at one token, and returns the next.
    fn step(&mut self, at: usize, owners: &mut Vec<Owner>) -> usize {
        let tokens = &self.tokens;
        match tokens.kind(at) {
            Kind::Text | Kind::Mark(b'+') => self.strings.push(at),
            Kind::Mark(b'#') if tokens.is(at + 1, b'[') => {
                let item = tokens.after(at + 1);
                if tokens.word(at + 2) == "cfg" && tokens.word(at + 4) == "test" {
                    self.tests.push(item..tokens.after(tokens.until(item, b"{;")));
                }
                return item;
            }
            Kind::Mark(b'#') if tokens.is(at + 1, b'!') && tokens.is(at + 2, b'[') => {
                return tokens.after(at + 2);
            }
            Kind::Word => match tokens.kind(at + 1) {
                Kind::Open(b'(') => self.calls.push(at),
                Kind::Mark(b':') if tokens.is(at + 3, b'<') => self.calls.push(at),
                Kind::Mark(b'=') if tokens.is(back(at, 1), b'.') => self.assignments.push(at),
                Kind::Open(b'{') if tokens.word(at).starts_with(char::is_uppercase) => {
                    self.constructions.push(at);
                }
                Kind::Word | Kind::Mark(b'<' | b':' | b'!') | Kind::Open(b'{') => {
                    return self.keyword(at, owners);
                }
                _ => {}
            },
            _ => {}
        }
        at + 1
    }

    fn keyword(&mut self, at: usize, owners: &mut Vec<Owner>) -> usize {
        let tokens = &self.tokens;
        // Bytes, since an unoptimised build compares them far faster than strings.
        match tokens.spelling(at).as_bytes() {
            b"format" | b"format_args" | b"concat" | b"write" if tokens.is(at + 1, b'!') => {
                self.strings.push(at);
            }
            word @ (b"fn" | b"macro_rules") => {
                let name = at + if word == b"fn" { 1 } else { 2 };
                let open = tokens.after_generics(name + 1);
                let body = tokens.until(open, b"{;");
                let owner =
                    owners.iter().rev().take(8).find(|owner| owner.brace == tokens.inside(at));

                self.functions.push(Function {
                    name,
                    open,
                    body: body..tokens.after(body),
                    owner: owner.map(|owner| owner.name),
                    implements: owner.and_then(|owner| owner.implements),
                    variables: OnceLock::new(),
                });
                return name + 1;
            }
            b"const" | b"static" | b"ref" if tokens.is_label(at + 1) => self.constants.push(at + 1),
            b"struct" | b"enum" | b"type" | b"mod" | b"trait"
                if !tokens.word(at + 1).is_empty() =>
            {
                self.items.push(at + 1);
                owners.extend((tokens.word(at) == "trait").then(|| Owner {
                    brace: tokens.until(at, b"{;"),
                    name: at + 1,
                    implements: None,
                }));
                return at + 2;
            }
            b"impl" if !tokens.is_any(back(at, 1), b":>&<(,=") => {
                let open = tokens.until(at, b"{;");
                let head = tokens.level(at).take_while(|&index| index < open);
                let mut head = head.take_while(|&index| tokens.word(index) != "where");
                let after_for = head.find(|&index| tokens.word(index) == "for").map(|at| at + 1);
                let start = tokens.after_generics(at + 1);
                let is_name = |&index: &usize| tokens.word(index).starts_with(char::is_uppercase);
                let implements = after_for.and_then(|end| (start..end).find(is_name));
                let name = (after_for.unwrap_or(start)..open).find(is_name);
                owners.extend(name.map(|name| Owner { brace: open, name, implements }));
                return open.max(at + 1);
            }
            b"use" if !tokens.is(at + 1, b'<') => {
                self.imports.push(at);
                return tokens.until(at, b";");
            }
            b"crate" if tokens.word(back(at, 1)) == "extern" => self.imports.push(at),
            _ => {}
        }
        at + 1
    }
}
