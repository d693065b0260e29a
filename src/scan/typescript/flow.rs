//! Works out what an expression can be, across functions and files.

use std::cell::Cell;
use std::path::Path;

use foldhash::HashMap;

use super::outline::{File, Id, Node};
use crate::model::EntryId;
use crate::scan::source::{Command, HOLE};

const CLIENT_PACKAGES: [&str; 7] = [
    "ioredis",
    "redis",
    "@redis/client",
    "iovalkey",
    "@valkey/valkey-glide",
    "@upstash/redis",
    "@vercel/kv",
];
/// The methods of a client that give another.
const SAME_CLIENT: [&str; 6] =
    ["duplicate", "connect", "on", "withTypeMapping", "withCommandOptions", "nodes"];

/// No question takes more steps or goes deeper, and no expression has more meanings.
const MAX_STEPS: usize = 2000;
const MAX_DEPTH: usize = 40;
const MAX_MEANINGS: usize = 32;
const MAX_TEXT_BYTES: usize = 4096;

/// A node of one of the files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub file: usize,
    pub id: Id,
}

#[derive(Clone, PartialEq)]
pub(super) enum Meaning<'a> {
    Text(Text),
    /// A client's package, or something that it exports.
    Library,
    Client,
    /// A client whose commands can be chained.
    Pipeline,
    /// Of that call, or of a subscription.
    Reply(Option<Place>),
    /// A function or an object of the scanned files.
    Own(Place),
    /// As the file of that index names it.
    Module(usize, &'a str),
    /// A generated entry, and a key that it has built.
    Entry(EntryId),
    Key(EntryId),
    /// Something of keyplan's runtime, whatever it is called.
    Runtime,
}

#[derive(Clone, PartialEq)]
pub(super) struct Text {
    pub text: String,
    /// Where it is put together.
    pub place: Place,
    pub literals: Vec<Place>,
}

/// A call that is being followed into its function.
struct Frame<'f> {
    function: Place,
    arguments: Vec<Place>,
    outer: Option<&'f Frame<'f>>,
}

pub(super) struct Program<'a> {
    pub files: &'a [&'a File],
    entries: HashMap<String, EntryId>,
    /// The files that declare each name in their outermost scope.
    declarers: HashMap<&'a str, Vec<usize>>,
    /// The calls of each function.
    callers: HashMap<Place, Vec<Place>>,
}

impl<'a> Program<'a> {
    pub fn new(files: &'a [&'a File], entries: HashMap<String, EntryId>) -> Self {
        let mut program =
            Self { files, entries, declarers: HashMap::default(), callers: HashMap::default() };
        for (index, file) in files.iter().enumerate() {
            let names = file.scopes[0].names.iter();
            let is_import = |&id: &Id| matches!(file.node(id), Node::Member(of, _) if matches!(file.node(*of), Node::Module(_)));
            for (name, _) in names.filter(|(_, values)| !values.iter().any(is_import)) {
                program.declarers.entry(name).or_default().push(index);
            }
        }
        let mut callers = HashMap::<_, Vec<_>>::default();
        for (index, file) in files.iter().enumerate() {
            for &(id, _) in &file.calls {
                let Node::Call(callee, _) = file.node(id) else { continue };
                for meaning in program.meanings(Place { file: index, id: *callee }) {
                    if let Meaning::Own(function) = meaning {
                        callers.entry(function).or_default().push(Place { file: index, id });
                    }
                }
            }
        }
        Self { callers, ..program }
    }

    pub fn node(&self, place: Place) -> &'a Node {
        self.files[place.file].node(place.id)
    }

    /// All that the expression can be, with each parameter standing for what any caller passes.
    pub fn meanings(&self, place: Place) -> Vec<Meaning<'a>> {
        Flow { program: self, steps: Cell::new(0), asks_callers: true }.of(place, None, 0)
    }

    /// The same, with each parameter unknown.
    pub fn own_meanings(&self, place: Place) -> Vec<Meaning<'a>> {
        Flow { program: self, steps: Cell::new(0), asks_callers: false }.of(place, None, 0)
    }

    /// The file from which `importer` gets `name` by `specifier`, directly or through an index.
    fn exporter(&self, importer: usize, specifier: &str, name: &str) -> Option<usize> {
        let stem = |path: &str| {
            let path = Path::new(path);
            let path = if path.file_stem().is_some_and(|stem| stem == "index") {
                path.parent()?
            } else {
                path
            };
            let name = path.file_name()?.to_str()?;
            let is_code = |(_, extension): &(&str, &str)| super::EXTENSIONS.contains(extension);
            Some(name.rsplit_once('.').filter(is_code).map_or(name, |(stem, _)| stem).to_owned())
        };
        let (all, wanted) = (self.declarers.get(name)?, stem(specifier));
        let shared_folders = |&file: &usize| {
            let [own, other] =
                [importer, file].map(|file| Path::new(&self.files[file].source.name).iter());
            own.zip(other).take_while(|(a, b)| a == b).count()
        };
        let others = || all.iter().copied().filter(|&file| file != importer);
        let named = others().filter(|&file| stem(&self.files[file].source.name) == wanted);
        let is_own_code = specifier.starts_with(['.', '@', '~', '#', '$']) && name != "default";
        let is_only = all.len() == 1 && is_own_code && !self.entries.contains_key(name);
        named.max_by_key(shared_folders).or_else(|| others().next().filter(|_| is_only))
    }
}

