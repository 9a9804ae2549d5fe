use crate::cli::Exit;

/// Do the replicas agree?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos diff is not built yet")
    }
}
