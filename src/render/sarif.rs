//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};

use hashbrown::HashMap;
use serde_json::{Value, json};

use super::diagnostic::headline;
use crate::report::{Evidence, Finding, Kind, Report};

pub fn write(report: &Report, kinds: &[&Kind], out: &mut impl Write) -> io::Result<()> {
    let rules: Vec<_> = kinds.iter().map(|kind| rule(kind)).collect();
    let gaps: Vec<_> = report
        .not_covered
        .iter()
        .map(|gap| json!({"level": "note", "message": {"text": gap.message}}))
        .collect();
    let mut seen = HashMap::new();
    let results = report
        .findings
        .iter()
        .map(|finding| result(finding, fingerprint(finding, &mut seen)));
    let run = json!({
        "tool": {"driver": {"name": "eos", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": gaps}],
        "results": results.collect::<Value>(),
    });
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    serde_json::to_writer_pretty(
        &mut *out,
        &json!({"$schema": schema, "version": "2.1.0", "runs": [run]}),
    )?;
    writeln!(out)
}

fn rule(kind: &Kind) -> Value {
    json!({
        "id": kind.id,
        "shortDescription": {"text": kind.title},
        "fullDescription": {"text": kind.explanation},
        "help": {"text": kind.remedy},
        "defaultConfiguration": {"level": kind.severity.name()},
    })
}

/// Holds no line number, so an alert survives edits above it. Findings that are alike are numbered in their order.
fn fingerprint(finding: &Finding, seen: &mut HashMap<String, usize>) -> String {
    let identity = finding.identity();
    let hash = xxhash_rust::xxh3::xxh3_64(identity.as_bytes());
    let count = seen.entry(identity).or_default();
    *count += 1;
    format!("{hash:016x}:{count}")
}

fn result(finding: &Finding, fingerprint: String) -> Value {
    let mut locations = finding.evidence.iter().filter_map(location);
    json!({
        "ruleId": finding.id,
        "level": finding.severity.name(),
        "message": {"text": format!("{}. {}", headline(finding), finding.next_step)},
        "locations": locations.next().into_iter().collect::<Value>(),
        "partialFingerprints": {"eos/v1": fingerprint},
        "relatedLocations": locations.collect::<Value>(),
    })
}

fn location(evidence: &Evidence) -> Option<Value> {
    let region = json!({"startLine": evidence.line.unwrap_or(1)});
    let place =
        json!({"artifactLocation": {"uri": uri(evidence.file.as_ref()?)}, "region": region});
    Some(json!({"physicalLocation": place, "message": {"text": evidence.text}}))
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte);
    let encoded = path.bytes().map(|byte| {
        if is_plain(byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    });
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", encoded.collect::<String>())
}
