//! Macros for enums and newtypes, and for what all declared types have.

/// Gives a declared type its codec, `from_json`, `to_json` and serde.
#[doc(hidden)]
#[macro_export]
macro_rules! declared {
    ($type:ident, $codec:expr) => {
        impl $crate::v3::Declared for $type {
            #[inline(always)]
            fn codec() -> impl $crate::v3::Codec<Value = Self, Input = Self> {
                $codec
            }
        }

        $crate::json_methods!($type);
    };
}

/// Gives a type that has a codec `from_json`, `to_json` and serde.
#[doc(hidden)]
#[macro_export]
macro_rules! json_methods {
    ($type:ident) => {
        impl $type {
            /// Parses and validates JSON.
            pub fn from_json(
                json: impl ::std::convert::AsRef<[u8]>,
            ) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::v3::from_json(json.as_ref(), ::std::stringify!($type))
            }

            /// Validates the value, and writes it as compact JSON.
            #[inline]
            pub fn to_json(&self) -> ::std::result::Result<::std::vec::Vec<u8>, $crate::Invalid> {
                $crate::v3::to_json(self, ::std::stringify!($type))
            }
        }

        impl $crate::serde::Serialize for $type {
            fn serialize<__S: $crate::serde::Serializer>(
                &self,
                to: __S,
            ) -> ::std::result::Result<__S::Ok, __S::Error> {
                $crate::v3::serialize(self, to)
            }
        }

        impl<'de> $crate::serde::Deserialize<'de> for $type {
            fn deserialize<__D: $crate::serde::Deserializer<'de>>(
                from: __D,
            ) -> ::std::result::Result<Self, __D::Error> {
                $crate::v3::deserialize(from, ::std::stringify!($type))
            }
        }
    };
}

/// Implements `Debug` for a newtype, or for any type that is `sensitive`.
#[doc(hidden)]
#[macro_export]
macro_rules! debug_impl {
    ($type:ident) => {
        $crate::debug_impl!($type, |this| &this.value);
    };
    ($type:ident, sensitive) => {
        $crate::debug_impl!($type, |_| &$crate::v3::Hidden);
    };
    ($type:ident, |$this:pat_param| $shown:expr) => {
        impl ::std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                let $this = self;
                f.debug_tuple(::std::stringify!($type)).field($shown).finish()
            }
        }
    };
}

/// Gives a plain enum its wire form: `Variant: "value"`.
#[doc(hidden)]
#[macro_export]
macro_rules! values {
    ($type:ident { $($variant:ident: $value:literal,)* }) => {
        impl $type {
            /// Every value, in declared order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The value on the wire.
            #[inline]
            pub const fn as_str(&self) -> &'static str {
                match self {
                    $(Self::$variant => $value,)*
                }
            }

            /// Reads a value as it is on the wire.
            #[inline]
            pub fn parse(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::v3::from_text(text, ::std::stringify!($type))
            }
        }

        impl $crate::v3::Enum for $type {
            const VALUES: &'static [&'static str] = &[$($value),*];
            const VARIANTS: &'static [Self] = &[$(Self::$variant),*];

            #[inline]
            fn value(self) -> &'static str {
                self.as_str()
            }
        }

        impl $crate::v3::key::Part for $type {
            #[inline]
            fn write(&self, text: &mut $crate::v3::key::Text) {
                $crate::v3::key::Part::write(self.as_str(), text);
            }

            #[inline]
            fn fits(&self, _: &$crate::v3::key::Rule) -> bool {
                true
            }
        }

        impl $crate::v3::key::FromPart<'_> for $type {
            #[inline]
            fn from_part(text: &str) -> ::std::option::Option<Self> {
                Self::parse(text).ok()
            }
        }

        $crate::text_traits!($type, parse);
        $crate::declared!($type, <$crate::v3::EnumCodec<Self> as ::std::default::Default>::default());
    };
}

/// Gives a struct with the one field `value` the methods and traits of a newtype.
///
/// After the name comes what it wraps: `text`, another type that can be `part` of a key, another
/// `scalar`, or any `other` type.
#[doc(hidden)]
#[macro_export]
macro_rules! newtype {
    ($type:ident: text = $codec:expr $(, $sensitive:ident)?) => {
        impl $type {
            const RULE: $crate::v3::key::Rule = $codec.rule();

            /// Checks the text.
            pub fn new(
                text: impl ::std::convert::Into<::std::string::String>,
            ) -> ::std::result::Result<Self, $crate::Invalid> {
                let value = text.into();
                $codec.check(&value).map_err(|error| error.of(::std::stringify!($type)))?;
                ::std::result::Result::Ok(Self { value })
            }

            /// The text.
            #[inline]
            pub fn as_str(&self) -> &str {
                &self.value
            }
        }

        $crate::text_traits!($type, new);
        $crate::newtype!(@common $type, ::std::string::String, $codec $(, $sensitive)?);
        $crate::newtype!(@part $type, str);
    };
    ($type:ident: scalar $inner:ty = $codec:expr $(, $sensitive:ident)?) => {
        impl $type {
            /// The value.
            #[inline]
            pub const fn get(&self) -> $inner {
                self.value
            }
        }

        impl ::std::fmt::Display for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(&self.value, f)
            }
        }

        impl ::std::str::FromStr for $type {
            type Err = $crate::Invalid;

            #[inline]
            fn from_str(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::v3::from_text(text, ::std::stringify!($type))
            }
        }

        $crate::newtype!(@common $type, $inner, $codec $(, $sensitive)?);
    };
    ($type:ident: part $inner:ty = $codec:expr $(, $sensitive:ident)?) => {
        $crate::newtype!($type: scalar $inner = $codec $(, $sensitive)?);
        $crate::newtype!(@part $type, $inner);
    };
    ($type:ident: other $inner:ty = $codec:expr $(, $sensitive:ident)?) => {
        impl $type {
            /// The value.
            #[inline]
            pub const fn get(&self) -> &$inner {
                &self.value
            }
        }

        $crate::newtype!(@common $type, $inner, $codec $(, $sensitive)?);
    };
    (@common $type:ident, $inner:ty, $codec:expr $(, $sensitive:ident)?) => {
        impl $type {
            /// Returns the value.
            #[inline]
            pub fn into_inner(self) -> $inner {
                self.value
            }
        }

        $crate::debug_impl!($type $(, $sensitive)?);

        impl $crate::v3::Newtype for $type {
            type Inner = $inner;

            #[inline(always)]
            fn from_checked(value: $inner) -> Self {
                Self { value }
            }

            #[inline(always)]
            fn inner(&self) -> &$inner {
                &self.value
            }
        }

        $crate::declared!($type, $crate::v3::wrap::<Self, _>($codec));
    };
    (@part $type:ident, $part:ty) => {
        impl $crate::v3::key::Part for $type {
            #[inline(always)]
            fn write(&self, text: &mut $crate::v3::key::Text) {
                <$part as $crate::v3::key::Part>::write(&self.value, text);
            }

            #[inline(always)]
            fn fits(&self, rule: &$crate::v3::key::Rule) -> bool {
                <$part as $crate::v3::key::Part>::fits(&self.value, rule)
            }
        }

        impl $crate::v3::key::FromPart<'_> for $type {
            #[inline]
            fn from_part(text: &str) -> ::std::option::Option<Self> {
                $crate::v3::key::FromPart::from_part(text).map(|value| Self { value })
            }
        }
    };
}
