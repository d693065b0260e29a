//! Scopes on a server that evicts.

use keyplan_conformance::roles::*;
use keyplan_runtime::Db;
use keyplan_testkit::Redis;

#[tokio::test]
async fn an_invalidated_scope_gives_no_old_value_whatever_is_evicted() {
    for policy in ["allkeys-lru", "allkeys-random", "volatile-ttl"] {
        let server = Redis::with(&format!("maxmemory-policy {policy}"));
        let db = Db::open(server.url()).unwrap();
        let (mut random, mut versions) = (fastrand::Rng::with_seed(1), [0; 8]);
        for step in 0..4000 {
            // By now the server has all that it needs besides keys, and a third of those.
            if step == 600 {
                server.run(&format!("CONFIG SET maxmemory {}", server.info("used_memory")));
            }
            let (tenant, id) = (random.usize(..8), random.u8(..200));
            let name = tenant.to_string();
            if random.u8(..60) == 0 {
                versions[tenant] += 1;
                TenantData::new(&name).unwrap().invalidate().run(&db).await.unwrap();
            }
            let key = Account::new(&name, &id.to_string()).unwrap();
            let load = || async { Ok::<_, ()>(versions[tenant]) };
            assert_eq!(key.get_or_load(&db, load).await.unwrap(), versions[tenant]);
        }
        assert!(server.info("evicted_keys") > 0 && db.stats()["account"].hits > 0, "{policy}");
    }
}
