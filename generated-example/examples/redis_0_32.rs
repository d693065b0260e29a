//! A `Db` over version 0.32 of the `redis` crate, for one server.
//!
//! `cargo run --example redis_0_32 --features adapters`

// keyplan: allow-file(raw-client) a transport sends keyplan's own commands

use keyplan_runtime::{Db, Error, Reply, Request, Transport};
use redis_0_32::Value;
use redis_0_32::aio::{ConnectionLike, ConnectionManager};

/// A `ConnectionManager` reconnects by itself, and never resends.
pub struct OldRedis(pub ConnectionManager);

impl Transport for OldRedis {
    async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let (mut pipeline, mut redis) = (redis_0_32::pipe(), self.0.clone());
        request.is_transaction.then(|| pipeline.cmd("MULTI"));
        for command in request.commands {
            pipeline.cmd(command.name()).arg(command.arguments().collect::<Vec<_>>());
        }
        request.is_transaction.then(|| pipeline.cmd("EXEC"));
        let values = redis.req_packed_commands(&pipeline, 0, pipeline.len()).await;
        request.results(values.map_err(Error::connection)?.into_iter().map(reply).collect())
    }
}

fn reply(value: Value) -> Reply {
    match value {
        Value::Nil => Reply::Nil,
        Value::Int(number) => Reply::Int(number),
        Value::Boolean(is_true) => Reply::Int(is_true.into()),
        Value::BulkString(bytes) => Reply::Bytes(bytes),
        Value::Okay => Reply::Bytes("OK".into()),
        Value::SimpleString(text) | Value::VerbatimString { text, .. } => Reply::Bytes(text.into()),
        Value::Double(number) => Reply::Bytes(format!("{number:?}").into()),
        Value::Array(items) | Value::Set(items) => {
            Reply::Array(items.into_iter().map(reply).collect())
        }
        Value::Map(pairs) => {
            Reply::Array(pairs.into_iter().flat_map(<[_; 2]>::from).map(reply).collect())
        }
        Value::ServerError(error) => Reply::Error(Error::server(&format!(
            "{} {}",
            error.code(),
            error.details().unwrap_or("")
        ))),
        _ => Reply::Error(Error::connection("the reply is of an unknown kind")),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = redis_0_32::Client::open(std::env::var("REDIS_URL")?)?;
    let db = Db::new(OldRedis(client.get_connection_manager().await?));
    println!("{:?}", generated_example::ProductById::new(7).get().run(&db).await?);
    Ok(())
}
