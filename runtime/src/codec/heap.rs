//! Estimates the memory of decoded values, which can be many times their encoded size.

use super::{Codec, Name, Sink};

/// What the allocator takes for `bytes`, its own header included.
pub(crate) fn allocation(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}

/// Adds up the heap memory of a record's fields.
pub(super) struct Measure(pub usize);

impl Sink for Measure {
    type Error = std::convert::Infallible;

    fn field<C: Codec>(
        &mut self,
        _: Name<'_>,
        codec: &C,
        value: &C::Input,
    ) -> Result<(), Self::Error> {
        self.0 += codec.heap_size(value);
        Ok(())
    }
}
