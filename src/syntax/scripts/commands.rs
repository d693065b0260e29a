//! Holds the commands that a script calls to its declaration, so that its ACL and its TTLs have no gap.

use super::text::Text;
use crate::commands::{self, Command, Effect};
use crate::diagnostic::{Report, Span};
use crate::lua::{self, Call, Calls, Tokens};
use crate::model::Script;
use crate::syntax::read::Fields;
use crate::text::{closest, quoted};

const RULE: &str = "invalid-script";

/// What the registry lists under `commands`.
#[derive(Default)]
pub(super) struct Declared {
    pub names: Vec<String>,
    spans: Vec<Span>,
}

impl Declared {
    pub fn read(fields: Fields<'_>, report: &mut Report) -> Self {
        let mut declared = Self::default();
        for item in fields.items("commands") {
            let words = item.scalar().unwrap_or_default().split_whitespace();
            let name = words.collect::<Vec<_>>().join("|").to_ascii_uppercase();
            if is_name(&name) {
                declared.names.push(name);
                declared.spans.push(item.span.clone());
            } else {
                item.expected("a command", report).help("write it like `HSET` or `XGROUP CREATE`");
            }
        }
        declared
    }
}

fn is_name(command: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    command.splitn(2, '|').all(is_word)
}

/// Returns the script's calls, unless it is not Lua.
pub(super) fn check(
    script: &Script,
    text: &Text,
    declared: &Declared,
    report: &mut Report,
) -> Option<Calls> {
    let mut checker = Checker { script, name: quoted(script.name()), report };
    let calls = Calls::of(&checker.tokens(text)?, script.keys.len());
    if let Some(at) = calls.unknown.first().filter(|_| declared.names.is_empty()) {
        let message = format!("cannot tell which command {} calls here", checker.name);
        checker.fault(&text.span(at.clone()), message, "its ACL needs to know: list each command that it can be, as in `commands: [HSET, HDEL]`");
    }
    let mut seen = foldhash::HashSet::default();
    for call in calls.known.iter().filter(|call| seen.insert((&call.command, &call.written))) {
        checker.call(call, declared, || text.span(call.at.clone()));
    }
    for (command, span) in declared.names.iter().zip(&declared.spans) {
        checker.command(command, || span.clone());
    }
    Some(calls)
}

struct Checker<'a> {
    script: &'a Script,
    name: String,
    report: &'a mut Report,
}

impl Checker<'_> {
    fn fault(&mut self, span: &Span, message: String, help: &str) {
        self.report.error(RULE, span, message).help(help);
    }

    fn writes_a_key(&self) -> bool {
        self.script.keys.iter().any(|key| key.is_written)
    }

    fn tokens<'t>(&mut self, text: &'t Text) -> Option<Tokens<'t>> {
        let shebang = lua::shebang(text.lua()).unwrap_or_default();
        let (at, problem, help) = match Tokens::of(text.lua()) {
            Err(fault) => {
                (fault.at, format!("is not Lua: {}", fault.message), "Redis runs Lua 5.1")
            }
            Ok(tokens) if tokens.len() == 0 => {
                (0..0, "is empty".into(), "write it, or check the path")
            }
            Ok(_)
                if !matches!(shebang.split_whitespace().next(), None | Some("#!lua"))
                    || shebang.contains("name=") =>
            {
                (
                    0..shebang.len(),
                    "has a first line that `EVAL` refuses".into(),
                    "remove it, or write it like `#!lua flags=allow-oom`",
                )
            }
            Ok(_) if shebang.contains("no-writes") && self.writes_a_key() => (
                0..shebang.len(),
                "has the flag `no-writes`, and keys under `writes`".into(),
                "remove one of them",
            ),
            Ok(tokens) => return Some(tokens),
        };
        self.fault(&text.span(at), format!("the script {} {problem}", self.name), help);
        None
    }

    fn call(&mut self, call: &Call, declared: &Declared, span: impl Fn() -> Span) {
        let Call { command, .. } = call;
        let keys = &self.script.keys;
        let rest = || keys.last().filter(|key| key.is_list);
        let mut written = call.written.iter().filter_map(|&index| keys.get(index).or_else(rest));
        let is_of_a_module = command.contains('.') && is_name(command);
        let effect = call.effect.filter(|&effect| effect != Effect::Controls);
        match (effect, written.find(|key| !key.is_written)) {
            (None, _) if is_of_a_module || declared.names.contains(command) => {}
            (None, _) => {
                let callable = commands::all().filter(|known| known.effect != Effect::Controls);
                let guess = closest(command, callable.map(|known| known.name))
                    .map(|name| format!("did you mean `{}`? ", name.replace('|', " ")));
                let help = guess.unwrap_or_default()
                    + "if your server lets a script call it, list it under `commands`";
                let message =
                    format!("{} calls the unknown command {}", self.name, quoted(command));
                self.fault(&span(), message, &help);
            }
            (Some(_), Some(key)) => {
                let name = quoted(&key.declared.name);
                let message =
                    format!("{} writes its key {name}, which is not under `writes`", self.name);
                let help = format!("add {name} to `writes`, so that it keeps its TTL and its ACL");
                self.report.error("undeclared-write", &span(), message).help(help);
            }
            _ => self.command(command, span),
        }
    }

    fn command(&mut self, command: &str, span: impl Fn() -> Span) {
        let (field, help) = match Command::named(command) {
            _ if matches!(command, "PUBLISH" | "SPUBLISH") && self.script.publishes.is_empty() => {
                ("publishes", "list the channel's entry there".into())
            }
            Some(known) if known.effect.writes() && !self.writes_a_key() => {
                let read_only = format!("{command}_RO");
                let other = Command::named(&read_only).map(|_| format!(", or call `{read_only}`"));
                (
                    "writes",
                    format!("list the keys that it writes there{}", other.unwrap_or_default()),
                )
            }
            _ => return,
        };
        let message = format!("{} calls `{command}`, but has no `{field}`", self.name);
        self.fault(&span(), message, &help);
    }
}
