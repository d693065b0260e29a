//! Blocking connections to single nodes, with which `keyplan audit` reads a deployment.

use std::rc::Rc;
use std::time::Duration;

use tokio::runtime::Runtime;

use super::address::Address;
use super::push::Pushes;
pub use super::sentinel::Primary;
use super::settings::Settings;
use super::socket::Socket;
use super::{cluster, sentinel};
use crate::Error;
pub use crate::wire::reply::field;
use crate::wire::{Command, Reply, Request};

const TIMEOUT: Duration = Duration::from_secs(30);

/// A connection to one node. It never reconnects.
pub struct NodeConnection {
    socket: Socket,
    /// Other nodes are reached as peers of this.
    data_node: Address,
    queued: Vec<Command>,
    runtime: Rc<Runtime>,
}

impl NodeConnection {
    /// Connects to the first URL of the settings, whatever kind of server is there.
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        let (data_node, seeds) = settings.addresses()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Self::connect(&seeds[0], data_node, runtime.map_err(Error::connection)?.into())
    }

    /// Connects to a data node that this one has named.
    pub fn open_peer(&self, host: &str, port: u16) -> Result<Self, Error> {
        let address = self.data_node.peer(host, port);
        Self::connect(&address, self.data_node.clone(), Rc::clone(&self.runtime))
    }

    fn connect(address: &Address, data_node: Address, runtime: Rc<Runtime>) -> Result<Self, Error> {
        let socket = runtime.block_on(Socket::open(address, Pushes::None, TIMEOUT));
        let socket = socket.map_err(|error| Error::unreachable(address, &error))?;
        Ok(Self { socket, data_node, queued: Vec::new(), runtime })
    }

    /// Its host and its port.
    pub fn address(&self) -> String {
        self.socket.address().to_string()
    }

    /// `standalone`, `cluster` or `sentinel`, or empty if the server does not say.
    pub fn mode(&self) -> &str {
        &self.socket.greeting().mode
    }

    /// The host and the port of each primary of the node's cluster.
    pub fn cluster_primaries(&self) -> Result<Vec<(String, u16)>, Error> {
        let slots = self.runtime.block_on(cluster::slots(&self.socket))?;
        Ok(slots.primary_addresses().map(|(host, port)| (host.into(), port)).collect())
    }

    /// The primaries that the node watches, if it is a Sentinel.
    pub fn watched_primaries(&self) -> Result<Vec<Primary>, Error> {
        self.runtime.block_on(sentinel::primaries(&self.socket))
    }

    /// Adds a command to the next exchange.
    pub fn queue(&mut self, name: &str, arguments: &[&[u8]]) {
        self.queued.push(Command::words(name).args(arguments));
    }

    /// Sends what is queued, and returns one reply for each command.
    pub fn exchange(&mut self) -> Result<Vec<Reply>, Error> {
        let queued = std::mem::take(&mut self.queued);
        let commands: Vec<_> = queued.iter().collect();
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        self.runtime.block_on(self.socket.exchange(Request::pipeline(&commands), false))
    }
}
