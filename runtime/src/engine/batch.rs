//! Many plans in one round trip.

use tracing::{Instrument, Span};

use super::plan::Plan;
use super::send::CacheWrites;
use super::span;
use crate::schema::pattern::slot;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply};
use crate::{Error, ErrorKind, Role};

/// Sends plans of any entries and in any cluster slots. Returns the outcome of each, for its
/// [`finish`](Plan::finish).
pub async fn batch(redis: &mut impl Connection, plans: &[&Plan]) -> Vec<Outcome> {
    let stale = stale_places(redis, plans);
    let writes = CacheWrites::begin(redis, plans);
    let outcomes = pipeline(redis, plans).instrument(open("batch", plans)).await;
    writes.end(&outcomes);
    with_misses(outcomes, stale)
}

/// Sends plans between `MULTI` and `EXEC`. Nothing is sent if one is invalid, or if their keys are in
/// different slots and their registry does not say `cluster: false`.
pub async fn transaction(
    redis: &mut impl Connection,
    plans: &[&Plan],
) -> Result<Vec<Outcome>, Error> {
    let span = open("transaction", plans);
    let sent = atomically(redis, plans).instrument(span.clone()).await;
    sent.inspect_err(|error| span::record_error(&span, error))
}

fn open(name: &'static str, plans: &[&Plan]) -> Span {
    let span = span::open(name, None);
    span::record_size(&span, plans.len());
    span
}

fn stale_places(redis: &impl Connection, plans: &[&Plan]) -> Vec<usize> {
    (0..plans.len()).filter(|&place| plans[place].is_stale(redis)).collect()
}

fn with_misses(mut outcomes: Vec<Outcome>, places: Vec<usize>) -> Vec<Outcome> {
    for place in places {
        if let Ok(reply) = &mut outcomes[place] {
            *reply = Reply::Nil;
        }
    }
    outcomes
}

async fn pipeline(redis: &mut impl Connection, plans: &[&Plan]) -> Vec<Outcome> {
    if plans.len() > 1
        && exchange::may_merge(redis)
        && let Some(outcomes) = merged(redis, plans).await
    {
        return outcomes;
    }
    let mut commands = Vec::with_capacity(plans.len());
    for plan in plans {
        commands.extend(plan.commands().into_iter().flatten());
    }
    let mut outcomes = exchange::pipeline(redis, &commands).await.into_iter();
    let outcome = |plan: &&Plan| plan.checked().and_then(|_| plan.outcome(&mut outcomes));
    plans.iter().map(outcome).collect()
}

/// Plain reads of caches are one `MGET`, and plain writes share one `UNLINK` for their leases.
async fn merged(redis: &mut impl Connection, plans: &[&Plan]) -> Option<Vec<Outcome>> {
    let commands = plans.iter().map(|plan| plan.command.as_ref().ok());
    let mut commands = commands.collect::<Option<Vec<_>>>()?;
    let all_are = |operation: &str, command: &str, deletions: usize| {
        plans.iter().zip(&commands).all(|(plan, own)| {
            plan.spec.role == Role::Cache
                && (plan.operation.name, plan.deletions.len()) == (operation, deletions)
                && own.name() == command
        })
    };
    if all_are("get", "GET", 0) {
        let keys: Vec<_> = commands.iter().filter_map(|get| get.key()).collect();
        return exchange::mget(redis, &keys, false).await;
    }
    // A cluster client refuses several slots at once. It would send keys of one slot, and that
    // fails while the slot migrates.
    if !(all_are("set", "SET", 1) && spans_slots(&commands)) {
        return None;
    }
    let leases = plans.iter().map(|plan| plan.deletions[0].key().unwrap_or_default());
    let unlink = Command::on_keys("UNLINK", leases).idempotent(true);
    commands.insert(0, &unlink);
    let mut outcomes = exchange::merged(redis, &commands).await?.into_iter();
    let revoked = outcomes.next()?;
    Some(outcomes.map(|set| revoked.clone().and(set)).collect())
}

async fn atomically(redis: &mut impl Connection, plans: &[&Plan]) -> Result<Vec<Outcome>, Error> {
    let mut commands = Vec::with_capacity(plans.len());
    for plan in plans {
        commands.extend(plan.commands().map_err(|error| error.of(plan.spec))?);
    }
    let single_server = plans.iter().all(|plan| plan.single_server || plan.key().is_none());
    if !single_server && spans_slots(&commands) {
        return Err(Error::stated(
            ErrorKind::CrossSlot,
            "a transaction's keys must share a cluster slot; give them one hash tag, or put `cluster: false` in the registry",
        ));
    }
    let stale = stale_places(redis, plans);
    let writes = CacheWrites::begin(redis, plans);
    let mut outcomes = match exchange::transaction(redis, &commands).await {
        Ok(outcomes) => outcomes.into_iter(),
        Err(error) => {
            writes.end(std::iter::repeat(&Err(error.clone())));
            return Err(error);
        }
    };
    let outcomes: Vec<_> = plans.iter().map(|plan| plan.outcome(&mut outcomes)).collect();
    writes.end(&outcomes);
    Ok(with_misses(outcomes, stale))
}

fn spans_slots(commands: &[&Command]) -> bool {
    let mut slots = commands.iter().filter_map(|command| command.key().map(slot));
    slots.next().is_some_and(|first| slots.any(|other| other != first))
}
