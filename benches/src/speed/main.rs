//! Times keyplan beside its peers. Words on the command line pick the sections to run.

mod audit;
mod builds;
mod commands;
mod coordination;
mod db;
mod editor;
mod interfaces;
mod jobs;
mod keys;
mod layouts;
mod loads;
mod messages;
mod near;
mod operations;
mod payloads;
mod peers;
mod reviews;
mod samples;
mod scripts;
mod timing;

macro_rules! generated {
    ($($name:ident)*) => {$(
        mod $name {
            include!(concat!(env!("OUT_DIR"), "/", stringify!($name), ".rs"));
        }
    )*};
}
generated!(celery many shapes sidekiq);

const SECTIONS: &[(&str, fn())] = &[
    ("keys", keys::run),
    ("decode", payloads::decode),
    ("encode", payloads::encode),
    ("interfaces", interfaces::run),
    ("operations", operations::run),
    ("db", db::run),
    ("scripts", scripts::run),
    ("loads", loads::run),
    ("jobs", jobs::run),
    ("coordination", coordination::run),
    ("messages", messages::run),
    ("near", near::run),
    ("gen", commands::generate),
    ("editor", editor::run),
    ("diff", reviews::diff),
    ("scan", reviews::scan),
    ("audit", audit::run),
    ("builds", builds::run),
];

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        timing::heading(name);
        run();
    }
}
