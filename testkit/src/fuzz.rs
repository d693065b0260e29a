//! Seeded damage to valid input.
//!
//! `KEYPLAN_FUZZ_ROUNDS` and `KEYPLAN_FUZZ_SEED` make a longer or another run.

use fastrand::Rng;

/// What tends to find the edges of a parser.
const ODD_PIECES: [&str; 24] = [
    "0",
    "-1",
    "1e999",
    "4294967296",
    "18446744073709551615",
    "null",
    "\"\"",
    "[]",
    "{}",
    "{",
    "}",
    "[",
    "\"",
    "'",
    "\\",
    "#",
    "*",
    "\t",
    "\r",
    "\n",
    "\0",
    "é",
    "😀",
    "\u{feff}",
];

/// One generator for each round, so that a round which fails can be repeated alone.
pub fn rounds(default: u64) -> impl Iterator<Item = Rng> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = setting("KEYPLAN_FUZZ_SEED").unwrap_or(1);
    (first..first + setting("KEYPLAN_FUZZ_ROUNDS").unwrap_or(default)).map(|seed| {
        println!("KEYPLAN_FUZZ_SEED={seed}");
        Rng::with_seed(seed)
    })
}

/// Changes a few words or signs. Most changes keep the syntax, so that they reach the later checks.
pub fn damage(text: &str, random: &mut Rng) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let word_end = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
        let (piece, after) = rest.split_at(word_end.max(first.len_utf8()));
        pieces.push(piece);
        rest = after;
    }
    let words: Vec<_> = (0..pieces.len()).filter(|&at| pieces[at].starts_with(is_word)).collect();
    pieces.push("");
    for _ in 0..random.u8(1..4) {
        let anywhere = random.usize(..pieces.len());
        let [word, other] = [(); 2].map(|()| *random.choice(&words).unwrap_or(&anywhere));
        match random.u8(..8) {
            0 => pieces[anywhere] = "",
            1 => pieces[anywhere] = random.choice(ODD_PIECES).unwrap(),
            2 => pieces[anywhere] = pieces[random.usize(..pieces.len())],
            3 | 4 => pieces[word] = random.choice(ODD_PIECES).unwrap(),
            _ => pieces[word] = pieces[other],
        }
    }
    pieces.concat()
}

/// Replaces a few bytes with fewer or more.
pub fn damage_bytes(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let start = random.usize(..=bytes.len());
    let end = bytes.len().min(start + random.usize(..4));
    let new: Vec<_> = (0..random.u8(..4)).map(|_| random.u8(..)).collect();
    [&bytes[..start], &new, &bytes[end..]].concat()
}
