//! Finds a text among the values of an enum, or the variants of a union.

use crate::Invalid;

/// The index of `text` among the `values` of an enum or of a union's tag.
#[inline(always)]
pub(crate) fn one_of<S: AsRef<str>>(text: Option<&[u8]>, values: &[S]) -> Result<usize, Invalid> {
    let index = values.iter().position(|value| Some(value.as_ref().as_bytes()) == text);
    index.ok_or_else(|| Invalid::new(describe_choice(values)))
}

#[cold]
pub(crate) fn describe_choice<S: AsRef<str>>(values: &[S]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<_> = values.iter().take(SHOWN).map(|v| format!("`{}`", v.as_ref())).collect();
    match values.len().saturating_sub(SHOWN) {
        0 => format!("one of {}", shown.join(", ")),
        more => format!("one of {} and {more} more", shown.join(", ")),
    }
}
