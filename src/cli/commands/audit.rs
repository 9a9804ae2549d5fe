use crate::cli::Exit;

/// Did every event take effect exactly once downstream?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos audit is not built yet")
    }
}
