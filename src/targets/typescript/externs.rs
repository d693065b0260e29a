//! The Standard Schemas that `extern` types name, as in `typescript: "./schemas.js#Voice"`.

use super::literal::string;
use super::names;
use crate::diagnostic::Report;
use crate::model::{Declaration, Definition, Registry};
use crate::text::quoted;

const HINT: &str = "typescript";

/// A schema that the generated module imports.
pub(super) struct Import<'a> {
    module: &'a str,
    pub export: &'a str,
    /// Its name in the generated module. No name of the registry has a `$`.
    pub local: String,
}

impl<'a> Import<'a> {
    pub fn of(declared: &'a Declaration) -> Option<Self> {
        // A module's name may begin with `#` too.
        let (module, export) = declared.hint(HINT)?.text.trim().rsplit_once('#')?;
        let is_valid = !module.is_empty() && names::is_identifier(&export.replace('$', "_"));
        is_valid.then(|| Self { module, export, local: names::of(declared) + "$Schema" })
    }

    pub fn statement(&self) -> String {
        format!("import {{ {} as {} }} from {};", self.export, self.local, string(self.module))
    }
}

pub(super) fn check(registry: &Registry, report: &mut Report) {
    for named in registry.types.iter() {
        let Some(given) = named.declared.hint(HINT) else { continue };
        if matches!(named.definition, Definition::Extern { codec: Some(_), .. }) {
            let message = "a schema checks JSON, but a type with a `codec` is bytes in TypeScript";
            report.error("invalid-value", &given.span, message).help("remove `typescript`");
        } else if Import::of(&named.declared).is_none() {
            let message =
                format!("expected a module, `#` and an export, found {}", quoted(&given.text));
            report
                .error("invalid-value", &given.span, message)
                .help("for example `./schemas.js#Voice`, as the generated module would import it");
        }
    }
}
