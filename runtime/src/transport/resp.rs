//! Writes commands and reads replies, in RESP2 and RESP3.

use crate::wire::{Command, Reply};
use crate::{Error, ErrorKind};

/// The least room that a read of the socket is given.
const READ_SIZE: usize = 32 << 10;
/// A buffer that has grown past this is freed once it is empty.
pub(super) const MAX_IDLE_BUFFER: usize = 1 << 20;
/// These stop a peer that is no Redis. No reply comes near them.
const MAX_LINE: usize = 1 << 20;
const MAX_DEPTH: usize = 128;

#[inline]
pub(super) fn encode(command: &Command, output: &mut Vec<u8>) {
    let header = |output: &mut Vec<u8>, marker, number: usize| {
        output.push(marker);
        output.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        output.extend_from_slice(b"\r\n");
    };
    let words = command.all_words();
    output.reserve(command.size() + 32);
    header(output, b'*', words.len());
    for word in words {
        header(output, b'$', word.len());
        output.extend_from_slice(word);
        output.extend_from_slice(b"\r\n");
    }
}

/// One whole message from the server.
pub(super) struct Frame {
    pub reply: Reply,
    pub is_push: bool,
}

/// Reads frames from bytes that arrive in any pieces. It keeps the finished items of an array, so a
/// long reply takes linear time.
#[derive(Default)]
pub(super) struct Decoder {
    buffer: Vec<u8>,
    /// How much of the buffer has been decoded.
    position: usize,
    /// The unfinished arrays, outermost first, each with its full length.
    open: Vec<(Vec<Reply>, usize)>,
    is_push: bool,
}

enum Token {
    Value(Reply),
    ArrayOf(usize),
}

impl Decoder {
    /// The buffer to which the next bytes are appended.
    pub fn input(&mut self) -> &mut Vec<u8> {
        self.buffer.drain(..self.position);
        self.position = 0;
        if self.buffer.is_empty() && self.buffer.capacity() > MAX_IDLE_BUFFER {
            self.buffer = Vec::new();
        }
        self.buffer.reserve(READ_SIZE);
        &mut self.buffer
    }

    /// Returns `None` until a whole frame has arrived.
    pub fn next_frame(&mut self) -> Result<Option<Frame>, Error> {
        'tokens: while let Some(token) = self.next_token()? {
            let mut reply = match token {
                Token::Value(reply) => reply,
                Token::ArrayOf(0) => Reply::Array(Vec::new()),
                Token::ArrayOf(_) if self.open.len() == MAX_DEPTH => return Err(garbled()),
                Token::ArrayOf(length) => {
                    self.open.push((Vec::with_capacity(length.min(4096)), length));
                    continue;
                }
            };
            while let Some((items, length)) = self.open.last_mut() {
                items.push(reply);
                if items.len() < *length {
                    continue 'tokens;
                }
                reply = Reply::Array(std::mem::take(items));
                self.open.pop();
            }
            return Ok(Some(Frame { reply, is_push: std::mem::take(&mut self.is_push) }));
        }
        Ok(None)
    }

    #[inline]
    fn next_token(&mut self) -> Result<Option<Token>, Error> {
        let rest = &self.buffer[self.position..];
        let Some(newline) = rest.iter().position(|&byte| byte == b'\n') else {
            return if rest.len() > MAX_LINE { Err(garbled()) } else { Ok(None) };
        };
        let [marker, line @ .., b'\r'] = &rest[..newline] else { return Err(garbled()) };
        let mut end = newline + 1;
        let token = match (marker, line) {
            (b'_', _) | (b'$' | b'*', b"-1") => Token::Value(Reply::Nil),
            (b'$' | b'=' | b'!', _) => {
                let length = number::<u32>(line)? as usize;
                let Some((bytes, [_, _, ..])) = rest[end..].split_at_checked(length) else {
                    return Ok(None);
                };
                end += length + 2;
                Token::Value(match marker {
                    b'!' => error(bytes),
                    // A verbatim string begins with its format, such as `txt:`.
                    b'=' => Reply::Bytes(bytes.get(4..).unwrap_or_default().into()),
                    _ => Reply::Bytes(bytes.into()),
                })
            }
            (b'+' | b',' | b'(', _) => Token::Value(Reply::Bytes(line.into())),
            (b':', _) => Token::Value(Reply::Int(number(line)?)),
            (b'#', _) => Token::Value(Reply::Int((line == b"t").into())),
            (b'-', _) => Token::Value(error(line)),
            (b'*' | b'~' | b'>', _) => Token::ArrayOf(number(line)?),
            (b'%', _) => Token::ArrayOf(number::<usize>(line)?.saturating_mul(2)),
            _ => return Err(garbled()),
        };
        self.is_push |= *marker == b'>';
        self.position += end;
        Ok(Some(token))
    }
}

