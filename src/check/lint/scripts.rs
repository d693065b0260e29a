//! Lints on scripts.

use foldhash::HashSet;
use keyplan_runtime::Role;
use keyplan_runtime::v3::key::slot;

use super::Context;
use crate::model::{Pattern, Registry, Script, ScriptId, UndeclaredIndex};
use crate::proof::{self, Outcome};
use crate::text::quoted;

pub(super) fn cross_slot(registry: &Registry, context: &mut Context<'_>) {
    for script in registry.scripts.iter().filter(|_| !registry.single_server) {
        let Some(first) = script.keys.first() else { continue };
        let lists = script.keys.iter().filter(|key| key.is_list).map(|key| (key, key));
        let mut pairs = script.keys[1..].iter().map(|key| (first, key)).chain(lists);
        let apart = pairs.find(|(a, b)| {
            !may_share_a_slot(&registry[a.entry].pattern, &registry[b.entry].pattern)
        });
        let Some((a, b)) = apart else { continue };
        let message = format!(
            "the keys of the script {} share no hash tag, so a cluster cannot run it",
            quoted(script.name())
        );
        let help = "give their patterns one hash tag, as in \"quota:{{{org}}}:{team}\", or put `cluster: false` at the top of the registry";
        if let Some(finding) = context.fire(&script.declared, &b.declared.span, message, help) {
            finding.at(&registry[b.entry].pattern_span, "");
            if a.entry != b.entry {
                finding.at(&registry[a.entry].pattern_span, "");
            }
        }
    }
}

/// Whether two different keys of these patterns can be in one slot, other than by luck.
fn may_share_a_slot(a: &Pattern, b: &Pattern) -> bool {
    let (a_tag, b_tag) = (hash_tag(a), hash_tag(b));
    let (a_hashed, b_hashed) = (a_tag.as_ref().unwrap_or(a), b_tag.as_ref().unwrap_or(b));
    if a_hashed.params.is_empty() && b_hashed.params.is_empty() {
        return slot(a_hashed.head.as_bytes()) == slot(b_hashed.head.as_bytes());
    }
    match (&a_tag, &b_tag) {
        (Some(a), Some(b)) => {
            !matches!(proof::shared_key(&a.pieces(), &b.pieces(), &[]), Outcome::Never)
        }
        (None, None) => false,
        // One key's tag can be the whole of the other.
        _ => a_hashed.literals().eq(b_hashed.literals()),
    }
}

/// What stands between the first `{` and the next `}`, unless that is nothing.
fn hash_tag(pattern: &Pattern) -> Option<Pattern> {
    let opening = pattern.literals().position(|text| text.contains('{'))?;
    let (_, head) = pattern.literals().nth(opening)?.split_once('{')?;
    let mut tag = Pattern { head: head.into(), params: Vec::new() };
    let mut rest = pattern.params[opening..].iter();
    loop {
        let text = tag.params.last_mut().map_or(&mut tag.head, |param| &mut param.then);
        if let Some(closing) = text.find('}') {
            text.truncate(closing);
            return Some(tag).filter(|tag| !tag.is_empty());
        }
        tag.params.push(rest.next()?.clone());
    }
}

pub(super) fn partial_write(registry: &Registry, context: &mut Context<'_>) {
    for script in &registry.scripts {
        for key in script.keys.iter().filter(|key| key.is_written) {
            let entry = &registry[key.entry];
            if entry.role() == Role::Cache && !entry.is_whole() && !entry.is_partial() {
                let message = format!(
                    "{} could create a part of {}, which would then look complete",
                    quoted(script.name()),
                    quoted(entry.name())
                );
                let help = "give the entry `partial: true`, unless the script writes it whole or only when it exists";
                context.fire(&script.declared, &key.declared.span, message, help);
            }
        }
    }
}

pub(super) fn undeclared_index(registry: &Registry, context: &mut Context<'_>) {
    for script in &registry.scripts {
        for UndeclaredIndex { table, index, span } in &script.undeclared_indexes {
            let (noun, field) =
                if *table == "KEYS" { ("key", "keys") } else { ("argument", "args") };
            let message = format!(
                "the script {} has no {noun} for `{table}[{index}]`",
                quoted(script.name())
            );
            let help = match index {
                0 => "Lua counts from 1".into(),
                _ => format!("declare it under `{field}`"),
            };
            context.fire(&script.declared, span, message, &help);
        }
    }
}

pub(super) fn unused_script(registry: &Registry, context: &mut Context<'_>) {
    let run: HashSet<_> = registry.services.iter().flat_map(|service| &service.runs).collect();
    for (id, Script { declared, .. }) in registry.scripts.iter().enumerate() {
        if !registry.services.is_empty() && !run.contains(&ScriptId(id)) {
            let message = format!("no service runs the script {}", quoted(&declared.name));
            context.fire(declared, &declared.span, message, "add it to a service's `runs`");
        }
    }
}
