//! The members of objects, classes and modules.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use super::clients;
use super::{Context, Flow, Query, Value, Values, is_key_name, words};
use crate::scan::ir::{BASE, DEFAULT, MODULE, Node};
use crate::scan::program::Place;

/// Whose member a store sets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner<'a> {
    Object(Place),
    Module(&'a str),
    Client,
    /// An object of which only the name is known, such as `app.locals`.
    Named(&'a str),
}

#[derive(Default)]
pub(super) struct Cache<'a> {
    /// The names whose stores are in `stored`, or are being put there.
    names: RefCell<HashSet<&'a str>>,
    stored: RefCell<HashMap<(Owner<'a>, &'a str), Vec<Place>>>,
    descendants: RefCell<HashMap<Place, Vec<Place>>>,
}

fn owner<'a>(value: &Value<'a>, name: &'a str) -> Option<Owner<'a>> {
    match *value {
        Value::Object(place, _) | Value::Instance(place) | Value::Function(place, _) => {
            Some(Owner::Object(place))
        }
        Value::Module(path) => Some(Owner::Module(path)),
        Value::Client(_) | Value::Library(_) => Some(Owner::Client),
        Value::Unknown | Value::External if !name.is_empty() => Some(Owner::Named(name)),
        _ => None,
    }
}

impl<'a> Flow<'_, 'a> {
    /// The expressions that are stored in a member.
    fn stored(&self, of: Owner<'a>, name: &'a str) -> Vec<Place> {
        if self.members.names.borrow_mut().insert(name) {
            // Finding an owner can need members of the same name, so the plain ones go in first.
            let (plain, others): (Vec<_>, Vec<_>) =
                self.program.stores(name).iter().partition(|(object, _)| {
                    object.id == MODULE || matches!(self.program.node(*object), Node::Object(_))
                });
            let plain = plain.into_iter().map(|&(object, store)| {
                let path = &self.program.module(object).path;
                (
                    vec![if object.id == MODULE {
                        Owner::Module(path)
                    } else {
                        Owner::Object(object)
                    }],
                    object.at(store.value),
                )
            });
            let others = others.into_iter().map(|&(object, store)| {
                let values = self.objects(object);
                let owners =
                    values.iter().filter_map(|it| owner(it, self.program.last_name(object)));
                (owners.collect(), object.at(store.value))
            });
            for (owners, value) in plain.chain(others) {
                for owner in owners {
                    self.members.stored.borrow_mut().entry((owner, name)).or_default().push(value);
                }
            }
        }
        self.members.stored.borrow().get(&(of, name)).cloned().unwrap_or_default()
    }

    /// The classes that extend or implement `class`, and the literals of those types.
    fn descendants(&self, class: Place) -> Vec<Place> {
        if let Some(known) = self.members.descendants.borrow().get(&class) {
            return known.clone();
        }
        self.members.descendants.borrow_mut().insert(class, Vec::new());
        let (mut found, name) = (Vec::new(), self.program.last_name(class));
        let is_class = |it: &Value<'a>| owner(it, "") == Some(Owner::Object(class));
        for &(heir, base) in
            self.program.aliases(name).into_iter().flat_map(|it| self.program.heirs(it))
        {
            let is_mock = self.program.is_test(heir) && !self.program.is_test(class);
            if !is_mock && self.objects(heir.at(base)).iter().any(is_class) {
                for value in self.objects(heir) {
                    if let Value::Object(heir, _) = value {
                        found.push(heir);
                        // Nothing can extend a literal.
                        if !self.program.last_name(heir).is_empty() {
                            found.extend(self.descendants(heir));
                        }
                    }
                }
            }
        }
        let mut seen = HashSet::default();
        found.retain(|&heir| seen.insert(heir));
        self.members.descendants.borrow_mut().insert(class, found.clone());
        found
    }
}

