//! The user's program under test. It is killed with all that it started, since a launcher is often only a script.

use std::process::{Child, Command, ExitStatus};

use anyhow::{Context, Result};

/// Dropping it kills it.
pub struct Program {
    command: Command,
    child: Child,
    restarts: u32,
    /// Once it has ended by itself.
    pub status: Option<ExitStatus>,
}

impl Program {
    pub fn start(mut command: Command) -> Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self {
            child: spawn(&mut command, 0)?,
            command,
            restarts: 0,
            status: None,
        })
    }

    pub(super) fn has_ended(&mut self) -> Result<bool> {
        self.status = self.child.try_wait()?;
        Ok(self.status.is_some())
    }

    pub(super) fn restart(&mut self) -> Result<()> {
        self.kill();
        self.restarts += 1;
        self.child = spawn(&mut self.command, self.restarts)?;
        Ok(())
    }

    fn kill(&mut self) {
        // SAFETY: killpg takes no pointers, and the group is the one that `start` made.
        #[cfg(unix)]
        unsafe {
            libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL)
        };
        _ = self.child.kill();
        _ = self.child.wait();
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
