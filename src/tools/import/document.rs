//! A JSON file as a tree that keeps the order and the place of each value.

use std::sync::Arc;

use serde_json::value::RawValue;

use crate::diagnostic::{Source, Span};
use crate::tools::json::Members;

pub(super) struct Node<'a> {
    /// Its name in an object, or its index in an array.
    pub name: String,
    pub text: &'a str,
    pub children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        // This bounds the nesting, and so the recursion below.
        serde_json::from_str::<serde_json::Value>(text)?;
        Self::new(String::new(), text.trim())
    }

    fn new(name: String, text: &'a str) -> serde_json::Result<Self> {
        let members = if text.starts_with('{') {
            serde_json::from_str::<Members<'_>>(text)?.0
        } else if text.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            (0..).map(|index: usize| index.to_string()).zip(items).collect()
        } else {
            Vec::new()
        };
        let children = members.into_iter().map(|(name, value)| Self::new(name, value.get()));
        Ok(Self { name, text, children: children.collect::<Result<_, _>>()? })
    }

    /// Identifies it, and grows with its offset in the file.
    pub fn address(&self) -> usize {
        self.text.as_ptr().addr()
    }

    pub fn span(&self, source: &Arc<Source>) -> Span {
        let start = self.address() - source.text.as_ptr().addr();
        source.span(start..start + self.text.lines().next().map_or(0, str::len))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    pub fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    pub fn string(&self) -> Option<String> {
        serde_json::from_str(self.text).ok()
    }

    /// The items of an array, or else the value itself.
    pub fn items(&self) -> &[Self] {
        if self.text.starts_with('[') { &self.children } else { std::slice::from_ref(self) }
    }

    /// What a JSON pointer in a URL's fragment, such as `#/$defs/User`, points to.
    pub fn follow(&self, pointer: &str) -> Option<&Self> {
        let mut steps = pointer.strip_prefix('#')?.split('/');
        steps.next().filter(|first| first.is_empty())?;
        let unescape = |step| percent_decoded(step).replace("~1", "/").replace("~0", "~");
        steps.try_fold(self, |node, step| node.child(&unescape(step)))
    }

    pub fn pointer_to(&self, inner: &Self) -> String {
        let (mut pointer, mut node) = ("#".to_owned(), self);
        while node.address() != inner.address() {
            let after = node.children.partition_point(|it| it.address() <= inner.address());
            node = &node.children[after - 1];
            pointer += &format!("/{}", node.name.replace('~', "~0").replace('/', "~1"));
        }
        pointer
    }
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}
