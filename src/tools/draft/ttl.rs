//! Guesses an entry's TTL from what its keys have left.

use std::time::Duration;

use crate::text::duration;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
/// The durations that people choose, by their unit.
const USUAL: [(u64, &[u64]); 4] = [
    (1, &[1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90]),
    (MINUTE, &[2, 3, 5, 10, 15, 20, 30, 45, 60, 90]),
    (HOUR, &[2, 3, 4, 6, 8, 12]),
    (DAY, &[1, 2, 3, 5, 7, 10, 14, 30, 60, 90, 180, 365]),
];

#[derive(Default)]
pub(super) struct Ttls {
    has_lasting_keys: bool,
    expiring: u32,
    /// The shortest and the longest.
    range: Option<(Duration, Duration)>,
}

fn round_up(left: Duration) -> Duration {
    let seconds = left.as_millis().div_ceil(1000) as u64;
    let mut usual = USUAL.iter().flat_map(|(unit, counts)| counts.iter().map(move |n| n * unit));
    let years = seconds.div_ceil(365 * DAY).min(1000) * 365 * DAY;
    Duration::from_secs(usual.find(|&usual| usual >= seconds).unwrap_or(years))
}

impl Ttls {
    /// `None` is a key that never expires.
    pub fn note(&mut self, left: Option<Duration>) {
        let Some(left) = left else { return self.has_lasting_keys = true };
        let (shortest, longest) = self.range.unwrap_or((left, left));
        self.range = Some((shortest.min(left), longest.max(left)));
        self.expiring = self.expiring.saturating_add(1);
    }

    /// A duration that tomorrow's keys stay within too. `None` if no key expires.
    pub fn bound(&self) -> Option<Duration> {
        let (shortest, longest) = self.range?;
        let usual = round_up(longest);
        // Unless a key has just been written, the whole TTL lies about one gap above the longest.
        let gap = (longest - shortest) / self.expiring;
        Some(if longest >= usual.mul_f64(0.9) { usual } else { round_up(longest + gap) })
    }

    /// The value of `ttl`, with its comment. The helpers write a fixed TTL, so it is only given if
    /// every key has nearly all of it left.
    pub fn guess(&self) -> String {
        let Some((bound, (shortest, longest))) = self.bound().zip(self.range) else {
            return "none".into();
        };
        // A TTL can be longer than any duration that a registry takes.
        let ttl = if longest > bound { "none".into() } else { duration(bound) };
        match () {
            () if self.has_lasting_keys => {
                format!("{{ max: {ttl}, optional: true }} # guess: only some keys expire")
            }
            () if longest <= bound && shortest >= bound.mul_f64(0.75) => {
                format!("{ttl} # guess: every key has about this left")
            }
            () => format!("{{ max: {ttl} }} # guess: the keys have up to this left"),
        }
    }
}
