//! The text of a key, held inline unless it is long.

use arrayvec::ArrayString;

/// Room for two UUIDs and a little literal text.
const INLINE: usize = 88;

/// The text of a key. Most keys need no allocation.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct Text(Storage);

#[derive(Debug, Clone)]
enum Storage {
    Inline(ArrayString<INLINE>),
    Heap(String),
}

/// Wraps text that has been checked.
#[doc(hidden)]
pub trait FromText: Sized {
    fn from_text(text: Text) -> Self;
}

impl Text {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(Storage::Inline(ArrayString::new()))
    }

    #[inline(always)]
    pub(crate) fn as_str(&self) -> &str {
        match &self.0 {
            Storage::Inline(text) => text,
            Storage::Heap(text) => text,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, part: &str) {
        if !matches!(&mut self.0, Storage::Inline(text) if text.remaining_capacity() >= part.len())
        {
            return self.push_long(part);
        }
        if let Storage::Inline(text) = &mut self.0 {
            text.push_str(part);
        }
    }

    #[cold]
    fn push_long(&mut self, part: &str) {
        match &mut self.0 {
            Storage::Heap(text) => text.push_str(part),
            Storage::Inline(start) => {
                let mut text = String::with_capacity(start.len() + part.len() + INLINE);
                text.extend([start.as_str(), part]);
                self.0 = Storage::Heap(text);
            }
        }
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(key: &str) -> Self {
        Self(ArrayString::from(key).map_or_else(|_| Storage::Heap(key.into()), Storage::Inline))
    }
}
