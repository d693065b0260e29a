//! Searches for a class of bytes, 16 at a time.

use wide::u8x16;

/// A set of bytes that can be recognised in a whole block at once.
pub(crate) trait Class {
    /// All ones in each lane that holds a member.
    fn members(block: u8x16) -> u8x16;
}

/// The bytes that a JSON string cannot hold as they are.
pub(crate) struct Escaped;
/// The bytes that a `segment` cannot hold.
pub(crate) struct NotSegment;
/// `{` and `}`.
pub(crate) struct Braces;

#[inline(always)]
fn is(block: u8x16, byte: u8) -> u8x16 {
    block.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn at_most(block: u8x16, byte: u8) -> u8x16 {
    block.min(u8x16::splat(byte)).simd_eq(block)
}

impl Class for Escaped {
    #[inline(always)]
    fn members(block: u8x16) -> u8x16 {
        is(block, b'"') | is(block, b'\\') | at_most(block, 0x1f)
    }
}

impl Class for Braces {
    #[inline(always)]
    fn members(block: u8x16) -> u8x16 {
        is(block, b'{') | is(block, b'}')
    }
}

impl Class for NotSegment {
    #[inline(always)]
    fn members(block: u8x16) -> u8x16 {
        Braces::members(block) | is(block, b':') | is(block, 0x7f) | at_most(block, b' ')
    }
}

#[inline(always)]
fn mask<C: Class>(block: [u8; 16]) -> u32 {
    C::members(u8x16::from_array(block)).to_bitmask()
}

/// Whether `bytes` holds a member of the class.
#[inline(always)]
pub(crate) fn contains<C: Class>(bytes: &[u8]) -> bool {
    any_block(bytes, |block| mask::<C>(block) != 0)
}

/// Whether `bytes` holds `byte`.
#[inline(always)]
pub(crate) fn has(bytes: &[u8], byte: u8) -> bool {
    any_block(bytes, |block| is(u8x16::from_array(block), byte).to_bitmask() != 0)
}

/// Tests blocks that hold each byte of `bytes` at least once, and no other.
#[inline(always)]
fn any_block(bytes: &[u8], test: impl Fn([u8; 16]) -> bool) -> bool {
    if let Some(last) = bytes.last_chunk::<16>() {
        let blocks = bytes.as_chunks::<16>().0;
        return test(*last) || blocks.iter().any(|block| test(*block));
    }
    // Short input fills one block by overlapping its two ends.
    let (low, high) = if let (Some(a), Some(b)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from_le_bytes(*a), u64::from_le_bytes(*b))
    } else if let (Some(a), Some(b)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let both = u64::from(u32::from_le_bytes(*a)) | u64::from(u32::from_le_bytes(*b)) << 32;
        (both, both)
    } else if let (Some(&a), Some(&c)) = (bytes.first(), bytes.last()) {
        let all = u64::from_le_bytes([a, bytes[bytes.len() / 2], c, c, c, c, c, c]);
        (all, all)
    } else {
        return false;
    };
    test((u128::from(low) | u128::from(high) << 64).to_le_bytes())
}

/// The index of the first member of the class at or after `from`, or else the length.
/// `from` must not be past the end.
#[inline(always)]
pub(crate) fn find<C: Class>(bytes: &[u8], from: usize) -> usize {
    let mut at = from;
    while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        match mask::<C>(*block) {
            0 => at += 16,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    find_in_tail::<C>(bytes, at)
}

#[inline(never)]
fn find_in_tail<C: Class>(bytes: &[u8], at: usize) -> usize {
    let found = match bytes.last_chunk() {
        // The last block overlaps what was searched, so those lanes are shifted out.
        Some(last) => mask::<C>(*last) >> (16 - (bytes.len() - at)),
        None => {
            let (low, high) = bytes.split_at(bytes.len().min(8));
            mask::<C>((u128::from(word(low)) | u128::from(word(high)) << 64).to_le_bytes()) >> at
        }
    };
    bytes.len().min(at + found.trailing_zeros() as usize)
}

/// The first eight bytes, with the first as the lowest. Those past the end are zero.
#[inline(always)]
pub(crate) fn word(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => short_word(bytes),
    }
}

#[inline(never)]
fn short_word(bytes: &[u8]) -> u64 {
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(first), Some(last)) => {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(*half)));
            first | last << (8 * (bytes.len() - 4))
        }
        _ => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_and_position_is_seen() {
        for len in 0..50 {
            let clean = vec![b'a'; len];
            assert!(!contains::<Escaped>(&clean));
            for at in 0..len {
                let mut bytes = clean.clone();
                bytes[at] = b'"';
                assert!(contains::<Escaped>(&bytes), "{at} of {len}");
                for from in 0..=len {
                    assert_eq!(find::<Escaped>(&bytes, from), if from <= at { at } else { len });
                }
            }
        }
    }

    #[test]
    fn a_word_is_padded_with_zeros() {
        let bytes = *b"123456789";
        for len in 0..=bytes.len() {
            let padded = std::array::from_fn(|at| if at < len { bytes[at] } else { 0 });
            assert_eq!(word(&bytes[..len]), u64::from_le_bytes(padded));
        }
    }

    #[test]
    fn classes_hold_the_documented_bytes() {
        for byte in 0..=u8::MAX {
            let barred = b":{} ".contains(&byte) || byte.is_ascii_control();
            assert_eq!(contains::<NotSegment>(&[byte]), barred);
            assert_eq!(contains::<Escaped>(&[byte]), byte < 0x20 || b"\"\\".contains(&byte));
        }
    }
}
