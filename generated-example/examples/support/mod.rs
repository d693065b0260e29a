//! What the examples share.

use std::env;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The URL for one service of the registry.
///
/// All use `REDIS_URL`, unless a variable such as `REDIS_URL_API` gives a service its own ACL user.
pub fn url(service: &str) -> Result<String> {
    let url = env::var(format!("REDIS_URL_{}", service.to_uppercase()))
        .or_else(|_| env::var("REDIS_URL"));
    Ok(url.map_err(|_| "set REDIS_URL, such as redis://127.0.0.1:6379")?)
}
