//! Turns the registry's names into TypeScript's, and checks that they stay distinct there.

use foldhash::HashMap;
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::diagnostic::{Report, Span};
use crate::model::{Declaration, Entry, Item, Param, Registry, Script, Service};
use crate::targets::spelling;
use crate::text::quoted;

const HINT: &str = "typescript_name";

/// What a module must not declare: reserved words, and the language's own globals.
const RESERVED: &str = "\
    any arguments as await bigint boolean break case catch class const continue debugger decodeURI \
    decodeURIComponent default delete do else encodeURI encodeURIComponent enum escape eval export \
    exports extends false finally for function globalThis if implements import in instanceof \
    interface isFinite isNaN let never new null number object package parseFloat parseInt private \
    protected public require return static string super switch symbol then this throw true try \
    typeof undefined unescape unknown var void while with yield constructor hasOwnProperty \
    isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf \
    AggregateError Array ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array Boolean DataView \
    Date Error EvalError FinalizationRegistry Float16Array Float32Array Float64Array Function \
    Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN Number Object Promise \
    Proxy RangeError ReferenceError Reflect RegExp Set SharedArrayBuffer String Symbol SyntaxError \
    Temporal TypeError URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap \
    WeakRef WeakSet";

fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|word| word == name)
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c| c == '_' || is_xid_start(c)) && name.chars().all(is_xid_continue)
}

fn is_usable(name: &str) -> bool {
    is_identifier(name) && !is_reserved(name)
}

/// What the module would call an `item` of this `name`, with no hint.
pub(super) fn derive(name: &str, item: Item) -> String {
    let derived = match item {
        // These keep their names on the wire.
        Item::Field | Item::Variant | Item::Group | Item::Service => return name.to_owned(),
        Item::Type => spelling::identifier(name, str::to_upper_camel_case),
        _ => spelling::identifier(name, str::to_lower_camel_case),
    };
    if is_reserved(&derived) { derived + "_" } else { derived }
}

pub(super) fn of(declared: &Declaration) -> String {
    let given = declared.hint(HINT).map(|hint| hint.text.trim()).filter(|name| is_usable(name));
    given.map_or_else(|| derive(&declared.name, declared.item), str::to_owned)
}

/// The property that holds a parameter.
pub(super) fn param(param: &Param) -> String {
    property(&param.name)
}

/// The property that holds a parameter of a pattern or of a script.
pub(super) fn property(name: &str) -> String {
    spelling::identifier(name, str::to_lower_camel_case)
}

/// The type of an entry's keys or channels.
pub(super) fn key_type(entry: &Entry) -> String {
    let function = of(&entry.declared);
    let mut letters = function.trim_end_matches('_').chars();
    let initial: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    initial + letters.as_str() + if entry.is_channel() { "Channel" } else { "Key" }
}

/// The constant that declares a service's near cache.
pub(super) fn near_cache(service: &Service) -> String {
    let given = service.declared.hint(HINT).map(|hint| hint.text.trim()).filter(|it| is_usable(it));
    given.map_or_else(|| property(service.name()), str::to_owned) + "Cache"
}

pub(super) fn check(registry: &Registry, report: &mut Report) {
    let types = registry.types.iter().map(|named| (&named.declared, vec![of(&named.declared)]));
    let entries =
        registry.entries.iter().map(|it| (&it.declared, vec![of(&it.declared), key_type(it)]));
    let scripts = registry.scripts.iter().map(|it| (&it.declared, vec![of(&it.declared)]));
    let caches = registry.services.iter().filter(|service| service.near_cache.is_some());
    let caches = caches.map(|service| (&service.declared, vec![near_cache(service)]));
    let has_prefix = !registry.prefix.params.is_empty();
    let mut claims = HashMap::<String, &Declaration>::default();
    for (declared, names) in types.chain(entries).chain(scripts).chain(caches) {
        check_hint(declared, report);
        for name in names {
            let own = quoted(&declared.name);
            let finding = if ["AnyKey", "AnyChannel"].contains(&&*name)
                || has_prefix && name == "Prefix"
            {
                let message =
                    format!("{own} gives `{name}` in TypeScript, which keyplan generates itself");
                report.error("name-collision", &declared.span, message)
            } else if let Some(earlier) = claims.insert(name.clone(), declared) {
                let other = quoted(&earlier.name);
                let message = format!("{other} and {own} both give `{name}` in TypeScript");
                report
                    .error("name-collision", &declared.span, message)
                    .at(&earlier.span, "the other one")
            } else {
                continue;
            };
            finding.help("give it a `typescript_name`; the name in Redis stays as it is");
            break;
        }
    }
    for entry in &registry.entries {
        check_params(&entry.pattern.params, &entry.pattern_span, report);
    }
    for script in &registry.scripts {
        check_inputs(script, report);
    }
}

fn check_hint(declared: &Declaration, report: &mut Report) {
    if let Some(given) = declared.hint(HINT).filter(|given| !is_usable(given.text.trim())) {
        let message = format!(
            "expected a name that a TypeScript module can declare, found {}",
            quoted(&given.text)
        );
        let help = format!("for example `{}`", derive(&given.text, declared.item));
        report.error("invalid-value", &given.span, message).help(help);
    }
}

fn check_params(params: &[Param], span: &Span, report: &mut Report) {
    let mut claims = HashMap::default();
    for own in params {
        let name = param(own);
        if let Some(earlier) =
            claims.insert(name.clone(), &own.name).filter(|&other| *other != own.name)
        {
            let message = format!(
                "`{{{earlier}}}` and `{{{}}}` both become `{name}` in TypeScript",
                own.name
            );
            report
                .error("name-collision", span, message)
                .help("rename one; a parameter's name is not part of the key");
        }
    }
}

fn check_inputs(script: &Script, report: &mut Report) {
    let mut claims = HashMap::default();
    for own in script.parameters() {
        let name = property(&own.name);
        if let Some(earlier) = claims.insert(name.clone(), own) {
            let (other, this) = (quoted(&earlier.name), quoted(&own.name));
            let message = format!("{other} and {this} both become `{name}` in TypeScript");
            report
                .error("name-collision", &own.span, message)
                .at(&earlier.span, "the other one")
                .help("rename one; a script's Lua does not see the name");
        }
    }
}

/// The code that builds one of the entry's keys.
pub(super) fn constructor_call(entry: &Entry) -> String {
    let parts: Vec<_> = entry.pattern.arguments().map(param).collect();
    let parts =
        if parts.is_empty() { String::new() } else { format!("{{ {} }}", parts.join(", ")) };
    format!("{}({parts})", of(&entry.declared))
}
