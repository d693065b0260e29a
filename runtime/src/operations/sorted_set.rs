//! Sorted sets. Redis compares members as bytes.

use std::ops::{Bound, RangeBounds};

use super::cursor::Paging;
use super::list::rank_range;
use super::op::Op;
use super::pages::Pages;
use super::values;
use crate::catalogue::Operation;
use crate::catalogue::table::*;
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Command, Reply, reply};
use crate::{AsMember, Error, Invalid, Key, Members, Stored, kind};

/// Members that a pop has removed, with their scores.
type Popped<V> = Vec<Result<(V, f64), Error>>;

impl<E: Members, R: 'static, T: TtlState> Key<E, kind::SortedSet<R>, T> {
    /// Validates and adds a member, or changes its score. Returns whether it is new.
    pub fn add<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized), score: f64) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(ZSET_ADD, |command| scored::<E, W>(command, member, score), reply::flag)
    }

    /// Adds all the members or none, and returns how many are new.
    pub fn add_all<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = (&'a V, f64)>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op_on_each(
            ZSET_ADD_ALL,
            members,
            |command, (member, score)| scored::<E, W>(command, member, score),
            reply::count,
        )
    }

    /// Adds to a member's score, which counts as 0 if it is missing, and returns the sum.
    pub fn increment<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized), by: f64) -> Op<f64>
    where
        T: HasTtl,
    {
        self.op(
            ZSET_INCREMENT,
            |command| scored::<E, W>(command, member, by),
            |sum| reply::number(&sum),
        )
    }

    /// Removes a member, and returns whether it was there.
    pub fn remove<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool> {
        self.op(ZSET_REMOVE, |command| command.member::<E, W>(member), reply::flag)
    }

    /// A member's score.
    pub fn score<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<Option<f64>> {
        self.op(SCORE, |command| command.member::<E, W>(member), reply::optional_number).or_miss()
    }

    /// The score of each of `members`, or `None` for one that is not there.
    pub fn scores<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = &'a V>,
    ) -> Op<Vec<Option<f64>>> {
        self.op_on_each(
            SCORES,
            members,
            |command, member| command.member::<E, W>(member),
            |scores| reply::list(scores)?.into_iter().map(reply::optional_number).collect(),
        )
    }

    /// A member's rank. Rank 0 has the lowest score.
    pub fn rank<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<Option<u64>> {
        self.op(RANK, |command| command.member::<E, W>(member), reply::optional_number).or_miss()
    }

    /// The same, with rank 0 at the highest score.
    pub fn rev_rank<W>(&self, member: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<Option<u64>> {
        self.op(REV_RANK, |command| command.member::<E, W>(member), reply::optional_number)
            .or_miss()
    }

    /// How many members there are.
    pub fn len(&self) -> Op<u64> {
        self.op(ZSET_LEN, Ok, reply::count).or_miss()
    }

    /// How many members have a score in the range.
    pub fn count_by_score(&self, scores: impl RangeBounds<f64>) -> Op<u64> {
        self.op(COUNT_BY_SCORE, |command| Ok(command.args(score_range(scores)?)), reply::count)
            .or_miss()
    }

    /// The members at the given ranks, with their scores. Rank 0 has the lowest score.
    pub fn range_by_rank(&self, ranks: impl RangeBounds<u64>) -> Op<Vec<(E::Member, f64)>> {
        self.range(RANGE_BY_RANK, |command| Ok(command.args(rank_range(ranks))))
    }

    /// The same, with rank 0 at the highest score.
    pub fn rev_range_by_rank(&self, ranks: impl RangeBounds<u64>) -> Op<Vec<(E::Member, f64)>> {
        self.range(REV_RANGE_BY_RANK, |command| Ok(command.args(rank_range(ranks)).arg("REV")))
    }

    /// At most `limit` members whose scores are in the range, lowest first.
    pub fn range_by_score(
        &self,
        scores: impl RangeBounds<f64>,
        limit: u32,
    ) -> Op<Vec<(E::Member, f64)>> {
        self.range(RANGE_BY_SCORE, |command| {
            Ok(command.args(score_range(scores)?).args(["BYSCORE", "LIMIT", "0"]).arg(limit))
        })
    }

    fn range(
        &self,
        operation: &'static Operation,
        bounds: impl FnOnce(Command) -> Result<Command, Invalid>,
    ) -> Op<Vec<(E::Member, f64)>> {
        let decode =
            |reply| reply::alternating(reply)?.chunks_exact(2).map(member_and_score::<E>).collect();
        self.op(operation, |command| Ok(bounds(command)?.arg("WITHSCORES")), decode).or_miss()
    }

    /// All members with their scores, lowest first.
    pub fn members(&self) -> Pages<(E::Member, f64)> {
        self.pages(ZSET_MEMBERS, Paging::SortedSet, (2, member_and_score::<E>))
    }

    /// Keeps only the `count` members with the highest scores, and returns how many it removed.
    pub fn trim_to_highest(&self, count: u32) -> Op<u64> {
        self.op(
            TRIM_TO_HIGHEST,
            |command| Ok(command.args([0, -1 - i64::from(count)])),
            reply::count,
        )
    }

    /// Keeps only the `count` members with the lowest scores, and returns how many it removed.
    pub fn trim_to_lowest(&self, count: u32) -> Op<u64> {
        self.op(TRIM_TO_LOWEST, |command| Ok(command.args([i64::from(count), -1])), reply::count)
    }

    /// Removes the members whose scores are in the range, and returns how many there were.
    pub fn remove_by_score(&self, scores: impl RangeBounds<f64>) -> Op<u64> {
        self.op(REMOVE_BY_SCORE, |command| Ok(command.args(score_range(scores)?)), reply::count)
    }

    /// Removes and returns the member with the lowest score. If it is invalid, the error keeps its bytes.
    pub fn pop_lowest(&self) -> Op<Option<(E::Value, f64)>> {
        self.op(POP_LOWEST, Ok, |reply| popped::<E>(reply)?.pop().transpose()).or_miss()
    }

    /// The same, for the highest score.
    pub fn pop_highest(&self) -> Op<Option<(E::Value, f64)>> {
        self.op(POP_HIGHEST, Ok, |reply| popped::<E>(reply)?.pop().transpose()).or_miss()
    }

    /// Removes and gives up to `count` members, lowest first. Each has a result of its own, so that
    /// an invalid one does not lose the others.
    pub fn pop_lowest_many(&self, count: u32) -> Op<Popped<E::Value>> {
        self.op(POP_LOWEST_MANY, |command| Ok(command.arg(count)), popped::<E>)
    }

    /// The same, highest first.
    pub fn pop_highest_many(&self, count: u32) -> Op<Popped<E::Value>> {
        self.op(POP_HIGHEST_MANY, |command| Ok(command.arg(count)), popped::<E>)
    }
}

