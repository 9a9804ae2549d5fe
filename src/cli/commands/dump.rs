use crate::cli::Exit;

/// What is in this file? With --files, a drop-in for kafka-dump-log.sh
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos dump is not built yet")
    }
}
