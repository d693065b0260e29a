//! Deploys chains of three releases in the order that `diff` gives, and watches for any rejection,
//! misreading or loss.

use std::collections::BTreeMap;

use keyplan_testkit::{Redis, command};
use redis::Connection;
use serde_json::{Value, json};

use crate::releases::{Action, ENTRIES, RELEASES, Release};
use crate::{diff, text};

const MINUTE: u64 = 60_000;

/// What went wrong.
type Harm = String;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Plan {
    AnyOrder,
    ReadersFirst,
    /// With the wait, in milliseconds.
    WritersFirst(u64),
}

/// How `diff` says to deploy one entry, or `None` if it fails the change.
fn plan(diff: &Value, entry: &str) -> Option<Plan> {
    let of_entry =
        |list: &str| diff[list].as_array().unwrap().iter().filter(|item| item["entry"] == entry);
    if of_entry("changes")
        .any(|change| change["verdict"] == "lossy" || change["verdict"] == "breaking")
    {
        return None;
    }
    Some(match of_entry("deploy_order").next() {
        None => Plan::AnyOrder,
        Some(order) if order["verdict"] == "readers-first" => Plan::ReadersFirst,
        Some(order) => {
            let wait = order["wait"].as_str().map(|wait| humantime::parse_duration(wait).unwrap());
            Plan::WritersFirst(wait.unwrap_or_default().as_millis() as u64)
        }
    })
}

/// One entry on a real server, with what its keys should hold.
struct System<'a> {
    entry: &'static str,
    redis: &'a mut Connection,
    /// By the key's parameter. A value has `null` for a field that its writer left `None`.
    expected: BTreeMap<String, Vec<Value>>,
    /// Only for a channel.
    listener: Option<Connection>,
    last_id: u32,
}

impl<'a> System<'a> {
    fn new(entry: &'static str, server: &Redis, redis: &'a mut Connection) -> Self {
        command("FLUSHALL").exec(redis).unwrap();
        let listener = (entry == "news").then(|| {
            let mut listener = server.connection();
            command("PSUBSCRIBE news:*").exec(&mut listener).unwrap();
            listener
        });
        Self { entry, redis, expected: BTreeMap::new(), listener, last_id: 0 }
    }

    fn is_cache(&self) -> bool {
        self.entry.starts_with("cached")
    }

    fn is_record(&self) -> bool {
        matches!(self.entry, "record" | "window" | "cached_record")
    }

    fn holds_one_value(&self) -> bool {
        self.is_record() || matches!(self.entry, "text" | "lasting" | "sliding" | "cached")
    }

    fn run(&mut self, release: &Release, id: &str, action: Action<'_>) -> Result<Vec<Value>, Harm> {
        let result = (release.run)(self.entry, id, action, self.redis);
        result.map_err(|error| format!("{} rejects: {error}", release.name))
    }

    fn samples(&mut self, release: &Release) -> Vec<Value> {
        let (name, edges) = release.field.unwrap_or(("id", &["0"]));
        let sample = |edge: &&str| {
            let mut value = json!({ name: serde_json::from_str::<Value>(edge).unwrap() });
            self.last_id += 1;
            value["id"] = self.last_id.into();
            value
        };
        edges.iter().map(sample).collect()
    }

    /// A while in which these releases write, and those read.
    fn serve(&mut self, writers: &[&Release], readers: &[&Release]) -> Result<(), Harm> {
        for writer in writers {
            for value in self.samples(writer) {
                let id =
                    if self.holds_one_value() { value["id"].to_string() } else { "all".into() };
                self.run(writer, &id, Action::Write(&value))?;
                self.expected.entry(id).or_default().push(value);
            }
        }
        if self.entry == "news" {
            return self.listen(readers);
        }
        let both =
            writers.iter().filter(|writer| readers.iter().any(|reader| reader.name == writer.name));
        for release in both {
            self.write_again(release)?;
        }
        readers.iter().try_for_each(|reader| self.read(reader))
    }

