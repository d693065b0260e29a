// keyplan: allow-file(raw-command) the tests let time pass behind the helpers' back

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use keyplan_runtime::testing::Server;

use super::*;

const PRODUCT: &str = "GET /shops/acme/products/7";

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

    /// Sends a request, and checks that the response has these words.
    #[track_caller]
    fn expect(&self, request: &str, words: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(self.address).unwrap(), String::new());
        stream.write_all(format!("{request} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.contains(words), "{response}");
        response
    }

    /// Asks for a product, and returns whether the source was spared.
    fn is_hit(&self) -> bool {
        let queries = self.source.queries.load(Relaxed);
        self.expect(PRODUCT, r#""title":"Tea no. 7""#);
        self.source.queries.load(Relaxed) == queries
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_product_is_loaded_once_and_that_is_counted() {
    let redis = Server::start();
    let service = Service::start(&redis).await;
    assert_eq!([service.is_hit(), service.is_hit()], [false, true]);
    service.expect("GET /shops/acme/products/1000", "404 Not Found");
    service.expect("GET /shops/a:b/products/7", "400 Bad Request");
    let hits = "# TYPE keyplan_hits_total counter\nkeyplan_hits_total{entry=\"product_by_id\"} 1\n";
    service.expect("GET /metrics", hits);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_tenant_has_the_limit_of_its_plan() {
    let redis = Server::start();
    let service = Service::start(&redis).await;
    for status in ["200 OK", "200 OK", "200 OK", "429 Too Many Requests\r\nretry-after: 3"] {
        service.expect("GET /shops/trial/products/7", status);
    }
    service.expect(PRODUCT, "200 OK");
    service.expect("GET /metrics", "keyplan_refusals_total{entry=\"tenant_requests\"} 1\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_product_is_served_while_the_source_is_down() {
    let redis = Server::start();
    let service = Service::start(&redis).await;
    service.expect(PRODUCT, "200 OK");
    let key = ProductById::new(&TenantId::new("acme").unwrap(), 7);
    let mut client = redis::Client::open(redis.url()).unwrap();
    // keyplan: allow(raw-client) only a raw command can make a value older
    redis::cmd("EXPIRE").arg(key.as_str()).arg(1800).exec(&mut client).unwrap();
    service.source.is_down.store(true, Relaxed);
    service.expect(PRODUCT, "200 OK");
    service.expect("GET /shops/acme/products/8", "503 Service Unavailable");
    service.expect("GET /metrics", "keyplan_stale_hits_total{entry=\"product_by_id\"} 1\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cart_keeps_every_concurrent_change() {
    let redis = Server::start();
    let service = Service::start(&redis).await;
    let add = |id| service.expect(&format!("POST /shops/acme/carts/42/products/{id}"), "200 OK");
    thread::scope(|threads| {
        for id in 0..10 {
            threads.spawn(move || add(id));
        }
    });
    let cart = UserCart::new(&TenantId::new("acme").unwrap(), 42).get().run(&redis.db()).await;
    let mut ids = cart.unwrap().unwrap().product_ids;
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..10));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_sale_runs_at_a_time_and_invalidates_only_its_tenant() {
    let redis = Server::start();
    let (service, db) = (Service::start(&redis).await, redis.db());
    service.expect("GET /shops/other/products/7", r#""price_cents":450"#);
    service.expect(PRODUCT, r#""price_cents":450"#);
    let lock = Repricing::new(&TenantId::new("acme").unwrap());
    let held = lock.hold(&db, async |_| service.expect("POST /shops/acme/sale", "409 Conflict"));
    assert!(matches!(held.await, Ok(Held::Done(_))));
    service.expect("POST /shops/acme/sale", "204 No Content");
    service.expect(PRODUCT, r#""price_cents":400"#);
    service.source.is_down.store(true, Relaxed);
    service.expect("GET /shops/other/products/7", r#""price_cents":450"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_serves_products_without_redis_and_goes_back_to_it() {
    let mut redis = Server::start();
    redis.kill();
    let service = Service::start(&redis).await;
    let serves_from_the_source = || assert!((0..20).all(|_| !service.is_hit()));
    let returns_to_the_cache = || assert!((0..2000).any(|_| service.is_hit()));
    serves_from_the_source();
    service.expect("POST /shops/acme/sale", "503 Service Unavailable");
    redis.resume();
    returns_to_the_cache();
    redis.freeze();
    serves_from_the_source();
    redis.thaw();
    returns_to_the_cache();
}