#[inline]
fn number<T: std::str::FromStr>(digits: &[u8]) -> Result<T, Error> {
    str::from_utf8(digits).ok().and_then(|text| text.parse().ok()).ok_or_else(garbled)
}

fn error(line: &[u8]) -> Reply {
    Reply::Error(Error::server(&String::from_utf8_lossy(line)))
}

pub(super) fn garbled() -> Error {
    Error::stated(ErrorKind::Connection, "the reply is garbled, so the outcome is unknown")
}

#[cfg(test)]
mod tests {
    use keyplan_testkit::fuzz::{damage, rounds};

    use super::{Decoder, MAX_DEPTH, MAX_LINE, Reply};

    fn show(reply: &Reply) -> String {
        match reply {
            Reply::Nil => "nil".into(),
            Reply::Int(number) => number.to_string(),
            Reply::Bytes(bytes) => format!("'{}'", bytes.escape_ascii()),
            Reply::Array(items) => format!("[{}]", items.iter().map(show).collect::<String>()),
            Reply::Error(error) => format!("!{}", error.code().unwrap_or_default()),
        }
    }

    fn decode(bytes: &[u8], piece: usize) -> Option<String> {
        let (mut decoder, mut shown) = (Decoder::default(), String::new());
        for piece in bytes.chunks(piece) {
            decoder.input().extend_from_slice(piece);
            while let Some(frame) = decoder.next_frame().ok()? {
                shown += if frame.is_push { " >" } else { " " };
                shown += &show(&frame.reply);
            }
        }
        Some(shown)
    }

    const REPLIES: &[u8] =
        b"+OK\r\n$3\r\n\r\n$\r\n$0\r\n\r\n$-1\r\n*-1\r\n_\r\n:-7\r\n#t\r\n,1.5\r\n\
            >2\r\n+a\r\n*1\r\n*0\r\n%1\r\n=5\r\ntxt:k\r\n~1\r\n-OOM no\r\n!4\r\nBUSY\r\n";

    #[test]
    fn replies_are_the_same_in_pieces_of_any_size() {
        let expected = r" 'OK' '\r\n$' '' nil nil nil -7 1 '1.5' >['a'[[]]] ['k'[!OOM]] !BUSY";
        for piece in 1..=REPLIES.len() {
            assert_eq!(decode(REPLIES, piece).unwrap(), expected);
        }
    }

    #[test]
    fn damaged_replies_are_the_same_in_pieces_of_any_size() {
        for mut random in rounds(2000) {
            let bytes = damage(str::from_utf8(REPLIES).unwrap(), &mut random).into_bytes();
            assert_eq!(decode(&bytes, random.usize(1..9)), decode(&bytes, usize::MAX));
        }
    }

    #[test]
    fn depth_and_line_length_are_bounded() {
        let nested = |depth| decode(("*1\r\n".repeat(depth) + "_\r\n").as_bytes(), usize::MAX);
        assert!(nested(MAX_DEPTH).is_some() && nested(MAX_DEPTH + 1).is_none());
        let unfinished = |length| decode(&vec![b'+'; length], usize::MAX);
        assert!(unfinished(MAX_LINE).is_some() && unfinished(MAX_LINE + 1).is_none());
    }

    #[test]
    fn what_is_no_reply_is_an_error() {
        for text in ["HTTP/1.1 400\r\n", "\n", "$-2\r\n", ":x\r\n", "+a\n"] {
            assert_eq!(decode(text.as_bytes(), 1 << 20), None);
        }
    }
}
