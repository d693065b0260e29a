//! Reads the settings that belong to an entry's role.

use std::time::Duration;

use keyplan_runtime::v3::codec::{self, Len};
use keyplan_runtime::{Retain, Role, Spec, Ttl, TtlFrom};

use super::defaults::{Literal, Written};
use super::fields::table::{TTL_FROMS, VALUE};
use super::read::Fields;
use super::type_expr::Scope;
use super::yaml::{Node, Pair};
use super::{compression, lifetime, limit, loading, types};
use crate::diagnostic::Report;
use crate::model::{
    Cache, Channel, Dedupe, Expiry, External, Kind, Kv, Meter, STRUCTURES, Shape, Stream,
    Structure, Type, Types, Value, Wire,
};
use crate::text::quoted;

const SHORTEST_LOCK: Duration = Duration::from_millis(100);

pub(super) struct SettingsReader<'a> {
    pub pair: &'a Pair,
    /// Only those that the role takes.
    pub fields: Fields<'a>,
    pub role: Role,
    pub scope: &'a mut Scope,
    pub types: &'a Types,
    pub report: &'a mut Report,
}

impl<'a> SettingsReader<'a> {
    pub fn kind(mut self, is_channel: bool) -> Kind {
        match self.role {
            Role::Cache => Kind::Cache(self.cache()),
            Role::Kv => Kind::Kv(self.kv()),
            Role::Meter => Kind::Meter(self.meter()),
            Role::Pubsub => Kind::Channel(self.channel()),
            Role::Stream => Kind::Stream(self.stream()),
            Role::Limit => {
                Kind::Limit(limit::read(self.require("rate", "100/1m"), self.fields, self.report))
            }
            Role::Lock => Kind::Lock(self.lock()),
            Role::External => {
                let structure = self
                    .fields
                    .get("structure")
                    .and_then(|node| node.word(&STRUCTURES, self.report));
                Kind::External(External { is_channel, structure })
            }
        }
    }

    fn cache(&mut self) -> Cache {
        let (ty, structure) = (self.ty(), self.structure());
        let expiry = self.expiry();
        let ttl_if_none = self.ttl_if_none(ty.as_ref(), structure, expiry);
        let (shape, value) = self.stored(ty, structure);
        let jitter = self.jitter(expiry.ttl != Ttl::None || ttl_if_none.is_some());
        let partial = self.partial(shape);
        let loading = loading::read(self.fields, expiry, partial, self.report);
        Cache {
            shape,
            value,
            expiry,
            jitter,
            ttl_if_none,
            invalidates: Vec::new(),
            partial,
            loading,
            scopes: Vec::new(),
        }
    }

    fn partial(&mut self, shape: Shape) -> bool {
        let partial = self.fields.flag("partial", self.report) == Some(true);
        if let Some(pair) = self.fields.pair("partial")
            && partial
            && matches!(shape, Shape::String | Shape::Record)
        {
            self.report
                .error("wrong-role", &pair.span, "this cache holds one value, which has no pieces")
                .help("`partial` is for a cached set, sorted set, list or map; remove it");
        }
        partial
    }

    fn kv(&mut self) -> Kv {
        let (ty, structure) = (self.ty(), self.structure());
        let default = self.default(ty.as_ref(), structure);
        let (shape, value) = self.stored(ty, structure);
        Kv { shape, value, expiry: self.expiry(), default }
    }

    fn meter(&mut self) -> Meter {
        let dedupe = self.fields.get("dedupe").and_then(|node| node.duration_or_none(self.report));
        let dedupe = match dedupe {
            Some(Some(stated)) => Dedupe::For(stated),
            Some(None) => Dedupe::None,
            None => Dedupe::Unstated,
        };
        Meter { expiry: self.expiry(), dedupe }
    }

    fn lock(&mut self) -> Expiry {
        let ttl = self.require("ttl", "30s").and_then(|node| {
            if node.is_mapping() || node.is("none") {
                self.report
                    .error("invalid-ttl", &node.span, "a lock needs a fixed `ttl`")
                    .help("it is how long a crashed holder keeps the lock; `hold` renews it for longer work");
                return None;
            }
            let ttl = node.duration(self.report)?;
            if ttl < SHORTEST_LOCK {
                self.report
                    .error("invalid-ttl", &node.span, "a lock's `ttl` is at least `100ms`")
                    .help("its holder must have the time to renew it");
            }
            Some(ttl)
        });
        Expiry { ttl: ttl.map_or(lifetime::STAND_IN, Ttl::Fixed), from: TtlFrom::Write }
    }

    fn channel(&mut self) -> Channel {
        let ty = self.ty();
        Channel {
            value: self.value(ty, None),
            sharded: self.fields.flag("sharded", self.report) == Some(true),
        }
    }

    fn stream(&mut self) -> Stream {
        let (ty, expiry) = (self.ty(), self.expiry());
        let (retain, lossy) = self
            .require("retain", "{ len: 100000 }")
            .and_then(|node| lifetime::retain(node, self.report))
            .unwrap_or((Retain::All, false));
        let groups = self
            .fields
            .get("groups")
            .map(|node| lifetime::groups(node, self.report))
            .unwrap_or_default();
        if let Some(pair) = self
            .fields
            .pair("ttl")
            .filter(|_| expiry.ttl != Ttl::None && !groups.is_empty() && !lossy)
        {
            self.report
                .error(
                    "invalid-ttl",
                    &pair.span,
                    "expiry would delete this stream's groups and unhandled entries",
                )
                .help("remove `ttl`, or accept the loss with `lossy: true` under `retain`");
        }
        if let Some(ty) = &ty {
            for name in groups.iter().filter_map(|group| group.ordered_by.as_ref()) {
                lifetime::check_ordered_by(name, ty, self.types, self.report);
            }
        }
        Stream { value: self.value(ty, Some(Structure::Stream)), expiry, retain, lossy, groups }
    }

