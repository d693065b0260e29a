//! A web service that reads products through a cache, and carries on when Redis does not.
//!
//! ```console
//! $ REDIS_URL=redis://127.0.0.1:6379 cargo run --example axum
//! $ curl http://127.0.0.1:3000/products/7
//! ```
//!
//! Stop Redis and ask again: the answer comes from the source. `ADDRESS` sets where it listens.

mod support;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use generated_example::{Product, ProductById, ProductState};
use keyplan_runtime::{Db, LoadError};
use tokio::net::TcpListener;

/// Stands for a database.
#[derive(Default)]
struct Source {
    queries: AtomicU64,
}

impl Source {
    const LATENCY: Duration = Duration::from_millis(20);

    async fn product(&self, id: u64) -> Result<Product, StatusCode> {
        self.queries.fetch_add(1, Ordering::Relaxed);
        tokio::time::sleep(Self::LATENCY).await;
        let title = format!("Tea no. {id}");
        let product = Product { id, title, price_cents: 450, state: ProductState::OnSale };
        (id < 1000).then_some(product).ok_or(StatusCode::NOT_FOUND)
    }
}

#[derive(Clone)]
struct App {
    db: Db,
    source: Arc<Source>,
}

async fn product(
    State(App { db, source }): State<App>,
    Path(id): Path<u64>,
) -> Result<impl IntoResponse, StatusCode> {
    let product = match ProductById::new(id).get_or_load(&db, || source.product(id)).await {
        Ok(product) => product,
        Err(LoadError::Load(status)) => return Err(status),
        // An outage of Redis never gets here. A missing permission would.
        Err(LoadError::Cache(error)) => {
            eprintln!("{error}");
            return Err(StatusCode::INTERNAL_SERVER_ERROR);
        }
    };
    let json = product.to_json().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

async fn serve(listener: TcpListener, app: App) -> std::io::Result<()> {
    axum::serve(listener, Router::new().route("/products/{id}", get(product)).with_state(app)).await
}

#[tokio::main]
async fn main() -> support::Result {
    let db = Db::open(support::url("catalog")?)?;
    let address = std::env::var("ADDRESS").unwrap_or_else(|_| "127.0.0.1:3000".into());
    let listener = TcpListener::bind(address).await?;
    println!("try http://{}/products/7", listener.local_addr()?);
    Ok(serve(listener, App { db, source: Arc::default() }).await?)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{SocketAddr, TcpStream};
    use std::time::Instant;

    use keyplan_runtime::testing::Server;

    use super::*;

    struct Service {
        address: SocketAddr,
        source: Arc<Source>,
    }

    impl Service {
        async fn start(redis: &Server) -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let (address, source) = (listener.local_addr().unwrap(), Arc::<Source>::default());
            tokio::spawn(serve(listener, App { db: redis.db(), source: source.clone() }));
            Self { address, source }
        }

        fn get(&self, id: u64) -> String {
            let (mut stream, mut response) =
                (TcpStream::connect(self.address).unwrap(), String::new());
            stream.write_all(format!("GET /products/{id} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
            stream.read_to_string(&mut response).unwrap();
            response
        }

        /// Asks for a product. Returns whether the source was spared, and how long it took.
        fn visit(&self) -> (bool, Duration) {
            let (queries, started) = (self.source.queries.load(Ordering::Relaxed), Instant::now());
            assert!(self.get(7).contains(r#""title":"Tea no. 7""#));
            (self.source.queries.load(Ordering::Relaxed) == queries, started.elapsed())
        }

        fn returns_to_the_cache(&self) {
            assert!((0..2000).any(|_| self.visit().0));
        }

        fn serves_from_the_source(&self) {
            let (hits, mut times): (Vec<_>, Vec<_>) = (0..21).map(|_| self.visit()).unzip();
            times.sort();
            println!("median {:?}, slowest {:?}", times[10], times[20]);
            assert!(!hits.contains(&true) && times[10] < Source::LATENCY * 10);
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_product_is_loaded_once() {
        let redis = Server::start();
        let service = Service::start(&redis).await;
        assert_eq!([service.visit().0, service.visit().0], [false, true]);
        assert!(ProductById::new(7).get().run(&redis.db()).await.unwrap().is_some());
        assert!(service.get(1000).starts_with("HTTP/1.0 404"));
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn it_serves_without_redis_and_goes_back_to_it() {
        let mut redis = Server::start();
        redis.kill();
        let service = Service::start(&redis).await;
        service.serves_from_the_source();
        redis.resume();
        service.returns_to_the_cache();
        redis.freeze();
        service.serves_from_the_source();
        redis.thaw();
        service.returns_to_the_cache();
    }
}
