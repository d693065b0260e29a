//! The view of a script.

use keyplan_runtime::Ttl;
use serde::Serialize;

use super::docs;
use super::literals::string;
use super::names::Named;
use super::printer::{Printer, has_rust_type};
use crate::markdown::{cell, code};
use crate::model::{Argument, Definition, Script, ScriptKey, Type};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    docs: String,
    name: String,
    wire: String,
    is_read_only: bool,
    lines: Vec<String>,
    keys: Vec<Parameter>,
    args: Vec<Parameter>,
    returns: String,
    codec: Option<String>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    input: String,
    /// The method call that adds it.
    step: String,
    about: String,
}

pub(super) fn declaration(printer: &Printer<'_>, script: &Script) -> String {
    let keys: Vec<_> = script.keys.iter().map(|own| key(printer, own)).collect();
    let args: Vec<_> = script.args.iter().map(|own| argument(printer, own)).collect();
    let file = script.file.as_deref().map(|file| format!(", in {}", code(file)));
    let about = format!("The Lua script {}{}.", code(script.name()), file.unwrap_or_default());
    let view = View {
        docs: docs(script.declared.description.as_deref(), [about]),
        name: script.declared.rust().to_string(),
        wire: string(script.name()),
        is_read_only: script.is_read_only,
        lines: script.lua.split_inclusive('\n').map(|line| format!("{line:?}")).collect(),
        keys,
        args,
        returns: script.returns.as_ref().map_or("()".into(), |ty| printer.ty(ty)),
        codec: script.returns.as_ref().map(|ty| printer.codec(ty)),
    };
    render("rust/script", &view)
}

fn key(printer: &Printer<'_>, key: &ScriptKey) -> Parameter {
    let (name, entry) = (key.declared.rust(), &printer.registry[key.entry]);
    let ty = entry.declared.rust();
    let one = match entry.expiry().ttl {
        Ttl::Caller { .. } if key.is_written => format!("impl rt::WithTtl<{ty}>"),
        _ => ty.to_string(),
    };
    let input = if key.is_list { format!("&[{one}]") } else { format!("&{one}") };
    let keys = if key.is_list { name.to_string() } else { format!("[{name}]") };
    let (method, verb) = if key.is_written {
        (format!("written::<{ty}, _>"), "may write")
    } else {
        ("read".into(), if entry.is_channel() { "publishes to" } else { "reads" })
    };
    Parameter {
        name: name.to_string(),
        input,
        step: format!("{method}({keys})"),
        about: format!("{}: what it {verb} of [`{ty}`].", code(name.bare())),
    }
}

fn argument(printer: &Printer<'_>, arg: &Argument) -> Parameter {
    let (name, wire) = (arg.declared.rust(), string(&arg.declared.name));
    let (some, option) = (printer.std.some, printer.std.option);
    // In JSON, `None` is `null`, which the codec writes.
    let ty = if arg.as_json { &arg.ty } else { arg.ty.required() };
    let codec = printer.plain_codec(ty, arg.as_json);
    let is_copy = is_copy(printer, ty);
    let input = if is_copy { printer.ty(ty) } else { format!("&{}", printer.input(ty)) };
    let (input, value) = match (ty != &arg.ty, is_copy) {
        (true, true) => (format!("{option}<{input}>"), format!("{name}.as_ref()")),
        (true, false) => (format!("{option}<{input}>"), name.to_string()),
        (false, true) => (input, format!("{some}(&{name})")),
        (false, false) => (input, format!("{some}({name})")),
    };
    let step = match arg.spread() {
        Some(_) => format!("each({wire}, {codec}, {name})"),
        None => format!("one({wire}, {codec}, {value})"),
    };
    let description = arg.declared.description.as_deref().map(cell);
    let about = description.unwrap_or_else(|| super::types::describe(printer, &arg.ty));
    Parameter {
        name: name.to_string(),
        input,
        step,
        about: format!("{}: {about}", code(name.bare())),
    }
}

/// Whether a call takes it by value, as a key's constructor does.
fn is_copy(printer: &Printer<'_>, ty: &Type) -> bool {
    match ty {
        _ if has_rust_type(printer.registry, ty) => false,
        Type::Named(id) => matches!(printer.registry[*id].definition, Definition::Enum(_)),
        Type::Bool | Type::Int(..) | Type::Float(_) | Type::Uuid => true,
        Type::Timestamp | Type::UnixTime(_) | Type::Date => true,
        _ => false,
    }
}
