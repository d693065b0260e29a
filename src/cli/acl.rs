//! `keyplan acl`.

use super::args::PrefixParams;
use super::output::Outcome;
use super::prefix::prefix_values;
use crate::text::quoted;
use crate::tools::acl::{self, Acl};
use crate::{Error, Registry, Report};

pub(super) fn run(
    registry: &Registry,
    name: &str,
    only_rules: bool,
    params: &PrefixParams,
) -> Result<Outcome, Error> {
    let service = registry.service(name)?;
    let mut faults = Report::default();
    acl::check_name(service, &mut faults);
    acl::check_listing(registry, service, &mut faults);
    if faults.has_errors() {
        return Err(Error::Findings(faults));
    }
    let prefix = prefix_values(registry, params)?.into_iter().zip(&registry.prefix.params).map(
        |(value, param)| {
            // A wildcard here would open every other environment's keys to the service.
            value.ok_or_else(|| {
                Error::failed(
                    format!("the registry's prefix needs a value for {}", quoted(&param.name)),
                    format!("pass `--param {}=VALUE`", param.name),
                )
            })
        },
    );
    let acl = Acl { registry, service, prefix: &prefix.collect::<Result<Vec<_>, _>>()? };
    let (command, rules) = (acl.command(), acl.rules());
    let text = format!("{}\n", if only_rules { &rules } else { &command });
    Ok(Outcome::from(acl.warnings()).text(text).field("command", command).field("rules", rules))
}
