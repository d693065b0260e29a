//! JSON as other languages lay it out.

use std::io::{Result, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter, Serializer};

/// The documents of `values` in each layout, with its name.
pub fn all(values: &[impl Serialize]) -> [(&'static str, Vec<Vec<u8>>); 4] {
    // `Value` sorts the fields by name, as Go does with a map.
    let sorted: Vec<_> = values.iter().map(|value| serde_json::to_value(value).unwrap()).collect();
    [
        ("from Python", write(values, Python)),
        ("from Python, sorted", write(&sorted, Python)),
        ("from Go, sorted", write(&sorted, CompactFormatter)),
        ("sorted and indented", write(&sorted, PrettyFormatter::new())),
    ]
}

fn write(values: &[impl Serialize], formatter: impl Formatter + Clone) -> Vec<Vec<u8>> {
    let document = |value| {
        let mut out = Serializer::with_formatter(Vec::new(), formatter.clone());
        Serialize::serialize(value, &mut out).unwrap();
        out.into_inner()
    };
    values.iter().map(document).collect()
}

/// `json.dumps`: a space after each comma and colon, and escapes for all that is not ASCII.
#[derive(Clone)]
struct Python;

impl Formatter for Python {
    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> Result<()> {
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => out.write_all(&[byte]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}
