//! An API that hosts many shops, with rate limits, a lock, stale caches, a scope and `update`.
//! `registry.yaml` declares them, and `keys.rs` is generated from that.
//!
//! ```console
//! $ REDIS_URL=redis://127.0.0.1:6379 cargo run --example axum
//! $ curl http://127.0.0.1:3000/shops/acme/products/7
//! $ curl -X POST http://127.0.0.1:3000/shops/acme/carts/42/products/7
//! $ curl -X POST http://127.0.0.1:3000/shops/acme/sale
//! $ curl http://127.0.0.1:3000/metrics
//! ```
//!
//! Stop Redis and ask for the product again: it comes from the source. `ADDRESS` sets where it listens.

mod error;
mod keys;
mod source;
#[path = "../support/mod.rs"]
mod support;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use keyplan_runtime::{Db, Held, Taken};
use tokio::net::TcpListener;

use error::ApiError;
use keys::*;
use source::Source;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone)]
struct App {
    db: Db,
    source: Arc<Source>,
}

impl App {
    /// Counts a request against the tenant's plan.
    async fn admit(&self, tenant: &str) -> Result<TenantId, ApiError> {
        let tenant = TenantId::new(tenant)?;
        let load = || self.source.plan(&tenant);
        let plan = TenantPlan::new(&tenant).get_or_load(&self.db, load).await?;
        let limit = TenantRequests::new(&tenant).with_rate(plan.requests_per_hour.into(), HOUR);
        unless_refused(limit.take(1).run(&self.db).await?)?;
        Ok(tenant)
    }

    /// While the source fails, this returns the old product for up to an hour.
    async fn product(&self, tenant: &TenantId, id: u64) -> Result<Product, ApiError> {
        let load = || self.source.product(tenant, id);
        let found = ProductById::new(tenant, id).get_or_load_optional(&self.db, load).await?;
        found.ok_or(ApiError::Status(StatusCode::NOT_FOUND))
    }
}

fn unless_refused(taken: Taken) -> Result<(), ApiError> {
    if taken.allowed { Ok(()) } else { Err(ApiError::TooManyRequests(taken.retry_after)) }
}

fn json(body: Vec<u8>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], body)
}

async fn show_product(
    State(app): State<App>,
    Path((tenant, id)): Path<(String, u64)>,
) -> Result<impl IntoResponse, ApiError> {
    let tenant = app.admit(&tenant).await?;
    Ok(json(app.product(&tenant, id).await?.to_json()?))
}

/// Two requests at once both end up in the cart.
async fn add_to_cart(
    State(app): State<App>,
    Path((tenant, user, id)): Path<(String, u64, u64)>,
) -> Result<impl IntoResponse, ApiError> {
    let tenant = app.admit(&tenant).await?;
    unless_refused(CartChanges::new(&tenant, user).take(1).run(&app.db).await?)?;
    let product = app.product(&tenant, id).await?;
    let add = |old: Option<Cart>| {
        let mut cart = old.unwrap_or(Cart { product_ids: Vec::new() });
        cart.product_ids.push(product.id);
        cart
    };
    Ok(json(UserCart::new(&tenant, user).update(&app.db, add).await?.to_json()?))
}

/// Changes every price of one shop, in one process at a time.
async fn start_sale(
    State(app): State<App>,
    Path(tenant): Path<String>,
) -> Result<StatusCode, ApiError> {
    let tenant = app.admit(&tenant).await?;
    let reprice = |fence| app.source.lower_prices(&tenant, fence);
    let status = match Repricing::new(&tenant).hold(&app.db, reprice).await? {
        Held::Busy => return Ok(StatusCode::CONFLICT),
        Held::Done(Ok(())) => StatusCode::NO_CONTENT,
        Held::Done(Err(_)) | Held::Lost => StatusCode::SERVICE_UNAVAILABLE,
    };
    // Work that has failed, or was cancelled, may have changed prices too.
    TenantData::new(&tenant).invalidate().run(&app.db).await?;
    Ok(status)
}

/// Every counter of every entry, in Prometheus's text format.
async fn metrics(State(app): State<App>) -> String {
    let mut families = BTreeMap::new();
    for (entry, stats) in app.db.stats() {
        for (name, count) in stats.counts() {
            let header = || format!("# TYPE keyplan_{name}_total counter\n");
            let sample = format!("keyplan_{name}_total{{entry=\"{entry}\"}} {count}\n");
            families.entry(name).or_insert_with(header).push_str(&sample);
        }
    }
    families.into_values().collect()
}

async fn serve(listener: TcpListener, app: App) -> std::io::Result<()> {
    let router = Router::new()
        .route("/shops/{tenant}/products/{id}", get(show_product))
        .route("/shops/{tenant}/carts/{user}/products/{id}", post(add_to_cart))
        .route("/shops/{tenant}/sale", post(start_sale))
        .route("/metrics", get(metrics));
    axum::serve(listener, router.with_state(app)).await
}

#[tokio::main]
async fn main() -> support::Result {
    let db = Db::open(support::url("shops")?)?;
    let address = std::env::var("ADDRESS").unwrap_or_else(|_| "127.0.0.1:3000".into());
    let listener = TcpListener::bind(address).await?;
    println!("try http://{}/shops/acme/products/7", listener.local_addr()?);
    Ok(serve(listener, App { db, source: Arc::default() }).await?)
}
