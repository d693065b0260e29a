//! Many patterns as one automaton: a trie whose edges are bytes and parameters.

use std::sync::Arc;

use foldhash::HashMap;
use keyplan_runtime::v3::codec::{Len, Text};
use keyplan_runtime::v3::key::{Piece, Rule};

use super::automaton::{self, Automaton, Edge};

/// How much of a parameter's constraints is modelled. Less can only accept more.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Precision {
    /// No numeric ranges, and no lengths but "not empty".
    Loose,
    /// Numeric ranges, and lengths up to 64.
    Short,
    Exact,
}

impl Precision {
    /// Splits a rule into what an automaton decides and the length that is counted beside it.
    fn split(self, rule: Rule) -> (Rule, Len) {
        match (rule, self) {
            (Rule::Text(text), _) => {
                let Len { min, max } = text.len;
                let len = match self {
                    Self::Loose => Len { min: min.min(1), max: usize::MAX },
                    Self::Short => {
                        Len { min: min.min(65), max: if max > 64 { usize::MAX } else { max } }
                    }
                    Self::Exact => text.len,
                };
                (Rule::Text(Text { len: Len::ANY, ..text }), len)
            }
            (Rule::Int(range), Self::Loose) => (Rule::Int(automaton::unbounded(&range)), Len::ANY),
            _ => (rule, Len::ANY),
        }
    }
}

/// That the parameter `name` holds one of some texts, or none of them.
#[derive(Debug, Clone)]
pub(super) struct Known<'a> {
    pub name: &'a str,
    pub texts: Vec<String>,
    pub is_among: bool,
}

/// A place in the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum At {
    Node(u32),
    /// Inside the parameter that leads to `node`, after `count` characters.
    Param {
        node: u32,
        state: u32,
        count: u32,
    },
}

impl At {
    pub const START: Self = Self::Node(0);

    /// The node whose incoming edge read the last byte.
    pub fn node(self) -> u32 {
        let (Self::Node(node) | Self::Param { node, .. }) = self;
        node
    }
}

#[derive(Default)]
struct Node {
    literals: Vec<(u8, u32)>,
    /// The nodes that parameters lead to.
    params: Vec<u32>,
    /// The parameter that leads here, if one does.
    entered_by: Option<(Arc<Automaton>, Len)>,
    ends: Vec<usize>,
    /// How many patterns pass through.
    patterns: usize,
    /// The fewest and the most colons that can still follow.
    colons: (u32, u32),
    /// Whether the parameter that leads here can hold a colon.
    holds_colons: bool,
}

impl Node {
    /// Like `colons`, from inside the parameter that leads here.
    fn colons_within(&self) -> (u32, u32) {
        (self.colons.0, if self.holds_colons { u32::MAX } else { self.colons.1 })
    }
}

pub(super) struct Machine {
    nodes: Vec<Node>,
}

