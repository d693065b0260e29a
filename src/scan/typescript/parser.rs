//! Runs oxc on a file, and holds the state of its lowering.

use std::path::Path;
use std::sync::Arc;
use std::thread;

use oxc_allocator::Allocator;
use oxc_ast_visit::walk;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

use crate::diagnostic::Source;
use crate::scan::front_end::{SyntaxError, module_path};
use crate::scan::ir::{Branch, Directive, Id, Interval, Module, UNKNOWN};

/// oxc recurses without a limit, so each file gets a stack that fits how deep it can be.
const STACK_PER_TOKEN: usize = 16 << 10;
const MAX_OPEN_TOKENS: usize = 50_000;

pub(super) struct Lowering {
    pub out: Module,
    pub context: Context,
    /// What the function that is being read returns.
    pub returns: Vec<Id>,
    /// Each statement, in order of its start. One with a body ends where that begins.
    pub statements: Vec<Interval>,
}

/// What surrounds the code that is being read.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub block: Interval,
    /// The scope of a `var`.
    pub function: Interval,
    pub branch: Branch,
    /// The class or the object whose methods are being read, and its base.
    pub class: Id,
    pub base: Id,
    pub this: Id,
}

pub(super) fn bytes(span: Span) -> Interval {
    Interval { start: span.start, end: span.end }
}

pub(super) fn lower(source: &Arc<Source>) -> Result<Module, SyntaxError> {
    let (all, open) = count_tokens(&source.text);
    if open > MAX_OPEN_TOKENS {
        return Err((0, "an expression has more than 50,000 tokens".into()));
    }
    // A bracket or a comma in a string makes `open` too low, so the stack goes by all tokens.
    let stack = (4 << 20) + STACK_PER_TOKEN * all.min(MAX_OPEN_TOKENS);
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(stack).spawn_scoped(scope, || parse(source));
        parser
            .map_err(|error| (0, format!("its parser cannot start: {error}")))?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Roughly how many tokens there are, and the most that belong to unfinished expressions at once.
fn count_tokens(text: &str) -> (usize, usize) {
    // For each open bracket, the count just after it, or after its last `else`.
    let (mut floors, mut all, mut count, mut most) = (vec![0], 0, 0, 0_usize);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    for token in text.split_inclusive(|c| !is_word(c)).filter(|token| !token.trim().is_empty()) {
        let floor = floors.len() - 1;
        match token.trim_end_matches(|c| !is_word(c)) {
            "else" => floors[floor] += 1,
            // A statement begins, although no semicolon has ended the last.
            "const" | "let" | "export" => count = floors[floor],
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

fn parse(source: &Arc<Source>) -> Result<Module, SyntaxError> {
    let kind = SourceType::from_path(Path::new(&source.name)).unwrap_or_default();
    let kind = if kind.is_javascript() { kind.with_jsx(true) } else { kind };
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, &source.text, kind).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let at = error.labels.first().map_or(0, |label| label.offset() as usize);
        return Err((at, error.message.to_string()));
    }
    let mut lowering = Lowering {
        out: Module::new(source, module_path(source, "index")),
        context: Context {
            block: Interval::ALL,
            function: Interval::ALL,
            branch: Branch::ALWAYS,
            class: UNKNOWN,
            base: UNKNOWN,
            this: UNKNOWN,
        },
        returns: Vec::new(),
        statements: Vec::new(),
    };
    walk::walk_statements(&mut lowering, &parsed.program.body);
    for comment in parsed.program.comments.iter().filter(|comment| comment.is_line()) {
        lowering.directive(bytes(comment.span));
    }
    Ok(lowering.out.shrink())
}

impl Lowering {
    /// Runs `read`, and then restores the context.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let context = self.context;
        let value = read(self);
        self.context = context;
        value
    }

    /// Ends the statement that is being read where its body begins.
    pub fn begin_body(&mut self, body: Span) {
        if let Some(statement) = self.statements.last_mut().filter(|it| it.contains(body.start)) {
            statement.end = body.start;
        }
    }

    fn directive(&mut self, comment: Interval) {
        let text = &self.out.source.text;
        if !text[comment.range()].trim_start_matches('/').trim_start().starts_with("keyplan:") {
            return;
        }
        let mut rest = text[comment.end as usize..].trim_start();
        while rest.starts_with("//") {
            rest = rest.trim_start_matches(|c| !matches!(c, '\n' | '\r')).trim_start();
        }
        let start = (text.len() - rest.len()) as u32;
        // A formatter may have wrapped the statement.
        let next = self.statements.get(self.statements.partition_point(|it| it.start < start));
        let end = next.filter(|it| it.start == start).map_or(start, |it| it.end);
        self.out.directives.push(Directive { comment, statement: Interval { start, end } });
    }
}
