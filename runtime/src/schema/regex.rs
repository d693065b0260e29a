//! The `pattern` constraint: a regular expression that must match a whole text.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use regex_automata::meta;
use regex_syntax::ast::{self, Ast, ClassPerl, ClassPerlKind, ClassSetItem};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

const MAX_COMPILED_BYTES: usize = 2 << 20;

/// A registry's `pattern`, compiled on first use.
///
/// The syntax is the `regex` crate's, except that `\d`, `\s` and `\w` are ASCII and there are no
/// word or line boundaries.
#[derive(Clone)]
pub struct Regex {
    source: &'static str,
    engine: OnceLock<Result<Engine, RegexError>>,
}

/// Why a `pattern` cannot be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RegexError {
    /// It does not parse, for the given reason.
    Syntax(String),
    /// It has a word boundary or a multi-line anchor.
    Boundary,
    /// Its automaton would be too large.
    TooComplex,
}

#[derive(Clone)]
enum Engine {
    /// One ASCII class, repeated. Most ids are of this form, and it needs no automaton.
    Run {
        class: Box<[bool; 256]>,
        len: RangeInclusive<usize>,
    },
    General(meta::Regex),
}

impl Regex {
    /// Holds `source` until it is first needed.
    pub const fn new(source: &'static str) -> Self {
        Self { source, engine: OnceLock::new() }
    }

    /// The expression as the registry spells it.
    pub fn as_str(&self) -> &'static str {
        self.source
    }

    /// Compiles the expression now.
    pub fn compile(&self) -> Result<(), RegexError> {
        self.engine().as_ref().map(drop).map_err(Clone::clone)
    }

    /// Whether all of `text` matches. An expression that does not compile matches nothing.
    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        match self.engine() {
            Ok(Engine::Run { class, len }) => {
                len.contains(&text.len()) && text.bytes().all(|byte| class[usize::from(byte)])
            }
            Ok(Engine::General(regex)) => regex.is_match(text),
            Err(_) => false,
        }
    }

    /// The meaning of the expression, without the anchors that make it match a whole text.
    pub fn hir(&self) -> Result<Hir, RegexError> {
        let syntax = |error: &dyn fmt::Display| RegexError::Syntax(error.to_string());
        let ast = ast::parse::Parser::new().parse(self.source).map_err(|e| syntax(e.kind()))?;
        let Ok(ascii) =
            ast::visit(&ast, AsciiClasses { source: self.source, ..Default::default() });
        let hir = regex_syntax::parse(&ascii).map_err(|error| match &error {
            regex_syntax::Error::Translate(error) => syntax(error.kind()),
            other => syntax(other),
        })?;
        let looks = hir.properties().look_set();
        if looks.contains_word() || looks.contains_anchor_line() {
            return Err(RegexError::Boundary);
        }
        Ok(hir)
    }

    #[inline]
    fn engine(&self) -> &Result<Engine, RegexError> {
        self.engine.get_or_init(|| {
            let hir = self.hir()?;
            if let Some(run) = Engine::run(&hir) {
                return Ok(run);
            }
            let whole = Hir::concat(vec![Hir::look(Look::Start), hir, Hir::look(Look::End)]);
            meta::Builder::new()
                .configure(meta::Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES)))
                .build_from_hir(&whole)
                .map(Engine::General)
                .map_err(|_| RegexError::TooComplex)
        })
    }
}

impl Engine {
    fn run(hir: &Hir) -> Option<Self> {
        let HirKind::Repetition(repeat) = hir.kind() else { return None };
        let HirKind::Class(Class::Unicode(members)) = repeat.sub.kind() else { return None };
        let mut class = Box::new([false; 256]);
        for range in members.to_byte_class()?.iter() {
            class[usize::from(range.start())..=usize::from(range.end())].fill(true);
        }
        let len = repeat.min as usize..=repeat.max.map_or(usize::MAX, |max| max as usize);
        Some(Self::Run { class, len })
    }
}

/// Copies an expression, with each Perl class replaced by its ASCII form.
#[derive(Default)]
struct AsciiClasses<'a> {
    source: &'a str,
    copied: usize,
    output: String,
}

impl AsciiClasses<'_> {
    fn replace(&mut self, class: &ClassPerl) {
        let name = match class.kind {
            ClassPerlKind::Digit => "digit",
            ClassPerlKind::Space => "space",
            ClassPerlKind::Word => "word",
        };
        let not = if class.negated { "^" } else { "" };
        self.output += &self.source[self.copied..class.span.start.offset];
        self.output += &format!("[{not}[:{name}:]]");
        self.copied = class.span.end.offset;
    }
}

impl ast::Visitor for AsciiClasses<'_> {
    type Output = String;
    type Err = std::convert::Infallible;

    fn finish(self) -> Result<String, Self::Err> {
        Ok(self.output + &self.source[self.copied..])
    }

    fn visit_pre(&mut self, ast: &Ast) -> Result<(), Self::Err> {
        if let Ast::ClassPerl(class) = ast {
            self.replace(class);
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        if let ClassSetItem::Perl(class) = item {
            self.replace(class);
        }
        Ok(())
    }
}

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Regex {}

impl std::hash::Hash for Regex {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}

impl fmt::Debug for Regex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Regex").field(&self.source).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_text_must_match() {
        assert!(Regex::new("a|ab").is_match("ab"));
        assert!(!Regex::new("[a-z]{3}").is_match("abcd"));
        assert!(!Regex::new("a|b").is_match("ab"));
        assert!(!Regex::new("^a$").is_match("a\n"));
    }

    #[test]
    fn perl_classes_are_ascii() {
        assert!(!Regex::new(r"\d+").is_match("٣"));
        assert!(!Regex::new(r"[\w-]+x").is_match("éx"));
        assert!(Regex::new(r"\D\S").is_match("٣\u{a0}"));
        assert!(Regex::new(r"\p{Han}+").is_match("用户"));
    }

    #[test]
    fn boundaries_and_huge_automata_are_refused() {
        assert_eq!(Regex::new(r"a\b").compile(), Err(RegexError::Boundary));
        assert_eq!(Regex::new(r"((ab){999}){999}").compile(), Err(RegexError::TooComplex));
    }
}
