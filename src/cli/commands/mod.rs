//! One file for each command: its arguments, its help, and the call that does its work.

mod audit;
mod broker;
mod diff;
mod dump;
mod dupes;
mod explain;
mod fetch;
mod files;
mod groups;
mod lint;
mod producers;
mod scenario;
mod triage;
mod txns;
mod verify;
mod watch;

pub use explain::find_kind;

use super::Exit;
use super::cluster::only_files;

#[derive(clap::Subcommand)]
pub enum Command {
    Triage(triage::Args),
    Dupes(dupes::Args),
    Txns(txns::Args),
    Producers(producers::Args),
    Groups(groups::Args),
    Audit(audit::Args),
    Watch(watch::Args),
    #[command(mut_args(only_files))]
    Verify(verify::Args),
    #[command(mut_args(only_files))]
    Diff(diff::Args),
    Dump(dump::Args),
    Lint(lint::Args),
    Broker(broker::Args),
    Scenario(scenario::Args),
    #[command(mut_args(only_files))]
    Files(files::Args),
    Fetch(fetch::Args),
    Explain(explain::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Triage(args) => args.run(),
            Self::Dupes(args) => args.run(),
            Self::Txns(args) => args.run(),
            Self::Producers(args) => args.run(),
            Self::Groups(args) => args.run(),
            Self::Audit(args) => args.run(),
            Self::Watch(args) => args.run(),
            Self::Verify(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Dump(args) => args.run(),
            Self::Lint(args) => args.run(),
            Self::Broker(args) => args.run(),
            Self::Scenario(args) => args.run(),
            Self::Files(args) => args.run(),
            Self::Fetch(args) => args.run(),
            Self::Explain(args) => args.run(),
        }
    }
}
