use crate::checks;
use crate::cli::Exit;
use crate::cli::output::Inspecting;

/// Are the files sound?
///
/// Checks every replica in one pass: CRCs, that every record decodes, the order of offsets and
/// leader epochs, indexes, snapshots and checkpoints. It says which offsets are lost, what a
/// restart would truncate, and how to repair each file. It also finds what keeps Kafka from
/// starting, timestamps in the wrong unit, and a cleaner that has stalled.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos verify /var/lib/kafka/data
  eos verify broker-1 broker-2 broker-3 --topic payments
  eos verify payments-0/00000000000000000000.log --format json")]
pub struct Args {
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        self.inspecting.run(checks::verify::check)
    }
}
