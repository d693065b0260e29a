//! Finds each primary from one URL, and logs in to it.

use std::collections::BTreeSet;

use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo, Value};

use super::node::{Node, convert, field};
use super::socket::{Certificates, Dialer};
use crate::Error;
use crate::text::{list, quoted};

/// What a connection may need besides its URL.
#[derive(Default)]
pub(crate) struct Access {
    pub certificates: Certificates,
    /// Which primary to ask a Sentinel for, if it watches several.
    pub primary: Option<String>,
    /// The Sentinel's password, if that is not the one in the URL.
    pub sentinel_password: Option<String>,
}

/// One server, or each primary of a cluster.
pub(crate) struct Deployment {
    pub(crate) nodes: Vec<Node>,
    /// The code with which a node refused `CLIENT NO-TOUCH`. Reads then make keys look recently used.
    pub(crate) touch_refusal: Option<String>,
}

impl Deployment {
    /// The URL names a server, any node of a cluster, or a Sentinel.
    pub fn connect(url: &str, access: &Access) -> Result<Self, Error> {
        // The parser's own message could repeat the password.
        let info = url.trim().into_connection_info().map_err(|_| {
            Error::failed(
                "this is not a Redis URL",
                "write redis://[user:password@]host[:port][/database], or rediss:// for TLS",
            )
        })?;
        let dialer = Dialer::new(info.addr(), &access.certificates)?;
        let (mut first, mode) =
            log_in(&dialer, info.addr(), &info, access.sentinel_password.as_deref())?;
        let reach = |(host, port): (String, u16)| {
            let address = match info.addr() {
                // A node that returns no host is on the one that was asked.
                ConnectionAddr::Tcp(asked, _) | ConnectionAddr::TcpTls { host: asked, .. }
                    if host.is_empty() =>
                {
                    asked.clone()
                }
                _ => host,
            };
            Ok(log_in(&dialer, &ConnectionAddr::Tcp(address, port), &info, None)?.0)
        };
        let mut nodes = match mode.as_str() {
            "sentinel" => vec![reach(watched_primary(&mut first, access.primary.as_deref())?)?],
            _ if access.primary.is_some() => {
                return Err(Error::failed("this server is no Sentinel", "drop `--primary`"));
            }
            "cluster" => cluster_primaries(&mut first)?
                .into_iter()
                .map(reach)
                .collect::<Result<_, Error>>()?,
            _ => vec![first],
        };
        let (database, mut touch_refusal) = (info.redis_settings().db(), None);
        for node in &mut nodes {
            if database != 0
                && let Some(code) = node.refusal(&["SELECT", &database.to_string()])?
            {
                let message =
                    format!("cannot select the database {database}: the server answers {code}");
                return Err(Error::failed(
                    message,
                    "check the number at the end of the URL, and allow this user `+select`",
                ));
            }
            touch_refusal = node.refusal(&["CLIENT", "NO-TOUCH", "ON"])?.or(touch_refusal);
        }
        Ok(Self { nodes, touch_refusal })
    }
}

/// Returns the node with its mode: `standalone`, `cluster` or `sentinel`.
fn log_in(
    dialer: &Dialer,
    address: &ConnectionAddr,
    info: &ConnectionInfo,
    sentinel_password: Option<&str>,
) -> Result<(Node, String), Error> {
    let fail =
        |why: &str, help: &str| Error::failed(format!("cannot connect to {address}: {why}"), help);
    let unreachable = |why: String| {
        fail(
            &why,
            "check the URL; for TLS, begin it with rediss://, and give `--cacert` for a private authority, or `--cert` and `--key` if the server wants them",
        )
    };
    let mut node = Node::new(
        address.to_string(),
        dialer.open(address).map_err(|error| unreachable(error.to_string()))?,
    );
    let settings = info.redis_settings();
    let login = match (sentinel_password, settings.password()) {
        (Some(password), _) => vec!["AUTH", password],
        (None, Some(password)) => {
            ["AUTH"].into_iter().chain(settings.username()).chain([password]).collect()
        }
        (None, None) => Vec::new(),
    };
    // Any user may send `HELLO`, and unlike `PING` it works on a server that cannot save.
    let login = (!login.is_empty()).then(|| node.send(&login)).transpose().map_err(unreachable)?;
    let hello = node.send(&["HELLO"]).map_err(unreachable)?;
    let mode = convert::<Vec<Value>>(&hello)
        .and_then(|hello| field::<String>(&hello, "mode"))
        .unwrap_or_default();
    let code = match (&login, &hello) {
        // A Sentinel often has no password where its primary has one.
        _ if mode == "sentinel" => return Ok((node, mode)),
        (Some(Value::ServerError(error)), _) => error.code(),
        (_, Value::ServerError(error)) if matches!(error.code(), "NOAUTH" | "DENIED") => {
            error.code()
        }
        _ if sentinel_password.is_some() => {
            return Err(fail("it is no Sentinel", "drop the Sentinel's password"));
        }
        _ => return Ok((node, mode)),
    };
    Err(fail(
        &format!("the server answers {code}"),
        "check the user and the password in the URL; a Sentinel's own goes in `--sentinel-password`",
    ))
}

fn watched_primary(sentinel: &mut Node, wanted: Option<&str>) -> Result<(String, u16), Error> {
    let watched = sentinel.ask::<Vec<Vec<Value>>>(&["SENTINEL", "MASTERS"])?.ok_or_else(|| {
        Error::failed(
            "this Sentinel does not name its primaries",
            "allow this user `+sentinel|masters`",
        )
    })?;
    let name = |primary: &Vec<Value>| field::<String>(primary, "name").unwrap_or_default();
    let chosen = match wanted {
        Some(wanted) => watched.iter().find(|primary| name(primary) == wanted),
        None => watched.first().filter(|_| watched.len() == 1),
    };
    chosen.and_then(|primary| field(primary, "ip").zip(field(primary, "port"))).ok_or_else(|| {
        let problem = wanted.map_or("does not watch exactly one primary".into(), |name| {
            format!("does not watch {}", quoted(name))
        });
        let names = Some(list(watched.iter().map(name), "or")).filter(|names| !names.is_empty());
        let help =
            names.map_or("check the URL".into(), |names| format!("pass `--primary` with {names}"));
        Error::failed(format!("this Sentinel {problem}"), help)
    })
}

fn cluster_primaries(node: &mut Node) -> Result<BTreeSet<(String, u16)>, Error> {
    let ranges = node.ask::<Vec<Vec<Value>>>(&["CLUSTER", "SLOTS"])?.ok_or_else(|| {
        Error::failed(
            "this is a cluster, and its other nodes cannot be found",
            "allow this user `+cluster|slots`",
        )
    })?;
    let primary = |range: &Vec<Value>| match range.get(2)? {
        Value::Array(node) => Some((
            convert::<Option<String>>(node.first()?)?.unwrap_or_default(),
            convert::<u16>(node.get(1)?)?,
        )),
        _ => None,
    };
    Some(ranges.iter().filter_map(primary).collect::<BTreeSet<_>>())
        .filter(|primaries| !primaries.is_empty())
        .ok_or_else(|| {
            Error::failed("no node of this cluster serves a slot", "wait until the cluster is up")
        })
}
