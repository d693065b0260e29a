//! Works out the texts that an expression may have.
//!
//! A collection counts as any one of its items, and a struct of one field as that field.

mod functions;

use std::cell::{Cell, RefCell};

use foldhash::HashMap;

use super::expression::{Expr, Form, Invocation};
use super::program::{Program, WRAPPERS};
use super::text::{MAX_LEN, MAX_READINGS, Piece, Text, has_word, join, pieces};
use super::tokens::{REACH, back};
use super::variables::{Binding, Origin};
use crate::scan::source::Patterns;

/// Methods that give the same text, or the same items.
const CONVERSIONS: &[&str] = &[
    "to_string",
    "to_owned",
    "into",
    "as_str",
    "as_ref",
    "clone",
    "as_bytes",
    "into_bytes",
    "to_vec",
    "into_owned",
    "as_slice",
    "as_deref",
    "unwrap",
    "expect",
    "iter",
    "into_iter",
    "collect",
    "cloned",
    "copied",
    "chunks",
    "filter",
    "unwrap_or_default",
    "write_redis_args",
    "fmt",
];
const MAX_DEPTH: u32 = 40;
/// How many expressions are looked at for one key, and for all keys of a file.
const STEPS_FOR_KEY: u32 = 1000;
const STEPS_FOR_FILE: u32 = 1_000_000;

pub(super) struct Flow<'p, 'a> {
    program: &'p Program<'a>,
    patterns: &'p dyn Patterns,
    /// Whether it follows functions and fields, besides variables and constants.
    is_deep: Cell<bool>,
    /// What each field holds, by its struct and its name. It is empty while that is worked out.
    fields: RefCell<HashMap<[&'a str; 2], Vec<Text<'a>>>>,
    depth: Cell<u32>,
    steps_for_key: Cell<u32>,
    steps_for_file: Cell<u32>,
}

pub(super) fn is_conversion(method: &str) -> bool {
    CONVERSIONS.contains(&method)
}

pub(super) fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Whether a name says that it holds a key, or a part of one that is no id.
pub(super) fn names_key(name: &str) -> bool {
    name.to_lowercase().split('_').any(|word| {
        matches!(word, "key" | "keys" | "prefix" | "suffix" | "namespace" | "ns" | "channel")
    })
}

fn unknown<'a>() -> Vec<Text<'a>> {
    vec![Text::unknown()]
}

impl<'p, 'a> Flow<'p, 'a> {
    pub fn new(program: &'p Program<'a>, patterns: &'p dyn Patterns) -> Self {
        Self {
            program,
            patterns,
            is_deep: Cell::new(false),
            fields: RefCell::default(),
            depth: Cell::new(0),
            steps_for_key: Cell::new(0),
            steps_for_file: Cell::new(STEPS_FOR_FILE),
        }
    }

