//! The kinds of [`Key`](crate::Key). Each has its own operations, so misuse does not compile.

/// What all kinds have.
pub trait Kind: 'static {
    /// What the catalogue calls it.
    const KIND: crate::catalogue::Kind;
}

/// A kind that has `delete`. A stream does not, since that would take its groups with it.
pub trait Deletable: Kind {}

/// A Redis string, with or without a default.
pub trait AnyString: Deletable {}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($name:ident) $(: $($trait:ident),+)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $kind {}

        impl Kind for $kind {
            const KIND: crate::catalogue::Kind = crate::catalogue::Kind::$name;
        }

        $($(impl $trait for $kind {})+)?
    )*};
}

kinds! {
    /// A Redis string.
    String(String): Deletable, AnyString;
    /// A Redis string that reads as its default when it is missing.
    StringOrDefault(String): Deletable, AnyString;
    /// A hash that holds a record or a union.
    Record(Record): Deletable;
    /// A hash that holds a map.
    Map(Map): Deletable;
    /// A set.
    Set(Set): Deletable;
    /// A sorted set.
    SortedSet(SortedSet): Deletable;
    /// A list.
    List(List): Deletable;
    /// A counter.
    Meter(Meter): Deletable;
    /// A stream.
    Stream(Stream);
    /// A pub/sub channel.
    Channel(Channel);
    /// Another library's key or channel, or the registry's prefix. It has no operations.
    Opaque(External);
}
