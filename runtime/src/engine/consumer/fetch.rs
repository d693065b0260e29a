//! The two requests that bring entries: a *read* of new ones, and a *search* for those that are due.

use std::time::{Duration, Instant};

use super::client::GroupClient;
use super::in_flight::{Origin, Pending};
use crate::catalogue::scripts;
use crate::engine::{dead_letter, raw_entries};
use crate::wire::{Command, Connection, Reply, Request, reply};
use crate::{Error, StreamId};

#[derive(Clone, Copy)]
pub(super) enum Fetch {
    Read { block: Option<Duration> },
    Search { origin: Origin, takes_suspect: bool, most_held: usize },
}

/// The entries themselves wait in `InFlight`.
pub(super) struct Fetched {
    pub count: usize,
    /// After a search, when its origin is next searched.
    pub search: Option<(Origin, Instant)>,
}

/// Sends the waiting acknowledgements and reads new entries, in one round trip.
pub(super) async fn read(
    client: &GroupClient,
    count: usize,
    block: Option<Duration>,
) -> Result<Fetched, Error> {
    let is_ordered = client.group.ordered_by.is_some();
    let owner = if is_ordered { "keyplan:new" } else { &client.name };
    let mut read = Command::words("XREADGROUP GROUP").arg(client.group.name).arg(owner);
    read = read.arg("COUNT").arg(count);
    if let Some(block) = block {
        // To block for 0 is to block for ever.
        read = read.arg("BLOCK").arg(block.as_millis() as u64 + 1);
    }
    read = read.arg("STREAMS").key_arg(client.key_of(Origin::Stream)).arg(">");
    let acks = client.take_acks();
    let ack = acks.command();
    let commands = Vec::from_iter(ack.iter().chain([&read]));
    let request = Request { blocks: block, ..Request::pipeline(&commands) };
    let mut replies = (&client.link()).send_request(request).await?;
    let streams = reply::unless_error(replies.pop().ok_or_else(Error::unexpected)?);
    if !replies.iter().any(|reply| matches!(reply, Reply::Error(_))) {
        acks.sent();
    }
    let entries = raw_entries(reply::alternating(streams?)?.pop().unwrap_or_default())?;
    let count = entries.len();
    if is_ordered {
        return Ok(Fetched { count, search: None });
    }
    let since = Instant::now();
    client.in_flight().waiting.extend(entries.into_iter().map(|(id, fields)| {
        let origin = Origin::Stream;
        (Pending { origin, id_in_origin: id, id, attempt: 1, is_suspect: false, since }, fields)
    }));
    Ok(Fetched { count, search: None })
}

/// Claims entries whose wait is over, and queues those that others have abandoned.
pub(super) async fn search(
    client: &GroupClient,
    count: usize,
    origin: Origin,
    takes_suspect: bool,
    most_held: usize,
) -> Result<Fetched, Error> {
    // An entry whose acknowledgement still waits must not look abandoned.
    client.acknowledge().await?;
    let claim = client.script(&scripts::CLAIM, &[client.key_of(origin)]).arg(count);
    let claim = claim.arg(if takes_suspect { "suspect" } else { "" });
    let claim = claim.arg(if origin == Origin::DeadLetters { "dead" } else { "" }).arg(most_held);
    let asked = Instant::now();
    let [pause, is_suspect, entries, lost] = reply::tuple(client.send(claim).await?)?;
    client.count_lost(lost)?;
    let is_suspect = reply::flag(is_suspect)?;
    // The reply may have lain unread, which matters where a late start would break the order.
    let since = if client.group.ordered_by.is_some() { asked } else { Instant::now() };
    let search = Some((origin, Instant::now() + Duration::from_millis(reply::count(pause)?)));
    let entry = |entry| {
        let [id, attempt, fields] = reply::tuple(entry)?;
        let id_in_origin = StreamId::from_reply(&id)?;
        let (id, fields) = match origin {
            Origin::Stream => (id_in_origin, reply::list(fields)?),
            Origin::DeadLetters => dead_letter::open(id_in_origin, reply::list(fields)?),
        };
        let attempt = reply::number(&attempt).unwrap_or(u32::MAX).max(1);
        Ok((Pending { origin, id_in_origin, id, attempt, is_suspect, since }, fields))
    };
    let mut entries =
        reply::list(entries)?.into_iter().map(entry).collect::<Result<Vec<_>, Error>>()?;
    let mut in_flight = client.in_flight();
    // One can still be in this consumer's hands, if its renewals did not get through.
    entries.retain(|(entry, _)| !in_flight.started.contains_key(&(origin, entry.id_in_origin)));
    let count = entries.len();
    in_flight.waiting.extend(entries);
    Ok(Fetched { count, search })
}
