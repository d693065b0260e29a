//! Measures two pieces of work against each other, and prints a row of a Markdown table.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Rounds alternate between the two sides, so that a noisy moment harms both.
const ROUNDS: usize = 21;
const ROUND: Duration = Duration::from_millis(8);

pub fn heading(section: &str) {
    println!(
        "\n### {section}\n\n| Case | keyplan | Peer | Peer's time | Ratio | Target |\n|---|--:|---|--:|--:|--:|"
    );
}

/// Times many calls of `ours` and of `theirs`. `target` is the ratio to reach.
pub fn compare<A, B>(
    case: &str,
    peer: &str,
    target: f64,
    mut ours: impl FnMut() -> A,
    mut theirs: impl FnMut() -> B,
) {
    let (our_calls, their_calls) = (calls_per_round(&mut ours), calls_per_round(&mut theirs));
    compare_runs(
        case,
        peer,
        target,
        ROUNDS,
        || each(our_calls, &mut ours),
        || each(their_calls, &mut theirs),
    );
}

/// Compares work that times itself, in seconds.
pub fn compare_runs(
    case: &str,
    peer: &str,
    target: f64,
    runs: usize,
    mut ours: impl FnMut() -> f64,
    mut theirs: impl FnMut() -> f64,
) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..runs).map(|_| (ours(), theirs())).unzip();
    let (ours, theirs) = (median(ours), median(theirs));
    let verdict = match target {
        0.0 => String::new(),
        _ if theirs / ours >= target - 0.005 => format!("{target}x"),
        _ => format!("{target}x **missed**"),
    };
    println!(
        "| {case} | {} | {peer} | {} | {:.2}x | {verdict} |",
        show(ours),
        show(theirs),
        theirs / ours
    );
}

/// Times `$calls` awaited calls of each side, in turn.
///
/// If one side is much faster, give a count for each, so that their rounds are about as long.
macro_rules! compare_async {
    ($runtime:expr, $case:expr, $peer:expr, $target:expr, [$our_calls:expr, $their_calls:expr], $ours:expr, $theirs:expr) => {{
        macro_rules! side {
            ($calls:expr, $work:expr) => {
                || {
                    $runtime.block_on(async {
                        let start = std::time::Instant::now();
                        for _ in 0..$calls {
                            std::hint::black_box(&$work);
                        }
                        start.elapsed().as_secs_f64() / f64::from($calls)
                    })
                }
            };
        }
        let (ours, theirs) = (side!($our_calls, $ours), side!($their_calls, $theirs));
        crate::timing::compare_runs($case, $peer, $target, 61, ours, theirs);
    }};
    ($runtime:expr, $case:expr, $peer:expr, $target:expr, $calls:expr, $ours:expr, $theirs:expr) => {
        compare_async!($runtime, $case, $peer, $target, [$calls, $calls], $ours, $theirs)
    };
}
pub(crate) use compare_async;

pub fn one_thread() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// Prints a figure that has no peer.
pub fn report(case: &str, figure: &str, remark: &str) {
    println!("| {case} | {figure} | {remark} | | | |");
}

fn calls_per_round<T>(work: &mut impl FnMut() -> T) -> u32 {
    let mut calls = 1;
    while each(calls, work) * f64::from(calls) < ROUND.as_secs_f64() {
        calls *= 2;
    }
    calls
}

/// The seconds that each of `calls` calls takes.
#[inline(never)]
pub fn each<T>(calls: u32, work: &mut impl FnMut() -> T) -> f64 {
    let start = Instant::now();
    for _ in 0..calls {
        black_box(&work());
    }
    start.elapsed().as_secs_f64() / f64::from(calls)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn show(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
        .into_iter()
        .find(|&(scale, _)| seconds >= scale)
        .unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) })
}

/// Returns the items of `inputs` in turn, without end.
pub fn cycle<'a, T>(inputs: &'a [T]) -> impl FnMut() -> &'a T {
    let mut items = inputs.iter().cycle();
    move || black_box(items.next().expect("there are inputs"))
}
