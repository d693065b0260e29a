//! What the front ends share that walk the syntax tree of a library's parser.

use std::thread;

use super::front_end::SyntaxError;
use super::ir::{Directive, Id, Interval, Module, Node, UNKNOWN};

/// The libraries recurse without a limit, so each file gets a stack that fits how deep it can be.
const STACK_PER_TOKEN: usize = 16 << 10;
const MAX_OPEN_TOKENS: usize = 50_000;

/// Runs `lower` on a stack of its own. The `keywords` can only begin a statement.
pub(super) fn on_own_stack(
    text: &str,
    keywords: [&str; 3],
    lower: impl FnOnce() -> Result<Module, SyntaxError> + Send,
) -> Result<Module, SyntaxError> {
    let (all, open) = count_tokens(text, keywords);
    if open > MAX_OPEN_TOKENS {
        return Err((0, "an expression has more than 50,000 tokens".into()));
    }
    // A bracket or a comma in a string makes `open` too low, so the stack goes by all tokens.
    let stack = (4 << 20) + STACK_PER_TOKEN * all.min(MAX_OPEN_TOKENS);
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(stack).spawn_scoped(scope, lower);
        parser
            .map_err(|error| (0, format!("its parser cannot start: {error}")))?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Roughly how many tokens there are, and the most that belong to unfinished expressions at once.
fn count_tokens(text: &str, keywords: [&str; 3]) -> (usize, usize) {
    // For each open bracket, the count just after it, or after its last `else`.
    let (mut floors, mut all, mut count, mut most) = (vec![0], 0, 0, 0_usize);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    for token in text.split_inclusive(|c| !is_word(c)).filter(|token| !token.trim().is_empty()) {
        let floor = floors.len() - 1;
        match token.trim_end_matches(|c| !is_word(c)) {
            "else" => floors[floor] += 1,
            word if keywords.contains(&word) => count = floors[floor],
            _ => {}
        }
        (all, count) = (all + 1, count + 1);
        most = most.max(count);
        match token.as_bytes()[token.len() - 1] {
            b'(' | b'[' | b'{' => floors.push(count),
            b')' | b']' | b'}' if floors.len() > 1 => count = floors.pop().unwrap_or(0),
            b',' | b';' => count = floors[floor],
            _ => {}
        }
    }
    (all, most)
}

impl Module {
    /// Notes a line comment if it is a directive. `statements` are in order of their starts, and
    /// one with a body ends where that begins.
    pub fn add_comment(&mut self, comment: Interval, mark: &str, statements: &[Interval]) {
        let text = &self.source.text;
        if !text[comment.range()]
            .trim_start_matches(['/', '#'])
            .trim_start()
            .starts_with("keyplan:")
        {
            return;
        }
        let mut rest = text[comment.end as usize..].trim_start();
        while rest.starts_with(mark) {
            rest = rest.trim_start_matches(|c| !matches!(c, '\n' | '\r')).trim_start();
        }
        let start = (text.len() - rest.len()) as u32;
        // A formatter may have wrapped the statement.
        let next = statements.get(statements.partition_point(|it| it.start < start));
        let end = next.filter(|it| it.start == start).map_or(start, |it| it.end);
        self.directives.push(Directive { comment, statement: Interval { start, end } });
    }

    /// Makes a function of the node that was added before its parameters.
    pub fn finish_function(&mut self, function: Id, returns: &[Id], ty: Id) {
        let returns = if returns.is_empty() { &[UNKNOWN] } else { returns };
        let result = self.add_group(Node::Choice, returns, self.bytes(function));
        self.nodes[function as usize].0 = Node::Function(self.add_typed(result, ty));
    }

    /// Notes that the language checks `value`, as a validator does.
    pub fn add_check(&mut self, value: Id) -> Id {
        let validator = self.add_named(Node::Name, "assert", self.bytes(value));
        self.add_call(validator, &[value], self.bytes(value))
    }
}
