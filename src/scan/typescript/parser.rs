//! Runs oxc on a file, and holds the state of its lowering.

use std::path::Path;
use std::sync::Arc;

use oxc_allocator::Allocator;
use oxc_ast_visit::walk;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{SourceType, Span};

use crate::diagnostic::Source;
use crate::scan::front_end::{SyntaxError, module_path};
use crate::scan::ir::{Branch, Id, Interval, Module, UNKNOWN};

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
        lowering.out.add_comment(bytes(comment.span), "//", &lowering.statements);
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
}
