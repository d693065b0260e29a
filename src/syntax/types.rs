//! Reads the `types` section.

use keyplan_runtime::v3::codec::NoneAs;

use super::defaults::{self, Literal};
use super::fields::{MappingSpec, table};
use super::inline::Declarations;
use super::read::Fields;
use super::type_expr::{self, Known, Scope};
use super::yaml::{Content, Node, Pair};
use super::{declaration, spanned};
use crate::diagnostic::{Report, Span};
use crate::model::{
    Declaration, Definition, Enum, Field, Item, NamedType, Record, Spanned, Type, TypeId, Types,
    Union, Unknown, Variant, intern,
};
use crate::text::quoted;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Newtype,
    Enum,
    Record,
    Union,
    Extern,
}

impl Form {
    fn of(node: &Node, fields: Fields<'_>) -> Option<Self> {
        let has = |name: &str| fields.pairs.iter().any(|pair| &*pair.name == name);
        let forms = [
            ("tag", Self::Union),
            ("tagging", Self::Union),
            ("variants", Self::Union),
            ("fields", Self::Record),
            ("enum", Self::Enum),
            ("extern", Self::Extern),
            ("typescript", Self::Extern),
            ("python", Self::Extern),
            ("type", Self::Newtype),
        ];
        node.scalar()
            .map(|_| Self::Newtype)
            .or_else(|| forms.into_iter().find(|(name, _)| has(name)).map(|(_, form)| form))
    }

    fn spec(self) -> &'static MappingSpec {
        match self {
            Self::Newtype => &table::NEWTYPE,
            Self::Enum => &table::ENUM,
            Self::Record => &table::RECORD,
            Self::Union => &table::UNION,
            Self::Extern => &table::EXTERN,
        }
    }
}

/// A type's declaration, before its definition is read.
struct Raw<'a> {
    pair: &'a Pair,
    fields: Fields<'a>,
    form: Option<Form>,
}

impl Raw<'_> {
    /// The node that says what a newtype wraps.
    fn wrapped(&self) -> Option<&Node> {
        self.pair.value.scalar().map(|_| &self.pair.value).or(self.fields.get("type"))
    }
}

pub(super) fn read(all: Declarations, types: &mut Types, report: &mut Report) -> Scope {
    let Declarations { pairs, inline } = all;
    let raws: Vec<_> = pairs.iter().map(|pair| raw(pair, report)).collect();
    let mut scope = Scope {
        ids: pairs.iter().zip(0..).map(|(pair, id)| (pair.name.to_string(), TypeId(id))).collect(),
        inline,
        known: raws
            .iter()
            .map(|raw| {
                if raw.form.is_some_and(|form| form != Form::Newtype) {
                    Known::Composite
                } else {
                    Known::Broken
                }
            })
            .collect(),
        current: None,
        owner: None,
        capital_dates: Vec::new(),
        used: vec![false; pairs.len()],
        allows_empty: vec![false; pairs.len()],
    };
    for raw in &raws {
        let declared = declaration(raw.pair, raw.fields, Item::Type, report);
        // This stays if the definition cannot be read, and takes any default.
        types.0.push(NamedType { declared, definition: Definition::Newtype(Type::Json) });
    }
    let of_form =
        |form| (0..raws.len()).filter(|&id| raws[id].form == Some(form)).collect::<Vec<_>>();
    let newtypes = wrapped_first(&raws, of_form(Form::Newtype), &scope, report);
    // Constraints need the newtypes that they narrow, and variants the records that they name.
    let order = [
        of_form(Form::Enum),
        of_form(Form::Extern),
        newtypes,
        of_form(Form::Record),
        of_form(Form::Union),
    ];
    let mut defaults = defaults::Written::default();
    for id in order.concat() {
        scope.current = Some(TypeId(id));
        scope.owner = Some(raws[id].pair.span.clone());
        let mut reader =
            DefinitionReader { scope: &mut scope, defaults: &mut defaults, types, report };
        let definition = reader.definition(&raws[id]);
        // A newtype of a newtype forgets the name that it wraps, so it takes this over now.
        if let Some(wrapped) =
            raws[id].wrapped().and_then(|node| scope.ids.get(node.scalar()?.trim()))
        {
            types.0[id].declared.sensitive |= types[*wrapped].declared.sensitive;
        }
        scope.known[id] = match &definition {
            Some(Definition::Newtype(inner)) => Known::Newtype(inner.clone()),
            Some(Definition::Enum(declared)) => Known::Enum(declared.values),
            Some(_) => Known::Composite,
            None => Known::Broken,
        };
        if let Some(definition) = definition {
            types.0[id].definition = definition;
        }
    }
    scope.current = None;
    defaults.assign(types, report);
    for (id, raw) in raws.iter().enumerate() {
        let example =
            raw.fields.get("example").filter(|_| !scope.is_broken(&Type::Named(TypeId(id))));
        types.0[id].declared.example = example.and_then(|node| {
            defaults.read(Literal::Example, node, &Type::Named(TypeId(id)), types, report)
        });
    }
    scope
}

