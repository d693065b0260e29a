//! Matches a key against many patterns at once, with a trie.

use std::collections::{HashMap, HashSet};

use super::breadth::Breadth;
use super::companion::RESERVED;
use super::repeats::{Captures, Repeating};
use super::rule::{Piece, Rule};

/// A set of patterns. Each is known by the order in which it was added.
#[derive(Debug)]
pub struct Matcher {
    nodes: Vec<Node>,
    /// For each pattern, the patterns that it yields to, sorted.
    yields_to: Vec<Vec<usize>>,
    /// For each pattern with a repeated parameter, what the trie cannot check.
    repeating: Vec<Option<Repeating>>,
    /// For each pattern that may share a key with others, its breadth.
    shared: Vec<Option<Breadth>>,
}

#[derive(Debug, Default)]
struct Node {
    /// The first byte of each of `literals`, which all differ.
    first_bytes: Vec<u8>,
    literals: Vec<(Box<[u8]>, usize)>,
    params: Vec<(Rule, usize)>,
    /// The patterns that end here.
    ends: Vec<usize>,
}

impl Matcher {
    /// Takes each pattern with the indexes of those that it yields to, and whether it may share a
    /// key with others, as that of an external entry may.
    pub fn new<'a, P: IntoIterator<Item = Piece<'a>>>(
        patterns: impl IntoIterator<Item = (P, Vec<usize>, bool)>,
    ) -> Self {
        let mut matcher = Self {
            nodes: vec![Node::default()],
            yields_to: Vec::new(),
            repeating: Vec::new(),
            shared: Vec::new(),
        };
        let mut param_edges = HashMap::new();
        for (index, (pieces, mut yields_to, is_shared)) in patterns.into_iter().enumerate() {
            let (pieces, mut at) = (Vec::from_iter(pieces), 0);
            matcher.repeating.push(Repeating::new(&pieces));
            matcher.shared.push(is_shared.then(|| Breadth::of(&pieces)));
            for piece in pieces {
                at = match piece {
                    Piece::Literal(text) => matcher.add_literal(at, text.as_bytes()),
                    Piece::Param(_, rule) => *param_edges.entry((at, rule)).or_insert_with(|| {
                        let next = matcher.add_node(Node::default());
                        matcher.nodes[at].params.push((rule, next));
                        next
                    }),
                };
            }
            matcher.nodes[at].ends.push(index);
            yields_to.sort_unstable();
            matcher.yields_to.push(yields_to);
        }
        matcher
    }

    fn add_node(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn add_literal(&mut self, mut at: usize, mut text: &[u8]) -> usize {
        while let Some(&first) = text.first() {
            let Some(edge) = self.nodes[at].edge(first) else {
                let next = self.add_node(Node::default());
                self.nodes[at].link(text, next);
                return next;
            };
            let (label, mut next) = self.nodes[at].literals[edge].clone();
            let shared = label.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared < label.len() {
                let mut fork = Node::default();
                fork.link(&label[shared..], next);
                next = self.add_node(fork);
                self.nodes[at].literals[edge] = (label[..shared].into(), next);
            }
            (at, text) = (next, &text[shared..]);
        }
        at
    }

    /// The pattern that `key` belongs to: it fits, and fits none that the pattern yields to.
    /// Of several such patterns, it is the narrowest. Companion keys belong to none.
    #[inline]
    pub fn owner(&self, key: &str) -> Option<usize> {
        if key.starts_with(RESERVED) {
            return None;
        }
        let mut contested = Vec::new();
        let mut outright = None;
        self.search(key, None, &mut |pattern| {
            if self.yields_to[pattern].is_empty() && self.shared[pattern].is_none() {
                outright = Some(pattern);
            } else {
                contested.push(pattern);
            }
            outright.is_some()
        });
        outright.or_else(|| {
            let unrivalled = contested.iter().filter(|&&own| self.rival(own, &contested).is_none());
            unrivalled.copied().min_by_key(|&own| (&self.shared[own], own))
        })
    }

    /// Every pattern that `key` fits, whatever yields to what.
    pub fn matches(&self, key: &str) -> Vec<usize> {
        let mut matches = Vec::new();
        self.search(key, None, &mut |pattern| {
            matches.push(pattern);
            false
        });
        matches.sort_unstable();
        matches.dedup();
        matches
    }

    /// The first of `matches` that `pattern` yields to.
    pub fn rival(&self, pattern: usize, matches: &[usize]) -> Option<usize> {
        matches.iter().copied().find(|other| self.yields_to[pattern].binary_search(other).is_ok())
    }

    /// The parameters of `key` under the first pattern that it fits and that is `wanted`.
    pub fn captures(&self, key: &str, mut wanted: impl FnMut(usize) -> bool) -> Option<Captures> {
        let (mut captures, mut found) = (Vec::new(), None);
        self.search(key, Some(&mut captures), &mut |pattern| {
            found = wanted(pattern).then_some(pattern);
            found.is_some()
        });
        captures.reverse();
        self.repeating[found?].as_ref().map_or(Some(captures), |pattern| pattern.captures(key))
    }

    /// Offers each pattern that `key` fits to `stop`, until that returns `true`.
    #[inline]
    fn search(
        &self,
        key: &str,
        captures: Option<&mut Captures>,
        stop: &mut impl FnMut(usize) -> bool,
    ) -> bool {
        let stop = &mut |pattern: usize| {
            self.repeating[pattern].as_ref().is_none_or(|own| own.captures(key).is_some())
                && stop(pattern)
        };
        Search { nodes: &self.nodes, key, captures, stop, failures: 0, failed: None }.from(0, 0)
    }
}

impl Node {
    #[inline(always)]
    fn edge(&self, byte: u8) -> Option<usize> {
        self.first_bytes.iter().position(|&first| first == byte)
    }

