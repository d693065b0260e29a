//! All files together: what a name refers to, and what type an expression has.
//!
//! Names are matched by their spelling, so every answer is a likely one.

use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::expression::{Expr, Form, Invocation};
use super::outline::{File, Function};
use super::tokens::REACH;
use super::variables::Origin;

/// Methods whose result stands for their receiver.
const HANDLES: &[&str] = &[
    "clone",
    "unwrap",
    "expect",
    "map_err",
    "context",
    "with_context",
    "ok_or",
    "ok_or_else",
    "as_ref",
    "as_mut",
    "borrow",
    "borrow_mut",
    "lock",
    "to_owned",
    "atomic",
    "ignore",
    "pipeline",
    "multi",
];
/// Types that stand for what they hold.
pub(super) const WRAPPERS: &[&str] =
    &["Some", "Ok", "Box", "Arc", "Rc", "Mutex", "Cow", "String", "Lazy", "LazyLock"];
/// Methods of so many types that the name alone does not lead to the program's own.
const COMMON_METHODS: &[&str] =
    &["get", "set", "new", "name", "id", "as_str", "to_string", "insert", "remove", "join", "push"];
const MAX_DEPTH: usize = 8;

/// A function, with its file.
#[derive(Clone, Copy)]
pub(super) struct Callee<'a> {
    pub file: &'a File,
    pub function: &'a Function,
}

type Index<'a, T> = HashMap<&'a str, Vec<T>>;
/// A token of a file.
type Place<'a> = (&'a File, usize);

/// Each index is built when it is first needed. Code that uses only the helpers needs none.
#[derive(Default)]
pub(super) struct Program<'a> {
    files: &'a [&'a File],
    functions: OnceLock<Index<'a, Callee<'a>>>,
    constants: OnceLock<Index<'a, Place<'a>>>,
    calls: OnceLock<Index<'a, Place<'a>>>,
    /// By the address of the function.
    callers: Mutex<HashMap<usize, Vec<Invocation<'a>>>>,
    assignments: OnceLock<Index<'a, Place<'a>>>,
    /// By the name of the struct, also where it is written `Self`.
    constructions: OnceLock<Index<'a, Place<'a>>>,
    fields: OnceLock<Index<'a, Field<'a>>>,
}

/// A field of a struct.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub name: &'a str,
    pub owner: &'a str,
    pub is_only: bool,
    ty: Expr<'a>,
}

fn index<'a, T>(items: impl Iterator<Item = (&'a str, T)>) -> Index<'a, T> {
    let mut index = Index::default();
    items.for_each(|(name, item)| index.entry(name).or_default().push(item));
    index
}

fn named<'i, T>(index: &'i Index<'_, T>, name: &str) -> &'i [T] {
    index.get(name).map_or(&[], Vec::as_slice)
}

/// Keeps those that pass the test, if any do.
pub(super) fn prefer<T>(all: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if all.iter().any(&test) {
        all.retain(test);
    }
}

/// Of the names in a type, the first that is more than a box around another.
pub(super) fn principal<'a>(ty: &[&'a str]) -> Option<&'a str> {
    let is_box = |name: &str| {
        WRAPPERS.contains(&name)
            || matches!(name, "Option" | "Vec" | "RwLock" | "State" | "Data" | "Extension")
            || name.ends_with("Result")
    };
    ty.iter().copied().find(|name| !is_box(name))
}

/// Whether the file is the module of this name.
fn is_module(file: &File, name: &str) -> bool {
    let path = std::path::Path::new(&file.tokens.source.name);
    path.with_extension("").ends_with(name) || path.ends_with(format!("{name}/mod.rs"))
}

impl<'a> Callee<'a> {
    pub fn around(expr: Expr<'a>) -> Option<Self> {
        expr.function().map(|function| Self { file: expr.file, function })
    }

    pub fn owner(self) -> &'a str {
        self.function.owner.map_or("", |name| self.file.tokens.word(name))
    }

    pub fn parameter_name(self, index: usize) -> &'a str {
        self.function.parameter_name(&self.file.tokens, index)
    }

    pub fn body(self) -> Expr<'a> {
        Expr::new(self.file, self.function.body.clone())
    }
}

