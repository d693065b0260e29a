//! Reads what keys hold: never more than a bounded sample of each, and a bounded amount at a time.

use redis::Value;

use super::node::{Node, convert, field};
use super::seen::{Contents, Fields, Group, Id, Interest, MAX_READ, SAMPLE, Seen};
use crate::Error;
use crate::model::Structure;

/// A hash up to this size is read whole, since a record can only be checked so.
const WHOLE_HASH: u64 = 1000;

fn id(text: &str) -> Option<Id> {
    let (millis, sequence) = text.split_once('-')?;
    Some((millis.parse().ok()?, sequence.parse().ok()?))
}

/// Completes what is known of a page of keys.
pub(super) fn read<T>(node: &mut Node, page: &mut Vec<Seen<T>>) -> Result<(), Error> {
    measure(node, page)?;
    let mut wanted: Vec<_> = page.iter_mut().filter(|seen| seen.is_wanted()).collect();
    let mut rest = &mut wanted[..];
    while !rest.is_empty() {
        let mut budget = 0;
        let fits = |seen: &&&mut Seen<T>| {
            let had_room = budget < MAX_READ;
            budget += seen.read_size();
            had_room
        };
        let within = rest.iter().take_while(fits).count();
        let (now, later) = rest.split_at_mut(within);
        sample(node, now)?;
        rest = later;
    }
    wanted
        .into_iter()
        .filter(|seen| seen.structure == Some(Structure::Stream))
        .try_for_each(|seen| groups(node, seen))
}

impl<T> Seen<T> {
    fn is_wanted(&self) -> bool {
        matches!(self.contents, Contents::Unread)
            && self.refusal.is_none()
            && self.structure.is_some_and(|structure| {
                [Interest::Everything, Interest::Contents(structure)].contains(&self.interest)
            })
    }

    /// The average size of an item. Without `MEMORY`, only the count of items bounds a read.
    fn item_size(&self) -> u64 {
        self.bytes.map_or(1024, |bytes| bytes / self.len.max(1)).max(1)
    }

    fn items_to_read(&self) -> u64 {
        let most = if self.structure == Some(Structure::Hash) && self.len <= WHOLE_HASH {
            self.len
        } else {
            SAMPLE
        };
        most.min(self.len).min(MAX_READ / self.item_size())
    }

    fn read_size(&self) -> u64 {
        if self.structure == Some(Structure::String) {
            self.len.min(MAX_READ)
        } else {
            self.items_to_read() * self.item_size()
        }
    }
}

/// Finds the length of each key whose contents are wanted, and the structure of each that is no string.
fn measure<T>(node: &mut Node, page: &mut Vec<Seen<T>>) -> Result<(), Error> {
    let command = |seen: &Seen<T>| -> Option<&[u8]> {
        Some(match seen.structure {
            None if seen.interest == Interest::Contents(Structure::String)
                && seen.refusal.is_none() =>
            {
                b"TYPE"
            }
            Some(Structure::Stream) if seen.interest == Interest::Length => b"XLEN",
            _ if !seen.is_wanted() => return None,
            Some(Structure::String) | None => b"STRLEN",
            Some(Structure::Hash) => b"HLEN",
            Some(Structure::Set) => b"SCARD",
            Some(Structure::Zset) => b"ZCARD",
            Some(Structure::List) => b"LLEN",
            Some(Structure::Stream) => b"XLEN",
        })
    };
    page.iter().for_each(|seen| {
        command(seen).into_iter().for_each(|command| node.queue(&[command, &seen.key]))
    });
    let mut replies = node.exchange()?;
    page.retain_mut(|seen| {
        match command(seen).map(|command| (command, replies.next().unwrap_or_default())) {
            None => true,
            Some((b"TYPE", reply)) => seen.take_type(reply),
            Some((_, reply)) => {
                seen.len = seen.unless_refused(reply).as_ref().and_then(convert).unwrap_or(0);
                // Only a stream can be empty. Anything else has just gone.
                seen.len > 0 || seen.refusal.is_some() || seen.structure == Some(Structure::Stream)
            }
        }
    });
    Ok(())
}

