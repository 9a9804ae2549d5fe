use crate::cli::Exit;

/// Something is wrong; what? Every check in one pass, ranked
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        anyhow::bail!("eos triage is not built yet")
    }
}