fn raw<'a>(pair: &'a Pair, report: &mut Report) -> Raw<'a> {
    let fields = pair.value.pairs();
    let mut form = Form::of(&pair.value, fields);
    // A registry may have an `int` of its own.
    if type_expr::builtin(&pair.name).is_some() && &*pair.name != "int" {
        report
            .error(
                "name-collision",
                &pair.span,
                format!("{} is a built-in type", quoted(&pair.name)),
            )
            .help("give this type another name");
        form = None;
    } else if let Some(form) = form {
        fields.allow_only(form.spec(), report);
    } else {
        report
            .error("missing-field", &pair.span, format!("{} does not say what kind of type it is", quoted(&pair.name)))
            .help("give it `type` (a newtype), `enum`, `fields` (a record), `tag` and `variants` (a union), or `extern`");
    }
    Raw { pair, fields, form }
}

/// Orders newtypes so that each comes after the one that it wraps, and leaves out those in a circle.
fn wrapped_first(
    raws: &[Raw<'_>],
    newtypes: Vec<usize>,
    scope: &Scope,
    report: &mut Report,
) -> Vec<usize> {
    let wrapped = |id: usize| {
        let spelled = raws[id].wrapped()?.scalar()?;
        // An `as` also reaches into lists and maps.
        let has_as = raws[id].fields.get("as").is_some();
        let leaf = spelled.rsplit('<').next().filter(|_| has_as).unwrap_or(spelled);
        let name = leaf.trim_matches(|c: char| c.is_whitespace() || "?>".contains(c));
        let name = if scope.ids.contains_key(spelled.trim()) { spelled.trim() } else { name };
        scope.ids.get(name).map(|id| id.0).filter(|&id| raws[id].form == Some(Form::Newtype))
    };
    let mut seen = vec![false; raws.len()];
    let mut order = Vec::new();
    for start in newtypes {
        let mut chain = Vec::new();
        let mut next = Some(start);
        while let Some(id) = next.filter(|&id| !seen[id]) {
            seen[id] = true;
            chain.push(id);
            next = wrapped(id);
        }
        match next.filter(|id| chain.contains(id)).map(|id| raws[id].pair) {
            Some(pair) => {
                report
                    .error(
                        "recursive-type",
                        &pair.span,
                        format!("the newtype {} wraps itself", quoted(&pair.name)),
                    )
                    .help("make one type in the circle wrap a built-in type");
            }
            None => order.extend(chain.into_iter().rev()),
        }
    }
    order
}

struct DefinitionReader<'a> {
    scope: &'a mut Scope,
    defaults: &'a mut defaults::Written,
    types: &'a Types,
    report: &'a mut Report,
}

