//! The kinds of [`Key`](crate::Key). Each has its own operations, so misuse does not compile.

/// What all kinds have.
pub trait Kind: 'static {
    /// The structure, as Redis's `TYPE` names it.
    const STRUCTURE: &'static str;
    /// Whether the value is read and written in one piece.
    const IS_WHOLE: bool;
}

/// A kind that has `delete`. A stream does not, since that would take its groups with it.
pub trait Deletable: Kind {}

/// A Redis string, with or without a default.
pub trait AnyString: Deletable {}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident($structure:literal, $is_whole:literal) $(: $($trait:ident),+)?;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $kind {}

        impl Kind for $kind {
            const STRUCTURE: &'static str = $structure;
            const IS_WHOLE: bool = $is_whole;
        }

        $($(impl $trait for $kind {})+)?
    )*};
}

kinds! {
    /// A Redis string.
    String("string", true): Deletable, AnyString;
    /// A Redis string that reads as its default when it is missing.
    StringOrDefault("string", true): Deletable, AnyString;
    /// A hash that holds a record or a union.
    Record("hash", true): Deletable;
    /// A hash that holds a map.
    Map("hash", false): Deletable;
    /// A set.
    Set("set", false): Deletable;
    /// A sorted set.
    SortedSet("zset", false): Deletable;
    /// A list.
    List("list", false): Deletable;
    /// A counter.
    Meter("string", false): Deletable;
    /// A stream.
    Stream("stream", false);
    /// A pub/sub channel.
    Channel("", false);
    /// Another library's key or channel, or the registry's prefix. It has no operations.
    Opaque("", false);
}
