//! What the sanitizer and the profile are told.
//!
//! Machine code has no fences and no atomic loads or stores, only the waits and cache bits that compilers make of them.
//! This reads them back. A store that is no different from a plain one, as in LDS, counts as plain.

use warpwave_amdgpu_isa::{AtomicOp, Caches, Kind, Opcode, Switches, Unit, Wait};

use crate::Monitor;
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::{Stores, Wave};
use crate::memory::{Region, SHARED_WINDOW};
use crate::sanitizer::{Access, Scope, Touch};

/// Whether other blocks see a store only after an explicit write-back, and not as soon as it is complete.
fn needs_write_back(wave: &Wave) -> bool {
    matches!(wave.subtarget.caches, Caches::Scoped)
}

fn awaits_stores(operation: &Operation, wave: &Wave) -> bool {
    let wait = Wait::of(&operation.inst, wave.subtarget);
    // CDNA2 waits for its stores as for its loads.
    wait.drains_stores
        || matches!(wave.subtarget.caches, Caches::Cdna2)
            && wait.vm == 0
            && wave.stores == Stores::InFlight
}

pub(super) fn issue(operation: &Operation, wave: &mut Wave, monitor: &mut Monitor) {
    // A scalar instruction has no lanes to leave idle.
    let (active, lanes) = if operation.row.unit.is_vector() {
        (wave.exec().count_ones(), wave.size as u32)
    } else {
        (0, 0)
    };
    monitor.issue(wave.place, active, lanes);
    let mut fence = |scope| monitor.sanitize(|sanitizer| sanitizer.fence(wave.first_thread, scope));
    match operation.inst.opcode {
        Opcode::BufferWbl2 => fence(Scope::Device),
        _ if awaits_stores(operation, wave) => {
            fence(Scope::Device);
            wave.stores = Stores::JustAwaited;
        }
        Opcode::SBarrier | Opcode::SBarrierWait if wave.stores == Stores::JustAwaited => {
            wave.stores = Stores::None
        }
        _ if matches!(operation.row.kind, Kind::Atomic(..) | Kind::Store(_))
            && scope(operation, wave).is_some() =>
        {
            // A wave's accesses reach its own compute unit in order.
            let has_nothing_to_await = !needs_write_back(wave) && wave.stores != Stores::InFlight;
            fence(if has_nothing_to_await {
                Scope::Device
            } else {
                Scope::Group
            });
        }
        _ => {}
    }
}

/// The scope of an access that is atomic or volatile.
fn scope(operation: &Operation, wave: &Wave) -> Option<Scope> {
    let has = |switch| operation.inst.has_switch(switch);
    let is_global = operation.row.unit == Unit::VectorMemory;
    match operation.row.kind {
        Kind::Atomic(..) => Some(Scope::Device),
        _ if matches!(wave.subtarget.caches, Caches::Hinted) => {
            let narrow = has(Switches::ENGINE_SCOPE).then_some(Scope::Group);
            has(Switches::DEVICE_SCOPE)
                .then_some(Scope::Device)
                .or(narrow)
        }
        _ if !is_global || has(Switches::SLC) => None,
        _ if has(Switches::SC1) => Some(Scope::Device),
        _ if needs_write_back(wave) => has(Switches::GLC).then_some(Scope::Group),
        Kind::Store(_) => {
            (has(Switches::DLC) || wave.stores == Stores::JustAwaited).then_some(Scope::Device)
        }
        _ => has(Switches::GLC).then_some(Scope::Device),
    }
}

/// One lane's access to LDS or global memory. `stored` is what it is about to write.
pub(super) struct Reach<'a> {
    pub region: &'a Region,
    pub is_lds: bool,
    pub address: u64,
    pub size: usize,
    pub stored: Option<&'a [u8]>,
}

pub(super) fn access(
    reach: Reach,
    operation: &Operation,
    lane: usize,
    wave: &Wave,
    monitor: &mut Monitor,
) {
    let Reach {
        region,
        is_lds,
        address,
        size,
        stored,
    } = reach;
    let touch = match (operation.row.kind, stored) {
        (Kind::Atomic(..), None) => return,
        (Kind::Atomic(AtomicOp::CompareSwap, _), Some(_)) => Touch::CompareExchange,
        (Kind::Atomic(..), Some(_)) => Touch::Update,
        (_, None) => Touch::Read,
        (_, Some(bytes)) => Touch::store(region.get(address, size), bytes),
    };
    let access = Access {
        thread: wave.first_thread + lane as u32,
        place: wave.place,
        address: if is_lds {
            SHARED_WINDOW + address
        } else {
            address
        },
        size: size as u64,
        touch,
        scope: scope(operation, wave),
    };
    match operation.row.unit {
        // The scalar cache has a path of its own, which the profile does not count.
        Unit::ScalarMemory => monitor.sanitize_access(access, region, address),
        _ => monitor.access(access, lane, region, address),
    }
}
