//! `--param`, for `acl` and `audit`.

use super::args::PrefixParams;
use crate::text::{list, quoted};
use crate::{Error, Registry};

/// The value that `--param` gives each parameter of the registry's prefix.
pub(super) fn prefix_values(
    registry: &Registry,
    params: &PrefixParams,
) -> Result<Vec<Option<String>>, Error> {
    let declared = &registry.prefix.params;
    let mut values = vec![None; declared.len()];
    for given in &params.params {
        let (name, value) = given
            .split_once('=')
            .ok_or_else(|| Error::failed("a `--param` has no `=`", "write `--param NAME=VALUE`"))?;
        let index = declared.iter().position(|param| param.name == name).ok_or_else(|| {
            let known = if declared.is_empty() {
                "none".into()
            } else {
                list(registry.prefix.arguments().map(|param| &param.name), "and")
            };
            Error::failed(
                format!("the registry's prefix has no parameter {}", quoted(name)),
                format!("it has {known}"),
            )
        })?;
        if !declared[index].rule.accepts(value) {
            return Err(Error::failed(
                format!("the value of {} does not fit", quoted(name)),
                format!("it must be {}", declared[index].rule),
            ));
        }
        let places = declared.iter().zip(&mut values).filter(|(param, _)| param.name == name);
        places.for_each(|(_, place)| *place = Some(value.to_owned()));
    }
    Ok(values)
}
