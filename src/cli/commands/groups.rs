use crate::checks::groups;
use crate::cli::Exit;
use crate::cli::output::Inspecting;

/// Where is each group, what is really left to read, and did it go back?
///
/// Lists committed and pending offsets with the true lag beside Kafka's, and finds rewinds, commits outside the log, commits
/// held in an open transaction, and groups that flood __consumer_offsets.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos groups logs/
  eos groups logs/ --group settlement --since 2027-01-02")]
pub struct Args {
    /// Keep to this group, and show its commits and rebalances
    #[arg(long, allow_hyphen_values = true)]
    group: Option<String>,
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        self.inspecting
            .run(|inspection| groups::check(inspection, self.group.as_deref()))
    }
}
