//! Reads what a consumer printed: `kcat -J`, `kafka-console-consumer.sh` with `print.offset`, or
//! one JSON value on each line.

use std::borrow::Cow;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Parsed, topic_of_file};
use crate::format::{BatchBuilder, assign_offset};

/// One record, under the names that kcat gives its fields.
#[derive(Deserialize)]
struct Consumed<'t> {
    topic: Option<String>,
    partition: i32,
    offset: i64,
    ts: Option<i64>,
    key: Option<Cow<'t, str>>,
    /// A string, or JSON where kcat has decoded Avro. It is null for a tombstone.
    #[serde(deserialize_with = "payload")]
    payload: Option<Cow<'t, str>>,
    /// Names and values in turn.
    #[serde(default)]
    headers: Vec<Option<String>>,
}

fn payload<'de, 't, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<Cow<'t, str>>, D::Error> {
    let raw = Option::<&RawValue>::deserialize(input)?;
    let text =
        |raw: &RawValue| serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned());
    Ok(raw.map(|raw| text(raw).into()))
}

/// How kcat's remarks, the console consumer's last line and the end of a Markdown block begin.
const CHATTER: [&str; 3] = ["%", "Processed a total", "```"];

type Format = for<'t> fn(&'t str, usize) -> Option<Consumed<'t>>;

/// Returns whether the text holds any record.
pub(super) fn parse(text: &str, path: &Path, parsed: &mut Parsed) -> bool {
    let formats: [Format; 3] = [kcat, console, bare_value];
    let is_used = |format: &Format| {
        text.lines()
            .any(|line| format(line.trim_start(), 0).is_some())
    };
    let Some(format) = formats.into_iter().find(is_used) else {
        return false;
    };
    let default_topic = topic_of_file(path);
    let mut last = None;
    for (index, line) in text.lines().enumerate() {
        let line = line.trim_start();
        let Some(record) = format(line, index + 1).filter(|record| record.offset >= 0) else {
            // What precedes the first record is a prompt or a title, and these end a run.
            let is_chatter = line.is_empty() || CHATTER.iter().any(|start| line.starts_with(start));
            if let Some((topic, number)) = last.as_ref().filter(|_| !is_chatter) {
                parsed
                    .partition(String::as_str(topic), *number)
                    .bad_line(path, index + 1);
            }
            continue;
        };
        let topic = record.topic.as_ref().unwrap_or(&default_topic);
        let partition = parsed.partition(topic, record.partition);
        partition.is_consumer_output = true;
        let mut value = record.payload.as_deref();
        if value
            .take_if(|value| value.contains(char::REPLACEMENT_CHARACTER))
            .is_some()
        {
            partition.without_value += 1;
        }
        partition.push(record.as_batch(value));
        last = Some((topic.clone(), record.partition));
    }
    true
}

impl Consumed<'_> {
    fn as_batch(&self, value: Option<&str>) -> Vec<u8> {
        let mut headers = Vec::new();
        for [name, value] in self.headers.as_chunks().0 {
            headers.push((
                name.as_deref().unwrap_or_default(),
                value.as_deref().map(str::as_bytes),
            ));
        }
        let mut builder = BatchBuilder::default();
        let key = self.key.as_deref().map(str::as_bytes);
        builder.push(
            self.ts.unwrap_or(-1),
            key,
            value.map(str::as_bytes),
            &headers,
        );
        let mut bytes = builder.build();
        assign_offset(&mut bytes, self.offset, -1);
        bytes
    }
}

fn kcat(line: &str, _number: usize) -> Option<Consumed<'_>> {
    serde_json::from_str(line).ok()
}

/// Tabs divide the time, the partition, the offset, the headers, the key and the value.
fn console(line: &str, _number: usize) -> Option<Consumed<'_>> {
    let mut fields = line.split('\t').peekable();
    let mut labelled = |label: &str| {
        let field = fields.next_if(|field| field.starts_with(label))?;
        field[label.len()..].parse::<i64>().ok()
    };
    let ts = labelled("CreateTime:").or_else(|| labelled("LogAppendTime:"));
    let partition = labelled("Partition:").unwrap_or(0).try_into().ok()?;
    let offset = labelled("Offset:")?;
    let mut unless_null = || {
        fields
            .next_back()
            .filter(|field| *field != "null")
            .map(Cow::from)
    };
    let payload = unless_null();
    let key = unless_null();
    let pairs = fields
        .flat_map(|headers| headers.split(','))
        .filter_map(|it| it.split_once(':'));
    let headers = pairs
        .flat_map(|(name, value)| [Some(name.into()), Some(value.into())])
        .collect();
    Some(Consumed {
        topic: None,
        partition,
        offset,
        ts,
        key,
        payload,
        headers,
    })
}

/// The number of the line stands for the offset.
fn bare_value(line: &str, number: usize) -> Option<Consumed<'_>> {
    let value: &RawValue = serde_json::from_str(line).ok()?;
    line.starts_with('{').then(|| Consumed {
        topic: None,
        partition: 0,
        offset: number as i64 - 1,
        ts: None,
        key: None,
        payload: Some(value.get().into()),
        headers: Vec::new(),
    })
}
