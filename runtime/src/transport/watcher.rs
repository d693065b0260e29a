//! Keeps track of which servers are the primaries.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::{Notify, watch};

use super::cluster::{ClusterFinder, Seeds};
use super::sentinel::{SentinelClientFinder, SentinelFinder};
use super::settings::{Layout, Settings};
use super::task::Task;
use super::topology::Topology;
use crate::{Error, log};

const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(250);
const MAX_REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// Nothing until the first search has ended. A later failure leaves the last topology in place.
type Found = Option<Result<Arc<Topology>, Error>>;

/// Clones share one background task, which starts at the first use and ends with the last of them.
#[derive(Clone)]
pub(crate) struct TopologyWatcher(Arc<Shared>);

struct Shared {
    found: watch::Sender<Found>,
    refresh: Arc<Notify>,
    is_cluster: bool,
    task: Option<LazyLock<Task, Box<dyn FnOnce() -> Task + Send>>>,
}

pub(super) enum Finder {
    Cluster(ClusterFinder),
    Sentinel(SentinelFinder),
    SentinelClient(Box<SentinelClientFinder>),
}

impl TopologyWatcher {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        let (data_node, seeds) = settings.addresses()?;
        Ok(match settings.layout.clone() {
            Layout::Server => Self::fixed(Ok(Topology::one(data_node))),
            Layout::Cluster => Self::polling(Finder::Cluster(ClusterFinder::new(Seeds::At(seeds)))),
            Layout::Sentinel(name) => {
                Self::polling(Finder::Sentinel(SentinelFinder::new(seeds, name, data_node)))
            }
        })
    }

    pub(super) fn fixed(topology: Result<Topology, Error>) -> Self {
        let found = watch::Sender::new(Some(topology.map(Arc::new)));
        Self(Arc::new(Shared { found, refresh: Arc::default(), is_cluster: false, task: None }))
    }

    pub(super) fn polling(finder: Finder) -> Self {
        let (found, refresh) = (watch::Sender::new(None), Arc::<Notify>::default());
        let is_cluster = matches!(finder, Finder::Cluster(_));
        let polls = poll(finder, found.clone(), Arc::clone(&refresh));
        let task = Some(LazyLock::new(Box::new(|| Task::spawn(polls)) as _));
        Self(Arc::new(Shared { found, refresh, is_cluster, task }))
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.0.is_cluster
    }

    /// Refuses a cluster for what belongs to a registry that says `cluster: false`.
    pub(crate) fn check_layout(&self, needs_single_server: bool) -> Result<(), Error> {
        if needs_single_server && self.is_cluster() {
            return Err(Error::misconfigured(
                "the registry says `cluster: false`, but this is a cluster",
            ));
        }
        Ok(())
    }

    /// Brings the next search forward.
    pub(super) fn request_refresh(&self) {
        self.0.refresh.notify_one();
    }

    #[inline]
    pub(super) fn known(&self) -> Found {
        self.0.found.borrow().clone()
    }

    /// Only the first search is waited for.
    pub(super) async fn topology(&self) -> Result<Arc<Topology>, Error> {
        self.0.task.as_ref().map(LazyLock::force);
        loop {
            if let Some(found) = self.known() {
                return found;
            }
            let _ = self.0.found.subscribe().wait_for(Option::is_some).await;
        }
    }

    /// Waits for a topology that meets `condition`, which may be the present one.
    pub(super) async fn until(&self, condition: impl Fn(&Arc<Topology>) -> bool) {
        let meets = |found: &Found| matches!(found, Some(Ok(topology)) if condition(topology));
        let _ = self.0.found.subscribe().wait_for(meets).await;
    }
}

async fn poll(mut finder: Finder, found: watch::Sender<Found>, refresh: Arc<Notify>) {
    let mut was_requested = false;
    loop {
        let has_found = matches!(*found.borrow(), Some(Ok(_)));
        let result = match &mut finder {
            Finder::Cluster(cluster) => cluster.find(has_found).await,
            Finder::Sentinel(sentinel) => sentinel.find(was_requested).await,
            Finder::SentinelClient(client) => client.find(was_requested).await,
        };
        // A healthy cluster redirects when a slot has moved, but a replaced primary tells nobody.
        // A `SentinelClient` without a lasting connection opens several at each search.
        let may_rest = match &finder {
            Finder::Cluster(cluster) => cluster.is_polling(),
            Finder::Sentinel(_) => false,
            Finder::SentinelClient(client) => !client.is_polling(),
        };
        if let Err(error) = &result {
            log::warn(error, "the primaries cannot be found");
        }
        found.send_if_modified(|found| {
            let is_news = match (&*found, &result) {
                (Some(Ok(old)), Ok(new)) => **old != *new,
                (Some(Ok(_)), Err(_)) => false,
                _ => true,
            };
            if is_news {
                *found = Some(result.map(Arc::new));
            }
            is_news
        });
        tokio::time::sleep(MIN_REFRESH_INTERVAL).await;
        let rest =
            if may_rest { MAX_REFRESH_INTERVAL - MIN_REFRESH_INTERVAL } else { Duration::ZERO };
        was_requested = tokio::time::timeout(rest, refresh.notified()).await.is_ok();
    }
}
