//! Says in words what the registry declares, for messages, docs and the inventory.

use keyplan_runtime::v3::codec::{self, Charset, Len, UnixTime};
use keyplan_runtime::{Compressor, IfDown, Rate, Retain, Role, Ttl, TtlFrom};

use super::{Entry, Limit, Stream, Truth, Type, Types, role_name};
use crate::text::{duration, size};

impl Types {
    /// A type as a registry spells it, without its constraints.
    pub fn type_name(&self, ty: &Type) -> String {
        match ty {
            Type::Text(text) if text.charset == Charset::Segment => "segment".into(),
            Type::Text(_) => "string".into(),
            Type::Bool => "bool".into(),
            Type::Int(int, _) => int.name.into(),
            Type::Float(_) => "f64".into(),
            Type::Uuid => "uuid".into(),
            Type::Timestamp | Type::UnixTime(_) => "timestamp".into(),
            Type::Date => "date".into(),
            Type::Json => "json".into(),
            Type::Bytes(_) => "bytes".into(),
            Type::List(item, _) => format!("list<{}>", self.type_name(item)),
            Type::Map(item, _) => format!("map<{}>", self.type_name(item)),
            Type::Optional(inner) => format!("{}?", self.type_name(inner)),
            Type::Named(id) | Type::Narrowed(id, _) => self[*id].declared.name.clone(),
        }
    }
}

impl Type {
    /// The bounds that the type's name does not tell, such as `at most 64 characters`.
    pub fn bounds(&self) -> Option<String> {
        fn range<T: PartialEq + ToString>(
            [min, max]: [T; 2],
            [least, most]: [T; 2],
        ) -> Option<String> {
            match (min != least, max != most) {
                (true, true) => Some(format!("from {} to {}", min.to_string(), max.to_string())),
                (true, false) => Some(format!("at least {}", min.to_string())),
                (false, true) => Some(format!("at most {}", max.to_string())),
                (false, false) => None,
            }
        }
        match self {
            Self::Text(text)
                if text.charset == Charset::Segment && text.len == codec::SEGMENT.len =>
            {
                None
            }
            Self::Text(text) => text.len.describe("character"),
            Self::Int(int, own) => range([own.min, own.max], [int.range.min, int.range.max]),
            Self::Float(own) => range([own.min, own.max], [f64::MIN, f64::MAX]),
            Self::Bytes(len) => Len::describe(*len, "byte"),
            Self::List(_, len) | Self::Map(_, len) => len.describe("item"),
            Self::Optional(inner) | Self::Narrowed(_, inner) => inner.bounds(),
            _ => None,
        }
    }

    /// The `as` that the type's name does not tell.
    pub fn stored_as(&self) -> Option<&'static str> {
        match self.leaf() {
            Self::Int(int, _) if int.is_quoted => Some("string"),
            Self::UnixTime(UnixTime::Seconds) => Some("seconds"),
            Self::UnixTime(UnixTime::Millis) => Some("millis"),
            Self::Narrowed(_, inner) => inner.stored_as(),
            _ => None,
        }
    }

    /// All that the type's name does not tell, with `code` around each regular expression.
    pub fn details(&self, code: impl Fn(&str) -> String) -> Vec<String> {
        let patterns = self.patterns().into_iter().map(|text| format!("matching {}", code(text)));
        let form = self.stored_as().map(|form| format!("as {form}"));
        self.bounds().into_iter().chain(patterns).chain(form).collect()
    }

    /// The regular expressions that the type's name does not tell.
    pub fn patterns(&self) -> Vec<&'static str> {
        match self {
            Self::Text(text) => text.patterns.iter().map(|pattern| pattern.as_str()).collect(),
            Self::Optional(inner) | Self::Narrowed(_, inner) => inner.patterns(),
            _ => Vec::new(),
        }
    }
}

