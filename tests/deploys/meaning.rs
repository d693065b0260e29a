//! Rolls out each registry that `diff` lets pass, as it is and with no step before it, and compares
//! what each release reads with what the writer meant.

use keyplan_testkit::{Redis, command};
use redis::Connection;
use serde_json::{Value, json};

use crate::releases::{Action, RELEASES, Release};
use crate::{diff, text};

/// What the source of a cache or of a message has for any field, whoever asks.
const TRUTH: u8 = 200;

/// What a reviewer who trusts the exit status knows of one entry.
#[derive(Clone, Copy, Debug, Default)]
struct Advice {
    /// New code may not yet write what old code does not know.
    readers_first: bool,
    /// New code may trust its field only this many milliseconds after the deploy.
    wait: Option<i64>,
}

/// `None` if the entry makes `diff` fail.
fn advice(diff: &Value, entry: &str) -> Option<Advice> {
    let of_entry =
        |list: &str| diff[list].as_array().unwrap().iter().filter(|item| item["entry"] == entry);
    if of_entry("findings").any(|finding| finding["level"] == "error") {
        return None;
    }
    Some(of_entry("deploy_order").next().map_or(Advice::default(), |order| {
        let wait = order["wait"].as_str().map(|wait| humantime::parse_duration(wait).unwrap());
        let wait = wait.map(|wait| wait.as_millis() as i64);
        Advice { readers_first: order["verdict"] == "readers-first", wait }
    }))
}

/// One key, with what its writer meant by each field. A message is kept here and not in Redis.
struct Written {
    id: String,
    message: Option<Vec<u8>>,
    meant: Value,
}

struct Rollout<'a> {
    entry: &'static str,
    redis: &'a mut Connection,
    listener: &'a mut Connection,
    written: Vec<Written>,
    last_id: u32,
}

impl Rollout<'_> {
    fn is_cache(&self) -> bool {
        self.entry.starts_with("cached")
    }

    /// Has `writer` store each of `values` in its field. `expected` is the field that the readers
    /// of messages have always been sent.
    fn write(&mut self, writer: &Release, values: &[Value], expected: Option<&str>) {
        for field_value in values {
            self.last_id += 1;
            let mut value = json!({ "id": self.last_id });
            let mut meant = json!({});
            if self.is_cache() {
                meant = json!({ "b": TRUTH, "c": TRUTH });
            } else if let Some(name) = expected.filter(|_| self.entry == "news") {
                meant[name] = TRUTH.into();
            }
            if let Some(name) = field(writer) {
                value[name] = field_value.clone();
                meant[name] = field_value.clone();
            }
            let id = self.last_id.to_string();
            (writer.run)(self.entry, &id, Action::Write(&value), self.redis).unwrap();
            let message = (self.entry == "news").then(|| {
                let push = self.listener.recv_response().unwrap();
                redis::from_redis_value::<Vec<Vec<u8>>>(push).unwrap().pop().unwrap()
            });
            self.written.push(Written { id, message, meant });
        }
    }

    /// A field that the writer did not know means what it was first read as.
    fn read(&mut self, reader: &Release, is_trusted: bool) -> Result<(), String> {
        for Written { id, message, meant } in &mut self.written {
            let action = message.as_deref().map_or(Action::Read, Action::Hear);
            let found = (reader.run)(self.entry, id, action, self.redis)
                .map_err(|error| format!("{} rejects {meant}: {error}", reader.name))?;
            // A cache that finds nothing loads the truth.
            let (Some(value), Some(name), true) = (found.first(), field(reader), is_trusted) else {
                continue;
            };
            match meant.get(name) {
                None => meant[name] = value[name].clone(),
                Some(own) if text(own) == text(&value[name]) => {}
                Some(_) => return Err(format!("{} reads {meant} as {value}", reader.name)),
            }
        }
        Ok(())
    }

    fn wait(&mut self, millis: i64) {
        self.written.retain(|written| {
            let key = format!("{}:{}", self.entry, written.id);
            let left: i64 = command(&format!("PTTL {key}")).query(self.redis).unwrap();
            !(0..=millis).contains(&left)
        });
    }

    fn deploy(&mut self, old: &Release, new: &Release, advice: Advice) -> Result<(), String> {
        self.written.retain(|written| written.message.is_none());
        let mut allowed = values(new);
        if advice.readers_first && allowed.iter().any(|value| values(old).contains(value)) {
            allowed.retain(|value| values(old).contains(value));
        }
        self.write(old, &values(old), None);
        self.write(new, &allowed, field(old));
        self.read(old, true)?;
        self.read(new, advice.wait.is_none())?;
        self.wait(advice.wait.unwrap_or(0));
        self.read(new, true)
    }
}

fn field(release: &Release) -> Option<&'static str> {
    release.field.map(|(name, _)| name)
}

/// What a release can say in its field. One without a field can only leave it out.
fn values(release: &Release) -> Vec<Value> {
    match release.field {
        None => vec![Value::Null],
        Some((_, edges)) if edges.contains(&"null") => vec![TRUTH.into(), Value::Null],
        Some(_) => vec![TRUTH.into()],
    }
}

#[test]
fn whatever_passes_can_be_deployed_now_and_keeps_its_meaning() {
    let server = Redis::start();
    let (redis, listener) = (&mut server.connection(), &mut server.connection());
    command("PSUBSCRIBE news:*").exec(listener).unwrap();
    let diffs =
        RELEASES.each_ref().map(|old| RELEASES.each_ref().map(|new| diff(old.name, new.name)));
    let (mut harms, mut chains) = (Vec::new(), 0);
    for entry in ["text", "lasting", "record", "queue", "cached", "cached_record", "news", "events"]
    {
        let steps = |from: usize| -> Vec<_> {
            (0..RELEASES.len())
                .filter_map(|to| Some((to, advice(&diffs[from][to], entry)?)))
                .collect()
        };
        for first in 0..RELEASES.len() {
            for (second, first_advice) in steps(first) {
                for (third, second_advice) in steps(second) {
                    let [one, two, three] = [first, second, third].map(|at| &RELEASES[at]);
                    // `diff` advises against using the name of a removed field again so soon.
                    if field(one).is_some()
                        && field(one) != field(two)
                        && field(one) == field(three)
                    {
                        continue;
                    }
                    // After a cache's TTL is shortened, it advises waiting for the longer one.
                    if entry.starts_with("cached") && two.name == "brief" {
                        continue;
                    }
                    command("FLUSHALL").exec(redis).unwrap();
                    let mut rollout =
                        Rollout { entry, redis, listener, written: Vec::new(), last_id: 0 };
                    let outcome = rollout
                        .deploy(one, two, first_advice)
                        .and_then(|()| rollout.deploy(two, three, second_advice));
                    if let Err(harm) = outcome {
                        harms.push(format!(
                            "{entry}: {}, {}, {}: {harm}",
                            one.name, two.name, three.name
                        ));
                    }
                    chains += 1;
                }
            }
        }
    }
    assert!(harms.is_empty(), "{} of {chains} chains:\n{}", harms.len(), harms.join("\n"));
    assert!(chains > 1000, "{chains}");
}
