use super::{Check, Rule};
use crate::lint::client::{Client, Ignored};
use crate::lint::key::PRODUCER;
use crate::lint::setting::Setting;
use crate::lint::setup::{Judged, Setup};
use crate::lint::verdict::{self, Verdict};
use crate::report::{Finding, Kind, Severity};

pub static RULE: Rule = Rule {
    kind: &Kind {
        id: "ignored-key",
        severity: Severity::Warning,
        title: "A delivery key never reaches the client",
        explanation: "The key is misspelled, stands in the wrong place, follows a byte order mark, or is one that the \
            framework sets itself. No error says so. Spring Boot, for one, has no \
            spring.kafka.producer.enable-idempotence: the key works only as \
            spring.kafka.producer.properties.enable.idempotence. It is a note when the key would change \
            nothing. An application that reads the key in its own code is not affected.",
        remedy: "Spell and place the key as the framework expects it.",
    },
    check: Check::Keys(check),
    is_quiet: false,
};

fn check(judged: &Judged, _: &Setup) -> Vec<Finding> {
    let client = &judged.client;
    let judgement = &judged.judgement;
    let finding = |ignored: &Ignored| {
        let Ignored {
            entry,
            meant,
            why,
            fix,
        } = ignored;
        let fix = fix.map_or_else(
            || format!("Write it as {}.", client.spell_anew(meant)),
            String::from,
        );
        let severity = if matters(client, judgement.verdict, ignored) {
            Severity::Warning
        } else {
            Severity::Note
        };
        let finding = RULE
            .kind
            .finding(format!("{} has no effect: {why}", entry.key))
            .about(&entry.key)
            .severity(severity);
        finding
            .evidence([entry.evidence(&format!("never reaches the {}", client.role.name()))])
            .next(fix)
    };
    client.ignored.iter().map(finding).collect()
}

/// Whether the outcome would differ if the key did arrive.
fn matters(client: &Client, verdict: Verdict, Ignored { entry, meant, .. }: &Ignored) -> bool {
    if !PRODUCER.contains(meant) {
        let wanted = Setting::written(meant, entry);
        let is_default = wanted.is("at_least_once") || wanted.is("disabled");
        return !is_default
            && client
                .get(meant)
                .is_none_or(|effective| !effective.is(&wanted.value));
    }
    let mut heeded = Client {
        ruling: None,
        ..client.clone()
    };
    heeded.set(meant, entry);
    verdict::judge(&heeded).verdict != verdict
}
