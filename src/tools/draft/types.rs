//! Turns shapes into types, and names the records among them.

use foldhash::HashMap;

use super::names::Names;
use super::shape::{Kind, Shape};
use super::words::{singular, yaml_name};
use crate::model::Item;
use crate::text::count;
use crate::tools::families::traits::MANY;

/// From this many values on, a field that is always there can be told from one that is rare.
const PLENTY: u64 = 20;
/// Digits in these are text: tomorrow's may begin with a zero or a plus.
const DIGIT_TEXTS: [&str; 7] = ["zip", "postcode", "postal", "phone", "code", "pin", "otp"];

/// The type of a Redis string, a member or a Redis field.
pub(super) struct Stored {
    pub ty: String,
    /// Whether it is a scalar that is stored as JSON.
    pub as_json: bool,
}

pub(super) struct Types {
    names: Names,
    /// Whether names that few values share may be copied.
    shows_rare_names: bool,
    /// The name of each record, by its fields.
    known: HashMap<String, String>,
    pub yaml: String,
}

impl Types {
    pub fn new(names: Names, shows_rare_names: bool) -> Self {
        Self { names, shows_rare_names, known: HashMap::default(), yaml: String::new() }
    }

    /// `name` is for a record, if it is one.
    pub fn stored(&mut self, shape: &Shape, name: &str) -> Stored {
        use Kind::*;
        let plain = |ty: &str| Stored { ty: ty.into(), as_json: false };
        if shape.count == 0 || shape.has(Bytes) {
            return plain("bytes");
        }
        let is_json =
            [List, Object, Quoted, Bool, Null, Json].into_iter().any(|kind| shape.has(kind));
        if is_json && !shape.has(Plain) && !shape.has(Empty) {
            let ty = self.in_json(shape, name);
            let as_json =
                (shape.has(Quoted) || shape.has(Bool)) && ty != "json" && !ty.ends_with('?');
            return Stored { ty, as_json };
        }
        plain(scalar(shape, &[Plain]).filter(|_| !is_json).unwrap_or("string"))
    }

    /// The type of a hash or a stream entry.
    pub fn flat(&mut self, shape: &Shape, name: &str) -> String {
        if self.is_record(shape) {
            return self.record(shape, name, true);
        }
        let Stored { ty, as_json } =
            self.stored(shape.clone().become_map(), &format!("{name}_item"));
        format!("map<{}>", if as_json || ty.ends_with('?') { "json" } else { &ty })
    }

    fn in_json(&mut self, shape: &Shape, name: &str) -> String {
        let ignored = [Kind::Null, Kind::Quoted];
        let ty = if shape.is_only(&[Kind::List], &ignored) {
            let items = shape.items.as_deref().map(|items| self.in_json(items, singular(name)));
            format!("list<{}>", items.as_deref().unwrap_or("json"))
        } else if !shape.is_only(&[Kind::Object], &ignored) {
            let Some(ty) = scalar(shape, &ignored) else { return "json".into() };
            ty.into()
        } else if self.is_record(shape) {
            self.record(shape, name, false)
        } else {
            match self.in_json(shape.clone().become_map(), singular(name)).as_str() {
                "json" => return "json".into(),
                values => format!("map<{values}>"),
            }
        };
        if shape.has(Kind::Null) { ty + "?" } else { ty }
    }

    /// A map's keys are data, and must not end up in the draft. So names count as fields only if
    /// they recur from one value to the next.
    fn is_record(&self, shape: &Shape) -> bool {
        let Shape { objects, fields, .. } = shape;
        let Some((first_name, first)) = fields.first() else { return false };
        let are_alike = fields.len() > 1 && fields.iter().all(|(_, field)| field.is_like(first));
        let steady = fields.iter().filter(|(_, field)| field.count * 10 >= objects * 9).count();
        // Such as languages or currencies.
        let are_codes = fields.len() >= 3
            && fields
                .iter()
                .all(|(name, _)| name.len() == first_name.len() && (2..=3).contains(&name.len()));
        match () {
            () if *objects < MANY => self.shows_rare_names && !are_alike,
            () if are_alike => {
                let are_numbers = first.is_only(&[Kind::Integer, Kind::Float], &[]);
                steady * 2 >= fields.len()
                    && !are_codes
                    && fields.len() <= if are_numbers || !first.fields.is_empty() { 12 } else { 40 }
            }
            () => steady > 0,
        }
    }

