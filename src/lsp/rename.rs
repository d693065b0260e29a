//! Renames a declaration, unless that would change what Redis holds.

use serde_json::{Value, json};

use super::project::{Buffers, Project};
use super::protocol::{self, Range};
use crate::diagnostic::Edit;
use crate::syntax::fields::Namespace;
use crate::syntax::symbols::Symbol;
use crate::text::quoted;

/// The range of the name, or why it cannot be renamed.
pub(super) fn prepare(project: &Project, symbol: &Symbol) -> Result<Value, String> {
    let name = quoted(symbol.name());
    match project.uses(symbol).into_iter().find_map(|it| it.declared.as_ref()) {
        Some(declared) if declared.is_stored() => Err(format!(
            "{name} is stored in Redis, so a new name would change the data. To change only the code, set `rust_name`. Otherwise edit it by hand, and run `keyplan diff`."
        )),
        None if symbol.namespace != Some(Namespace::Parameter) => {
            Err(format!("The registry does not declare {name}."))
        }
        _ if project.registry.is_none() || !project.documents.gaps.is_empty() => Err(format!(
            "A part of the registry cannot be read, and it may use {name}. Mend that first."
        )),
        _ => Ok(json!(Range::of(&symbol.span))),
    }
}

pub(super) fn edits(
    project: &Project,
    buffers: &Buffers,
    symbol: &Symbol,
    name: &str,
) -> Result<Value, String> {
    prepare(project, symbol)?;
    let is_plain = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    if !is_plain {
        return Err("A name has only letters, digits, `_` and `-`.".into());
    }
    if symbol.namespace == Some(Namespace::Parameter) && would_merge(project, symbol, name) {
        return Err(format!("There is a parameter {} already.", quoted(name)));
    }
    let edit = |it: &Symbol| Edit { span: it.span.clone(), text: name.to_owned() };
    let edits: Vec<_> = project.uses(symbol).into_iter().map(edit).collect();
    if let Some(error) = project.error_after(&edits, buffers) {
        return Err(format!("That name would be an error: {}.", error.message));
    }
    if symbol.namespace == Some(Namespace::Service) {
        protocol::warn(
            "A service's name is that of its user in Redis. Run `keyplan acl` for the new one.",
        );
    }
    Ok(protocol::workspace_edit(&edits))
}

/// Whether the parameter would become one with another, which is valid and builds other keys.
fn would_merge(project: &Project, symbol: &Symbol, name: &str) -> bool {
    let own = project.uses(symbol);
    let is_entry = |it: &&Symbol| it.namespace == Some(Namespace::Entry);
    let entries = project.symbols().iter().filter(is_entry).filter_map(|it| it.declared.as_ref());
    let entries: Vec<_> =
        entries.filter(|entry| own.iter().any(|it| entry.whole.contains(&it.span))).collect();
    let is_in_reach = |other: &Symbol| {
        symbol.local.is_none() && other.local.is_none()
            || entries.iter().any(|entry| entry.whole.contains(&other.span))
    };
    let mut namesakes =
        project.symbols().iter().filter(|it| it.namespace == symbol.namespace && it.name() == name);
    name != symbol.name() && namesakes.any(is_in_reach)
}
