; c = a * b for square matrices whose size is a multiple of 16, through tiles in shared memory.
; Launch it with blocks of 16,16 threads, one for each tile of c.
target triple = "nvptx64-nvidia-cuda"

@left = internal addrspace(3) global [16 x [16 x float]] undef, align 16
@right = internal addrspace(3) global [16 x [16 x float]] undef, align 16

define ptx_kernel void @matmul(i32 %size, ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %c) {
entry:
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %tile_x = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %tile_y = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %first_column = shl nsw i32 %tile_x, 4
  %first_row = shl nsw i32 %tile_y, 4
  %column = add nsw i32 %first_column, %x
  %row = add nsw i32 %first_row, %y
  %row_start = mul nsw i32 %row, %size
  %own_left = getelementptr inbounds [16 x float], ptr addrspace(3) @left, i32 %y, i32 %x
  %own_right = getelementptr inbounds [16 x float], ptr addrspace(3) @right, i32 %y, i32 %x
  br label %fill

fill:
  %depth = phi i32 [0, %entry], [%next_depth, %used]
  %total = phi float [0.0, %entry], [%sum, %used]
  %a_column = add nsw i32 %depth, %x
  %a_index = add nsw i32 %row_start, %a_column
  %a_address = getelementptr inbounds float, ptr addrspace(1) %a, i32 %a_index
  %a_value = load float, ptr addrspace(1) %a_address
  %b_row = add nsw i32 %depth, %y
  %b_start = mul nsw i32 %b_row, %size
  %b_index = add nsw i32 %b_start, %column
  %b_address = getelementptr inbounds float, ptr addrspace(1) %b, i32 %b_index
  %b_value = load float, ptr addrspace(1) %b_address
  store float %a_value, ptr addrspace(3) %own_left
  store float %b_value, ptr addrspace(3) %own_right
  call void @llvm.nvvm.barrier0()
  br label %multiply

multiply:
  %k = phi i32 [0, %fill], [%next_k, %multiply]
  %partial = phi float [%total, %fill], [%sum, %multiply]
  %left_address = getelementptr inbounds [16 x float], ptr addrspace(3) @left, i32 %y, i32 %k
  %right_address = getelementptr inbounds [16 x float], ptr addrspace(3) @right, i32 %k, i32 %x
  %left_value = load float, ptr addrspace(3) %left_address
  %right_value = load float, ptr addrspace(3) %right_address
  %sum = call float @llvm.fma.f32(float %left_value, float %right_value, float %partial)
  %next_k = add nuw nsw i32 %k, 1
  %more_k = icmp ult i32 %next_k, 16
  br i1 %more_k, label %multiply, label %used

used:
  call void @llvm.nvvm.barrier0()
  %next_depth = add nsw i32 %depth, 16
  %more_depth = icmp slt i32 %next_depth, %size
  br i1 %more_depth, label %fill, label %done

done:
  %c_index = add nsw i32 %row_start, %column
  %c_address = getelementptr inbounds float, ptr addrspace(1) %c, i32 %c_index
  store float %sum, ptr addrspace(1) %c_address
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.y()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
declare void @llvm.nvvm.barrier0()
declare float @llvm.fma.f32(float, float, float)
