//! Kafka Connect's exactly-once support for source connectors.

use super::connect::{CONNECT, STANDALONE};
use crate::lint::client::{Client, Missing};
use crate::lint::document::Document;
use crate::lint::key::{IDEMPOTENCE, SOURCE_SUPPORT, TRANSACTIONAL_ID};
use crate::lint::setting::Setting;
use crate::lint::verdict::{self, Judgement, Refusal, Verdict};
use crate::lint::version::Version;

const SUPPORT: &str = "exactly.once.support";

/// The verdict, if the worker's support or the lack of it decides.
pub fn rule(
    client: &mut Client,
    worker: &Document,
    connector: Option<&Document>,
) -> Option<Judgement> {
    let support = worker
        .get(SOURCE_SUPPORT)
        .map_or(Setting::default(SOURCE_SUPPORT, "disabled"), |entry| {
            Setting::written(SOURCE_SUPPORT, entry)
        });
    let is_standalone = worker.has_any(&[STANDALONE]) && !worker.has_any(&["offset.storage.topic"]);
    let obstacle = is_standalone
        .then_some("a distributed worker")
        .or((client.version() < Version(3, 3, 0)).then_some("Kafka 3.3 or later"));
    match (obstacle, support.entry()) {
        (None, _) if support.is_unresolved() => {
            return Some(
                Judgement::new(Verdict::Unknown, format!("it depends on {support}"))
                    .because(&support, "decided elsewhere"),
            );
        }
        (None, _)
            if !["enabled", "preparing", "disabled"]
                .iter()
                .any(|value| support.is(value)) =>
        {
            let refusal =
                Judgement::refusal(Refusal::Invalid, format!("the worker rejects {support}"));
            return Some(refusal.because(&support, "expected enabled, preparing or disabled"));
        }
        (None, _) if support.is("enabled") => return Some(make_transactional(client, &support)),
        (Some(what), Some(request)) if support.is("enabled") => {
            client.ignore(
                request,
                SOURCE_SUPPORT,
                "this worker accepts the key and does nothing with it",
                Some("Run a distributed worker of 3.3 or later."),
            );
            client.missing = Some(Missing {
                request: request.clone(),
                what: what.into(),
                fix: format!("Use {what}."),
            });
        }
        _ => {}
    }
    let required = connector?
        .get(SUPPORT)
        .filter(|entry| entry.is("required") && client.version() >= Version(3, 3, 0))?;
    let refusal = Judgement::refusal(
        Refusal::Incomplete,
        "the connector requires exactly-once support, which the worker lacks",
    );
    let refusal = refusal
        .because(&Setting::written(SUPPORT, required), "required here")
        .beside(&support, "must be enabled, on a distributed worker");
    Some(refusal.fix(format!(
        "Roll the distributed workers to {SOURCE_SUPPORT}=preparing, then to enabled."
    )))
}

fn make_transactional(client: &mut Client, support: &Setting) -> Judgement {
    for (key, value) in [
        (IDEMPOTENCE, "true"),
        (TRANSACTIONAL_ID, "one-for-each-task"),
    ] {
        client.discard(key, "the worker sets this key itself");
        client.preset(CONNECT, &[(key, value)]);
    }
    let judgement = verdict::judge(client);
    if judgement.verdict.is_on() {
        Judgement::new(judgement.verdict, "").because(support, "makes it transactional")
    } else {
        judgement
    }
}