fn scored<E: Stored, W>(
    command: Command,
    member: &(impl AsMember<E::Input, W> + ?Sized),
    score: f64,
) -> Result<Command, Invalid> {
    if !score.is_finite() {
        return Err(Invalid::new("a finite score"));
    }
    command.arg(score).member::<E, W>(member)
}

fn score_range(scores: impl RangeBounds<f64>) -> Result<[String; 2], Invalid> {
    let spell = |bound: Bound<&f64>, unbounded: &str| match bound {
        Bound::Included(score) | Bound::Excluded(score) if score.is_nan() => {
            Err(Invalid::new("a score that is a number"))
        }
        Bound::Included(score) => Ok(format!("{score:?}")),
        Bound::Excluded(score) => Ok(format!("({score:?}")),
        Bound::Unbounded => Ok(unbounded.to_owned()),
    };
    Ok([spell(scores.start_bound(), "-inf")?, spell(scores.end_bound(), "+inf")?])
}

fn member_and_score<E: Members>(pair: &[Reply]) -> Result<(E::Member, f64), Error> {
    Ok((values::member::<E>(&pair[0])?, reply::number(&pair[1])?))
}

fn popped<E: Stored>(reply: Reply) -> Result<Popped<E::Value>, Error> {
    let decode = |pair: &[Reply]| Ok((values::removed::<E>(&pair[0])?, reply::number(&pair[1])?));
    Ok(reply::alternating(reply)?.chunks_exact(2).map(decode).collect())
}
