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
