use crate::cli::Exit;

/// What do I need to copy?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos files is not built yet")
    }
}
