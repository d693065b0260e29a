//! What some values have in common. Only the names of their fields are kept.

use keyplan_runtime::v3::codec::{self, Decode, Pair};
use keyplan_runtime::v3::key::Rule;

use serde_json::value::RawValue;

use crate::tools::families::ids::is_id;
use crate::tools::json::Members;

/// An object with more names than this is a map.
const MAX_FIELDS: usize = 100;
const MAX_DEPTH: usize = 6;
/// How many fields one entry's values may have in all.
pub(super) const ROOM: usize = 400;

/// What a value can be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Bool,
    Integer,
    /// Only a `u64` holds it.
    Large,
    Float,
    Uuid,
    Timestamp,
    Date,
    Text,
    Empty,
    List,
    Object,
    Null,
    /// JSON that no other kind fits.
    Json,
    /// Text that is no JSON, where a value may be either.
    Plain,
    /// A JSON string, where a value may be either.
    Quoted,
    Bytes,
}

#[derive(Default, Clone)]
pub(super) struct Shape {
    pub count: u64,
    /// A bit for each kind.
    kinds: u32,
    /// Of the items of lists.
    pub items: Option<Box<Shape>>,
    pub objects: u64,
    /// In the order in which they were first seen.
    pub fields: Vec<(String, Shape)>,
    /// Of all the values of objects, once their names have turned out to be data.
    pub map: Option<Box<Shape>>,
}

/// Whether a program, and not its data, is likely to have chosen the name.
fn is_field_name(name: &str) -> bool {
    let mut words = name.split(['_', '-', '.']);
    name.len() <= 48
        && name.trim_start_matches(['_', '$', '@']).starts_with(char::is_alphabetic)
        && name.chars().skip(1).all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && !words.any(is_id)
}

fn number_kind(text: &str) -> Option<Kind> {
    let is_same = |printed: String| printed == text;
    match () {
        () if text.parse::<i64>().is_ok_and(|n| is_same(n.to_string())) => Some(Kind::Integer),
        () if text.parse::<u64>().is_ok_and(|n| is_same(n.to_string())) => Some(Kind::Large),
        () => (text.contains('.') && codec::F64.decode_json(text.as_bytes()).is_ok())
            .then_some(Kind::Float),
    }
}

/// Only the spelling that keyplan writes counts, so that no reader is surprised by a rewrite.
fn text_kind(text: &str) -> Kind {
    let has_zone = || text.ends_with('Z') || text[19..].contains(['+', '-']);
    match text.len() {
        0 => Kind::Empty,
        10 if Rule::Date.accepts(text) => Kind::Date,
        36 if Rule::Uuid.accepts(text) => Kind::Uuid,
        20..=35
            if text.is_ascii()
                && text.as_bytes()[10] == b'T'
                && has_zone()
                && codec::TIMESTAMP.read_plain(text.as_bytes()).is_ok() =>
        {
            Kind::Timestamp
        }
        _ => Kind::Text,
    }
}

impl Shape {
    pub fn has(&self, kind: Kind) -> bool {
        self.kinds & 1 << kind as u32 != 0
    }

    /// Whether it has one of `kinds` and no others, apart from the `ignored` ones.
    pub fn is_only(&self, kinds: &[Kind], ignored: &[Kind]) -> bool {
        let bits = |kinds: &[Kind]| kinds.iter().fold(0, |bits, &kind| bits | 1 << kind as u32);
        self.kinds & bits(kinds) != 0 && self.kinds & !bits(kinds) & !bits(ignored) == 0
    }

    fn mark(&mut self, kind: Kind) {
        self.kinds |= 1 << kind as u32;
    }

