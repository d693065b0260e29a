//! A set of names that is quick to miss, even in a build script's unoptimised code.

use foldhash::HashSet;

pub(super) struct NameSet<'a> {
    names: HashSet<&'a [u8]>,
    /// For each first byte, a bit for each length. It spares most names their hashing.
    lengths: [u64; 256],
}

impl<'a> NameSet<'a> {
    pub fn new(names: impl Iterator<Item = &'a str>) -> Self {
        let mut set = Self { names: HashSet::default(), lengths: [0; 256] };
        names.for_each(|name| set.insert(name));
        set
    }

    pub fn insert(&mut self, name: &'a str) {
        if let [first, ..] = name.as_bytes() {
            self.lengths[*first as usize] |= 1 << (name.len() % 64);
            self.names.insert(name.as_bytes());
        }
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        let [first, ..] = name else { return false };
        let may_contain = self.lengths[*first as usize] & (1 << (name.len() % 64)) != 0;
        may_contain && self.names.contains(name)
    }
}
