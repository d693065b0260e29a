//! The alphabet of a pattern: literal characters and variables.

/// What a variable part looks like. From `Token` on, each can hold more than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Variable {
    Number,
    Uuid,
    Date,
    Email,
    Ip,
    Mac,
    Url,
    /// An id or a token that is none of the above.
    Token,
    /// A word that differs from key to key.
    Name,
    /// Text that is no `segment`.
    Text,
    /// Any text, or none.
    Rest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Symbol {
    Char(char),
    Variable(Variable),
}

impl Variable {
    /// Returns this variable if a `segment` can hold `symbols`, and `Text` otherwise.
    pub fn widened_for(self, symbols: &[Symbol]) -> Self {
        let is_wide = |own| matches!(own, Self::Ip | Self::Mac | Self::Url | Self::Text);
        let is_segment = keyplan_runtime::v3::codec::SEGMENT.accepts(&spell(symbols, 'x'))
            && !variables(symbols).any(is_wide);
        if is_segment { self } else { Self::Text }
    }
}

impl From<Variable> for Symbol {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl Symbol {
    pub fn is_variable(&self) -> bool {
        matches!(self, Self::Variable(_))
    }

    /// Whether it is a literal character that passes `test`.
    pub fn is_char(&self, test: impl Fn(char) -> bool) -> bool {
        matches!(*self, Self::Char(c) if test(c))
    }

    pub fn is_one_of(&self, characters: &str) -> bool {
        self.is_char(|c| characters.contains(c))
    }

    pub(super) fn is_delimiter(&self) -> bool {
        self.is_char(is_delimiter)
    }

    /// Whether it belongs to a word or a variable, and not to a separator.
    pub(super) fn is_in_word(&self) -> bool {
        self.is_variable() || self.is_char(char::is_alphanumeric)
    }
}

/// Whether `c` always ends a part of a key. Other separators, such as `-`, can be inside a token.
pub(super) fn is_delimiter(c: char) -> bool {
    matches!(c, ':' | '|' | '{' | '}') || c.is_ascii_control()
}

pub(crate) fn literal(text: &str) -> Vec<Symbol> {
    text.chars().map(Symbol::Char).collect()
}

/// Returns the text, with `placeholder` for each variable.
pub(crate) fn spell(symbols: &[Symbol], placeholder: char) -> String {
    symbols.iter().map(|own| if let Symbol::Char(c) = *own { c } else { placeholder }).collect()
}

pub(crate) fn variables(symbols: &[Symbol]) -> impl Iterator<Item = Variable> {
    symbols.iter().filter_map(|own| if let Symbol::Variable(own) = *own { Some(own) } else { None })
}
