//! Reads users' TypeScript and JavaScript for `scan`.
//!
//! It has no type checker. It follows values through names, imports, functions and classes, and
//! knows a client by where it comes from, by its declared type, or by its name.

mod calls;
mod flow;
mod lower;
mod outline;
mod parse;

use std::sync::Arc;

use crate::diagnostic::Source;
use crate::model::{Entry, Registry};
use crate::parallel;
use crate::scan::source::{Directive, Observed, Patterns, Reader, Spelling, SyntaxError};
use crate::targets::Language;
use crate::targets::typescript::TypeScript;
use flow::{Meaning, Place, Program};
use outline::{File, Node};

const EXTENSIONS: &[&str] = &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

pub(crate) struct TypeScriptReader;

impl Reader for TypeScriptReader {
    fn extensions(&self) -> &'static [&'static str] {
        EXTENSIONS
    }

    fn is_required(&self, registry: &Registry) -> bool {
        TypeScript.is_generated(registry)
    }

    fn read(
        &self,
        registry: &Registry,
        sources: &[Arc<Source>],
        patterns: &dyn Patterns,
    ) -> Vec<Result<Observed, SyntaxError>> {
        let outlines = parallel::map(sources, 4, parse::file);
        let files: Vec<_> = outlines.iter().flatten().collect();
        let entries =
            registry.entry_ids().map(|id| (TypeScript.identifier(&registry[id].declared), id));
        let program = Program::new(&files, entries.collect());
        let indexes = Vec::from_iter(0..files.len());
        let mut observed = parallel::map(&indexes, 4, |&index| {
            let mut observed = Observed {
                directives: directives(files[index]),
                strings: strings(&program, index, patterns),
                ..Observed::default()
            };
            calls::observe(&program, index, &mut observed);
            observed
        })
        .into_iter();
        let next = |outline: &Result<File, SyntaxError>| {
            outline.as_ref().map(|_| observed.next().unwrap_or_default()).map_err(Clone::clone)
        };
        outlines.iter().map(next).collect()
    }

    fn constructor_call(&self, registry: &Registry, entry: &Entry) -> String {
        TypeScript.constructor_call(registry, entry)
    }

    fn operation(&self, name: &str) -> String {
        TypeScript.operation(name)
    }
}

fn strings(program: &Program<'_>, index: usize, patterns: &dyn Patterns) -> Vec<Spelling> {
    let file = program.files[index];
    let mut found = Vec::new();
    for &(id, is_called_key) in &file.strings {
        // `${KEY}` spells nothing that the constant does not.
        if matches!(file.node(id), Node::Concat(parts) if parts.len() == 1 && !matches!(file.node(parts[0]), Node::Text(_)))
        {
            continue;
        }
        for meaning in program.own_meanings(Place { file: index, id }) {
            match meaning {
                Meaning::Text(text) if patterns.share_a_word_with(&text.text) => {
                    found.push(calls::spelling(program, text, is_called_key));
                }
                _ => {}
            }
        }
    }
    found
}

fn directives(file: &File) -> Vec<Directive> {
    let source = &file.source;
    let directive = |comment: &std::ops::Range<usize>| {
        source.text[comment.start + 2..comment.end].trim_start().strip_prefix("keyplan:")?;
        let mut start = comment.end;
        for line in source.text[comment.end..].split_inclusive('\n') {
            let code = line.trim_start();
            if !code.is_empty() && !code.starts_with("//") {
                start += line.len() - code.len();
                break;
            }
            start += line.len();
        }
        // A formatter may have wrapped the statement.
        let next = file.statements.partition_point(|statement| statement.start < start);
        let end =
            file.statements.get(next).filter(|it| it.start == start).map_or(start, |it| it.end);
        let line_end = source.line_range(source.line_of(start)).end;
        Some(Directive { span: source.span(comment.clone()), next: start..end.max(line_end) })
    };
    file.line_comments.iter().filter_map(directive).collect()
}
