//! Holds each call to its row in the catalogue.
//!
//! The server checks the commands: each call runs as a user who has only the generated ACL for it,
//! or only what its row lists. In the second case it is also rehearsed on a copy of the data, to see
//! its effects.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::rc::Rc;

use keyplan::Registry;
use keyplan_runtime::Ttl;
use keyplan_runtime::v3::catalogue::{self, Access, Change, Facts, Kind, Resend, Target, table};
use keyplan_runtime::v3::key::Companion;
use keyplan_testkit::{PATIENCE, Redis};

use crate::call::{Call, Prepared, REGISTRY, ROLES};
use crate::play::{Caller, Client, Prepare, is_error};

/// Shorter than any TTL that a rehearsal should restart.
const SHORT_TTL: i64 = 25_000;

pub struct Audit {
    pub server: Redis,
    /// A service for each entry and kind of access. Without it, users are made from rows.
    services: Option<Registry>,
    clients: HashMap<String, Client>,
    /// What the rows claim, each with whether a call has shown it.
    claims: HashMap<(&'static str, &'static str), bool>,
}

impl Audit {
    pub fn of_rows() -> Self {
        let claims = table::CONSTANTS.iter().map(|&row| ((row, "is in a scenario"), false));
        Self {
            server: Redis::start(),
            services: None,
            clients: HashMap::new(),
            claims: claims.collect(),
        }
    }

    pub fn of_services() -> Self {
        let roles = std::fs::read_to_string(ROLES).unwrap();
        let mut text = roles.split_inclusive("\nservices:\n").next().unwrap().to_owned();
        for spec in REGISTRY.specs().entries {
            let accesses = catalogue::operations(Facts::of(spec)).map(|row| verb(row.access));
            for verb in BTreeSet::from_iter(accesses) {
                writeln!(text, "  {verb}_{0}: {{ {verb}: [{0}] }}", spec.name).unwrap();
            }
        }
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/services.yaml");
        std::fs::write(path, text).unwrap();
        Self {
            services: Some(Registry::load(path).unwrap().0),
            claims: HashMap::new(),
            ..Self::of_rows()
        }
    }

    /// Returns the client on which to make the call. A near cache keeps its own.
    pub async fn client_for(
        &mut self,
        call: &Rc<Call>,
        prepare: Prepare,
        is_awaited: bool,
    ) -> Option<Client> {
        // Billing a selection takes the access of two rows.
        if call.setting("near").is_some() || call.row.name == "bill" && call.parts.is_some() {
            return None;
        }
        if self.services.is_none() {
            self.show(call, "is in a scenario", true);
            if is_awaited {
                self.rehearse(call, prepare).await;
            }
        }
        Some(self.client(call, 0).await)
    }

    /// What the ACL has refused, and the claims that no call has shown.
    pub fn faults(&self, has_run_all: bool) -> Vec<String> {
        let log: Vec<HashMap<String, redis::Value>> = self.server.call("ACL LOG 1000");
        let denial = |entry: &HashMap<_, _>| {
            format!("{:?} was refused {:?}", entry["username"], entry["object"])
        };
        let denials = log.iter().map(denial).filter(|denial| !denial.contains("client|setinfo"));
        let unshown = self.claims.iter().filter(|(_, is_shown)| has_run_all && !**is_shown);
        denials
            .chain(unshown.map(|((row, claim), _)| format!("nothing shows that {row} {claim}")))
            .collect()
    }

    async fn client(&mut self, call: &Call, database: u8) -> Client {
        let (user, rules) = match &self.services {
            Some(registry) => {
                let user = format!("{}_{}", verb(call.row.access), call.spec.name);
                (user.clone(), registry.acl(&user).unwrap())
            }
            None => {
                let user = format!("{}.{}", call.spec.name, call.row.name);
                (user.clone(), format!("ACL SETUSER {user} {}", rules_of_row(call)))
            }
        };
        let url = format!("redis://{user}:hush@127.0.0.1:{}/{database}", self.server.port());
        if !self.clients.contains_key(&url) {
            self.server.run(&rules);
            self.server.run(&format!("ACL SETUSER {user} on >hush"));
            self.clients.insert(url.clone(), Client::open(&url, &self.server, PATIENCE).await);
        }
        self.clients[&url].clone()
    }

    fn show(&mut self, call: &Call, claim: &'static str, is_shown: bool) {
        let facts = Facts::of(call.spec);
        let is_it =
            |row: &&catalogue::Operation| row.name == call.row.name && row.applies_to(&facts);
        let row = table::CONSTANTS[table::ALL.iter().position(is_it).unwrap()];
        *self.claims.entry((row, claim)).or_default() |= is_shown;
    }

