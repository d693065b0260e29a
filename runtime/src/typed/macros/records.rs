//! Macros for records and unions. They expand to constants and calls, which are cheap to compile.

/// A tuple, as a value or a pattern. Past twelve items, its last holds the rest.
#[doc(hidden)]
#[macro_export]
macro_rules! tuple {
    ($a:tt $b:tt $c:tt $d:tt $e:tt $f:tt $g:tt $h:tt $i:tt $j:tt $k:tt $l:tt $($rest:tt)+) => {
        ($a, $b, $c, $d, $e, $f, $g, $h, $i, $j, $k, $crate::tuple!($l $($rest)+))
    };
    ($($item:tt)*) => { ($($item,)*) };
}

/// A constant [`FieldList`](crate::schema::codec::FieldList).
#[doc(hidden)]
#[macro_export]
macro_rules! field_list {
    ($($name:literal => $codec:expr,)*) => {
        const {
            &$crate::tuple!($(($crate::v3::field(::std::concat!(",\"", $name, "\":"), $codec)))*)
        }
    };
}

/// Reads fields into a struct or a variant.
#[doc(hidden)]
#[macro_export]
macro_rules! read_fields {
    ($source:ident, $reader:expr, [$($path:tt)*] {
        $($field:ident: $name:literal => $codec:expr,)* $(..$kept:ident)?
    }) => {{
        $(let mut $kept = <$crate::UnknownFields as ::std::default::Default>::default();)?
        match $crate::v3::AllFields::read(
            $crate::field_list!($($name => $codec,)*),
            $source,
            $reader$(.keeping(&mut $kept))?,
            &[$($name),*],
        ) {
            ::std::result::Result::Ok($crate::tuple!($($field)*)) => {
                ::std::result::Result::Ok($($path)* { $($field,)* $($kept)? })
            }
            ::std::result::Result::Err(error) => ::std::result::Result::Err(error),
        }
    }};
}

/// Writes the fields that are bound to their own names. `$declared` also has a union's tag.
#[doc(hidden)]
#[macro_export]
macro_rules! write_fields {
    ($sink:ident, $declared:expr, { $($field:ident: $name:literal => $codec:expr,)* }) => {
        $crate::v3::FieldList::write(
            $crate::field_list!($($name => $codec,)*),
            $crate::tuple!($($field)*),
            $sink,
        )
    };
    ($sink:ident, $declared:expr, { $($field:ident: $name:literal => $codec:expr,)* ..$kept:ident }) => {{
        $crate::write_fields!($sink, $declared, { $($field: $name => $codec,)* })?;
        $kept.write($sink, $declared)
    }};
}

/// Whether `unknown_fields = reject` was given.
#[doc(hidden)]
#[macro_export]
macro_rules! rejects {
    () => {
        false
    };
    (reject) => {
        true
    };
}

/// Gives a struct its wire form: `field: "name on the wire" => codec`. A last `..field` names
/// the field that keeps unknown ones.
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    ($type:ident $(, unknown_fields = $reject:ident)? {
        $($field:ident: $name:literal => $codec:expr,)* $(..$kept:ident)?
    }) => {
        impl $crate::v3::Record for $type {
            const NAMES: &'static [&'static str] = &[$($name),*];

            #[inline]
            fn read<__S: $crate::v3::Source>(
                source: &mut __S,
            ) -> ::std::result::Result<Self, $crate::Invalid> {
                $crate::read_fields!(source, $crate::v3::RecordReader::record($crate::rejects!($($reject)?)), [Self] {
                    $($field: $name => $codec,)* $(..$kept)?
                })
            }

            #[inline]
            fn write<__S: $crate::v3::Sink>(
                &self,
                sink: &mut __S,
            ) -> ::std::result::Result<(), __S::Error> {
                let Self { $($field,)* $($kept)? } = self;
                $crate::write_fields!(sink, &[$($name),*], { $($field: $name => $codec,)* $(..$kept)? })
            }
        }

        $crate::json_methods!($type);
    };
}

