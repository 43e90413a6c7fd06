#bind point &a float3
#bind point near int[]
#bind detail &total int size=7
#bind parm k int val=1
#bind ramp r float
#define GLUE(x, y) x ## y
#define EACH(i, n, ...) for (int i = 0; i < (n); i++) { __VA_ARGS__; }
typedef struct Node { global float *at; union { int2 i; uchar b[8]; } u; struct Node *next; } Node;
enum Mode { LOW = -1, HIGH };
constant short TABLE[][2] = {{1, 2}, [2] = {3}};
const float ROOT = sqrt(2.0);
float first(const float *p, long i) { return *(i + p); }
global float *cell(Node *node) { return node->next ? node->next->at : &node->at[node->u.b[@k]]; }
@KERNEL {
    Node one = {.at = @a.data}, two = {@a.tuple, {(int2)(1)}, &one};
    float own[4] = {0}, whole;
    const char *text = "ab\n";
    EACH(j, @near.entries, own[j & 3] += first(@a.tupleAt(@near[j]), j), @k++)
    switch (@k % 3) { case LOW: goto end; default: own[@k] = TABLE[@k][1] + text[@k]; }
    do *cell(&two) *= fract(ROOT, &whole) ?: @r(whole); while ((uint)--@k < 4u);
    vstore3(vload3(@elemnum + 1, @a.data).zyx + ({ float4 v = @a.xyzz; v.hi[@k]; }), 0, own);
    GLUE(atomic_, add)(@total.data + (int)own[1], sizeof one >> 1);
end:
    @total += work_group_reduce_max(min(@k, 3)) + (first(@r.data, @k) > 0x1p-2f);
}
