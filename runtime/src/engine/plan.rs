//! Turns a row of the catalogue, a key and arguments into commands.

use std::fmt;

use super::argument::Argument;
use super::checks::Checks;
use super::expiry::Expiry;
use super::key::{Key, Rewrite};
use super::random_id;
use crate::catalogue::scripts::{LAG, Script};
use crate::catalogue::{Change, Facts, Form, Operation, Target, TtlRule, table};
use crate::schema::pattern::Companion;
use crate::wire::Command;
use crate::{Error, ErrorKind, Invalid, Retain, Role, Spec};

/// All that an operation sends, and what is needed to make sense of its reply.
#[derive(Clone)]
pub struct Plan {
    pub(crate) spec: &'static Spec,
    pub(crate) operation: &'static Operation,
    pub(super) form: Form,
    /// What goes first, to tell whether the cached value is current.
    pub(super) checks: Checks,
    /// The key of a write, if that must first be brought into its scopes.
    pub(super) scoped: Option<Box<Key<'static>>>,
    /// What a write to a cache deletes first: its lease, and the keys that it invalidates. They are
    /// commands of their own, since a migrating slot refuses one that names a missing key too.
    pub(crate) deletions: Vec<Command>,
    /// The one whose reply is the result.
    pub(crate) command: Result<Command, Invalid>,
    /// How many items the caller passed, if it passed a list.
    pub(super) items: Option<usize>,
    pub(super) codec: Option<&'static dyn Rewrite>,
    /// The keys of the caches that a declared script writes.
    pub(super) written_caches: Vec<String>,
    /// Whether it is a script on keys in different slots, which its registry does not allow.
    pub(crate) spans_slots: bool,
    /// Whether its keys are of a registry that says `cluster: false`.
    pub(crate) single_server: bool,
}

impl Plan {
    /// Plans any row. `arguments` has one for each of its parameters, and may leave out optional
    /// ones at the end. If they are invalid, so is the plan, and running it sends nothing.
    pub fn new(
        operation: &'static Operation,
        key: &Key<'_>,
        arguments: Result<&[Argument<'_>], Invalid>,
    ) -> Self {
        let facts = Facts::of(key.spec);
        let items = arguments.iter().copied().flatten().find_map(Argument::items);
        let sent = match items {
            Some(0) => operation.if_empty.unwrap_or(table::NO_ITEMS),
            _ => operation,
        };
        let form = sent.form(&facts);
        let command = arguments.and_then(|arguments| {
            if !operation.applies_to(&facts) {
                return Err(Invalid::new(format!("an entry that has `{}`", operation.name)));
            }
            let command = Builder { operation: sent, form: &form, key, arguments }.build(&facts)?;
            let command = command.single_server(key.spec.single_server);
            Ok(command.idempotent(form.is_idempotent).read_only(form.is_read_only))
        });
        let deletions =
            if form.invalidates { deletions(key, form.deletes_lease) } else { Vec::new() };
        Self {
            spec: key.spec,
            operation,
            form: Form {
                reports_miss: form.reports_miss && operation.change != Change::Shrinks,
                ..form
            },
            checks: Checks::new(key, form.checks_scopes, form.checks_age),
            scoped: form.enters_scopes.then(|| Box::new(key.to_owned())),
            deletions,
            command,
            items,
            codec: key.codec,
            written_caches: Vec::new(),
            spans_slots: false,
            single_server: key.spec.single_server,
        }
    }

    /// The command that returns the result, unless the operation is refused.
    #[inline]
    pub(super) fn checked(&self) -> Result<&Command, Error> {
        if self.spans_slots {
            return Err(Error::stated(
                ErrorKind::CrossSlot,
                "a script's keys must share a cluster slot; give them one hash tag, or put `cluster: false` in the registry",
            ));
        }
        self.command.as_ref().map_err(|invalid| Error::refused(invalid.clone()))
    }

    /// All its commands but the checks, in order.
    pub(super) fn commands(&self) -> Result<impl Iterator<Item = &Command>, Error> {
        Ok(self.deletions.iter().chain([self.checked()?]))
    }

    /// The key that it is on. A refused operation has none.
    #[inline]
    pub(super) fn key(&self) -> Option<&str> {
        self.command.as_ref().ok()?.key_text()
    }
}

/// Shows neither the key nor the value.
impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Op")
            .field("entry", &self.spec.name)
            .field("operation", &self.operation.name)
            .finish_non_exhaustive()
    }
}

/// Writes out a form's words.
struct Builder<'a> {
    operation: &'a Operation,
    form: &'a Form,
    key: &'a Key<'a>,
    arguments: &'a [Argument<'a>],
}