/// Whether a name such as `redisClient` or `getRedis` says that it is a client.
fn is_named_as_client(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', "");
    let after = ["redis", "valkey"].iter().find_map(|word| Some(name.rsplit_once(word)?.1));
    after.is_some_and(|after| {
        ["", "client", "conn", "connection", "cluster", "pub", "sub", "publisher", "subscriber"]
            .contains(&after)
    })
}

/// The command that a client's method sends, such as `ZRANGE` for `zRangeWithScores`.
pub(super) fn command_of(method: &str) -> Option<Command> {
    let variants = ["Buffer", "Stream", "Iterator", "WithScores", "Count", "Ro"];
    let shorter = variants.iter().filter_map(|suffix| method.strip_suffix(suffix));
    let group = method.starts_with("xGroup").then_some("xgroup");
    [method].into_iter().chain(shorter).chain(group).find_map(Command::find)
}

struct Flow<'p, 'a> {
    program: &'p Program<'a>,
    steps: Cell<usize>,
    asks_callers: bool,
}

impl<'a> Flow<'_, 'a> {
    fn of(&self, place: Place, frame: Option<&Frame<'_>>, depth: usize) -> Vec<Meaning<'a>> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MAX_STEPS || depth > MAX_DEPTH {
            return Vec::new();
        }
        let (file, depth) = (self.program.files[place.file], depth + 1);
        let of = |&id: &Id| self.of(Place { id, ..place }, frame, depth);
        let mut found = match file.node(place.id) {
            Node::Unknown | Node::Number(_) => Vec::new(),
            Node::Text(text) => {
                vec![Meaning::Text(Text { text: text.clone(), place, literals: vec![place] })]
            }
            Node::Concat(parts) => {
                concatenate(place, parts.iter().map(|id| (of(id), self.is_open(place, *id, frame))))
            }
            Node::Any(each) => each.iter().flat_map(of).collect(),
            Node::Name(scope, name) => {
                let values =
                    file.declaring(*scope, name).map(|scope| &file.scopes[scope].names[name]);
                values.into_iter().flatten().flat_map(of).collect()
            }
            Node::Member(object, name) => {
                of(object).iter().flat_map(|it| self.member(it, name, depth)).collect()
            }
            Node::Call(callee, arguments) => self.call(place, *callee, arguments, frame, depth),
            Node::Instance(class) => (of(class).into_iter())
                .map(|it| if it == Meaning::Library { Meaning::Client } else { it })
                .filter(|it| !matches!(it, Meaning::Text(_) | Meaning::Entry(_)))
                .collect(),
            Node::Function(_) | Node::Object(_) => vec![Meaning::Own(place)],
            Node::Param(function, index) => {
                self.param(Place { id: *function, ..place }, *index, frame, depth)
            }
            Node::Module(name) if CLIENT_PACKAGES.contains(&&**name) => vec![Meaning::Library],
            Node::Module(name) if name.starts_with("keyplan-runtime") => vec![Meaning::Runtime],
            Node::Module(name) => vec![Meaning::Module(place.file, name)],
            Node::Message(object) => Vec::from_iter(
                of(object).contains(&Meaning::Client).then_some(Meaning::Reply(None)),
            ),
        };
        if found.is_empty() && file.last_name(place.id).is_some_and(is_named_as_client) {
            found.push(Meaning::Client);
        }
        found.dedup();
        found.truncate(MAX_MEANINGS);
        found
    }

    /// Whether a part may also be something that no scanned code passes.
    fn is_open(&self, place: Place, id: Id, frame: Option<&Frame<'_>>) -> bool {
        let file = self.program.files[place.file];
        let is_param = |&id: &Id| matches!(file.node(id), Node::Param(..) | Node::Any(_));
        let Node::Name(scope, name) = file.node(id) else { return false };
        frame.is_none()
            && file
                .declaring(*scope, name)
                .is_some_and(|scope| file.scopes[scope].names[name].iter().any(is_param))
    }

    fn member(&self, object: &Meaning<'a>, name: &str, depth: usize) -> Vec<Meaning<'a>> {
        match *object {
            Meaning::Library if ["kv", "redis"].contains(&name) => vec![Meaning::Client],
            Meaning::Library | Meaning::Runtime => vec![object.clone()],
            Meaning::Key(_) if name == "key" => vec![object.clone()],
            Meaning::Reply(_) if name != "length" => vec![object.clone()],
            Meaning::Own(place) => {
                let Node::Object(members) = self.program.node(place) else { return Vec::new() };
                let named = members.iter().filter(|(own, _)| own == name);
                named.flat_map(|&(_, id)| self.of(Place { id, ..place }, None, depth)).collect()
            }
            Meaning::Module(importer, specifier) => {
                match self.program.exporter(importer, specifier, name) {
                    Some(file) => (self.program.files[file].scopes[0].names[name].iter())
                        .flat_map(|&id| self.of(Place { file, id }, None, depth))
                        .collect(),
                    None => {
                        Vec::from_iter(self.program.entries.get(name).map(|&id| Meaning::Entry(id)))
                    }
                }
            }
            _ => Vec::new(),
        }
    }

    fn call(
        &self,
        place: Place,
        callee: Id,
        arguments: &[Id],
        frame: Option<&Frame<'_>>,
        depth: usize,
    ) -> Vec<Meaning<'a>> {
        let of = |id: Id| self.of(Place { id, ..place }, frame, depth);
        let mut found = Vec::new();
        let callees = match self.program.node(Place { id: callee, ..place }) {
            // What the callback gives is what each item becomes.
            Node::Member(_, method) if ["map", "flatMap", "then"].contains(&&**method) => {
                arguments.first().map_or(Vec::new(), |&callback| of(callback))
            }
            Node::Member(object, method) => {
                let objects = of(*object);
                found.extend(
                    objects.iter().filter_map(|object| method_result(object, method, place)),
                );
                let members = objects.iter().filter(|it| !matches!(it, Meaning::Reply(_)));
                members.flat_map(|object| self.member(object, method, depth)).collect()
            }
            _ => of(callee),
        };
        for callee in callees {
            match callee {
                Meaning::Library => found.push(Meaning::Client),
                Meaning::Runtime => found.push(Meaning::Runtime),
                Meaning::Entry(id) => found.push(Meaning::Key(id)),
                Meaning::Own(function) => {
                    let Node::Function(results) = self.program.node(function) else { continue };
                    let arguments = arguments.iter().map(|&id| Place { id, ..place }).collect();
                    let inner = Frame { function, arguments, outer: frame };
                    found.extend(
                        results
                            .iter()
                            .flat_map(|&id| self.of(Place { id, ..function }, Some(&inner), depth)),
                    );
                }
                _ => {}
            }
        }
        found
    }

    fn param(
        &self,
        function: Place,
        index: usize,
        frame: Option<&Frame<'_>>,
        depth: usize,
    ) -> Vec<Meaning<'a>> {
        let mut frames = std::iter::successors(frame, |frame| frame.outer);
        if let Some(frame) = frames.find(|frame| frame.function == function) {
            return frame
                .arguments
                .get(index)
                .map_or(Vec::new(), |&place| self.of(place, frame.outer, depth));
        }
        let calls = self.program.callers.get(&function).filter(|_| self.asks_callers);
        let argument = |&call: &Place| match self.program.node(call) {
            Node::Call(_, arguments) => Some(Place { id: *arguments.get(index)?, ..call }),
            _ => None,
        };
        let arguments = calls.into_iter().flatten().take(MAX_MEANINGS).filter_map(argument);
        arguments.flat_map(|place| self.of(place, None, depth)).collect()
    }
}

