//! Lowers calls. Those of the standard library take the forms that other languages have.

use ruff_python_ast as ast;

use super::lowering::{Lowering, bytes};
use crate::scan::ir::{BASE, DICT_KEYS, Id, Interval, KEYWORDS, Module, Node, UNKNOWN, UpdateKind};
use crate::scan::template::Style;

const SECONDS: [(&str, u32); 5] =
    [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400), ("weeks", 604_800)];

impl<'a> Lowering<'a> {
    pub fn call(&mut self, it: &'a ast::ExprCall) -> Id {
        let (at, mut callee) = (bytes(it), self.expression(&it.func));
        let mut arguments = self.expressions(&it.arguments.args);
        arguments.extend(self.keywords(&it.arguments, callee));
        let name = self.out.last_name(callee).to_owned();
        let lowered = match self.out.node(callee) {
            Node::Member(object, _) => self.method(object, &name, &arguments, at),
            _ => self.function_call(&name, &arguments, at),
        };
        if let Some(value) = lowered.or_else(|| self.in_any_module(&name, &arguments, at)) {
            return value;
        }
        // A script of redis-py is called as a function is.
        let has = |keyword| it.arguments.find_keyword(keyword).is_some();
        if has("keys")
            || name.to_lowercase().ends_with("script")
            || has("args") && self.is_script(&name)
        {
            let eval = self.out.add_member(callee, "eval", self.out.bytes(callee));
            self.out.add_call(eval, &[&[UNKNOWN], &arguments[..]].concat(), at);
        }
        if name == "cls" && self.class.receiver == "cls" {
            callee = self.class.object;
        }
        let call = self.out.add_call(callee, &arguments, at);
        match arguments[..] {
            // A setting is taken to have its default.
            [_, default] if matches!(&*name, "get" | "getenv") && self.is_text(default) => {
                self.out.add(Node::Or(call, default), at)
            }
            _ => call,
        }
    }

    /// Whether the module has given this name to what `register_script` returns.
    fn is_script(&self, name: &str) -> bool {
        let out = &self.out;
        let variables = out.bindings.iter().map(|it| (it.name, it.value));
        let members = out.stores.iter().map(|it| (it.name, it.value));
        variables.chain(members).any(|(own, value)| match out.node(value) {
            Node::Call(callee, _) => {
                out.str(own) == name && out.last_name(callee) == "register_script"
            }
            _ => false,
        })
    }

    fn is_text(&self, id: Id) -> bool {
        matches!(self.out.node(id), Node::Text(_))
    }

    /// The keyword arguments, as one object.
    fn keywords(&mut self, arguments: &'a ast::Arguments, callee: Id) -> Option<Id> {
        let first = arguments.keywords.first()?;
        let at = Interval { start: bytes(first).start, ..bytes(arguments) };
        let object = self.out.add_named(Node::Object, KEYWORDS, at);
        for keyword in &arguments.keywords {
            let value = self.expression(&keyword.value);
            self.out.store(
                object,
                keyword.arg.as_ref().map_or(BASE, |it| self.spelling(it)),
                value,
            );
            // A class that is made from a dictionary is taken to be a model, which checks it.
            if keyword.arg.is_none() && self.out.last_name(callee).starts_with(char::is_uppercase) {
                self.out.add_check(value);
            }
        }
        Some(object)
    }

    fn function_call(&mut self, name: &str, arguments: &[Id], at: Interval) -> Option<Id> {
        Some(match (name, arguments) {
            ("super", _) => self.out.add_typed(UNKNOWN, self.class.base),
            ("list" | "tuple" | "set" | "frozenset" | "sorted", &[items, ..])
            | ("filter", &[_, items]) => items,
            ("map", &[function, items]) => self.out.add_method_call(items, "map", &[function], at),
            ("zip", lists) => self.tuples(lists, at),
            ("enumerate", &[items, ..]) => self.tuples(&[UNKNOWN, items], at),
            ("dict", &[keywords]) => keywords,
            ("isinstance", &[value, _]) => self.out.add_check(value),
            ("getattr", &[object, name, ref default @ ..]) => {
                let member = match self.out.node(name) {
                    Node::Text(name) => self.out.add(Node::Member(object, name), at),
                    _ => self.out.add(Node::Item(object, None), at),
                };
                default
                    .first()
                    .map_or(member, |&default| self.out.add(Node::Or(member, default), at))
            }
            _ => return None,
        })
    }

    /// A list of tuples, each of which has an item of each of the `lists`.
    fn tuples(&mut self, lists: &[Id], at: Interval) -> Id {
        let items: Vec<_> =
            lists.iter().map(|&it| self.out.add(Node::Item(it, None), at)).collect();
        let tuple = self.out.add_group(Node::Array, &items, at);
        self.out.add_group(Node::Array, &[tuple], at)
    }

    /// Lowers a function that is called with the name of its module, or without.
    fn in_any_module(&mut self, name: &str, arguments: &[Id], at: Interval) -> Option<Id> {
        match (name, arguments) {
            ("cast", &[ty, value]) => Some(self.out.add_typed(value, ty)),
            ("Depends", &[function]) => Some(self.out.add_call(function, &[], at)),
            ("Field" | "field", &[first, ..]) => self.out.stored(first, "default").or(Some(first)),
            ("timedelta", &[units]) => {
                let unit = |&(unit, seconds)| Some((self.out.stored(units, unit)?, seconds));
                let [(amount, seconds)] = Vec::from_iter(SECONDS.iter().filter_map(unit))[..]
                else {
                    return None;
                };
                let seconds = self.out.add(Node::Number(seconds), at);
                Some(self.out.add(Node::Product(amount, seconds), at))
            }
            _ => None,
        }
    }

    fn method(&mut self, object: Id, name: &str, arguments: &[Id], at: Interval) -> Option<Id> {
        let is_variable = matches!(self.out.node(object), Node::Name(_));
        let added = match (name, arguments) {
            ("format", _) => return Some(self.format(object, Style::Braces, arguments, at)),
            ("join", &[items]) => {
                return Some(self.out.add_method_call(items, name, &[object], at));
            }
            ("items", []) => {
                let keys = self.out.add_member(object, DICT_KEYS, at);
                return Some(self.tuples(&[keys, object], at));
            }
            ("__init__", _) => {
                return Some(match self.out.node(object) {
                    Node::Typed(_, base) => self.out.add_call(base, arguments, at),
                    _ => self.out.add_call(object, arguments.get(1..)?, at),
                });
            }
            ("append" | "add", &[item]) if is_variable => item,
            ("extend", &[items]) if is_variable => self.out.add(Node::Spread(items), at),
            _ => return None,
        };
        self.out.update(object, UpdateKind::Push, added, at.end, self.branch);
        None
    }

    /// A template that is no literal is left to the flow analysis.
    pub fn format(&mut self, template: Id, style: Style, values: &[Id], at: Interval) -> Id {
        let Node::Text(text) = self.out.node(template) else {
            let method = if style == Style::Braces { "format" } else { "%" };
            return self.out.add_method_call(template, method, values, at);
        };
        let text = self.out.str(text).to_owned();
        // By itself, the template spells no key.
        self.out.nodes[template as usize].0 = Node::Unknown;
        let named = |out: &mut Module, name: &str| out.stored(*values.last()?, name);
        self.out.add_template(&text, style, values, named, at)
    }
}