    fn require(&mut self, name: &str, example: &str) -> Option<&'a Node> {
        let owner = format!("the entry {}", quoted(&self.pair.name));
        self.fields.require(name, (&self.pair.span, &owner), example, self.report)
    }

    fn ty(&mut self) -> Option<Type> {
        let node = self.require("value", "string")?;
        self.scope.owner = Some(self.pair.span.clone());
        let (_, ty) = self.scope.read_as(&VALUE, node, &node.span, self.report);
        ty.filter(|ty| !self.scope.is_broken(ty.required()))
    }

    /// The structure of a cache or a kv, which cannot be a stream.
    fn structure(&mut self) -> Option<Structure> {
        self.fields.get("structure").map_or(Some(Structure::String), |node| {
            node.word(&STRUCTURES[..STRUCTURES.len() - 1], self.report)
        })
    }

    fn stored(&mut self, ty: Option<Type>, structure: Option<Structure>) -> (Shape, Value) {
        let mut value = self.value(ty, structure);
        let shape = match (structure, &value.wire) {
            (Some(Structure::Hash), Wire::Items(_)) => Shape::Map,
            (Some(Structure::Hash), _) => Shape::Record,
            (Some(Structure::Set), _) => Shape::Set,
            (Some(Structure::Zset), _) => Shape::SortedSet,
            (Some(Structure::List), _) => Shape::List,
            _ => Shape::String,
        };
        value.compression = self
            .fields
            .pair("compression")
            .and_then(|pair| compression::read(pair, shape, &value, self.types, self.report));
        (shape, value)
    }

    fn value(&mut self, ty: Option<Type>, structure: Option<Structure>) -> Value {
        let own = self.fields.get("value").map_or(Fields::NONE, Node::pairs);
        let example = own.get("example").zip(ty.as_ref()).and_then(|(node, ty)| {
            Written::default().read(Literal::Example, node, ty, self.types, self.report)
        });
        // The stand-in fits every structure, and no lint fires on it.
        let ty = ty.unwrap_or_else(|| Type::Map(Type::Text(codec::STRING).into(), Len::ANY));
        let max_size = self.fields.get("max_size").and_then(|node| node.size(self.report));
        Value {
            span: self.fields.get("value").map_or(&self.pair.span, |node| &node.span).clone(),
            wire: Wire::of(self.types, &ty, structure),
            as_json: types::read_encoding(self.fields, self.report)
                || matches!(ty, Type::Optional(_)),
            max_size: max_size
                .map_or(Spec::DEFAULT_MAX_SIZE, |size| size.min(u32::MAX.into()) as usize),
            compression: None,
            example,
            sensitive: own.flag("sensitive", self.report) == Some(true),
            ty,
        }
    }

    fn expiry(&mut self) -> Expiry {
        let node = match self.role {
            Role::Stream => self.fields.get("ttl"),
            _ => self.require("ttl", "1h"),
        };
        let ttl = match node {
            Some(node) => lifetime::ttl(node, self.report).unwrap_or(lifetime::STAND_IN),
            None if self.role == Role::Cache => lifetime::STAND_IN,
            None => Ttl::None,
        };
        let Some(node) = self.fields.get("ttl_from") else {
            return Expiry { ttl, from: TtlFrom::Write };
        };
        let from = node.word(&TTL_FROMS, self.report).unwrap_or(TtlFrom::Write);
        if from == TtlFrom::Access && !(self.role == Role::Kv && matches!(ttl, Ttl::Fixed(_))) {
            self.report
                .error(
                    "invalid-ttl",
                    &node.span,
                    "`ttl_from: access` is only for a `kv` with a fixed `ttl`",
                )
                .help("a cache that reads keep alive never gets fresh; use `write` or `create`");
        }
        Expiry { ttl, from }
    }

    fn jitter(&mut self, has_ttl: bool) -> u8 {
        let Some(pair) = self.fields.pair("jitter") else { return 0 };
        if !has_ttl {
            self.report
                .error("invalid-ttl", &pair.span, "this cache has no TTL for `jitter` to shorten")
                .help("give it a `ttl`, or remove `jitter`");
        }
        lifetime::jitter(&pair.value, self.report).unwrap_or(0)
    }

    fn ttl_if_none(
        &mut self,
        ty: Option<&Type>,
        structure: Option<Structure>,
        expiry: Expiry,
    ) -> Option<Duration> {
        let pair = self.fields.pair("ttl_if_none")?;
        if structure? != Structure::String || !matches!(ty?, Type::Optional(_)) {
            self.report
                .error("invalid-ttl", &pair.span, "this cache cannot hold \"not found\"")
                .help("`ttl_if_none` is for a string key whose value is optional, as in `value: Product?`");
        }
        let ttl = pair.value.duration(self.report)?;
        if expiry.longest().is_some_and(|longest| ttl > longest) {
            self.report
                .error("invalid-ttl", &pair.value.span, "this is longer than the cache's `ttl`")
                .help("the `ttl` bounds every key of the cache; shorten `ttl_if_none`");
        }
        Some(ttl)
    }

    fn default(&mut self, ty: Option<&Type>, structure: Option<Structure>) -> Option<String> {
        let pair = self.fields.pair("default")?;
        if structure? != Structure::String {
            self.report
                .error("invalid-default", &pair.span, "only a string key can have a `default`")
                .help("a missing hash, set, zset or list reads as empty; remove `default`");
            return None;
        }
        Written::default().read(Literal::Default, &pair.value, ty?, self.types, self.report)
    }
}