    /// A kv's values are read and written back. A cache's newest is overwritten from its source.
    fn write_again(&mut self, release: &Release) -> Result<(), Harm> {
        if !self.is_cache() {
            let ids: Vec<_> = self.expected.keys().cloned().collect();
            return ids.iter().try_for_each(|id| self.run(release, id, Action::Rewrite).map(drop));
        }
        let newest = self.last_id.to_string();
        if let Some(earlier) = self.expected.get(&newest).map(|values| values[0].clone()) {
            let mut value = self.samples(release).remove(0);
            let fresh = self.last_id.to_string();
            // Another release's value is copied, so that what that one wrote stays to be read too.
            command(&format!("COPY {0}:{newest} {0}:{fresh}", self.entry))
                .exec(self.redis)
                .unwrap();
            self.run(release, &fresh, Action::Write(&value))?;
            for (name, before) in earlier.as_object().unwrap() {
                if value.get(name).is_none() {
                    value[name] = json!({ "not": before });
                }
            }
            self.expected.insert(fresh, vec![value]);
        }
        Ok(())
    }

    fn listen(&mut self, readers: &[&Release]) -> Result<(), Harm> {
        for written in self.expected.remove("all").unwrap() {
            let push = self.listener.as_mut().unwrap().recv_response().unwrap();
            let message = redis::from_redis_value::<Vec<Vec<u8>>>(push).unwrap().pop().unwrap();
            for reader in readers {
                compare(reader, &written, &self.run(reader, "all", Action::Hear(&message))?[0])?;
            }
        }
        Ok(())
    }

    fn read(&mut self, reader: &Release) -> Result<(), Harm> {
        for (id, expected) in self.expected.clone() {
            let found = self.run(reader, &id, Action::Read)?;
            if found.len() != expected.len() {
                return Err(format!("{} finds {found:?} for {expected:?}", reader.name));
            }
            for read in found.iter().filter(|read| !read.is_null()) {
                compare(
                    reader,
                    expected.iter().find(|value| value["id"] == read["id"]).unwrap(),
                    read,
                )?;
                if matches!(self.entry, "ranking" | "cached_set")
                    && self.run(reader, &id, Action::Find(read))?.is_empty()
                {
                    return Err(format!("{} cannot find the member {read}", reader.name));
                }
            }
        }
        Ok(())
    }

    /// Lets `millis` pass, while `writer` and `reader` do what can keep a key alive.
    fn wait(&mut self, millis: u64, writer: &Release, reader: &Release) -> Result<(), Harm> {
        for _ in 0..2 {
            for (id, values) in self.expected.clone() {
                let key = format!("{}:{id}", self.entry);
                let left: i64 = command(&format!("PTTL {key}")).query(self.redis).unwrap();
                let left_then = left - millis as i64 / 2;
                if left >= 0 {
                    command(&format!("PEXPIRE {key} {left_then}")).exec(self.redis).unwrap();
                }
                if left >= 0 && left_then <= 0 {
                    self.expected.remove(&id);
                } else if self.is_record() {
                    self.run(writer, &id, Action::SetId(values[0]["id"].as_u64().unwrap() as u32))?;
                }
            }
            self.serve(&[writer], &[reader])?;
        }
        Ok(())
    }

    fn deploy(&mut self, old: &Release, new: &Release, plan: Plan) -> Result<(), Harm> {
        match plan {
            Plan::AnyOrder => self.serve(&[old, new], &[old, new])?,
            Plan::ReadersFirst => {
                self.serve(&[old], &[old, new])?;
                // Whoever writes a key reads it too, so only old writers of messages are left.
                let is_message = matches!(self.entry, "news" | "events");
                self.serve(&[new, old][..if is_message { 2 } else { 1 }], &[new])?;
            }
            Plan::WritersFirst(wait) => {
                self.serve(&[old], &[old])?;
                self.serve(&[new], &[old])?;
                // A cache may safely shorten its TTL, and its keys then keep the longer one.
                self.wait(if self.is_cache() { wait.max(60 * MINUTE) } else { wait }, new, old)?;
                self.serve(&[new], &[new])?;
            }
        }
        self.serve(&[new], &[new])?;
        self.forget_fields(new)?;
        let [before, after] = [old, new].map(|release| self.footprint(release));
        match before.iter().zip(after).any(|(before, after)| after < *before) && !self.is_cache() {
            true => Err(format!("{} keeps less than {before:?}: {after:?}", new.name)),
            false => Ok(()),
        }
    }

