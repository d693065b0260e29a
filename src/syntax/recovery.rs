//! Sets aside a declaration whose YAML does not parse, so that the rest of its file can be read.
//!
//! Its text becomes spaces, so every other place in the file stays where it is.

use std::ops::Range;

use granit_parser::Parser;

/// Without one of these, most of what is left would be reported in vain.
const ESSENTIAL: [&str; 8] =
    ["version", "name", "include", "params", "types", "entries", "scopes", "scripts"];

/// What was set aside.
pub(super) struct Gap {
    pub range: Range<usize>,
    /// Whether the rest can still be judged.
    pub is_contained: bool,
}

/// Blanks the declaration that stopped the parser, which was reading the `suspect` bytes. Its name
/// stays, so that what refers to it is no error. `None` if there is nothing left to blank.
pub(super) fn set_aside(text: &mut String, suspect: Range<usize>) -> Option<Gap> {
    let mut pieces = pieces(text);
    pieces.retain(|piece| piece.end >= suspect.start && piece.start <= suspect.end);
    let faulty = pieces.iter().find(|&piece| is_faulty(&text[piece.clone()]));
    let range = faulty.or(pieces.last())?.clone();
    let piece = &text[range.clone()];
    let is_contained = match name(piece) {
        _ if piece.starts_with(' ') => true,
        Some(name) => !ESSENTIAL.contains(&name),
        // A lone word is a field that is being typed.
        None => {
            piece.lines().filter(|line| has_content(line)).count() == 1
                && piece
                    .lines()
                    .next()
                    .is_some_and(|line| line.trim().chars().all(char::is_alphanumeric))
        }
    };
    let after_name = name(piece).map(|name| name.len() + 1);
    let kept = after_name.filter(|&end| !piece[end..].trim().is_empty()).unwrap_or(0);
    let blank = |byte| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { ' ' };
    let blanks: String = piece[kept..].bytes().map(blank).collect();
    text.replace_range(range.start + kept..range.end, &blanks);
    Some(Gap { range, is_contained })
}

fn has_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// Each top-level field, and each declaration under one, by indentation alone.
fn pieces(text: &str) -> Vec<Range<usize>> {
    let (mut starts, mut at) = (Vec::new(), 0);
    // Whether the lines below are declarations, and how far those are indented.
    let (mut is_section, mut inner) = (false, None);
    for line in text.split_inclusive(['\n', '\r']) {
        let rest = line.trim_start_matches(' ');
        let indent = line.len() - rest.len();
        if has_content(line) && !rest.starts_with(['\t', '-', '}', ']']) {
            if indent == 0 {
                is_section = name(line).is_some_and(|name| !has_content(&line[name.len() + 1..]));
                inner = None;
                starts.push(at);
            } else if is_section && *inner.get_or_insert(indent) == indent {
                starts.push(at);
            }
        }
        at += line.len();
    }
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts.iter().zip(ends).map(|(&start, end)| start..end).collect()
}

/// What stands before the colon of the first line, with its indentation.
fn name(piece: &str) -> Option<&str> {
    let (name, rest) = piece.split_once(':')?;
    let is_plain = !name.contains(['\n', '\r', '#', '{', '[']);
    (is_plain && rest.chars().next().is_none_or(char::is_whitespace)).then_some(name)
}

fn is_faulty(piece: &str) -> bool {
    // The anchor of an alias is in another piece.
    let alone = piece.replace('*', "_");
    name(piece).is_none() || Parser::new_from_str(&alone).any(|event| event.is_err())
}
