//! Turns each failure into a response.

use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use keyplan_runtime::{Error, ErrorKind, Invalid, LoadError};

use crate::source::SourceError;

pub enum ApiError {
    /// With the time after which the request is allowed.
    TooManyRequests(Duration),
    Status(StatusCode),
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        match self {
            Self::TooManyRequests(wait) => {
                let seconds = wait.as_millis().div_ceil(1000).to_string();
                (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds)]).into_response()
            }
            Self::Status(status) => status.into_response(),
        }
    }
}

impl From<Invalid> for ApiError {
    fn from(_: Invalid) -> Self {
        Self::Status(StatusCode::BAD_REQUEST)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        // Its text holds no key and no value, so it is safe to log.
        eprintln!("{error}");
        Self::Status(match error.kind() {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            _ if error.is_unreachable() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        })
    }
}

impl From<LoadError<SourceError>> for ApiError {
    fn from(error: LoadError<SourceError>) -> Self {
        match error {
            LoadError::Load(_) => Self::Status(StatusCode::SERVICE_UNAVAILABLE),
            // An outage of Redis never gets here. A missing permission would.
            LoadError::Cache(error) => error.into(),
        }
    }
}
