//! Explains what is under the cursor.

use keyplan_runtime::Ttl;
use serde_json::{Value, json};

use super::cursor::{Cursor, word_at};
use super::project::Project;
use crate::diagnostic::Span;
use crate::markdown::{block, code, paragraphs, prose};
use crate::model::{Declaration, Definition, Field, Limit, NamedType, Registry, Type, example};
use crate::syntax::fields::{Expects, Namespace, table};
use crate::syntax::symbols::Symbol;
use crate::targets::languages_of;
use crate::text::visible;

pub(super) fn at(
    project: &Project,
    symbol: Option<&Symbol>,
    text: &str,
    offset: usize,
) -> Option<Value> {
    let markdown = match symbol {
        Some(symbol) => describe(project.registry.as_ref()?, symbol)?,
        None => field_doc(text, offset)?.to_owned(),
    };
    Some(json!({ "contents": { "kind": "markdown", "value": markdown } }))
}

fn field_doc(text: &str, offset: usize) -> Option<&'static str> {
    let word = word_at(text, offset);
    let cursor = Cursor::after(&text[..word.start], &table::REGISTRY).filter(|it| it.is_at_name)?;
    let Expects::Mapping(spec) = cursor.expects else { return None };
    Some(spec.field(&text[word])?.doc)
}

fn describe(registry: &Registry, symbol: &Symbol) -> Option<String> {
    let name = symbol.name();
    let (declared, facts) = match symbol.namespace {
        Some(Namespace::Type) => {
            let named = registry.types.iter().find(|named| named.declared.name == name)?;
            (&named.declared, block("yaml", &shape(registry, named)))
        }
        Some(Namespace::Entry) => entry(registry, name)?,
        Some(Namespace::Parameter) => return parameter(registry, symbol),
        Some(Namespace::Script) => {
            let script = registry.scripts.iter().find(|script| script.name() == name)?;
            let parameters: Vec<_> = script.parameters().map(|it| code(&it.name)).collect();
            (&script.declared, format!("A script. It takes: {}", parameters.join(", ")))
        }
        Some(Namespace::Service) => {
            return registry.service(name).ok()?.declared.description.as_deref().map(paragraphs);
        }
        None => {
            let mut all = registry.declarations().into_iter().map(|(declared, _)| declared);
            (all.find(|declared| declared.span.contains(&symbol.span))?, String::new())
        }
    };
    let names = languages_of(registry)
        .map(|language| format!("{} in {}", code(&language.identifier(declared)), language.name()));
    let parts = [
        declared.description.as_deref().map(paragraphs).unwrap_or_default(),
        facts,
        names.collect::<Vec<_>>().join(", "),
    ];
    Some(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

fn entry<'a>(registry: &'a Registry, name: &str) -> Option<(&'a Declaration, String)> {
    let id = registry.entry_ids().find(|&id| registry[id].name() == name)?;
    let entry = &registry[id];
    let facts = [
        ("Role", Some(code(entry.describe_role()))),
        ("Pattern", Some(code(&entry.pattern.to_string()))),
        ("Example", example::key(registry, id).map(|values| code(&entry.pattern.fill(values)))),
        ("Value", entry.value().map(|value| code(&registry.types.type_name(&value.ty)))),
        ("TTL", (entry.expiry().ttl != Ttl::None).then(|| entry.describe_ttl())),
        ("Rate", entry.limit().map(Limit::describe_rate)),
    ];
    let lines = facts.into_iter().filter_map(|(name, fact)| Some(format!("- {name}: {}", fact?)));
    Some((&entry.declared, lines.collect::<Vec<_>>().join("\n")))
}

fn parameter(registry: &Registry, symbol: &Symbol) -> Option<String> {
    // Its own entry is the last that begins before it, unless it is shared.
    let is_earlier = |span: &Span| {
        span.source.name == symbol.span.source.name
            && span.range().start <= symbol.span.range().start
    };
    let (earlier, others): (Vec<_>, Vec<_>) =
        registry.entries.iter().partition(|it| is_earlier(&it.declared.span));
    let mut entries = earlier.into_iter().rev().chain(others);
    let param = entries.find_map(|entry| entry.pattern.param(symbol.name()))?;
    let description = param.description.as_deref().map(|text| paragraphs(text) + "\n\n");
    let ty = code(&registry.types.type_name(&param.ty));
    Some(format!("{}{ty}: {}", description.unwrap_or_default(), prose(&param.rule.to_string())))
}

/// A type in the registry's own words.
fn shape(registry: &Registry, NamedType { declared, definition }: &NamedType) -> String {
    let spell = |ty: &Type| {
        let details = ty.details(str::to_owned);
        let comment =
            if details.is_empty() { String::new() } else { format!(" # {}", details.join(", ")) };
        registry.types.type_name(ty) + &comment
    };
    let fields = |fields: &[Field], indent: &str| -> Vec<String> {
        fields
            .iter()
            .map(|field| format!("{indent}{}: {}", field.name(), spell(&field.ty)))
            .collect()
    };
    let name = &declared.name;
    let lines = match definition {
        Definition::Newtype(inner) => vec![format!("{name}: {}", spell(inner))],
        Definition::Enum(own) => vec![format!("{name}: [{}]", own.values.join(", "))],
        Definition::Extern { path, .. } => vec![format!("{name}: {}", path.text)],
        Definition::Record(record) => {
            [vec![format!("{name}:")], fields(&record.fields, "  ")].concat()
        }
        Definition::Union(union) => {
            let tag = union.tag.as_ref().map(|tag| format!(" # by {tag}")).unwrap_or_default();
            let variants = union.variants.iter().flat_map(|variant| {
                [
                    vec![format!("  {}:", variant.declared.name)],
                    fields(&variant.record.fields, "    "),
                ]
                .concat()
            });
            [format!("{name}:{tag}")].into_iter().chain(variants).collect()
        }
    };
    lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
}
