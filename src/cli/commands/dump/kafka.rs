//! The flags of `kafka-dump-log.sh`.

use crate::dump::kafka::{Decoder, DecoderClass, IndexMode, Lines, Options};
use crate::format::message::Family;
use crate::report::Redaction;

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "As in kafka-dump-log.sh (each implies --format kafka)")]
pub struct KafkaArgs {
    /// The .log, .index, .timeindex, .txnindex, .snapshot and .checkpoint files to dump, in place of PATH
    #[arg(
        long,
        value_name = "FILE,...",
        value_delimiter = ',',
        conflicts_with = "paths"
    )]
    pub files: Vec<String>,
    /// Print a line for each record
    #[arg(long)]
    deep_iteration: bool,
    /// Print each record's key and payload; every decoder implies it
    #[arg(long)]
    print_data_log: bool,
    /// Leave out each record's offset, time, sizes and marker
    #[arg(long)]
    skip_record_metadata: bool,
    /// Decode records of __consumer_offsets
    #[arg(long)]
    offsets_decoder: bool,
    /// Decode records of __transaction_state
    #[arg(long)]
    transaction_log_decoder: bool,
    /// Decode records of __cluster_metadata
    #[arg(long)]
    cluster_metadata_decoder: bool,
    /// Decode records of __remote_log_metadata
    #[arg(long)]
    remote_log_metadata_decoder: bool,
    /// Decode records of __share_group_state
    #[arg(long)]
    share_group_state_decoder: bool,
    /// StringDecoder, IntegerDecoder, LongDecoder or DefaultDecoder, of org.apache.kafka.tools.api
    #[arg(long, value_name = "CLASS", num_args = 0..=1, default_missing_value = "StringDecoder")]
    key_decoder_class: Option<DecoderClass>,
    /// The same for values
    #[arg(long, value_name = "CLASS", num_args = 0..=1, default_missing_value = "StringDecoder")]
    value_decoder_class: Option<DecoderClass>,
    /// Read only the batches within this many bytes of each log's start
    #[arg(long, value_name = "SIZE")]
    max_bytes: Option<u64>,
    /// Accepted and not needed: eos checks an index against batches of any size
    #[arg(long, value_name = "SIZE")]
    max_message_size: Option<u64>,
    /// Check indexes against their segment without printing them
    #[arg(long)]
    verify_index_only: bool,
    /// Check indexes only as a starting broker does
    #[arg(long)]
    index_sanity_check: bool,
}

impl KafkaArgs {
    /// Whether any flag but `--files` was given.
    pub fn has_flags(&self) -> bool {
        *self
            != Self {
                files: self.files.clone(),
                ..Self::default()
            }
    }

    /// `has_records` is eos's own way to ask for the data.
    pub fn options(&self, has_records: bool, redaction: Redaction, is_terminal: bool) -> Options {
        let decoder = self.decoder(has_records);
        let has_records = self.deep_iteration || decoder.is_some();
        Options {
            lines: Lines {
                has_records,
                has_record_metadata: !self.skip_record_metadata,
                decoder,
                redaction,
                is_terminal,
            },
            index_mode: match (self.index_sanity_check, self.verify_index_only) {
                (true, _) => IndexMode::SanityCheck,
                (_, true) => IndexMode::Verify,
                _ => IndexMode::Print,
            },
            // The tool's default, which it takes for no limit.
            max_bytes: self.max_bytes.filter(|&size| size != i32::MAX as u64),
        }
    }

    fn decoder(&self, has_records: bool) -> Option<Decoder> {
        let families = [
            (self.offsets_decoder, Family::ConsumerOffsets),
            (self.transaction_log_decoder, Family::TransactionState),
            (self.cluster_metadata_decoder, Family::ClusterMetadata),
            (self.remote_log_metadata_decoder, Family::RemoteLogMetadata),
            (self.share_group_state_decoder, Family::ShareGroupState),
        ];
        let (key, value) = (self.key_decoder_class, self.value_decoder_class);
        let classes = Decoder::Classes {
            key: key.unwrap_or_default(),
            value: value.unwrap_or_default(),
        };
        let internal = families
            .into_iter()
            .find_map(|(is_asked, family)| is_asked.then_some(Decoder::Internal(family)));
        internal
            .or((has_records || self.print_data_log || key.or(value).is_some()).then_some(classes))
    }
}