    /// The readings that its own function and the constants give.
    pub fn nearby(&self, expr: Expr<'a>) -> Vec<Text<'a>> {
        self.is_deep.set(false);
        self.steps_for_key.set(STEPS_FOR_KEY);
        self.texts(expr)
    }

    /// The readings that the whole program gives.
    pub fn everywhere(&self, expr: Expr<'a>) -> Vec<Text<'a>> {
        self.is_deep.set(true);
        self.steps_for_key.set(STEPS_FOR_KEY);
        // A key of the same function is reported where it is sent.
        let texts = self.texts(expr).into_iter().map(|text| Text { local_site: None, ..text });
        texts.flat_map(|text| self.for_each_caller(text, expr, &mut Vec::new())).collect()
    }

    /// There is always at least one.
    fn texts(&self, expr: Expr<'a>) -> Vec<Text<'a>> {
        let counters = [&self.steps_for_key, &self.steps_for_file];
        if self.depth.get() == MAX_DEPTH || counters.iter().any(|left| left.get() == 0) {
            return unknown();
        }
        counters.iter().for_each(|left| left.update(|left| left - 1));
        self.depth.update(|depth| depth + 1);
        let form = expr.form();
        let is_spelled_here = match form {
            Form::Path(at) => is_constant(expr.tokens().word(at)),
            Form::Literal | Form::Macro(..) | Form::Sum(_) => true,
            _ => false,
        };
        let mut texts = self.texts_of_form(expr.trimmed(), form);
        for text in texts.iter_mut().filter(|_| is_spelled_here) {
            text.site = text.site.filter(|_| !text.is_extended);
            (text.local_site, text.is_extended) = (Some(expr), false);
        }
        self.depth.update(|depth| depth - 1);
        texts.truncate(MAX_READINGS * 4);
        if texts.is_empty() { unknown() } else { texts }
    }

    fn any_of(&self, all: impl IntoIterator<Item = Expr<'a>>) -> Vec<Text<'a>> {
        all.into_iter().flat_map(|expr| self.texts(expr)).collect()
    }

    fn texts_of_form(&self, expr: Expr<'a>, form: Form<'a>) -> Vec<Text<'a>> {
        let tokens = expr.tokens();
        match form {
            Form::Literal if tokens.spelling(expr.start).len() < MAX_LEN => {
                vec![Text { literals: vec![expr], ..Text::plain(tokens.string(expr.start)) }]
            }
            Form::Path(at) => self.name(expr, tokens.qualifier(at), tokens.word(at)),
            Form::Field(of, name) if self.is_deep.get() => self.field(of, name),
            Form::Call(call) => self.call(expr, call),
            Form::Macro(name, arguments) => self.expand(expr, name, &arguments),
            Form::Struct(name) => match Expr::items(expr.file, name + 1)[..] {
                [only] if tokens.qualifier(name).is_empty() => {
                    let label = if tokens.is_label(only.start) { 2 } else { 0 };
                    let texts = self.texts(only.part(only.start + label..only.end));
                    self.displayed(expr).unwrap_or(texts)
                }
                _ => self.displayed(expr).unwrap_or_default(),
            },
            Form::Sum(operands) => self.concatenate(operands),
            Form::List(items) | Form::Either(items) => self.any_of(items),
            _ => Vec::new(),
        }
    }

    fn concatenate(&self, parts: impl IntoIterator<Item = Expr<'a>>) -> Vec<Text<'a>> {
        join(parts.into_iter().enumerate().map(|(index, part)| self.part(part, index == 0)))
    }

    /// Does `work`, and follows functions and fields only if `is_deep`.
    fn limited<T>(&self, is_deep: bool, work: impl FnOnce() -> T) -> T {
        let was_deep = self.is_deep.replace(self.is_deep.get() && is_deep);
        let result = work();
        self.is_deep.set(was_deep);
        result
    }

    /// Past the start of a key, what comes from elsewhere is mostly an id, and seldom the only one.
    fn part(&self, expr: Expr<'a>, is_first: bool) -> Vec<Text<'a>> {
        let is_variant = expr.words().all(|word| word.starts_with(char::is_uppercase));
        let is_deep = is_first || is_variant || expr.words().any(names_key);
        let mut texts = self.limited(is_deep, || self.texts(expr));
        if texts.iter().all(|text| text.site.is_some() && text.is_fixed())
            && !is_first
            && !is_variant
        {
            texts.insert(0, Text::unknown());
        }
        texts
    }

    fn name(&self, here: Expr<'a>, qualifier: &str, name: &str) -> Vec<Text<'a>> {
        if is_constant(name) {
            let constant = self.program.constant(here, qualifier, name);
            return constant.map_or_else(unknown, |[_, value]| self.texts(value));
        }
        let Some(binding) = here.variable(name).filter(|_| qualifier.is_empty()) else {
            return self.displayed(here).unwrap_or_else(unknown);
        };
        let texts = match &binding.origin {
            Origin::Parameter(index) => vec![Text::parameter(*index)],
            Origin::Whole(source) => self.texts(here.part(source.clone())),
            Origin::Part(_) | Origin::Unknown => unknown(),
        };
        let tokens = here.tokens();
        let is_changed = tokens.word(back(binding.name, 1)) == "mut"
            || matches!(binding.origin, Origin::Unknown);
        if is_changed { self.changed(here, binding, texts) } else { texts }
    }

    /// Applies what is done to a variable between its binding and `here`.
    fn changed(
        &self,
        here: Expr<'a>,
        binding: &Binding,
        mut texts: Vec<Text<'a>>,
    ) -> Vec<Text<'a>> {
        let (tokens, name) = (here.tokens(), here.tokens().word(binding.name));
        let is_mention = |&at: &usize| tokens.word(at) == name && !tokens.is(at - 1, b'.');
        for at in (binding.scope.start..here.start).take(REACH * 10).filter(is_mention) {
            let rest = |from| here.part(from..tokens.item_end(from));
            let call = Invocation::at(here.file, at + 2).filter(|call| call.is_method());
            let argument = call.and_then(|call| call.arguments().into_iter().next());
            let open = tokens.inside(at);
            let (appended, end) = match (call.map_or("", Invocation::name), argument) {
                ("push_str" | "extend_from_slice", Some(more)) => {
                    (self.part(more, false), more.end)
                }
                ("push", Some(c)) if c.span().text().starts_with('\'') => (self.texts(c), c.end),
                ("push" | "insert" | "extend", Some(item)) if item.end < here.start => {
                    texts.retain(|text| !text.text.is_empty());
                    texts.extend(self.texts(item));
                    continue;
                }
                _ if tokens.is(at + 1, b'+') && tokens.is(at + 2, b'=') => {
                    (self.part(rest(at + 3), false), rest(at + 3).end)
                }
                _ if tokens.is_assignment(at + 1) && rest(at + 2).end < here.start => {
                    texts.extend(self.texts(rest(at + 2)));
                    continue;
                }
                _ if tokens.word(back(open, 2)) == "write" && tokens.after(open) < here.start => {
                    (self.texts(here.part(open - 2..tokens.after(open))), open)
                }
                _ => continue,
            };
            if end < here.start {
                texts = join([texts, appended]);
            }
        }
        texts
    }

    fn call(&self, expr: Expr<'a>, call: Invocation<'a>) -> Vec<Text<'a>> {
        let (name, arguments) = (call.name(), call.arguments());
        let is_constructor = name.starts_with(char::is_uppercase);
        match (call.receiver(), name, &arguments[..]) {
            (None, "new" | "with_capacity", _) if matches!(call.qualifier(), "String" | "Vec") => {
                vec![Text::default()]
            }
            (None, _, &[inner])
                if WRAPPERS.contains(&name) || WRAPPERS.contains(&call.qualifier()) =>
            {
                self.texts(inner)
            }
            (None, ..) if is_constructor => match (self.displayed(expr), &arguments[..]) {
                (None, &[inner]) if call.qualifier().is_empty() => self.texts(inner),
                (texts, _) => texts.unwrap_or_default(),
            },
            (None, ..) if expr.variable(name).is_some() => self.name(expr, call.qualifier(), name),
            (Some(list), "join" | "concat", _) => {
                let Form::List(items) = list.form() else { return Vec::new() };
                let separated = items.iter().flat_map(|item| arguments.iter().chain([item]));
                self.concatenate(separated.skip(arguments.len()).copied())
            }
            (Some(_), "map" | "flat_map" | "filter_map" | "and_then", &[function]) => {
                match function.form() {
                    Form::Path(at) if is_conversion(function.tokens().word(at)) => {
                        self.any_of(call.receiver())
                    }
                    Form::Path(at) => self.mapped(function.tokens().word(at)),
                    _ => self.texts(function),
                }
            }
            (Some(template), "replace", &[from, to]) => {
                let (from, to) = (self.texts(from), self.part(to, false));
                let filled = self.texts(template).into_iter().map(|text| Text {
                    text: text.text.replacen(&from[0].text, &to[0].text, 1),
                    local_site: Some(expr),
                    ..text
                });
                filled.filter(|text| from[0].is_fixed() && text.text.len() < MAX_LEN).collect()
            }
            (Some(_), "map_or" | "map_or_else", _) => self.any_of(arguments),
            (Some(_), "write_str" | "write_arg" | "write_arg_fmt", &[written]) => {
                self.texts(written)
            }
            (Some(_), "unwrap_or" | "unwrap_or_else" | "chain", _) => self.any_of(call.inputs()),
            (receiver, ..) => self.result(call).unwrap_or_else(|| match receiver {
                Some(receiver) if is_conversion(name) => self.texts(receiver),
                _ => Vec::new(),
            }),
        }
    }

    fn expand(&self, expr: Expr<'a>, name: &str, arguments: &[Expr<'a>]) -> Vec<Text<'a>> {
        match (name, arguments) {
            ("concat", _) => join(arguments.iter().map(|&part| {
                let number =
                    Some(part.span().text().to_owned()).filter(|n| n.parse::<u64>().is_ok());
                number.map_or_else(|| self.texts(part), |number| vec![Text::plain(number)])
            })),
            ("format" | "format_args", [template, values @ ..])
            | ("write", [_, template, values @ ..]) => {
                let templates = self.texts(*template).into_iter();
                templates.flat_map(|template| self.format(expr, &template, values)).collect()
            }
            _ => self.mapped(name),
        }
    }

    fn format(&self, here: Expr<'a>, template: &Text<'a>, values: &[Expr<'a>]) -> Vec<Text<'a>> {
        let tokens = here.tokens();
        let is_named = |value: &Expr<'a>| tokens.is_assignment(value.start + 1);
        let value = |value: &Expr<'a>, is_first| {
            let start = value.start + if is_named(value) { 2 } else { 0 };
            self.part(value.part(start..value.end), is_first)
        };
        let pieces = pieces(&template.text);
        let has_words =
            pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if has_word(text)));
        let parts = pieces.into_iter().enumerate().map(|(index, piece)| {
            let may_tell_key = index == 0 && !has_words;
            let named =
                |name| values.iter().find(|it| is_named(it) && tokens.word(it.start) == name);
            match piece {
                Piece::Text(text) => vec![Text::plain(text)],
                Piece::Position(at) => {
                    values.get(at).map_or_else(unknown, |it| value(it, may_tell_key))
                }
                Piece::Name(name) => named(name).map_or_else(
                    || self.limited(may_tell_key || names_key(name), || self.name(here, "", name)),
                    |it| value(it, may_tell_key),
                ),
                Piece::Styled => unknown(),
            }
        });
        let start = Text { literals: template.literals.clone(), ..Text::default() };
        join([vec![start]].into_iter().chain(parts))
    }
}
