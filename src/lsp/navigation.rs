//! Definitions, references and the outline.

use std::iter::Peekable;
use std::path::Path;

use serde_json::{Value, json};

use super::project::Project;
use super::protocol::{Range, file_of, location};
use crate::diagnostic::Span;
use crate::syntax::fields::Namespace;
use crate::syntax::symbols::{Declared, Symbol};

pub(super) fn definitions(project: &Project, symbol: &Symbol) -> Value {
    let declarations = project.uses(symbol).into_iter().filter(|it| it.declared.is_some());
    declarations.map(|it| location(&it.span)).collect()
}

pub(super) fn references(project: &Project, symbol: &Symbol, with_declaration: bool) -> Value {
    let wanted =
        project.uses(symbol).into_iter().filter(|it| with_declaration || it.declared.is_none());
    wanted.map(|it| location(&it.span)).collect()
}

pub(super) fn outline(project: &Project, file: &Path) -> Value {
    let own = project
        .symbols()
        .iter()
        .filter(|it| file_of(&it.span) == file && !it.name().trim().is_empty());
    let mut declarations: Vec<_> = own.filter_map(|it| Some((it, it.declared.as_ref()?))).collect();
    declarations.sort_by_key(|(symbol, _)| symbol.span.range().start);
    declarations.dedup_by_key(|(symbol, _)| symbol.span.range().start);
    nest(&mut declarations.into_iter().peekable(), None).into()
}

/// Takes the next declarations that lie in `parent`.
fn nest<'a>(
    rest: &mut Peekable<impl Iterator<Item = (&'a Symbol, &'a Declared)>>,
    parent: Option<&Span>,
) -> Vec<Value> {
    let mut items = Vec::new();
    while let Some((symbol, declared)) =
        rest.next_if(|(_, it)| parent.is_none_or(|parent| parent.contains(&it.whole)))
    {
        items.push(json!({
            "name": symbol.name(),
            "detail": declared.spec.noun,
            "kind": kind(symbol.namespace),
            "range": Range::of(&declared.whole),
            "selectionRange": Range::of(&symbol.span),
            "children": nest(rest, Some(&declared.whole)),
        }));
    }
    items
}

/// The protocol's number for a struct, a key, a variable, a function, a module or a field.
fn kind(namespace: Option<Namespace>) -> u8 {
    match namespace {
        Some(Namespace::Type) => 23,
        Some(Namespace::Entry) => 20,
        Some(Namespace::Parameter) => 13,
        Some(Namespace::Script) => 12,
        Some(Namespace::Service) => 2,
        None => 8,
    }
}
