//! Reads the bounds and the `pattern` that narrow a type.

use std::fmt::Display;

use keyplan_runtime::v3::{RegexError, codec};

use super::read::Fields;
use super::yaml::Node;
use crate::diagnostic::{Level, Report};
use crate::model::{Type, intern};
use crate::proof;
use crate::text::quoted;

pub(super) const CONSTRAINTS: [&str; 5] = ["min", "max", "min_len", "max_len", "pattern"];

/// `narrowed` under the constraints among `fields`. `spelled` is where its type is named.
pub(super) fn tighten(
    mut narrowed: Type,
    fields: Fields<'_>,
    spelled: &Node,
    report: &mut Report,
) -> Option<Type> {
    let first = report.findings.len();
    let is_sound =
        |report: &Report| report.findings[first..].iter().all(|f| f.level != Level::Error);
    for name in CONSTRAINTS {
        let Some(pair) = fields.pair(name) else { continue };
        if !apply(&mut narrowed, name, &pair.value, report) {
            let ty = quoted(spelled.scalar().unwrap_or_default());
            report.error("invalid-constraint", &pair.span, format!("`{name}` does not apply to {ty}")).help(
                    "`min` and `max` bound numbers; `min_len` and `max_len` bound text, bytes, lists and maps; `pattern` narrows text",
                );
        }
    }
    if is_sound(report) && is_empty(&narrowed) {
        report
            .error("invalid-constraint", &spelled.span, "no value fits this type's constraints")
            .help("check the bounds against each other, the pattern and the type that they narrow");
    }
    (is_sound(report)).then_some(narrowed)
}

/// Tightens `ty` by one constraint. Returns whether that constraint applies to it at all.
fn apply(ty: &mut Type, name: &str, node: &Node, report: &mut Report) -> bool {
    match (name, ty) {
        ("min" | "max", Type::Int(int, range)) => {
            match node.integer().filter(|&bound| int.range.accepts(bound)) {
                Some(bound) => {
                    set_bound([&mut range.min, &mut range.max], bound, name, node, report)
                }
                None => _ = node.expected(&int.range.to_string(), report),
            }
        }
        ("min" | "max", Type::Float(range)) => match node.float() {
            Some(bound) => set_bound([&mut range.min, &mut range.max], bound, name, node, report),
            None => _ = node.expected("a finite number", report),
        },
        (
            "min_len" | "max_len",
            Type::Text(codec::Text { len, .. })
            | Type::Bytes(len)
            | Type::List(_, len)
            | Type::Map(_, len),
        ) => {
            if let Some(count) = node.count(0, report) {
                let bound = u32::try_from(count).unwrap_or_else(|_| {
                    let message = format!("`{name}` counts only up to {}", u32::MAX);
                    report.no_effect(&node.span, message).help("lower it, or remove it");
                    u32::MAX
                });
                set_bound([&mut len.min, &mut len.max], bound as usize, name, node, report);
            }
        }
        ("pattern", Type::Text(text)) => {
            if let Some(source) = node.exact_text(report) {
                text.patterns =
                    intern::patterns(text.patterns.iter().map(|p| p.as_str()).chain([source]));
                check_pattern(text, node, report);
            }
        }
        _ => return false,
    }
    true
}

/// Moves the end of a range that `name` is for, unless that would widen the range.
fn set_bound<T: PartialOrd + Display>(
    [min, max]: [&mut T; 2],
    bound: T,
    name: &str,
    node: &Node,
    report: &mut Report,
) {
    let (own, narrows) = if name.starts_with("min") {
        let narrows = bound >= *min;
        (min, narrows)
    } else {
        let narrows = bound <= *max;
        (max, narrows)
    };
    if narrows {
        *own = bound;
    } else {
        let message = format!("`{name}` stays {own}, as in the type that this one narrows");
        report.no_effect(&node.span, message).help("remove it, or widen that type");
    }
}

fn check_pattern(text: &codec::Text, node: &Node, report: &mut Report) {
    let compiled = text.patterns.iter().try_for_each(|pattern| pattern.compile());
    match compiled.and_then(|()| proof::check_text(text)) {
        Ok(()) => return,
        Err(RegexError::Syntax(reason)) => report
            .error("invalid-constraint", &node.span, format!("this is not a regular expression: {reason}"))
            .help("the syntax is that of the `regex` crate"),
        Err(RegexError::Boundary) => report
            .error("invalid-constraint", &node.span, "a `pattern` cannot have a word or line boundary")
            .help("remove `\\b` or `(?m)`; a pattern always matches the whole text"),
        Err(RegexError::TooComplex) => report
            .error("limit", &node.span, "this `pattern` is too complex to analyse")
            .help("use `+` or `*` in place of large repeat counts, and bound the length with `max_len`"),
    };
}

fn is_empty(ty: &Type) -> bool {
    match ty {
        Type::Int(_, range) => range.min > range.max,
        Type::Float(range) => range.min > range.max,
        Type::Bytes(len) | Type::List(_, len) | Type::Map(_, len) => len.min > len.max,
        Type::Text(text) => text.len.min > text.len.max || proof::is_empty(text),
        _ => false,
    }
}
