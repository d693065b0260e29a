//! Checks what is not a key: channels, the eviction policy, and tracking.

use std::collections::BTreeSet;

use keyplan_runtime::v3::key::RESERVED;
use keyplan_runtime::{Role, Ttl};

use super::undeclared::undeclared_findings;
use super::{Options, Summary};
use crate::model::{Entry, Registry};
use crate::text::list;
use crate::tools::families::Families;
use crate::tools::families::traits::Traits;
use crate::tools::live::Deployment;
use crate::tools::live::node::{strings, text};
use crate::{Error, Finding, Level, Report};

/// `PUBSUB CHANNELS` has no pages, so it is not sent to a server that has more.
const MAX_CHANNELS: u64 = 100_000;
const TRACKING: [&str; 4] =
    ["tracking_clients", "tracking_total_prefixes", "tracking_total_keys", "tracking_total_items"];
/// The channels of Redis itself, and the heartbeat of a near cache.
const OWN_CHANNELS: [&str; 5] =
    ["__redis__:", "__sentinel__:", "__keyspace@", "__keyevent@", RESERVED];

pub(super) fn run(
    registry: &Registry,
    deployment: &mut Deployment,
    options: &Options,
    summary: &mut Summary,
    report: &mut Report,
) -> Result<(), Error> {
    let (mut unchecked, mut policies, mut channels) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for node in &mut deployment.nodes {
        let info = node.ask("INFO")?;
        let field = |name: &str| {
            text(&info)?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
        };
        let number = |name| field(name)?.parse::<u64>().ok();
        match field("maxmemory_policy").map(str::to_owned) {
            Some(policy) => policies.extend([(policy, number("maxmemory") != Some(0))]),
            None => {
                unchecked.extend(["the eviction policy and tracking: the server refuses `INFO`"])
            }
        }
        for (name, figure) in TRACKING.into_iter().filter_map(|name| Some((name, number(name)?))) {
            *summary.tracking.entry(name).or_default() += figure;
        }
        for (command, active) in
            [("CHANNELS", "pubsub_channels"), ("SHARDCHANNELS", "pubsubshard_channels")]
        {
            if number(active).is_some_and(|active| active > MAX_CHANNELS) {
                unchecked.insert("channels: there are too many to list in one reply");
                continue;
            }
            let Some(names) = strings(node.ask(&format!("PUBSUB {command}"))?) else {
                unchecked.insert("channels: the server refuses `PUBSUB`");
                continue;
            };
            let is_known = |name: &str| {
                OWN_CHANNELS.iter().any(|own| name.starts_with(own))
                    || registry.keyspace(true).owner(name).is_some()
            };
            channels
                .extend(names.into_iter().filter(|name| !str::from_utf8(name).is_ok_and(is_known)));
        }
    }
    let mut undeclared = Families::default();
    channels.iter().for_each(|name| undeclared.add(name, Traits::new(None)));
    undeclared_findings(registry, undeclared, "undeclared-channel", "channel", options, report);
    policies
        .into_iter()
        .for_each(|(policy, has_limit)| check_policy(registry, &policy, has_limit, report));
    if deployment.touch_refusal.as_deref() == Some("NOPERM") {
        let message = "the server refuses `CLIENT NO-TOUCH`, so the keys that were read now look recently used";
        report
            .push(Finding::new(Level::Warning, "keys-touched", message))
            .help("`keyplan audit --help` gives a user that suffices")
            .count = Some(summary.scanned);
    }
    summary.touched_keys = deployment.touch_refusal.is_some();
    summary.unchecked.extend(unchecked.into_iter().map(str::to_owned));
    Ok(())
}

fn check_policy(registry: &Registry, policy: &str, has_limit: bool, report: &mut Report) {
    let has_ttl = |entry: &Entry| entry.expiry().ttl != Ttl::None || entry.dedupe().is_some();
    let is_at_risk = |entry: &&Entry| {
        matches!(entry.role(), Role::Meter | Role::Stream | Role::Lock)
            && (policy.starts_with("allkeys") || policy.starts_with("volatile") && has_ttl(entry))
    };
    let at_risk: Vec<_> = registry.entries.iter().filter(is_at_risk).map(Entry::name).collect();
    if at_risk.is_empty() {
        return;
    }
    let level = if has_limit { Level::Error } else { Level::Warning };
    let finding = report.push(Finding::new(
        level,
        "eviction-policy",
        format!("`{policy}` may evict {}", list(&at_risk, "and")),
    ));
    finding.help("set `maxmemory-policy noeviction`, or move these elsewhere").count =
        Some(at_risk.len() as u64);
    if !has_limit {
        finding.note("nothing is evicted until `maxmemory` is set");
    }
}
