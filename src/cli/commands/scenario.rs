use crate::cli::Exit;

/// Reproduce a failure, and prove the fix
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos scenario is not built yet")
    }
}
