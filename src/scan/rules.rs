//! The five rules.

use foldhash::{HashMap, HashSet};
use keyplan_runtime::Role;

use super::advice;
use super::matcher::{Context, Matcher};
use super::waivers::Waivers;
use crate::diagnostic::Span;
use crate::model::{EntryId, Registry};
use crate::scan::source::{Call, Effect, Extent, HOLE, Key, Observed, Reader, Spelling};
use crate::text::quoted;
use crate::{Finding, Level, Report};

/// Judges the files of one language.
pub(super) struct Rules<'a> {
    pub registry: &'a Registry,
    pub matcher: &'a Matcher<'a>,
    pub reader: &'a dyn Reader,
    pub waivers: &'a Waivers,
    pub report: &'a mut Report,
}

/// A key that is written by hand, with a call that it goes to.
struct Use<'a> {
    spelling: &'a Spelling,
    call: &'a Call,
    entry: Option<EntryId>,
}

fn holes(spelling: &Spelling) -> usize {
    spelling.text.matches(HOLE).count()
}

impl Rules<'_> {
    pub fn apply(&mut self, files: &[Observed]) {
        let mut reported = HashSet::default();
        for spelling in files.iter().flat_map(|file| &file.strings) {
            let context = Context::Anywhere { is_called_key: spelling.is_called_key };
            if let Some(id) = self.matcher.entry(&spelling.text, context) {
                reported.extend(spelling.literals.iter().map(|literal| (literal, id)));
                self.stray(spelling, id, None);
            }
        }
        let mut uses = HashMap::<_, Vec<_>>::default();
        for call in files.iter().flat_map(|file| &file.calls) {
            let own = self.uses(call);
            let generated = call
                .keys
                .iter()
                .find_map(|key| if let Key::Generated(id) = key { Some(*id) } else { None });
            self.command(call, generated, own.iter().find_map(|it| it.entry));
            own.into_iter().for_each(|it| uses.entry(&it.spelling.span).or_default().push(it));
        }
        uses.values().for_each(|uses| self.place(uses, &reported));
        for (span, keys) in files.iter().flat_map(|file| &file.unchecked) {
            let entry = keys.iter().find_map(|key| match key {
                Key::Spelled(spelling) => self.entry_of(spelling, false),
                Key::Generated(id) => Some(*id),
            });
            let message = "a Redis reply goes to a JSON parser unchecked".into();
            let help = "read it through the entry's helper, or parse it as a generated type";
            self.add("unchecked-payload", span, None, entry, message, help);
        }
        for (span, name) in files.iter().flat_map(|file| &file.raw_clients) {
            let message = format!("{} lets this file send commands by hand", quoted(name));
            let help = "call the generated helpers, and declare other commands under `scripts`";
            self.add("raw-client", span, None, None, message, help);
        }
    }

    /// What another library owns has no helper, so nothing is reported on it.
    fn add(
        &mut self,
        rule: &'static str,
        span: &Span,
        call: Option<&Call>,
        entry: Option<EntryId>,
        message: String,
        help: &str,
    ) {
        let entry = entry.map(|id| &self.registry[id]);
        if entry.is_some_and(|entry| entry.role() == Role::External)
            || self.waivers.cover(rule, span)
        {
            return;
        }
        let waiver = match rule {
            "raw-client" => format!("for the whole file: `// keyplan: allow-file({rule})"),
            _ => format!("on the line above: `// keyplan: allow({rule})"),
        };
        let finding = self.report.push(Finding::new(Level::Error, rule, message));
        finding.at(span, "").help(format!("{help}\nor waive it {waiver} the reason`"));
        finding.entry = entry.map(|entry| entry.name().to_owned());
        let place = |span: &Span| (span.source.name.clone(), span.line());
        if let Some(call) = call.filter(|call| place(&call.span) != place(span)) {
            let (file, line) = place(&call.span);
            finding.note(format!("it goes to `{}` at {file}:{line}", call.command.name));
        }
    }

    fn entry_of(&self, spelling: &Spelling, channel: bool) -> Option<EntryId> {
        let whole = self.matcher.entry(&spelling.text, Context::Redis { channel });
        let is_open = spelling.extent == Extent::Open;
        whole.or_else(|| is_open.then(|| self.matcher.entry_starting(&spelling.text, channel))?)
    }

    /// Of the readings of one key, those that are declared, or else the most general one.
    fn uses<'c>(&self, call: &'c Call) -> Vec<Use<'c>> {
        let channel = call.command.effect == Effect::Broadcasts;
        let spelled = call
            .keys
            .iter()
            .filter_map(|key| if let Key::Spelled(it) = key { Some(it) } else { None });
        let mut uses: Vec<_> = spelled
            .filter(|spelling| spelling.text.contains(char::is_alphanumeric))
            .map(|spelling| Use { spelling, call, entry: self.entry_of(spelling, channel) })
            .collect();
        let declared: HashSet<_> =
            uses.iter().filter(|it| it.entry.is_some()).map(|it| &it.spelling.span).collect();
        uses.retain(|Use { spelling, entry, .. }| {
            let may_go_on =
                || spelling.extent == Extent::Open && self.matcher.starts_any(&spelling.text);
            entry.is_some() || call.is_certain && !declared.contains(&spelling.span) && !may_go_on()
        });
        uses
    }

    /// Reports the keys that are put together at one place, once each. A waiver at a call covers
    /// that use. `reported` has the literals of the strings that are distinctive by themselves.
    fn place(&mut self, uses: &[Use<'_>], reported: &HashSet<(&Span, EntryId)>) {
        let declared: HashSet<_> =
            uses.iter().filter(|it| it.entry.is_some()).map(|it| &it.spelling.text).collect();
        let most_holes =
            uses.iter().filter(|it| it.entry.is_none()).map(|it| holes(it.spelling)).max();
        let mut seen = HashSet::default();
        for &Use { spelling, call, entry } in uses {
            let rule = if entry.is_some() { "stray-key" } else { "undeclared-key" };
            let last_word =
                spelling.text.split(|c: char| !c.is_alphanumeric()).rfind(|it| !it.is_empty());
            let is_known = match entry {
                Some(id) => spelling.literals.iter().any(|it| reported.contains(&(it, id))),
                // A wrapper's call shows a key without what the wrapper adds.
                None => {
                    Some(holes(spelling)) < most_holes
                        || declared.iter().any(|whole| whole.contains(&spelling.text))
                }
            };
            if is_known
                || self.waivers.cover(rule, &call.span)
                || !seen.insert(entry.ok_or(last_word))
            {
                continue;
            }
            match entry {
                Some(id) => self.stray(spelling, id, Some(call)),
                None => self.undeclared(spelling, call),
            }
        }
    }

    fn stray(&mut self, spelling: &Spelling, id: EntryId, call: Option<&Call>) {
        let entry = &self.registry[id];
        let (noun, name) = (entry.noun(), quoted(entry.name()));
        let is_start = spelling.extent == Extent::Start
            || !entry.pattern.params.is_empty()
                && spelling.extent == Extent::Open
                && holes(spelling) == 0;
        let message = match is_start {
            true => {
                format!("{} is the start of the {noun} of {name}", quoted(spelling.span.text()))
            }
            false => format!("this spells the {noun} of {name} by hand"),
        };
        let help = format!("call `{}`", self.reader.constructor_call(self.registry, entry));
        self.add("stray-key", &spelling.span, call, Some(id), message, &help);
    }

    fn undeclared(&mut self, spelling: &Spelling, call: &Call) {
        let noun = if call.command.effect == Effect::Broadcasts { "channel" } else { "key" };
        let text = quoted(&spelling.text.replace(HOLE, "{…}"));
        let message = match spelling.extent == Extent::Open && holes(spelling) == 0 {
            true => format!("no entry declares a {noun} that starts with {text}"),
            false => format!("no entry declares the {noun} {text}"),
        };
        let help = "declare it in the registry, and call its helper";
        self.add("undeclared-key", &spelling.span, Some(call), None, message, help);
    }

    fn command(&mut self, call: &Call, generated: Option<EntryId>, spelled: Option<EntryId>) {
        let (command, entry) = (call.command, generated.or(spelled));
        let message = match command.effect {
            _ if !call.is_certain && generated.is_none() => return,
            Effect::Streams | Effect::Broadcasts => format!("`{}` is sent by hand", command.name),
            Effect::Writes if generated.is_some() => {
                format!("`{}` writes a generated key by hand", command.name)
            }
            Effect::Reads | Effect::Writes => return,
        };
        let known = entry.map(|id| &self.registry[id]);
        let help = advice::instead_of(command, known, self.registry, self.reader);
        self.add("raw-command", &call.span, None, entry, message, &help);
    }
}
