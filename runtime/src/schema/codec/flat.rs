//! The flat form, in which each field of a value is one field of a hash or a stream entry.

use std::borrow::Borrow;

use serde::Serializer;

use super::field::write_through;
use super::record::Record;
use super::record_reader::RecordReader;
use super::source::{Name, Sink, Source};
use super::{Codec, Decode, Map, Newtype, Of, Reader, Wrap, Writer, one_of, utf8};
use crate::Invalid;

/// A field's name and value, as Redis holds them.
pub type Pair<'a> = (&'a [u8], &'a [u8]);

/// Reads a record, a union or a map from its flat form.
pub trait FlatDecode: Decode {
    /// Reads the fields of a hash or of a stream entry.
    fn read_flat<'a>(
        &self,
        pairs: impl Iterator<Item = Pair<'a>> + Clone,
    ) -> Result<Self::Value, Invalid>;
}

/// Also writes the flat form.
pub trait Flat: FlatDecode + Codec {
    /// The field names that the type declares. A map has none.
    fn names(&self) -> &'static [&'static str];

    /// Appends the fields of `value`.
    fn write_flat(&self, value: &Self::Input, out: &mut Fields) -> Result<(), Invalid>;

    /// Returns the fields of `value`.
    fn encode_flat(&self, value: &Self::Input) -> Result<Fields, Invalid> {
        let mut out = Fields::with_capacity(self.names().len());
        self.write_flat(value, &mut out)?;
        Ok(out)
    }
}

/// The encoded fields of one value.
#[derive(Debug)]
pub struct Fields {
    buffer: Writer,
    /// Where each name and each value ends in the buffer.
    ends: Vec<(usize, usize)>,
}

impl Fields {
    #[inline]
    pub(super) fn with_capacity(fields: usize) -> Self {
        Self { buffer: Writer::new(), ends: Vec::with_capacity(fields) }
    }

    /// The names and values, in declared order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Pair<'_>> + Clone {
        let bytes = self.buffer.as_bytes();
        self.ends.iter().enumerate().map(move |(index, &(name, value))| {
            let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].1);
            (&bytes[start..name], &bytes[name..value])
        })
    }

    /// The bytes of all names and values together.
    pub fn size(&self) -> usize {
        self.buffer.as_bytes().len()
    }

    #[inline]
    fn push<C: Codec>(&mut self, name: &str, codec: &C, value: &C::Input) -> Result<(), Invalid> {
        self.buffer.raw(name.as_bytes());
        let name_end = self.size();
        codec.write_plain(value, &mut self.buffer)?;
        self.ends.push((name_end, self.size()));
        Ok(())
    }
}

impl Sink for Fields {
    type Error = Invalid;

    #[inline]
    fn field<C: Codec>(
        &mut self,
        name: Name<'_>,
        codec: &C,
        value: &C::Input,
    ) -> Result<(), Invalid> {
        if codec.omits(value, true) {
            return Ok(());
        }
        self.push(name.as_str(), codec, value).map_err(|error| error.in_field(name.as_str()))
    }
}

/// The fields of a hash or of a stream entry.
#[derive(Debug)]
pub struct FlatSource<'a, I> {
    rest: I,
    next: Option<Pair<'a>>,
    value: &'a [u8],
}

impl<'a, I: Iterator<Item = Pair<'a>>> FlatSource<'a, I> {
    /// Starts before the first of `pairs`.
    #[inline]
    pub fn new(mut pairs: I) -> Self {
        Self { next: pairs.next(), rest: pairs, value: &[] }
    }

    #[inline]
    fn advance(&mut self) -> Option<&'a [u8]> {
        let (name, value) = self.next?;
        self.value = value;
        self.next = self.rest.next();
        Some(name)
    }
}

impl<'a, I: Iterator<Item = Pair<'a>> + Clone> Source for FlatSource<'a, I> {
    #[inline(always)]
    fn take_if_next(&mut self, name: Name<'_>) -> bool {
        self.next.is_some_and(|(next, _)| next == name.as_str().as_bytes())
            && self.advance().is_some()
    }

    #[inline(always)]
    fn take_if_end(&mut self) -> bool {
        self.next.is_none()
    }

    fn next_field<T>(&mut self, find: impl FnOnce(&[u8]) -> T) -> Result<Option<T>, Invalid> {
        Ok(self.advance().map(find))
    }

    #[inline(always)]
    fn value<C: Decode>(&mut self, codec: &C) -> Result<C::Value, Invalid> {
        codec.read_plain(self.value)
    }

    fn skip_value(&mut self) -> Result<(), Invalid> {
        Ok(())
    }

    #[inline]
    fn find_tag<S: AsRef<str>>(
        &mut self,
        tag: Name<'_>,
        variants: &[S],
    ) -> Result<(usize, bool), Invalid> {
        let consumed = self.take_if_next(tag);
        let mut ahead = self.next.into_iter().chain(self.rest.clone());
        let value = if consumed {
            Some(self.value)
        } else {
            ahead.find(|(name, _)| *name == tag.as_str().as_bytes()).map(|pair| pair.1)
        };
        let variant = value.ok_or_else(Invalid::missing).and_then(|v| one_of(Some(v), variants));
        Ok((variant.map_err(|error| error.in_field(tag.as_str()))?, consumed))
    }
}

