//! Vector arithmetic, conversions and lane exchanges.

macro_rules! vector_rows { ($next:ident $($later:ident)*; $($earlier:tt)*) => { $next! { $($later)*; $($earlier)*
    [vgpr(B32)] = [any(B32), any(B32), LANE_MASK], SIGN_MODIFIERS => {
        VCndmaskB32 "v_cndmask_b32" (Gfx11 Vop2 1, Gfx942 Vop2 0);
    }
    [vgpr(F32)] = [any(V2F16), any(V2F16), tied(vgpr(F32))], DOT | ONLY_SHORT => {
        VDot2accF32F16 "v_dot2acc_f32_f16" (Gfx11 Vop2 2, Gfx942 Vop2 55 "v_dot2c_f32_f16"; not Gfx12);
    }
    [vgpr(F32)] = [any(F32), any(F32)], COMMUTES => {
        VAddF32 "v_add_f32" (Gfx11 Vop2 3, Gfx942 Vop2 1);
        VMulDx9ZeroF32 "v_mul_dx9_zero_f32" (Gfx11 Vop2 7, Gfx942 Vop3 673 "v_mul_legacy_f32");
        VMulF32 "v_mul_f32" (Gfx11 Vop2 8, Gfx942 Vop2 5);
        VMinF32 "v_min_f32" (Gfx11 Vop2 15, Gfx942 Vop2 10, Gfx12 Vop2 21 "v_min_num_f32");
        VMaxF32 "v_max_f32" (Gfx11 Vop2 16, Gfx942 Vop2 11, Gfx12 Vop2 22 "v_max_num_f32");
    }
    [vgpr(F32)] = [any(F32), any(F32)], PLAIN => {
        VSubF32 "v_sub_f32" (Gfx11 Vop2 4, Gfx942 Vop2 2) Reverses(VSubrevF32);
        VSubrevF32 "v_subrev_f32" (Gfx11 Vop2 5, Gfx942 Vop2 3) Reverses(VSubF32);
    }
    [vgpr(F32)] = [any(F32), any(F32), tied(vgpr(F32))], COMMUTES => {
        VFmacDx9ZeroF32 "v_fmac_dx9_zero_f32" (Gfx11 Vop2 6, Gfx10 Vop2 6 "v_fmac_legacy_f32"; not Gfx12);
        VFmacF32 "v_fmac_f32" (Gfx11 Vop2 43, Gfx942 Vop2 59);
    }
    [vgpr(I32)] = [any(I32), any(I32)], COMMUTES => {
        VMulI32I24 "v_mul_i32_i24" (Gfx11 Vop2 9, Gfx942 Vop2 6);
        VMulHiI32I24 "v_mul_hi_i32_i24" (Gfx11 Vop2 10, Gfx942 Vop2 7);
        VMinI32 "v_min_i32" (Gfx11 Vop2 17, Gfx942 Vop2 12);
        VMaxI32 "v_max_i32" (Gfx11 Vop2 18, Gfx942 Vop2 13);
        VAddNcI32 "v_add_nc_i32" (Gfx11 Vop3 806, Gfx942 Vop3 668 "v_add_i32", Gfx10 Vop3 895 "v_add_nc_i32");
        VMulHiI32 "v_mul_hi_i32" (Gfx11 Vop3 814, Gfx942 Vop3 647, Gfx10 Vop3 364);
    }
    [vgpr(B32)] = [any(B32), any(B32)], COMMUTES => {
        VMulU32U24 "v_mul_u32_u24" (Gfx11 Vop2 11, Gfx942 Vop2 8);
        VMulHiU32U24 "v_mul_hi_u32_u24" (Gfx11 Vop2 12, Gfx942 Vop2 9);
        VMinU32 "v_min_u32" (Gfx11 Vop2 19, Gfx942 Vop2 14);
        VMaxU32 "v_max_u32" (Gfx11 Vop2 20, Gfx942 Vop2 15);
        VAndB32 "v_and_b32" (Gfx11 Vop2 27, Gfx942 Vop2 19);
        VOrB32 "v_or_b32" (Gfx11 Vop2 28, Gfx942 Vop2 20);
        VXorB32 "v_xor_b32" (Gfx11 Vop2 29, Gfx942 Vop2 21);
        VXnorB32 "v_xnor_b32" (Gfx11 Vop2 30, Gfx942 Vop2 61);
        VAddNcU32 "v_add_nc_u32" (Gfx11 Vop2 37, Gfx942 Vop2 52 "v_add_u32", Gfx10 Vop2 37 "v_add_nc_u32");
        VMulLoU32 "v_mul_lo_u32" (Gfx11 Vop3 812, Gfx942 Vop3 645, Gfx10 Vop3 361);
        VMulHiU32 "v_mul_hi_u32" (Gfx11 Vop3 813, Gfx942 Vop3 646, Gfx10 Vop3 362);
    }
    [vgpr(B32)] = [any(B32), any(B32)], PLAIN => {
        VLshlrevB32 "v_lshlrev_b32" (Gfx11 Vop2 24, Gfx942 Vop2 18, Gfx10 Vop2 26);
        VLshrrevB32 "v_lshrrev_b32" (Gfx11 Vop2 25, Gfx942 Vop2 16, Gfx10 Vop2 22);
        VSubNcU32 "v_sub_nc_u32" (Gfx11 Vop2 38, Gfx942 Vop2 53 "v_sub_u32", Gfx10 Vop2 38 "v_sub_nc_u32")
            Reverses(VSubrevNcU32);
        VSubrevNcU32 "v_subrev_nc_u32" (Gfx11 Vop2 39, Gfx942 Vop2 54 "v_subrev_u32", Gfx10 Vop2 39 "v_subrev_nc_u32")
            Reverses(VSubNcU32);
        VBfmB32 "v_bfm_b32" (Gfx11 Vop3 797, Gfx942 Vop3 659, Gfx10 Vop3 867);
        VBcntU32B32 "v_bcnt_u32_b32" (Gfx11 Vop3 798, Gfx942 Vop3 651, Gfx10 Vop3 868);
        VMbcntLoU32B32 "v_mbcnt_lo_u32_b32" (Gfx11 Vop3 799, Gfx942 Vop3 652, Gfx10 Vop3 869);
        VMbcntHiU32B32 "v_mbcnt_hi_u32_b32" (Gfx11 Vop3 800, Gfx942 Vop3 653, Gfx10 Vop3 870);
    }
    [vgpr(I32)] = [any(I32), any(I32)], PLAIN => {
        VAshrrevI32 "v_ashrrev_i32" (Gfx11 Vop2 26, Gfx942 Vop2 17, Gfx10 Vop2 24);
        VSubNcI32 "v_sub_nc_i32" (Gfx11 Vop3 805, Gfx942 Vop3 669 "v_sub_i32", Gfx10 Vop3 886 "v_sub_nc_i32");
    }
    [vgpr(B32), LANE_MASK] = [any(B32), any(B32), LANE_MASK], COMMUTES => {
        VAddCoCiU32 "v_add_co_ci_u32" (Gfx11 Vop2 32, Gfx942 Vop2 28 "v_addc_co_u32", Gfx10 Vop2 40 "v_add_co_ci_u32");
    }
    [vgpr(B32), LANE_MASK] = [any(B32), any(B32), LANE_MASK], PLAIN => {
        VSubCoCiU32 "v_sub_co_ci_u32" (Gfx11 Vop2 33, Gfx942 Vop2 29 "v_subb_co_u32", Gfx10 Vop2 41 "v_sub_co_ci_u32")
            Reverses(VSubrevCoCiU32);
        VSubrevCoCiU32 "v_subrev_co_ci_u32"
            (Gfx11 Vop2 34, Gfx942 Vop2 30 "v_subbrev_co_u32", Gfx10 Vop2 42 "v_subrev_co_ci_u32")
            Reverses(VSubCoCiU32);
    }
    [vgpr(F32)] = [any(F32), literal(F32), vgpr(F32)], ONLY_SHORT => {
        VFmamkF32 "v_fmamk_f32" (Gfx11 Vop2 44, Gfx942 Vop2 23; not Gfx90a);
    }
    [vgpr(F32)] = [any(F32), vgpr(F32), literal(F32)], ONLY_SHORT | COMMUTES => {
        VFmaakF32 "v_fmaak_f32" (Gfx11 Vop2 45, Gfx942 Vop2 24; not Gfx90a);
    }
    [vgpr(V2F16)] = [any(F32), any(F32)], PLAIN => {
        VCvtPkRtzF16F32 "v_cvt_pk_rtz_f16_f32" (Gfx11 Vop2 47, Gfx942 Vop3 662 "v_cvt_pkrtz_f16_f32");
    }
    [vgpr(F16)] = [any(F16), any(F16)], COMMUTES => {
        VAddF16 "v_add_f16" (Gfx11 Vop2 50, Gfx942 Vop2 31);
        VMulF16 "v_mul_f16" (Gfx11 Vop2 53, Gfx942 Vop2 34);
        VMaxF16 "v_max_f16" (Gfx11 Vop2 57, Gfx942 Vop2 45, Gfx12 Vop2 49 "v_max_num_f16");
        VMinF16 "v_min_f16" (Gfx11 Vop2 58, Gfx942 Vop2 46, Gfx12 Vop2 48 "v_min_num_f16");
    }
    [vgpr(F16)] = [any(F16), any(F16)], PLAIN => {
        VSubF16 "v_sub_f16" (Gfx11 Vop2 51, Gfx942 Vop2 32) Reverses(VSubrevF16);
        VSubrevF16 "v_subrev_f16" (Gfx11 Vop2 52, Gfx942 Vop2 33) Reverses(VSubF16);
    }
    [vgpr(F16)] = [any(F16), any(F16), tied(vgpr(F16))], COMMUTES => {
        VFmacF16 "v_fmac_f16" (Gfx11 Vop2 54);
        VMacF16 "v_mac_f16" (Gfx942 Vop2 35);
    }
    [vgpr(F16)] = [any(F16), literal(F16), vgpr(F16)], ONLY_SHORT => {
        VFmamkF16 "v_fmamk_f16" (Gfx11 Vop2 55);
        VMadmkF16 "v_madmk_f16" (Gfx942 Vop2 36);
    }
    [vgpr(F16)] = [any(F16), vgpr(F16), literal(F16)], ONLY_SHORT | COMMUTES => {
        VFmaakF16 "v_fmaak_f16" (Gfx11 Vop2 56);
        VMadakF16 "v_madak_f16" (Gfx942 Vop2 37);
    }
    [vgpr(F16)] = [any(F16), any(I16)], PLAIN => {
        VLdexpF16 "v_ldexp_f16" (Gfx11 Vop2 59, Gfx942 Vop2 51);
    }
    [] = [], SIDE_EFFECTS => {
        VNop "v_nop" (Gfx11 Vop1 0, Gfx942 Vop1 0);
    }
    [vgpr(B32)] = [any(B32)], PLAIN => {
        VMovB32 "v_mov_b32" (Gfx11 Vop1 1, Gfx942 Vop1 1);
        VNotB32 "v_not_b32" (Gfx11 Vop1 55, Gfx942 Vop1 43);
        VBfrevB32 "v_bfrev_b32" (Gfx11 Vop1 56, Gfx942 Vop1 44);
    }
    [sgpr(B32)] = [vgpr(B32)], CROSS_LANE | ONLY_SHORT => {
        VReadfirstlaneB32 "v_readfirstlane_b32" (Gfx11 Vop1 2, Gfx942 Vop1 2);
    }
    [vgpr(I32)] = [any(F64)], PLAIN => {
        VCvtI32F64 "v_cvt_i32_f64" (Gfx11 Vop1 3, Gfx942 Vop1 3);
        VFrexpExpI32F64 "v_frexp_exp_i32_f64" (Gfx11 Vop1 60, Gfx942 Vop1 48);
    }
    [vgpr(F64)] = [any(I32)], PLAIN => {
        VCvtF64I32 "v_cvt_f64_i32" (Gfx11 Vop1 4, Gfx942 Vop1 4);
    }
    [vgpr(F32)] = [any(I32)], PLAIN => {
        VCvtF32I32 "v_cvt_f32_i32" (Gfx11 Vop1 5, Gfx942 Vop1 5);
    }
    [vgpr(F32)] = [any(B32)], PLAIN => {
        VCvtF32U32 "v_cvt_f32_u32" (Gfx11 Vop1 6, Gfx942 Vop1 6);
        VCvtOffF32I4 "v_cvt_off_f32_i4" (Gfx11 Vop1 14, Gfx942 Vop1 14);
        VCvtF32Ubyte0 "v_cvt_f32_ubyte0" (Gfx11 Vop1 17, Gfx942 Vop1 17);
        VCvtF32Ubyte1 "v_cvt_f32_ubyte1" (Gfx11 Vop1 18, Gfx942 Vop1 18);
        VCvtF32Ubyte2 "v_cvt_f32_ubyte2" (Gfx11 Vop1 19, Gfx942 Vop1 19);
        VCvtF32Ubyte3 "v_cvt_f32_ubyte3" (Gfx11 Vop1 20, Gfx942 Vop1 20);
        VCvtF32Fp8 "v_cvt_f32_fp8" [FLOAT8] (Gfx942 Vop1 84, Gfx12 Vop1 108);
        VCvtF32Bf8 "v_cvt_f32_bf8" [FLOAT8] (Gfx942 Vop1 85, Gfx12 Vop1 109);
    }
    [vgpr(B32)] = [any(F32)], PLAIN => {
        VCvtU32F32 "v_cvt_u32_f32" (Gfx11 Vop1 7, Gfx942 Vop1 7);
    }
    [vgpr(I32)] = [any(F32)], PLAIN => {
        VCvtI32F32 "v_cvt_i32_f32" (Gfx11 Vop1 8, Gfx942 Vop1 8);
        VCvtNearestI32F32 "v_cvt_nearest_i32_f32" (Gfx11 Vop1 12, Gfx942 Vop1 12 "v_cvt_rpi_i32_f32");
        VCvtFloorI32F32 "v_cvt_floor_i32_f32" (Gfx11 Vop1 13, Gfx942 Vop1 13 "v_cvt_flr_i32_f32");
        VFrexpExpI32F32 "v_frexp_exp_i32_f32" (Gfx11 Vop1 63, Gfx942 Vop1 51);
    }
    [vgpr(F16)] = [any(F32)], PLAIN => {
        VCvtF16F32 "v_cvt_f16_f32" (Gfx11 Vop1 10, Gfx942 Vop1 10);
    }
    [vgpr(F32)] = [any(F16)], PLAIN => {
        VCvtF32F16 "v_cvt_f32_f16" (Gfx11 Vop1 11, Gfx942 Vop1 11);
    }
    [vgpr(F32)] = [any(F64)], PLAIN => {
        VCvtF32F64 "v_cvt_f32_f64" (Gfx11 Vop1 15, Gfx942 Vop1 15);
    }
    [vgpr(F64)] = [any(F32)], PLAIN => {
        VCvtF64F32 "v_cvt_f64_f32" (Gfx11 Vop1 16, Gfx942 Vop1 16);
    }
    [vgpr(B32)] = [any(F64)], PLAIN => {
        VCvtU32F64 "v_cvt_u32_f64" (Gfx11 Vop1 21, Gfx942 Vop1 21);
    }
    [vgpr(F64)] = [any(B32)], PLAIN => {
        VCvtF64U32 "v_cvt_f64_u32" (Gfx11 Vop1 22, Gfx942 Vop1 22);
    }
    [vgpr(F64)] = [any(F64)], PLAIN => {
        VTruncF64 "v_trunc_f64" (Gfx11 Vop1 23, Gfx942 Vop1 23);
        VCeilF64 "v_ceil_f64" (Gfx11 Vop1 24, Gfx942 Vop1 24);
        VRndneF64 "v_rndne_f64" (Gfx11 Vop1 25, Gfx942 Vop1 25);
        VFloorF64 "v_floor_f64" (Gfx11 Vop1 26, Gfx942 Vop1 26);
        VFrexpMantF64 "v_frexp_mant_f64" (Gfx11 Vop1 61, Gfx942 Vop1 49);
        VFractF64 "v_fract_f64" (Gfx11 Vop1 62, Gfx942 Vop1 50);
    }
    [vgpr(B16)] = [any(B16)], PLAIN => {
        VMovB16 "v_mov_b16" (Gfx11 Vop1 28; not Gfx10);
        VNotB16 "v_not_b16" (Gfx11 Vop1 105; not Gfx10);
    }
    [vgpr(F32)] = [any(F32)], PLAIN => {
        VFractF32 "v_fract_f32" (Gfx11 Vop1 32, Gfx942 Vop1 27);
        VTruncF32 "v_trunc_f32" (Gfx11 Vop1 33, Gfx942 Vop1 28);
        VCeilF32 "v_ceil_f32" (Gfx11 Vop1 34, Gfx942 Vop1 29);
        VRndneF32 "v_rndne_f32" (Gfx11 Vop1 35, Gfx942 Vop1 30);
        VFloorF32 "v_floor_f32" (Gfx11 Vop1 36, Gfx942 Vop1 31);
        VFrexpMantF32 "v_frexp_mant_f32" (Gfx11 Vop1 64, Gfx942 Vop1 52);
    }
    [vgpr(F32)] = [any(F32)], TRANSCENDENTAL => {
        VExpF32 "v_exp_f32" (Gfx11 Vop1 37, Gfx942 Vop1 32);
        VLogF32 "v_log_f32" (Gfx11 Vop1 39, Gfx942 Vop1 33);
        VRcpF32 "v_rcp_f32" (Gfx11 Vop1 42, Gfx942 Vop1 34);
        VRcpIflagF32 "v_rcp_iflag_f32" (Gfx11 Vop1 43, Gfx942 Vop1 35);
        VRsqF32 "v_rsq_f32" (Gfx11 Vop1 46, Gfx942 Vop1 36);
        VSqrtF32 "v_sqrt_f32" (Gfx11 Vop1 51, Gfx942 Vop1 39);
        VSinF32 "v_sin_f32" (Gfx11 Vop1 53, Gfx942 Vop1 41);
        VCosF32 "v_cos_f32" (Gfx11 Vop1 54, Gfx942 Vop1 42);
    }
    [vgpr(F64)] = [any(F64)], TRANSCENDENTAL => {
        VRcpF64 "v_rcp_f64" (Gfx11 Vop1 47, Gfx942 Vop1 37);
        VRsqF64 "v_rsq_f64" (Gfx11 Vop1 49, Gfx942 Vop1 38);
        VSqrtF64 "v_sqrt_f64" (Gfx11 Vop1 52, Gfx942 Vop1 40);
    }
    [vgpr(I32)] = [any(B32)], PLAIN => {
        VClzI32U32 "v_clz_i32_u32" (Gfx11 Vop1 57, Gfx942 Vop1 45 "v_ffbh_u32");
        VCtzI32B32 "v_ctz_i32_b32" (Gfx11 Vop1 58, Gfx942 Vop1 46 "v_ffbl_b32");
    }
    [vgpr(I32)] = [any(I32)], PLAIN => {
        VClsI32 "v_cls_i32" (Gfx11 Vop1 59, Gfx942 Vop1 47 "v_ffbh_i32");
    }
    [vgpr(B32)] = [any(B32)], READS_M0 | SIDE_EFFECTS => {
        VMovreldB32 "v_movreld_b32" (Gfx11 Vop1 66);
    }
    [vgpr(B32)] = [vgpr(B32)], READS_M0 | SIDE_EFFECTS => {
        VMovrelsB32 "v_movrels_b32" (Gfx11 Vop1 67);
    }
    [vgpr(F16)] = [any(B16)], PLAIN => {
        VCvtF16U16 "v_cvt_f16_u16" (Gfx11 Vop1 80, Gfx942 Vop1 57);
    }
    [vgpr(F16)] = [any(I16)], PLAIN => {
        VCvtF16I16 "v_cvt_f16_i16" (Gfx11 Vop1 81, Gfx942 Vop1 58);
    }
    [vgpr(B16)] = [any(F16)], PLAIN => {
        VCvtU16F16 "v_cvt_u16_f16" (Gfx11 Vop1 82, Gfx942 Vop1 59);
        VCvtNormU16F16 "v_cvt_norm_u16_f16" (Gfx11 Vop1 100, Gfx942 Vop1 78);
    }
    [vgpr(I16)] = [any(F16)], PLAIN => {
        VCvtI16F16 "v_cvt_i16_f16" (Gfx11 Vop1 83, Gfx942 Vop1 60);
        VFrexpExpI16F16 "v_frexp_exp_i16_f16" (Gfx11 Vop1 90, Gfx942 Vop1 67);
        VCvtNormI16F16 "v_cvt_norm_i16_f16" (Gfx11 Vop1 99, Gfx942 Vop1 77);
    }
    [vgpr(F16)] = [any(F16)], TRANSCENDENTAL => {
        VRcpF16 "v_rcp_f16" (Gfx11 Vop1 84, Gfx942 Vop1 61);
        VSqrtF16 "v_sqrt_f16" (Gfx11 Vop1 85, Gfx942 Vop1 62);
        VRsqF16 "v_rsq_f16" (Gfx11 Vop1 86, Gfx942 Vop1 63);
        VLogF16 "v_log_f16" (Gfx11 Vop1 87, Gfx942 Vop1 64);
        VExpF16 "v_exp_f16" (Gfx11 Vop1 88, Gfx942 Vop1 65);
        VSinF16 "v_sin_f16" (Gfx11 Vop1 96, Gfx942 Vop1 73);
        VCosF16 "v_cos_f16" (Gfx11 Vop1 97, Gfx942 Vop1 74);
    }
    [vgpr(F16)] = [any(F16)], PLAIN => {
        VFrexpMantF16 "v_frexp_mant_f16" (Gfx11 Vop1 89, Gfx942 Vop1 66);
        VFloorF16 "v_floor_f16" (Gfx11 Vop1 91, Gfx942 Vop1 68);
        VCeilF16 "v_ceil_f16" (Gfx11 Vop1 92, Gfx942 Vop1 69);
        VTruncF16 "v_trunc_f16" (Gfx11 Vop1 93, Gfx942 Vop1 70);
        VRndneF16 "v_rndne_f16" (Gfx11 Vop1 94, Gfx942 Vop1 71);
        VFractF16 "v_fract_f16" (Gfx11 Vop1 95, Gfx942 Vop1 72);
    }
    [vgpr(B16)] = [any(B32)], PLAIN => {
        VSatPkU8I16 "v_sat_pk_u8_i16" (Gfx11 Vop1 98, Gfx942 Vop1 79);
    }
    [vgpr(B32)] = [vgpr(B32)], SIDE_EFFECTS | ONLY_SHORT => {
        VSwapB32 "v_swap_b32" (Gfx11 Vop1 101, Gfx942 Vop1 81);
    }
    [vgpr(B16)] = [vgpr(B16)], SIDE_EFFECTS | ONLY_SHORT => {
        VSwapB16 "v_swap_b16" (Gfx11 Vop1 102; not Gfx10);
    }
    [vgpr(B32)] = [vgpr(B32)], CROSS_LANE | ONLY_SHORT => {
        VPermlane64B32 "v_permlane64_b32" (Gfx11 Vop1 103; not Gfx10);
    }
    [vgpr(I32)] = [any(I16)], PLAIN => {
        VCvtI32I16 "v_cvt_i32_i16" (Gfx11 Vop1 106; not Gfx10);
    }
    [vgpr(B32)] = [any(B16)], PLAIN => {
        VCvtU32U16 "v_cvt_u32_u16" (Gfx11 Vop1 107; not Gfx10);
    }
    [vgpr(F32)] = [any(F32), any(F32), any(F32)], COMMUTES => {
        VFmaDx9ZeroF32 "v_fma_dx9_zero_f32" (Gfx11 Vop3 521, Gfx10 Vop3 320 "v_fma_legacy_f32");
        VFmaF32 "v_fma_f32" (Gfx11 Vop3 531, Gfx942 Vop3 459, Gfx10 Vop3 331);
        VMin3F32 "v_min3_f32" (Gfx11 Vop3 537, Gfx942 Vop3 464, Gfx12 Vop3 553 "v_min3_num_f32", Gfx10 Vop3 337);
        VMax3F32 "v_max3_f32" (Gfx11 Vop3 540, Gfx942 Vop3 467, Gfx12 Vop3 554 "v_max3_num_f32", Gfx10 Vop3 340);
        VMed3F32 "v_med3_f32" (Gfx11 Vop3 543, Gfx942 Vop3 470, Gfx12 Vop3 561 "v_med3_num_f32", Gfx10 Vop3 343);
        VMaxminF32 "v_maxmin_f32" (Gfx11 Vop3 606, Gfx12 Vop3 617 "v_maxmin_num_f32"; not Gfx10);
        VMinmaxF32 "v_minmax_f32" (Gfx11 Vop3 607, Gfx12 Vop3 616 "v_minmax_num_f32"; not Gfx10);
    }
    [vgpr(I32)] = [any(I32), any(I32), any(I32)], COMMUTES => {
        VMadI32I24 "v_mad_i32_i24" (Gfx11 Vop3 522, Gfx942 Vop3 450, Gfx10 Vop3 322);
        VMin3I32 "v_min3_i32" (Gfx11 Vop3 538, Gfx942 Vop3 465, Gfx10 Vop3 338);
        VMax3I32 "v_max3_i32" (Gfx11 Vop3 541, Gfx942 Vop3 468, Gfx10 Vop3 341);
        VMed3I32 "v_med3_i32" (Gfx11 Vop3 544, Gfx942 Vop3 471, Gfx10 Vop3 344);
        VMaxminI32 "v_maxmin_i32" (Gfx11 Vop3 612; not Gfx10);
        VMinmaxI32 "v_minmax_i32" (Gfx11 Vop3 613; not Gfx10);
    }
    [vgpr(B32)] = [any(B32), any(B32), any(B32)], COMMUTES => {
        VMadU32U24 "v_mad_u32_u24" (Gfx11 Vop3 523, Gfx942 Vop3 451, Gfx10 Vop3 323);
        VMin3U32 "v_min3_u32" (Gfx11 Vop3 539, Gfx942 Vop3 466, Gfx10 Vop3 339);
        VMax3U32 "v_max3_u32" (Gfx11 Vop3 542, Gfx942 Vop3 469, Gfx10 Vop3 342);
        VMed3U32 "v_med3_u32" (Gfx11 Vop3 545, Gfx942 Vop3 472, Gfx10 Vop3 345);
        VXor3B32 "v_xor3_b32" (Gfx11 Vop3 576, Gfx10 Vop3 376);
        VXadU32 "v_xad_u32" (Gfx11 Vop3 581, Gfx942 Vop3 499, Gfx10 Vop3 837);
        VAddLshlU32 "v_add_lshl_u32" (Gfx11 Vop3 583, Gfx942 Vop3 510, Gfx10 Vop3 839);
        VAdd3U32 "v_add3_u32" (Gfx11 Vop3 597, Gfx942 Vop3 511, Gfx10 Vop3 877);
        VAndOrB32 "v_and_or_b32" (Gfx11 Vop3 599, Gfx942 Vop3 513, Gfx10 Vop3 881);
        VOr3B32 "v_or3_b32" (Gfx11 Vop3 600, Gfx942 Vop3 514, Gfx10 Vop3 882);
        VMaxminU32 "v_maxmin_u32" (Gfx11 Vop3 610; not Gfx10);
        VMinmaxU32 "v_minmax_u32" (Gfx11 Vop3 611; not Gfx10);
    }
    [vgpr(F32)] = [any(F32), any(F32), any(F32)], PLAIN => {
        VCubeidF32 "v_cubeid_f32" (Gfx11 Vop3 524, Gfx942 Vop3 452, Gfx10 Vop3 324);
        VCubescF32 "v_cubesc_f32" (Gfx11 Vop3 525, Gfx942 Vop3 453, Gfx10 Vop3 325);
        VCubetcF32 "v_cubetc_f32" (Gfx11 Vop3 526, Gfx942 Vop3 454, Gfx10 Vop3 326);
        VCubemaF32 "v_cubema_f32" (Gfx11 Vop3 527, Gfx942 Vop3 455, Gfx10 Vop3 327);
        VMullitF32 "v_mullit_f32" (Gfx11 Vop3 536, Gfx10 Vop3 336);
        VDivFixupF32 "v_div_fixup_f32" (Gfx11 Vop3 551, Gfx942 Vop3 478, Gfx10 Vop3 351);
    }
    [vgpr(B32)] = [any(B32), any(B32), any(B32)], PLAIN => {
        VBfeU32 "v_bfe_u32" (Gfx11 Vop3 528, Gfx942 Vop3 456, Gfx10 Vop3 328);
        VBfiB32 "v_bfi_b32" (Gfx11 Vop3 530, Gfx942 Vop3 458, Gfx10 Vop3 330);
        VLerpU8 "v_lerp_u8" (Gfx11 Vop3 533, Gfx942 Vop3 461, Gfx10 Vop3 333);
        VAlignbitB32 "v_alignbit_b32" (Gfx11 Vop3 534, Gfx942 Vop3 462, Gfx10 Vop3 334);
        VAlignbyteB32 "v_alignbyte_b32" (Gfx11 Vop3 535, Gfx942 Vop3 463, Gfx10 Vop3 335);
        VSadU8 "v_sad_u8" (Gfx11 Vop3 546, Gfx942 Vop3 473, Gfx10 Vop3 346);
        VSadHiU8 "v_sad_hi_u8" (Gfx11 Vop3 547, Gfx942 Vop3 474, Gfx10 Vop3 347);
        VSadU16 "v_sad_u16" (Gfx11 Vop3 548, Gfx942 Vop3 475, Gfx10 Vop3 348);
        VSadU32 "v_sad_u32" (Gfx11 Vop3 549, Gfx942 Vop3 476, Gfx10 Vop3 349);
        VMsadU8 "v_msad_u8" (Gfx11 Vop3 569, Gfx942 Vop3 484, Gfx10 Vop3 369);
        VPermB32 "v_perm_b32" (Gfx11 Vop3 580, Gfx942 Vop3 493, Gfx10 Vop3 836);
        VLshlAddU32 "v_lshl_add_u32" (Gfx11 Vop3 582, Gfx942 Vop3 509, Gfx10 Vop3 838);
        VLshlOrB32 "v_lshl_or_b32" (Gfx11 Vop3 598, Gfx942 Vop3 512, Gfx10 Vop3 879);
    }
    [vgpr(I32)] = [any(I32), any(I32), any(I32)], PLAIN => {
        VBfeI32 "v_bfe_i32" (Gfx11 Vop3 529, Gfx942 Vop3 457, Gfx10 Vop3 329);
    }
    [vgpr(F64)] = [any(F64), any(F64), any(F64)], COMMUTES => {
        VFmaF64 "v_fma_f64" (Gfx11 Vop3 532, Gfx942 Vop3 460, Gfx10 Vop3 332);
    }
    [vgpr(B32)] = [any(F32), any(B32), any(B32)], PLAIN => {
        VCvtPkU8F32 "v_cvt_pk_u8_f32" (Gfx11 Vop3 550, Gfx942 Vop3 477, Gfx10 Vop3 350);
    }
    [vgpr(F64)] = [any(F64), any(F64), any(F64)], PLAIN => {
        VDivFixupF64 "v_div_fixup_f64" (Gfx11 Vop3 552, Gfx942 Vop3 479, Gfx10 Vop3 352);
    }
    [vgpr(F32)] = [any(F32), any(F32), any(F32)], READS_VCC => {
        VDivFmasF32 "v_div_fmas_f32" (Gfx11 Vop3 567, Gfx942 Vop3 482, Gfx10 Vop3 367);
    }
    [vgpr(F64)] = [any(F64), any(F64), any(F64)], READS_VCC => {
        VDivFmasF64 "v_div_fmas_f64" (Gfx11 Vop3 568, Gfx942 Vop3 483, Gfx10 Vop3 368);
    }
    [vgpr(B64)] = [any(B64), any(B32), any(B64)], EARLY_CLOBBER => {
        VQsadPkU16U8 "v_qsad_pk_u16_u8" (Gfx11 Vop3 570, Gfx942 Vop3 485, Gfx10 Vop3 370);
        VMqsadPkU16U8 "v_mqsad_pk_u16_u8" (Gfx11 Vop3 571, Gfx942 Vop3 486, Gfx10 Vop3 371);
    }
    [vgprs(4)] = [any(B64), any(B32), vgprs(4)], EARLY_CLOBBER => {
        VMqsadU32U8 "v_mqsad_u32_u8" (Gfx11 Vop3 573, Gfx942 Vop3 487, Gfx10 Vop3 373);
    }
    [vgpr(B16)] = [any(B16), any(B16), any(B16)], COMMUTES => {
        VMadU16 "v_mad_u16" (Gfx11 Vop3 577, Gfx942 Vop3 516, Gfx10 Vop3 832);
        VMadLegacyU16 "v_mad_legacy_u16" (Gfx942 Vop3 491);
        VMin3U16 "v_min3_u16" (Gfx11 Vop3 587, Gfx942 Vop3 502, Gfx10 Vop3 851);
        VMax3U16 "v_max3_u16" (Gfx11 Vop3 590, Gfx942 Vop3 505, Gfx10 Vop3 854);
        VMed3U16 "v_med3_u16" (Gfx11 Vop3 593, Gfx942 Vop3 508, Gfx10 Vop3 857);
    }
    [vgpr(F16)] = [any(F16), any(F16), any(F16)], COMMUTES => {
        VFmaF16 "v_fma_f16" (Gfx11 Vop3 584, Gfx942 Vop3 518, Gfx10 Vop3 843);
        VFmaLegacyF16 "v_fma_legacy_f16" (Gfx942 Vop3 494);
        VMin3F16 "v_min3_f16" (Gfx11 Vop3 585, Gfx942 Vop3 500, Gfx12 Vop3 555 "v_min3_num_f16", Gfx10 Vop3 849);
        VMax3F16 "v_max3_f16" (Gfx11 Vop3 588, Gfx942 Vop3 503, Gfx12 Vop3 556 "v_max3_num_f16", Gfx10 Vop3 852);
        VMed3F16 "v_med3_f16" (Gfx11 Vop3 591, Gfx942 Vop3 506, Gfx12 Vop3 562 "v_med3_num_f16", Gfx10 Vop3 855);
        VMaxminF16 "v_maxmin_f16" (Gfx11 Vop3 608, Gfx12 Vop3 619 "v_maxmin_num_f16"; not Gfx10);
        VMinmaxF16 "v_minmax_f16" (Gfx11 Vop3 609, Gfx12 Vop3 618 "v_minmax_num_f16"; not Gfx10);
        VMadF16 "v_mad_f16" (Gfx942 Vop3 515);
        VMadLegacyF16 "v_mad_legacy_f16" (Gfx942 Vop3 490);
    }
    [vgpr(I16)] = [any(I16), any(I16), any(I16)], COMMUTES => {
        VMin3I16 "v_min3_i16" (Gfx11 Vop3 586, Gfx942 Vop3 501, Gfx10 Vop3 850);
        VMax3I16 "v_max3_i16" (Gfx11 Vop3 589, Gfx942 Vop3 504, Gfx10 Vop3 853);
        VMed3I16 "v_med3_i16" (Gfx11 Vop3 592, Gfx942 Vop3 507, Gfx10 Vop3 856);
        VMadI16 "v_mad_i16" (Gfx11 Vop3 595, Gfx942 Vop3 517, Gfx10 Vop3 862);
        VMadLegacyI16 "v_mad_legacy_i16" (Gfx942 Vop3 492);
    }
    [vgpr(F16)] = [any(F16), any(F16), any(F16)], PLAIN => {
        VDivFixupF16 "v_div_fixup_f16" (Gfx11 Vop3 596, Gfx942 Vop3 519, Gfx10 Vop3 863);
        VDivFixupLegacyF16 "v_div_fixup_legacy_f16" (Gfx942 Vop3 495);
    }
    [vgpr(B32)] = [any(B16), any(B16), any(B32)], COMMUTES => {
        VMadU32U16 "v_mad_u32_u16" (Gfx11 Vop3 601, Gfx942 Vop3 497, Gfx10 Vop3 883);
    }
    [vgpr(I32)] = [any(I16), any(I16), any(I32)], COMMUTES => {
        VMadI32I16 "v_mad_i32_i16" (Gfx11 Vop3 602, Gfx942 Vop3 498, Gfx10 Vop3 885);
    }
    [vgpr(B32)] = [vgpr(B32), scalar(B32), scalar(B32), tied(vgpr(B32))], CROSS_LANE => {
        VPermlane16B32 "v_permlane16_b32" (Gfx11 Vop3 603, Gfx10 Vop3 887);
        VPermlanex16B32 "v_permlanex16_b32" (Gfx11 Vop3 604, Gfx10 Vop3 888);
    }
    [vgpr(B16)] = [any(B16), any(B16), LANE_MASK], SIGN_MODIFIERS => {
        VCndmaskB16 "v_cndmask_b16" (Gfx11 Vop3 605; not Gfx10);
    }
    [vgpr(F16)] = [any(V2F16), any(V2F16), any(F16)], DOT => {
        VDot2F16F16 "v_dot2_f16_f16" (Gfx11 Vop3 614; not Gfx10);
    }
    [vgpr(Bf16)] = [any(V2Bf16), any(V2Bf16), any(Bf16)], DOT => {
        VDot2Bf16Bf16 "v_dot2_bf16_bf16" (Gfx11 Vop3 615; not Gfx10);
    }
    [vgpr(F32), LANE_MASK] = [any(F32), any(F32), any(F32)], PLAIN => {
        VDivScaleF32 "v_div_scale_f32" (Gfx11 Vop3b 764, Gfx942 Vop3b 480, Gfx10 Vop3b 365);
    }
    [vgpr(F64), LANE_MASK] = [any(F64), any(F64), any(F64)], PLAIN => {
        VDivScaleF64 "v_div_scale_f64" (Gfx11 Vop3b 765, Gfx942 Vop3b 481, Gfx10 Vop3b 366);
    }
    [vgpr(B64), LANE_MASK] = [any(B32), any(B32), any(B64)], EARLY_CLOBBER | COMMUTES => {
        VMadU64U32 "v_mad_u64_u32"
            (Gfx11 Vop3b 766, Gfx942 Vop3b 488, Gfx12 Vop3b 766 "v_mad_co_u64_u32", Gfx10 Vop3b 374);
    }
    [vgpr(I64), LANE_MASK] = [any(I32), any(I32), any(I64)], EARLY_CLOBBER | COMMUTES => {
        VMadI64I32 "v_mad_i64_i32"
            (Gfx11 Vop3b 767, Gfx942 Vop3b 489, Gfx12 Vop3b 767 "v_mad_co_i64_i32", Gfx10 Vop3b 375);
    }
    [vgpr(B32), LANE_MASK] = [any(B32), any(B32)], COMMUTES => {
        VAddCoU32 "v_add_co_u32" (Gfx11 Vop3b 768, Gfx942 Vop2 25, Gfx10 Vop3b 783);
    }
    [vgpr(B32), LANE_MASK] = [any(B32), any(B32)], PLAIN => {
        VSubCoU32 "v_sub_co_u32" (Gfx11 Vop3b 769, Gfx942 Vop2 26, Gfx10 Vop3b 784) Reverses(VSubrevCoU32);
        VSubrevCoU32 "v_subrev_co_u32" (Gfx11 Vop3b 770, Gfx942 Vop2 27, Gfx10 Vop3b 793) Reverses(VSubCoU32);
    }
    [vgpr(B16)] = [any(B16), any(B16)], COMMUTES => {
        VAddNcU16 "v_add_nc_u16" (Gfx11 Vop3 771, Gfx942 Vop2 38 "v_add_u16", Gfx10 Vop3 771 "v_add_nc_u16");
        VMulLoU16 "v_mul_lo_u16" (Gfx11 Vop3 773, Gfx942 Vop2 41);
        VMaxU16 "v_max_u16" (Gfx11 Vop3 777, Gfx942 Vop2 47);
        VMinU16 "v_min_u16" (Gfx11 Vop3 779, Gfx942 Vop2 49);
        VAndB16 "v_and_b16" (Gfx11 Vop3 866; not Gfx10);
        VOrB16 "v_or_b16" (Gfx11 Vop3 867; not Gfx10);
        VXorB16 "v_xor_b16" (Gfx11 Vop3 868; not Gfx10);
    }
    [vgpr(B16)] = [any(B16), any(B16)], PLAIN => {
        VSubNcU16 "v_sub_nc_u16" (Gfx11 Vop3 772, Gfx942 Vop2 39 "v_sub_u16", Gfx10 Vop3 772 "v_sub_nc_u16")
            Reverses(VSubrevU16);
        VLshlrevB16 "v_lshlrev_b16" (Gfx11 Vop3 824, Gfx942 Vop2 42, Gfx10 Vop3 788);
        VLshrrevB16 "v_lshrrev_b16" (Gfx11 Vop3 825, Gfx942 Vop2 43, Gfx10 Vop3 775);
        VSubrevU16 "v_subrev_u16" (Gfx942 Vop2 40) Reverses(VSubNcU16);
    }
    [vgpr(V2B16)] = [any(F32), any(F32)], PLAIN => {
        VCvtPkI16F32 "v_cvt_pk_i16_f32" (Gfx11 Vop3 774; not Gfx10);
        VCvtPkU16F32 "v_cvt_pk_u16_f32" (Gfx11 Vop3 775; not Gfx10);
        VCvtPkNormI16F32 "v_cvt_pk_norm_i16_f32"
            (Gfx11 Vop3 801, Gfx942 Vop3 660 "v_cvt_pknorm_i16_f32", Gfx10 Vop3 872);
        VCvtPkNormU16F32 "v_cvt_pk_norm_u16_f32"
            (Gfx11 Vop3 802, Gfx942 Vop3 661 "v_cvt_pknorm_u16_f32", Gfx10 Vop3 873);
    }
    [vgpr(I16)] = [any(I16), any(I16)], COMMUTES => {
        VMaxI16 "v_max_i16" (Gfx11 Vop3 778, Gfx942 Vop2 48);
        VMinI16 "v_min_i16" (Gfx11 Vop3 780, Gfx942 Vop2 50);
        VAddNcI16 "v_add_nc_i16" (Gfx11 Vop3 781, Gfx942 Vop3 670 "v_add_i16", Gfx10 Vop3 781 "v_add_nc_i16");
    }
    [vgpr(I16)] = [any(I16), any(I16)], PLAIN => {
        VSubNcI16 "v_sub_nc_i16" (Gfx11 Vop3 782, Gfx942 Vop3 671 "v_sub_i16", Gfx10 Vop3 782 "v_sub_nc_i16");
        VAshrrevI16 "v_ashrrev_i16" (Gfx11 Vop3 826, Gfx942 Vop2 44, Gfx10 Vop3 776);
    }
    [vgpr(B32)] = [any(F16), any(F16)], PLAIN => {
        VPackB32F16 "v_pack_b32_f16" (Gfx11 Vop3 785, Gfx942 Vop3 672);
    }
    [vgpr(V2B16)] = [any(F16), any(F16)], PLAIN => {
        VCvtPkNormI16F16 "v_cvt_pk_norm_i16_f16" (Gfx11 Vop3 786, Gfx942 Vop3 665 "v_cvt_pknorm_i16_f16");
        VCvtPkNormU16F16 "v_cvt_pk_norm_u16_f16" (Gfx11 Vop3 787, Gfx942 Vop3 666 "v_cvt_pknorm_u16_f16");
    }
    [vgpr(F32)] = [any(F32), any(I32)], PLAIN => {
        VLdexpF32 "v_ldexp_f32" (Gfx11 Vop3 796, Gfx942 Vop3 648, Gfx10 Vop3 866);
    }
    [vgpr(V2B16)] = [any(B32), any(B32)], PLAIN => {
        VCvtPkU16U32 "v_cvt_pk_u16_u32" (Gfx11 Vop3 803, Gfx942 Vop3 663, Gfx10 Vop3 874);
    }
    [vgpr(V2B16)] = [any(I32), any(I32)], PLAIN => {
        VCvtPkI16I32 "v_cvt_pk_i16_i32" (Gfx11 Vop3 804, Gfx942 Vop3 664, Gfx10 Vop3 875);
    }
    [vgpr(F64)] = [any(F64), any(F64)], COMMUTES => {
        VAddF64 "v_add_f64" (Gfx11 Vop3 807, Gfx942 Vop3 640, Gfx12 Vop2 2, Gfx10 Vop3 356);
        VMulF64 "v_mul_f64" (Gfx11 Vop3 808, Gfx942 Vop3 641, Gfx12 Vop2 6, Gfx10 Vop3 357);
        VMinF64 "v_min_f64" (Gfx11 Vop3 809, Gfx942 Vop3 642, Gfx12 Vop2 13 "v_min_num_f64", Gfx10 Vop3 358);
        VMaxF64 "v_max_f64" (Gfx11 Vop3 810, Gfx942 Vop3 643, Gfx12 Vop2 14 "v_max_num_f64", Gfx10 Vop3 359);
    }
    [vgpr(F64)] = [any(F64), any(I32)], PLAIN => {
        VLdexpF64 "v_ldexp_f64" (Gfx11 Vop3 811, Gfx942 Vop3 644, Gfx10 Vop3 360);
        VTrigPreopF64 "v_trig_preop_f64" (Gfx11 Vop3 815, Gfx942 Vop3 658, Gfx10 Vop3 372);
    }
    [vgpr(B64)] = [any(B32), any(B64)], PLAIN => {
        VLshlrevB64 "v_lshlrev_b64" (Gfx11 Vop3 828, Gfx942 Vop3 655, Gfx12 Vop2 31, Gfx10 Vop3 767);
        VLshrrevB64 "v_lshrrev_b64" (Gfx11 Vop3 829, Gfx942 Vop3 656, Gfx10 Vop3 768);
    }
    [vgpr(I64)] = [any(B32), any(I64)], PLAIN => {
        VAshrrevI64 "v_ashrrev_i64" (Gfx11 Vop3 830, Gfx942 Vop3 657, Gfx10 Vop3 769);
    }
    [sgpr(B32)] = [vgpr(B32), LANE_SELECT], IGNORES_EXEC | CROSS_LANE => {
        VReadlaneB32 "v_readlane_b32" (Gfx11 Vop3 864, Gfx942 Vop3 649);
    }
    [vgpr(B32)] = [scalar(B32), LANE_SELECT, tied(vgpr(B32))], IGNORES_EXEC | CROSS_LANE => {
        VWritelaneB32 "v_writelane_b32" (Gfx11 Vop3 865, Gfx942 Vop3 650);
    }
    [vgpr(V2B16)] = [any(V2B16), any(V2B16), any(V2B16)], COMMUTES => {
        VPkMadI16 "v_pk_mad_i16" (Gfx11 Vop3p 0, Gfx942 Vop3p 0);
        VPkMadU16 "v_pk_mad_u16" (Gfx11 Vop3p 9, Gfx942 Vop3p 9);
    }
    [vgpr(V2B16)] = [any(V2B16), any(V2B16)], COMMUTES => {
        VPkMulLoU16 "v_pk_mul_lo_u16" (Gfx11 Vop3p 1, Gfx942 Vop3p 1);
        VPkAddI16 "v_pk_add_i16" (Gfx11 Vop3p 2, Gfx942 Vop3p 2);
        VPkMaxI16 "v_pk_max_i16" (Gfx11 Vop3p 7, Gfx942 Vop3p 7);
        VPkMinI16 "v_pk_min_i16" (Gfx11 Vop3p 8, Gfx942 Vop3p 8);
        VPkAddU16 "v_pk_add_u16" (Gfx11 Vop3p 10, Gfx942 Vop3p 10);
        VPkMaxU16 "v_pk_max_u16" (Gfx11 Vop3p 12, Gfx942 Vop3p 12);
        VPkMinU16 "v_pk_min_u16" (Gfx11 Vop3p 13, Gfx942 Vop3p 13);
    }
    [vgpr(V2B16)] = [any(V2B16), any(V2B16)], PLAIN => {
        VPkSubI16 "v_pk_sub_i16" (Gfx11 Vop3p 3, Gfx942 Vop3p 3);
        VPkLshlrevB16 "v_pk_lshlrev_b16" (Gfx11 Vop3p 4, Gfx942 Vop3p 4);
        VPkLshrrevB16 "v_pk_lshrrev_b16" (Gfx11 Vop3p 5, Gfx942 Vop3p 5);
        VPkAshrrevI16 "v_pk_ashrrev_i16" (Gfx11 Vop3p 6, Gfx942 Vop3p 6);
        VPkSubU16 "v_pk_sub_u16" (Gfx11 Vop3p 11, Gfx942 Vop3p 11);
    }
    [vgpr(V2F16)] = [any(V2F16), any(V2F16), any(V2F16)], COMMUTES => {
        VPkFmaF16 "v_pk_fma_f16" (Gfx11 Vop3p 14, Gfx942 Vop3p 14);
    }
    [vgpr(V2F16)] = [any(V2F16), any(V2F16)], COMMUTES => {
        VPkAddF16 "v_pk_add_f16" (Gfx11 Vop3p 15, Gfx942 Vop3p 15);
        VPkMulF16 "v_pk_mul_f16" (Gfx11 Vop3p 16, Gfx942 Vop3p 16);
        VPkMinF16 "v_pk_min_f16" (Gfx11 Vop3p 17, Gfx942 Vop3p 17, Gfx12 Vop3p 27 "v_pk_min_num_f16");
        VPkMaxF16 "v_pk_max_f16" (Gfx11 Vop3p 18, Gfx942 Vop3p 18, Gfx12 Vop3p 28 "v_pk_max_num_f16");
    }
    [vgpr(F32)] = [any(V2F16), any(V2F16), any(F32)], DOT => {
        VDot2F32F16 "v_dot2_f32_f16" (Gfx11 Vop3p 19, Gfx942 Vop3p 35);
    }
    [vgpr(I32)] = [any(B32), any(B32), any(I32)], DOT => {
        VDot4I32Iu8 "v_dot4_i32_iu8" (Gfx11 Vop3p 22; not Gfx10);
        VDot8I32Iu4 "v_dot8_i32_iu4" (Gfx11 Vop3p 24; not Gfx10);
        VDot4I32I8 "v_dot4_i32_i8" (Gfx942 Vop3p 40, Gfx10 Vop3p 22);
        VDot8I32I4 "v_dot8_i32_i4" (Gfx942 Vop3p 42, Gfx10 Vop3p 24);
    }
    [vgpr(B32)] = [any(B32), any(B32), any(B32)], DOT => {
        VDot4U32U8 "v_dot4_u32_u8" (Gfx11 Vop3p 23, Gfx942 Vop3p 41);
        VDot8U32U4 "v_dot8_u32_u4" (Gfx11 Vop3p 25, Gfx942 Vop3p 43);
    }
    [vgpr(F32)] = [any(V2Bf16), any(V2Bf16), any(F32)], DOT => {
        VDot2F32Bf16 "v_dot2_f32_bf16" (Gfx11 Vop3p 26, Gfx950 Vop3p 26; not Gfx10);
    }
    [vgpr(F32)] = [any(F16), any(F16), any(F16)], MIXED => {
        VFmaMixF32 "v_fma_mix_f32" (Gfx11 Vop3p 32, Gfx942 Vop3p 32);
    }
    [vgpr(B32)] = [any(F16), any(F16), any(F16), tied(vgpr(B32))], MIXED => {
        VFmaMixloF16 "v_fma_mixlo_f16" (Gfx11 Vop3p 33, Gfx942 Vop3p 33);
        VFmaMixhiF16 "v_fma_mixhi_f16" (Gfx11 Vop3p 34, Gfx942 Vop3p 34);
    }
    [vgpr(F64)] = [any(F64), any(F64), tied(vgpr(F64))], COMMUTES => {
        VFmacF64 "v_fmac_f64" (Gfx942 Vop2 4);
    }
    [vgpr(I32)] = [any(V2B16), any(V2B16), tied(vgpr(I32))], DOT => {
        VDot2cI32I16 "v_dot2c_i32_i16" (Gfx942 Vop2 56);
    }
    [vgpr(I32)] = [any(B32), any(B32), tied(vgpr(I32))], DOT => {
        VDot4cI32I8 "v_dot4c_i32_i8" (Gfx942 Vop2 57, Gfx10 Vop2 13);
        VDot8cI32I4 "v_dot8c_i32_i4" (Gfx942 Vop2 58);
    }
    [vgpr(B64)] = [any(B64)], PLAIN => {
        VMovB64 "v_mov_b64" (Gfx942 Vop1 56; not Gfx90a);
    }
    [AGPR] = [AGPR], ONLY_SHORT => {
        VAccvgprMovB32 "v_accvgpr_mov_b32" (Gfx942 Vop1 82);
    }
    [vgpr(V2F32)] = [any(B32)], PLAIN => {
        VCvtPkF32Fp8 "v_cvt_pk_f32_fp8" [FLOAT8] (Gfx942 Vop1 86, Gfx12 Vop1 110);
        VCvtPkF32Bf8 "v_cvt_pk_f32_bf8" [FLOAT8] (Gfx942 Vop1 87, Gfx12 Vop1 111);
    }
    [vgpr(B64)] = [any(B64), any(B32), any(B64)], PLAIN => {
        VLshlAddU64 "v_lshl_add_u64" (Gfx942 Vop3 520; not Gfx90a);
    }
    [vgpr(B32)] = [any(F32), any(F32), tied(vgpr(B32))], PLAIN => {
        VCvtPkFp8F32 "v_cvt_pk_fp8_f32" [FLOAT8] (Gfx942 Vop3 674, Gfx12 Vop3 873);
        VCvtPkBf8F32 "v_cvt_pk_bf8_f32" [FLOAT8] (Gfx942 Vop3 675, Gfx12 Vop3 874);
    }
    [vgpr(B32)] = [any(F32), any(B32), tied(vgpr(B32))], PLAIN => {
        VCvtSrFp8F32 "v_cvt_sr_fp8_f32" [FLOAT8] (Gfx942 Vop3 676, Gfx12 Vop3 875);
        VCvtSrBf8F32 "v_cvt_sr_bf8_f32" [FLOAT8] (Gfx942 Vop3 677, Gfx12 Vop3 876);
    }
    [vgpr(I32)] = [any(V2B16), any(V2B16), any(I32)], DOT => {
        VDot2I32I16 "v_dot2_i32_i16" (Gfx942 Vop3p 38, Gfx10 Vop3p 20);
    }
    [vgpr(B32)] = [any(V2B16), any(V2B16), any(B32)], DOT => {
        VDot2U32U16 "v_dot2_u32_u16" (Gfx942 Vop3p 39, Gfx10 Vop3p 21);
    }
    [vgpr(V2F32)] = [any(V2F32), any(V2F32), any(V2F32)], COMMUTES => {
        VPkFmaF32 "v_pk_fma_f32" (Gfx942 Vop3p 48);
    }
    [vgpr(V2F32)] = [any(V2F32), any(V2F32)], COMMUTES => {
        VPkMulF32 "v_pk_mul_f32" (Gfx942 Vop3p 49);
        VPkAddF32 "v_pk_add_f32" (Gfx942 Vop3p 50);
    }
    [vgpr(V2B32)] = [any(V2B32), any(V2B32)], PLAIN => {
        VPkMovB32 "v_pk_mov_b32" (Gfx942 Vop3p 51);
    }
    [vgpr(B32)] = [AGPR], PLAIN => {
        VAccvgprReadB32 "v_accvgpr_read_b32" (Gfx942 Vop3p 88);
    }
    [AGPR] = [any(B32)], PLAIN => {
        VAccvgprWriteB32 "v_accvgpr_write_b32" (Gfx942 Vop3p 89);
    }
    [vgpr(B32)] = [any(B32), tied(vgpr(B32))], ALIAS | CROSS_LANE => {
        VMovB32Tied "v_mov_b32" (Gfx11 Vop1 1, Gfx942 Vop1 1);
    }
}};}
pub(super) use vector_rows;
