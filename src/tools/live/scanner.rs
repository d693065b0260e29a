//! Goes through every key of a deployment, a page at a time.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use keyplan_runtime::Reply;

use super::contents;
use super::deployment::Deployment;
use super::node::{Node, labelled, number, refusal};
use super::seen::{Contents, Interest, Seen};
use crate::Error;
use crate::model::Structure;

const PAGE: u32 = 500;
/// A string is first read up to this offset, which for most is all of it.
const FIRST_READ: usize = 4095;

/// How fast to go.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub keys_per_second: Option<NonZeroU32>,
}

pub(crate) trait Inspector {
    type Tag;

    fn plan(&mut self, key: &[u8]) -> (Self::Tag, Interest);

    /// Gets each key that still exists.
    fn visit(&mut self, seen: Seen<Self::Tag>);
}

impl Deployment {
    /// Returns how many keys were seen. `SCAN` can repeat a key while the server resizes its table.
    pub(crate) fn scan(
        &mut self,
        pace: Pace,
        inspector: &mut impl Inspector,
    ) -> Result<u64, Error> {
        let sizes =
            self.nodes.iter_mut().map(|node| Ok(number::<u64>(&node.ask("DBSIZE")?).unwrap_or(0)));
        let style =
            ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} keys, {eta} left");
        let progress = ProgressBar::new(sizes.sum::<Result<u64, Error>>()?)
            .with_finish(ProgressFinish::AndClear);
        style.into_iter().for_each(|style| progress.set_style(style));
        // A low rate gets small pages, so that it is no burst and a long pause.
        let count =
            pace.keys_per_second.map_or(PAGE, |rate| (rate.get() / 10).clamp(1, PAGE)).to_string();
        let (started, mut scanned) = (Instant::now(), 0);
        for node in &mut self.nodes {
            let (mut cursor, mut keys) = (Some(b"0".to_vec()), Vec::new());
            while cursor.is_some() || !keys.is_empty() {
                progress.inc(keys.len() as u64);
                let mut page = ask(node, std::mem::take(&mut keys), inspector);
                // The next page of names comes with the answers about this one.
                if let Some(cursor) = &cursor {
                    node.queue("SCAN", &[cursor, b"COUNT", count.as_bytes()]);
                }
                let mut replies = node.exchange()?;
                page.retain_mut(|seen| seen.take_answers(&mut replies));
                if let Some(reply) = replies.next() {
                    (cursor, keys) = names(node, reply)?;
                }
                contents::read(node, &mut page)?;
                scanned += page.len() as u64;
                page.into_iter().for_each(|seen| inspector.visit(seen));
                if let Some(rate) = pace.keys_per_second {
                    std::thread::sleep(
                        Duration::from_secs_f64(progress.position() as f64 / f64::from(rate.get()))
                            .saturating_sub(started.elapsed()),
                    );
                }
            }
        }
        Ok(scanned)
    }
}

/// The cursor of the next page, and the names on this one.
type Page = (Option<Vec<u8>>, Vec<Vec<u8>>);

fn names(node: &Node, reply: Reply) -> Result<Page, Error> {
    if let Some(code) = refusal(&reply) {
        return Err(node.lost(&format!("it answers `SCAN` with {code}")));
    }
    let (cursor, keys) =
        labelled(reply).ok_or_else(|| node.lost("its reply to `SCAN` makes no sense"))?;
    Ok((Some(cursor).filter(|cursor| cursor != b"0"), keys))
}

fn ask<I: Inspector>(node: &mut Node, keys: Vec<Vec<u8>>, inspector: &mut I) -> Vec<Seen<I::Tag>> {
    let last_offset = FIRST_READ.to_string();
    let ask = |key: Vec<u8>| {
        let (tag, interest) = inspector.plan(&key);
        match interest {
            // This also tells whether it is a string.
            Interest::Contents(Structure::String) => {
                node.queue("GETRANGE", &[&key, b"0", last_offset.as_bytes()])
            }
            _ => node.queue("TYPE", &[&key]),
        }
        node.queue("MEMORY USAGE", &[&key]);
        // Last, so that it shows whether the key was there throughout.
        if interest.has_ttl() {
            node.queue("PTTL", &[&key]);
        }
        Seen {
            key,
            tag,
            interest,
            structure: None,
            ttl: None,
            bytes: None,
            len: 0,
            contents: Contents::Unread,
            groups: Vec::new(),
            refusal: None,
        }
    };
    keys.into_iter().map(ask).collect()
}

impl<T> Seen<T> {
    /// Returns whether the key still exists.
    fn take_answers(&mut self, replies: &mut impl Iterator<Item = Reply>) -> bool {
        let mut exists = match replies.next().unwrap_or_default() {
            // This answers `GETRANGE`, which was sent in place of `TYPE`.
            Reply::Bytes(value) if self.interest == Interest::Contents(Structure::String) => {
                (self.structure, self.len) = (Some(Structure::String), value.len() as u64);
                if value.len() <= FIRST_READ {
                    self.contents = Contents::Value(value);
                }
                true
            }
            reply => self.take_type(reply),
        };
        self.bytes = replies.next().as_ref().and_then(number);
        if self.interest.has_ttl() {
            let millis = replies
                .next()
                .and_then(|reply| self.unless_refused(reply))
                .as_ref()
                .and_then(number::<i64>);
            exists &= millis != Some(-2);
            self.ttl = millis.map(|millis| u64::try_from(millis).ok().map(Duration::from_millis));
        }
        exists
    }
}
