//! Lowers macros, and the strings that they format.

use std::borrow::Cow;

use super::lexer::TokenKind::{Close, Mark, Open, Text, Word};
use super::parser::Parser;
use crate::scan::ir::{Id, Interval, Module, NEVER, Node, Slot, UNKNOWN, UpdateKind};
use crate::scan::template::Style;

impl<'a> Parser<'a> {
    /// Reads a string or a character, and returns its value.
    pub fn string(&mut self) -> Cow<'a, str> {
        let spelling = self.take();
        let plain = spelling.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if let Some(plain) = plain.filter(|plain| !plain.as_bytes().contains(&b'\\')) {
            return plain.into();
        }
        Cow::Owned(match syn::parse_str(spelling) {
            Ok(syn::Lit::Str(text)) => text.value(),
            Ok(syn::Lit::ByteStr(bytes)) => String::from_utf8_lossy(&bytes.value()).into(),
            Ok(syn::Lit::Char(c)) => c.value().into(),
            _ => String::new(),
        })
    }

    /// Reads the call of the macro at `path`, from its `!` on.
    pub fn expand(&mut self, path: Id, start: u32) -> Id {
        self.skip();
        let bytes = Interval { start, end: self.next_bytes().end };
        let name = &self.out.last_name(path).to_owned();
        match name.as_bytes() {
            b"format" | b"format_args" => return self.group(|this| this.format(bytes)),
            b"write" => {
                return self.group(|this| {
                    let output = this.expression(true);
                    this.eat(b',');
                    let text = this.format(bytes);
                    this.update(output, UpdateKind::Append, text);
                    UNKNOWN
                });
            }
            _ => {}
        }
        let arguments = self.arguments();
        match name.as_bytes() {
            b"vec" => self.out.add_group(Node::Array, &arguments, bytes),
            b"concat" => self.out.add_group(Node::Concat, &arguments, bytes),
            b"cmd" => self.out.add_call(path, &arguments, bytes),
            _ => {
                let root = self.out.add_named(Node::Import, "crate", bytes);
                let callee = self.out.add_member(root, name, bytes);
                let call = self.out.add_call(callee, &arguments, bytes);
                let diverges = matches!(&**name, "panic" | "unreachable" | "todo" | "bail");
                if diverges { NEVER } else { call }
            }
        }
    }

    /// Reads a template and its arguments.
    fn format(&mut self, bytes: Interval) -> Id {
        let literal = self.next_bytes();
        let template = if let Text = self.kind() {
            self.string()
        } else {
            let template = self.expression(true);
            let Some(text) = self.constant_text(template) else { return UNKNOWN };
            text.into()
        };
        let (mut names, mut values) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            let mut name = "";
            if let Mark(b'=') = self.second().kind {
                name = self.take();
                self.skip();
            }
            names.push(name);
            values.push(self.expression(true));
        }
        let named = |out: &mut Module, name: &str| match names.iter().position(|&it| it == name) {
            Some(index) => Some(values[index]),
            None => Some(out.add_named(Node::Name, name, literal)),
        };
        self.out.add_template(&template, Style::Braces, &values, named, bytes)
    }

    /// The value of a `concat!` of literals.
    fn constant_text(&self, id: Id) -> Option<String> {
        match self.out.node(id) {
            Node::Text(text) => Some(self.out.str(text).to_owned()),
            Node::Concat(parts) => {
                self.out.list(parts).iter().map(|&part| self.constant_text(part)).collect()
            }
            _ => None,
        }
    }

    /// Lowers each rule of a macro as a function of the crate, since no import need name it.
    pub fn macro_rules(&mut self) {
        self.skip();
        self.eat(b'!');
        let root = self.out.add_named(Node::Import, "crate", self.next_bytes());
        let name = self.take();
        self.group(|this| {
            while let Open(_) = this.kind() {
                let rule = this.function_with(this.start(), |this, function| {
                    this.each(|this, index| {
                        this.skip_until(|this| matches!(this.kind(), Word));
                        let value =
                            this.out.add(Node::Param(function, Slot::At(index)), this.next_bytes());
                        let name = this.take();
                        this.out.bind(name, value, this.context.scope);
                    });
                    this.skip_until(|this| matches!(this.kind(), Open(_) | Close));
                    (this.block(), UNKNOWN)
                });
                this.out.store(root, name, rule);
                this.eat(b';');
            }
            UNKNOWN
        });
    }
}
