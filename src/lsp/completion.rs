//! Offers what can be written at the cursor.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::cursor::{Cursor, word_at};
use super::project::Project;
use super::protocol::{Position, Range, file_of};
use crate::check::lint_ids;
use crate::model::{IntType, ROLES};
use crate::syntax::BUILTIN_NAMES;
use crate::syntax::fields::{Expects, MappingSpec, Namespace, table};

/// The protocol's numbers for the kinds of item.
const FIELD: u8 = 5;
const KEYWORD: u8 = 14;
const REFERENCE: u8 = 18;

struct Item<'a> {
    label: &'a str,
    kind: u8,
    doc: Option<&'static str>,
}

pub(super) fn items(
    project: &Project,
    file: &Path,
    text: &str,
    offset: usize,
    position: Position,
) -> Value {
    let word = word_at(text, offset);
    let before = &text[..word.start];
    let top = if project.path == file { &table::REGISTRY } else { &table::INCLUDED };
    // A value needs a space after its colon.
    let cursor = Cursor::after(before, top).filter(|_| !before.ends_with(':'));
    let Some(cursor) = cursor else { return Value::Null };
    let names = |namespace| {
        let own = project.symbols().iter().filter(|symbol| {
            // A parameter needs no declaration.
            let is_known = symbol.declared.is_some() || namespace == Namespace::Parameter;
            let is_being_typed = symbol.span.range() == word && file_of(&symbol.span) == file;
            symbol.namespace == Some(namespace) && is_known && !is_being_typed
        });
        plain(own.map(|symbol| symbol.name()).collect::<BTreeSet<_>>(), REFERENCE)
    };
    let value = match cursor.expects {
        Expects::Mapping(&MappingSpec { shorthand: Some(shorthand), .. }) => shorthand,
        expects => expects,
    };
    let items = match (cursor.expects, value) {
        (Expects::Mapping(spec), _) if cursor.is_at_name => fields(spec, &cursor),
        (Expects::Waivers, _) if cursor.is_at_name => plain(lint_ids(), FIELD),
        (_, Expects::Word(known)) => plain(known.words(), KEYWORD),
        (_, Expects::Flag) => plain(["true", "false"], KEYWORD),
        (_, Expects::Type) => {
            let integers = IntType::ALL.map(|int| int.name);
            let built_in = BUILTIN_NAMES.iter().copied().chain(integers).chain(["list", "map"]);
            let mut items = names(Namespace::Type);
            items.extend(plain(built_in.collect::<BTreeSet<_>>(), KEYWORD));
            items
        }
        (_, Expects::Name(namespace) | Expects::Names(namespace)) => names(namespace),
        (_, Expects::Pattern) if before.ends_with('{') => names(Namespace::Parameter),
        _ => Vec::new(),
    };
    let typed = text[word.start..offset].encode_utf16().count();
    let start = Position { character: position.character.saturating_sub(typed), ..position };
    let range = Range { start, end: position };
    let has_colon = text[word.end..].starts_with(':');
    let complete = |Item { label, kind, doc }| {
        let text =
            if kind == FIELD && !has_colon { format!("{label}: ") } else { label.to_owned() };
        let mut item = json!({ "label": label, "kind": kind, "textEdit": { "range": range, "newText": text } });
        if let Some(doc) = doc {
            item["documentation"] = json!({ "kind": "markdown", "value": doc });
        }
        item
    };
    items.into_iter().map(complete).collect()
}

fn plain<'a>(labels: impl IntoIterator<Item = &'a str>, kind: u8) -> Vec<Item<'a>> {
    labels.into_iter().map(|label| Item { label, kind, doc: None }).collect()
}

/// The fields that the mapping does not have yet, and that its role takes.
fn fields(spec: &MappingSpec, cursor: &Cursor<'_>) -> Vec<Item<'static>> {
    let value = |name: &str| {
        cursor.written.iter().find(|(field, _)| *field == name).map(|&(_, value)| value)
    };
    let role = value("role")
        .and_then(|text| ROLES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)));
    spec.fields()
        .filter(|field| {
            value(field.name).is_none() && role.is_none_or(|&(_, role)| field.is_for(role))
        })
        .map(|field| Item { label: field.name, kind: FIELD, doc: Some(field.doc) })
        .collect()
}
