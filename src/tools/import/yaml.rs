//! Writes the types, and remembers where each part comes from.

use std::ops::Range;

use super::document::Node;
use crate::tools::draft::yaml_name;

/// A field of a mapping.
#[derive(Clone)]
pub(super) struct Pair<'a> {
    name: String,
    value: Value<'a>,
    origin: &'a Node<'a>,
}

#[derive(Clone)]
enum Value<'a> {
    /// Finished YAML.
    Text(String),
    Mapping(Vec<Pair<'a>>),
}

impl<'a> Pair<'a> {
    pub fn text(name: impl Into<String>, value: impl ToString, origin: &'a Node<'a>) -> Self {
        Self { name: name.into(), value: Value::Text(value.to_string()), origin }
    }

    pub fn mapping(name: impl Into<String>, pairs: Vec<Self>, origin: &'a Node<'a>) -> Self {
        Self { name: name.into(), value: Value::Mapping(pairs), origin }
    }

    /// A type, or a field of one. If it has only a `type`, that stands for its mapping.
    pub fn typed(name: impl Into<String>, mut pairs: Vec<Self>, origin: &'a Node<'a>) -> Self {
        match &pairs[..] {
            [only] if only.name == "type" => Self { name: name.into(), ..pairs.remove(0) },
            _ => Self::mapping(name, pairs, origin),
        }
    }
}

#[derive(Default)]
pub(super) struct Page<'a> {
    pub text: String,
    /// The bytes of each pair. One comes after those that it holds.
    origins: Vec<(Range<usize>, &'a Node<'a>)>,
}

impl<'a> Page<'a> {
    pub fn of_types(types: &[Pair<'a>]) -> Self {
        let mut page = Self { text: "types:".into(), ..Self::default() };
        for pair in types {
            page.text += "\n  ";
            page.write(pair, 1);
            page.text += "\n";
        }
        page
    }

    /// What the innermost pair at `offset` comes from.
    pub fn origin(&self, offset: usize) -> Option<&'a Node<'a>> {
        let later = &self.origins[self.origins.partition_point(|it| it.0.end <= offset)..];
        later.iter().find(|(bytes, _)| bytes.contains(&offset)).map(|&(_, origin)| origin)
    }

    fn write(&mut self, pair: &Pair<'a>, depth: usize) {
        // Inside braces, some readers of YAML take a `?` for syntax.
        let is_short = |pair: &Pair<'_>| matches!(&pair.value, Value::Text(text) if text.len() <= 24 && !text.ends_with('?'));
        let start = self.text.len();
        self.text += &format!("{}:", yaml_name(&pair.name));
        match &pair.value {
            Value::Text(text) => self.text += &format!(" {text}"),
            Value::Mapping(pairs) if pairs.is_empty() => self.text += " {}",
            Value::Mapping(pairs) if pairs.len() <= 4 && pairs.iter().all(is_short) => {
                for (index, pair) in pairs.iter().enumerate() {
                    self.text += if index == 0 { " { " } else { ", " };
                    self.write(pair, depth + 1);
                }
                self.text += " }";
            }
            Value::Mapping(pairs) => {
                for pair in pairs {
                    self.text += &format!("\n{}", "  ".repeat(depth + 1));
                    self.write(pair, depth + 1);
                }
            }
        }
        self.origins.push((start..self.text.len(), pair.origin));
    }
}
