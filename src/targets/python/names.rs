//! Turns the registry's names into Python's, and checks that they stay distinct there.

use foldhash::HashMap;
use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use keyplan_runtime::Ttl;
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::diagnostic::{Report, Span};
use crate::model::{Declaration, Definition, Entry, Item, NamedType, Registry, Service};
use crate::targets::spelling;
use crate::text::quoted;

const HINT: &str = "python_name";

const KEYWORDS: &str = "\
    False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while \
    with yield";
/// What every record has.
const MEMBERS: [&str; 3] = ["from_json", "to_json", "unknown_fields"];
/// What every module has.
const GENERATED: [&str; 5] = ["AnyKey", "AnyChannel", "parse_key", "parse_channel", "annotations"];

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|word| word == name)
}

pub(super) fn is_identifier(name: &str) -> bool {
    let is_word =
        name.starts_with(|c| c == '_' || is_xid_start(c)) && name.chars().all(is_xid_continue);
    is_word && !is_keyword(name)
}

/// Names that begin with `_` are those of the generated module itself.
fn is_usable(name: &str) -> bool {
    is_identifier(name) && !name.starts_with('_')
}

/// `text` in a letter case, with `_` after it if Python or `taken` has that name. A leading `_`
/// would make it private, so a digit gets a letter before it.
fn spell(text: &str, to_case: impl Fn(&str) -> String, taken: &[&str]) -> String {
    let name = spelling::identifier(text, &to_case);
    match name.strip_prefix('_') {
        Some(digits) => to_case("n") + digits,
        None if is_keyword(&name) || taken.contains(&&*name) => name + "_",
        None => name,
    }
}

/// What the module would call an `item` of this `name`, with no hint.
pub(super) fn derive(name: &str, item: Item) -> String {
    match item {
        Item::Group => name.to_owned(),
        Item::Type => spell(name, str::to_upper_camel_case, &[]),
        Item::Variant => spell(name, str::to_shouty_snake_case, &[]),
        Item::Field => spell(name, str::to_snake_case, &MEMBERS),
        Item::Entry | Item::Script | Item::Service => spell(name, str::to_snake_case, &[]),
    }
}

fn hinted(declared: &Declaration) -> Option<&str> {
    declared.hint(HINT).map(|hint| hint.text.trim()).filter(|name| is_usable(name))
}

pub(super) fn of(declared: &Declaration) -> String {
    hinted(declared).map_or_else(|| derive(&declared.name, declared.item), str::to_owned)
}

/// The keyword argument for a parameter of a pattern or of a script.
pub(super) fn param(name: &str) -> String {
    spell(name, str::to_snake_case, &["self", "db"])
}

/// The field that holds a union's tag.
pub(super) fn tag(name: &str) -> String {
    derive(name, Item::Field)
}

/// The class of one of a union's variants.
pub(super) fn variant(union: &Declaration, variant: &Declaration) -> String {
    let derived = || of(union) + &spelling::identifier(&variant.name, str::to_upper_camel_case);
    hinted(variant).map_or_else(derived, str::to_owned)
}

/// The function that reads a union's JSON.
pub(super) fn union_reader(union: &Declaration) -> String {
    format!("{}_from_json", of(union).to_snake_case())
}

/// The constant that stands for a field of a hash.
pub(super) fn field_constant(field: &Declaration) -> String {
    of(field).to_uppercase()
}

/// The class of an entry's keys or channels.
pub(super) fn key_class(entry: &Entry) -> String {
    let stem = spelling::identifier(&of(&entry.declared), str::to_upper_camel_case);
    stem + if entry.is_channel() { "Channel" } else { "Key" }
}

/// The class of a key that has been given the TTL or the rate that it needs, if it needs one.
pub(super) fn ready_class(entry: &Entry) -> Option<String> {
    match entry.expiry().ttl {
        _ if entry.has_caller_rate() => Some(key_class(entry) + "WithRate"),
        Ttl::Caller { default: None, .. } => Some(key_class(entry) + "WithTtl"),
        _ => None,
    }
}

pub(super) fn near_cache(service: &Service) -> String {
    of(&service.declared).trim_end_matches('_').to_owned() + "_cache"
}

