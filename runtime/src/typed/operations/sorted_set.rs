//! Sorted sets. Redis compares members as bytes.

use std::ops::RangeBounds;
use std::time::Duration;

use super::arguments::{self, member, members, scored};
use super::op::{Filling, Op};
use super::pages::Pages;
use super::values;
use super::waiting::WaitingPop;
use crate::catalogue::table::*;
use crate::typed::kind::{self, Piecewise, Whole};
use crate::typed::ttl::{HasTtl, TtlState};
use crate::wire::{Reply, reply};
use crate::{AsMember, Error, Key, Members, Stored};

/// Members with their scores.
type Scored<M> = Vec<(M, f64)>;

/// Members that a pop has removed, with their scores.
type Popped<V> = Vec<Result<(V, f64), Error>>;

impl<E: Members, F: Filling, T: TtlState> Key<E, kind::SortedSet<F>, T> {
    /// A member's score, which is `None` if the set lacks it.
    pub fn score<W>(
        &self,
        of: &(impl AsMember<E::Input, W> + ?Sized),
    ) -> Op<F::Found<Option<f64>>> {
        F::op(self.op(SCORE, &[&member::<E, W>(of)], reply::optional_number))
    }

    /// The score of each member, or `None` for one that the set lacks.
    pub fn scores<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        of: impl IntoIterator<Item = &'a V>,
    ) -> Op<F::Found<Vec<Option<f64>>>> {
        let scores =
            |scores| reply::list(scores)?.into_iter().map(reply::optional_number).collect();
        F::op(self.op(SCORES, &[&members::<E, W, V>(of)], scores))
    }

    /// A member's rank. Rank 0 has the lowest score.
    pub fn rank<W>(&self, of: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<F::Found<Option<u64>>> {
        F::op(self.op(RANK, &[&member::<E, W>(of)], reply::optional_number))
    }

    /// A member's rank from the top. Rank 0 has the highest score.
    pub fn rev_rank<W>(
        &self,
        of: &(impl AsMember<E::Input, W> + ?Sized),
    ) -> Op<F::Found<Option<u64>>> {
        F::op(self.op(REV_RANK, &[&member::<E, W>(of)], reply::optional_number))
    }

    /// How many members there are.
    pub fn len(&self) -> Op<F::Found<u64>> {
        F::op(self.op(ZSET_LEN, &[], reply::count))
    }

    /// How many members have a score in the range.
    pub fn count_by_score(&self, scores: impl RangeBounds<f64>) -> Op<F::Found<u64>> {
        F::op(self.op(COUNT_BY_SCORE, &[&arguments::scores(scores)], reply::count))
    }

    /// The members at the given ranks, with their scores. Rank 0 has the lowest score.
    pub fn range_by_rank(&self, ranks: impl RangeBounds<u64>) -> Op<F::Found<Scored<E::Member>>> {
        F::op(self.op(RANGE_BY_RANK, &[&arguments::ranks(ranks)], range::<E>))
    }

    /// The members at the given ranks from the top, with their scores. Rank 0 has the highest score.
    pub fn rev_range_by_rank(
        &self,
        ranks: impl RangeBounds<u64>,
    ) -> Op<F::Found<Scored<E::Member>>> {
        F::op(self.op(REV_RANGE_BY_RANK, &[&arguments::ranks(ranks)], range::<E>))
    }

    /// At most `limit` members whose scores are in the range, lowest first.
    pub fn range_by_score(
        &self,
        scores: impl RangeBounds<f64>,
        limit: u32,
    ) -> Op<F::Found<Scored<E::Member>>> {
        F::op(self.op(RANGE_BY_SCORE, &[&arguments::scores(scores), &limit], range::<E>))
    }

    /// Removes a member, and returns whether it was there.
    pub fn remove<W>(&self, old: &(impl AsMember<E::Input, W> + ?Sized)) -> Op<bool> {
        self.op(ZSET_REMOVE, &[&member::<E, W>(old)], reply::flag)
    }

    /// Removes the members whose scores are in the range, and returns how many there were.
    pub fn remove_by_score(&self, scores: impl RangeBounds<f64>) -> Op<u64> {
        self.op(REMOVE_BY_SCORE, &[&arguments::scores(scores)], reply::count)
    }

    /// Keeps only the `count` members with the highest scores, and returns how many it removed.
    pub fn trim_to_highest(&self, count: u32) -> Op<u64> {
        self.op(TRIM_TO_HIGHEST, &[&count], reply::count)
    }

    /// Keeps only the `count` members with the lowest scores, and returns how many it removed.
    pub fn trim_to_lowest(&self, count: u32) -> Op<u64> {
        self.op(TRIM_TO_LOWEST, &[&count], reply::count)
    }

    /// Removes and returns the member with the lowest score. If it is invalid, the error keeps its bytes.
    pub fn pop_lowest(&self) -> Op<Option<(E::Value, f64)>> {
        self.op(POP_LOWEST, &[], popped_one::<E>)
    }

    /// Removes and returns the member with the highest score. If it is invalid, the error keeps its bytes.
    pub fn pop_highest(&self) -> Op<Option<(E::Value, f64)>> {
        self.op(POP_HIGHEST, &[], popped_one::<E>)
    }

    /// Removes and returns up to `count` members, lowest first. Each has a result of its own, so that
    /// an invalid one does not lose the others.
    pub fn pop_lowest_many(&self, count: u32) -> Op<Popped<E::Value>> {
        self.op(POP_LOWEST_MANY, &[&count], popped::<E>)
    }

    /// Like `pop_lowest_many`, with the highest first.
    pub fn pop_highest_many(&self, count: u32) -> Op<Popped<E::Value>> {
        self.op(POP_HIGHEST_MANY, &[&count], popped::<E>)
    }
}

