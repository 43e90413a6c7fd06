// Doubles 500 matrices.

typedef struct {
    float World[16];
} Bone;

__attribute__((reqd_work_group_size(500, 1, 1)))
kernel void matrices(global const Bone *Input, global Bone *Output) {
    int id = get_local_id(0);
    for (int i = 0; i < 16; i++) Output[id].World[i] = Input[id].World[i] * 2;
}