    fn link(&mut self, label: &[u8], next: usize) {
        self.first_bytes.push(label[0]);
        self.literals.push((label.into(), next));
    }

    #[inline(always)]
    fn may_go_on(&self, next: Option<&u8>) -> bool {
        !self.params.is_empty()
            || next.map_or(!self.ends.is_empty(), |&byte| self.edge(byte).is_some())
    }
}

struct Search<'a, F> {
    nodes: &'a [Node],
    key: &'a str,
    /// Filled last parameter first, on the way back from a match.
    captures: Option<&'a mut Captures>,
    stop: &'a mut F,
    failures: usize,
    /// Nodes and positions that led nowhere. Only an ambiguous pattern meets one twice, and would
    /// take exponential time, so they are kept only once a search has failed many times.
    failed: Option<HashSet<(usize, usize)>>,
}

impl<F: FnMut(usize) -> bool> Search<'_, F> {
    fn from(&mut self, mut node: usize, mut at: usize) -> bool {
        let bytes = self.key.as_bytes();
        loop {
            let here = &self.nodes[node];
            let literal = match bytes.get(at) {
                None if here.ends.iter().any(|&pattern| (self.stop)(pattern)) => return true,
                None => None,
                Some(&byte) => here.edge(byte).map(|edge| &here.literals[edge]),
            };
            match literal.filter(|(label, _)| starts_with(&bytes[at..], label)) {
                Some((label, next)) if here.params.is_empty() => {
                    (node, at) = (*next, at + label.len())
                }
                Some((label, next)) if self.from(*next, at + label.len()) => return true,
                _ => return here.params.iter().any(|(rule, next)| self.param(rule, *next, at)),
            }
        }
    }

    #[inline(always)]
    fn param(&mut self, rule: &Rule, next: usize, start: usize) -> bool {
        let bytes = self.key.as_bytes();
        for end in rule.possible_ends(bytes, start).rev() {
            if !self.nodes[next].may_go_on(bytes.get(end))
                || self.failed.as_ref().is_some_and(|failed| failed.contains(&(next, end)))
            {
                continue;
            }
            let fits = self.key.get(start..end).is_some_and(|text| match rule {
                Rule::Text(rule) => rule.accepts_allowed(text),
                _ => rule.accepts(text),
            });
            if !fits {
                continue;
            }
            if self.from(next, end) {
                if let Some(captures) = &mut self.captures {
                    captures.push(start..end);
                }
                return true;
            }
            self.failures += 1;
            if self.failures > 64 {
                self.failed.get_or_insert_default().insert((next, end));
            }
        }
        false
    }
}

/// Labels are short, so two overlapping words or a loop beat a call to `memcmp`.
#[inline(always)]
fn starts_with(text: &[u8], label: &[u8]) -> bool {
    let Some(start) = text.get(..label.len()) else { return false };
    match label.len() {
        4..=8 => {
            (start.first_chunk::<4>() == label.first_chunk())
                & (start.last_chunk::<4>() == label.last_chunk())
        }
        _ => start.iter().zip(label).all(|(a, b)| a == b),
    }
}
