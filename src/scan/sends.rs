//! Finds the calls that send a command, and the places that name a client's way of doing so.

use foldhash::{HashMap, HashSet};

use super::commands::Command;
use super::flow::clients::{api_kind, command_of, is_client_name};
use super::flow::{ClientKind, Flow, Value, words};
use super::front_end::{ApiKind, Import, is_among};
use super::ir::{BASE, Id, MODULE, Node};
use super::name_set::NameSet;
use super::program::{Place, Program};

/// A call that sends a command, or seems to.
pub(super) struct Send {
    pub call: Place,
    pub form: Form,
    /// With the words that later calls add.
    pub arguments: Vec<Id>,
    /// If not, only the names fit, and the key must show that this is Redis.
    pub is_certain: bool,
    /// Whether the call itself names the client's API.
    pub names_api: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    /// A method that is named after its command.
    Method(Command),
    /// The first argument is the command's name.
    Raw,
    /// A script's call, whose first arguments are this many keys.
    Script(u32),
}

/// What the scanned code has to do with the clients.
#[derive(Default)]
pub(super) struct ClientUse {
    pub sends: Vec<Send>,
    /// The imports of a client's package.
    pub imports: Vec<Place>,
    /// The modules that can call a client's methods.
    pub modules: HashSet<u32>,
    /// The places that name a client's API.
    pub mentions: Vec<Place>,
    /// The calls of a JSON parser, each with what it parses.
    pub parses: Vec<(Place, Place)>,
    /// The calls that could not be told from a command within the limits.
    pub cut_short: Vec<Place>,
}

pub(super) fn find(flow: &Flow<'_, '_>) -> ClientUse {
    let (program, mut found) = (flow.program, ClientUse::default());
    let mut with_traits = HashSet::default();
    for (start, module) in program.each_module() {
        if found.read_names(flow, start) {
            with_traits.insert(&*module.path);
        }
    }
    let scripts = program.modules.iter().flat_map(|it| {
        it.scripts.iter().map(|&(name, keys)| (it.str(name), Some(Form::Script(keys))))
    });
    let mut forms: HashMap<_, _> = scripts.collect();
    for (start, module) in program.each_module() {
        let globs =
            module.stores.iter().filter(|it| it.object == MODULE && !with_traits.is_empty());
        let mut globs: Vec<_> =
            globs.filter(|it| module.str(it.name) == BASE).map(|it| start.at(it.value)).collect();
        globs.retain(|&glob| match flow.objects(glob)[..] {
            [Value::Module(path)] => path != module.path && with_traits.contains(path),
            _ => false,
        });
        if !globs.is_empty() {
            found.modules.insert(start.module);
        }
        let first = found.sends.len();
        found.read_calls(flow, start, &mut forms);
        // A name that is a client's in one call is one in the module's other calls too.
        let name = |send: &Send| {
            let receiver = program.object(program.call(send.call)?.0)?;
            Some(program.last_name(base(program, receiver)))
        };
        let own = &mut found.sends[first..];
        let proven: HashSet<_> = own.iter().filter(|it| it.is_certain).filter_map(name).collect();
        for send in own.iter_mut().filter(|_| program.language.clients.api.is_empty()) {
            send.is_certain |= name(send).is_some_and(|name| proven.contains(name));
        }
        // A glob of the program's own matters only to a file that calls what it brings.
        if found.sends[first..]
            .iter()
            .any(|send| send.is_certain && matches!(send.form, Form::Method(_)))
        {
            found.mentions.extend(globs);
        }
    }
    found
}

/// The names under which a client's package exports what the expression is.
fn library_names<'a>(flow: &Flow<'_, 'a>, place: Place) -> impl Iterator<Item = &'a str> {
    let name = |value| if let Value::Library(name) = value { Some(name) } else { None };
    // A variable may be called `cmd` too, and what it holds can be long to work out.
    let head =
        std::iter::successors(Some(place), |&it| flow.program.object(it)).last().unwrap_or(place);
    let is_path = match flow.program.node(head) {
        Node::Name(_) => flow.program.bindings(head).iter().all(|binding| binding.is_import),
        node => matches!(node, Node::PathHead(_) | Node::Import(_) | Node::Object(_)),
    };
    let values = if is_path { flow.objects(place) } else { Vec::new() };
    values.into_iter().filter_map(name)
}

fn form_of(program: &Program<'_>, name: &str) -> Option<Form> {
    let clients = &program.language.clients;
    if is_among(name, clients.raw_methods) || program.api_names.contains(name.as_bytes()) {
        Some(Form::Raw)
    } else if is_among(name, clients.add_key) {
        Some(Form::Script(1))
    } else {
        command_of(program, name).filter(|command| !command.is_keyless()).map(Form::Method)
    }
}

