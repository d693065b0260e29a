//! The texts that one parameter accepts, as an automaton over bytes. Lengths are counted elsewhere.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use keyplan_runtime::v3::RegexError;
use keyplan_runtime::v3::codec::{Charset, Int, Wide};
use keyplan_runtime::v3::key::Rule;
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::Hir;

const MAX_EDGES: usize = 400_000;
const MAX_NFA_BYTES: usize = 4 << 20;

const UUID: &str = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}";
const DATE: &str = r"(?x)
      [0-9]{4}-( (0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8]) | (0[13-9]|1[0-2])-(29|30) | (0[13578]|1[02])-31 )
    | ( [0-9]{2}(0[48]|[2468][048]|[13579][26]) | ([02468][048]|[13579][26])00 )-02-29";

/// An automaton without empty moves. State 0 is the start.
#[derive(Debug, Default)]
pub(super) struct Automaton {
    pub states: Vec<State>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub edges: Vec<Edge>,
    pub accepts: bool,
}

/// Any byte from `low` to `high` leads to `to`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Edge<To = u32> {
    pub low: u8,
    pub high: u8,
    pub to: To,
}

impl<To: Copy> Edge<To> {
    /// The bytes that both edges take, leading to both targets.
    pub fn meet<Other: Copy>(&self, other: &Edge<Other>) -> Option<Edge<(To, Other)>> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Edge { low, high, to: (self.to, other.to) })
    }
}

impl Automaton {
    /// Keeps only its texts that are among `texts`, or only those that are not.
    pub fn restrict(&self, texts: &[String], is_among: bool) -> Result<Self, RegexError> {
        let texts = || texts.iter().map(String::as_bytes);
        // A state also has the bytes that were read, while they begin one of the texts.
        explore((0, Some(&[][..])), |(state, read): (u32, Option<&[u8]>)| {
            let mut longer: Vec<_> = texts()
                .filter_map(|text| {
                    text.get(..=read?.len()).filter(|_| text.starts_with(read.unwrap_or_default()))
                })
                .collect();
            longer.sort_unstable();
            longer.dedup();
            let state = &self.states[state as usize];
            let mut edges = Vec::new();
            for &Edge { low, high, to } in &state.edges {
                let mut from = low;
                for &start in &longer {
                    let byte = start[start.len() - 1];
                    if (low..=high).contains(&byte) {
                        edges.extend((from < byte).then(|| Edge {
                            low: from,
                            high: byte - 1,
                            to: (to, None),
                        }));
                        edges.push(Edge { low: byte, high: byte, to: (to, Some(start)) });
                        // UTF-8 has no byte 0xff.
                        from = byte + 1;
                    }
                }
                if from <= high {
                    edges.push(Edge { low: from, high, to: (to, None) });
                }
            }
            edges.retain(|edge| !is_among || edge.to.1.is_some());
            (edges, state.accepts && texts().any(|text| Some(text) == read) == is_among)
        })
    }
}

/// The automaton of a rule. Each is built once.
pub(super) fn of(rule: &Rule) -> Result<Arc<Automaton>, RegexError> {
    type Built = HashMap<Rule, Result<Arc<Automaton>, RegexError>>;
    static BUILT: LazyLock<Mutex<Built>> = LazyLock::new(Mutex::default);
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(*rule).or_insert_with(|| build(rule).map(Arc::new)).clone()
}

fn build(rule: &Rule) -> Result<Automaton, RegexError> {
    let from =
        |source: &str| compile(&regex_syntax::parse(source).map_err(|_| RegexError::TooComplex)?);
    match rule {
        Rule::Text(text) => {
            let characters = from(match text.charset {
                Charset::Any => "(?s:.)*",
                Charset::NoBraces => "[^{}]*",
                Charset::Segment => r"[^\x00-\x20\x7f:{}]*",
            })?;
            text.patterns.iter().try_fold(characters, |so_far, pattern| {
                intersect(&so_far, &compile(&pattern.hir()?)?)
            })
        }
        Rule::Int(range) => from(&integers(range)),
        Rule::Uuid => from(UUID),
        Rule::Date => from(DATE),
        Rule::OneOf(values) => {
            compile(&Hir::alternation(values.iter().map(|v| Hir::literal(v.as_bytes())).collect()))
        }
    }
}

