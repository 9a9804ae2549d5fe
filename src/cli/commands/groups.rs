use crate::cli::Exit;

/// Where is each group, what is really left to read, and did it go back?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos groups is not built yet")
    }
}
