//! The declarations that the engine runs, as JSON.

use keyplan_runtime::Spec;
use keyplan_runtime::v3::NoneAs;
use keyplan_runtime::v3::codec::dynamic::{Field, Schema};
use keyplan_runtime::v3::portable::{
    EntryDeclaration, Input, NearDeclaration, Portable, ScriptDeclaration,
};
use serde::Serialize;

use super::printer::{Printer, json};
use super::{entries, externs, names, operations};
use crate::model::{Argument, Definition, EntryId, NamedType, Schemas, Script, Service, Type};

/// The items of the lists that the module passes to the runtime's `Registry`.
#[derive(Serialize)]
pub(super) struct Declarations {
    types: Vec<String>,
    entries: Vec<String>,
    scripts: Vec<String>,
    near_caches: Vec<String>,
}

impl Declarations {
    pub fn new(printer: &Printer<'_>) -> Self {
        let (registry, subset) = (printer.registry, printer.subset);
        let mut schemas = Schemas::of(&registry.types, &printer.types);
        let definitions = printer.types.iter().zip(schemas.definitions());
        let types = definitions.map(|(&id, own)| with_class(&class(&registry[id]), own)).collect();
        let specs = registry.specs().entries;
        let entries = subset.patterns.iter().map(|&id| {
            with_class(&entries::class(printer, id), &entry(printer, &mut schemas, id, specs[id.0]))
        });
        let entries = entries.collect();
        let scripts = subset.scripts.iter().map(|&id| script(printer, &mut schemas, &registry[id]));
        let near_caches = subset.services.iter().filter_map(|service| near_cache(printer, service));
        Self {
            types,
            entries,
            scripts: scripts.map(|own| json(own.to_json())).collect(),
            near_caches: near_caches.map(|own| json(own.to_json())).collect(),
        }
    }
}

fn with_class(class: &str, declaration: &impl Portable) -> String {
    format!("({class}, {})", json(declaration.to_json()))
}

/// What the binding builds a type's values with.
fn class(NamedType { declared, definition }: &NamedType) -> String {
    match definition {
        Definition::Enum(_) | Definition::Record(_) => names::of(declared),
        Definition::Union(union) => {
            let variants = union.variants.iter().map(|own| names::variant(declared, &own.declared));
            format!("[{}]", Vec::from_iter(variants).join(", "))
        }
        Definition::Extern { .. } if externs::import(declared).is_some() => {
            format!("_kp.Model({})", names::of(declared))
        }
        Definition::Newtype(_) | Definition::Extern { .. } => "None".into(),
    }
}

fn entry(
    printer: &Printer<'_>,
    schemas: &mut Schemas,
    id: EntryId,
    spec: &Spec,
) -> EntryDeclaration {
    let (registry, is_used) = (printer.registry, printer.subset.entries.contains(&id));
    let entry = &registry[id];
    let params = entry.pattern.arguments().filter(|_| is_used);
    let params = params.map(|own| Field::new(&own.name, schemas.schema(&own.ty)));
    let groups =
        entry.groups().iter().filter_map(|own| registry.group(entry.name(), &own.declared.name));
    EntryDeclaration {
        spec: *spec,
        params: params.collect(),
        value: is_used.then(|| schemas.value(&registry.types, entry)).flatten(),
        has_spellings: operations::has_spellings(printer, entry),
        is_ambiguous: entry.is_ambiguous,
        is_channel: entry.is_channel(),
        groups: groups.collect(),
    }
}

fn script(printer: &Printer<'_>, schemas: &mut Schemas, script: &Script) -> ScriptDeclaration {
    let registry = printer.registry;
    let keys = script.keys.iter().map(|key| {
        let entry = registry[key.entry].name().to_owned();
        Input::Key { entry, is_list: key.is_list, is_written: key.is_written }
    });
    let returns = script.returns.as_ref().map(|ty| schemas.schema(ty));
    let argument = |Argument { ty, as_json, .. }: &Argument| match ty {
        Type::List(item, len) if !as_json => Input::Each(schemas.schema(item), *len),
        Type::Optional(inner) if !as_json => {
            Input::One(Schema::Optional(schemas.schema(inner).into(), NoneAs::Empty))
        }
        _ => Input::One(schemas.plain(&registry.types, ty, *as_json)),
    };
    let names = script.parameters().map(|own| own.name.clone());
    ScriptDeclaration {
        name: script.name().to_owned(),
        lua: script.lua.clone(),
        is_read_only: script.is_read_only,
        inputs: names.zip(keys.chain(script.args.iter().map(argument))).collect(),
        returns,
    }
}

fn near_cache(printer: &Printer<'_>, service: &Service) -> Option<NearDeclaration> {
    let entries = service.near_cache.as_ref()?.entries.iter();
    Some(NearDeclaration {
        spec: *printer.registry.near_spec(service.name())?,
        entries: entries.map(|&id| printer.registry[id].name().to_owned()).collect(),
    })
}
