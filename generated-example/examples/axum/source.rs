//! Stands for a database, in which every tenant has a thousand products.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Mutex;

use crate::keys::{Plan, Product, TenantId};

const LATENCY: Duration = Duration::from_millis(10);
const FULL_PRICE_CENTS: u32 = 450;

#[derive(Debug)]
pub enum SourceError {
    Down,
    /// A later holder of the lock has already written.
    OldFence,
}

#[derive(Default)]
pub struct Source {
    pub queries: AtomicU64,
    pub is_down: AtomicBool,
    pub shops: Mutex<HashMap<TenantId, Shop>>,
}

#[derive(Default)]
pub struct Shop {
    discount_cents: u32,
    /// That of the last change of prices.
    fence: u64,
}

impl Source {
    async fn query(&self) -> Result<(), SourceError> {
        self.queries.fetch_add(1, Relaxed);
        tokio::time::sleep(LATENCY).await;
        if self.is_down.load(Relaxed) { Err(SourceError::Down) } else { Ok(()) }
    }

    pub async fn plan(&self, tenant: &TenantId) -> Result<Plan, SourceError> {
        self.query().await?;
        Ok(Plan { requests_per_hour: if tenant.as_str() == "trial" { 3 } else { 100_000 } })
    }

    pub async fn product(
        &self,
        tenant: &TenantId,
        id: u64,
    ) -> Result<Option<Product>, SourceError> {
        self.query().await?;
        let discount = self.shops.lock().await.get(tenant).map_or(0, |shop| shop.discount_cents);
        let price_cents = FULL_PRICE_CENTS.saturating_sub(discount);
        Ok((id < 1000).then(|| Product { id, title: format!("Tea no. {id}"), price_cents }))
    }

    pub async fn lower_prices(&self, tenant: &TenantId, fence: u64) -> Result<(), SourceError> {
        self.query().await?;
        let mut shops = self.shops.lock().await;
        let shop = shops.entry(tenant.clone()).or_default();
        if fence < shop.fence {
            return Err(SourceError::OldFence);
        }
        *shop = Shop { discount_cents: shop.discount_cents + 50, fence };
        Ok(())
    }
}
