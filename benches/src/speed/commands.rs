//! The command line, timed as a whole process.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::timing::{compare_runs, each, median, report, show};

pub const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The release build of the command.
pub static KEYPLAN: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = keyplan_testkit::cargo()
        .args(["build", "--quiet", "--release", "--package", "keyplan"])
        .current_dir(WORKSPACE)
        .status();
    assert!(build.unwrap().success());
    std::env::current_exe().unwrap().parent().unwrap().with_file_name("keyplan")
});

/// Runs a command to its end, and gives its seconds and its peak memory in megabytes.
pub fn measure(command: &mut Command) -> (f64, f64) {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let status_file = format!("/proc/{}/status", child.id());
    let peak = || {
        fs::read_to_string(&status_file)
            .ok()?
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    let mut kilobytes = 0.0;
    let status = loop {
        kilobytes = peak().unwrap_or(kilobytes);
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => std::thread::sleep((start.elapsed() / 100).min(Duration::from_millis(5))),
        }
    };
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?} could not run");
    (start.elapsed().as_secs_f64(), kilobytes / 1000.0)
}

pub fn keyplan(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(&*KEYPLAN);
    command.current_dir(folder).args(arguments.split(' '));
    command
}

/// Reports how a command's time grows with its input.
pub fn growth(case: &str, unit: &str, sizes: &[usize], mut run: impl FnMut(usize) -> (f64, f64)) {
    let mut previous = None;
    for &size in sizes {
        let (times, peaks): (Vec<_>, Vec<_>) = (0..5).map(|_| run(size)).unzip();
        let time = median(times);
        let step = previous
            .replace(time)
            .map(|before| format!(", {:.1}x the time of a tenth", time / before))
            .unwrap_or_default();
        report(
            &format!("{case}, {size} {unit}"),
            &show(time),
            &format!("{:.0} MB{step}", median(peaks)),
        );
    }
}

/// A registry of `types` constrained records, of which the first `entries` have an entry each.
pub fn registry(types: usize, entries: usize) -> String {
    let mut yaml = "version: 1\nname: large\nprefix: 'app:'\ntypes:\n".to_owned();
    for n in 0..types {
        let _ = writeln!(
            yaml,
            "  Record{n}:\n    description: Record number {n}.\n    fields:\n      id: u64\n      \
             title: {{ type: string, min_len: 1, max_len: {} }}\n      code: {{ type: string, pattern: '[a-z]{{3}}' }}\n      \
             count: {{ type: u32, min: 1 }}\n      tags: list<string>\n      note: string?",
            100 + n % 50
        );
    }
    yaml += "entries:\n";
    for n in 0..entries {
        let key = ["user:{user}:thing@", "thing@:{id}", "team:{team}:thing@:{id}", "thing@-{user}"]
            [n % 4]
            .replace('@', &n.to_string());
        let _ = writeln!(
            yaml,
            "  thing{n}:\n    role: cache\n    key: '{key}'\n    value: Record{n}\n    ttl: 1h\n    source: The database"
        );
    }
    yaml
}

pub fn folder_with(registry: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("schema")).unwrap();
    fs::write(folder.path().join("schema/registry.yaml"), registry).unwrap();
    folder
}

pub fn generate() {
    for command in ["check", "gen", "explain app:thing1:a", "acl half"] {
        growth(
            &format!("`{command}`"),
            "entries and as many types",
            &[100, 1000, 10_000],
            |size| {
                let half: Vec<_> = (0..size / 2).map(|n| format!("thing{n}")).collect();
                let service = format!("services: {{ half: {{ writes: [{}] }} }}", half.join(", "));
                let yaml =
                    registry(size, size) + if command.starts_with("acl") { &service } else { "" };
                measure(&mut keyplan(folder_with(&yaml).path(), command))
            },
        );
    }
    let record = |n: usize| {
        let properties = json!({
            "id": { "type": "integer", "format": "uint64", "minimum": 0 },
            "title": { "type": "string", "minLength": 1, "maxLength": 100 + n % 50 },
            "code": { "type": "string", "pattern": "^[a-z]{3}$" },
            "count": { "type": "integer", "format": "uint32", "minimum": 1 },
            "tags": { "type": "array", "items": { "type": "string" } },
            "note": { "type": "string" },
        });
        let required = ["id", "title", "code", "count", "tags"];
        (
            format!("Record{n}"),
            json!({ "description": format!("Record number {n}."), "type": "object", "properties": properties, "required": required }),
        )
    };
    let schema = json!({ "definitions": (0..1000).map(record).collect::<serde_json::Map<_, _>>() })
        .to_string();
    let mut typify = || {
        let mut space = typify::TypeSpace::default();
        space.add_root_schema(serde_json::from_str(&schema).unwrap()).unwrap();
        prettyplease::unparse(&syn::parse2(space.to_stream()).unwrap())
    };
    let ours =
        || measure(&mut keyplan(folder_with(&registry(1000, 0)).path(), "gen --rust keys.rs")).0;
    compare_runs("`gen`, 1,000 constrained types", "typify and prettyplease", 2.0, 5, ours, || {
        each(1, &mut typify)
    });
}
