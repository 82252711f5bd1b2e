//! Loads, stores, atomics and cache control.

macro_rules! memory_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [sgprs(1)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadB32 "s_load_b32" (Gfx11 Smem 0, Gfx942 Smem 0 "s_load_dword") Load(Access::B32);
    }
    [sgprs(2)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadB64 "s_load_b64" (Gfx11 Smem 1, Gfx942 Smem 1 "s_load_dwordx2") Load(Access::B64);
    }
    [sgprs(4)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadB128 "s_load_b128" (Gfx11 Smem 2, Gfx942 Smem 2 "s_load_dwordx4") Load(Access::B128);
    }
    [sgprs(8)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadB256 "s_load_b256" (Gfx11 Smem 3, Gfx942 Smem 3 "s_load_dwordx8") Load(Access::B256);
    }
    [sgprs(16)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadB512 "s_load_b512" (Gfx11 Smem 4, Gfx942 Smem 4 "s_load_dwordx16") Load(Access::B512);
    }
    [sgprs(1)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadB32 "s_buffer_load_b32"
            (Gfx11 Smem 8, Gfx942 Smem 8 "s_buffer_load_dword", Gfx12 Smem 16) Load(Access::B32);
    }
    [sgprs(2)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadB64 "s_buffer_load_b64"
            (Gfx11 Smem 9, Gfx942 Smem 9 "s_buffer_load_dwordx2", Gfx12 Smem 17) Load(Access::B64);
    }
    [sgprs(4)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadB128 "s_buffer_load_b128"
            (Gfx11 Smem 10, Gfx942 Smem 10 "s_buffer_load_dwordx4", Gfx12 Smem 18) Load(Access::B128);
    }
    [sgprs(8)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadB256 "s_buffer_load_b256"
            (Gfx11 Smem 11, Gfx942 Smem 11 "s_buffer_load_dwordx8", Gfx12 Smem 19) Load(Access::B256);
    }
    [sgprs(16)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadB512 "s_buffer_load_b512"
            (Gfx11 Smem 12, Gfx942 Smem 12 "s_buffer_load_dwordx16", Gfx12 Smem 20) Load(Access::B512);
    }
    [] = [], SIDE_EFFECTS => {
        SGl1Inv "s_gl1_inv" (Gfx11 Smem 32, Gfx10 Smem 31; not Gfx12);
        SDcacheInv "s_dcache_inv" (Gfx11 Smem 33, Gfx942 Smem 32, Gfx10 Smem 32);
        BufferGl0Inv "buffer_gl0_inv" (Gfx11 Mubuf 43, Gfx10 Mubuf 113; not Gfx12);
        BufferGl1Inv "buffer_gl1_inv" (Gfx11 Mubuf 44, Gfx10 Mubuf 114; not Gfx12);
        SDcacheWb "s_dcache_wb" (Gfx942 Smem 33);
        SDcacheInvVol "s_dcache_inv_vol" (Gfx942 Smem 34);
        SDcacheWbVol "s_dcache_wb_vol" (Gfx942 Smem 35);
        BufferWbl2 "buffer_wbl2" (Gfx942 Mubuf 40);
        BufferInv "buffer_inv" (Gfx942 Mubuf 41; not Gfx90a);
    }
    [] = [vgpr(B32), data(1)], PLAIN => {
        DsAddU32 "ds_add_u32" (Gfx11 Ds 0, Gfx942 Ds 0) Atomic(Add, B32);
        DsSubU32 "ds_sub_u32" (Gfx11 Ds 1, Gfx942 Ds 1) Atomic(Sub, B32);
        DsRsubU32 "ds_rsub_u32" (Gfx11 Ds 2, Gfx942 Ds 2) Atomic(ReverseSub, B32);
        DsIncU32 "ds_inc_u32" (Gfx11 Ds 3, Gfx942 Ds 3) Atomic(Increment, B32);
        DsDecU32 "ds_dec_u32" (Gfx11 Ds 4, Gfx942 Ds 4) Atomic(Decrement, B32);
        DsMinI32 "ds_min_i32" (Gfx11 Ds 5, Gfx942 Ds 5) Atomic(Min, I32);
        DsMaxI32 "ds_max_i32" (Gfx11 Ds 6, Gfx942 Ds 6) Atomic(Max, I32);
        DsMinU32 "ds_min_u32" (Gfx11 Ds 7, Gfx942 Ds 7) Atomic(Min, B32);
        DsMaxU32 "ds_max_u32" (Gfx11 Ds 8, Gfx942 Ds 8) Atomic(Max, B32);
        DsAndB32 "ds_and_b32" (Gfx11 Ds 9, Gfx942 Ds 9) Atomic(And, B32);
        DsOrB32 "ds_or_b32" (Gfx11 Ds 10, Gfx942 Ds 10) Atomic(Or, B32);
        DsXorB32 "ds_xor_b32" (Gfx11 Ds 11, Gfx942 Ds 11) Atomic(Xor, B32);
        DsStoreB32 "ds_store_b32" (Gfx11 Ds 13, Gfx942 Ds 13 "ds_write_b32") Store(Access::B32);
        DsMinF32 "ds_min_f32" (Gfx11 Ds 18, Gfx942 Ds 18, Gfx12 Ds 18 "ds_min_num_f32") Atomic(Min, F32);
        DsMaxF32 "ds_max_f32" (Gfx11 Ds 19, Gfx942 Ds 19, Gfx12 Ds 19 "ds_max_num_f32") Atomic(Max, F32);
        DsAddF32 "ds_add_f32" (Gfx11 Ds 21, Gfx942 Ds 21) Atomic(Add, F32);
        DsStoreB8 "ds_store_b8" (Gfx11 Ds 30, Gfx942 Ds 30 "ds_write_b8") Store(Access::U8);
        DsStoreB16 "ds_store_b16" (Gfx11 Ds 31, Gfx942 Ds 31 "ds_write_b16") Store(Access::U16);
        DsStoreB8D16Hi "ds_store_b8_d16_hi" (Gfx11 Ds 160, Gfx942 Ds 84 "ds_write_b8_d16_hi") Store(Access::D16HiU8);
        DsStoreB16D16Hi "ds_store_b16_d16_hi" (Gfx11 Ds 161, Gfx942 Ds 85 "ds_write_b16_d16_hi")
            Store(Access::D16HiB16);
        DsPkAddF16 "ds_pk_add_f16" (Gfx942 Ds 23, Gfx12 Ds 154; not Gfx90a) Atomic(Add, V2F16);
        DsPkAddBf16 "ds_pk_add_bf16" (Gfx942 Ds 24, Gfx12 Ds 155; not Gfx90a) Atomic(Add, V2Bf16);
    }
    [] = [vgpr(B32), data(1), data(1)], PLAIN => {
        DsMskorB32 "ds_mskor_b32" (Gfx11 Ds 12, Gfx942 Ds 12) Atomic(MaskOr, B32);
        DsStore2addrB32 "ds_store_2addr_b32" (Gfx11 Ds 14, Gfx942 Ds 14 "ds_write2_b32") StorePair(1);
        DsStore2addrStride64B32 "ds_store_2addr_stride64_b32" (Gfx11 Ds 15, Gfx942 Ds 15 "ds_write2st64_b32")
            StorePair(64);
        DsCmpstoreB32 "ds_cmpstore_b32" (Gfx11 Ds 16, Gfx942 Ds 16 "ds_cmpst_b32") Atomic(CompareSwap, B32);
    }
    [data(1)] = [vgpr(B32), data(1)], PLAIN => {
        DsAddRtnU32 "ds_add_rtn_u32" (Gfx11 Ds 32, Gfx942 Ds 32) Atomic(Add, B32);
        DsSubRtnU32 "ds_sub_rtn_u32" (Gfx11 Ds 33, Gfx942 Ds 33) Atomic(Sub, B32);
        DsRsubRtnU32 "ds_rsub_rtn_u32" (Gfx11 Ds 34, Gfx942 Ds 34) Atomic(ReverseSub, B32);
        DsIncRtnU32 "ds_inc_rtn_u32" (Gfx11 Ds 35, Gfx942 Ds 35) Atomic(Increment, B32);
        DsDecRtnU32 "ds_dec_rtn_u32" (Gfx11 Ds 36, Gfx942 Ds 36) Atomic(Decrement, B32);
        DsMinRtnI32 "ds_min_rtn_i32" (Gfx11 Ds 37, Gfx942 Ds 37) Atomic(Min, I32);
        DsMaxRtnI32 "ds_max_rtn_i32" (Gfx11 Ds 38, Gfx942 Ds 38) Atomic(Max, I32);
        DsMinRtnU32 "ds_min_rtn_u32" (Gfx11 Ds 39, Gfx942 Ds 39) Atomic(Min, B32);
        DsMaxRtnU32 "ds_max_rtn_u32" (Gfx11 Ds 40, Gfx942 Ds 40) Atomic(Max, B32);
        DsAndRtnB32 "ds_and_rtn_b32" (Gfx11 Ds 41, Gfx942 Ds 41) Atomic(And, B32);
        DsOrRtnB32 "ds_or_rtn_b32" (Gfx11 Ds 42, Gfx942 Ds 42) Atomic(Or, B32);
        DsXorRtnB32 "ds_xor_rtn_b32" (Gfx11 Ds 43, Gfx942 Ds 43) Atomic(Xor, B32);
        DsStorexchgRtnB32 "ds_storexchg_rtn_b32" (Gfx11 Ds 45, Gfx942 Ds 45 "ds_wrxchg_rtn_b32") Atomic(Swap, B32);
        DsMinRtnF32 "ds_min_rtn_f32" (Gfx11 Ds 50, Gfx942 Ds 50, Gfx12 Ds 50 "ds_min_num_rtn_f32") Atomic(Min, F32);
        DsMaxRtnF32 "ds_max_rtn_f32" (Gfx11 Ds 51, Gfx942 Ds 51, Gfx12 Ds 51 "ds_max_num_rtn_f32") Atomic(Max, F32);
        DsAddRtnF32 "ds_add_rtn_f32" (Gfx11 Ds 121, Gfx942 Ds 53, Gfx10 Ds 85) Atomic(Add, F32);
        DsPkAddRtnF16 "ds_pk_add_rtn_f16" (Gfx942 Ds 183, Gfx12 Ds 170; not Gfx90a) Atomic(Add, V2F16);
        DsPkAddRtnBf16 "ds_pk_add_rtn_bf16" (Gfx942 Ds 184, Gfx12 Ds 171; not Gfx90a) Atomic(Add, V2Bf16);
    }
    [data(1)] = [vgpr(B32), data(1), data(1)], PLAIN => {
        DsMskorRtnB32 "ds_mskor_rtn_b32" (Gfx11 Ds 44, Gfx942 Ds 44) Atomic(MaskOr, B32);
        DsCmpstoreRtnB32 "ds_cmpstore_rtn_b32" (Gfx11 Ds 48, Gfx942 Ds 48 "ds_cmpst_rtn_b32") Atomic(CompareSwap, B32);
    }
    [data(1)] = [vgpr(B32)], CROSS_LANE => {
        DsSwizzleB32 "ds_swizzle_b32" (Gfx11 Ds 53, Gfx942 Ds 61);
    }
    [data(1)] = [vgpr(B32)], PLAIN => {
        DsLoadB32 "ds_load_b32" (Gfx11 Ds 54, Gfx942 Ds 54 "ds_read_b32") Load(Access::B32);
        DsLoadI8 "ds_load_i8" (Gfx11 Ds 57, Gfx942 Ds 57 "ds_read_i8") Load(Access::I8);
        DsLoadU8 "ds_load_u8" (Gfx11 Ds 58, Gfx942 Ds 58 "ds_read_u8") Load(Access::U8);
        DsLoadI16 "ds_load_i16" (Gfx11 Ds 59, Gfx942 Ds 59 "ds_read_i16") Load(Access::I16);
        DsLoadU16 "ds_load_u16" (Gfx11 Ds 60, Gfx942 Ds 60 "ds_read_u16") Load(Access::U16);
    }
    [data(2)] = [vgpr(B32)], PLAIN => {
        DsLoad2addrB32 "ds_load_2addr_b32" (Gfx11 Ds 55, Gfx942 Ds 55 "ds_read2_b32") LoadPair(1);
        DsLoad2addrStride64B32 "ds_load_2addr_stride64_b32" (Gfx11 Ds 56, Gfx942 Ds 56 "ds_read2st64_b32") LoadPair(64);
        DsLoadB64 "ds_load_b64" (Gfx11 Ds 118, Gfx942 Ds 118 "ds_read_b64") Load(Access::B64);
    }
    [data(1)] = [], READS_M0 | SIDE_EFFECTS | CROSS_LANE => {
        DsConsume "ds_consume" (Gfx11 Ds 61, Gfx942 Ds 189);
        DsAppend "ds_append" (Gfx11 Ds 62, Gfx942 Ds 190);
    }
    [] = [vgpr(B32), data(2)], PLAIN => {
        DsAddU64 "ds_add_u64" (Gfx11 Ds 64, Gfx942 Ds 64) Atomic(Add, B64);
        DsSubU64 "ds_sub_u64" (Gfx11 Ds 65, Gfx942 Ds 65) Atomic(Sub, B64);
        DsRsubU64 "ds_rsub_u64" (Gfx11 Ds 66, Gfx942 Ds 66) Atomic(ReverseSub, B64);
        DsIncU64 "ds_inc_u64" (Gfx11 Ds 67, Gfx942 Ds 67) Atomic(Increment, B64);
        DsDecU64 "ds_dec_u64" (Gfx11 Ds 68, Gfx942 Ds 68) Atomic(Decrement, B64);
        DsMinI64 "ds_min_i64" (Gfx11 Ds 69, Gfx942 Ds 69) Atomic(Min, I64);
        DsMaxI64 "ds_max_i64" (Gfx11 Ds 70, Gfx942 Ds 70) Atomic(Max, I64);
        DsMinU64 "ds_min_u64" (Gfx11 Ds 71, Gfx942 Ds 71) Atomic(Min, B64);
        DsMaxU64 "ds_max_u64" (Gfx11 Ds 72, Gfx942 Ds 72) Atomic(Max, B64);
        DsAndB64 "ds_and_b64" (Gfx11 Ds 73, Gfx942 Ds 73) Atomic(And, B64);
        DsOrB64 "ds_or_b64" (Gfx11 Ds 74, Gfx942 Ds 74) Atomic(Or, B64);
        DsXorB64 "ds_xor_b64" (Gfx11 Ds 75, Gfx942 Ds 75) Atomic(Xor, B64);
        DsStoreB64 "ds_store_b64" (Gfx11 Ds 77, Gfx942 Ds 77 "ds_write_b64") Store(Access::B64);
        DsMinF64 "ds_min_f64" (Gfx11 Ds 82, Gfx942 Ds 82, Gfx12 Ds 82 "ds_min_num_f64") Atomic(Min, F64);
        DsMaxF64 "ds_max_f64" (Gfx11 Ds 83, Gfx942 Ds 83, Gfx12 Ds 83 "ds_max_num_f64") Atomic(Max, F64);
        DsAddF64 "ds_add_f64" (Gfx942 Ds 92) Atomic(Add, F64);
    }
    [] = [vgpr(B32), data(2), data(2)], PLAIN => {
        DsMskorB64 "ds_mskor_b64" (Gfx11 Ds 76, Gfx942 Ds 76) Atomic(MaskOr, B64);
        DsStore2addrB64 "ds_store_2addr_b64" (Gfx11 Ds 78, Gfx942 Ds 78 "ds_write2_b64") StorePair(1);
        DsStore2addrStride64B64 "ds_store_2addr_stride64_b64" (Gfx11 Ds 79, Gfx942 Ds 79 "ds_write2st64_b64")
            StorePair(64);
        DsCmpstoreB64 "ds_cmpstore_b64" (Gfx11 Ds 80, Gfx942 Ds 80 "ds_cmpst_b64") Atomic(CompareSwap, B64);
    }
    [data(2)] = [vgpr(B32), data(2)], PLAIN => {
        DsAddRtnU64 "ds_add_rtn_u64" (Gfx11 Ds 96, Gfx942 Ds 96) Atomic(Add, B64);
        DsSubRtnU64 "ds_sub_rtn_u64" (Gfx11 Ds 97, Gfx942 Ds 97) Atomic(Sub, B64);
        DsRsubRtnU64 "ds_rsub_rtn_u64" (Gfx11 Ds 98, Gfx942 Ds 98) Atomic(ReverseSub, B64);
        DsIncRtnU64 "ds_inc_rtn_u64" (Gfx11 Ds 99, Gfx942 Ds 99) Atomic(Increment, B64);
        DsDecRtnU64 "ds_dec_rtn_u64" (Gfx11 Ds 100, Gfx942 Ds 100) Atomic(Decrement, B64);
        DsMinRtnI64 "ds_min_rtn_i64" (Gfx11 Ds 101, Gfx942 Ds 101) Atomic(Min, I64);
        DsMaxRtnI64 "ds_max_rtn_i64" (Gfx11 Ds 102, Gfx942 Ds 102) Atomic(Max, I64);
        DsMinRtnU64 "ds_min_rtn_u64" (Gfx11 Ds 103, Gfx942 Ds 103) Atomic(Min, B64);
        DsMaxRtnU64 "ds_max_rtn_u64" (Gfx11 Ds 104, Gfx942 Ds 104) Atomic(Max, B64);
        DsAndRtnB64 "ds_and_rtn_b64" (Gfx11 Ds 105, Gfx942 Ds 105) Atomic(And, B64);
        DsOrRtnB64 "ds_or_rtn_b64" (Gfx11 Ds 106, Gfx942 Ds 106) Atomic(Or, B64);
        DsXorRtnB64 "ds_xor_rtn_b64" (Gfx11 Ds 107, Gfx942 Ds 107) Atomic(Xor, B64);
        DsStorexchgRtnB64 "ds_storexchg_rtn_b64" (Gfx11 Ds 109, Gfx942 Ds 109 "ds_wrxchg_rtn_b64") Atomic(Swap, B64);
        DsMinRtnF64 "ds_min_rtn_f64" (Gfx11 Ds 114, Gfx942 Ds 114, Gfx12 Ds 114 "ds_min_num_rtn_f64") Atomic(Min, F64);
        DsMaxRtnF64 "ds_max_rtn_f64" (Gfx11 Ds 115, Gfx942 Ds 115, Gfx12 Ds 115 "ds_max_num_rtn_f64") Atomic(Max, F64);
        DsAddRtnF64 "ds_add_rtn_f64" (Gfx942 Ds 124) Atomic(Add, F64);
    }
    [data(2)] = [vgpr(B32), data(2), data(2)], PLAIN => {
        DsMskorRtnB64 "ds_mskor_rtn_b64" (Gfx11 Ds 108, Gfx942 Ds 108) Atomic(MaskOr, B64);
        DsCmpstoreRtnB64 "ds_cmpstore_rtn_b64" (Gfx11 Ds 112, Gfx942 Ds 112 "ds_cmpst_rtn_b64")
            Atomic(CompareSwap, B64);
    }
    [data(4)] = [vgpr(B32)], PLAIN => {
        DsLoad2addrB64 "ds_load_2addr_b64" (Gfx11 Ds 119, Gfx942 Ds 119 "ds_read2_b64") LoadPair(1);
        DsLoad2addrStride64B64 "ds_load_2addr_stride64_b64" (Gfx11 Ds 120, Gfx942 Ds 120 "ds_read2st64_b64")
            LoadPair(64);
        DsLoadB128 "ds_load_b128" (Gfx11 Ds 255, Gfx942 Ds 255 "ds_read_b128") Load(Access::B128);
    }
    [data(1)] = [vgpr(B32), tied(data(1))], PLAIN => {
        DsLoadU8D16 "ds_load_u8_d16" (Gfx11 Ds 162, Gfx942 Ds 86 "ds_read_u8_d16") Load(Access::D16U8);
        DsLoadU8D16Hi "ds_load_u8_d16_hi" (Gfx11 Ds 163, Gfx942 Ds 87 "ds_read_u8_d16_hi") Load(Access::D16HiU8);
        DsLoadI8D16 "ds_load_i8_d16" (Gfx11 Ds 164, Gfx942 Ds 88 "ds_read_i8_d16") Load(Access::D16I8);
        DsLoadI8D16Hi "ds_load_i8_d16_hi" (Gfx11 Ds 165, Gfx942 Ds 89 "ds_read_i8_d16_hi") Load(Access::D16HiI8);
        DsLoadU16D16 "ds_load_u16_d16" (Gfx11 Ds 166, Gfx942 Ds 90 "ds_read_u16_d16") Load(Access::D16B16);
        DsLoadU16D16Hi "ds_load_u16_d16_hi" (Gfx11 Ds 167, Gfx942 Ds 91 "ds_read_u16_d16_hi") Load(Access::D16HiB16);
    }
    [data(1)] = [vgpr(B32), data(1)], CROSS_LANE => {
        DsPermuteB32 "ds_permute_b32" (Gfx11 Ds 178, Gfx942 Ds 62);
        DsBpermuteB32 "ds_bpermute_b32" (Gfx11 Ds 179, Gfx942 Ds 63);
    }
    [] = [vgpr(B32), data(3)], PLAIN => {
        DsStoreB96 "ds_store_b96" (Gfx11 Ds 222, Gfx942 Ds 222 "ds_write_b96") Store(Access::B96);
    }
    [] = [vgpr(B32), data(4)], PLAIN => {
        DsStoreB128 "ds_store_b128" (Gfx11 Ds 223, Gfx942 Ds 223 "ds_write_b128") Store(Access::B128);
    }
    [data(3)] = [vgpr(B32)], PLAIN => {
        DsLoadB96 "ds_load_b96" (Gfx11 Ds 254, Gfx942 Ds 254 "ds_read_b96") Load(Access::B96);
    }
    [data(1)] = [vgpr(B64), ABSENT], PLAIN => {
        FlatLoadU8 "flat_load_u8" (Gfx11 Flat 16, Gfx942 Flat 16 "flat_load_ubyte", Gfx10 Flat 8) Load(Access::U8);
        FlatLoadI8 "flat_load_i8" (Gfx11 Flat 17, Gfx942 Flat 17 "flat_load_sbyte", Gfx10 Flat 9) Load(Access::I8);
        FlatLoadU16 "flat_load_u16" (Gfx11 Flat 18, Gfx942 Flat 18 "flat_load_ushort", Gfx10 Flat 10) Load(Access::U16);
        FlatLoadI16 "flat_load_i16" (Gfx11 Flat 19, Gfx942 Flat 19 "flat_load_sshort", Gfx10 Flat 11) Load(Access::I16);
        FlatLoadB32 "flat_load_b32" (Gfx11 Flat 20, Gfx942 Flat 20 "flat_load_dword", Gfx10 Flat 12) Load(Access::B32);
    }
    [data(2)] = [vgpr(B64), ABSENT], PLAIN => {
        FlatLoadB64 "flat_load_b64" (Gfx11 Flat 21, Gfx942 Flat 21 "flat_load_dwordx2", Gfx10 Flat 13)
            Load(Access::B64);
    }
    [data(3)] = [vgpr(B64), ABSENT], PLAIN => {
        FlatLoadB96 "flat_load_b96" (Gfx11 Flat 22, Gfx942 Flat 22 "flat_load_dwordx3", Gfx10 Flat 15)
            Load(Access::B96);
    }
    [data(4)] = [vgpr(B64), ABSENT], PLAIN => {
        FlatLoadB128 "flat_load_b128" (Gfx11 Flat 23, Gfx942 Flat 23 "flat_load_dwordx4", Gfx10 Flat 14)
            Load(Access::B128);
    }
    [] = [vgpr(B64), ABSENT, data(1)], PLAIN => {
        FlatStoreB8 "flat_store_b8" (Gfx11 Flat 24, Gfx942 Flat 24 "flat_store_byte") Store(Access::U8);
        FlatStoreB16 "flat_store_b16" (Gfx11 Flat 25, Gfx942 Flat 26 "flat_store_short", Gfx10 Flat 26)
            Store(Access::U16);
        FlatStoreB32 "flat_store_b32" (Gfx11 Flat 26, Gfx942 Flat 28 "flat_store_dword", Gfx10 Flat 28)
            Store(Access::B32);
        FlatStoreD16HiB8 "flat_store_d16_hi_b8" (Gfx11 Flat 36, Gfx942 Flat 25 "flat_store_byte_d16_hi", Gfx10 Flat 25)
            Store(Access::D16HiU8);
        FlatStoreD16HiB16 "flat_store_d16_hi_b16"
            (Gfx11 Flat 37, Gfx942 Flat 27 "flat_store_short_d16_hi", Gfx10 Flat 27) Store(Access::D16HiB16);
    }
    [] = [vgpr(B64), ABSENT, data(2)], PLAIN => {
        FlatStoreB64 "flat_store_b64" (Gfx11 Flat 27, Gfx942 Flat 29 "flat_store_dwordx2", Gfx10 Flat 29)
            Store(Access::B64);
    }
    [] = [vgpr(B64), ABSENT, data(3)], PLAIN => {
        FlatStoreB96 "flat_store_b96" (Gfx11 Flat 28, Gfx942 Flat 30 "flat_store_dwordx3", Gfx10 Flat 31)
            Store(Access::B96);
    }
    [] = [vgpr(B64), ABSENT, data(4)], PLAIN => {
        FlatStoreB128 "flat_store_b128" (Gfx11 Flat 29, Gfx942 Flat 31 "flat_store_dwordx4", Gfx10 Flat 30)
            Store(Access::B128);
    }
    [data(1)] = [vgpr(B64), ABSENT, tied(data(1))], PLAIN => {
        FlatLoadD16U8 "flat_load_d16_u8" (Gfx11 Flat 30, Gfx942 Flat 32 "flat_load_ubyte_d16", Gfx10 Flat 32)
            Load(Access::D16U8);
        FlatLoadD16I8 "flat_load_d16_i8" (Gfx11 Flat 31, Gfx942 Flat 34 "flat_load_sbyte_d16", Gfx10 Flat 34)
            Load(Access::D16I8);
        FlatLoadD16B16 "flat_load_d16_b16" (Gfx11 Flat 32, Gfx942 Flat 36 "flat_load_short_d16", Gfx10 Flat 36)
            Load(Access::D16B16);
        FlatLoadD16HiU8 "flat_load_d16_hi_u8" (Gfx11 Flat 33, Gfx942 Flat 33 "flat_load_ubyte_d16_hi")
            Load(Access::D16HiU8);
        FlatLoadD16HiI8 "flat_load_d16_hi_i8" (Gfx11 Flat 34, Gfx942 Flat 35 "flat_load_sbyte_d16_hi", Gfx10 Flat 35)
            Load(Access::D16HiI8);
        FlatLoadD16HiB16 "flat_load_d16_hi_b16" (Gfx11 Flat 35, Gfx942 Flat 37 "flat_load_short_d16_hi", Gfx10 Flat 37)
            Load(Access::D16HiB16);
    }
    [optional(data(1))] = [vgpr(B64), ABSENT, data(1)], PLAIN => {
        FlatAtomicSwapB32 "flat_atomic_swap_b32" (Gfx11 Flat 51, Gfx942 Flat 64 "flat_atomic_swap", Gfx10 Flat 48)
            Atomic(Swap, B32);
        FlatAtomicAddU32 "flat_atomic_add_u32" (Gfx11 Flat 53, Gfx942 Flat 66 "flat_atomic_add", Gfx10 Flat 50)
            Atomic(Add, B32);
        FlatAtomicSubU32 "flat_atomic_sub_u32" (Gfx11 Flat 54, Gfx942 Flat 67 "flat_atomic_sub", Gfx10 Flat 51)
            Atomic(Sub, B32);
        FlatAtomicMinI32 "flat_atomic_min_i32" (Gfx11 Flat 56, Gfx942 Flat 68 "flat_atomic_smin", Gfx10 Flat 53)
            Atomic(Min, I32);
        FlatAtomicMinU32 "flat_atomic_min_u32" (Gfx11 Flat 57, Gfx942 Flat 69 "flat_atomic_umin", Gfx10 Flat 54)
            Atomic(Min, B32);
        FlatAtomicMaxI32 "flat_atomic_max_i32" (Gfx11 Flat 58, Gfx942 Flat 70 "flat_atomic_smax", Gfx10 Flat 55)
            Atomic(Max, I32);
        FlatAtomicMaxU32 "flat_atomic_max_u32" (Gfx11 Flat 59, Gfx942 Flat 71 "flat_atomic_umax", Gfx10 Flat 56)
            Atomic(Max, B32);
        FlatAtomicAndB32 "flat_atomic_and_b32" (Gfx11 Flat 60, Gfx942 Flat 72 "flat_atomic_and", Gfx10 Flat 57)
            Atomic(And, B32);
        FlatAtomicOrB32 "flat_atomic_or_b32" (Gfx11 Flat 61, Gfx942 Flat 73 "flat_atomic_or", Gfx10 Flat 58)
            Atomic(Or, B32);
        FlatAtomicXorB32 "flat_atomic_xor_b32" (Gfx11 Flat 62, Gfx942 Flat 74 "flat_atomic_xor", Gfx10 Flat 59)
            Atomic(Xor, B32);
        FlatAtomicIncU32 "flat_atomic_inc_u32" (Gfx11 Flat 63, Gfx942 Flat 75 "flat_atomic_inc", Gfx10 Flat 60)
            Atomic(Increment, B32);
        FlatAtomicDecU32 "flat_atomic_dec_u32" (Gfx11 Flat 64, Gfx942 Flat 76 "flat_atomic_dec", Gfx10 Flat 61)
            Atomic(Decrement, B32);
    }
    [optional(data(1))] = [vgpr(B64), ABSENT, data(2)], PLAIN => {
        FlatAtomicCmpswapB32 "flat_atomic_cmpswap_b32"
            (Gfx11 Flat 52, Gfx942 Flat 65 "flat_atomic_cmpswap", Gfx10 Flat 49) Atomic(CompareSwap, B32);
    }
    [optional(data(2))] = [vgpr(B64), ABSENT, data(2)], PLAIN => {
        FlatAtomicSwapB64 "flat_atomic_swap_b64" (Gfx11 Flat 65, Gfx942 Flat 96 "flat_atomic_swap_x2", Gfx10 Flat 80)
            Atomic(Swap, B64);
        FlatAtomicAddU64 "flat_atomic_add_u64" (Gfx11 Flat 67, Gfx942 Flat 98 "flat_atomic_add_x2", Gfx10 Flat 82)
            Atomic(Add, B64);
        FlatAtomicSubU64 "flat_atomic_sub_u64" (Gfx11 Flat 68, Gfx942 Flat 99 "flat_atomic_sub_x2", Gfx10 Flat 83)
            Atomic(Sub, B64);
        FlatAtomicMinI64 "flat_atomic_min_i64" (Gfx11 Flat 69, Gfx942 Flat 100 "flat_atomic_smin_x2", Gfx10 Flat 85)
            Atomic(Min, I64);
        FlatAtomicMinU64 "flat_atomic_min_u64" (Gfx11 Flat 70, Gfx942 Flat 101 "flat_atomic_umin_x2", Gfx10 Flat 86)
            Atomic(Min, B64);
        FlatAtomicMaxI64 "flat_atomic_max_i64" (Gfx11 Flat 71, Gfx942 Flat 102 "flat_atomic_smax_x2", Gfx10 Flat 87)
            Atomic(Max, I64);
        FlatAtomicMaxU64 "flat_atomic_max_u64" (Gfx11 Flat 72, Gfx942 Flat 103 "flat_atomic_umax_x2", Gfx10 Flat 88)
            Atomic(Max, B64);
        FlatAtomicAndB64 "flat_atomic_and_b64" (Gfx11 Flat 73, Gfx942 Flat 104 "flat_atomic_and_x2", Gfx10 Flat 89)
            Atomic(And, B64);
        FlatAtomicOrB64 "flat_atomic_or_b64" (Gfx11 Flat 74, Gfx942 Flat 105 "flat_atomic_or_x2", Gfx10 Flat 90)
            Atomic(Or, B64);
        FlatAtomicXorB64 "flat_atomic_xor_b64" (Gfx11 Flat 75, Gfx942 Flat 106 "flat_atomic_xor_x2", Gfx10 Flat 91)
            Atomic(Xor, B64);
        FlatAtomicIncU64 "flat_atomic_inc_u64" (Gfx11 Flat 76, Gfx942 Flat 107 "flat_atomic_inc_x2", Gfx10 Flat 92)
            Atomic(Increment, B64);
        FlatAtomicDecU64 "flat_atomic_dec_u64" (Gfx11 Flat 77, Gfx942 Flat 108 "flat_atomic_dec_x2", Gfx10 Flat 93)
            Atomic(Decrement, B64);
    }
    [optional(data(2))] = [vgpr(B64), ABSENT, data(4)], PLAIN => {
        FlatAtomicCmpswapB64 "flat_atomic_cmpswap_b64"
            (Gfx11 Flat 66, Gfx942 Flat 97 "flat_atomic_cmpswap_x2", Gfx10 Flat 81) Atomic(CompareSwap, B64);
    }
    [optional(vgprs(1))] = [vgpr(B64), ABSENT, vgprs(1)], PLAIN => {
        FlatAtomicMinF32 "flat_atomic_min_f32"
            (Gfx11 Flat 81, Gfx12 Flat 81 "flat_atomic_min_num_f32", Gfx10 Flat 63 "flat_atomic_fmin") Atomic(Min, F32);
        FlatAtomicMaxF32 "flat_atomic_max_f32"
            (Gfx11 Flat 82, Gfx12 Flat 82 "flat_atomic_max_num_f32", Gfx10 Flat 64 "flat_atomic_fmax") Atomic(Max, F32);
        FlatAtomicAddF32 "flat_atomic_add_f32" (Gfx11 Flat 86, Gfx942 Flat 77; not Gfx90a, Gfx10) Atomic(Add, F32);
        FlatAtomicPkAddF16 "flat_atomic_pk_add_f16" (Gfx942 Flat 78, Gfx12 Flat 89; not Gfx90a) Atomic(Add, V2F16);
        FlatAtomicPkAddBf16 "flat_atomic_pk_add_bf16" (Gfx942 Flat 82, Gfx12 Flat 90; not Gfx90a) Atomic(Add, V2Bf16);
    }
    [data(1)] = [optional(vgpr(B32)), optional(sgpr(B32))], PLAIN => {
        ScratchLoadU8 "scratch_load_u8" (Gfx11 Scratch 16, Gfx942 Scratch 16 "scratch_load_ubyte", Gfx10 Scratch 8)
            Load(Access::U8);
        ScratchLoadI8 "scratch_load_i8" (Gfx11 Scratch 17, Gfx942 Scratch 17 "scratch_load_sbyte", Gfx10 Scratch 9)
            Load(Access::I8);
        ScratchLoadU16 "scratch_load_u16" (Gfx11 Scratch 18, Gfx942 Scratch 18 "scratch_load_ushort", Gfx10 Scratch 10)
            Load(Access::U16);
        ScratchLoadI16 "scratch_load_i16" (Gfx11 Scratch 19, Gfx942 Scratch 19 "scratch_load_sshort", Gfx10 Scratch 11)
            Load(Access::I16);
        ScratchLoadB32 "scratch_load_b32" (Gfx11 Scratch 20, Gfx942 Scratch 20 "scratch_load_dword", Gfx10 Scratch 12)
            Load(Access::B32);
    }
    [data(2)] = [optional(vgpr(B32)), optional(sgpr(B32))], PLAIN => {
        ScratchLoadB64 "scratch_load_b64" (Gfx11 Scratch 21, Gfx942 Scratch 21 "scratch_load_dwordx2", Gfx10 Scratch 13)
            Load(Access::B64);
    }
    [data(3)] = [optional(vgpr(B32)), optional(sgpr(B32))], PLAIN => {
        ScratchLoadB96 "scratch_load_b96" (Gfx11 Scratch 22, Gfx942 Scratch 22 "scratch_load_dwordx3", Gfx10 Scratch 15)
            Load(Access::B96);
    }
    [data(4)] = [optional(vgpr(B32)), optional(sgpr(B32))], PLAIN => {
        ScratchLoadB128 "scratch_load_b128"
            (Gfx11 Scratch 23, Gfx942 Scratch 23 "scratch_load_dwordx4", Gfx10 Scratch 14) Load(Access::B128);
    }
    [] = [optional(vgpr(B32)), optional(sgpr(B32)), data(1)], PLAIN => {
        ScratchStoreB8 "scratch_store_b8" (Gfx11 Scratch 24, Gfx942 Scratch 24 "scratch_store_byte") Store(Access::U8);
        ScratchStoreB16 "scratch_store_b16"
            (Gfx11 Scratch 25, Gfx942 Scratch 26 "scratch_store_short", Gfx10 Scratch 26) Store(Access::U16);
        ScratchStoreB32 "scratch_store_b32"
            (Gfx11 Scratch 26, Gfx942 Scratch 28 "scratch_store_dword", Gfx10 Scratch 28) Store(Access::B32);
        ScratchStoreD16HiB8 "scratch_store_d16_hi_b8"
            (Gfx11 Scratch 36, Gfx942 Scratch 25 "scratch_store_byte_d16_hi", Gfx10 Scratch 25) Store(Access::D16HiU8);
        ScratchStoreD16HiB16 "scratch_store_d16_hi_b16"
            (Gfx11 Scratch 37, Gfx942 Scratch 27 "scratch_store_short_d16_hi", Gfx10 Scratch 27)
            Store(Access::D16HiB16);
    }
    [] = [optional(vgpr(B32)), optional(sgpr(B32)), data(2)], PLAIN => {
        ScratchStoreB64 "scratch_store_b64"
            (Gfx11 Scratch 27, Gfx942 Scratch 29 "scratch_store_dwordx2", Gfx10 Scratch 29) Store(Access::B64);
    }
    [] = [optional(vgpr(B32)), optional(sgpr(B32)), data(3)], PLAIN => {
        ScratchStoreB96 "scratch_store_b96"
            (Gfx11 Scratch 28, Gfx942 Scratch 30 "scratch_store_dwordx3", Gfx10 Scratch 31) Store(Access::B96);
    }
    [] = [optional(vgpr(B32)), optional(sgpr(B32)), data(4)], PLAIN => {
        ScratchStoreB128 "scratch_store_b128"
            (Gfx11 Scratch 29, Gfx942 Scratch 31 "scratch_store_dwordx4", Gfx10 Scratch 30) Store(Access::B128);
    }
    [data(1)] = [optional(vgpr(B32)), optional(sgpr(B32)), tied(data(1))], PLAIN => {
        ScratchLoadD16U8 "scratch_load_d16_u8"
            (Gfx11 Scratch 30, Gfx942 Scratch 32 "scratch_load_ubyte_d16", Gfx10 Scratch 32) Load(Access::D16U8);
        ScratchLoadD16I8 "scratch_load_d16_i8"
            (Gfx11 Scratch 31, Gfx942 Scratch 34 "scratch_load_sbyte_d16", Gfx10 Scratch 34) Load(Access::D16I8);
        ScratchLoadD16B16 "scratch_load_d16_b16"
            (Gfx11 Scratch 32, Gfx942 Scratch 36 "scratch_load_short_d16", Gfx10 Scratch 36) Load(Access::D16B16);
        ScratchLoadD16HiU8 "scratch_load_d16_hi_u8" (Gfx11 Scratch 33, Gfx942 Scratch 33 "scratch_load_ubyte_d16_hi")
            Load(Access::D16HiU8);
        ScratchLoadD16HiI8 "scratch_load_d16_hi_i8"
            (Gfx11 Scratch 34, Gfx942 Scratch 35 "scratch_load_sbyte_d16_hi", Gfx10 Scratch 35) Load(Access::D16HiI8);
        ScratchLoadD16HiB16 "scratch_load_d16_hi_b16"
            (Gfx11 Scratch 35, Gfx942 Scratch 37 "scratch_load_short_d16_hi", Gfx10 Scratch 37) Load(Access::D16HiB16);
    }
    [data(1)] = [vgpr(B64), optional(sgpr(B64))], PLAIN => {
        GlobalLoadU8 "global_load_u8" (Gfx11 Global 16, Gfx942 Global 16 "global_load_ubyte", Gfx10 Global 8)
            Load(Access::U8);
        GlobalLoadI8 "global_load_i8" (Gfx11 Global 17, Gfx942 Global 17 "global_load_sbyte", Gfx10 Global 9)
            Load(Access::I8);
        GlobalLoadU16 "global_load_u16" (Gfx11 Global 18, Gfx942 Global 18 "global_load_ushort", Gfx10 Global 10)
            Load(Access::U16);
        GlobalLoadI16 "global_load_i16" (Gfx11 Global 19, Gfx942 Global 19 "global_load_sshort", Gfx10 Global 11)
            Load(Access::I16);
        GlobalLoadB32 "global_load_b32" (Gfx11 Global 20, Gfx942 Global 20 "global_load_dword", Gfx10 Global 12)
            Load(Access::B32);
    }
    [data(2)] = [vgpr(B64), optional(sgpr(B64))], PLAIN => {
        GlobalLoadB64 "global_load_b64" (Gfx11 Global 21, Gfx942 Global 21 "global_load_dwordx2", Gfx10 Global 13)
            Load(Access::B64);
    }
    [data(3)] = [vgpr(B64), optional(sgpr(B64))], PLAIN => {
        GlobalLoadB96 "global_load_b96" (Gfx11 Global 22, Gfx942 Global 22 "global_load_dwordx3", Gfx10 Global 15)
            Load(Access::B96);
    }
    [data(4)] = [vgpr(B64), optional(sgpr(B64))], PLAIN => {
        GlobalLoadB128 "global_load_b128" (Gfx11 Global 23, Gfx942 Global 23 "global_load_dwordx4", Gfx10 Global 14)
            Load(Access::B128);
    }
    [] = [vgpr(B64), optional(sgpr(B64)), data(1)], PLAIN => {
        GlobalStoreB8 "global_store_b8" (Gfx11 Global 24, Gfx942 Global 24 "global_store_byte") Store(Access::U8);
        GlobalStoreB16 "global_store_b16" (Gfx11 Global 25, Gfx942 Global 26 "global_store_short", Gfx10 Global 26)
            Store(Access::U16);
        GlobalStoreB32 "global_store_b32" (Gfx11 Global 26, Gfx942 Global 28 "global_store_dword", Gfx10 Global 28)
            Store(Access::B32);
        GlobalStoreD16HiB8 "global_store_d16_hi_b8"
            (Gfx11 Global 36, Gfx942 Global 25 "global_store_byte_d16_hi", Gfx10 Global 25) Store(Access::D16HiU8);
        GlobalStoreD16HiB16 "global_store_d16_hi_b16"
            (Gfx11 Global 37, Gfx942 Global 27 "global_store_short_d16_hi", Gfx10 Global 27) Store(Access::D16HiB16);
    }
    [] = [vgpr(B64), optional(sgpr(B64)), data(2)], PLAIN => {
        GlobalStoreB64 "global_store_b64" (Gfx11 Global 27, Gfx942 Global 29 "global_store_dwordx2", Gfx10 Global 29)
            Store(Access::B64);
    }
    [] = [vgpr(B64), optional(sgpr(B64)), data(3)], PLAIN => {
        GlobalStoreB96 "global_store_b96" (Gfx11 Global 28, Gfx942 Global 30 "global_store_dwordx3", Gfx10 Global 31)
            Store(Access::B96);
    }
    [] = [vgpr(B64), optional(sgpr(B64)), data(4)], PLAIN => {
        GlobalStoreB128 "global_store_b128" (Gfx11 Global 29, Gfx942 Global 31 "global_store_dwordx4", Gfx10 Global 30)
            Store(Access::B128);
    }
    [data(1)] = [vgpr(B64), optional(sgpr(B64)), tied(data(1))], PLAIN => {
        GlobalLoadD16U8 "global_load_d16_u8"
            (Gfx11 Global 30, Gfx942 Global 32 "global_load_ubyte_d16", Gfx10 Global 32) Load(Access::D16U8);
        GlobalLoadD16I8 "global_load_d16_i8"
            (Gfx11 Global 31, Gfx942 Global 34 "global_load_sbyte_d16", Gfx10 Global 34) Load(Access::D16I8);
        GlobalLoadD16B16 "global_load_d16_b16"
            (Gfx11 Global 32, Gfx942 Global 36 "global_load_short_d16", Gfx10 Global 36) Load(Access::D16B16);
        GlobalLoadD16HiU8 "global_load_d16_hi_u8" (Gfx11 Global 33, Gfx942 Global 33 "global_load_ubyte_d16_hi")
            Load(Access::D16HiU8);
        GlobalLoadD16HiI8 "global_load_d16_hi_i8"
            (Gfx11 Global 34, Gfx942 Global 35 "global_load_sbyte_d16_hi", Gfx10 Global 35) Load(Access::D16HiI8);
        GlobalLoadD16HiB16 "global_load_d16_hi_b16"
            (Gfx11 Global 35, Gfx942 Global 37 "global_load_short_d16_hi", Gfx10 Global 37) Load(Access::D16HiB16);
    }
    [optional(data(1))] = [vgpr(B64), optional(sgpr(B64)), data(1)], PLAIN => {
        GlobalAtomicSwapB32 "global_atomic_swap_b32"
            (Gfx11 Global 51, Gfx942 Global 64 "global_atomic_swap", Gfx10 Global 48) Atomic(Swap, B32);
        GlobalAtomicAddU32 "global_atomic_add_u32"
            (Gfx11 Global 53, Gfx942 Global 66 "global_atomic_add", Gfx10 Global 50) Atomic(Add, B32);
        GlobalAtomicSubU32 "global_atomic_sub_u32"
            (Gfx11 Global 54, Gfx942 Global 67 "global_atomic_sub", Gfx10 Global 51) Atomic(Sub, B32);
        GlobalAtomicCsubU32 "global_atomic_csub_u32"
            (Gfx11 Global 55, Gfx12 Global 55 "global_atomic_sub_clamp_u32", Gfx10 Global 52 "global_atomic_csub")
            Atomic(SaturatingSub, B32);
        GlobalAtomicMinI32 "global_atomic_min_i32"
            (Gfx11 Global 56, Gfx942 Global 68 "global_atomic_smin", Gfx10 Global 53) Atomic(Min, I32);
        GlobalAtomicMinU32 "global_atomic_min_u32"
            (Gfx11 Global 57, Gfx942 Global 69 "global_atomic_umin", Gfx10 Global 54) Atomic(Min, B32);
        GlobalAtomicMaxI32 "global_atomic_max_i32"
            (Gfx11 Global 58, Gfx942 Global 70 "global_atomic_smax", Gfx10 Global 55) Atomic(Max, I32);
        GlobalAtomicMaxU32 "global_atomic_max_u32"
            (Gfx11 Global 59, Gfx942 Global 71 "global_atomic_umax", Gfx10 Global 56) Atomic(Max, B32);
        GlobalAtomicAndB32 "global_atomic_and_b32"
            (Gfx11 Global 60, Gfx942 Global 72 "global_atomic_and", Gfx10 Global 57) Atomic(And, B32);
        GlobalAtomicOrB32 "global_atomic_or_b32" (Gfx11 Global 61, Gfx942 Global 73 "global_atomic_or", Gfx10 Global 58)
            Atomic(Or, B32);
        GlobalAtomicXorB32 "global_atomic_xor_b32"
            (Gfx11 Global 62, Gfx942 Global 74 "global_atomic_xor", Gfx10 Global 59) Atomic(Xor, B32);
        GlobalAtomicIncU32 "global_atomic_inc_u32"
            (Gfx11 Global 63, Gfx942 Global 75 "global_atomic_inc", Gfx10 Global 60) Atomic(Increment, B32);
        GlobalAtomicDecU32 "global_atomic_dec_u32"
            (Gfx11 Global 64, Gfx942 Global 76 "global_atomic_dec", Gfx10 Global 61) Atomic(Decrement, B32);
    }
    [optional(data(1))] = [vgpr(B64), optional(sgpr(B64)), data(2)], PLAIN => {
        GlobalAtomicCmpswapB32 "global_atomic_cmpswap_b32"
            (Gfx11 Global 52, Gfx942 Global 65 "global_atomic_cmpswap", Gfx10 Global 49) Atomic(CompareSwap, B32);
    }
    [optional(data(2))] = [vgpr(B64), optional(sgpr(B64)), data(2)], PLAIN => {
        GlobalAtomicSwapB64 "global_atomic_swap_b64"
            (Gfx11 Global 65, Gfx942 Global 96 "global_atomic_swap_x2", Gfx10 Global 80) Atomic(Swap, B64);
        GlobalAtomicAddU64 "global_atomic_add_u64"
            (Gfx11 Global 67, Gfx942 Global 98 "global_atomic_add_x2", Gfx10 Global 82) Atomic(Add, B64);
        GlobalAtomicSubU64 "global_atomic_sub_u64"
            (Gfx11 Global 68, Gfx942 Global 99 "global_atomic_sub_x2", Gfx10 Global 83) Atomic(Sub, B64);
        GlobalAtomicMinI64 "global_atomic_min_i64"
            (Gfx11 Global 69, Gfx942 Global 100 "global_atomic_smin_x2", Gfx10 Global 85) Atomic(Min, I64);
        GlobalAtomicMinU64 "global_atomic_min_u64"
            (Gfx11 Global 70, Gfx942 Global 101 "global_atomic_umin_x2", Gfx10 Global 86) Atomic(Min, B64);
        GlobalAtomicMaxI64 "global_atomic_max_i64"
            (Gfx11 Global 71, Gfx942 Global 102 "global_atomic_smax_x2", Gfx10 Global 87) Atomic(Max, I64);
        GlobalAtomicMaxU64 "global_atomic_max_u64"
            (Gfx11 Global 72, Gfx942 Global 103 "global_atomic_umax_x2", Gfx10 Global 88) Atomic(Max, B64);
        GlobalAtomicAndB64 "global_atomic_and_b64"
            (Gfx11 Global 73, Gfx942 Global 104 "global_atomic_and_x2", Gfx10 Global 89) Atomic(And, B64);
        GlobalAtomicOrB64 "global_atomic_or_b64"
            (Gfx11 Global 74, Gfx942 Global 105 "global_atomic_or_x2", Gfx10 Global 90) Atomic(Or, B64);
        GlobalAtomicXorB64 "global_atomic_xor_b64"
            (Gfx11 Global 75, Gfx942 Global 106 "global_atomic_xor_x2", Gfx10 Global 91) Atomic(Xor, B64);
        GlobalAtomicIncU64 "global_atomic_inc_u64"
            (Gfx11 Global 76, Gfx942 Global 107 "global_atomic_inc_x2", Gfx10 Global 92) Atomic(Increment, B64);
        GlobalAtomicDecU64 "global_atomic_dec_u64"
            (Gfx11 Global 77, Gfx942 Global 108 "global_atomic_dec_x2", Gfx10 Global 93) Atomic(Decrement, B64);
    }
    [optional(data(2))] = [vgpr(B64), optional(sgpr(B64)), data(4)], PLAIN => {
        GlobalAtomicCmpswapB64 "global_atomic_cmpswap_b64"
            (Gfx11 Global 66, Gfx942 Global 97 "global_atomic_cmpswap_x2", Gfx10 Global 81) Atomic(CompareSwap, B64);
    }
    [optional(vgprs(1))] = [vgpr(B64), optional(sgpr(B64)), vgprs(1)], PLAIN => {
        GlobalAtomicMinF32 "global_atomic_min_f32"
            (Gfx11 Global 81, Gfx12 Global 81 "global_atomic_min_num_f32", Gfx10 Global 63 "global_atomic_fmin")
            Atomic(Min, F32);
        GlobalAtomicMaxF32 "global_atomic_max_f32"
            (Gfx11 Global 82, Gfx12 Global 82 "global_atomic_max_num_f32", Gfx10 Global 64 "global_atomic_fmax")
            Atomic(Max, F32);
        GlobalAtomicAddF32 "global_atomic_add_f32" (Gfx11 Global 86, Gfx942 Global 77; not Gfx10) Atomic(Add, F32);
        GlobalAtomicPkAddF16 "global_atomic_pk_add_f16" (Gfx942 Global 78, Gfx12 Global 89) Atomic(Add, V2F16);
        GlobalAtomicPkAddBf16 "global_atomic_pk_add_bf16" (Gfx942 Global 82, Gfx12 Global 90; not Gfx90a)
            Atomic(Add, V2Bf16);
    }
    [data(1)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], PLAIN => {
        BufferLoadU8 "buffer_load_u8" (Gfx11 Mubuf 16, Gfx942 Mubuf 16 "buffer_load_ubyte", Gfx10 Mubuf 8)
            Load(Access::U8);
        BufferLoadI8 "buffer_load_i8" (Gfx11 Mubuf 17, Gfx942 Mubuf 17 "buffer_load_sbyte", Gfx10 Mubuf 9)
            Load(Access::I8);
        BufferLoadU16 "buffer_load_u16" (Gfx11 Mubuf 18, Gfx942 Mubuf 18 "buffer_load_ushort", Gfx10 Mubuf 10)
            Load(Access::U16);
        BufferLoadI16 "buffer_load_i16" (Gfx11 Mubuf 19, Gfx942 Mubuf 19 "buffer_load_sshort", Gfx10 Mubuf 11)
            Load(Access::I16);
        BufferLoadB32 "buffer_load_b32" (Gfx11 Mubuf 20, Gfx942 Mubuf 20 "buffer_load_dword", Gfx10 Mubuf 12)
            Load(Access::B32);
    }
    [data(2)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], PLAIN => {
        BufferLoadB64 "buffer_load_b64" (Gfx11 Mubuf 21, Gfx942 Mubuf 21 "buffer_load_dwordx2", Gfx10 Mubuf 13)
            Load(Access::B64);
    }
    [data(3)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], PLAIN => {
        BufferLoadB96 "buffer_load_b96" (Gfx11 Mubuf 22, Gfx942 Mubuf 22 "buffer_load_dwordx3", Gfx10 Mubuf 15)
            Load(Access::B96);
    }
    [data(4)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], PLAIN => {
        BufferLoadB128 "buffer_load_b128" (Gfx11 Mubuf 23, Gfx942 Mubuf 23 "buffer_load_dwordx4", Gfx10 Mubuf 14)
            Load(Access::B128);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(1)], PLAIN => {
        BufferStoreB8 "buffer_store_b8" (Gfx11 Mubuf 24, Gfx942 Mubuf 24 "buffer_store_byte") Store(Access::U8);
        BufferStoreB16 "buffer_store_b16" (Gfx11 Mubuf 25, Gfx942 Mubuf 26 "buffer_store_short", Gfx10 Mubuf 26)
            Store(Access::U16);
        BufferStoreB32 "buffer_store_b32" (Gfx11 Mubuf 26, Gfx942 Mubuf 28 "buffer_store_dword", Gfx10 Mubuf 28)
            Store(Access::B32);
        BufferStoreD16HiB8 "buffer_store_d16_hi_b8"
            (Gfx11 Mubuf 36, Gfx942 Mubuf 25 "buffer_store_byte_d16_hi", Gfx10 Mubuf 25) Store(Access::D16HiU8);
        BufferStoreD16HiB16 "buffer_store_d16_hi_b16"
            (Gfx11 Mubuf 37, Gfx942 Mubuf 27 "buffer_store_short_d16_hi", Gfx10 Mubuf 27) Store(Access::D16HiB16);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(2)], PLAIN => {
        BufferStoreB64 "buffer_store_b64" (Gfx11 Mubuf 27, Gfx942 Mubuf 29 "buffer_store_dwordx2", Gfx10 Mubuf 29)
            Store(Access::B64);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(3)], PLAIN => {
        BufferStoreB96 "buffer_store_b96" (Gfx11 Mubuf 28, Gfx942 Mubuf 30 "buffer_store_dwordx3", Gfx10 Mubuf 31)
            Store(Access::B96);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(4)], PLAIN => {
        BufferStoreB128 "buffer_store_b128" (Gfx11 Mubuf 29, Gfx942 Mubuf 31 "buffer_store_dwordx4", Gfx10 Mubuf 30)
            Store(Access::B128);
    }
    [data(1)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, tied(data(1))], PLAIN => {
        BufferLoadD16U8 "buffer_load_d16_u8" (Gfx11 Mubuf 30, Gfx942 Mubuf 32 "buffer_load_ubyte_d16", Gfx10 Mubuf 32)
            Load(Access::D16U8);
        BufferLoadD16I8 "buffer_load_d16_i8" (Gfx11 Mubuf 31, Gfx942 Mubuf 34 "buffer_load_sbyte_d16", Gfx10 Mubuf 34)
            Load(Access::D16I8);
        BufferLoadD16B16 "buffer_load_d16_b16" (Gfx11 Mubuf 32, Gfx942 Mubuf 36 "buffer_load_short_d16", Gfx10 Mubuf 36)
            Load(Access::D16B16);
        BufferLoadD16HiU8 "buffer_load_d16_hi_u8" (Gfx11 Mubuf 33, Gfx942 Mubuf 33 "buffer_load_ubyte_d16_hi")
            Load(Access::D16HiU8);
        BufferLoadD16HiI8 "buffer_load_d16_hi_i8"
            (Gfx11 Mubuf 34, Gfx942 Mubuf 35 "buffer_load_sbyte_d16_hi", Gfx10 Mubuf 35) Load(Access::D16HiI8);
        BufferLoadD16HiB16 "buffer_load_d16_hi_b16"
            (Gfx11 Mubuf 35, Gfx942 Mubuf 37 "buffer_load_short_d16_hi", Gfx10 Mubuf 37) Load(Access::D16HiB16);
    }
    [optional(data(1))] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, tied(data(1))], PLAIN => {
        BufferAtomicSwapB32 "buffer_atomic_swap_b32"
            (Gfx11 Mubuf 51, Gfx942 Mubuf 64 "buffer_atomic_swap", Gfx10 Mubuf 48) Atomic(Swap, B32);
        BufferAtomicAddU32 "buffer_atomic_add_u32" (Gfx11 Mubuf 53, Gfx942 Mubuf 66 "buffer_atomic_add", Gfx10 Mubuf 50)
            Atomic(Add, B32);
        BufferAtomicSubU32 "buffer_atomic_sub_u32" (Gfx11 Mubuf 54, Gfx942 Mubuf 67 "buffer_atomic_sub", Gfx10 Mubuf 51)
            Atomic(Sub, B32);
        BufferAtomicCsubU32 "buffer_atomic_csub_u32"
            (Gfx11 Mubuf 55, Gfx12 Mubuf 55 "buffer_atomic_sub_clamp_u32", Gfx10 Mubuf 52 "buffer_atomic_csub")
            Atomic(SaturatingSub, B32);
        BufferAtomicMinI32 "buffer_atomic_min_i32"
            (Gfx11 Mubuf 56, Gfx942 Mubuf 68 "buffer_atomic_smin", Gfx10 Mubuf 53) Atomic(Min, I32);
        BufferAtomicMinU32 "buffer_atomic_min_u32"
            (Gfx11 Mubuf 57, Gfx942 Mubuf 69 "buffer_atomic_umin", Gfx10 Mubuf 54) Atomic(Min, B32);
        BufferAtomicMaxI32 "buffer_atomic_max_i32"
            (Gfx11 Mubuf 58, Gfx942 Mubuf 70 "buffer_atomic_smax", Gfx10 Mubuf 55) Atomic(Max, I32);
        BufferAtomicMaxU32 "buffer_atomic_max_u32"
            (Gfx11 Mubuf 59, Gfx942 Mubuf 71 "buffer_atomic_umax", Gfx10 Mubuf 56) Atomic(Max, B32);
        BufferAtomicAndB32 "buffer_atomic_and_b32" (Gfx11 Mubuf 60, Gfx942 Mubuf 72 "buffer_atomic_and", Gfx10 Mubuf 57)
            Atomic(And, B32);
        BufferAtomicOrB32 "buffer_atomic_or_b32" (Gfx11 Mubuf 61, Gfx942 Mubuf 73 "buffer_atomic_or", Gfx10 Mubuf 58)
            Atomic(Or, B32);
        BufferAtomicXorB32 "buffer_atomic_xor_b32" (Gfx11 Mubuf 62, Gfx942 Mubuf 74 "buffer_atomic_xor", Gfx10 Mubuf 59)
            Atomic(Xor, B32);
        BufferAtomicIncU32 "buffer_atomic_inc_u32" (Gfx11 Mubuf 63, Gfx942 Mubuf 75 "buffer_atomic_inc", Gfx10 Mubuf 60)
            Atomic(Increment, B32);
        BufferAtomicDecU32 "buffer_atomic_dec_u32" (Gfx11 Mubuf 64, Gfx942 Mubuf 76 "buffer_atomic_dec", Gfx10 Mubuf 61)
            Atomic(Decrement, B32);
        BufferAtomicMinF32 "buffer_atomic_min_f32"
            (Gfx11 Mubuf 81, Gfx12 Mubuf 81 "buffer_atomic_min_num_f32", Gfx10 Mubuf 63 "buffer_atomic_fmin")
            Atomic(Min, F32);
        BufferAtomicMaxF32 "buffer_atomic_max_f32"
            (Gfx11 Mubuf 82, Gfx12 Mubuf 82 "buffer_atomic_max_num_f32", Gfx10 Mubuf 64 "buffer_atomic_fmax")
            Atomic(Max, F32);
        BufferAtomicAddF32 "buffer_atomic_add_f32" (Gfx11 Mubuf 86, Gfx942 Mubuf 77; not Gfx10) Atomic(Add, F32);
        BufferAtomicPkAddF16 "buffer_atomic_pk_add_f16" (Gfx942 Mubuf 78, Gfx12 Mubuf 89) Atomic(Add, V2F16);
    }
    [optional(data(1))] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, tied(data(2))], PLAIN => {
        BufferAtomicCmpswapB32 "buffer_atomic_cmpswap_b32"
            (Gfx11 Mubuf 52, Gfx942 Mubuf 65 "buffer_atomic_cmpswap", Gfx10 Mubuf 49) Atomic(CompareSwap, B32);
    }
    [optional(data(2))] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, tied(data(2))], PLAIN => {
        BufferAtomicSwapB64 "buffer_atomic_swap_b64"
            (Gfx11 Mubuf 65, Gfx942 Mubuf 96 "buffer_atomic_swap_x2", Gfx10 Mubuf 80) Atomic(Swap, B64);
        BufferAtomicAddU64 "buffer_atomic_add_u64"
            (Gfx11 Mubuf 67, Gfx942 Mubuf 98 "buffer_atomic_add_x2", Gfx10 Mubuf 82) Atomic(Add, B64);
        BufferAtomicSubU64 "buffer_atomic_sub_u64"
            (Gfx11 Mubuf 68, Gfx942 Mubuf 99 "buffer_atomic_sub_x2", Gfx10 Mubuf 83) Atomic(Sub, B64);
        BufferAtomicMinI64 "buffer_atomic_min_i64"
            (Gfx11 Mubuf 69, Gfx942 Mubuf 100 "buffer_atomic_smin_x2", Gfx10 Mubuf 85) Atomic(Min, I64);
        BufferAtomicMinU64 "buffer_atomic_min_u64"
            (Gfx11 Mubuf 70, Gfx942 Mubuf 101 "buffer_atomic_umin_x2", Gfx10 Mubuf 86) Atomic(Min, B64);
        BufferAtomicMaxI64 "buffer_atomic_max_i64"
            (Gfx11 Mubuf 71, Gfx942 Mubuf 102 "buffer_atomic_smax_x2", Gfx10 Mubuf 87) Atomic(Max, I64);
        BufferAtomicMaxU64 "buffer_atomic_max_u64"
            (Gfx11 Mubuf 72, Gfx942 Mubuf 103 "buffer_atomic_umax_x2", Gfx10 Mubuf 88) Atomic(Max, B64);
        BufferAtomicAndB64 "buffer_atomic_and_b64"
            (Gfx11 Mubuf 73, Gfx942 Mubuf 104 "buffer_atomic_and_x2", Gfx10 Mubuf 89) Atomic(And, B64);
        BufferAtomicOrB64 "buffer_atomic_or_b64"
            (Gfx11 Mubuf 74, Gfx942 Mubuf 105 "buffer_atomic_or_x2", Gfx10 Mubuf 90) Atomic(Or, B64);
        BufferAtomicXorB64 "buffer_atomic_xor_b64"
            (Gfx11 Mubuf 75, Gfx942 Mubuf 106 "buffer_atomic_xor_x2", Gfx10 Mubuf 91) Atomic(Xor, B64);
        BufferAtomicIncU64 "buffer_atomic_inc_u64"
            (Gfx11 Mubuf 76, Gfx942 Mubuf 107 "buffer_atomic_inc_x2", Gfx10 Mubuf 92) Atomic(Increment, B64);
        BufferAtomicDecU64 "buffer_atomic_dec_u64"
            (Gfx11 Mubuf 77, Gfx942 Mubuf 108 "buffer_atomic_dec_x2", Gfx10 Mubuf 93) Atomic(Decrement, B64);
        BufferAtomicAddF64 "buffer_atomic_add_f64" (Gfx942 Mubuf 79) Atomic(Add, F64);
        BufferAtomicMinF64 "buffer_atomic_min_f64" (Gfx942 Mubuf 80, Gfx10 Mubuf 95 "buffer_atomic_fmin_x2")
            Atomic(Min, F64);
        BufferAtomicMaxF64 "buffer_atomic_max_f64" (Gfx942 Mubuf 81, Gfx10 Mubuf 96 "buffer_atomic_fmax_x2")
            Atomic(Max, F64);
    }
    [optional(data(2))] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, tied(data(4))], PLAIN => {
        BufferAtomicCmpswapB64 "buffer_atomic_cmpswap_b64"
            (Gfx11 Mubuf 66, Gfx942 Mubuf 97 "buffer_atomic_cmpswap_x2", Gfx10 Mubuf 81) Atomic(CompareSwap, B64);
    }
    [sgpr(B64)] = [], SIDE_EFFECTS => {
        SMemtime "s_memtime" (Gfx942 Smem 36, Gfx10 Smem 36);
        SMemrealtime "s_memrealtime" (Gfx942 Smem 37, Gfx10 Smem 37);
    }
    [optional(vgprs(2))] = [vgpr(B64), ABSENT, vgprs(2)], PLAIN => {
        FlatAtomicAddF64 "flat_atomic_add_f64" (Gfx942 Flat 79) Atomic(Add, F64);
        FlatAtomicMinF64 "flat_atomic_min_f64" (Gfx942 Flat 80, Gfx10 Flat 95 "flat_atomic_fmin_x2") Atomic(Min, F64);
        FlatAtomicMaxF64 "flat_atomic_max_f64" (Gfx942 Flat 81, Gfx10 Flat 96 "flat_atomic_fmax_x2") Atomic(Max, F64);
    }
    [optional(vgprs(2))] = [vgpr(B64), optional(sgpr(B64)), vgprs(2)], PLAIN => {
        GlobalAtomicAddF64 "global_atomic_add_f64" (Gfx942 Global 79) Atomic(Add, F64);
        GlobalAtomicMinF64 "global_atomic_min_f64" (Gfx942 Global 80, Gfx10 Global 95 "global_atomic_fmin_x2")
            Atomic(Min, F64);
        GlobalAtomicMaxF64 "global_atomic_max_f64" (Gfx942 Global 81, Gfx10 Global 96 "global_atomic_fmax_x2")
            Atomic(Max, F64);
    }
    [data(1)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], READS_MEMORY => {
        BufferLoadFormatX "buffer_load_format_x" (Gfx11 Mubuf 0, Gfx942 Mubuf 0);
        BufferLoadD16FormatX "buffer_load_d16_format_x"
            (Gfx11 Mubuf 8, Gfx942 Mubuf 8 "buffer_load_format_d16_x", Gfx10 Mubuf 128);
        BufferLoadD16FormatXy "buffer_load_d16_format_xy"
            (Gfx11 Mubuf 9, Gfx942 Mubuf 9 "buffer_load_format_d16_xy", Gfx10 Mubuf 129);
        TbufferLoadFormatX "tbuffer_load_format_x" (Gfx11 Mtbuf 0, Gfx942 Mtbuf 0);
        TbufferLoadD16FormatX "tbuffer_load_d16_format_x"
            (Gfx11 Mtbuf 8, Gfx942 Mtbuf 8 "tbuffer_load_format_d16_x");
        TbufferLoadD16FormatXy "tbuffer_load_d16_format_xy"
            (Gfx11 Mtbuf 9, Gfx942 Mtbuf 9 "tbuffer_load_format_d16_xy");
    }
    [data(2)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], READS_MEMORY => {
        BufferLoadFormatXy "buffer_load_format_xy" (Gfx11 Mubuf 1, Gfx942 Mubuf 1);
        BufferLoadD16FormatXyz "buffer_load_d16_format_xyz"
            (Gfx11 Mubuf 10, Gfx942 Mubuf 10 "buffer_load_format_d16_xyz", Gfx10 Mubuf 130);
        BufferLoadD16FormatXyzw "buffer_load_d16_format_xyzw"
            (Gfx11 Mubuf 11, Gfx942 Mubuf 11 "buffer_load_format_d16_xyzw", Gfx10 Mubuf 131);
        TbufferLoadFormatXy "tbuffer_load_format_xy" (Gfx11 Mtbuf 1, Gfx942 Mtbuf 1);
        TbufferLoadD16FormatXyz "tbuffer_load_d16_format_xyz"
            (Gfx11 Mtbuf 10, Gfx942 Mtbuf 10 "tbuffer_load_format_d16_xyz");
        TbufferLoadD16FormatXyzw "tbuffer_load_d16_format_xyzw"
            (Gfx11 Mtbuf 11, Gfx942 Mtbuf 11 "tbuffer_load_format_d16_xyzw");
    }
    [data(3)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], READS_MEMORY => {
        BufferLoadFormatXyz "buffer_load_format_xyz" (Gfx11 Mubuf 2, Gfx942 Mubuf 2);
        TbufferLoadFormatXyz "tbuffer_load_format_xyz" (Gfx11 Mtbuf 2, Gfx942 Mtbuf 2);
    }
    [data(4)] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET], READS_MEMORY => {
        BufferLoadFormatXyzw "buffer_load_format_xyzw" (Gfx11 Mubuf 3, Gfx942 Mubuf 3);
        TbufferLoadFormatXyzw "tbuffer_load_format_xyzw" (Gfx11 Mtbuf 3, Gfx942 Mtbuf 3);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(1)], WRITES_MEMORY => {
        BufferStoreFormatX "buffer_store_format_x" (Gfx11 Mubuf 4, Gfx942 Mubuf 4);
        BufferStoreD16FormatX "buffer_store_d16_format_x"
            (Gfx11 Mubuf 12, Gfx942 Mubuf 12 "buffer_store_format_d16_x", Gfx10 Mubuf 132);
        BufferStoreD16FormatXy "buffer_store_d16_format_xy"
            (Gfx11 Mubuf 13, Gfx942 Mubuf 13 "buffer_store_format_d16_xy", Gfx10 Mubuf 133);
        TbufferStoreFormatX "tbuffer_store_format_x" (Gfx11 Mtbuf 4, Gfx942 Mtbuf 4);
        TbufferStoreD16FormatX "tbuffer_store_d16_format_x"
            (Gfx11 Mtbuf 12, Gfx942 Mtbuf 12 "tbuffer_store_format_d16_x");
        TbufferStoreD16FormatXy "tbuffer_store_d16_format_xy"
            (Gfx11 Mtbuf 13, Gfx942 Mtbuf 13 "tbuffer_store_format_d16_xy");
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(2)], WRITES_MEMORY => {
        BufferStoreFormatXy "buffer_store_format_xy" (Gfx11 Mubuf 5, Gfx942 Mubuf 5);
        BufferStoreD16FormatXyz "buffer_store_d16_format_xyz"
            (Gfx11 Mubuf 14, Gfx942 Mubuf 14 "buffer_store_format_d16_xyz", Gfx10 Mubuf 134);
        BufferStoreD16FormatXyzw "buffer_store_d16_format_xyzw"
            (Gfx11 Mubuf 15, Gfx942 Mubuf 15 "buffer_store_format_d16_xyzw", Gfx10 Mubuf 135);
        TbufferStoreFormatXy "tbuffer_store_format_xy" (Gfx11 Mtbuf 5, Gfx942 Mtbuf 5);
        TbufferStoreD16FormatXyz "tbuffer_store_d16_format_xyz"
            (Gfx11 Mtbuf 14, Gfx942 Mtbuf 14 "tbuffer_store_format_d16_xyz");
        TbufferStoreD16FormatXyzw "tbuffer_store_d16_format_xyzw"
            (Gfx11 Mtbuf 15, Gfx942 Mtbuf 15 "tbuffer_store_format_d16_xyzw");
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(3)], WRITES_MEMORY => {
        BufferStoreFormatXyz "buffer_store_format_xyz" (Gfx11 Mubuf 6, Gfx942 Mubuf 6);
        TbufferStoreFormatXyz "tbuffer_store_format_xyz" (Gfx11 Mtbuf 6, Gfx942 Mtbuf 6);
    }
    [] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, data(4)], WRITES_MEMORY => {
        BufferStoreFormatXyzw "buffer_store_format_xyzw" (Gfx11 Mubuf 7, Gfx942 Mubuf 7);
        TbufferStoreFormatXyzw "tbuffer_store_format_xyzw" (Gfx11 Mtbuf 7, Gfx942 Mtbuf 7);
    }
    [] = [vgpr(B32)], GLOBAL_SYNC | READS_M0 | SIDE_EFFECTS => {
        DsGwsInit "ds_gws_init" (Gfx11 Ds 25, Gfx942 Ds 153; not Gfx12);
        DsGwsSemaBr "ds_gws_sema_br" (Gfx11 Ds 27, Gfx942 Ds 155; not Gfx12);
        DsGwsBarrier "ds_gws_barrier" (Gfx11 Ds 29, Gfx942 Ds 157; not Gfx12);
    }
    [] = [], GLOBAL_SYNC | READS_M0 | SIDE_EFFECTS => {
        DsGwsSemaReleaseAll "ds_gws_sema_release_all" (Gfx11 Ds 24, Gfx942 Ds 152; not Gfx12);
        DsGwsSemaV "ds_gws_sema_v" (Gfx11 Ds 26, Gfx942 Ds 154; not Gfx12);
        DsGwsSemaP "ds_gws_sema_p" (Gfx11 Ds 28, Gfx942 Ds 156; not Gfx12);
    }
}};}
pub(super) use memory_rows;
