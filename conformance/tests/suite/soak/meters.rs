//! Each operation on a meter counts exactly once, however often it is cut off and repeated.

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use keyplan_conformance::roles::*;
use keyplan_runtime::MeterOp;

use super::world::World;
use crate::support::pause;

const UNIT: NonZeroU64 = NonZeroU64::new(1000).unwrap();
const LIMIT: u64 = 1500;

pub fn start(world: &Arc<World>) {
    for id in ["a", "b"] {
        let (usage, what) = (Usage::new(id).unwrap(), world.must_recover(format!("meter {id}")));
        world.aim_at(&usage);
        world.spawn(|world, random| count(world, random, usage, what));
    }
}

/// One operation follows another, so each result is known in advance.
async fn count(world: Arc<World>, mut random: Rng, usage: Usage, what: String) {
    let (mut total, mut earlier) = (0, VecDeque::new());
    loop {
        pause(random.u64(..300)).await;
        let (amount, began, random) = (random.u64(1..400), Instant::now(), &mut random);
        match random.u8(..5) {
            0 => {
                let settled = until_known(&world, random, &usage.settle(amount, UNIT)).await;
                assert_eq!(settled.units * UNIT.get() + settled.remainder, total + amount);
                total = settled.remainder;
            }
            1 => {
                total += if total + amount <= LIMIT { amount } else { 0 };
                let added = until_known(&world, random, &usage.add_within(amount, LIMIT)).await;
                assert_eq!(added.total, total);
            }
            2 => {
                // A request that comes again, a while later.
                let Some((add, first_total)) = random.choice(&earlier) else { continue };
                let added: keyplan_runtime::Added = until_known(&world, random, add).await;
                assert_eq!((added.total, added.replayed), (*first_total, true));
            }
            _ => {
                let add = usage.add(amount);
                total += amount;
                assert_eq!(until_known(&world, random, &add).await.total, total);
                earlier.truncate(30);
                earlier.push_front((add, total));
            }
        }
        world.count("meter operations");
        world.succeeded(&what, began);
    }
}

async fn until_known<T>(world: &World, random: &mut Rng, operation: &MeterOp<Usage, T>) -> T {
    let db = world.db(random);
    world.until_ok(random, || operation.run(db)).await
}
