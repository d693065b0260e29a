//! Recognizes the keys of well-known libraries, which become `external` entries.

use std::collections::BTreeSet;

use crate::tools::live::seen::{Contents, Seen};

/// Prefixes that say whose a key is.
const CERTAIN: [(&str, &str); 4] =
    [("bullmq", "bull:"), ("bullmq", "{bull}:"), ("rq", "rq:"), ("kombu", "_kombu.")];
/// Sidekiq has no prefix. A `*` stands for the rest of a key.
const SIDEKIQ: &str = "queue:* queues stat:* processes schedule retry dead j|* h|*";
const MAX_CLAIMS: usize = 64;

/// Keys that are a library's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    pub library: &'static str,
    pub start: String,
    /// Whether it is all keys that begin so, or only this one.
    pub is_prefix: bool,
}

impl Claim {
    fn has(&self, key: &[u8]) -> bool {
        key.strip_prefix(self.start.as_bytes())
            .is_some_and(|rest| self.is_prefix || rest.is_empty())
    }

    fn covers(&self, other: &Self) -> bool {
        self.has(other.start.as_bytes()) && (self.is_prefix || !other.is_prefix)
    }
}

#[derive(Default)]
pub(super) struct Libraries(pub BTreeSet<Claim>);

impl Libraries {
    pub fn own(&self, key: &[u8]) -> bool {
        self.0.iter().any(|claim| claim.has(key))
    }

    /// No claim covers another, so the order in which keys come does not matter.
    fn claim(&mut self, library: &'static str, start: &str, is_prefix: bool) {
        let new = Claim { library, start: start.into(), is_prefix };
        if self.0.iter().any(|old| old.covers(&new)) {
            return;
        }
        self.0.retain(|old| !new.covers(old));
        if self.0.len() < MAX_CLAIMS {
            self.0.insert(new);
        }
    }

    /// Looks for a library's signs in one key and its value.
    pub fn note<T>(&mut self, key: &str, seen: &Seen<T>) {
        if self.own(key.as_bytes()) {
            return;
        }
        let value = if let Contents::Value(value) = &seen.contents { &value[..] } else { &[] };
        let has_field = |wanted: &str| {
            matches!(&seen.contents, Contents::Fields(fields, _)
                if fields.pairs().iter().any(|(name, _)| *name == wanted.as_bytes()))
        };
        if let Some((library, prefix)) = CERTAIN.iter().find(|(_, prefix)| key.starts_with(prefix))
        {
            self.claim(library, prefix, true);
        }
        if key.starts_with("_kombu.") || key.starts_with("celery-task") {
            self.claim("celery", "celery", true);
            self.claim("kombu", "unacked", true);
        } else if matches!(key, "stat:processed" | "stat:failed")
            || has_field("beat") && has_field("busy")
        {
            for pattern in SIDEKIQ.split(' ') {
                self.claim("sidekiq", pattern.trim_end_matches('*'), pattern.ends_with('*'));
            }
        } else if key.starts_with("sess:") && value.windows(9).any(|it| it == b"\"cookie\":") {
            self.claim("connect_redis", "sess:", true);
        } else if let Some(queue) =
            key.strip_suffix("meta").filter(|_| has_field("opts.maxLenEvents"))
        {
            self.claim("bullmq", queue, true);
        } else if let [prefix, version, _] = key.splitn(3, ':').collect::<Vec<_>>()[..] {
            // Django writes `KEY_PREFIX:VERSION:key`, and pickles all but integers.
            let is_pickle = matches!(value, [0x80, 2..=5, .., b'.']);
            if version.len() == 1
                && version.parse::<u8>().is_ok()
                && (prefix.is_empty() || is_pickle)
            {
                self.claim("django_cache", &format!("{prefix}:{version}:"), true);
            }
        }
    }
}