/// The names of one module, class or function.
struct Scope<'a> {
    taken: HashMap<String, Option<(&'a str, &'a Span)>>,
    help: &'static str,
}

impl<'a> Scope<'a> {
    const HINT_HELP: &'static str = "give it a `python_name`; the name in Redis stays as it is";

    fn new(help: &'static str, generated: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { taken: generated.into_iter().map(|name| (name.into(), None)).collect(), help }
    }

    /// Takes the names that `own` gives, and reports the first that is not free.
    fn claim(&mut self, own: (&'a str, &'a Span), names: Vec<String>, report: &mut Report) {
        let (this, span) = (quoted(own.0), own.1);
        for name in names {
            let finding = match self.taken.insert(name.clone(), Some(own)) {
                None => continue,
                Some(None) => {
                    let message = format!("{this} gives `{name}` in Python, which is taken there");
                    report.error("name-collision", span, message)
                }
                Some(Some((other, place))) => {
                    let message =
                        format!("{} and {this} both give `{name}` in Python", quoted(other));
                    report.error("name-collision", span, message).at(place, "the other one")
                }
            };
            finding.help(self.help);
            return;
        }
    }

    fn declare(&mut self, declared: &'a Declaration, names: Vec<String>, report: &mut Report) {
        check_hint(declared, report);
        self.claim((&declared.name, &declared.span), names, report);
    }
}

pub(super) fn check(registry: &Registry, report: &mut Report) {
    let mut module = Scope::new(Scope::HINT_HELP, GENERATED);
    for named in registry.types.iter() {
        module.declare(&named.declared, vec![of(&named.declared)], report);
        if let Definition::Union(union) = &named.definition {
            module.declare(&named.declared, vec![union_reader(&named.declared)], report);
            for own in union.variants.iter().map(|own| &own.declared) {
                module.declare(own, vec![variant(&named.declared, own)], report);
            }
        }
        check_members(registry, named, report);
    }
    for entry in &registry.entries {
        let names = [of(&entry.declared), key_class(entry)].into_iter().chain(ready_class(entry));
        module.declare(&entry.declared, names.collect(), report);
        let mut params =
            Scope::new("rename one; a parameter's name is not part of the key", [""; 0]);
        for own in entry.pattern.arguments() {
            params.claim((&own.name, &entry.pattern_span), vec![param(&own.name)], report);
        }
    }
    for script in &registry.scripts {
        module.declare(&script.declared, vec![of(&script.declared)], report);
        let mut inputs = Scope::new("rename one; a script's Lua does not see the name", [""; 0]);
        for own in script.parameters() {
            inputs.declare(own, vec![param(&own.name)], report);
        }
    }
    for service in registry.services.iter().filter(|service| service.near_cache.is_some()) {
        module.declare(&service.declared, vec![near_cache(service)], report);
    }
}

fn check_members(registry: &Registry, named: &NamedType, report: &mut Report) {
    let tag = match &named.definition {
        Definition::Enum(declared) => {
            let mut members = Scope::new(Scope::HINT_HELP, [""; 0]);
            return declared
                .variants
                .iter()
                .for_each(|own| members.declare(own, vec![of(own)], report));
        }
        Definition::Union(union) => union.tag.as_deref().map(tag),
        _ => None,
    };
    for record in named.definition.records() {
        // A field would hide the type of its own name from the annotations.
        let types = record.fields.iter().filter_map(|field| field.ty.declared());
        let taken = types.map(|id| of(&registry[id].declared)).chain(tag.clone());
        let mut fields = Scope::new(Scope::HINT_HELP, taken.chain(MEMBERS.map(Into::into)));
        for own in record.fields.iter().map(|field| &field.declared) {
            fields.declare(own, vec![of(own)], report);
        }
    }
}

fn check_hint(declared: &Declaration, report: &mut Report) {
    if let (Some(given), None) = (declared.hint(HINT), hinted(declared)) {
        let message = format!("{} cannot be a public name in Python", quoted(&given.text));
        let help = format!("for example `{}`", derive(&given.text, declared.item));
        report.error("invalid-value", &given.span, message).help(help);
    }
}