/// Builds the states that can be reached from `start`.
fn explore<S: Copy + Eq + std::hash::Hash>(
    start: S,
    mut expand: impl FnMut(S) -> (Vec<Edge<S>>, bool),
) -> Result<Automaton, RegexError> {
    let mut found = vec![start];
    let mut ids: HashMap<S, u32> = [(start, 0)].into_iter().collect();
    let mut automaton = Automaton::default();
    let mut size = 0;
    while let Some(&next) = found.get(automaton.states.len()) {
        let (edges, accepts) = expand(next);
        size += edges.len() + 1;
        if size > MAX_EDGES {
            return Err(RegexError::TooComplex);
        }
        let mut id = |state: S| {
            *ids.entry(state).or_insert_with(|| (found.len() as u32, found.push(state)).0)
        };
        let edges = edges
            .into_iter()
            .map(|Edge { low, high, to }| Edge { low, high, to: id(to) })
            .collect();
        automaton.states.push(State { edges, accepts });
    }
    Ok(automaton)
}

fn intersect(a: &Automaton, b: &Automaton) -> Result<Automaton, RegexError> {
    explore((0, 0), |(in_a, in_b): (u32, u32)| {
        let (a, b) = (&a.states[in_a as usize], &b.states[in_b as usize]);
        let edges = a.edges.iter().flat_map(|x| b.edges.iter().filter_map(|y| x.meet(y)));
        (edges.collect(), a.accepts && b.accepts)
    })
}

fn compile(hir: &Hir) -> Result<Automaton, RegexError> {
    let config =
        NFA::config().which_captures(WhichCaptures::None).nfa_size_limit(Some(MAX_NFA_BYTES));
    let nfa = NFA::compiler()
        .configure(config)
        .build_from_hir(hir)
        .map_err(|_| RegexError::TooComplex)?;
    // A state's flag says that no byte has been read, which only matters to `^`.
    let has_caret = nfa.look_set_any().contains(Look::Start);
    explore((nfa.start_anchored(), has_caret), |(state, at_start)| {
        follow_empty_moves(&nfa, state, at_start)
    })
}

fn follow_empty_moves(
    nfa: &NFA,
    from: StateID,
    at_start: bool,
) -> (Vec<Edge<(StateID, bool)>>, bool) {
    let (mut edges, mut accepts) = (Vec::new(), false);
    let mut seen = HashSet::default();
    // The flag says that `$` has been passed, after which no byte may follow.
    let mut stack = vec![(from, false)];
    while let Some((state, ended)) = stack.pop() {
        if !seen.insert((state, ended)) {
            continue;
        }
        let edge = |t: &thompson::Transition| {
            (!ended).then_some(Edge { low: t.start, high: t.end, to: (t.next, false) })
        };
        match nfa.state(state) {
            thompson::State::ByteRange { trans } => edges.extend(edge(trans)),
            thompson::State::Sparse(sparse) => {
                edges.extend(sparse.transitions.iter().filter_map(edge))
            }
            thompson::State::Look { look: Look::End, next } => stack.push((*next, true)),
            thompson::State::Look { next, .. } if at_start => stack.push((*next, ended)),
            thompson::State::Union { alternates } => {
                stack.extend(alternates.iter().rev().map(|&next| (next, ended)))
            }
            thompson::State::BinaryUnion { alt1, alt2 } => {
                stack.extend([(*alt2, ended), (*alt1, ended)])
            }
            thompson::State::Capture { next, .. } => stack.push((*next, ended)),
            thompson::State::Match { .. } => accepts = true,
            // The compiler makes no dense states.
            thompson::State::Look { .. } | thompson::State::Dense(_) | thompson::State::Fail => {}
        }
    }
    (edges, accepts)
}

