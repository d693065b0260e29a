//! The one-shot operations. Each method names its row, encodes its arguments and decodes its reply.

mod any_key;
mod arguments;
mod batch;
mod bill;
mod channel;
mod contents;
mod list;
mod load;
mod many;
mod map;
mod meter;
mod misuse;
mod op;
mod pages;
mod record;
pub(crate) mod script;
mod set;
mod sorted_set;
mod stream;
mod string;
pub(crate) mod values;
mod waiting;

pub use batch::{Batch, Operations, Transaction, batch, transaction};
pub use bill::{BillError, Charge};
pub use contents::{Loadable, Readable, Writable};
pub use load::{LoadError, get_or_load_many, get_or_load_many_blocking, get_or_load_many_shared};
pub(crate) use load::{Options as LoadOptions, load_many};
pub use many::{Many, get_many};
pub use meter::{AddOrLoad, Added, MeterOp, Reset, Settled, Subtracted};
pub use op::{Filling, Op};
pub use pages::Pages;
pub use record::Field;
pub use script::{ScriptOp, WithTtl};
pub use stream::{Backlog, Entries};
pub use waiting::WaitingPop;
