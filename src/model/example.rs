//! Makes keys and values that really fit their declarations.

use keyplan_runtime::v3::codec::{Int, Len, UnixTime, Wide};
use keyplan_runtime::v3::key::Rule;
use serde_json::Value;

use super::{Definition, EntryId, Field, Param, Record, Registry, Type, Union};
use crate::proof;

const UUID: &str = "0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f";
const DATE: &str = "2030-01-31";
const TIMESTAMP: &str = "2030-01-31T12:00:00Z";
/// Optional parts are left out below this depth, which also ends recursive types.
const FULL_DEPTH: usize = 3;

/// A text that `rule` accepts, and that reads well under `name` if it can.
pub(crate) fn text(rule: &Rule, name: &str) -> Option<String> {
    match rule {
        Rule::Int(range) => Some(integer(range).to_string()),
        Rule::Uuid => Some(UUID.into()),
        Rule::Date => Some(DATE.into()),
        Rule::OneOf(values) => values.first().map(|&value| value.to_owned()),
        Rule::Text(text) => {
            let is_id = name.ends_with("_id") || name.ends_with("Id") || name == "id";
            let pleasant = [if is_id { "a1b2c3" } else { name }, "abc", "a1b2c3", "42"];
            pleasant
                .into_iter()
                .find(|candidate| text.accepts(candidate))
                .map(str::to_owned)
                .or_else(|| proof::sample(text))
        }
    }
}

fn integer(range: &Int<Wide>) -> Wide {
    Wide::Natural(42).clamp(range.min, range.max)
}

/// The author's example of a parameter, or of its type.
fn given(registry: &Registry, param: &Param) -> Option<String> {
    let of_type = || {
        let json = registry[param.ty.declared()?].declared.example.as_ref()?;
        Some(serde_json::from_str(json).unwrap_or_else(|_| json.clone()))
    };
    param.example.clone().or_else(of_type).filter(|text| param.rule.accepts(text))
}

/// A key of the entry, as the value of each parameter.
pub(crate) fn key(registry: &Registry, id: EntryId) -> Option<Vec<String>> {
    let (entry, keyspace) = (&registry[id], registry.keyspace(registry[id].is_channel()));
    let pleasant = entry
        .pattern
        .params
        .iter()
        .map(|param| given(registry, param).or_else(|| text(&param.rule, &param.name)))
        .collect::<Option<Vec<_>>>();
    let is_own = |values: &Vec<String>| {
        entry.yields_to.is_empty() || keyspace.owner(&entry.pattern.fill(values)) == Some(id)
    };
    pleasant.filter(is_own).or_else(|| {
        let pieces = entry.pattern.pieces();
        let [values, _] =
            proof::shared_key(&pieces, &pieces, &registry.refused_by(id)).witness()?.values;
        Some(values)
    })
}

/// Writes example values as compact JSON, within a budget of bytes.
pub(crate) struct Examples<'a> {
    registry: &'a Registry,
    budget: usize,
    /// Optional parts are written only above this depth.
    full_depth: usize,
}

impl<'a> Examples<'a> {
    /// Values that show their optional parts, and are short enough to read.
    pub fn full(registry: &'a Registry) -> Self {
        Self { registry, budget: 2000, full_depth: FULL_DEPTH }
    }

    /// The smallest values.
    pub fn minimal(registry: &'a Registry) -> Self {
        Self { registry, budget: 64 << 10, full_depth: 0 }
    }