    /// Notes a Redis string, a member, or the value of a Redis field.
    pub fn note_stored(&mut self, value: &[u8], room: &mut usize) {
        let Ok(text) = str::from_utf8(value) else {
            self.count += 1;
            return self.mark(Kind::Bytes);
        };
        let is_json = (text.starts_with(['{', '[', '"'])
            || matches!(text, "true" | "false" | "null"))
            && codec::JSON.decode_json(value).is_ok();
        if is_json {
            if text.starts_with('"') {
                self.mark(Kind::Quoted);
            }
            return self.note_json(text, 0, room);
        }
        self.count += 1;
        match number_kind(text) {
            Some(kind) => self.mark(kind),
            None if text.is_empty() => self.mark(Kind::Empty),
            None => [text_kind(text), Kind::Plain].into_iter().for_each(|kind| self.mark(kind)),
        }
    }

    /// Notes a hash or a stream entry. Of a hash that is too large to read whole, names say nothing.
    pub fn note_flat(&mut self, pairs: &[Pair<'_>], is_whole: bool, room: &mut usize) {
        (self.count, self.objects) = (self.count + 1, self.objects + 1);
        if !is_whole {
            self.become_map();
        }
        for (name, value) in pairs {
            self.field(&String::from_utf8_lossy(name), room).note_stored(value, room);
        }
    }

    fn note_json(&mut self, json: &str, depth: usize, room: &mut usize) {
        self.count += 1;
        let kind = match json.as_bytes().first() {
            Some(b'{' | b'[') if depth == MAX_DEPTH => None,
            Some(b'{') => self.note_object(json, depth, room),
            Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(json).ok().map(|items| {
                let shape = self.items.get_or_insert_default();
                items.iter().for_each(|item| shape.note_json(item.get(), depth + 1, room));
                Kind::List
            }),
            Some(b'"') => serde_json::from_str::<String>(json).ok().map(|text| text_kind(&text)),
            Some(b't' | b'f') => Some(Kind::Bool),
            Some(b'n') => Some(Kind::Null),
            _ if json.contains(['e', 'E']) => {
                codec::F64.decode_json(json.as_bytes()).ok().map(|_| Kind::Float)
            }
            _ => number_kind(json),
        };
        self.mark(kind.unwrap_or(Kind::Json));
    }

    fn note_object(&mut self, json: &str, depth: usize, room: &mut usize) -> Option<Kind> {
        let Members(members) = serde_json::from_str(json).ok()?;
        let names: foldhash::HashSet<_> = members.iter().map(|(name, _)| name).collect();
        if names.len() < members.len() {
            return None;
        }
        self.objects += 1;
        for (name, value) in &members {
            self.field(name, room).note_json(value.get(), depth + 1, room);
        }
        Some(Kind::Object)
    }

    /// The shape of one field, or of all if this is a map.
    fn field(&mut self, name: &str, room: &mut usize) -> &mut Self {
        if let Some(index) = self.fields.iter().position(|(known, _)| known == name) {
            return &mut self.fields[index].1;
        }
        if self.map.is_none() && self.fields.len() < MAX_FIELDS && *room > 0 && is_field_name(name)
        {
            *room -= 1;
            return &mut self.fields.push_mut((name.to_owned(), Self::default())).1;
        }
        self.become_map()
    }

    /// Forgets the names of the fields, and returns the shape of their values.
    pub fn become_map(&mut self) -> &mut Self {
        let values = self.map.get_or_insert_default();
        self.fields.drain(..).for_each(|(_, shape)| values.absorb(shape));
        values
    }

    fn absorb(&mut self, other: Self) {
        (self.count, self.objects) = (self.count + other.count, self.objects + other.objects);
        self.kinds |= other.kinds;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().absorb(*items);
        }
        if let Some(values) = other.map {
            self.become_map().absorb(*values);
        }
        for (name, shape) in other.fields {
            self.field(&name, &mut 1).absorb(shape);
        }
    }

    /// Whether the two would get much the same type.
    pub fn is_like(&self, other: &Self) -> bool {
        let shares_a_field =
            |(name, _): &(String, Self)| other.fields.iter().any(|it| it.0 == *name);
        let numbers = [Kind::Integer, Kind::Float];
        (self.kinds == other.kinds || [self, other].iter().all(|it| it.is_only(&numbers, &[])))
            && (self.fields.is_empty() || self.fields.iter().any(shares_a_field))
    }
}