fn sample<T>(node: &mut Node, keys: &mut [&mut Seen<T>]) -> Result<(), Error> {
    let mut asked = Vec::new();
    for seen in keys {
        let (key, count) = (&seen.key[..], seen.items_to_read());
        let number = |number: u64| number.to_string().into_bytes();
        match seen.structure {
            Some(Structure::String) if seen.len <= MAX_READ => {
                node.queue(&[b"GETRANGE", key, b"0", &number(MAX_READ)])
            }
            Some(Structure::Stream) if seen.len == 0 => continue,
            _ if count == 0 || seen.structure == Some(Structure::String) => {
                seen.contents = Contents::TooLarge;
                continue;
            }
            // A scan ends in one call if it is asked for more than there is.
            Some(Structure::Hash) => node.queue(&[
                b"HSCAN",
                key,
                b"0",
                b"COUNT",
                &number(if count == seen.len { count + 10 } else { count }),
            ]),
            Some(Structure::Set) => node.queue(&[b"SSCAN", key, b"0", b"COUNT", &number(count)]),
            Some(Structure::Zset) => node.queue(&[b"ZRANGE", key, b"0", &number(count - 1)]),
            Some(Structure::Stream) => {
                node.queue(&[b"XRANGE", key, b"-", b"+", b"COUNT", &number(count.div_ceil(2))]);
                node.queue(&[b"XREVRANGE", key, b"+", b"-", b"COUNT", &number(count / 2)]);
            }
            _ => node.queue(&[b"LRANGE", key, b"0", &number(count - 1)]),
        }
        asked.push(seen);
    }
    let mut replies = node.exchange()?;
    for seen in asked {
        let [first, second] = [true, seen.structure == Some(Structure::Stream)]
            .map(|sent| sent.then(|| seen.unless_refused(replies.next()?))?);
        seen.contents = first
            .and_then(|reply| contents(seen.structure?, reply, second))
            .unwrap_or(Contents::Unread);
    }
    Ok(())
}

/// `None` if the key has gone since it was measured.
fn contents(structure: Structure, reply: Value, newest: Option<Value>) -> Option<Contents> {
    let scanned = |reply| {
        redis::from_redis_value::<(u64, Vec<Vec<u8>>)>(reply)
            .ok()
            .filter(|(_, items)| !items.is_empty())
    };
    Some(match (structure, reply) {
        (Structure::String, Value::BulkString(value)) if !value.is_empty() => {
            Contents::Value(value)
        }
        (Structure::String, _) => return None,
        (Structure::Hash, reply) => {
            scanned(reply).map(|(cursor, items)| Contents::Fields(Fields(items), cursor == 0))?
        }
        (Structure::Set, reply) => Contents::Members(scanned(reply)?.1),
        (Structure::Zset | Structure::List, reply) => {
            Contents::Members(redis::from_redis_value(reply).ok()?)
        }
        (Structure::Stream, oldest) => {
            let entries = [Some(oldest), newest]
                .into_iter()
                .flatten()
                .flat_map(|reply| reply.into_sequence().unwrap_or_default());
            let entry = |entry| {
                redis::from_redis_value::<(String, _)>(entry)
                    .ok()
                    .and_then(|(text, fields)| Some((id(&text)?, Fields(fields))))
            };
            Contents::Entries(entries.filter_map(entry).collect())
        }
    })
}

fn groups<T>(node: &mut Node, seen: &mut Seen<T>) -> Result<(), Error> {
    node.queue(&[b"XINFO", b"GROUPS", &seen.key]);
    // This is an error too if the key has just gone.
    let reply = node
        .exchange()?
        .next()
        .filter(|reply| !matches!(reply, Value::ServerError(error) if error.code() == "ERR"));
    let groups: Vec<Vec<Value>> = reply
        .and_then(|reply| seen.unless_refused(reply))
        .as_ref()
        .and_then(convert)
        .unwrap_or_default();
    for group in &groups {
        node.queue(&[
            b"XPENDING",
            &seen.key,
            &field::<Vec<u8>>(group, "name").unwrap_or_default(),
            b"-",
            b"+",
            b"1",
        ]);
    }
    let group = |(group, pending): (&Vec<Value>, Value)| Group {
        name: String::from_utf8_lossy(&field::<Vec<u8>>(group, "name").unwrap_or_default()).into(),
        pending: field(group, "pending").unwrap_or(0),
        lag: field(group, "lag"),
        last_delivered: field::<String>(group, "last-delivered-id")
            .and_then(|text| id(&text))
            .unwrap_or_default(),
        oldest_pending: convert::<Vec<Vec<Value>>>(&pending)
            .and_then(|entries| id(&convert::<String>(entries.first()?.first()?)?)),
    };
    seen.groups = groups.iter().zip(node.exchange()?).map(group).collect();
    Ok(())
}