impl<E: Members, T: TtlState> Key<E, kind::SortedSet<Piecewise>, T> {
    /// Validates and adds a member, or changes its score. Returns whether it is new.
    pub fn add<W>(&self, new: &(impl AsMember<E::Input, W> + ?Sized), score: f64) -> Op<bool>
    where
        T: HasTtl,
    {
        self.op(ZSET_ADD, &[&member::<E, W>(new), &score], reply::flag)
    }

    /// Adds all the members or none, and returns how many are new.
    pub fn add_all<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        new: impl IntoIterator<Item = (&'a V, f64)>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.op(ZSET_ADD_ALL, &[&scored::<E, W, V>(new)], reply::count)
    }

    /// Adds to a member's score, which counts as 0 if it is missing, and returns the sum.
    pub fn increment<W>(&self, of: &(impl AsMember<E::Input, W> + ?Sized), by: f64) -> Op<f64>
    where
        T: HasTtl,
    {
        self.op(ZSET_INCREMENT, &[&member::<E, W>(of), &by], |sum| reply::number(&sum))
    }

    /// All members with their scores, lowest first.
    pub fn members(&self) -> Pages<(E::Member, f64)> {
        self.pages(ZSET_MEMBERS, range::<E>)
    }

    /// Removes and returns the member with the lowest score, and waits up to `timeout` for one to come.
    pub fn pop_lowest_within(&self, timeout: Duration) -> WaitingPop<(E::Value, f64)> {
        self.waiting(POP_LOWEST_WITHIN, timeout, popped_one::<E>)
    }

    /// Removes and returns the member with the highest score, and waits up to `timeout` for one to come.
    pub fn pop_highest_within(&self, timeout: Duration) -> WaitingPop<(E::Value, f64)> {
        self.waiting(POP_HIGHEST_WITHIN, timeout, popped_one::<E>)
    }
}

impl<E: Members, T: TtlState> Key<E, kind::SortedSet<Whole>, T> {
    /// Adds a member or changes its score, and returns whether it is new. A missing set stays
    /// missing, and returns `None`.
    pub fn add_if_present<W>(
        &self,
        new: &(impl AsMember<E::Input, W> + ?Sized),
        score: f64,
    ) -> Op<Option<bool>> {
        Whole::op(self.op(ZSET_ADD_IF_PRESENT, &[&member::<E, W>(new), &score], reply::flag))
    }

    /// Adds all the members or none, and returns how many are new. A missing set stays missing.
    pub fn add_all_if_present<'a, W, V: AsMember<E::Input, W> + ?Sized + 'a>(
        &self,
        new: impl IntoIterator<Item = (&'a V, f64)>,
    ) -> Op<Option<u64>> {
        Whole::op(self.op(ZSET_ADD_ALL_IF_PRESENT, &[&scored::<E, W, V>(new)], reply::count))
    }

    /// Adds to a member's score, which counts as 0 if the set lacks it, and returns the sum. A
    /// missing set stays missing.
    pub fn increment_if_present<W>(
        &self,
        of: &(impl AsMember<E::Input, W> + ?Sized),
        by: f64,
    ) -> Op<Option<f64>> {
        let sum = |sum| reply::number(&sum);
        Whole::op(self.op(ZSET_INCREMENT_IF_PRESENT, &[&member::<E, W>(of), &by], sum))
    }

    /// All members with their scores, lowest first, or `None` for a miss.
    pub fn members(&self) -> Op<Option<Scored<E::Member>>> {
        Whole::op(self.op(ZSET_MEMBERS_AT_ONCE, &[], range::<E>))
    }
}

fn range<E: Members>(reply: Reply) -> Result<Scored<E::Member>, Error> {
    let decode =
        |[member, score]: &[Reply; 2]| Ok((values::member::<E>(member)?, reply::number(score)?));
    reply::alternating(reply)?.as_chunks().0.iter().map(decode).collect()
}

fn popped<E: Stored>(reply: Reply) -> Result<Popped<E::Value>, Error> {
    let decode =
        |[member, score]: &[Reply; 2]| Ok((values::removed::<E>(member)?, reply::number(score)?));
    Ok(reply::alternating(reply)?.as_chunks().0.iter().map(decode).collect())
}

fn popped_one<E: Stored>(reply: Reply) -> Result<Option<(E::Value, f64)>, Error> {
    popped::<E>(reply)?.pop().transpose()
}
