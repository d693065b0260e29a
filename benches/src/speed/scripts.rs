//! A declared script, beside the same Lua in a `redis::Script`.

use keyplan_testkit::Redis;

use crate::shapes::{Quota, TakeQuota};
use crate::timing::{compare_async, one_thread};

const LIMIT: u64 = 1 << 50;
const SET_TTLS: &str =
    "redis.call('PEXPIRE', KEYS[1], ARGV[3]) redis.call('PEXPIRE', KEYS[2], ARGV[3]) return true";

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let connect = || runtime.block_on(server.client().get_multiplexed_async_connection()).unwrap();
    let (mut ours, mut theirs) = (connect(), connect());
    let lua = include_str!("../../registries/take_quota.lua");
    let script = redis::Script::new(&lua.replace("return true", SET_TTLS));
    let key = |team: u64| format!("quota:{{{}}}:{team}", 2);
    compare_async!(
        runtime,
        "a declared script on two keys with TTLs",
        "`redis::Script`",
        1.0,
        300,
        TakeQuota::call(&Quota::new(1, 0), &Quota::new(1, 7), 1, LIMIT)
            .run(&mut ours)
            .await
            .unwrap(),
        script
            .key(key(0))
            .key(key(7))
            .arg(1)
            .arg(LIMIT)
            .arg(3_600_000)
            .invoke_async::<bool>(&mut theirs)
            .await
            .unwrap()
    );
}
