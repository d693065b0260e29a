//! How the parts of a key are passed to its constructor, and given back.

use serde::Serialize;

use super::names::{Named, unused_name};
use super::printer::{Printer, has_rust_type};
use crate::markdown::code;
use crate::model::{Definition, Param, Pattern, Registry, Type};

#[derive(Serialize)]
pub(super) struct Parts {
    /// Those of the constructor.
    parameters: String,
    /// The tuple of what is passed for each place of the pattern.
    places: String,
    part_names: String,
    /// The tuple of what a selection is given.
    open: String,
    borrows: bool,
    /// What `params` returns.
    outputs: String,
}

struct Part {
    name: String,
    input: String,
    /// The input, as a selection names it.
    open: String,
    output: String,
}

impl Part {
    fn new(name: String, input: String, output: String) -> Self {
        Self { name, open: input.replace('&', "&'a "), input, output }
    }

    fn of(printer: &Printer<'_>, param: &Param) -> Self {
        let (name, ty) = (param.rust().to_string(), printer.ty(&param.ty));
        match &param.ty {
            own if has_rust_type(printer.registry, own) => Self {
                name,
                input: format!("&{ty}"),
                open: format!("rt::Displayed<'a, {ty}>"),
                output: format!("{}<{ty}, rt::Invalid>", printer.std.result),
            },
            Type::Text(_) => Self::new(name, "&str".into(), "&str".into()),
            own if is_borrowed(printer.registry, own) => Self::new(name, format!("&{ty}"), ty),
            _ => Self::new(name, ty.clone(), ty),
        }
    }
}

impl Parts {
    pub fn of(printer: &Printer<'_>, takes_prefix: bool, pattern: &Pattern) -> Self {
        let place = |param: &Param| {
            if has_rust_type(printer.registry, &param.ty) {
                format!("rt::display({})?", param.rust())
            } else {
                param.rust().to_string()
            }
        };
        let mut parts: Vec<_> = pattern.arguments().map(|param| Part::of(printer, param)).collect();
        let mut places: Vec<_> = pattern.params.iter().map(place).collect();
        if takes_prefix {
            let name = unused_name("prefix", |name| parts.iter().any(|part| part.name == name));
            places.insert(0, name.clone());
            parts.insert(0, Part::new(name, "&Prefix".into(), "Prefix".into()));
        }
        let each = |print: fn(&Part) -> String| parts.iter().map(print).collect::<Vec<_>>();
        Self {
            parameters: each(|part| format!("{}: {}", part.name, part.input)).join(", "),
            places: tuple(&places),
            part_names: each(|part| code(&part.name)).join(", "),
            open: tuple(&each(|part| part.open.clone())),
            borrows: parts.iter().any(|part| part.input.starts_with('&')),
            outputs: match &parts[..] {
                [only] => only.output.clone(),
                _ => tuple(&each(|part| part.output.clone())),
            },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.parameters.is_empty()
    }
}

/// Whether a constructor takes a reference to a value of the declared type `ty`.
pub(super) fn is_borrowed(registry: &Registry, ty: &Type) -> bool {
    has_rust_type(registry, ty)
        || matches!(ty, Type::Named(id) | Type::Narrowed(id, _)
            if matches!(registry[*id].definition, Definition::Newtype(_)))
}

fn tuple(items: &[String]) -> String {
    match items {
        [only] => format!("({only},)"),
        _ => format!("({})", items.join(", ")),
    }
}
