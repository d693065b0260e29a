//! Composes what is sent for a script. Each line of the user's text keeps its number.

use std::ops::Range;

use super::calls::Calls;
use super::commands::{Effect, effect};
use super::tokens::shebang;

/// How a key that a script may write gets its TTL, once the script has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TtlRule {
    /// Only if it has none.
    Fill,
    /// If it has none, it gets what it had left before the script.
    Window,
    /// Also if the script changed the key.
    Restart,
}

impl TtlRule {
    /// The rule for these `keys`, given the commands that are `declared` beside those in `calls`.
    pub fn of(keys: Range<usize>, is_window: bool, calls: &Calls, declared: &[String]) -> Self {
        // A TTL is set on a command's first key alone, but some commands change a second.
        let own = calls.known.iter().filter(|call| {
            call.effect != Some(Effect::Expires) || call.key.is_none_or(|key| keys.contains(&key))
        });
        let effects = own.map(|call| call.effect).chain(declared.iter().map(|name| effect(name)));
        let has = |wanted| effects.clone().any(|effect| effect == Some(wanted));
        match () {
            () if has(Effect::Expires) => Self::Fill,
            () if is_window && has(Effect::Overwrites) => Self::Window,
            () if !is_window && effects.clone().any(changes) => Self::Restart,
            () => Self::Fill,
        }
    }
}

/// Whether a command may change a key and leave its TTL running.
fn changes(effect: Option<Effect>) -> bool {
    matches!(effect, Some(Effect::Changes | Effect::MayWrite) | None)
}

/// The script for `EVAL_RO`, which refuses a shebang that lacks the flag.
pub(crate) fn read_only(source: &str) -> String {
    match shebang(source).filter(|line| !line.contains("no-writes")) {
        Some(line) => format!("{line} flags=no-writes{}", &source[line.len()..]),
        None => source.to_owned(),
    }
}

/// The script inside `guard.lua`, with a rule for each declared key that has a TTL.
pub(crate) fn guarded(source: &str, calls: &Calls, rules: &[Option<TtlRule>]) -> String {
    if rules.iter().all(Option::is_none) {
        return source.to_owned();
    }
    let start = shebang(source).map_or(0, |line| source.len().min(line.len() + 1));
    let mut insertions = vec![(start, "local keyplan_note local keyplan_script = function(...) ")];
    // Wrapping the arguments, and not `redis.call` itself, keeps the line in a tail call's error.
    if rules.contains(&Some(TtlRule::Restart)) {
        for call in calls.known.iter().filter(|call| changes(call.effect)) {
            insertions.extend([(call.at.start, "keyplan_note("), (call.end, ")")]);
        }
    }
    insertions.sort_unstable();
    let (mut lua, mut copied) = (String::new(), 0);
    for (at, text) in insertions {
        lua.extend([&source[copied..at], text]);
        copied = at;
    }
    let spell = |rule: &Option<TtlRule>| match rule {
        None => "false",
        Some(TtlRule::Fill) => "'fill'",
        Some(TtlRule::Window) => "'window'",
        Some(TtlRule::Restart) => "'restart'",
    };
    let rules = rules.iter().map(spell).collect::<Vec<_>>().join(", ");
    let code = include_str!("guard.lua").lines().filter(|line| !line.trim().starts_with("--"));
    format!(
        "{lua}{}\nend\nlocal rules, has_unseen_calls = {{ {rules} }}, {}\n{}\n",
        source[copied..].trim_end(),
        !calls.unknown.is_empty(),
        code.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    )
}
