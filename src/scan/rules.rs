//! The rules, which are the same for every language.

use foldhash::{HashMap, HashSet};
use heck::ToSnakeCase;
use keyplan_runtime::Role;
use keyplan_runtime::v3::key::Piece;

use super::commands::Command;
use super::flow::{Flow, HOLE, Text};
use super::keys::{self, Key, Traced};
use super::matcher::Matcher;
use super::program::{Place, Program};
use super::sends::{self, Form, Send};
use super::waivers::Waivers;
use super::{KeyUse, Scanned, advice, payloads};
use crate::diagnostic::Span;
use crate::model::EntryId;
use crate::text::quoted;
use crate::{Finding, Level};

const NAME_CLIENTS: &str =
    "list your own clients and wrappers in the registry, as in `scan: { clients: [cache] }`";

/// Judges the files of one language.
pub(super) struct Rules<'r, 'a> {
    pub program: &'r Program<'a>,
    pub matcher: &'r Matcher<'a>,
    pub waivers: &'r Waivers,
    pub scanned: &'r mut Scanned,
    /// Whether the code has generated helpers to call.
    pub has_helpers: bool,
}

/// The names that the source gives the holes of `text`, each made unique.
fn names(text: &Text<'_>) -> Vec<String> {
    let mut names = Vec::<String>::new();
    for hole in &text.holes {
        let name = hole.name.to_snake_case();
        let is_name = name.starts_with(|c: char| c.is_ascii_lowercase()) && name.is_ascii();
        let name = if is_name && name != "self" { name } else { "id".into() };
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        names.extend(std::iter::once(name.clone()).chain(numbered).find(|it| !names.contains(it)));
    }
    names
}

/// `text` as a registry spells it.
fn pattern(text: &Text<'_>) -> String {
    let placeholders =
        names(text).into_iter().map(|name| format!("{{{name}}}")).chain([String::new()]);
    let pieces = text.text.split(HOLE).zip(placeholders);
    pieces
        .map(|(literal, placeholder)| format!("{}{placeholder}", Piece::Literal(literal)))
        .collect()
}

/// Whether each key that `special` spells is one that `general` spells.
fn covers(general: &str, special: &str) -> bool {
    let Some((start, rest)) = general.split_once(HOLE) else { return general == special };
    let (middle, end) = rest.rsplit_once(HOLE).unwrap_or(("", rest));
    let inner = special.strip_prefix(start).and_then(|it| it.strip_suffix(end));
    inner
        .and_then(|inner| {
            middle.split(HOLE).try_fold(inner, |rest, it| Some(rest.split_once(it)?.1))
        })
        .is_some()
}

/// Whether `longer` has more holes and no more words, and so is another family and no example.
fn only_adds_parts(general: &str, longer: &str) -> bool {
    let holes = |text: &str| text.matches(HOLE).count();
    let letters = |text: &str| text.matches(char::is_alphabetic).count();
    holes(longer) > holes(general) && letters(longer) == letters(general)
}

