//! Macros for keys and channels.

/// Gives the type of an entry `parse`, `as_str` and the usual traits. With `[]`, it has no `parse`.
#[doc(hidden)]
#[macro_export]
macro_rules! key_traits {
    ($type:ident) => {
        impl $type {
            /// Reads text that fits this pattern, and refuses any other.
            #[inline]
            pub fn parse(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::v3::key::parse(text)
            }
        }

        $crate::key_traits!($type, [parse]);
    };
    ($type:ident, [$($parse:ident)?]) => {
        impl $type {
            /// The text as Redis sees it.
            #[inline]
            pub fn as_str(&self) -> &str {
                $crate::Key::as_str(&self.key)
            }
        }

        impl $crate::v3::key::FromText for $type {
            #[inline(always)]
            fn from_text(text: $crate::v3::key::Text) -> Self {
                Self { key: $crate::Key::from_text(text) }
            }
        }

        impl ::std::clone::Clone for $type {
            #[inline]
            fn clone(&self) -> Self {
                Self { key: ::std::clone::Clone::clone(&self.key) }
            }
        }

        impl ::std::cmp::PartialEq for $type {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                $crate::v3::as_text::eq(self, other)
            }
        }

        impl ::std::cmp::Eq for $type {}

        impl ::std::cmp::PartialOrd for $type {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> ::std::option::Option<::std::cmp::Ordering> {
                $crate::v3::as_text::partial_cmp(self, other)
            }
        }

        impl ::std::cmp::Ord for $type {
            #[inline]
            fn cmp(&self, other: &Self) -> ::std::cmp::Ordering {
                $crate::v3::as_text::cmp(self, other)
            }
        }

        impl ::std::hash::Hash for $type {
            #[inline]
            fn hash<__H: ::std::hash::Hasher>(&self, state: &mut __H) {
                $crate::v3::as_text::hash(self, state)
            }
        }

        impl ::std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $crate::v3::as_text::debug(::std::stringify!($type), &self.key, f)
            }
        }

        $crate::text_traits!($type $(, $parse)?);
    };
}

/// Lets the registry's `Prefix` stand first among the parts of a key.
#[doc(hidden)]
#[macro_export]
macro_rules! prefix {
    ($type:ident) => {
        impl $crate::v3::key::Any for $type {
            fn keyspace() -> &'static $crate::v3::key::Keyspace {
                static KEYSPACE: $crate::v3::key::Keyspace =
                    $crate::v3::key::Keyspace::new(&[<$type as $crate::Entry>::SPEC]);
                &KEYSPACE
            }
        }

        impl $crate::v3::key::Part for $type {
            const IS_PREFIX: bool = true;

            #[inline(always)]
            fn write(&self, text: &mut $crate::v3::key::Text) {
                $crate::v3::key::Part::write(self.as_str(), text);
            }

            fn fits(&self, _: &$crate::v3::key::Rule) -> bool {
                true
            }
        }

        impl $crate::v3::key::FromPart<'_> for $type {
            fn from_part(text: &str) -> ::std::option::Option<Self> {
                ::std::option::Option::Some($crate::v3::key::FromText::from_text(text.into()))
            }
        }
    };
}

/// Gives `AnyKey` or `AnyChannel`, which has one variant for each entry, its methods and traits.
#[doc(hidden)]
#[macro_export]
macro_rules! keyspace {
    ($type:ident: $($entry:ident),* $(,)?) => {
        impl $crate::v3::key::Any for $type {
            #[inline]
            fn keyspace() -> &'static $crate::v3::key::Keyspace {
                static KEYSPACE: $crate::v3::key::Keyspace = $crate::v3::key::Keyspace::new(&[$(<$entry as $crate::Entry>::SPEC),*]);
                &KEYSPACE
            }
        }

        impl $crate::v3::any::Variants for $type {
            const NAMES: &'static [&'static str] = &[$(::std::stringify!($entry)),*];
            const CONSTRUCTORS: &'static [&'static dyn $crate::v3::any::Constructor<Self>] =
                &[$(&(Self::$entry as fn($entry) -> Self)),*];

            #[inline]
            #[allow(unreachable_code, unused_variables)] // There may be no entry.
            fn view(&self) -> (usize, &str) {
                enum __Index { $($entry),* }
                let (index, text): (__Index, &str) = match *self {
                    $(Self::$entry(ref key) => (__Index::$entry, $entry::as_str(key)),)*
                };
                (index as usize, text)
            }
        }

        impl $type {
            /// Finds the entry that owns `text`.
            #[inline]
            pub fn parse(text: &str) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::v3::any::parse(text)
            }

            /// The declaration of the entry, with its name and role.
            #[inline]
            pub fn spec(&self) -> &'static $crate::Spec {
                $crate::v3::any::spec(self)
            }

            /// The text as Redis sees it.
            #[inline]
            pub fn as_str(&self) -> &str {
                $crate::v3::any::Variants::view(self).1
            }
        }

        impl ::std::clone::Clone for $type {
            #[inline]
            fn clone(&self) -> Self {
                $crate::v3::any::clone(self)
            }
        }

        impl ::std::cmp::PartialEq for $type {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                $crate::v3::any::Variants::view(self) == $crate::v3::any::Variants::view(other)
            }
        }

        impl ::std::cmp::Eq for $type {}

        impl ::std::hash::Hash for $type {
            #[inline]
            fn hash<__H: ::std::hash::Hasher>(&self, state: &mut __H) {
                $crate::v3::as_text::hash(self, state)
            }
        }

        impl ::std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $crate::v3::any::debug(self, f)
            }
        }

        $crate::text_traits!($type, parse);
    };
}
