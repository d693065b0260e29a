//! Reads what keys hold: never more than a bounded sample of each, and a bounded amount at a time.

use keyplan_runtime::Reply;
use keyplan_runtime::v3::inspect::field;

use super::node::{Node, bytes, items, labelled, number, refusal, strings, text};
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
    let command = |seen: &Seen<T>| -> Option<&str> {
        Some(match seen.structure {
            None if seen.interest == Interest::Contents(Structure::String)
                && seen.refusal.is_none() =>
            {
                "TYPE"
            }
            Some(Structure::Stream) if seen.interest == Interest::Length => "XLEN",
            _ if !seen.is_wanted() => return None,
            Some(Structure::String) | None => "STRLEN",
            Some(Structure::Hash) => "HLEN",
            Some(Structure::Set) => "SCARD",
            Some(Structure::Zset) => "ZCARD",
            Some(Structure::List) => "LLEN",
            Some(Structure::Stream) => "XLEN",
        })
    };
    for seen in page.iter() {
        if let Some(command) = command(seen) {
            node.queue(command, &[&seen.key]);
        }
    }
    let mut replies = node.exchange()?;
    page.retain_mut(|seen| {
        match command(seen).map(|command| (command, replies.next().unwrap_or_default())) {
            None => true,
            Some(("TYPE", reply)) => seen.take_type(reply),
            Some((_, reply)) => {
                seen.len = seen.unless_refused(reply).as_ref().and_then(number).unwrap_or(0);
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
        let digits = |number: u64| number.to_string().into_bytes();
        match seen.structure {
            Some(Structure::String) if seen.len <= MAX_READ => {
                node.queue("GETRANGE", &[key, b"0", &digits(MAX_READ)])
            }
            Some(Structure::Stream) if seen.len == 0 => continue,
            _ if count == 0 || seen.structure == Some(Structure::String) => {
                seen.contents = Contents::TooLarge;
                continue;
            }
            // A scan ends in one call if it is asked for more than there is.
            Some(Structure::Hash) => node.queue(
                "HSCAN",
                &[key, b"0", b"COUNT", &digits(if count == seen.len { count + 10 } else { count })],
            ),
            Some(Structure::Set) => node.queue("SSCAN", &[key, b"0", b"COUNT", &digits(count)]),
            Some(Structure::Zset) => node.queue("ZRANGE", &[key, b"0", &digits(count - 1)]),
            Some(Structure::Stream) => {
                node.queue("XRANGE", &[key, b"-", b"+", b"COUNT", &digits(count.div_ceil(2))]);
                node.queue("XREVRANGE", &[key, b"+", b"-", b"COUNT", &digits(count / 2)]);
            }
            _ => node.queue("LRANGE", &[key, b"0", &digits(count - 1)]),
        }
        asked.push(seen);
    }
    let mut replies = node.exchange()?;
    for seen in asked {
        let first = replies.next().and_then(|reply| seen.unless_refused(reply));
        let mut newest = None;
        if seen.structure == Some(Structure::Stream) {
            newest = replies.next().and_then(|reply| seen.unless_refused(reply));
        }
        seen.contents = first
            .and_then(|reply| contents(seen.structure?, reply, newest))
            .unwrap_or(Contents::Unread);
    }
    Ok(())
}

/// `None` if the key has gone since it was measured.
fn contents(structure: Structure, reply: Reply, newest: Option<Reply>) -> Option<Contents> {
    let scanned = |reply| labelled(reply).filter(|(_, items)| !items.is_empty());
    Some(match structure {
        Structure::String => Contents::Value(bytes(reply).filter(|value| !value.is_empty())?),
        Structure::Hash => {
            let (cursor, items) = scanned(reply)?;
            Contents::Fields(Fields(items), cursor == b"0")
        }
        Structure::Set => Contents::Members(scanned(reply)?.1),
        Structure::Zset | Structure::List => Contents::Members(strings(reply)?),
        Structure::Stream => {
            let entry = |entry| {
                let (text, fields) = labelled(entry)?;
                Some((id(str::from_utf8(&text).ok()?)?, Fields(fields)))
            };
            let entries = [reply].into_iter().chain(newest).filter_map(items).flatten();
            Contents::Entries(entries.filter_map(entry).collect())
        }
    })
}

fn groups<T>(node: &mut Node, seen: &mut Seen<T>) -> Result<(), Error> {
    node.queue("XINFO GROUPS", &[&seen.key]);
    // This is an error too if the key has just gone.
    let reply = node.exchange()?.next().filter(|reply| refusal(reply) != Some("ERR"));
    let groups = reply.and_then(|reply| items(seen.unless_refused(reply)?)).unwrap_or_default();
    let mut groups: Vec<_> = groups.into_iter().filter_map(items).collect();
    // The index of a group with `ordered_by` is keyplan's own.
    groups.retain(|group| {
        !field(group, "name").and_then(text).is_some_and(|name| name.starts_with("keyplan:order:"))
    });
    let name = |group| field(group, "name").cloned().and_then(bytes).unwrap_or_default();
    for group in &groups {
        node.queue("XPENDING", &[&seen.key, &name(group), b"-", b"+", b"1"]);
    }
    let first_id = |pending| {
        let oldest = items(items(pending)?.into_iter().next()?)?;
        id(text(oldest.first()?)?)
    };
    for (group, pending) in groups.iter().zip(node.exchange()?) {
        let last_delivered = field(group, "last-delivered-id").and_then(text).and_then(id);
        seen.groups.push(Group {
            name: String::from_utf8_lossy(&name(group)).into(),
            pending: field(group, "pending").and_then(number).unwrap_or(0),
            lag: field(group, "lag").and_then(number),
            last_delivered: last_delivered.unwrap_or_default(),
            oldest_pending: first_id(pending),
        });
    }
    Ok(())
}