impl Entry {
    /// The TTL in a few words, such as `1h` or `up to 1d`.
    pub fn ttl_summary(&self) -> String {
        match self.expiry().ttl {
            Ttl::None => "none".into(),
            Ttl::Fixed(ttl) => duration(ttl),
            Ttl::Caller { max, optional, default } => {
                let bound = max.map_or("any".into(), |max| format!("up to {}", duration(max)));
                let bound = if optional { format!("{bound} or none") } else { bound };
                match default {
                    Some(default) => format!("{bound}, by default {}", duration(default)),
                    None => bound,
                }
            }
        }
    }

    /// The TTL in full, and how long a value is then served stale.
    pub fn describe_ttl(&self) -> String {
        let stale = self.describe_stale().map(|stale| format!("; then served stale {stale}"));
        self.describe_expiry() + &stale.unwrap_or_default()
    }

    /// The TTL with who sets it and what restarts it.
    pub fn describe_expiry(&self) -> String {
        let from = match self.expiry().from {
            _ if self.role() == Role::Lock => "from its holder's last renewal",
            TtlFrom::Write => "from the last write",
            TtlFrom::Create => "from the key's creation",
            TtlFrom::Access => "from the last read or write",
        };
        let mut text = match self.expiry().ttl {
            Ttl::None => "none".into(),
            Ttl::Fixed(_) => format!("{} {from}", self.ttl_summary()),
            Ttl::Caller { .. } => format!("set by the caller ({}), {from}", self.ttl_summary()),
        };
        if let Some(ttl) = self.ttl_if_none() {
            text += &format!("; {} for \"not found\"", duration(ttl));
        }
        if self.jitter() > 0 {
            text += &format!("; shortened at random by up to {}%", self.jitter());
        }
        text
    }

    /// When an old value is given out, such as `for 1m while it loads`.
    pub fn describe_stale(&self) -> Option<String> {
        let stale = self.loading().stale;
        let windows =
            [(stale.while_loading, "while it loads"), (stale.if_error, "if a load fails")];
        let stated = windows.into_iter().filter(|(window, _)| !window.is_zero());
        let texts: Vec<_> =
            stated.map(|(window, when)| format!("for {} {when}", duration(window))).collect();
        (!texts.is_empty()).then(|| texts.join(" and "))
    }

    /// Such as `zstd over 1KiB`.
    pub fn describe_compression(&self) -> Option<String> {
        let compression = self.compression()?;
        let name = match compression.with {
            Compressor::Zstd => "zstd",
            Compressor::Gzip => "gzip",
        };
        Some(format!("{name} over {}", size(compression.over as u64)))
    }

    /// Its role as the registry spells it, or `scope`.
    pub fn describe_role(&self) -> &'static str {
        if self.scope().is_some() { "scope" } else { role_name(self.role()) }
    }

    pub fn describe_truth(&self) -> Option<&str> {
        Some(match self.truth.as_ref()? {
            Truth::Elsewhere(text) => text,
            Truth::Nowhere => "None is needed",
            Truth::Redis => "Redis holds the only copy",
        })
    }
}

impl Limit {
    /// Such as `100 in any 1m`.
    pub fn describe_rate(self) -> String {
        match self.rate {
            Rate::Caller => "set by the caller".into(),
            Rate::Fixed { count, per, burst: None } => format!("{count} in any {}", duration(per)),
            Rate::Fixed { count, per, burst: Some(burst) } => {
                format!("{count} in each {}, with bursts of {burst}", duration(per))
            }
        }
    }

    /// What happens to a call while Redis is down.
    pub fn describe_if_down(self) -> &'static str {
        match self.if_down {
            Some(IfDown::Allow) => "allowed",
            Some(IfDown::Deny) => "refused",
            None => "an error",
        }
    }
}

impl Stream {
    pub fn describe_retention(&self) -> String {
        let kept = match self.retain {
            Retain::All => return "every entry".into(),
            Retain::Len(len) => format!("about the last {len} entries"),
            Retain::Age(age) => format!("entries younger than {}", duration(age)),
        };
        if self.lossy {
            format!("{kept}, even if older ones are unhandled")
        } else {
            format!("{kept}, and all that a group has not acknowledged")
        }
    }
}
