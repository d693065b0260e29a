//! The rules for required, repeated and unknown fields, in any form.

use super::{Decode, Name, Source, UnknownFields};
use crate::Invalid;

/// One pass over a record's declared fields, which reads each whose name is next when its turn
/// comes. Fields in declared order take one pass, and each step back takes another.
#[derive(Debug, Clone, Copy)]
pub enum Pass {
    /// No field has been read, and a name is next.
    Seeking,
    /// A search has taken the name of the field at this index, whose value is next.
    Found(usize),
    /// A field has been read, and a name or the end is next.
    Reading,
}

impl Pass {
    /// Whether the value of the field `name`, declared at `index`, is next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn reaches(
        &mut self,
        source: &mut impl Source,
        index: usize,
        name: Name<'_>,
    ) -> bool {
        let is_next = match *self {
            Self::Seeking | Self::Reading => source.take_if_next(name),
            Self::Found(found) => found == index,
        };
        if is_next {
            *self = Self::Reading;
        }
        is_next
    }
}

/// Reads the fields of one record, or of a union's variant.
#[derive(Debug)]
pub struct RecordReader<'a> {
    reject_unknown: bool,
    tag: Option<&'a str>,
    tag_seen: bool,
    kept: Option<&'a mut UnknownFields>,
}

impl<'a> RecordReader<'a> {
    /// Starts on a record.
    #[inline(always)]
    pub fn record(reject_unknown: bool) -> Self {
        Self { reject_unknown, tag: None, tag_seen: false, kept: None }
    }

    /// Starts on a union, and returns the index of the variant that `source` holds.
    #[inline(always)]
    pub fn union<S: AsRef<str>>(
        source: &mut impl Source,
        tag: Name<'a>,
        variants: &[S],
        reject_unknown: bool,
    ) -> Result<(Self, usize), Invalid> {
        let (variant, tag_seen) = source.find_tag(tag, variants)?;
        Ok((Self { reject_unknown, tag: Some(tag.as_str()), tag_seen, kept: None }, variant))
    }

    /// Puts the fields that are not declared into `kept`.
    #[inline(always)]
    pub fn keeping(self, kept: &'a mut UnknownFields) -> Self {
        Self { kept: Some(kept), ..self }
    }

    /// The pass after `last`, unless the fields have ended. If `last` read nothing, the next name
    /// is a tag, is not declared or is oddly spelled, and only a search will tell.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn next_pass(
        &mut self,
        source: &mut impl Source,
        names: &[&str],
        last: Pass,
    ) -> Result<Option<Pass>, Invalid> {
        match last {
            _ if source.take_if_end() => Ok(None),
            Pass::Seeking => Ok(self.search(source, names, 0)?.map(Pass::Found)),
            _ => Ok(Some(Pass::Seeking)),
        }
    }

    /// Moves to the value of the next field that is among `names`, and returns its index. It tries
    /// the index `expected` first.
    #[inline(never)]
    pub fn search<S: AsRef<str>>(
        &mut self,
        source: &mut impl Source,
        names: &[S],
        expected: usize,
    ) -> Result<Option<usize>, Invalid> {
        loop {
            let (tag, mut unknown) = (self.tag, None);
            let find = |name: &[u8]| {
                let is = |index: &usize| names[*index].as_ref().as_bytes() == name;
                let declared = (expected..names.len()).find(is).or_else(|| (0..expected).find(is));
                declared.ok_or_else(|| {
                    let tag = tag.filter(|tag| tag.as_bytes() == name);
                    unknown = (tag.is_none() && self.kept.is_some()).then(|| name.to_vec());
                    tag
                })
            };
            match source.next_field(find)? {
                None => return Ok(None),
                Some(Ok(index)) => return Ok(Some(index)),
                Some(Err(Some(tag))) if self.tag_seen => {
                    return Err(Invalid::repeated().in_field(tag));
                }
                Some(Err(Some(_))) => self.tag_seen = true,
                Some(Err(None)) if self.reject_unknown => {
                    return Err(Invalid::new("only the declared fields"));
                }
                Some(Err(None)) => {}
            }
            match (&mut self.kept, unknown) {
                (Some(kept), Some(name)) => kept.read(&name, source)?,
                _ => source.skip_value()?,
            }
            source.advance()?;
        }
    }

    /// Reads the current value into its `slot`, which must be empty.
    #[inline(always)]
    pub fn fill<C: Decode>(
        source: &mut impl Source,
        name: &str,
        codec: &C,
        slot: &mut Option<C::Value>,
    ) -> Result<(), Invalid> {
        if slot.is_some() {
            return Err(Invalid::repeated().in_field(name));
        }
        *slot = Some(source.value(codec).map_err(|error| error.in_field(name))?);
        source.advance()
    }

    /// The value in `slot` once all fields are read, or else what an absent field reads as.
    #[inline(always)]
    pub fn or_absent<C: Decode>(
        name: &str,
        codec: &C,
        slot: Option<C::Value>,
    ) -> Result<C::Value, Invalid> {
        match slot {
            Some(value) => Ok(value),
            None => codec.absent().map_err(|error| error.in_field(name)),
        }
    }
}