    /// From now on nobody reads a field that `release` lacks. Only a cache may lose one, and a
    /// release that keeps unknown fields must still hand it on.
    fn forget_fields(&mut self, release: &Release) -> Result<(), Harm> {
        let mut holds_data = !self.is_cache() && self.entry != "usage";
        if holds_data && release.name == "keeping" {
            for (id, expected) in self.expected.clone() {
                for read in self.run(release, &id, Action::Read)? {
                    let written = expected.iter().find(|value| value["id"] == read["id"]).unwrap();
                    let mut fields = written.as_object().unwrap().iter();
                    if fields.any(|(name, value)| text(value) != text(&read[name])) {
                        return Err(format!("keeping hands on {written} as {read}"));
                    }
                }
            }
            holds_data = false;
        }
        for value in self.expected.values_mut().flatten() {
            let before = value.clone();
            value.as_object_mut().unwrap().retain(|name, _| declares(release, name));
            if holds_data && *value != before {
                return Err(format!("{} cannot reach all of {before}", release.name));
            }
        }
        Ok(())
    }

    /// How much a release keeps: the minutes that a key has left after a write, a read and another
    /// write, those of its receipts, and the length of a stream.
    fn footprint(&mut self, release: &Release) -> [u64; 5] {
        if self.entry == "news" {
            return [0; 5];
        }
        let (key, value) = (format!("{}:probe", self.entry), self.samples(release).remove(0));
        let receipts = format!("keyplan:{{{key}}}:receipts");
        let writes = if self.entry == "events" { 30 } else { 1 };
        let [first, read, second] = [Action::Write(&value), Action::Read, Action::Write(&value)]
            .map(|action| {
                (0..writes).for_each(|_| _ = self.run(release, "probe", action).unwrap());
                let minutes = self.minutes_left(&key);
                command(&format!("PEXPIRE {key} 20000 XX")).exec(self.redis).unwrap();
                minutes
            });
        let length = command(&format!("XLEN {key}")).query(self.redis).unwrap_or(0);
        let footprint = [first, read, second, self.minutes_left(&receipts), length];
        command(&format!("DEL {key} {receipts}")).exec(self.redis).unwrap();
        footprint
    }

    fn minutes_left(&mut self, key: &str) -> u64 {
        match command(&format!("PTTL {key}")).query::<i64>(self.redis).unwrap() {
            -1 => u64::MAX,
            left => (left.max(0) as u64 + MINUTE / 2) / MINUTE,
        }
    }
}

fn declares(release: &Release, field: &str) -> bool {
    field == "id" || release.field.is_some_and(|(name, _)| name == field)
}

/// Each field that both the writer and `reader` know must read as it was written.
fn compare(reader: &Release, written: &Value, read: &Value) -> Result<(), Harm> {
    let is_right = |(name, value): (&String, &Value)| match value.get("not") {
        _ if !declares(reader, name) => true,
        Some(stale) => stale.is_null() || text(stale) != text(&read[name]),
        None => text(value) == text(&read[name]),
    };
    match written.as_object().unwrap().iter().all(is_right) {
        true => Ok(()),
        false => Err(format!("{} reads {written} as {read}", reader.name)),
    }
}

