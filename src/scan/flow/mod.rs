//! The flow analysis: what an expression can be, across functions and files.
//!
//! It works backwards, on demand, and answers two questions.
//!
//! - [`Flow::objects`] asks what kind of thing an expression is, such as a client. A parameter is
//!   whatever any caller passes. The answers are cached.
//! - [`Flow::trace`] asks which texts it can be. A parameter that matters is an [`Input`]. The question
//!   is then asked again for each caller, so the arguments of one call stay together, and no key is
//!   made up from those of two.
//!
//! Each question has a limit of steps and of depth. Where one is reached, the user is told.

mod calls;
pub(super) mod clients;
mod members;
mod text;
mod value;
mod variables;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

pub(super) use text::{is_key_name, words};
pub(super) use value::{ClientKind, Context, HOLE, Input, SEPARATORS, Text, Value, Values};

use super::front_end::Import;
use super::ir::{DICT_KEYS, Id, MODULE, Node};
use super::program::{Place, Program};

const MAX_STEPS: u32 = 20_000;
const MAX_DEPTH: usize = 300;
/// How many questions can wait for the answer to another.
const MAX_NESTED_QUERIES: u32 = 40;
const MAX_VALUES: usize = 256;
/// How many callers, and callers of callers, one key is traced to.
const MAX_CALLERS: usize = 20_000;

pub(super) struct Flow<'p, 'a> {
    pub program: &'p Program<'a>,
    objects: RefCell<HashMap<Place, Values<'a>>>,
    members: members::Cache<'a>,
    callers: calls::Cache<'a>,
    nested_queries: Cell<u32>,
    /// Whether a limit has been reached since this was last cleared.
    pub is_cut_short: Cell<bool>,
}

/// A function, and the one call of it that is looked at. Without one, its parameters are unknown.
type Assumption = (Place, Option<Place>);

/// The state of one question.
pub(super) struct Query<'f, 'p, 'a> {
    flow: &'f Flow<'p, 'a>,
    program: &'p Program<'a>,
    wants_text: bool,
    /// Whether a value is followed although its declared type says what kind of thing it is.
    wants_origin: bool,
    assumptions: Vec<Assumption>,
    /// Whether what is passed for an id stays in the text, where it would become a hole.
    keeps_ids: bool,
    follows_calls: Cell<bool>,
    steps: Cell<u32>,
    /// The expressions that are being evaluated, each with the address of its context.
    stack: RefCell<Vec<(Place, usize)>>,
}

impl<'p, 'a> Flow<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self {
            program,
            objects: RefCell::default(),
            members: members::Cache::default(),
            callers: calls::Cache::default(),
            nested_queries: Cell::new(0),
            is_cut_short: Cell::new(false),
        }
    }

    fn query(&self, wants_text: bool, assumptions: Vec<Assumption>) -> Query<'_, 'p, 'a> {
        Query {
            flow: self,
            program: self.program,
            wants_text,
            wants_origin: false,
            assumptions,
            keeps_ids: false,
            follows_calls: Cell::new(true),
            steps: Cell::new(0),
            stack: RefCell::default(),
        }
    }

    /// What kinds of thing the expression can be.
    pub fn objects(&self, place: Place) -> Values<'a> {
        if self.nested_queries.get() == MAX_NESTED_QUERIES {
            return self.cut_short();
        }
        self.nested_queries.update(|count| count + 1);
        let values = self.query(false, Vec::new()).values(place, &None);
        self.nested_queries.update(|count| count - 1);
        values
    }

    /// Whether the value is a client, or of a class that extends one.
    pub fn is_client(&self, value: &Value<'a>) -> bool {
        let methods = self.query(false, Vec::new()).lookup(value, "hget");
        methods.into_iter().flatten().any(|it| matches!(it, Value::Method(..)))
    }

    /// Like [`Self::objects`], but a text that Redis has sent is still a reply.
    pub fn origins(&self, place: Place) -> Values<'a> {
        Query { wants_origin: true, ..self.query(false, Vec::new()) }.values(place, &None)
    }

    /// What the expression can be, without a look at callers or into functions.
    pub fn nearby(&self, place: Place) -> Values<'a> {
        let query = self.query(true, Vec::new());
        query.follows_calls.set(false);
        query.values(place, &None)
    }

    /// Calls `ask` once, and again for each caller that decides one of the texts that it returns.
    pub fn trace(
        &self,
        start: Place,
        keeps_ids: bool,
        mut ask: impl FnMut(&Query<'_, 'p, 'a>) -> Vec<Text<'a>>,
    ) {
        let (mut waiting, mut seen) = (vec![Vec::new()], HashSet::default());
        let is_in_test = self.program.is_test(start);
        while let Some(assumptions) = waiting.pop() {
            let query = Query { keeps_ids, ..self.query(true, assumptions) };
            let open = ask(&query);
            let Some(Input { function, .. }) = open.iter().find_map(Text::input) else { continue };
            if !seen.insert((query.assumptions.last().copied(), open)) {
                continue;
            }
            if seen.len() + waiting.len() > MAX_CALLERS {
                self.is_cut_short.set(true);
                return;
            }
            let mut calls: Vec<_> = self.callers(function).into_iter().map(Some).collect();
            // What a test passes is not what the program sends.
            calls.retain(|call| is_in_test || !call.is_some_and(|call| self.program.is_test(call)));
            if calls.is_empty() {
                calls.push(None);
            }
            let assume = |call| [&query.assumptions[..], &[(function, call)]].concat();
            waiting.extend(calls.into_iter().map(assume));
        }
    }

    fn cut_short(&self) -> Values<'a> {
        self.is_cut_short.set(true);
        vec![Value::Unknown]
    }
}