impl DefinitionReader<'_> {
    fn definition(&mut self, raw: &Raw<'_>) -> Option<Definition> {
        let owner = (&raw.pair.span, &*quoted(&raw.pair.name));
        Some(match raw.form? {
            Form::Newtype => Definition::Newtype(self.newtype(raw)?),
            Form::Enum => {
                let values = raw.fields.require("enum", owner, "[a, b]", self.report)?;
                Definition::Enum(self.enumeration(values)?)
            }
            Form::Record => Definition::Record(self.record(raw.fields)),
            Form::Union => Definition::Union(self.union(raw.fields, owner)?),
            Form::Extern => {
                let codec = raw.fields.get("codec").and_then(|node| spanned(node, self.report));
                let path = match raw.fields.get("extern") {
                    None if raw.fields.get("typescript").or(raw.fields.get("python")).is_some() => {
                        Spanned { text: raw.pair.name.to_string(), span: raw.pair.span.clone() }
                    }
                    _ => spanned(
                        raw.fields.require("extern", owner, "crate::User", self.report)?,
                        self.report,
                    )?,
                };
                Definition::Extern { path, codec }
            }
        })
    }

    fn newtype(&mut self, raw: &Raw<'_>) -> Option<Type> {
        let ty = match raw.pair.value.scalar() {
            Some(_) => self.scope.expression(&raw.pair.value, self.report)?,
            None => self.scope.constrained(raw.fields, &raw.pair.span, self.report)?,
        };
        self.scope.allows_empty[self.scope.current?.0] = self.scope.states_empty(raw.fields, &ty);
        match ty {
            Type::Optional(_) => {
                self.report
                    .error("invalid-type", &raw.wrapped()?.span, "a newtype cannot be optional")
                    .help(format!("put the `?` where the type is used: `{}?`", raw.pair.name));
                None
            }
            Type::Narrowed(_, inner) => Some(*inner),
            Type::Named(id) => match &self.scope.known[id.0] {
                Known::Newtype(inner) => Some(inner.clone()),
                Known::Broken => None,
                _ => Some(ty),
            },
            ty => Some(ty),
        }
    }

    fn enumeration(&mut self, node: &Node) -> Option<Enum> {
        let mut variants = Vec::<Declaration>::new();
        if let Content::Mapping(pairs) = &node.content {
            for pair in pairs.iter() {
                let fields = pair.value.fields(&table::ENUM_VALUE, self.report);
                variants.push(declaration(
                    pair,
                    fields.unwrap_or(Fields::NONE),
                    Item::Variant,
                    self.report,
                ));
            }
        } else if let Content::Sequence(items) = &node.content {
            for item in items.iter() {
                let name = item.exact_text(self.report)?.into();
                let pair = Pair { name, span: item.span.clone(), value: item.clone() };
                variants.push(declaration(&pair, Fields::NONE, Item::Variant, self.report));
            }
        }
        if variants.is_empty() {
            node.expected("a list of at least one value", self.report).help("write `enum: [a, b]`");
            return None;
        }
        Some(Enum {
            values: intern::texts(variants.iter().map(|variant| variant.name.as_str())),
            variants,
        })
    }

    fn record(&mut self, owner: Fields<'_>) -> Record {
        let unknown_fields =
            owner.get("unknown_fields").and_then(|node| node.word(&table::UNKNOWNS, self.report));
        let pairs = owner
            .get("fields")
            .and_then(|node| node.mapping(self.report))
            .unwrap_or(Fields::NONE)
            .pairs;
        Record {
            fields: pairs.iter().map(|pair| self.field(pair)).collect(),
            unknown_fields: unknown_fields.unwrap_or(Unknown::Ignore),
        }
    }

    fn field(&mut self, pair: &Pair) -> Field {
        let (fields, ty) = self.scope.read_as(&table::FIELD, &pair.value, &pair.span, self.report);
        let is_optional = ty.as_ref().is_none_or(|ty| matches!(ty, Type::Optional(_)));
        let none_as = fields.get("none_as").and_then(|node| {
            if !is_optional {
                self.report
                    .error("invalid-type", &node.span, "`none_as` is only for an optional field")
                    .help("add `?` to the field's type, or remove `none_as`");
            }
            node.word(&table::NONE_FORMS, self.report)
        });
        let default =
            fields.get("default").filter(|node| ty.is_some() && !(is_optional && node.is_null()));
        self.defaults.note(pair, default, fields.get("example").filter(|_| ty.is_some()));
        if let (Some(NoneAs::Absent), Some(_), Some(node)) =
            (none_as, default, fields.get("none_as"))
        {
            self.report
                .no_effect(
                    &node.span,
                    "`None` is written as `null` here, since an absent field reads as the default",
                )
                .help("remove `none_as` or the `default`");
        }
        let declared = declaration(pair, fields, Item::Field, self.report);
        Field {
            sensitive: declared.sensitive,
            declared,
            ty: ty.unwrap_or_else(|| Type::Optional(Type::Json.into())),
            default: None,
            // Left out, `None` would read back as the default.
            none_as: match none_as.unwrap_or(NoneAs::Absent) {
                NoneAs::Absent if default.is_some() && is_optional => NoneAs::Null,
                none_as => none_as,
            },

            as_json: read_encoding(fields, self.report),
        }
    }

    fn union(&mut self, fields: Fields<'_>, owner: (&Span, &str)) -> Option<Union> {
        let shared = self.record(fields);
        let tag = self.tag(fields, owner);
        let node = fields.require("variants", owner, "{ ping: {} }", self.report)?;
        let pairs = node.mapping(self.report)?.pairs;
        if pairs.is_empty() {
            node.expected("at least one variant", self.report);
            return None;
        }
        let mut variants = Vec::new();
        for pair in pairs {
            let (declared, own) = self.variant(pair);
            let fields: Vec<_> = shared.fields.iter().cloned().chain(own).collect();
            if let Some(field) =
                fields.iter().find(|field| Some(field.declared.name.as_str()) == tag.flatten())
            {
                self.report
                    .error(
                        "duplicate",
                        &field.declared.span,
                        format!("{} is the union's tag", quoted(&field.declared.name)),
                    )
                    .help("remove the field; the variant's name is its value");
            }
            variants.push(Variant {
                declared,
                record: Record { fields, unknown_fields: shared.unknown_fields },
            });
        }
        let values = intern::texts(pairs.iter().map(|pair| &*pair.name));
        Some(Union { tag: tag?.map(str::to_owned), values, shared: shared.fields.len(), variants })
    }

    /// The name of a union's tag field, if it has one.
    fn tag<'f>(&mut self, fields: Fields<'f>, owner: (&Span, &str)) -> Option<Option<&'f str>> {
        if fields
            .get("tagging")
            .map_or(Some(true), |node| node.word(&table::TAGGINGS, self.report))?
        {
            let tag = fields.require("tag", owner, "type", self.report)?;
            return tag.exact_text(self.report).map(Some);
        }
        if let Some(tag) = fields.pair("tag") {
            self.report
                .error(
                    "invalid-type",
                    &tag.span,
                    "a union with `tagging: external` has no tag field",
                )
                .help("remove `tag` or `tagging`");
        }
        Some(None)
    }

    fn variant(&mut self, pair: &Pair) -> (Declaration, Vec<Field>) {
        let fields = match pair.value.scalar() {
            Some(_) => Fields::NONE,
            None => pair.value.fields(&table::VARIANT, self.report).unwrap_or(Fields::NONE),
        };
        let named = pair
            .value
            .scalar()
            .map(|_| &pair.value)
            .or(fields.get("fields").filter(|node| node.scalar().is_some()));
        let own = match named {
            Some(node) => self.fields_of_record(node).unwrap_or_default(),
            None => self.record(fields).fields,
        };
        (declaration(pair, fields, Item::Variant, self.report), own)
    }

    fn fields_of_record(&mut self, node: &Node) -> Option<Vec<Field>> {
        let ty = self.scope.expression(node, self.report)?;
        match (self.types.definition(&ty), &ty) {
            (Some(Definition::Record(record)), _) => return Some(record.fields.clone()),
            (_, Type::Named(id)) if matches!(self.scope.known[id.0], Known::Broken) => {}
            _ => {
                _ = node
                    .expected("the name of a record", self.report)
                    .help("or write `{ fields: { name: type } }`")
            }
        }
        None
    }
}

/// Whether `encoding: json` is given.
pub(super) fn read_encoding(fields: Fields<'_>, report: &mut Report) -> bool {
    fields.get("encoding").and_then(|node| node.word(&table::ENCODINGS, report)) == Some(true)
}