impl<'a> Rules<'_, 'a> {
    pub fn apply(&mut self) {
        let (program, flow) = (self.program, &Flow::new(self.program));
        let found = sends::find(flow);
        let uses_redis = !found.imports.is_empty() || program.resolver.may_use_redis();
        let (mut sites, mut entries) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        let (mut has_raw_client, mut doubtful) = (!found.mentions.is_empty(), Vec::new());
        for send in &found.sends {
            flow.is_cut_short.set(false);
            let mut traced = keys::trace(flow, self.matcher, send);
            let sees_client = found.modules.contains(&send.call.module);
            let looks_like_key = |key: &Key<'_>| {
                let Text { text, holes, .. } = &key.text;
                let is_key = text.contains(':') && !text.contains([' ', '/']);
                is_key && (sees_client || !holes.is_empty()) && !key.command.is_on_channels()
            };
            let is_certain = send.is_certain && (uses_redis || send.names_api)
                || uses_redis && traced.keys.iter().any(looks_like_key);
            if is_certain {
                has_raw_client |= self.send(send, &traced);
            } else {
                traced.keys.retain(|key| key.entry.is_some());
                if matches!(send.form, Form::Method(command) if uses_redis && !command.is_everyday)
                {
                    doubtful.push(send.call);
                }
            }
            if is_certain && flow.is_cut_short.get() {
                self.cut_short(send.call);
            }
            let entry = traced.generated.or(traced.keys.iter().find_map(|key| key.entry));
            if is_certain || traced.generated.is_some() {
                traced
                    .commands
                    .iter()
                    .flatten()
                    .for_each(|&it| self.command(send, it, &traced, entry));
            }
            entries.insert(send.call, entry);
            traced
                .keys
                .into_iter()
                .for_each(|key| sites.entry(key.text.site).or_default().push((key, send)));
        }
        let mut reported = HashSet::default();
        sites.values().for_each(|keys| self.site(keys, &mut reported));
        for (start, _) in program.each_module().filter(|_| !program.registry.entries.is_empty()) {
            for (text, id) in keys::stray_strings(flow, self.matcher, start) {
                if reported.insert((text.site, id)) {
                    self.stray(&text, id, false);
                }
            }
        }
        for &(parse, input) in &found.parses {
            let replies = payloads::unchecked(flow, parse, input);
            // A builder's reply comes from the last call of its chain.
            let earlier = |&call: &Place| program.object(program.call(call)?.0);
            let chains =
                replies.iter().flat_map(|&call| std::iter::successors(Some(call), earlier));
            let entry = chains.filter_map(|call| entries.get(&call)).find_map(|&entry| entry);
            if !replies.is_empty() && (uses_redis || has_raw_client) {
                self.unchecked(parse, entry, "a Redis reply goes to a JSON parser unchecked");
            }
        }
        found.mentions.iter().for_each(|&place| self.raw_client(&self.name_span(place)));
        found.cut_short.iter().filter(|_| uses_redis).for_each(|&call| self.cut_short(call));
        for call in doubtful {
            let message =
                "this looks like a Redis command, but nothing shows that it is sent to a client";
            self.incomplete(&self.name_span(call), message, NAME_CLIENTS);
        }
        if let Some(&import) =
            found.imports.first().filter(|_| !has_raw_client && !self.has_helpers)
        {
            let message = "a Redis client is imported, but no command was recognised";
            self.incomplete(&program.span(import), message, NAME_CLIENTS);
        }
    }

    /// The last name of a path, or of what a call calls. Of `Cmd::new`, it is the type.
    fn name_span(&self, place: Place) -> Span {
        let named = self.program.call(place).map_or(place, |(callee, _)| callee);
        let ty = self.program.object(named).filter(|_| self.program.last_name(named) == "new");
        let named = ty.unwrap_or(named);
        let (span, name) = (self.program.span(named), self.program.last_name(named));
        let end = span.range().end;
        if span.text().ends_with(name) && !name.is_empty() {
            span.source.span(end - name.len()..end)
        } else {
            span
        }
    }

    /// Returns the finding, unless it is waived or about what another library owns.
    fn add(
        &mut self,
        rule: &'static str,
        span: &Span,
        entry: Option<EntryId>,
        message: String,
        help: &str,
    ) -> Option<&mut Finding> {
        let entry = entry.map(|id| &self.program.registry[id]);
        if entry.is_some_and(|entry| entry.role() == Role::External)
            || self.waivers.cover(rule, span)
        {
            return None;
        }
        let comment = self.program.language.comment;
        let waiver = match rule {
            "raw-client" => format!("for the whole file: `{comment} keyplan: allow-file({rule})"),
            _ => format!("on the line above: `{comment} keyplan: allow({rule})"),
        };
        let level = if rule == "incomplete-scan" { Level::Warning } else { Level::Error };
        let finding = self.scanned.report.push(Finding::new(level, rule, message));
        finding.entry = entry.map(|entry| entry.name().to_owned());
        Some(finding.at(span, "").help(format!("{help}\nor waive it {waiver} the reason`")))
    }

    fn incomplete(&mut self, span: &Span, message: &str, help: &str) {
        self.add("incomplete-scan", span, None, message.into(), help);
    }

    fn cut_short(&mut self, call: Place) {
        let message = "this call was too hard to trace to its end, so its keys may be missing";
        self.incomplete(
            &self.name_span(call),
            message,
            "check its keys yourself, or build them closer to the call",
        );
    }

    fn raw_client(&mut self, span: &Span) {
        let message = format!("{} lets this file send commands by hand", quoted(span.text()));
        let help = "call the generated helpers, and declare other commands under `scripts`";
        self.add("raw-client", span, None, message, help);
    }

    fn unchecked(&mut self, call: Place, entry: Option<EntryId>, message: &str) {
        let help = "read it through the entry's helper, or parse it as a generated type";
        self.add("unchecked-payload", &self.program.span(call), entry, message.into(), help);
    }

    /// Reports a call that is known to go to Redis. Returns whether it may be about a key.
    fn send(&mut self, send: &Send, traced: &Traced<'_>) -> bool {
        let is_allowed = |it: &Option<Command>| {
            it.is_some_and(|it| {
                it.keys.is_empty() && (it.is_keyless() || matches!(send.form, Form::Raw))
            })
        };
        if !traced.commands.is_empty() && traced.commands.iter().all(is_allowed) {
            return false;
        }
        if send.names_api || self.program.language.clients.api.is_empty() {
            self.raw_client(&self.name_span(send.call));
        }
        if self.program.module(send.call).casts.contains(&send.call.id)
            && !payloads::is_checked(self.program, send.call)
        {
            let entry = traced.generated.or(traced.keys.iter().find_map(|key| key.entry));
            self.unchecked(send.call, entry, "a Redis reply is given a type that nothing checks");
        }
        if traced.keys.is_empty() && traced.generated.is_none() {
            self.scanned.unknown_keys += 1;
        }
        true
    }

    fn command(
        &mut self,
        send: &Send,
        command: Command,
        traced: &Traced<'_>,
        entry: Option<EntryId>,
    ) {
        let message = if command.is_messaging() {
            format!("`{}` is sent by hand", command.word())
        } else if command.effect.writes() && traced.generated.is_some() {
            format!("`{}` writes a generated key by hand", command.word())
        } else {
            return;
        };
        let Program { registry, language, .. } = self.program;
        let help =
            advice::instead_of(command, entry.map(|id| &registry[id]), registry, language.target);
        self.add("raw-command", &self.name_span(send.call), entry, message, &help);
    }

    /// Reports the keys that are put together at one place, once each.
    fn site(&mut self, keys: &[(Key<'a>, &Send)], reported: &mut HashSet<(Place, EntryId)>) {
        let texts: HashSet<_> =
            keys.iter().map(|(key, _)| (&*key.text.text, key.entry.is_some())).collect();
        let mut seen = HashSet::default();
        for (key, send) in keys {
            let text = &*key.text.text;
            // A declared key says more than its general form, which says more than an example of it.
            let is_implied = |&(other, is_declared): &(&str, bool)| match (
                covers(other, text),
                covers(text, other),
            ) {
                (true, true) => other.len() < text.len(),
                (true, false) => !only_adds_parts(other, text),
                (false, is_special) => is_special && is_declared,
            };
            let may_be_declared = key.is_open && self.matcher.starts_any(text);
            let rule = if key.entry.is_some() { "stray-key" } else { "undeclared-key" };
            let is_waived = key.via.iter().chain([&send.call]).any(|&call| {
                self.waivers.cover(rule, &self.program.span(call))
                    || self.waivers.cover(rule, &self.name_span(call))
            });
            if key.entry.is_none() && (may_be_declared || texts.iter().any(is_implied)) {
                continue;
            }
            self.scanned.keys.push(KeyUse {
                literals: text.split(HOLE).map(Into::into).collect(),
                names: names(&key.text),
                site: self.program.span(key.text.site),
                command: key.command,
                ttl: key.ttl,
                is_in_test: self.program.is_test(key.text.site),
            });
            if is_waived || !seen.insert(key.entry.ok_or(text)) {
                continue;
            }
            let (site, call) = (self.program.span(key.text.site), self.name_span(send.call));
            let finding = match key.entry {
                Some(id) => {
                    reported.insert((key.text.site, id));
                    self.stray(&key.text, id, key.is_open)
                }
                None => self.undeclared(key),
            };
            if let Some(finding) = finding
                .filter(|_| (&site.source.name, site.line()) != (&call.source.name, call.line()))
            {
                finding.note(format!(
                    "it goes to `{}` at {}:{}",
                    key.command.word(),
                    call.source.name,
                    call.line()
                ));
            }
        }
    }

    fn stray(&mut self, text: &Text<'_>, id: EntryId, is_open: bool) -> Option<&mut Finding> {
        let (registry, span) = (self.program.registry, self.program.span(text.site));
        let (entry, name) = (&registry[id], quoted(registry[id].name()));
        let message = if is_open && text.holes.is_empty() && !entry.pattern.params.is_empty() {
            format!("{} is the start of the {} of {name}", quoted(&text.text), entry.noun())
        } else {
            format!("this spells the {} of {name} by hand", entry.noun())
        };
        let help =
            format!("call `{}`", self.program.language.target.constructor_call(registry, entry));
        let finding = self.add("stray-key", &span, Some(id), message, &help)?;
        finding.pattern = Some(pattern(text));
        Some(finding)
    }

    fn undeclared(&mut self, key: &Key<'_>) -> Option<&mut Finding> {
        let noun = if key.command.is_on_channels() { "channel" } else { "key" };
        let pattern = pattern(&key.text);
        let message = format!("no entry declares the {noun} {}", quoted(&pattern));
        let help = "declare it in the registry, and call its helper";
        let finding =
            self.add("undeclared-key", &self.program.span(key.text.site), None, message, help)?;
        finding.pattern = Some(pattern);
        Some(finding)
    }
}