/// The range that stands for any integers of the same signs, with an automaton of a few states.
pub(super) fn unbounded(range: &Int<Wide>) -> Int<Wide> {
    let min =
        if range.min < Wide::Natural(0) { Wide::Negative(i128::MIN) } else { Wide::Natural(0) };
    // No declared type has this maximum together with these minimums.
    Int { min, max: UNBOUNDED }
}

const UNBOUNDED: Wide = Wide::Negative(0);

/// A regular expression for the integers in `range`, in plain decimal.
fn integers(range: &Int<Wide>) -> String {
    match (range.min, range.max) {
        (Wide::Natural(_), UNBOUNDED) => "0|[1-9][0-9]*".into(),
        (_, UNBOUNDED) => "0|-?[1-9][0-9]*".into(),
        (Wide::Natural(min), Wide::Natural(max)) => naturals(min, max),
        (Wide::Negative(min), Wide::Natural(max)) => {
            format!("-({})|{}", naturals(1, min.unsigned_abs()), naturals(0, max))
        }
        (Wide::Negative(min), Wide::Negative(max)) => {
            format!("-({})", naturals(max.unsigned_abs(), min.unsigned_abs()))
        }
        (Wide::Natural(_), Wide::Negative(_)) => "[a&&b]".into(),
    }
}

fn naturals(min: u128, max: u128) -> String {
    let (min, max) = (min.to_string(), max.to_string());
    let of_length = |len: usize| {
        let low = if len == min.len() { min.clone() } else { format!("1{}", "0".repeat(len - 1)) };
        let high = if len == max.len() { max.clone() } else { "9".repeat(len) };
        between(&low, &high)
    };
    (min.len()..=max.len()).map(of_length).collect::<Vec<_>>().join("|")
}

/// The digit strings from `low` to `high`, which have one length.
fn between(low: &str, high: &str) -> String {
    let (Some(first), Some(last)) = (low.bytes().next(), high.bytes().next()) else {
        return String::new();
    };
    let (low, high, rest) = (&low[1..], &high[1..], low.len() - 1);
    let (zeros, nines) = ("0".repeat(rest), "9".repeat(rest));
    let any = |first: u8, last: u8| {
        format!("[{}-{}][0-9]{{{rest}}}", char::from(first), char::from(last))
    };
    if low == zeros && high == nines {
        return any(first, last);
    }
    if first == last {
        return format!("{}{}", char::from(first), between(low, high));
    }
    let middle = if first + 1 < last { any(first + 1, last - 1) + "|" } else { String::new() };
    format!(
        "(?:{}{}|{middle}{}{})",
        char::from(first),
        between(low, &nines),
        char::from(last),
        between(&zeros, high)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(automaton: &Automaton, text: &str) -> bool {
        let end = text.bytes().fold(vec![0], |states, byte| {
            let edges = states.iter().flat_map(|&state| &automaton.states[state as usize].edges);
            edges
                .filter(|edge| (edge.low..=edge.high).contains(&byte))
                .map(|edge| edge.to)
                .collect()
        });
        end.iter().any(|&state| automaton.states[state as usize].accepts)
    }

    #[test]
    fn integer_ranges_are_exact() {
        for (min, max) in [(0, 0), (0, 255), (7, 1093), (-128, 127), (-310, -9), (99, 100)] {
            let rule = Rule::Int(Int { min: Wide::signed(min), max: Wide::signed(max) });
            let automaton = build(&rule).unwrap();
            for text in (-1200..1200).map(|n| n.to_string()).chain(["-0".into(), "07".into()]) {
                assert_eq!(
                    accepts(&automaton, &text),
                    rule.accepts(&text),
                    "{text} in {min}..={max}"
                );
            }
        }
    }

    #[test]
    fn dates_are_exact() {
        let automaton = build(&Rule::Date).unwrap();
        for year in [0, 4, 100, 1900, 2000, 2023, 2024, 2100, 9996] {
            for (month, day) in (0..14).flat_map(|month| (0..33).map(move |day| (month, day))) {
                let text = format!("{year:04}-{month:02}-{day:02}");
                assert_eq!(accepts(&automaton, &text), Rule::Date.accepts(&text), "{text}");
            }
        }
    }
}
