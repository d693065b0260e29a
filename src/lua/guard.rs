//! Composes what is sent for a script. Each line of the user's text keeps its number.

use std::ops::Range;

use keyplan_runtime::TtlFrom;

use super::calls::Calls;
use super::tokens::shebang;
use super::wrappers::{code_start, without_comments};
use crate::commands::{Command, Effect, Place};

/// How a key that a script may write gets its TTL, once the script has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TtlRule {
    /// It gets one only if it has none.
    Fill,
    /// If it has none, it gets what it had left before the script.
    Window,
    /// It gets what it had left also if the script changed it, since that may have brought along
    /// another key's TTL.
    Restore,
    /// Its TTL restarts if the script changed it.
    Restart,
    /// Its TTL always restarts.
    Slide,
    /// It has no TTL, and loses any that another key brought along.
    Persist,
}

impl TtlRule {
    /// The rule for these `KEYS`, whose TTL starts as `from` says, if they have one. `declared`
    /// has the commands that the script calls beside those in `calls`.
    pub fn of(
        keys: Range<usize>,
        from: Option<TtlFrom>,
        calls: &Calls,
        declared: &[String],
    ) -> Option<Self> {
        let own = calls.known.iter().filter(|call| call.may_write(&keys)).map(|call| call.effect);
        let effects = own.chain(declared.iter().map(|name| Some(Command::named(name)?.effect)));
        let has = |wanted| effects.clone().any(|effect| effect == Some(wanted));
        Some(match from {
            None if has(Effect::Moves) && !has(Effect::Expires) => Self::Persist,
            None => return None,
            Some(_) if has(Effect::Expires) => Self::Fill,
            Some(TtlFrom::Access) => Self::Slide,
            Some(TtlFrom::Create) if has(Effect::Moves) => Self::Restore,
            Some(TtlFrom::Create) if has(Effect::Overwrites) => Self::Window,
            Some(TtlFrom::Write) if effects.clone().any(leaves_a_ttl) => Self::Restart,
            Some(_) => Self::Fill,
        })
    }

    /// Whether the guard must see which keys the script changes.
    pub fn follows_changes(self) -> bool {
        matches!(self, Self::Restore | Self::Restart | Self::Persist)
    }
}

/// Whether a command may change a key and leave a TTL on it that the script did not choose.
fn leaves_a_ttl(effect: Option<Effect>) -> bool {
    matches!(effect, Some(Effect::Changes | Effect::Moves) | None)
}

/// The first and the last word of a call that may be a key which it writes, as Lua counts them.
fn written_words(command: &str) -> String {
    let name_len = command.split('|').count();
    // Modules put their keys first.
    let Some(command) = Command::named(command) else { return "2, 3".into() };
    let written = command.keys.iter().filter(|spec| spec.is_written);
    let fixed: Option<Vec<_>> = written
        .map(
            |spec| {
                if let Place::At(index) = spec.place { Some(name_len + index + 1) } else { None }
            },
        )
        .collect();
    match fixed.as_deref() {
        Some([only]) => format!("{only}, {only}"),
        Some([first, .., last]) => format!("{first}, {last}"),
        _ => "2, false".into(),
    }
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
    let start = code_start(source);
    let opening = "local keyplan_note local keyplan_script = function(...) ";
    let mut insertions = vec![(start, opening.to_owned())];
    // Wrapping the arguments, and not `redis.call` itself, keeps the line in a tail call's error.
    if rules.iter().flatten().any(|rule| rule.follows_changes()) {
        for call in calls.known.iter().filter(|call| leaves_a_ttl(call.effect)) {
            insertions
                .push((call.at.start, format!("keyplan_note({}, ", written_words(&call.command))));
            insertions.push((call.end, ")".into()));
        }
    }
    insertions.sort_by_key(|&(at, _)| at);
    let (mut lua, mut copied) = (String::new(), 0);
    for (at, text) in insertions {
        lua.extend([&source[copied..at], &text]);
        copied = at;
    }
    let spell = |rule: &Option<TtlRule>| match rule {
        None => "false".into(),
        Some(rule) => format!("'{rule:?}'"),
    };
    let rules = rules.iter().map(spell).collect::<Vec<_>>().join(", ");
    format!(
        "{lua}{}\nend\nlocal rules, has_unseen_calls = {{ {rules} }}, {}\n{}",
        source[copied..].trim_end(),
        !calls.unknown.is_empty(),
        without_comments(include_str!("guard.lua"))
    )
}
