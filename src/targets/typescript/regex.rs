//! Prints a `pattern` as the tree that it was parsed to, so that TypeScript gives it the same meaning.

use keyplan_runtime::v3::Regex;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::literal::{array, string};

pub(super) fn regex(regex: &Regex) -> String {
    let hir = regex.hir().unwrap_or_else(|_| Hir::fail());
    format!("$.regex({}, {})", string(regex.as_str()), syntax(&hir))
}

fn syntax(hir: &Hir) -> String {
    let node = |kind: &str, rest: String| format!("[\"{kind}\", {rest}]");
    match hir.kind() {
        HirKind::Empty => node("all", "[]".into()),
        HirKind::Literal(bytes) => node("literal", string(&String::from_utf8_lossy(&bytes.0))),
        HirKind::Class(class) => node("class", array(bounds(class).iter().map(u32::to_string))),
        // `check` allows no other assertions.
        HirKind::Look(Look::Start) => "[\"start\"]".into(),
        HirKind::Look(_) => "[\"end\"]".into(),
        HirKind::Repetition(repeat) => {
            let max = repeat.max.map(|max| format!(", {max}")).unwrap_or_default();
            node("repeat", format!("{}, {}{max}", syntax(&repeat.sub), repeat.min))
        }
        HirKind::Capture(group) => syntax(&group.sub),
        HirKind::Concat(parts) => node("all", array(parts.iter().map(syntax))),
        HirKind::Alternation(parts) => node("any", array(parts.iter().map(syntax))),
    }
}

fn bounds(class: &Class) -> Vec<u32> {
    match class {
        Class::Unicode(class) => {
            class.iter().flat_map(|r| [r.start(), r.end()]).map(u32::from).collect()
        }
        Class::Bytes(class) => {
            class.iter().flat_map(|r| [r.start(), r.end()]).map(u32::from).collect()
        }
    }
}
