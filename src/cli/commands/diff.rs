use crate::checks;
use crate::cli::Exit;
use crate::cli::output::Inspecting;

/// Do the replicas agree?
///
/// Compares the copies of each partition by offset and leader epoch, and says where they part,
/// which one wins, what was lost and who had read it. Copies that lag, or have rolled or compacted
/// differently, agree.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos diff broker-1 broker-2 broker-3
  eos diff copies/ --topic payments --partition 0")]
pub struct Args {
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        self.inspecting.run(checks::diff::check)
    }
}
