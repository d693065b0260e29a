//! Reads `use` declarations.

use super::outline::File;
use super::tokens::{Tokens, back};

/// One name that a `use` brings in, or one glob.
#[derive(Clone, Default)]
pub(super) struct Import<'a> {
    /// It is never empty.
    pub path: Vec<&'a str>,
    /// `None` for a glob.
    pub name: Option<&'a str>,
    /// The token of the path's last name, or of the `*`.
    pub at: usize,
    /// Whether other modules can use it, and whether other crates can.
    pub is_shared: bool,
    pub is_public: bool,
}

pub(super) fn of(file: &File) -> Vec<Import<'_>> {
    let (tokens, mut imports) = (&file.tokens, Vec::new());
    for &at in &file.imports {
        let is_public = tokens.word(back(at, 1)) == "pub";
        let is_shared = is_public || tokens.word(back(tokens.before(at), 1)) == "pub";
        read(tokens, at + 1, Import { is_public, is_shared, ..Import::default() }, &mut imports);
    }
    imports.retain(|import| !import.path.is_empty());
    imports
}

/// Reads the tree that starts at `start`, below the path that `import` has so far.
fn read<'a>(tokens: &'a Tokens, start: usize, mut import: Import<'a>, all: &mut Vec<Import<'a>>) {
    for at in start..tokens.until(start, b",;") {
        match tokens.word(at) {
            "" if tokens.is(at, b'{') => {
                let items = tokens.items(at).into_iter();
                return items.for_each(|item| read(tokens, item.start, import.clone(), all));
            }
            "" if tokens.is(at, b'*') => (import.name, import.at) = (None, at),
            "" => {}
            "as" => {
                import.name = Some(tokens.word(at + 1)).filter(|name| !name.is_empty());
                break;
            }
            "self" if !import.path.is_empty() => import.at = at,
            name => {
                import.path.push(name);
                (import.name, import.at) = (Some(name), at);
            }
        }
    }
    all.push(import);
}
