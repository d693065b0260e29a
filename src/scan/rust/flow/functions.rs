//! Follows a text out of functions and fields, and back to the callers of its own function.

use super::{Flow, STEPS_FOR_KEY, is_constant, is_conversion, names_key};
use crate::scan::rust::expression::{Expr, Form, Invocation};
use crate::scan::rust::program::{Callee, prefer, principal};
use crate::scan::rust::text::{MAX_LEN, MAX_READINGS, Text, has_word, join, parameter_of};
use crate::scan::source::{Extent, HOLE};

/// Through how many callers a parameter is followed.
const MAX_CALLERS: usize = 5;

fn generalized(text: Text<'_>) -> Text<'_> {
    Text { text: text.in_general(), ..text }
}

fn is_in_arm(site: Expr<'_>, variant: Option<&str>) -> bool {
    let tokens = site.tokens();
    let groups = std::iter::successors(Some(site.start), |&at| Some(tokens.inside(at)));
    let mut arms = groups.skip(1).take(4).flat_map(|open| tokens.arms(open));
    let own = arms.find(|(_, body)| body.contains(&site.start));
    own.is_some_and(|(pattern, _)| site.part(pattern).words().any(|word| Some(word) == variant))
}

impl<'a> Flow<'_, 'a> {
    /// What a function returns, with marks for its parameters.
    fn returned(&self, callee: Callee<'a>) -> Vec<Text<'a>> {
        let (body, tokens) = (callee.body(), &callee.file.tokens);
        let results: Vec<_> = if callee.function.is_macro() {
            tokens.arms(body.start).into_iter().map(|(_, arm)| body.part(arm)).collect()
        } else {
            let early = (body.start..body.end).take(4000).filter(|&at| tokens.word(at) == "return");
            let early = early.map(|at| body.part(at..tokens.item_end(at)));
            let last = tokens.is(body.start, b'{').then(|| body.statements(body.start).pop());
            early.chain(last.flatten()).collect()
        };
        results.into_iter().flat_map(|result| self.placed(result)).collect()
    }

    /// The texts of an expression in another function. Each branch is a place of its own.
    fn placed(&self, expr: Expr<'a>) -> Vec<Text<'a>> {
        let (mut texts, mut branches) = (Vec::new(), vec![expr]);
        while let Some(branch) = branches.pop() {
            match branch.form() {
                Form::Either(inner) | Form::List(inner) => branches.extend(inner),
                _ => texts.extend(self.texts(branch).into_iter().map(|text| text.made_at(branch))),
            }
        }
        texts
    }

    /// `None` if the call is to none of the program's own functions.
    pub(super) fn result(&self, call: Invocation<'a>) -> Option<Vec<Text<'a>>> {
        let callees = if self.is_deep.get() { self.program.callees(call) } else { return None };
        let results = callees.iter().flat_map(|&callee| {
            let texts = self.returned(callee).into_iter();
            texts.flat_map(move |text| self.given(&text, callee, call, false))
        });
        let mut results: Vec<_> = results.collect();
        if is_conversion(call.name()) && callees.is_empty() {
            results = self.displayed(call.receiver()?)?;
        }
        (!results.is_empty()).then_some(results)
    }

    /// What the function or macro of this name gives, whatever its arguments.
    pub(super) fn mapped(&self, name: &str) -> Vec<Text<'a>> {
        let callees = self.is_deep.get().then(|| self.program.functions(name).take(2));
        match callees.into_iter().flatten().collect::<Vec<_>>()[..] {
            [callee] => self.returned(callee).into_iter().map(generalized).collect(),
            _ => Vec::new(),
        }
    }

    /// What a value of one of the program's own types writes, if that has words of its own.
    pub(super) fn displayed(&self, value: Expr<'a>) -> Option<Vec<Text<'a>>> {
        let ty = self.is_deep.get().then(|| self.program.type_of(value))?;
        let ty = principal(&ty)?;
        let writers = ["write_redis_args", "fmt"].into_iter();
        let mut writers = writers.flat_map(|name| self.program.functions(name));
        let is_debug = |body: Expr<'a>| body.words().any(|word| word.starts_with("debug_"));
        let writer = writers.find(|callee| callee.owner() == ty && !is_debug(callee.body()))?;
        let body = writer.body();
        let mut writes = body.statements(body.start);
        writes.retain(|statement| {
            statement.words().next() != Some("let")
                && statement.words().any(|word| word.starts_with("write"))
        });
        let texts = join(writes.into_iter().map(|statement| self.placed(statement)));
        let mut texts: Vec<_> = texts
            .into_iter()
            .filter(|text| text.has_word() && !text.text.contains(' '))
            .map(generalized)
            .collect();
        // Of a variant that is named, only its own arm counts.
        let variant = value.words().take_while(|word| word.starts_with(char::is_uppercase)).last();
        prefer(&mut texts, |text| text.site.is_some_and(|site| is_in_arm(site, variant)));
        (!texts.is_empty()).then_some(texts)
    }

    pub(super) fn field(&self, of: Expr<'a>, name: &'a str) -> Vec<Text<'a>> {
        let Some(field) = self.program.field(of, name) else { return Vec::new() };
        let is_self = of.words().eq(["self"]);
        if field.is_only && (field.name == "0" || is_self) {
            return self.texts(of);
        }
        let id = [field.owner, field.name];
        if let Some(texts) = self.fields.borrow().get(&id) {
            return texts.clone();
        }
        self.fields.borrow_mut().insert(id, Vec::new());
        let steps_left = self.steps_for_key.replace(STEPS_FOR_KEY);
        let stored = self.program.stored_in(field).into_iter().flat_map(|value| {
            let texts = self.placed(value).into_iter();
            texts.flat_map(move |text| self.for_each_caller(text, value, &mut Vec::new()))
        });
        let texts: Vec<_> =
            stored.map(|text| Text { is_stored: true, ..text }).take(MAX_READINGS).collect();
        self.steps_for_key.set(steps_left);
        self.fields.borrow_mut().insert(id, texts.clone());
        texts
    }

    /// Replaces the parameters of the function around `here` by what its callers pass.
    pub(super) fn for_each_caller(
        &self,
        text: Text<'a>,
        here: Expr<'a>,
        path: &mut Vec<Callee<'a>>,
    ) -> Vec<Text<'a>> {
        let is_new = |callee: &Callee<'a>| {
            path.len() < MAX_CALLERS
                && path.iter().all(|other| !std::ptr::eq(other.function, callee.function))
        };
        let callee = Callee::around(here).filter(is_new);
        let Some(callee) = callee.filter(|_| !self.is_settled(&text)) else {
            return vec![generalized(text)];
        };
        path.push(callee);
        let (text, mut texts) = (text.clone().made_at(here), vec![]);
        for call in self.program.callers(callee) {
            // Each caller of a wrapper has a key of its own.
            if self.depth.get() == 0 {
                self.steps_for_key.set(STEPS_FOR_KEY);
            }
            if self.steps_for_key.get() == 0 || self.steps_for_file.get() == 0 {
                break;
            }
            let there = Expr::new(call.file, call.at..call.end());
            for given in self.given(&text, callee, call, true) {
                texts.extend(self.for_each_caller(given, there, path));
            }
        }
        path.pop();
        texts.retain(Text::has_word);
        if texts.is_empty() { vec![self.left_open(text, callee)] } else { texts }
    }

    /// Whether what is passed for its parameters can tell nothing more.
    fn is_settled(&self, text: &Text<'a>) -> bool {
        !text.text.contains(|c| parameter_of(c).is_some())
            || text.has_word() && self.patterns.declare(&text.in_general())
    }

    /// A parameter that is called `key` may be all the rest of one.
    fn left_open(&self, mut text: Text<'a>, callee: Callee<'a>) -> Text<'a> {
        let last = text.text.chars().last().and_then(parameter_of);
        if last.is_some_and(|index| names_key(callee.parameter_name(index))) {
            text.extent = Extent::Open;
        }
        generalized(text)
    }

    /// Puts a call's arguments into a text of the function that it calls.
    fn given(
        &self,
        text: &Text<'a>,
        callee: Callee<'a>,
        call: Invocation<'a>,
        leaves_caller: bool,
    ) -> Vec<Text<'a>> {
        if self.is_settled(text) {
            return vec![generalized(text.clone())];
        }
        let inputs = call.inputs();
        let mut texts = vec![Text { text: String::new(), ..text.clone() }];
        for (at, c) in text.text.char_indices() {
            let Some((index, &input)) = parameter_of(c).and_then(|i| Some((i, inputs.get(i)?)))
            else {
                let c = if parameter_of(c).is_some() { HOLE } else { c };
                texts.iter_mut().for_each(|text| text.text.push(c));
                continue;
            };
            let rest = &text.text[at + c.len_utf8()..];
            let is_key = names_key(callee.parameter_name(index));
            let is_id = text.has_word() && !is_key && !input.words().any(names_key);
            let values = self.limited(!is_id, || {
                if leaves_caller { self.placed(input) } else { self.texts(input) }
            });
            let tells_key = |start: &Text<'a>, value: &Text<'a>| {
                let is_structured = !value.is_fixed() || value.text.contains(':');
                let is_named = input.words().next_back().is_some_and(is_constant);
                value.has_word()
                    && !has_word(rest)
                    && (!start.has_word() || text.is_stored || is_key || is_structured || is_named)
            };
            let mut longer = Vec::new();
            for (start, value) in
                texts.iter().flat_map(|start| values.iter().map(move |v| (start, v)))
            {
                let mut next = start.clone();
                next.literals.extend(value.literals.iter().take(8));
                if tells_key(start, value) {
                    let is_start = value.is_fixed() && !rest.is_empty() && leaves_caller;
                    next.extent = if is_start { Extent::Start } else { value.extent };
                    (next.site, next.local_site) = (value.site, value.local_site);
                    next.is_stored = value.is_stored;
                } else if value.has_word() {
                    // It is an id, of which this is only one.
                    longer.push(Text { text: format!("{}{HOLE}", start.text), ..start.clone() });
                } else if is_key && rest.is_empty() {
                    next.extent = Extent::Open;
                }
                next.text += &value.text;
                longer.extend((next.text.len() < MAX_LEN).then_some(next));
            }
            longer.truncate(MAX_READINGS * 4);
            texts = longer;
        }
        texts
    }
}
