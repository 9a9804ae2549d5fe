use crate::analyze::replicas;
use crate::cli::Exit;
use crate::cli::output::Output;
use crate::cli::selection::Selection;

/// Do the replicas agree?
///
/// Compares the copies of each partition by offset and leader epoch, and says where they part, which one wins, what was lost and
/// who had read it. Copies that lag, or have rolled or compacted differently, agree.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos diff broker-1 broker-2 broker-3
  eos diff copies/ --topic payments --partition 0")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        let mut inspection = self.output.inspection(&self.selection)?;
        self.output.print(replicas::check(&mut inspection)?)
    }
}
