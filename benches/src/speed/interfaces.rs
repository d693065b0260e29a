//! A cache's reads and writes through each interface, beside the same work written with
//! `serde_json` on the same client.

use std::convert::Infallible;

use futures_util::future::join_all;
use keyplan_runtime::{Connection, Db, Pooled, batch, get_many, get_or_load_many};
use keyplan_testkit::{Cluster, Redis};
use redis::aio::ConnectionLike;
use redis::{AsyncCommands, Commands};
use tokio::runtime::Runtime;

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::{compare, compare_async, one_thread};

const HAND: &str = "by hand";
const HOUR: u64 = 3_600_000;

/// Runs `$cases` for each size, with what both sides need to name, write and read its values.
macro_rules! for_each_size {
    ($cases:ident) => {
        $cases!(SessionById, Size::new("120 B", "session", 100, 1.5, samples::session, Session::to_json) => Session);
        $cases!(OrderById, Size::new("1.6 KB", "order", 100, 2.0, |random| samples::order(random, 15), Order::to_json) => Order);
        $cases!(OrderById, Size::new("100 KB", "order", 5, 2.0, |random| samples::order(random, 950), Order::to_json) => Order);
    };
}

/// As many values of one size as a batch takes, in both sides' types.
struct Size<V, P> {
    label: &'static str,
    prefix: &'static str,
    /// The target of `get_or_load_many`.
    target: f64,
    values: Vec<V>,
    copies: Vec<P>,
}

impl<V, P: Checked> Size<V, P> {
    fn new(
        label: &'static str,
        prefix: &'static str,
        count: usize,
        target: f64,
        sample: fn(&mut fastrand::Rng) -> V,
        to_json: fn(&V) -> Result<Vec<u8>, keyplan_runtime::Invalid>,
    ) -> Self {
        let values = several(count, sample);
        let copy = |value| P::from_sonic(&to_json(value).unwrap()).unwrap();
        Self { label, prefix, target, copies: values.iter().map(copy).collect(), values }
    }

    fn ids(&self) -> std::ops::Range<u64> {
        0..self.values.len() as u64
    }

    fn name(&self, id: u64) -> String {
        format!("{}:{id}", self.prefix)
    }

    fn names(&self) -> Vec<String> {
        self.ids().map(|id| self.name(id)).collect()
    }

    fn encode(&self, id: u64) -> Vec<u8> {
        self.copies[id as usize].to_serde_json().unwrap()
    }

    fn decode(&self, bytes: Option<Vec<u8>>) -> P {
        P::from_serde_json(&bytes.unwrap()).unwrap()
    }

    fn decode_all(&self, values: Vec<Option<Vec<u8>>>) -> Vec<P> {
        values.into_iter().map(|bytes| self.decode(bytes)).collect()
    }

    fn gets(&self) -> redis::Pipeline {
        let mut pipeline = redis::pipe();
        for id in self.ids() {
            pipeline.get(self.name(id));
        }
        pipeline
    }

    fn sets(&self) -> redis::Pipeline {
        let mut pipeline = redis::pipe();
        for id in self.ids() {
            pipeline.pset_ex(self.name(id), self.encode(id), HOUR);
        }
        pipeline
    }
}

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let connect = || runtime.block_on(server.client().get_multiplexed_async_connection()).unwrap();
    let (ours, theirs) = (connect(), connect());
    through(&runtime, "a connection", &ours, async || theirs.clone());
    let db = runtime.block_on(Db::connect(server.client())).unwrap();
    through(&runtime, "a `Db`", &db, async || theirs.clone());

    let pool = || deadpool_redis::Config::from_url(server.url()).create_pool(None).unwrap();
    let (db, theirs) = (Db::new(Pooled::new(pool(), async |pool| pool.get().await)), pool());
    through(&runtime, "a pool", &db, async || theirs.get().await.unwrap());
    blocking(&server);

    let cluster = Cluster::start();
    let db = runtime.block_on(Db::connect(cluster.client())).unwrap();
    let theirs = runtime.block_on(cluster.client().get_async_connection()).unwrap();
    through(&runtime, CLUSTER, &db, async || theirs.clone());
}

/// The `redis` crate has no pipeline across slots, so there the peer sends its commands at once.
const CLUSTER: &str = "a cluster";

