//! Finds the records, unions and enums that are written in place of a type, and names each after
//! its place. From then on they are read as if they were under `types`.

use foldhash::{HashMap, HashSet};
use heck::ToUpperCamelCase;

use super::MAX_DECLARATIONS;
use super::fields::table::TYPE;
use super::read::Fields;
use super::yaml::{Content, Node, Pair};
use crate::diagnostic::{Report, Span};
use crate::model::TypeId;
use crate::text::quoted;

const DEFINING_FIELDS: [&str; 5] = ["enum", "fields", "variants", "tag", "tagging"];

/// All the types of a registry.
pub(super) struct Declarations {
    /// Those under `types`, and then those written in place.
    pub pairs: Vec<Pair>,
    /// The latter, by the mapping that holds each. An alias of that mapping is the same type.
    pub inline: HashMap<Span, TypeId>,
}

/// Returns `None` if there are too many types.
pub(super) fn collect(
    types: &[&Pair],
    params: &[&Pair],
    entries: &[&Pair],
    scripts: &[&Pair],
    report: &mut Report,
) -> Option<Declarations> {
    let mut all = Declarations {
        pairs: types.iter().copied().cloned().collect(),
        inline: HashMap::default(),
    };
    for named in types {
        all.definition(&named.name, named.value.pairs());
    }
    for param in params {
        all.place("", &param.name, &param.value);
    }
    for (owners, lists, field, noun) in
        [(entries, "params", "value", "value"), (scripts, "args", "returns", "result")]
    {
        for owner in owners {
            let fields = owner.value.pairs();
            all.places(&owner.name, fields.get(lists));
            if let Some(node) = fields.get(field) {
                all.place(&owner.name, noun, node);
            }
        }
    }
    if let Some(pair) = all.pairs.get(MAX_DECLARATIONS) {
        report.error("limit", &pair.span, "the registry has more than 20,000 types");
        return None;
    }
    let mut names = HashSet::default();
    let clashes: Vec<_> = all.pairs.iter().filter(|pair| !names.insert(&pair.name)).collect();
    for pair in &clashes {
        let message =
            format!("this type is named {} after its place, and so is another", quoted(&pair.name));
        report
            .error("name-collision", &pair.span, message)
            .help("declare it under `types`, and write its name here");
    }
    clashes.is_empty().then_some(all)
}

impl Declarations {
    /// Looks at the places inside the type `name`.
    fn definition(&mut self, name: &str, fields: Fields<'_>) {
        if let Some(wrapped) = fields.get("type") {
            self.place(name, "value", wrapped);
        }
        self.places(name, fields.get("fields"));
        for variant in fields.get("variants").map_or(Fields::NONE, Node::pairs).pairs {
            self.places(&format!("{name} {}", variant.name), variant.value.pairs().get("fields"));
        }
    }

    fn places(&mut self, owner: &str, mapping: Option<&Node>) {
        for pair in mapping.map_or(Fields::NONE, Node::pairs).pairs {
            self.place(owner, &pair.name, &pair.value);
        }
    }

    /// Looks at `node`, which stands where a type does.
    fn place(&mut self, owner: &str, name: &str, node: &Node) {
        let pairs = node.pairs().pairs;
        let Some(defining) = pairs.iter().find(|pair| DEFINING_FIELDS.contains(&&*pair.name))
        else {
            if let Some(inner) = node.pairs().get("type") {
                self.place(owner, name, inner);
            }
            return;
        };
        if self.inline.contains_key(&node.span) {
            return;
        }
        // The other fields, such as `default`, are about the place.
        let own = pairs.iter().filter(|pair| TYPE.field(&pair.name).is_some()).cloned().collect();
        let name = format!("{owner} {name}").to_upper_camel_case();
        self.inline.insert(node.span.clone(), TypeId(self.pairs.len()));
        self.pairs.push(Pair {
            name: name.as_str().into(),
            span: defining.span.clone(),
            value: Node { span: node.span.clone(), content: Content::Mapping(own) },
        });
        self.definition(&name, node.pairs());
    }
}
