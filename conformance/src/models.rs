//! An application's own types, for `extern` and `rust_type`.

use std::error::Error;
use std::fmt;
use std::str::FromStr;

use keyplan_runtime::BytesCodec;

/// A serde type.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct User {
    /// A number.
    pub age: u8,
}

/// A type with its own encoding.
#[derive(Debug, Clone, PartialEq)]
pub struct Blob(pub u32);

/// Four bytes, most significant first.
#[derive(Debug)]
pub struct BigEndian;

impl BytesCodec<Blob> for BigEndian {
    fn encode(blob: &Blob) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        Ok(blob.0.to_be_bytes().into())
    }

    fn decode(bytes: &[u8]) -> Result<Blob, Box<dyn Error + Send + Sync>> {
        Ok(Blob(u32::from_be_bytes(bytes.try_into().map_err(|_| format!("bad: {bytes:?}"))?)))
    }
}

/// An id of its own, such as `p7`.
#[derive(Debug, Clone, PartialEq)]
pub struct ProjectId(pub u64);

impl fmt::Display for ProjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}", self.0)
    }
}

impl FromStr for ProjectId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix('p').and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or_else(|| format!("bad: {text}"))
    }
}

/// Keeps the digits that it is given, as a decimal type does.
pub type Amount = String;

/// Stands for an enum of the application.
pub type Tier = String;
