//! Estimates the memory of decoded values, which can be many times their encoded size.

use std::convert::Infallible;

use super::{Codec, Name, Sink};

/// What the allocator takes for `bytes`, its own header included.
pub(crate) fn allocation(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}

/// The heap memory of the fields that `write` writes.
pub(super) fn measure(write: impl FnOnce(&mut Measure) -> Result<(), Infallible>) -> usize {
    let mut sum = Measure(0);
    let Ok(()) = write(&mut sum);
    sum.0
}

pub(super) struct Measure(usize);

impl Sink for Measure {
    type Error = Infallible;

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
