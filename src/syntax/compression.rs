//! Reads an entry's `compression`.

use keyplan_runtime::Compression;

use super::fields::table::{COMPRESSION, COMPRESSORS};
use super::yaml::{Node, Pair};
use crate::diagnostic::Report;
use crate::model::{Shape, Type, Types, Value};

const OVER: usize = 1024;

pub(super) fn read(
    pair: &Pair,
    shape: Shape,
    value: &Value,
    types: &Types,
    report: &mut Report,
) -> Option<Compression> {
    let compression = settings(&pair.value, report)?;
    let ty = value.ty.required();
    let help = if shape != Shape::String {
        "Redis works on the parts of a hash, a set, a zset or a list; only a string key is compressed"
    } else if types.is_binary(ty) {
        if value.as_json {
            return Some(compression);
        }
        "plain bytes can look like a compressed frame, so a read could not tell the two apart"
    } else if types.has_plain_form(ty) && !matches!(types.resolve(ty), Type::Text(_)) {
        "its values are a few bytes long; only JSON and text are compressed"
    } else {
        return Some(compression);
    };
    report.error("invalid-compression", &pair.span, "this entry cannot be compressed").help(help);
    None
}

fn settings(node: &Node, report: &mut Report) -> Option<Compression> {
    if !node.is_mapping() {
        return Some(Compression { with: node.word(&COMPRESSORS, report)?, over: OVER });
    }
    let fields = node.fields(&COMPRESSION, report)?;
    let over = fields.get("over").and_then(|node| node.size(report));
    let with = fields.require("with", (&node.span, "this `compression`"), "zstd", report)?;
    Some(Compression {
        with: with.word(&COMPRESSORS, report)?,
        over: over.map_or(OVER, |size| size.min(u32::MAX.into()) as usize),
    })
}
