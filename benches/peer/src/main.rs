//! The baseline: krabka-protocol, the fastest public reader of Kafka's batches that we know, on one thread.
//!
//! `peer walk DIR` checks every CRC and decodes every record. `peer dupes DIR` also counts the repeated `order_id`s.

use std::borrow::Cow;
use std::error::Error;
use std::fs::{self, File};
use std::path::Path;

use krabka_protocol::DecodeBorrow;
use krabka_protocol::records::RecordBatchBorrowed;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(serde::Deserialize)]
struct Keyed<'a> {
    #[serde(borrow)]
    order_id: Cow<'a, str>,
}

fn each_value(path: &Path, visit: &mut impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    if path.extension().is_none_or(|extension| extension != "log") {
        return fs::read_dir(path)
            .into_iter()
            .flatten()
            .try_for_each(|entry| each_value(&entry?.path(), visit));
    }
    // SAFETY: the benchmark does not change its logs.
    let segment = unsafe { memmap2::Mmap::map(&File::open(path)?)? };
    let mut unread = &segment[..];
    while !unread.is_empty() {
        let batch = RecordBatchBorrowed::decode_borrow(&mut unread, 0)?;
        if !batch.attributes().is_control_batch() {
            (&batch)
                .into_iter()
                .try_for_each(|record| visit(record?.value.unwrap_or_default()))?;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let [_, mode, directory] = <[String; 3]>::try_from(std::env::args().collect::<Vec<_>>())
        .map_err(|_| "usage: peer walk|dupes DIR")?;
    let (mut counts, mut records, mut repeated) =
        (hashbrown::HashMap::<Box<str>, u32>::new(), 0u64, 0u64);
    let counts_keys = mode == "dupes";
    each_value(Path::new(&directory), &mut |value| {
        records += 1;
        if counts_keys {
            let key = serde_json::from_slice::<Keyed>(value)?.order_id;
            if let Some(count) = counts.get_mut(&*key) {
                *count += 1;
                repeated += u64::from(*count == 2);
            } else {
                counts.insert(key.into(), 1);
            }
        }
        Ok(())
    })?;
    println!("{{\"records\":{records},\"repeated_order_ids\":{repeated}}}");
    // Freeing millions of keys would only slow the baseline down.
    std::mem::forget(counts);
    Ok(())
}
