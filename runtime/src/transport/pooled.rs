//! Pools of the `redis` crate's connections.

use std::any::Any;
use std::fmt;
use std::ops::DerefMut;
use std::time::Duration;

use redis::aio::{ConnectionLike, MultiplexedConnection};

use super::clients;
use crate::wire::{Reply, Request};
use crate::{Error, Transport};

/// A [`Transport`] over a pool of the `redis` crate's async connections, such as deadpool's or bb8's.
pub struct Pooled<P, F> {
    pool: P,
    get: F,
}

impl<P, F> Pooled<P, F> {
    /// `get` takes a connection from a clone of the pool. Its failure counts as an unreachable Redis.
    pub fn new<Get: Future>(pool: P, get: F) -> Self
    where
        F: Fn(P) -> Get,
    {
        Self { pool, get }
    }
}

impl<P, F, Get, C, E> Transport for Pooled<P, F>
where
    P: Clone + Send + Sync + 'static,
    F: Fn(P) -> Get + Send + Sync + 'static,
    Get: Future<Output = Result<C, E>> + Send,
    C: DerefMut<Target: ConnectionLike + Send + Any + Sized> + Send,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let mut connection = (self.get)(self.pool.clone())
            .await
            .map_err(|error| Error::unreachable("the pool's address", &Error::connection(error)))?;
        // Pools open their connections with a timeout of 500 ms, which would cut the `Db`'s short.
        // It is lifted on a clone, since other code uses the pool too.
        let own = <dyn Any>::downcast_ref::<MultiplexedConnection>(&*connection).cloned();
        if let Some(mut own) = own {
            own.set_response_timeout(Duration::MAX);
            return clients::send(&mut own, request).await;
        }
        clients::send(&mut *connection, request).await
    }
}

impl<P, F> fmt::Debug for Pooled<P, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pooled").finish_non_exhaustive()
    }
}
