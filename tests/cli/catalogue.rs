//! Holds every operation to its row in the catalogue, on a real server and under its generated ACL.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::num::NonZeroU64;
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::kind::Kind;
use keyplan_runtime::v2::catalogue::{
    self, Access, Change, Facts, Operation, Resend, Target, table,
};
use keyplan_runtime::v2::key::Companion;
use keyplan_runtime::{Entry, Error, Key, Subscriber, Ttl, get_many, get_or_load_many};
use keyplan_testkit::{Redis, command};
use redis::Client;
use redis::aio::MultiplexedConnection;

use crate::support::{Project, denials, grant};

const ROLES: &str = include_str!("../../conformance/registries/roles.yaml");
const SHORT_TTL: i64 = 50_000;

struct Harness {
    server: Redis,
    monitor: redis::Connection,
    /// The services whose rules have been applied.
    users: BTreeSet<String>,
    /// The places of the rows that have run.
    covered: BTreeSet<usize>,
}

/// A key, with the commands that give it some data.
struct Subject {
    entry: &'static str,
    key: String,
    facts: Facts,
    data: &'static [&'static str],
}

fn subject<E: Entry, K: Kind, T>(key: &Key<E, K, T>, data: &'static [&'static str]) -> Subject {
    let spec = E::SPEC;
    let facts = Facts {
        role: spec.role,
        kind: K::KIND,
        ttl: spec.ttl,
        ttl_from: spec.ttl_from,
        retain: spec.retain,
        has_params: true,
        is_integer: std::any::type_name::<K>().contains("Integer"),
        has_ttl_if_none: spec.ttl_if_none.is_some(),
        has_receipts: spec.dedupe.is_some(),
        has_groups: !spec.groups.is_empty(),
        is_sharded: spec.sharded,
    };
    Subject { entry: spec.name, key: key.as_str().to_owned(), facts, data }
}

impl Harness {
    fn start() -> Self {
        let server = Redis::start();
        let mut monitor = server.connection();
        command("MONITOR").exec(&mut monitor).unwrap();
        Self { server, monitor, users: BTreeSet::new(), covered: BTreeSet::new() }
    }

    /// The client of a service that declares nothing but what the operation needs.
    fn client(&mut self, entry: &str, access: Access) -> Client {
        let verb = match access {
            Access::Read | Access::Consume => "reads",
            Access::Write => "writes",
            Access::List => "lists",
        };
        let user = format!("{verb}_{entry}");
        if self.users.insert(user.clone()) {
            let (entries, _) = ROLES.split_once("\nservices:").unwrap();
            let services = format!("services: {{ {user}: {{ {verb}: [{entry}] }} }}");
            grant(&self.server, &Project::with(&format!("{entries}\n{services}")), &user);
        }
        Client::open(self.server.url().replace("//", &format!("//{user}:hush@"))).unwrap()
    }

