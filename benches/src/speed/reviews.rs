//! `diff` and `scan`.

use std::fs;
use std::path::Path;

use crate::commands::{folder_with, growth, keyplan, measure, registry};

pub fn diff() {
    growth("`diff`, every type changed", "entries", &[100, 1000, 10_000], |size| {
        let old = registry(size, size);
        let folder = folder_with(&old.replace("type: u32, min: 1", "type: u16, min: 1"));
        fs::write(folder.path().join("old.yaml"), old).unwrap();
        measure(&mut keyplan(folder.path(), "diff --against old.yaml"))
    });
}

/// Writes modules of 500 lines that compile, with strings, formatting and calls, and a `lib.rs` for them.
pub fn write_sources(folder: &Path, lines: usize, uses_redis: bool) {
    let function = |n: usize| {
        format!(
            "/// Finds item {n}.\n\
             pub fn find{n}(map: &std::collections::HashMap<String, u32>, host: &str) -> String {{\n    \
                 let address = format!(\"https://{{host}}:{{}}/user/{n}\", 443);\n    \
                 match map.get(&address).or(map.get(\"thing\")) {{\n        \
                     Some(count) if *count > {n} => \"many: \".to_owned() + host,\n        \
                     Some(count) => format!(\"{{host}}:{{count}}\"), // one team\n        \
                     None => String::new(),\n    \
                 }}\n\
             }}\n\n"
        )
    };
    fs::create_dir_all(folder).unwrap();
    let modules = (0..lines / 500).map(|module| {
        let mut text: String = (0..50).map(|n| function(module * 50 + n)).collect();
        if uses_redis {
            text += "use redis::Commands;\n\
                pub fn read(redis: &mut redis::Connection, id: u64) { redis.get(format!(\"app:thing1:{id}\")); }\n";
        }
        fs::write(folder.join(format!("m{module}.rs")), text).unwrap();
        format!("pub mod m{module};\n")
    });
    fs::write(folder.join("lib.rs"), modules.collect::<String>()).unwrap();
}

pub fn scan() {
    growth("`scan`, 100 entries", "lines", &[100_000, 1_000_000], |lines| {
        let folder = folder_with(&registry(100, 100));
        write_sources(&folder.path().join("src"), lines, true);
        measure(&mut keyplan(folder.path(), "scan"))
    });
}
