//! Hashes that hold a record or a union.

use std::fmt;
use std::marker::PhantomData;

use super::arguments::fields;
use super::op::{self, Op, either};
use super::values;
use crate::catalogue::table::{GET_FIELD, GET_FIELD_SLIDING, RECORD_GET, RECORD_SET, SET_FIELD};
use crate::engine::contents;
use crate::schema::codec::{Codec, check_size};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::reply;
use crate::{Error, Invalid, Key, Spread, kind};

/// One field of the hash `E`. Each is a constant of the entry's type, such as `Profile::NAME`.
///
/// A read returns a `V`, and a write takes an `I`.
pub struct Field<E, V: 'static, I: ?Sized + 'static = V> {
    name: &'static str,
    codec: &'static dyn FieldCodec<V, I>,
    entry: PhantomData<fn() -> E>,
}

impl<E, V, I: ?Sized> Field<E, V, I> {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        codec: &'static (impl Codec<Value = V, Input = I> + Sync),
    ) -> Self {
        Self { name, codec, entry: PhantomData }
    }
}

/// A [`Codec`] without its type. `None` is a field that is not there.
trait FieldCodec<V, I: ?Sized>: Sync {
    fn read(&self, bytes: Option<&[u8]>) -> Result<V, Invalid>;

    fn write(&self, value: &I) -> Result<Option<Vec<u8>>, Invalid>;
}

impl<C: Codec + Sync> FieldCodec<C::Value, C::Input> for C {
    fn read(&self, bytes: Option<&[u8]>) -> Result<C::Value, Invalid> {
        bytes.map_or_else(|| self.absent(), |bytes| self.read_plain(bytes))
    }

    fn write(&self, value: &C::Input) -> Result<Option<Vec<u8>>, Invalid> {
        (!self.omits(value, true)).then(|| self.encode_plain(value)).transpose()
    }
}

impl<E, V, I: ?Sized> fmt::Debug for Field<E, V, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Field").field(&self.name).finish()
    }
}

impl<E: Spread, R, T: TtlState> Key<E, kind::Record<R>, T> {
    /// Reads the record. An invalid one is a logged miss for a cache, and an error for a `kv`.
    pub fn get(&self) -> Op<Option<E::Value>> {
        self.op(RECORD_GET, &[], |reply| {
            let fields = reply::list(reply)?;
            let record = (!fields.is_empty()).then(|| values::decode_flat::<E>(&fields));
            record.transpose().map_err(Error::stored)
        })
    }

    /// Validates and stores the record. Fields that are `None`, or that belong to another variant,
    /// are removed. Fields that the registry does not declare stay.
    pub fn set(&self, value: &E::Input) -> Op<()>
    where
        T: HasTtl,
    {
        self.op(RECORD_SET, &[&fields::<E>(value)], reply::nothing)
    }

    /// Reads one field. `None` means that the record is missing.
    pub fn get_field<V: 'static, I: ?Sized + 'static>(
        &self,
        field: Field<E, V, I>,
    ) -> Op<Option<V>> {
        let Field { name, codec, .. } = field;
        let row = either(E::SPEC, &[GET_FIELD, GET_FIELD_SLIDING]);
        Op::with(op::plan(row, &self.untyped(), &[&name]), move |reply| {
            let Some(value) = reply::list(reply)?.pop() else { return Ok(None) };
            let value = check_size(contents::size(&value), E::SPEC.max_size)
                .and_then(|()| codec.read(reply::bytes(&value).ok()));
            value.map(Some).map_err(|invalid| Error::stored(invalid.in_field(name)))
        })
    }

    /// Validates and stores one field of an existing record, and returns whether there was one.
    pub fn set_field<V, I: ?Sized>(&self, field: Field<E, V, I>, value: &I) -> Op<bool> {
        let encoded = field.codec.write(value).map_err(|invalid| invalid.in_field(field.name));
        self.op(SET_FIELD, &[&field.name, &encoded], reply::flag)
    }
}
