//! Newtypes.

use std::borrow::Borrow;
use std::marker::PhantomData;

use serde::Serializer;

use super::field::write_through;
use super::{Codec, Decode, Form, Reader, Returned, Writer};
use crate::Invalid;

/// A generated newtype.
pub trait Newtype {
    /// The type that it wraps.
    type Inner;

    #[doc(hidden)]
    fn from_checked(inner: Self::Inner) -> Self;

    #[doc(hidden)]
    fn inner(&self) -> &Self::Inner;
}

/// The codec of a newtype.
#[derive(Debug)]
pub struct Wrap<T, C> {
    pub(super) inner: C,
    newtype: PhantomData<fn() -> T>,
}

/// The newtype `T`, checked by `inner`, which must be at least as strict as `T` itself.
#[doc(hidden)]
pub const fn wrap<T, C>(inner: C) -> Wrap<T, C> {
    Wrap { inner, newtype: PhantomData }
}

impl<T: Newtype, C: Decode<Value = T::Inner>> Decode for Wrap<T, C> {
    type Value = T;

    fn form(&self) -> Form {
        self.inner.form()
    }

    #[inline(always)]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<T, Invalid> {
        self.inner.read_json(json).map(T::from_checked)
    }

    #[inline]
    fn read_plain(&self, bytes: &[u8]) -> Result<T, Invalid> {
        self.inner.read_plain(bytes).map(T::from_checked)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        self.inner.read_returned(returned).map(T::from_checked)
    }
}

impl<T: Newtype, C: Codec<Value = T::Inner>> Codec for Wrap<T, C>
where
    T::Inner: Borrow<C::Input>,
{
    type Input = T;

    write_through!(|this, value| this.inner, value.inner().borrow());
}
