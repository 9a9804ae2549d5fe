use crate::cli::Exit;

/// Why is my read_committed consumer stuck?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos txns is not built yet")
    }
}
