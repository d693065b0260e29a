//! Turns schemas into types, and names those that need a name.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::document::Node;
use super::forms::{self, Form, Variant};
use super::scalars;
use super::schema::{Reader, Schema};
use super::yaml::Pair;
use crate::model::Item;
use crate::text::visible_json;
use crate::tools::draft::{Names, singular, yaml_name, yaml_string};

/// A type that lies deeper than this in lists, maps and references gets a name.
const MAX_DEPTH: usize = 8;
const MAX_NAME_CHARACTERS: usize = 80;

/// A type where it is used.
#[derive(Clone)]
struct Usage<'a> {
    expression: String,
    is_optional: bool,
    constraints: Vec<Pair<'a>>,
}

impl<'a> Usage<'a> {
    fn of(expression: impl Into<String>, constraints: Vec<Pair<'a>>) -> Self {
        Self { expression: expression.into(), is_optional: false, constraints }
    }

    fn spelling(&self) -> String {
        format!("{}{}", self.expression, if self.is_optional { "?" } else { "" })
    }

    fn pairs(self, origin: &'a Node<'a>) -> Vec<Pair<'a>> {
        [vec![Pair::text("type", self.spelling(), origin)], self.constraints].concat()
    }
}

/// Whether a type has a name of its own, or gets that of its place if it needs one.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Own,
    AfterPlace,
}

struct Importer<'r, 'a> {
    reader: &'r mut Reader<'a>,
    names: Names,
    /// By the address of the schema.
    known: HashMap<usize, Usage<'a>>,
    /// The types that have a name and no definition yet.
    waiting: VecDeque<(String, &'a Node<'a>, Form<'a>, Naming)>,
    types: Vec<Pair<'a>>,
}

/// The type of the file's root, or else those of its definitions, and all that they refer to.
pub(super) fn all<'a>(reader: &mut Reader<'a>, file_name: &str) -> Vec<Pair<'a>> {
    let root = reader.root;
    let signs = ["type", "properties", "$ref", "oneOf", "anyOf", "allOf", "enum", "const"];
    let roots: Vec<_> = if signs.iter().any(|sign| root.child(sign).is_some()) {
        vec![root]
    } else {
        let lists = ["#/$defs", "#/definitions", "#/components/schemas"];
        lists.iter().filter_map(|list| root.follow(list)).flat_map(|it| &it.children).collect()
    };
    let mut importer = Importer {
        reader,
        names: Names::reserved(),
        known: HashMap::default(),
        waiting: VecDeque::new(),
        types: Vec::new(),
    };
    for root in roots {
        importer.usage(root, file_name, Naming::Own, 0);
    }
    while let Some((name, node, form, naming)) = importer.waiting.pop_front() {
        // The field describes a type that is written in its place.
        let mut pairs = Vec::from_iter(description(node).filter(|_| naming == Naming::Own));
        pairs.extend(importer.definition(&name, node, form));
        importer.types.push(Pair::typed(name, pairs, node));
    }
    importer.types
}

fn description<'a>(node: &'a Node<'a>) -> Option<Pair<'a>> {
    let text = node.child("description")?.string().filter(|text| !text.trim().is_empty())?;
    Some(Pair::text("description", yaml_string(&text), node))
}

/// What the file calls a schema. zod makes up names that begin with `__`.
fn own_name(node: &Node<'_>) -> Option<String> {
    let id = || Some(node.child("$id")?.string()?.rsplit('/').next()?.split('.').next()?.into());
    let key = Some(node.name.clone()).filter(|key| !key.is_empty() && !key.starts_with("__"));
    match key {
        Some(key) => id().or(Some(key)),
        None => node.child("title").and_then(Node::string).or_else(id),
    }
}