    /// An effect that a row denies must never happen. One that it claims must happen in some call.
    fn effect(&mut self, call: &Call, claim: &'static str, is_claimed: bool, is_seen: bool) {
        assert!(
            is_claimed || !is_seen,
            "{}.{} {claim}, which its row denies",
            call.spec.name,
            call.row.name
        );
        if is_claimed {
            self.show(call, claim, is_seen);
        }
    }

    async fn rehearse(&mut self, call: &Rc<Call>, prepare: Prepare) {
        let (row, facts, key) = (call.row, Facts::of(call.spec), call.keys.first());
        // A copy of one key has no stamp, and with a short TTL it would be stale.
        let is_on_data = matches!(row.access, Access::Read | Access::Write)
            && !matches!(facts.kind, Kind::Channel | Kind::Scope)
            && !(facts.is_scoped || facts.has_stale);
        let Some(key) = key.filter(|_| is_on_data) else { return };
        let caller = Caller::new(self.client(call, 1).await, Rc::default());
        let Prepared::OneShot(operation) = prepare(Rc::clone(call), Rc::clone(&caller)) else {
            return;
        };
        let lease = Companion::Lease.key(key);
        let mut copy = self.server.connection();
        let mut run = |words: &[&str]| {
            redis::cmd(words[0]).arg(&words[1..]).query::<redis::Value>(&mut copy).unwrap()
        };
        run(&["SELECT", "1"]);
        run(&["FLUSHDB"]);
        let mut copy_key = redis::cmd("COPY");
        copy_key.arg(&[key, key, "DB", "1"]).exec(&mut self.server.connection()).unwrap();
        run(&["SET", &lease, "token"]);
        if facts.ttl != Ttl::None {
            run(&["PEXPIRE", key, &SHORT_TTL.to_string()]);
        }
        let before = digest(run(&["DUMP", key]));
        if is_error(&operation.0.run(&caller).await) {
            return;
        }
        let after = digest(run(&["DUMP", key]));
        let is_gone = after.is_empty();
        let lives_longer =
            matches!(run(&["PTTL", key]), redis::Value::Int(left) if left > SHORT_TTL);
        let has_lease = run(&["GET", &lease]) == redis::Value::BulkString(b"token".into());
        assert!(
            row.change != Change::Deletes || is_gone || after == before,
            "{} left a part",
            row.name
        );
        self.effect(call, "changes the data", row.change != Change::None, after != before);
        self.effect(call, "revokes the lease", row.revokes_lease(&facts), !has_lease);
        // A limit's TTL follows from its rate.
        if !is_gone && row.change != Change::Deletes && facts.kind != Kind::Limit {
            // Any new key gets its TTL.
            let restarts = row.restarts_ttl(&facts);
            let is_new = before.is_empty();
            self.effect(call, "restarts the TTL", restarts, lives_longer && (restarts || !is_new));
        }
        operation.0.run(&caller).await;
        if !is_gone && row.change != Change::Deletes {
            let repeats = matches!(row.resend(&facts), Resend::Repeats | Resend::Loses);
            self.effect(
                call,
                "changes the data again when it is resent",
                repeats,
                digest(run(&["DUMP", key])) != after,
            );
        }
    }
}

/// The bytes of a dump without its checksum, in an order that does not depend on a hash table's.
fn digest(dump: redis::Value) -> Vec<u8> {
    let redis::Value::BulkString(mut bytes) = dump else { return Vec::new() };
    bytes.truncate(bytes.len() - 8);
    bytes.sort_unstable();
    bytes
}

fn verb(access: Access) -> &'static str {
    match access {
        Access::Read | Access::Consume => "reads",
        Access::Write => "writes",
        Access::List => "lists",
    }
}

/// Allows the commands that the row lists, each on the keys that it lists for them.
fn rules_of_row(call: &Call) -> String {
    let allow = |command: &str| format!(" +{}", command.to_lowercase());
    let mut rules =
        "&*".to_owned() + &String::from_iter(catalogue::CONNECTING.split(' ').map(allow));
    let facts = Facts::of(call.spec);
    let stand_in = call.row.if_empty.or(facts.kind.is_collection().then_some(table::NO_ITEMS));
    let calls = stand_in.into_iter().chain([call.row]).flat_map(|row| row.calls(&facts));
    for catalogue::Call { command, target } in calls {
        let keys = match target {
            _ if command.starts_with("EVAL") => "*".into(),
            Target::Own if facts.kind == Kind::Scope => "keyplan:scope:*".into(),
            // No other entry's key begins as a companion's does.
            Target::Own => "[^k]*".into(),
            Target::Generation => "keyplan:scope:*".into(),
            Target::Companion(kind) => format!("keyplan:*:{}*", kind.name()),
        };
        write!(rules, " (~{keys} &*{})", allow(command)).unwrap();
    }
    if !call.spec.invalidates.is_empty() {
        rules += " (~* +unlink)";
    }
    rules
}
