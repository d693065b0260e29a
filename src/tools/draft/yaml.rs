//! Writes the draft.

use keyplan_runtime::Spec;

use super::facts::Facts;
use super::names::Names;
use super::sketch::Sketch;
use super::types::{Stored, Types};
use super::usage::Usage;
use super::words::{singular, yaml_name, yaml_string};
use crate::model::{Item, Structure};
use crate::text::{count, duration, list, visible};
use crate::tools::families::symbols::Variable;

const INTRODUCTION: &str = "\
# yaml-language-server: $schema=registry.schema.json
#
";
const FROM_SERVER: &str = "\
# A draft from the keys of a live server. Check each line that says `guess`.
# Then change `kv` to `cache` or `meter` where that is what it is, name each entry's `owner`, and
# say where the truth lives in `source`. Channels leave no keys: add them.
";
const FROM_SOURCE: &str = "\
# A draft from the keys that the source builds. Check each line that says `guess`.
# Then give each `value` its type, name each entry's `owner`, and say where the truth lives in `source`.
";

/// Without `facts`, each entry gets stand-ins, which is enough to check the patterns.
pub(super) fn registry(
    sketches: &[Sketch],
    facts: &[Facts],
    left_out: &[String],
    shows_keys: bool,
) -> String {
    let mut names = Names::reserved();
    sketches.iter().for_each(|sketch| _ = names.take(&sketch.name, Item::Entry));
    let (mut types, none) = (Types::new(names, shows_keys), Facts::default());
    let entry = |(index, sketch)| entry(sketch, facts.get(index).unwrap_or(&none), &mut types);
    let entries: String = sketches.iter().enumerate().map(entry).collect();
    let origin =
        if sketches.iter().any(|it| it.usage.is_some()) { FROM_SOURCE } else { FROM_SERVER };
    let mut yaml = format!("{INTRODUCTION}{origin}version: 1\nname: draft\n");
    if !left_out.is_empty() {
        yaml += "\n# No pattern here holds these keys, so `keyplan audit` reports them:\n";
        yaml.extend(left_out.iter().map(|keys| format!("# - {keys}\n")));
    }
    yaml += &format!("\nentries:{}", if sketches.is_empty() { " {}\n" } else { &entries });
    if types.yaml.is_empty() { yaml } else { format!("{yaml}\ntypes:{}", types.yaml) }
}

fn entry(sketch: &Sketch, facts: &Facts, types: &mut Types) -> String {
    let structure = sketch.structure.filter(|_| !facts.is_irregular);
    let usage = sketch.usage.as_ref();
    let likely = usage.zip(structure).map(|(usage, it)| usage.role(it, &sketch.pattern()));
    let commands = usage.map(|usage| list(&usage.commands, "and")).unwrap_or_default();
    let role = match structure {
        Some(_) if let Some(role) = likely => &format!("{role} # guess, from {commands}"),
        _ if sketch.is_library => "external # guess: another library's keys",
        None if sketch.is_masked => {
            "external # guess: the keys differ; `--show-keys` drafts them apart"
        }
        None => {
            "external # guess: the keys have several structures, or fields that a map cannot hold"
        }
        Some(Structure::Stream) => "stream",
        Some(_) => "kv # guess",
    };
    let typed = |(name, variable)| Some(format!("{name}: {}", param_type(variable)?));
    let params: Vec<_> = sketch.params().into_iter().filter_map(typed).collect();
    let keys = count(facts.keys as usize, "key");
    let guess = match () {
        () if let Some(usage) = usage => format!("guess, from {}", visible(&usage.place)),
        () if sketch.is_masked => {
            format!("guess, from {keys}; `--show-keys` copies text that few keys share")
        }
        () if sketch.params().is_empty() => format!("guess that no part varies, from {keys}"),
        () => format!("guess, from {keys}"),
    };
    let yields_to: Vec<_> = sketch.yields_to.iter().map(|name| yaml_name(name)).collect();
    let lines = [
        Some(format!("role: {role}")),
        Some(format!(
            "{}: {} # {guess}",
            if sketch.is_channel() { "channel" } else { "key" },
            yaml_string(&sketch.pattern())
        )),
        (!params.is_empty()).then(|| format!("params: {{ {} }} # guess", params.join(", "))),
        (!yields_to.is_empty()).then(|| format!("yields_to: [{}]", yields_to.join(", "))),
    ];
    let source_ttl = usage.and_then(Usage::ttl);
    let storage = structure.map(|structure| match likely {
        Some("pubsub") => vec!["value: string # guess".into()],
        Some("meter") => vec![format!("ttl: {}", source_ttl.unwrap_or_else(|| facts.ttls.guess()))],
        _ => {
            let mut lines = storage(structure, facts, &sketch.name, source_ttl, types);
            if likely == Some("cache") {
                lines.push(
                    "source: unknown # guess: name the database that this is a copy of".into(),
                );
            }
            lines
        }
    });
    let lines = lines.into_iter().flatten().chain(storage.into_iter().flatten());
    format!(
        "\n  {}:\n{}",
        yaml_name(&sketch.name),
        lines.map(|line| format!("    {line}\n")).collect::<String>()
    )
}

