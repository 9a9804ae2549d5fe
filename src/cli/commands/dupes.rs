use crate::analyze::duplicates::Query;
use crate::checks;
use crate::cli::Exit;
use crate::cli::output::Inspecting;
use crate::cli::schemas::SchemaArgs;
use crate::cli::selection::Isolation;
use crate::payload::Selector;
use crate::report::Table;

/// Was this record written twice, and why?
///
/// With --key, lists every repeat of a business key in a topic, across partitions, with its cause. Without it, works out
/// what identifies an event in each topic, ignores what a sender stamps afresh, and says what it compared.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eos dupes logs/
  eos dupes logs/ --topic payments --key order_id
  eos dupes logs/ --key header:ce_id --format json
  eos dupes logs/ --key order_id --equals ORD-17")]
pub struct Args {
    /// The business key: a path in the value (order_id, data[*].id), header:NAME, @key or re:PATTERN; commas join several
    #[arg(long)]
    key: Option<Selector>,
    /// Ask about this one value of the key
    #[arg(
        long,
        value_name = "VALUE",
        requires = "key",
        allow_hyphen_values = true
    )]
    equals: Option<String>,
    /// Count what a consumer with this isolation level gets
    #[arg(long, value_enum, ignore_case = true, default_value_t = Isolation::ReadCommitted)]
    isolation: Isolation,
    #[command(flatten)]
    schemas: SchemaArgs,
    #[command(flatten)]
    inspecting: Inspecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Exit> {
        let query = Query {
            equals: self
                .key
                .as_ref()
                .zip(self.equals)
                .map(|(key, value)| key.literal(&value)),
            key: self.key,
            schemas: self.schemas.load()?,
            reads_uncommitted: self.isolation == Isolation::ReadUncommitted,
            most_listed: (!self.inspecting.has_all_rows()).then_some(Table::ROWS_SHOWN),
            ..Query::default()
        };
        self.inspecting.run(|inspection| {
            inspection.options.extend(self.schemas.options());
            checks::dupes::check(inspection, query)
        })
    }
}
