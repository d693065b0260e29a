//! What a [`Key`](crate::Key) holds. Each kind has its own operations, so misuse does not compile.

use std::marker::PhantomData;

/// What all kinds have.
pub trait Kind: 'static {}

macro_rules! markers {
    ($($(#[$doc:meta])* $name:ident $(<$($parameter:ident),+>)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name $(<$($parameter),+>)? (PhantomData<fn($($($parameter),+)?)>);

        impl $(<$($parameter: 'static),+>)? Kind for $name $(<$($parameter),+>)? {}
    )*};
}

markers! {
    /// A Redis string of the role `R`. `V` is [`Integer`] or [`Value`].
    String<R, V>;
    /// A hash of the role `R` that holds a record or a union.
    Record<R>;
    /// A hash that holds a map. `F` is [`Whole`] or [`Piecewise`], and `V` is [`Integer`] or [`Value`].
    Map<F, V>;
    /// A set. `F` is [`Whole`] or [`Piecewise`].
    Set<F>;
    /// A sorted set. `F` is [`Whole`] or [`Piecewise`].
    SortedSet<F>;
    /// A list. `F` is [`Whole`] or [`Piecewise`].
    List<F>;
    /// A counter.
    Meter;
    /// A stream. `G` is [`Groups`] or [`NoGroups`].
    Stream<G>;
    /// A pub/sub channel.
    Channel;
    /// A rate limit. `R` is [`FixedRate`] or [`CallerRate`].
    Limit<R>;
    /// A lock.
    Lock;
    /// A scope of caches, which are invalidated together.
    Scope;
    /// Another library's key or channel, or the registry's prefix. It has no operations.
    External;

    /// The role `cache`.
    Cache;
    /// The role `kv`. `D` is [`OrNone`] or [`OrDefault`].
    Kv<D>;
    /// A missing key reads as nothing.
    OrNone;
    /// A missing key reads as the entry's default.
    OrDefault;
    /// A cached collection, which is whole or missing.
    Whole;
    /// A collection that is filled piece by piece: a `kv`, or a cache with `partial: true`.
    Piecewise;
    /// An integer, which can be incremented.
    Integer;
    /// Any other value.
    Value;
    /// A stream has consumer groups.
    Groups;
    /// A stream has none.
    NoGroups;
    /// The registry states a limit's rate.
    FixedRate;
    /// The caller passes it.
    CallerRate;
}
