//! Compares how caches are loaded, their scopes, and compression.

use std::time::Duration;

use keyplan_runtime::{SingleFlight, TtlFrom};

use super::Pair;
use super::settings::setting;
use crate::model::{Entry, EntryId};
use crate::text::{duration, quoted, size};
use crate::tools::diff::change::First;
use crate::tools::diff::{Both, Change, Verdict};

const APPLY_ACL: &str = "apply `keyplan acl` again first";

impl Pair<'_> {
    pub(super) fn cache_changes(&self) -> Vec<Change> {
        let settings = [
            self.stale_change(),
            self.single_flight_change(),
            self.source_lag_change(),
            self.compression_change(),
        ];
        settings.into_iter().flatten().chain(self.scope_changes()).collect()
    }

    /// A key's remaining TTL tells its age only to code that knows how long it stays stale.
    fn stale_change(&self) -> Option<Change> {
        let Both { old, new } = self.entries.map(|entry| entry.loading().stale.longest());
        let judged = if new < old {
            let advice = format!(
                "new code would take what old code stored for fresh until {} past its TTL; accept this if that is harmless, or delete the keys after the deploy",
                duration(old - new)
            );
            (Verdict::Breaking, advice)
        } else if new > old {
            let advice = format!(
                "until it is replaced, old code takes what new code stores for fresh, up to {} past its TTL, so release it to every service that reads it; {APPLY_ACL}",
                duration(new - old)
            );
            (Verdict::Safe, advice)
        } else {
            (Verdict::Safe, "keys live as long as before".into())
        };
        let texts = self.entries.map(|entry| entry.describe_stale().unwrap_or("none".into()));
        Some(Change { is_note: new > old, ..setting("stale", "`stale`", texts, judged)? })
    }

    fn single_flight_change(&self) -> Option<Change> {
        let is_fleet = self.entries.map(|it| it.loading().single_flight == SingleFlight::Fleet);
        let advice = match is_fleet.new {
            true => format!("old code still loads without waiting; {APPLY_ACL}"),
            false => "each process loads a missing key for itself".into(),
        };
        let texts = is_fleet.map(|is_fleet| quoted(if is_fleet { "fleet" } else { "process" }));
        setting("single_flight", "`single_flight`", texts, (Verdict::Safe, advice))
    }

    fn source_lag_change(&self) -> Option<Change> {
        let lags = self.entries.map(|entry| entry.loading().source_lag);
        let advice = match lags.new > lags.old {
            true => {
                format!("that holds once every reader and writer has this release; {APPLY_ACL}")
            }
            false => {
                "check that the source no longer lags so far, or an old value can be stored".into()
            }
        };
        let texts = lags.map(|lag| lag.map_or("none".into(), duration));
        let change = setting("source_lag", "`source_lag`", texts, (Verdict::Safe, advice))?;
        Some(Change { is_note: lags.new < lags.old, ..change })
    }

    /// An entry with `compression` reads every format, and writes none if `over` is out of reach.
    fn compression_change(&self) -> Option<Change> {
        let texts = self.entries.map(|entry| entry.describe_compression().unwrap_or("none".into()));
        let what = format!("`compression` changes from {} to {}", texts.old, texts.new);
        let (old, value) =
            (self.entries.old, self.entries.new.value().filter(|_| texts.differs())?);
        let only_reading = format!("`over: {}`", size(value.max_size as u64));
        let path = "compression";
        Some(match (old.compression(), value.compression) {
            (None, Some(new)) if new.over >= value.max_size => {
                Change::safe(path, what, "it can read compressed values, and writes none yet")
            }
            (Some(_), Some(_)) => Change::safe(path, what, "both sides read every format"),
            _ if self.is_cache() => Change::note(
                path,
                what,
                "code without it takes a compressed value for a miss, and loads it again",
            ),
            (None, _) => {
                let advice = format!(
                    "old code cannot read a compressed value; first release it with {only_reading}, which compresses none"
                );
                Change::ordered(First::Readers, path, what, advice).blocked_if(true)
            }
            (Some(_), None) => match life_of_data(old) {
                Some(life) => {
                    let advice = format!(
                        "new code cannot read a compressed value; first release it with {only_reading}, wait {}, then accept this",
                        duration(life)
                    );
                    Change::ordered(First::Writers(Some(life)), path, what, advice).blocked_if(true)
                }
                None => {
                    let advice = format!(
                        "new code cannot read a compressed value, and those may never expire; keep it with {only_reading}, which compresses no more"
                    );
                    Change::new(Verdict::Breaking, path, what, advice)
                }
            },
        })
    }

    /// An invalidated key stays in Redis, and only code that knows its scope sees that it is void.
    fn scope_changes(&self) -> Vec<Change> {
        let (Both { old, new }, pairs) = (self.entries, self.context.pairs);
        let is_among =
            |ids: &[EntryId], id: Option<EntryId>| id.is_some_and(|id| ids.contains(&id));
        let joined = new.scopes().iter().filter(|id| !is_among(old.scopes(), pairs.old_of[id.0]));
        let left = old.scopes().iter().filter(|id| !is_among(new.scopes(), pairs.new_of[id.0]));
        let join = |&id: &EntryId| {
            let name = self.registries.new[id].name();
            let advice = format!(
                "its keys become misses once, and old code does not see an invalidation, so rely on the scope only in the next release; {APPLY_ACL}"
            );
            let change =
                Change::note("scopes", format!("it joins the scope {}", quoted(name)), &advice);
            Change { id: format!("scopes.{name}"), ..change }
        };
        let leave = |&id: &EntryId| {
            let name = self.registries.old[id].name();
            let what = format!("it leaves the scope {}", quoted(name));
            let harm = "new code would give out values that the scope has invalidated";
            let change = match life_of_data(old) {
                Some(life) => {
                    let advice = format!(
                        "{harm}; first release code that does not rely on the scope for it, wait {}, then accept this",
                        duration(life)
                    );
                    Change::ordered(First::Writers(Some(life)), "scopes", what, advice)
                        .blocked_if(true)
                }
                None => {
                    let advice =
                        format!("{harm}, and those may never expire; {}", self.way_around());
                    Change::new(Verdict::Breaking, "scopes", what, advice)
                }
            };
            Change { id: format!("scopes.{name}"), ..change }
        };
        joined.map(join).chain(left.map(leave)).collect()
    }
}

/// How long what is stored today can stay, if that is bounded.
fn life_of_data(entry: &Entry) -> Option<Duration> {
    let is_bounded = !entry.can_live_forever() && entry.expiry().from != TtlFrom::Access;
    entry.longest_life().filter(|_| is_bounded)
}
