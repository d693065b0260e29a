//! One server that is being read, and the forms of its replies.

use std::str::FromStr;

use keyplan_runtime::Reply;
use keyplan_runtime::v3::inspect::NodeConnection;

use crate::Error;

pub(crate) struct Node(pub(super) NodeConnection);

impl Node {
    /// Adds a command to the next exchange. Spaces separate the words of its name.
    pub fn queue(&mut self, name: &str, arguments: &[&[u8]]) {
        self.0.queue(name, arguments);
    }

    /// Sends what is queued. A refusal of one command is a [`Reply::Error`] among the replies.
    pub fn exchange(&mut self) -> Result<std::vec::IntoIter<Reply>, Error> {
        self.0.exchange().map(Vec::into_iter).map_err(|error| self.lost(&error.to_string()))
    }

    /// Runs one command, whose words spaces separate.
    pub fn ask(&mut self, line: &str) -> Result<Reply, Error> {
        self.queue(line, &[]);
        Ok(self.exchange()?.next().unwrap_or_default())
    }

    pub fn lost(&self, why: &str) -> Error {
        Error::failed(
            format!("the scan of {} did not finish: {why}", self.0.address()),
            "nothing is reported from a part of the keys; run it again",
        )
    }
}

/// Returns the code of a refusal. The server's own text is never shown, since it can repeat a key.
pub(super) fn refusal(reply: &Reply) -> Option<&str> {
    if let Reply::Error(error) = reply { error.code() } else { None }
}

pub(crate) fn text(reply: &Reply) -> Option<&str> {
    if let Reply::Bytes(bytes) = reply { str::from_utf8(bytes).ok() } else { None }
}

pub(super) fn number<T: TryFrom<i64> + FromStr>(reply: &Reply) -> Option<T> {
    if let Reply::Int(number) = *reply { number.try_into().ok() } else { text(reply)?.parse().ok() }
}

pub(super) fn bytes(reply: Reply) -> Option<Vec<u8>> {
    if let Reply::Bytes(bytes) = reply { Some(bytes) } else { None }
}

pub(super) fn items(reply: Reply) -> Option<Vec<Reply>> {
    if let Reply::Array(items) = reply { Some(items) } else { None }
}

pub(crate) fn strings(reply: Reply) -> Option<Vec<Vec<u8>>> {
    items(reply)?.into_iter().map(bytes).collect()
}

/// Reads a string and a list of strings, such as a cursor and its page, or a stream's entry.
pub(super) fn labelled(reply: Reply) -> Option<(Vec<u8>, Vec<Vec<u8>>)> {
    let [label, list] = items(reply)?.try_into().ok()?;
    Some((bytes(label)?, strings(list)?))
}
