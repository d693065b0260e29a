//! Opens a byte stream to a server. TLS is done here, and not by the `redis` crate, which can only
//! check a certificate against the address that it connects to.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use redis::ConnectionAddr;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) trait Socket: Read + Write {}

impl<T: Read + Write> Socket for T {}

/// PEM files for TLS.
#[derive(Default, Clone)]
pub(crate) struct Certificates {
    /// The authorities to trust, in the place of the system's.
    pub authority: Option<PathBuf>,
    /// The client's certificate and its private key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

/// How to reach any node of the deployment that a URL names.
pub(super) struct Dialer {
    /// With the host name in the URL.
    tls: Option<(Arc<ClientConfig>, String)>,
}

impl Dialer {
    pub fn new(address: &ConnectionAddr, certificates: &Certificates) -> Result<Self, Error> {
        match address {
            ConnectionAddr::TcpTls { host, .. } => {
                Ok(Self { tls: Some((Arc::new(tls_config(certificates)?), host.clone())) })
            }
            _ if certificates.authority.is_some() || certificates.identity.is_some() => {
                Err(Error::failed("certificates are only for TLS", "begin the URL with rediss://"))
            }
            _ => Ok(Self { tls: None }),
        }
    }

    pub fn open(&self, address: &ConnectionAddr) -> io::Result<Box<dyn Socket>> {
        let (host, port) = match address {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                (host, *port)
            }
            #[cfg(unix)]
            ConnectionAddr::Unix(path) => {
                let socket = std::os::unix::net::UnixStream::connect(path)?;
                socket.set_read_timeout(Some(TIMEOUT))?;
                socket.set_write_timeout(Some(TIMEOUT))?;
                return Ok(Box::new(socket));
            }
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        let Some((config, named)) = &self.tls else { return Ok(Box::new(tcp(host, port)?)) };
        let handshake = |name: &str| -> io::Result<Box<dyn Socket>> {
            let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
            let mut session =
                ClientConnection::new(Arc::clone(config), name).map_err(io::Error::other)?;
            let mut socket = tcp(host, port)?;
            session.complete_io(&mut socket)?;
            Ok(Box::new(StreamOwned::new(session, socket)))
        };
        // A node's certificate may be for the name in the URL, or for the host that it announces.
        handshake(named).or_else(|error| if host == named { Err(error) } else { handshake(host) })
    }
}

fn tcp(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut socket = Err(io::Error::other("the host has no address"));
    for address in (host, port).to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT / 3));
    }
    let socket = socket?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    Ok(socket)
}

fn tls_config(certificates: &Certificates) -> Result<ClientConfig, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &certificates.authority {
        Some(path) => read_pem(path, "certificate")?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let unusable = |error| {
        Error::failed(
            format!("cannot set up TLS: {error}"),
            "check that `--key` belongs to `--cert`",
        )
    };
    // The other provider needs a long C build. This one lacks only post-quantum key exchange.
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    let config =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let config = config.map_err(unusable)?.with_root_certificates(roots);
    let Some((certificate, key)) = &certificates.identity else {
        return Ok(config.with_no_client_auth());
    };
    let key = read_pem::<PrivateKeyDer<'_>>(key, "private key")?.swap_remove(0);
    config
        .with_client_auth_cert(read_pem::<CertificateDer<'_>>(certificate, "certificate")?, key)
        .map_err(unusable)
}

/// At least one item.
fn read_pem<T: PemObject>(path: &Path, noun: &str) -> Result<Vec<T>, Error> {
    let bytes = std::fs::read(path).map_err(|error| Error::io("read", path, &error))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let items = T::pem_slice_iter(text).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    Some(items).filter(|items| !items.is_empty()).ok_or_else(|| {
        Error::failed(
            format!("`{}` holds no {noun}", path.display()),
            "give a PEM file that is not encrypted",
        )
    })
}
