//! What a connection does after a request.

use anyhow::Result;

use crate::broker::Broker;

pub enum Reply<T> {
    Respond(T),
    /// A long poll, or a rebalance that waits for other members.
    Later(Pending<T>),
    /// Under `acks=0`.
    Silence,
    Close,
}

type Poll<T> = dyn FnMut(&mut Broker) -> Result<Option<T>> + Send;

/// A response that is not ready. Ask again after other requests and after [`Broker::tick`].
pub struct Pending<T>(Box<Poll<T>>);

impl<T> Pending<T> {
    pub fn poll(&mut self, broker: &mut Broker, now: i64) -> Result<Option<T>> {
        broker.now = now;
        (self.0)(broker)
    }
}

impl<T: 'static> Reply<T> {
    pub(super) fn later(
        poll: impl FnMut(&mut Broker) -> Result<Option<T>> + Send + 'static,
    ) -> Self {
        Self::Later(Pending(Box::new(poll)))
    }

    /// Responds at once if it can.
    pub(super) fn when_ready(
        broker: &mut Broker,
        mut poll: impl FnMut(&mut Broker) -> Option<T> + Send + 'static,
    ) -> Self {
        poll(broker).map_or_else(
            || Self::later(move |broker| Ok(poll(broker))),
            Self::Respond,
        )
    }

    pub(in crate::broker) fn map<U: 'static>(
        self,
        convert: impl Fn(T) -> Result<U> + Send + 'static,
    ) -> Result<Reply<U>> {
        Ok(match self {
            Self::Respond(response) => Reply::Respond(convert(response)?),
            Self::Later(mut pending) => {
                Reply::later(move |broker| (pending.0)(broker)?.map(&convert).transpose())
            }
            Self::Silence => Reply::Silence,
            Self::Close => Reply::Close,
        })
    }
}
