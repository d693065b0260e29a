//! An application's own types, for `extern`.

use std::error::Error;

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
