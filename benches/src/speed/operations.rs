//! Hashes, sorted sets, streams and meters, beside the same work written with `redis`.

use std::collections::HashMap;
use std::num::NonZeroU64;

use keyplan_testkit::Redis;
use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::{compare_async, one_thread, report};

const HAND: &str = "by hand";

pub fn run() {
    let (server, runtime) = (Redis::start(), one_thread());
    let connect = || runtime.block_on(server.client().get_multiplexed_async_connection()).unwrap();
    let (mut ours, mut theirs) = (connect(), connect());

    let session = several(1, samples::session).remove(0);
    compare_async!(
        runtime,
        "`set`, a hash",
        "`MULTI`",
        1.0,
        300,
        SessionHash::new(1).set(&session).run(&mut ours).await.unwrap(),
        set_hash(&mut theirs, 1, &session).await
    );
    compare_async!(
        runtime,
        "`get`, a hash",
        HAND,
        1.0,
        300,
        SessionHash::new(1).get().run(&mut ours).await.unwrap().unwrap(),
        get_hash(&mut theirs, 1).await.unwrap()
    );
    compare_async!(
        runtime,
        "`add`, a sorted set with a TTL",
        "`MULTI`",
        1.0,
        300,
        Recent::new(1).add(&7, 1.5).run(&mut ours).await.unwrap(),
        {
            let key = format!("recent:{}", 1);
            redis::pipe()
                .atomic()
                .zadd(&key, 7, 1.5)
                .pexpire(&key, 3_600_000)
                .exec_async(&mut theirs)
                .await
                .unwrap()
        }
    );
    let event = several(1, samples::event).remove(0);
    let copy = peers::Event::from_sonic(&event.to_json().unwrap()).unwrap();
    compare_async!(
        runtime,
        "`append`",
        HAND,
        1.0,
        300,
        Capped::new().append(&event).run(&mut ours).await.unwrap(),
        AsyncCommands::xadd_maxlen::<_, _, _, _, String>(
            &mut theirs,
            "capped",
            redis::streams::StreamMaxlen::Approx(1000),
            "*",
            &copy.to_fields()
        )
        .await
        .unwrap()
    );

    // These pay for a guarantee that the peer does not give, so they have no target.
    let settle = redis::Script::new(
        "local n = redis.call('INCRBY', KEYS[1], ARGV[1]); local units = math.floor(n / ARGV[2]); \
         redis.call('SET', KEYS[1], n % ARGV[2], 'PX', 3600000); return { units, n % ARGV[2] }",
    );
    let unit = NonZeroU64::new(1000).unwrap();
    compare_async!(
        runtime,
        "`settle`, exact",
        "a script in floats",
        0.0,
        300,
        UsageUndeduped::new(1).settle(250, unit).run(&mut ours).await.unwrap(),
        settle
            .key(format!("plain:{}", 1))
            .arg(250)
            .arg(1000)
            .invoke_async::<(u64, u64)>(&mut theirs)
            .await
            .unwrap()
    );
    compare_async!(
        runtime,
        "`settle`, exact and with a receipt",
        "a script in floats",
        0.0,
        300,
        Usage::new(1).settle(250, unit).run(&mut ours).await.unwrap(),
        settle
            .key(format!("plain:{}", 1))
            .arg(250)
            .arg(1000)
            .invoke_async::<(u64, u64)>(&mut theirs)
            .await
            .unwrap()
    );
    let (meter, mut blocking) = (Usage::new(2), server.connection());
    let adds: Vec<_> = (0..20_000).map(|_| meter.add(1)).collect();
    let before = server.info("used_memory");
    assert!(adds.iter().all(|add| add.run_blocking(&mut blocking).is_ok()));
    let bytes = (server.info("used_memory") - before) / adds.len() as u64;
    report("a meter's receipt", &format!("{bytes} B"), "of the server's memory");
}

async fn set_hash(redis: &mut MultiplexedConnection, id: u64, session: &Session) {
    let (key, mut pipeline) = (format!("hash:{id}"), redis::pipe());
    pipeline.atomic().cmd("HSET").arg(&key).arg((
        "userId",
        &session.user_id,
        "deviceId",
        session.device_id,
        "role",
        session.role.as_str(),
    ));
    pipeline.arg((
        "expiresAt",
        session.expires_at,
        "verified",
        session.verified,
        "locale",
        &session.locale,
    ));
    let optional = [("referrer", &session.referrer), ("campaign", &session.campaign)];
    for (name, value) in optional.iter().filter(|(_, value)| value.is_some()) {
        pipeline.arg(name).arg(value);
    }
    pipeline.hdel(
        &key,
        optional
            .iter()
            .filter(|(_, value)| value.is_none())
            .map(|(name, _)| name)
            .collect::<Vec<_>>(),
    );
    pipeline.pexpire(&key, 3_600_000).exec_async(redis).await.unwrap();
}

async fn get_hash(redis: &mut MultiplexedConnection, id: u64) -> Option<peers::Session> {
    let mut fields: HashMap<String, String> = redis.hgetall(format!("hash:{id}")).await.ok()?;
    let session = peers::Session {
        user_id: fields.remove("userId")?,
        device_id: fields.get("deviceId")?.parse().ok()?,
        role: match fields.get("role")?.as_str() {
            "guest" => peers::Role::Guest,
            "member" => peers::Role::Member,
            "admin" => peers::Role::Admin,
            _ => return None,
        },
        expires_at: fields.get("expiresAt")?.parse().ok()?,
        verified: fields.get("verified")? == "1",
        locale: fields.remove("locale")?,
        referrer: fields.remove("referrer"),
        campaign: fields.remove("campaign"),
    };
    Some(session).filter(Checked::is_valid)
}
