//! Prints instructions.

use std::fmt::{self, Display, Formatter, from_fn};

use super::value::separated;
use super::{function_attributes, in_address_space};
use crate::ir::*;

const FLAGS: [(Flags, &str); 12] = [
    (Flags::NO_UNSIGNED_WRAP, "nuw"),
    (Flags::NO_SIGNED_WRAP, "nsw"),
    (Flags::EXACT, "exact"),
    (Flags::DISJOINT, "disjoint"),
    (Flags::NON_NEGATIVE, "nneg"),
    (Flags::NO_NANS, "nnan"),
    (Flags::NO_INFINITIES, "ninf"),
    (Flags::NO_SIGNED_ZEROS, "nsz"),
    (Flags::ALLOW_RECIPROCAL, "arcp"),
    (Flags::ALLOW_CONTRACT, "contract"),
    (Flags::APPROXIMATE, "afn"),
    (Flags::REASSOCIATE, "reassoc"),
];

#[rustfmt::skip]
const ATTACHMENTS: [(AccessFlags, &str); 7] = [
    (AccessFlags::INVARIANT, "!invariant.load !{}"),
    (AccessFlags::NON_TEMPORAL, "!nontemporal !{i32 1}"),
    (AccessFlags::NO_CLOBBER, "!amdgpu.noclobber !{}"),
    (AccessFlags::NO_FINE_GRAINED_MEMORY, "!amdgpu.no.fine.grained.memory !{}"),
    (AccessFlags::NO_REMOTE_MEMORY, "!amdgpu.no.remote.memory !{}"),
    (AccessFlags::IGNORE_DENORMAL_MODE, "!amdgpu.ignore.denormal.mode !{}"),
    (AccessFlags::NOT_PRIVATE, "!noalias.addrspace !{i32 5, i32 6}"),
];

impl Op {
    /// LLVM's opcode, or the name of an intrinsic without `llvm.`.
    pub fn name(self) -> &'static str {
        match self {
            Op::Argument => "argument",
            Op::Binary(op) => op.into(),
            Op::Cast(op) => op.into(),
            Op::Intrinsic(intrinsic) => intrinsic.into(),
            Op::FNeg => "fneg",
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Freeze => "freeze",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::CmpXchg(_) => "cmpxchg",
            Op::Fence(..) => "fence",
            Op::GetElementPtr(_) => "getelementptr",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector => "shufflevector",
            Op::ExtractValue => "extractvalue",
            Op::InsertValue => "insertvalue",
            Op::Phi => "phi",
            Op::Call { .. } => "call",
            Op::VaArg => "va_arg",
            Op::Jump | Op::Branch => "br",
            Op::Switch => "switch",
            Op::Return => "ret",
            Op::Unreachable => "unreachable",
        }
    }
}

impl Module {
    pub fn display_inst(&self, body: &Body, inst: InstId) -> impl Display {
        from_fn(move |f| {
            Printer {
                module: self,
                body,
                id: inst,
                inst: body[inst],
            }
            .print(f)
        })
    }
}

struct Printer<'a> {
    module: &'a Module,
    body: &'a Body,
    id: InstId,
    inst: Inst,
}

