//! Command lines for Kafka's `kafka-transactions.sh`.

use crate::analyze::Inspection;
use crate::analyze::transactions::{AbortForm, JudgedTransaction};
use crate::log::Partition;
use crate::report::words;

pub struct Tool {
    /// The tool, and how it reaches the cluster.
    start: String,
    /// Otherwise the commands expect it in `$BOOTSTRAP`.
    pub knows_address: bool,
}

impl Tool {
    pub fn new(inspection: &Inspection) -> Self {
        let given = |wanted| {
            let mut options = inspection.options.iter();
            options.find_map(|(flag, value)| (*flag == wanted).then_some(value))
        };
        let address = given("-b").map(|address| option("--bootstrap-server", address));
        let unknown = "--bootstrap-server \"$BOOTSTRAP\"";
        let mut start = format!(
            "kafka-transactions.sh {}",
            address.as_deref().unwrap_or(unknown)
        );
        if let Some(file) = given("--command-config") {
            start += &format!(" {}", option("--command-config", file));
        }
        Self {
            start,
            knows_address: address.is_some(),
        }
    }

    /// The commands that confirm a hanging transaction, where the broker has them, and then abort it.
    pub fn confirm_and_abort(
        &self,
        partition: &Partition,
        open: &JudgedTransaction,
        form: AbortForm,
    ) -> Vec<String> {
        let mut commands = Vec::new();
        if let AbortForm::StartOffset = form {
            commands.push(self.on_partition("describe-producers", partition));
            if let Some(id) = &open.transactional_id {
                let id = option("--transactional-id", id);
                commands.push(format!("{} describe {id}", self.start));
            }
        }
        commands.push(self.abort(partition, open, form));
        commands
    }

    pub fn abort(
        &self,
        partition: &Partition,
        open: &JudgedTransaction,
        form: AbortForm,
    ) -> String {
        let abort = self.on_partition("abort", partition);
        let transaction = &open.transaction;
        match form {
            AbortForm::StartOffset => {
                format!("{abort} --start-offset {}", transaction.first_offset)
            }
            AbortForm::ProducerId { coordinator_epoch } => format!(
                "{abort} --producer-id {} --producer-epoch {} --coordinator-epoch {}",
                transaction.producer_id, transaction.producer_epoch, coordinator_epoch
            ),
        }
    }

    fn on_partition(&self, action: &str, partition: &Partition) -> String {
        let topic = option("--topic", &partition.topic);
        format!(
            "{} {action} {topic} --partition {}",
            self.start, partition.index
        )
    }
}

/// A value that starts with a dash must not pass for an option.
fn option(name: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { "=" } else { " " };
    format!("{name}{separator}{}", words::quoted(value))
}
