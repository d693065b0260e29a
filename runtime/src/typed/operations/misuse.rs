//! Words the compiler's errors for common mistakes. Nothing here can be called.

use std::future::{Pending, pending};
use std::marker::PhantomData;
use std::ops::Deref;

use super::batch::{Batch, Transaction};
use super::limit::Taken;
use super::many::Many;
use super::meter::{AddOrLoad, MeterOp};
use super::op::Op;
use super::pages::Pages;
use super::script::ScriptOp;
use super::waiting::WaitingPop;
use crate::Key;
use crate::typed::kind::{CallerRate, Limit};

#[diagnostic::on_unimplemented(
    message = "`{Self}` does not have this operation",
    label = "its role, structure or TTL in the registry rules this out",
    note = "the docs of `{Self}` list the operations that it has"
)]
pub trait HasOperation {
    fn never() -> Op<()>;
}

/// Where the search for a method ends if an entry lacks it. The compiler would otherwise advise
/// implementing `Iterator` or `redis::Commands`.
pub struct Missing<E>(PhantomData<fn() -> E>);

#[doc(hidden)]
impl<E, K, T> Deref for Key<E, K, T> {
    type Target = Missing<E>;

    fn deref(&self) -> &Missing<E> {
        &Missing(PhantomData)
    }
}

// No macro writes these, since the error would then explain the macro.
#[doc(hidden)]
#[rustfmt::skip]
impl<E> Missing<E> {
    pub fn get(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn take(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn delete(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn exists(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn len(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn touch(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn pop(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn members(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn without_ttl(&self) -> Op<()> where E: HasOperation { E::never() }
    pub fn set(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn set_if_absent(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn publish(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn append(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn add(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn remove(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn push_back(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn increment(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn contains(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn with_ttl(&self, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn get_or_load(&self, _: impl Sized, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn update(&self, _: impl Sized, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
    pub fn consumer(&self, _: impl Sized, _: impl Sized) -> Op<()> where E: HasOperation { E::never() }
}

#[diagnostic::on_unimplemented(
    message = "the caller sets the rate of `{Self}`",
    label = "call `.with_rate(count, per)` on the key first"
)]
pub trait HasRate {
    fn never() -> Op<Taken>;
}

#[doc(hidden)]
#[rustfmt::skip]
impl<E, T> Key<E, Limit<CallerRate>, T> {
    pub fn take(&self, _: u64) -> Op<Taken> where E: HasRate { E::never() }
}

/// Nothing implements it.
pub trait IsRun {}

// Awaiting an operation is an error, in which the compiler quotes this bound with its comment.
macro_rules! needs_run {
    ($($type:ty $(, $more:ident)?;)*) => {$(
        #[doc(hidden)]
        impl<T $(, $more)?> IntoFuture for $type
        where
            Self: IsRun, // Put `.run(&db)` before `.await`, or nothing is sent.
        {
            type Output = ();
            type IntoFuture = Pending<()>;

            fn into_future(self) -> Pending<()> {
                pending()
            }
        }
    )*};
}

needs_run! {
    Op<T>;
    MeterOp<E, T>, E;
    AddOrLoad<T>;
    Pages<T>;
    ScriptOp<T>;
    WaitingPop<T>;
    Many<'_, T>;
    Batch<T>;
    Transaction<T>;
}
