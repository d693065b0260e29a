//! Tells whether a valid member has the bytes that keyplan would write for its value.

use std::borrow::Borrow;

use keyplan_runtime::Json;
use keyplan_runtime::v2::codec::{self, Codec, Decode, JSON, NoneAs, STRING};

use crate::model::example::object;
use crate::model::{Definition, Record, Type, Types, Union, Unknown, Value};

pub(super) fn is_own(types: &Types, value: &Value, member: &[u8]) -> bool {
    match str::from_utf8(member) {
        _ if !value.as_json && types.has_plain_form(&value.ty) => {
            is_own_scalar(types, &value.ty, member, false)
        }
        Ok(json) => is_own_json(types, &value.ty, json),
        Err(_) => false,
    }
}

fn is_own_scalar(types: &Types, ty: &Type, bytes: &[u8], is_json: bool) -> bool {
    fn survives(codec: impl Codec, bytes: &[u8], is_json: bool) -> bool {
        let written = match is_json {
            true => codec.decode_json(bytes).and_then(|value| codec.encode_json(value.borrow())),
            false => codec.read_plain(bytes).and_then(|value| codec.encode_plain(value.borrow())),
        };
        written.is_ok_and(|written| written == bytes)
    }
    let is_the_applications = matches!(ty, Type::Named(id) | Type::Narrowed(id, _)
        if types[*id].declared.hint("rust_type").is_some());
    match (types.resolve(ty), types.definition(ty)) {
        (Type::Text(_) | Type::Date, _) | (_, Some(Definition::Enum(_))) => {
            survives(STRING, bytes, is_json)
        }
        (Type::Int(int, _), _) => {
            let is_quoted = int.is_quoted && is_json;
            let digits = bytes.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
            if is_quoted { digits } else { Some(bytes) }.and_then(codec::Wide::parse).is_some()
        }
        (Type::Float(_), _) => is_the_applications || survives(codec::F64, bytes, is_json),
        (Type::Bool, _) => survives(codec::BOOL, bytes, is_json),
        (Type::Uuid, _) => survives(codec::UUID, bytes, is_json),
        (Type::Timestamp, _) => survives(codec::TIMESTAMP, bytes, is_json),
        (Type::UnixTime(unit), _) => survives(*unit, bytes, is_json),
        (Type::Json, _) => survives(JSON, bytes, is_json),
        // Bytes are kept as they are, and only the application knows how it writes its own types.
        _ => true,
    }
}

/// Puts the outer layer together again from its parts, and then looks into each part.
fn is_own_json(types: &Types, ty: &Type, json: &str) -> bool {
    fn all_own<C: Codec<Value: IntoIterator>>(
        codec: C,
        json: &str,
        is_own: impl Fn(<C::Value as IntoIterator>::Item) -> bool,
    ) -> bool {
        codec.decode_json(json.as_bytes()).is_ok_and(|parts| {
            codec.encode_json(parts.borrow()).is_ok_and(|written| written == json.as_bytes())
                && parts.into_iter().all(is_own)
        })
    }
    match (types.resolve(ty), types.definition(ty)) {
        (Type::Optional(inner), _) => json == "null" || is_own_json(types, inner, json),
        (Type::List(item, _), _) => {
            all_own(codec::list(JSON), json, |part| is_own_json(types, item, part.as_str()))
        }
        (Type::Map(item, _), _) => {
            all_own(codec::map(JSON), json, |(_, part)| is_own_json(types, item, part.as_str()))
        }
        (_, Some(Definition::Record(record))) => is_own_record(types, None, record, json),
        (_, Some(Definition::Union(union))) => is_own_variant(types, union, json),
        _ => is_own_scalar(types, ty, json.as_bytes(), true),
    }
}

fn is_own_variant(types: &Types, union: &Union, json: &str) -> bool {
    union.variants.iter().any(|variant| {
        let (name, record) = (serde_json::Value::from(&*variant.declared.name), &variant.record);
        let inside = |start: String| json.strip_prefix(&start)?.strip_suffix('}');
        let name = name.to_string();
        match &union.tag {
            Some(tag) => {
                let start = object([(tag.as_str(), name.as_str())].into_iter());
                json.starts_with(start.trim_end_matches('}'))
                    && is_own_record(types, Some((tag, &name)), record, json)
            }
            None if record.fields.is_empty() && json == name => true,
            None => inside(format!("{{{name}:")).is_some_and(|fields| {
                (fields != "{}" || !record.fields.is_empty())
                    && is_own_record(types, None, record, fields)
            }),
        }
    })
}

fn is_own_record(types: &Types, tag: Option<(&str, &str)>, record: &Record, json: &str) -> bool {
    let Ok(stored) = codec::map(JSON).decode_json(json.as_bytes()) else { return false };
    let mut members = Vec::from_iter(tag);
    for field in &record.fields {
        let value = stored.get(field.name()).map(Json::as_str);
        let none = match field.none_as {
            NoneAs::Absent => None,
            NoneAs::Null => Some("null"),
            NoneAs::Empty => Some("\"\""),
        };
        let is_own = field.is_optional() && value == none
            || value.is_some_and(|value| {
                !(field.is_optional() && value == "null")
                    && is_own_json(types, field.ty.required(), value)
            });
        if !is_own {
            return false;
        }
        members.extend(value.map(|value| (field.name(), value)));
    }
    let keeps_more = record.unknown_fields == Unknown::Keep && stored.len() > members.len();
    let written = object(members.into_iter());
    if keeps_more { json.starts_with(&written[..written.len() - 1]) } else { json == written }
}
