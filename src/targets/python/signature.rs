//! A row's method in Python, from its parameters and the shape of its reply.
//!
//! A method is in a class of its own, which a key's class inherits. Its types are written with
//! these variables, which [`operations`](super::operations) fills in for an entry:
//!
//! | Variable | Stands for |
//! |---|---|
//! | `K` | The class of the key |
//! | `V` | A value, an item or an event |
//! | `M` | A member, as a read returns it |
//! | `C`, `R` | All that a key holds, as a write takes it and as a read returns it |
//! | `A` | What a read returns for a value that is not there |
//! | `D` | The same, unless the entry has a default |
//! | `N` | `NotCached`, if a collection is whole or missing |
//! | `G` | The name of a group |
//! | `I` | The id of a meter's operation |

use heck::ToUpperCamelCase;
use keyplan_runtime::v3::catalogue::{Facts, Kind, Operation, Param, Shape};
use keyplan_runtime::{Role, Spec};

const VARIABLES: [&str; 10] = ["K", "V", "M", "C", "R", "A", "D", "N", "G", "I"];

/// The classes that the package writes by hand, for the rows of several steps.
pub(super) fn by_hand(row: &Operation) -> Option<&'static str> {
    Some(match row.name {
        "get_or_load" => "GetOrLoad[K, C, R, A]",
        "get_or_load_with_ttl" => "GetOrLoadWithTtl[C, R]",
        "get_many" => "Readable[R | D]",
        "update" => "Update[V, V | D]",
        "bill" => "Bill",
        "hold" => "Hold",
        "consumer" => "Consume[V, G]",
        "subscribe" => "Subscribe[K, V]",
        // These are methods of `Db`, and need no class of their own.
        "get_or_load_many" | "keys" | "subscribe_all" => "",
        _ => return None,
    })
}

#[derive(Default)]
pub(super) struct Signature {
    pub positional: Vec<String>,
    pub keywords: Vec<String>,
    /// What the binding gets for each of the row's parameters.
    pub arguments: Vec<&'static str>,
    pub result: String,
}

impl Signature {
    pub fn of(row: &Operation) -> Self {
        let mut signature = Self { result: result(row, row.reply), ..Self::default() };
        row.params.iter().for_each(|&param| signature.add(param));
        if can_report_miss(row) {
            signature.result = match signature.result.strip_suffix(" | None") {
                Some(found) => format!("{found} | N | None"),
                None => signature.result + " | N",
            };
        }
        signature
    }

    /// The class's type variables, in order.
    pub fn variables(&self) -> Vec<&'static str> {
        let all = || self.positional.iter().chain(&self.keywords).chain([&self.result]);
        let has =
            |name: &&str| all().any(|text| text.split(is_separator).any(|word| word == *name));
        VARIABLES.into_iter().filter(has).collect()
    }

    fn add(&mut self, param: Param) {
        let (name, ty) = match param {
            Param::Value | Param::Record => ("value", "V"),
            Param::Values => ("values", "Iterable[V]"),
            Param::Member => ("member", "V | M"),
            Param::Members => ("members", "Iterable[V | M]"),
            Param::ScoredMembers => ("members", "Iterable[tuple[V | M, float]]"),
            Param::Name => ("name", "str"),
            Param::Names => ("names", "Iterable[str]"),
            Param::Items => ("items", "Mapping[str, V]"),
            Param::Field => ("field", "Field[V, T]"),
            Param::FieldValue => ("value", "T"),
            Param::Contents => ("contents", "C"),
            Param::Event => ("event", "V"),
            Param::Score => ("score", "float"),
            Param::Increment => ("by", "int"),
            Param::Amount | Param::Deduction => ("amount", "int"),
            Param::Cost => ("cost", "int = 1"),
            Param::Id => ("id", "str"),
            Param::Group => ("group", "G"),
            Param::Scores => return self.add_range("float"),
            Param::Ranks => return self.add_range("int"),
            Param::Ids | Param::IdsBackwards => return self.add_range("str"),
            Param::Limit => return self.add_keyword("limit", "int"),
            Param::Unit => return self.add_keyword("unit", "int"),
            Param::OperationId => return self.add_keyword("id", "I | None = None"),
            Param::Start => return self.add_keyword("or_load", "Loader[int] | None = None"),
            Param::Timeout => {
                self.positional.push("timeout: Duration".into());
                self.arguments.push("timeout");
                return self.add_keyword("stop", "Stop | None = None");
            }
            _ => ("count", "int"),
        };
        self.positional.push(format!("{name}: {ty}"));
        self.arguments.push(name);
    }

    fn add_keyword(&mut self, name: &'static str, ty: &str) {
        self.keywords.push(format!("{name}: {ty}"));
        self.arguments.push(name);
    }

    fn add_range(&mut self, ty: &str) {
        self.keywords
            .extend(["gt", "gte", "lt", "lte"].map(|end| format!("{end}: {ty} | None = None")));
        self.arguments.push("(gt, gte, lt, lte)");
    }
}

pub(super) fn is_separator(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

/// The name of the class for the row whose constant this is.
pub(super) fn class(constant: &str) -> String {
    constant.to_upper_camel_case()
}

/// The name of the class for a row's named parts.
pub(super) fn result_class(row: &Operation) -> String {
    row.name.to_upper_camel_case() + "Result"
}

fn can_report_miss(row: &Operation) -> bool {
    [Kind::Map, Kind::Set, Kind::SortedSet, Kind::List].into_iter().any(|kind| {
        let whole = Facts::of(&Spec::new("", Role::Cache, kind).bounds(0, 1));
        row.applies_to(&whole) && row.form(&whole).reports_miss
    })
}

pub(super) fn result(row: &Operation, shape: Shape) -> String {
    let of = |shape: &Shape| result(row, *shape);
    match shape {
        Shape::Nothing => "None".into(),
        Shape::Flag | Shape::Matched => "bool".into(),
        Shape::Count | Shape::Tally => "int".into(),
        Shape::Score => "float".into(),
        Shape::Millis => "timedelta".into(),
        Shape::Id | Shape::Text => "str".into(),
        Shape::Value | Shape::Removed | Shape::Record | Shape::Sum => "V".into(),
        Shape::Member => "M".into(),
        Shape::Field => "T".into(),
        Shape::Contents => "R".into(),
        Shape::Metered(_) | Shape::Struct(_) => result_class(row),
        Shape::Entries => "list[tuple[str, V | Invalid]]".into(),
        Shape::DeadLetters => "list[DeadLetter[V]]".into(),
        Shape::Pair(first, second) => format!("tuple[{}, {}]", of(first), of(second)),
        Shape::Optional(Shape::Value) => "V | D".into(),
        Shape::Optional(Shape::Removed) => "V | A".into(),
        Shape::Optional(inner) => format!("{} | None", of(inner)),
        Shape::List(Shape::Pair(Shape::Text, value)) => format!("dict[str, {}]", of(value)),
        Shape::List(inner) | Shape::PerItem(inner) => format!("list[{}]", of(inner)),
        Shape::Each(inner) => format!("list[{} | KeyplanError]", of(inner)),
    }
}
