//! Splits a format string into its texts and its placeholders.

#[derive(Clone, Copy)]
pub(super) enum Piece<'t> {
    Text(&'t str),
    Position(usize),
    Name(&'t str),
    /// A value that is padded, quoted or changed in some other way.
    Styled,
}

/// How a format string writes its placeholders.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// `{}`, `{0}` and `{name}`.
    Braces,
    /// `%s` and `%(name)s`.
    Percents,
}

pub(super) fn pieces(mut rest: &str, style: Style) -> Vec<Piece<'_>> {
    let (mut pieces, mut positions) = (Vec::new(), 0..);
    let is_mark = |c| if style == Style::Braces { c == b'{' || c == b'}' } else { c == b'%' };
    while let Some(at) = rest.bytes().position(is_mark) {
        let (mark, after) = rest[at..].split_at(1);
        // A doubled mark stands for itself.
        let is_doubled = after.starts_with(mark);
        let Some((name, is_plain, after)) = placeholder(after, style).filter(|_| !is_doubled)
        else {
            pieces.push(Piece::Text(&rest[..=at]));
            rest = &after[usize::from(is_doubled)..];
            continue;
        };
        pieces.extend((at > 0).then(|| Piece::Text(&rest[..at])));
        let position = if name.is_empty() { positions.next() } else { name.parse().ok() };
        pieces.push(match position {
            _ if !is_plain => Piece::Styled,
            Some(position) => Piece::Position(position),
            None => Piece::Name(name),
        });
        rest = after;
    }
    pieces.extend((!rest.is_empty()).then_some(Piece::Text(rest)));
    pieces
}

/// Reads what follows a mark. Returns the name, whether the value stays as it is, and the rest.
fn placeholder(text: &str, style: Style) -> Option<(&str, bool, &str)> {
    if style == Style::Braces {
        let (inside, rest) = text.split_once('}')?;
        let (name, format) = inside.split_once([':', '!']).unwrap_or((inside, ""));
        return Some((name, matches!(format, "" | "s" | "d"), rest));
    }
    let (name, text) =
        text.strip_prefix('(').and_then(|it| it.split_once(')')).unwrap_or(("", text));
    let (format, rest) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic())? + 1);
    Some((name, matches!(format, "s" | "d" | "i"), rest))
}
