//! `bill`: hands a meter's whole units to a ledger.

use std::fmt;
use std::num::NonZeroU64;
use std::ops::Deref;

use crate::engine::{self, Billing};
use crate::schema::pattern::Companion;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::ttl::TtlState;
use crate::wire::Connection;
use crate::{Entry, Error, Key, Selection, kind};

/// Whole units that have left the meter `E`, and are to be billed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Charge<E> {
    /// It is the same each time that this charge is offered, so the ledger ignores an id that it has.
    pub id: String,
    /// How many units there are.
    pub units: u64,
    /// How much of the meter each stands for. It is that of the `bill` that made the charge.
    pub unit: NonZeroU64,
    /// The meter that they came from.
    pub key: E,
}

/// Why `bill` failed. Nothing is lost: the next `bill` goes on from there.
#[derive(Debug, Clone)]
pub enum BillError<E> {
    /// The ledger's own error.
    Ledger(E),
    /// Redis failed, or holds an invalid count.
    Redis(Error),
}

impl<E> BillError<E> {
    /// Turns both kinds into the ledger's error type, such as `anyhow::Error` or `Box<dyn Error>`.
    pub fn flatten(self) -> E
    where
        E: From<Error>,
    {
        match self {
            Self::Ledger(error) => error,
            Self::Redis(error) => error.into(),
        }
    }
}

impl<E: fmt::Display> fmt::Display for BillError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ledger(error) => write!(f, "the ledger failed: {error}"),
            Self::Redis(error) => error.fmt(f),
        }
    }
}

impl<E: std::error::Error + 'static> std::error::Error for BillError<E> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Ledger(error) => Some(error),
            Self::Redis(error) => Some(error),
        }
    }
}

impl<E> From<Error> for BillError<E> {
    fn from(error: Error) -> Self {
        Self::Redis(error)
    }
}

impl<E: Entry, T: TtlState> Key<E, kind::Meter, T> {
    /// Moves every whole `unit` of the count into a charge, and passes each of the meter's charges
    /// to `debit`, oldest first. Returns how many it passed.
    ///
    /// A charge is removed when `debit` succeeds. Until then every `bill` offers it again, and
    /// concurrent calls may offer it twice, so `debit` must ignore an id that it has.
    pub async fn bill<F, Failure>(
        &self,
        mut redis: impl Connection,
        unit: NonZeroU64,
        mut debit: impl FnMut(Charge<E>) -> F,
    ) -> Result<u64, BillError<Failure>>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        bill(&self.untyped(), &mut redis, unit, &mut debit).await
    }

    /// Like `bill`, on a blocking connection and with a blocking ledger.
    pub fn bill_blocking<Failure>(
        &self,
        redis: &mut impl BlockingConnection,
        unit: NonZeroU64,
        mut debit: impl FnMut(Charge<E>) -> Result<(), Failure>,
    ) -> Result<u64, BillError<Failure>> {
        block_on(self.bill(Blocking(redis), unit, |charge| std::future::ready(debit(charge))))
    }
}

impl<E: Entry + Deref<Target = Key<E, kind::Meter, T>>, T: TtlState, Open> Selection<E, Open> {
    /// Bills each selected meter, and the charges of those that have expired. It is for a periodic
    /// job, since it scans the whole keyspace. Returns how many charges it passed to `debit`.
    ///
    /// A meter that fails does not stop the others, unless Redis is down. The first error is
    /// returned at the end.
    pub async fn bill<F, Failure>(
        &self,
        mut redis: impl Connection,
        unit: NonZeroU64,
        mut debit: impl FnMut(Charge<E>) -> F,
    ) -> Result<u64, BillError<Failure>>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        let selection = &self.untyped;
        let (mut charges, mut first_error) = (0, None);
        for text in engine::list_keys(&mut redis, selection, Some(Companion::Charges)).await? {
            let meter = E::from_text(text.as_str().into());
            match bill(&meter.untyped(), &mut redis, unit, &mut debit).await {
                Ok(billed) => charges += billed,
                Err(BillError::Redis(error)) if error.is_unreachable() => return Err(error.into()),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(charges), Err)
    }

    /// Like `bill`, on a blocking connection and with a blocking ledger.
    pub fn bill_blocking<Failure>(
        &self,
        redis: &mut impl BlockingConnection,
        unit: NonZeroU64,
        mut debit: impl FnMut(Charge<E>) -> Result<(), Failure>,
    ) -> Result<u64, BillError<Failure>> {
        block_on(self.bill(Blocking(redis), unit, |charge| std::future::ready(debit(charge))))
    }
}

async fn bill<E: Entry, F, Failure>(
    meter: &engine::Key<'_>,
    redis: &mut impl Connection,
    unit: NonZeroU64,
    debit: &mut impl FnMut(Charge<E>) -> F,
) -> Result<u64, BillError<Failure>>
where
    F: Future<Output = Result<(), Failure>>,
{
    let (mut billing, mut charges) = (Billing::start(redis, meter, unit.get()).await?, 0);
    while let Some(due) = billing.due() {
        let key = E::from_text((*meter.text).into());
        let charge = Charge { id: due.id(), units: due.units, unit: due.unit, key };
        debit(charge).await.map_err(BillError::Ledger)?;
        billing.confirm(redis).await?;
        charges += 1;
    }
    Ok(charges)
}
