//! TLS, for a build with the `tls` feature.

use std::path::PathBuf;

#[cfg(feature = "tls")]
pub(super) use enabled::Tls;

/// PEM files.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Certificates {
    /// The authorities to trust, in place of the system's.
    pub authorities: Option<PathBuf>,
    /// The client's certificate and its private key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

#[cfg(not(feature = "tls"))]
#[derive(Clone)]
pub(super) enum Tls {}

#[cfg(not(feature = "tls"))]
impl Tls {
    pub fn new(_: &Certificates, _: &str) -> Result<Self, crate::Error> {
        Err(crate::Error::misconfigured(
            "a rediss:// URL needs the feature `tls` of keyplan-runtime",
        ))
    }
}

#[cfg(feature = "tls")]
mod enabled {
    use std::io;
    use std::path::Path;
    use std::sync::Arc;

    use tokio::net::TcpStream;
    use tokio_rustls::TlsConnector;
    use tokio_rustls::client::TlsStream;
    use tokio_rustls::rustls::pki_types::pem::PemObject;
    use tokio_rustls::rustls::pki_types::{PrivateKeyDer, ServerName};
    use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

    use super::Certificates;
    use crate::Error;

    #[derive(Clone)]
    pub(in crate::transport) struct Tls {
        connector: TlsConnector,
        host_in_url: String,
    }

    impl Tls {
        pub fn new(files: &Certificates, host_in_url: &str) -> Result<Self, Error> {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(match &files.authorities {
                Some(path) => read_pem(path, "certificate")?,
                None => rustls_native_certs::load_native_certs().certs,
            });
            // The other provider needs a long C build. This one lacks only post-quantum key exchange.
            #[allow(deprecated)]
            let provider = crypto::ring::default_provider();
            let config = ClientConfig::builder_with_provider(provider.into())
                .with_safe_default_protocol_versions()
                .map_err(|error| Error::misconfigured(format!("cannot set up TLS: {error}")))?
                .with_root_certificates(roots);
            let config = match &files.identity {
                None => config.with_no_client_auth(),
                Some((cert, key)) => {
                    let private = read_pem::<PrivateKeyDer<'_>>(key, "private key")?.swap_remove(0);
                    let chain = read_pem(cert, "certificate")?;
                    config.with_client_auth_cert(chain, private).map_err(|error| {
                        let (key, cert) = (key.display(), cert.display());
                        Error::misconfigured(format!(
                            "`{key}` is no usable key for `{cert}`: {error}"
                        ))
                    })?
                }
            };
            Ok(Self { connector: Arc::new(config).into(), host_in_url: host_in_url.into() })
        }

        /// A node's certificate may be for its own host, or for the one in the URL. Hosted clusters
        /// announce addresses, and have a certificate for their DNS name.
        pub async fn connect<F: Future<Output = io::Result<TcpStream>>>(
            &self,
            host: &str,
            tcp: impl Fn() -> F,
        ) -> io::Result<TlsStream<TcpStream>> {
            match self.handshake(host, tcp().await?).await {
                Err(_) if host != self.host_in_url => {
                    self.handshake(&self.host_in_url, tcp().await?).await
                }
                stream => stream,
            }
        }

        async fn handshake(&self, name: &str, tcp: TcpStream) -> io::Result<TlsStream<TcpStream>> {
            let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
            self.connector.connect(name, tcp).await
        }
    }

    /// Returns at least one item.
    fn read_pem<T: PemObject>(path: &Path, noun: &str) -> Result<Vec<T>, Error> {
        let name = path.display();
        let bytes = std::fs::read(path)
            .map_err(|error| Error::misconfigured(format!("cannot read `{name}`: {error}")))?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        match T::pem_slice_iter(text).collect::<Result<Vec<_>, _>>() {
            Ok(items) if !items.is_empty() => Ok(items),
            _ => Err(Error::misconfigured(format!(
                "`{name}` holds no {noun} as PEM that is not encrypted"
            ))),
        }
    }
}
