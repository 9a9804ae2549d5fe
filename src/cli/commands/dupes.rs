use crate::cli::Exit;

/// Was this record written twice, and why?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos dupes is not built yet")
    }
}
