//! The four rules.

use std::ops::Range;
use std::sync::Arc;

use keyplan_runtime::Role;

use super::matcher::{Context, Matcher};
use crate::diagnostic::Source;
use crate::model::{Entry, Registry};
use crate::targets::rust::constructor_call;
use crate::targets::rust::source::commands::Effect;
use crate::targets::rust::source::observer::{Argument, Call, Observed};
use crate::targets::rust::source::strings::{Constants, HOLE};
use crate::text::quoted;
use crate::{Finding, Level};

pub(super) const IDS: [&str; 4] =
    ["stray-key", "undeclared-key", "raw-command", "unchecked-payload"];

pub(super) struct Rules<'a> {
    pub registry: &'a Registry,
    pub matcher: &'a Matcher<'a>,
}

impl Rules<'_> {
    pub fn findings(
        &self,
        source: &Arc<Source>,
        observed: &Observed,
        constants: &Constants,
    ) -> Vec<Finding> {
        let mut file = Findings {
            rules: self,
            source,
            resolve: &|text| constants.resolve(text, &observed.constants),
            list: Vec::new(),
        };
        for (bytes, text) in &observed.strings {
            if let Some(id) = self.matcher.entry(&(file.resolve)(text), Context::Anywhere) {
                file.stray(bytes, &self.registry[id]);
            }
        }
        observed.calls.iter().for_each(|call| file.call(call));
        for (bytes, key) in &observed.unchecked {
            let entry = file.entry_of(key, false);
            let help = "read it through the entry's helper, or parse it with a generated type's `from_json`";
            file.report(
                "unchecked-payload",
                bytes,
                entry,
                "a Redis reply goes to a JSON parser unchecked".into(),
                help.into(),
            );
        }
        file.list
    }
}

struct Findings<'a> {
    rules: &'a Rules<'a>,
    source: &'a Arc<Source>,
    resolve: &'a dyn Fn(&str) -> String,
    list: Vec<Finding>,
}

impl<'a> Findings<'a> {
    /// What another library owns has no helper, so nothing is reported on it.
    fn report(
        &mut self,
        rule: &'static str,
        bytes: &Range<usize>,
        entry: Option<&Entry>,
        message: String,
        help: String,
    ) {
        if entry.is_some_and(|entry| entry.role() == Role::External) {
            return;
        }
        let finding = self.list.push_mut(Finding::new(Level::Error, rule, message));
        finding.at(&self.source.span(bytes.clone()), "").help(format!(
            "{help}\nor waive it on the line above: `// keyplan: allow({rule}) the reason`"
        ));
        finding.entry = entry.map(|entry| entry.name().to_owned());
    }

    fn stray(&mut self, bytes: &Range<usize>, entry: &Entry) {
        let message =
            format!("this spells the {} of {} by hand", entry.noun(), quoted(entry.name()));
        self.report(
            "stray-key",
            bytes,
            Some(entry),
            message,
            format!("call `{}`", constructor_call(self.rules.registry, entry)),
        );
    }

    fn entry_of(&self, argument: &Argument, channel: bool) -> Option<&'a Entry> {
        let id = match argument {
            Argument::Text(text) => {
                self.rules.matcher.entry(&(self.resolve)(text), Context::Redis { channel })
            }
            Argument::Generated(id) => Some(*id),
            Argument::Unknown => None,
        };
        id.map(|id| &self.rules.registry[id])
    }

    fn call(&mut self, call: &Call) {
        let channel = call.effect == Effect::Broadcasts;
        let (entry, command) =
            (self.entry_of(&call.argument, channel), call.command.to_uppercase());
        let text = if let Argument::Text(text) = &call.argument {
            (self.resolve)(text)
        } else {
            String::new()
        };
        match entry {
            _ if !text.contains(char::is_alphanumeric) => {}
            // A distinctive spelling is reported where it is written.
            Some(_) if self.rules.matcher.entry(&text, Context::Anywhere).is_some() => {}
            Some(entry) => self.stray(&call.argument_bytes, entry),
            None => {
                let message = format!(
                    "no entry declares the {} {}",
                    if channel { "channel" } else { "key" },
                    quoted(&text.replace(HOLE, "{…}"))
                );
                self.report(
                    "undeclared-key",
                    &call.argument_bytes,
                    None,
                    message,
                    "declare it in the registry, and call its helper".into(),
                );
            }
        }
        let (message, help) = match (call.effect, &call.argument) {
            (Effect::Streams, _) => (
                format!("`{command}` is sent by hand"),
                "use the stream's `append` or `consumer`, which validate, trim safely and retry",
            ),
            (Effect::Broadcasts, _) => (
                format!("`{command}` is sent by hand"),
                "use the channel's `publish`, or a `Subscriber`, which validate and report gaps",
            ),
            (Effect::Writes, Argument::Generated(_)) => (
                format!("`{command}` writes a generated key by hand"),
                "call the key's own operation, which keeps its TTL and validates the value",
            ),
            _ => return,
        };
        self.report("raw-command", &call.bytes, entry, message, help.into());
    }
}
