//! `bill`: moves a meter's whole units into charges, and hands those to a ledger.
//!
//! A charge is made in the same step that takes its units from the meter, and it never expires. It
//! is removed only after the ledger has it. So wherever the process dies, each unit is in the
//! meter, in a charge or in the ledger. A charge that is in both is offered again with the same id.

use std::num::NonZeroU64;

use super::argument::Argument;
use super::finish::invalid_count;
use super::key::Key;
use super::plan::Plan;
use crate::catalogue::scripts::CONFIRM_CHARGE;
use crate::catalogue::table::BILL;
use crate::schema::pattern::Companion;
use crate::wire::{Command, Connection, Reply, exchange, reply};
use crate::{Error, Spec};

/// One call of `bill`. The caller gives each [`due`](Self::due) charge to its ledger, and then
/// calls [`confirm`](Self::confirm).
#[derive(Debug)]
pub struct Billing {
    spec: &'static Spec,
    charges: String,
    oldest: Option<DueCharge>,
    /// How many charges this call may still offer, so that a busy meter cannot keep it for ever.
    budget: u64,
}

/// Units that have left a meter.
#[derive(Debug)]
pub struct DueCharge {
    /// How many units there are.
    pub units: u64,
    /// How much of the meter each stands for.
    pub unit: NonZeroU64,
    entry_id: String,
    token: String,
}

impl DueCharge {
    /// What tells it from every other charge. A client that resends the script uses its token
    /// twice, so the server adds a part.
    pub fn id(&self) -> String {
        format!("{}-{}", self.token, self.entry_id)
    }
}

impl Billing {
    /// Makes a charge of the whole units that the meter has, if there are any.
    pub async fn start(
        redis: &mut impl Connection,
        key: &Key<'_>,
        unit: u64,
    ) -> Result<Self, Error> {
        let plan = Plan::new(BILL, key, Ok(&[Argument::Count(unit)]));
        let (budget, oldest) = plan.run(redis, &oldest_charge).await?;
        Ok(Self { spec: key.spec, charges: Companion::Charges.key(&key.text), oldest, budget })
    }

    /// The oldest charge that the ledger may not have yet.
    pub fn due(&self) -> Option<&DueCharge> {
        self.oldest.as_ref().filter(|_| self.budget > 0)
    }

    /// Removes the charge that is due, and goes on to the next.
    pub async fn confirm(&mut self, redis: &mut impl Connection) -> Result<(), Error> {
        let Some(charge) = self.oldest.take() else { return Ok(()) };
        let call = Command::script(&CONFIRM_CHARGE, &[&self.charges]);
        let call = call.arg(charge.entry_id).arg(charge.token).idempotent(true);
        let next = exchange::command(redis, &call).await.and_then(oldest_charge);
        (_, self.oldest) = next.map_err(|error| error.of(self.spec))?;
        self.budget = self.budget.saturating_sub(1);
        Ok(())
    }
}

/// Returns how many charges there are, and the oldest.
fn oldest_charge(reply: Reply) -> Result<(u64, Option<DueCharge>), Error> {
    let [count, entry_id, token, units, unit] = match reply {
        Reply::Nil => return Ok((0, None)),
        Reply::Bytes(_) => return Err(invalid_count()),
        reply => reply::tuple(reply)?,
    };
    let charge = DueCharge {
        units: reply::number(&units)?,
        unit: reply::number(&unit)?,
        entry_id: reply::text(&entry_id)?.into(),
        token: reply::text(&token)?.into(),
    };
    Ok((reply::count(count)?, Some(charge)))
}
