//! `update`: reads, changes and writes a `kv` string or record in one step.

use std::borrow::Borrow;
use std::future::ready;

use super::arguments::{AsArgument, Rewriter, fields};
use super::contents::Readable;
use crate::engine::{self, Update};
use crate::schema::codec::Codec;
use crate::transport::{Blocking, BlockingConnection, block_on};
use crate::typed::kind::{self, Kv, OrDefault, OrNone};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::Connection;
use crate::{Entry, Error, Invalid, Key, Spread, Stored};

macro_rules! update {
    ($(impl[$($parameters:tt)*] $kind:ty, $old:ty, $codec:expr, $encode:ident;)*) => {$(
        impl<$($parameters)*, T: TtlState> Key<E, $kind, T> {
            /// Stores what `change` makes of the value, and returns that. If another write comes in
            /// between, `change` is called again, up to 50 times in all. Fields that the registry
            /// does not declare stay.
            pub async fn update(
                &self,
                redis: impl Connection,
                mut change: impl FnMut($old) -> E::Value,
            ) -> Result<E::Value, Error>
            where
                T: HasTtl,
            {
                self.try_update(redis, |old| ready(Ok(change(old)))).await
            }

            /// Like `update`, where `change` can wait, and can fail so that nothing is written.
            pub async fn try_update<F, Failure: From<Error>>(
                &self,
                redis: impl Connection,
                change: impl FnMut($old) -> F,
            ) -> Result<E::Value, Failure>
            where
                F: Future<Output = Result<E::Value, Failure>>,
                T: HasTtl,
            {
                let key = engine::Key { codec: $codec, ..self.untyped() };
                let encode = |value: &E::Value| $encode::<E>(value.borrow());
                update::<E, $kind, _, _, _>(key, redis, change, encode).await
            }

            /// Like `update`, on a blocking connection.
            pub fn update_blocking(
                &self,
                redis: &mut impl BlockingConnection,
                change: impl FnMut($old) -> E::Value,
            ) -> Result<E::Value, Error>
            where
                T: HasTtl,
            {
                block_on(self.update(Blocking(redis), change))
            }
        }
    )*};
}

update! {
    impl[E: Stored, V: 'static] kind::String<Kv<OrNone>, V>, Option<E::Value>, Some(Rewriter::<E>::NEW), plain;
    impl[E: Stored, V: 'static] kind::String<Kv<OrDefault>, V>, E::Value, Some(Rewriter::<E>::NEW), plain;
    impl[E: Spread, D: 'static] kind::Record<Kv<D>>, Option<E::Value>, None, fields;
}

fn plain<E: Stored>(value: &E::Input) -> Result<Vec<u8>, Invalid> {
    E::codec().encode_plain(value)
}

async fn update<E: Entry, K: Readable<E>, F, Failure: From<Error>, A: AsArgument>(
    key: engine::Key<'_>,
    mut redis: impl Connection,
    mut change: impl FnMut(K::Found<K::Value>) -> F,
    encode: impl Fn(&K::Value) -> A,
) -> Result<K::Value, Failure>
where
    F: Future<Output = Result<K::Value, Failure>>,
{
    let mut update = Update::new(key);
    loop {
        let old = match update.read(&mut redis).await? {
            Some(contents) => K::decode(&contents).map(Some),
            None => K::absent(),
        };
        let old = old.and_then(K::found).map_err(|error| error.of(E::SPEC));
        let old = old.inspect_err(|error| redis.counters().add_error(E::SPEC, error))?;
        let new = change(old).await?;
        let encoded = encode(&new);
        let value = encoded.as_argument().map_err(|why| Error::refused(why).of(E::SPEC))?;
        if update.write(&mut redis, value).await? {
            return Ok(new);
        }
    }
}
