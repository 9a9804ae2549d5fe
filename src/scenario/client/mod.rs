//! The built-in client. It behaves as the Java client does, with one request in flight, and tells
//! what it does.
//!
//! What the client would throw is an `Err` that holds a [`ResponseError`]; [`failure`] catches it.

mod consumer;
mod producer;
mod transaction;
mod wire;

use anyhow::{Result, bail};
pub use consumer::{Consumer, Isolation};
use kafka_protocol::ResponseError;

pub use producer::{Guarantee, Producer, ProducerConfig};
use wire::Exchange;

use super::Stage;
use crate::broker::{Action, text};

/// `retry.backoff.ms`
const BACKOFF_MS: i64 = 100;

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// `request.timeout.ms`
    pub request_ms: u32,
    /// `delivery.timeout.ms`
    pub delivery_ms: u32,
    pub retries: u32,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            request_ms: 30_000,
            delivery_ms: 120_000,
            retries: i32::MAX as u32,
        }
    }
}

impl Timeouts {
    /// Makes attempts until one gets a final response in time, or the retries or the time run out.
    fn with_retries<T>(
        self,
        stage: &mut Stage,
        actor: &str,
        mut attempt: impl FnMut(&mut Stage, u32) -> Result<Exchange<T>>,
    ) -> Result<T> {
        let deadline = stage.now + i64::from(self.delivery_ms);
        let mut retries = 0;
        loop {
            let Exchange { response, fault } = attempt(stage, retries)?;
            let delay = if let Some(Action::Delay(ms)) = fault {
                ms.into()
            } else {
                stage.random.i64(1..=3)
            };
            let patience = i64::from(self.request_ms).min(deadline - stage.now);
            stage.wait(delay.min(patience))?;
            let (error, trouble) = match response {
                _ if fault.is_some() && delay > patience => (
                    ResponseError::RequestTimedOut,
                    format!("has no response after {patience} ms"),
                ),
                Ok(response) => return Ok(response),
                Err(error) if !error.is_retriable() || fault.is_some_and(Action::kills) => {
                    bail!(error)
                }
                Err(error @ ResponseError::NetworkException) => {
                    (error, "loses the connection".into())
                }
                Err(error) => (error, format!("gets {}", exception(error))),
            };
            if retries == self.retries || stage.now + BACKOFF_MS >= deadline {
                let spent = if retries == self.retries {
                    "no retry is left"
                } else {
                    "delivery.timeout.ms is over"
                };
                stage.tell(
                    actor,
                    format!("{trouble}; {spent}, so it reports {}", exception(error)),
                );
                bail!(error);
            }
            retries += 1;
            stage.tell(
                actor,
                format!("{trouble}, and tries again (retry {retries})"),
            );
            stage.wait(BACKOFF_MS)?;
        }
    }
}

/// The exception that a call ended with, if any, as the Java client names it.
pub fn failure<T>(result: Result<T>) -> Result<Option<String>> {
    result
        .err()
        .map(|error| error.downcast().map(exception))
        .transpose()
}

fn exception(error: ResponseError) -> String {
    match error {
        ResponseError::RequestTimedOut => "TimeoutException".into(),
        ResponseError::UnknownServerError => "UnknownServerException".into(),
        _ => format!(
            "{}Exception",
            format!("{error:?}").trim_end_matches("Exception")
        ),
    }
}
