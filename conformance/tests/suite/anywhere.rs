//! Runs one test through each kind of connection.

#[cfg(feature = "adapters")]
#[expect(dead_code, reason = "it is a program too")]
#[path = "../../../generated-example/examples/fred.rs"]
mod fred_adapter;
#[cfg(feature = "adapters")]
#[expect(dead_code, reason = "it is a program too")]
#[path = "../../../generated-example/examples/redis_0_32.rs"]
mod redis_adapter;

use keyplan_runtime::v3::engine::{BlockingLink, Counters, Refusals};
use keyplan_runtime::{
    Command, Connection, Db, DbOptions, Error, Pooled, Reply, Request, Transport,
};
use keyplan_testkit::PATIENCE;
use redis::FromRedisValue;
use redis::aio::MultiplexedConnection;
use redis::cluster_async::ClusterConnection;

use crate::support::{CLUSTER, Connection as _, SERVER, connect};

/// Makes a test of each function for each way to reach Redis. The function takes `&Anywhere`.
macro_rules! everywhere {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            crate::anywhere::everywhere!(@ways $test: resp2 resp3 cluster db cluster_db deadpool bb8);
            #[cfg(feature = "adapters")]
            crate::anywhere::everywhere!(@ways $test: fred redis_0_32);
        }
    )*};
    (@ways $test:ident: $($way:ident)*) => {$(
        #[tokio::test]
        async fn $way() {
            super::$test(&crate::anywhere::Anywhere::$way().await).await;
        }
    )*};
}
pub(crate) use everywhere;

/// Operations run on the `Db` if there is one. The test's own commands never do.
#[derive(Clone)]
pub struct Anywhere {
    db: Option<Db>,
    plain: Plain,
}

#[derive(Clone)]
enum Plain {
    Node(MultiplexedConnection),
    Cluster(ClusterConnection),
}

const PATIENT: DbOptions = DbOptions { timeout: PATIENCE };

impl Anywhere {
    pub async fn at(url: String) -> Self {
        Self { db: None, plain: Plain::Node(connect(&redis::Client::open(url).unwrap()).await) }
    }

    async fn over(transport: impl Transport) -> Self {
        Self::resp2().await.through(Db::new_with(transport, PATIENT))
    }

    /// Like this, with the operations on `db`.
    pub fn through(self, db: Db) -> Self {
        Self { db: Some(db), ..self }
    }

    pub async fn resp2() -> Self {
        Self::at(SERVER.url()).await
    }

    pub async fn resp3() -> Self {
        Self::at(SERVER.url() + "?protocol=resp3").await
    }

    pub async fn cluster() -> Self {
        Self {
            db: None,
            plain: Plain::Cluster(CLUSTER.client().get_async_connection().await.unwrap()),
        }
    }

    pub async fn db() -> Self {
        Self {
            db: Some(Db::connect_with(SERVER.client(), PATIENT).await.unwrap()),
            ..Self::resp2().await
        }
    }

    pub async fn cluster_db() -> Self {
        Self {
            db: Some(Db::connect_with(CLUSTER.client(), PATIENT).await.unwrap()),
            ..Self::cluster().await
        }
    }

    pub async fn deadpool() -> Self {
        let pool = deadpool_redis::Config::from_url(SERVER.url()).create_pool(None).unwrap();
        Self::over(Pooled::new(pool, |pool| async move { pool.get().await })).await
    }

    pub async fn bb8() -> Self {
        let manager = bb8_redis::RedisConnectionManager::new(SERVER.url()).unwrap();
        let pool = bb8_redis::bb8::Pool::builder().build_unchecked(manager);
        Self::over(Pooled::new(pool, |pool| async move { pool.get_owned().await })).await
    }

    #[cfg(feature = "adapters")]
    pub async fn fred() -> Self {
        use fred::prelude::{Builder, ClientLike, Config};
        let client =
            Builder::from_config(Config::from_url(&SERVER.url()).unwrap()).build().unwrap();
        client.init().await.unwrap();
        Self::over(fred_adapter::Fred(client.into())).await
    }

    #[cfg(feature = "adapters")]
    pub async fn redis_0_32() -> Self {
        let client = redis_0_32::Client::open(SERVER.url()).unwrap();
        Self::over(redis_adapter::OldRedis(client.get_connection_manager().await.unwrap())).await
    }

    /// Runs one command, whose words spaces separate.
    pub async fn call<T: FromRedisValue>(&self, line: impl AsRef<str>) -> T {
        match &self.plain {
            Plain::Node(node) => node.call(line).await,
            Plain::Cluster(cluster) => cluster.call(line).await,
        }
    }

    pub async fn send(&self, line: impl AsRef<str>) {
        self.call::<()>(line).await;
    }

    /// Runs one command whose words may hold spaces.
    pub async fn call_words(&self, words: &[&str]) -> redis::Value {
        let mut command = redis::cmd(words[0]);
        command.arg(&words[1..]);
        match self.plain.clone() {
            Plain::Node(mut node) => command.query_async(&mut node).await.unwrap(),
            Plain::Cluster(mut cluster) => command.query_async(&mut cluster).await.unwrap(),
        }
    }

    pub async fn millis_left(&self, key: &impl std::fmt::Display) -> i64 {
        self.call(format!("PTTL {key}")).await
    }
}

impl Connection for &Anywhere {
    async fn send_request(&mut self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        match (self.db.as_ref(), &self.plain) {
            (Some(mut db), _) => db.send_request(request).await,
            (None, Plain::Node(node)) => Box::pin({ node }.send_request(request)).await,
            (None, Plain::Cluster(cluster)) => Box::pin({ cluster }.send_request(request)).await,
        }
    }

    fn share(&self) -> Option<Self> {
        Some(self)
    }

    fn blocking_link(&self) -> Option<std::sync::Arc<dyn BlockingLink>> {
        self.db.as_ref()?.blocking_link()
    }

    fn invalidate_later(&self, deletions: &mut dyn Iterator<Item = Command>) {
        self.db.iter().for_each(|db| db.invalidate_later(deletions));
    }

    fn counters(&self) -> &Counters {
        self.db.as_ref().map_or(Counters::NONE, Db::counters)
    }

    fn is_invalidating(&self, key: &str) -> bool {
        self.db.iter().any(|db| db.is_invalidating(key))
    }

    fn refusals(&self) -> Option<&Refusals> {
        self.db.as_ref().map(Db::known_refusals)
    }

    fn identity(&self) -> Option<usize> {
        self.db.as_ref()?.identity()
    }

    fn primary_of(&self, slot: u16) -> Option<usize> {
        self.db.as_ref()?.primary_of(slot)
    }
}
