//! Turns the pushes of one session into messages, each once.
//!
//! A channel that is subscribed to and selected gets a copy for each. Which copy counts is decided
//! here, where messages and confirmations are in the order of the wire.

use std::collections::HashSet;
use std::sync::Arc;

use super::channels::Messages;
use super::inbox::{Inbox, Item, OVERHEAD};
use crate::Spec;
use crate::transport::Push;

/// A selection of one entry's channels.
pub(super) struct Pattern<C> {
    pub spec: &'static Spec,
    pub glob: String,
    /// The wider glob that a generated ACL has. An ACL allows only a pattern that equals its own.
    pub acl_glob: String,
    /// A glob also matches names that are not selected.
    #[expect(clippy::type_complexity)]
    pub pick: Arc<dyn Fn(&[u8]) -> Option<C> + Send + Sync>,
}

impl<C> Clone for Pattern<C> {
    fn clone(&self) -> Self {
        let (glob, acl_glob) = (self.glob.clone(), self.acl_glob.clone());
        Self { spec: self.spec, glob, acl_glob, pick: Arc::clone(&self.pick) }
    }
}

pub(super) struct Receiver<C> {
    inbox: Arc<Inbox<C>>,
    /// Until every subscription stands, messages are dropped: the gap that follows covers them.
    is_delivering: bool,
    /// The classic channels that the server has confirmed.
    subscribed: HashSet<Vec<u8>>,
    /// Older ones first.
    pub patterns: Vec<Pattern<C>>,
    /// The channel that is being left on purpose.
    pub leaving: Option<String>,
}

impl<C: Messages> Receiver<C> {
    pub fn new(inbox: Arc<Inbox<C>>) -> Self {
        let (subscribed, patterns) = Default::default();
        Self { inbox, is_delivering: false, subscribed, patterns, leaving: None }
    }

    /// Says that every subscription stands.
    pub fn deliver(&mut self, after_gap: bool) {
        self.is_delivering = true;
        if after_gap {
            self.inbox.push(Item::Gap);
        }
    }

    /// Returns whether the session is still good.
    pub fn receive(&mut self, push: Push) -> bool {
        match push {
            Push::Message { pattern, channel: name, payload } if self.is_delivering => {
                if let Some(channel) = self.channel(pattern, &name) {
                    let size = name.len() + payload.len() + OVERHEAD;
                    self.inbox.push(Item::Message { channel, payload, size });
                }
            }
            Push::Subscribed(name) => drop(self.subscribed.insert(name)),
            Push::Unsubscribed(name) => {
                self.subscribed.remove(&name);
                // The server ends a sharded subscription by itself when the slot moves.
                return self.leaving.take_if(|leaving| leaving.as_bytes() == name).is_some();
            }
            Push::PatternUnsubscribed(glob) => {
                self.patterns.retain(|pattern| pattern.glob.as_bytes() != glob);
            }
            _ => {}
        }
        true
    }

    fn channel(&self, glob: Option<Vec<u8>>, name: &[u8]) -> Option<C> {
        let Some(glob) = glob else { return C::from_name(str::from_utf8(name).ok()?) };
        let (first, channel) =
            self.patterns.iter().find_map(|pattern| Some((pattern, (pattern.pick)(name)?)))?;
        (first.glob.as_bytes() == glob && !self.subscribed.contains(name)).then_some(channel)
    }
}
