//! Loads, stores, atomics and fences, by the PTX memory model from sm_70 and by `volatile` and `membar` before it.

use smallvec::SmallVec;
use warpwave_core::dag::{Extension, Memory, NodeId, Op, sign_extend};
use warpwave_core::ir::{Access, AccessFlags, Ordering, RmwOp, Scope, address_space};
use warpwave_core::{Error, Result, ValueType};

use super::Selector;
use super::operands::Base;
use crate::processor::Since;
use crate::symbols::{CLUSTER_SPACE, PARAM_SPACE, state_space};
use crate::text::{Class, Offset, Operand, Print, Reg, put, signed, typed, unsigned, untyped};

struct Address<'a>(Base<'a>, i64);

impl Print for Address<'_> {
    fn print(&self, out: &mut Vec<u8>) {
        put!(*out, "[", self.0, Offset(self.1), "]");
    }
}

/// One operand, or a vector of them in braces.
struct Lanes<'a, T>(&'a [T]);

impl<T: Print> Print for Lanes<'_, T> {
    fn print(&self, out: &mut Vec<u8>) {
        match self.0 {
            [only] => only.print(out),
            lanes => put!(*out, "{", lanes, "}"),
        }
    }
}

/// Whether other threads can see this memory, so that ordering means something.
fn is_visible_to_others(memory: Memory) -> bool {
    use address_space::*;
    matches!(
        memory.address_space.into(),
        GENERIC | GLOBAL | SHARED | CLUSTER_SPACE
    )
}

fn vector_suffix(lanes: usize) -> Result<&'static str> {
    match lanes {
        1 => Ok(""),
        2 => Ok(".v2"),
        4 => Ok(".v4"),
        8 => Ok(".v8"),
        _ => Err(Error::internal(format!("an access of {lanes} registers"))),
    }
}

impl<'a> Selector<'a> {
    /// An address as a node and the constant that the instruction adds to it.
    pub(super) fn split_address(&self, address: NodeId) -> (NodeId, i64) {
        let dag = self.dag;
        let (mut base, mut offset) = (address, 0i64);
        // Folding leaves at most one addition of a constant on each side of an `or`.
        for _ in 0..3 {
            let disjoint = dag
                .as_binary_constant(base, Op::Or)
                .filter(|&(x, bits)| dag.possible_bits(x) & bits == 0);
            let Some((inner, bits)) = dag.as_binary_constant(base, Op::Add).or(disjoint) else {
                break;
            };
            let total = offset.saturating_add(sign_extend(bits, dag[base].ty.bits()));
            if total.unsigned_abs() >= 1 << 30 {
                break;
            }
            (base, offset) = (inner, total);
        }
        (base, offset)
    }

    pub(super) fn read_address(&mut self, address: NodeId) {
        let (base, _) = self.split_address(address);
        if self.symbol(base).is_none() {
            self.read(base);
        }
    }

