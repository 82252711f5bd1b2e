//! What divergence analysis needs to know of each node.

use warpwave_amdgpu_isa::{Feature, Subtarget};
use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, Dag, FunctionContext, Geometry, NodeId, Op};
use warpwave_lowering::divergence::Rule;
use warpwave_lowering::divergence::Uniformity::{Divergent, Replicated, Shared};

use super::calls::Locations;
use super::{assembly, floats, memory};
use crate::intrinsics::{self, Form};
use crate::memory_rules::Segment;

const INHERITS: Rule = Rule::AtBest(Shared);
const VECTOR_ONLY: Rule = Rule::AtBest(Replicated);

#[inline]
pub(super) fn rule(
    subtarget: Subtarget,
    context: &FunctionContext<'_>,
    dag: &Dag,
    arguments: &Locations,
    id: NodeId,
) -> Rule {
    use Op::*;
    let ty = dag[id].ty;
    match dag[id].op {
        Argument(slot) if !context.function.is_kernel() && !arguments.is_scalar(slot) => {
            Rule::Always(Divergent)
        }
        Geometry(
            self::Geometry::ThreadIdX | self::Geometry::ThreadIdY | self::Geometry::ThreadIdZ,
        ) => Rule::Always(Divergent),
        Load(access) => match Segment::of(access.address_space.into()) {
            // One private address names a different place in each thread.
            Some(Segment::Flat | Segment::Scratch) => Rule::Always(Divergent),
            _ if memory::scalar_position(subtarget, context, arguments, dag, id, &access)
                .is_some() =>
            {
                INHERITS
            }
            _ => VECTOR_ONLY,
        },
        AtomicRmw(..) | CmpXchg(_) | Call => Rule::Always(Divergent),
        DynamicAlloca(_) => Rule::Always(Shared),
        Result(index) if dag[dag.operand(id, 0)].op == InlineAsm => {
            Rule::Always(if assembly::is_scalar_output(context, dag, id, index) {
                Shared
            } else {
                Divergent
            })
        }
        Target(op) => intrinsic_rule(intrinsics::row(op.code).form),
        _ if subtarget.has(Feature::SCALAR_FLOATS) && floats::has_scalar_form(dag, id) => INHERITS,
        // The reciprocal that starts an integer division returns to the scalar unit.
        FpToUiSat => Rule::SharedIfUniform,
        Argument(_) | Result(_) | Bitcast | Freeze | Select | BuildVector | ExtractLane(_) => {
            INHERITS
        }
        And | Or | Xor | FNeg | FAbs | FCopySign | ExtractDynamic | InsertDynamic => INHERITS,
        SetCc(Condition::Float(_)) | IsFpClass(_) | FpToSi | FpToUi | FpToSiSat | FrexpExponent => {
            VECTOR_ONLY
        }
        Sra | Srl | SMin | SMax | UMin | UMax if ty == ValueType::I16 => VECTOR_ONLY,
        _ if ty.is_float() || ty.is_vector() => VECTOR_ONLY,
        _ => INHERITS,
    }
}

fn intrinsic_rule(form: Form) -> Rule {
    use Form::*;
    match form {
        ReadFirstLane | ReadLane | Ballot | CompareIntegers | CompareFloats | Reduce(_)
        | Scalar(_) | ReadState(_) => Rule::Always(Shared),
        Input(_) | IsShared | IsPrivate | CastNonNull | WaveNumber | LdsSize | MakeResource
        | ScalarBufferLoad => INHERITS,
        Vector(_)
        | BySize(_)
        | Clamped(_)
        | MixedSignDot(_)
        | FromFloat8(_)
        | ToFloat8(_)
        | Scaled(_)
        | TruthTable
        | DivideScale
        | DivideFma
        | FastDivide
        | ClampedRsq
        | WideMultiply24 { .. } => VECTOR_ONLY,
        // A buffer may add the thread's id to each address, so even a load from one place diverges.
        _ => Rule::Always(Divergent),
    }
}
