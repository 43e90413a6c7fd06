#import "a.h"
#runover attribute
#iterations 2
#bind point &P float3 val={1, 2, 3}
#bind point near int[] name=topo:neighbours // one edge away
#bind detail &!sum? float size=4 persist
#define NEXT(i) @P(@near[i])
@KERNEL {
#if @sum.bound && defined(NEXT) || 2 * (3 - 1) > 4
    for (int j = 0; j < @near.entries; j++) @P += NEXT(j);
#else
    atomic_add_float(@sum.data + 1, scaled(*(@P.tuple + 2)));
#endif
}
@WRITEBACK { @P.y = @P.x *= @Time; }
