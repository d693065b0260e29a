//! Puts a whole script inside one that works on its streams or on its result. Each line keeps its number.

use keyplan_runtime::Retain;
use keyplan_runtime::v3::RETENTION_LUA;

use super::calls::Calls;
use super::tokens::{Tokens, shebang};

/// How a stream is trimmed.
pub(crate) struct Retention<'a> {
    pub retain: Retain,
    /// The groups whose events are spared. A lossy stream has `None`.
    pub groups: Option<Vec<&'a str>>,
}

/// The script inside `trim.lua`, with a retention for each declared key that it may append to.
pub(crate) fn trimming(lua: &str, streams: &[Option<Retention<'_>>]) -> String {
    let spell = |retention: &Option<Retention<'_>>| {
        let (retain, amount, groups) = match retention {
            Some(Retention { retain: Retain::Len(len), groups }) => {
                ("len", u128::from(*len), groups)
            }
            Some(Retention { retain: Retain::Age(age), groups }) => {
                ("age", age.as_millis(), groups)
            }
            _ => return "false".into(),
        };
        let groups = groups.as_ref().map_or("nil".into(), |names| {
            format!(
                "{{ {} }}",
                names.iter().map(|name| string(name)).collect::<Vec<_>>().join(", ")
            )
        });
        format!("{{ retain = '{retain}', amount = {amount}, groups = {groups} }}")
    };
    let streams = streams.iter().map(spell).collect::<Vec<String>>().join(", ");
    wrap(
        lua,
        &format!("local streams = {{ {streams} }}\n{RETENTION_LUA}{}", include_str!("trim.lua")),
    )
}

/// The commands that trimming sends.
pub(crate) fn trimming_commands() -> Vec<&'static str> {
    let tokens = Tokens::of(RETENTION_LUA).expect("the runtime's Lua is valid");
    let known = Calls::of(&tokens, 0).known;
    known
        .iter()
        .filter_map(|call| Some(crate::commands::Command::named(&call.command)?.name))
        .collect()
}

/// The script inside `fractions.lua`.
pub(crate) fn keeping_fractions(lua: &str, layouts: &str) -> String {
    wrap(lua, &format!("local layouts = {{ {layouts} }}\n{}", include_str!("fractions.lua")))
}

fn wrap(lua: &str, wrapper: &str) -> String {
    let (shebang, code) = lua.split_at(code_start(lua));
    let (code, wrapper) = (code.trim_end(), without_comments(wrapper));
    format!("{shebang}local keyplan_call = function(...) {code}\nend\n{wrapper}")
}

/// A Lua string that holds `text`.
fn string(text: &str) -> String {
    let spell = |byte: u8| {
        if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("\\{byte:03}") }
    };
    format!("'{}'", text.bytes().map(spell).collect::<String>())
}

pub(super) fn code_start(lua: &str) -> usize {
    shebang(lua).map_or(0, |line| lua.len().min(line.len() + 1))
}

pub(super) fn without_comments(lua: &str) -> String {
    let is_code = |line: &&str| !line.is_empty() && !line.trim().starts_with("--");
    lua.lines().filter(is_code).flat_map(|line| [line, "\n"]).collect()
}
