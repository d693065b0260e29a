//! Turns a `default` or an `example`, written in YAML, into the JSON that its type reads.

use std::cell::RefCell;

use foldhash::HashMap;
use serde_json::Value;

use super::yaml::{Content, Node, Pair};
use crate::diagnostic::{Report, Span};
use crate::model::{Definition, Record, Schemas, Type, Types, Union};

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 64;

/// The field that a value is written under.
#[derive(Clone, Copy)]
pub(super) enum Literal {
    Default,
    Example,
}

/// What fields state, by the place of the field. It can only be read once all types are known.
#[derive(Default)]
pub(super) struct Written {
    defaults: HashMap<Span, Node>,
    examples: HashMap<Span, Node>,
    schemas: RefCell<Schemas>,
}

impl Written {
    pub fn note(&mut self, field: &Pair, default: Option<&Node>, example: Option<&Node>) {
        self.defaults.extend(default.map(|node| (field.span.clone(), node.clone())));
        self.examples.extend(example.map(|node| (field.span.clone(), node.clone())));
    }

    /// Sets the default and the example of each field.
    pub fn assign(&self, types: &mut Types, report: &mut Report) {
        let mut read_all = |literal, nodes: &HashMap<Span, Node>| {
            let mut checked = HashMap::default();
            for field in types.iter().flat_map(|named| named.definition.fields()) {
                let span = &field.declared.span;
                if let Some(node) = nodes.get(span).filter(|_| !checked.contains_key(span)) {
                    checked
                        .insert(span.clone(), self.read(literal, node, &field.ty, types, report));
                }
            }
            checked
        };
        let defaults = read_all(Literal::Default, &self.defaults);
        let examples = read_all(Literal::Example, &self.examples);
        for field in types.0.iter_mut().flat_map(|named| named.definition.fields_mut()) {
            field.default = defaults.get(&field.declared.span).cloned().flatten();
            field.declared.example = examples.get(&field.declared.span).cloned().flatten();
        }
    }

    /// The JSON of a valid value. The defaults of nested fields are spelled out in it, so that
    /// a default cannot lead back to itself.
    pub fn read(
        &self,
        literal: Literal,
        node: &Node,
        ty: &Type,
        types: &Types,
        report: &mut Report,
    ) -> Option<String> {
        let (rule, field) = match literal {
            Literal::Default => ("invalid-default", "default"),
            Literal::Example => ("invalid-example", "example"),
        };
        if matches!(
            types.definition(ty.required()),
            Some(Definition::Extern { codec: Some(_), .. })
        ) {
            report
                .error(rule, &node.span, format!("a type with its own `codec` can have no {field}"))
                .help(format!("remove `{field}`"));
            return None;
        }
        let mut writer = Writer { written: self, types, json: String::new() };
        if writer.value(node, ty, 0).is_none() {
            report
                .error(
                    rule,
                    &node.span,
                    format!("this {field} is larger than 64 KiB, or holds itself"),
                )
                .help("shorten it, or give the fields inside it values that end the nesting");
            return None;
        }
        if let Err(invalid) = self.schemas.borrow_mut().check_json(types, ty, &writer.json) {
            report
                .error(rule, &node.span, format!("this {field} does not fit its type"))
                .label(invalid.to_string())
                .help(format!("change the {field}, or the type"));
            return None;
        }
        Some(writer.json)
    }
}

struct Writer<'a> {
    written: &'a Written,
    types: &'a Types,
    json: String,
}