    /// The words of each command since the last call.
    fn commands(&mut self) -> Vec<Vec<String>> {
        self.server.run("ECHO end");
        let next = || redis::from_redis_value::<String>(self.monitor.recv_response().unwrap()).ok();
        let lines = std::iter::from_fn(next).take_while(|line| !line.ends_with(r#""ECHO" "end""#));
        let words = |line: String| {
            let quoted = line.split_once("] \"").unwrap().1.trim_end_matches('"');
            quoted.split("\" \"").map(str::to_owned).collect()
        };
        lines.map(words).collect()
    }

    fn dump(&self, key: &str) -> Option<Vec<u8>> {
        self.server.call(&format!("DUMP {key}"))
    }

    async fn check(
        &mut self,
        subject: &Subject,
        name: &str,
        run: impl AsyncFn(&Client, &MultiplexedConnection) -> Result<(), Error>,
    ) {
        let Subject { entry, key, facts, data } = subject;
        let is_it = |row: &&Operation| row.name == name && row.applies_to(facts);
        let place = table::ALL.iter().position(is_it).expect(name);
        let (row, about) = (table::ALL[place], format!("{entry}.{name}"));
        self.covered.insert(place);

        let client = self.client(entry, row.access);
        let redis = client.get_multiplexed_async_connection().await.unwrap();
        let lease = Companion::Lease.key(key);
        let dead = Companion::Dead.key(key);
        ["FLUSHALL", "SCRIPT FLUSH"].iter().for_each(|line| self.server.run(line));
        for line in data.iter().filter(|_| row.change != Change::Fills) {
            self.server.run(&line.replace("@dead", &dead).replace('@', key));
        }
        self.server.run(&format!("SET {lease} token"));
        if facts.ttl != Ttl::None {
            self.server.run(&format!("PEXPIRE {key} {SHORT_TTL}"));
        }
        let before = self.dump(key);

        self.commands();
        run(&client, &redis).await.expect(&about);
        assert_sends(row, facts, &self.commands(), &about);
        assert_eq!(denials(&self.server), 0, "{about}");
        if !matches!(row.access, Access::Read | Access::Write) || before.is_none() {
            return;
        }

        let after = self.dump(key);
        match row.change {
            Change::None => assert_eq!(after, before, "{about}"),
            Change::Deletes => assert_eq!(after, None, "{about}"),
            _ => assert!(after.is_some() && after != before, "{about}"),
        }
        let restarted = self.server.call::<i64>(&format!("PTTL {key}")) > SHORT_TTL;
        assert_eq!(restarted, after.is_some() && row.restarts_ttl(facts), "{about}");
        assert_eq!(self.dump(&lease).is_none(), row.revokes_lease(facts), "{about}");
        // A new call of a meter has a new id, so it is no resend.
        if row.resend(facts) != Resend::Deduplicated && after.is_some() {
            run(&client, &redis).await.expect(&about);
            assert_eq!(self.dump(key) == after, row.resend(facts) == Resend::Safe, "{about}");
        }
    }
}

fn assert_sends(row: &Operation, facts: &Facts, seen: &[Vec<String>], about: &str) {
    let calls = row.calls(facts);
    let mut names = BTreeSet::new();
    for words in seen {
        let name = words[0].to_uppercase();
        let long = format!("{name}|{}", words.get(1).map_or("", |word| word).to_uppercase());
        let is_named = |command: &str| command == name || command == long;
        if catalogue::CONNECTING.split(' ').chain(["HELLO", "AUTH", "CLIENT|SETINFO"]).any(is_named)
        {
            continue;
        }
        let companion = words.iter().take(3).find_map(|word| Companion::parse(word));
        let target = companion.map_or(Target::Own, |(kind, _)| Target::Companion(kind));
        let is_listed = |call: &&catalogue::Call| {
            is_named(call.command) && (call.target == target || name.starts_with("EVAL"))
        };
        let call = calls.iter().find(is_listed);
        names.insert(call.unwrap_or_else(|| panic!("{about} sent {name} to {target:?}")).command);
    }
    assert!(row.command().is_empty() || names.contains(row.command()), "{about} sent {names:?}");
}

/// Checks each call on the key, which holds the data.
macro_rules! check {
    ($harness:ident, $key:expr, $data:expr; $($name:ident $arguments:tt)*) => {{
        let key = $key;
        let subject = subject(&key, &$data);
        $($harness.check(&subject, stringify!($name), async |_, redis| {
            key.$name $arguments.run(redis).await.map(drop)
        }).await;)*
    }};
}

/// Checks the operations of a cache that read many keys or load.
macro_rules! check_loads {
    ($harness:ident, $entry:ident, $value:expr) => {{
        let keys = [$entry::new("a")?, $entry::new("b")?];
        let (subject, hour) = (subject(&keys[0], &[]), Duration::from_secs(3600));
        let load = async || Ok::<_, Error>($value);
        $harness
            .check(&subject, "get_or_load", async |_, redis| {
                keys[0].get_or_load(redis, load).await.map(drop).map_err(|error| error.flatten())
            })
            .await;
        $harness
            .check(&subject, "get_or_load_with_ttl", async |_, redis| {
                let load = async || Ok::<_, Infallible>(($value, hour));
                keys[0].get_or_load_with_ttl(redis, load).await.unwrap();
                Ok(())
            })
            .await;
        $harness
            .check(&subject, "get_or_load_many", async |_, redis| {
                let load = async |_| Ok::<_, Infallible>(vec![(keys[0].clone(), $value)]);
                get_or_load_many(&keys[..1], redis, load).await.unwrap();
                get_or_load_many(&keys, redis, load).await.unwrap();
                Ok(())
            })
            .await;
    }};
}

macro_rules! check_get_many {
    ($harness:ident, $($entry:ident: $data:expr),*) => {$(
        let keys = [$entry::new("a")?, $entry::new("b")?];
        let run = async |_: &Client, redis: &MultiplexedConnection| {
            get_many(&keys[..1]).run(redis).await?;
            get_many(&keys).run(redis).await.map(drop)
        };
        $harness.check(&subject(&keys[0], &$data), "get_many", run).await;
    )*};
}

const ONE: [&str; 1] = ["SET @ 1"];
const PROFILE: [&str; 1] = ["HSET @ name old age 1"];

async fn strings_and_records(harness: &mut Harness) -> Result<(), Error> {
    let (profile, hour) =
        (|| Profile { name: "new".into(), age: None, visits: 1 }, Duration::from_secs(3600));
    check!(harness, Balance::new("a")?, ONE;
        get() set(&2) set_if_present(&2) increment(1) delete() exists() time_left() touch());
    check!(harness, Windowed::new("a")?, ONE; set(&2) set_if_present(&2) increment(1) touch());
    check!(harness, Flexible::new("a")?.with_ttl(hour), ONE; get() set(&2) touch());
    check!(harness, Maybe::new("a")?, ONE; touch());
    check!(harness, Setting::new("a")?, ONE; get() set(&2) increment(1) take());
    check!(harness, Session::new("a")?, ONE; get() exists() delete_if_equal(&1) extend_if_equal(&1));
    check!(harness, Session::new("a")?, []; set_if_absent(&1) increment(1));
    check!(harness, Document::new("a", "x}y")?, ONE; get() set(&2));
    check!(harness, CachedProfile::new("a")?, PROFILE;
        get() set(&profile()) get_field(CachedProfile::AGE) set_field(CachedProfile::AGE, &Some(2)) delete());
    check!(harness, SlidingProfile::new("a")?, PROFILE;
        get() set(&profile()) get_field(SlidingProfile::AGE) set_field(SlidingProfile::AGE, &Some(2)));
    check_loads!(harness, Balance, 1);
    check_loads!(harness, CachedProfile, profile());
    check_get_many!(harness, Balance: ONE, Setting: ONE, Session: ONE, SlidingProfile: PROFILE);
    let list = async |_: &Client, redis: &MultiplexedConnection| {
        Balance::keys().run(redis).await.map(drop)
    };
    harness.check(&subject(&*Balance::new("a")?, &ONE), "keys", list).await;
    Ok(())
}

async fn collections_and_meters(harness: &mut Harness) -> Result<(), Error> {
    check!(harness, Scores::new("a")?, ["HSET @ a 1 b 2"];
        get("a") set("a", &2) set_all([("c", &1)]) increment("a", 1) remove("a") remove_all(["a"]) len() all());
    check!(harness, Members::new("a")?, ["SADD @ 1 2 3 4 5"];
        add(&9) add_all(&[8, 9]) remove(&1) remove_all(&[1]) pop() pop_many(2)
        contains(&1) contains_each(&[1]) len() members());
    const RANKS: [&str; 1] = ["ZADD @ 1 1 2 2 3 3 4 4 5 5"];
    check!(harness, Ranking::new("a")?, RANKS;
        add(&9, 1.0) add_all([(&9, 2.0)]) increment(&3, 1.0) remove(&1) remove_by_score(4.0..)
        trim_to_highest(2) trim_to_lowest(2) pop_lowest() pop_highest() pop_lowest_many(2) pop_highest_many(2)
        pop_lowest_within(Duration::ZERO) pop_highest_within(Duration::ZERO)
        score(&1) scores(&[1]) rank(&1) rev_rank(&1) count_by_score(..) len() members()
        range_by_rank(..) rev_range_by_rank(..) range_by_score(.., 5));
    check!(harness, LastingRanking::new("a")?, RANKS; add(&9, 1.0) pop_lowest());
    const ITEMS: [&str; 1] = ["RPUSH @ 1 2 3 4 5"];
    check!(harness, Queue::new("a")?, ITEMS;
        push_back(&1) push_front(&2) push_back_all(&[3, 4]) pop_front() pop_back() pop_front_many(2) pop_back_many(2)
        pop_front_within(Duration::ZERO) pop_back_within(Duration::ZERO)
        trim_to_first(2) trim_to_last(2) range(..) items() len());
    check!(harness, Feed::new("a")?, ITEMS; push_back(&1) pop_front() delete());
    let unit = NonZeroU64::new(4).unwrap();
    check!(harness, Usage::new("a")?, ["SET @ 5"];
        get() add(5) add_within(1, 9) subtract(1) settle(1, unit) reset() delete());
    check!(harness, Rate::new("a")?, ["SET @ 5"]; add(1));
    Ok(())
}

async fn streams_and_channels(harness: &mut Harness) -> Result<(), Error> {
    const EVENTS: [&str; 2] = [
        "XADD @ 1-1 n 1",
        "XADD @dead 1-1 keyplan:id 1-1 keyplan:group work keyplan:attempts 1 keyplan:reason x n 1",
    ];
    let (job, first) = (Job { n: 1, note: None }, "1-1".parse()?);
    check!(harness, Recent::new("a")?, EVENTS; append(&job));
    check!(harness, Lossy::new("a")?, EVENTS; append(&job) touch());
    check!(harness, Jobs::new("a")?, EVENTS;
        append(&job) range(.., 5) rev_range(.., 5) len()
        backlog(Jobs::WORK) dead_letters(.., 5) retry_dead_letter(first) discard_dead_letter(first));
    let stream = Lossy::new("a")?;
    let consume = async |client: &Client, _: &MultiplexedConnection| {
        let mut consumer = stream.consumer(Lossy::WORK, client).await?;
        let first = consumer.next_batch().await?.remove(0);
        consumer.retry(first, "later").await;
        let second = consumer.next_batch().await?.remove(0);
        consumer.reject(second, "never").await;
        consumer.close().await.map(drop)
    };
    harness.check(&subject(&stream, &EVENTS), "consumer", consume).await;

    check!(harness, Room::new("a")?, []; publish(&job));
    check!(harness, Shard::new("a")?, []; publish(&job));
    let (room, shard) = (Room::new("a")?, Shard::new("a")?);
    let classic = async |client: &Client, _: &MultiplexedConnection| {
        let subscriber = Subscriber::<Room>::connect(client).await?;
        subscriber.subscribe(&room).await?;
        subscriber.unsubscribe(&room).await
    };
    harness.check(&subject(&room, &[]), "subscribe", classic).await;
    let sharded = async |client: &Client, _: &MultiplexedConnection| {
        let subscriber = Subscriber::<Shard>::connect(client).await?;
        subscriber.subscribe(&shard).await?;
        subscriber.unsubscribe(&shard).await
    };
    harness.check(&subject(&shard, &[]), "subscribe", sharded).await;
    let all = async |client: &Client, _: &MultiplexedConnection| {
        Subscriber::<Room>::connect(client).await?.subscribe_all(Room::channels()).await
    };
    harness.check(&subject(&room, &[]), "subscribe_all", all).await;
    Ok(())
}

#[tokio::test]
async fn every_operation_does_what_its_row_says_and_is_allowed_to() -> Result<(), Error> {
    let harness = &mut Harness::start();
    Box::pin(strings_and_records(harness)).await?;
    Box::pin(collections_and_meters(harness)).await?;
    Box::pin(streams_and_channels(harness)).await?;
    let missed =
        table::ALL.iter().enumerate().filter(|(place, _)| !harness.covered.contains(place));
    assert_eq!(
        missed.map(|(_, row)| row.name).collect::<Vec<_>>(),
        [""; 0],
        "rows that did not run"
    );
    Ok(())
}