impl<T: Record> FlatDecode for Of<T> {
    #[inline]
    fn read_flat<'a>(&self, pairs: impl Iterator<Item = Pair<'a>> + Clone) -> Result<T, Invalid> {
        T::read(&mut FlatSource::new(pairs))
    }
}

impl<T: Record> Flat for Of<T> {
    fn names(&self) -> &'static [&'static str] {
        T::NAMES
    }

    #[inline]
    fn write_flat(&self, value: &T, out: &mut Fields) -> Result<(), Invalid> {
        value.write(out)
    }
}

impl<C: Decode> FlatDecode for Map<C> {
    fn read_flat<'a>(
        &self,
        pairs: impl Iterator<Item = Pair<'a>> + Clone,
    ) -> Result<Self::Value, Invalid> {
        let item = |(name, value)| Ok((utf8(name)?.to_owned(), self.item.read_plain(value)?));
        self.build(pairs.map(item).collect::<Result<_, _>>().map_err(Invalid::in_map)?)
    }
}

impl<C: Codec> Flat for Map<C> {
    fn names(&self) -> &'static [&'static str] {
        &[]
    }

    fn write_flat(&self, map: &Self::Input, out: &mut Fields) -> Result<(), Invalid> {
        self.check_len(map.len())?;
        map.iter().try_for_each(|(name, value)| {
            out.push(name, &self.item, value.borrow()).map_err(Invalid::in_map)
        })
    }
}

impl<T: Newtype, C: FlatDecode<Value = T::Inner>> FlatDecode for Wrap<T, C> {
    fn read_flat<'a>(&self, pairs: impl Iterator<Item = Pair<'a>> + Clone) -> Result<T, Invalid> {
        self.inner.read_flat(pairs).map(T::from_checked)
    }
}

impl<T: Newtype, C: Flat<Value = T::Inner>> Flat for Wrap<T, C>
where
    T::Inner: Borrow<C::Input>,
{
    fn names(&self) -> &'static [&'static str] {
        self.inner.names()
    }

    fn write_flat(&self, value: &T, out: &mut Fields) -> Result<(), Invalid> {
        self.inner.write_flat(value.inner().borrow(), out)
    }
}

/// The flat form of a type that has no fields: it is the one field `value`.
#[derive(Debug, Clone, Copy)]
pub struct Single<C>(C);

/// A stream entry that is not a record, a union or a map.
pub const fn single<C>(inner: C) -> Single<C> {
    Single(inner)
}

const SINGLE: &str = "value";

impl<C: Decode> Decode for Single<C> {
    type Value = C::Value;

    fn read_json(&self, json: &mut Reader<'_>) -> Result<C::Value, Invalid> {
        self.0.read_json(json)
    }
}

impl<C: Codec> Codec for Single<C> {
    type Input = C::Input;

    write_through!(|this, value| this.0, value);
}

impl<C: Decode> FlatDecode for Single<C> {
    fn read_flat<'a>(
        &self,
        pairs: impl Iterator<Item = Pair<'a>> + Clone,
    ) -> Result<C::Value, Invalid> {
        let (mut source, mut reader, mut slot) =
            (FlatSource::new(pairs), RecordReader::record(false), None);
        while reader.search(&mut source, &[SINGLE], 0)?.is_some() {
            RecordReader::fill(&mut source, SINGLE, &self.0, &mut slot)?;
        }
        RecordReader::or_absent(SINGLE, &self.0, slot)
    }
}

impl<C: Codec> Flat for Single<C> {
    fn names(&self) -> &'static [&'static str] {
        &[SINGLE]
    }

    fn write_flat(&self, value: &C::Input, out: &mut Fields) -> Result<(), Invalid> {
        out.field(Name::new(SINGLE), &self.0, value)
    }
}
