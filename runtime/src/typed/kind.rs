//! What a [`Key`](crate::Key) holds. Each kind has its own operations, so misuse does not compile.

use std::marker::PhantomData;

use crate::catalogue;

/// What all kinds have.
pub trait Kind: 'static {
    #[doc(hidden)]
    const KIND: catalogue::Kind;
}

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident $(<$($parameter:ident),+>)? $(is $kind:ident)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name $(<$($parameter),+>)? (PhantomData<fn($($($parameter),+)?)>);

        markers!(@kind $name [$($($parameter),+)?] $($kind)?);
    )*};
    (@kind $name:ident $parameters:tt) => {};
    (@kind $name:ident [$($parameter:ident),*] $kind:ident) => {
        impl<$($parameter: 'static),*> Kind for $name<$($parameter),*> {
            const KIND: catalogue::Kind = catalogue::Kind::$kind;
        }
    };
}

markers! {
    /// A Redis string of the role `R`. `V` is [`Integer`] or [`Value`].
    String<R, V> is String;
    /// A hash of the role `R` that holds a record or a union.
    Record<R> is Record;
    /// A hash of the role `R` that holds a map. `V` is [`Integer`] or [`Value`].
    Map<R, V> is Map;
    /// A set of the role `R`.
    Set<R> is Set;
    /// A sorted set of the role `R`.
    SortedSet<R> is SortedSet;
    /// A list of the role `R`.
    List<R> is List;
    /// A counter.
    Meter is Meter;
    /// A stream. `G` is [`Groups`] or [`NoGroups`].
    Stream<G> is Stream;
    /// A pub/sub channel.
    Channel is Channel;
    /// Another library's key or channel, or the registry's prefix. It has no operations.
    External is External;

    /// The role `cache`.
    Cache;
    /// The role `kv`. `D` is [`OrNone`] or [`OrDefault`].
    Kv<D>;
    /// A missing key reads as nothing.
    OrNone;
    /// A missing key reads as the entry's default.
    OrDefault;
    /// An integer, which can be incremented.
    Integer;
    /// Any other value.
    Value;
    /// A stream has consumer groups.
    Groups;
    /// A stream has none.
    NoGroups;
}
