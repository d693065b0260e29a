//! A blocking connection to one server.

use std::io::Write;

use redis::{Cmd, FromRedisValue, Parser, RedisError, Value};

use super::socket::Socket;
use crate::Error;

pub(crate) struct Node {
    address: String,
    socket: Box<dyn Socket>,
    parser: Parser,
    queued: Vec<u8>,
    count: usize,
    command: Cmd,
}

impl Node {
    pub(super) fn new(address: String, socket: Box<dyn Socket>) -> Self {
        Self {
            address,
            socket,
            parser: Parser::new(),
            queued: Vec::new(),
            count: 0,
            command: Cmd::new(),
        }
    }

    /// Adds a command to the next exchange.
    pub fn queue(&mut self, arguments: &[&[u8]]) {
        self.command.clear();
        arguments.iter().fold(&mut self.command, |command, argument| command.arg(argument));
        self.command.write_packed_command(&mut self.queued);
        self.count += 1;
    }

    /// Sends what is queued. A refusal of one command is a [`Value::ServerError`] among the replies.
    pub fn exchange(&mut self) -> Result<std::vec::IntoIter<Value>, Error> {
        self.replies().map(Vec::into_iter).map_err(|why| self.lost(&why))
    }

    fn replies(&mut self) -> Result<Vec<Value>, String> {
        let sent = self.socket.write_all(&self.queued).and_then(|()| self.socket.flush());
        self.queued.clear();
        sent.map_err(|error| error.to_string())?;
        let replies =
            (0..std::mem::take(&mut self.count)).map(|_| self.parser.parse_value(&mut self.socket));
        replies.collect::<Result<_, _>>().map_err(|error| describe(&error))
    }

    /// Runs one command, and gives its reply or why there was none.
    pub(super) fn send(&mut self, words: &[&str]) -> Result<Value, String> {
        self.queue(&words.iter().map(|word| word.as_bytes()).collect::<Vec<_>>());
        Ok(self.replies()?.pop().unwrap_or_default())
    }

    /// Runs one command. `None` if the server refuses it.
    pub fn ask<T: FromRedisValue>(&mut self, words: &[&str]) -> Result<Option<T>, Error> {
        Ok(convert(&self.send(words).map_err(|why| self.lost(&why))?))
    }

    /// Runs one command, and returns the code if the server refuses it.
    pub(super) fn refusal(&mut self, words: &[&str]) -> Result<Option<String>, Error> {
        let reply = self.send(words).map_err(|why| self.lost(&why))?;
        Ok(if let Value::ServerError(error) = reply { Some(error.code().to_owned()) } else { None })
    }

    pub fn lost(&self, why: &str) -> Error {
        Error::failed(
            format!("the scan of {} did not finish: {why}", self.address),
            "nothing is reported from a part of the keys; run it again",
        )
    }
}

/// A server's own text can repeat arguments, so only its code is shown.
fn describe(error: &RedisError) -> String {
    match error.code() {
        Some(code) => format!("the server answers {code}"),
        None if error.is_io_error() => error.to_string(),
        None => error.category().to_owned(),
    }
}

pub(crate) fn convert<T: FromRedisValue>(reply: &Value) -> Option<T> {
    if matches!(reply, Value::ServerError(_)) { None } else { T::from_redis_value_ref(reply).ok() }
}

/// One field of a reply that has names and values in turn.
pub(crate) fn field<T: FromRedisValue>(fields: &[Value], name: &str) -> Option<T> {
    let pair = fields
        .chunks_exact(2)
        .find(|pair| matches!(&pair[0], Value::BulkString(found) if found == name.as_bytes()))?;
    convert::<Option<T>>(&pair[1])?
}
