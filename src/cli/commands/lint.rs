use crate::cli::Exit;

/// Is idempotence really on?
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos lint is not built yet")
    }
}
