//! Finds each primary from one URL, and logs in to it.

use keyplan_runtime::v3::inspect::NodeConnection;
use keyplan_runtime::{ErrorKind, Settings};

use super::node::{Node, refusal};
use crate::Error;
use crate::text::{list, quoted};

/// One server, or each primary of a cluster.
pub(crate) struct Deployment {
    pub(crate) nodes: Vec<Node>,
    /// The code with which a node refused `CLIENT NO-TOUCH`. Reads then make keys look recently used.
    pub(crate) touch_refusal: Option<String>,
}

impl Deployment {
    /// The settings name a server, any node of a cluster, or a Sentinel. `primary` says which primary
    /// to read if a Sentinel watches several.
    pub fn connect(settings: &Settings, primary: Option<&str>) -> Result<Self, Error> {
        let first = NodeConnection::open(settings).map_err(cannot_connect)?;
        let peer = |(host, port): (String, u16)| {
            first.open_peer(&host, port).map(Node).map_err(cannot_connect)
        };
        let mut nodes = match first.mode() {
            "sentinel" => vec![peer(watched_primary(&first, primary)?)?],
            _ if primary.is_some() => {
                return Err(Error::failed("this server is no Sentinel", "drop `--primary`"));
            }
            "cluster" => {
                cluster_primaries(&first)?.into_iter().map(peer).collect::<Result<_, _>>()?
            }
            _ => vec![Node(first)],
        };
        let mut touch_refusal = None;
        for node in &mut nodes {
            if let Some(code) = refusal(&node.ask("CLIENT NO-TOUCH ON")?) {
                touch_refusal = Some(code.to_owned());
            }
        }
        Ok(Self { nodes, touch_refusal })
    }
}

fn cannot_connect(error: keyplan_runtime::Error) -> Error {
    let help = match (error.kind(), error.code()) {
        (ErrorKind::InvalidInput, _) => "check the URL, and any `--cacert`, `--cert` and `--key`",
        (ErrorKind::Server, Some("NOPERM")) => "allow this user `+select`",
        (ErrorKind::Server, _) => {
            "check the user, the password and the database in the URL; only a Sentinel's own \
             password goes in `--sentinel-password`"
        }
        _ => {
            "check the URL; for TLS, begin it with rediss://, and give `--cacert` for a private \
             authority, or `--cert` and `--key` if the server wants them"
        }
    };
    let why = error.code().map_or(error.to_string(), |code| match code {
        "ERR" => error.to_string(),
        code => format!("the server answers {code}"),
    });
    Error::failed(format!("cannot connect: {why}"), help)
}

fn watched_primary(
    sentinel: &NodeConnection,
    wanted: Option<&str>,
) -> Result<(String, u16), Error> {
    let watched = sentinel.watched_primaries().map_err(|_| {
        Error::failed(
            "this Sentinel does not name its primaries",
            "allow this user `+sentinel|masters`",
        )
    })?;
    let chosen = match wanted {
        Some(wanted) => watched.iter().find(|primary| primary.name == wanted),
        None => watched.first().filter(|_| watched.len() == 1),
    };
    if let Some(primary) = chosen {
        return Ok((primary.host.clone(), primary.port));
    }
    let problem = match wanted {
        Some(name) => format!("this Sentinel does not watch {}", quoted(name)),
        None => "this Sentinel does not watch exactly one primary".into(),
    };
    if watched.is_empty() {
        return Err(Error::failed(problem, "check the URL"));
    }
    let names = list(watched.iter().map(|primary| &primary.name), "or");
    Err(Error::failed(problem, format!("pass `--primary` with {names}")))
}

fn cluster_primaries(node: &NodeConnection) -> Result<Vec<(String, u16)>, Error> {
    let primaries = node.cluster_primaries().map_err(|_| {
        Error::failed(
            "this is a cluster, and its other nodes cannot be found",
            "allow this user `+cluster|slots`",
        )
    })?;
    if primaries.is_empty() {
        let problem = "no node of this cluster serves a slot";
        return Err(Error::failed(problem, "wait until the cluster is up"));
    }
    Ok(primaries)
}
