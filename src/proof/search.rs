//! Searches for the shortest key that two patterns share.

use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use keyplan_runtime::v3::codec::Text;
use keyplan_runtime::v3::key::Piece;

use super::automaton::Edge;
use super::machine::{At, Known, Machine, Precision};

/// How many steps one search may take before it gives up.
pub(super) const MAX_STEPS: usize = 4_000_000;

#[derive(Debug, Clone)]
pub(crate) enum Outcome {
    /// It is proved that there is no such key.
    Never,
    Found(Witness),
    /// The search gave up.
    Unknown,
}

#[derive(Debug, Clone)]
pub(crate) struct Witness {
    pub key: String,
    /// The parameter values that give the key, for each of the two patterns.
    pub values: [Vec<String>; 2],
}

impl Outcome {
    pub fn witness(self) -> Option<Witness> {
        if let Self::Found(witness) = self { Some(witness) } else { None }
    }
}

/// A text that fits. Each type is searched once.
pub(super) fn any_text(text: &Text) -> Outcome {
    static FOUND: LazyLock<Mutex<HashMap<Text, Outcome>>> = LazyLock::new(Mutex::default);
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    let search = || {
        let (pattern, known) = ([Piece::Param("", text.rule())], Default::default());
        let patterns = [&pattern[..], &[super::ANYTHING]];
        Question { patterns, known: &known, excluded: Vec::new(), must_differ: false }
            .answer(&mut 0)
    };
    found.entry(*text).or_insert_with(search).clone()
}

/// Which key to search for. A repeated parameter may hold another text in each place.
pub(super) struct Question<'a> {
    pub patterns: [&'a [Piece<'a>]; 2],
    /// What is known of the parameters of each pattern.
    pub known: &'a [Vec<Known<'a>>; 2],
    pub excluded: Vec<&'a [Piece<'a>]>,
    /// Whether the two patterns must divide the key differently.
    pub must_differ: bool,
}

impl Question<'_> {
    /// Adds the steps that it takes to `work`.
    pub fn answer(&self, work: &mut usize) -> Outcome {
        // Leaving a key out needs certainty, so this machine is always exact.
        let Some(excluded) = Machine::new(&self.excluded, Precision::Exact) else {
            return Outcome::Unknown;
        };
        for precision in [Precision::Loose, Precision::Short, Precision::Exact] {
            let machine =
                |side: usize| Machine::knowing([self.patterns[side]], precision, &self.known[side]);
            let (Some(a), Some(b)) = (machine(0), machine(1)) else { break };
            let search =
                Search { machines: [&a, &b], excluded: &excluded, must_differ: self.must_differ };
            match search.run(work) {
                Outcome::Found(witness) if !is_real(&witness, self.patterns) => {}
                outcome => return outcome,
            }
        }
        Outcome::Unknown
    }
}

