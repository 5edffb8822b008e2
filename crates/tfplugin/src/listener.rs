//! Where the provider listens for the engine: on a Unix socket where it can, and else on a loopback port.

use std::io;
use std::net::Ipv4Addr;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;

#[cfg(unix)]
const SOCKET_NAME: &str = "plugin.sock";

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub enum Listener {
    /// The folder is deleted with the listener.
    #[cfg(unix)]
    Unix(tokio::net::UnixListener, tempfile::TempDir),
    /// Any local user can connect to the port, but mutual TLS admits only the engine.
    Tcp(TcpListener),
}

impl Listener {
    pub async fn bind() -> io::Result<Self> {
        // This fails under a deep temporary folder, because a socket's path holds about 100 bytes.
        #[cfg(unix)]
        if let Ok(listener) = Self::bind_unix_socket() {
            return Ok(listener);
        }
        Ok(Self::Tcp(
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?,
        ))
    }

    #[cfg(unix)]
    fn bind_unix_socket() -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("plugin").tempdir()?;
        let listener = tokio::net::UnixListener::bind(folder.path().join(SOCKET_NAME))?;
        Ok(Self::Unix(listener, folder))
    }

    /// The network and the address, as the handshake line gives them.
    pub fn handshake_fields(&self) -> io::Result<String> {
        Ok(match self {
            #[cfg(unix)]
            Self::Unix(_, folder) => format!("unix|{}", folder.path().join(SOCKET_NAME).display()),
            Self::Tcp(listener) => format!("tcp|{}", listener.local_addr()?),
        })
    }

    pub async fn accept(&self) -> io::Result<Box<dyn Stream>> {
        match self {
            #[cfg(unix)]
            Self::Unix(listener, _) => Ok(Box::new(listener.accept().await?.0)),
            Self::Tcp(listener) => {
                let (stream, _) = listener.accept().await?;
                // Replies are small, and Nagle's algorithm would hold each one back.
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}
