//! Generates the code that the benchmarks time.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    keyplan::Build::new("registries/shapes.yaml")
        .scan(keyplan::Scan::Off)
        .file_name("shapes.rs")
        .run()?;
    for name in ["celery", "sidekiq"] {
        keyplan::Build::new(format!("registries/public/{name}.yaml"))
            .scan(keyplan::Scan::Off)
            .file_name(format!("{name}.rs"))
            .quiet()
            .run()?;
    }

    let out_dir = env::var("OUT_DIR")?;
    let (mut yaml, mut patterns) = (
        "version: 1\nname: many\nparams: { n: u64, u: uuid }\nentries:\n".to_owned(),
        String::new(),
    );
    for pattern in many_patterns() {
        writeln!(
            yaml,
            "  e{}: {{ role: kv, key: '{pattern}', value: u8, ttl: 1h }}",
            patterns.lines().count()
        )?;
        writeln!(patterns, "{pattern}")?;
    }
    let registry = Path::new(&out_dir).join("many.yaml");
    if !fs::read_to_string(&registry).is_ok_and(|old| old == yaml) {
        fs::write(&registry, yaml)?;
    }
    fs::write(Path::new(&out_dir).join("patterns.txt"), patterns)?;
    Ok(keyplan::Build::new(registry).scan(keyplan::Scan::Off).file_name("many.rs").run()?)
}

/// Two hundred patterns that share their starts, as those of a real keyspace do.
fn many_patterns() -> impl Iterator<Item = String> {
    let nouns = "user order session product cart invoice team file job device region shop coupon review thread upload token report feed tag";
    let shapes = [
        "@:{s}",
        "@:{s}:profile",
        "@:{s}:settings",
        "@:{s}:events:{n}",
        "@:{s}:lock:{t}",
        "@-by-id:{n}",
        "@-by-id:{n}:stats",
        "cache:@:{u}",
        "cache:@:{u}:v2",
        "rate:@:{s}:{n}",
    ];
    nouns.split(' ').flat_map(move |noun| shapes.map(|shape| shape.replace('@', noun)))
}
