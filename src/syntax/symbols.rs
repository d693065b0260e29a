//! Finds each name that a registry declares or refers to, by walking its YAML beside the table of
//! fields. It judges nothing, so it works whatever the faults.

use std::ptr;

use super::fields::{Expects, MappingSpec, Namespace, table};
use super::files::Documents;
use super::read::Fields;
use super::yaml::{Node, Pair};
use crate::diagnostic::Span;

/// One place where a name is written.
pub(crate) struct Symbol {
    /// `None` for what nothing refers to, such as a field or a group.
    pub namespace: Option<Namespace>,
    /// Of the name alone, without any quotes.
    pub span: Span,
    /// Where it is declared, if the name means that only within one declaration.
    pub local: Option<Span>,
    /// Set where it is declared.
    pub declared: Option<Declared>,
}

pub(crate) struct Declared {
    pub spec: &'static MappingSpec,
    /// The name with all that it says.
    pub whole: Span,
}

impl Symbol {
    pub fn name(&self) -> &str {
        self.span.text()
    }

    pub fn means_the_same(&self, other: &Self) -> bool {
        (self.namespace, self.name(), &self.local) == (other.namespace, other.name(), &other.local)
    }
}

impl Declared {
    /// Whether its name is part of what Redis holds.
    pub fn is_stored(&self) -> bool {
        let stored =
            [&table::FIELD, &table::VARIANT, &table::ENUM_VALUE, &table::GROUP, &table::SCOPE];
        stored.into_iter().any(|spec| ptr::eq(spec, self.spec))
    }
}

fn namespace_of(spec: &MappingSpec) -> Option<Namespace> {
    let declaring = [
        (&table::NAMED_TYPE, Namespace::Type),
        (&table::ENTRY, Namespace::Entry),
        (&table::SCOPE, Namespace::Entry),
        (&table::PARAMETER, Namespace::Parameter),
        (&table::SCRIPT, Namespace::Script),
        (&table::SERVICE, Namespace::Service),
    ];
    declaring.into_iter().find(|&(own, _)| ptr::eq(own, spec)).map(|(_, namespace)| namespace)
}

/// In the order of the text. What an alias repeats is listed for each use.
pub(crate) fn all(documents: &Documents) -> Vec<Symbol> {
    let mut walk = Walk { symbols: Vec::new(), params: None };
    for node in documents.root.iter().chain(&documents.included) {
        walk.value(node, Expects::Mapping(&table::REGISTRY));
    }
    walk.symbols
}

/// The name of the field `entries` in the registry's own file, and that of its first entry.
pub(crate) fn entries_field(documents: &Documents) -> Option<(&Span, Option<&Span>)> {
    let pairs = documents.root.as_ref()?.pairs().pairs;
    let entries = pairs.iter().find(|pair| &*pair.name == "entries")?;
    Some((&entries.span, entries.value.pairs().pairs.first().map(|first| &first.span)))
}

struct Walk<'a> {
    symbols: Vec<Symbol>,
    /// Within an entry, its own parameters.
    params: Option<Fields<'a>>,
}

impl<'a> Walk<'a> {
    fn value(&mut self, node: &'a Node, expects: Expects) {
        match expects {
            Expects::Mapping(spec) if node.is_mapping() => {
                for pair in node.pairs().pairs {
                    if let Some(field) = spec.field(&pair.name) {
                        self.value(&pair.value, field.expects);
                    }
                }
            }
            Expects::Mapping(&MappingSpec { shorthand: Some(shorthand), .. }) => {
                self.value(node, shorthand)
            }
            // A variant's `fields` can be the name of a record.
            Expects::Named(spec) if ptr::eq(spec, &table::FIELD) && !node.is_mapping() => {
                self.value(node, Expects::Type)
            }
            Expects::Listed(spec) if !node.is_mapping() => {
                for item in node.items() {
                    self.declare(&item.span, item.scalar().unwrap_or_default(), &item.span, spec);
                }
            }
            Expects::Named(spec) | Expects::Listed(spec) => {
                node.pairs().pairs.iter().for_each(|pair| self.declaration(pair, spec))
            }
            Expects::Type => self.refer_to_leaf(node, Namespace::Type),
            Expects::NamedEntries => {
                for pair in node.pairs().pairs {
                    self.refer_to_leaf(&pair.value, Namespace::Entry);
                }
            }
            Expects::Name(namespace) | Expects::Names(namespace) => {
                for item in node.items() {
                    self.refer(
                        item.scalar().and_then(|name| item.span.rfind(name.trim())),
                        namespace,
                    );
                }
            }
            Expects::Pattern if node.scalar().is_some() => {
                for span in placeholders(&node.span) {
                    self.refer(Some(span), Namespace::Parameter);
                }
            }
            _ => {}
        }
    }

    fn declaration(&mut self, pair: &'a Pair, spec: &'static MappingSpec) {
        self.declare(&pair.span, &pair.name, &pair.value.span, spec);
        let outer = self.params;
        if ptr::eq(spec, &table::ENTRY) {
            self.params = Some(pair.value.pairs().get("params").map_or(Fields::NONE, Node::pairs));
        }
        self.value(&pair.value, Expects::Mapping(spec));
        self.params = outer;
    }

    fn declare(&mut self, written: &Span, name: &str, value: &Span, spec: &'static MappingSpec) {
        let Some(span) = written.rfind(name) else { return };
        let namespace = namespace_of(spec);
        let is_local = namespace.is_none() || self.params.is_some();
        // The value of an alias stands earlier in the file.
        let end = (value.range().start + value.text().trim_end().len()).max(written.range().end);
        let whole = span.source.span(written.range().start..end);
        self.symbols.push(Symbol {
            namespace,
            local: is_local.then(|| written.clone()),
            span,
            declared: Some(Declared { spec, whole }),
        });
    }

    /// Refers to the `T` of `list<T>?`.
    fn refer_to_leaf(&mut self, node: &Node, namespace: Namespace) {
        let inner = node.scalar().and_then(|text| text.rsplit('<').next()).unwrap_or_default();
        self.refer(node.span.rfind(inner.trim_matches([' ', '?', '>'])), namespace);
    }

    fn refer(&mut self, span: Option<Span>, namespace: Namespace) {
        let Some(span) = span else { return };
        let own = self.params.filter(|_| namespace == Namespace::Parameter).unwrap_or(Fields::NONE);
        let local =
            own.pairs.iter().find(|pair| *pair.name == *span.text()).map(|pair| pair.span.clone());
        self.symbols.push(Symbol { namespace: Some(namespace), span, local, declared: None });
    }
}

/// The name in each `{name}` of a pattern.
fn placeholders(pattern: &Span) -> Vec<Span> {
    let (text, start) = (pattern.text(), pattern.range().start);
    let (mut spans, mut at) = (Vec::new(), 0);
    while let Some(open) = text[at..].find('{') {
        at += open + 1;
        if text[at..].starts_with('{') {
            at += 1;
        } else if let Some(len @ 1..) = text[at..].find('}') {
            spans.push(pattern.source.span(start + at..start + at + len));
            at += len;
        } else if !text[at..].starts_with('}') {
            break;
        }
    }
    spans
}