impl ClientUse {
    /// Notes a module's imports of a client and mentions of its API. Returns whether one is a trait.
    fn read_names(&mut self, flow: &Flow<'_, '_>, start: Place) -> bool {
        let (program, module) = (flow.program, flow.program.module(start));
        let (has_api, mut has_trait) = (!program.language.clients.api.is_empty(), false);
        let (mut packages, nodes) = (HashMap::default(), module.nodes.as_slice());
        let mut id = MODULE;
        while id as usize + 1 < nodes.len() {
            id += 1;
            let (is_import, kind) = match nodes[id as usize].0 {
                Node::Import(name) | Node::PathHead(name)
                    if !matches!(module.str(name).as_bytes(), b"crate" | b"std") =>
                {
                    let name = module.str(name);
                    let is_package = *packages
                        .entry(name)
                        .or_insert_with(|| matches!(program.import(start, name), Import::Client));
                    (is_package && library_names(flow, start.at(id)).count() > 0, None)
                }
                Node::Name(name) | Node::Member(_, name)
                    if program.api_names.contains(module.str(name).as_bytes()) =>
                {
                    (false, library_names(flow, start.at(id)).find_map(|it| api_kind(program, it)))
                }
                // A glob import, of which only some bring the traits.
                Node::Spread(path) if has_api && self.modules.contains(&start.module) => {
                    let is_package = |name| matches!(program.import(start, name), Import::Client);
                    let has_traits =
                        |name| matches!(name, "prelude" | "interfaces") || is_package(name);
                    (
                        false,
                        library_names(flow, start.at(path))
                            .any(has_traits)
                            .then_some(ApiKind::Trait),
                    )
                }
                _ => continue,
            };
            if is_import {
                self.imports.push(start.at(id));
            }
            if is_import || kind.is_some() {
                self.modules.insert(start.module);
            }
            // What `cmd` sends is seen where it is called, unless another package calls it.
            if kind
                .is_some_and(|kind| kind != ApiKind::Command || module.public_imports.contains(&id))
            {
                self.mentions.push(start.at(id));
            }
            has_trait |= kind == Some(ApiKind::Trait);
        }
        has_trait
    }

    fn read_calls<'a>(
        &mut self,
        flow: &Flow<'_, 'a>,
        start: Place,
        forms: &mut HashMap<&'a str, Option<Form>>,
    ) {
        let (program, module) = (flow.program, flow.program.module(start));
        let (language, nodes) = (program.language, module.nodes.as_slice());
        let sees_client = self.modules.contains(&start.module);
        // Without the clients' traits, only a wrapper can have their methods.
        let is_clean = !language.clients.api.is_empty()
            && !sees_client
            && self.mentions.is_empty()
            && program.registry.scan.clients.is_empty();
        let parsers = NameSet::new(language.json_parsers.iter().map(|parser| parser.1));
        // The raw command that each call builds, by the index of its send.
        let mut builders = HashMap::<Id, usize>::default();
        let mut id = MODULE;
        while id as usize + 1 < nodes.len() {
            id += 1;
            let Node::Call(callee, arguments) = nodes[id as usize].0 else { continue };
            let (call, callee, arguments) =
                (start.at(id), start.at(callee), module.list(arguments));
            let (name, receiver) = (module.last_name(callee.id), program.object(callee));
            let form = match (name.as_bytes(), receiver) {
                (b"new", Some(ty)) if program.last_name(ty) == "Cmd" => Some(Form::Raw),
                (b"", _) if matches!(program.node(callee), Node::Item(..)) => Some(Form::Script(0)),
                _ if arguments.is_empty()
                    && !matches!(name.as_bytes(), b"scanStream" | b"scanIterator") =>
                {
                    continue;
                }
                _ => *forms.entry(name).or_insert_with(|| form_of(program, name)),
            };
            if let Some(form) = form {
                if is_clean && is_lookalike(program, form, receiver) {
                    continue;
                }
                flow.is_cut_short.set(false);
                let send = send(flow, call, form, sees_client);
                if let Some(Send { form: Form::Raw, .. }) = send {
                    builders.insert(id, self.sends.len());
                }
                if send.is_none() && flow.is_cut_short.get() && matches!(form, Form::Method(_)) {
                    self.cut_short.push(call);
                }
                self.sends.extend(send);
            } else if !builders.is_empty() && is_among(name, language.clients.add_word) {
                let bound = |it: Place| program.bindings(it).first().map_or(it.id, |it| it.value);
                if let Some(&index) = receiver
                    .and_then(|it| builders.get(&it.id).or_else(|| builders.get(&bound(it))))
                {
                    self.sends[index].arguments.extend(arguments);
                    builders.insert(id, index);
                }
            } else if let Some(&first) = arguments.first() {
                let is_parser = |it: Place| {
                    let (name, of) = (module.last_name(it.id), program.object(it));
                    parsers.contains(name.as_bytes())
                        && of.is_some_and(|of| {
                            language.json_parsers.contains(&(module.last_name(of.id), name))
                        })
                };
                match receiver {
                    Some(_) if is_parser(callee) => self.parses.push((call, start.at(first))),
                    // As in `replies.map(JSON.parse)`.
                    Some(texts) if is_parser(start.at(first)) => self.parses.push((call, texts)),
                    _ => {}
                }
            }
        }
    }
}

