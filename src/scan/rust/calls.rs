//! Finds a file's Redis calls with their keys, and the parsers that get a reply.

use foldhash::{HashMap, HashSet};

use super::clients::{Sight, Way};
use super::connections::{Evidence, command_of, evidence};
use super::expression::{Expr, Form, Invocation};
use super::flow::{Flow, is_conversion, names_key};
use super::outline::File;
use super::program::Program;
use super::tokens::{REACH, back};
use super::variables::Origin;
use crate::model::EntryId;
use crate::scan::source::{Call, Command, Effect, Extent, HOLE, Key, Observed, Positions};

/// The names in generated code.
pub(super) struct Generated {
    pub entries: HashMap<String, EntryId>,
    pub types: HashSet<String>,
}

pub(super) struct Calls<'p, 'a> {
    pub file: &'a File,
    pub program: &'p Program<'a>,
    pub flow: &'p Flow<'p, 'a>,
    pub sight: &'p Sight,
    pub generated: &'p Generated,
    /// Whether any of the code can reach Redis.
    pub uses_redis: bool,
}

/// A Redis call, before its keys are worked out.
struct Sent<'a> {
    command: Command,
    keys: Vec<Expr<'a>>,
    evidence: Evidence,
    /// Whether a wrapper may add more to the key.
    is_open: bool,
}

