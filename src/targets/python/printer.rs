//! Python's types, literals and docstrings.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::names;
use crate::model::{Definition, Registry, Subset, Type, TypeId};
use crate::text::is_hidden;

pub(super) struct Printer<'a> {
    pub registry: &'a Registry,
    pub subset: &'a Subset<'a>,
    /// The module's names, which may hide Python's builtins.
    declared: BTreeSet<String>,
    /// The module's types, in the order of their declarations for the engine.
    pub types: Vec<TypeId>,
}

impl<'a> Printer<'a> {
    pub fn new(registry: &'a Registry, subset: &'a Subset<'a>) -> Self {
        let declared = registry.declarations().into_iter().map(|(own, _)| names::of(own));
        let tags = registry.types.iter().filter_map(|named| match &named.definition {
            Definition::Union(union) => union.tag.as_deref().map(names::tag),
            _ => None,
        });
        let types = subset.types.iter().copied().collect();
        Self { registry, subset, declared: declared.chain(tags).collect(), types }
    }

    /// The place of a type among the declarations.
    pub fn index(&self, id: TypeId) -> usize {
        self.types.binary_search(&id).unwrap_or_default()
    }

    pub fn builtin(&self, name: &str) -> String {
        if self.declared.contains(name) { format!("_builtins.{name}") } else { name.into() }
    }

    pub fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Text(_) => self.builtin("str"),
            Type::Bool => self.builtin("bool"),
            Type::Int(..) => self.builtin("int"),
            Type::Float(_) => self.builtin("float"),
            Type::Uuid => "_uuid.UUID".into(),
            Type::Timestamp | Type::UnixTime(_) => "_datetime.datetime".into(),
            Type::Date => "_datetime.date".into(),
            Type::Json => "_kp.Json".into(),
            Type::Bytes(_) => self.builtin("bytes"),
            Type::List(item, _) => self.list(&self.ty(item)),
            Type::Map(item, _) => self.dict(&self.ty(item)),
            Type::Optional(inner) => format!("{} | None", self.ty(inner)),
            Type::Named(id) | Type::Narrowed(id, _) => names::of(&self.registry[*id].declared),
        }
    }

    pub fn list(&self, item: &str) -> String {
        format!("{}[{item}]", self.builtin("list"))
    }

    pub fn dict(&self, item: &str) -> String {
        format!("{}[{}, {item}]", self.builtin("dict"), self.builtin("str"))
    }

    pub fn tuple(&self, items: &[String]) -> String {
        let items = if items.is_empty() { "()".into() } else { items.join(", ") };
        format!("{}[{items}]", self.builtin("tuple"))
    }
}

fn escaped(text: &str, quote: char) -> String {
    let mut literal = String::new();
    for c in text.chars() {
        let _ = match c {
            _ if c == quote || c == '\\' => write!(literal, "\\{c}"),
            '\n' => write!(literal, "\\n"),
            _ if is_hidden(c) || c.is_whitespace() && c != ' ' => {
                write!(literal, "\\U{:08x}", u32::from(c))
            }
            _ => write!(literal, "{c}"),
        };
    }
    literal
}

pub(super) fn string(text: &str) -> String {
    format!("\"{}\"", escaped(text, '"'))
}

/// A string in single quotes, which suit JSON.
pub(super) fn json(mut json: serde_json::Value) -> String {
    // Another crate of the build can make serde_json keep the order of fields.
    json.sort_all_objects();
    format!("'{}'", escaped(&json.to_string(), '\''))
}

/// A docstring of these paragraphs, whose later lines are indented by `indent`. Without any, it is empty.
pub(super) fn docstring<S: AsRef<str>>(
    indent: &str,
    paragraphs: impl IntoIterator<Item = S>,
) -> String {
    let text = Vec::from_iter(paragraphs.into_iter().map(|own| own.as_ref().trim().to_owned()));
    let lines = Vec::from_iter(text.join("\n\n").lines().map(|line| escaped(line.trim_end(), '"')));
    match &lines[..] {
        [] => String::new(),
        [line] => format!("\"\"\"{line}\"\"\""),
        [first, rest @ ..] => {
            let indented = |line: &String| format!("{indent}{line}").trim_end().to_owned() + "\n";
            format!("\"\"\"{first}\n{}{indent}\"\"\"", String::from_iter(rest.iter().map(indented)))
        }
    }
}
