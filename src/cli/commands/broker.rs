use crate::cli::Exit;

/// Run a mini broker that injects faults and writes Kafka's files
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos broker is not built yet")
    }
}