    pub fn within(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// `None` if it would be too large, or needs a type that only the application knows.
    pub fn value(&mut self, ty: &Type, name: &str, depth: usize) -> Option<String> {
        let registry = self.registry;
        if let Type::Named(id) = ty
            && let Some(json) = self.given(&registry[*id].declared.example)
        {
            return Some(json);
        }
        let count = |len: &Len| usize::from(depth < self.full_depth).clamp(len.min, len.max);
        let quoted = |text: &str| Value::from(text).to_string();
        let json = match registry.types.resolve(ty) {
            Type::Text(rule) if rule.len.min > self.budget => return None,
            Type::Text(rule) => quoted(&text(&rule.rule(), name)?),
            Type::Bool => "true".into(),
            Type::Int(int, range) if int.is_quoted => quoted(&integer(range).to_string()),
            Type::Int(_, range) => integer(range).to_string(),
            Type::Float(range) => Value::from(1.5_f64.clamp(range.min, range.max)).to_string(),
            Type::Uuid => quoted(UUID),
            Type::Timestamp => quoted(TIMESTAMP),
            Type::UnixTime(UnixTime::Seconds) => "1896091200".into(),
            Type::UnixTime(UnixTime::Millis) => "1896091200000".into(),
            Type::Date => quoted(DATE),
            Type::Json => "{}".into(),
            Type::Bytes(len) => {
                Value::from(vec![b'a'; Some(count(len)).filter(|&n| n < self.budget)?]).to_string()
            }
            Type::Optional(_) if depth >= self.full_depth => "null".into(),
            Type::Optional(inner) => return self.value(inner, name, depth),
            Type::List(item, len) => {
                return self.repeat(count(len), "[]", |this, _| this.value(item, name, depth + 1));
            }
            Type::Map(item, len) => {
                let member = |this: &mut Self, n| {
                    Some(format!("\"k{n}\":{}", this.value(item, name, depth + 1)?))
                };
                return self.repeat(count(len), "{}", member);
            }
            Type::Named(id) | Type::Narrowed(id, _) => match &registry[*id].definition {
                Definition::Enum(declared) => quoted(declared.values[0]),
                Definition::Record(record) => return self.record(None, record, depth),
                Definition::Union(union) => return self.variant(union, 0, depth),
                _ => return None,
            },
        };
        self.budget = self.budget.checked_sub(json.len())?;
        Some(json)
    }

    /// The author's example, unless values are to be the smallest.
    fn given(&mut self, example: &Option<String>) -> Option<String> {
        let json = example.as_ref().filter(|_| self.full_depth > 0)?;
        self.budget = self.budget.checked_sub(json.len())?;
        Some(json.clone())
    }

    /// The variant of a union at `index`.
    pub fn variant(&mut self, union: &Union, index: usize, depth: usize) -> Option<String> {
        let (name, record) = (union.values[index], &union.variants[index].record);
        match &union.tag {
            Some(tag) => self.record(Some((tag, name)), record, depth),
            None if record.fields.is_empty() => Some(Value::from(name).to_string()),
            None => Some(object([(name, &*self.record(None, record, depth)?)].into_iter())),
        }
    }

    /// A record, or the variant of a union that `tag` names.
    pub fn record(
        &mut self,
        tag: Option<(&str, &str)>,
        record: &Record,
        depth: usize,
    ) -> Option<String> {
        let members = self.members(tag, record, depth)?;
        Some(object(members.iter().map(|(name, json)| (*name, json.as_str()))))
    }

    /// The name and the JSON of each field that a writer would write.
    pub fn members<'r>(
        &mut self,
        tag: Option<(&'r str, &str)>,
        record: &'r Record,
        depth: usize,
    ) -> Option<Vec<(&'r str, String)>> {
        let mut members: Vec<_> =
            tag.map(|(tag, value)| (tag, Value::from(value).to_string())).into_iter().collect();
        let is_full = depth < self.full_depth;
        for field in record.fields.iter().filter(|field| is_full || !Field::is_optional(field)) {
            self.budget = self.budget.checked_sub(field.name().len() + 4)?;
            let given = self.given(&field.declared.example);
            let json =
                given.or_else(|| self.value(field.ty.required(), field.name(), depth + 1))?;
            members.push((field.name(), json));
        }
        Some(members)
    }

    fn repeat(
        &mut self,
        count: usize,
        brackets: &str,
        mut item: impl FnMut(&mut Self, usize) -> Option<String>,
    ) -> Option<String> {
        self.budget = self.budget.checked_sub(count + 2)?;
        let items = (1..=count).map(|n| item(self, n)).collect::<Option<Vec<_>>>()?;
        Some(format!("{}{}{}", &brackets[..1], items.join(","), &brackets[1..]))
    }
}

/// A JSON object, from names and finished JSON.
pub(crate) fn object<'a>(members: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let members: Vec<_> =
        members.map(|(name, json)| format!("{}:{json}", Value::from(name))).collect();
    format!("{{{}}}", members.join(","))
}