impl Writer<'_> {
    /// Writes what `node` means as a `ty`. What does not fit is written as it is, to be refused
    /// by the validator.
    fn value(&mut self, node: &Node, ty: &Type, depth: usize) -> Option<()> {
        let types = self.types;
        match (types.resolve(ty), &node.content) {
            _ if depth > MAX_DEPTH => return None,
            (Type::Optional(_), _) if node.is_null() => self.json += "null",
            (Type::Optional(inner), _) => self.value(node, inner, depth)?,
            (ty, Content::Sequence(items)) => {
                let item_type = if let Type::List(item, _) = ty { item } else { &Type::Json };
                self.json.push('[');
                for item in items.iter() {
                    self.value(item, item_type, depth + 1)?;
                    self.json.push(',');
                }
                self.close(']');
            }
            (ty, Content::Mapping(pairs)) => self.object(pairs, ty, depth + 1)?,
            (_, Content::Empty) => self.json += "null",
            // A variant's name alone stands for the defaults of its fields, which must be spelled out.
            (ty, Content::Scalar { text, .. })
                if let Some(Definition::Union(union @ Union { tag: None, .. })) =
                    types.definition(ty)
                    && let Some(variant) =
                        union.variants.iter().find(|v| v.declared.name == **text)
                    && !variant.record.fields.is_empty() =>
            {
                self.variant(text, &[], union, depth + 1)?
            }
            (ty, Content::Scalar { text, quoted }) => {
                let as_text = || Value::from(&**text).to_string();
                let as_bool =
                    || ["true", "false"].into_iter().find(|word| node.is(word)).map(str::to_owned);
                let is_open = matches!(ty, Type::Json)
                    || matches!(types.definition(ty), Some(Definition::Extern { .. }));
                self.json += &match ty {
                    Type::Int(..) => node.integer().map(|number| number.to_string()),
                    Type::UnixTime(_) => {
                        node.numeral().filter(|text| text.parse::<serde_json::Number>().is_ok())
                    }
                    Type::Float(_) => node.float().map(|number| Value::from(number).to_string()),
                    Type::Bool => as_bool(),
                    Type::Bytes(_) => Some(Value::from(text.as_bytes()).to_string()),
                    _ if !is_open || *quoted => None,
                    _ if node.is_null() => Some("null".into()),
                    _ => as_bool().or_else(|| {
                        text.parse::<serde_json::Number>().ok().map(|_| text.to_string())
                    }),
                }
                .unwrap_or_else(as_text);
            }
        }
        (self.json.len() <= MAX_BYTES).then_some(())
    }

    fn object(&mut self, pairs: &[Pair], ty: &Type, depth: usize) -> Option<()> {
        let find = |name: &str| pairs.iter().find(|pair| &*pair.name == name);
        let (record, other): (Option<&Record>, _) = match (ty, self.types.definition(ty)) {
            (Type::Map(item, _), _) => (None, &**item),
            (_, Some(Definition::Record(record))) => (Some(record), &Type::Json),
            (_, Some(Definition::Union(union @ Union { tag: None, .. }))) => {
                return self.externally_tagged(pairs, union, depth);
            }
            (_, Some(Definition::Union(union))) => {
                let tag = find(union.tag.as_ref()?).and_then(|pair| pair.value.scalar());
                let variant =
                    union.variants.iter().find(|variant| Some(&*variant.declared.name) == tag);
                (
                    variant.map(|variant| &variant.record),
                    &Type::Text(keyplan_runtime::v3::codec::STRING),
                )
            }
            _ => (None, &Type::Json),
        };
        self.fields(pairs, record, other, depth)
    }

    fn externally_tagged(&mut self, pairs: &[Pair], union: &Union, depth: usize) -> Option<()> {
        let [Pair { name, value: Node { content: Content::Mapping(fields), .. }, .. }] = pairs
        else {
            return self.fields(pairs, None, &Type::Json, depth);
        };
        self.variant(name, fields, union, depth)
    }

    fn variant(&mut self, name: &str, fields: &[Pair], union: &Union, depth: usize) -> Option<()> {
        let variant = union.variants.iter().find(|variant| variant.declared.name == name);
        self.json += &format!("{{{}:", Value::from(name));
        self.fields(fields, variant.map(|variant| &variant.record), &Type::Json, depth)?;
        self.close('}');
        Some(())
    }

    /// Writes an object. A name that `record` does not declare has the type `other`.
    fn fields(
        &mut self,
        pairs: &[Pair],
        record: Option<&Record>,
        other: &Type,
        depth: usize,
    ) -> Option<()> {
        let find = |name: &str| pairs.iter().find(|pair| &*pair.name == name);
        let fields = record.map_or(&[][..], |record| &record.fields);
        self.json.push('{');
        for pair in pairs {
            let field = fields.iter().find(|field| field.declared.name == *pair.name);
            self.member(&pair.name, &pair.value, field.map_or(other, |field| &field.ty), depth)?;
        }
        for field in fields.iter().filter(|field| find(&field.declared.name).is_none()) {
            if let Some(node) = self.written.defaults.get(&field.declared.span) {
                self.member(&field.declared.name, node, &field.ty, depth)?;
            }
        }
        self.close('}');
        Some(())
    }

    fn member(&mut self, name: &str, node: &Node, ty: &Type, depth: usize) -> Option<()> {
        self.json += &format!("{}:", Value::from(name));
        self.value(node, ty, depth)?;
        self.json.push(',');
        Some(())
    }

    fn close(&mut self, bracket: char) {
        if self.json.ends_with(',') {
            self.json.pop();
        }
        self.json.push(bracket);
    }
}
