//! What keyplan generates from `schema/registry.yaml`.
//!
//! ```
//! use generated_example::{AnyKey, UserFlux, UserId};
//!
//! let user = UserId::new("u_42")?;
//! let flux = UserFlux::new(&user);
//! assert_eq!(flux.as_str(), "user:u_42:flux");
//! assert_eq!(UserFlux::parse("user:u_42:flux")?.params(), user);
//! assert_eq!(AnyKey::parse("user:u_42:flux")?, AnyKey::UserFlux(flux));
//! assert!(UserId::new("u:42").is_err());
//! # Ok::<(), keyplan_runtime::Invalid>(())
//! ```

mod keys;

pub use keys::*;
