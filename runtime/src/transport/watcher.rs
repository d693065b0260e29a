//! Keeps track of which servers are the primaries.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};

use super::cluster::ClusterFinder;
use super::sentinel::SentinelFinder;
use super::task::Task;
use super::topology::Topology;
use crate::{Error, log};

/// The shortest and the longest time between two searches.
const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(250);
const MAX_REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// Nothing until the first search has ended. A later failure leaves the last topology in place.
type Found = Option<Result<Arc<Topology>, Error>>;

/// Clones share one background task, which ends with the last of them.
#[derive(Clone)]
pub(crate) struct TopologyWatcher(Arc<Shared>);

struct Shared {
    found: watch::Sender<Found>,
    refresh: Arc<Notify>,
    is_cluster: bool,
    _task: Option<Task>,
}

pub(super) enum Finder {
    Cluster(ClusterFinder),
    Sentinel(Box<SentinelFinder>),
}

impl TopologyWatcher {
    pub(super) fn fixed(topology: Result<Topology, Error>) -> Self {
        let found = watch::Sender::new(Some(topology.map(Arc::new)));
        Self(Arc::new(Shared { found, refresh: Arc::default(), is_cluster: false, _task: None }))
    }

    pub(super) fn start(finder: Finder) -> Self {
        let (found, refresh) = (watch::Sender::new(None), Arc::<Notify>::default());
        let is_cluster = matches!(finder, Finder::Cluster(_));
        let task = Task::spawn(search(finder, found.clone(), Arc::clone(&refresh)));
        Self(Arc::new(Shared { found, refresh, is_cluster, _task: Some(task) }))
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.0.is_cluster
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
    #[inline]
    pub(super) async fn topology(&self) -> Result<Arc<Topology>, Error> {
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

async fn search(mut finder: Finder, found: watch::Sender<Found>, refresh: Arc<Notify>) {
    let mut was_requested = false;
    loop {
        let has_found = matches!(*found.borrow(), Some(Ok(_)));
        let (result, period) = match &mut finder {
            Finder::Cluster(cluster) => (
                cluster.find(has_found).await,
                if cluster.is_settled() { MAX_REFRESH_INTERVAL } else { MIN_REFRESH_INTERVAL },
            ),
            Finder::Sentinel(sentinel) => (
                sentinel.find(was_requested).await,
                if sentinel.is_watching() { MIN_REFRESH_INTERVAL } else { MAX_REFRESH_INTERVAL },
            ),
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
        was_requested =
            tokio::time::timeout(period - MIN_REFRESH_INTERVAL, refresh.notified()).await.is_ok();
    }
}