impl Machine {
    /// `None` if a parameter is too complex.
    pub fn new<'a, P: AsRef<[Piece<'a>]>>(
        patterns: impl IntoIterator<Item = P>,
        precision: Precision,
    ) -> Option<Self> {
        Self::knowing(patterns, precision, &[])
    }

    /// Like `new`, for one pattern of whose parameters more is known.
    pub fn knowing<'a, P: AsRef<[Piece<'a>]>>(
        patterns: impl IntoIterator<Item = P>,
        precision: Precision,
        known: &[Known<'_>],
    ) -> Option<Self> {
        let mut nodes = vec![Node::default()];
        let mut param_edges = HashMap::default();
        for (index, pieces) in patterns.into_iter().enumerate() {
            let mut at = 0;
            nodes[0].patterns += 1;
            for piece in pieces.as_ref() {
                match *piece {
                    Piece::Literal(text) => {
                        for byte in text.bytes() {
                            let edge = nodes[at]
                                .literals
                                .iter()
                                .find(|edge| edge.0 == byte)
                                .map(|edge| edge.1 as usize);
                            let next = edge.unwrap_or(nodes.len());
                            if edge.is_none() {
                                nodes[at].literals.push((byte, next as u32));
                                nodes.push(Node::default());
                            }
                            at = next;
                            nodes[at].patterns += 1;
                        }
                    }
                    Piece::Param(name, rule) => {
                        let (rule, len) = precision.split(rule);
                        let next = *param_edges.entry((at, rule, len)).or_insert(nodes.len());
                        if next == nodes.len() {
                            nodes[at].params.push(next as u32);
                            let mut automaton = automaton::of(&rule).ok()?;
                            for fact in known.iter().filter(|fact| fact.name == name) {
                                automaton =
                                    automaton.restrict(&fact.texts, fact.is_among).ok()?.into();
                            }
                            nodes.push(Node {
                                entered_by: Some((automaton, len)),
                                holds_colons: match rule {
                                    Rule::Text(text) => text.charset.allows(b":"),
                                    Rule::OneOf(values) => {
                                        values.iter().any(|value| value.contains(':'))
                                    }
                                    Rule::Int(_) | Rule::Uuid | Rule::Date => false,
                                },
                                ..Node::default()
                            });
                        }
                        at = next;
                        nodes[at].patterns += 1;
                    }
                }
            }
            nodes[at].ends.push(index);
        }
        Self::count_colons(&mut nodes);
        Some(Self { nodes })
    }

    /// A node comes after the one that leads to it, so going backwards sees each one's followers first.
    fn count_colons(nodes: &mut [Node]) {
        for at in (0..nodes.len()).rev() {
            let node = &nodes[at];
            let literals = node.literals.iter().map(|&(byte, next)| {
                let ((fewest, most), colon) =
                    (nodes[next as usize].colons, u32::from(byte == b':'));
                (fewest + colon, most.saturating_add(colon))
            });
            let params = node.params.iter().map(|&next| nodes[next as usize].colons_within());
            let all = literals.chain(params).chain((!node.ends.is_empty()).then_some((0, 0)));
            nodes[at].colons = all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        }
    }

    /// The fewest and the most colons that the rest of a key can have from `at` on.
    pub fn colons(&self, at: At) -> (u32, u32) {
        match at {
            At::Node(node) => self.nodes[node as usize].colons,
            At::Param { node, .. } => self.nodes[node as usize].colons_within(),
        }
    }

    /// Whether only one pattern can be reached from `at`.
    pub fn is_private(&self, at: At) -> bool {
        self.nodes[at.node() as usize].patterns == 1
    }

    /// The nodes that parameters lead to, in order, if the machine has one pattern.
    pub fn param_nodes(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.nodes).filter(|(_, node)| node.entered_by.is_some()).map(|(id, _)| id)
    }

    /// The bytes that can be read at `at`, and the patterns that can end there.
    pub fn expand(&self, at: At) -> (Vec<Edge<At>>, Vec<usize>) {
        let mut expansion = (Vec::new(), Vec::new());
        self.expand_into(at, &mut expansion);
        expansion
    }

    fn expand_into(&self, at: At, out: &mut (Vec<Edge<At>>, Vec<usize>)) {
        let here = &self.nodes[at.node() as usize];
        if let (At::Param { node, state, count }, Some((automaton, len))) = (at, &here.entered_by) {
            let state = &automaton.states[state as usize];
            for &Edge { low, high, to } in &state.edges {
                let begins_character = low & 0xc0 != 0x80;
                let count = count as usize + usize::from(begins_character);
                // Without a maximum, counts past the minimum are all alike.
                let count = if len.max == usize::MAX { count.min(len.min) } else { count };
                if count <= len.max {
                    out.0.push(Edge {
                        low,
                        high,
                        to: At::Param { node, state: to, count: count as u32 },
                    });
                }
            }
            if !state.accepts || (count as usize) < len.min {
                return;
            }
        }
        out.1.extend(&here.ends);
        out.0.extend(here.literals.iter().map(|&(byte, next)| Edge {
            low: byte,
            high: byte,
            to: At::Node(next),
        }));
        for &node in &here.params {
            self.expand_into(At::Param { node, state: 0, count: 0 }, out);
        }
    }
}
