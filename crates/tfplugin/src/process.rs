//! When the provider's process stays and when it ends, which differs between Unix and Windows.

use std::io;

/// Ignores Ctrl-C and requests to terminate, for as long as the result is kept.
///
/// Ctrl-C reaches the engine and its providers alike. A provider that exited would lose the object
/// that it is creating, so it waits for the engine's StopProvider call.
#[cfg(unix)]
pub fn ignore_interrupts() -> io::Result<impl Sized> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok((
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    ))
}

#[cfg(windows)]
pub fn ignore_interrupts() -> io::Result<impl Sized> {
    use tokio::signal::windows::{ctrl_break, ctrl_c};
    Ok((ctrl_c()?, ctrl_break()?))
}

/// Returns when the engine has ended without shutting the provider down.
#[cfg(unix)]
pub async fn engine_exit() {
    use std::os::unix::process::parent_id;
    let engine: u32 = parent_id();
    while parent_id() == engine {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
}

/// Windows gives an orphan no new parent, so a provider outlives an engine that is killed.
#[cfg(windows)]
pub async fn engine_exit() {
    std::future::pending().await
}
