//! A quick test that spares most keys of a yielding entry the full match.

use crate::Spec;

/// Each pattern has one of these bits. Those that share a bit only let more keys through.
type Patterns = u16;

/// Finds that a key fits none of some patterns, from its ends and from bytes that it lacks.
pub(super) struct Prefilter {
    /// For each byte, the patterns that allow it as the first, the second and the last of a key.
    ends: [[Patterns; 256]; 3],
    /// For each bit, a byte that every key of its patterns has.
    needs: [Option<u8>; Patterns::BITS as usize],
    is_empty: bool,
}

impl Prefilter {
    pub const fn of(specs: &[&Spec]) -> Self {
        let mut filter = Self { ends: [[0; _]; _], needs: [None; _], is_empty: specs.is_empty() };
        let (mut open, mut index) = ([0; 3], 0);
        while index < specs.len() {
            let (template, place) = (&specs[index].template, index % filter.needs.len());
            let head = if template.prefix.is_some() { &[] } else { template.head.as_bytes() };
            let (inner, tail) = match template.params {
                [] => ("", template.head),
                [first, .., last] => (first.then, last.then),
                [only] => (template.head, only.then),
            };
            let second = if let [_, second, ..] = head { Some(second) } else { None };
            let (known, mut end) = ([head.first(), second, tail.as_bytes().last()], 0);
            while end < known.len() {
                match known[end] {
                    Some(&byte) => filter.ends[end][byte as usize] |= 1 << place,
                    None => open[end] |= 1 << place,
                }
                end += 1;
            }
            filter.needs[place] =
                if index == place { inner.as_bytes().first().copied() } else { None };
            index += 1;
        }
        let mut cell = 0;
        while !filter.is_empty && cell < 3 * 256 {
            filter.ends[cell / 256][cell % 256] |= open[cell / 256];
            cell += 1;
        }
        filter
    }

    #[inline(always)]
    pub fn may_hold(&self, key: &str) -> bool {
        let bytes = key.as_bytes();
        let (false, &[first, second, ..], Some(&last)) = (self.is_empty, bytes, bytes.last())
        else {
            return !self.is_empty;
        };
        let allowing = |end: usize, byte: u8| self.ends[end][usize::from(byte)];
        let mut left = allowing(0, first) & allowing(1, second) & allowing(2, last);
        while left != 0 {
            if self.needs[left.trailing_zeros() as usize]
                .is_none_or(|byte| crate::schema::simd::has(bytes, byte))
            {
                return true;
            }
            left &= left - 1;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Role;
    use crate::schema::codec::STRING;
    use crate::typed::key::{Template, param};

    #[test]
    fn no_key_of_a_pattern_slips_through() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let text = |rng: &mut fastrand::Rng| rng.choice(["", "a", "b:", "cd", "é"]).unwrap();
        let mut template = |prefix| {
            let params = (0..rng.u8(..4)).map(|_| param("x", STRING.rule(), text(rng)));
            Template { prefix, params: params.collect::<Vec<_>>().leak(), head: text(rng) }
        };
        let prefix = &*Box::leak(Box::new(template(None)));
        let spec = |n| Spec {
            template: template((n % 3 == 0).then_some(prefix)),
            ..Spec::new("", Role::Kv, crate::catalogue::Kind::String)
        };
        let specs: Vec<_> = (0..400).map(spec).collect();
        for group in [1, 3, 40].into_iter().flat_map(|size| specs.chunks(size)) {
            let filter = Prefilter::of(&group.iter().collect::<Vec<_>>());
            for key in group.iter().map(|spec| spec.template.to_string()) {
                assert!(filter.may_hold(&key) && filter.may_hold(&key.replace("{x}", "")), "{key}");
            }
        }
        assert!(
            !Prefilter::of(&[
                &Spec::new("", Role::Kv, crate::catalogue::Kind::String).pattern("ab", &[])
            ])
            .may_hold("ac")
        );
    }
}
