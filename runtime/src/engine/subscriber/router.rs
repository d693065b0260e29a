//! Turns the pushes of one connection into messages, each once.
//!
//! Redis sends a copy for each subscription that covers a channel. The copy that counts is that of
//! the channel itself, or else that of the oldest selection. It is picked here, where messages and
//! confirmations are in the order of the wire.

use std::collections::HashMap;
use std::sync::Arc;

use super::inbox::Inbox;
use super::{Event, Target};
use crate::Spec;
use crate::schema::selection::Selection;
use crate::transport::Push;

pub(super) struct Router {
    inbox: Arc<Inbox>,
    /// Until every subscription stands, messages are dropped: the gap that follows covers them.
    is_delivering: bool,
    channels: HashMap<String, Channel>,
    /// Each with the glob that it is heard through, which several may share. Older ones come first.
    selections: Vec<(Selection, String)>,
    /// The channel that is being left on purpose.
    pub leaving: Option<String>,
}

struct Channel {
    spec: &'static Spec,
    /// Whether its own copies arrive yet.
    is_confirmed: bool,
}

impl Router {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        let (channels, selections) = Default::default();
        Self { inbox, is_delivering: false, channels, selections, leaving: None }
    }

    /// Says that every subscription stands.
    pub fn deliver(&mut self, after_gap: bool) {
        self.is_delivering = true;
        if after_gap {
            self.inbox.push(Event::Gap);
        }
    }

    /// The channel or the glob that `target` is heard through, if it has been added.
    pub fn name_of<'a>(&'a self, target: &'a Target) -> Option<&'a str> {
        match target {
            Target::Channel(_, name) => self.channels.contains_key(name).then_some(name),
            Target::Selection(selection) => {
                let (_, glob) = self.selections.iter().find(|(known, _)| known == selection)?;
                Some(glob)
            }
        }
    }

    /// How many selections are heard through `glob`.
    pub fn users_of(&self, glob: &str) -> usize {
        self.selections.iter().filter(|(_, own)| own == glob).count()
    }

    pub fn add(&mut self, target: &Target, name: String) {
        match target {
            Target::Channel(spec, _) => {
                self.channels.insert(name, Channel { spec, is_confirmed: false });
            }
            Target::Selection(selection) => self.selections.push((selection.clone(), name)),
        }
    }

    pub fn remove(&mut self, target: &Target) {
        match target {
            Target::Channel(_, name) => drop(self.channels.remove(name)),
            Target::Selection(selection) => self.selections.retain(|(known, _)| known != selection),
        }
    }

    /// Returns whether the connection is still good.
    pub fn receive(&mut self, push: Push) -> bool {
        match push {
            Push::Message { pattern, channel, payload } if self.is_delivering => {
                if let Ok(channel) = String::from_utf8(channel)
                    && let Some(spec) = self.entry_of(&channel, pattern)
                {
                    self.inbox.push(Event::Message { spec, channel, payload });
                }
            }
            Push::Subscribed(name) => self.confirm(&name, true),
            Push::Unsubscribed(name) => {
                self.confirm(&name, false);
                // The server ends a sharded subscription by itself when the slot moves.
                return self.leaving.take_if(|leaving| leaving.as_bytes() == name).is_some();
            }
            Push::PatternUnsubscribed(glob) => {
                self.selections.retain(|(_, own)| own.as_bytes() != glob);
            }
            _ => {}
        }
        true
    }

    fn confirm(&mut self, name: &[u8], is_confirmed: bool) {
        if let Some(channel) = self.channels.get_mut(&*String::from_utf8_lossy(name)) {
            channel.is_confirmed = is_confirmed;
        }
    }

    /// The entry of a message that has come through `glob`, if this is the copy that counts.
    fn entry_of(&self, name: &str, glob: Option<Vec<u8>>) -> Option<&'static Spec> {
        let channel = self.channels.get(name);
        let Some(glob) = glob else { return Some(channel?.spec) };
        if channel.is_some_and(|channel| channel.is_confirmed) {
            return None;
        }
        let (oldest, own) = self.selections.iter().find(|(known, _)| known.selects(name))?;
        (own.as_bytes() == glob).then_some(oldest.spec)
    }
}
