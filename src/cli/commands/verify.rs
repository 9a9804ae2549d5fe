use crate::cli::Exit;

/// Are the files sound?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos verify is not built yet")
    }
}
