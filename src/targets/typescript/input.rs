//! The types of what `parse` can accept: without brands, with fields that may be left out, and with
//! the forms that `JSON.parse` returns.

use super::externs::Import;
use super::literal::string;
use super::printer::{Printer, is_big, literals, property};
use crate::model::{Definition, Field, Type, TypeId, Union, Unknown, Variant};

pub(super) fn of_declared(printer: Printer<'_>, id: TypeId) -> String {
    let named = &printer.registry[id];
    match &named.definition {
        Definition::Newtype(inner) => of(printer, inner),
        Definition::Extern { codec: Some(_), .. } => "Uint8Array".into(),
        Definition::Extern { .. } => match Import::of(&named.declared) {
            Some(schema) => format!("$.InputOf<typeof {}>", schema.local),
            None => "unknown".into(),
        },
        // Inside the namespace, a type that is itself called `Input` could not be named.
        Definition::Enum(own) => literals(own.values),
        Definition::Record(record) => object(printer, None, &record.fields),
        Definition::Union(union) => {
            let variants = union.variants.iter().map(|own| variant(printer, union, own));
            variants.collect::<Vec<_>>().join(" | ")
        }
    }
}

fn of(printer: Printer<'_>, ty: &Type) -> String {
    match ty {
        Type::Int(int, _) if int.is_quoted => "bigint | number | string".into(),
        Type::Int(_, range) if is_big(range) => "bigint | number".into(),
        Type::Timestamp => "Date | string".into(),
        Type::UnixTime(_) => "Date | number".into(),
        Type::Json => "unknown".into(),
        Type::List(item, _) => format!("readonly ({})[]", of(printer, item)),
        Type::Map(item, _) => {
            let item = of(printer, item);
            format!("Map<string, {item}> | {{ readonly [name: string]: {item} }}")
        }
        Type::Optional(inner) => format!("{} | null | undefined", of(printer, inner)),
        Type::Named(_) | Type::Narrowed(..) => format!("{}.Input", printer.ty(ty)),
        _ => printer.ty(ty),
    }
}

fn object(printer: Printer<'_>, tag: Option<String>, fields: &[Field]) -> String {
    let signature = |field: &Field| {
        let (name, ty) = (property(field.name()), of(printer, &field.ty));
        if field.is_optional() {
            format!("{name}?: {ty}")
        } else if field.default.is_some() {
            format!("{name}?: {ty} | undefined")
        } else {
            format!("{name}: {ty}")
        }
    };
    let signatures: Vec<_> = tag.into_iter().chain(fields.iter().map(signature)).collect();
    if signatures.is_empty() {
        "$.Empty".into()
    } else {
        format!("{{ {} }}", signatures.join("; "))
    }
}

fn variant(printer: Printer<'_>, union: &Union, Variant { declared, record }: &Variant) -> String {
    let wire = string(&declared.name);
    let tag = union.tag.as_deref().map(|tag| format!("{}: {wire}", property(tag)));
    let fields = object(printer, tag, &record.fields);
    if union.tag.is_some() {
        fields
    } else if !record.fields.is_empty() {
        format!("{{ {wire}: {fields} }}")
    } else if record.unknown_fields == Unknown::Keep {
        format!("{wire} | {{ {wire}: {fields} }}")
    } else {
        wire
    }
}
