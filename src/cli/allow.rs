//! The option that accepts known findings.

use anyhow::Result;
use globset::Glob;

use super::commands::find_kind;
use crate::report::Allowance;

#[derive(clap::Args)]
pub struct AllowArgs {
    /// Accept a known finding, everywhere or in a topic or glob: it is listed as allowed, and neither fails the run nor alerts; repeatable
    #[arg(long = "allow", value_name = "ID[:TOPIC]", value_parser = allowance)]
    pub allowances: Vec<Allowance>,
}

fn allowance(typed: &str) -> Result<Allowance> {
    let mut words = typed.splitn(2, ':').map(str::trim);
    let id = find_kind(words.next().unwrap_or_default())?.id;
    let topic = words.next().map(Glob::new).transpose()?;
    Ok(Allowance {
        id,
        topic: topic.map(|glob| glob.compile_matcher()),
    })
}
