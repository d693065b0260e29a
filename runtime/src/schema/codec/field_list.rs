//! The fields of a generated record or variant, as a constant tuple of names and codecs.
//!
//! The code that reads and writes them is here once, so a record costs the compiler little more
//! than that constant. An optimised build inlines it all.

use super::record_reader::{Pass, RecordReader};
use super::{Codec, Name, Sink, Source};
use crate::Invalid;

/// One field of a record.
#[derive(Debug)]
pub struct DeclaredField<C> {
    name: Name<'static>,
    codec: C,
}

/// The field that compact JSON introduces with `literal`, which is `,"name":`.
pub const fn field<C>(literal: &'static str, codec: C) -> DeclaredField<C> {
    DeclaredField { name: Name::from_literal(literal), codec }
}

/// A field, or a tuple of up to twelve lists.
pub trait FieldList: 'static {
    /// How many fields it has.
    const LEN: usize;
    /// Where the values wait until all fields are read.
    const EMPTY: Self::Slots;

    /// Each value, if it has been read.
    type Slots;
    /// Each value.
    type Values;
    /// A reference to each value.
    type Refs<'a>;

    /// Reads the fields that `pass` reaches. The first has the index `first` in its record.
    fn fill(
        &self,
        source: &mut impl Source,
        pass: &mut Pass,
        first: usize,
        slots: &mut Self::Slots,
    ) -> Result<(), Invalid>;

    /// Returns the values, with a default or an error for each that is absent.
    fn finish(&self, slots: Self::Slots) -> Result<Self::Values, Invalid>;

    /// Writes the values in order.
    fn write<S: Sink>(&self, values: Self::Refs<'_>, sink: &mut S) -> Result<(), S::Error>;
}

// A debug build shares these among all fields of one type.
impl<C: Codec + 'static> FieldList for DeclaredField<C> {
    const LEN: usize = 1;
    const EMPTY: Self::Slots = None;

    type Slots = Option<C::Value>;
    type Values = C::Value;
    type Refs<'a> = &'a C::Value;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fill(
        &self,
        source: &mut impl Source,
        pass: &mut Pass,
        index: usize,
        slot: &mut Self::Slots,
    ) -> Result<(), Invalid> {
        if pass.reaches(source, index, self.name) {
            RecordReader::fill(source, self.name.as_str(), &self.codec, slot)?;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&self, slot: Self::Slots) -> Result<C::Value, Invalid> {
        RecordReader::or_absent(self.name.as_str(), &self.codec, slot)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn write<S: Sink>(&self, value: &C::Value, sink: &mut S) -> Result<(), S::Error> {
        sink.field(self.name, &self.codec, std::borrow::Borrow::borrow(value))
    }
}

/// All the fields of a record.
pub trait AllFields: FieldList {
    /// Reads the fields, which have these `names`, to their end.
    fn read(
        &self,
        source: &mut impl Source,
        reader: RecordReader<'_>,
        names: &[&str],
    ) -> Result<Self::Values, Invalid>;
}

macro_rules! tuples {
    ($($list:ident $slot:ident $at:tt)*) => {
        #[allow(unused_variables, unused_mut, unused_assignments, clippy::unused_unit)]
        impl<$($list: FieldList),*> FieldList for ($($list,)*) {
            const LEN: usize = 0 $(+ $list::LEN)*;
            const EMPTY: Self::Slots = ($($list::EMPTY,)*);

            type Slots = ($($list::Slots,)*);
            type Values = ($($list::Values,)*);
            type Refs<'a> = ($($list::Refs<'a>,)*);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn fill(
                &self,
                source: &mut impl Source,
                pass: &mut Pass,
                mut first: usize,
                slots: &mut Self::Slots,
            ) -> Result<(), Invalid> {
                $(
                    self.$at.fill(source, pass, first, &mut slots.$at)?;
                    first += $list::LEN;
                )*
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn finish(&self, slots: Self::Slots) -> Result<Self::Values, Invalid> {
                Ok(($(self.$at.finish(slots.$at)?,)*))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn write<S: Sink>(&self, values: Self::Refs<'_>, sink: &mut S) -> Result<(), S::Error> {
                $(self.$at.write(values.$at, sink)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables, unused_mut, unused_assignments)]
        impl<$($list: FieldList),*> AllFields for ($($list,)*) {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn read(
                &self,
                source: &mut impl Source,
                mut reader: RecordReader<'_>,
                names: &[&str],
            ) -> Result<Self::Values, Invalid> {
                // Separate variables can stay in registers, which one tuple of them cannot.
                $(let mut $slot = $list::EMPTY;)*
                let mut pass = Pass::Seeking;
                loop {
                    let mut first = 0;
                    $(
                        self.$at.fill(source, &mut pass, first, &mut $slot)?;
                        first += $list::LEN;
                    )*
                    match reader.next_pass(source, names, pass)? {
                        Some(next) => pass = next,
                        None => return Ok(($(self.$at.finish($slot)?,)*)),
                    }
                }
            }
        }
    };
}

/// Implements the tuples of each length.
macro_rules! each_length {
    ([$($done:tt)*]) => { tuples!($($done)*); };
    ([$($done:tt)*] $list:ident $slot:ident $at:tt $($rest:tt)*) => {
        tuples!($($done)*);
        each_length!([$($done)* $list $slot $at] $($rest)*);
    };
}
each_length!([] A a 0 B b 1 C c 2 D d 3 E e 4 F f 5 G g 6 H h 7 I i 8 J j 9 K k 10 L l 11);