    fn address(&mut self, address: NodeId, memory: Memory) -> Address<'a> {
        let (base, offset) = self.split_address(address);
        let is_own_space =
            |space: u32| space == memory.address_space.into() && space != address_space::GENERIC;
        match self.symbol(base) {
            Some((symbol, start, space)) if is_own_space(space) && start < 1 << 30 => {
                Address(symbol, start + offset)
            }
            _ => Address(Base::Register(self.register(base)), offset),
        }
    }

    fn scope(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::SingleThread | Scope::Wavefront | Scope::Workgroup => ".cta",
            Scope::Cluster if self.features.has(Since::CLUSTERS) => ".cluster",
            Scope::Cluster | Scope::Agent => ".gpu",
            Scope::System => ".sys",
        }
    }

    pub(super) fn fence(&mut self, ordering: Ordering, scope: Scope) {
        if scope == Scope::SingleThread {
            return;
        }
        let scope = self.scope(scope);
        if !self.features.has(Since::MEMORY_MODEL) {
            put!(
                self.out,
                "\tmembar",
                if scope == ".gpu" { ".gl" } else { scope },
                ";\n"
            );
            return;
        }
        let kind = match ordering {
            Ordering::SeqCst => ".sc",
            Ordering::Acquire if self.features.has(Since::ONE_WAY_FENCES) => ".acquire",
            Ordering::Release if self.features.has(Since::ONE_WAY_FENCES) => ".release",
            _ => ".acq_rel",
        };
        put!(self.out, "\tfence", kind, scope, ";\n");
    }

    /// Prints the fence that must come before an access, and gives the access its semantics and its scope.
    fn start_ordered(&mut self, memory: Memory, reads: bool, writes: bool) -> [&'static str; 2] {
        let Access {
            ordering,
            scope,
            flags,
            ..
        } = memory.access;
        let is_rmw = reads && writes;
        if memory.access.is_simple() || !is_visible_to_others(memory) {
            return ["", ""];
        }
        let has_model = self.features.has(Since::MEMORY_MODEL);
        if ordering == Ordering::SeqCst || !has_model && writes && ordering.releases() {
            self.fence(ordering, scope);
        }
        let is_volatile = flags.contains(AccessFlags::VOLATILE);
        if is_volatile && !is_rmw && matches!(ordering, Ordering::Unordered | Ordering::Monotonic) {
            // Only `.mmio` promises that the access is made exactly as written, and is never combined or cached.
            let is_global = u32::from(memory.address_space) == address_space::GLOBAL;
            if !is_global || !self.features.can_rise_to(Since::MEMORY_MAPPED_IO) {
                return [".volatile", ""];
            }
            self.ptx_version = self.ptx_version.max(Since::MEMORY_MAPPED_IO.1);
            return [".mmio.relaxed", ".sys"];
        }
        let scope_name = self.scope(if is_volatile { Scope::System } else { scope });
        match (has_model && ordering != Ordering::NotAtomic, is_rmw) {
            (false, false) => [".volatile", ""],
            (false, true) => [
                "",
                if self.features.has(Since::SCOPED_ATOMICS) {
                    scope_name
                } else {
                    ""
                },
            ],
            (true, _) if scope == Scope::SingleThread => [".relaxed", scope_name],
            // The fence above an atomic operation has released already.
            (true, true) if ordering == Ordering::SeqCst => [".acquire", scope_name],
            (true, _) => match (reads && ordering.acquires(), writes && ordering.releases()) {
                (true, true) => [".acq_rel", scope_name],
                (true, false) => [".acquire", scope_name],
                (false, true) => [".release", scope_name],
                (false, false) => [".relaxed", scope_name],
            },
        }
    }

    /// Prints the fence that an acquiring access needs after it where there is no memory model.
    fn finish_ordered(&mut self, memory: Memory) {
        let Access {
            ordering, scope, ..
        } = memory.access;
        if ordering.acquires()
            && is_visible_to_others(memory)
            && !self.features.has(Since::MEMORY_MODEL)
        {
            self.fence(ordering, scope);
        }
    }

    /// Whether a tuple must move as one register, since a vector access is atomic only lane by lane.
    fn moves_whole(&mut self, ty: ValueType, memory: Memory) -> Result<bool> {
        let is_whole = self.is_tuple(ty) && memory.access.ordering != Ordering::NotAtomic;
        if is_whole && ty.bits() > 64 {
            if ty.bits() != 128 {
                return Err(Error::unsupported(format!(
                    "an atomic access of {} bits",
                    ty.bits()
                )));
            }
            self.require(Since::WIDE_ATOMICS, "an atomic access of 128 bits")?;
        }
        Ok(is_whole)
    }

    pub(super) fn load(&mut self, id: NodeId, memory: Memory) -> Result<()> {
        let ty = self.dag[id].ty;
        let address = self.address(self.dag.operand(id, 0), memory);
        let space = state_space(memory.address_space.into())?;
        let [semantics, scope] = self.start_ordered(memory, true, false);
        if self.moves_whole(ty, memory)? {
            let whole = self.allocate(Class::of(ty), 1);
            self.mnemonic(&["ld", semantics, scope, space, whole.class.suffix()]);
            put!(self.out, whole, ", ", address, ";\n");
            self.define_from(id, whole);
        } else {
            let is_invariant =
                memory.access.flags.contains(AccessFlags::INVARIANT) && memory.access.is_simple();
            let cache = if is_invariant && u32::from(memory.address_space) == address_space::GLOBAL
            {
                ".nc"
            } else {
                ""
            };
            let first = self.define(id);
            let count = if self.is_tuple(ty) { ty.lanes() } else { 1 };
            let lanes: SmallVec<[Reg; 8]> = (0..count).map(|lane| first.lane(lane)).collect();
            let bits = memory.ty.bits() / count;
            let element = if memory.extension == Extension::Sign {
                signed(bits)
            } else {
                untyped(bits)
            };
            self.mnemonic(&[
                "ld",
                semantics,
                scope,
                space,
                cache,
                vector_suffix(lanes.len())?,
                element,
            ]);
            put!(self.out, Lanes(&lanes), ", ", address, ";\n");
        }
        self.finish_ordered(memory);
        self.unpack_after(id);
        Ok(())
    }

    fn writable_space(memory: Memory) -> Result<&'static str> {
        match memory.address_space.into() {
            address_space::CONSTANT | PARAM_SPACE => Err(Error::unsupported(
                "a write to constant or parameter memory",
            )),
            space => state_space(space),
        }
    }

    pub(super) fn store(&mut self, id: NodeId, memory: Memory) -> Result<()> {
        let (value, space) = (self.dag.operand(id, 0), Self::writable_space(memory)?);
        let address = self.address(self.dag.operand(id, 1), memory);
        let (lanes, element) = if self.moves_whole(self.dag[value].ty, memory)? {
            let whole = self.whole(value);
            (smallvec::smallvec![whole.into()], whole.class.suffix())
        } else {
            let mut lanes = self.lanes(value);
            let bits = memory.ty.bits() / lanes.len() as u32;
            for lane in &mut lanes {
                *lane = self.for_store(*lane, bits);
            }
            (lanes, untyped(bits))
        };
        let [semantics, scope] = self.start_ordered(memory, false, true);
        self.mnemonic(&[
            "st",
            semantics,
            scope,
            space,
            vector_suffix(lanes.len())?,
            element,
        ]);
        put!(self.out, address, ", ", Lanes(&lanes), ";\n");
        Ok(())
    }

    /// Whether an atomic addition of `f32` needs `.noftz`. Where that does not exist, preparation has guarded it.
    fn keeps_subnormals(&self, memory: Memory) -> bool {
        self.features.has(Since::UNFLUSHED_ATOMICS)
            && !self.context.denormals.flush_f32
            && !memory
                .access
                .flags
                .contains(AccessFlags::IGNORE_DENORMAL_MODE)
    }

    /// A read-modify-write, or with `None` a compare-and-swap.
    pub(super) fn atomic(
        &mut self,
        id: NodeId,
        operation: Option<RmwOp>,
        memory: Memory,
    ) -> Result<()> {
        let (dag, ty, space) = (self.dag, self.dag[id].ty, Self::writable_space(memory)?);
        if !is_visible_to_others(memory) {
            return Err(Error::unsupported(
                "an atomic operation on thread-private memory",
            ));
        }
        let (class, bits) = (Class::of(ty), ty.bits());
        if bits == 128 {
            self.require(Since::WIDE_ATOMICS, "an atomic operation on 128 bits")?;
        }
        let (name, suffix) = match operation {
            None => (".cas", class.suffix()),
            Some(RmwOp::Xchg) => (".exch", class.suffix()),
            Some(RmwOp::Add | RmwOp::Sub) => (".add", unsigned(bits)),
            Some(RmwOp::And) => (".and", class.suffix()),
            Some(RmwOp::Or) => (".or", class.suffix()),
            Some(RmwOp::Xor) => (".xor", class.suffix()),
            Some(RmwOp::Max) => (".max", signed(bits)),
            Some(RmwOp::Min) => (".min", signed(bits)),
            Some(RmwOp::UMax) => (".max", unsigned(bits)),
            Some(RmwOp::UMin) => (".min", unsigned(bits)),
            Some(RmwOp::UIncWrap) => (".inc", unsigned(bits)),
            Some(RmwOp::UDecWrap) => (".dec", unsigned(bits)),
            Some(RmwOp::FAdd) => (
                if ty.element_bits() == 16 || ty == ValueType::F32 && self.keeps_subnormals(memory)
                {
                    ".add.noftz"
                } else {
                    ".add"
                },
                typed(ty, false),
            ),
            Some(other) => {
                return Err(Error::internal(format!(
                    "atomicrmw {other} was not expanded"
                )));
            }
        };
        let address = self.address(dag.operand(id, 0), memory);
        let mut sources: SmallVec<[Operand; 2]> = SmallVec::new();
        for value in dag.operands(id).skip(1) {
            let source = match operation {
                _ if self.is_tuple(ty) => self.whole(value).into(),
                Some(RmwOp::FAdd) => self.source(value),
                _ => self.bits(value),
            };
            sources.push(match (operation, source) {
                (Some(RmwOp::Sub), Operand::Int(value)) => Operand::Int(value.wrapping_neg()),
                (Some(RmwOp::Sub), _) => self
                    .temporary(class, &["neg", signed(bits)], &[source])
                    .into(),
                _ => source,
            });
        }
        let [semantics, scope] = self.start_ordered(memory, true, true);
        let old = self.allocate(class, 1);
        self.mnemonic(&["atom", semantics, scope, space, name, suffix]);
        put!(self.out, old, ", ", address, ", ", sources[..], ";\n");
        self.define_from(id, old);
        self.finish_ordered(memory);
        Ok(())
    }

    /// A cast between two named spaces goes through the generic one.
    pub(super) fn address_space_cast(&mut self, id: NodeId, from: u32, to: u32) -> Result<()> {
        let class = Class::of(ValueType::int(self.features.pointer_bits));
        let source = self.register(self.dag.operand(id, 0));
        let mut pointer = self.resized(source, class);
        for (mnemonic, space) in [("cvta", from), ("cvta.to", to)] {
            match space {
                address_space::GENERIC => continue,
                PARAM_SPACE => self.require(
                    Since::PARAM_ADDRESSES,
                    "the address of a kernel's parameter",
                )?,
                CLUSTER_SPACE => self.require(Since::CLUSTERS, "the shared memory of a cluster")?,
                _ => {}
            }
            pointer = self.temporary(
                class,
                &[mnemonic, state_space(space)?, self.pointer_suffix()],
                &[pointer.into()],
            );
        }
        self.define_from(id, pointer);
        Ok(())
    }

    pub(super) fn stack_operation(&mut self, id: NodeId) -> Result<()> {
        self.require(Since::DYNAMIC_STACK, "a dynamic stack allocation")?;
        let (dag, suffix) = (self.dag, self.pointer_suffix());
        let class = Class::of(ValueType::int(self.features.pointer_bits));
        let operand = dag.operands(id).next().map(|operand| {
            let register = self.register(operand);
            Operand::Reg(self.resized(register, class))
        });
        let pointer = match (dag[id].op, operand) {
            (Op::DynamicAlloca(align), Some(size)) => self.temporary(
                class,
                &["alloca", suffix],
                &[size, Operand::Int(align.bytes().max(8) as i64)],
            ),
            (_, Some(saved)) => {
                put!(self.out, "\tstackrestore", suffix, " \t", saved, ";\n");
                return Ok(());
            }
            _ => self.temporary(class, &["stacksave", suffix], &[]),
        };
        self.define_from(id, pointer);
        Ok(())
    }
}
