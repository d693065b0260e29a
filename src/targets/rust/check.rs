//! Checks that the registry's names can be Rust's, and stay distinct there.

use foldhash::HashMap;

use super::names::{Case, Named, RustName, near_cache_type};
use super::printer::has_rust_type;
use crate::diagnostic::{Report, Span};
use crate::model::{Declaration, Definition, NamedType, Registry, Spanned, Unknown};
use crate::text::quoted;

pub(super) fn run(registry: &Registry, report: &mut Report) {
    for (declared, entry) in registry.declarations() {
        let first = report.findings.len();
        check_given_name(declared, report);
        entry.inspect(|entry| report.blame_since(first, entry));
    }
    for named in registry.types.iter() {
        if let Definition::Extern { path, codec } = &named.definition {
            codec.iter().chain([path]).for_each(|path| check_path(path, report));
        }
        check_rust_type(registry, named, report);
    }
    check_names(registry, report);
}

fn refuse(given: &Spanned, expected: &str, help: &str, report: &mut Report) {
    let message = format!("expected {expected}, found {}", quoted(&given.text));
    report.error("invalid-value", &given.span, message).help(help);
}

fn check_given_name(declared: &Declaration, report: &mut Report) {
    let case = Case::of(declared.item);
    if let Some(given) =
        declared.hint("rust_name").filter(|given| RustName::given(&given.text, case).is_none())
    {
        let help = format!("for example `{}`", RustName::derive(&given.text, case).bare());
        refuse(given, case.describe(), &help, report);
    }
}

fn check_path(given: &Spanned, report: &mut Report) {
    let path = given.text.as_str();
    // The characters are limited so that the path can stand in generated code as it is.
    let plain =
        path.len() < 500 && path.chars().all(|c| c.is_alphanumeric() || "_:<>, #".contains(c));
    let relative = ["self::", "super::"].iter().any(|start| path.starts_with(start));
    if !plain || relative || !path.contains("::") || syn::parse_str::<syn::TypePath>(path).is_err()
    {
        let help = "begin with `crate::` or a crate's name, as in `crate::models::User`";
        refuse(given, "the full path of a Rust type", help, report);
    }
}

fn check_rust_type(registry: &Registry, named: &NamedType, report: &mut Report) {
    let given = named.declared.hint("rust_type");
    given.inspect(|path| check_path(path, report));
    let Definition::Newtype(inner) = &named.definition else { return };
    let is_enum = matches!(registry.types.definition(inner), Some(Definition::Enum(_)));
    let is_scalar = registry.types.has_plain_form(inner) && !registry.types.is_binary(inner);
    match given {
        Some(path) if !is_scalar => {
            report
                .error("invalid-type", &path.span, "`rust_type` is only for a scalar or an enum")
                .help("use `extern` for a type with its own JSON or bytes");
        }
        None if is_enum && has_rust_type(registry, inner) => {
            report
                .error(
                    "invalid-type",
                    &named.declared.span,
                    "this newtype wraps an enum that has a `rust_type`",
                )
                .help("give it a `rust_type` too, or use the enum itself");
        }
        _ => {}
    }
}

/// A Rust name, with the name in the registry and the place that it comes from.
type Claim<'a> = (String, &'a str, &'a Span);

fn claim(declared: &Declaration) -> Claim<'_> {
    (declared.rust().bare().to_owned(), &declared.name, &declared.span)
}

fn check_names(registry: &Registry, report: &mut Report) {
    let caches = registry.services.iter().filter(|service| service.near_cache.is_some());
    let items = registry.types.iter().map(|named| claim(&named.declared));
    let items = items.chain(registry.entries.iter().map(|entry| claim(&entry.declared)));
    let items = items.chain(registry.scripts.iter().map(|script| claim(&script.declared)));
    let items: Vec<_> =
        items.chain(caches.map(|s| (near_cache_type(s), s.name(), &s.declared.span))).collect();
    for (rust, name, span) in items
        .iter()
        .filter(|item| ["Prefix", "AnyKey", "AnyChannel", "AnyChannelMessage"].contains(&&*item.0))
    {
        let message =
            format!("{} becomes `{rust}` in Rust, which keyplan generates itself", quoted(name));
        report.error("name-collision", span, message).help("give it a `rust_name`");
    }
    check_distinct(items, report);
    for named in registry.types.iter() {
        check_distinct(named.definition.variants().into_iter().map(claim), report);
        for record in named.definition.records() {
            let kept = (record.unknown_fields == Unknown::Keep).then(|| {
                ("unknown_fields".to_owned(), "unknown_fields: keep", &named.declared.span)
            });
            let fields = record.fields.iter().map(|field| claim(&field.declared));
            check_distinct(kept.into_iter().chain(fields), report);
        }
    }
    let prefix = registry.prefix_span.iter().map(|span| (&registry.prefix, span));
    for (pattern, span) in
        registry.entries.iter().map(|e| (&e.own_pattern, &e.pattern_span)).chain(prefix)
    {
        let params: Vec<_> = pattern.arguments().collect();
        let names: Vec<_> = params.iter().map(|param| param.rust()).collect();
        for (index, name) in names.iter().enumerate() {
            if let Some(earlier) = names[..index].iter().position(|earlier| earlier == name) {
                let message = format!(
                    "`{{{}}}` and `{{{}}}` both become `{}` in Rust",
                    params[earlier].name, params[index].name, name
                );
                report
                    .error("name-collision", span, message)
                    .help("rename one; a parameter's name is not part of the key");
            }
        }
    }
    for script in &registry.scripts {
        check_distinct(script.parameters().map(claim), report);
    }
    for entry in &registry.entries {
        check_distinct(entry.groups().iter().map(|group| claim(&group.declared)), report);
    }
}

fn check_distinct<'a>(claims: impl IntoIterator<Item = Claim<'a>>, report: &mut Report) {
    let mut by_rust = HashMap::<String, (&str, &Span)>::default();
    for (rust, name, span) in claims {
        let Some(&(earlier, first)) = by_rust.get(&rust) else {
            by_rust.insert(rust, (name, span));
            continue;
        };
        let message =
            format!("{} and {} both become `{rust}` in Rust", quoted(earlier), quoted(name));
        report
            .error("name-collision", span, message)
            .at(first, "the other one")
            .help("give one of them a `rust_name`; the name in Redis stays as it is");
    }
}
