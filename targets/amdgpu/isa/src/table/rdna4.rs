//! What RDNA3.5 and RDNA4 add, but for matrix products.

macro_rules! rdna4_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [sgpr(F32)] = [scalar(F32), scalar(F32)], COMMUTES => {
        SAddF32 "s_add_f32" [SCALAR_FLOATS] (Gfx11 Sop2 64);
        SMulF32 "s_mul_f32" [SCALAR_FLOATS] (Gfx11 Sop2 68);
        SMinF32 "s_min_f32" [SCALAR_FLOATS] (Gfx11 Sop2 66, Gfx12 Sop2 66 "s_min_num_f32");
        SMaxF32 "s_max_f32" [SCALAR_FLOATS] (Gfx11 Sop2 67, Gfx12 Sop2 67 "s_max_num_f32");
        SMinimumF32 "s_minimum_f32" (Gfx12 Sop2 79);
        SMaximumF32 "s_maximum_f32" (Gfx12 Sop2 80);
    }
    [sgpr(F32)] = [scalar(F32), scalar(F32)], PLAIN => {
        SSubF32 "s_sub_f32" [SCALAR_FLOATS] (Gfx11 Sop2 65);
    }
    [sgpr(F32)] = [scalar(F32), scalar(F32), tied(sgpr(F32))], COMMUTES => {
        SFmacF32 "s_fmac_f32" [SCALAR_FLOATS] (Gfx11 Sop2 71);
    }
    [sgpr(F32)] = [scalar(F32)], PLAIN => {
        SCeilF32 "s_ceil_f32" [SCALAR_FLOATS] (Gfx11 Sop1 96);
        SFloorF32 "s_floor_f32" [SCALAR_FLOATS] (Gfx11 Sop1 97);
        STruncF32 "s_trunc_f32" [SCALAR_FLOATS] (Gfx11 Sop1 98);
        SRndneF32 "s_rndne_f32" [SCALAR_FLOATS] (Gfx11 Sop1 99);
    }
    [] = [scalar(F32), scalar(F32)], WRITES_SCC => {
        SCmpLtF32 "s_cmp_lt_f32" [SCALAR_FLOATS] (Gfx11 Sopc 65) Compare(Less);
        SCmpEqF32 "s_cmp_eq_f32" [SCALAR_FLOATS] (Gfx11 Sopc 66) Compare(Equal);
        SCmpLeF32 "s_cmp_le_f32" [SCALAR_FLOATS] (Gfx11 Sopc 67) Compare(LessEqual);
        SCmpGtF32 "s_cmp_gt_f32" [SCALAR_FLOATS] (Gfx11 Sopc 68) Compare(Greater);
        SCmpLgF32 "s_cmp_lg_f32" [SCALAR_FLOATS] (Gfx11 Sopc 69) Compare(LessGreater);
        SCmpGeF32 "s_cmp_ge_f32" [SCALAR_FLOATS] (Gfx11 Sopc 70) Compare(GreaterEqual);
        SCmpOF32 "s_cmp_o_f32" [SCALAR_FLOATS] (Gfx11 Sopc 71) Compare(Ordered);
        SCmpUF32 "s_cmp_u_f32" [SCALAR_FLOATS] (Gfx11 Sopc 72) Compare(Unordered);
        SCmpNgeF32 "s_cmp_nge_f32" [SCALAR_FLOATS] (Gfx11 Sopc 73) Compare(NotGreaterEqual);
        SCmpNlgF32 "s_cmp_nlg_f32" [SCALAR_FLOATS] (Gfx11 Sopc 74) Compare(NotLessGreater);
        SCmpNgtF32 "s_cmp_ngt_f32" [SCALAR_FLOATS] (Gfx11 Sopc 75) Compare(NotGreater);
        SCmpNleF32 "s_cmp_nle_f32" [SCALAR_FLOATS] (Gfx11 Sopc 76) Compare(NotLessEqual);
        SCmpNeqF32 "s_cmp_neq_f32" [SCALAR_FLOATS] (Gfx11 Sopc 77) Compare(NotEqual);
        SCmpNltF32 "s_cmp_nlt_f32" [SCALAR_FLOATS] (Gfx11 Sopc 78) Compare(NotLess);
    }
    [sgpr(F16)] = [scalar(F16), scalar(F16)], COMMUTES => {
        SAddF16 "s_add_f16" [SCALAR_FLOATS] (Gfx11 Sop2 73);
        SMulF16 "s_mul_f16" [SCALAR_FLOATS] (Gfx11 Sop2 77);
        SMinF16 "s_min_f16" [SCALAR_FLOATS] (Gfx11 Sop2 75, Gfx12 Sop2 75 "s_min_num_f16");
        SMaxF16 "s_max_f16" [SCALAR_FLOATS] (Gfx11 Sop2 76, Gfx12 Sop2 76 "s_max_num_f16");
        SMinimumF16 "s_minimum_f16" (Gfx12 Sop2 81);
        SMaximumF16 "s_maximum_f16" (Gfx12 Sop2 82);
    }
    [sgpr(F16)] = [scalar(F16), scalar(F16)], PLAIN => {
        SSubF16 "s_sub_f16" [SCALAR_FLOATS] (Gfx11 Sop2 74);
    }
    [sgpr(F16)] = [scalar(F16), scalar(F16), tied(sgpr(F16))], COMMUTES => {
        SFmacF16 "s_fmac_f16" [SCALAR_FLOATS] (Gfx11 Sop2 78);
    }
    [sgpr(F16)] = [scalar(F16)], PLAIN => {
        SCeilF16 "s_ceil_f16" [SCALAR_FLOATS] (Gfx11 Sop1 107);
        SFloorF16 "s_floor_f16" [SCALAR_FLOATS] (Gfx11 Sop1 108);
        STruncF16 "s_trunc_f16" [SCALAR_FLOATS] (Gfx11 Sop1 109);
        SRndneF16 "s_rndne_f16" [SCALAR_FLOATS] (Gfx11 Sop1 110);
    }
    [] = [scalar(F16), scalar(F16)], WRITES_SCC => {
        SCmpLtF16 "s_cmp_lt_f16" [SCALAR_FLOATS] (Gfx11 Sopc 81) Compare(Less);
        SCmpEqF16 "s_cmp_eq_f16" [SCALAR_FLOATS] (Gfx11 Sopc 82) Compare(Equal);
        SCmpLeF16 "s_cmp_le_f16" [SCALAR_FLOATS] (Gfx11 Sopc 83) Compare(LessEqual);
        SCmpGtF16 "s_cmp_gt_f16" [SCALAR_FLOATS] (Gfx11 Sopc 84) Compare(Greater);
        SCmpLgF16 "s_cmp_lg_f16" [SCALAR_FLOATS] (Gfx11 Sopc 85) Compare(LessGreater);
        SCmpGeF16 "s_cmp_ge_f16" [SCALAR_FLOATS] (Gfx11 Sopc 86) Compare(GreaterEqual);
        SCmpOF16 "s_cmp_o_f16" [SCALAR_FLOATS] (Gfx11 Sopc 87) Compare(Ordered);
        SCmpUF16 "s_cmp_u_f16" [SCALAR_FLOATS] (Gfx11 Sopc 88) Compare(Unordered);
        SCmpNgeF16 "s_cmp_nge_f16" [SCALAR_FLOATS] (Gfx11 Sopc 89) Compare(NotGreaterEqual);
        SCmpNlgF16 "s_cmp_nlg_f16" [SCALAR_FLOATS] (Gfx11 Sopc 90) Compare(NotLessGreater);
        SCmpNgtF16 "s_cmp_ngt_f16" [SCALAR_FLOATS] (Gfx11 Sopc 91) Compare(NotGreater);
        SCmpNleF16 "s_cmp_nle_f16" [SCALAR_FLOATS] (Gfx11 Sopc 92) Compare(NotLessEqual);
        SCmpNeqF16 "s_cmp_neq_f16" [SCALAR_FLOATS] (Gfx11 Sopc 93) Compare(NotEqual);
        SCmpNltF16 "s_cmp_nlt_f16" [SCALAR_FLOATS] (Gfx11 Sopc 94) Compare(NotLess);
    }
    [sgpr(F32)] = [scalar(F32), scalar(F32), literal(F32)], PLAIN => {
        SFmaakF32 "s_fmaak_f32" [SCALAR_FLOATS] (Gfx11 Sop2 69);
    }
    [sgpr(F32)] = [scalar(F32), literal(F32), scalar(F32)], PLAIN => {
        SFmamkF32 "s_fmamk_f32" [SCALAR_FLOATS] (Gfx11 Sop2 70);
    }
    [sgpr(V2F16)] = [scalar(F32), scalar(F32)], PLAIN => {
        SCvtPkRtzF16F32 "s_cvt_pk_rtz_f16_f32" [SCALAR_FLOATS] (Gfx11 Sop2 72);
    }
    [sgpr(F32)] = [scalar(I32)], PLAIN => {
        SCvtF32I32 "s_cvt_f32_i32" [SCALAR_FLOATS] (Gfx11 Sop1 100);
    }
    [sgpr(F32)] = [scalar(B32)], PLAIN => {
        SCvtF32U32 "s_cvt_f32_u32" [SCALAR_FLOATS] (Gfx11 Sop1 101);
        SCvtHiF32F16 "s_cvt_hi_f32_f16" [SCALAR_FLOATS] (Gfx11 Sop1 106);
    }
    [sgpr(I32)] = [scalar(F32)], PLAIN => {
        SCvtI32F32 "s_cvt_i32_f32" [SCALAR_FLOATS] (Gfx11 Sop1 102);
    }
    [sgpr(B32)] = [scalar(F32)], PLAIN => {
        SCvtU32F32 "s_cvt_u32_f32" [SCALAR_FLOATS] (Gfx11 Sop1 103);
    }
    [sgpr(F16)] = [scalar(F32)], PLAIN => {
        SCvtF16F32 "s_cvt_f16_f32" [SCALAR_FLOATS] (Gfx11 Sop1 104);
    }
    [sgpr(F32)] = [scalar(F16)], PLAIN => {
        SCvtF32F16 "s_cvt_f32_f16" [SCALAR_FLOATS] (Gfx11 Sop1 105);
    }
    [sgpr(B64)] = [scalar(B64), scalar(B64)], COMMUTES => {
        SAddNcU64 "s_add_nc_u64" (Gfx12 Sop2 83);
        SMulU64 "s_mul_u64" (Gfx12 Sop2 85);
    }
    [sgpr(B64)] = [scalar(B64), scalar(B64)], PLAIN => {
        SSubNcU64 "s_sub_nc_u64" (Gfx12 Sop2 84);
    }
    [] = [BARRIER_NUMBER], SIDE_EFFECTS => {
        SBarrierSignal "s_barrier_signal" (Gfx12 Sop1 78);
    }
    [] = [], IMMEDIATE | SIDE_EFFECTS => {
        SBarrierWait "s_barrier_wait" (Gfx12 Sopp 20);
        SWaitLoadcnt "s_wait_loadcnt" (Gfx12 Sopp 64);
        SWaitStorecnt "s_wait_storecnt" (Gfx12 Sopp 65);
        SWaitSamplecnt "s_wait_samplecnt" (Gfx12 Sopp 66);
        SWaitBvhcnt "s_wait_bvhcnt" (Gfx12 Sopp 67);
        SWaitExpcnt "s_wait_expcnt" (Gfx12 Sopp 68);
        SWaitDscnt "s_wait_dscnt" (Gfx12 Sopp 70);
        SWaitKmcnt "s_wait_kmcnt" (Gfx12 Sopp 71);
        SWaitLoadcntDscnt "s_wait_loadcnt_dscnt" (Gfx12 Sopp 72);
        SWaitStorecntDscnt "s_wait_storecnt_dscnt" (Gfx12 Sopp 73);
    }
    [sgprs(1)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadI8 "s_load_i8" (Gfx12 Smem 8) Load(Access::I8);
        SLoadU8 "s_load_u8" (Gfx12 Smem 9) Load(Access::U8);
        SLoadI16 "s_load_i16" (Gfx12 Smem 10) Load(Access::I16);
        SLoadU16 "s_load_u16" (Gfx12 Smem 11) Load(Access::U16);
    }
    [sgprs(3)] = [sgpr(B64), optional(sgpr(B32))], PLAIN => {
        SLoadB96 "s_load_b96" (Gfx12 Smem 5) Load(Access::B96);
    }
    [sgprs(1)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadI8 "s_buffer_load_i8" (Gfx12 Smem 24) Load(Access::I8);
        SBufferLoadU8 "s_buffer_load_u8" (Gfx12 Smem 25) Load(Access::U8);
        SBufferLoadI16 "s_buffer_load_i16" (Gfx12 Smem 26) Load(Access::I16);
        SBufferLoadU16 "s_buffer_load_u16" (Gfx12 Smem 27) Load(Access::U16);
    }
    [sgprs(3)] = [sgprs(4), optional(sgpr(B32))], PLAIN => {
        SBufferLoadB96 "s_buffer_load_b96" (Gfx12 Smem 21) Load(Access::B96);
    }
    [] = [], SIDE_EFFECTS => {
        GlobalInv "global_inv" (Gfx12 Global 43);
        GlobalWb "global_wb" (Gfx12 Global 44);
        GlobalWbinv "global_wbinv" (Gfx12 Global 79);
    }
    [] = [vgpr(B32), data(1)], PLAIN => {
        DsSubClampU32 "ds_sub_clamp_u32" (Gfx12 Ds 153) Atomic(SaturatingSub, B32);
    }
    [data(1)] = [vgpr(B32), data(1)], PLAIN => {
        DsSubClampRtnU32 "ds_sub_clamp_rtn_u32" (Gfx12 Ds 169) Atomic(SaturatingSub, B32);
    }
    [optional(data(1))] = [vgpr(B64), ABSENT, data(1)], PLAIN => {
        FlatAtomicSubClampU32 "flat_atomic_sub_clamp_u32" (Gfx12 Flat 55) Atomic(SaturatingSub, B32);
    }
    [optional(data(1))] = [optional(vgpr(B32)), sgprs(4), BUFFER_OFFSET, tied(data(1))], PLAIN => {
        BufferAtomicPkAddBf16 "buffer_atomic_pk_add_bf16" (Gfx12 Mubuf 90, Gfx950 Mubuf 82) Atomic(Add, V2Bf16);
    }
    [vgpr(F16)] = [any(F16), any(F16)], COMMUTES => {
        VMinimumF16 "v_minimum_f16" (Gfx12 Vop3 871);
        VMaximumF16 "v_maximum_f16" (Gfx12 Vop3 872);
    }
    [vgpr(F32)] = [any(F32), any(F32)], COMMUTES => {
        VMinimumF32 "v_minimum_f32" (Gfx12 Vop3 869);
        VMaximumF32 "v_maximum_f32" (Gfx12 Vop3 870);
    }
    [vgpr(F64)] = [any(F64), any(F64)], COMMUTES => {
        VMinimumF64 "v_minimum_f64" (Gfx12 Vop3 833);
        VMaximumF64 "v_maximum_f64" (Gfx12 Vop3 834);
    }
    [vgpr(V2F16)] = [any(V2F16), any(V2F16)], COMMUTES => {
        VPkMinimumF16 "v_pk_minimum_f16" (Gfx12 Vop3p 29);
        VPkMaximumF16 "v_pk_maximum_f16" (Gfx12 Vop3p 30);
    }
    [vgpr(F16)] = [any(F16), any(F16), any(F16)], COMMUTES => {
        VMinimum3F16 "v_minimum3_f16" (Gfx12 Vop3 559);
        VMaximum3F16 "v_maximum3_f16" (Gfx12 Vop3 560);
        VMinimummaximumF16 "v_minimummaximum_f16" (Gfx12 Vop3 622);
        VMaximumminimumF16 "v_maximumminimum_f16" (Gfx12 Vop3 623);
    }
    [vgpr(F32)] = [any(F32), any(F32), any(F32)], COMMUTES => {
        VMinimum3F32 "v_minimum3_f32" (Gfx12 Vop3 557, Gfx950 Vop3 680);
        VMaximum3F32 "v_maximum3_f32" (Gfx12 Vop3 558, Gfx950 Vop3 681);
        VMinimummaximumF32 "v_minimummaximum_f32" (Gfx12 Vop3 620);
        VMaximumminimumF32 "v_maximumminimum_f32" (Gfx12 Vop3 621);
    }
    [sgpr(F32)] = [scalar(F32)], TRANSCENDENTAL | IGNORES_EXEC => {
        VSExpF32 "v_s_exp_f32" (Gfx12 Vop3 640);
        VSLogF32 "v_s_log_f32" (Gfx12 Vop3 642);
        VSRcpF32 "v_s_rcp_f32" (Gfx12 Vop3 644);
        VSRsqF32 "v_s_rsq_f32" (Gfx12 Vop3 646);
        VSSqrtF32 "v_s_sqrt_f32" (Gfx12 Vop3 648);
    }
    [sgpr(F16)] = [scalar(F16)], TRANSCENDENTAL | IGNORES_EXEC => {
        VSExpF16 "v_s_exp_f16" (Gfx12 Vop3 641);
        VSLogF16 "v_s_log_f16" (Gfx12 Vop3 643);
        VSRcpF16 "v_s_rcp_f16" (Gfx12 Vop3 645);
        VSRsqF16 "v_s_rsq_f16" (Gfx12 Vop3 647);
        VSSqrtF16 "v_s_sqrt_f16" (Gfx12 Vop3 649);
    }
}};}
pub(super) use rdna4_rows;