impl<'a> Query<'_, '_, 'a> {
    /// The calls that this question assumes.
    pub fn assumed_calls(&self) -> impl Iterator<Item = Place> {
        self.assumptions.iter().filter_map(|&(_, call)| call)
    }

    pub fn values(&self, place: Place, context: &Context<'a>) -> Values<'a> {
        let node = self.program.node(place);
        let is_cached = !self.wants_text && !self.wants_origin && context.is_none();
        if is_cached && let Some(values) = self.flow.objects.borrow().get(&place) {
            return values.clone();
        }
        let steps = self.steps.replace(self.steps.get().saturating_add(1));
        let active = (place, context.as_ref().map_or(0, |frame| Rc::as_ptr(frame).addr()));
        if steps >= MAX_STEPS || self.stack.borrow().len() == MAX_DEPTH {
            return self.flow.cut_short();
        } else if self.stack.borrow().contains(&active) {
            // A value that depends on itself adds nothing to what it already is.
            return Vec::new();
        }
        self.stack.borrow_mut().push(active);
        let mut values = self.evaluate(place, node, context);
        self.stack.borrow_mut().pop();
        self.deduplicate(&mut values);
        if !self.wants_text {
            clients::recognise_by_name(self.program, place, &mut values);
        }
        // What is quick to work out again is not worth the memory.
        if is_cached && self.steps.get() > steps + 4 && self.steps.get() < MAX_STEPS {
            self.flow.objects.borrow_mut().insert(place, values.clone());
        }
        values
    }

    fn deduplicate(&self, values: &mut Values<'a>) {
        if values.len() > 1 {
            for value in std::mem::take(values) {
                if values.len() == MAX_VALUES {
                    self.flow.is_cut_short.set(true);
                } else if !values.contains(&value) {
                    values.push(value);
                }
            }
        }
    }

    fn evaluate(&self, place: Place, node: Node, context: &Context<'a>) -> Values<'a> {
        let module = self.program.module(place);
        let of = |id: Id| self.values(place.at(id), context);
        let one = match node {
            Node::Unknown => Value::Unknown,
            Node::Text(_)
            | Node::Number(_)
            | Node::Concat(_)
            | Node::Sum(_)
            | Node::Product(..)
                if !self.wants_text =>
            {
                Value::Data
            }
            Node::Text(text) => Value::Text(Text::literal(module.str(text), place)),
            Node::Number(number) => Value::Number(number.into()),
            Node::Concat(parts) => return self.template(place, module.list(parts), false, context),
            Node::Sum(parts) => return self.template(place, module.list(parts), true, context),
            Node::Product(left, right) => match (&of(left)[..], &of(right)[..]) {
                ([Value::Number(a)], [Value::Number(b)]) => Value::Number(a.saturating_mul(*b)),
                _ => Value::Unknown,
            },
            Node::Choice(each) => return module.list(each).iter().flat_map(|&id| of(id)).collect(),
            Node::Or(first, second) => {
                let mut values = of(first);
                let is_open = |it: &Value<'a>| matches!(it, Value::Unknown | Value::External);
                if !self.wants_text || values.is_empty() || values.iter().any(is_open) {
                    values.extend(of(second));
                }
                return values;
            }
            Node::Case { subject, pattern, value } => {
                let is_other_variant = |subject: &Value<'a>| {
                    let Value::Object(object, _) = subject else { return false };
                    let variant = self.program.last_name(*object);
                    !variant.is_empty() && variant != module.last_name(pattern)
                };
                let subjects = if self.wants_text { of(subject) } else { vec![Value::Unknown] };
                return if subjects.iter().all(is_other_variant) { Vec::new() } else { of(value) };
            }
            Node::Array(items) => {
                Value::Array(self.items(place, module.list(items), context).into())
            }
            Node::Spread(items) => return of(items),
            Node::Item(of_what, index) => {
                return of(of_what)
                    .into_iter()
                    .flat_map(|it| self.item(it, index, place))
                    .collect();
            }
            Node::Name(_) | Node::PathHead(_) => return self.variable(place, context),
            Node::Import(_) if place.id == MODULE => Value::Module(&module.path),
            Node::Import(specifier) => self.import(place, module.str(specifier)),
            Node::Member(object, _) => return self.member(place, &of(object)),
            Node::Call(..) => return self.call(place, context),
            Node::Typed(value, ty) => return self.typed(place.at(value), place.at(ty), context),
            Node::Object(_) => Value::Object(place, context.clone()),
            Node::Function(_) => Value::Function(place, context.clone()),
            Node::Param(function, slot) => {
                return self.parameter(place, place.at(function), slot, context);
            }
        };
        vec![one]
    }

    fn import(&self, importer: Place, specifier: &'a str) -> Value<'a> {
        match self.program.import(importer, specifier) {
            Import::Client => Value::Library(specifier),
            Import::Runtime => Value::Runtime,
            Import::Module(path) => {
                self.program.paths.get(&*path).map_or(Value::External, |path| Value::Module(path))
            }
            Import::External => Value::External,
        }
    }

    /// The items of an array or the arguments of a call, with those that are spread.
    pub fn items(
        &self,
        list: Place,
        ids: &[Id],
        context: &Context<'a>,
    ) -> Vec<(Place, Values<'a>)> {
        let mut items = Vec::new();
        for place in ids.iter().map(|&id| list.at(id)) {
            let mut values = self.values(place, context);
            if matches!(self.program.node(place), Node::Spread(_)) && values.len() > 1 {
                values.retain(|it| !matches!(it, Value::Array(items) if items.is_empty()));
            }
            match (self.program.node(place), &values[..]) {
                (Node::Spread(_), [Value::Array(inner)]) => items.extend_from_slice(inner),
                (Node::Spread(inner), _) => {
                    // The items of several arrays keep the spread as their place, which a `join` sees.
                    let is_listed = values.iter().any(|it| matches!(it, Value::Array(_)));
                    let each = values.into_iter().flat_map(|it| self.item(it, None, place));
                    items.push((if is_listed { place } else { place.at(inner) }, each.collect()));
                }
                _ => items.push((place, values)),
            }
        }
        items
    }

    /// An item of `value`. A collection whose items are not listed stands for each of them.
    fn item(&self, value: Value<'a>, index: Option<u16>, place: Place) -> Values<'a> {
        let one = match (value, index) {
            (Value::Array(items), None) if !items.is_empty() => {
                return items.iter().flat_map(|(_, values)| values.clone()).collect();
            }
            (Value::Array(items), Some(index)) if usize::from(index) < items.len() => {
                return items[usize::from(index)].1.clone();
            }
            (Value::Object(object, context), None) if !self.program.language.has_static_types => {
                let module = self.program.module(object);
                let stores = module.stores.iter();
                let own =
                    stores.filter(|it| it.object == object.id && module.str(it.name) != DICT_KEYS);
                return own.flat_map(|it| self.values(object.at(it.value), &context)).collect();
            }
            (Value::Input(input), _) => Value::Input(input.then(place)),
            (Value::Array(_) | Value::Data, _) | (Value::Text(_), Some(_)) => Value::Unknown,
            (other, _) => other,
        };
        vec![one]
    }

    /// A value, together with what its declared type says.
    fn typed(&self, value: Place, ty: Place, context: &Context<'a>) -> Values<'a> {
        let instances = || {
            let name = self.program.last_name(ty);
            self.flow.objects(ty).into_iter().filter_map(move |ty| clients::instance_of(ty, name))
        };
        // Following a typed parameter to its callers would slow a build script down.
        let is_followed = self.wants_origin
            && (context.is_some() || !matches!(self.program.node(value), Node::Param(..)));
        if !self.wants_text && !is_followed {
            let declared: Vec<_> = instances().collect();
            let is_final =
                |it: &Value<'a>| matches!(it, Value::Client(_) | Value::Runtime | Value::Data);
            if self.program.language.has_static_types || declared.iter().any(is_final) {
                return if declared.is_empty() { vec![Value::Unknown] } else { declared };
            }
        }
        let mut values = self.values(value, context);
        if values.iter().any(|it| matches!(it, Value::Unknown | Value::Input(_))) {
            values.extend(instances().filter(|it| *it != Value::Data));
        }
        values
    }
}
