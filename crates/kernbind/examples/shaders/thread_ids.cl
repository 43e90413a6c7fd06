// Each work-item stores its four ids: ten numbers, in the order of groups and then of work-items.

__attribute__((reqd_work_group_size(10, 8, 3)))
kernel void thread_ids(global uint *Output) {
    uint group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    uint index = (get_local_id(2) * 8 + get_local_id(1)) * 10 + get_local_id(0);
    global uint *record = Output + (group * 10 * 8 * 3 + index) * 10;
    for (int axis = 0; axis < 3; axis++) {
        record[axis] = get_group_id(axis);
        record[3 + axis] = get_local_id(axis);
        record[6 + axis] = get_global_id(axis);
    }
    record[9] = index;
}