impl<'a> Calls<'_, 'a> {
    pub fn observe(&self, observed: &mut Observed) {
        let tokens = &self.file.tokens;
        let mut commands = HashMap::default();
        for &at in &self.file.calls {
            let name = tokens.word(at);
            let may_send = *commands.entry(name).or_insert_with(|| {
                matches!(name, "key" | "from_str" | "from_slice" | "from_reader" | "cmd")
                    || command_of(name).is_some()
            });
            let call = (may_send || self.is_cmd(at)).then(|| Invocation::at(self.file, at));
            if let Some(call) = call.flatten() {
                observed.calls.extend(self.sent(call).and_then(|sent| self.call(call, &sent)));
                observed.unchecked.extend(self.unchecked(call));
            }
        }
        let mentions = self.sight.mentions.iter().filter(|&&(at, way, is_import)| {
            way != Way::Command || is_import || self.may_send_key(at)
        });
        // A glob of the program's own matters only to a file that calls what it brings.
        let globs = self.sight.globs.iter().filter(|_| !observed.calls.is_empty());
        for &at in mentions.map(|(at, ..)| at).chain(globs) {
            let start = if tokens.is(at, b'*') { tokens.chain_start(at).min(at) } else { at };
            let span = tokens.span(start..at + 1);
            observed.raw_clients.push((span.clone(), span.text().to_owned()));
        }
    }

    /// Whether this token is a client's `cmd`, under any name.
    fn is_cmd(&self, at: usize) -> bool {
        let mentions = &self.sight.mentions;
        !mentions.is_empty()
            && mentions
                .binary_search_by_key(&at, |it| it.0)
                .is_ok_and(|it| mentions[it].1 == Way::Command)
    }

    fn only_text(&self, expr: Option<&Expr<'a>>) -> String {
        let texts = expr.map(|&expr| self.flow.nearby(expr)).unwrap_or_default();
        if let [only] = &texts[..] { only.text.clone() } else { String::new() }
    }

    /// Whether the `cmd` or the `Cmd` at this token is anything but a command such as `PING`.
    fn may_send_key(&self, at: usize) -> bool {
        let tokens = &self.file.tokens;
        let arguments = match Invocation::at(self.file, at) {
            Some(call) => [call.arguments(), self.added_arguments(call)].concat(),
            None if tokens.is(at + 1, b'!') => Expr::items(self.file, at + 2),
            None if tokens.word(at) == "Cmd" && !tokens.is_path(at + 1) => return false,
            None => match Invocation::at(self.file, at + 3).filter(|_| tokens.is_path(at + 1)) {
                Some(call) if call.name() == "new" => self.added_arguments(call),
                Some(call) => return !Command::takes_no_key(call.name()),
                None => return true,
            },
        };
        match self.only_text(arguments.first()).to_uppercase().as_str() {
            "MEMORY" => self.only_text(arguments.get(1)).eq_ignore_ascii_case("usage"),
            name => !Command::takes_no_key(name),
        }
    }

    /// What `.arg(…)` adds to a command: in the same chain, or later through its variable.
    fn added_arguments(&self, call: Invocation<'a>) -> Vec<Expr<'a>> {
        let tokens = &self.file.tokens;
        let chain = |first: Option<Invocation<'a>>| {
            let calls = std::iter::successors(first, |call| call.next()).take(REACH);
            calls.take_while(|call| call.name() == "arg").flat_map(Invocation::arguments)
        };
        let mut arguments: Vec<_> = chain(call.next()).collect();
        let equals = back(tokens.chain_start(call.open), 1);
        let name = tokens.word(back(equals, 1));
        if arguments.is_empty() && tokens.is(equals, b'=') && !name.is_empty() {
            let rest = (call.end()..tokens.after(tokens.inside(equals))).take(REACH);
            for at in rest.filter(|&at| tokens.word(at) == name) {
                arguments.extend(chain(Invocation::at(self.file, at + 2)));
                // As in `add_arguments(&mut command, keys)`.
                if tokens.word(at - 1) == "mut" && tokens.is(at + 1, b',') {
                    arguments.push(Expr::new(self.file, at + 2..tokens.item_end(at + 2)));
                }
            }
        }
        arguments
    }

    fn sent(&self, call: Invocation<'a>) -> Option<Sent<'a>> {
        let (name, arguments) = (call.name(), call.arguments());
        let certain =
            |command, keys| Sent { command, keys, evidence: Evidence::Certain, is_open: false };
        if arguments.is_empty() {
            return None;
        } else if self.is_cmd(call.at) || name == "cmd" && self.sight.sees_client {
            let command = Command::find(&self.only_text(arguments.first()))?;
            return Some(certain(
                command,
                self.positional_keys(command, self.added_arguments(call)),
            ));
        } else if name == "key" {
            return self.is_script(call).then_some(certain(Command::find("eval")?, arguments));
        }
        let command = command_of(name)?;
        let evidence = match call.receiver() {
            Some(receiver) => evidence(self.program, self.sight, call, command)
                .filter(|_| self.entry_of(receiver).is_none())?,
            None => self.is_cmd(back(call.at, 3)).then_some(Evidence::Certain)?,
        };
        // A method of the program's own is followed inside. Only its parameter's name can tell more.
        let parameter = self.program.callees(call).first().map(|callee| callee.parameter_name(1));
        if parameter.is_some_and(|name| !names_key(name)) {
            return None;
        }
        let is_open = parameter.is_some_and(|name| !name.contains("key") && name != "channel")
            || matches!(name, "get" | "del") && arguments.len() > 1;
        let (skipped, count) = match command.positions() {
            Positions::FirstTwo => (0, 2),
            Positions::Counted => (1, 1),
            _ => (0, 1),
        };
        let keys = arguments.into_iter().skip(skipped).take(count).collect();
        Some(Sent { command, keys, evidence, is_open })
    }

    /// The keys among the arguments of a command, as Redis gets them.
    fn positional_keys(&self, command: Command, arguments: Vec<Expr<'a>>) -> Vec<Expr<'a>> {
        let spread = |argument: Expr<'a>| match argument.form() {
            Form::List(items) => items,
            _ => vec![argument],
        };
        let all: Vec<_> = arguments.into_iter().flat_map(spread).collect();
        let (skipped, count) = match command.positions() {
            Positions::First => (0, 1),
            Positions::FirstTwo => (0, 2),
            Positions::Second => (1, 1),
            Positions::All => (0, all.len()),
            Positions::Counted => {
                (2, all.get(1).and_then(|count| count.span().text().parse().ok()).unwrap_or(0))
            }
            Positions::AfterStreams => {
                let is_word = |it| self.only_text(Some(it)).eq_ignore_ascii_case("streams");
                (all.iter().position(is_word).map_or(all.len(), |at| at + 1), 1)
            }
        };
        all.into_iter().skip(skipped).take(count).collect()
    }

    /// Whether this `.key(…)` gives a script its key.
    fn is_script(&self, call: Invocation<'a>) -> bool {
        let is_named = |word: &str| {
            let word = word.to_lowercase();
            word.ends_with("script") || word.ends_with("invocation") || word.contains("invoke")
        };
        let mut later = std::iter::successors(call.next(), |call| call.next()).take(REACH);
        self.sight.sees_client
            && call.receiver().is_some_and(|receiver| {
                receiver.words().any(is_named)
                    || later.any(|call| call.name() == "arg" || is_named(call.name()))
                    || self.program.type_of(receiver).into_iter().any(is_named)
            })
    }

    /// The entry, if the expression is one of its generated keys.
    fn entry_of(&self, mut expr: Expr<'a>) -> Option<EntryId> {
        while let Form::Call(call) = expr.form()
            && let Some(receiver) = call.receiver().filter(|_| is_conversion(call.name()))
        {
            expr = receiver;
        }
        let ty = self.program.type_of(expr);
        ty.into_iter().find_map(|name| self.generated.entries.get(name).copied())
    }

    fn keys(&self, sent: &Sent<'a>) -> Vec<Key> {
        let mut keys = Vec::new();
        for &argument in &sent.keys {
            let items =
                if let Form::List(items) = argument.form() { items } else { vec![argument] };
            for item in items {
                if let Some(id) = self.entry_of(item) {
                    keys.push(Key::Generated(id));
                    continue;
                }
                for mut text in
                    self.flow.everywhere(item).into_iter().filter(|text| text.has_word())
                {
                    text.extent = if sent.is_open { Extent::Open } else { text.extent };
                    keys.push(Key::Spelled(text.spelling(item)));
                }
            }
        }
        keys
    }

    fn call(&self, call: Invocation<'a>, sent: &Sent<'a>) -> Option<Call> {
        let keys = self.keys(sent);
        let has =
            |c: char| keys.iter().any(|key| matches!(key, Key::Spelled(it) if it.text.contains(c)));
        let is_certain = match sent.evidence {
            Evidence::Faint if !has(':') => return None,
            Evidence::Faint | Evidence::Likely => {
                has(':')
                    && (has(HOLE) || self.sight.sees_client)
                    && sent.command.effect != Effect::Broadcasts
            }
            Evidence::Certain => true,
        };
        let end = if call.is_method() && call.name() != "cmd" { call.at + 1 } else { call.end() };
        let span = self.file.tokens.span(call.at..end);
        Some(Call { span, command: sent.command, keys, is_certain: is_certain && self.uses_redis })
    }

    fn unchecked(&self, call: Invocation<'a>) -> Option<(crate::diagnostic::Span, Vec<Key>)> {
        let tokens = &self.file.tokens;
        if !matches!(call.qualifier(), "serde_json" | "simd_json" | "sonic_rs") || !self.uses_redis
        {
            return None;
        }
        // A generated type validates in `Deserialize` too. It is named in the call, or in the `let` before.
        let statement = (call.at.saturating_sub(20)..call.at).rev();
        let statement = statement.take_while(|&at| !tokens.is_any(at, b";{"));
        if (call.at..call.open)
            .chain(statement)
            .any(|at| self.generated.types.contains(tokens.word(at)))
        {
            return None;
        }
        let keys = self.reply(*call.arguments().first()?)?;
        Some((tokens.span(call.at - 3..call.end()), keys))
    }

    /// If the expression is a reply or a part of one, the keys that it was read from.
    fn reply(&self, mut expr: Expr<'a>) -> Option<Vec<Key>> {
        let tokens = &self.file.tokens;
        for _ in 0..8 {
            expr = expr.trimmed();
            let level = tokens.level(expr.start).take_while(|&at| at < expr.end).take(REACH);
            for call in level.filter_map(|at| Invocation::at(self.file, at)) {
                if call.name().starts_with("get_payload") && self.sight.sees_client {
                    return Some(Vec::new());
                }
                if let Some(sent) =
                    self.sent(call).filter(|sent| sent.evidence == Evidence::Certain)
                {
                    return Some(self.keys(&sent));
                }
            }
            let root = expr.start + usize::from(tokens.word(expr.start) == "match");
            match &expr.variable(tokens.word(root))?.origin {
                Origin::Whole(source) | Origin::Part(source) => expr = expr.part(source.clone()),
                _ => break,
            }
        }
        None
    }
}
