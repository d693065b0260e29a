//! Keeps the package's `operations.py` in step with the catalogue.

use keyplan_runtime::v3::catalogue::{Operation, Shape, table};
use serde::Serialize;

use super::signature::{self, Signature};
use crate::targets::{MARKER, render};

#[derive(Serialize)]
struct Method {
    class: String,
    bases: String,
    name: &'static str,
    /// What follows `db` in its signature, and what follows its name in the call of the binding.
    params: String,
    arguments: String,
    result: String,
    is_paged: bool,
    is_one_shot: bool,
}

#[derive(Serialize)]
struct Parts {
    class: String,
    name: &'static str,
    fields: Vec<String>,
    /// The flag that says whether the operation was let through.
    truth: Option<&'static str>,
}

fn method(row: &Operation, constant: &str) -> Method {
    let signature = Signature::of(row);
    let variables = signature.variables().join(", ");
    let Signature { positional, keywords, arguments, result } = signature;
    let star = (!keywords.is_empty()).then(|| "*".to_owned());
    Method {
        class: signature::class(constant),
        bases: if variables.is_empty() {
            "BaseKey".into()
        } else {
            format!("BaseKey, Generic[{variables}]")
        },
        name: row.name,
        params: positional
            .iter()
            .chain(&star)
            .chain(&keywords)
            .map(|own| format!(", {own}"))
            .collect(),
        arguments: arguments.iter().map(|own| format!(", {own}")).collect(),
        result,
        is_paged: row.is_paged,
        is_one_shot: !row.is_paged && row.waiting.is_none(),
    }
}

fn parts(row: &Operation) -> Option<Parts> {
    let fields = match row.reply {
        Shape::Metered(fields) => [fields, &[("replayed", Shape::Flag)]].concat(),
        Shape::Struct(fields) => fields.to_vec(),
        _ => return None,
    };
    let named = fields.iter().filter(|(name, _)| !name.is_empty());
    Some(Parts {
        class: signature::result_class(row),
        name: row.name,
        fields: named
            .map(|&(name, shape)| format!("{name}: {}", signature::result(row, shape)))
            .collect(),
        truth: fields
            .iter()
            .map(|field| field.0)
            .find(|name| ["allowed", "accepted"].contains(name)),
    })
}

#[test]
fn the_packages_operations_are_those_of_the_catalogue() {
    #[derive(Serialize)]
    struct File {
        marker: &'static str,
        results: Vec<Parts>,
        methods: Vec<Method>,
    }
    let rows = table::ALL.iter().zip(table::CONSTANTS);
    let rows = || rows.clone().filter(|(row, _)| signature::by_hand(row).is_none());
    let file = File {
        marker: MARKER,
        results: rows().filter_map(|(row, _)| parts(row)).collect(),
        methods: rows().map(|(row, constant)| method(row, constant)).collect(),
    };
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/python/keyplan_runtime/operations.py");
    let expected = snapbox::Data::read_from(path.as_ref(), None).raw();
    snapbox::assert_data_eq!(
        render("python/operations", &file).trim_end().to_owned() + "\n",
        expected
    );
}
