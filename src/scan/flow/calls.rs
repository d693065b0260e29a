//! The results of calls, and the callers of functions.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::clients;
use super::value::{Arguments, Frame, passed_as};
use super::{Context, Flow, Query, Value, Values, words};
use crate::scan::front_end::Builtin;
use crate::scan::ir::{CONSTRUCTOR, DEFAULT, Node, Slot};
use crate::scan::program::Place;

/// A call on an unknown object is followed into at most this many methods of its name.
const MAX_GUESSES: usize = 8;

#[derive(Default)]
pub(super) struct Cache<'a> {
    /// The names whose calls are in the other two, or are being put there.
    names: RefCell<HashSet<&'a str>>,
    by_function: RefCell<HashMap<Place, Vec<Place>>>,
    /// The calls of a method of each name on an object of which nothing is known.
    unresolved: RefCell<HashMap<&'a str, Vec<Place>>>,
}

impl<'a> Flow<'_, 'a> {
    /// The calls that may be to `function`.
    pub(super) fn callers(&self, function: Place) -> Vec<Place> {
        let name = self.program.given_name(function);
        if name.is_empty() {
            return self.callback_callers(function);
        }
        self.program.aliases(name).into_iter().for_each(|alias| self.resolve_calls(alias));
        let mut calls =
            self.callers.by_function.borrow().get(&function).cloned().unwrap_or_default();
        let unresolved = self.callers.unresolved.borrow();
        let is_method =
            self.program.stores(name).iter().any(|(it, store)| it.at(store.value) == function);
        let guessed = unresolved.get(name).filter(|_| is_method).into_iter().flatten();
        calls.extend(guessed.filter(|&&call| self.may_call(call, function)));
        calls
    }

    fn resolve_calls(&self, name: &'a str) {
        if !self.callers.names.borrow_mut().insert(name) {
            return;
        }
        for &call in self.program.calls(name) {
            let Some((callee, _)) = self.program.call(call) else { continue };
            let (query, callees) = (self.query(false, Vec::new()), self.objects(callee));
            let functions: Vec<_> = callees.iter().flat_map(|it| query.functions(it)).collect();
            if functions.is_empty() && self.has_unknown_receiver(callee) {
                self.callers.unresolved.borrow_mut().entry(name).or_default().push(call);
            }
            for (function, _) in functions {
                self.callers.by_function.borrow_mut().entry(function).or_default().push(call);
            }
        }
    }

    fn has_unknown_receiver(&self, method: Place) -> bool {
        let receivers = self.program.object(method).map(|it| self.objects(it)).unwrap_or_default();
        receivers.contains(&Value::Unknown)
    }

    /// Whether a call on an unknown object may be to the method `function`, which has its name. Many
    /// types share a name of one word, so the object's name must then appear in the method's file's.
    fn may_call(&self, call: Place, function: Place) -> bool {
        let Some((method, _)) = self.program.call(call) else { return false };
        let receiver = self.program.object(method).map_or("", |it| self.program.last_name(it));
        let file = self.program.module(function).path.rsplit('/').next().unwrap_or_default();
        let class = self
            .program
            .stores(self.program.last_name(method))
            .iter()
            .find(|(it, store)| it.at(store.value) == function);
        let class = class.map_or("", |&(class, _)| self.program.last_name(class));
        words(self.program.last_name(method)).len() > 1
            || words(receiver)
                .first()
                .is_some_and(|word| words(file).contains(word) || words(class).contains(word))
    }

    /// Where a function that is passed to one of the program's own is called in there.
    fn callback_callers(&self, callback: Place) -> Vec<Place> {
        let (program, mut calls) = (self.program, Vec::new());
        let Some((callee, arguments)) = program.call(program.parent(callback)) else {
            return calls;
        };
        let Some(index) = arguments.iter().position(|&id| id == callback.id) else { return calls };
        for callee in self.objects(callee) {
            let Value::Function(function, _) = callee else { continue };
            // A function's parameters are the first nodes after its own.
            let later = (function.id..program.module(function).nodes.len() as u32).take(100);
            let parameter = later.map(|id| function.at(id)).find(|&it| {
                let Node::Param(of, slot) = program.node(it) else { return false };
                of == function.id && slot == Slot::At(index as u16)
            });
            let named = parameter.map_or(&[][..], |it| program.calls(program.given_name(it)));
            let is_inside = |call: &&Place| {
                call.module == function.module
                    && program.bytes(function).contains(program.bytes(**call).start)
            };
            calls.extend(named.iter().filter(is_inside));
        }
        calls
    }
}

