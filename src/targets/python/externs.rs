//! The pydantic models that `extern` types name, as in `python: "app.models:Voice"`.

use super::names;
use crate::diagnostic::Report;
use crate::model::{Declaration, Definition, Registry};
use crate::text::quoted;

const HINT: &str = "python";

/// The statement that gives the model the name of its type, if it has one.
pub(super) fn import(declared: &Declaration) -> Option<String> {
    let (module, class) = declared.hint(HINT)?.text.trim().split_once(':')?;
    let mut words = module.trim_start_matches('.').split('.').chain([class]);
    let statement = format!("from {module} import {class} as {}", names::of(declared));
    words.all(names::is_identifier).then_some(statement)
}

pub(super) fn check(registry: &Registry, report: &mut Report) {
    for named in registry.types.iter() {
        let Some(given) = named.declared.hint(HINT) else { continue };
        if matches!(named.definition, Definition::Extern { codec: Some(_), .. }) {
            let message = "a model checks JSON, but a type with a `codec` is bytes in Python";
            report.error("invalid-value", &given.span, message).help("remove `python`");
        } else if import(&named.declared).is_none() {
            let message =
                format!("expected a module, `:` and a class, found {}", quoted(&given.text));
            report
                .error("invalid-value", &given.span, message)
                .help("for example `app.models:Voice`, as the generated module would import it");
        }
    }
}
