//! Many plans in one round trip.

use tracing::{Instrument, Span};

use super::finish::Sent;
use super::plan::Plan;
use super::send::CacheWrites;
use super::{scope, span};
use crate::schema::pattern::slot;
use crate::wire::exchange::{self, Outcome};
use crate::wire::{Command, Connection, Reply};
use crate::{Error, ErrorKind, Role};

/// Sends plans of any entries and in any cluster slots. Returns what each needs for its
/// [`finish`](Plan::finish).
pub async fn batch(redis: &mut impl Connection, plans: &[&Plan]) -> Vec<Sent> {
    let invalidating = invalidating_places(redis, plans);
    let writes = CacheWrites::begin(redis, plans);
    let outcomes = pipeline(redis, plans).instrument(open("batch", plans)).await;
    writes.end(&outcomes);
    sent(redis, outcomes, invalidating)
}

/// Sends plans between `MULTI` and `EXEC`. Nothing is sent if one is invalid, or if their keys are in
/// different slots and their registry does not say `cluster: false`.
pub async fn transaction(redis: &mut impl Connection, plans: &[&Plan]) -> Result<Vec<Sent>, Error> {
    let span = open("transaction", plans);
    let sent = atomically(redis, plans).instrument(span.clone()).await;
    sent.inspect_err(|error| span::record_error(&span, error))
}

fn open(name: &'static str, plans: &[&Plan]) -> Span {
    let span = span::open(name, None);
    span::record_size(&span, plans.len());
    span
}

fn invalidating_places(redis: &impl Connection, plans: &[&Plan]) -> Vec<usize> {
    (0..plans.len()).filter(|&place| plans[place].is_invalidating(redis)).collect()
}

fn sent(redis: &impl Connection, mut outcomes: Vec<Outcome>, misses: Vec<usize>) -> Vec<Sent> {
    for place in misses {
        if let Ok(reply) = &mut outcomes[place] {
            *reply = Reply::Nil;
        }
    }
    let sent = |outcome| Sent { outcome, counters: redis.counters().clone() };
    outcomes.into_iter().map(sent).collect()
}

/// Brings the keys of writes into their scopes. Returns for each plan whether it may be sent.
async fn prepare(redis: &mut impl Connection, plans: &[&Plan]) -> Vec<Result<(), Error>> {
    let mut results: Vec<_> = plans.iter().map(|plan| plan.checked().map(drop)).collect();
    let (mut keys, mut places) = (Vec::new(), Vec::new());
    for (place, plan) in plans.iter().enumerate().filter(|&(place, _)| results[place].is_ok()) {
        if let Some(key) = plan.scoped.as_deref() {
            keys.push(key);
            places.push(place);
        }
    }
    if !keys.is_empty() {
        let entered = Box::pin(scope::enter(redis, &keys, false)).await;
        places.into_iter().zip(entered).for_each(|(place, own)| results[place] = own.map(drop));
    }
    results
}

async fn pipeline(redis: &mut impl Connection, plans: &[&Plan]) -> Vec<Outcome> {
    if plans.len() > 1
        && exchange::may_merge(redis)
        && let Some(outcomes) = merged(redis, plans).await
    {
        return outcomes;
    }
    let prepared = prepare(redis, plans).await;
    let mut commands = Vec::with_capacity(plans.len());
    for (plan, _) in plans.iter().zip(&prepared).filter(|(_, prepared)| prepared.is_ok()) {
        commands.extend(plan.checks.commands.iter().chain(plan.commands().into_iter().flatten()));
    }
    let outcomes = &mut exchange::pipeline(redis, &commands).await.into_iter();
    let outcome = |(plan, prepared): (&&Plan, Result<(), Error>)| {
        prepared.and_then(|()| plan.outcome(plan.checks.pass(outcomes), outcomes))
    };
    plans.iter().zip(prepared).map(outcome).collect()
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
                && plan.checks.commands.is_empty()
                && plan.scoped.is_none()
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

async fn atomically(redis: &mut impl Connection, plans: &[&Plan]) -> Result<Vec<Sent>, Error> {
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
    let invalidating = invalidating_places(redis, plans);
    let writes = CacheWrites::begin(redis, plans);
    match check_and_run(redis, plans, &commands).await {
        Ok(outcomes) => {
            writes.end(&outcomes);
            Ok(sent(redis, outcomes, invalidating))
        }
        Err(error) => {
            writes.end(std::iter::repeat(&Err(error.clone())));
            plans.iter().for_each(|plan| redis.counters().add_error(plan.spec, &error));
            Err(error)
        }
    }
}

/// A generation can be in any slot, so the checks go before the transaction.
async fn check_and_run(
    redis: &mut impl Connection,
    plans: &[&Plan],
    commands: &[&Command],
) -> Result<Vec<Outcome>, Error> {
    prepare(redis, plans).await.into_iter().collect::<Result<(), _>>()?;
    let checks: Vec<_> = plans.iter().flat_map(|plan| &plan.checks.commands).collect();
    let checks = &mut exchange::pipeline(redis, &checks).await.into_iter();
    let outcomes = &mut exchange::transaction(redis, commands).await?.into_iter();
    Ok(plans.iter().map(|plan| plan.outcome(plan.checks.pass(checks), outcomes)).collect())
}

fn spans_slots(commands: &[&Command]) -> bool {
    let mut slots = commands.iter().filter_map(|command| command.key().map(slot));
    slots.next().is_some_and(|first| slots.any(|other| other != first))
}