/// Whether nothing but an everyday name suggests a command. Skipping those keeps a build script quick.
fn is_lookalike(program: &Program<'_>, form: Form, receiver: Option<Place>) -> bool {
    let Some(receiver) = receiver else { return !matches!(form, Form::Raw) };
    let name = program.last_name(base(program, receiver));
    let last_word = name.rsplit('_').next().unwrap_or(name);
    !is_client_name(name)
        && !is_among(last_word, program.language.clients.weak_names)
        && match form {
            Form::Method(command) => command.is_everyday,
            Form::Raw => false,
            Form::Script(_) => true,
        }
}

/// Returns `None` if the call is on something that is no client.
fn send(flow: &Flow<'_, '_>, call: Place, form: Form, sees_client: bool) -> Option<Send> {
    let (program, language) = (flow.program, flow.program.language);
    let (callee, arguments) = program.call(call)?;
    let found = |is_certain, names_api| {
        Some(Send { call, form, arguments: arguments.to_vec(), is_certain, names_api })
    };
    let needs_import = !language.clients.api.is_empty();
    let receiver = program.object(callee);
    let receivers = receiver.map(|it| flow.objects(it)).unwrap_or_default();
    if receivers == [Value::Data] {
        return None;
    }
    let callees = flow.objects(callee);
    let is_builder = |it: &Value<'_>| match it {
        Value::Library(name) => api_kind(program, name) == Some(ApiKind::Command),
        _ => false,
    };
    let is_own =
        |it: &Value<'_>| matches!(it, Value::Function(function, _) if !program.is_test(*function));
    let has_method = |wanted: fn(ClientKind) -> bool| {
        callees.iter().any(|it| matches!(it, Value::Method(kind, _) if wanted(*kind)))
    };
    // A computed name can be any command.
    let is_computed =
        matches!(form, Form::Script(0)) && callees.iter().any(|it| flow.is_client(it));
    if callees.iter().chain(&receivers).any(is_builder) {
        return found(true, true);
    } else if has_method(|kind| kind != ClientKind::Named)
        || is_computed
        || !needs_import && receivers.iter().any(|it| matches!(it, Value::Library(_)))
    {
        return found(true, !needs_import);
    } else if callees.iter().any(is_own) || receivers.contains(&Value::Runtime) {
        return None;
    }
    let rest = &program.module(call).source.text[program.bytes(call).end as usize..];
    let can_fail =
        language.clients.after_fallible.split(' ').any(|it| rest.trim_start().starts_with(it));
    let command = if let Form::Method(command) = form { Some(command) } else { None };
    if has_method(|kind| kind == ClientKind::Named) {
        // keyplan's own `subscribe` takes a generated channel, and settings have a `get` too.
        let is_generated = |&id: &Id| matches!(flow.objects(call.at(id))[..], [Value::Key(_)]);
        let is_doubtful = !can_fail && command.is_none_or(|it| it.name == "GET");
        let is_keyplan =
            command.is_some_and(|it| it.name == "SUBSCRIBE") && arguments.iter().any(is_generated);
        return found(!is_doubtful, !needs_import).filter(|_| !is_keyplan);
    }
    // A function has no such methods, so a decorator has made something else of it.
    let is_open = |it: &Value<'_>| {
        matches!(it, Value::Unknown | Value::External | Value::Instance(_) | Value::Function(..))
    };
    let is_telling = command.is_some_and(|it| !it.is_everyday);
    let base = base(program, receiver.filter(|_| receivers.iter().any(is_open))?);
    let is_named = words(program.last_name(base))
        .last()
        .is_some_and(|it| is_among(it, language.clients.weak_names));
    let is_plausible = is_telling || is_named && (command.is_some() || needs_import && sees_client);
    let is_doubtful = !can_fail && command.is_some_and(|it| it.name == "GET");
    let is_certain = if needs_import {
        is_telling || sees_client && !is_doubtful
    } else {
        is_telling && is_named
    };
    found(is_certain, false).filter(|_| is_plausible)
}

/// Goes back past the calls in a chain, to the name that it starts from.
fn base(program: &Program<'_>, mut receiver: Place) -> Place {
    while let Some((callee, arguments)) = program.call(receiver) {
        let name = program.last_name(callee);
        let passes_on = (program.language.builtin)(name).is_some()
            || !arguments.is_empty() && form_of(program, name).is_some();
        match program.object(callee) {
            Some(earlier) if passes_on => receiver = earlier,
            _ => return callee,
        }
    }
    receiver
}
