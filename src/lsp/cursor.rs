//! Says where in a registry the cursor stands, from the text before it.
//!
//! That text is usually unfinished, so this follows only indentation, brackets and colons.

use crate::syntax::fields::{Expects, MappingSpec, Namespace};

/// A mapping or a list that has not ended.
#[derive(Default)]
struct Open<'a> {
    /// A line that is indented less ends it.
    indent: usize,
    is_flow: bool,
    is_list: bool,
    /// The field whose value is being written.
    field: Option<&'a str>,
    /// Its earlier fields, each with what follows on its line.
    written: Vec<(&'a str, &'a str)>,
}

impl<'a> Open<'a> {
    fn end_field(&mut self, value: &'a str) {
        self.written.extend(self.field.take().map(|field| (field, bare(value))));
    }
}

pub(super) struct Cursor<'a> {
    /// What the field, or the mapping, around the cursor takes.
    pub expects: Expects,
    /// Whether the name of a field comes here, and not a value.
    pub is_at_name: bool,
    /// The earlier fields of the mapping, with their values.
    pub written: Vec<(&'a str, &'a str)>,
}

impl<'a> Cursor<'a> {
    /// `None` in a comment, and below a field that the language does not have.
    pub fn after(text: &'a str, top: &'static MappingSpec) -> Option<Self> {
        let mut open = Vec::new();
        let (earlier, own) = text.split_at(text.rfind(['\n', '\r']).map_or(0, |end| end + 1));
        let mut rest = "";
        for line in earlier.split(['\n', '\r']).filter(|line| !bare(line).is_empty()) {
            rest = read_line(&mut open, line, rest).0;
        }
        if read_line(&mut open, own, rest).1 {
            return None;
        }
        let mut expects = Expects::Mapping(top);
        for field in open.iter().filter_map(|open| open.field) {
            expects = match expects {
                Expects::Mapping(spec) => spec.field(field)?.expects,
                Expects::Named(spec) | Expects::Listed(spec) => Expects::Mapping(spec),
                Expects::NamedEntries => Expects::Name(Namespace::Entry),
                _ => return None,
            };
        }
        let last = open.pop()?;
        Some(Self {
            expects,
            is_at_name: !last.is_list && last.field.is_none(),
            written: last.written,
        })
    }
}

/// A scalar without its quotes and its comment.
fn bare(text: &str) -> &str {
    text.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\''])
}

/// `pending` is the unfinished value of the line before. Returns that of this line, and whether it
/// ends in a comment.
fn read_line<'a>(open: &mut Vec<Open<'a>>, line: &'a str, pending: &'a str) -> (&'a str, bool) {
    let mut rest = line.trim_start();
    let indent = line.len() - rest.len();
    let item = rest.strip_prefix("- ");
    // The items of a list may stand right below their field.
    let depth = indent + usize::from(item.is_some());
    open.truncate(open.partition_point(|open| open.indent <= depth));
    match open.last_mut() {
        Some(last) if last.is_flow => {}
        Some(last) if last.indent == depth => last.end_field(pending),
        _ => open.push(Open { indent: depth, is_list: item.is_some(), ..Open::default() }),
    }
    rest = item.unwrap_or(rest);

    let (mut start, mut quote) = (0, None);
    for (at, c) in rest.char_indices() {
        let (token, Some(last)) = (rest[start..at].trim(), open.last_mut()) else { break };
        let begins_value = token.is_empty() || token.starts_with('&') && !token.contains(' ');
        match c {
            _ if quote.is_some() => quote = quote.filter(|&open| open != c),
            '"' | '\'' if begins_value => quote = Some(c),
            '#' if at == 0 || rest[..at].ends_with(' ') => return (token, true),
            '{' | '[' if begins_value => {
                let indent = last.indent + usize::from(!last.is_flow);
                open.push(Open { indent, is_flow: true, is_list: c == '[', ..Open::default() });
                start = at + 1;
            }
            '}' | ']' if last.is_flow => {
                open.pop();
                start = at + 1;
            }
            ',' if last.is_flow => {
                last.end_field(token);
                start = at + 1;
            }
            ':' if last.field.is_none()
                && rest[at + 1..].chars().next().is_none_or(char::is_whitespace) =>
            {
                last.field = Some(bare(token));
                start = at + 1;
            }
            _ => {}
        }
    }
    (&rest[start..], false)
}

/// The bytes of the name that `offset` is in, or at an end of.
pub(super) fn word_at(text: &str, offset: usize) -> std::ops::Range<usize> {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let after = text[offset..].trim_start_matches(is_in_name);
    text[..offset].trim_end_matches(is_in_name).len()..text.len() - after.len()
}
