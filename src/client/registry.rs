//! A schema registry that speaks Confluent's API.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::http::{self, Answer, Endpoint};
use super::{Config, stores};

/// Confluent's registry gives at most this many schemas in one answer.
const PAGE_SIZE: usize = 1000;
/// Confluent Cloud's largest plan allows 20,000.
const MAX_SCHEMAS: usize = 500_000;

pub struct Registry {
    endpoint: Endpoint,
    authorization: Option<String>,
}

impl Registry {
    /// The credentials are those in the URL, or those that the config has for a registry.
    pub fn new(url: &str, config: &Config) -> Result<Self> {
        let own = config.under("schema.registry.");
        let endpoint = Endpoint::new(url, stores::trusted(&own)?, stores::identity(&own)?)?;
        let setting = |key| own.text(&[key]).or(config.text(&[key]));
        let user_info = endpoint
            .user_info
            .as_deref()
            .or(setting("basic.auth.user.info"));
        let authorization = user_info
            .map(http::basic_authorization)
            .or(setting("bearer.auth.token").map(|token| format!("Bearer {token}")));
        Ok(Self {
            endpoint,
            authorization,
        })
    }

    /// Without credentials.
    pub fn url(&self) -> String {
        self.endpoint.to_string()
    }

    /// Every schema with its id, subject and version. Deleted ones are included, since old records
    /// still use them.
    pub fn schemas(&self) -> Result<Vec<Value>> {
        let all = match self.listed() {
            Ok(None) => self.by_subject(),
            listed => listed.map(Option::unwrap_or_default),
        };
        all.with_context(|| format!("cannot read the schema registry at {}", self.endpoint))
    }

    /// Not every registry has this call.
    fn listed(&self) -> Result<Option<Vec<Value>>> {
        let mut all = Vec::new();
        loop {
            let path = format!(
                "/schemas?deleted=true&offset={}&limit={PAGE_SIZE}",
                all.len()
            );
            let Some(Value::Array(page)) = self.get(&path)? else {
                return Ok(None);
            };
            // A registry that knows no paging gives the same list again.
            if page.is_empty() || page.first() == all.first() {
                return Ok(Some(all));
            }
            all.extend(page);
            ensure!(
                all.len() <= MAX_SCHEMAS,
                "it has more than {MAX_SCHEMAS} schemas"
            );
        }
    }

    fn by_subject(&self) -> Result<Vec<Value>> {
        let Some(Value::Array(subjects)) = self.get("/subjects?deleted=true")? else {
            bail!("it answers neither GET /schemas nor GET /subjects");
        };
        let mut all = Vec::new();
        for subject in subjects.iter().filter_map(Value::as_str) {
            let path = format!("/subjects/{}/versions", http::percent_encode(subject));
            let versions = self
                .get(&format!("{path}?deleted=true"))?
                .unwrap_or_default();
            for version in versions
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_u64)
            {
                all.extend(self.get(&format!("{path}/{version}?deleted=true"))?);
            }
        }
        Ok(all)
    }

    fn get(&self, path: &str) -> Result<Option<Value>> {
        let Answer { status, body } = self.endpoint.get(path, self.authorization.as_deref())?;
        match status {
            200 => Ok(Some(body)),
            404 | 405 | 501 => Ok(None),
            401 | 403 => bail!(
                "it refused the credentials (HTTP {status}); put basic.auth.user.info=KEY:SECRET \
                 in --command-config"
            ),
            _ => bail!("it answered HTTP {status}"),
        }
    }
}
