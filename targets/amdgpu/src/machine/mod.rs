//! Everything between instruction selection and encoded instructions.
//!
//! Selection writes a function with a [`Builder`], whose module states the rules; a [`Pipeline`] turns it into
//! [`Code`]. Both keep their memory for as long as another function follows.

mod abi;
mod builder;
mod code;
mod control_flow;
mod dead_code;
mod graph;
mod hardware;
mod ir;
mod physical;
mod registers;
mod schedule;
#[cfg(test)]
mod tests;
mod timing;

pub(crate) use builder::{
    AssemblyInput, AssemblyOutput, Block, Builder, Condition, InlineAssembly, ScratchInputs,
    Settings,
};
pub(crate) use code::{Code, RelocationKind, Resources, SymbolReference};
pub(crate) use hardware::Hardware;
pub(crate) use ir::{Controls, File, LdsLoads, MAX_TUPLE_DWORDS, MemoryOrder, Operand, Reg};
pub(crate) use physical::cycles;
pub(crate) use schedule::{Classes, Request};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    /// The function asks for more than the hardware has.
    Unsupported(String),
    /// A bug in the compiler.
    Internal(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unsupported(cause) => formatter.write_str(cause),
            Self::Internal(cause) => write!(formatter, "internal error: {cause}"),
        }
    }
}

/// The passes and their scratch space.
#[derive(Default)]
pub(crate) struct Pipeline {
    dead_code: dead_code::DeadCode,
    order: control_flow::BlockOrder,
    control_flow: control_flow::ControlFlow,
    allocator: registers::Allocator,
    finisher: physical::Finisher,
    /// Whether no function follows. Each stage then leaves its memory to the next, which costs less than new pages do.
    pub is_last: bool,
}

impl Pipeline {
    /// Compiles the builder's function. The builder must be reset before it is used again.
    pub(crate) fn run(&mut self, builder: &mut Builder) -> Result<Code, Error> {
        builder.finish()?;
        self.order.arrange(builder);
        control_flow::split_costly_edges(builder);
        self.dead_code.remove(builder);
        self.control_flow.lower(builder)?;
        if self.is_last {
            (self.order, self.dead_code, self.control_flow) = Default::default();
        }
        self.allocator.allocate(builder)?;
        if self.is_last {
            self.allocator.drop_scratch();
        }
        let allocation = &self.allocator.allocation;
        if builder.settings.verify {
            registers::check(&builder.program, allocation)?;
        }
        self.finisher.finish(builder, allocation)
    }
}
