//! Limits, locks and `update`, beside the usual recipes for them.

use keyplan_runtime::Db;
use keyplan_testkit::Redis;
use redis::{AsyncCommands, Script};

use crate::shapes::{Hourly, Nightly, Quota, Unbounded};
use crate::timing::{compare_async, one_thread};

const FIXED_WINDOW: &str = "local count = redis.call('INCR', KEYS[1])
    if count == 1 then redis.call('PEXPIRE', KEYS[1], 3600000) end
    return { count, redis.call('PTTL', KEYS[1]) }";
const RELEASE: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";
const COMPARE_AND_SET: &str = "if (redis.call('GET', KEYS[1]) or '0') == ARGV[1] then
    redis.call('SET', KEYS[1], ARGV[2], 'PX', 3600000) end";

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let db = Db::open(server.url()).unwrap();
    let mut redis = runtime.block_on(server.client().get_multiplexed_async_connection()).unwrap();

    let window = Script::new(FIXED_WINDOW);
    macro_rules! take {
        ($case:literal, $key:expr) => {
            compare_async!(
                runtime,
                $case,
                "a script for a fixed window",
                0.0,
                200,
                $key.take(1).run(&db).await.unwrap(),
                window.key("window").invoke_async::<(u64, u64)>(&mut redis).await.unwrap()
            );
        };
    }
    take!("`take`, allowed", Unbounded::new(7));
    take!("`take`, in a flood of refusals", Hourly::new(7));

    let release = Script::new(RELEASE);
    compare_async!(
        runtime,
        "`hold` of a free lock",
        "`SET NX`, and a script to release",
        0.0,
        100,
        Nightly::new(7).hold(&db, async |fence| fence).await.unwrap(),
        {
            let token = fastrand::u128(..).to_string();
            let mut set = redis::cmd("SET");
            set.arg(&["own", &token, "NX", "PX", "30000"]).exec_async(&mut redis).await.unwrap();
            release.key("own").arg(token).invoke_async::<()>(&mut redis).await.unwrap();
        }
    );

    let swap = Script::new(COMPARE_AND_SET);
    compare_async!(
        runtime,
        "`update`",
        "`GET`, and a script to compare and set",
        0.0,
        100,
        Quota::new(1, 1).update(&db, |old| old.unwrap_or(0) + 1).await.unwrap(),
        {
            let old = redis.get::<_, Option<u64>>("count").await.unwrap().unwrap_or(0);
            swap.key("count").arg(old).arg(old + 1).invoke_async::<()>(&mut redis).await.unwrap();
        }
    );
}
