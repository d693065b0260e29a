//! The ACL rules of a service: every generated operation on its entries, and nothing else.

mod reach;
mod scripts;

pub(crate) use scripts::check_listing;

use std::collections::BTreeSet;

use keyplan_runtime::v3::catalogue::{self, Access, Call, Facts, Kind, Operation, Target};
use keyplan_runtime::v3::key::{Companion, Piece, glob, heartbeat_channel};
use keyplan_runtime::{Role, Ttl};

use crate::Report;
use crate::model::{Entry, EntryId, Registry, Service, Transport};
use crate::text::{quoted, redis_word};

/// What a writer of the first release sends besides, so that it can run beside this one in a deploy.
const EARLIER_SCRIPTS: &str = "EVAL EVALSHA";
const EARLIER_WRITES: &str = "DEL TYPE PERSIST";

/// Commands, and the keys and channels on which they are allowed.
#[derive(Default)]
struct Grant<'a> {
    patterns: BTreeSet<String>,
    commands: BTreeSet<&'a str>,
}

impl Grant<'_> {
    fn on(&mut self, sigil: &str, globs: &[String]) -> &mut Self {
        self.patterns.extend(globs.iter().map(|glob| format!("{sigil}{glob}")));
        self
    }

    /// Spaces separate the `commands`.
    fn allow(&mut self, commands: &'static str) {
        self.commands.extend(commands.split_whitespace());
    }

    fn words(&self) -> impl Iterator<Item = String> {
        let commands = self.commands.iter().map(|command| format!("+{}", command.to_lowercase()));
        self.patterns.iter().cloned().chain(commands)
    }

    fn selector(&self) -> Vec<String> {
        // A word that ends in a bracket would end the selector.
        let guard = |word: String| {
            word.strip_suffix(')').map(|start| format!("{start}[)]")).unwrap_or(word)
        };
        let mut words: Vec<_> = self.words().map(guard).collect();
        words[0].insert(0, '(');
        words.last_mut().into_iter().for_each(|last| last.push(')'));
        words
    }
}

/// Where a command is allowed. The root's commands are allowed on every key that the service
/// writes, so a right to change any other key is a selector of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Root,
    Publish,
    /// Reads that restart a TTL.
    Touch,
    Consume,
    DeadLetters,
    Invalidate,
}

impl Scope {
    const COUNT: usize = Self::Invalidate as usize + 1;

    fn of(operation: &Operation, target: Target, facts: &Facts) -> Self {
        let is_channel = facts.kind == Kind::Channel;
        match operation.access {
            Access::Write if is_channel => Self::Publish,
            Access::Consume if !is_channel && target == Target::Own => Self::Consume,
            Access::Consume if !is_channel => Self::DeadLetters,
            Access::Read if operation.sets_ttl(facts) => Self::Touch,
            _ => Self::Root,
        }
    }
}

type Grants = [Grant<'static>; Scope::COUNT];

pub(crate) struct Acl<'a> {
    pub registry: &'a Registry,
    pub service: &'a Service,
    /// The value of each parameter of the registry's prefix.
    pub prefix: &'a [String],
}

/// Reports a service whose name cannot be that of its own user.
pub(crate) fn check_name(service: &Service, report: &mut Report) {
    let name = service.name();
    let why = if name == "default" {
        "that is the user of every connection that does not log in, so its rules would lock out the administrator"
    } else if name.is_empty()
        || name.contains(|c: char| c.is_whitespace() || c.is_control() || "'\"".contains(c))
    {
        "Redis cannot save a user whose name is empty, or has a space, a quote or a control character"
    } else {
        return;
    };
    report
        .error(
            "invalid-user",
            &service.declared.span,
            format!("{} cannot be the name of an ACL user", quoted(name)),
        )
        .note(why)
        .help("rename the service");
}

impl<'a> Acl<'a> {
    /// The `ACL SETUSER` command. It replaces the user's permissions, and leaves its passwords and
    /// whether it is switched on.
    pub fn command(&self) -> String {
        let name = redis_word(self.service.name());
        format!("ACL SETUSER {name} resetkeys resetchannels clearselectors {}", self.rules())
    }

    /// The permissions of a user that has none yet.
    pub fn rules(&self) -> String {
        let (service, mut grants) = (self.service, Grants::default());
        grants[Scope::Root as usize].allow(catalogue::CONNECTING);
        let used = service.reads.iter().chain(&service.writes).chain(&service.lists);
        used.collect::<BTreeSet<_>>().into_iter().for_each(|&id| self.grant(id, &mut grants));
        if let Some(cache) = &service.near_cache {
            grants[Scope::Root as usize].allow(catalogue::TRACKING);
            if cache.transport == Transport::Redirect {
                let heartbeat = [heartbeat_channel("*")];
                grants[Scope::Root as usize]
                    .on("&", &heartbeat)
                    .on("&", &["__redis__:invalidate".into()]);
                for command in catalogue::REDIRECTING.split(' ') {
                    let scope = if command == "PUBLISH" { Scope::Publish } else { Scope::Root };
                    grants[scope as usize].on("&", &heartbeat).allow(command);
                }
            }
        }
        let scripts = service.runs.iter().map(|&id| &self.registry[id]);
        let scripts: Vec<_> =
            scripts.flat_map(|script| self.grant_script(script, &mut grants)).collect();
        let [root, selectors @ ..] = grants;
        let selectors = selectors
            .iter()
            .filter(|grant| !grant.patterns.is_empty())
            .chain(&scripts)
            .flat_map(Grant::selector);
        let words = ["-@all".to_owned()].into_iter().chain(root.words()).chain(selectors);
        words.map(|word| redis_word(&word)).collect::<Vec<_>>().join(" ")
    }

