//! Where the next page of a collection begins.
//!
//! Ranks shift as items come and go. So a page by rank begins with the last items of the page
//! before, and if it does not find them, it looks further back.

use crate::Error;
use crate::catalogue::Kind;
use crate::wire::{Command, Reply, reply};

const PAGE: u64 = 500;
/// A list can hold an item twice, so it takes a run of them to recognise a place.
const LIST_OVERLAP: usize = 16;

#[derive(Debug)]
pub(super) struct Cursor {
    kind: Kind,
    /// The cursor of a scan, or a rank. `None` after the last page.
    next: Option<u64>,
    /// The values of the last items that were given.
    tail: Vec<Reply>,
    /// Whether a list has changed so much that it is being read from its start again.
    pub has_restarted: bool,
}

impl Cursor {
    pub fn new(kind: Kind) -> Self {
        Self { kind, next: Some(0), tail: Vec::new(), has_restarted: false }
    }

    /// Completes the command for the next page, if there is one.
    pub fn request(&self, start: Command) -> Option<Command> {
        let next = self.next?;
        let command = start.arg(next);
        Some(match self.kind {
            Kind::List => command.arg(next + PAGE - 1),
            Kind::SortedSet => command.arg(next + PAGE - 1).arg("WITHSCORES"),
            _ => command.arg("COUNT").arg(PAGE),
        })
    }

    /// Takes the reply to that, and returns the values of its new items.
    pub fn advance(&mut self, page: Reply) -> Result<Vec<Reply>, Error> {
        if matches!(self.kind, Kind::Map | Kind::Set) {
            let [next, values] = reply::tuple(page)?;
            self.next = Some(reply::number(&next)?).filter(|&next| next != 0);
            return reply::list(values);
        }
        let (mut values, rank) = (reply::alternating(page)?, self.next.unwrap_or(0));
        let (given, stride, overlap) = match self.kind {
            Kind::List => (self.end_of_tail(&values), 1, LIST_OVERLAP),
            _ => (self.end_of_lower(&values), 2, 1),
        };
        if given.is_none() && rank > 0 {
            self.next = Some(rank.saturating_sub(PAGE / 2));
            return Ok(Vec::new());
        }
        self.has_restarted |= given.is_none() && self.kind == Kind::List;
        let is_full = values.len() == PAGE as usize * stride;
        self.next = is_full.then_some(rank + PAGE - overlap as u64);
        let given = given.unwrap_or(0);
        if is_full && given < values.len() {
            self.tail = values[values.len() - overlap * stride..].to_vec();
        }
        Ok(values.split_off(given))
    }

    /// How many of a list's `values` reach to the end of the tail, if that is among them.
    fn end_of_tail(&self, values: &[Reply]) -> Option<usize> {
        let is_same = |(a, b)| reply::bytes(a).ok() == reply::bytes(b).ok();
        (self.tail.len()..=values.len())
            .find(|&end| values[end - self.tail.len()..].iter().zip(&self.tail).all(is_same))
    }

    /// How many of a sorted set's `values` sort no later than the tail, if any do.
    fn end_of_lower(&self, values: &[Reply]) -> Option<usize> {
        fn order([member, score]: &[Reply; 2]) -> (Option<f64>, Option<&[u8]>) {
            (reply::number(score).ok(), reply::bytes(member).ok())
        }
        let last = order(self.tail.first_chunk()?);
        let lower = values.as_chunks().0.partition_point(|item| order(item) <= last);
        (lower > 0).then_some(2 * lower)
    }
}