impl Builder<'_> {
    fn build(&self, facts: &Facts) -> Result<Command, Invalid> {
        let expiry =
            if self.operation.sets_ttl(facts) { self.expiry()? } else { Expiry::Untouched };
        let (own, mut words) = (&*self.key.text, self.form.words.split_ascii_whitespace());
        let companion = match self.form.key {
            Target::Companion(kind) => Some(kind.key(own)),
            Target::Own | Target::Generation => None,
        };
        let first = companion.as_deref().unwrap_or(own);
        let command = match (self.form.script, self.form.second_key) {
            (None, _) => {
                let room = self.arguments.iter().map(Argument::size).sum::<usize>() + 32;
                Command::with_room(words.next().unwrap_or_default(), first, room)
            }
            (Some(script), None) => {
                call(script, &[first], self.key.spec, expiry, self.form.ttl_rule)
            }
            (Some(script), Some(kind)) => {
                call(script, &[first, &kind.key(own)], self.key.spec, expiry, self.form.ttl_rule)
            }
        };
        words.try_fold(command, |command, word| self.expand(word, expiry, command))
    }

    fn expiry(&self) -> Result<Expiry, Invalid> {
        let spec = self.key.spec;
        let expiry = if self.operation.needs_ttl() {
            Expiry::required(spec, self.key.ttl)?
        } else {
            Expiry::of(spec, self.key.ttl)?
        };
        Ok(match (self.operation.change, self.arguments) {
            (Change::Replaces, [Argument::Bytes(value)]) => expiry.for_value(spec, value),
            _ => expiry,
        })
    }

    #[inline]
    fn expand(&self, word: &str, expiry: Expiry, command: Command) -> Result<Command, Invalid> {
        let spec = self.key.spec;
        Ok(match word.strip_prefix('$').map(str::as_bytes) {
            None => command.arg(word),
            Some(&[digit]) => {
                let place = usize::from(digit - b'1');
                let argument = self.arguments.get(place).copied().unwrap_or(Argument::None);
                argument.write(self.operation.params[place], self.key, command)?
            }
            Some(b"px") => match expiry {
                Expiry::Millis(millis) => command.arg("PX").arg(millis),
                Expiry::Untouched | Expiry::Never => command,
            },
            Some(b"ttl") => command.arg(expiry.millis()?),
            Some(b"none") => command.arg(expiry.for_value(spec, b"null").millis()?),
            Some(b"grace") => command.arg(Some(spec.grace()).filter(|&grace| grace > 0)),
            Some(b"lag") => command.arg(spec.source_lag.unwrap_or_default().as_millis() as u64),
            Some(b"len") => command.arg(retention(spec.retain).1),
            Some(b"retain") => {
                let (retain, amount) = retention(spec.retain);
                let command =
                    command.arg(retain).arg(amount).arg(if spec.lossy { "lossy" } else { "" });
                command.arg(spec.groups.len()).args(spec.groups)
            }
            Some(b"token") => command.arg(random_id()),
            Some(b"now") => command.arg(crate::Timestamp::now().as_millisecond()),
            Some(_) => command.arg(word),
        })
    }
}

/// Starts a call of a script, with the arguments of `expiry.lua` if it takes those.
pub(super) fn call(
    script: &'static Script,
    keys: &[&str],
    spec: &Spec,
    expiry: Expiry,
    rule: TtlRule,
) -> Command {
    let command = Command::script(script, keys);
    if !script.takes_ttl {
        return command;
    }
    let cached = if spec.role == Role::Cache { spec.kind.structure() } else { "" };
    command.arg(expiry).arg(rule.word()).arg(cached)
}

/// What must go when a cache changes.
pub(super) fn deletions(key: &Key<'_>, deletes_lease: bool) -> Vec<Command> {
    // The mark goes first, so that no lease is taken after the old one has gone.
    let mut deletions = Vec::from_iter(lag_mark(key.spec, &key.text));
    if deletes_lease {
        deletions.push(unlink(&Companion::Lease.key(&key.text)));
    }
    for other in key.spec.invalidates {
        if let Some((spec, other)) = key.keyspace.counterpart(key.spec, &key.text, other) {
            deletions.extend(lag_mark(spec, &other));
            deletions.extend([unlink(&Companion::Lease.key(&other)), unlink(&other)]);
        }
    }
    deletions
}

pub(super) fn unlink(key: &str) -> Command {
    Command::new("UNLINK", key).idempotent(true)
}

/// Keeps the key's loads from being stored for the entry's `source_lag`.
#[inline]
fn lag_mark(spec: &Spec, key: &str) -> Option<Command> {
    let lag = spec.source_lag.filter(|_| Facts::of(spec).has(Companion::Turn))?;
    let call = Command::script(&LAG, &[&Companion::Turn.key(key)]);
    Some(call.arg(lag.as_millis() as u64).idempotent(true))
}

/// As `retention.lua` takes it.
pub(super) fn retention(retain: Retain) -> (&'static str, u64) {
    match retain {
        Retain::All => ("all", 0),
        Retain::Len(len) => ("len", len),
        Retain::Age(age) => ("age", age.as_millis() as u64),
    }
}
