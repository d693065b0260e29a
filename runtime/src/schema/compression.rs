//! Values that are stored as a standard zstd or gzip frame.
//!
//! Neither frame begins as UTF-8 can, so plain and compressed values can be mixed.

use std::borrow::Cow;

use super::invalid::Invalid;
use super::spec::Spec;

impl Spec {
    /// What is stored for an encoded value.
    #[inline]
    pub fn compress<'a>(&self, plain: &'a [u8]) -> Cow<'a, [u8]> {
        let compression = self.compression.filter(|compression| plain.len() > compression.over);
        let frame = compression.and_then(|compression| frames::write(compression.with, plain));
        frame.filter(|frame| frame.len() < plain.len()).map_or(plain.into(), Cow::Owned)
    }

    /// The encoded value in what is stored. It stops as soon as that exceeds `max_size`.
    #[inline]
    pub fn decompress<'a>(&self, stored: &'a [u8]) -> Result<Cow<'a, [u8]>, Invalid> {
        let plain = self.compression.and_then(|_| frames::read(stored, self.max_size));
        Ok(plain.transpose()?.map_or(stored.into(), Cow::Owned))
    }
}

#[cfg(feature = "compression")]
mod frames {
    use std::io::{self, Read};

    use flate2::bufread::{GzEncoder, MultiGzDecoder};

    use super::Invalid;
    use crate::schema::codec::check_size;
    use crate::schema::spec::Compressor;

    pub fn write(compressor: Compressor, plain: &[u8]) -> Option<Vec<u8>> {
        let frame = match compressor {
            Compressor::Zstd => zstd::bulk::compress(plain, zstd::DEFAULT_COMPRESSION_LEVEL),
            Compressor::Gzip => read_up_to(GzEncoder::new(plain, Default::default()), plain.len()),
        };
        frame.ok()
    }

    /// Returns `None` for what is no frame.
    pub fn read(stored: &[u8], max_size: usize) -> Option<Result<Vec<u8>, Invalid>> {
        let plain = match stored {
            [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                zstd::Decoder::with_buffer(stored).and_then(|frame| read_up_to(frame, max_size))
            }
            [0x1f, 0x8b, ..] => read_up_to(MultiGzDecoder::new(stored), max_size),
            _ => return None,
        };
        let plain = plain.map_err(|_| Invalid::new("a whole zstd or gzip frame"));
        Some(plain.and_then(|plain| check_size(plain.len(), max_size).map(|()| plain)))
    }

    /// Reads one byte more than `limit`, if there is one.
    fn read_up_to(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        source.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Without the feature, generated code that has `compression` does not compile.
#[cfg(not(feature = "compression"))]
mod frames {
    use super::Invalid;
    use crate::schema::spec::Compressor;

    pub fn write(_: Compressor, _: &[u8]) -> Option<Vec<u8>> {
        None
    }

    pub fn read(_: &[u8], _: usize) -> Option<Result<Vec<u8>, Invalid>> {
        None
    }
}
