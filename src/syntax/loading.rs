//! Reads how a cache is loaded: `stale`, `single_flight` and `source_lag`.

use keyplan_runtime::{SingleFlight, Stale, Ttl, TtlFrom};

use super::fields::table::{SINGLE_FLIGHTS, STALE};
use super::read::Fields;
use super::yaml::Pair;
use crate::diagnostic::Report;
use crate::model::{Expiry, Loading};

pub(super) fn read(
    fields: Fields<'_>,
    expiry: Expiry,
    is_partial: bool,
    report: &mut Report,
) -> Loading {
    if is_partial {
        let names = ["stale", "single_flight", "source_lag"];
        for pair in names.into_iter().filter_map(|name| fields.pair(name)) {
            let message =
                format!("a `partial` cache has no `get_or_load`, which `{}` is about", pair.name);
            report.error("wrong-role", &pair.span, message).help("remove one of the two");
        }
        return Loading::DEFAULT;
    }
    Loading {
        stale: fields
            .pair("stale")
            .and_then(|pair| stale(pair, expiry, report))
            .unwrap_or(Stale::NEVER),
        single_flight: fields
            .get("single_flight")
            .and_then(|node| node.word(&SINGLE_FLIGHTS, report))
            .unwrap_or(SingleFlight::Process),
        source_lag: fields.get("source_lag").and_then(|node| node.duration(report)),
    }
}

fn stale(pair: &Pair, expiry: Expiry, report: &mut Report) -> Option<Stale> {
    if expiry.ttl == Ttl::None {
        report
            .error("invalid-ttl", &pair.span, "this cache has no TTL, so no value becomes stale")
            .help("give it a `ttl`, or remove `stale`");
    } else if expiry.from != TtlFrom::Write {
        report
            .error("invalid-ttl", &pair.span, "`stale` needs a TTL that starts at each write")
            .help("a value's age is read from its TTL, which a refresh must restart; remove `ttl_from`");
    }
    if pair.value.pairs().pairs.is_empty() {
        pair.value
            .expected("`while_loading`, `if_error` or both", report)
            .help("write it like `stale: { while_loading: 1m, if_error: 1d }`");
        return None;
    }
    let fields = pair.value.fields(&STALE, report)?;
    let [while_loading, if_error] = ["while_loading", "if_error"]
        .map(|name| fields.get(name).and_then(|node| node.duration(report)).unwrap_or_default());
    Some(Stale { while_loading, if_error })
}