fn through<C: ConnectionLike + Send + Sync>(
    runtime: &Runtime,
    interface: &str,
    ours: impl Connection + Copy,
    theirs: impl AsyncFn() -> C,
) {
    macro_rules! cases {
        ($entry:ident, $size:expr => $type:ident) => {
            let size: Size<_, peers::$type> = $size;
            let case = |name: &str| format!("{interface}: {name}, {}", size.label);
            let keys = || size.ids().map($entry::new).collect::<Vec<_>>();
            let sets = || {
                let pairs = size.ids().zip(&size.values);
                batch(pairs.map(|(id, value)| $entry::new(id).set(value)).collect::<Vec<_>>())
            };
            let set = async |id| {
                let (name, bytes) = (size.name(id), size.encode(id));
                theirs().await.pset_ex::<_, _, ()>(name, bytes, HOUR).await.unwrap()
            };
            let get = async |id| size.decode(theirs().await.get(size.name(id)).await.unwrap());
            let mget = async || size.decode_all(theirs().await.mget(size.names()).await.unwrap());
            let (singles, batches) = (size.values.len() as u32 * 2, 8);
            assert!(runtime.block_on(sets().run(ours)).iter().all(Result::is_ok));

            compare_async!(
                runtime,
                &case("`get`"),
                HAND,
                1.0,
                singles,
                $entry::new(0).get().run(ours).await.unwrap().unwrap(),
                get(0).await
            );
            compare_async!(
                runtime,
                &case("`set`"),
                HAND,
                0.9,
                singles,
                $entry::new(0).set(&size.values[0]).run(ours).await.unwrap(),
                set(0).await
            );
            compare_async!(
                runtime,
                &case("`get_many`"),
                "`MGET`",
                1.5,
                batches,
                get_many(&keys()).run(ours).await.unwrap(),
                mget().await
            );
            compare_async!(
                runtime,
                &case("`get_or_load_many`, all hits"),
                "`MGET`",
                size.target,
                batches,
                get_or_load_many(&keys(), ours, async |_| Ok::<_, Infallible>(unreachable()))
                    .await
                    .unwrap(),
                mget().await
            );
            compare_async!(
                runtime,
                &case("a batch of `get`"),
                "a pipeline",
                1.5,
                batches,
                batch(size.ids().map(|id| $entry::new(id).get()).collect::<Vec<_>>())
                    .run(ours)
                    .await,
                match interface {
                    CLUSTER => join_all(size.ids().map(get)).await,
                    _ => size.decode_all(size.gets().query_async(&mut theirs().await).await.unwrap()),
                }
            );
            compare_async!(
                runtime,
                &case("a batch of `set`"),
                "a pipeline",
                1.5,
                batches,
                sets().run(ours).await,
                match interface {
                    CLUSTER => drop(join_all(size.ids().map(set)).await),
                    _ => size.sets().exec_async(&mut theirs().await).await.unwrap(),
                }
            );
        };
    }
    for_each_size!(cases);
}

fn unreachable<T>() -> Vec<T> {
    panic!("every key is cached")
}

fn blocking(server: &Redis) {
    let (mut ours, mut theirs) = (server.connection(), server.connection());
    macro_rules! cases {
        ($entry:ident, $size:expr => $type:ident) => {
            let size: Size<_, peers::$type> = $size;
            let case = |name: &str| format!("blocking: {name}, {}", size.label);
            let sets = || {
                let pairs = size.ids().zip(&size.values);
                batch(pairs.map(|(id, value)| $entry::new(id).set(value)).collect::<Vec<_>>())
            };
            assert!(sets().run_blocking(&mut ours).iter().all(Result::is_ok));
            compare(
                &case("`get`"),
                HAND,
                1.0,
                || $entry::new(0).get().run_blocking(&mut ours).unwrap().unwrap(),
                || size.decode(theirs.get(size.name(0)).unwrap()),
            );
            compare(
                &case("`set`"),
                HAND,
                0.9,
                || $entry::new(0).set(&size.values[0]).run_blocking(&mut ours).unwrap(),
                || theirs.pset_ex::<_, _, ()>(size.name(0), size.encode(0), HOUR).unwrap(),
            );
            compare(
                &case("`get_many`"),
                "`MGET`",
                1.5,
                || {
                    let keys: Vec<_> = size.ids().map($entry::new).collect();
                    get_many(&keys).run_blocking(&mut ours).unwrap()
                },
                || size.decode_all(theirs.mget(size.names()).unwrap()),
            );
            compare(
                &case("a batch of `set`"),
                "a pipeline",
                1.5,
                || sets().run_blocking(&mut ours),
                || size.sets().exec(&mut theirs).unwrap(),
            );
        };
    }
    for_each_size!(cases);
}