impl Printer<'_> {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Inst { op, ty, flags, .. } = self.inst;
        if ty != TypeId::VOID {
            write!(f, "{} = ", self.module.display_value(self.id.into()))?;
        }
        f.write_str(if let Op::Intrinsic(_) = op {
            "call"
        } else {
            op.name()
        })?;
        for &(_, name) in FLAGS.iter().filter(|(flag, _)| flags.contains(*flag)) {
            let name = match (op, name) {
                (Op::GetElementPtr(_), "nsw") if flags.contains(Flags::IN_BOUNDS) => "inbounds",
                (Op::GetElementPtr(_), "nsw") => "nusw",
                (Op::ICmp(_), "nneg") => "samesign",
                _ => name,
            };
            write!(f, " {name}")?;
        }
        self.print_operands(f)?;
        f.write_str(if flags.contains(Flags::LOW_PRECISION) {
            ", !fpmath !{float 2.5}"
        } else {
            ""
        })?;
        let hint = self
            .body
            .loop_hints
            .iter()
            .find(|&&(branch, _)| branch == self.id);
        match hint.map_or(Unroll::Unspecified, |&(_, hint)| hint) {
            Unroll::Unspecified => Ok(()),
            Unroll::Never => f.write_str(", !llvm.loop !0"),
            Unroll::Wanted => f.write_str(r#", !llvm.loop !{!{!"llvm.loop.unroll.enable"}}"#),
            Unroll::Count(count) => write!(
                f,
                r#", !llvm.loop !{{!{{!"llvm.loop.unroll.count", i32 {count}}}}}"#
            ),
        }
    }

    fn ty(&self, ty: TypeId) -> impl Display {
        self.module.types.display(ty)
    }

    fn typed(&self, value: Value, attributes: ParamAttributes) -> impl Display {
        let (module, ty) = (self.module, self.module.type_of(self.body, value));
        from_fn(move |f| {
            write!(
                f,
                "{}{} {}",
                self.ty(ty),
                module.param_attributes(attributes),
                module.display_value(value)
            )
        })
    }

    fn list(&self, values: &[Value]) -> impl Display {
        separated(
            values
                .iter()
                .map(|&value| self.typed(value, ParamAttributes::default())),
        )
    }

    fn print_operands(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (module, operands) = (self.module, self.body.operands(self.id));
        let (all, result) = (self.list(operands), self.ty(self.inst.ty));
        let pair = |left, right| format!("{}, {}", self.list(&[left]), module.display_value(right));
        let targets = || self.body.targets(self.id).iter();
        match (self.inst.op, operands) {
            (Op::Binary(_), &[left, right]) => write!(f, " {}", pair(left, right)),
            (Op::ICmp(predicate), &[left, right]) => {
                write!(f, " {predicate} {}", pair(left, right))
            }
            (Op::FCmp(predicate), &[left, right]) => {
                write!(f, " {predicate} {}", pair(left, right))
            }
            (Op::Cast(_), _) => write!(f, " {all} to {result}"),
            (Op::Alloca { element, align }, _) => {
                let space = module.types.address_space(self.inst.ty).unwrap_or(0);
                write!(f, " {}, {all}, align {}", self.ty(element), align.bytes())?;
                if space == 0 {
                    Ok(())
                } else {
                    write!(f, ",{}", in_address_space(space))
                }
            }
            (Op::Load(access), _) => self.print_access(f, access, format_args!("{result}, {all}")),
            (Op::Store(access) | Op::CmpXchg(access), _) => self.print_access(f, access, all),
            (Op::AtomicRmw(op, access), _) => {
                self.print_access(f, access, format_args!("{op} {all}"))
            }
            (Op::Fence(ordering, scope), _) => {
                self.print_ordering(f, ordering, scope)?;
                if self.body[self.id].flags.contains(Flags::SHARED_ONLY) {
                    f.write_str(r#", !mmra !{!"amdgpu-synchronize-as", !"local"}"#)?;
                }
                Ok(())
            }
            (Op::GetElementPtr(stepped), _) => write!(f, " {}, {all}", self.ty(stepped)),
            (Op::ShuffleVector, _) => {
                let mask = self.body.indices(self.id);
                let lane = |&lane: &u32| {
                    if lane == POISON_LANE {
                        "i32 poison".to_owned()
                    } else {
                        format!("i32 {lane}")
                    }
                };
                write!(
                    f,
                    " {all}, <{} x i32> <{}>",
                    mask.len(),
                    separated(mask.iter().map(lane))
                )
            }
            (Op::ExtractValue | Op::InsertValue, _) => {
                write!(
                    f,
                    " {all}, {}",
                    separated(self.body.indices(self.id).iter())
                )
            }
            (Op::Phi, _) => {
                let entry =
                    |(&value, block)| format!("[{}, %{block}]", module.display_value(value));
                write!(
                    f,
                    " {result} {}",
                    separated(operands.iter().zip(targets()).map(entry))
                )
            }
            (
                Op::Call {
                    signature,
                    attributes,
                },
                &[ref arguments @ .., callee],
            ) => {
                let attributes = self
                    .body
                    .call_attributes
                    .get(attributes)
                    .cloned()
                    .unwrap_or_default();
                self.print_call(f, signature, &attributes, arguments, callee)
            }
            (Op::Intrinsic(intrinsic), _) => self.print_intrinsic(f, intrinsic, operands),
            (Op::VaArg, _) => write!(f, " {all}, {result}"),
            (Op::Jump, _) => targets().try_for_each(|block| write!(f, " label %{block}")),
            (Op::Branch, _) => write!(
                f,
                " {all}, {}",
                separated(targets().map(|block| format!("label %{block}")))
            ),
            (Op::Switch, _) => {
                for (index, (&value, block)) in operands.iter().zip(targets()).enumerate() {
                    write!(
                        f,
                        " {}, label %{block}{}",
                        self.list(&[value]),
                        if index == 0 { " [" } else { "" }
                    )?;
                }
                f.write_str(" ]")
            }
            (Op::Return, []) => f.write_str(" void"),
            (_, []) => Ok(()),
            _ => write!(f, " {all}"),
        }
    }

    fn print_access(
        &self,
        f: &mut Formatter<'_>,
        access: Access,
        operands: impl Display,
    ) -> fmt::Result {
        let is_atomic = access.ordering != Ordering::NotAtomic;
        f.write_str(
            if is_atomic && matches!(self.inst.op, Op::Load(_) | Op::Store(_)) {
                " atomic"
            } else {
                ""
            },
        )?;
        write!(
            f,
            "{} {operands}",
            if access.flags.contains(AccessFlags::VOLATILE) {
                " volatile"
            } else {
                ""
            }
        )?;
        if is_atomic {
            self.print_ordering(f, access.ordering, access.scope)?;
        }
        if let Op::CmpXchg(_) = self.inst.op {
            f.write_str(if access.ordering.acquires() {
                " acquire"
            } else {
                " monotonic"
            })?;
        }
        write!(f, ", align {}", access.align.bytes())?;
        ATTACHMENTS
            .iter()
            .filter(|(flag, _)| access.flags.contains(*flag))
            .try_for_each(|(_, text)| write!(f, ", {text}"))
    }

    fn print_ordering(
        &self,
        f: &mut Formatter<'_>,
        ordering: Ordering,
        scope: Scope,
    ) -> fmt::Result {
        let scope = match scope {
            Scope::System => return write!(f, " {ordering}"),
            Scope::Workgroup if !self.module.is_for_amd() => "block",
            Scope::Agent if !self.module.is_for_amd() => "device",
            _ => scope.into(),
        };
        write!(f, " syncscope(\"{scope}\") {ordering}")
    }

    fn print_call(
        &self,
        f: &mut Formatter<'_>,
        signature: TypeId,
        attributes: &Attributes,
        arguments: &[Value],
        callee: Value,
    ) -> fmt::Result {
        let module = self.module;
        let convention = module
            .function_of(callee)
            .map(|function| module.functions[function].convention);
        let space = module
            .types
            .address_space(module.type_of(self.body, callee))
            .unwrap_or(0);
        let ty = if module.signature(signature).variadic {
            signature
        } else {
            self.inst.ty
        };
        write!(
            f,
            "{}{}",
            module.convention(convention.unwrap_or_default()),
            module.param_attributes(attributes.result)
        )?;
        write!(
            f,
            "{} {} {}",
            in_address_space(space),
            self.ty(ty),
            module.display_value(callee)
        )?;
        let arguments = arguments
            .iter()
            .enumerate()
            .map(|(index, &value)| self.typed(value, attributes.param(index)));
        write!(
            f,
            "({}){}",
            separated(arguments),
            function_attributes(attributes)
        )
    }

    /// LLVM works out the declaration and the suffixes of an intrinsic from its call.
    fn print_intrinsic(
        &self,
        f: &mut Formatter<'_>,
        intrinsic: Intrinsic,
        operands: &[Value],
    ) -> fmt::Result {
        let name: &str = intrinsic.into();
        write!(f, " {} @llvm.", self.ty(self.inst.ty))?;
        if let Some((geometry, axis)) = name
            .strip_prefix("warpwave.")
            .and_then(|name| name.rsplit_once('.'))
        {
            let register = match (geometry, self.module.is_for_amd()) {
                ("thread.id", true) => "amdgcn.workitem.id",
                ("block.id", true) => "amdgcn.workgroup.id",
                ("thread.id", _) => "nvvm.read.ptx.sreg.tid",
                ("block.id", _) => "nvvm.read.ptx.sreg.ctaid",
                ("block.dim", _) => "nvvm.read.ptx.sreg.ntid",
                _ => "nvvm.read.ptx.sreg.nctaid",
            };
            return write!(f, "{register}.{axis}()");
        }
        match (intrinsic, operands) {
            (Intrinsic::Barrier, _) => f.write_str("nvvm.barrier.cta.sync.aligned.all(i32 0)"),
            (
                Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet,
                &[ref arguments @ .., alignments],
            ) => {
                let alignments = self.module.bits_of(alignments).unwrap_or(0);
                let arguments = arguments.iter().enumerate().map(|(index, &value)| {
                    let log2 = alignments >> (8 * index) & 63;
                    let align = (log2 != 0).then(|| Align::of(1 << log2));
                    self.typed(
                        value,
                        ParamAttributes {
                            align,
                            ..ParamAttributes::default()
                        },
                    )
                });
                write!(f, "{name}({})", separated(arguments))
            }
            _ => write!(f, "{name}({})", self.list(operands)),
        }
    }
}
