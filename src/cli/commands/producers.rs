use crate::cli::Exit;

/// Who wrote here, under which ids, epochs and sequences?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos producers is not built yet")
    }
}
