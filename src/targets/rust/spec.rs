//! The `Spec` constants, which tell the runtime what the registry declares.

use std::fmt::Display;

use keyplan_runtime::{Rate, Retain, SingleFlight, Spec, Stale, Ttl, TtlFrom};

use super::literals::{duration, number, string, strings};
use super::names::Named;
use super::printer::{Printer, Std};
use crate::model::{Entry, EntryId, Loading, Param, Pattern, Registry};

pub(super) fn of_prefix(printer: &Printer<'_>) -> String {
    let pattern = pattern(printer, &printer.registry.prefix);
    format!(
        "rt::Spec::new(\"prefix\", rt::Role::External, rt::Kind::External)\n.pattern({pattern})"
    )
}

/// Each setting that is not the default has a line.
pub(super) fn of_entry(printer: &Printer<'_>, entry: &Entry) -> String {
    let registry = printer.registry;
    let slice = |items: String| (!items.is_empty()).then(|| format!("&[{items}]"));
    let optional = |span| printer.optional_duration(span);
    let expiry = entry.expiry();
    let ttl = match expiry.ttl {
        Ttl::None => None,
        Ttl::Fixed(ttl) => Some(format!("rt::Ttl::Fixed({})", duration(ttl))),
        Ttl::Caller { max, optional: is_optional, default } => Some(format!(
            "rt::Ttl::Caller {{ max: {}, optional: {is_optional}, default: {} }}",
            optional(max),
            optional(default)
        )),
    };
    let ttl_from = Some(expiry.from).filter(|&from| from != TtlFrom::Write);
    let retain = entry.stream().and_then(|stream| match stream.retain {
        Retain::All => None,
        Retain::Len(len) => Some(format!("rt::Retain::Len({})", number(len))),
        Retain::Age(age) => Some(format!("rt::Retain::Age({})", duration(age))),
    });
    let max_size = entry.value().map(|value| value.max_size);
    let groups = strings(entry.groups().iter().map(|group| group.declared.name.as_str()));
    let Loading { stale, single_flight, source_lag } = entry.loading();
    let stale = (stale != Stale::NEVER).then(|| {
        let [while_loading, if_error] = [stale.while_loading, stale.if_error].map(duration);
        format!("rt::Stale {{ while_loading: {while_loading}, if_error: {if_error} }}")
    });
    let is_fleet = single_flight == SingleFlight::Fleet;
    let compression = entry
        .compression()
        .map(|own| format!("rt::Compressor::{:?}, {}", own.with, number(own.over)));
    let some = |value: String| format!("{}({value})", printer.std.some);
    let if_down = entry.limit().and_then(|limit| limit.if_down);
    let settings = [
        ("after", entry.takes_prefix().then(|| reference("Prefix"))),
        ("pattern", Some(pattern(printer, &entry.own_pattern))),
        ("yields_to", slice(references(registry, &entry.yields_to))),
        ("invalidates", slice(strings(entry.invalidates().iter().map(|&id| registry[id].name())))),
        ("partial", entry.is_partial().then(|| "true".into())),
        ("bounds", registry.bounds(entry).map(bounds)),
        ("ttl", ttl),
        ("ttl_from", ttl_from.map(|from| format!("rt::TtlFrom::{from:?}"))),
        ("jitter", (entry.jitter() > 0).then(|| entry.jitter().to_string())),
        ("ttl_if_none", entry.ttl_if_none().map(Some).map(optional)),
        ("max_size", max_size.filter(|&size| size != Spec::DEFAULT_MAX_SIZE).map(number)),
        ("dedupe", entry.dedupe().map(Some).map(optional)),
        ("caller_dedupe", entry.caller_dedupe().map(Some).map(optional)),
        ("sharded", entry.is_sharded().then(|| "true".into())),
        ("single_server", printer.registry.single_server.then(|| "true".into())),
        ("retain", retain),
        ("lossy", entry.stream().is_some_and(|stream| stream.lossy).then(|| "true".into())),
        ("groups", slice(groups)),
        ("rate", entry.limit().map(|limit| some(rate(printer, limit.rate)))),
        ("if_down", if_down.map(|answer| some(format!("rt::IfDown::{answer:?}")))),
        ("stale", stale),
        ("single_flight", is_fleet.then(|| "rt::SingleFlight::Fleet".into())),
        ("source_lag", source_lag.map(Some).map(optional)),
        ("compression", compression),
        ("scopes", slice(references(registry, entry.scopes()))),
    ];
    let (name, role, kind) = (string(entry.name()), entry.role(), registry.facts(entry).kind);
    let mut spec = format!("rt::Spec::new({name}, rt::Role::{role:?}, rt::Kind::{kind:?})");
    spec.extend(
        settings.into_iter().filter_map(|(name, value)| Some(format!("\n.{name}({})", value?))),
    );
    spec
}

fn rate(printer: &Printer<'_>, rate: Rate) -> String {
    let Rate::Fixed { count, per, burst } = rate else { return "rt::Rate::Caller".into() };
    let Std { some, none, .. } = &printer.std;
    let burst = burst.map_or(none.to_string(), |burst| format!("{some}({})", number(burst)));
    format!(
        "rt::Rate::Fixed {{ count: {}, per: {}, burst: {burst} }}",
        number(count),
        duration(per)
    )
}

fn bounds((min, max): (i64, i64)) -> String {
    let bound = |bound| match bound {
        i64::MIN => "i64::MIN".into(),
        i64::MAX => "i64::MAX".into(),
        _ => number(bound),
    };
    format!("{}, {}", bound(min), bound(max))
}

/// The constants of other entries, as the items of a slice.
fn references(registry: &Registry, ids: &[EntryId]) -> String {
    let each = ids.iter().map(|&id| reference(registry[id].declared.rust()));
    each.collect::<Vec<_>>().join(", ")
}

fn reference(name: impl Display) -> String {
    format!("<{name} as rt::Entry>::SPEC")
}

/// The arguments of `Spec::pattern`. Several parameters get a line each.
fn pattern(printer: &Printer<'_>, Pattern { head, params }: &Pattern) -> String {
    let param = |param: &Param| {
        let (name, then) = (string(&param.name), string(&param.then));
        let sensitive = if param.sensitive { ".sensitive()" } else { "" };
        format!("rt::param({name}, {}, {then}){sensitive}", printer.rule(param))
    };
    let params = match &params[..] {
        [] => String::new(),
        [only] => param(only),
        _ => params.iter().map(|own| format!("\n    {},", param(own))).collect::<String>() + "\n",
    };
    format!("{}, &[{params}]", string(head))
}
