use crate::checks::producers;
use crate::cli::Exit;
use crate::cli::output::Inspecting;
use crate::format::ProducerId;

/// Who wrote here, under which ids, epochs and sequences?
///
/// Lists each producer id in each partition, and finds gaps and repeats in sequences, writes without idempotence, and
/// applications that create a producer for each send.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos producers logs/ --topic payments
  eos producers logs/ --producer-id 4001")]
pub struct Args {
    /// Keep to this id, and show its timeline, to hold against an OutOfOrderSequence message
    #[arg(long, value_name = "N")]
    producer_id: Option<ProducerId>,
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        self.inspecting
            .run(|inspection| producers::check(inspection, self.producer_id))
    }
}