    fn grant(&self, id: EntryId, grants: &mut Grants) {
        let entry = &self.registry[id];
        let facts = self.registry.facts(entry);
        match facts.kind {
            Kind::External => {
                stand_ins(entry, facts).for_each(|facts| self.grant_operations(id, facts, grants))
            }
            _ => self.grant_operations(id, facts, grants),
        }
        let root = &mut grants[Scope::Root as usize];
        if self.service.lists.contains(&id) {
            catalogue::table::listing(facts.kind, facts.is_sharded)
                .calls(&facts)
                .iter()
                .for_each(|call| root.allow(call.command));
        }
        if !self.service.writes.contains(&id) || entry.is_channel() {
            return;
        }
        root.allow(EARLIER_SCRIPTS);
        if facts.kind != Kind::Stream {
            root.allow(EARLIER_WRITES);
        }
        self.grant_invalidations(entry, grants);
    }

    fn grant_invalidations(&self, entry: &Entry, grants: &mut Grants) {
        let grant = &mut grants[Scope::Invalidate as usize];
        for other in entry.invalidates().iter().map(|&other| &self.registry[other]) {
            let pieces = self.pieces(other);
            grant
                .on("~", &[glob(&pieces)])
                .on("~", &Companion::Lease.globs(&pieces))
                .allow("UNLINK");
            if other.loading().source_lag.is_some() {
                grant.on("~", &Companion::Turn.globs(&pieces)).allow("EVAL EVALSHA SET");
            }
        }
    }

    fn grant_operations(&self, id: EntryId, facts: Facts, grants: &mut Grants) {
        let (entry, service) = (&self.registry[id], self.service);
        let (reads, writes) = (service.reads.contains(&id), service.writes.contains(&id));
        let pieces = self.pieces(entry);
        let [read_sigil, sigil] = if entry.is_channel() { ["&"; 2] } else { ["%R~", "~"] };

        let mut used: Vec<(Scope, Target, bool)> = Vec::new();
        for operation in catalogue::operations(facts) {
            let is_granted = match operation.access {
                Access::Read => reads || writes,
                // A stream's writer may see to its dead letters too.
                Access::Consume => reads || writes && operation.command().is_empty(),
                Access::Write => writes,
                Access::List => false,
            };
            for Call { command, target } in
                operation.calls(&facts).into_iter().filter(|_| is_granted)
            {
                let scope = Scope::of(operation, target, &facts);
                grants[scope as usize].allow(command);
                let usage =
                    (scope, target, scope != Scope::Root || operation.access == Access::Write);
                if !used.contains(&usage) {
                    used.push(usage);
                }
            }
        }
        for &(scope, target, changes) in &used {
            let globs = match target {
                Target::Own => vec![glob(&pieces)],
                Target::Companion(kind) => kind.globs(&pieces),
                Target::Generation => entry
                    .scopes()
                    .iter()
                    .map(|&id| glob(&self.pieces(&self.registry[id])))
                    .collect(),
            };
            let grant = &mut grants[scope as usize];
            if changes || !used.contains(&(scope, target, true)) {
                grant.on(if changes { sigil } else { read_sigil }, &globs);
            }
            // One selector must admit all the keys of a script.
            if scope == Scope::Consume {
                grant.on(sigil, &Companion::Dead.globs(&pieces));
            }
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
}

/// Another library's key gets the commands that a `kv` of its structure would.
fn stand_ins(entry: &Entry, facts: Facts) -> impl Iterator<Item = Facts> {
    use Kind::{Channel, List, Map, Record, Set, SortedSet, Stream, String};
    let structure = entry.structure().map_or("string", |structure| structure.name());
    let fits = move |kind: &Kind| {
        if entry.is_channel() { *kind == Channel } else { kind.structure() == structure }
    };
    let ttl = Ttl::Caller { max: None, optional: true, default: None };
    let stand_in = move |kind| Facts {
        kind,
        role: Role::Kv,
        ttl,
        has_params: true,
        is_integer: true,
        ..facts
    };
    [String, Record, Map, Set, SortedSet, List, Stream, Channel]
        .into_iter()
        .filter(fits)
        .map(stand_in)
}
