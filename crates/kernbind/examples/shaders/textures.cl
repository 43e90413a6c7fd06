// Inverts every layer of a texture array, or makes it grey. Work-items beyond the edge do no harm.

__attribute__((reqd_work_group_size(32, 8, 1)))
kernel void invert(read_only image2d_array_t Input, write_only image2d_array_t Output) {
    int4 id = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    float4 color = read_imagef(Input, id);
    write_imagef(Output, id, (float4)(1 - color.xyz, color.w));
}

__attribute__((reqd_work_group_size(32, 8, 1)))
kernel void grey(read_only image2d_array_t Input, write_only image2d_array_t Output) {
    int4 id = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    float4 color = read_imagef(Input, id);
    write_imagef(Output, id, (float4)((float3)((color.x + color.y + color.z) / 3), color.w));
}
