//! Puts texts together.
//!
//! A part of a key either says which key it is, as `user` does, or is an id. An id becomes a hole even
//! if the source has an example of it, so `user:${id}` is one pattern, whatever its callers pass.

use heck::ToSnakeCase;

use super::value::{Arguments, Frame};
use super::{Context, HOLE, Query, SEPARATORS, Text, Value, Values};
use crate::scan::front_end::{Builtin, is_among};
use crate::scan::ir::{Id, Node};
use crate::scan::program::Place;
use crate::scan::template::{self, Piece};

/// No key is longer.
const MAX_TEXT_BYTES: usize = 4096;

/// What a part of a template is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Its name says that it is an id.
    Id,
    /// The words around it name the key, so it is an id unless it has a key's build itself.
    Labelled,
    /// It may say which key this is.
    Open,
}

/// The words of a name, in lower case.
pub(in crate::scan) fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').filter(|word| !word.is_empty()).map(Into::into).collect()
}

/// Whether a name says that it holds a key, or a part of one that is no id.
pub(in crate::scan) fn is_key_name(name: &str) -> bool {
    let names = "key keys prefix suffix namespace ns channel topic pattern base parts segments";
    words(name).iter().any(|word| is_among(word, names))
}

impl<'a> Query<'_, '_, 'a> {
    /// What the source calls an expression, without its conversions.
    pub fn name_of(&self, place: Place) -> &'a str {
        match self.program.node(place) {
            Node::Call(callee, arguments) => {
                let callee = place.at(callee);
                let is_conversion =
                    (self.program.language.builtin)(self.program.last_name(callee)).is_some();
                let first = self.program.module(place).list(arguments).first();
                match (self.program.object(callee).filter(|_| is_conversion), first) {
                    (Some(receiver), _) => self.name_of(receiver),
                    (None, Some(&argument)) if is_conversion => self.name_of(place.at(argument)),
                    _ => self.program.last_name(callee),
                }
            }
            Node::Or(inner, _)
            | Node::Typed(inner, _)
            | Node::Item(inner, _)
            | Node::Case { value: inner, .. } => self.name_of(place.at(inner)),
            _ => self.program.last_name(place),
        }
    }

    fn roles(&self, parts: &[Place]) -> Vec<Role> {
        let literal = |&part: &Place| match self.program.node(part) {
            Node::Text(text) => {
                Some(self.program.module(part).str(text).contains(char::is_alphabetic))
            }
            _ => None,
        };
        let literals: Vec<_> = parts.iter().map(literal).collect();
        let last_word = literals.iter().rposition(|&it| it == Some(true));
        let role = |(index, &part): (usize, &Place)| {
            let name = self.name_of(part);
            let follows_word = literals[..index].iter().rev().map_while(|&it| it).any(|it| it);
            if literals[index].is_some() || self.keeps_ids {
                Role::Open
            } else if words(name)
                .last()
                .is_some_and(|word| is_among(word, "id ids uuid uid sid token"))
            {
                Role::Id
            } else if (follows_word || last_word > Some(index)) && !is_key_name(name) {
                Role::Labelled
            } else {
                Role::Open
            }
        };
        parts.iter().enumerate().map(role).collect()
    }

    pub(super) fn template(
        &self,
        place: Place,
        ids: &[Id],
        is_sum: bool,
        context: &Context<'a>,
    ) -> Values<'a> {
        let places: Vec<_> = ids.iter().map(|&id| place.at(id)).collect();
        let evaluate = |(index, (&part, role)): (usize, (&Place, Role))| {
            // How an id is computed does not matter, and can be long to work out.
            let is_inner = index > 0 && index + 1 < ids.len();
            let is_id = role == Role::Id || role == Role::Labelled && is_inner;
            let follows_calls = self.follows_calls.replace(self.follows_calls.get() && !is_id);
            let values = self.values(part, context);
            self.follows_calls.set(follows_calls);
            (part, values)
        };
        let mut parts: Vec<_> =
            places.iter().zip(self.roles(&places)).enumerate().map(evaluate).collect();
        match parts.len() {
            1 => parts.remove(0).1,
            _ if is_sum => self.sum(place, parts),
            _ => self.concatenate(place, parts),
        }
    }

    /// Concatenates the operands if one is a text. They may be numbers otherwise.
    pub(super) fn sum(&self, place: Place, parts: Vec<(Place, Values<'a>)>) -> Values<'a> {
        let mut all = parts.iter().flat_map(|(_, values)| values);
        if all.clone().any(|it| matches!(it, Value::Text(_) | Value::Key(_))) {
            return self.concatenate(place, parts);
        }
        match all.find(|it| matches!(it, Value::Input(_))) {
            Some(Value::Input(input)) => vec![Value::Input(input.then(place))],
            _ => vec![Value::Unknown],
        }
    }

    fn concatenate(&self, place: Place, parts: Vec<(Place, Values<'a>)>) -> Values<'a> {
        // A generated key in a template is still that key, or the start of one that nobody declared.
        if let Some((_, first)) =
            parts.first().filter(|it| it.1.iter().any(|it| matches!(it, Value::Key(_))))
        {
            return first.clone();
        }
        let roles = self.roles(&Vec::from_iter(parts.iter().map(|part| part.0)));
        let is_known =
            |text: &Text<'a>| text.has_word() || text.holes.is_empty() || text.input().is_some();
        let (mut joined, mut has_choice) = (vec![Text::literal("", place)], false);
        for (index, (part, values)) in parts.iter().enumerate() {
            let mut texts =
                self.part(*part, values, roles[index], index == 0 || index + 1 == parts.len());
            if index == 0 && texts.iter().any(is_known) {
                // A default prefix says more than "any prefix" does.
                texts.retain(is_known);
            }
            // Two choices may go together, so not every pair of their texts need exist.
            if texts.iter().filter(|text| text.has_word()).count() > 1
                && std::mem::replace(&mut has_choice, true)
            {
                texts = vec![Text::hole(self.name_of(*part), None, *part)];
            }
            let longer = joined.iter().flat_map(|start| {
                texts.iter().map(move |next| self.append(start, next, *part, place))
            });
            let mut longer: Values<'a> =
                longer.filter(|it| it.text.len() <= MAX_TEXT_BYTES).map(Value::Text).collect();
            self.deduplicate(&mut longer);
            joined = longer
                .into_iter()
                .filter_map(|it| if let Value::Text(text) = it { Some(text) } else { None })
                .collect();
        }
        joined.into_iter().map(Value::Text).collect()
    }

    /// The key belongs to the caller that passed its last word, or else to the `template`.
    fn append(&self, start: &Text<'a>, next: &Text<'a>, part: Place, template: Place) -> Text<'a> {
        let is_in_template = part.module == template.module
            && self.program.bytes(template).contains(self.program.bytes(part).start);
        let is_first_field = start.text.is_empty() && self.program.object(part).is_some();
        let (site, argument) = match next.argument {
            _ if !next.has_word() => (start.site, start.argument),
            // A variable that is passed on holds a prefix, and is no key by itself.
            Some(argument)
                if self.name_of(argument).contains(char::is_lowercase)
                    && (next.text.ends_with(':') || is_first_field) =>
            {
                (template, None)
            }
            Some(argument) if next.holes.is_empty() => (argument, Some(argument)),
            Some(argument) => (next.site, Some(argument)),
            // It is appended to a variable.
            None if matches!(self.program.node(template), Node::Name(_)) => (next.site, None),
            None if is_in_template => (template, None),
            // It is an item of a list that is joined, in which the caller's first word counts.
            None if let Some(first) = start.argument
                && self.program.parent(first) == self.program.parent(part) =>
            {
                (first, Some(first))
            }
            None => (part, Some(part)),
        };
        let holes = [&start.holes[..], &next.holes].concat();
        Text { text: [&*start.text, &next.text].concat(), holes, site, argument }
    }

    /// The texts that a part of a template adds. Callers may pass a whole key for an outer part.
    fn part(
        &self,
        place: Place,
        values: &[Value<'a>],
        role: Role,
        is_outer: bool,
    ) -> Vec<Text<'a>> {
        let name = self.name_of(place);
        if let Node::Spread(_) = self.program.node(place) {
            return vec![Text::hole(name, None, place)];
        }
        let mut texts = self.texts(place, values);
        // A caller that passes no text mostly takes another branch, which leaves out the separator.
        for text in texts.iter_mut().filter(|it| it.text.is_empty() && it.argument.is_some()) {
            *text = Text::hole(name, None, place);
        }
        let is_constant = texts.len() == 1
            && texts[0].argument.is_none()
            && texts[0].holes.is_empty()
            && (role != Role::Id || !name.contains(char::is_lowercase));
        if role == Role::Open || is_constant {
            return texts;
        }
        let count = texts.len();
        texts.retain(|text| {
            role == Role::Labelled && (text.is_structured() || is_outer && text.input().is_some())
        });
        if texts.len() < count || count == 0 {
            texts.push(Text::hole(name, None, place));
        }
        texts
    }

    /// What `values` are as texts.
    pub fn texts(&self, place: Place, values: &[Value<'a>]) -> Vec<Text<'a>> {
        let name = self.name_of(place);
        let (mut texts, mut holes) = (Vec::new(), Vec::new());
        let mut is_displayed = false;
        for value in values {
            match value {
                Value::Text(text) => texts.push(text.clone()),
                // A variable's number is seldom its only one.
                Value::Number(number)
                    if values.len() == 1 && !name.contains(char::is_lowercase) =>
                {
                    texts.push(Text::literal(&number.to_string(), place));
                }
                Value::Input(input) => holes.push(Text::hole(name, Some(*input), place)),
                Value::Object(..) | Value::Instance(_) if self.follows_calls.get() => {
                    let displayed = self.displayed(value, place);
                    is_displayed |= !displayed.is_empty();
                    if displayed.is_empty() && matches!(value, Value::Object(..)) {
                        holes.push(Text::hole(name, None, place));
                    }
                    texts.extend(displayed);
                }
                Value::Instance(_) => {}
                _ => holes.push(Text::hole(name, None, place)),
            }
        }
        if !is_displayed {
            texts.append(&mut holes);
        }
        texts.dedup();
        if texts.is_empty() && !values.is_empty() {
            vec![Text::hole(name, None, place)]
        } else {
            texts
        }
    }

    /// The texts with words that an object makes of itself, or that a newtype holds.
    fn displayed(&self, object: &Value<'a>, place: Place) -> Vec<Text<'a>> {
        let write = |method| {
            let Value::Function(function, enclosing) = method else { return Vec::new() };
            let (arguments, receiver) = (Arguments::Item(Vec::new()), Some(object.clone()));
            // The receiver can be displayed again within, so that needs a bound of its own.
            if self.stack.borrow().iter().any(|(active, _)| {
                active.module == function.module
                    && self.program.bytes(function).contains(self.program.bytes(*active).start)
            }) {
                return Vec::new();
            }
            self.enter(Frame { function, arguments, receiver, caller: None, enclosing })
        };
        let values = match self.lookup(object, self.program.language.to_string) {
            Some(methods) => methods.into_iter().flat_map(write).collect(),
            None => self.lookup(object, "0").unwrap_or_default(),
        };
        let text = |value| match value {
            Value::Text(text) if text.has_word() && !text.text.contains(' ') => Some(text),
            Value::Input(input) if matches!(object, Value::Object(..)) => {
                Some(Text::hole(self.name_of(place), Some(input), place))
            }
            _ => None,
        };
        values.into_iter().filter_map(text).collect()
    }

    /// Applies a function that converts one text.
    pub(super) fn convert(&self, builtin: Builtin, values: Values<'a>) -> Values<'a> {
        let convert = |value| {
            let Value::Text(text) = value else { return value };
            let is_plain =
                text.text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.\u{e000}".contains(c));
            match builtin {
                Builtin::Lowercase => Value::Text(Text { text: text.text.to_lowercase(), ..text }),
                Builtin::Uppercase => Value::Text(Text { text: text.text.to_uppercase(), ..text }),
                Builtin::Escape if !is_plain => Value::Unknown,
                _ => Value::Text(text),
            }
        };
        values.into_iter().map(convert).collect()
    }

    pub(super) fn text_method(
        &self,
        builtin: Builtin,
        call: Place,
        receiver: &Value<'a>,
        context: &Context<'a>,
    ) -> Values<'a> {
        let Some((method, arguments)) = self.program.call(call) else { return Vec::new() };
        let mut arguments = self.items(call, arguments, context);
        let begins_with_separator = matches!(
            arguments.first().map(|it| &it.1[..]),
            Some([Value::Text(text)]) if text.text.starts_with(SEPARATORS)
        );
        match (builtin, receiver) {
            (Builtin::Lowercase | Builtin::Uppercase, _) => {
                self.convert(builtin, vec![receiver.clone()])
            }
            (Builtin::Join, Value::Array(items)) if !items.is_empty() => {
                if arguments.is_empty() && !self.program.language.has_static_types {
                    arguments.push((call, vec![Value::Text(Text::literal(",", call))]));
                }
                let separated = items.iter().flat_map(|item| arguments.iter().chain([item]));
                self.concatenate(call, separated.skip(arguments.len()).cloned().collect())
            }
            // A list has a `concat` too, but what is added to a list begins with no separator.
            (Builtin::Concat, _) if matches!(receiver, Value::Text(_)) || begins_with_separator => {
                let first = self.program.object(method).unwrap_or(call);
                arguments.insert(0, (first, vec![receiver.clone()]));
                self.concatenate(call, arguments)
            }
            (Builtin::Format(style), Value::Text(text)) => {
                let (mut holes, unknown) =
                    (text.holes.iter().copied(), (call, vec![Value::Unknown]));
                let part = |piece| match piece {
                    Piece::Text(own) => {
                        let holes = holes.by_ref().take(own.matches(HOLE).count()).collect();
                        Some((
                            text.site,
                            vec![Value::Text(Text { text: own.into(), holes, ..*text })],
                        ))
                    }
                    Piece::Position(index) => arguments.get(index).cloned(),
                    Piece::Name(name) => {
                        self.field(arguments.last()?.0, self.program.interned(name)?, context)
                    }
                    Piece::Styled => None,
                };
                let parts = template::pieces(&text.text, style).into_iter().map(part);
                let mut filled =
                    self.concatenate(call, parts.map(|it| it.unwrap_or(unknown.clone())).collect());
                for value in &mut filled {
                    if let Value::Text(text) = value {
                        (text.site, text.argument) = (call, None);
                    }
                }
                filled
            }
            (Builtin::Replace(count), Value::Text(text)) => {
                let [(_, from), (place, to), ..] = &arguments[..] else {
                    return vec![Value::Unknown];
                };
                let to = self.part(*place, to, Role::Labelled, false).swap_remove(0);
                match &from[..] {
                    [Value::Text(from)] if from.holes.is_empty() && !from.text.is_empty() => {
                        Vec::from_iter(replace(text, &from.text, &to, count, call).map(Value::Text))
                    }
                    // A pattern mostly cleans the ids, and leaves the key's own words.
                    _ if !text.text.contains(['{', '%', '<']) => vec![receiver.clone()],
                    _ => vec![Value::Unknown],
                }
            }
            (_, Value::Input(input)) => vec![Value::Input(input.then(call))],
            _ => vec![Value::Unknown],
        }
    }
}

fn replace<'a>(
    text: &Text<'a>,
    from: &str,
    to: &Text<'a>,
    count: usize,
    call: Place,
) -> Option<Text<'a>> {
    // A template that is filled in is put together here.
    let site = if text.holes.is_empty() && !to.holes.is_empty() { call } else { text.site };
    let mut result = Text { text: String::new(), holes: Vec::new(), site, ..*text };
    let mut holes = text.holes.iter();
    for (index, piece) in text.text.splitn(count.saturating_add(1), from).enumerate() {
        if index > 0 {
            result.text += &to.text;
            result.holes.extend(&to.holes);
        }
        result.text += piece;
        result.holes.extend(holes.by_ref().take(piece.matches(HOLE).count()));
    }
    (result.text.len() <= MAX_TEXT_BYTES).then_some(result)
}
