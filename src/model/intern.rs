//! Gives lists the `'static` life that the runtime's codecs need.
//!
//! In generated code those lists are constants. Here each distinct one is kept for the life of the
//! process, which also compiles each regular expression only once.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use keyplan_runtime::v3::Regex;

type Pool<T> = Mutex<BTreeMap<Vec<String>, &'static [T]>>;

pub(crate) fn texts<'a>(items: impl Iterator<Item = &'a str>) -> &'static [&'static str] {
    static POOL: Pool<&str> = Mutex::new(BTreeMap::new());
    intern(&POOL, items, |text| text)
}

pub(crate) fn patterns<'a>(sources: impl Iterator<Item = &'a str>) -> &'static [Regex] {
    static POOL: Pool<Regex> = Mutex::new(BTreeMap::new());
    intern(&POOL, sources, Regex::new)
}

fn intern<'a, T>(
    pool: &Pool<T>,
    items: impl Iterator<Item = &'a str>,
    make: fn(&'static str) -> T,
) -> &'static [T] {
    let mut pool = pool.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = pool.entry(items.map(str::to_owned).collect());
    entry.or_insert_with_key(|texts| {
        texts.iter().map(|text| make(text.clone().leak())).collect::<Vec<_>>().leak()
    })
}
