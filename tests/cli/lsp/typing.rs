//! Types a registry one character at a time, and asks for every feature on the way.

use std::process::Command;

use fastrand::Rng;

use super::editor::Editor;
use super::registry::{SHOP, SHOP_TYPES};
use crate::support::{Project, Run};

pub const FILE: &str = "schema/registry.yaml";
pub const FEATURES: [&str; 8] = [
    "completion",
    "hover",
    "definition",
    "references",
    "documentSymbol",
    "prepareRename",
    "rename",
    "codeAction",
];
const REST: &str = "  Event:
    tag: kind
    variants: { paid: Account, left: { fields: { next: Event? } } }
x-keys: &keys { keys: { k: calls } }
scripts:
  peek:
    <<: *keys
    lua: |
      return redis.call('GET', KEYS[1])
";
/// The protocol's code for a request that is refused, as a rename can be.
const REFUSED: i32 = -32803;

/// In KiB.
fn memory(editor: &Editor<'_>) -> u64 {
    let run =
        Run::of(Command::new("ps").args(["-o", "rss=", "-p", &editor.server.id().to_string()]));
    run.exits(0).stdout.trim().parse().unwrap()
}

pub fn ask_anything(editor: &mut Editor<'_>, cursor: usize, rng: &mut Rng) {
    let text = editor.text(FILE);
    let at = if rng.bool() { cursor } else { text.floor_char_boundary(rng.usize(..=text.len())) };
    let feature = rng.choice(FEATURES).unwrap();
    if let Err(error) = editor.ask_at(feature, FILE, at, "renamed") {
        assert_eq!(error.code, REFUSED, "{feature} at {at} of:\n{text}");
    }
}

/// Types the lines in the order of `order`, each into its place among those that are there.
fn type_lines(editor: &mut Editor<'_>, lines: &[&str], order: &[usize], rng: &mut Rng) {
    editor.splice(FILE, 0..editor.text(FILE).len(), "");
    for (done, &line) in order.iter().enumerate() {
        let mut at =
            order[..done].iter().filter(|&&it| it < line).map(|&it| lines[it].len() + 1).sum();
        editor.splice(FILE, at..at, "\n");
        for typed in lines[line].chars() {
            editor.splice(FILE, at..at, &typed.to_string());
            at += typed.len_utf8();
            ask_anything(editor, at, rng);
        }
    }
}

#[test]
fn the_server_lives_through_any_typing_and_its_memory_stays_flat() {
    let registry = SHOP.replace("include: [pärts/*.yaml]\n", "") + SHOP_TYPES + REST;
    let lines: Vec<_> = registry.lines().collect();
    let (project, rng) = (Project::with(""), &mut Rng::with_seed(32));
    let mut editor = Editor::start(&project);
    editor.open(FILE);
    let (mut order, mut sizes) = (Vec::from_iter(0..lines.len()), Vec::new());
    for _ in 0..4 {
        type_lines(&mut editor, &lines, &order, rng);
        assert_eq!(editor.findings(FILE), ["invalid-script calls"]);
        sizes.push(memory(&editor));
        rng.shuffle(&mut order);
    }
    // A leak of one copy of the text for each key would add more than 3 MiB.
    assert!(sizes[3] < sizes[0] + 2048, "{sizes:?}");
}
