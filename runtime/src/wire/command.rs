//! Commands, and the requests that carry them.

use std::fmt;
use std::time::Duration;

use super::reply::{self, Reply};
use crate::Error;
use crate::catalogue::scripts::Script;

const LENGTH: usize = size_of::<usize>();

/// One Redis command.
#[derive(Clone)]
pub struct Command {
    /// Each word, after its length.
    buffer: Vec<u8>,
    words: usize,
    /// The place of its first key among the words, or 0.
    key_at: u8,
    /// Set if the command is an `EVALSHA` of this script.
    script: Option<&'static Script>,
    is_idempotent: bool,
    /// Whether to give it up, and not to wait, while its slot moves or its server reconnects.
    pub(crate) is_optional: bool,
    /// Whether it is known to change nothing, so that it need not keep its order among writes.
    pub(crate) is_read_only: bool,
    /// Whether its registry says `cluster: false`.
    pub(crate) needs_single_server: bool,
}

impl Command {
    /// A command on one key.
    #[inline]
    pub(crate) fn new(name: &str, key: &str) -> Self {
        Self::with_room(name, key, 32)
    }

    /// Like `new`, with room for `more` bytes of further arguments.
    #[inline]
    pub(crate) fn with_room(name: &str, key: &str, more: usize) -> Self {
        Self { key_at: 1, ..Self::start(name, key.len() + more + 64) }.arg(key)
    }

    /// A command whose arguments are all keys.
    pub(crate) fn on_keys<'a>(name: &str, keys: impl Iterator<Item = &'a [u8]>) -> Self {
        Self { key_at: 1, ..Self::start(name, keys.size_hint().0 * 40) }.args(keys)
    }

    /// A command that does not begin with a key. Spaces separate its first words.
    pub(crate) fn words(line: &str) -> Self {
        let mut words = line.split(' ');
        Self::start(words.next().unwrap_or_default(), 128).args(words)
    }

    /// Starts a call of a script. The caller adds the arguments.
    pub(crate) fn script(script: &'static Script, keys: &[&str]) -> Self {
        let name = if script.is_read_only { "EVALSHA_RO" } else { "EVALSHA" };
        let key_at = if keys.is_empty() { 0 } else { 3 };
        let command = Self { key_at, script: Some(script), ..Self::start(name, 384) };
        command.read_only(script.is_read_only).arg(script.digest()).arg(keys.len()).args(keys)
    }

    #[inline]
    fn start(name: &str, room: usize) -> Self {
        let buffer = Vec::with_capacity(LENGTH + name.len() + room);
        Self {
            buffer,
            words: 0,
            key_at: 0,
            script: None,
            is_idempotent: false,
            is_optional: false,
            is_read_only: false,
            needs_single_server: false,
        }
        .arg(name)
    }

    #[inline]
    pub(crate) fn arg(mut self, argument: impl Word) -> Self {
        argument.write(&mut self);
        self
    }

    /// Adds the key of a command that was begun with [`words`](Self::words).
    pub(crate) fn key_arg(self, key: &str) -> Self {
        Self { key_at: self.words as u8, ..self }.arg(key)
    }

    #[inline]
    pub(crate) fn args(self, arguments: impl IntoIterator<Item: Word>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    #[inline]
    pub(crate) fn push(&mut self, word: &[u8]) {
        self.buffer.reserve(LENGTH + word.len());
        self.buffer.extend_from_slice(&word.len().to_ne_bytes());
        self.buffer.extend_from_slice(word);
        self.words += 1;
    }

    /// Makes room for `bytes` in so many further `words`.
    pub(crate) fn reserve(mut self, words: usize, bytes: usize) -> Self {
        self.buffer.reserve(words * LENGTH + bytes);
        self
    }

    /// Replaces the last argument.
    pub(crate) fn with_last(mut self, argument: impl Word) -> Self {
        let last = self.all_words().last().map_or(0, |word| LENGTH + word.len());
        self.buffer.truncate(self.buffer.len() - last);
        self.words -= 1;
        self.arg(argument)
    }

    /// Says whether a second run leaves the same state.
    #[inline]
    pub(crate) fn idempotent(self, is_idempotent: bool) -> Self {
        Self { is_idempotent, ..self }
    }

    #[inline]
    pub(crate) fn read_only(self, is_read_only: bool) -> Self {
        Self { is_read_only, ..self }
    }

    #[inline]
    pub(crate) fn single_server(self, needs_single_server: bool) -> Self {
        Self { needs_single_server, ..self }
    }

    pub(crate) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// The same call for a server that may not have the script, if this is one.
    pub(crate) fn with_source(&self) -> Option<Self> {
        let script = self.script?;
        let name = if script.is_read_only { "EVAL_RO" } else { "EVAL" };
        let buffer = Vec::with_capacity(script.source.len() + self.buffer.len());
        let command = Self { buffer, words: 0, script: None, ..*self };
        Some(command.arg(name).arg(script.source).args(self.arguments().skip(1)))
    }

    pub(crate) fn called_script(&self) -> Option<&'static Script> {
        self.script
    }

    /// About how many bytes it has.
    pub(crate) fn size(&self) -> usize {
        self.buffer.len()
    }

    #[inline]
    pub(crate) fn all_words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut rest = self.buffer.as_slice();
        (0..self.words).map(move |_| {
            let (length, tail) = rest.split_first_chunk().unwrap_or((&[0; LENGTH], &[]));
            let word;
            (word, rest) = tail.split_at(usize::from_ne_bytes(*length));
            word
        })
    }

    /// Its first word, such as `GET`.
    pub fn name(&self) -> &str {
        self.all_words().next().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default()
    }

    /// The words after its name.
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.all_words().skip(1)
    }

    /// The key that decides its cluster slot.
    pub fn key(&self) -> Option<&[u8]> {
        self.arguments().nth(usize::from(self.key_at).checked_sub(1)?)
    }

    #[inline]
    pub(crate) fn key_text(&self) -> Option<&str> {
        str::from_utf8(self.key()?).ok()
    }

    /// Whether a second run leaves the same state, so that it may be resent after a lost reply.
    pub fn is_idempotent(&self) -> bool {
        self.is_idempotent
    }
}

