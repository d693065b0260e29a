//! A `Db` over `fred` 10, for one server or a Sentinel group.
//!
//! `cargo run --example fred --features adapters`

// keyplan: allow-file(raw-client) a transport sends keyplan's own commands

use fred::prelude::{Builder, Client, ClientLike, Config, Options, ReconnectPolicy};
use fred::types::{ClusterHash, CustomCommand, Resp3Frame as Frame};
use keyplan_runtime::{Db, Error, Reply, Request, Transport};
use tokio::sync::RwLock;

/// Give it a client of its own, since nothing may come between `MULTI` and `EXEC`.
pub struct Fred(pub RwLock<Client>);

impl Transport for Fred {
    async fn send(&self, request: Request<'_>) -> Result<Vec<Reply>, Error> {
        let alone = if request.is_transaction { Some(self.0.write().await) } else { None };
        let shared = if alone.is_none() { Some(self.0.read().await) } else { None };
        let client = alone.as_deref().or(shared.as_deref()).expect("one lock is held");
        // By default, `fred` resends after a lost reply, and queues while it has no connection.
        let client = client.with_options(&Options {
            max_attempts: Some(1),
            fail_fast: true,
            ..Options::default()
        });
        let send = |name: &str, arguments: Vec<&[u8]>| {
            let arguments: Vec<fred::types::Value> =
                arguments.into_iter().map(Into::into).collect();
            client.custom_raw(CustomCommand::new(name, ClusterHash::Random, false), arguments)
        };
        let mut sends = Vec::from_iter(alone.as_ref().map(|_| send("MULTI", Vec::new())));
        sends.extend(
            request.commands.iter().map(|next| send(next.name(), next.arguments().collect())),
        );
        sends.extend(alone.as_ref().map(|_| send("EXEC", Vec::new())));
        let frames = futures_util::future::try_join_all(sends).await.map_err(Error::connection)?;
        request.results(frames.into_iter().map(reply).collect())
    }
}

fn reply(frame: Frame) -> Reply {
    match frame {
        Frame::Null => Reply::Nil,
        Frame::Number { data, .. } => Reply::Int(data),
        Frame::Boolean { data, .. } => Reply::Int(data.into()),
        Frame::Double { data, .. } => Reply::Bytes(format!("{data:?}").into()),
        Frame::Array { data, .. } => Reply::Array(data.into_iter().map(reply).collect()),
        Frame::Set { data, .. } => Reply::Array(data.into_iter().map(reply).collect()),
        Frame::Map { data, .. } => {
            Reply::Array(data.into_iter().flat_map(<[_; 2]>::from).map(reply).collect())
        }
        Frame::SimpleError { data, .. } => Reply::Error(Error::server(&data)),
        Frame::BlobString { data, .. }
        | Frame::SimpleString { data, .. }
        | Frame::VerbatimString { data, .. } => Reply::Bytes(data.into()),
        _ => Reply::Error(Error::connection("the reply is of an unknown kind")),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = Builder::from_config(Config::from_url(&std::env::var("REDIS_URL")?)?);
    let client = builder.set_policy(ReconnectPolicy::new_constant(0, 500)).build()?;
    client.init().await?;
    let db = Db::new(Fred(client.into()));
    println!("{:?}", generated_example::ProductById::new(7).get().run(&db).await?);
    Ok(())
}