impl<'a> Importer<'_, 'a> {
    fn usage(
        &mut self,
        mut node: &'a Node<'a>,
        place: &str,
        mut naming: Naming,
        depth: usize,
    ) -> Usage<'a> {
        // TypeBox repeats a schema that has an id wherever it is used.
        if let Some(first) = node.child("$id").and_then(|id| self.reader.target(id)) {
            node = if first.text == node.text { first } else { node };
            naming = Naming::Own;
        }
        if let Some(known) = self.known.get(&node.address()) {
            return known.clone();
        }
        let name = own_name(node).filter(|_| naming == Naming::Own).unwrap_or(place.into());
        let name: String = name.chars().take(MAX_NAME_CHARACTERS).collect();
        let is_refused = self.reader.is_refused(node);
        let mut schema = if is_refused { Schema::default() } else { self.reader.read(node) };
        let mut is_optional = self.reader.take_null(&mut schema);
        let reference = schema.get("$ref").filter(|_| schema.0.len() == 1 && depth < MAX_DEPTH);
        let mut usage = match reference.and_then(|it| self.reader.target(it)) {
            Some(target) => self.usage(target, &name, Naming::Own, depth + 1),
            None => {
                let mut schema = self.reader.expand(schema);
                is_optional |= self.reader.take_null(&mut schema);
                match forms::of(self.reader, node, schema) {
                    Form::Plain(schema) if naming == Naming::AfterPlace && depth < MAX_DEPTH => {
                        self.plain(schema, &name, depth)
                    }
                    form => {
                        let name = self.names.take_for_type(&name);
                        self.waiting.push_back((name.clone(), node, form, naming));
                        Usage::of(name, Vec::new())
                    }
                }
            }
        };
        usage.is_optional |= is_optional;
        self.known.insert(node.address(), usage.clone());
        usage
    }

    fn plain(&mut self, mut schema: Schema<'a>, name: &str, depth: usize) -> Usage<'a> {
        let kind =
            if scalars::lists_integers(&schema) { Some("integer".into()) } else { schema.kind() };
        let scalar = |(name, constraints)| Some(Usage::of(name, constraints));
        let usage = match kind.as_deref() {
            Some("string") => scalar(scalars::text(self.reader, &mut schema)),
            Some("integer") => scalar(scalars::integer(&mut schema)),
            Some("number") => scalar(scalars::float(&mut schema)),
            Some("boolean") => scalar(("bool", Vec::new())),
            Some("array") => Some(self.list(&mut schema, name, depth)),
            Some("object") => Some(self.map(&mut schema, name, depth)),
            _ => None,
        };
        if usage.is_some() {
            schema.take("type");
        }
        self.reader.finish(schema);
        usage.unwrap_or_else(|| Usage::of("json", Vec::new()))
    }

    fn list(&mut self, schema: &mut Schema<'a>, name: &str, depth: usize) -> Usage<'a> {
        let is_tuple = schema.get("prefixItems").is_some();
        let item =
            schema.take_as("items", |it| (!is_tuple && !it.text.starts_with('[')).then_some(()));
        schema.take_as("uniqueItems", |it| (it.text == "false").then_some(()));
        let item = self.item(item.map(|it| it.1), name, depth);
        Usage::of(format!("list<{item}>"), scalars::lengths(schema, "Items"))
    }

    fn map(&mut self, schema: &mut Schema<'a>, name: &str, depth: usize) -> Usage<'a> {
        let is_any_text = |names: &Node<'_>| names.children.iter().all(|it| it.name == "type");
        schema.take_as("propertyNames", |names| is_any_text(names).then_some(()));
        schema.remove("properties");
        schema.remove("required");
        let for_any_name = |patterns: &'a Node<'a>| match &patterns.children[..] {
            [only] if matches!(&*only.name, "^(.*)$" | "^.*$" | ".*") => Some(only),
            _ => None,
        };
        let item = match schema.get("patternProperties") {
            Some(_) => schema.take_as("patternProperties", for_any_name).map(|it| it.0),
            None => schema.take("additionalProperties"),
        };
        let item = self.item(item, name, depth);
        Usage::of(format!("map<{item}>"), scalars::lengths(schema, "Properties"))
    }

    /// An item of the list or the map `owner`. With constraints, it needs a name.
    fn item(&mut self, node: Option<&'a Node<'a>>, owner: &str, depth: usize) -> String {
        let Some(node) = node else { return "json".into() };
        let name =
            if singular(owner) == owner { &format!("{owner} item") } else { singular(owner) };
        let usage = self.usage(node, name, Naming::AfterPlace, depth + 1);
        if usage.constraints.is_empty() {
            return usage.spelling();
        }
        let name = self.names.take_for_type(name);
        let named = Usage { is_optional: usage.is_optional, ..Usage::of(&name, Vec::new()) };
        self.types.push(Pair::typed(name, Usage { is_optional: false, ..usage }.pairs(node), node));
        self.known.insert(node.address(), named.clone());
        named.spelling()
    }

    fn definition(&mut self, name: &str, node: &'a Node<'a>, form: Form<'a>) -> Vec<Pair<'a>> {
        match form {
            Form::Plain(schema) => self.plain(schema, name, 0).pairs(node),
            Form::Enum(values) => {
                let mut taken = Names::default();
                let settings: Vec<_> =
                    values.iter().map(|it| variant_settings(it, &mut taken)).collect();
                if settings.iter().all(Vec::is_empty) {
                    let names: Vec<_> = values.iter().map(|it| yaml_name(&it.name)).collect();
                    return vec![Pair::text("enum", format!("[{}]", names.join(", ")), node)];
                }
                let value =
                    |(value, pairs): (Variant<'a>, _)| Pair::mapping(value.name, pairs, node);
                vec![Pair::mapping(
                    "enum",
                    values.into_iter().zip(settings).map(value).collect(),
                    node,
                )]
            }
            Form::Record(mut schema) => {
                let fields = Pair::mapping("fields", self.fields(&mut schema, name, None), node);
                let unknown = unknown_fields(&mut schema);
                self.reader.finish(schema);
                let unknown = unknown.map(|word| Pair::text("unknown_fields", word, node));
                [fields].into_iter().chain(unknown).collect()
            }
            Form::Union(tag, variants) => self.union(name, node, tag.as_deref(), variants),
        }
    }

    fn union(
        &mut self,
        name: &str,
        node: &'a Node<'a>,
        tag: Option<&str>,
        variants: Vec<Variant<'a>>,
    ) -> Vec<Pair<'a>> {
        // A union treats the unknown fields of all its variants alike.
        let records = variants.iter().filter_map(|variant| variant.record.clone());
        let mut unknowns = records.map(|mut record| unknown_fields(&mut record));
        let unknown =
            unknowns.next().flatten().filter(|&first| unknowns.all(|it| it == Some(first)));
        let (mut taken, mut pairs) = (Names::default(), Vec::new());
        for variant in variants {
            let mut settings = variant_settings(&variant, &mut taken);
            if let Some(mut schema) = variant.record {
                let fields = self.fields(&mut schema, &format!("{name} {}", variant.name), tag);
                settings
                    .extend((!fields.is_empty()).then(|| Pair::mapping("fields", fields, node)));
                if unknown.is_some() {
                    unknown_fields(&mut schema);
                }
                self.reader.finish(schema);
            }
            pairs.push(Pair::mapping(variant.name, settings, node));
        }
        let tagging = match tag {
            Some(tag) => Pair::text("tag", yaml_name(tag), node),
            None => Pair::text("tagging", "external", node),
        };
        let unknown = unknown.map(|word| Pair::text("unknown_fields", word, node));
        [tagging, Pair::mapping("variants", pairs, node)].into_iter().chain(unknown).collect()
    }

    /// Takes out the fields of the record `owner`, apart from its `tag`.
    fn fields(&mut self, schema: &mut Schema<'a>, owner: &str, tag: Option<&str>) -> Vec<Pair<'a>> {
        let required: HashSet<_> = schema.children("required").filter_map(Node::string).collect();
        let (mut seen, mut taken, mut fields) = (HashMap::default(), Names::default(), Vec::new());
        for node in schema.children("properties").filter(|node| Some(&*node.name) != tag) {
            if let Some(first) = seen.insert(node.name.clone(), node.text) {
                if first != node.text {
                    self.reader.lose(node, "the field has the type that is given first");
                }
                continue;
            }
            let mut pairs = self.field(node, owner, required.contains(&node.name));
            if !taken.take(&node.name, Item::Field) {
                pairs.push(Pair::text("rust_name", format!("field_{}", fields.len()), node));
            }
            fields.push(Pair::typed(&node.name, pairs, node));
        }
        for node in schema.children("required") {
            let name = node.string().filter(|name| Some(&**name) != tag);
            if let Some(name) = name.filter(|name| seen.insert(name.clone(), "").is_none()) {
                fields.push(Pair::text(name, "json", node));
            }
        }
        ["type", "properties", "required"].into_iter().for_each(|name| schema.remove(name));
        fields
    }

    fn field(&mut self, node: &'a Node<'a>, owner: &str, is_required: bool) -> Vec<Pair<'a>> {
        let mut usage = self.usage(node, &format!("{owner} {}", node.name), Naming::AfterPlace, 0);
        let default = node.child("default").filter(|it| !is_required && it.text != "null");
        let default = self.literal("default", default);
        let writes_null = is_required && usage.is_optional;
        usage.is_optional |= !is_required && default.is_none();
        let example = node.child("examples").and_then(|all| all.children.first());
        let settings = [
            default,
            writes_null.then(|| Pair::text("none_as", "\"null\"", node)),
            self.literal("example", example.or(node.child("example"))),
            description(node),
        ];
        usage.pairs(node).into_iter().chain(settings.into_iter().flatten()).collect()
    }

    /// JSON is YAML too.
    fn literal(&mut self, name: &str, node: Option<&'a Node<'a>>) -> Option<Pair<'a>> {
        let node = node.filter(|node| !self.reader.is_refused(node))?;
        let line: Vec<_> = node.text.split(['\n', '\r', '\t']).map(str::trim).collect();
        Some(Pair::text(name, visible_json(&line.concat()), node))
    }
}

/// `taken` has the names of the earlier variants.
fn variant_settings<'a>(variant: &Variant<'a>, taken: &mut Names) -> Vec<Pair<'a>> {
    let renamed = (!taken.take(&variant.name, Item::Variant)).then(|| {
        let name = taken.first_free(&["Value".into()], Item::Variant).replace('_', "");
        Pair::text("rust_name", name, variant.node)
    });
    description(variant.node).into_iter().chain(renamed).collect()
}

/// Takes out what a record says of other fields, if `unknown_fields` can say the same.
fn unknown_fields(schema: &mut Schema<'_>) -> Option<&'static str> {
    let has_patterns = schema.get("patternProperties").is_some();
    let word = |others: &Node<'_>| match others.text {
        "false" => (!has_patterns).then_some("reject"),
        _ => others.children.is_empty().then_some("keep"),
    };
    let taken = schema.take_as("additionalProperties", word);
    taken.or_else(|| schema.take_as("unevaluatedProperties", word)).map(|it| it.0)
}
