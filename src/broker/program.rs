//! The user's program under test. It is killed with all that it started, since a launcher is often
//! only a script.

use std::process::{Child, Command, ExitStatus};

use anyhow::{Context, Result};

/// Dropping it kills it.
pub struct Program {
    command: Command,
    child: Child,
    restarts: u32,
    /// When it was last started.
    pub started_ms: i64,
}

#[derive(Clone, Copy)]
enum Signal {
    Terminate,
    Kill,
}

impl Program {
    pub fn start(mut command: Command) -> Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self {
            child: spawn(&mut command, 0)?,
            command,
            restarts: 0,
            started_ms: super::now(),
        })
    }

    /// How it ended, if it has.
    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        self.restarts += 1;
        self.started_ms = super::now();
        self.child = spawn(&mut self.command, self.restarts)?;
        Ok(())
    }

    /// Asks it to shut down.
    pub fn terminate(&mut self) {
        self.signal(Signal::Terminate);
    }

    fn kill(&mut self) {
        self.signal(Signal::Kill);
        _ = self.child.kill();
        _ = self.child.wait();
    }

    #[cfg(unix)]
    fn signal(&mut self, signal: Signal) {
        let number = match signal {
            Signal::Terminate => libc::SIGTERM,
            Signal::Kill => libc::SIGKILL,
        };
        // SAFETY: killpg takes no pointers, and the group is the one that `start` made.
        unsafe { libc::killpg(self.child.id() as libc::pid_t, number) };
    }

    #[cfg(not(unix))]
    fn signal(&mut self, _: Signal) {
        _ = self.child.kill();
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(command: &mut Command, restarts: u32) -> Result<Child> {
    let child = command.env("EOS_RESTARTS", restarts.to_string()).spawn();
    child.with_context(|| format!("cannot run {}", command.get_program().display()))
}
