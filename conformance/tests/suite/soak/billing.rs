//! The ledger gets each whole unit exactly once, whichever processes bill and wherever they fail.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use fastrand::Rng;
use serde_json::{Value, json};

use super::process::{UNIT, amount};
use super::world::World;
use crate::support::pause;

const METER: &str = "billed";

/// The units of each charge, by its id.
type Ledger = Mutex<HashMap<String, u64>>;

pub fn start(world: &Arc<World>) {
    let (ledger, what) = (Arc::<Ledger>::default(), world.must_recover("billing".into()));
    world.aim_at(format_args!("usage:{METER}"));
    world.spawn(|world, random| count(world, random, Arc::clone(&ledger), what));
    world.spawn(|world, mut random| async move {
        loop {
            pause(random.u64(..600)).await;
            bill(&world, &mut random, &ledger).await;
        }
    });
}

/// Returns whether all that was due has reached the ledger.
async fn bill(world: &World, random: &mut Rng, ledger: &Ledger) -> bool {
    // The ledger fails now and then, before or after its commit.
    let failure = random.u8(..8);
    let debit = |charge: Value| {
        let (id, units) = serde_json::from_value(charge).unwrap();
        if failure != 0 {
            let earlier = ledger.lock().unwrap().insert(id, units);
            assert!(earlier.is_none_or(|earlier| earlier == units), "a charge has changed");
            world.count(if earlier.is_some() { "charges offered again" } else { "charges" });
        }
        (failure > 1).then_some(json!(true))
    };
    let call = ("bill", METER, random.u32(..80));
    matches!(world.run(world.process(random), random.u8(..), call, &debit).await, Some(Ok(_)))
}

async fn count(world: Arc<World>, mut random: Rng, ledger: Arc<Ledger>, what: String) {
    let mut total = 0;
    for add in 0.. {
        let began = Instant::now();
        loop {
            pause(random.u64(..300)).await;
            let (process, call) = (world.process(&mut random), ("add", METER, add));
            if let Some(Ok(_)) = world.run(process, random.u8(..), call, &|_| None).await {
                break;
            }
        }
        total += amount(add);
        if add % 3 == 0 {
            while !bill(&world, &mut random, &ledger).await {
                pause(100).await;
            }
            assert_eq!(ledger.lock().unwrap().values().sum::<u64>(), total / UNIT);
            world.succeeded(&what, began);
        }
    }
}
