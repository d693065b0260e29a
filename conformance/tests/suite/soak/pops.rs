//! Waiting pops receive each item once. Only a connection that is cut can lose one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::world::{RECOVERY, World};
use crate::support::pause;

const QUEUE: &str = "shared";

/// The items that have not been received, each with when its push was acknowledged.
#[derive(Clone, Default)]
pub struct Pops(Arc<Mutex<BTreeMap<u32, Option<Instant>>>>);

pub fn start(world: &Arc<World>) -> Pops {
    let pops = Pops::default();
    world.aim_at(format_args!("queue:{QUEUE}"));
    let items = Arc::clone(&pops.0);
    world.spawn(|world, mut random| async move {
        for item in 0.. {
            pause(random.u64(..300)).await;
            items.lock().unwrap().insert(item, None);
            let (process, call) = (world.process(&mut random), ("push", QUEUE, item));
            if let Some(Ok(_)) = world.run(process, random.u8(..), call, &|_| None).await {
                items.lock().unwrap().entry(item).and_modify(|at| *at = Some(Instant::now()));
            }
        }
    });
    for worker in 0..world.processes.len() {
        let (items, what) = (Arc::clone(&pops.0), world.must_recover(format!("pops of {worker}")));
        world.spawn(|world, mut random| async move {
            loop {
                let (call, began) = (("pop", QUEUE, random.u32(100..1500)), Instant::now());
                let popped = world.run(&world.processes[worker], random.u8(..), call, &|_| None);
                if let Some(Ok(item)) = popped.await {
                    world.succeeded(&what, began);
                    if let Some(item) = item.as_u64() {
                        let pushed = items.lock().unwrap().remove(&(item as u32));
                        assert!(pushed.is_some(), "the item {item} came twice");
                        world.count("items popped");
                    }
                }
                pause(random.u64(..200)).await;
            }
        });
    }
    pops
}

impl Pops {
    /// Call it after each fault, with whether that may have cut a connection.
    pub fn expect_all_received(&self, world: &World, may_have_cut: bool) {
        if may_have_cut {
            self.0.lock().unwrap().values_mut().for_each(|acknowledged| *acknowledged = None);
        }
        let now = Instant::now();
        world.expect(RECOVERY, "items are lost", || {
            let items = self.0.lock().unwrap();
            let owed = items.iter().filter(|(_, at)| at.is_some_and(|at| at < now));
            owed.map(|(item, _)| item.to_string()).collect()
        });
    }
}
