//! Macros for keys and channels.

/// The regular expressions of a `pattern` constraint, each compiled once.
#[doc(hidden)]
#[macro_export]
macro_rules! patterns {
    ($source:literal) => {{
        static COMPILED: $crate::v2::Regex = $crate::v2::Regex::new($source);
        const PATTERNS: &[$crate::v2::Regex] = ::std::slice::from_ref(&COMPILED);
        PATTERNS
    }};
    ($($source:literal),+) => {{
        static COMPILED: [$crate::v2::Regex; [$($source),+].len()] = [$($crate::v2::Regex::new($source)),+];
        const PATTERNS: &[$crate::v2::Regex] = &COMPILED;
        PATTERNS
    }};
}

/// Implements the traits of a type that has `as_str` and `parse`.
#[doc(hidden)]
#[macro_export]
macro_rules! text_traits {
    ($type:ident, $parse:ident) => {
        impl ::std::fmt::Display for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl ::std::convert::AsRef<str> for $type {
            #[inline]
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl ::std::str::FromStr for $type {
            type Err = $crate::Invalid;

            #[inline]
            fn from_str(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                Self::$parse(text)
            }
        }

        $crate::if_redis! {
            impl $crate::redis::ToRedisArgs for $type {
                fn write_redis_args<W: ?::std::marker::Sized + $crate::redis::RedisWrite>(&self, out: &mut W) {
                    out.write_arg(self.as_str().as_bytes());
                }
            }

            impl $crate::redis::ToSingleRedisArg for $type {}
        }
    };
}

/// Keeps its items only when this crate has the `redis` feature.
#[cfg(feature = "redis")]
#[doc(hidden)]
#[macro_export]
macro_rules! if_redis {
    ($($item:item)*) => { $($item)* };
}

/// Keeps its items only when this crate has the `redis` feature.
#[cfg(not(feature = "redis"))]
#[doc(hidden)]
#[macro_export]
macro_rules! if_redis {
    ($($item:item)*) => {};
}

/// Gives the type of an entry `parse`, `as_str` and the usual traits.
#[doc(hidden)]
#[macro_export]
macro_rules! key_traits {
    ($type:ident) => {
        impl $type {
            /// Reads text that fits this pattern, and refuses any other.
            #[inline]
            pub fn parse(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::v2::key::parse(text)
            }

            /// The text as Redis sees it.
            #[inline]
            pub fn as_str(&self) -> &str {
                self.key.as_str()
            }
        }

        impl $crate::v2::key::FromText for $type {
            #[inline(always)]
            fn from_text(text: $crate::v2::key::Text) -> Self {
                Self { key: $crate::Key::from_text(text) }
            }
        }

        impl ::std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_tuple(::std::stringify!($type)).field(&self.key).finish()
            }
        }

        $crate::text_traits!($type, parse);
    };
}

/// Lets the registry's `Prefix` stand first among the parts of a key.
#[doc(hidden)]
#[macro_export]
macro_rules! prefix {
    ($type:ident) => {
        impl $crate::v2::key::Any for $type {
            fn keyspace() -> &'static $crate::v2::key::Keyspace {
                static KEYSPACE: $crate::v2::key::Keyspace =
                    $crate::v2::key::Keyspace::new(&[<$type as $crate::Entry>::SPEC], &[&[]]);
                &KEYSPACE
            }
        }

        impl $crate::v2::key::Part for $type {
            const IS_PREFIX: bool = true;

            #[inline(always)]
            fn write(&self, text: &mut $crate::v2::key::Text) {
                $crate::v2::key::Part::write(self.as_str(), text);
            }

            fn fits(&self, _: &$crate::v2::key::Rule) -> bool {
                true
            }
        }

        impl $crate::v2::key::FromPart<'_> for $type {
            fn from_part(text: &str) -> ::std::option::Option<Self> {
                ::std::option::Option::Some($crate::v2::key::FromText::from_text(text.into()))
            }
        }
    };
}

/// Implements `AnyKey` or `AnyChannel`, which has one variant for each entry.
#[doc(hidden)]
#[macro_export]
macro_rules! keyspace {
    ($type:ident: $($entry:ident),* $(,)?) => {
        impl $crate::v2::key::Any for $type {
            #[inline]
            fn keyspace() -> &'static $crate::v2::key::Keyspace {
                static KEYSPACE: $crate::v2::key::Keyspace = $crate::v2::key::Keyspace::new(
                    &[$(<$entry as $crate::Entry>::SPEC),*],
                    &[$(<$entry as $crate::Entry>::YIELDS_TO),*],
                );
                &KEYSPACE
            }
        }

        impl $type {
            /// Finds the entry that owns `text`.
            pub fn parse(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                static VARIANTS: &[fn(&str) -> $type] =
                    &[$(|text| $type::$entry($crate::v2::key::FromText::from_text(text.into()))),*];
                let index = <Self as $crate::v2::key::Any>::keyspace().classify(text)?;
                ::std::result::Result::Ok(VARIANTS[index](text))
            }

            /// The declaration of the entry, with its name and role.
            pub fn spec(&self) -> &'static $crate::Spec {
                match *self {
                    $(Self::$entry(_) => <$entry as $crate::Entry>::SPEC,)*
                }
            }

            /// The text as Redis sees it.
            pub fn as_str(&self) -> &str {
                match *self {
                    $(Self::$entry(ref key) => key.as_str(),)*
                }
            }
        }

        $crate::text_traits!($type, parse);
    };
}
