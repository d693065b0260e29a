//! The JSON schema that helps an editor complete a registry.

use heck::ToLowerCamelCase;
use serde_json::{Map, Value, json};

use crate::check::lint_ids;
use crate::syntax::fields::table::REGISTRY;
use crate::syntax::fields::{Expects, MappingSpec};

pub(crate) fn text() -> String {
    let mut definitions = Definitions::default();
    let mut schema = definitions.mapping(&REGISTRY);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("keyplan registry");
    schema["description"] =
        json!("Helps an editor complete a registry. `keyplan check` has the last word.");
    schema["patternProperties"] = json!({ "^x-": {} });
    schema["definitions"] = Value::Object(definitions.0);
    lines(&schema, "") + "\n"
}

/// JSON in which each field's schema has one line.
fn lines(json: &Value, indent: &str) -> String {
    let compact = json.to_string();
    let Some(members) = json.as_object().filter(|_| compact.len() > 250) else { return compact };
    let inner = format!("{indent}  ");
    let member =
        |(name, value): (&String, _)| format!("{inner}{}: {}", json!(name), lines(value, &inner));
    format!("{{\n{}\n{indent}}}", members.iter().map(member).collect::<Vec<_>>().join(",\n"))
}

#[derive(Default)]
struct Definitions(Map<String, Value>);

impl Definitions {
    fn mapping(&mut self, spec: &MappingSpec) -> Value {
        // The merge key can stand in any mapping.
        let mut properties = json!({ "<<": {} });
        for field in spec.fields() {
            properties[field.name] =
                json!({ "description": field.doc, "allOf": [self.value(field.expects)] });
        }
        let mapping = json!({ "type": ["object", "null"], "properties": properties, "additionalProperties": false });
        match spec.shorthand {
            Some(shorthand) => {
                json!({ "if": { "type": "object" }, "then": mapping, "else": self.value(shorthand) })
            }
            None => mapping,
        }
    }

    fn value(&mut self, expects: Expects) -> Value {
        // Unquoted text is never converted, so what YAML takes for a number can be text.
        let text = || json!({ "type": ["string", "number", "boolean", "null"] });
        match expects {
            Expects::Text | Expects::Pattern | Expects::Name(_) => self.define("text", |_| text()),
            Expects::Flag => {
                self.define("flag", |_| words(json!([true, false]), &["true", "false"]))
            }
            Expects::Number => {
                self.define("number", |_| json!({ "type": ["number", "string", "null"] }))
            }
            Expects::Duration => {
                self.define("duration", |_| string(&["700ms", "90s", "1h30m", "7d"]))
            }
            Expects::Size => self.define("size", |_| string(&["64MiB", "500kB"])),
            Expects::Type => {
                self.define("typeExpression", |_| string(&["string", "u64", "list<string>"]))
            }
            Expects::Value => json!({}),
            Expects::Word(known) => words(json!(known.words()), &known.words()),
            Expects::Texts | Expects::Names(_) => {
                self.define("texts", |_| json!({ "not": { "type": "object" }, "items": text() }))
            }
            Expects::NamedTexts | Expects::NamedEntries => named(self.value(Expects::Text)),
            Expects::Waivers => self.define("waivers", |all| {
                let mut schema = named(json!(false));
                for id in lint_ids() {
                    schema["properties"][id] = all.value(Expects::Text);
                }
                schema["patternProperties"] = json!({ "[A-Z]": {} });
                schema
            }),
            Expects::Mapping(spec) => {
                self.define(&spec.noun.to_lower_camel_case(), |all| all.mapping(spec))
            }
            Expects::Named(spec) | Expects::Listed(spec) => {
                named(self.value(Expects::Mapping(spec)))
            }
        }
    }

    /// Returns a reference to the definition `name`, which `make` writes on its first use.
    fn define(&mut self, name: &str, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.0.contains_key(name) {
            // A definition can refer to itself.
            self.0.insert(name.into(), Value::Null);
            let definition = make(self);
            self.0.insert(name.into(), definition);
        }
        json!({ "$ref": format!("#/definitions/{name}") })
    }
}

fn string(examples: &[&str]) -> Value {
    json!({ "type": ["string", "null"], "examples": examples })
}

fn named(each: Value) -> Value {
    json!({ "properties": { "<<": {} }, "additionalProperties": each })
}

/// JSON Schema has no flag for letter case, so a pattern stands beside the words that are offered.
fn words(offered: Value, words: &[&str]) -> Value {
    let either_case = |c: char| format!("[{}{c}]", c.to_ascii_uppercase());
    let patterns: Vec<String> =
        words.iter().map(|word| word.chars().map(either_case).collect()).collect();
    let pattern = format!("^({})$", patterns.join("|"));
    json!({ "anyOf": [{ "enum": offered }, { "type": ["string", "null"], "pattern": pattern }] })
}
