//! Why a request failed, and whether asking again can help.

use std::fmt;

use kafka_protocol::ResponseError;

/// No message holds a secret.
#[derive(Clone, Debug)]
pub enum Error {
    /// The connection could not be made, or broke.
    Unreachable(String),
    /// The settings, the credentials or the other side are wrong.
    Fatal(String),
    /// The broker answered with an error code.
    Code(ResponseError),
    /// The broker has no version of this request that eos speaks.
    Unsupported(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            // Only a producer can cure this by trying again. In a Fetch it means a damaged segment.
            Self::Code(ResponseError::CorruptMessage) => false,
            // A broker that is starting or stopping answers UNKNOWN_SERVER_ERROR now and then.
            Self::Code(code) => code.is_retriable() || *code == ResponseError::UnknownServerError,
            Self::Fatal(_) | Self::Unsupported(_) => false,
        }
    }

    /// Whether an ACL is missing.
    pub fn is_forbidden(&self) -> bool {
        matches!(
            self,
            Self::Code(
                ResponseError::TopicAuthorizationFailed
                    | ResponseError::GroupAuthorizationFailed
                    | ResponseError::ClusterAuthorizationFailed
                    | ResponseError::TransactionalIdAuthorizationFailed
            )
        )
    }

    /// Puts what was being done before the cause.
    pub(super) fn during(self, doing: impl fmt::Display) -> Self {
        match self {
            Self::Unreachable(cause) => Self::Unreachable(format!("{doing}: {cause}")),
            Self::Fatal(cause) => Self::Fatal(format!("{doing}: {cause}")),
            other => other,
        }
    }
}

/// Turns a response's error code into a result.
pub(super) fn check(code: i16) -> Result<()> {
    ResponseError::try_from_code(code).map_or(Ok(()), |code| Err(Error::Code(code)))
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(message) | Self::Fatal(message) => out.write_str(message),
            Self::Code(code) => write!(out, "the broker answered {code} (error {})", code.code()),
            Self::Unsupported(request) => write!(out, "the broker does not serve {request}"),
        }
    }
}

impl std::error::Error for Error {}
