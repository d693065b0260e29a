//! The keywords that apply to one value, from wherever `allOf` and `$ref` bring them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::document::Node;

/// These keywords allow or refuse no value.
const ANNOTATIONS: &str = "$schema $id $anchor $comment $defs definitions title description default
    examples example deprecated readOnly writeOnly discriminator";

/// The keywords that have not been carried over yet. One name can occur several times.
#[derive(Clone, Default)]
pub(super) struct Schema<'a>(pub Vec<&'a Node<'a>>);

impl<'a> Schema<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Node<'a>> {
        self.0.iter().copied().find(|keyword| keyword.name == name)
    }

    /// Takes out the first keyword of this name, and those that repeat it.
    pub fn take(&mut self, name: &str) -> Option<&'a Node<'a>> {
        let first = self.get(name)?;
        self.0.retain(|keyword| keyword.name != name || keyword.text != first.text);
        Some(first)
    }

    /// Takes out the keyword if `read` makes something of it.
    pub fn take_as<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&'a Node<'a>) -> Option<T>,
    ) -> Option<(T, &'a Node<'a>)> {
        let value = read(self.get(name)?)?;
        Some((value, self.take(name)?))
    }

    /// The children of each keyword of this name.
    pub fn children(&self, name: &str) -> impl Iterator<Item = &'a Node<'a>> {
        self.0.iter().filter(move |it| it.name == name).flat_map(|&keyword| &keyword.children)
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|keyword| keyword.name != name);
    }

    /// The one JSON type of its values, apart from `null`.
    pub fn kind(&self) -> Option<String> {
        let Some(kinds) = self.get("type") else {
            return self.get("properties").map(|_| "object".into());
        };
        let mut kinds = kinds.items().iter().filter_map(Node::string).filter(|it| it != "null");
        kinds.next().filter(|_| kinds.next().is_none())
    }

    /// The keyword that lists its alternatives.
    pub fn choice(&self) -> Option<&'a Node<'a>> {
        self.get("oneOf").or(self.get("anyOf"))
    }

    /// The keyword that lists its values, and those of them that are not `null`.
    pub fn values(&self) -> Option<(&'a Node<'a>, Vec<&'a Node<'a>>)> {
        let constant = self.get("const").map(|keyword| (keyword, vec![keyword]));
        let (keyword, mut values) =
            constant.or_else(|| self.get("enum").map(|it| (it, it.children.iter().collect())))?;
        values.retain(|value| value.text != "null");
        (!values.is_empty()).then_some((keyword, values))
    }
}

/// The alternatives of a `oneOf` or an `anyOf`, apart from `null`.
pub(super) fn alternatives<'a>(choice: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    let is_null = |it: &Node<'_>| it.child("type").is_some_and(|kind| kind.text == "\"null\"");
    choice.children.iter().filter(|it| !is_null(it)).collect()
}

/// Reads the schemas of one file, and notes what is lost.
pub(super) struct Reader<'a> {
    pub root: &'a Node<'a>,
    /// The schemas that have been found by each `$ref`, `$id` and `$anchor`.
    targets: HashMap<String, &'a Node<'a>>,
    /// By address, what a registry cannot hold, with the reason.
    pub refused: HashMap<usize, String>,
    /// By address, what is not carried over, with what follows from that.
    pub losses: BTreeMap<usize, (&'a Node<'a>, String)>,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Node<'a>) -> Self {
        let (mut targets, mut waiting) = (HashMap::default(), vec![root]);
        while let Some(node) = waiting.pop() {
            let id = node.child("$id").and_then(Node::string);
            let anchor = node.child("$anchor").and_then(Node::string).map(|it| format!("#{it}"));
            for name in id.into_iter().chain(anchor) {
                targets.entry(name).or_insert(node);
            }
            waiting.extend(node.children.iter().rev());
        }
        Self { root, targets, refused: HashMap::default(), losses: BTreeMap::new() }
    }

    pub fn lose(&mut self, node: &'a Node<'a>, why: &str) {
        self.losses.entry(node.address()).or_insert_with(|| (node, why.into()));
    }

    /// Reports the keywords that are left.
    pub fn finish(&mut self, schema: Schema<'a>) {
        for keyword in schema.0 {
            let why = match &*keyword.name {
                "oneOf" | "anyOf" | "type" => {
                    "the value is `json`, since a union needs variants that are records and have a tag"
                }
                "$ref" => "the value is `json`, since this refers to nothing in the file",
                "prefixItems" | "items" => "the items are `json`, since a registry has no tuples",
                _ => "the type accepts values that this refuses",
            };
            self.lose(keyword, why);
        }
    }

    /// Reports the node if it is refused.
    pub fn is_refused(&mut self, node: &'a Node<'a>) -> bool {
        let why = self.refused.get(&node.address()).cloned();
        why.inspect(|why| self.lose(node, why)).is_some()
    }

    /// The schema that a `$ref` or an `$id` names.
    pub fn target(&mut self, reference: &Node<'_>) -> Option<&'a Node<'a>> {
        let name = reference.string()?;
        let target = self.targets.get(&name).copied().or_else(|| self.root.follow(&name))?;
        self.targets.insert(name, target);
        Some(target)
    }

    /// The keywords of a schema and of its `allOf`.
    pub fn read(&mut self, node: &'a Node<'a>) -> Schema<'a> {
        let mut schema = Schema::default();
        if !node.is_object() && node.text != "true" {
            self.lose(node, "the value is `json`, since a registry has no type without values");
            return schema;
        }
        for keyword in &node.children {
            let name = &*keyword.name;
            if name == "allOf" {
                keyword.children.iter().for_each(|part| schema.0.extend(self.read(part).0));
            } else if !ANNOTATIONS.split_whitespace().any(|it| it == name)
                && !name.starts_with("x-")
                && !self.is_refused(keyword)
            {
                schema.0.push(keyword);
            }
        }
        schema
    }

    /// Puts the keywords that each `$ref` refers to in its place.
    pub fn expand(&mut self, mut schema: Schema<'a>) -> Schema<'a> {
        let mut seen = HashSet::default();
        while let Some((target, _)) = schema.take_as("$ref", |it| self.target(it)) {
            if seen.insert(target.address()) {
                schema.0.extend(self.read(target).0);
            }
        }
        schema
    }

    pub fn read_whole(&mut self, node: &'a Node<'a>) -> Schema<'a> {
        let schema = self.read(node);
        self.expand(schema)
    }

    /// Returns whether `null` is a value. A choice of one other schema becomes that schema.
    pub fn take_null(&mut self, schema: &mut Schema<'a>) -> bool {
        let lists = |name, null| {
            schema.get(name).is_some_and(|it| it.items().iter().any(|it| it.text == null))
        };
        let mut has_null = lists("type", "\"null\"") || lists("enum", "null");
        has_null |= schema.take("nullable").is_some_and(|it| it.text == "true");
        while let Some(choice) = schema.choice() {
            let others = alternatives(choice);
            has_null |= others.len() < choice.children.len();
            let [only] = others[..] else { break };
            schema.take(&choice.name);
            schema.0.extend(self.read(only).0);
        }
        has_null
    }
}
