//! Each published message arrives once, or a `Gap` comes after it was sent.
//!
//! In a cluster, the node that a subscriber has moved to can deliver it again after that gap.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Event, Subscriber};

use super::world::{RECOVERY, World};
use crate::pubsub::job;
use crate::support::pause;

#[derive(Default)]
struct Ledger {
    /// The messages that have not arrived, by channel and number.
    unheard: BTreeMap<(String, u32), Sent>,
    /// The messages that must not arrive again.
    heard: BTreeSet<(String, u32)>,
    last_gap: Option<Instant>,
    is_cluster: bool,
}

struct Sent {
    began: Instant,
    /// Whether the server has acknowledged it, to a channel that has been subscribed ever since.
    is_owed: bool,
}

pub struct Channels([Arc<Mutex<Ledger>>; 2]);

/// Starts one subscriber of the entry, and a publisher for each of three channels.
macro_rules! listen {
    ($world:ident, $entry:ident, $is_cluster:ident) => {{
        let ledger = Arc::new(Mutex::new(Ledger { is_cluster: $is_cluster, ..Ledger::default() }));
        let mut subscriber = Subscriber::<$entry>::connect($world.server.clone()).await.unwrap();
        for id in ["a", "b", "c"] {
            let (channel, ledger) = ($entry::new(id).unwrap(), Arc::clone(&ledger));
            subscriber.subscribe(&channel).await.unwrap();
            let subscriptions = subscriber.subscriptions();
            $world.must_recover(channel.to_string());
            $world.aim_at(&channel);
            $world.spawn(|world, mut random| async move {
                for n in 0.. {
                    pause(random.u64(..400)).await;
                    if random.u8(..40) == 0 {
                        // What is still on its way may be dropped. All that follows must arrive.
                        ledger.lock().unwrap().excuse(channel.as_str());
                        world.until_ok(&mut random, || subscriptions.unsubscribe(&channel)).await;
                        world.until_ok(&mut random, || subscriptions.subscribe(&channel)).await;
                    }
                    let (key, publish) = ((channel.to_string(), n), channel.publish(&job(n)));
                    let sent = Sent { began: Instant::now(), is_owed: false };
                    ledger.lock().unwrap().unheard.insert(key.clone(), sent);
                    let result =
                        world.call(random.u8(..), publish.run(world.db(&mut random))).await;
                    if let Some(sent) = ledger.lock().unwrap().unheard.get_mut(&key) {
                        sent.is_owed = matches!(result, Some(Ok(_)));
                    }
                }
            });
        }
        let heard = Arc::clone(&ledger);
        $world.spawn(|world, mut random| async move {
            loop {
                tokio::select! {
                    event = subscriber.recv() => heard.lock().unwrap().hear(&world, event),
                    () = pause(random.u64(..300)) => {}
                }
            }
        });
        ledger
    }};
}

pub async fn start(world: &Arc<World>, is_cluster: bool) -> Channels {
    Channels([listen!(world, Room, is_cluster), listen!(world, Shard, is_cluster)])
}

impl Ledger {
    fn excuse(&mut self, channel: &str) {
        let own = self.unheard.iter_mut().filter(|((name, _), _)| name == channel);
        own.for_each(|(_, sent)| sent.is_owed = false);
    }

    fn hear(&mut self, world: &World, event: Event<impl ToString, Job>) {
        match event {
            Event::Gap => {
                world.count("gaps");
                self.last_gap = Some(Instant::now());
                if self.is_cluster {
                    self.heard.clear();
                }
            }
            Event::Message { channel, message } => {
                world.count("messages");
                let key = (channel.to_string(), message.n);
                assert!(self.heard.insert(key.clone()), "{key:?} came twice");
                match self.unheard.remove(&key) {
                    Some(sent) => world.succeeded(&key.0, sent.began),
                    None => world.count("messages repeated after a gap"),
                }
            }
        }
    }
}

impl Channels {
    /// This comes after each fault, so that the gap of the next one hides nothing.
    pub fn expect_all_heard(&self, world: &World) {
        let now = Instant::now();
        for ledger in &self.0 {
            world.expect(RECOVERY, "lost with no gap", || {
                let Ledger { unheard, last_gap, .. } = &*ledger.lock().unwrap();
                let is_missed =
                    |sent: &Sent| sent.is_owed && sent.began < now && Some(sent.began) > *last_gap;
                let owed = unheard.iter().filter(|(_, sent)| is_missed(sent));
                owed.map(|(key, sent)| format!("{key:?} of {:.1?} ago", sent.began.elapsed()))
                    .collect()
            });
        }
    }
}
