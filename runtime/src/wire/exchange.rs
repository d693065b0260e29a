//! Sends commands, and copes with missing scripts and with cluster slots.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use super::command::{Command, Request};
use super::connection::Connection;
use super::reply::{self, Reply};
use crate::Error;
use crate::schema::pattern::slot;

/// The outcome of one command. An error of the server is an `Err` too.
pub type Outcome = Result<Reply, Error>;

/// Runs one command.
pub(crate) async fn command(redis: &mut impl Connection, command: &Command) -> Outcome {
    let outcome = once(redis, command).await;
    match source_if_missing(command, &outcome) {
        Some(command) => once(redis, &command).await,
        None => outcome,
    }
}

async fn once(redis: &mut impl Connection, command: &Command) -> Outcome {
    let mut replies = redis.send_request(Request::pipeline(&[command])).await?;
    reply::unless_error(replies.pop().ok_or_else(Error::unexpected)?)
}

fn source_if_missing(command: &Command, outcome: &Outcome) -> Option<Command> {
    outcome.as_ref().err().filter(|error| error.code() == Some("NOSCRIPT"))?;
    command.with_source()
}

/// Runs the commands in one round trip. They may be in any slots, and those in one run in order.
pub(crate) async fn pipeline(redis: &mut impl Connection, commands: &[&Command]) -> Vec<Outcome> {
    if !may_merge(redis) {
        return Box::pin(by_slot(redis, commands)).await;
    }
    match on_one_node(redis, commands).await {
        Ok(outcomes) => outcomes,
        // A cluster client has refused before sending anything.
        Err(error) if error.code() == Some("CROSSSLOT") => Box::pin(by_slot(redis, commands)).await,
        Err(error) => vec![Err(error); commands.len()],
    }
}

/// Sends a request for each slot, or for each primary if the connection knows them.
async fn by_slot<C: Connection>(redis: &mut C, commands: &[&Command]) -> Vec<Outcome> {
    let mut slots = BTreeMap::<usize, (Vec<usize>, Vec<&Command>)>::new();
    for (place, &command) in commands.iter().enumerate() {
        let slot = slot(command.key().unwrap_or_default());
        let group = redis.primary_of(slot).unwrap_or(slot.into());
        slots.entry(group).or_default().extend([(place, command)]);
    }
    let mut results = Vec::new();
    if let Some(mut handles) = slots.values().map(|_| redis.share()).collect::<Option<Vec<_>>>() {
        let mut sends = Vec::new();
        for (redis, (_, commands)) in handles.iter_mut().zip(slots.values()) {
            sends.push(on_one_node(redis, commands));
        }
        results = join_all(sends).await;
    } else {
        for (_, commands) in slots.values() {
            // Waiting for each slot of a silent node in turn would have no useful bound.
            results.push(match results.last() {
                Some(Err(error)) if error.is_unreachable() => Err(error.clone()),
                _ => on_one_node(redis, commands).await,
            });
        }
    }
    let mut outcomes = vec![Ok(Reply::Nil); commands.len()];
    for ((places, _), result) in slots.into_values().zip(results) {
        let own = result.unwrap_or_else(|error| vec![Err(error); places.len()]);
        places.into_iter().zip(own).for_each(|(place, outcome)| outcomes[place] = outcome);
    }
    outcomes
}

async fn on_one_node(
    redis: &mut impl Connection,
    commands: &[&Command],
) -> Result<Vec<Outcome>, Error> {
    let Some((_, earlier)) = commands.split_last() else { return Ok(Vec::new()) };
    let replies = match send(redis, commands, sources(earlier), false).await {
        // A cluster client can follow a migrating slot only with one command at a time.
        Err(error)
            if matches!(error.code(), Some("ASK" | "MOVED"))
                && commands.iter().all(|command| command.is_idempotent()) =>
        {
            return Ok(Box::pin(in_turn(redis, commands)).await);
        }
        replies => replies?,
    };
    let mut outcomes: Vec<_> = replies.into_iter().map(reply::unless_error).collect();
    for (command, outcome) in commands.iter().zip(&mut outcomes) {
        if let Some(command) = source_if_missing(command, outcome) {
            *outcome = once(redis, &command).await;
        }
    }
    Ok(outcomes)
}

/// Runs each command after the reply to the one before, and stops at the first that gets none.
pub(crate) async fn in_turn(redis: &mut impl Connection, commands: &[&Command]) -> Vec<Outcome> {
    let mut outcomes = Vec::<Outcome>::with_capacity(commands.len());
    for next in commands {
        outcomes.push(match outcomes.last() {
            Some(Err(error)) if error.is_unreachable() => Err(error.clone()),
            _ => command(redis, next).await,
        });
    }
    outcomes
}

/// Runs the commands with nothing in between.
pub(crate) async fn transaction(
    redis: &mut impl Connection,
    commands: &[&Command],
) -> Result<Vec<Outcome>, Error> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let replies = send(redis, commands, sources(commands), true).await?;
    Ok(replies.into_iter().map(reply::unless_error).collect())
}

/// The first call of each script with its source, by its place. A call that found its script
/// missing could only be repeated out of order.
fn sources(commands: &[&Command]) -> Vec<(usize, Command)> {
    let (mut scripts, mut sources) = (Vec::new(), Vec::new());
    for (place, command) in commands.iter().enumerate() {
        let script = command.called_script().map(|script| std::ptr::from_ref(script).addr());
        if script.is_some() && !scripts.contains(&script) {
            scripts.push(script);
            sources.extend(command.with_source().map(|source| (place, source)));
        }
    }
    sources
}

async fn send(
    redis: &mut impl Connection,
    commands: &[&Command],
    sources: Vec<(usize, Command)>,
    is_transaction: bool,
) -> Result<Vec<Reply>, Error> {
    let mut commands = commands.to_vec();
    for (place, source) in &sources {
        commands[*place] = source;
    }
    let replies =
        redis.send_request(Request { is_transaction, ..Request::pipeline(&commands) }).await?;
    if replies.len() == commands.len() { Ok(replies) } else { Err(Error::unexpected()) }
}

/// Whether one command may name keys of different slots, as far as the connection knows.
pub(crate) fn may_merge(redis: &impl Connection) -> bool {
    redis.primary_of(0).is_none()
}

/// Runs idempotent commands that name keys of any slots, which costs the server less than a command
/// for each key. `None` if one is refused, as in a cluster, so that each key needs its own after all.
pub(crate) async fn merged(
    redis: &mut impl Connection,
    commands: &[&Command],
) -> Option<Vec<Outcome>> {
    let outcomes = on_one_node(redis, commands).await;
    let outcomes = outcomes.unwrap_or_else(|error| vec![Err(error); commands.len()]);
    let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    errors.all(|error| error.is_unreachable() && error.code().is_none()).then_some(outcomes)
}

/// Reads strings with one `MGET`, which shows a key of another structure as missing. `None` if
/// each key needs a command of its own.
pub(crate) async fn mget(
    redis: &mut impl Connection,
    keys: &[&[u8]],
    is_optional: bool,
) -> Option<Vec<Outcome>> {
    if !may_merge(redis) {
        return None;
    }
    let command = Command::on_keys("MGET", keys.iter().copied()).idempotent(true).read_only(true);
    let command = if is_optional { command.optional() } else { command };
    match merged(redis, &[&command]).await?.pop()? {
        Ok(Reply::Array(values)) if values.len() == keys.len() => {
            Some(values.into_iter().map(Ok).collect())
        }
        Ok(_) => None,
        Err(error) => Some(vec![Err(error); keys.len()]),
    }
}