impl<'a> Query<'_, '_, 'a> {
    /// The functions that run when `callee` is called, each with the context that it was made in.
    fn functions(&self, callee: &Value<'a>) -> Vec<(Place, Context<'a>)> {
        let members = match callee {
            Value::Function(function, context) => return vec![(*function, context.clone())],
            Value::Object(..) => self.lookup(callee, CONSTRUCTOR),
            Value::Module(_) => self.lookup(callee, DEFAULT),
            _ => None,
        };
        let is_plain = |it: &Value<'a>| {
            matches!(it, Value::Function(..))
                || matches!((it, callee), (Value::Object(..), Value::Module(_)))
        };
        members.into_iter().flatten().filter(is_plain).flat_map(|it| self.functions(&it)).collect()
    }

    pub(super) fn call(&self, call: Place, context: &Context<'a>) -> Values<'a> {
        let Some((callee, arguments)) = self.program.call(call) else { return Vec::new() };
        let name = self.program.last_name(callee);
        let builtin = (self.program.language.builtin)(name);
        let argument = || {
            arguments.first().map_or(vec![Value::Unknown], |&id| self.values(call.at(id), context))
        };
        let Some(object) = self.program.object(callee) else {
            let callees = self.values(callee, context);
            return match builtin
                .filter(|_| !callees.iter().any(|it| matches!(it, Value::Function(..))))
            {
                Some(builtin @ (Builtin::Wrap | Builtin::Escape)) => {
                    self.convert(builtin, argument())
                }
                _ => callees
                    .into_iter()
                    .flat_map(|it| self.invoke(call, it, None, context))
                    .collect(),
            };
        };
        let (receivers, mut results) = (self.values(object, context), Vec::new());
        let is_own = |it: &Value<'a>| matches!(it, Value::Function(..));
        let mut is_resolved = false;
        for receiver in &receivers {
            let methods = self.lookup(receiver, name).unwrap_or_default();
            let has_own = methods.iter().any(is_own);
            is_resolved |= has_own;
            match (builtin.filter(|_| !has_own), receiver) {
                (Some(Builtin::Wrap), Value::External | Value::Data) => results.extend(argument()),
                (Some(builtin), _) => {
                    results.extend(self.builtin(builtin, call, receiver, context))
                }
                (None, Value::Unknown | Value::Input(_)) => {}
                (None, Value::Module(_) | Value::External) if methods.is_empty() => {
                    results.extend(self.invoke(
                        call,
                        clients::external(self.program, name),
                        None,
                        context,
                    ));
                }
                (None, Value::Library(of)) if clients::is_pipeline(self.program, of) => {
                    results.extend(self.invoke(call, receiver.clone(), None, context));
                }
                (None, _) if methods.is_empty() => results.push(Value::Unknown),
                (None, _) => {
                    let each = methods.into_iter();
                    results
                        .extend(each.flat_map(|it| self.invoke(call, it, Some(receiver), context)));
                }
            }
        }
        for receiver in receivers.iter().filter(|_| !is_resolved && builtin.is_none()) {
            match receiver {
                Value::Input(input) => results.push(Value::Input(input.then(call))),
                Value::Unknown => results.extend(self.guess(call, name, context)),
                _ => {}
            }
        }
        results
    }

    /// The result of a method of an unknown object, if the program has few that it can be.
    fn guess(&self, call: Place, name: &str, context: &Context<'a>) -> Values<'a> {
        let stored = self.program.stores(name).iter().map(|(object, store)| object.at(store.value));
        let methods = stored.filter(|&it| {
            matches!(self.program.node(it), Node::Function(_)) && !self.program.is_test(it)
        });
        let methods: Vec<_> = methods.take(MAX_GUESSES + 1).collect();
        let likely = methods
            .iter()
            .filter(|&&it| methods.len() <= MAX_GUESSES && self.flow.may_call(call, it));
        let results =
            likely.flat_map(|&it| self.invoke(call, Value::Function(it, None), None, context));
        let mut results: Values<'a> = results.collect();
        if results.is_empty() || !self.wants_text {
            results.push(Value::Unknown);
        }
        results
    }

    fn invoke(
        &self,
        call: Place,
        callee: Value<'a>,
        receiver: Option<&Value<'a>>,
        context: &Context<'a>,
    ) -> Values<'a> {
        let frame = |function, enclosing| Frame {
            function,
            arguments: Arguments::Of(call),
            receiver: receiver.cloned(),
            caller: context.clone(),
            enclosing,
        };
        let one = match callee {
            Value::Function(function, enclosing) => {
                // By custom, a function with a capital is a class.
                let is_class = !self.program.language.has_static_types
                    && self.program.given_name(function).starts_with(char::is_uppercase);
                let mut results = self.enter(frame(function, enclosing.clone()));
                if is_class && results.contains(&Value::Unknown) {
                    results =
                        vec![Value::Object(function, Some(Rc::new(frame(function, enclosing))))];
                }
                return results;
            }
            Value::Object(class, ref enclosing) => {
                let constructor = self.functions(&callee).pop().filter(|_| self.wants_text);
                let frame =
                    constructor.map(|(function, enclosing)| Rc::new(frame(function, enclosing)));
                Value::Object(class, frame.or_else(|| enclosing.clone()))
            }
            Value::Module(_) => {
                let exported = self.lookup(&callee, DEFAULT).into_iter().flatten();
                let callable =
                    exported.map(|it| if let Value::Module(_) = it { Value::Unknown } else { it });
                return callable.flat_map(|it| self.invoke(call, it, None, context)).collect();
            }
            Value::Entry(id) => Value::Key(id),
            Value::Input(input) => Value::Input(input.then(call)),
            Value::Instance(_) | Value::Reply(_) | Value::Runtime | Value::Data => callee,
            other => clients::result(self.program, call, &other),
        };
        vec![one]
    }

    /// What the function of `frame` returns.
    pub(super) fn enter(&self, frame: Frame<'a>) -> Values<'a> {
        let mut callers = std::iter::successors(frame.caller.as_ref(), |it| it.caller.as_ref());
        match self.program.node(frame.function) {
            _ if callers
                .any(|it| it.function == frame.function && it.arguments == frame.arguments) =>
            {
                Vec::new()
            }
            Node::Function(result)
                if self.follows_calls.get() || matches!(frame.arguments, Arguments::Item(_)) =>
            {
                self.values(frame.function.at(result), &Some(Rc::new(frame)))
            }
            _ => vec![Value::Unknown],
        }
    }

    fn builtin(
        &self,
        builtin: Builtin,
        call: Place,
        receiver: &Value<'a>,
        context: &Context<'a>,
    ) -> Values<'a> {
        let arguments = self.program.call(call).map_or(&[][..], |(_, arguments)| arguments);
        match (builtin, receiver, arguments) {
            (Builtin::Identity | Builtin::Filter, ..) => vec![receiver.clone()],
            (Builtin::Map, Value::Input(input), _) if self.is_joined(call) => {
                vec![Value::Input(input.then(call))]
            }
            (Builtin::Map, Value::Array(items), &[callback, ..]) if !items.is_empty() => {
                let map = |(place, item): &(Place, Values<'a>)| {
                    // The parts that a `join` gets are still its template's own.
                    let item = if self.is_joined(call) {
                        item.clone()
                    } else {
                        passed_as(*place, item.clone())
                    };
                    (*place, self.apply(call.at(callback), item, context))
                };
                vec![Value::Array(items.iter().map(map).collect())]
            }
            (Builtin::Map, _, &[callback, ..]) => {
                self.apply(call.at(callback), self.item(receiver.clone(), None, call), context)
            }
            (Builtin::Slice, Value::Array(items), &[start])
                if let Node::Number(start) = self.program.node(call.at(start)) =>
            {
                vec![Value::Array(items.iter().skip(start as usize).cloned().collect())]
            }
            (Builtin::Concat, Value::Array(first), _) => {
                let flatten = |(place, values): (Place, Values<'a>)| match &values[..] {
                    [Value::Array(inner)] => inner.to_vec(),
                    _ => vec![(place, values)],
                };
                let more = self.items(call, arguments, context).into_iter().flat_map(flatten);
                vec![Value::Array(first.iter().cloned().chain(more).collect())]
            }
            _ if self.wants_text => self.text_method(builtin, call, receiver, context),
            _ => vec![Value::Unknown],
        }
    }

    /// Whether the items that a call returns become one text, for which their number matters.
    fn is_joined(&self, call: Place) -> bool {
        let later = std::iter::successors(Some(call), |&it| Some(self.program.parent(it)));
        later.take(8).any(|it| self.program.last_name(it) == "join")
    }

    /// What the function at `callback` makes of `item`.
    fn apply(&self, callback: Place, item: Values<'a>, context: &Context<'a>) -> Values<'a> {
        if let Some(builtin) = (self.program.language.builtin)(self.program.last_name(callback)) {
            return self.convert(builtin, item);
        }
        let result = |callee| match callee {
            Value::Function(function, enclosing) => {
                let arguments = Arguments::Item(item.clone());
                self.enter(Frame {
                    function,
                    arguments,
                    receiver: None,
                    caller: context.clone(),
                    enclosing,
                })
            }
            Value::Input(input) => vec![Value::Input(input.then(callback))],
            Value::Entry(id) => vec![Value::Key(id)],
            _ => vec![Value::Unknown],
        };
        self.values(callback, context).into_iter().flat_map(result).collect()
    }
}
