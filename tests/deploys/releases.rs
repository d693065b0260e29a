//! Each release's generated operations, behind one interface that takes and returns JSON.

use keyplan_conformance::releases::*;
use keyplan_runtime::Error;
use redis::Connection;
use serde_json::Value;

pub const ENTRIES: [&str; 14] = [
    "text",
    "lasting",
    "sliding",
    "record",
    "window",
    "table",
    "ranking",
    "queue",
    "cached",
    "cached_record",
    "cached_set",
    "usage",
    "news",
    "events",
];

#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    /// Sets a value, or adds it to a collection, a stream or a channel. A meter counts it.
    Write(&'a Value),
    /// Returns all that the key holds.
    Read,
    /// Reads all that the key holds, and writes it back.
    Rewrite,
    /// Sets only the field `id` of a record.
    SetId(u32),
    /// Returns the value if the set has it as a member.
    Find(&'a Value),
    /// Decodes a message.
    Hear(&'a [u8]),
}

pub struct Release {
    pub name: &'static str,
    /// The field of `T` besides `id`, with values at its edges. `None` is `null`.
    pub field: Option<(&'static str, &'static [&'static str])>,
    pub run: Run,
}

type Run = fn(entry: &str, id: &str, Action<'_>, &mut Connection) -> Result<Vec<Value>, Error>;

/// The operations of an entry that holds one value.
macro_rules! whole {
    ($key:expr, $action:ident, $redis:ident) => {{
        let key = $key;
        match $action {
            Action::Write(value) => {
                key.set(&parse(value)).run_blocking($redis).map(|()| Vec::new())
            }
            Action::Rewrite => match key.get().run_blocking($redis)? {
                Some(value) => key.set(&value).run_blocking($redis).map(|()| Vec::new()),
                None => Ok(Vec::new()),
            },
            _ => Ok(key.get().run_blocking($redis)?.iter().map(print).collect()),
        }
    }};
}

macro_rules! record {
    ($entry:ident, $id:ident, $action:ident, $redis:ident) => {
        match $action {
            Action::SetId(id) => $entry::new($id)?
                .set_field($entry::ID, &id)
                .run_blocking($redis)
                .map(|_| Vec::new()),
            _ => whole!($entry::new($id)?, $action, $redis),
        }
    };
}

macro_rules! release {
    ($module:ident, $field:expr) => {{
        use $module::*;

        fn parse(value: &Value) -> T {
            T::from_json(value.to_string()).unwrap()
        }

        fn print(value: &T) -> Value {
            serde_json::from_slice(&value.to_json().unwrap()).unwrap()
        }

        fn run(
            entry: &str,
            id: &str,
            action: Action<'_>,
            redis: &mut Connection,
        ) -> Result<Vec<Value>, Error> {
            use Action::{Find, Hear, Rewrite, Write};
            let mut read = Vec::new();
            match (entry, action) {
                ("text", _) => return whole!(Text::new(id)?, action, redis),
                ("lasting", _) => return whole!(Lasting::new(id)?, action, redis),
                ("sliding", _) => return whole!(Sliding::new(id)?, action, redis),
                ("cached", _) => return whole!(Cached::new(id)?, action, redis),
                ("record", _) => return record!(Record, id, action, redis),
                ("window", _) => return record!(Window, id, action, redis),
                ("cached_record", _) => return record!(CachedRecord, id, action, redis),

                ("table", Write(value)) => {
                    Table::new(id)?
                        .set(&value["id"].to_string(), &parse(value))
                        .run_blocking(redis)?;
                }
                ("table", _) => {
                    for (field, value) in Table::new(id)?.all().run_blocking(redis)? {
                        if let Rewrite = action {
                            Table::new(id)?.set(&field, &value).run_blocking(redis)?;
                        }
                        read.push(print(&value));
                    }
                }

                ("queue", Write(value)) => {
                    _ = Queue::new(id)?.push_back(&parse(value)).run_blocking(redis)?
                }
                ("queue", Rewrite) => {
                    let queue = Queue::new(id)?;
                    for item in queue.range(..).run_blocking(redis)? {
                        queue.push_back(&item).run_blocking(redis)?;
                        queue.pop_front().run_blocking(redis)?;
                    }
                }
                ("queue", _) => {
                    read.extend(Queue::new(id)?.range(..).run_blocking(redis)?.iter().map(print))
                }

                ("ranking", Write(value)) => {
                    _ = Ranking::new(id)?.add(&parse(value), 1.0).run_blocking(redis)?
                }
                ("ranking", Find(value)) => {
                    read.extend(
                        Ranking::new(id)?
                            .score(&parse(value))
                            .run_blocking(redis)?
                            .map(|_| value.clone()),
                    );
                }
                ("ranking", _) => {
                    for (member, _) in Ranking::new(id)?.range_by_rank(..).run_blocking(redis)? {
                        read.push(print(&member));
                    }
                }

                ("cached_set", Write(value)) => {
                    _ = CachedSet::new(id)?.add(&parse(value)).run_blocking(redis)?
                }
                ("cached_set", Find(value)) => {
                    read.extend(
                        CachedSet::new(id)?
                            .contains(&parse(value))
                            .run_blocking(redis)?
                            .then(|| value.clone()),
                    );
                }
                ("cached_set", _) => {
                    for member in CachedSet::new(id)?.members().run_blocking(redis)? {
                        read.push(print(&member));
                    }
                }

                ("usage", Write(_)) => _ = Usage::new(id)?.add(1).run_blocking(redis)?,
                ("usage", _) => {
                    read.resize(Usage::new(id)?.get().run_blocking(redis)? as usize, Value::Null)
                }

                ("news", Write(value)) => {
                    _ = News::new(id)?.publish(&parse(value)).run_blocking(redis)?
                }
                ("news", Hear(message)) => read.push(print(&T::from_json(message)?)),

                ("events", Write(value)) => {
                    _ = Events::new(id)?.append(&parse(value)).run_blocking(redis)?
                }
                ("events", _) => {
                    for (_, event) in Events::new(id)?.range(.., 1000).run_blocking(redis)? {
                        read.push(print(&event?));
                    }
                }
                _ => unreachable!("{entry} cannot {action:?}"),
            }
            Ok(read)
        }
        Release { name: stringify!($module), field: $field, run }
    }};
}

pub static RELEASES: [Release; 11] = [
    release!(plain, None),
    release!(brief, None),
    release!(keeping, None),
    release!(strict, None),
    release!(optional, Some(("b", &["null", "255"]))),
    release!(renamed, Some(("c", &["null", "255"]))),
    release!(defaulted, Some(("b", &["255"]))),
    release!(redefaulted, Some(("b", &["255"]))),
    release!(required, Some(("b", &["255"]))),
    release!(wide, Some(("b", &["256"]))),
    release!(quoted, Some(("b", &["256"]))),
];
