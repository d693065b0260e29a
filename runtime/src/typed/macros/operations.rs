//! Macros for what only exists with the `redis` feature.

/// Keeps its items only when this crate has the `redis` feature.
#[cfg(feature = "redis")]
#[doc(hidden)]
#[macro_export]
macro_rules! if_redis {
    ($($item:tt)*) => { $($item)* };
}

/// Keeps its items only when this crate has the `redis` feature.
#[cfg(not(feature = "redis"))]
#[doc(hidden)]
#[macro_export]
macro_rules! if_redis {
    ($($item:tt)*) => {};
}

/// Declares the fields of a hash: `NAME: (read type, write type) = "name on the wire" => codec`.
#[doc(hidden)]
#[macro_export]
macro_rules! fields {
    ($type:ident { $($constant:ident: ($value:ty, $input:ty) = $name:literal => $codec:expr,)* }) => {
        $crate::if_redis! {
            impl $type {$(
                /// A field of the hash, for `get_field` and `set_field`.
                pub const $constant: $crate::Field<Self, $value, $input> =
                    $crate::Field::new($name, const { &$codec });
            )*}
        }
    };
}

/// Declares the groups of a stream.
#[doc(hidden)]
#[macro_export]
macro_rules! groups {
    ($type:ident { $($(#[$doc:meta])* $constant:ident: $name:literal, retry_after = $wait:expr, max_attempts = $attempts:literal, timeout = $timeout:expr $(, $setting:ident = $value:expr)*;)* }) => {
        $crate::if_redis! {
            impl $type {$(
                $(#[$doc])*
                pub const $constant: $crate::Group<Self> = $crate::Group::new($name, $wait, $attempts, $timeout)$(.$setting($value))*;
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

                /// Like `connect`, with another mode or heartbeat.
                pub async fn connect_with(
                    server: impl ::std::convert::Into<$crate::Server>,
                    $(prefix: &$prefix,)?
                    options: $crate::NearOptions,
                ) -> ::std::result::Result<Self, $crate::Error> {
                    const SPEC: &$crate::v3::NearSpec = &$crate::v3::NearSpec { $($setting: $value),* };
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

            $(impl $crate::v3::Holds<$entry> for $type {})*
        }
    };
}

/// Lets one subscriber listen to all the named entries of `AnyChannel`.
#[doc(hidden)]
#[macro_export]
macro_rules! messages {
    ($any:ident, $message:ident: $($entry:ident),* $(,)?) => {
        $(impl ::std::convert::From<$entry> for $any {
            #[inline]
            fn from(channel: $entry) -> Self {
                Self::$entry(channel)
            }
        })*

        $crate::if_redis! {
            impl $crate::v3::Channels for $any {}

            impl $crate::v3::Messages for $any {
                type Message = $message;

                const SPECS: &'static [&'static $crate::Spec] = &[$(<$entry as $crate::Entry>::SPEC),*];

                #[inline]
                fn from_name(name: &str) -> ::std::option::Option<Self> {
                    Self::parse(name).ok()
                }

                #[inline]
                fn entry_spec(&self) -> &'static $crate::Spec {
                    self.spec()
                }

                #[allow(unreachable_patterns)]
                #[inline]
                fn decode_message(&self, payload: &[u8]) -> ::std::result::Result<$message, $crate::Invalid> {
                    match self {
                        $(Self::$entry(channel) => {
                            $crate::v3::Messages::decode_message(channel, payload).map($message::$entry)
                        })*
                        _ => ::std::result::Result::Err(<Self as $crate::v3::Messages>::not_declared()),
                    }
                }
            }
        }
    };
}
