use crate::analyze::groups;
use crate::cli::Exit;
use crate::cli::output::Output;
use crate::cli::selection::Selection;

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
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        let mut inspection = self.output.inspection(&self.selection)?;
        self.output.print(groups::check(&mut inspection, self.group.as_deref())?)
    }
}
