//! Turns the signals that would end the process into requests to stop, and passes one on to the engine.

use std::pin::pin;

use anyhow::Result;
use aws::CancellationToken;
use tokio::process::Command;
#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};
#[cfg(windows)]
use tokio::signal::windows;

use super::progress::say;

#[cfg(unix)]
pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hang_up: unix::Signal,
}

#[cfg(windows)]
pub struct Signals {
    interrupt: windows::CtrlC,
    terminate: windows::CtrlBreak,
    hang_up: windows::CtrlClose,
}

impl Signals {
    #[cfg(unix)]
    pub fn catch() -> Result<Self> {
        Ok(Self {
            interrupt: unix::signal(SignalKind::interrupt())?,
            terminate: unix::signal(SignalKind::terminate())?,
            hang_up: unix::signal(SignalKind::hangup())?,
        })
    }

    #[cfg(windows)]
    pub fn catch() -> Result<Self> {
        Ok(Self {
            interrupt: windows::ctrl_c()?,
            terminate: windows::ctrl_break()?,
            hang_up: windows::ctrl_close()?,
        })
    }

    /// A signal cancels `stop`, but the work runs to its end, because the engine must still write its state.
    pub async fn stop_at_first_signal<T>(
        &mut self,
        stop: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                _ = self.interrupt.recv() => {}
                _ = self.terminate.recv() => {}
                _ = self.hang_up.recv() => {}
            }
            say("\nStopping. The clean-up follows.");
            stop.cancel();
        }
    }

    /// For the clean-up. The first Ctrl-C only prints a warning, and other signals are ignored.
    pub async fn stop_at_second_ctrl_c<T>(
        &mut self,
        stop: &CancellationToken,
        work: impl Future<Output = T>,
    ) -> T {
        let (mut work, mut is_warned) = (pin!(work), false);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                _ = self.interrupt.recv() => match std::mem::replace(&mut is_warned, true) {
                    false => say("\nThe clean-up goes on. Another Ctrl-C stops it, and what is left keeps costing money."),
                    true => stop.cancel(),
                },
            }
        }
    }
}

/// Gives the command a process group of its own, which the terminal's Ctrl-C does not reach.
pub fn shield_from_ctrl_c(command: &mut Command) {
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }
}

/// Windows cannot interrupt a single process, so there the engine finishes its command.
pub async fn interrupt(process_id: u32) {
    if cfg!(unix) {
        Command::new("/bin/sh")
            .args(["-c", &format!("kill -s INT {process_id}")])
            .status()
            .await
            .ok();
    }
}
