//! Decides which kind of type a schema is.

use foldhash::HashSet;

use super::document::Node;
use super::schema::{Reader, Schema, alternatives};

pub(super) enum Form<'a> {
    /// A scalar, a list, a map or `json`, which needs no name.
    Plain(Schema<'a>),
    Enum(Vec<Variant<'a>>),
    Record(Schema<'a>),
    /// With the name of its tag, unless it has `tagging: external`.
    Union(Option<String>, Vec<Variant<'a>>),
}

pub(super) struct Variant<'a> {
    pub name: String,
    pub node: &'a Node<'a>,
    /// The schema of its record. A variant without one is only a name.
    pub record: Option<Schema<'a>>,
}

/// `node` is where the schema is written.
pub(super) fn of<'a>(reader: &mut Reader<'a>, node: &'a Node<'a>, schema: Schema<'a>) -> Form<'a> {
    let mut rest = schema.clone();
    if let Some(names) = take_names(&mut rest) {
        reader.finish(rest);
        let value =
            |name| Variant { name, node: schema.values().map_or(node, |it| it.0), record: None };
        return Form::Enum(names.into_iter().map(value).collect());
    }
    if let Some(choice) = schema.choice() {
        rest.take(&choice.name);
        let whole = |node| (node, Schema([reader.read_whole(node).0, rest.0.clone()].concat()));
        let all: Vec<_> = alternatives(choice).into_iter().map(whole).collect();
        if let Some(form) = tagged(reader, &all).or_else(|| externally_tagged(reader, all)) {
            return form;
        }
    }
    if is_record(&schema) { Form::Record(schema) } else { Form::Plain(schema) }
}

fn is_record(schema: &Schema<'_>) -> bool {
    let is_closed = schema.get("additionalProperties").is_some_and(|it| it.text == "false")
        && schema.get("patternProperties").is_none();
    let has_fields = schema.children("properties").chain(schema.children("required")).count() > 0;
    schema.kind().is_some_and(|kind| kind == "object") && (has_fields || is_closed)
}

/// Takes out the values of a schema that lists texts.
fn take_names(schema: &mut Schema<'_>) -> Option<Vec<String>> {
    let (keyword, values) = schema.values()?;
    let names: Vec<_> = values.into_iter().map(Node::string).collect::<Option<_>>()?;
    schema.take(&keyword.name);
    schema.take_as("enum", |it| (it.children.len() == 1).then_some(()));
    schema.remove("type");
    Some(names)
}

type Alternative<'a> = (&'a Node<'a>, Schema<'a>);

/// A union of records, in each of which one field has a text of its own.
fn tagged<'a>(reader: &mut Reader<'a>, all: &[Alternative<'a>]) -> Option<Form<'a>> {
    all.first()?.1.children("properties").find_map(|tag| {
        let (mut variants, mut seen, mut optional) = (Vec::new(), HashSet::default(), Vec::new());
        for (node, schema) in all {
            let field = schema.children("properties").find(|it| it.name == tag.name)?;
            for name in take_names(&mut reader.read_whole(field)).filter(|_| is_record(schema))? {
                seen.insert(name.clone()).then_some(())?;
                variants.push(Variant { name, node, record: Some(schema.clone()) });
            }
            if !schema.children("required").any(|it| it.string().as_ref() == Some(&tag.name)) {
                optional.push(field);
            }
        }
        for field in optional {
            reader.lose(field, "this field is optional here, but a union's tag is required");
        }
        Some(Form::Union(Some(tag.name.clone()), variants))
    })
}

/// A union as serde writes it, of names and of records under their names. Names alone are an enum.
fn externally_tagged<'a>(reader: &mut Reader<'a>, all: Vec<Alternative<'a>>) -> Option<Form<'a>> {
    let mut variants = Vec::new();
    for (node, mut schema) in all {
        if let Some(names) = take_names(&mut schema) {
            variants.extend(names.into_iter().map(|name| Variant { name, node, record: None }));
        } else {
            let [only] = &schema.take("properties")?.children[..] else { return None };
            let record = reader.read_whole(only);
            record.children("properties").next().filter(|_| is_record(&record))?;
            schema.take("required").filter(|it| it.children.len() == 1)?;
            schema.take("additionalProperties").filter(|it| it.text == "false")?;
            schema.remove("type");
            variants.push(Variant { name: only.name.clone(), node, record: Some(record) });
        }
        schema.0.is_empty().then_some(())?;
    }
    variants.first()?;
    let has_records = variants.iter().any(|variant| variant.record.is_some());
    Some(if has_records { Form::Union(None, variants) } else { Form::Enum(variants) })
}
