//! What the analysis knows about the value of an expression.

use std::rc::Rc;

use crate::model::EntryId;
use crate::scan::program::Place;

/// Stands for a part of a text that is only known at run time.
pub(in crate::scan) const HOLE: char = '\u{e000}';

/// What stands between the parts of a key.
pub(in crate::scan) const SEPARATORS: [char; 6] = [':', '_', '/', '.', '-', '|'];

/// All that an expression can be. It is empty if the expression never has a value.
pub(in crate::scan) type Values<'a> = Vec<Value<'a>>;

#[derive(Clone, PartialEq)]
pub(in crate::scan) enum Value<'a> {
    Unknown,
    /// A name from code that is not scanned.
    External,
    /// Something that is plainly no client, such as a map.
    Data,
    Input(Input),
    Text(Text<'a>),
    Number(u64),
    /// Each item, with the expression that it comes from.
    Array(Rc<[(Place, Values<'a>)]>),
    Function(Place, Context<'a>),
    /// One literal, a class, or what one call of that class made.
    Object(Place, Context<'a>),
    /// Anything of this type.
    Instance(Place),
    /// By its path.
    Module(&'a str),
    /// A client's package, or what it exports under this name.
    Library(&'a str),
    Client(ClientKind),
    Method(ClientKind, &'a str),
    /// What Redis answered to that call, or sent to a subscriber.
    Reply(Place),
    /// A generated entry.
    Entry(EntryId),
    /// A key that a generated entry has built.
    Key(EntryId),
    /// Anything of keyplan's runtime.
    Runtime,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::scan) enum ClientKind {
    Connection,
    /// Its commands can be chained.
    Pipeline,
    /// Only its name says that it is a client.
    Named,
}

/// Something that the caller of `function` decides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::scan) struct Input {
    pub function: Place,
    /// A hash of the parameter and of what is done with it, which tells inputs apart.
    pub path: u64,
}

impl Input {
    pub fn then(self, step: Place) -> Self {
        Self { path: self.path.wrapping_mul(0x100_0000_01b3) ^ u64::from(step.id), ..self }
    }
}

/// A string, as far as the source shows it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::scan) struct Text<'a> {
    /// With a [`HOLE`] for each of `holes`.
    pub text: String,
    pub holes: Vec<Hole<'a>>,
    /// Where it is put together.
    pub site: Place,
    /// The first argument as which it was passed on.
    pub argument: Option<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::scan) struct Hole<'a> {
    /// What the source calls it, or else nothing.
    pub name: &'a str,
    pub input: Option<Input>,
}

impl<'a> Text<'a> {
    pub fn literal(text: &str, site: Place) -> Self {
        Self { text: text.replace(HOLE, "\u{fffd}"), holes: Vec::new(), site, argument: None }
    }

    pub fn hole(name: &'a str, input: Option<Input>, site: Place) -> Self {
        Self { text: HOLE.into(), holes: vec![Hole { name, input }], site, argument: None }
    }

    pub fn has_word(&self) -> bool {
        self.text.contains(char::is_alphabetic)
    }

    /// Whether it has a key's build, where an id is one plain word.
    pub fn is_structured(&self) -> bool {
        self.has_word()
            && self.text.contains(if self.holes.is_empty() { &[':'][..] } else { &SEPARATORS })
    }

    pub fn input(&self) -> Option<Input> {
        self.holes.iter().find_map(|hole| hole.input)
    }
}

/// Notes that `values` are passed on as the `argument`.
pub(super) fn passed_as(argument: Place, mut values: Values<'_>) -> Values<'_> {
    for value in &mut values {
        if let Value::Text(text) = value {
            text.argument.get_or_insert(argument);
        }
    }
    values
}

/// The calls that an expression is evaluated within.
pub(in crate::scan) type Context<'a> = Option<Rc<Frame<'a>>>;

/// A call that is being followed into its function.
#[derive(PartialEq)]
pub(in crate::scan) struct Frame<'a> {
    pub function: Place,
    pub arguments: Arguments<'a>,
    pub receiver: Option<Value<'a>>,
    /// The context of the call.
    pub caller: Context<'a>,
    /// The context in which the function was made.
    pub enclosing: Context<'a>,
}

#[derive(Clone, PartialEq)]
pub(in crate::scan) enum Arguments<'a> {
    /// Those of this call, which are only evaluated if they are needed.
    Of(Place),
    /// The one that a callback gets.
    Item(Values<'a>),
}
