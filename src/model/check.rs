//! The checks that emitters rely on: names are distinct, and every value has a form on the wire.

use foldhash::HashMap;
use keyplan_runtime::codec::{Len, MAX_DEPTH, NoneAs};

use super::{Declaration, Definition, Entry, Registry, Structure, Type, graph};
use crate::diagnostic::{Report, Span};
use crate::text::{list, quoted};

pub(crate) fn check(registry: &Registry, report: &mut Report) {
    check_names(registry, report);
    check_recursion(registry, report);
    let forms = Forms::new(registry);
    for named in &registry.types {
        if let Definition::Newtype(Type::List(item, _)) = &named.definition {
            forms.check_json(item, &named.declared.span, report);
        }
        for field in named.definition.fields() {
            forms.check_plain(field.ty.required(), field.as_json, &field.declared.span, report);
        }
    }
    for entry in &registry.entries {
        let first = report.findings.len();
        forms.check_entry(entry, report);
        report.blame_since(first, entry.name());
    }
}

/// A Rust name, with the name in the registry and the place that it comes from.
type Claim<'a> = (String, &'a str, &'a Span);

fn claim(declared: &Declaration) -> Claim<'_> {
    (declared.rust.bare().to_owned(), &declared.name, &declared.span)
}

fn check_names(registry: &Registry, report: &mut Report) {
    let caches = registry.services.iter().filter(|service| service.near_cache.is_some());
    let items = registry.types.iter().map(|named| claim(&named.declared));
    let items = items.chain(registry.entries.iter().map(|entry| claim(&entry.declared)));
    let items: Vec<_> =
        items.chain(caches.map(|s| (s.cache_type(), s.name(), &s.declared.span))).collect();
    for (rust, name, span) in
        items.iter().filter(|item| ["Prefix", "AnyKey", "AnyChannel"].contains(&&*item.0))
    {
        let message =
            format!("{} becomes `{rust}` in Rust, which keyplan generates itself", quoted(name));
        report.error("name-collision", span, message).help("give it a `rust_name`");
    }
    check_distinct(items, report);
    for named in &registry.types {
        match &named.definition {
            Definition::Enum(declared) => {
                check_distinct(declared.variants.iter().map(claim), report)
            }
            Definition::Union(union) => {
                check_distinct(union.variants.iter().map(|v| claim(&v.declared)), report)
            }
            _ => {}
        }
        for record in named.definition.records() {
            check_distinct(record.fields.iter().map(|field| claim(&field.declared)), report);
        }
    }
    let prefix = registry.prefix_span.iter().map(|span| (&registry.prefix.params[..], span));
    for (params, span) in
        registry.entries.iter().map(|e| (registry.own_pattern(e).1, &e.pattern_span)).chain(prefix)
    {
        for (index, param) in params.iter().enumerate() {
            if let Some(earlier) = params[..index].iter().find(|earlier| earlier.rust == param.rust)
            {
                let message = format!(
                    "`{{{}}}` and `{{{}}}` both become `{}` in Rust",
                    earlier.name, param.name, param.rust
                );
                report
                    .error("name-collision", span, message)
                    .help("rename one; a parameter's name is not part of the key");
            }
        }
    }
    for entry in &registry.entries {
        check_distinct(entry.groups.iter().map(|group| claim(&group.declared)), report);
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

/// The declared type that every value of `ty` must hold, and how many brackets lie around it.
fn must_hold(ty: &Type) -> (Option<usize>, usize) {
    match ty {
        Type::Named(id) => (Some(id.0), 0),
        Type::Narrowed(_, inner) => must_hold(inner),
        Type::List(item, len) | Type::Map(item, len) if len.min > 0 => {
            let (held, brackets) = must_hold(item);
            (held, brackets + 1)
        }
        _ => (None, 0),
    }
}

fn check_recursion(registry: &Registry, report: &mut Report) {
    let held = |named: &super::NamedType| {
        named.definition.parts().filter_map(|ty| must_hold(ty).0).collect()
    };
    let successors: Vec<Vec<usize>> = registry.types.iter().map(held).collect();
    let cycles = graph::cycles(&successors);
    for cycle in &cycles {
        let names = list(cycle.iter().map(|&id| &registry.types[id].declared.name), "and");
        let verb = if cycle.len() == 1 {
            "must always hold itself"
        } else {
            "must always hold each other"
        };
        report
            .error("recursive-type", &registry.types[cycle[0]].declared.span, format!("{names} {verb}"))
            .help("a type can hold itself only through `?`, or through a `list` or `map` that may be empty");
    }
    let mut depths = vec![0; successors.len()];
    for id in graph::finishing_order(&successors).into_iter().filter(|_| cycles.is_empty()) {
        let definition = &registry.types[id].definition;
        let inner = definition
            .parts()
            .map(must_hold)
            .map(|(held, brackets)| brackets + held.map_or(0, |id| depths[id]));
        depths[id] = inner.max().unwrap_or(0) + usize::from(!definition.records().is_empty());
        if depths[id] > MAX_DEPTH {
            let message =
                format!("the required fields of this type nest more than {MAX_DEPTH} deep");
            report
                .error("limit", &registry.types[id].declared.span, message)
                .help("JSON that deep is refused");
            return;
        }
    }
}

/// Checks that each type stands only where it has a form.
struct Forms<'a> {
    registry: &'a Registry,
    /// For each declared type, whether it is binary or has a binary part, and so is not JSON.
    binary: Vec<bool>,
}

impl<'a> Forms<'a> {
    fn new(registry: &'a Registry) -> Self {
        // A part that is itself a record is checked where that record is used.
        let binary = registry.types.iter().map(|named| {
            matches!(named.definition, Definition::Extern { codec: Some(_), .. })
                || named.definition.parts().any(|ty| registry.is_binary(ty.leaf()))
        });
        let mut binary: Vec<_> = binary.collect();
        // A newtype is a thin wrapper, so it takes on what it holds, however deep the chain.
        let wrapped = |named: &super::NamedType| match &named.definition {
            Definition::Newtype(inner) => innermost(inner).into_iter().collect(),
            _ => Vec::new(),
        };
        let successors: Vec<Vec<usize>> = registry.types.iter().map(wrapped).collect();
        for id in graph::finishing_order(&successors) {
            binary[id] |= successors[id].iter().any(|&inner| binary[inner]);
        }
        Self { registry, binary }
    }

    fn check_json(&self, ty: &Type, span: &Span, report: &mut Report) {
        let is_bytes = matches!(ty.leaf(), Type::Bytes(_));
        if is_bytes || innermost(ty).is_some_and(|id| self.binary[id]) {
            let what = if is_bytes {
                "`bytes`".into()
            } else {
                format!("{}, which holds bytes,", quoted(&self.registry.type_name(ty.leaf())))
            };
            report
                .error("invalid-type", span, format!("{what} cannot be inside JSON"))
                .help("bytes can be a whole value, a member, or a field of a hash or a stream entry; elsewhere use a `string`");
        }
    }

    /// Checks a type that is one Redis string.
    fn check_plain(&self, ty: &Type, as_json: bool, span: &Span, report: &mut Report) {
        if as_json || !self.registry.is_binary(ty) {
            self.check_json(ty, span, report);
        }
    }

    fn check_entry(&self, entry: &Entry, report: &mut Report) {
        let (registry, span) = (self.registry, &entry.value_span);
        let Some(ty) = &entry.value else { return };
        let is_hash = entry.structure == Some(Structure::Hash);
        let (message, help) = match (registry.resolve(ty), registry.definition(ty)) {
            (_, Some(Definition::Unreadable)) => return,
            _ if !entry.is_flat() || !is_hash && !registry.has_flat_form(ty) => {
                return self.check_plain(ty, entry.as_json, span, report);
            }
            (Type::Map(item, _), _) if matches!(**item, Type::Optional(_)) && !entry.as_json => (
                "the values of a flat map cannot be optional",
                "only absence is `None` there; remove the `?`",
            ),
            (Type::Map(_, len), _)
                if is_hash && (Len { min: 0, ..*len } != Len::ANY || len.min > 1) =>
            {
                (
                    "the size of a hash cannot be bounded, since its fields are written one by one",
                    "remove `min_len` and `max_len`",
                )
            }
            (Type::Map(item, _), _) => return self.check_plain(item, entry.as_json, span, report),
            (_, Some(Definition::Record(_) | Definition::Union(_))) if entry.as_json => (
                "a hash holds each field of a record by itself",
                "put `encoding: json` on the fields that need it",
            ),
            (_, Some(definition @ (Definition::Record(_) | Definition::Union(_)))) => {
                for field in definition.fields().filter(|f| {
                    f.is_optional() && f.default.is_some() && f.none_as != NoneAs::Empty
                }) {
                    report
                        .error(
                            "invalid-default",
                            &field.declared.span,
                            "here `None` would read back as the default",
                        )
                        .at(span, "only absence is `None` in a hash or a stream entry")
                        .help("remove the `?` or the `default`, or add `none_as: empty`");
                }
                return;
            }
            _ => (
                "a hash's `value` is a record, a union or a `map<T>`",
                "change the value, or remove `structure`",
            ),
        };
        report.error("invalid-type", span, message).help(help);
    }
}

fn innermost(ty: &Type) -> Option<usize> {
    match ty.leaf() {
        Type::Named(id) | Type::Narrowed(id, _) => Some(id.0),
        _ => None,
    }
}
