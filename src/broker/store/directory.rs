//! The root of the log directory: whose it is, and its lock.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::format::NodeId;

/// The first line of `meta.properties`. Without it, the directory may be a real broker's.
const SIGNATURE: &str = "#Written by eos broker\n";
const CLEAN_SHUTDOWN: &str = ".kafka_cleanshutdown";

/// The id of a cluster, a directory or a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(pub [u8; 16]);

impl Id {
    /// As in Kafka, its text does not begin with a dash.
    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self(random.u128(1 << 64..1 << 127).to_be_bytes())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(self.0))
    }
}

pub struct Directory {
    pub path: PathBuf,
    pub cluster_id: String,
    lock: File,
}

impl Directory {
    /// Takes a directory that is new, empty or this broker's own, and touches no other.
    pub fn claim(path: &Path, node_id: NodeId, random: &mut fastrand::Rng) -> Result<Self> {
        fs::create_dir_all(path)?;
        let meta = path.join("meta.properties");
        let properties = fs::read_to_string(&meta).unwrap_or_default();
        if !properties.starts_with(SIGNATURE) && fs::read_dir(path)?.next().is_some() {
            bail!("it holds files that eos broker did not write; give a new or empty directory");
        }
        let lock = File::create(path.join(".lock"))?;
        lock.try_lock().ok().context("another broker is using it")?;

        let cluster_id = properties
            .lines()
            .find_map(|line| line.strip_prefix("cluster.id="));
        let cluster_id = cluster_id.map_or_else(|| Id::random(random).to_string(), str::to_owned);
        if !properties.contains(&format!("\nnode.id={node_id}\n")) {
            let id = Id::random(&mut fastrand::Rng::with_seed(
                random.u64(..) ^ node_id.0 as u64,
            ));
            replace(
                &meta,
                format!(
                    "{SIGNATURE}node.id={node_id}\ndirectory.id={id}\n\
                     version=1\ncluster.id={cluster_id}\n"
                ),
            )?;
        }
        if path.join(CLEAN_SHUTDOWN).exists() {
            fs::remove_file(path.join(CLEAN_SHUTDOWN))?;
        }
        Ok(Self {
            path: path.into(),
            cluster_id,
            lock,
        })
    }

    pub fn mark_clean_shutdown(&self) -> Result<()> {
        replace(
            &self.path.join(CLEAN_SHUTDOWN),
            r#"{"version":0,"brokerEpoch":0}"#,
        )
    }
}

impl Drop for Directory {
    /// Closing is not enough: a child that is being started shares the descriptor.
    fn drop(&mut self) {
        _ = self.lock.unlock();
    }
}

/// Writes a whole file, such that a kill leaves the old one or the new one.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let temporary = path.with_added_extension("tmp");
    fs::write(&temporary, contents)
        .and_then(|()| fs::rename(&temporary, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
