//! `keyplan explain`.

use std::collections::BTreeMap;

use std::io::{self, Read};
use std::path::Path;

use keyplan_runtime::v3::key::slot;
use keyplan_runtime::{Invalid, Role, Spec};

use super::args::Explain;
use super::output::Outcome;
use crate::model::{EntryId, Limit};
use crate::syntax::{Disk, Files};
use crate::targets::languages_of;
use crate::text::{quoted, size, visible};
use crate::tools::json::Members;
use crate::{Error, Explanation, Finding, Level, Registry, Report};

/// The `max_size` of a map bounds each item, and not all of them.
const ROOM_FOR_FIELDS: usize = 64 << 20;

pub(super) fn run(registry: &Registry, options: &Explain) -> Result<Outcome, Error> {
    let (as_key, as_channel) =
        (registry.explain_key(&options.key), registry.explain_channel(&options.key));
    let (found, other) = if options.channel { (as_channel, as_key) } else { (as_key, as_channel) };
    let Some(found) = found else { return Ok(unowned(registry, options, other.is_some()).into()) };
    let entry = found.entry;
    let stores = !matches!(entry.role(), Role::Pubsub | Role::Limit | Role::External)
        && found.companion.is_none();
    let names = |ids: &[EntryId]| {
        let names: Vec<_> = ids.iter().map(|&id| registry[id].name()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let facts = [
        ("entry", Some(entry.name().to_owned())),
        ("companion", found.companion.map(|kind| kind.name().to_owned())),
        ("description", entry.declared.description.clone()),
        ("deprecated", entry.deprecated.clone()),
        ("role", Some(entry.describe_role().to_owned())),
        ("pattern", Some(entry.pattern.to_string())),
        (
            "structure",
            entry
                .structure()
                .filter(|_| found.companion.is_none())
                .map(|structure| structure.name().to_owned()),
        ),
        (
            "type",
            entry
                .value()
                .filter(|_| found.companion.is_none())
                .map(|value| registry.types.type_name(&value.ty)),
        ),
        ("ttl", stores.then(|| entry.describe_ttl())),
        ("rate", entry.limit().map(Limit::describe_rate)),
        ("compression", entry.describe_compression()),
        ("scopes", names(entry.scopes())),
        ("covers", entry.scope().and_then(|scope| names(&scope.entries))),
        ("source", entry.describe_truth().map(str::to_owned)),
        ("owner", entry.owner.clone()),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    let identifiers = languages_of(registry)
        .map(|language| (language.name().to_lowercase(), language.identifier(&entry.declared)));
    let line = |name: &str, value: &str| format!("{name:<12} {}\n", visible(value));
    let mut outcome = Outcome::default();
    for (name, value) in facts.chain(identifiers) {
        outcome = outcome.text(line(&name, &value)).field(&name, value);
        for (param, value) in found.params().filter(|_| name == "pattern") {
            outcome = outcome.text(line("", &format!("{param} = {value}")));
        }
    }
    let slot = slot(options.key.as_bytes());
    outcome = outcome.text(line("slot", &slot.to_string())).field("slot", slot);
    outcome = outcome.field("params", found.params().collect::<BTreeMap<_, _>>());
    if let Some(path) = &options.value {
        let finding = check_value(&found, path)?;
        outcome = outcome.text(line("value", if finding.is_none() { "valid" } else { "invalid" }));
        outcome.report.findings.extend(finding);
    }
    Ok(outcome)
}

fn unowned(registry: &Registry, options: &Explain, is_other_kind: bool) -> Report {
    let (rule, noun) =
        if options.channel { ("undeclared-channel", "channel") } else { ("undeclared-key", "key") };
    let candidates = registry.ids_in(options.channel).into_iter().map(|id| &registry[id]);
    let nearest = candidates
        .filter_map(|entry| {
            Some((
                entry,
                keyplan_runtime::v3::key::unfit_param(&entry.pattern.pieces(), &options.key)?,
            ))
        })
        .filter(|(entry, _)| entry.pattern.literals().all(|text| options.key.contains(text)))
        .max_by_key(|(entry, _)| entry.pattern.literals().map(str::len).sum::<usize>());
    let is_sensitive = nearest.as_ref().is_some_and(|(entry, _)| entry.pattern.has_sensitive());
    let key = quoted(if is_sensitive { "<hidden>" } else { &options.key });
    let mut finding = Finding::new(Level::Error, rule, format!("no entry owns the {noun} {key}"));
    if let Some((entry, invalid)) = nearest {
        finding.at(&entry.pattern_span, format!("this comes close, but {invalid}"));
    }
    finding.help(match (is_other_kind, options.channel) {
        (true, false) => "it is a declared channel; add `--channel`",
        (true, true) => "it is a declared key; drop `--channel`",
        (false, _) => "declare it in the registry, or find out what wrote it",
    });
    Report { findings: vec![finding] }
}

fn check_value(found: &Explanation<'_>, path: &Path) -> Result<Option<Finding>, Error> {
    let has_value = found.entry.value().is_some() || found.entry.role() == Role::Meter;
    if found.companion.is_some() || !has_value {
        return Err(Error::failed("the registry declares no value for this", "drop `--value`"));
    }
    let value = found.entry.value();
    let max_size = value.map_or(Spec::DEFAULT_MAX_SIZE, |value| value.max_size);
    // A flat value is given as JSON, whose escapes take up to six bytes for one.
    let limit = match found.entry.is_flat() {
        true => max_size.saturating_mul(6).max(ROOM_FOR_FIELDS),
        false => max_size + "\u{feff}\r\n".len(),
    };
    let bytes = read(path, limit + 1).map_err(|error| Error::io("read", path, &error))?;
    if found.entry.is_flat() && bytes.len() > limit {
        let message = format!("these fields take more than {} as JSON", size(limit as u64));
        return Err(Error::failed(message, "check the path, or give only some items of a map"));
    }
    let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let result = if found.entry.is_flat() {
        check_fields(found, unmarked)?
    } else {
        found.check_value(&bytes)
    };
    Ok(result.err().map(|invalid| {
        let message = format!("the value is not valid for {}: {invalid}", quoted(found.entry()));
        let mut finding = Finding::new(Level::Error, "invalid-value", message);
        finding.entry(found.entry()).at(value.map_or(&found.entry.declared.span, |value| &value.span), "declared here");
        if !found.entry.is_flat() && found.check_value(unmarked.trim_ascii_end()).is_ok() {
            finding.help("it would be valid without its byte order mark or final line break; Redis stores those too, so use `printf`");
        }
        finding
    }))
}

/// At most `limit` bytes of a file, or of standard input for `-`.
fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return Disk.read(path, limit);
    }
    let mut bytes = Vec::new();
    io::stdin().take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Takes each member of a JSON object as a Redis field: a string as its text, anything else as its JSON.
fn check_fields(found: &Explanation<'_>, json: &[u8]) -> Result<Result<(), Invalid>, Error> {
    let Members(members) = serde_json::from_slice(json).map_err(|error| {
        // The parser's own message could repeat the value.
        let place = format!("line {}, column {}", error.line(), error.column());
        let help =
            r#"give the Redis fields as one JSON object, such as {"name": "text", "count": "3"}"#;
        Error::failed(format!("the value is no JSON object: see {place}"), help)
    })?;
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let values: Vec<String> = members.iter().map(|(_, json)| text(json.get())).collect();
    let fields = members.iter().zip(&values);
    let fields: Vec<_> =
        fields.map(|((name, _), value)| (name.as_bytes(), value.as_bytes())).collect();
    Ok(found.check_fields(&fields))
}
