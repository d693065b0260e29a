//! `list<T>` and `map<T>`.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::returned::{Returned, Shape, read_text};
use super::serde_form::With;
use super::text::len_setters;
use super::{Codec, Decode, Form, Len, Reader, Source, Writer, allocation};
use crate::Invalid;

/// A list that outgrows a `Vec`'s first allocation goes straight to the third.
const SHORT: usize = 4;
const MEDIUM: usize = 16;

/// The codec of `list<T>`.
#[derive(Debug, Clone, Copy)]
pub struct List<C> {
    item: C,
    len: Len,
}

/// A list of any length.
pub const fn list<C>(item: C) -> List<C> {
    List { item, len: Len::ANY }
}

impl<C> List<C> {
    len_setters!();

    #[inline]
    fn check_len(&self, len: usize) -> Result<(), Invalid> {
        self.len.check(len, "a list", "item")
    }

    /// The codec of each item, if a list may have `len` of them.
    pub fn item_codec(&self, len: usize) -> Result<&C, Invalid> {
        self.check_len(len).map(|()| &self.item)
    }
}

impl<C: Decode> Decode for List<C> {
    type Value = Vec<C::Value>;

    fn form(&self) -> Form {
        Form::Collection
    }

    #[inline]
    fn read_json(&self, json: &mut Reader<'_>) -> Result<Self::Value, Invalid> {
        let mut items = Vec::new();
        json.array(|json| {
            if items.len() == self.len.max {
                self.check_len(items.len() + 1)?;
            }
            let item = self.item.read_json(json).map_err(|error| error.at_index(items.len()))?;
            if items.len() == SHORT {
                // Allocators have a fast path for small blocks, which `realloc` does not take.
                let mut first = std::mem::replace(&mut items, Vec::with_capacity(MEDIUM));
                items.append(&mut first);
            }
            items.push(item);
            Ok(())
        })?;
        self.check_len(items.len())?;
        Ok(items)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        let Shape::Array(items) = returned.shape() else {
            return read_text(self, returned, "an array or JSON");
        };
        self.check_len(items.len())?;
        let read =
            |(index, item)| self.item.read_returned(item).map_err(|error| error.at_index(index));
        items.iter().enumerate().map(read).collect()
    }
}

impl<C: Codec> Codec for List<C> {
    type Input = [C::Value];

    fn heap_size(&self, items: &[C::Value]) -> usize {
        let capacity = match items.len() {
            0 => 0,
            1..=SHORT => SHORT,
            len => len.next_power_of_two().max(MEDIUM),
        };
        allocation(capacity * size_of::<C::Value>())
            + items.iter().map(|item| self.item.heap_size(item.borrow())).sum::<usize>()
    }

    #[inline]
    fn write_json(&self, items: &[C::Value], out: &mut Writer) -> Result<(), Invalid> {
        self.check_len(items.len())?;
        out.nest(*b"[]", |out| {
            for (index, item) in items.iter().enumerate() {
                out.raw(b",");
                self.item.write_json(item.borrow(), out).map_err(|error| error.at_index(index))?;
            }
            Ok(())
        })
    }

    fn serialize<S: serde::Serializer>(
        &self,
        items: &[C::Value],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(items.iter().map(|item| With(&self.item, item.borrow())))
    }
}

/// The codec of `map<T>`.
#[derive(Debug, Clone, Copy)]
pub struct Map<C> {
    pub(super) item: C,
    len: Len,
}

/// A map of any size, from text to `item`.
pub const fn map<C>(item: C) -> Map<C> {
    Map { item, len: Len::ANY }
}

impl<C> Map<C> {
    len_setters!();

    #[inline]
    pub(super) fn check_len(&self, len: usize) -> Result<(), Invalid> {
        self.len.check(len, "a map", "item")
    }

    /// Building the tree at once is faster than inserting, above all from sorted names.
    pub(super) fn build<V>(&self, items: Vec<(String, V)>) -> Result<BTreeMap<String, V>, Invalid> {
        let (count, map) = (items.len(), BTreeMap::from_iter(items));
        if map.len() < count {
            return Err(Invalid::repeated().in_map());
        }
        self.check_len(count).map(|()| map)
    }
}

impl<C: Decode> Decode for Map<C> {
    type Value = BTreeMap<String, C::Value>;

    fn form(&self) -> Form {
        Form::Collection
    }

    fn read_json(&self, json: &mut Reader<'_>) -> Result<Self::Value, Invalid> {
        let mut items = Vec::with_capacity(MEDIUM);
        let object = json.object()?;
        while let Some(name) = object.next_name()? {
            items.push((name.into_owned(), object.value(&self.item).map_err(Invalid::in_map)?));
            if items.len() > self.len.max {
                break;
            }
            object.advance()?;
        }
        self.build(items)
    }

    fn read_returned(&self, returned: &impl Returned) -> Result<Self::Value, Invalid> {
        let Shape::Array(items) = returned.shape() else {
            return read_text(self, returned, "an array or JSON");
        };
        let (pairs, []) = items.as_chunks() else {
            return Err(Invalid::new("an array of names and values in turn"));
        };
        let read = |[name, value]: &[_; 2]| {
            Ok((super::STRING.read_returned(name)?, self.item.read_returned(value)?))
        };
        self.build(pairs.iter().map(read).collect::<Result<_, _>>().map_err(Invalid::in_map)?)
    }
}

impl<C: Codec> Codec for Map<C> {
    type Input = Self::Value;

    fn heap_size(&self, map: &Self::Value) -> usize {
        // A node has room for eleven items, and a decoded map's are nearly full.
        let nodes = map.len().div_ceil(9) * allocation(11 * size_of::<(String, C::Value)>() + 16);
        nodes
            + map
                .iter()
                .map(|(name, value)| allocation(name.len()) + self.item.heap_size(value.borrow()))
                .sum::<usize>()
    }

    fn write_json(&self, map: &Self::Value, out: &mut Writer) -> Result<(), Invalid> {
        self.check_len(map.len())?;
        out.nest(*b"{}", |out| {
            for (name, value) in map {
                out.member_name(name);
                self.item.write_json(value.borrow(), out).map_err(Invalid::in_map)?;
            }
            Ok(())
        })
    }

    fn serialize<S: serde::Serializer>(&self, map: &Self::Value, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(map.iter().map(|(name, value)| (name, With(&self.item, value.borrow()))))
    }
}