/// Reads the variant whose index is `$index`.
#[doc(hidden)]
#[macro_export]
macro_rules! read_variant {
    ($source:ident, $reader:ident, $index:ident, $($variant:ident $fields:tt)*) => {{
        let _next = 0;
        $(
            if $index == _next {
                return $crate::read_fields!($source, $reader, [Self::$variant] $fields);
            }
            let _next = _next + 1;
        )*
        ::std::unreachable!("the index is that of a variant")
    }};
}

/// Gives an enum with fields its wire form: `Variant: "name on the wire" { fields as in record! }`.
#[doc(hidden)]
#[macro_export]
macro_rules! union {
    ($type:ident, tag = $tag:literal $(, unknown_fields = $reject:ident)? {
        $($variant:ident: $value:literal { $($field:ident: $name:literal => $codec:expr,)* $(..$kept:ident)? })*
    }) => {
        impl $crate::v3::Record for $type {
            const NAMES: &'static [&'static str] = &[$tag, $($($name,)*)*];

            #[inline]
            fn read<__S: $crate::v3::Source>(
                source: &mut __S,
            ) -> ::std::result::Result<Self, $crate::Invalid> {
                let tag = const { $crate::v3::Name::from_literal(::std::concat!(",\"", $tag, "\":")) };
                let (reader, index) =
                    $crate::v3::RecordReader::union(source, tag, &[$($value),*], $crate::rejects!($($reject)?))?;
                $crate::read_variant!(source, reader, index, $($variant { $($field: $name => $codec,)* $(..$kept)? })*)
            }

            #[inline]
            fn write<__S: $crate::v3::Sink>(
                &self,
                sink: &mut __S,
            ) -> ::std::result::Result<(), __S::Error> {
                let tag = const { $crate::v3::Name::from_literal(::std::concat!(",\"", $tag, "\":")) };
                match self {$(
                    Self::$variant { $($field,)* $($kept)? } => {
                        sink.field(tag, &$crate::v3::STRING, $value)?;
                        $crate::write_fields!(sink, &[$tag, $($name),*], { $($field: $name => $codec,)* $(..$kept)? })
                    }
                )*}
            }
        }

        impl $type {
            /// The value of the tag field on the wire.
            #[inline]
            pub fn tag(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $value,)*
                }
            }
        }

        $crate::json_methods!($type);
    };
    ($type:ident, tagging = external $(, unknown_fields = $reject:ident)? {
        $($variant:ident: $value:literal { $($field:ident: $name:literal => $codec:expr,)* $(..$kept:ident)? })*
    }) => {
        impl $crate::v3::ExternallyTagged for $type {
            const VARIANTS: &'static [&'static str] = &[$($value),*];

            #[inline]
            fn read<__S: $crate::v3::Source>(
                source: &mut __S,
                index: usize,
            ) -> ::std::result::Result<Self, $crate::Invalid> {
                let reader = $crate::v3::RecordReader::record($crate::rejects!($($reject)?));
                $crate::read_variant!(source, reader, index, $($variant { $($field: $name => $codec,)* $(..$kept)? })*)
            }

            #[inline]
            fn write<__S: $crate::v3::Sink>(
                &self,
                sink: &mut __S,
            ) -> ::std::result::Result<(), __S::Error> {
                match self {$(
                    Self::$variant { $($field,)* $($kept)? } => {
                        $crate::write_fields!(sink, &[$($name),*], { $($field: $name => $codec,)* $(..$kept)? })
                    }
                )*}
            }

            #[inline]
            fn variant(&self) -> (&'static str, bool) {
                match self {$(
                    Self::$variant { $($kept,)? .. } => {
                        ($value, !<[&str]>::is_empty(&[$($name),*]) $(|| !$kept.is_empty())?)
                    }
                )*}
            }
        }

        impl $type {
            /// The name of the variant on the wire.
            #[inline]
            pub fn tag(&self) -> &'static str {
                $crate::v3::ExternallyTagged::variant(self).0
            }
        }

        $crate::declared!($type, $crate::v3::tagged::<Self>());
    };
}
