//! Between keyplan's commands, replies and errors and those of the `redis` crate.

use redis::{Cmd, Pipeline, RedisError, RedisResult, RedisWrite, RetryMethod, Value};

use crate::Error;
use crate::transport::resp::garbled;
use crate::wire::{Command, Reply, Request, reply};

#[inline]
pub(super) fn command(command: &Command) -> Cmd {
    let words = command.all_words();
    let mut converted = Cmd::with_capacity(words.len(), command.size());
    words.for_each(|word| converted.write_arg(word));
    converted
}

/// Returns the pipeline, how many of its replies to skip, and how many to keep.
pub(super) fn pipeline(request: Request<'_>) -> (Pipeline, usize, usize) {
    let count = request.commands.len();
    let mut pipeline = Pipeline::with_capacity(count);
    for next in request.commands {
        pipeline.add_command(command(next));
    }
    if request.is_transaction {
        pipeline.atomic();
        return (pipeline, count + 1, 1);
    }
    (pipeline, 0, count)
}

/// The replies to a [`pipeline`].
pub(super) fn replies(
    request: Request<'_>,
    values: RedisResult<Vec<Value>>,
) -> Result<Vec<Reply>, Error> {
    let mut replies: Vec<_> = values?.into_iter().map(Reply::from).collect();
    if request.is_transaction {
        return reply::list(reply::unless_error(replies.pop().ok_or_else(Error::unexpected)?)?);
    }
    Ok(replies)
}

pub(super) fn reply(value: RedisResult<Value>) -> Reply {
    value.map_or_else(|error| Reply::Error(error.into()), Reply::from)
}

impl From<Value> for Reply {
    #[inline]
    fn from(value: Value) -> Self {
        match value {
            Value::BulkString(bytes) => Self::Bytes(bytes),
            Value::Nil => Self::Nil,
            Value::Int(number) => Self::Int(number),
            value => rare(value),
        }
    }
}

fn rare(value: Value) -> Reply {
    match value {
        Value::Array(items) | Value::Set(items) | Value::Push { data: items, .. } => {
            Reply::Array(items.into_iter().map(Reply::from).collect())
        }
        Value::Map(pairs) => {
            Reply::Array(pairs.into_iter().flat_map(<[Value; 2]>::from).map(Reply::from).collect())
        }
        Value::Okay => Reply::Bytes("OK".into()),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => Reply::Bytes(text.into()),
        Value::Double(number) => Reply::Bytes(format!("{number:?}").into()),
        Value::Boolean(is_true) => Reply::Int(is_true.into()),
        Value::Attribute { data, .. } => Reply::from(*data),
        Value::ServerError(error) => {
            Reply::Error(Error::server(&line(error.code(), error.details())))
        }
        _ => Reply::Error(Error::unexpected()),
    }
}

fn line(code: &str, detail: Option<&str>) -> String {
    detail.map_or_else(|| code.into(), |detail| format!("{code} {detail}"))
}

/// The server's own line, for an error that has one.
pub(super) fn refusal(error: &RedisError) -> Error {
    Error::server(&line(error.code().unwrap_or_default(), error.detail()))
}

impl From<RedisError> for Error {
    fn from(error: RedisError) -> Self {
        use redis::ErrorKind::{
            AuthenticationFailed, InvalidClientConfig, Parse, RESP3NotSupported,
            UnexpectedReturnType,
        };
        if let Some(code) = error.code() {
            let line = line(code, error.detail());
            // Only a cluster client reports these as its own failure, once it has stopped resending.
            let was_resent = !matches!(error.retry_method(), RetryMethod::NoRetry)
                && error.kind() != AuthenticationFailed;
            return if was_resent { Self::after_resends(&line) } else { Self::server(&line) };
        }
        match error.kind() {
            _ if error.is_timeout() => Self::timeout(),
            AuthenticationFailed | InvalidClientConfig | RESP3NotSupported => {
                Self::settings(error.category().into())
            }
            // The text of these can quote the reply.
            Parse => garbled(),
            UnexpectedReturnType => Self::unexpected(),
            _ => Self::connection(error),
        }
    }
}