/// `None` for a `segment`, which is the default.
fn param_type(variable: Variable) -> Option<&'static str> {
    match variable {
        Variable::Number => Some("u64"),
        Variable::Uuid => Some("uuid"),
        Variable::Date => Some("date"),
        Variable::Ip => Some("{ type: string, pattern: \"[0-9A-Fa-f:.]+\" }"),
        Variable::Mac => Some("{ type: string, pattern: \"[0-9A-Fa-f:-]{17}\" }"),
        Variable::Url | Variable::Text => Some("string"),
        Variable::Rest => Some("{ type: string, min_len: 0 }"),
        Variable::Email | Variable::Token | Variable::Name => None,
    }
}

fn storage(
    structure: Structure,
    facts: &Facts,
    name: &str,
    source_ttl: Option<String>,
    types: &mut Types,
) -> Vec<String> {
    let is_stream = structure == Structure::Stream;
    let Stored { ty, as_json } = match structure {
        // Only the source has shown these keys.
        Structure::Hash | Structure::Stream if facts.keys == 0 => {
            Stored { ty: "map<string>".into(), as_json: false }
        }
        _ if facts.keys == 0 => Stored { ty: "string".into(), as_json: false },
        Structure::String => types.stored(&facts.shape, name),
        Structure::Hash => Stored { ty: types.flat(&facts.shape, name), as_json: false },
        Structure::Stream => {
            Stored { ty: types.flat(&facts.shape, singular(name)), as_json: false }
        }
        Structure::Set | Structure::Zset | Structure::List => {
            types.stored(&facts.shape, singular(name))
        }
    };
    let bound = facts.ttls.bound().map(duration);
    let retain =
        bound.as_ref().map_or("all".into(), |age| format!("{{ age: {age}, lossy: true }}"));
    let mut taken = Names::default();
    let group = |(number, name): (usize, &String)| match taken.take(name, Item::Group) {
        true => format!("{}: {{}}", yaml_name(name)),
        false => format!("{}: {{ rust_name: GROUP_{number} }}", yaml_name(name)),
    };
    let groups: Vec<_> = facts.groups.iter().enumerate().map(group).collect();
    let lines = [
        (!is_stream && structure != Structure::String)
            .then(|| format!("structure: {}", structure.name())),
        Some(format!("value: {ty} # guess")),
        as_json.then(|| "encoding: json".into()),
        (facts.largest_value > Spec::DEFAULT_MAX_SIZE as u64)
            .then(|| "max_size: 512MiB # guess".into()),
        (!is_stream || bound.is_some())
            .then(|| format!("ttl: {}", source_ttl.unwrap_or_else(|| facts.ttls.guess()))),
        is_stream.then(|| format!("retain: {retain} # guess")),
        (!groups.is_empty()).then(|| format!("groups: {{ {} }}", groups.join(", "))),
    ];
    lines.into_iter().flatten().collect()
}
