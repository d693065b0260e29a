//! The code that keyplan generates from the test registries. The tests are in `tests/suite`.

pub mod models;

macro_rules! generated {
    ($($name:ident)*) => {$(
        #[doc = concat!("From `", stringify!($name), ".yaml`.")]
        pub mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}
generated!(awkward cases legacy members shapes prefixed roles scripts asynq celery labrinth mastodon revolt sidekiq svix);

/// Versions of one registry, which the tests of `diff` run side by side.
pub mod releases {
    generated!(plain optional renamed defaulted redefaulted required wide quoted keeping strict brief unmoved moving moved bare halfway tuned);
}

/// The Rust in the manual, compiled and run as doctests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*};
    }
    pages! {
        readme: "README.md",
        comparison: "docs/comparison.md",
        adopting: "docs/adopting.md",
        rust: "docs/rust.md",
        operations: "docs/operations.md",
        cache: "docs/cache.md",
        kv: "docs/kv.md",
        values: "docs/values.md",
        meter: "docs/meter.md",
        limit: "docs/limit.md",
        lock: "docs/lock.md",
        scripts: "docs/scripts.md",
        pubsub: "docs/pubsub.md",
        stream: "docs/stream.md",
        near_cache: "docs/near-cache.md",
        connections: "docs/connections.md",
    }
}
