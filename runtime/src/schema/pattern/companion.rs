//! Companion keys, which hold keyplan's own state in the slot of the key that they serve.

use std::sync::LazyLock;

use super::{Piece, Rule, SLOTS, Template, glob, hash_tag, slot};

/// How every companion key begins. No entry can have a key that does.
pub const RESERVED: &str = "keyplan:{";

/// A kind of companion key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Companion {
    /// The lease of a cache's load in progress, or the mark of a collection that is loaded and empty.
    Lease,
    /// Which process loads a cache now, whether its last load failed, or that its source still lags.
    Turn,
    /// The generations of the scopes that a cache's value belongs to.
    Stamp,
    /// The results of a meter's recent operations.
    Receipts,
    /// The units that have left a meter, until the ledger has them.
    Charges,
    /// A stream's dead letters.
    Dead,
    /// The fence of a lock's last holder.
    Fence,
}

/// For each slot, the smallest number whose decimal text hashes to it.
static SMALLEST_NUMBERS: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let mut smallest = vec![u32::MAX; SLOTS.into()];
    let (mut number, mut missing) = (0, SLOTS);
    while missing > 0 {
        let found = &mut smallest[usize::from(slot(itoa::Buffer::new().format(number).as_bytes()))];
        if *found == u32::MAX {
            *found = number;
            missing -= 1;
        }
        number += 1;
    }
    smallest
});

impl Companion {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::Lease,
        Self::Turn,
        Self::Stamp,
        Self::Receipts,
        Self::Charges,
        Self::Dead,
        Self::Fence,
    ];

    /// The word for this kind in a key.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lease => "lease",
            Self::Turn => "turn",
            Self::Stamp => "stamp",
            Self::Receipts => "receipts",
            Self::Charges => "charges",
            Self::Dead => "dead",
            Self::Fence => "fence",
        }
    }

    /// The name of this companion of `owner`.
    pub fn key(self, owner: &str) -> String {
        let kind = self.name();
        match hash_tag(owner.as_bytes()).and_then(|tag| str::from_utf8(tag).ok()) {
            Some(tag) => [RESERVED, tag, "}:", kind, ":", owner].concat(),
            None if owner.contains('}') || owner.is_empty() => {
                let number = SMALLEST_NUMBERS[usize::from(slot(owner.as_bytes()))];
                format!("{RESERVED}{number}}}:{kind}:{owner}")
            }
            None => [RESERVED, owner, "}:", kind].concat(),
        }
    }

    /// Globs for each form that this companion can have, for an owner that fits `pattern`.
    #[doc(hidden)]
    pub fn globs(self, pattern: &[Piece<'_>]) -> Vec<String> {
        let may_have_brace = pattern.iter().any(|piece| match piece {
            Piece::Literal(text) => text.contains('}'),
            Piece::Param(_, Rule::Text(text)) => text.charset.allows(b"}"),
            Piece::Param(_, Rule::OneOf(values)) => values.iter().any(|value| value.contains('}')),
            _ => false,
        });
        let (owner, kind) = (glob(pattern), self.name());
        let forms = [
            (!owner.contains('}')).then(|| format!("{RESERVED}{owner}}}:{kind}")),
            (may_have_brace || owner == "*").then(|| format!("{RESERVED}*}}:{kind}:{owner}")),
        ];
        forms.into_iter().flatten().collect()
    }

    /// The kind of a companion key, and the key that it serves.
    pub fn parse(key: &str) -> Option<(Self, &str)> {
        let (tag, rest) = key.strip_prefix(RESERVED)?.split_once("}:")?;
        let (name, owner) = rest.split_once(':').unwrap_or((rest, tag));
        let kind = Self::ALL.into_iter().find(|kind| kind.name() == name)?;
        (kind.key(owner) == key).then_some((kind, owner))
    }
}

/// The channel on which a near cache with `transport: redirect` checks its own connections.
pub fn heartbeat_channel(id: &str) -> String {
    format!("{RESERVED}{id}}}:heartbeat")
}

/// Whether the literal start of a pattern lets a key begin with [`RESERVED`].
pub(crate) const fn may_be_reserved(template: &Template) -> bool {
    let head = if let Some(prefix) = template.prefix { prefix.head } else { template.head };
    let (mut head, mut reserved) = (head.as_bytes(), RESERVED.as_bytes());
    while let ([a, head_rest @ ..], [b, reserved_rest @ ..]) = (head, reserved) {
        if *a != *b {
            return false;
        }
        (head, reserved) = (head_rest, reserved_rest);
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_stored_format() {
        assert_eq!(Companion::Dead.key("billing-events"), "keyplan:{billing-events}:dead");
        assert_eq!(Companion::Lease.key("s:{a}:b"), "keyplan:{a}:lease:s:{a}:b");
    }

    #[test]
    fn a_companion_shares_the_slot_of_its_owner_and_names_it() {
        for owner in
            ["a", "s:{a}", "A}B{C", "foo{}{bar}", "foo{bar}{zap}", "{{a}}", "a{b", "é}", ""]
        {
            let key = Companion::Receipts.key(owner);
            assert_eq!(slot(key.as_bytes()), slot(owner.as_bytes()), "{key}");
            assert_eq!(Companion::parse(&key), Some((Companion::Receipts, owner)));
        }
        assert_eq!(Companion::parse("keyplan:{a}:lease:b"), None);
    }
}
