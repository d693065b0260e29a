//! What a server sends without being asked.

use std::sync::Arc;

use crate::wire::Reply;

/// The channel on which RESP2 delivers invalidations.
pub(super) const INVALIDATIONS: &[u8] = b"__redis__:invalidate";

/// What the server says unasked, or a confirmation in its place among that.
pub(crate) enum Push {
    /// With the pattern that it matched, if it came by one.
    Message {
        pattern: Option<Vec<u8>>,
        channel: Vec<u8>,
        payload: Vec<u8>,
    },
    Subscribed(Vec<u8>),
    Unsubscribed(Vec<u8>),
    PatternUnsubscribed(Vec<u8>),
    /// A list of keys, or nothing after a flush.
    Invalidated(Reply),
    Closed,
}

/// Takes each push, in the order of the wire.
pub(super) type OnPush = Arc<dyn Fn(Push) + Send + Sync>;

/// Whether a socket takes pushes, and in which protocol.
#[derive(Clone)]
pub(super) enum Pushes {
    None,
    Resp3(OnPush),
    /// RESP2 cannot tell a message from a reply, so such a socket may only subscribe.
    Resp2(OnPush),
}

impl Pushes {
    pub fn deliver(&self, push: Push) {
        if let Self::Resp3(on_push) | Self::Resp2(on_push) = self {
            on_push(push);
        }
    }
}

impl Push {
    /// Reads a push from its kind, such as `message`, and the items after that.
    pub(super) fn parse(kind: &[u8], mut items: impl Iterator<Item = Reply>) -> Option<Self> {
        let bytes = |item| if let Some(Reply::Bytes(bytes)) = item { Some(bytes) } else { None };
        if kind == b"invalidate" {
            return items.next().map(Self::Invalidated);
        }
        let name = bytes(items.next())?;
        Some(match kind {
            b"message" | b"smessage" => match items.next()? {
                Reply::Bytes(payload) => Self::Message { pattern: None, channel: name, payload },
                keys => Self::Invalidated(keys),
            },
            b"pmessage" => {
                let channel = bytes(items.next())?;
                Self::Message { pattern: Some(name), channel, payload: bytes(items.next())? }
            }
            b"subscribe" => Self::Subscribed(name),
            b"unsubscribe" | b"sunsubscribe" => Self::Unsubscribed(name),
            b"punsubscribe" => Self::PatternUnsubscribed(name),
            _ => return None,
        })
    }
}

/// Whether a push of this kind is also the reply to a command. `sunsubscribe` does not count, since
/// a cluster also sends it unasked when a slot moves.
pub(super) fn is_confirmation(kind: &[u8]) -> bool {
    kind.ends_with(b"subscribe") && kind != b"sunsubscribe"
}
