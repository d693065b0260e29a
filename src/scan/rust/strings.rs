//! Finds the strings that may spell a key, wherever they go.

use super::expression::Expr;
use super::flow::{Flow, is_constant, is_conversion};
use super::outline::File;
use super::text::MAX_LEN;
use super::tokens::{Kind, REACH, Tokens, back};
use crate::scan::source::{Patterns, Spelling};

/// The bare literals in these are messages for people, or not data at all.
const QUIET_CALLS: &str = "print println eprint eprintln writeln panic todo unimplemented \
    unreachable assert assert_eq assert_ne debug_assert debug_assert_eq \
    trace debug info warn error log event span trace_span debug_span \
    info_span warn_span error_span anyhow bail ensure eyre env option_env \
    include_str include_bytes cfg expect context counter gauge histogram \
    route nest";

pub(super) fn spellings<'a>(
    file: &'a File,
    flow: &Flow<'_, 'a>,
    patterns: &dyn Patterns,
) -> Vec<Spelling> {
    let tokens = &file.tokens;
    // Most strings end here.
    let may_be_part = |&at: &usize| {
        matches!(tokens.kind(at), Kind::Text)
            && tokens.spelling(at).len() < MAX_LEN
            && !tokens.spelling(at).contains("://")
            && patterns.share_a_word_with(&tokens.string(at))
    };
    let parts: Vec<_> = file.strings.iter().copied().filter(may_be_part).collect();
    let mut candidates = Vec::new();
    let mut sum_end = 0;
    for &at in &file.strings {
        let range = match tokens.kind(at) {
            Kind::Word => at..tokens.after(at + 2),
            Kind::Text => joined_list(tokens, at).unwrap_or(at..at + 1),
            _ if at < sum_end || tokens.is(at + 1, b'=') => continue,
            _ => {
                sum_end = end_of_sum(tokens, at);
                tokens.chain_start(at)..sum_end
            }
        };
        let expr = Expr::new(file, range);
        let last_part = parts[..parts.partition_point(|&part| part < expr.end)].last();
        let is_compound = expr.end > expr.start + 1;
        // An earlier literal may come in through a variable.
        let from = match is_compound && last_part.is_some() {
            true => expr.function().map_or(expr.start, |function| function.name),
            false => expr.start,
        };
        if last_part.is_some_and(|&part| part >= from) || is_compound && names_constant(expr) {
            candidates.push(expr);
        }
    }
    candidates.sort_by_key(|expr| (expr.start, usize::MAX - expr.end));
    candidates.dedup_by_key(|expr| (expr.start, expr.end));

    let (mut spellings, mut used) = (Vec::new(), foldhash::HashSet::default());
    for expr in candidates {
        let first_literal =
            (expr.start..expr.end).find(|&at| matches!(tokens.kind(at), Kind::Text));
        if first_literal.is_some_and(|at| used.contains(&at)) || is_message(expr) {
            continue;
        }
        for text in flow.nearby(expr) {
            let own = text.literals.iter().filter(|literal| std::ptr::eq(literal.file, file));
            used.extend(
                own.map(|literal| literal.start).filter(|&at| at >= expr.start && at < expr.end),
            );
            if patterns.share_a_word_with(&text.text) {
                spellings
                    .push(Spelling { is_called_key: is_called_key(expr), ..text.spelling(expr) });
            }
        }
    }
    spellings
}

/// The tokens of `[…, "a", …].join(":")` or `.concat()`.
fn joined_list(tokens: &Tokens, literal: usize) -> Option<std::ops::Range<usize>> {
    let open = tokens.inside(literal);
    let end = tokens.after(open);
    let start = if tokens.is(back(open, 1), b'!') { back(open, 2) } else { open };
    (tokens.is(open, b'[') && matches!(tokens.word(end + 1), "join" | "concat"))
        .then(|| start..tokens.after(end + 2))
}

fn end_of_sum(tokens: &Tokens, plus: usize) -> usize {
    let ends = |&at: &usize| tokens.is_any(at, b",;={|<>") || tokens.word(at) == "as";
    let operands = tokens.level(plus).take(REACH).take_while(|at| !ends(at));
    operands.last().map_or(plus + 1, |last| tokens.after(last))
}

fn names_constant(expr: Expr<'_>) -> bool {
    let tokens = expr.tokens();
    (expr.start..expr.end).take(REACH).any(|at| match tokens.kind(at) {
        Kind::Word => is_constant(tokens.word(at)),
        Kind::Text => {
            let bytes = tokens.spelling(at).as_bytes();
            (1..bytes.len()).any(|at| bytes[at - 1] == b'{' && bytes[at].is_ascii_uppercase())
        }
        _ => false,
    })
}

fn is_message(expr: Expr<'_>) -> bool {
    let (tokens, open) = (expr.tokens(), expr.tokens().inside(expr.start));
    let caller = tokens.word(back(open, 1 + usize::from(tokens.is(back(open, 1), b'!'))));
    expr.end == expr.start + 1 && QUIET_CALLS.split(' ').any(|quiet| quiet == caller)
}

/// Whether it is the value of a variable or a field, or the result of a function, that ends in `key`.
fn is_called_key(expr: Expr<'_>) -> bool {
    let (tokens, before) = (expr.tokens(), back(expr.start, 1));
    let after = expr.end + if is_conversion(tokens.word(expr.end + 1)) { 4 } else { 0 };
    let name = match expr.function() {
        Some(function) if function.body.end == after + 1 => function.name,
        _ if tokens.is_any(before, b"=:") => back(before, 1),
        _ => return false,
    };
    tokens.word(name).ends_with("key")
}
