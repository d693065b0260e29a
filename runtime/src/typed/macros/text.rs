//! Macros for all that is text: keys, channels, enums and newtypes of a string.

/// The regular expressions of a `pattern` constraint, each compiled once.
#[doc(hidden)]
#[macro_export]
macro_rules! patterns {
    ($source:literal) => {{
        static COMPILED: $crate::v3::Regex = $crate::v3::Regex::new($source);
        ::std::slice::from_ref(&COMPILED)
    }};
    ($($source:literal),+) => {{
        static COMPILED: [$crate::v3::Regex; [$($source),+].len()] = [$($crate::v3::Regex::new($source)),+];
        &COMPILED
    }};
}

/// Implements the traits of a type that has `as_str` and `parse`.
#[doc(hidden)]
#[macro_export]
macro_rules! text_traits {
    ($type:ident $(, $parse:ident)?) => {
        impl ::std::fmt::Display for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $crate::v3::as_text::display(self, f)
            }
        }

        impl ::std::convert::AsRef<str> for $type {
            #[inline]
            fn as_ref(&self) -> &str {
                Self::as_str(self)
            }
        }

        $(impl ::std::str::FromStr for $type {
            type Err = $crate::Invalid;

            #[inline]
            fn from_str(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                Self::$parse(text)
            }
        })?

        $crate::if_redis! {
            impl $crate::redis::ToRedisArgs for $type {
                fn write_redis_args<__W: ?::std::marker::Sized + $crate::redis::RedisWrite>(&self, out: &mut __W) {
                    __W::write_arg(out, $crate::v3::as_text::bytes(self))
                }
            }

            impl $crate::redis::ToSingleRedisArg for $type {}
        }
    };
}