impl<'a> Query<'_, '_, 'a> {
    /// The member at `place` of any of `objects`.
    pub(super) fn member(&self, place: Place, objects: &[Value<'a>]) -> Values<'a> {
        let name = self.program.last_name(place);
        let (mut values, mut is_declared) = (Vec::new(), false);
        for object in objects {
            let found = self.lookup(object, name);
            let is_known = |it: &Value<'a>| *it != Value::Unknown;
            is_declared |=
                matches!(object, Value::Instance(_)) && found.iter().flatten().any(is_known);
            match (found, object) {
                (Some(found), _) => values.extend(found),
                (None, Value::Module(_) | Value::External) => {
                    values.push(clients::external(self.program, name))
                }
                (None, Value::Input(_) | Value::Unknown) => {}
                (None, _) => values.push(Value::Unknown),
            }
        }
        // What a type declares covers whatever a caller passes.
        for object in objects.iter().filter(|_| !is_declared) {
            match object {
                Value::Input(input) => values.push(Value::Input(input.then(place))),
                Value::Unknown => values.push(Value::Unknown),
                _ => {}
            }
        }
        if !self.program.language.has_static_types && !is_declared {
            let object_name =
                self.program.object(place).map_or("", |it| self.program.last_name(it));
            let named = objects
                .iter()
                .filter_map(|it| owner(it, object_name))
                .find(|it| matches!(it, Owner::Named(_)));
            values
                .extend(named.and_then(|named| self.own(named, name, &None)).into_iter().flatten());
        }
        if self.wants_text
            && objects.contains(&Value::Unknown)
            && values.iter().all(|it| *it == Value::Unknown)
        {
            values.extend(self.guess_field(name).into_iter().flatten());
        }
        values
    }

    /// The field of an unknown object, if its name is a key's and only one class has it.
    fn guess_field(&self, name: &'a str) -> Option<Values<'a>> {
        let is_telling = is_key_name(name) && words(name).len() > 1;
        let stores = if is_telling { self.program.stores(name) } else { &[] };
        let is_class = |&object: &Place| {
            matches!(self.program.node(object), Node::Object(_))
                && self.program.last_name(object).starts_with(char::is_uppercase)
                && !self.program.is_test(object)
        };
        let mut classes = stores.iter().map(|it| it.0).filter(is_class);
        let class = classes.next().filter(|&first| classes.all(|it| it == first))?;
        self.own(Owner::Object(class), name, &None)
    }

    /// Returns `None` if nothing is known of such a member.
    pub fn lookup(&self, object: &Value<'a>, name: &'a str) -> Option<Values<'a>> {
        let one = match *object {
            Value::Object(..) | Value::Function(..) => {
                return self.inherited(object, name, &mut Vec::new());
            }
            Value::Instance(class) => {
                let mut found = self.inherited(object, name, &mut Vec::new());
                // A declared type already says what kind of thing a field is.
                if self.wants_text || found.is_none() || !self.program.language.has_static_types {
                    let heirs = self.flow.descendants(class).into_iter();
                    for more in heirs.filter_map(|heir| self.own(Owner::Object(heir), name, &None))
                    {
                        found.get_or_insert_default().extend(more);
                    }
                }
                return found;
            }
            Value::Module(path) if name == "super" => Value::Module(path.rsplit_once('/')?.0),
            Value::Module(_) if name == DEFAULT => {
                return self
                    .inherited(object, name, &mut Vec::new())
                    .or_else(|| Some(vec![object.clone()]));
            }
            Value::Module(_) => return self.inherited(object, name, &mut Vec::new()),
            Value::Library(ty) if ty.ends_with("Kind") => Value::Data,
            Value::Library(_) => Value::Library(name),
            Value::Client(kind) => {
                let mut added = self.own(Owner::Client, name, &None).unwrap_or_default();
                added.push(Value::Method(kind, name));
                return Some(added);
            }
            // A group of commands, such as `client.json`.
            Value::Method(kind, "json") if name == "get" || name == "set" => {
                Value::Method(kind, name)
            }
            Value::Runtime if name == "redis" && self.program.language.has_static_types => {
                Value::Library(name)
            }
            Value::Key(_) if name == "key" && !self.wants_text => Value::Data,
            Value::Key(_) if name == "key" => object.clone(),
            Value::Reply(_) if name != "length" => object.clone(),
            // The member of an enum.
            Value::Text(_) if name == "value" => object.clone(),
            Value::Runtime | Value::Entry(_) => object.clone(),
            Value::Array(ref items) => {
                return Some(items.get(name.parse::<usize>().ok()?)?.1.clone());
            }
            _ => return None,
        };
        Some(vec![one])
    }

    /// A member of the literal at `object`, with the expression that it comes from.
    pub(super) fn field(
        &self,
        object: Place,
        name: &'a str,
        context: &Context<'a>,
    ) -> Option<(Place, Values<'a>)> {
        let values = self.lookup(&Value::Object(object, context.clone()), name)?;
        Some((self.flow.stored(Owner::Object(object), name).pop().unwrap_or(object), values))
    }

    fn own(&self, owner: Owner<'a>, name: &'a str, context: &Context<'a>) -> Option<Values<'a>> {
        let stored = self.flow.stored(owner, name);
        (!stored.is_empty())
            .then(|| stored.into_iter().flat_map(|it| self.values(it, context)).collect())
    }

    /// The object's own member, or else that of its bases. `seen` has those that were tried.
    pub(super) fn inherited(
        &self,
        object: &Value<'a>,
        name: &'a str,
        seen: &mut Vec<Value<'a>>,
    ) -> Option<Values<'a>> {
        let owner = owner(object, "").filter(|_| !seen.contains(object))?;
        seen.push(object.clone());
        let context = if let Value::Object(_, context) = object { context } else { &None };
        if let Some(own) = self.own(owner, name, context) {
            return Some(own);
        } else if let Owner::Module(path) = owner
            && let Some(child) = self.program.paths.get(&*format!("{path}/{name}"))
        {
            return Some(vec![Value::Module(child)]);
        }
        let mut found: Option<Values<'a>> = None;
        for place in self.flow.stored(owner, BASE) {
            let is_glob = matches!(owner, Owner::Module(_));
            for base in self.values(place, context) {
                let more = match base {
                    Value::Library(_) if is_glob => {
                        clients::exports(self.program, name).then(|| vec![Value::Library(name)])
                    }
                    Value::Library(ty) => {
                        clients::instance_of(base, ty).and_then(|it| self.lookup(&it, name))
                    }
                    Value::Client(_) => self.lookup(&base, name),
                    Value::Input(input) => Some(vec![Value::Input(input.then(place))]),
                    _ => self.inherited(&base, name, seen),
                };
                if let Some(more) = more {
                    found.get_or_insert_default().extend(more);
                }
            }
        }
        found
    }
}
