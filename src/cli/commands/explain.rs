use crate::cli::Exit;

/// What does this finding mean, and what do I do?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos explain is not built yet")
    }
}