fn method_result<'a>(object: &Meaning<'a>, method: &str, call: Place) -> Option<Meaning<'a>> {
    match object {
        Meaning::Client if SAME_CLIENT.contains(&method) => Some(Meaning::Client),
        Meaning::Client if ["multi", "pipeline"].contains(&method) => Some(Meaning::Pipeline),
        Meaning::Pipeline if !method.starts_with("exec") => Some(Meaning::Pipeline),
        Meaning::Client | Meaning::Pipeline => Some(Meaning::Reply(Some(call))),
        Meaning::Reply(_) | Meaning::Key(_) | Meaning::Text(_)
            if ["toString", "filter", "catch"].contains(&method) =>
        {
            Some(object.clone())
        }
        _ => None,
    }
}

/// Each way of joining the parts. One with no known text is a hole, and an open one may be.
fn concatenate<'a>(
    place: Place,
    parts: impl Iterator<Item = (Vec<Meaning<'a>>, bool)>,
) -> Vec<Meaning<'a>> {
    let mut joined = vec![Text { text: String::new(), place, literals: Vec::new() }];
    for (index, (meanings, is_open)) in parts.enumerate() {
        // A generated key in a template is still that key, or the start of one that nobody declared.
        if index == 0 && meanings.iter().any(|it| matches!(it, Meaning::Key(_))) {
            return meanings;
        }
        let hole = Text { text: HOLE.into(), place, literals: Vec::new() };
        let mut texts: Vec<_> = meanings
            .iter()
            .filter_map(|it| if let Meaning::Text(text) = it { Some(text) } else { None })
            .collect();
        if texts.is_empty() || is_open {
            texts.insert(0, &hole);
        }
        let longer = joined.iter().flat_map(|start| {
            texts.iter().map(move |part| Text {
                text: [&*start.text, &part.text].concat(),
                place,
                literals: [&start.literals[..], &part.literals].concat(),
            })
        });
        joined = longer.filter(|it| it.text.len() <= MAX_TEXT_BYTES).take(MAX_MEANINGS).collect();
    }
    joined.into_iter().map(Meaning::Text).collect()
}
