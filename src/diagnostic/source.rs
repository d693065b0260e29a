//! Files, and places in them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// The text of a file, with the name that findings show.
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// Drops a byte order mark, which some editors add.
    pub fn new(path: &Path, mut text: String) -> Arc<Self> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Arc::new(Self { name: path.display().to_string(), text, line_starts: OnceLock::new() })
    }

    /// The span of `range`, moved onto character boundaries within the text.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.max(start).min(self.text.len()));
        Span { source: Arc::clone(self), start: start as u32, end: end as u32 }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let ends = self.text.match_indices(['\n', '\r']);
            let ends = ends.filter(|&(at, _)| !self.text[at..].starts_with("\r\n"));
            std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect()
        })
    }

    /// The number, from 1, of the line that holds the byte at `offset`.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The bytes of a line, without its ending.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.line_starts().get(line - 1).copied().unwrap_or(self.text.len());
        let end = self.line_starts().get(line).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }
}

/// A stretch of a file.
#[derive(Clone)]
pub(crate) struct Span {
    pub source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    pub fn line(&self) -> usize {
        self.source.line_of(self.range().start)
    }

    /// The first line that the span touches, whole.
    pub fn line_text(&self) -> &str {
        &self.source.text[self.source.line_range(self.line())]
    }

    /// In characters, from 1.
    pub fn column(&self) -> usize {
        let line_start = self.source.line_range(self.line()).start;
        self.source.text[line_start..self.range().start].chars().count() + 1
    }

    /// Narrows the span to the first `part` within it, if the file spells it that way.
    pub fn find(&self, part: &str) -> Self {
        match self.text().find(part).map(|at| self.range().start + at) {
            Some(start) if !part.is_empty() => self.source.span(start..start + part.len()),
            _ => self.clone(),
        }
    }

    /// The last `part` within the span, if the file spells it that way.
    pub fn rfind(&self, part: &str) -> Option<Self> {
        let start = self.range().start + self.text().rfind(part).filter(|_| !part.is_empty())?;
        Some(self.source.span(start..start + part.len()))
    }

    /// The empty span at its end.
    pub fn end(&self) -> Self {
        Self { start: self.end, ..self.clone() }
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.start <= other.start && other.end <= self.end && self.source.name == other.source.name
    }

    pub(super) fn order(&self) -> (&str, u32, u32) {
        (&self.source.name, self.start, self.end)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.order() == other.order()
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.order().hash(state);
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line(), self.column())
    }
}
