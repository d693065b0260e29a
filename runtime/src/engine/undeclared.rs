//! Carries the fields that a type does not declare from a stored JSON value over to its successor.

use std::collections::{HashMap, VecDeque};

use crate::schema::codec::{Decode, STRING};

/// Returns `new`, with the fields that `stored` has and `old` lacks. `old` is keyplan's own spelling
/// of `stored`, so those are the undeclared ones.
///
/// Nothing tells which item of a list a changed one was, so only unchanged items keep theirs.
pub(super) fn keep_undeclared(stored: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    if old == new {
        return stored.to_vec();
    }
    let stored = stored.trim_ascii();
    match [stored, old, new].map(<[u8]>::first) {
        _ if stored == old => new.to_vec(),
        [Some(b'{'), Some(b'{'), Some(b'{')] => object(stored, old, new),
        [Some(b'['), Some(b'['), Some(b'[')] => list(stored, old, new),
        _ => new.to_vec(),
    }
}

fn object(stored: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let (stored, old, new) = (fields(stored), fields(old), fields(new));
    let (in_stored, in_old, in_new) = (by_name(&stored), by_name(&old), by_name(&new));
    let mut merged = Vec::new();
    for Field { name, raw_name, value } in &new {
        let value = match (in_stored.get(&name[..]), in_old.get(&name[..])) {
            (Some(stored), Some(old)) => keep_undeclared(stored, old, value),
            _ => value.to_vec(),
        };
        merged.push([raw_name, &b":"[..], &value].concat());
    }
    for Field { name, raw_name, value } in &stored {
        if !in_old.contains_key(&name[..]) && !in_new.contains_key(&name[..]) {
            merged.push([raw_name, &b":"[..], value].concat());
        }
    }
    [&b"{"[..], &merged.join(&b','), b"}"].concat()
}

fn list(stored: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut spellings = HashMap::<_, VecDeque<_>>::new();
    for (old, stored) in parts(old).into_iter().zip(parts(stored)) {
        spellings.entry(old).or_default().push_back(stored);
    }
    let as_stored = |item| spellings.get_mut(item).and_then(VecDeque::pop_front).unwrap_or(item);
    let merged: Vec<_> = parts(new).into_iter().map(as_stored).collect();
    [&b"["[..], &merged.join(&b','), b"]"].concat()
}

struct Field<'a> {
    /// Without its quotes and escapes.
    name: Vec<u8>,
    raw_name: &'a [u8],
    value: &'a [u8],
}

fn fields(object: &[u8]) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    for &[raw_name, value] in parts(object).as_chunks().0 {
        let name = STRING.decode_json(raw_name).map_or(raw_name.to_vec(), String::into_bytes);
        fields.push(Field { name, raw_name, value });
    }
    fields
}

fn by_name<'a>(fields: &'a [Field<'_>]) -> HashMap<&'a [u8], &'a [u8]> {
    fields.iter().map(|field| (&field.name[..], field.value)).collect()
}

/// The items of an array, or the names and values of an object in turn.
fn parts(json: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    let (mut start, mut depth) = (1, 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (at, &byte) in json.iter().enumerate().skip(1) {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            b',' | b':' | b'}' | b']' if depth == 0 => {
                parts.push(json[start..at].trim_ascii());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}