#[test]
fn nothing_is_rejected_misread_or_lost_under_a_passing_verdict() {
    let server = Redis::start();
    let redis = &mut server.connection();
    let diffs =
        RELEASES.each_ref().map(|old| RELEASES.each_ref().map(|new| diff(old.name, new.name)));
    let (mut plans, mut harms, mut chains) = (Vec::new(), Vec::new(), 0);
    for entry in ENTRIES {
        let steps = |from: usize| {
            let to = (0..RELEASES.len()).filter(move |&to| to != from);
            to.filter_map(|to| Some((to, plan(&diffs[from][to], entry)?))).collect::<Vec<_>>()
        };
        for (first, oldest) in RELEASES.iter().enumerate() {
            for (second, first_plan) in steps(first) {
                plans.push(first_plan);
                // `diff` advises against using the name of a removed field again so soon.
                let reuses_name = |third: usize| {
                    let name = oldest.field.map_or("id", |(name, _)| name);
                    !declares(&RELEASES[second], name) && declares(&RELEASES[third], name)
                };
                let mut thirds = steps(second);
                thirds.retain(|&(third, _)| entry == "news" || !reuses_name(third));
                // A meter has no value, so nearly all of its chains are the same.
                thirds.truncate(if entry == "usage" { 1 } else { usize::MAX });
                for third in
                    thirds.iter().copied().map(Some).chain(thirds.is_empty().then_some(None))
                {
                    let mut system = System::new(entry, &server, redis);
                    let mut play = || {
                        system.serve(&[oldest], &[oldest])?;
                        system.deploy(oldest, &RELEASES[second], first_plan)?;
                        third.map_or(Ok(()), |(third, plan)| {
                            system.deploy(&RELEASES[second], &RELEASES[third], plan)
                        })
                    };
                    if let Err(harm) = play() {
                        let third = third.map(|(third, plan)| (RELEASES[third].name, plan));
                        harms.push(format!(
                            "{entry}: {} to {} {first_plan:?}, then {third:?}: {harm}",
                            oldest.name, RELEASES[second].name
                        ));
                    }
                    chains += usize::from(third.is_some());
                }
            }
        }
    }
    assert!(harms.is_empty(), "{}", harms.join("\n"));
    let counts = [Plan::AnyOrder, Plan::ReadersFirst, Plan::WritersFirst(60 * MINUTE)]
        .map(|wanted| plans.iter().filter(|&&plan| plan == wanted).count());
    println!("{chains} chains; first steps by plan: {counts:?}");
    assert!(chains > 1000 && counts.iter().all(|&count| count > 30));
}

#[test]
fn a_wrong_plan_is_noticed() {
    let server = Redis::start();
    let redis = &mut server.connection();
    let hour = Plan::WritersFirst(60 * MINUTE);
    let cases = [
        ("text", ["plain", "optional"], Plan::AnyOrder, "reads"),
        ("cached_record", ["plain", "optional"], Plan::AnyOrder, "reads"),
        ("record", ["plain", "required"], hour, "rejects"),
        ("sliding", ["wide", "required"], hour, "rejects"),
        ("cached_set", ["wide", "required"], hour, "finds"),
        ("text", ["wide", "required"], Plan::WritersFirst(MINUTE), "rejects"),
        ("ranking", ["wide", "quoted"], Plan::ReadersFirst, "cannot find"),
        ("news", ["required", "wide"], Plan::AnyOrder, "rejects"),
        ("events", ["optional", "plain"], Plan::AnyOrder, "cannot reach"),
        ("events", ["plain", "brief"], Plan::AnyOrder, "keeps less"),
        ("usage", ["plain", "brief"], Plan::AnyOrder, "keeps less"),
        ("sliding", ["plain", "brief"], Plan::AnyOrder, "keeps less"),
    ];
    for (entry, names, wrong, expected) in cases {
        let [old, new] =
            names.map(|name| RELEASES.iter().find(|release| release.name == name).unwrap());
        let mut system = System::new(entry, &server, redis);
        system.serve(&[old], &[old]).unwrap();
        let harm = system.deploy(old, new, wrong).err().unwrap_or_default();
        assert!(harm.contains(expected), "{entry} {names:?}: {harm:?}");
        assert_ne!(plan(&diff(old.name, new.name), entry), Some(wrong));
    }
}
