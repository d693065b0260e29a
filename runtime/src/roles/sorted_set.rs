//! Sorted sets. Members are compared by their encoded bytes.

use std::borrow::Borrow;
use std::ops::{Bound, RangeBounds};

use redis::Value;

use super::list::rank_range;
use crate::ops::{HasTtl, Pages, Paging, Request, TtlState, reply};
use crate::{Error, Invalid, Key, Op, Stored, kind};

impl<E: Stored, T: TtlState> Key<E, kind::SortedSet, T> {
    /// Validates and adds a member, or changes its score. Gives whether it is new.
    pub fn add(&self, member: &E::Input, score: f64) -> Op<bool>
    where
        T: HasTtl,
    {
        Op::new(
            E::SPEC,
            self.write("ZADD").and_then(|request| scored::<E>(request, member, score)),
            reply::flag,
        )
    }

    /// Adds all the members or none, and gives how many are new.
    pub fn add_all<'a, V: Borrow<E::Input> + ?Sized + 'a>(
        &self,
        members: impl IntoIterator<Item = (&'a V, f64)>,
    ) -> Op<u64>
    where
        T: HasTtl,
    {
        self.write_each(
            "ZADD",
            members,
            |request, (member, score)| scored::<E>(request, member.borrow(), score),
            self.no_change(),
        )
    }

    /// Adds to a member's score, which counts as 0 if it is missing, and gives the sum.
    pub fn increment(&self, member: &E::Input, by: f64) -> Op<f64>
    where
        T: HasTtl,
    {
        Op::new(
            E::SPEC,
            self.write("ZINCRBY").and_then(|request| scored::<E>(request, member, by)),
            |sum| reply::convert(&sum),
        )
    }

    /// Removes a member, and gives whether it was there.
    pub fn remove(&self, member: &E::Input) -> Op<bool> {
        Op::new(
            E::SPEC,
            self.write("ZREM").and_then(|request| request.value::<E>(member)),
            reply::flag,
        )
    }

    /// A member's score.
    pub fn score(&self, member: &E::Input) -> Op<Option<f64>> {
        Op::read(
            E::SPEC,
            self.query("ZSCORE").and_then(|request| request.value::<E>(member)),
            |score| reply::convert(&score),
        )
    }

    /// How many members there are.
    pub fn len(&self) -> Op<u64> {
        Op::read(E::SPEC, self.query("ZCARD"), reply::count)
    }

    /// The members at the given ranks, with their scores. Rank 0 has the lowest score.
    pub fn range_by_rank(&self, ranks: impl RangeBounds<u64>) -> Op<Vec<(E::Value, f64)>> {
        self.range(|request| Ok(request.arg(&rank_range(ranks))))
    }

    /// The same, with rank 0 at the highest score.
    pub fn rev_range_by_rank(&self, ranks: impl RangeBounds<u64>) -> Op<Vec<(E::Value, f64)>> {
        self.range(|request| Ok(request.arg(&rank_range(ranks)).arg("REV")))
    }

    /// At most `limit` members whose scores are in the range, lowest first.
    pub fn range_by_score(
        &self,
        scores: impl RangeBounds<f64>,
        limit: u32,
    ) -> Op<Vec<(E::Value, f64)>> {
        self.range(|request| {
            Ok(request.arg(&score_range(scores)?).arg("BYSCORE").arg("LIMIT").arg(0).arg(limit))
        })
    }

    fn range(
        &self,
        bounds: impl FnOnce(Request) -> Result<Request, Invalid>,
    ) -> Op<Vec<(E::Value, f64)>> {
        let request =
            self.query("ZRANGE").and_then(bounds).map(|request| request.arg("WITHSCORES"));
        Op::read(E::SPEC, request, |reply| {
            reply::alternating(reply)?.chunks_exact(2).map(member_and_score::<E>).collect()
        })
    }

    /// All members with their scores, lowest first.
    pub fn members(&self) -> Pages<(E::Value, f64)> {
        Pages::new(
            E::SPEC,
            self.query("ZRANGE"),
            Paging::RankWithScores,
            (2, member_and_score::<E>),
        )
    }

    /// Keeps only the `count` members with the highest scores, and gives how many it removed.
    pub fn trim_to_highest(&self, count: u32) -> Op<u64> {
        Op::new(
            E::SPEC,
            self.write("ZREMRANGEBYRANK").map(|request| request.arg(0).arg(-1 - i64::from(count))),
            reply::count,
        )
    }

    /// Keeps only the `count` members with the lowest scores, and gives how many it removed.
    pub fn trim_to_lowest(&self, count: u32) -> Op<u64> {
        Op::new(
            E::SPEC,
            self.write("ZREMRANGEBYRANK").map(|request| request.arg(count).arg(-1)),
            reply::count,
        )
    }

    /// Removes the members whose scores are in the range, and gives how many there were.
    pub fn remove_by_score(&self, scores: impl RangeBounds<f64>) -> Op<u64> {
        Op::new(
            E::SPEC,
            self.write("ZREMRANGEBYSCORE")
                .and_then(|request| Ok(request.arg(&score_range(scores)?))),
            reply::count,
        )
    }

    /// Removes and gives the member with the lowest score. If it is invalid, the error keeps its bytes.
    pub fn pop_lowest(&self) -> Op<Option<(E::Value, f64)>> {
        Op::read(E::SPEC, self.write("ZPOPMIN"), popped::<E>)
    }

    /// The same, for the highest score.
    pub fn pop_highest(&self) -> Op<Option<(E::Value, f64)>> {
        Op::read(E::SPEC, self.write("ZPOPMAX"), popped::<E>)
    }
}

fn scored<E: Stored>(request: Request, member: &E::Input, score: f64) -> Result<Request, Invalid> {
    if !score.is_finite() {
        return Err(Invalid::new("a finite score"));
    }
    request.arg(score).value::<E>(member)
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

fn member_and_score<E: Stored>(pair: &[Value]) -> Result<(E::Value, f64), Error> {
    Ok((reply::value::<E>(&pair[0])?, reply::convert(&pair[1])?))
}

fn popped<E: Stored>(reply: Value) -> Result<Option<(E::Value, f64)>, Error> {
    let Ok([member, score]) = <[Value; 2]>::try_from(reply::alternating(reply)?) else {
        return Ok(None);
    };
    Ok(reply::removed::<E>(member)?.zip(Some(reply::convert(&score)?)))
}