impl<'a> Program<'a> {
    pub fn new(files: &'a [&'a File]) -> Self {
        Self { files, ..Self::default() }
    }

    fn places(&self, of: fn(&File) -> &[usize]) -> impl Iterator<Item = (&'a str, Place<'a>)> {
        self.files.iter().flat_map(move |&file| {
            of(file).iter().map(move |&at| (file.tokens.word(at), (file, at)))
        })
    }

    pub fn functions(&self, name: &str) -> impl Iterator<Item = Callee<'a>> {
        let all = self.functions.get_or_init(|| {
            index(self.files.iter().flat_map(|&file| {
                let callee = move |function: &'a Function| {
                    (file.tokens.word(function.name), Callee { file, function })
                };
                file.functions.iter().map(callee)
            }))
        });
        named(all, name).iter().copied().take(REACH)
    }

    /// The type and the value of the constant that `name` means at `here`.
    pub fn constant(&self, here: Expr<'a>, qualifier: &str, name: &str) -> Option<[Expr<'a>; 2]> {
        let all = self.constants.get_or_init(|| index(self.places(|file| &file.constants)));
        let mut found: Vec<_> = named(all, name).iter().copied().take(REACH).collect();
        let function = |file: &File, at| file.function_at(at).map(|function| function.name);
        let is_local = |&(file, at): &Place<'a>| function(file, at).is_some();
        found.retain(|place @ &(file, at)| {
            !is_local(place)
                || std::ptr::eq(file, here.file) && function(file, at) == function(file, here.start)
        });
        prefer(&mut found, is_local);
        prefer(&mut found, |(file, _)| !qualifier.is_empty() && is_module(file, qualifier));
        prefer(&mut found, |&(file, _)| std::ptr::eq(file, here.file));
        let parts = |&(file, at): &Place<'a>| {
            let equals = file.tokens.until(at, b"=;");
            [at + 2..equals, equals + 1..file.tokens.until(equals, b";")]
                .map(|r| Expr::new(file, r))
        };
        let first = parts(found.first()?);
        let agrees = |other| parts(other)[1].span().text() == first[1].span().text();
        found[1..].iter().all(agrees).then_some(first)
    }

    /// The program's own functions that a call may be to.
    pub fn callees(&self, call: Invocation<'a>) -> Vec<Callee<'a>> {
        self.callees_at(call, 0)
    }

    fn callees_at(&self, call: Invocation<'a>, depth: usize) -> Vec<Callee<'a>> {
        let mut found: Vec<_> = self.functions(call.name()).collect();
        if found.is_empty() {
            return found;
        }
        let here = Expr::new(call.file, call.at..call.at + 1);
        let qualifier = if call.qualifier() == "Self" { here.owner() } else { call.qualifier() };
        if let Some(receiver) = call.receiver() {
            let ty = self.type_at(receiver, depth + 1);
            let is_unknown = ty.iter().all(|name| name.len() == 1);
            let may_guess =
                is_unknown && found.len() <= 3 && !COMMON_METHODS.contains(&call.name());
            found.retain(|callee| {
                (may_guess || principal(&ty) == Some(callee.owner()))
                    && callee.parameter_name(0) == "self"
            });
        } else if qualifier.starts_with(char::is_uppercase) {
            found.retain(|callee| callee.owner() == qualifier);
        } else {
            found.retain(|callee| callee.function.owner.is_none());
            prefer(&mut found, |callee| !qualifier.is_empty() && is_module(callee.file, qualifier));
        }
        let count = usize::from(call.is_method()) + call.arguments().len();
        found.retain(|callee| callee.function.parameters(&callee.file.tokens).len() == count);
        prefer(&mut found, |callee| std::ptr::eq(callee.file, call.file));
        found.truncate(8);
        found
    }

    /// The calls that may be to a function. One to a trait's method may be to any that implements it.
    pub fn callers(&self, callee: Callee<'a>) -> Vec<Invocation<'a>> {
        let (tokens, address) = (&callee.file.tokens, std::ptr::from_ref(callee.function).addr());
        let known = || self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(calls) = known().get(&address) {
            return calls.clone();
        }
        let all = self.calls.get_or_init(|| index(self.places(|file| &file.calls)));
        let (owner, is_method) = (callee.owner(), callee.parameter_name(0) == "self");
        let implements = callee.function.implements.map(|at| tokens.word(at));
        let is_test = callee.file.is_test(callee.function.name);
        // Most calls of a name such as `new` end here, before the costly test.
        let is_possible = |call: &Invocation<'a>| match call.qualifier() {
            "" => call.is_method() == is_method,
            "Self" => Expr::new(call.file, call.at..call.at).owner() == owner,
            other => other == owner || owner.is_empty() && other.starts_with(char::is_lowercase),
        };
        let may_be = |other: &Callee<'a>| {
            std::ptr::eq(other.function, callee.function) || implements == Some(other.owner())
        };
        let calls: Vec<_> = named(all, tokens.word(callee.function.name))
            .iter()
            .filter_map(|&(file, at)| Invocation::at(file, at).filter(is_possible))
            // What a test passes is not what the program sends.
            .filter(|call| is_test || !call.file.is_test(call.at))
            .take(REACH * 10)
            .filter(|&call| self.callees(call).iter().any(may_be))
            .collect();
        known().insert(address, calls.clone());
        calls
    }

    fn fields(&self, name: &str) -> &[Field<'a>] {
        let all = self.fields.get_or_init(|| {
            let structs = self.places(|file| &file.items);
            let structs = structs.filter(|(_, (file, at))| file.tokens.word(at - 1) == "struct");
            index(structs.flat_map(|(owner, (file, at))| {
                let tokens = &file.tokens;
                let items = Expr::items(file, tokens.until(tokens.after_generics(at + 1), b"{(;"));
                let is_only = items.len() == 1;
                items.into_iter().map(move |item| {
                    let mut level = tokens.level(item.start).take_while(|&at| at < item.end);
                    let label = level.find(|&at| tokens.is_label(at));
                    let name = label.map_or(if is_only { "0" } else { "" }, |at| tokens.word(at));
                    let ty = item.part(label.map_or(item.start, |at| at + 2)..item.end);
                    (name, Field { name, owner, is_only, ty })
                })
            }))
        });
        named(all, name)
    }

    /// The field that `of.name` reads.
    pub fn field(&self, of: Expr<'a>, name: &str) -> Option<Field<'a>> {
        self.field_at(of, name, 0)
    }

    fn field_at(&self, of: Expr<'a>, name: &str, depth: usize) -> Option<Field<'a>> {
        let mut found: Vec<_> = self.fields(name).iter().copied().take(REACH).collect();
        let ty = if found.is_empty() { Vec::new() } else { self.type_at(of, depth + 1) };
        found.retain(|field| ty.is_empty() || ty.contains(&field.owner));
        if !ty.is_empty() {
            prefer(&mut found, |field| std::ptr::eq(field.ty.file, of.file));
        }
        found.first().copied().filter(|first| found.iter().all(|other| other.owner == first.owner))
    }

    /// Every expression that is stored in a field.
    pub fn stored_in(&self, field: Field<'a>) -> Vec<Expr<'a>> {
        let constructions = self.constructions.get_or_init(|| {
            index(self.places(|file| &file.constructions).map(|(name, (file, at))| {
                (if name == "Self" { Expr::new(file, at..at).owner() } else { name }, (file, at))
            }))
        });
        let constructed = named(constructions, field.owner).iter().filter_map(|&(file, at)| {
            let mut items = Expr::items(file, at + 1).into_iter();
            let item = items.find(|item| file.tokens.word(item.start) == field.name)?;
            let is_pattern = file.tokens.is(file.tokens.after(at + 1), b'=');
            let value = if file.tokens.is_label(item.start) { item.start + 2 } else { item.start };
            (!is_pattern).then(|| item.part(value..item.end))
        });
        let assignments = self.assignments.get_or_init(|| index(self.places(|f| &f.assignments)));
        let assigned = named(assignments, field.name).iter().filter_map(|&(file, at)| {
            let tokens = &file.tokens;
            let of = Expr::new(file, tokens.chain_start(at - 1)..at - 1);
            (tokens.is_assignment(at + 1) && self.field(of, field.name)?.owner == field.owner)
                .then(|| of.part(at + 2..tokens.item_end(at + 2)))
        });
        let mut stored = constructed.take(64).chain(assigned.take(16)).collect();
        prefer(&mut stored, |value: &Expr<'a>| !value.file.is_test(value.start));
        stored
    }

    /// The capitalised names in the type of an expression. There are none if it is not known.
    pub fn type_of(&self, expr: Expr<'a>) -> Vec<&'a str> {
        self.type_at(expr, 0)
    }

    fn type_at(&self, mut expr: Expr<'a>, depth: usize) -> Vec<&'a str> {
        let spelled = |ty: Expr<'a>| {
            let names =
                ty.words().filter(|word| word.starts_with(char::is_uppercase) || *word == "str");
            names.map(|name| if name == "Self" { ty.owner() } else { name }).collect::<Vec<_>>()
        };
        for _ in 0..if depth < MAX_DEPTH { REACH } else { 0 } {
            let tokens = expr.tokens();
            expr = match expr.form() {
                Form::Path(at) => match (tokens.word(at), expr.variable(tokens.word(at))) {
                    ("self", _) => return vec![expr.owner()],
                    (_, Some(binding)) => match (&binding.declared_type, &binding.origin) {
                        (Some(ty), _) => return spelled(expr.part(ty.clone())),
                        (_, Origin::Whole(source)) => expr.part(source.clone()),
                        _ => break,
                    },
                    (name, None) => {
                        let constant = self.constant(expr, tokens.qualifier(at), name);
                        return spelled(constant.map_or(expr, |[ty, _]| ty));
                    }
                },
                Form::Field(of, name) => {
                    return self.field_at(of, name, depth).map_or(Vec::new(), |f| spelled(f.ty));
                }
                Form::Struct(name) => return spelled(expr.part(expr.start..name + 1)),
                Form::Either(branches) if !branches.is_empty() => branches[0],
                Form::Call(call) => {
                    match (call.name(), call.receiver(), call.arguments().first()) {
                        (name, Some(receiver), _) if HANDLES.contains(&name) => receiver,
                        (name, None, Some(&inner))
                            if WRAPPERS.contains(&name) || WRAPPERS.contains(&call.qualifier()) =>
                        {
                            inner
                        }
                        (_, receiver, _) => {
                            return match self.callees_at(call, depth).first() {
                                Some(&Callee { file, function }) => {
                                    spelled(Expr::new(file, function.result_type(&file.tokens)))
                                }
                                None if receiver.is_some() => Vec::new(),
                                None => spelled(expr.part(expr.start..call.open)),
                            };
                        }
                    }
                }
                _ => break,
            };
        }
        Vec::new()
    }
}
