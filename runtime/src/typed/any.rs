//! What a generated `AnyKey` or `AnyChannel` does, from one table and one `match`.
//!
//! The compiler's time for a `match` grows faster than the number of its arms, and each derived
//! trait would add one.

use std::fmt;

use crate::schema::keyspace::Any;
use crate::schema::pattern::FromText;
use crate::typed::as_text;
use crate::{Invalid, Spec};

/// An enum with a variant for each entry of its keyspace, in the same order.
pub trait Variants: Any {
    /// The name of each variant.
    const NAMES: &'static [&'static str];
    /// What makes each.
    const CONSTRUCTORS: &'static [&'static dyn Constructor<Self>];

    /// The index of the variant, and the text that it holds.
    fn view(&self) -> (usize, &str);
}

/// A variant of `A`, without the type of its entry.
pub trait Constructor<A> {
    /// Wraps text that has been checked.
    fn construct(&self, text: &str) -> A;
}

impl<E: FromText, A> Constructor<A> for fn(E) -> A {
    fn construct(&self, text: &str) -> A {
        self(E::from_text(text.into()))
    }
}

/// Finds the entry that owns `text`.
pub fn parse<A: Variants>(text: &str) -> Result<A, Invalid> {
    Ok(A::CONSTRUCTORS[A::keyspace().classify(text)?].construct(text))
}

/// The declaration of the variant's entry.
pub fn spec<A: Variants>(any: &A) -> &'static Spec {
    A::keyspace().spec(any.view().0)
}

/// `Clone`
pub fn clone<A: Variants>(any: &A) -> A {
    let (index, text) = any.view();
    A::CONSTRUCTORS[index].construct(text)
}

/// `Debug`, as it would be derived
pub fn debug<A: Variants>(any: &A, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (index, text) = any.view();
    let (name, text) = (A::NAMES[index], A::keyspace().redact(spec(any), text));
    f.debug_tuple(name).field(&fmt::from_fn(|f| as_text::debug(name, &text, f))).finish()
}
