//! Reads users' Rust for `scan`.
//!
//! It works on tokens, not on a syntax tree, because keys hide in macro bodies and because a build
//! script runs it unoptimised after every edit. For the same reason it only outlines each file, and
//! works backwards from the Redis calls that it finds.

mod calls;
mod clients;
mod connections;
mod expression;
mod flow;
mod imports;
mod lexer;
mod manifests;
mod outline;
mod program;
mod strings;
mod text;
mod tokens;
mod variables;

use std::sync::Arc;

use crate::diagnostic::Source;
use crate::model::{Declaration, Entry, Registry};
use crate::parallel;
use crate::scan::source::{Directive, Observed, Patterns, Reader, SyntaxError};
use crate::targets::{Language, rust::Rust};
use calls::{Calls, Generated};
use clients::Clients;
use flow::Flow;
use outline::File;
use program::Program;
use tokens::Tokens;

pub(crate) struct RustReader {
    /// Finds a syntax error that the tokens alone do not show.
    syntax_error: Option<fn(&str) -> Option<SyntaxError>>,
}

impl RustReader {
    /// For a build script. The compiler reports syntax errors, and better.
    pub const QUICK: Self = Self { syntax_error: None };
    #[cfg(feature = "cli")]
    pub const STRICT: Self = Self { syntax_error: Some(syntax_error) };

    fn file(&self, source: &Arc<Source>) -> Result<File, SyntaxError> {
        let tokens = lexer::lex(source)?;
        let check = self.syntax_error.filter(|_| tokens.is_shallow());
        check.and_then(|check| check(&source.text)).map_or_else(|| Ok(File::new(tokens)), Err)
    }
}

impl Reader for RustReader {
    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn read(
        &self,
        registry: &Registry,
        sources: &[Arc<Source>],
        patterns: &dyn Patterns,
    ) -> Vec<Result<Observed, SyntaxError>> {
        let name = |declared: &Declaration| Rust.identifier(declared);
        let generated = Generated {
            entries: registry.entry_ids().map(|id| (name(&registry[id].declared), id)).collect(),
            types: registry.types.iter().map(|named| name(&named.declared)).collect(),
        };
        let outlines = parallel::map(sources, 4, |source| self.file(source));
        let files: Vec<_> = outlines.iter().flatten().collect();
        let (program, clients) = (Program::new(&files), Clients::new(&files));
        let outlines: Vec<_> = outlines.iter().map(Result::as_ref).collect();
        parallel::map(&outlines, 4, |&file| {
            let file = file.map_err(Clone::clone)?;
            let (flow, sight) = (&Flow::new(&program, patterns), &clients.sight(file));
            let mut observed = Observed {
                directives: directives(&file.tokens),
                strings: strings::spellings(file, flow, patterns),
                ..Observed::default()
            };
            let (program, generated, uses_redis) = (&program, &generated, clients.are_used);
            Calls { file, program, flow, sight, generated, uses_redis }.observe(&mut observed);
            Ok(observed)
        })
    }

    fn constructor_call(&self, registry: &Registry, entry: &Entry) -> String {
        Rust.constructor_call(registry, entry)
    }

    fn operation(&self, name: &str) -> String {
        name.into()
    }
}

fn directives(tokens: &Tokens) -> Vec<Directive> {
    let source = &tokens.source;
    let comments = tokens.line_comments.iter();
    let comments = comments
        .filter(|it| source.text[it.start + 2..it.end].trim_start().starts_with("keyplan:"));
    let directive = |comment: &std::ops::Range<usize>| {
        let mut first = tokens.list.partition_point(|token| (token.start as usize) < comment.end);
        let start = tokens.list.get(first).map_or(source.text.len(), |token| token.start as usize);
        while tokens.is(first, b'#') {
            first = tokens.after(first + 1);
        }
        // rustfmt may have wrapped the statement.
        let is_import = tokens.level(first).take(3).any(|at| tokens.word(at) == "use");
        let last = tokens.until(first, if is_import { b";" } else { b";,{" });
        let end = tokens.list.get(last).map_or(source.text.len(), |token| token.start as usize);
        let line_end = source.line_range(source.line_of(start)).end;
        Directive { span: source.span(comment.clone()), next: start..end.max(line_end) }
    };
    comments.map(directive).collect()
}

#[cfg(feature = "cli")]
fn syntax_error(text: &str) -> Option<SyntaxError> {
    // A file for `include!` may be one expression.
    let error = syn::parse_file(text).err().filter(|_| syn::parse_str::<syn::Expr>(text).is_err());
    let error = error.map(|error| (error.span().byte_range().start, error.to_string()));
    // The spans keep each parsed text in memory.
    proc_macro2::extra::invalidate_current_thread_spans();
    error
}
