//! Runs `conformance/scenarios` through the engine and through generated code, on real servers.

#[allow(unused, reason = "the suite uses the rest")]
#[path = "../suite/anywhere.rs"]
mod anywhere;
mod audit;
mod call;
mod engine;
mod play;
mod read;
#[allow(unused, reason = "the suite uses the rest")]
#[path = "../suite/support.rs"]
mod support;
mod table;
mod typed;
mod untyped;

use keyplan_runtime::Db;
use keyplan_testkit::{PATIENCE, Redis};
use tokio::sync::Mutex;

use crate::anywhere::Anywhere;
use crate::audit::Audit;
use crate::play::{Client, Player, Prepare};
use crate::support::{CLUSTER, Log, SERVER, eventually};

/// A scenario empties its server, and a process shares its loads. So one runs at a time.
static TURN: Mutex<()> = Mutex::const_new(());

/// Plays those that have a server of their own, or else the others.
async fn play(prepare: Prepare, client: Client, are_alone: bool, mut audit: Option<&mut Audit>) {
    let (_turn, log) = (TURN.lock().await, Log::start());
    let mut faults = Vec::new();
    for scenario in read::scenarios() {
        if scenario.steps.iter().any(|step| step.starts_with("alone")) != are_alone {
            continue;
        }
        let clients = [(); 2].map(|()| Client::new(client.redis.clone(), client.db.clone()));
        let player = Player::new(prepare, clients, audit.as_deref_mut());
        let result = tokio::task::LocalSet::new().run_until(player.play(&scenario.steps)).await;
        faults.extend(result.err().map(|why| format!("{}\n  {why}", scenario.title)));
    }
    faults.extend(audit.iter().flat_map(|audit| audit.faults(read::filter().is_none())));
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
    assert_eq!(log.count(&["secret"]), 0);
}

async fn client(redis: Anywhere, is_cluster: bool) -> Client {
    let db = if is_cluster {
        Db::connect(CLUSTER.client()).await
    } else {
        Db::connect(SERVER.client()).await
    };
    Client::new(redis, db.unwrap())
}

macro_rules! tests {
    ($($(#[$attribute:meta])* $name:ident: $driver:ident $way:ident $are_alone:literal;)*) => {$(
        $(#[$attribute])*
        #[tokio::test]
        async fn $name() {
            let client = client(Anywhere::$way().await, stringify!($way).starts_with("cluster")).await;
            play($driver::prepare, client, $are_alone, None).await;
        }
    )*};
}

tests! {
    engine_on_one_server: engine db false;
    engine_on_a_cluster: engine cluster_db false;
    engine_under_faults: engine db true;
    typed_on_a_cluster: typed cluster_db false;
    typed_under_faults: typed db true;
    typed_on_a_resp2_connection: typed resp2 false;
    typed_on_a_resp3_connection: typed resp3 false;
    typed_on_a_cluster_connection: typed cluster false;
    typed_on_deadpool: typed deadpool false;
    typed_on_bb8: typed bb8 false;
    #[cfg(feature = "adapters")]
    typed_on_fred: typed fred false;
    #[cfg(feature = "adapters")]
    typed_on_redis_0_32: typed redis_0_32 false;
}

async fn play_audited(mut audit: Audit) {
    let client = Client::open(&audit.server.url(), &audit.server, PATIENCE).await;
    play(typed::prepare, client, false, Some(&mut audit)).await;
}

#[tokio::test]
async fn each_row_has_a_scenario_and_does_what_it_says() {
    play_audited(Audit::of_rows()).await;
}

#[tokio::test]
async fn each_call_runs_under_its_generated_acl() {
    play_audited(Audit::of_services()).await;
}

/// Some hosted servers have one address, and refuse a command on keys of several slots.
#[tokio::test]
async fn typed_on_one_server_that_minds_slots() {
    let server = Redis::with("cluster-enabled yes");
    server.run("CLUSTER ADDSLOTSRANGE 0 16383");
    let is_up = async || server.call::<String>("CLUSTER INFO").contains("cluster_state:ok");
    eventually("the cluster is up", is_up).await;
    play(typed::prepare, Client::open(&server.url(), &server, PATIENCE).await, false, None).await;
}
