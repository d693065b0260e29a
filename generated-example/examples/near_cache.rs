//! Puts one mixed workload through three kinds of tracking, and compares them.
//!
//! The catalog reads products, most of them from a small hot set. Meanwhile the back office edits
//! products, and the API writes balances, which the catalog never reads.

mod support;

use generated_example::{CatalogCache, Product, ProductById, ProductState, UserFlux, UserId};
use keyplan_runtime::{Db, NearOptions, TrackingMode, batch};
use support::Result;

const PRODUCTS: u64 = 2000;
const ROUNDS: u32 = 200;

fn product(id: u64, price_cents: u32) -> Product {
    Product { id, title: format!("Product {id}"), price_cents, state: ProductState::OnSale }
}

/// Gives each row of the table for one mode.
async fn measure(mode: TrackingMode) -> Result<Vec<(&'static str, String)>> {
    let admin = Db::open(support::url("admin")?)?;
    let api = Db::open(support::url("api")?)?;
    let stock: Vec<_> =
        (0..PRODUCTS).map(|id| ProductById::new(id).set(&product(id, 100))).collect();
    batch(stock).run(&admin).await.into_iter().try_for_each(|written| written)?;

    let options = NearOptions { mode: Some(mode), ..NearOptions::default() };
    let cache = CatalogCache::connect_with(Db::open(support::url("catalog")?)?, options).await?;
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..ROUNDS {
        for _ in 0..50 {
            let among = if random.u8(..10) < 9 { PRODUCTS / 20 } else { PRODUCTS };
            cache.get(&ProductById::new(random.u64(..among))).await?;
        }
        for id in [(); 5].map(|()| random.u64(..PRODUCTS)) {
            ProductById::new(id).set(&product(id, round)).run(&admin).await?;
        }
        for user in 0..45 {
            UserFlux::new(&UserId::new(format!("u_{user}"))?).set(&round.into()).run(&api).await?;
        }
        cache.sync().await;
    }

    let info: redis::InfoDict = redis::cmd("INFO")
        .arg("stats")
        .query(&mut redis::Client::open(support::url("operator")?)?.get_connection()?)?;
    let figure = |name| info.get::<String>(name).unwrap_or_default();
    let percent =
        |part: u64, whole: u64| format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64);
    let stats = cache.stats();
    Ok(vec![
        ("invalidations received", stats.invalidations.to_string()),
        ("share that was relevant", percent(stats.relevant_invalidations, stats.invalidations)),
        ("hit rate", percent(stats.hits, stats.hits + stats.misses)),
        ("keys the server tracks", figure("tracking_total_keys")),
        ("prefixes the server tracks", figure("tracking_total_prefixes")),
    ])
}

#[tokio::main]
async fn main() -> Result {
    let all = measure(TrackingMode::Unfiltered).await?;
    let derived = measure(TrackingMode::Broadcast).await?;
    let keys = measure(TrackingMode::Keys).await?;
    println!("{:<28}{:>12}{:>18}{:>12}", "", "no prefix", "derived prefixes", "per key");
    for (((row, all), (_, derived)), (_, keys)) in all.iter().zip(&derived).zip(&keys) {
        println!("{row:<28}{all:>12}{derived:>18}{keys:>12}");
    }
    Ok(())
}
