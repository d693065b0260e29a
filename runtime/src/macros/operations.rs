//! Macros for what only exists with the `redis` feature.

/// Declares the fields of a hash: `NAME: (read type, write type) = "name on the wire" => codec`.
#[doc(hidden)]
#[macro_export]
macro_rules! fields {
    ($type:ident { $($constant:ident: ($value:ty, $input:ty) = $name:literal => $codec:expr,)* }) => {
        $crate::if_redis! {
            impl $type {$(
                /// A field of the hash, for `get_field` and `set_field`.
                pub const $constant: $crate::Field<Self, $value, $input> = $crate::Field::new(
                    $name,
                    |bytes| $crate::Field::<Self, $value, $input>::read($codec, bytes),
                    |value| $crate::Field::<Self, $value, $input>::write($codec, value),
                );
            )*}
        }
    };
}

/// Declares the groups of a stream.
#[doc(hidden)]
#[macro_export]
macro_rules! groups {
    ($type:ident { $($(#[$doc:meta])* $constant:ident: $name:literal, retry_after = $wait:expr, max_attempts = $attempts:literal, timeout = $timeout:expr;)* }) => {
        $crate::if_redis! {
            impl $type {$(
                $(#[$doc])*
                pub const $constant: $crate::Group<Self> = $crate::Group::new($name, $wait, $attempts, $timeout);
            )*}
        }
    };
}

/// Declares a service's near cache. It takes a `Prefix` if one is named.
#[doc(hidden)]
#[macro_export]
macro_rules! near_cache {
    ($(#[$doc:meta])* pub struct $type:ident $(after $prefix:ident)? { $($setting:ident: $value:expr,)* } holds [$($entry:ident),*]) => {
        $crate::if_redis! {
            $(#[$doc])*
            #[derive(Debug, Clone)]
            pub struct $type {
                cache: $crate::NearCache<Self>,
            }

            impl $type {
                /// Connects, turns tracking on, and confirms it.
                pub async fn connect(
                    server: impl ::std::convert::Into<$crate::Server>,
                    $(prefix: &$prefix,)?
                ) -> ::std::result::Result<Self, $crate::Error> {
                    let options = ::std::default::Default::default();
                    Self::connect_with(server, $(prefix as &$prefix,)? options).await
                }

                /// The same, with another mode or heartbeat.
                pub async fn connect_with(
                    server: impl ::std::convert::Into<$crate::Server>,
                    $(prefix: &$prefix,)?
                    options: $crate::NearOptions,
                ) -> ::std::result::Result<Self, $crate::Error> {
                    const SPEC: &$crate::NearSpec = &$crate::NearSpec { $($setting: $value),* };
                    let text = [$(<$prefix>::as_str(prefix),)? ""][0];
                    let cache = $crate::NearCache::connect(SPEC, text, server.into(), options).await?;
                    ::std::result::Result::Ok(Self { cache })
                }
            }

            impl ::std::ops::Deref for $type {
                type Target = $crate::NearCache<Self>;

                #[inline]
                fn deref(&self) -> &Self::Target {
                    &self.cache
                }
            }

            $(impl $crate::Holds<$entry> for $type {})*
        }
    };
}
