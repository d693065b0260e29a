//! Cluster slots.

/// How many slots a cluster has.
pub const SLOTS: u16 = 16_384;

/// The text between the first `{` and the next `}`, unless that is empty.
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let after = &key[key.iter().position(|&byte| byte == b'{')? + 1..];
    let tag = &after[..after.iter().position(|&byte| byte == b'}')?];
    (!tag.is_empty()).then_some(tag)
}

/// The cluster slot of a key, as `CLUSTER KEYSLOT` gives it.
pub fn slot(key: &[u8]) -> u16 {
    crc16::State::<crc16::XMODEM>::calculate(hash_tag(key).unwrap_or(key)) % SLOTS
}