    fn record(&mut self, shape: &Shape, name: &str, is_flat: bool) -> String {
        let is_common = |field: &&(String, Shape)| field.1.count >= MANY;
        let common = shape.fields.iter().filter(is_common).count();
        let takes_rare = self.shows_rare_names
            || shape.objects >= PLENTY && common * 3 >= shape.fields.len() * 2;
        let (mut body, mut taken) = ("    fields:\n".to_owned(), Names::default());
        let mut left_out = 0;
        for pair @ (field_name, field) in &shape.fields {
            // Two names that become one in code would need a `rust_name`.
            if !(takes_rare || is_common(&pair)) || !taken.take(field_name, Item::Field) {
                left_out += 1;
                continue;
            }
            let inner = format!("{name}_{field_name}");
            let is_always_there = field.count == shape.objects;
            let (mut ty, mut setting) = match is_flat {
                true => self.flat_field(field, field_name, &inner),
                false => (self.in_json(field, &inner), None),
            };
            if ty.ends_with('?') && is_always_there && !is_flat {
                setting = Some("none_as: \"null\"");
            }
            ty.extend((!is_always_there && !ty.ends_with('?')).then_some('?'));
            let ty =
                setting.map_or(ty.clone(), |setting| format!("{{ type: \"{ty}\", {setting} }}"));
            body += &format!("      {}: {ty}\n", yaml_name(field_name));
        }
        if left_out > 0 {
            body +=
                &format!("    unknown_fields: keep # for {} left out\n", count(left_out, "field"));
        }
        if let Some(known) = self.known.get(&body) {
            return known.clone();
        }
        let name = self.names.take_for_type(name);
        let values = count(shape.objects as usize, "value");
        self.yaml += &format!("\n  {name}: # guess, from {values}\n{body}");
        self.known.insert(body, name.clone());
        name
    }

    /// The type of a Redis field, and a setting that it needs.
    fn flat_field(
        &mut self,
        field: &Shape,
        name: &str,
        inner: &str,
    ) -> (String, Option<&'static str>) {
        let is_digit_text =
            name.to_lowercase().split(['_', '-']).any(|word| DIGIT_TEXTS.contains(&word));
        let unless_empty = scalar(field, &[Kind::Plain, Kind::Empty])
            .filter(|ty| !matches!(*ty, "string" | "bool"));
        match self.stored(field, inner) {
            Stored { ty, .. } if is_digit_text && ty == "i64" => ("string".into(), None),
            Stored { ty, .. } if ty.ends_with('?') => ("json".into(), None),
            Stored { ty, as_json: true } => (ty, Some("encoding: json")),
            Stored { ty, .. } => {
                match unless_empty.filter(|_| field.has(Kind::Empty) && !is_digit_text) {
                    Some(ty) => (format!("{ty}?"), Some("none_as: empty")),
                    None => (ty, None),
                }
            }
        }
    }
}

/// Integers are as wide as is usual, and no text gets bounds, so that tomorrow's data fits too.
fn scalar(shape: &Shape, ignored: &[Kind]) -> Option<&'static str> {
    use Kind::*;
    let types: [(_, &[_]); 9] = [
        ("bool", &[Bool]),
        ("i64", &[Integer]),
        ("u64", &[Large]),
        ("i128", &[Integer, Large]),
        ("f64", &[Integer, Float]),
        ("uuid", &[Uuid]),
        ("timestamp", &[Timestamp]),
        ("date", &[Date]),
        ("string", &[Text, Empty, Uuid, Timestamp, Date]),
    ];
    types.into_iter().find(|(_, kinds)| shape.is_only(kinds, ignored)).map(|(ty, _)| ty)
}