/// Whether the runtime accepts each value of the witness.
fn is_real(witness: &Witness, patterns: [&[Piece<'_>]; 2]) -> bool {
    patterns.iter().zip(&witness.values).all(|(pieces, values)| {
        let rules = pieces
            .iter()
            .filter_map(|piece| if let Piece::Param(_, rule) = piece { Some(rule) } else { None });
        rules.zip(values).all(|(rule, value)| rule.accepts(value))
    })
}

struct Search<'a> {
    machines: [&'a Machine; 2],
    excluded: &'a Machine,
    must_differ: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    at: (At, At),
    /// Every place that the same bytes reach among the excluded patterns.
    excluded: Vec<At>,
    /// Whether the two sides have given some byte to different parts of the pattern.
    differed: bool,
}

/// A state, with the byte that led to it and the index of the step before.
struct Step {
    state: State,
    byte: u8,
    previous: usize,
}

impl Search<'_> {
    fn run(&self, work: &mut usize) -> Outcome {
        let start =
            State { at: (At::START, At::START), excluded: vec![At::START], differed: false };
        let mut seen: HashSet<_> = [start.clone()].into_iter().collect();
        let mut steps = vec![Step { state: start, byte: 0, previous: 0 }];
        let (mut next, limit) = (0, *work + MAX_STEPS);
        while let Some(Step { state, .. }) = steps.get(next) {
            let (a, a_ends) = self.machines[0].expand(state.at.0);
            let (b, b_ends) = self.machines[1].expand(state.at.1);
            let (barred, barred_ends): (Vec<_>, Vec<_>) =
                state.excluded.iter().map(|&at| self.excluded.expand(at)).unzip();
            let ends =
                !a_ends.is_empty() && !b_ends.is_empty() && barred_ends.iter().all(Vec::is_empty);
            if ends && state.differed == self.must_differ {
                return self.witness(&steps, next).map_or(Outcome::Unknown, Outcome::Found);
            }
            let barred = barred.concat();
            let mut moves = Vec::new();
            for edge in a.iter().flat_map(|x| b.iter().filter_map(|y| x.meet(y))) {
                let differed =
                    self.must_differ && (state.differed || edge.to.0.node() != edge.to.1.node());
                for byte in telling_bytes(&edge, &barred) {
                    let taken =
                        barred.iter().filter(|other| (other.low..=other.high).contains(&byte));
                    let mut excluded: Vec<_> = taken.map(|other| other.to).collect();
                    excluded.sort_unstable();
                    excluded.dedup();
                    moves.push((byte, State { at: edge.to, excluded, differed }));
                }
            }
            *work += moves.len() * (1 + barred.len() / 16) + a.len() * b.len() / 16;
            if *work > limit {
                return Outcome::Unknown;
            }
            moves.sort_by_key(|&(byte, _)| ugliness(byte));
            for (byte, state) in moves {
                if !seen.contains(&state) {
                    seen.insert(state.clone());
                    steps.push(Step { state, byte, previous: next });
                }
            }
            next += 1;
        }
        Outcome::Never
    }

    fn witness(&self, steps: &[Step], last: usize) -> Option<Witness> {
        let indexes = std::iter::successors(Some(last), |&index| Some(steps[index].previous));
        let mut path: Vec<_> =
            indexes.take_while(|&index| index != 0).map(|index| &steps[index]).collect();
        path.reverse();
        let text = |keep: &dyn Fn(&Step) -> bool| {
            String::from_utf8(path.iter().filter(|step| keep(step)).map(|step| step.byte).collect())
                .ok()
        };
        let values = |machine: &Machine, side: fn(&Step) -> At| {
            machine
                .param_nodes()
                .map(|node| text(&|step| side(step).node() == node))
                .collect::<Option<Vec<_>>>()
        };
        let values = [
            values(self.machines[0], |step| step.state.at.0)?,
            values(self.machines[1], |step| step.state.at.1)?,
        ];
        Some(Witness { key: text(&|_| true)?, values })
    }
}

/// One byte of `edge` for each stretch of it that the `barred` edges treat alike.
fn telling_bytes<T>(edge: &Edge<T>, barred: &[Edge<At>]) -> Vec<u8> {
    let (low, end) = (u16::from(edge.low), u16::from(edge.high) + 1);
    let cuts = barred.iter().flat_map(|other| [u16::from(other.low), u16::from(other.high) + 1]);
    let mut cuts: Vec<_> = cuts.filter(|cut| (low..end).contains(cut)).chain([low, end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let nicest =
        |cut: &[u16]| (cut[0]..cut[1]).map(|byte| byte as u8).min_by_key(|&byte| ugliness(byte));
    cuts.windows(2).filter_map(nicest).collect()
}

/// Orders bytes so that a witness reads well.
fn ugliness(byte: u8) -> (u8, u8) {
    let class = match byte {
        b'a'..=b'z' => 0,
        b'1'..=b'9' => 1,
        b'0' | b'A'..=b'Z' => 2,
        b'!'..=b'~' => 3,
        b' ' | 0xa1.. => 4,
        _ => 5,
    };
    (class, byte)
}
