//! The ACL rules of a service: every generated operation on its entries, and nothing else.

use std::collections::BTreeSet;

use keyplan_runtime::key::{Companion, Piece, RESERVED, Rule, glob, heartbeat_channel};
use keyplan_runtime::{Role, Ttl, TtlFrom};

use crate::model::{Entry, EntryId, Registry, Service, Structure, Transport};
use crate::proof::{self, ANYTHING, Outcome};
use crate::text::{list, quoted, redis_word};
use crate::{Finding, Level, Report};

/// For connecting in any deployment, for transactions, and for listing keys.
const ALWAYS: &str = "ping select role asking readonly cluster|slots cluster|info cluster|nodes cluster|countkeysinslot multi exec discard scan";
const SCRIPTS: &str = "eval evalsha";
const ANY_READ: &str = "exists pttl";
const ANY_WRITE: &str = "eval evalsha type del unlink pexpire persist";
const SUBSCRIBE: &str = "subscribe unsubscribe psubscribe punsubscribe";
const CONSUME: &str =
    "xreadgroup xack xclaim xpending xrange xlen xgroup|create xgroup|delconsumer xinfo|consumers";
const DEAD_LETTERS: &str = "xadd xdel xack xclaim xpending xrange xgroup|create";

/// The commands that read an entry's keys, and those that write them.
fn commands(entry: &Entry) -> (&'static str, &'static str) {
    match (entry.role(), entry.structure()) {
        (Role::Meter, _) => ("get", "set time hget hset hdel hrandfield"),
        (_, Some(Structure::String)) => ("get mget", "set getdel getex"),
        // A cache's lease is a string.
        (_, Some(Structure::Hash)) => {
            ("hget hgetall hlen hscan eval_ro evalsha_ro", "hset hdel hincrby get set")
        }
        (_, Some(Structure::Set)) => ("sismember scard sscan", "sadd srem"),
        (_, Some(Structure::Zset)) => (
            "zscore zcard zrange",
            "zadd zincrby zrem zremrangebyrank zremrangebyscore zpopmin zpopmax",
        ),
        (_, Some(Structure::List)) => ("lrange llen", "lpush rpush lpop rpop ltrim"),
        (_, Some(Structure::Stream)) => (
            "xrange xrevrange xlen",
            "eval evalsha pexpire persist xadd xtrim xpending xinfo|groups time",
        ),
        (_, None) => ("", ""),
    }
}

/// Commands, and the keys and channels on which they are allowed.
#[derive(Default)]
struct Grant {
    patterns: BTreeSet<String>,
    commands: BTreeSet<&'static str>,
}

impl Grant {
    fn allow(&mut self, sigil: &str, globs: &[String], commands: &[&'static str]) {
        self.patterns.extend(globs.iter().map(|glob| format!("{sigil}{glob}")));
        self.commands.extend(commands.iter().flat_map(|names| names.split_whitespace()));
    }

    fn words(&self) -> impl Iterator<Item = String> {
        self.patterns
            .iter()
            .cloned()
            .chain(self.commands.iter().map(|command| format!("+{command}")))
    }
}

/// A grant that is narrower than the root's is a selector of its own.
#[derive(Default)]
struct Grants {
    root: Grant,
    publish: Grant,
    /// Reads that restart a TTL.
    touch: Grant,
    consume: Grant,
    dead_letters: Grant,
}

pub(crate) struct Acl<'a> {
    pub registry: &'a Registry,
    pub service: &'a Service,
    /// The value of each parameter of the registry's prefix.
    pub prefix: &'a [String],
}

impl<'a> Acl<'a> {
    /// The `ACL SETUSER` command. It replaces the user's permissions and leaves its passwords.
    pub fn command(&self) -> String {
        let mut grants = Grants::default();
        grants.root.allow("", &[], &[ALWAYS]);
        for &id in self.service.reads.union(&self.service.writes) {
            self.grant(id, &mut grants);
        }
        if let Some(cache) = &self.service.near_cache {
            grants.root.allow("", &[], &["client|tracking client|trackinginfo"]);
            if cache.transport == Transport::Redirect {
                grants.root.allow(
                    "&",
                    &["__redis__:invalidate".into(), heartbeat_channel("*")],
                    &["client|id subscribe"],
                );
                grants.publish.allow("&", &[heartbeat_channel("*")], &["publish"]);
            }
        }
        let start = [
            "ACL",
            "SETUSER",
            self.service.name(),
            "on",
            "resetkeys",
            "resetchannels",
            "clearselectors",
            "-@all",
        ];
        let mut words: Vec<_> =
            start.into_iter().map(str::to_owned).chain(grants.root.words()).collect();
        for selector in [grants.publish, grants.touch, grants.consume, grants.dead_letters]
            .iter()
            .filter(|grant| !grant.patterns.is_empty())
        {
            // A word that ends in a bracket would end the selector.
            let mut own: Vec<_> = selector
                .words()
                .map(|word| {
                    word.strip_suffix(')').map_or(word.clone(), |start| format!("{start}[)]"))
                })
                .collect();
            own[0].insert(0, '(');
            own.last_mut().into_iter().for_each(|last| last.push(')'));
            words.extend(own);
        }
        words.iter().map(|word| redis_word(word)).collect::<Vec<_>>().join(" ")
    }