/// Shows neither the key nor the value.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Command").field(&self.name()).finish_non_exhaustive()
    }
}

/// Commands that are sent together, and run in order.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Request<'a> {
    /// At least one command.
    pub commands: &'a [&'a Command],
    /// Whether they run between `MULTI` and `EXEC`.
    pub is_transaction: bool,
    /// For commands without a key: a slot of the primary that must run them all.
    pub slot: Option<u16>,
    /// The longest that the server may wait before it answers. On a `Db`, such a request has no
    /// timeout, so that a late reply is not lost. No `Transport` is sent one.
    pub(crate) blocks: Option<Duration>,
}

impl<'a> Request<'a> {
    pub(crate) fn pipeline(commands: &'a [&'a Command]) -> Self {
        Self { commands, is_transaction: false, slot: None, blocks: None }
    }

    /// What a [`Transport`](crate::Transport) gives, from the replies to all that it sent. For a
    /// transaction, those begin with the reply to `MULTI` and end with that to `EXEC`.
    pub fn results(&self, mut replies: Vec<Reply>) -> Result<Vec<Reply>, Error> {
        if !self.is_transaction {
            return Ok(replies);
        }
        let exec = replies.pop().unwrap_or_default();
        let refusal = replies.into_iter().find(|reply| matches!(reply, Reply::Error(_)));
        reply::list(reply::unless_error(refusal.unwrap_or(exec))?)
    }
}

/// What can be a word of a command. `None` adds no word.
pub(crate) trait Word {
    fn write(&self, command: &mut Command);
}

macro_rules! arguments {
    ($($($type:ty),+ => |$value:ident| $bytes:expr;)*) => {$($(
        impl Word for $type {
            #[inline]
            fn write(&self, command: &mut Command) {
                let $value = self;
                command.push($bytes);
            }
        }
    )+)*};
}

arguments! {
    str, String => |text| text.as_bytes();
    [u8], Vec<u8> => |bytes| bytes;
    i32, i64, i128, u32, u64, usize => |number| itoa::Buffer::new().format(*number).as_bytes();
    f64 => |number| zmij::Buffer::new().format(*number).as_bytes();
}

impl<T: Word + ?Sized> Word for &T {
    #[inline]
    fn write(&self, command: &mut Command) {
        T::write(self, command);
    }
}

impl<T: Word> Word for Option<T> {
    fn write(&self, command: &mut Command) {
        self.iter().for_each(|argument| argument.write(command));
    }
}
