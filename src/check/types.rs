//! Checks that every type has values, and a form on the wire wherever it is used.

use keyplan_runtime::v3::codec::{Len, MAX_DEPTH, NoneAs};

use crate::diagnostic::{Report, Span};
use crate::graph;
use crate::model::{Definition, Entry, NamedType, Registry, Structure, Type, Union, Value, Wire};
use crate::text::{list, quoted};

pub(super) fn check(registry: &Registry, report: &mut Report) {
    check_recursion(registry, report);
    let forms = Forms::new(registry);
    for named in registry.types.iter() {
        if let Definition::Newtype(Type::List(item, _)) = &named.definition {
            forms.check_json(item, &named.declared.span, report);
        }
        for field in named.definition.fields() {
            forms.check_plain(field.ty.required(), field.as_json, &field.declared.span, report);
        }
    }
    for arg in registry.scripts.iter().flat_map(|script| &script.args) {
        let ty = arg.spread().unwrap_or(&arg.ty).required();
        forms.check_plain(ty, arg.as_json, &arg.declared.span, report);
    }
    for entry in &registry.entries {
        let first = report.findings.len();
        forms.check_entry(entry, report);
        report.blame_since(first, entry.name());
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
    let held =
        |named: &NamedType| named.definition.parts().filter_map(|ty| must_hold(ty).0).collect();
    let successors: Vec<Vec<usize>> = registry.types.iter().map(held).collect();
    let cycles = graph::cycles(&successors);
    for cycle in &cycles {
        let names = list(cycle.iter().map(|&id| &registry.types.0[id].declared.name), "and");
        let verb = if cycle.len() == 1 {
            "must always hold itself"
        } else {
            "must always hold each other"
        };
        report
            .error("recursive-type", &registry.types.0[cycle[0]].declared.span, format!("{names} {verb}"))
            .help("a type can hold itself only through `?`, or through a `list` or `map` that may be empty");
    }
    let mut depths = vec![0; successors.len()];
    for id in graph::finishing_order(&successors).into_iter().filter(|_| cycles.is_empty()) {
        let definition = &registry.types.0[id].definition;
        let inner = definition
            .parts()
            .map(must_hold)
            .map(|(held, brackets)| brackets + held.map_or(0, |id| depths[id]));
        depths[id] = inner.max().unwrap_or(0) + usize::from(!definition.records().is_empty());
        if depths[id] > MAX_DEPTH {
            let message =
                format!("the required fields of this type nest more than {MAX_DEPTH} deep");
            report
                .error("limit", &registry.types.0[id].declared.span, message)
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
                || named.definition.parts().any(|ty| registry.types.is_binary(ty.leaf()))
        });
        let mut binary: Vec<_> = binary.collect();
        // A newtype is a thin wrapper, so it takes on what it holds, however deep the chain.
        let wrapped = |named: &NamedType| match &named.definition {
            Definition::Newtype(inner) => inner.declared().iter().map(|id| id.0).collect(),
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
        if is_bytes || ty.declared().is_some_and(|id| self.binary[id.0]) {
            let what = if is_bytes {
                "`bytes`".into()
            } else {
                format!("{}, which holds bytes,", quoted(&self.registry.types.type_name(ty.leaf())))
            };
            report
                .error("invalid-type", span, format!("{what} cannot be inside JSON"))
                .help("bytes can be a whole value, a member, or a field of a hash or a stream entry; elsewhere use a `string`");
        }
    }

    /// Checks a type that is one Redis string.
    fn check_plain(&self, ty: &Type, as_json: bool, span: &Span, report: &mut Report) {
        if as_json || !self.registry.types.is_binary(ty) {
            self.check_json(ty, span, report);
        }
    }

    fn check_entry(&self, entry: &Entry, report: &mut Report) {
        let registry = self.registry;
        let Some(&Value { ref ty, ref span, ref wire, as_json, .. }) = entry.value() else {
            return;
        };
        let is_hash = entry.structure() == Some(Structure::Hash);
        let (message, help) = match (registry.types.resolve(ty), registry.types.definition(ty)) {
            _ if matches!(wire, Wire::String | Wire::Single) => {
                return self.check_plain(ty, as_json, span, report);
            }
            (Type::Map(item, _), _) if matches!(**item, Type::Optional(_)) && !as_json => (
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
            (Type::Map(item, _), _) => return self.check_plain(item, as_json, span, report),
            (_, Some(Definition::Union(Union { tag: None, .. }))) => (
                "a union with `tagging: external` has no fields of its own to put in a hash",
                "give the union a `tag`, or remove `structure`",
            ),
            (_, Some(Definition::Record(_) | Definition::Union(_))) if as_json => (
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
