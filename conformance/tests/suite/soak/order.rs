//! Each entity's events are handled in order, whichever processes consume them. Each process also
//! counts exactly how its handlers have ended.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use fastrand::Rng;
use keyplan_conformance::roles::*;
use serde_json::{Value, json};

use super::world::World;
use crate::support::pause;

const ID: &str = "soaked";
const ENTITIES: usize = 40;

#[derive(Default)]
struct Entity {
    /// The steps whose append has succeeded, and whose handler has not.
    unhandled: BTreeSet<u32>,
    /// The last step that a handler was called for, and the last for which it has succeeded.
    called: Option<u32>,
    handled: Option<u32>,
}

type Entities = Mutex<Vec<Entity>>;

pub fn start(world: &Arc<World>) {
    let entities = Arc::new(Mutex::new(Vec::from_iter((0..ENTITIES).map(|_| Entity::default()))));
    world.aim_at(Ordered::new(ID).unwrap());
    world.must_recover("ordered events".into());
    world.spawn(|world, random| append(world, random, Arc::clone(&entities)));
    for process in 0..world.processes.len() {
        world.spawn(|world, random| consume(world, random, process, Arc::clone(&entities)));
    }
}

/// One `Db` keeps the order of its writes, also of those that it gave up on.
async fn append(world: Arc<World>, mut random: Rng, entities: Arc<Entities>) {
    for step in 0.. {
        pause(random.u64(..60)).await;
        // A few entities get half of the events.
        let among = if random.bool() { 3 } else { ENTITIES };
        let n = random.usize(..among);
        let event = Job { n: n as u32, note: Some(step.to_string()) };
        let append = Ordered::new(ID).unwrap().append(&event);
        if let Some(Ok(_)) = world.call(random.u8(..), append.run(&world.dbs[0])).await {
            let entity = &mut entities.lock().unwrap()[n];
            if entity.handled < Some(step) {
                entity.unhandled.insert(step);
            }
        }
    }
}

async fn consume(world: Arc<World>, mut random: Rng, process: usize, entities: Arc<Entities>) {
    let process = &world.processes[process];
    let (handled, failed) = (AtomicU64::new(0), AtomicU64::new(0));
    let handle = |event: Value| {
        let (n, step): (usize, u32) = serde_json::from_value(event).unwrap();
        let entity = &mut entities.lock().unwrap()[n];
        let is_skipping = entity.unhandled.first().is_some_and(|&first| first < step);
        if is_skipping || Some(step) < entity.called {
            // A panic here would pass for a failed attempt.
            world.spawn(|_, _| async move { panic!("step {step} of {n} is out of order") });
        }
        if entity.called.replace(step) != Some(step) && step.is_multiple_of(9) {
            failed.fetch_add(1, Relaxed);
            return None;
        }
        entity.unhandled.remove(&step);
        entity.handled = Some(step);
        handled.fetch_add(1, Relaxed);
        world.count("ordered events");
        world.succeeded("ordered events", Instant::now());
        Some(json!(true))
    };
    loop {
        // A consumer fails if its last acknowledgements cannot be sent.
        let _ = process.run(("consume", ID, random.u32(200..5000)), &handle).await;
        assert_eq!(process.count("ordered", "handled").await, handled.load(Relaxed));
        assert_eq!(process.count("ordered", "retried").await, failed.load(Relaxed));
        pause(random.u64(..100)).await;
    }
}
