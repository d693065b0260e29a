//! The inventory's section for a script.

use super::{Subject, types};
use crate::markdown::{block, cell, cell_code};
use crate::model::{Declaration, Registry, Script};
use crate::text::visible;

pub(super) fn sections(registry: &Registry) -> Vec<String> {
    let mut runners = vec![Vec::new(); registry.scripts.len()];
    for service in &registry.services {
        service.runs.iter().for_each(|id| runners[id.0].push(&service.declared));
    }
    let scripts = registry.scripts.iter().zip(runners);
    scripts.map(|(script, runners)| section(registry, script, runners)).collect()
}

fn section(registry: &Registry, script: &Script, runners: Vec<&Declaration>) -> String {
    let mut section = Subject::Script.section(&script.declared, "script");
    section.fact("File", script.file.as_deref().map(cell_code));
    for key in &script.keys {
        let entry = Subject::Entry.link(&registry[key.entry].declared);
        let list = if key.is_list { "any number of " } else { "" };
        let access = if key.is_written { ", which it may write" } else { "" };
        section.fact("Key", format!("{}: {list}{entry}{access}", cell_code(&key.declared.name)));
    }
    for arg in &script.args {
        let about = arg.declared.description.as_deref().map(|text| format!(". {}", cell(text)));
        let (name, ty) = (cell_code(&arg.declared.name), types::describe(registry, &arg.ty));
        section.fact("Argument", format!("{name}: {ty}{}", about.unwrap_or_default()));
    }
    section.fact("Returns", script.returns.as_ref().map(|ty| types::describe(registry, ty)));
    let channels = script.publishes.iter().map(|&id| &registry[id].declared);
    section.fact("Publishes to", Subject::Entry.links(channels));
    let commands: Vec<_> =
        script.commands.iter().map(|command| cell_code(&command.replace('|', " "))).collect();
    section.fact("Commands", (!commands.is_empty()).then(|| commands.join(", ")));
    section.fact("Run by", Subject::Service.links(runners));
    if script.file.is_none() {
        let lines =
            script.source.lines().map(|line| visible(&line.replace('\t', "  ")).into_owned());
        section.blocks.push(block("lua", &lines.collect::<Vec<_>>().join("\n")));
    }
    section.render(&script.declared)
}
