use crate::checks::txns;
use crate::cli::Exit;
use crate::cli::output::Inspecting;

/// Why is my read_committed consumer stuck?
///
/// Lists each transaction without a marker, what it holds back, and whether it hangs, is merely open, or cannot be confirmed
/// from this copy. Only a hanging one gets an abort command. Also finds late writes and transactions that ended differently in
/// two partitions.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos txns logs/ --topic payments
  eos txns broker-1 broker-2 broker-3
  eos txns logs/ --transactional-id checkout-1")]
pub struct Args {
    /// Keep to this id, and show its timeline across the coordinator, the data and offset commits
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    transactional_id: Option<String>,
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        self.inspecting
            .run(|inspection| txns::check(inspection, self.transactional_id.as_deref()))
    }
}