    fn grant(&self, id: EntryId, grants: &mut Grants) {
        let entry = &self.registry[id];
        let (reads, writes) = (self.service.reads.contains(&id), self.service.writes.contains(&id));
        let own = [glob(&self.pieces(entry))];
        if entry.is_channel() {
            let (subscribe, publish) = if entry.is_sharded() {
                ("ssubscribe sunsubscribe", "spublish")
            } else {
                (SUBSCRIBE, "publish")
            };
            if reads {
                grants.root.allow("&", &own, &[subscribe]);
            }
            if writes {
                grants.publish.allow("&", &own, &[publish]);
            }
            return;
        }
        let (read_commands, write_commands) = commands(entry);
        let companions =
            entry.companion().map(|kind| self.companions(entry, kind)).unwrap_or_default();
        grants.root.allow(if writes { "~" } else { "%R~" }, &own, &[ANY_READ, read_commands]);
        if entry.role() == Role::Stream {
            grants.root.allow("", &[], &[if writes { write_commands } else { "" }]);
            grants.dead_letters.allow("~", &companions, &[SCRIPTS, DEAD_LETTERS]);
            if reads && !entry.groups().is_empty() {
                grants.consume.allow(
                    "~",
                    &[&own[..], &companions].concat(),
                    &[
                        SCRIPTS,
                        CONSUME,
                        if entry.expiry().ttl == Ttl::None { "" } else { "pexpire" },
                    ],
                );
            }
        } else if writes {
            grants.root.allow("~", &companions, &[ANY_WRITE, write_commands]);
        } else if entry.expiry().from == TtlFrom::Access {
            grants.touch.allow("~", &own, &[SCRIPTS, "getex pexpire"]);
        }
    }

    /// The entry's pattern, with the prefix's values in place.
    fn pieces(&self, entry: &'a Entry) -> Vec<Piece<'a>> {
        let mut values = self.prefix.iter().filter(|_| entry.prefixed);
        let fill = |piece| match piece {
            Piece::Param(..) => values.next().map_or(piece, |value| Piece::Literal(value)),
            literal => literal,
        };
        entry.pattern.pieces().into_iter().map(fill).collect()
    }

    /// Globs for both forms of a companion key, as far as the entry's keys can have them.
    fn companions(&self, entry: &'a Entry, kind: Companion) -> Vec<String> {
        let (pieces, kind) = (self.pieces(entry), kind.name());
        let may_have_brace = pieces.iter().any(|piece| match piece {
            Piece::Literal(text) => text.contains('}'),
            Piece::Param(_, Rule::Text(text)) => text.charset.allows(b"}"),
            Piece::Param(_, Rule::OneOf(values)) => values.iter().any(|value| value.contains('}')),
            Piece::Param(..) => false,
        });
        let own = glob(&pieces);
        let forms = [
            (!own.contains('}')).then(|| format!("{RESERVED}{own}}}:{kind}")),
            may_have_brace.then(|| format!("{RESERVED}*}}:{kind}:{own}")),
        ];
        forms.into_iter().flatten().collect()
    }

    /// Warns of each rule that also admits an entry which the service may not use in that way.
    pub fn warnings(&self) -> Report {
        let (registry, service) = (self.registry, self.service);
        let mut report = Report::default();
        let granted: Vec<_> = service.reads.union(&service.writes).copied().collect();
        let exact: Vec<_> = registry.entries.iter().map(|entry| self.pieces(entry)).collect();
        let widen = |&piece| if matches!(piece, Piece::Param(..)) { ANYTHING } else { piece };
        let wide: Vec<Vec<_>> =
            granted.iter().map(|id| exact[id.0].iter().map(widen).collect()).collect();
        let found = proof::meetings(&wide, Some(&exact), |rule, other| {
            let (id, other) = (granted[rule], EntryId(other));
            let is_granted = service.writes.contains(&other)
                || !service.writes.contains(&id) && service.reads.contains(&other);
            !is_granted && registry[id].is_channel() == registry[other].is_channel()
        });
        if !found.is_complete {
            let message = "the rules may admit more entries than are named here: the patterns are too entangled to tell";
            report.push(Finding::new(Level::Warning, "acl-too-wide", message));
        }
        for (rule, &id) in granted.iter().enumerate() {
            let (entry, writes) = (&registry[id], service.writes.contains(&id));
            let admits = |other: &EntryId| {
                let refused = registry.refused_by(*other);
                !matches!(proof::shared_key(&wide[rule], &exact[other.0], &refused), Outcome::Never)
            };
            let others =
                found.pairs.range((rule, 0)..(rule + 1, 0)).map(|&(_, other)| EntryId(other));
            let admitted: Vec<_> =
                others.filter(admits).map(|other| registry[other].name()).collect();
            if !admitted.is_empty() {
                let verb = if writes { "write" } else { "read" };
                let message = format!(
                    "the rule {} also lets {} {verb} {}",
                    quoted(&glob(&exact[id.0])),
                    quoted(service.name()),
                    list(admitted, "and")
                );
                report
                    .push(Finding::new(Level::Warning, "acl-too-wide", message))
                    .at(&entry.pattern_span, "")
                    .entry(entry.name())
                    .help("in an ACL, `*` also matches `:`; give the patterns distinct literal text if this matters");
            }
        }
        report
    }
}
