//! The instruction set. A decoding function takes an instruction's modifiers and operands, and returns what it does.

mod bulk;
mod cluster;
mod compare;
mod control;
mod convert;
mod copies;
mod decoder;
mod float;
mod integer;
mod mbarrier;
mod memory;
mod moves;
mod video;
mod warp;
mod wgmma;
mod wmma;

pub(super) use cluster::ClusterBarrier;
pub(super) use copies::Copies;
pub(super) use decoder::{Decoder, Operand, Value, ValueKind};
pub(super) use mbarrier::Transfer;
pub(super) use wgmma::Products;

use super::program::Operation;
use crate::Fault;

type Decoded = Result<Operation, Fault>;

pub(super) fn find(opcode: &str) -> Option<fn(&mut Decoder) -> Decoded> {
    Some(match opcode {
        "add" | "sub" | "mul" | "mad" | "div" | "min" | "max" | "abs" | "neg" => arithmetic,
        "addc" | "subc" | "madc" | "mul24" | "mad24" | "rem" | "sad" => integer::arithmetic,
        "dp2a" | "dp4a" => integer::dot_product,
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" => integer::logic,
        "popc" | "clz" | "brev" | "bfind" | "bfe" | "bfi" | "bmsk" | "szext" | "fns" => {
            integer::bit_field
        }
        "fma" | "rcp" | "sqrt" | "copysign" => float::arithmetic,
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => float::approximation,
        "testp" => float::test,
        "setp" | "set" => compare::set,
        "selp" | "slct" => compare::select,
        "cvt" => convert::convert,
        "mov" => moves::mov,
        "prmt" => moves::permute,
        "cvta" | "isspacep" => moves::address_space,
        "mapa" | "getctarank" => cluster::address,
        "alloca" | "stacksave" | "stackrestore" => moves::stack,
        "ld" | "ldu" => memory::load,
        "st" => memory::store,
        "atom" | "red" => memory::atomic,
        "cp" => copies::copy,
        "tensormap" => bulk::tensor_map,
        "wgmma" => wgmma::wgmma,
        "setmaxnreg" => wgmma::set_register_count,
        "membar" | "fence" => memory::fence,
        "mbarrier" => mbarrier::mbarrier,
        "bra" | "brx" => control::branch,
        "call" => control::call,
        "ret" | "exit" | "trap" | "brkpt" => control::stop,
        "bar" | "barrier" => control::barrier,
        "prefetch" | "prefetchu" | "applypriority" | "discard" | "createpolicy" | "nanosleep"
        | "pmevent" | "griddepcontrol" => control::hint,
        "shfl" => warp::shuffle,
        "vote" | "activemask" | "elect" => warp::vote,
        "match" => warp::matching,
        "redux" => warp::reduce,
        "ldmatrix" | "stmatrix" | "movmatrix" => warp::move_matrix,
        "wmma" => wmma::wmma,
        "mma" => warp::multiply_matrices,
        _ if video::split(opcode).is_some() => video::video,
        _ => return None,
    })
}

fn arithmetic(decoder: &mut Decoder) -> Decoded {
    if decoder.peek_type()?.is_integer() {
        integer::arithmetic(decoder)
    } else {
        float::arithmetic(decoder)
    }
}
