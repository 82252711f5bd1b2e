//! The timing rules that hardware does not enforce. They share no code with the compiler's passes that satisfy them.

mod cdna;
mod hazards;
mod scalar_reads;
mod waits;

pub(super) use hazards::Hazards;
pub(super) use waits::{Queues, Waits, queues};
